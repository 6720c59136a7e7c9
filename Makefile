# SPDX-License-Identifier: GPL-2.0
#
#   make                    the modules and lnetctl
#   make modules            into build/<kernel release>/; KDIR= names the kernel's build tree
#   make lnetctl            build/user/lnetctl
#   make lnet/path/path.o   one object of a module; for C++, make udsp/pattern.cpp.o
#   make install            the modules, lnetctl, its service and the headers
#   make format             lay out the C and C++ sources; FILES= names some
#
# .ci/check.mk has the targets that test: check, demo, shell, bench and their parts.

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:

find = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))

# `make check` sets this to -Werror, which also turns on the kernel's extra warnings.
WERROR ?=

.PHONY: all modules lnetctl format clean links sparse
all: modules lnetctl

clean:
	rm -rf build

# The modules

KDIR ?= $(firstword $(wildcard /lib/modules/$(shell uname -r)/build) \
		    $(shell ls -dv /lib/modules/*/build 2>/dev/null))
RELEASE := $(shell cut -sd'"' -f2 $(KDIR)/include/generated/utsrelease.h 2>/dev/null)
# The release of Lustre to serve, by default the one that is installed.
LUSTRE ?= $(filter 2.15 2.16,$(shell /sbin/modinfo -k '$(RELEASE)' -F version ptlrpc 2>/dev/null | \
				     cut -d. -f1,2))
override LUSTRE := $(filter-out 2.17,$(LUSTRE))
KOUT := $(CURDIR)/build/$(RELEASE)$(LUSTRE:%=-lustre%)$(if $(LAB_COVERAGE),-coverage)
# Lines but no types, since pahole cannot read those of C++. So there is nothing to make BTF of.
KCFLAGS ?= -g1
# The folder of a vendor's RDMA stack; empty for the kernel's own; `no` to leave ko2iblnd out.
O2IB ?= $(shell klnds/o2iblnd/find-stack $(RELEASE) || echo missing)
RDMA_STACK = $(filter-out no,$(O2IB))
KBUILD = $(MAKE) -C $(KDIR) M=$(KOUT) MO=$(KOUT) $(if $(WERROR),W=1) KCFLAGS='$(KCFLAGS) $(WERROR)' \
	 CONFIG_DEBUG_INFO_BTF_MODULES= O2IB=$(or $(abspath $(RDMA_STACK)),$(O2IB)) \
	 LUSTRE=$(LUSTRE) KBUILD_EXTRA_SYMBOLS='$(abspath $(RDMA_STACK:=/Module.symvers) \
					$(wildcard lnet/compat/release/$(LUSTRE).symvers))'
LOGIC := $(call find,lnet udsp klnds,*.cpp)

# Kbuild writes beside the sources, so each kernel gets a tree of links to them.
links:
	@test -n '$(RELEASE)' || { echo 'No kernel headers: install them, or set KDIR.' >&2; exit 1; }
	@test -e 'lnet/compat/release/$(or $(LUSTRE),2.17).c' || { \
		echo 'LUSTRE is 2.15, 2.16 or 2.17.' >&2; exit 1; }
	@for stack in $(RDMA_STACK); do test -e $$stack/Module.symvers || { \
		echo "O2IB: $$stack holds no built RDMA stack." >&2; exit 1; }; done
	@mkdir -p $(KOUT)
	@find $(KOUT) -type l ! \( -lname '$(CURDIR)/*' -xtype f \) -delete
	@cp -rsn $(wildcard $(addprefix $(CURDIR)/,Kbuild lnet udsp klnds tests)) $(KOUT)

modules: links
	+@$(KBUILD) modules
	@lnet/logic/check-objects $$(ls $(LOGIC:%=$(KOUT)/%.o) 2>/dev/null)

sparse: modules
	+@$(KBUILD) C=2 CF=-Wsparse-error modules >/dev/null

OBJECT_GOALS := $(filter lnet/%.o udsp/%.o klnds/%.o tests/kunit/%.o,$(MAKECMDGOALS))
ifneq ($(OBJECT_GOALS),)
.PHONY: $(OBJECT_GOALS)
$(OBJECT_GOALS) &: links
	+@$(KBUILD) $(OBJECT_GOALS)
endif

# User space

UOUT := build/user
LIBRARIES := libnl-genl-3.0 yaml-0.1
CXXFLAGS ?= -O2
USER_FLAGS = -std=c++20 -Wall -Wextra -Wno-missing-field-initializers $(WERROR) -Iinclude -I. \
	     $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
LIBS = $(shell pkg-config --libs $(LIBRARIES))
# Resolving shared libraries would be most of a short command's run time.
LNETCTL_LIBS ?= -static-libstdc++ -static-libgcc -Wl,-Bstatic $(LIBS) -Wl,-Bdynamic -Wl,--as-needed

LNETCTL := $(call find,utils/lnetctl,*.cpp)
LNETCTL_OBJECTS := $(LNETCTL:%.cpp=$(UOUT)/obj/%.o)

define compile
	@mkdir -p $(@D)
	@echo '  CXX     $@'
	@$(CXX) $(USER_FLAGS) $(CPPFLAGS) $(1) -MMD -MP -c -o $@ $<
endef

define link
	@mkdir -p $(@D)
	@echo '  LD      $@'
	@$(CXX) $(LDFLAGS) -o $@ $^ $(1)
endef

$(UOUT)/obj/%.o: %.cpp
	$(call compile,$(CXXFLAGS))

$(UOUT)/liblogic.a: $(patsubst %.cpp,$(UOUT)/obj/%.o,$(filter lnet/% udsp/%,$(LOGIC)))
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

lnetctl: $(if $(LNETCTL),$(UOUT)/lnetctl)
$(UOUT)/lnetctl: $(LNETCTL_OBJECTS) $(UOUT)/liblogic.a
	$(call link,$(LNETCTL_LIBS))

SOURCE_DIRS := include lnet udsp klnds utils tests
FILES ?= $(foreach kind,c h cpp hpp,$(call find,$(SOURCE_DIRS),*.$(kind)))

# clang-format takes C for C++, so each language has a style file of its own.
clang-format = $(if $(filter %.c %.h,$(FILES)),clang-format $(1) $(filter %.c %.h,$(FILES)) &&) \
	$(if $(filter %.cpp %.hpp,$(FILES)),clang-format --style=file:.clang-format-cpp $(1) \
		$(filter %.cpp %.hpp,$(FILES)) &&) true

format:
	@$(call clang-format,-i)

# The source that DKMS gets has neither.
-include .ci/check.mk utils/lnetctl/system/install.mk
-include $(call find,$(UOUT),*.d)
