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

# Warnings stop a developer's build, but not one from a release archive.
WERROR ?= $(if $(wildcard .git),-Werror)

.PHONY: all modules lnetctl format clean links sparse
all: modules lnetctl

clean:
	rm -rf build

# The modules

KDIR ?= $(firstword $(wildcard /lib/modules/$(shell uname -r)/build) \
		    $(shell ls -dv /lib/modules/*/build 2>/dev/null))
RELEASE := $(shell cut -sd'"' -f2 $(KDIR)/include/generated/utsrelease.h 2>/dev/null)
KOUT := $(CURDIR)/build/$(RELEASE)$(if $(LAB_COVERAGE),-coverage)
KCFLAGS ?= -g1
KBUILD = $(MAKE) -C $(KDIR) M=$(KOUT) $(if $(WERROR),W=1) KCFLAGS='$(KCFLAGS) $(WERROR)'
LOGIC := $(call find,lnet udsp klnds,*.cpp)

# Kbuild writes beside the sources, so each kernel gets a tree of links to them.
links:
	@test -n '$(RELEASE)' || { echo 'No kernel headers: install them, or set KDIR.' >&2; exit 1; }
	@mkdir -p $(KOUT)
	@find $(KOUT) -type l ! \( -lname '$(CURDIR)/*' -xtype f \) -delete
	@cp -rsn $(wildcard $(addprefix $(CURDIR)/,Kbuild lnet udsp klnds tests)) $(KOUT)

modules: links
	+@$(KBUILD) modules
	@lnet/logic/check-objects $$(grep -hs '\.cpp\.o$$' $(KOUT)/*.mod | sort -u)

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
