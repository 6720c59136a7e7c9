# SPDX-License-Identifier: GPL-2.0
#
# The Makefile's targets for testing; docs/testing.md describes them.

.PHONY: unit

# Unit tests: one program, with the logic under ASan and UBSan.

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT := $(call find,tests/unit,*.cpp)

$(UOUT)/sanitized/%.o: %.cpp
	$(call compile,-Og -g1 $(SANITIZE))

$(UOUT)/obj/tests/unit/%.o: CXXFLAGS = -O0

$(UOUT)/unit-tests: $(LOGIC:%.cpp=$(UOUT)/sanitized/%.o) $(UNIT:%.cpp=$(UOUT)/obj/%.o) \
		    $(filter-out %/main.o,$(LNETCTL_OBJECTS))
	$(call link,$(SANITIZE) $(LIBS) -lgmock -lgtest_main -lgtest)

unit: $(UOUT)/unit-tests
	@$< --gtest_brief=1 $(ARGS)

# The lab. KERNEL is debug, 6.1 or 6.12.

KERNEL ?= debug
PYTHON := PYTHONPATH=$(CURDIR)/tests/lutf PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3
PROVIDE := tests/lutf/lab/kernel/provide
PYTEST := $(PYTHON) -m pytest -c tests/lutf/pytest.ini

.PHONY: lab lutf kunit script shell

$(UOUT)/obj/tests/lutf/%.o: CXXFLAGS = -O1
$(UOUT)/lab-agent: $(UOUT)/obj/tests/lutf/lab/agent.o
	$(call link,-static -s)

modules-for-%:
	+@root=$$($(PROVIDE) $*) && $(MAKE) modules KDIR=$$root/build

lab: modules-for-$(KERNEL) lnetctl $(UOUT)/lab-agent

lutf: lab
	@$(PYTEST) --kernel $(KERNEL) $(or $(TESTS),tests/lutf) $(ARGS)

kunit: TESTS = tests/lutf/test_kunit.py
kunit: lutf

script: lab
	@KERNEL=$(KERNEL) $(PYTHON) $(SCRIPT) $(ARGS)

shell: lab
	@KERNEL=$(KERNEL) $(PYTHON) -m lab
