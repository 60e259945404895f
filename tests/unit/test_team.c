#include <omp.h>
#include <sched.h>

#include "base/parallel.h"
#include "runtime/team.h"
#include "support/suite.h"

enum {
    MEMBERS = 4
};

// As oneDNN does when a small layer comes before a large one.
static Status *shrink_and_grow(void *context) {
    cpu_set_t *cpus = context;
    parallel_hand_to_openmp();
    for (int threads = 2; threads <= MEMBERS; threads += MEMBERS - 2) {
#pragma omp parallel num_threads(threads)
        sched_getaffinity(0, sizeof *cpus, &cpus[omp_get_thread_num()]);
    }
    return NULL;
}

START_TEST(members_that_are_replaced_do_not_crowd_onto_the_leaders_cpus) {
    cpu_set_t all, cpus[MEMBERS] = {0};
    ck_assert_int_eq(sched_getaffinity(0, sizeof all, &all), 0);
    ck_assert_ptr_null(team_start(MEMBERS));
    ck_assert_ptr_null(team_run(MEMBERS, shrink_and_grow, cpus));
    team_stop();
    const cpu_set_t *last = &cpus[MEMBERS - 1];
    ck_assert_int_gt(CPU_COUNT(last), 0);
    ck_assert(CPU_EQUAL(last, &all) || !CPU_EQUAL(last, &cpus[0]));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("team");
    TCase *placing = tcase_create("placing");
    tcase_set_timeout(placing, 60);
    tcase_add_test(placing, members_that_are_replaced_do_not_crowd_onto_the_leaders_cpus);
    suite_add_tcase(suite, placing);
    return suite;
}
