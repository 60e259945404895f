# Comparisons with TensorFlow, op by op. README.md describes the targets.

FAMILIES := $(filter-out __init__,$(basename $(notdir $(wildcard tests/conformance/cases/*.py))))
FAMILY ?= $(FAMILIES)
SEED ?= 1
ROUNDS ?= 3

RECORD = TF_ENABLE_ONEDNN_OPTS=0 TF_CPP_MIN_LOG_LEVEL=3 PYTHONHASHSEED=0 \
         $(REFERENCE)/bin/python -B -u tests/conformance/record.py
REPLAYER := $(BUILD)/tests/conformance/test_conformance
RECORDING_OBJECT := $(BUILD)/obj/tests/conformance/recording.o

$(REPLAYER): $(RECORDING_OBJECT) $(BUILD)/obj/tests/conformance/compare.o
$(REPLAYER): TEST_LIBS += -lz

OP_TABLE := $(BUILD)/tests/conformance/op_table
$(BUILD)/obj/tests/conformance/op_table.o tidy/tests/conformance/op_table.c: \
    PART_CFLAGS = $(TEST_CFLAGS) $(DAEMON_CFLAGS)
$(OP_TABLE): $(BUILD)/obj/tests/conformance/op_table.o $(RECORDING_OBJECT) $(DAEMON_ARCHIVE)
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK) $^ $(DAEMON_LIBS) -lz -o $@

docs/ops.md: $(OP_TABLE)
	@mkdir -p $(@D)
	$(call say,GEN) $(OP_TABLE) page > $@

.PHONY: conformance conformance-ops conformance-coverage conformance-record conformance-shapes
conformance: conformance-ops
conformance-ops: $(REPLAYER) $(OP_TABLE) all
	$(RECORD) --seed $(SEED) --rounds $(ROUNDS) $(BUILD)/conformance $(FAMILY)
	RECORDINGS=$(BUILD)/conformance FAMILY='$(FAMILY)' $(REPLAYER)
ifeq ($(FAMILY),$(FAMILIES))
	@$(OP_TABLE) coverage $(FAMILIES:%=$(BUILD)/conformance/%.gz)
endif

conformance-coverage: $(OP_TABLE)
	@$(OP_TABLE) coverage tests/conformance/recorded/*.gz

conformance-record:
	$(RECORD) tests/conformance/recorded $(FAMILY)

# GraphDef files, or SavedModel directories.
MODELS ?= client/examples/digits/model tests/models/tf1 tests/models/tf2
conformance: conformance-shapes
conformance-shapes: all | need-reference
	@TF_CPP_MIN_LOG_LEVEL=3 tests/support/with-daemon.sh $(BUILD)/bin/tfd $(REFERENCE)/bin/python -B \
	    tests/conformance/static_shapes.py $(BUILD)/lib/tfd/libtensorflow.so.2 \
	    $(REFERENCE)/lib/libtensorflow.so.2 $(MODELS)
