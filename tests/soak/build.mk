# `make soak` is test_soak at full size. docs/reliability.md describes it.

SOAK_SECONDS ?= 1200
SOAK_CLIENTS ?= 64
SOAK_PAUSE_MS ?= 0
SOAK_SEED ?= 1

$(BUILD)/tests/soak/test_soak: \
    $(call objects,$(filter-out tests/soak/test_%,$(wildcard tests/soak/*.c)))

.PHONY: soak
soak: $(BUILD)/tests/soak/test_soak $(TEST_GRAPHS) all
	@SOAK_IN_FULL="$(SOAK_SECONDS) $(SOAK_CLIENTS) $(SOAK_PAUSE_MS) $(SOAK_SEED)" $<
