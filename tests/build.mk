# `make test`. Each tests/*/test_NAME.c is a Check program of its own: it defines test_suite(), and
# runs from the top of the tree. `make run/api/test_NAME` runs one.

CHECK_CFLAGS = $(shell $(PKG_CONFIG) --cflags check)
CHECK_LIBS = $(shell $(PKG_CONFIG) --libs check)
TEST_CFLAGS = -Itests -Iclient/include -DBUILD_DIR='"$(BUILD)"' $(CHECK_CFLAGS)
TEST_MAIN := $(BUILD)/obj/tests/support/main.o
TEST_SUPPORT := $(BUILD)/obj/libtestsupport.a

$(BUILD)/obj/tests/%.o: PART_CFLAGS = $(TEST_CFLAGS)
tidy/tests/%: PART_CFLAGS = $(TEST_CFLAGS)

$(TEST_SUPPORT): $(filter-out $(TEST_MAIN),$(call objects,$(wildcard tests/support/*.c)))
	@rm -f $@
	$(call say,AR) $(AR) rcsT $@ $^

# Unit tests link the daemon's code.
$(BUILD)/obj/tests/unit/%.o: PART_CFLAGS = $(TEST_CFLAGS) $(DAEMON_CFLAGS)
tidy/tests/unit/%: PART_CFLAGS = $(TEST_CFLAGS) $(DAEMON_CFLAGS)
# This one passes 64-byte vectors between its own static functions.
$(BUILD)/obj/tests/unit/test_convolution.o tidy/tests/unit/test_convolution.c: \
    PART_CFLAGS = $(TEST_CFLAGS) $(DAEMON_CFLAGS) -Wno-psabi
$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(TEST_MAIN) $(TEST_SUPPORT) $(DAEMON_ARCHIVE)
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK) $^ $(DAEMON_LIBS) $(CHECK_LIBS) -o $@

# The rest link the library, and talk to a real daemon.
$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(TEST_MAIN) $(TEST_SUPPORT) $(BUILD)/lib/libtfclient.so
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK) $(filter %.o,$^) $(TEST_SUPPORT) -L$(BUILD)/lib -ltfclient \
	    -Wl,-rpath,'$$ORIGIN/../../lib' $(TEST_LIBS) $(CHECK_LIBS) -lm -o $@

# Graphs are written as text, and tests read them from $(BUILD)/tests/graphs/NAME.pb.
TEST_GRAPHS := $(patsubst %.pbtxt,$(BUILD)/%.pb,$(wildcard tests/graphs/*.pbtxt))
$(BUILD)/tests/graphs/%.pb: tests/graphs/%.pbtxt proto/tensorflow.proto
	@mkdir -p $(@D)
	$(call say,PROTOC) protoc --encode=tensorflow.GraphDef proto/tensorflow.proto < $< > $@

TESTS := $(patsubst tests/%.c,%,$(wildcard tests/*/test_*.c))
SOCKET_TESTS := $(filter api/% compat/%,$(TESTS))
# ThreadSanitizer is slow, and cannot see OpenMP's synchronisation, which is all that a unit test
# has. It gets the tests of the library and the server.
ifeq ($(SANITIZE),thread)
TESTS := $(filter api/% compat/% server/% soak/% cli/test_requests cli/test_streams,$(TESTS))
SOCKET_TESTS := $(filter api/% compat/test_cancellation compat/test_deallocators \
                         compat/test_eager compat/test_kernels compat/test_session,$(TESTS))
endif

run/unit/%: $(BUILD)/tests/unit/% $(TEST_GRAPHS)
	@$<
run/%: $(BUILD)/tests/% $(TEST_GRAPHS) all
	@$<
run-socket/%: $(BUILD)/tests/% $(TEST_GRAPHS) all
	@TFD_TRANSPORT=socket $<

.PHONY: test test-engine test-programs
test-programs: $(TESTS:%=$(BUILD)/tests/%)
test: $(TESTS:%=run/%) $(SOCKET_TESTS:%=run-socket/%)
# Those that reach the kernels, and so could depend on the version of oneDNN.
ENGINE_TESTS := conformance/% optimizations/% unit/% api/test_concurrency api/test_planning \
                api/test_sharing compat/test_cancellation compat/test_eager compat/test_gradient%
test-engine: $(patsubst %,run/%,$(filter $(ENGINE_TESTS),$(TESTS)))

# Every op has a recorded case, and the page that lists them is current.
test: conformance-coverage ops-page-check
.PHONY: ops-page-check
ops-page-check: $(BUILD)/tests/conformance/op_table
	@$< page | cmp -s - docs/ops.md || { echo 'Run: make docs/ops.md'; exit 1; }
