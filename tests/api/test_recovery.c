// What an application keeps and loses when its worker or the daemon is killed, and when it forks.
// test_recipes.c has how each kind of graph is made again.
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "support/affine.h"
#include "support/building.h"
#include "support/counted.h"
#include "support/custom.h"
#include "support/daemon.h"
#include "support/eager.h"
#include "support/footprint.h"
#include "support/sharing.h"
#include "support/stats.h"
#include "support/suite.h"

// Its bias starts as (10, 20), and SHIFT adds "shift_by" to it and gives the result.
#define MODEL "tests/models/tf2"
#define SHIFT "StatefulPartitionedCall_1"

enum {
    LARGE = 100000
};

static int worker; // a pidfd

static void setup(void) {
    signal(SIGPIPE, SIG_DFL); // whatever started the test may have ignored it
    building_setup();
    worker = pidfd_open((pid_t)daemon_stat(TFD_STAT_WORKER_PID), 0);
    ck_assert_int_ge(worker, 0);
}

static void await_readable(int descriptor) {
    ck_assert_int_eq(poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, -1), 1);
}

// Until then its sockets may still be open.
static void await_workers_end(void) {
    await_readable(worker);
    daemon_await_hang_up();
    usleep(1000); // calls in quick succession do not look whether their connection has ended
}

static void kill_worker(void) {
    ck_assert_int_eq(pidfd_send_signal(worker, SIGKILL, NULL, 0), 0);
    await_workers_end();
}

static void kill_and_replace_daemon(void) {
    daemon_kill();
    await_workers_end();
    daemon_setup();
}

static void kill_and_replace_listener(void) {
    ck_assert_int_eq(kill(daemon_pid(), SIGKILL), 0);
    await_workers_end();
    daemon_kill();
    daemon_setup();
}

static void (*const deaths[])(void) = {kill_worker, kill_and_replace_daemon,
                                       kill_and_replace_listener};

static TF_Tensor *try_shift(const TestModel *model, const char *fetch) {
    TF_Tensor *by = make_floats(FLOATS(1, 1), DIMS(2));
    TF_Tensor *bias = try_fetch(model, fetch, FEEDS({"shift_by", by}), status);
    TF_DeleteTensor(by);
    return bias;
}

static void assert_shifts_to(const TestModel *model, float shift) {
    TF_Tensor *bias = try_shift(model, SHIFT);
    assert_ok(status);
    assert_floats(bias, FLOATS(10 + shift, 20 + shift), DIMS(2));
    TF_DeleteTensor(bias);
}

static void assert_lost(const TestModel *model, const char *reason) {
    for (int i = 0; i < 2; i++) {
        ck_assert_ptr_null(try_shift(model, SHIFT));
        assert_status(status, TF_DATA_LOSS, reason);
    }
}

static TestModel counter;

static void *count_for_ever(void *count) {
    count_run(count, &counter, FOREVER, NULL);
    return NULL;
}

START_TEST(calls_in_flight_end_and_the_same_handles_carry_on) {
    counter = open_test_graph("count_up");
    Count waiting, unattended;
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, count_for_ever, &waiting), 0);
    count_start(&unattended, &counter, FOREVER, NULL);
    wait_for_stat(TFD_STAT_RUNS, 2);
    deaths[_i]();
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    count_finish(&waiting, TF_UNAVAILABLE);
    count_finish(&unattended, TF_UNAVAILABLE);
    count_run(&waiting, &counter, 10, NULL);
    count_finish(&waiting, TF_OK);
    close_test_model(&counter);
}
END_TEST

// The worker is mostly killed while it watches the lane, when sending a request cannot fail.
START_TEST(a_run_straight_after_a_death_succeeds) {
    TestModel model = open_test_graph("affine");
    for (int i = 0; i < 10; i++) {
        worker = pidfd_open((pid_t)daemon_stat(TFD_STAT_WORKER_PID), 0);
        for (int warm = 0; warm < 50; warm++)
            assert_affine_works(&model, 2, 1);
        ck_assert_int_eq(pidfd_send_signal(worker, SIGKILL, NULL, 0), 0);
        await_readable(worker);
        daemon_await_hang_up();
        close(worker);
        assert_affine_works(&model, i % 2 ? LARGE * i : 2, 1); // the large ones need a new region
    }
    close_test_model(&model);
}
END_TEST

// These write to the socket without first looking at it.
START_TEST(deleting_after_a_death_raises_no_sigpipe) {
    TestModel model = open_test_graph("affine");
    assert_affine_works(&model, LARGE, 1);
    deaths[_i]();
    close_test_model(&model);
    assert_daemon_serves();
}
END_TEST

static TF_Tensor *echo_as_views(const TestModel *model, TF_Tensor *words) {
    TF_Output input = find_output(model->graph, "words");
    TF_Output output = find_output(model->graph, "echo");
    TF_Tensor *views = NULL;
    TFD_Run run = {&input, &words, 1, &output, &views, 1, .flags = TFD_RUN_STRING_VIEWS};
    TFD_SessionRun(model->session, &run, status);
    assert_ok(status);
    return views;
}

START_TEST(held_tensors_stay_readable_and_deallocators_run_once) {
    TestModel model = open_test_graph("store");
    int freed = 0;
    TFD_PublishBuffer("bytes", counted_buffer(LARGE, 7, &freed), 0, status);
    TF_Tensor *got = TFD_GetTensor("bytes", status);
    TF_Tensor *text = make_strings((const char *[]){""}, SCALAR);
    TF_StringCopy(TF_TensorData(text), TF_TensorData(got), LARGE);
    TF_Tensor *views = echo_as_views(&model, text);
    TF_Tensor *zeros = make_floats(NULL, DIMS(LARGE));
    TF_Tensor *fetched = must_fetch(&model, "x", FEEDS({"x", zeros}));

    deaths[_i]();
    dispatch_until(&freed, 1);
    TF_Tensor *again = echo_as_views(&model, views);
    close_test_model(&model);
    assert_all_equal(TF_TensorData(got), LARGE, 7);
    assert_same_tensor(views, text);
    assert_same_tensor(again, text);
    assert_same_tensor(fetched, zeros);
    TF_Tensor *all[] = {got, text, views, again, zeros, fetched};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        TF_DeleteTensor(all[i]);
    wait_for_stat(TFD_STAT_OBJECTS, 0);
    ck_assert_int_eq(TFD_DispatchEvents(0, status), 0);
    ck_assert_int_eq(freed, 1);
}
END_TEST

START_TEST(only_what_was_written_or_computed_is_lost) {
    eager_setup();
    TFE_TensorHandle *computed = filled(LARGE, 1);
    TestModel written = open_saved_model(MODEL), unwritten = open_saved_model(MODEL);
    assert_shifts_to(&written, 1);
    deaths[_i]();
    assert_lost(&written, "changed this session's variables");
    assert_shifts_to(&unwritten, 1);
    ck_assert_ptr_null(TFE_TensorHandleResolve(computed, status));
    assert_status(status, TF_DATA_LOSS, "did not survive");
    assert_handle_filled(filled(LARGE, 2), LARGE, 2);
    close_test_model(&written);
    close_test_model(&unwritten);
    eager_teardown();
}
END_TEST

static TestModel shifted;

typedef struct Shift {
    int ended;
    TF_Code code;
} Shift;

static void note_outcome(void *shift, const TF_Status *outcome) {
    *(Shift *)shift = (Shift){1, TF_GetCode(outcome)};
}

static void start_shift(Shift *shift) {
    TF_Output input = find_output(shifted.graph, "shift_by");
    const TF_Operation *target = find_output(shifted.graph, SHIFT).oper;
    TF_Tensor *by = make_floats(FLOATS(1, 1), DIMS(2));
    TFD_Run run = {&input, &by, 1, .targets = &target, .target_count = 1};
    TFD_SessionRunAsync(shifted.session, &run, note_outcome, shift, status);
    assert_ok(status);
    TF_DeleteTensor(by);
}

START_TEST(a_write_that_later_runs_went_without_is_not_reported_as_made) {
    shifted = open_saved_model(MODEL);
    Shift undone = {0}, made = {0};
    start_shift(&undone);
    await_readable(TFD_EventDescriptor(NULL)); // the reply has come, and is left unread
    deaths[_i]();
    start_shift(&made);
    dispatch_until(&undone.ended, 1);
    dispatch_until(&made.ended, 1);
    ck_assert_int_eq(undone.code, TF_UNAVAILABLE);
    ck_assert_int_eq(made.code, TF_OK);
    assert_shifts_to(&shifted, 2);
    close_test_model(&shifted);
}
END_TEST

static struct {
    _Atomic pid_t thread_id;
    int held[2], released[2]; // pipes
} writer;

static void hold_writer(int signal) {
    (void)signal;
    char byte = 0;
    if (write(writer.held[1], &byte, 1) != 1 || read(writer.released[0], &byte, 1) != 1)
        abort();
}

static void *execute_write(void *op) {
    TF_Status *outcome = TF_NewStatus();
    writer.thread_id = gettid();
    TFE_Execute(op, NULL, &(int){0}, outcome);
    return outcome;
}

static void await_state(pid_t thread, const char *state) {
    char path[64], text[64] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", thread);
    for (; !strstr(text, state); usleep(1000)) {
        FILE *file = fopen(path, "re");
        ck_assert(file && fgets(text, sizeof text, file));
        fclose(file);
    }
}

// A signal keeps the writing thread from its reply, until the context has been made again.
START_TEST(an_eager_write_that_later_ops_went_without_is_not_reported_as_made) {
    eager_setup();
    TFE_TensorHandle *variable = must_execute(variable_op("v"));
    TFE_Op *assign = op_on("AssignVariableOp", INPUTS(variable, filled(1, 5)));
    ck_assert(pipe(writer.held) == 0 && pipe(writer.released) == 0);
    signal(SIGUSR1, hold_writer);
    pid_t pid = (pid_t)daemon_stat(TFD_STAT_WORKER_PID);
    ck_assert_int_eq(kill(pid, SIGSTOP), 0);
    await_state(pid, ") T");
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, execute_write, assign), 0);
    while (!writer.thread_id)
        usleep(1000);
    await_state(writer.thread_id, ") S");
    ck_assert_int_eq(pthread_kill(thread, SIGUSR1), 0);
    await_readable(writer.held[0]);
    ck_assert_int_eq(kill(pid, SIGCONT), 0);
    while (!try_execute(read_op(variable)))
        usleep(1000);

    kill_worker();
    assert_handle_filled(filled(1, 2), 1, 2);
    TF_Status *outcome = NULL;
    ck_assert(write(writer.released[1], "", 1) == 1 &&
              pthread_join(thread, (void **)&outcome) == 0);
    // The kill may also have come before the reply.
    assert_status(outcome, TF_UNAVAILABLE, "lost the connection");
    TF_DeleteStatus(outcome);
    TFE_DeleteOp(assign);
    eager_teardown();
}
END_TEST

START_TEST(a_seeded_random_stream_is_never_started_again) {
    TestModel model = open_saved_model(write_model("model", NARROW, 2, "init"));
    TF_DeleteTensor(must_fetch(&model, _i ? "noise" : "chance", NULL));
    kill_worker();
    TF_DeleteTensor(try_fetch(&model, "noise", NULL, status));
    assert_status(status, _i ? TF_DATA_LOSS : TF_OK, _i ? "seeded random" : "");
    close_test_model(&model);
}
END_TEST

static void read_the_write_and_kill(void *kernel, TF_OpKernelContext *context) {
    TF_Tensor *x = make_floats(FLOATS(0, 0), DIMS(1, 2));
    TF_Tensor *bias = must_fetch(&shifted, "StatefulPartitionedCall", FEEDS({"serve_x", x}));
    assert_floats(bias, FLOATS(11, 21), DIMS(1, 2));
    TF_DeleteTensor(bias);
    TF_DeleteTensor(x);
    kill_worker();
    compute_twice(kernel, context);
}

START_TEST(a_write_that_another_run_saw_counts_though_its_own_run_never_ends) {
    register_float_op("Kill", read_the_write_and_kill);
    shifted = open_saved_model(MODEL);
    add_op(shifted.graph, "Kill", "kill", OUTPUTS(find_output(shifted.graph, SHIFT)));
    ck_assert_ptr_null(try_shift(&shifted, "kill"));
    assert_status(status, TF_UNAVAILABLE, "lost the connection");
    assert_lost(&shifted, "changed this session's variables");
    close_test_model(&shifted);
}
END_TEST

START_TEST(new_weights_or_a_new_asset_lose_the_session) {
    TestModel model = open_saved_model(write_model("model", NARROW, 2, "init_words"));
    ck_assert_int_eq(fetch_number(&model, "line"), 1);
    if (_i == 0)
        write_model("model", NARROW, 3, "init_words");
    else
        scratch_write("model/assets/words.txt", "b\na\n", 4);
    kill_worker();
    ck_assert_ptr_null(try_fetch(&model, "line", NULL, status));
    assert_status(status, TF_DATA_LOSS, "has changed");
    close_test_model(&model);
}
END_TEST

START_TEST(a_childs_writes_stay_in_the_child) {
    TestModel model = open_saved_model(MODEL), store = open_test_graph("store");
    TF_Tensor *zeros = make_floats(NULL, DIMS(LARGE));
    TF_Tensor *fetched = must_fetch(&store, "x", FEEDS({"x", zeros}));
    pid_t child = fork();
    if (child == 0) {
        assert_same_tensor(fetched, zeros);
        memset(TF_TensorData(fetched), 1, TF_TensorByteSize(fetched));
        assert_same_tensor(must_fetch(&store, "x", FEEDS({"x", fetched})), fetched);
        assert_shifts_to(&model, 1);
        add_int(model.graph, "childs", 1);
        close_test_model(&model);
        _exit(0);
    }
    assert_child_succeeds(child);
    assert_same_tensor(fetched, zeros);
    assert_shifts_to(&model, 1);
    add_int(model.graph, "childs", 2);
    TF_DeleteTensor(fetched);
    TF_DeleteTensor(zeros);
    close_test_model(&model);
    close_test_model(&store);
}
END_TEST

static TestModel forked;
static sem_t paused, resumed;
static pid_t pausing_process;

static void pause_once(void) {
    if (pausing_process != getpid())
        return;
    pausing_process = 0;
    sem_post(&paused);
    sem_wait(&resumed);
}

static void infer_and_pause(TF_ShapeInferenceContext *context, TF_Status *outcome) {
    pause_once();
    infer_same_shape(context, outcome);
}

static void compute_and_pause(void *kernel, TF_OpKernelContext *context) {
    pause_once();
    compute_twice(kernel, context);
}

static void *add_node(void *name) {
    finish_node(begin_unary(forked.graph, "Pause", name, find_output(forked.graph, "y")));
    return NULL;
}

static void *run_forked(void *unused) {
    ck_assert_float_eq(run_scalar(&forked, "y", 1), 2);
    return unused;
}

// In the first, the other thread has the graph to itself. In the second it has a lane.
START_TEST(a_child_carries_on_where_another_thread_was_in_a_callback) {
    register_op(new_op("Pause", "", "x: float", "y: float", infer_and_pause));
    register_kernel(TF_NewKernelBuilder("Pause", "CPU", NULL, compute_and_pause, NULL));
    forked = open_unary("Pause", TF_FLOAT);
    ck_assert(sem_init(&paused, 0, 0) == 0 && sem_init(&resumed, 0, 0) == 0);
    pausing_process = getpid();
    pthread_t thread;
    pthread_create(&thread, NULL, _i ? run_forked : add_node, "parents");
    sem_wait(&paused);
    pid_t child = fork();
    if (child == 0) {
        add_node("childs");
        ck_assert_float_eq(run_scalar(&forked, "childs", 1), 4);
        close_test_model(&forked);
        _exit(0);
    }
    assert_child_succeeds(child);
    sem_post(&resumed);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    ck_assert_float_eq(run_scalar(&forked, _i ? "y" : "parents", 1), _i ? 2 : 4);
    close_test_model(&forked);
}
END_TEST

static atomic_bool has_forked_enough;

// Without Check, whose own lock a child could inherit. NULL if all went well.
static void *open_run_and_close(void *unused) {
    TF_Status *outcome = TF_NewStatus();
    TF_Output x = {TF_GraphOperationByName(forked.graph, "x")};
    TF_Output y = {TF_GraphOperationByName(forked.graph, "y")};
    TF_Tensor *input = TF_AllocateTensor(TF_FLOAT, DIMS(1000, 2), 2000 * sizeof(float));
    memset(TF_TensorData(input), 0, TF_TensorByteSize(input));
    bool right = true;
    for (int i = 0; right && !has_forked_enough; i++) {
        TF_Session *own = i % 2 ? TF_NewSession(forked.graph, NULL, outcome) : NULL;
        TF_Tensor *output = NULL;
        TF_SessionRun(i % 2 ? own : forked.session, NULL, &x, &input, 1, &y, &output, 1, NULL, 0,
                      NULL, outcome);
        right = output && ((float *)TF_TensorData(output))[2999] == 30;
        TF_DeleteTensor(output);
        TF_DeleteSession(own, outcome);
    }
    TF_DeleteTensor(input);
    TF_DeleteStatus(outcome);
    return right ? unused : &forked;
}

START_TEST(a_fork_may_come_at_any_moment_of_other_threads_calls) {
    forked = open_test_graph("affine");
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, open_run_and_close, NULL), 0);
    for (int i = 0; i < 50; i++) {
        pid_t child = fork();
        if (child == 0) {
            assert_affine_works(&forked, 1000, i);
            close_test_model(&forked);
            _exit(0);
        }
        assert_child_succeeds(child);
    }
    has_forked_enough = true;
    for (int i = 0; i < 2; i++) {
        void *failure = NULL;
        ck_assert(pthread_join(threads[i], &failure) == 0 && !failure);
    }
    close_test_model(&forked);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("recovery");
    tcase_add_checked_fixture(tcase, setup, building_teardown);
    tcase_add_test(tcase, a_run_straight_after_a_death_succeeds);
    tcase_add_loop_test(tcase, calls_in_flight_end_and_the_same_handles_carry_on, 0, 3);
    tcase_add_loop_test(tcase, deleting_after_a_death_raises_no_sigpipe, 0, 2);
    tcase_add_loop_test(tcase, held_tensors_stay_readable_and_deallocators_run_once, 0, 2);
    tcase_add_loop_test(tcase, only_what_was_written_or_computed_is_lost, 0, 2);
    tcase_add_loop_test(tcase, a_write_that_later_runs_went_without_is_not_reported_as_made, 0, 2);
    // ThreadSanitizer would defer the signal, and without lanes the held thread is the one reader.
    if (!IS_SANITIZED && !getenv("TFD_TRANSPORT"))
        tcase_add_test(tcase, an_eager_write_that_later_ops_went_without_is_not_reported_as_made);
    tcase_add_loop_test(tcase, a_seeded_random_stream_is_never_started_again, 0, 2);
    tcase_add_test(tcase, a_write_that_another_run_saw_counts_though_its_own_run_never_ends);
    tcase_add_loop_test(tcase, new_weights_or_a_new_asset_lose_the_session, 0, 2);
    tcase_add_test(tcase, a_childs_writes_stay_in_the_child);
    tcase_add_loop_test(tcase, a_child_carries_on_where_another_thread_was_in_a_callback, 0, 2);
    if (!IS_SANITIZED) // their allocators may be locked in such a child
        tcase_add_test(tcase, a_fork_may_come_at_any_moment_of_other_threads_calls);
    Suite *suite = suite_create("recovery");
    suite_add_tcase(suite, tcase);
    return suite;
}
