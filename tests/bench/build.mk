# The benchmarks, which docs/performance.md describes. Most need REFERENCE. BENCH_FLAGS goes to the
# script: '--rounds 9 --seconds 2' measures for longer.

BENCH_DIR ?= $(BUILD)/bench
BENCH_MODELS ?= mlp lstm mobilenet_v2 encoder resnet50
BENCH_PROGRAM := $(BUILD)/tests/bench/session_run
BENCH_EAGER := $(BUILD)/tests/bench/eager_op
BENCH_CANCEL := $(BUILD)/tests/bench/cancel
BENCH_PROGRAMS := $(BENCH_PROGRAM) $(BENCH_EAGER) $(BENCH_CANCEL)
BENCH_PEAK := $(BUILD)/tests/bench/fma_peak
# NumPy's threads would spin for a while beside what is being timed.
BENCH_PYTHON = PYTHONPATH=$(BENCH_DIR)/packages:tests/zoo TF_CPP_MIN_LOG_LEVEL=3 \
               OPENBLAS_NUM_THREADS=1 $(REFERENCE)/bin/python -B
BENCH_OPTIONS = --build $(BUILD) --reference $(REFERENCE) $(BENCH_FLAGS)

# With no rpath, LD_LIBRARY_PATH decides which libtensorflow.so.2 it runs on.
$(BENCH_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/lib/tfd/libtensorflow.so
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK) $< -L$(BUILD)/lib/tfd -ltensorflow -lm -o $@

$(BUILD)/obj/tests/bench/fma_peak.o: PART_CFLAGS = -O2 -fopenmp -ffp-contract=fast
$(BENCH_PEAK): $(BUILD)/obj/tests/bench/fma_peak.o
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK) -fopenmp $< -o $@

$(BENCH_DIR)/exported: tests/bench/export_models.py | need-reference
	$(call say,EXPORT) $(BENCH_PYTHON) $< $(@D)
	@touch $@

$(BENCH_DIR)/packages/installed: tests/bench/requirements.txt | need-reference
	@rm -rf $(@D)
	$(call say,PIP) $(REFERENCE_PIP) --no-deps --requirement $<
	@touch $@

$(BENCH_DIR)/converted: tests/bench/convert_models.py $(BENCH_DIR)/exported \
                        $(BENCH_DIR)/packages/installed
	$(call say,EXPORT) $(BENCH_PYTHON) $< $(@D)/*/model.keras
	@touch $@

.PHONY: bench bench-cancel bench-cases bench-eager bench-scaling bench-traffic
.PHONY: keras-check need-reference
test-programs: $(BENCH_PROGRAMS) $(BENCH_PEAK)

bench: all $(BENCH_PROGRAM) $(BENCH_PEAK) $(BENCH_DIR)/converted
	@$(BENCH_PYTHON) tests/bench/compare.py $(BENCH_OPTIONS) $(BENCH_MODELS:%=$(BENCH_DIR)/%)

bench-traffic: all $(BENCH_PROGRAM) $(BENCH_DIR)/exported
	@$(BENCH_PYTHON) tests/bench/traffic.py $(BENCH_OPTIONS) $(BENCH_DIR)

bench-scaling: all | need-reference
	@$(BENCH_PYTHON) tests/bench/scaling.py $(BENCH_OPTIONS)

bench-cases: all | need-reference
	@$(BENCH_PYTHON) tests/bench/compare_cases.py $(BENCH_OPTIONS) $(CASES)

bench-eager: all $(BENCH_EAGER) | need-reference
	@echo tfd; LD_LIBRARY_PATH=$(BUILD)/lib/tfd \
	    tests/support/with-daemon.sh $(BUILD)/bin/tfd $(BENCH_EAGER)
	@echo libtensorflow; LD_LIBRARY_PATH=$(REFERENCE)/lib TF_CPP_MIN_LOG_LEVEL=3 $(BENCH_EAGER)

bench-cancel: all $(BENCH_CANCEL)
	@LD_LIBRARY_PATH=$(BUILD)/lib/tfd tests/support/with-daemon.sh $(BUILD)/bin/tfd $(BENCH_CANCEL)

keras-check: all $(BENCH_PROGRAM) $(BENCH_DIR)/exported
	@for model in $(BENCH_MODELS); do \
	    echo "$$model: the library, and its largest error"; \
	    LD_LIBRARY_PATH=$(BUILD)/lib/tfd tests/support/with-daemon.sh $(BUILD)/bin/tfd \
	        $(BENCH_PROGRAM) $(BENCH_DIR)/$$model check || exit; \
	done

REFERENCE_PIP = $(REFERENCE)/bin/python -m pip install --quiet --root-user-action ignore --target $(@D)

need-reference:
	@test -x $(REFERENCE)/bin/python || { \
	    echo "There is no TensorFlow in $(REFERENCE). Set REFERENCE, or install it there with:"; \
	    echo "  micromamba create -p $(abspath $(REFERENCE)) -c conda-forge python=3.12" \
	         "tensorflow-cpu=2.19.1 'libtensorflow=2.19.1=cpu*'"; exit 1; } >&2

include tests/bench/kernels.mk
include tests/bench/sharing.mk
