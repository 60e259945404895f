# test_every_function calls whatever TensorFlow's headers declare, from a list that is made of them.

TENSORFLOW_HEADERS := $(sort $(shell find client/include/tensorflow/c -name '*.h'))
$(BUILD)/gen/every_function.inc: tests/api/list_functions.awk $(TENSORFLOW_HEADERS)
	@mkdir -p $(@D)
	$(call say,GEN) awk -f $^ > $@
$(BUILD)/obj/tests/api/test_every_function.o tidy/tests/api/test_every_function.c: \
    $(BUILD)/gen/every_function.inc
