# `make coverage` runs the tests on a build that counts lines: see docs/testing.md.

LEAST_COVERAGE := 85
GCOV ?= gcov

# Counts that threads race for could show lines that never ran.
COVERAGE_CFLAGS := -O0 --coverage -fprofile-update=atomic

.PHONY: coverage coverage-tests coverage-report
coverage:
	@command -v gcovr > /dev/null || { echo 'This needs gcovr.' >&2; exit 1; }
	@mkdir -p $(BUILD)/coverage && find $(BUILD)/coverage -name '*.gcda' -delete
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/coverage COUNTING=1 CFLAGS='$(COVERAGE_CFLAGS)' \
	    coverage-tests
	@$(MAKE) --no-print-directory coverage-report

# A file that no test reaches counts too. Only generated code and the tests are left out.
coverage-report:
	@mkdir -p $(BUILD)/coverage/report
	@gcovr --root . --filter '(client|daemon|proto)/' --gcov-executable $(GCOV) \
	    --csv $(BUILD)/coverage/report/files.csv \
	    --html-details $(BUILD)/coverage/report/index.html $(BUILD)/coverage
	@awk -F, -v least=$(LEAST_COVERAGE) -f tests/coverage/summary.awk \
	    $(BUILD)/coverage/report/files.csv

ifdef COUNTING
# test_exports would find gcov's own code in the library.
coverage-tests: $(filter-out %/test_exports,$(TESTS:%=run/%) $(SOCKET_TESTS:%=run-socket/%)) \
                fuzz-replay

$(BUILD)/bin/tfd: $(call objects,tests/coverage/scribe.c)
$(BUILD)/bin/tfd: private LDFLAGS += -Wl,-u,worker_run,--wrap=worker_run,--wrap=__gcov_exit
$(BUILD)/obj/tests/%.o $(BUILD)/obj/gen/%.o: private override CFLAGS = -O1
# The library's counts are written as a process exits, which these tests' children would skip.
$(BUILD)/obj/tests/api/%.o $(BUILD)/obj/tests/compat/%.o: private CPPFLAGS += -D_exit=exit
endif
