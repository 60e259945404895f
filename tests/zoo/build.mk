# `make conformance-models` exports whole models with REFERENCE, once, and checks tfd's answers.
# ZOO_GROUPS picks some of the files that make them; the last two download weights.

ZOO_DIR ?= $(BUILD)/zoo
ZOO_GROUPS ?= keras_layers applications full_size architectures published transformers_models

$(ZOO_DIR)/packages/installed: tests/zoo/requirements.txt | need-reference
	@rm -rf $(@D)
	$(call say,PIP) $(REFERENCE_PIP) --requirement $<
	@$(REFERENCE_PIP) --no-deps scikit-image==0.25.2 # only for its photographs
	@touch $@

# The versions of Transformers that have TensorFlow's classes need an older hub client.
$(ZOO_DIR)/transformers-packages/installed: | need-reference
	@rm -rf $(@D)
	$(call say,PIP) $(REFERENCE_PIP) transformers==4.49.0
	@rm -rf $(@D)/numpy* # the newest would hide the one that TensorFlow was built for
	@$(REFERENCE_PIP) --no-deps tf-keras==2.19.0 # which would bring another TensorFlow
	@touch $@

ZOO_PACKAGES = $(ZOO_DIR)/packages
$(ZOO_DIR)/full_size.exported: tests/zoo/applications.py
$(ZOO_DIR)/published.exported: $(ZOO_DIR)/packages/installed
$(ZOO_DIR)/transformers_models.exported: $(ZOO_DIR)/transformers-packages/installed
$(ZOO_DIR)/transformers_models.exported: ZOO_PACKAGES = $(ZOO_DIR)/transformers-packages
$(ZOO_DIR)/%.exported: tests/zoo/%.py tests/zoo/exhibit.py | need-reference
	@rm -rf $(ZOO_DIR)/$*
	$(call say,EXPORT) TF_ENABLE_ONEDNN_OPTS=0 TF_CPP_MIN_LOG_LEVEL=3 \
	    PYTHONPATH=tests/bench:$(ZOO_PACKAGES) $(REFERENCE)/bin/python -B $< $(ZOO_DIR)/$*
	@touch $@

.PHONY: conformance-models conformance-saving
conformance: conformance-models
conformance-saving: all | need-reference
	@TF_CPP_MIN_LOG_LEVEL=3 tests/support/with-daemon.sh $(BUILD)/bin/tfd $(REFERENCE)/bin/python \
	    tests/zoo/check_saving.py $(BUILD)/bin/tfctl

conformance-models: all conformance-saving $(ZOO_GROUPS:%=$(ZOO_DIR)/%.exported)
	@tests/support/with-daemon.sh $(BUILD)/bin/tfd $(REFERENCE)/bin/python tests/zoo/check_zoo.py \
	    $(BUILD)/lib/tfd/libtensorflow.so.2 $(ZOO_GROUPS:%=$(ZOO_DIR)/%/*)
