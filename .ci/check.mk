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
