# Tests of TensorFlow's own API. Each is linked against the drop-in, so the very same program runs
# on tfd (`make test`) and on real libtensorflow (`make compat`, or `make run-reference/compat/...`).

COMPAT_SOURCES := $(wildcard tests/compat/test_*.c)

$(BUILD)/tests/compat/%: $(BUILD)/obj/tests/compat/%.o $(TEST_MAIN) $(TEST_SUPPORT) \
                         $(DROP_IN)/libtensorflow.so
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK) $(filter %.o,$^) $(TEST_SUPPORT) -L$(DROP_IN) -ltensorflow \
	    -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/../../lib/tfd' $(TEST_LIBS) $(CHECK_LIBS) -lm -o $@

run-reference/%: $(BUILD)/tests/% $(TEST_GRAPHS) all
	@test -e $(REFERENCE)/lib/libtensorflow.so.2 || { echo 'Set REFERENCE: see docs/testing.md'; exit 1; }
	@LD_LIBRARY_PATH=$(abspath $(REFERENCE))/lib TF_CPP_MIN_LOG_LEVEL=3 $<

# The same sources against TensorFlow's real headers, such as the include/ of its Python package.
REFERENCE_HEADERS ?= $(REFERENCE)/include
check-headers/%: %
	$(call say,CC) $(CC) $(BASE_CFLAGS) -isystem $(REFERENCE_HEADERS) \
	    $(filter-out -Iclient/include,$(TEST_CFLAGS)) -Werror -fsyntax-only $<

# TensorFlow's eager/c_api_experimental.h is not C.
check-headers/tests/compat/test_cancellation.c: tests/compat/test_cancellation.c
	$(call say,CXX) $(CXX) -x c++ -Wall -isystem $(REFERENCE_HEADERS) \
	    $(filter-out -Iclient/include,$(TEST_CFLAGS)) -Werror -fsyntax-only $<

.PHONY: compat compat-headers
compat: $(COMPAT_SOURCES:tests/%.c=run-reference/%)
# One of those left out is C that needs that header, and the other has strings newer than 2.19's.
compat-headers: $(patsubst %,check-headers/%, \
                $(filter-out %/test_eager_experimental.c %/test_string.c,$(COMPAT_SOURCES)))
