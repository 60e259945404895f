# A program that loads a sanitized library must itself be built that way.
$(BUILD)/obj/tests/cli/test_tools.o tidy/tests/cli/test_tools.c: \
    PART_CFLAGS = $(TEST_CFLAGS) -DSANITIZER_FLAGS='"$(SANITIZER_FLAGS)"'

# `make bench-cli` times tfctl on the benchmark's MLP.
.PHONY: bench-cli
bench-cli: all $(BENCH_DIR)/exported
	@tests/support/with-daemon.sh $(BUILD)/bin/tfd \
	    python3 tests/bench/cli.py $(BUILD)/bin/tfctl $(BENCH_DIR)/mlp/saved_model
