// Many threads and processes at once, runs that are cut short, and what they leave behind.
// Nothing here is timed: a wait that never ends is caught by Check's timeout.
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/affine.h"
#include "support/daemon.h"
#include "support/footprint.h"
#include "support/stats.h"
#include "support/suite.h"
#include "support/yields.h"

enum {
    THREADS = 8,
    PROCESSES = 24,
    LARGE_ROWS = 100000,
    POLL_MICROSECONDS = 2000,
};

static const int64_t FOREVER = INT64_MAX;

static const TFD_Stat COUNTS[] = {TFD_STAT_WORKER_PID, TFD_STAT_CONNECTIONS, TFD_STAT_GRAPHS,
                                  TFD_STAT_SESSIONS,   TFD_STAT_REGIONS,     TFD_STAT_RUNS};

typedef struct Holdings {
    int64_t counts[sizeof COUNTS / sizeof *COUNTS];
    long worker_descriptors;
} Holdings;

static Holdings daemon_holdings(void) {
    Holdings holdings;
    for (size_t i = 0; i < sizeof COUNTS / sizeof *COUNTS; i++)
        holdings.counts[i] = daemon_stat(COUNTS[i]);
    holdings.worker_descriptors = footprint_of((pid_t)daemon_stat(TFD_STAT_WORKER_PID)).descriptors;
    return holdings;
}

static void wait_for_holdings(const Holdings *holdings) {
    ck_assert_int_eq(daemon_stat(TFD_STAT_WORKER_PID), holdings->counts[0]);
    for (size_t i = 1; i < sizeof COUNTS / sizeof *COUNTS; i++)
        wait_for_stat(COUNTS[i], holdings->counts[i]);
    while (footprint_of((pid_t)holdings->counts[0]).descriptors > holdings->worker_descriptors)
        usleep(POLL_MICROSECONDS);
}

// Runs count_up.pbtxt, and checks the count if the run succeeds.
static TF_Code count_to(const TestModel *model, int64_t limit, const TF_Buffer *options) {
    TF_Status *status = TF_NewStatus();
    TF_Output input = find_output(model->graph, "limit");
    TF_Output output = find_output(model->graph, "count");
    TF_Tensor *value = make_tensor(TF_INT64, &limit, SCALAR);
    TF_Tensor *count;
    TF_SessionRun(model->session, options, &input, &value, 1, &output, &count, 1, NULL, 0, NULL,
                  status);
    TF_Code code = TF_GetCode(status);
    if (code == TF_OK)
        assert_same_tensor(count, value);
    else
        ck_assert_ptr_null(count);
    TF_DeleteTensor(count);
    TF_DeleteTensor(value);
    TF_DeleteStatus(status);
    return code;
}

typedef struct Thread {
    pthread_t id;
    const TestModel *model;
    int number;
} Thread;

static void start_threads(Thread *threads, int count, const TestModel *model,
                          void *(*body)(void *)) {
    for (int i = 0; i < count; i++) {
        threads[i] = (Thread){.model = model, .number = i};
        ck_assert_int_eq(pthread_create(&threads[i].id, NULL, body, &threads[i]), 0);
    }
}

static void join_threads(Thread *threads, int count) {
    for (int i = 0; i < count; i++)
        ck_assert_int_eq(pthread_join(threads[i].id, NULL), 0);
}

static void run_on_threads(const TestModel *model, void *(*body)(void *)) {
    Thread threads[THREADS];
    start_threads(threads, THREADS, model, body);
    join_threads(threads, THREADS);
}

// Each thread has inputs of its own, in shapes that the others use too.
static void *run_small_and_large(void *argument) {
    const Thread *thread = argument;
    for (int i = 0; i < 100; i++) {
        int64_t rows = (i + thread->number) % 20 == 0 ? LARGE_ROWS : 1 + i % 3;
        assert_affine_works(thread->model, rows, thread->number * 100 + i);
    }
    return NULL;
}

static void *open_run_and_close(void *argument) {
    (void)argument;
    for (int i = 0; i < 10; i++)
        assert_daemon_serves();
    return NULL;
}

static void *count_until_cancelled(void *argument) {
    const Thread *thread = argument;
    ck_assert_int_eq(count_to(thread->model, FOREVER, NULL), TF_CANCELLED);
    return NULL;
}

START_TEST(threads_share_a_session) {
    TestModel model = open_test_graph("affine");
    run_on_threads(&model, run_small_and_large);
    close_test_model(&model);
}
END_TEST

// And so the threads and processes that this thread starts later.
static void keep_to_one_cpu(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
}

START_TEST(on_one_cpu_there_is_no_team_and_nothing_spins) {
    keep_to_one_cpu();
    if (!IS_SANITIZED) // their own locks yield
        yields_watch();
    daemon_restart();
    pid_t worker = (pid_t)daemon_stat(TFD_STAT_WORKER_PID);
    TestModel model = open_test_graph("affine");
    assert_affine_works(&model, LARGE_ROWS, 1);
    run_on_threads(&model, run_small_and_large);
    ck_assert_int_eq(daemon_stat(TFD_STAT_WORKER_PID), worker);
    ck_assert_int_eq(count_threads_with(worker, "Name:\ttfd-team\n"), 0);
    ck_assert_int_eq(yields_counted(), 0);
    close_test_model(&model);
}
END_TEST

START_TEST(threads_open_and_close_sessions) {
    run_on_threads(NULL, open_run_and_close);
    wait_for_stat(TFD_STAT_SESSIONS, 0);
    wait_for_stat(TFD_STAT_GRAPHS, 0);
}
END_TEST

START_TEST(many_processes_run_at_once_and_leave_nothing) {
    Holdings before = daemon_holdings();
    pid_t clients[PROCESSES];
    for (int i = 0; i < PROCESSES; i++) {
        ck_assert_int_ge(clients[i] = fork(), 0);
        if (clients[i] > 0)
            continue;
        TestModel model = open_test_graph("affine");
        for (int run = 0; run < 20; run++)
            assert_affine_works(&model, run == 10 ? LARGE_ROWS : 2, i * 20 + run);
        _exit(0);
    }
    for (int i = 0; i < PROCESSES; i++)
        assert_child_succeeds(clients[i]);
    wait_for_holdings(&before);
}
END_TEST

START_TEST(a_client_killed_mid_run_leaves_nothing) {
    Holdings before = daemon_holdings();
    int loaded[2];
    ck_assert_int_eq(pipe(loaded), 0);
    pid_t client = fork();
    ck_assert_int_ge(client, 0);
    if (client == 0) {
        TestModel model = open_test_graph("count_up");
        ck_assert_int_eq(count_to(&model, 1, NULL), TF_OK);
        close(loaded[1]);
        _exit((int)count_to(&model, FOREVER, NULL));
    }
    close(loaded[1]);
    ck_assert_int_eq(read(loaded[0], &(char){0}, 1), 0);
    close(loaded[0]);
    wait_for_stat(TFD_STAT_RUNS, 1);
    ck_assert_int_eq(daemon_stat(TFD_STAT_SESSIONS), 1);
    ck_assert_int_eq(kill(client, SIGKILL), 0);
    int status;
    ck_assert_int_eq(waitpid(client, &status, 0), client);
    ck_assert(WIFSIGNALED(status));
    wait_for_holdings(&before);
    assert_daemon_serves();
}
END_TEST

START_TEST(a_timeout_ends_one_run) {
    TestModel model = open_test_graph("count_up");
    // RunOptions.timeout_in_ms
    TF_Buffer fifty_ms = {"\x10\x32", 2};
    TF_Buffer half_an_hour = {"\x10\xc0\xee\x6d", 4};
    ck_assert_int_eq(count_to(&model, FOREVER, &fifty_ms), TF_DEADLINE_EXCEEDED);
    ck_assert_int_eq(count_to(&model, 1000, &half_an_hour), TF_OK);
    ck_assert_int_eq(count_to(&model, 1000, NULL), TF_OK);
    wait_for_stat(TFD_STAT_RUNS, 0);
    close_test_model(&model);
}
END_TEST

// The daemon would refuse this feed's type, were it ever sent.
START_TEST(a_deadline_counts_the_copying_of_feeds) {
    TestModel model = open_test_graph("count_up");
    TF_Tensor *huge = make_tensor(TF_UINT8, NULL, DIMS(256 << 20)), *count = NULL;
    TF_Output limit = find_output(model.graph, "limit"),
              counted = find_output(model.graph, "count");
    TFD_Run run = {&limit,
                   &huge,
                   1,
                   &counted,
                   &count,
                   1,
                   .options = &(TF_Buffer){"\x10\x01", 2}, // one millisecond
                   .cancellation = TFE_NewCancellationManager()};
    TF_Status *status = TF_NewStatus();
    TFD_SessionRun(model.session, &run, status);
    assert_status(status, TF_DEADLINE_EXCEEDED, "copying the feeds");
    ck_assert(TFE_CancellationManagerIsCancelled(run.cancellation));
    ck_assert_int_eq(count_to(&model, 1000, NULL), TF_OK);
    TFE_DeleteCancellationManager(run.cancellation);
    TF_DeleteStatus(status);
    TF_DeleteTensor(huge);
    close_test_model(&model);
}
END_TEST

START_TEST(closing_cancels_every_run_of_the_session) {
    TestModel model = open_test_graph("count_up");
    Thread threads[THREADS];
    start_threads(threads, THREADS, &model, count_until_cancelled);
    while (daemon_stat(TFD_STAT_RUNS) < 2)
        usleep(POLL_MICROSECONDS);
    TF_Status *status = TF_NewStatus();
    TF_CloseSession(model.session, status);
    assert_ok(status);
    join_threads(threads, THREADS);
    TF_DeleteStatus(status);
    close_test_model(&model);
    assert_daemon_serves();
}
END_TEST

START_TEST(a_long_run_holds_up_no_other) {
    TestModel model = open_test_graph("count_up");
    Thread thread;
    start_threads(&thread, 1, &model, count_until_cancelled);
    wait_for_stat(TFD_STAT_RUNS, 1);
    ck_assert_int_eq(count_to(&model, 10, NULL), TF_OK);
    assert_daemon_serves();

    TF_Status *status = TF_NewStatus();
    TF_CloseSession(model.session, status);
    join_threads(&thread, 1);
    TF_DeleteStatus(status);
    close_test_model(&model);
}
END_TEST

static void use_a_session(void) {
    TestModel model = open_test_graph("affine");
    assert_affine_works(&model, 1, 0);
    assert_affine_works(&model, LARGE_ROWS, 0);
    close_test_model(&model);
}

START_TEST(sessions_leak_no_descriptors) {
    use_a_session(); // opens what the connection keeps
    wait_for_stat(TFD_STAT_GRAPHS, 0);
    Holdings before = daemon_holdings();
    long ours = footprint_of(getpid()).descriptors;
    for (int i = 0; i < 20; i++)
        use_a_session();
    ck_assert_int_eq(footprint_of(getpid()).descriptors, ours);
    wait_for_holdings(&before);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("concurrency");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_test(tcase, threads_share_a_session);
    tcase_add_test(tcase, on_one_cpu_there_is_no_team_and_nothing_spins);
    tcase_add_test(tcase, threads_open_and_close_sessions);
    tcase_add_test(tcase, many_processes_run_at_once_and_leave_nothing);
    tcase_add_test(tcase, a_client_killed_mid_run_leaves_nothing);
    tcase_add_test(tcase, a_timeout_ends_one_run);
    tcase_add_test(tcase, a_deadline_counts_the_copying_of_feeds);
    tcase_add_test(tcase, closing_cancels_every_run_of_the_session);
    tcase_add_test(tcase, a_long_run_holds_up_no_other);
    tcase_add_test(tcase, sessions_leak_no_descriptors);
    Suite *suite = suite_create("api/concurrency");
    suite_add_tcase(suite, tcase);
    return suite;
}
