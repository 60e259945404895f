// Runs that fail. Each gives a status and no outputs, and the teardown shows that the same session
// still works.
#include "support/affine.h"
#include "support/daemon.h"
#include "support/reference.h"
#include "support/suite.h"

static TF_Status *status;
static TestModel model; // both affine.pbtxt and fallible.pbtxt
static TF_Output x, y;
static TF_Tensor *row; // a good value for x

static void import(const char *name) {
    TF_Buffer *graph_def = read_test_graph(name);
    import_graph_def(model.graph, graph_def, status);
    assert_ok(status);
    TF_DeleteBuffer(graph_def);
}

static void setup(void) {
    status = TF_NewStatus();
    model = open_test_graph("affine");
    import("fallible");
    x = find_output(model.graph, "x");
    y = find_output(model.graph, "y");
    row = make_floats(FLOATS(1, 2), DIMS(1, 2));
}

static void teardown(void) {
    assert_affine_works(&model, 2, 1);
    close_test_model(&model);
    TF_DeleteTensor(row);
    TF_DeleteStatus(status);
}

// Also fetches a constant, which must not come back either.
static void run_to_fail(TF_Session *session, const TF_Buffer *options, TF_Output input,
                        TF_Tensor *value, TF_Output output) {
    TF_Output outputs[] = {find_output(model.graph, "bias"), output};
    TF_Tensor *results[] = {row, row};
    TF_SessionRun(session, options, &input, &value, 1, outputs, results, 2, NULL, 0, NULL, status);
    ck_assert_ptr_null(results[0]);
    ck_assert_ptr_null(results[1]);
}

// Takes `value`.
static void feed_to_fail(const char *input, TF_Tensor *value, const char *output) {
    run_to_fail(model.session, NULL, find_output(model.graph, input), value,
                find_output(model.graph, output));
    TF_DeleteTensor(value);
}

static void assert_first_element(const char *output, const char *input, int32_t value,
                                 int32_t expected) {
    TF_Tensor *feed = make_int32(value);
    TF_Tensor *result = must_fetch(&model, output, FEEDS({input, feed}));
    ck_assert_int_eq(*(int32_t *)TF_TensorData(result), expected);
    TF_DeleteTensor(result);
    TF_DeleteTensor(feed);
}

START_TEST(success_resets_a_used_status) {
    TF_SetStatus(status, TF_INTERNAL, "stale");
    TF_DeleteTensor(try_fetch(&model, "y", FEEDS({"x", row}), status));
    assert_ok(status);
    ck_assert_str_eq(TF_Message(status), "");
}
END_TEST

START_TEST(a_feed_of_the_wrong_type) {
    feed_to_fail("x", make_tensor(TF_INT32, NULL, DIMS(1, 2)), "y");
    assert_status(status, TF_INVALID_ARGUMENT, "int32");
    assert_status(status, TF_INVALID_ARGUMENT, "float");

    // The type is checked on every run, and not only when the plan is made.
    assert_affine_works(&model, 1, 0);
    feed_to_fail("x", make_tensor(TF_STRING, NULL, DIMS(1, 2)), "y");
    assert_status(status, TF_INVALID_ARGUMENT, "string");
}
END_TEST

START_TEST(a_feed_whose_shape_a_kernel_rejects) {
    feed_to_fail("x", make_floats(NULL, DIMS(1, 5)), "y");
    assert_status(status, TF_INVALID_ARGUMENT, on_tfd() ? "product" : "");
    feed_to_fail("x", make_floats(NULL, SCALAR), "y");
    assert_status(status, TF_INVALID_ARGUMENT, on_tfd() ? "product" : "");
}
END_TEST

START_TEST(a_missing_feed) {
    feed_to_fail("x", make_floats(NULL, DIMS(1, 2)), "quotient");
    assert_status(status, TF_INVALID_ARGUMENT, "'n'");
}
END_TEST

START_TEST(a_doubled_feed) {
    ck_assert_ptr_null(try_fetch(&model, "y", FEEDS({"x", row}, {"x:0", row}), status));
    assert_status(status, TF_INVALID_ARGUMENT, "x");
}
END_TEST

START_TEST(nothing_to_fetch_or_run) {
    TF_SessionRun(model.session, NULL, &x, &row, 1, NULL, NULL, 0, NULL, 0, NULL, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
}
END_TEST

START_TEST(an_output_that_the_op_lacks) {
    run_to_fail(model.session, NULL, x, row, (TF_Output){y.oper, 1});
    assert_status(status, TF_OUT_OF_RANGE, "y");
}
END_TEST

START_TEST(integer_division_by_zero) {
    feed_to_fail("n", make_int32(0), "quotient");
    assert_status(status, TF_INVALID_ARGUMENT, "zero");
    assert_first_element("quotient", "n", 3, 3);
}
END_TEST

START_TEST(an_index_out_of_range) {
    feed_to_fail("n", make_int32(3), "entry");
    assert_status(status, TF_INVALID_ARGUMENT, "entry");
    feed_to_fail("n", make_int32(-1), "entry");
    assert_status(status, TF_INVALID_ARGUMENT, "-1");
    assert_first_element("entry", "n", 2, 30);
}
END_TEST

START_TEST(a_kernel_without_memory) {
    feed_to_fail("n", make_int32(100000), "cube");
    assert_status(status, TF_RESOURCE_EXHAUSTED, "");
    assert_first_element("cube", "n", 2, 2);
}
END_TEST

START_TEST(ops_without_kernels_matter_only_to_runs_that_need_them) {
    import("accelerated");
    feed_to_fail("n", make_int32(0), "on_tpu");
    assert_status(status, TF_UNIMPLEMENTED, "TPUOrdinalSelector");
    assert_status(status, TF_UNIMPLEMENTED, "InfeedDequeue");

    TF_Tensor *four = make_int32(4);
    feed_to_fail("infeed", make_int32(0), "on_tpu");
    assert_status(status, TF_UNIMPLEMENTED, "TPUOrdinalSelector");
    ck_assert_ptr_null(strstr(TF_Message(status), "InfeedDequeue"));
    TF_Tensor *sum = must_fetch(&model, "on_tpu", FEEDS({"core", four}, {"infeed", four}));
    ck_assert_int_eq(*(int32_t *)TF_TensorData(sum), 8);
    TF_DeleteTensor(sum);
    TF_DeleteTensor(four);
}
END_TEST

START_TEST(garbled_run_options) {
    run_to_fail(model.session, &(TF_Buffer){"\xff\xff\xff", 3}, x, row, y);
    assert_status(status, TF_INVALID_ARGUMENT, "RunOptions");
}
END_TEST

START_TEST(a_metadata_buffer_in_use) {
    TF_Buffer used = {"mine", 4};
    TF_Tensor *result = NULL;
    TF_SessionRun(model.session, NULL, &x, &row, 1, &y, &result, 1, NULL, 0, &used, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    ck_assert_ptr_null(result);
    ck_assert_str_eq(used.data, "mine");
}
END_TEST

START_TEST(null_arguments) {
    TF_Output misspelt = {TF_GraphOperationByName(model.graph, "why"), 0};
    run_to_fail(model.session, NULL, x, row, misspelt);
    assert_status(status, TF_INVALID_ARGUMENT, "NULL");
    run_to_fail(model.session, NULL, misspelt, row, y);
    assert_status(status, TF_INVALID_ARGUMENT, "NULL");
    run_to_fail(model.session, NULL, x, NULL, y);
    assert_status(status, TF_INVALID_ARGUMENT, "NULL");
    run_to_fail(NULL, NULL, x, row, y);
    assert_status(status, TF_INVALID_ARGUMENT, "NULL");
    TF_SessionRun(model.session, NULL, NULL, NULL, 0, NULL, NULL, 0, (const TF_Operation *[]){NULL},
                  1, NULL, status);
    assert_status(status, TF_INVALID_ARGUMENT, "NULL");
    TF_CloseSession(NULL, status);
    assert_status(status, TF_INVALID_ARGUMENT, "NULL");
}
END_TEST

START_TEST(an_operation_of_another_graph) {
    TestModel other = open_test_graph("wiring");
    run_to_fail(model.session, NULL, x, row, find_output(other.graph, "size"));
    ck_assert_int_ne(TF_GetCode(status), TF_OK);
    close_test_model(&other);
}
END_TEST

START_TEST(a_node_on_a_missing_gpu) {
    TF_SessionOptions *strict = TF_NewSessionOptions();
    TestModel placed = {model.graph, TF_NewSession(model.graph, strict, status)};
    TF_DeleteTensor(try_fetch(&placed, "y", FEEDS({"x", row}), status));
    assert_status(status, on_tfd() ? TF_OK : TF_INVALID_ARGUMENT, "");
    TF_DeleteSession(placed.session, status);
    TF_DeleteSessionOptions(strict);
}
END_TEST

START_TEST(a_closed_session) {
    TestModel closed = open_test_graph("affine");
    assert_affine_works(&closed, 1, 0);
    TF_CloseSession(closed.session, status);
    assert_ok(status);
    ck_assert_ptr_null(try_fetch(&closed, "y", FEEDS({"x", row}), status));
    assert_status(status, TF_CANCELLED, "closed");
    close_test_model(&closed);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("errors");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, success_resets_a_used_status);
    tcase_add_test(tcase, a_feed_of_the_wrong_type);
    tcase_add_test(tcase, a_feed_whose_shape_a_kernel_rejects);
    tcase_add_test(tcase, a_missing_feed);
    tcase_add_test(tcase, a_doubled_feed);
    tcase_add_test(tcase, nothing_to_fetch_or_run);
    tcase_add_test(tcase, an_output_that_the_op_lacks);
    tcase_add_test(tcase, integer_division_by_zero);
    tcase_add_test(tcase, an_index_out_of_range);
    tcase_add_test(tcase, a_kernel_without_memory);
    tcase_add_test(tcase, garbled_run_options);
    tcase_add_test(tcase, a_metadata_buffer_in_use);
    tcase_add_test(tcase, a_node_on_a_missing_gpu);
    tcase_add_test(tcase, a_closed_session);
    if (on_tfd()) { // libtensorflow refuses every run of the first graph, and crashes in the rest
        tcase_add_test(tcase, ops_without_kernels_matter_only_to_runs_that_need_them);
        tcase_add_test(tcase, null_arguments);
        tcase_add_test(tcase, an_operation_of_another_graph);
    }
    Suite *suite = suite_create("errors");
    suite_add_tcase(suite, tcase);
    return suite;
}
