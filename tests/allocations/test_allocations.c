// Sweeps the scenarios, failing one allocation for each place in the code. With SWEEP=full, every
// allocation fails in turn, and then the ops are swept: those of the recordings that match the
// pattern $FAMILY, or all.
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "allocations/recorded.h"
#include "allocations/scenarios.h"
#include "allocations/sweep.h"
#include "support/suite.h"

enum {
    QUICK_DEPTH = 2,
    RESTART_DEPTH = 3,
    FULL_TIMEOUT_S = 4 * 3600,
};

static void sweep_both_sides(const Scenario *scenario, int depth) {
    sweep_run(&(Sweep){scenario->name, scenario->run, scenario->context, SIDE_LIBRARY, depth});
    sweep_run(&(Sweep){scenario->name, scenario->run, scenario->context, SIDE_DAEMON, depth});
}

START_TEST(each_place_can_fail) {
    for (int i = 0; i < scenario_count; i++)
        if (scenarios[i].pace == PACE_QUICK)
            sweep_both_sides(&scenarios[i], QUICK_DEPTH);
}
END_TEST

START_TEST(each_allocation_can_fail) {
    sweep_both_sides(&scenarios[_i], scenarios[_i].pace == PACE_RESTARTS ? RESTART_DEPTH : 0);
}
END_TEST

START_TEST(each_op_can_fail) {
    char pattern[1024];
    const char *family = getenv("FAMILY");
    snprintf(pattern, sizeof pattern, "tests/conformance/recorded/%s.gz", family ? family : "*");
    glob_t found;
    ck_assert_int_eq(glob(pattern, GLOB_BRACE, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        sweep_recording(found.gl_pathv[i]);
    globfree(&found);
}
END_TEST

static TCase *add_case(Suite *suite, const char *name, const TTest *test, int index) {
    TCase *tcase = tcase_create(name);
    tcase_add_checked_fixture(tcase, sweep_setup, sweep_teardown);
    tcase_add_loop_test(tcase, test, index, index + 1);
    suite_add_tcase(suite, tcase);
    return tcase;
}

Suite *test_suite(void) {
    Suite *suite = suite_create("allocations");
    const char *sweep = getenv("SWEEP");
    if (!sweep || strcmp(sweep, "full") != 0) {
        add_case(suite, "quick", each_place_can_fail, 0);
        return suite;
    }
    for (int i = 0; i < scenario_count; i++)
        tcase_set_timeout(add_case(suite, scenarios[i].name, each_allocation_can_fail, i),
                          FULL_TIMEOUT_S);
    tcase_set_timeout(add_case(suite, "ops", each_op_can_fail, 0), FULL_TIMEOUT_S);
    return suite;
}
