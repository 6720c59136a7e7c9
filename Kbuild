# SPDX-License-Identifier: GPL-2.0
#
# Every .c and .cpp file below a module's folders is part of that module.

# The Makefile builds in a tree of links; headers are found in the real one.
lnet-root := $(dir $(realpath $(src)/Kbuild))
lnet-includes := -I$(lnet-root)include -I$(lnet-root)
ccflags-y += $(lnet-includes)
ifneq ($(shell grep -sL sk_use_task_frag $(srctree)/include/net/sock.h),)
ccflags-y += -DNO_SK_USE_TASK_FRAG
endif
GCOV_PROFILE := $(if $(LAB_COVERAGE),y)

lnet-files = $(foreach f,$(wildcard $(addsuffix /*,$(1))),$(f) $(call lnet-files,$(f)))
lnet-sources = $(sort $(patsubst $(lnet-root)%,%,$(call lnet-files,$(addprefix $(lnet-root),$(1)))))
lnet-c-objects = $(patsubst %.c,%.o,$(filter %.c,$(call lnet-sources,$(1))))
lnet-logic-objects = $(addsuffix .o,$(filter %.cpp,$(call lnet-sources,$(1))))
lnet-objects = $(call lnet-c-objects,$(1)) $(call lnet-logic-objects,$(1))

lnet-y := $(filter-out lnet/traffic/%,$(call lnet-objects,lnet udsp))
lnet_traffic-y := $(call lnet-objects,lnet/traffic)
ksocklnd-y := $(call lnet-objects,klnds/socklnd)
ko2iblnd-y := $(call lnet-objects,klnds/o2iblnd)
# The tests get a copy of the logic, which so needs no exports.
lnet_kunit-y := $(call lnet-c-objects,tests/kunit) \
		$(patsubst %.o,%.copy.o,$(call lnet-logic-objects,lnet/logic udsp))

lnet-module = $(if $(call lnet-c-objects,$(2)),$(1).o)
obj-m += $(call lnet-module,lnet,lnet)
obj-m += $(call lnet-module,lnet_traffic,lnet/traffic)
obj-m += $(call lnet-module,ksocklnd,klnds/socklnd)
ifdef CONFIG_INFINIBAND_ADDR_TRANS
obj-m += $(call lnet-module,ko2iblnd,klnds/o2iblnd)
endif
ifdef CONFIG_KUNIT
obj-m += $(call lnet-module,lnet_kunit,tests/kunit)
# Only for the compiler's checks: a benchmark builds it again, for the LNet that it measures.
lnet_pump-y := $(call lnet-c-objects,tests/bench/pump)
obj-m += $(call lnet-module,lnet_pump,tests/bench/pump)
endif
ifdef CONFIG_DEBUG_KMEMLEAK
lab_leak-y := tests/lutf/lab/kernel/leak.o
obj-m += $(call lnet-module,lab_leak,tests/lutf/lab/kernel)
endif
ifdef CONFIG_UML_TIME_TRAVEL_SUPPORT
lab_port-y := tests/lutf/lab/kernel/port.o
obj-m += $(call lnet-module,lab_port,tests/lutf/lab/kernel)
endif

# The logic is C++, generated as the kernel's own code is, less the options that only C has.
lnet-c-only := -std=% -Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition \
	       -Wdeclaration-after-statement -W%pointer-sign -W%override-init \
	       -W%implicit-function-declaration -W%implicit-int -W%strict-prototypes \
	       -W%incompatible-pointer-types -W%designated-init -Wframe-larger-than=% \
	       -Wunused-const-variable% -fms-extensions $(CC_FLAGS_FTRACE)

# -g1: pahole cannot read C++ types.
lnet-cxxflags = $(filter-out $(lnet-c-only),$(KBUILD_CFLAGS)) $(lnet-includes) -D__KERNEL__ \
		$(if $(CONFIG_KASAN),$(CFLAGS_KASAN)) $(if $(CONFIG_UBSAN),$(CFLAGS_UBSAN)) \
		$(if $(GCOV_PROFILE),$(CFLAGS_GCOV)) \
		-std=c++20 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-gnu-unique \
		-fno-jump-tables -U_FORTIFY_SOURCE -g1 -Werror=vla \
		-Werror=frame-larger-than=$(if $(CONFIG_KASAN),3072,1024)

# objtool's tables would point into COMDAT sections that the linker later discards, so each object
# keeps its inline functions and templates as ordinary local symbols.
quiet_cmd_lnet_cxx = CXX [M] $@
      cmd_lnet_cxx = $(CC) -x c++ -Wp,-MMD,$(depfile) $(lnet-cxxflags) -c -o $@.tmp $<; \
		     $(LD) $(KBUILD_LDFLAGS) -r --force-group-allocation -o $@ $@.tmp; rm $@.tmp; \
		     $(OBJCOPY) $$($(NM) $@ | sed -n 's/^[0-9a-f]* [VW] /-L /p') $@ $(cmd_objtool)

$(obj)/%.cpp.o: $(src)/%.cpp FORCE
	$(call if_changed_dep,lnet_cxx)

quiet_cmd_lnet_copy = COPY    $@
      cmd_lnet_copy = cp $< $@

$(obj)/%.cpp.copy.o: $(obj)/%.cpp.o FORCE
	$(call if_changed,lnet_copy)

targets += $(call lnet-logic-objects,lnet udsp klnds)
