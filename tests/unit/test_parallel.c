#include <unistd.h>

#include "base/parallel.h"
#include "base/util.h"
#include "support/suite.h"

enum {
    MAX_ITEMS = 1000,
    HEAVY = 1 << 24, // a cost at which every item is a chunk
};

typedef struct Tally {
    int visits[MAX_ITEMS];
    Cancel cancel;
} Tally;

static void visit(void *context, int64_t begin, int64_t end) {
    Tally *tally = context;
    for (int64_t i = begin; i < end; i++)
        tally->visits[i]++;
}

static void visit_and_cancel(void *context, int64_t begin, int64_t end) {
    visit(context, begin, end);
    cancel_fire(&((Tally *)context)->cancel, "enough");
}

START_TEST(each_item_is_visited_once) {
    static const int64_t counts[] = {0, 1, 2, 5, 9, 64, MAX_ITEMS};
    static const double costs[] = {0, 1, 5000, 100000, HEAVY, 1e30};
    parallel_set_threads(_i);
    for (size_t i = 0; i < COUNT_OF(counts) * COUNT_OF(costs); i++) {
        int64_t count = counts[i / COUNT_OF(costs)];
        Tally tally = {0};
        ck_assert_ptr_null(parallel_for_cancellable(&tally.cancel, count,
                                                    costs[i % COUNT_OF(costs)], visit, &tally));
        for (int item = 0; item < MAX_ITEMS; item++)
            if (tally.visits[item] != (item < count))
                ck_abort_msg("item %d of %ld had %d visits", item, (long)count, tally.visits[item]);
    }
}
END_TEST

START_TEST(a_cancel_stops_every_thread) {
    parallel_set_threads(_i);
    Tally tally = {0};
    Status *status =
        parallel_for_cancellable(&tally.cancel, MAX_ITEMS, HEAVY, visit_and_cancel, &tally);
    ck_assert(status && status->code == CODE_CANCELLED);
    status_free(status);
    int visits = 0;
    for (int item = 0; item < MAX_ITEMS; item++)
        visits += tally.visits[item];
    ck_assert_int_le(visits, _i);
}
END_TEST

// Each item waits until every thread has one, so this ends only if all of them come.
static void meet(void *context, int64_t begin, int64_t end) {
    _Atomic int *absent = context;
    *absent &= ~(1 << parallel_thread_index());
    while (*absent != 0 && begin < end)
        usleep(100);
}

START_TEST(every_thread_helps_after_a_sleep_and_after_openmp) {
    parallel_set_threads(_i);
    for (int round = 0; round < 12; round++) {
        _Atomic int absent = (1 << _i) - 1;
        parallel_for(_i, HEAVY, meet, &absent);
        if (round % 3 == 1)
            usleep(2000);
        if (round % 2 == 0)
            continue;
        parallel_hand_to_openmp();
        int members = 0;
#pragma omp parallel reduction(+ : members)
        members++;
        ck_assert_int_eq(members, _i);
    }
}
END_TEST

static void visit_in_a_loop(void *context, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i++)
        parallel_for(MAX_ITEMS, HEAVY, visit, (Tally *)context + i);
}

START_TEST(a_loop_may_hold_loops) {
    static Tally tallies[8];
    parallel_set_threads(_i);
    memset(tallies, 0, sizeof tallies);
    for (int round = 0; round < 50; round++)
        parallel_for(COUNT_OF(tallies), HEAVY, visit_in_a_loop, tallies);
    for (size_t i = 0; i < COUNT_OF(tallies) * MAX_ITEMS; i++)
        if (tallies[i / MAX_ITEMS].visits[i % MAX_ITEMS] != 50)
            ck_abort_msg("item %zu was not visited once in each round", i);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("parallel");
    TCase *loops = tcase_create("loops");
    tcase_add_loop_test(loops, each_item_is_visited_once, 1, 4);
    tcase_add_loop_test(loops, a_cancel_stops_every_thread, 1, 4);
    tcase_add_loop_test(loops, every_thread_helps_after_a_sleep_and_after_openmp, 1, 4);
    tcase_add_loop_test(loops, a_loop_may_hold_loops, 1, 4);
    suite_add_tcase(suite, loops);
    return suite;
}
