// Where features meet: asynchronous runs, client kernels, files, edits, eager calls and the store.
#include <glob.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "support/custom.h"
#include "support/daemon.h"
#include "support/eager.h"
#include "support/stats.h"
#include "support/suite.h"

enum {
    CROWD = 200,    // more runs than the daemon starts at once for one client
    LARGE = 1 << 16 // floats, which travel in shared memory
};

// An asynchronous run with one fetch.
typedef struct Flight {
    TF_Tensor *result;
    TF_Code code;
    bool has_ended;
} Flight;

static TF_Status *status;
static TestModel model;
static Flight crowd[CROWD];

static void setup(void) {
    daemon_setup();
    status = TF_NewStatus();
}

static void teardown(void) {
    if (model.session)
        close_test_model(&model);
    TF_DeleteStatus(status);
    daemon_teardown();
}

static void on_end(void *context, const TF_Status *outcome) {
    Flight *flight = context;
    ck_assert(!flight->has_ended);
    flight->code = TF_GetCode(outcome);
    flight->has_ended = true;
}

static void start(Flight *flight, TFD_Run run) {
    *flight = (Flight){0};
    run.output_values = &flight->result;
    TFD_SessionRunAsync(model.session, &run, on_end, flight, status);
    assert_ok(status);
}

// Takes over `x`.
static void start_fetch(Flight *flight, const char *name, TF_Tensor *x) {
    TF_Output input = find_output(model.graph, "x"), output = find_output(model.graph, name);
    start(flight, (TFD_Run){&input, &x, 1, &output, .output_count = 1});
    TF_DeleteTensor(x);
}

static TF_Code await(const Flight *flight) {
    while (!flight->has_ended)
        ck_assert_int_ge(TFD_DispatchEvents(-1, status), 0);
    return flight->code;
}

static float await_float(const Flight *flight) {
    ck_assert_int_eq(await(flight), TF_OK);
    float first = *(float *)TF_TensorData(flight->result);
    TF_DeleteTensor(flight->result);
    return first;
}

static void start_crowd(void) {
    for (int i = 0; i < CROWD; i++)
        start_fetch(&crowd[i], "y", make_floats(FLOATS((float)i), SCALAR));
}

static void assert_crowd_scales(float factor) {
    for (int i = 0; i < CROWD; i++)
        ck_assert_float_eq(await_float(&crowd[i]), factor * (float)i);
}

// Runs that wait for their client

static void compute_by_stored_factor(void *kernel, TF_OpKernelContext *context) {
    (void)kernel;
    TF_Tensor *factor = TFD_GetTensor("factor", status);
    assert_ok(status);
    compute_scaled(context, *(float *)TF_TensorData(factor));
    TF_DeleteTensor(factor);
}

START_TEST(a_crowd_of_runs_leaves_room_for_its_kernels_calls) {
    register_float_op("Scale", compute_by_stored_factor);
    model = open_unary("Scale", TF_FLOAT);
    start_crowd();
    TFD_PublishTensor("factor", make_floats(FLOATS(3), SCALAR), 0, status);
    assert_ok(status);
    assert_crowd_scales(3);
    TFD_RemoveObject("factor", status);
    ck_assert_int_eq(TFD_DispatchEvents(-1, status), 1);
}
END_TEST

static size_t count_files(const char *pattern) {
    glob_t found = {0};
    glob(scratch_path(pattern), 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static size_t count_written(const char *pattern) {
    glob_t found = {0};
    glob(scratch_path(pattern), 0, NULL, &found);
    size_t count = 0;
    struct stat facts;
    for (size_t i = 0; i < found.gl_pathc; i++)
        count += stat(found.gl_pathv[i], &facts) == 0 && facts.st_size > 0;
    globfree(&found);
    return count;
}

static void start_save(Flight *flight, TFE_CancellationManager *manager) {
    TF_Output inputs[] = {find_output(model.graph, "prefix"), find_output(model.graph, "slices"),
                          find_output(model.graph, "value")};
    TF_Tensor *values[] = {make_strings(&(const char *){scratch_path("saved")}, SCALAR),
                           make_strings(&(const char *){""}, DIMS(1)), make_floats(NULL, DIMS(4))};
    const TF_Operation *save = find_output(model.graph, "save").oper;
    start(flight, (TFD_Run){inputs, values, 3, .targets = &save, .target_count = 1,
                            .cancellation = manager});
    for (int i = 0; i < 3; i++)
        TF_DeleteTensor(values[i]);
}

// The daemon does not wait for the answers to the events with which it tidies up.
START_TEST(a_save_that_is_cancelled_between_events_leaves_no_file) {
    model = open_test_graph("save");
    TFE_CancellationManager *manager = TFE_NewCancellationManager();
    Flight flight;
    start_save(&flight, manager);
    for (int i = 0; i < _i; i++)
        ck_assert_int_eq(TFD_DispatchEvents(-1, status), 1);
    struct pollfd next_event = {TFD_EventDescriptor(status), POLLIN};
    ck_assert_int_eq(poll(&next_event, 1, -1), 1);
    TFE_DeleteCancellationManager(manager);
    wait_for_stat(TFD_STAT_RUNS, 0);
    ck_assert_int_eq(await(&flight), TF_CANCELLED);
    ck_assert_uint_eq(count_files("saved*"), 0);
}
END_TEST

// Its last event, which gives the files their names, is the first after both have been written.
START_TEST(a_save_that_is_cancelled_at_its_last_event_succeeds) {
    model = open_test_graph("save");
    TFE_CancellationManager *manager = TFE_NewCancellationManager();
    Flight flight;
    start_save(&flight, manager);
    struct pollfd next_event = {TFD_EventDescriptor(status), POLLIN};
    while (poll(&next_event, 1, -1) == 1 && count_written("saved*") < 2)
        ck_assert_int_eq(TFD_DispatchEvents(-1, status), 1);
    TFE_DeleteCancellationManager(manager);
    ck_assert_int_eq(await(&flight), TF_OK);
    ck_assert_uint_eq(count_files("saved*"), 2);
    ck_assert_uint_eq(count_files("saved.index"), 1);
}
END_TEST

// Edits

static TF_Output add_after_x(const char *op, const char *name) {
    return finish_node(begin_unary(model.graph, op, name, find_output(model.graph, "x")));
}

static void rewire(TF_Output node, TF_Output source) {
    TF_UpdateEdge(model.graph, source, (TF_Input){node.oper, 0}, status);
    assert_ok(status);
}

// The crowd keeps the run from starting until the edit has been made, and a later run has ended.
START_TEST(an_edit_does_not_reach_a_run_that_was_sent) {
    register_float_op("Twice", compute_twice);
    model = open_unary("Twice", TF_FLOAT);
    TF_Output negated = add_after_x("Neg", "negated");
    start_crowd();
    TF_Output z = finish_node(begin_unary(model.graph, "Identity", "z", negated));
    Flight flight;
    start_fetch(&flight, "z", make_floats(FLOATS(5), SCALAR));
    rewire(z, find_output(model.graph, "x"));
    if (_i)
        ck_assert_float_eq(run_scalar(&model, "z", 5), -5);
    assert_crowd_scales(2);
    ck_assert_float_eq(await_float(&flight), -5);
}
END_TEST

START_TEST(a_run_that_was_sent_takes_in_no_later_node) {
    register_float_op("Twice", compute_twice);
    model = open_unary("Twice", TF_FLOAT);
    start_crowd();
    TF_Output later = add_after_x("Identity", "later");
    assert_crowd_scales(2);
    rewire(later, find_output(model.graph, "y"));
    ck_assert_float_eq(run_scalar(&model, "later", 5), 10);
}
END_TEST

// Kernels in functions

static void compute_thrice(void *kernel, TF_OpKernelContext *context) {
    (void)kernel;
    compute_scaled(context, 3);
}

START_TEST(a_function_that_is_replaced_gets_new_kernels) {
    register_float_op("Twice", compute_twice);
    register_float_op("Thrice", compute_thrice);
    eager_setup();
    add_unary_function("f", "Twice");
    assert_handle_filled(must_execute(op_on("f", INPUTS(filled(LARGE, 1)))), LARGE, 2);
    TFE_ContextRemoveFunction(eager_context, "f", status);
    assert_ok(status);
    add_unary_function("f", "Thrice");
    assert_handle_filled(must_execute(op_on("f", INPUTS(filled(LARGE, 1)))), LARGE, 3);
    eager_teardown();
}
END_TEST

// Its one node is "y".
static void add_function(TF_Graph *graph, const char *name, const char *op) {
    TF_Graph *body = TF_NewGraph();
    TF_Output x = add_feed(body, "x", TF_FLOAT, SCALAR);
    TF_Output y = finish_node(begin_unary(body, op, "y", x));
    TF_Function *function =
        TF_GraphToFunction(body, name, 0, -1, NULL, 1, &x, 1, &y, NULL, NULL, "", status);
    TF_GraphCopyFunction(graph, function, NULL, status);
    assert_ok(status);
    TF_DeleteFunction(function);
    TF_DeleteGraph(body);
}

static void set_branch(TF_OperationDescription *description, const char *attr, const char *name) {
    TF_SetAttrFuncName(description, attr, name, strlen(name));
}

START_TEST(namesakes_in_two_branches_have_a_kernel_each) {
    register_float_op("Twice", compute_twice);
    register_float_op("Thrice", compute_thrice);
    model = open_unary("Twice", TF_FLOAT);
    add_function(model.graph, "twice", "Twice");
    add_function(model.graph, "thrice", "Thrice");
    TF_Output x = find_output(model.graph, "x");
    TF_OperationDescription *choice = begin_unary(model.graph, "If", "choice", x);
    TF_AddInputList(choice, (TF_Output[]){finish_node(begin_unary(model.graph, "Exp", "e", x))}, 1);
    TF_SetAttrTypeList(choice, "Tout", (TF_DataType[]){TF_FLOAT}, 1);
    set_branch(choice, "then_branch", "twice");
    set_branch(choice, "else_branch", "thrice");
    finish_node(choice);
    for (int i = 0; i < 2; i++) {
        ck_assert_float_eq_tol(run_scalar(&model, "choice", 1), 2 * expf(1), 1e-5);
        ck_assert_float_eq_tol(run_scalar(&model, "choice", 0), 3, 1e-5);
    }
}
END_TEST

// The store

static void count_deallocation(void *data, size_t length, void *count) {
    (void)length;
    free(data);
    ++*(int *)count;
}

static void publish_ones(const char *name, int *deallocations) {
    float *data = aligned_alloc(64, LARGE * sizeof *data);
    for (int i = 0; i < LARGE; i++)
        data[i] = 1;
    TFD_PublishTensor(name,
                      TF_NewTensor(TF_FLOAT, DIMS(LARGE), data, LARGE * sizeof *data,
                                   count_deallocation, deallocations),
                      0, status);
    assert_ok(status);
}

START_TEST(a_run_that_waits_for_a_kernel_holds_its_stored_feed) {
    bool daemon_dies = _i;
    int deallocations = 0;
    register_float_op("Twice", compute_twice);
    model = open_unary("Twice", TF_FLOAT);
    publish_ones("ones", &deallocations);
    Flight flight;
    start_fetch(&flight, "y", TFD_GetTensor("ones", status));
    TFD_RemoveObject("ones", status);
    ck_assert_int_eq(daemon_stat(TFD_STAT_OBJECTS), 1);
    if (daemon_dies) {
        daemon_kill();
        ck_assert_int_eq(await(&flight), TF_UNAVAILABLE);
    } else {
        ck_assert_float_eq(await_float(&flight), 2);
        wait_for_stat(TFD_STAT_OBJECTS, 0);
    }
    while (deallocations == 0)
        TFD_DispatchEvents(-1, status);
    ck_assert_int_eq(TFD_DispatchEvents(0, status), 0);
    ck_assert_int_eq(deallocations, 1);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("crossings");
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, a_crowd_of_runs_leaves_room_for_its_kernels_calls);
    tcase_add_loop_test(tcase, a_save_that_is_cancelled_between_events_leaves_no_file, 0, 2);
    tcase_add_test(tcase, a_save_that_is_cancelled_at_its_last_event_succeeds);
    tcase_add_loop_test(tcase, an_edit_does_not_reach_a_run_that_was_sent, 0, 2);
    tcase_add_test(tcase, a_run_that_was_sent_takes_in_no_later_node);
    tcase_add_test(tcase, a_function_that_is_replaced_gets_new_kernels);
    tcase_add_test(tcase, namesakes_in_two_branches_have_a_kernel_each);
    tcase_add_loop_test(tcase, a_run_that_waits_for_a_kernel_holds_its_stored_feed, 0, 2);
    Suite *suite = suite_create("crossings");
    suite_add_tcase(suite, tcase);
    return suite;
}
