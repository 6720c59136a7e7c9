# SPDX-License-Identifier: GPL-2.0
#
# The Makefile's targets for testing; docs/testing.md describes them.

.PHONY: unit

# Unit tests: one program, with the logic under ASan and UBSan.

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_OBJECTS := $(patsubst %.cpp,$(UOUT)/obj/%.o,$(call find,tests/unit,*.cpp)) \
		$(filter-out %/main.o,$(LNETCTL_OBJECTS))
UNIT_LIBS = $(LIBS) -lgmock -lgtest_main -lgtest

$(UOUT)/sanitized/%.o: %.cpp
	$(call compile,-Og -g1 $(SANITIZE))

$(UOUT)/obj/tests/unit/%.o: CXXFLAGS = -O0

$(UOUT)/unit-tests: $(LOGIC:%.cpp=$(UOUT)/sanitized/%.o) $(UNIT_OBJECTS)
	$(call link,$(SANITIZE) $(UNIT_LIBS))

unit: $(UOUT)/unit-tests
	@$< --gtest_brief=1 $(ARGS)

# Fuzzers: a program for each file of tests/fuzz. FUZZ picks some, and FUZZ_SECONDS is for each.

FUZZ ?= $(basename $(notdir $(wildcard tests/fuzz/*.cpp)))
FUZZ_SECONDS ?= 600
FUZZ_OUT := $(UOUT)/fuzz
FUZZED := $(LOGIC) $(filter-out %/main.cpp utils/lnetctl/commands/%,$(LNETCTL))

$(FUZZ_OUT)/%: CXX = clang++
$(FUZZ_OUT)/obj/%.o: %.cpp
	$(call compile,-O1 -gline-tables-only $(SANITIZE) -fsanitize=fuzzer-no-link -w)

$(FUZZ_OUT)/libfuzzed.a: $(FUZZED:%.cpp=$(FUZZ_OUT)/obj/%.o)
	@rm -f $@
	@$(AR) qcs $@ $^

$(FUZZ_OUT)/import: LDFLAGS += -Wl,--wrap=getaddrinfo
$(FUZZ:%=$(FUZZ_OUT)/%): $(FUZZ_OUT)/%: $(FUZZ_OUT)/obj/tests/fuzz/%.o $(FUZZ_OUT)/libfuzzed.a
	$(call link,$(SANITIZE) -fsanitize=fuzzer $(LIBS))

# The options, and the folder that gathers inputs. An input that fails is left beside the program.
define run_fuzzer
	@mkdir -p $(2)
	@$< $(1) -max_len=4200 -timeout=120 -artifact_prefix=$<- $(2) $(wildcard tests/fuzz/seeds/$*) \
		2>$<.log || { tail -n 60 $<.log; exit 1; }
	@echo "  FUZZ    $*: $$(grep DONE $<.log)"
endef

.PHONY: fuzz fuzz-briefly
fuzz: $(FUZZ:%=fuzz-long-%)
fuzz-briefly: $(FUZZ:%=fuzz-brief-%)

fuzz-long-%: $(FUZZ_OUT)/%
	$(call run_fuzzer,-max_total_time=$(FUZZ_SECONDS) $(ARGS),$<.corpus)

fuzz-brief-%: $(FUZZ_OUT)/%
	@rm -rf $<.brief
	$(call run_fuzzer,-seed=1 -runs=$(if $(filter import parameters pattern,$*),10000,200000),$<.brief)

# The lab. KERNEL is debug, clock, 5.10, 6.1, 6.12 or newest.

KERNEL ?= debug
PYTHON := PYTHONPATH=$(CURDIR)/tests/lutf PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3
PROVIDE := tests/lutf/lab/kernel/provide
PYTEST := $(PYTHON) -m pytest -c tests/lutf/pytest.ini
SIDE_BY_SIDE = -n $(shell nproc) --dist loadfile

.PHONY: lab lutf kunit script shell

$(UOUT)/obj/tests/lutf/%.o: CXXFLAGS = -O1
$(UOUT)/lab-agent: $(UOUT)/obj/tests/lutf/lab/agent.o
	$(call link,-static -s)

modules-for-%:
	+@tests/lutf/lab/kernel/with $* $(MAKE) modules LUSTRE=$(LUSTRE)

$(UOUT)/rdma-peer: $(UOUT)/obj/tests/lutf/lab/rdma_peer.o
	$(call link,-lrdmacm -libverbs)

# Unpacked, since installing the package would start a server.
$(UOUT)/promtool:
	@mkdir -p $@.package && cd $@.package && apt-get -qq -o APT::Sandbox::User=root download prometheus
	@dpkg-deb --fsys-tarfile $@.package/*.deb | tar -xO ./usr/bin/promtool > $@
	@chmod +x $@ && rm -r $@.package

# Lustre's modules load only in the kernel that they were built for, and on an LNet built for them.
LUSTRE_TREES := $(STOCK_LUSTRE) $(OLD_LUSTRE)

lab: modules-for-$(KERNEL) lnetctl $(UOUT)/lab-agent $(UOUT)/rdma-peer
	+@for tree in $(LUSTRE_TREES); do \
		kernel=$$(/sbin/modinfo -F vermagic $$tree/lnet/lnet/lnet.ko | cut -d. -f1,2) && \
		series=$$(lnet/compat/switch-lnet series --lustre $$tree) && \
		$(MAKE) modules-for-$$kernel LUSTRE=$$series || exit; \
	done

lutf: lab $(UOUT)/promtool $(if $(filter --real-clock,$(ARGS)),,modules-for-clock)
	@$(PYTEST) --kernel=$(KERNEL) $(or $(TESTS),tests/lutf) $(ARGS)

kunit: lab
	@$(PYTEST) --kernel=$(KERNEL) tests/lutf/test_kunit.py $(ARGS)

script: lab
	@KERNEL=$(KERNEL) $(PYTHON) $(SCRIPT) $(ARGS)

shell: lab
	@KERNEL=$(KERNEL) $(PYTHON) -m lab

smoke-on-%: modules-for-% lnetctl $(UOUT)/lab-agent
	@$(PYTEST) --kernel=$* -q --real-clock -m smoke tests/lutf

smoke: smoke-on-5.10 smoke-on-newest

SEED ?= 1
SOAK_SECONDS ?= 1800

.PHONY: soak
soak: lab
	@KERNEL=$(KERNEL) $(PYTHON) -m lab.soak --seed $(SEED) --seconds $(SOAK_SECONDS)

# Generated topologies and faults, on the virtual clock.

SEEDS ?= 1-100

.PHONY: paths
paths: modules-for-clock lnetctl $(UOUT)/lab-agent
	@$(PYTHON) -m lab.paths $(if $(CASE),--case $(CASE),--seeds $(SEEDS)) $(ARGS)

# Coverage: the lines that the unit tests and lutf run, in builds of their own.

COUNTS := $(CURDIR)/build/coverage

$(UOUT)/covered/%.o: %.cpp
	$(call compile,-O0 --coverage)

$(UOUT)/covered/unit-tests: $(LOGIC:%.cpp=$(UOUT)/covered/%.o) $(UNIT_OBJECTS)
	$(call link,--coverage $(UNIT_LIBS))

.PHONY: coverage
coverage: $(UOUT)/covered/unit-tests
	@rm -rf $(COUNTS) $(call find,$(UOUT)/covered,*.gcda) && mkdir $(COUNTS)
	@$< --gtest_brief=1
	+@LAB_COVERAGE=$(COUNTS) $(MAKE) lutf KERNEL=debug ARGS='--real-clock $(SIDE_BY_SIDE) $(ARGS)'
	@$(PYTHON) -m lab.coverage $(COUNTS) $(UOUT)/covered

# arm64 with 64 KiB pages, beside x86. It needs g++-aarch64-linux-gnu and qemu-system-arm.

ARM64 := build/user-arm64

.PHONY: arm64
arm64: modules-for-arm64 modules-for-6.1 lnetctl $(UOUT)/lab-agent
	+@usr=$$($(PROVIDE) arm64)/programs && $(MAKE) UOUT=$(ARM64) CXX=aarch64-linux-gnu-g++ \
		LDFLAGS=-L$$usr/lib/aarch64-linux-gnu CPPFLAGS=-idirafter$$usr/include \
		lnetctl $(ARM64)/lab-agent
	@LAB_ARM64=1 $(PYTEST) --kernel=6.1 tests/lutf/test_arm64.py $(ARGS)

# ko2iblnd on an RDMA stack that is not the kernel's.

.PHONY: vendor-rdma
vendor-rdma:
	+@stack=$$(tests/lutf/lab/kernel/vendor-rdma build/vendor) && test -n "$$stack" && \
		LAB_RDMA_STACK=$$stack $(MAKE) lutf KERNEL=6.12 O2IB=$$stack \
		TESTS=tests/lutf/test_o2iblnd.py ARGS='--real-clock $(ARGS)'

# The demo and the benchmarks

.PHONY: demo bench

demo:
	@.ci/install-packages demo
	+@$(MAKE) -s script KERNEL=6.1 SCRIPT=tests/lutf/demo.py

BENCH ?= $(basename $(notdir $(wildcard tests/bench/*.cpp tests/bench/*.py)))
BENCH_PROGRAMS := $(patsubst tests/%.cpp,$(UOUT)/%,$(wildcard $(BENCH:%=tests/bench/%.cpp)))

$(BENCH_PROGRAMS): $(UOUT)/bench/%: $(UOUT)/obj/tests/bench/%.o $(UOUT)/liblogic.a
	$(call link,-lbenchmark_main -lbenchmark)

$(UOUT)/bare-socket: $(UOUT)/obj/tests/bench/pump/bare_socket.o
	$(call link,-static -s)

bench: $(BENCH_PROGRAMS) $(UOUT)/bare-socket
	@for program in $(BENCH_PROGRAMS); do $$program || exit; done
	+@for script in $(wildcard $(BENCH:%=tests/bench/%.py)); do \
		$(MAKE) script KERNEL=$(if $(filter file,$(origin KERNEL)),6.1,$(KERNEL)) \
			SCRIPT=$$script || exit; \
	done

# Installing, in a guest. It needs root and mmdebstrap, and is too slow to be part of `check`.

.PHONY: check-install
check-install: modules-for-6.1 lnetctl $(UOUT)/lab-agent
	tests/packages/make-disk build/packages $$(basename $$($(PROVIDE) 6.1)) $(VERSION)
	@$(PYTHON) tests/packages/install.py build/packages $(VERSION) $(ARGS)

# Linters. In `check` the build itself is W=1, with warnings as errors.

LINTERS := lint-layers lint-format lint-tidy lint-sparse lint-python lint-shell
.PHONY: lint $(LINTERS)
lint: $(LINTERS)

lint-layers:
	@.ci/check-layers

lint-format:
	@$(call clang-format,--dry-run -Werror)

lint-tidy: $(patsubst %.cpp,$(UOUT)/tidy/%.ok,$(filter %.cpp,$(FILES)))

$(UOUT)/tidy/%.ok: %.cpp .clang-tidy
	@mkdir -p $(@D)
	@echo '  TIDY    $<'
	@clang-tidy --quiet $< -- $(USER_FLAGS) -Wno-error -fno-caret-diagnostics
	@$(CXX) $(USER_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@touch $@

lint-sparse: modules-for-6.1
	+@$(MAKE) sparse KDIR=$$($(PROVIDE) 6.1)/build

lint-python:
	@$(PYTHON) -m flake8 tests
	@$(PYTHON) -m mypy --strict --cache-dir build/mypy tests/lutf/lab tests/lutf/demo.py tests/bench/two_hosts.py

lint-shell:
	@grep -rlE '^#!/bin/(ba)?sh' .ci $(wildcard $(SOURCE_DIRS)) --exclude='*.py' | xargs shellcheck

# Everything. The guests of lutf get the machine to themselves, and the soak's six nodes need it all.

SOAK_TEST := tests/lutf/test_soak.py

.PHONY: check smoke
check:
	@.ci/install-packages check
	+@$(MAKE) WERROR=-Werror lint unit fuzz-briefly lab modules-for-clock \
		modules-for-5.10 modules-for-newest
	+@$(MAKE) WERROR=-Werror lutf ARGS='$(SIDE_BY_SIDE) --durations 10 --ignore $(SOAK_TEST)'
	+@$(MAKE) WERROR=-Werror lutf TESTS=$(SOAK_TEST)
	+@$(MAKE) WERROR=-Werror smoke
