// The worker's threads.
#include <stdatomic.h>
#include <unistd.h>

#include "server/thread.h"
#include "support/suite.h"

enum {
    THREAD_COUNT = 8
};

static pthread_key_t key;

static void count_slowly(void *count) {
    usleep(1000);
    atomic_fetch_add((atomic_int *)count, 1);
}

static void count_at_exit(void *count) {
    pthread_setspecific(key, count);
}

// Otherwise the process could exit while libraries are freeing their thread-local data.
START_TEST(waiting_outlasts_the_destructors) {
    ck_assert_int_eq(pthread_key_create(&key, count_slowly), 0);
    atomic_int count = 0;
    for (int i = 0; i < THREAD_COUNT; i++)
        ck_assert_ptr_null(thread_start("test", count_at_exit, &count));
    ck_assert(threads_wait(0));
    ck_assert_int_eq(count, THREAD_COUNT);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("thread");
    tcase_add_test(tcase, waiting_outlasts_the_destructors);
    Suite *suite = suite_create("thread");
    suite_add_tcase(suite, tcase);
    return suite;
}
