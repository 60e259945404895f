# `make conformance-training` has REFERENCE read what the training example saves.

.PHONY: conformance-training
conformance: conformance-training
conformance-training: all | need-reference
	@TF_CPP_MIN_LOG_LEVEL=3 tests/support/with-daemon.sh $(BUILD)/bin/tfd $(REFERENCE)/bin/python \
	    tests/training/check_training.py $(BUILD)/examples/train
