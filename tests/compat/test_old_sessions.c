// The deprecated session calls, and TF_Reset.
#include "support/building.h"
#include "support/suite.h"

#define NAMES(...) ((const char *[]){__VA_ARGS__})

static TF_SessionOptions *options;
static TF_DeprecatedSession *session;
static TF_Tensor *five;
static TF_Output negative;
static size_t bytes_given; // of the graph's GraphDef, which starts with its nodes in order

// Gives the session the graph's new nodes alone.
static void extend(void) {
    TF_Buffer *graph_def = export_graph(graph);
    const uint8_t *bytes = graph_def->data;
    size_t end = bytes_given;
    while (bytes[end] == '\n')
        end += 2 + bytes[end + 1];
    TF_ExtendGraph(session, bytes + bytes_given, graph_def->length - bytes_given, status);
    assert_ok(status);
    bytes_given = end;
    TF_DeleteBuffer(graph_def);
}

static void setup(void) {
    building_setup();
    options = TF_NewSessionOptions();
    session = TF_NewDeprecatedSession(options, status);
    assert_ok(status);
    five = make_int32(5);
    negative =
        add_op(graph, "Neg", "negative", OUTPUTS(add_placeholder(graph, "x", TF_INT32, SCALAR)));
}

static void teardown(void) {
    TF_DeleteDeprecatedSession(session, status);
    assert_ok(status);
    TF_DeleteSessionOptions(options);
    TF_DeleteTensor(five);
    building_teardown();
}

static int32_t take_int(TF_Tensor *tensor) {
    int32_t value = tensor ? *(int32_t *)TF_TensorData(tensor) : -1;
    TF_DeleteTensor(tensor);
    return value;
}

static int32_t run(const char *feed, const char *fetch) {
    TF_Tensor *result = five;
    TF_Run(session, NULL, &feed, &five, 1, &fetch, &result, 1, NULL, 0, NULL, status);
    return take_int(result);
}

START_TEST(tensors_go_by_name) {
    run("x", "negative");
    assert_status(status, TF_INVALID_ARGUMENT, "graph");
    extend();
    ck_assert_int_eq(run("x", "negative"), -5);
    ck_assert_int_eq(run("x:0", "negative:0"), -5);
    ck_assert_int_eq(run("x", "positive"), -1);
    assert_status(status, TF_INVALID_ARGUMENT, "positive");
    ck_assert_int_eq(run("y", "negative"), -1);
    assert_status(status, TF_INVALID_ARGUMENT, "y");
    TF_Run(session, NULL, NAMES("x"), &five, 1, NULL, NULL, 0, NAMES("negative"), 1, NULL, status);
    assert_ok(status);
}

START_TEST(later_nodes_use_earlier_ones) {
    extend();
    ck_assert_int_eq(run("x", "negative"), -5);
    TF_OperationDescription *square = describe(graph, "Square", "square", OUTPUTS(negative));
    TF_AddControlInput(square, find_output(graph, "x").oper);
    finish(square);
    extend();
    ck_assert_int_eq(run("x", "square"), 25);

    TF_Buffer *again = export_graph(graph);
    TF_ExtendGraph(session, again->data, again->length, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    TF_ExtendGraph(session, "garbled", 7, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    TF_DeleteBuffer(again);
}

START_TEST(a_run_may_be_partial) {
    add_op(graph, "Mul", "product",
           OUTPUTS(negative, add_placeholder(graph, "y", TF_INT32, SCALAR)));
    extend();
    const char *handle = NULL;
    TF_Tensor *result = NULL;
    TF_PRunSetup(session, NAMES("x:0", "y:0"), 2, NAMES("negative:0", "product:0"), 2, NULL, 0,
                 &handle, status);
    assert_ok(status);
    TF_PRun(session, handle, NAMES("x:0"), &five, 1, NAMES("negative:0"), &result, 1, NULL, 0,
            status);
    ck_assert_int_eq(take_int(result), -5);
    TF_PRun(session, handle, NAMES("y:0"), &five, 1, NAMES("product:0"), &result, 1, NULL, 0,
            status);
    ck_assert_int_eq(take_int(result), -25);
    TF_DeletePRunHandle(handle);
}

START_TEST(a_closed_session_runs_nothing) {
    extend();
    TF_CloseDeprecatedSession(session, status);
    assert_ok(status);
    run("x", "negative");
    assert_status(status, TF_CANCELLED, "");
}

START_TEST(a_reset_closes_every_session) {
    extend();
    TF_Output two = add_int(graph, "two", 2);
    TF_Session *other = open_session(graph);
    ck_assert_int_eq(fetch_int(other, two), 2);
    TF_Reset(options, NULL, 0, status);
    assert_ok(status);
    run("x", "negative");
    assert_status(status, TF_CANCELLED, "");
    try_fetch_int(other, two);
    assert_status(status, TF_CANCELLED, "");
    close_session(other);
    ck_assert_int_eq(compute_int(graph, two), 2);
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("old sessions");
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, tensors_go_by_name);
    tcase_add_test(tcase, later_nodes_use_earlier_ones);
    tcase_add_test(tcase, a_run_may_be_partial);
    tcase_add_test(tcase, a_closed_session_runs_nothing);
    tcase_add_test(tcase, a_reset_closes_every_session);
    Suite *suite = suite_create("old sessions");
    suite_add_tcase(suite, tcase);
    return suite;
}
