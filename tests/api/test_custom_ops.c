// What custom ops do because a daemon runs the graph: tests/compat has TensorFlow's own behaviour.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/custom.h"
#include "support/daemon.h"
#include "support/shell.h"
#include "support/stats.h"
#include "support/suite.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static TF_Status *status;
static TestModel model;

static void setup(void) {
    status = TF_NewStatus();
}

static void teardown(void) {
    if (model.session)
        close_test_model(&model);
    TF_DeleteStatus(status);
}

static void connect_now(void) {
    daemon_stat(TFD_STAT_CONNECTIONS);
}

static void try_node(const char *op) {
    TF_Graph *graph = TF_NewGraph();
    TF_FinishOperation(begin_unary(graph, op, "y", add_feed(graph, "x", TF_FLOAT, SCALAR)), status);
    TF_DeleteGraph(graph);
}

// Definitions

static const struct {
    const char *name, *attrs, *inputs, *complaint;
} mistakes[] = {
    {"lowercase", "", "x: float", "capital"},
    {"Bad>", "", "x: float", "capital"},
    {"Bad", "", "x float", "input \"x float\""},
    {"Bad", "", "x: flaot", "'flaot'"},
    {"Bad", "", "X: float", "capitals"},
    {"Bad", "", "x: float) -> (z: float", "nothing more"},
    {"Bad", "", "y: float", "twice"},
    {"Bad", "N: float", "x: N * float", "counts"},
    {"Bad", "N: int >= -1", "x: N * float", "counts"},
    {"Bad", "N: int; T: list(type)", "x: N * T", "'T'"},
    {"Bad", "T: int", "x: T", "'T'"},
    {"Bad", "a: integer", "x: float", "attribute \"a: integer\""},
    {"Bad", "a: float >= 1", "x: float", "minimum"},
    {"Bad", "a: int >= 2 = 1", "x: float", "minimum"},
    {"Bad", "a: {'p', 'q'} = 'r'", "x: float", "allowed"},
    {"Bad", "a: string = 'open", "x: float", "string"},
};

START_TEST(a_wrong_definition_is_reported_as_soon_as_it_can_be) {
    const char *name = mistakes[_i].name, *complaint = mistakes[_i].complaint;
    register_op(
        new_op(name, mistakes[_i].attrs, mistakes[_i].inputs, "y: float", infer_same_shape));
    try_node(name);
    assert_status(status, TF_INVALID_ARGUMENT, complaint);
    TF_RegisterOpDefinition(new_op(name, mistakes[_i].attrs, mistakes[_i].inputs, "y: float", NULL),
                            status);
    assert_status(status, TF_INVALID_ARGUMENT, complaint);

    register_float_op("Bad", compute_twice);
    try_node("Bad");
    assert_ok(status);
}
END_TEST

START_TEST(registering_needs_no_daemon) {
    daemon_stop();
    register_float_op("Twice", compute_twice);
    TF_Library *library = TF_LoadLibrary(BUILD_DIR "/tests/plugins/negate.so", status);
    assert_ok(status);
    daemon_setup();
    ck_assert_uint_gt(TF_GetOpList(library).length, 0);
    TF_DeleteLibraryHandle(library);
    model = open_unary("Twice", TF_FLOAT);
    ck_assert_float_eq(run_scalar(&model, "y", 2), 4);
}
END_TEST

START_TEST(no_op_can_be_shadowed) {
    register_float_op("Neg", compute_twice);
    model = open_unary("Neg", TF_FLOAT);
    ck_assert_float_eq(run_scalar(&model, "y", 2), -2);
    TF_RegisterOpDefinition(new_op("Abs", "", "x: float", "y: float", NULL), status);
    assert_status(status, TF_ALREADY_EXISTS, "Abs");
    TF_RegisterKernelBuilder("Abs", TF_NewKernelBuilder("Abs", "CPU", NULL, compute_twice, NULL),
                             status);
    assert_status(status, TF_ALREADY_EXISTS, "Abs");
    register_float_op("Twice", compute_twice);
    TF_RegisterOpDefinition(new_op("Twice", "", "", "", NULL), status);
    assert_status(status, TF_ALREADY_EXISTS, "Twice");
}
END_TEST

static const char *const planners_names[] = {
    "FusedExpansion", "FusedPRelu", "FusedConv2D", "FusedConv3D",
    "FusedGelu",      "Pointwise",  "Attention",   "GetRow",
};

static TF_Output add_convolution(TF_Graph *graph, const char *name, TF_Output x, TF_Output filter) {
    TF_OperationDescription *description = begin_unary(graph, "Conv2D", name, x);
    TF_AddInput(description, filter);
    TF_SetAttrIntList(description, "strides", DIMS(1, 1, 1, 1));
    TF_SetAttrString(description, "padding", "SAME", 4);
    return finish_node(description);
}

START_TEST(the_planners_names_are_free_and_mean_nothing_to_it) {
    register_float_op(planners_names[_i], compute_twice);
    TF_Graph *graph = TF_NewGraph();
    TF_Tensor *three = make_floats(FLOATS(3), DIMS(1, 1, 1, 1));
    TF_OperationDescription *constant = TF_NewOperation(graph, "Const", "filter");
    TF_SetAttrType(constant, "dtype", TF_FLOAT);
    TF_SetAttrTensor(constant, "value", three, status);
    TF_Output filter = finish_node(constant), x = add_feed(graph, "x", TF_FLOAT, DIMS(1, 1, 1, 1));
    x = add_convolution(graph, "before", x, filter);
    x = finish_node(begin_unary(graph, planners_names[_i], "custom", x));
    finish_node(begin_unary(graph, "Relu", "y", add_convolution(graph, "after", x, filter)));
    model = open_session_on(graph);
    TF_Tensor *y = try_fetch(&model, "y", FEEDS({"x", three}), status);
    assert_ok(status);
    ck_assert_float_eq(*(float *)TF_TensorData(y), 3 * 3 * 2 * 3);
    TF_DeleteTensor(y);
    TF_DeleteTensor(three);
}
END_TEST

// Processes

static int ready[2], release[2];

static void open_pipes(void) {
    ck_assert(pipe(ready) == 0 && pipe(release) == 0);
}

static void post(const int ends[2]) {
    ck_assert_int_eq(write(ends[1], "", 1), 1);
}

static void await(const int ends[2]) {
    ck_assert_int_eq(read(ends[0], &(char){0}, 1), 1);
}

static void compute_thrice(void *kernel, TF_OpKernelContext *context) {
    (void)kernel;
    compute_scaled(context, 3);
}

START_TEST(a_name_means_what_its_process_says) {
    open_pipes();
    pid_t child = fork();
    if (child == 0) {
        register_op(new_op("Scale", "T: type", "other: T", "z: T", infer_same_shape));
        register_kernel(TF_NewKernelBuilder("Scale", "CPU", NULL, compute_thrice, NULL));
        model = open_unary("Scale", TF_FLOAT);
        post(ready);
        await(release);
        _exit(run_scalar(&model, "y", 1) != 3);
    }
    await(ready);
    try_node("Scale");
    assert_status(status, TF_INVALID_ARGUMENT, "Scale");
    register_float_op("Scale", compute_twice);
    model = open_unary("Scale", TF_FLOAT);
    ck_assert_float_eq(run_scalar(&model, "y", 1), 2);
    post(release);
    assert_child_succeeds(child);
}
END_TEST

static atomic_int created;

static void *create_counter(TF_OpKernelConstruction *construction) {
    (void)construction;
    created++;
    return calloc(1, sizeof(atomic_int));
}

// Scales by the number of this call.
static void compute_counter(void *counter, TF_OpKernelContext *context) {
    compute_scaled(context, (float)++*(atomic_int *)counter);
}

static void open_counter(void) {
    register_op(new_op("Counter", "", "x: float", "y: float", infer_same_shape));
    register_kernel(TF_NewKernelBuilder("Counter", "CPU", create_counter, compute_counter, free));
    model = open_unary("Counter", TF_FLOAT);
}

enum {
    LARGE = 5000
};

// The last element of "y" when "x" is LARGE times this.
static float run_large(float x) {
    TF_Tensor *xs = make_tensor(TF_FLOAT, NULL, DIMS(LARGE));
    for (int i = 0; i < LARGE; i++)
        ((float *)TF_TensorData(xs))[i] = x;
    TF_Tensor *ys = must_fetch(&model, "y", FEEDS({"x", xs}));
    float y = ((float *)TF_TensorData(ys))[LARGE - 1];
    TF_DeleteTensor(xs);
    TF_DeleteTensor(ys);
    return y;
}

START_TEST(a_kernel_outlives_a_restart_and_a_fork) {
    open_counter();
    ck_assert_float_eq(run_large(1), 1);
    daemon_restart();
    ck_assert_float_eq(run_large(1), 2);
    pid_t child = fork();
    if (child == 0)
        _exit(run_large(1) != 3 || run_large(1) != 4);
    assert_child_succeeds(child);
    ck_assert_float_eq(run_large(1), 3);
    ck_assert_int_eq(created, 1);
}
END_TEST

static void *run_often(void *unused) {
    for (int i = 0; i < 25; i++)
        run_large(1);
    return unused;
}

START_TEST(threads_share_one_kernel) {
    open_counter();
    pthread_t threads[4];
    for (int i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_often, NULL), 0);
    for (int i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_float_eq(run_large(1), 101);
    ck_assert_int_eq(created, 1);
}
END_TEST

static void compute_blocking(void *kernel, TF_OpKernelContext *context) {
    post(ready);
    await(release);
    compute_twice(kernel, context);
}

static void infer_blocking(TF_ShapeInferenceContext *context, TF_Status *result) {
    post(ready);
    await(release);
    infer_same_shape(context, result);
}

static void *run_until_released(void *unused) {
    ck_assert_float_eq(run_large(1), 2);
    return unused;
}

START_TEST(a_callback_that_blocks_or_dies_holds_up_nobody_else) {
    bool in_kernel = _i % 2, dies = _i / 2;
    open_pipes();
    pid_t child = fork();
    if (child == 0) {
        register_op(new_op("Block", "", "x: float", "y: float",
                           in_kernel ? infer_same_shape : infer_blocking));
        register_kernel(TF_NewKernelBuilder("Block", "CPU", NULL,
                                            in_kernel ? compute_blocking : compute_twice, NULL));
        model = open_unary("Block", TF_FLOAT);
        _exit(run_large(1) != 2);
    }
    await(ready);
    register_float_op("Twice", compute_twice);
    model = open_unary("Twice", TF_FLOAT);
    ck_assert_float_eq(run_large(3), 6);
    wait_for_stat(TFD_STAT_RUNS, in_kernel);
    if (dies) {
        ck_assert(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
    } else {
        post(release);
        assert_child_succeeds(child);
    }
    wait_for_stat(TFD_STAT_CONNECTIONS, 1);
    ck_assert_int_eq(daemon_stat(TFD_STAT_RUNS), 0);
    wait_for_stat(TFD_STAT_GRAPHS, 1);
    ck_assert_float_eq(run_large(4), 8);
}
END_TEST

// There are more of them than a connection has lanes, or places among the run threads.
START_TEST(blocked_runs_leave_their_session_usable) {
    open_pipes();
    register_float_op("Block", compute_blocking);
    model = open_unary("Block", TF_FLOAT);
    finish_node(begin_unary(model.graph, "Neg", "z", find_output(model.graph, "x")));
    pthread_t threads[100];
    for (int i = 0; i < COUNT(threads); i++) {
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_until_released, NULL), 0);
        await(ready);
    }
    ck_assert_float_eq(run_scalar(&model, "z", 1), -1);
    for (int i = 0; i < COUNT(threads); i++)
        post(release);
    for (int i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}
END_TEST

// Callbacks that call the API

// Twice the sum of 1 to x, by running itself.
static void compute_recursively(void *kernel, TF_OpKernelContext *context) {
    (void)kernel;
    TF_Tensor *input = kernel_input(context, 0), *output = kernel_output(context, 0, SCALAR);
    float x = *(float *)TF_TensorData(input);
    *(float *)TF_TensorData(output) = x > 0 ? 2 * x + run_scalar(&model, "y", x - 1) : 0;
    TF_DeleteTensor(input);
    TF_DeleteTensor(output);
}

START_TEST(a_kernel_can_run_its_own_session) {
    register_float_op("Recurse", compute_recursively);
    model = open_unary("Recurse", TF_FLOAT);
    ck_assert_float_eq(run_scalar(&model, "y", 10), 110);
}
END_TEST

static void infer_busily(TF_ShapeInferenceContext *context, TF_Status *result) {
    ck_assert_float_eq(run_scalar(&model, "y", 1), -1);
    try_node("Abs");
    assert_ok(status);
    TF_FinishOperation(begin_unary(model.graph, "Abs", "meddling", find_output(model.graph, "x")),
                       status);
    assert_status(status, TF_FAILED_PRECONDITION, "shape function");
    infer_same_shape(context, result);
}

START_TEST(a_shape_function_can_do_all_but_change_its_graph) {
    register_op(new_op("Busy", "", "x: float", "y: float", infer_busily));
    model = open_unary("Neg", TF_FLOAT);
    finish_node(begin_unary(model.graph, "Busy", "z", find_output(model.graph, "x")));
    ck_assert_int_eq(TF_GetCode(status), TF_FAILED_PRECONDITION);
}
END_TEST

// Stopping

START_TEST(a_deadline_ends_a_loop_of_kernels) {
    register_float_op("Twice", compute_twice);
    model = open_test_graph("custom_ops");
    TF_Buffer timeout_of_50_ms = {"\x10\x32", 2};
    TF_Output x = find_output(model.graph, "x"), endless = find_output(model.graph, "looped");
    TF_Tensor *zero = make_floats(FLOATS(0), SCALAR), *result = NULL;
    TF_SessionRun(model.session, &timeout_of_50_ms, &x, &zero, 1, &endless, &result, 1, NULL, 0,
                  NULL, status);
    assert_status(status, TF_DEADLINE_EXCEEDED, "");
    TF_DeleteTensor(zero);
    ck_assert_float_eq(run_scalar(&model, "looped", 1), 1024);
}
END_TEST

static void compute_closing(void *kernel, TF_OpKernelContext *context) {
    TF_CloseSession(model.session, status);
    connect_now(); // which the daemon answers after it has closed the session
    compute_twice(kernel, context);
}

START_TEST(closing_the_session_cancels_a_waiting_run) {
    register_float_op("Close", compute_closing);
    model = open_unary("Close", TF_FLOAT);
    ck_assert_ptr_null(try_scalar(&model, "y", 1, status));
    assert_status(status, TF_CANCELLED, "closed");
}
END_TEST

static TFE_CancellationManager *manager;

static void compute_cancelling(void *kernel, TF_OpKernelContext *context) {
    TFE_CancellationManagerStartCancel(manager);
    compute_twice(kernel, context);
}

START_TEST(cancelling_ends_a_loop_of_kernels) {
    register_float_op("Twice", compute_cancelling);
    model = open_test_graph("custom_ops");
    manager = TFE_NewCancellationManager();
    TF_Output x = find_output(model.graph, "x"), endless = find_output(model.graph, "looped");
    TF_Tensor *zero = make_floats(FLOATS(0), SCALAR), *result = NULL;
    TFD_SessionRun(model.session,
                   &(TFD_Run){&x, &zero, 1, &endless, &result, 1, .cancellation = manager}, status);
    assert_status(status, TF_CANCELLED, "");
    TF_DeleteTensor(zero);
    TFE_DeleteCancellationManager(manager);
}
END_TEST

static void note_success(void *finished, const TF_Status *outcome) {
    assert_ok(outcome);
    *(bool *)finished = true;
}

START_TEST(an_asynchronous_run_keeps_its_kernels_until_it_ends) {
    open_counter();
    TF_Output x = find_output(model.graph, "x"), y = find_output(model.graph, "y");
    TF_Tensor *five = make_floats(FLOATS(5), SCALAR), *result = NULL;
    bool finished = false;
    TFD_SessionRunAsync(model.session, &(TFD_Run){&x, &five, 1, &y, &result, 1}, note_success,
                        &finished, status);
    TF_DeleteSession(model.session, status);
    model.session = NULL;
    while (!finished)
        ck_assert_int_ge(TFD_DispatchEvents(-1, status), 0);
    assert_same_tensor(result, five);
    TF_DeleteTensor(five);
    TF_DeleteTensor(result);
    TF_DeleteGraph(model.graph);
}
END_TEST

static void compute_killing(void *kernel, TF_OpKernelContext *context) {
    if (created++ == 0)
        daemon_kill();
    compute_twice(kernel, context);
}

START_TEST(the_daemon_can_die_during_a_kernel) {
    register_float_op("Kill", compute_killing);
    model = open_unary("Kill", TF_FLOAT);
    ck_assert_ptr_null(try_scalar(&model, "y", 1, status));
    assert_status(status, TF_UNAVAILABLE, "");
    daemon_setup();
    ck_assert_float_eq(run_large(2), 4);
}
END_TEST

// Outputs

static TF_Tensor *kept;

static void compute_from_kept(void *kernel, TF_OpKernelContext *context) {
    (void)kernel;
    if (!kept)
        kept = kernel_input(context, 0);
    TF_SetOutput(context, 0, kept, status);
}

START_TEST(a_wrong_output_is_refused) {
    register_float_op("Wrong", compute_from_kept);
    model = open_unary("Wrong", TF_FLOAT);
    kept = make_int32(1);
    ck_assert_ptr_null(try_scalar(&model, "y", 1, status));
    assert_status(status, TF_INVALID_ARGUMENT, "should be float");
    TF_DeleteTensor(kept);
    kept = make_floats(FLOATS(1), SCALAR);
    TF_SetShape(kept, DIMS(9));
    ck_assert_ptr_null(try_scalar(&model, "y", 1, status));
    assert_status(status, TF_INVALID_ARGUMENT, "too short");
    TF_DeleteTensor(kept);
}
END_TEST

static bool is_in_shared_memory(const void *address) {
    FILE *maps = fopen("/proc/self/maps", "re");
    bool shared = false;
    for (char line[1024], *rest = NULL; fgets(line, sizeof line, maps);) {
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, NULL, 16);
        if ((uintptr_t)address >= start && (uintptr_t)address < end)
            shared = strstr(line, "memfd:") != NULL;
    }
    fclose(maps);
    return shared;
}

static void compute_in_place(void *kernel, TF_OpKernelContext *context) {
    compute_twice(kernel, context);
    TF_Tensor *x = kernel_input(context, 0), *y = TF_GetMutableOutput(context, 0, status);
    ck_assert_int_eq(is_in_shared_memory(TF_TensorData(x)), !getenv("TFD_TRANSPORT"));
    ck_assert_int_eq(is_in_shared_memory(TF_TensorData(y)), !getenv("TFD_TRANSPORT"));
    TF_DeleteTensor(x);
    TF_DeleteTensor(y);
}

START_TEST(a_kernel_works_in_shared_memory_that_is_reused) {
    register_float_op("InPlace", compute_in_place);
    model = open_unary("InPlace", TF_FLOAT);
    run_large(1);
    int64_t regions = daemon_stat(TFD_STAT_REGIONS);
    for (int i = 0; i < 10; i++)
        ck_assert_float_eq(run_large((float)i), 2.0F * (float)i);
    ck_assert_int_eq(daemon_stat(TFD_STAT_REGIONS), regions);
    close_test_model(&model);
    model.session = NULL;
    wait_for_stat(TFD_STAT_REGIONS, getenv("TFD_TRANSPORT") ? 0 : 1); // the lane's mailbox
}
END_TEST

START_TEST(a_tensor_that_is_kept_stays_whole) {
    register_float_op("First", compute_from_kept);
    model = open_unary("First", TF_FLOAT);
    for (int i = 7; i < 10; i++)
        ck_assert_float_eq(run_large((float)i), 7);
    daemon_restart();
    ck_assert_float_eq(run_large(0), 7);
    TF_DeleteTensor(kept);
}
END_TEST

// Programs and files

START_TEST(a_saved_model_can_use_a_custom_op) {
    assert_prints(shell("mkdir model && (echo 'meta_graphs { meta_info_def { tags: \"serve\" }"
                        " graph_def {'; cat digits/../../../tests/graphs/custom_ops.pbtxt;"
                        " echo '}}') > model/saved_model.pbtxt"),
                  "");
    register_float_op("Twice", compute_twice);
    model = open_saved_model(scratch_path("model"));
    ck_assert_int_eq(
        TF_GraphGetTensorNumDims(model.graph, find_output(model.graph, "plain"), status), 0);
    ck_assert_float_eq(run_scalar(&model, "looped", 1), 1024);
    daemon_restart();
    ck_assert_float_eq(run_scalar(&model, "called", 1), 2);
}
END_TEST

START_TEST(a_plugin_runs_in_the_client_alone) {
    ck_assert_ptr_null(TF_LoadLibrary(BUILD_DIR "/tests/plugins/broken.so", status));
    assert_status(status, TF_INVALID_ARGUMENT, "flaot");
    for (int load = 0; load < 2; load++)
        TF_DeleteLibraryHandle(TF_LoadLibrary(BUILD_DIR "/tests/plugins/negate.so", status));
    assert_ok(status);
    model = open_unary("PluginNegate", TF_FLOAT);
    ck_assert_float_eq(run_scalar(&model, "y", 3), -3);
    ck_assert_int_eq(shell("grep -q negate.so /proc/%d/maps", getpid()).code, 0);
    ck_assert_int_eq(
        shell("grep -q negate.so /proc/%d/maps", (int)daemon_stat(TFD_STAT_WORKER_PID)).code, 1);
}
END_TEST

START_TEST(the_example_runs) {
    assert_prints(shell("custom_op"), "inferred length: 4\ntotals of squares: 1 5 14 30\n");
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("custom ops");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, shell_setup, shell_teardown);
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_loop_test(tcase, a_wrong_definition_is_reported_as_soon_as_it_can_be, 0,
                        COUNT(mistakes));
    tcase_add_test(tcase, registering_needs_no_daemon);
    tcase_add_test(tcase, no_op_can_be_shadowed);
    tcase_add_loop_test(tcase, the_planners_names_are_free_and_mean_nothing_to_it, 0,
                        COUNT(planners_names));
    tcase_add_test(tcase, a_name_means_what_its_process_says);
    tcase_add_test(tcase, a_kernel_outlives_a_restart_and_a_fork);
    tcase_add_test(tcase, threads_share_one_kernel);
    tcase_add_loop_test(tcase, a_callback_that_blocks_or_dies_holds_up_nobody_else, 0, 4);
    tcase_add_test(tcase, blocked_runs_leave_their_session_usable);
    tcase_add_test(tcase, a_kernel_can_run_its_own_session);
    tcase_add_test(tcase, a_shape_function_can_do_all_but_change_its_graph);
    tcase_add_test(tcase, a_deadline_ends_a_loop_of_kernels);
    tcase_add_test(tcase, closing_the_session_cancels_a_waiting_run);
    tcase_add_test(tcase, cancelling_ends_a_loop_of_kernels);
    tcase_add_test(tcase, an_asynchronous_run_keeps_its_kernels_until_it_ends);
    tcase_add_test(tcase, the_daemon_can_die_during_a_kernel);
    tcase_add_test(tcase, a_wrong_output_is_refused);
    tcase_add_test(tcase, a_kernel_works_in_shared_memory_that_is_reused);
    tcase_add_test(tcase, a_tensor_that_is_kept_stays_whole);
    tcase_add_test(tcase, a_saved_model_can_use_a_custom_op);
    tcase_add_test(tcase, a_plugin_runs_in_the_client_alone);
    tcase_add_test(tcase, the_example_runs);
    Suite *suite = suite_create("custom ops");
    suite_add_tcase(suite, tcase);
    return suite;
}
