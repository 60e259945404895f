# `make bench-sharing` measures what sharing a model saves, in memory and in time.

.PHONY: bench-sharing
bench-sharing: all $(BENCH_DIR)/exported
	@$(BENCH_PYTHON) tests/bench/sharing.py $(BENCH_OPTIONS) $(BENCH_DIR)
