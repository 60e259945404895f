#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

#include "runtime/turns.h"
#include "support/suite.h"

enum {
    CORES = 8,
    RUNNERS = 12,
    TURNS_EACH = 200,
};

static int begin(int threads) {
    int granted = 0;
    ck_assert_ptr_null(turn_begin(threads, NULL, &granted));
    return granted;
}

START_TEST(a_lone_run_gets_all_that_it_asks_for) {
    for (int threads = 1; threads <= CORES; threads++) {
        ck_assert_int_eq(begin(threads), threads);
        turn_end(threads);
    }
}
END_TEST

START_TEST(cores_that_the_team_leaves_go_singly) {
    ck_assert_int_eq(begin(2), 2);
    for (int i = 2; i < CORES; i++)
        ck_assert_int_eq(begin(2), 1);
}
END_TEST

START_TEST(a_waiting_run_can_be_cancelled_and_leaves_no_trace) {
    ck_assert_int_eq(begin(CORES), CORES);
    Cancel cancel = {.reason = "enough"};
    // Where this thread is held up for long enough, it gets a turn instead.
    int granted = 0;
    Status *status = turn_begin(CORES, &cancel, &granted);
    ck_assert(status ? status->code == CODE_CANCELLED : granted == 1);
    if (!status)
        turn_end(granted);
    status_free(status);
    turn_end(CORES);
    ck_assert_int_eq(begin(CORES), CORES);
}
END_TEST

START_TEST(a_run_that_never_ends_holds_nobody_up_for_ever) {
    ck_assert_int_eq(begin(CORES), CORES);
    ck_assert_int_eq(begin(CORES), 1);
    ck_assert_int_eq(begin(CORES), 1);
}
END_TEST

static atomic_int teams;
static atomic_bool overlapped;

static void *take_turns(void *unused) {
    for (int i = 0; i < TURNS_EACH; i++) {
        int granted = 0;
        status_free(turn_begin(2 + i % (CORES - 1), NULL, &granted));
        if (granted > 1 && ++teams > 1)
            overlapped = true;
        sched_yield();
        teams -= granted > 1;
        turn_end(granted);
    }
    return unused;
}

START_TEST(the_team_is_never_given_twice) {
    pthread_t runners[RUNNERS];
    for (int i = 0; i < _i; i++)
        ck_assert_int_eq(pthread_create(&runners[i], NULL, take_turns, NULL), 0);
    for (int i = 0; i < _i; i++)
        pthread_join(runners[i], NULL);
    ck_assert(!overlapped);
    ck_assert_int_eq(begin(CORES), CORES);
}
END_TEST

static void set_up(void) {
    turns_init(CORES);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("turns");
    TCase *turns = tcase_create("turns");
    tcase_add_checked_fixture(turns, set_up, NULL);
    tcase_add_test(turns, a_lone_run_gets_all_that_it_asks_for);
    tcase_add_test(turns, cores_that_the_team_leaves_go_singly);
    tcase_add_test(turns, a_waiting_run_can_be_cancelled_and_leaves_no_trace);
    tcase_add_test(turns, a_run_that_never_ends_holds_nobody_up_for_ever);
    tcase_add_loop_test(turns, the_team_is_never_given_twice, 2, 4);
    tcase_add_loop_test(turns, the_team_is_never_given_twice, RUNNERS, RUNNERS + 1);
    suite_add_tcase(suite, turns);
    return suite;
}
