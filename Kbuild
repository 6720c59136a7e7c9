# SPDX-License-Identifier: GPL-2.0
#
# Every .c and .cpp file below a module's folders is part of that module.

# The Makefile builds in a tree of links; headers are found in the real one.
lnet-root := $(dir $(realpath $(src)/Kbuild))
lnet-includes := -I$(lnet-root)include -I$(lnet-root)
ccflags-y += $(lnet-includes)
# Older kernels are written in C89.
ccflags-y += -std=gnu11 $(call cc-disable-warning,declaration-after-statement)
GCOV_PROFILE := $(if $(LAB_COVERAGE),y)

lnet-files = $(foreach f,$(wildcard $(addsuffix /*,$(1))),$(f) $(call lnet-files,$(f)))
lnet-sources = $(sort $(patsubst $(lnet-root)%,%,$(call lnet-files,$(addprefix $(lnet-root),$(1)))))
lnet-c-objects = $(patsubst %.c,%.o,$(filter %.c,$(call lnet-sources,$(1))))
lnet-logic-objects = $(addsuffix .o,$(filter %.cpp,$(call lnet-sources,$(1))))
lnet-objects = $(call lnet-c-objects,$(1)) $(call lnet-logic-objects,$(1))

# Releases of Lustre give the same names to different calls, so a build serves one of them.
lnet-release := $(or $(LUSTRE),2.17)
lnet-left-out := lnet/traffic/% lnet/compat/release/% \
		 $(if $(filter 2.15,$(lnet-release)),lnet/compat/since-2.16/%)

lnet-y := $(filter-out $(lnet-left-out),$(call lnet-objects,lnet udsp)) \
	  lnet/compat/release/$(lnet-release).o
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
ifneq ($(filter-out no,$(or $(O2IB),$(CONFIG_INFINIBAND_ADDR_TRANS))),)
obj-m += $(call lnet-module,ko2iblnd,klnds/o2iblnd)
endif
# Only for the lab's debug kernel: a vendor's may have KUnit too.
ifneq ($(and $(CONFIG_KUNIT),$(findstring -lnet-,$(CONFIG_LOCALVERSION))),)
obj-m += $(call lnet-module,lnet_kunit,tests/kunit)
# Only for the compiler's checks: a benchmark builds it again, for the LNet that it measures.
lnet_pump-y := $(call lnet-c-objects,tests/bench/pump)
obj-m += $(call lnet-module,lnet_pump,tests/bench/pump)
always-y += $(filter-out $(lnet-y),$(call lnet-c-objects,lnet/compat/release))
endif
ifdef CONFIG_DEBUG_KMEMLEAK
lab_leak-y := tests/lutf/lab/kernel/leak.o
obj-m += $(call lnet-module,lab_leak,tests/lutf/lab/kernel)
endif
ifneq ($(and $(CONFIG_RDMA_SIW),$(findstring -lnet-,$(CONFIG_LOCALVERSION))),)
lab_limits-y := tests/lutf/lab/kernel/limits.o
obj-m += $(call lnet-module,lab_limits,tests/lutf/lab/kernel)
endif
ifdef CONFIG_UML_TIME_TRAVEL_SUPPORT
lab_port-y := tests/lutf/lab/kernel/port.o
obj-m += $(call lnet-module,lab_port,tests/lutf/lab/kernel)
endif

# A vendor's RDMA stack, in the folder O2IB, has headers that must be found before the kernel's.
ifneq ($(filter-out no,$(O2IB)),)
lnet-rdma-flags := -I$(O2IB)/include -I$(O2IB)/include/uapi \
		   $(addprefix -include ,$(wildcard $(O2IB)/include/linux/compat-2.6.h))
$(addprefix $(obj)/,$(ko2iblnd-y)): private NOSTDINC_FLAGS += $(filter -I%,$(lnet-rdma-flags))
$(addprefix $(obj)/,$(ko2iblnd-y)): private ccflags-y += $(filter-out -I%,$(lnet-rdma-flags))
endif

include $(lnet-root)lnet/probes.mk
$(addprefix $(obj)/,$(call lnet-c-objects,lnet udsp klnds tests)): $(obj)/probed.h

# The logic is C++, generated as the kernel's own code is, less the options that only C has.
lnet-c-only := -std=% -Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition \
	       -Wdeclaration-after-statement -W%pointer-sign -W%override-init \
	       -W%implicit-function-declaration -W%implicit-int -W%strict-prototypes \
	       -W%incompatible-pointer-types -W%designated-init -Wframe-larger-than=% \
	       -Wunused-const-variable% -fms-extensions $(CC_FLAGS_FTRACE)

# The kernel's compiler may be too old for C++20.
LOGIC_CXX ?= $(CC)

lnet-cxxflags = $(filter-out $(lnet-c-only),$(KBUILD_CFLAGS)) $(lnet-includes) -D__KERNEL__ \
		$(if $(CONFIG_KASAN),$(CFLAGS_KASAN)) $(if $(CONFIG_UBSAN),$(CFLAGS_UBSAN)) \
		$(if $(GCOV_PROFILE),$(CFLAGS_GCOV)) \
		-std=c++20 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-gnu-unique \
		-fno-jump-tables -U_FORTIFY_SOURCE -g1 -Werror=vla \
		-Werror=frame-larger-than=$(if $(CONFIG_KASAN),3072,1024)

# objtool's tables would point into COMDAT sections that the linker later discards, so each object
# keeps its inline functions and templates as ordinary local symbols.
quiet_cmd_lnet_cxx = CXX [M] $@
      cmd_lnet_cxx = $(LOGIC_CXX) -x c++ -Wp,-MMD,$(depfile) $(lnet-cxxflags) -c -o $@.tmp $<; \
		     $(LD) $(KBUILD_LDFLAGS) -r --force-group-allocation -o $@ $@.tmp; rm $@.tmp; \
		     $(OBJCOPY) $$($(NM) $@ | sed -n 's/^[0-9a-f]* [VW] /-L /p') $@ \
		     $(if $(strip $(cmd_objtool)),; $(subst ;,,$(cmd_objtool)))

# Older kernels would look for it under a temporary name.
$(obj)/%.cpp.o: objtool_o = $@
$(obj)/%.cpp.o: $(obj)/%.cpp FORCE
	$(call if_changed_dep,lnet_cxx)

quiet_cmd_lnet_copy = COPY    $@
      cmd_lnet_copy = cp $< $@

$(obj)/%.cpp.copy.o: $(obj)/%.cpp.o FORCE
	$(call if_changed,lnet_copy)

targets += $(call lnet-logic-objects,lnet udsp klnds)
