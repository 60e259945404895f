// Runs that succeed: what can be fed and fetched, and who owns what afterwards.
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/affine.h"
#include "support/daemon.h"
#include "support/reference.h"
#include "support/suite.h"

static const struct {
    const char *name;
    TF_DataType dtype;
} NUMERIC_TYPES[] = {
    {"bool", TF_BOOL},      {"int8", TF_INT8},           {"int16", TF_INT16},
    {"int32", TF_INT32},    {"int64", TF_INT64},         {"uint8", TF_UINT8},
    {"uint16", TF_UINT16},  {"uint32", TF_UINT32},       {"uint64", TF_UINT64},
    {"float16", TF_HALF},   {"bfloat16", TF_BFLOAT16},   {"float32", TF_FLOAT},
    {"float64", TF_DOUBLE}, {"complex64", TF_COMPLEX64}, {"complex128", TF_COMPLEX128},
    {"qint8", TF_QINT8},    {"qint16", TF_QINT16},       {"qint32", TF_QINT32},
    {"quint8", TF_QUINT8},  {"quint16", TF_QUINT16},
};

// Bytes with no short period, so that a misplaced block shows.
static void fill_with_noise(void *data, size_t size, unsigned char mask) {
    uint32_t state = (uint32_t)size;
    for (size_t i = 0; i < size; i++) {
        state = state * 1664525 + 1013904223;
        ((unsigned char *)data)[i] = (unsigned char)(state >> 24) & mask;
    }
}

static TF_Tensor *make_noise(TF_DataType dtype, const int64_t *dims, int rank) {
    TF_Tensor *tensor = make_tensor(dtype, NULL, dims, rank);
    fill_with_noise(TF_TensorData(tensor), TF_TensorByteSize(tensor), dtype == TF_BOOL ? 1 : 0xff);
    return tensor;
}

// Takes `value`.
static void assert_round_trip(const TestModel *model, const char *type, TF_Tensor *value) {
    char output[32];
    snprintf(output, sizeof output, "%s_out", type);
    TF_Tensor *result = must_fetch(model, output, FEEDS({type, value}));
    assert_same_tensor(result, value);
    ck_assert_ptr_nonnull(TF_TensorData(result));
    TF_DeleteTensor(result);
    TF_DeleteTensor(value);
}

static void assert_fetches(const TestModel *model, const char *name, const Feed *feeds,
                           const float *values, const int64_t *dims, int rank) {
    TF_Tensor *result = must_fetch(model, name, feeds);
    assert_floats(result, values, dims, rank);
    TF_DeleteTensor(result);
}

START_TEST(the_batch_size_can_change_between_runs) {
    TestModel model = open_test_graph("affine");
    for (int rows = 0; rows < 100; rows++)
        assert_affine_works(&model, rows * 37 % 50, rows);
    close_test_model(&model);
}
END_TEST

START_TEST(every_numeric_type_makes_the_round_trip) {
    TestModel model = open_test_graph("each_type");
    for (size_t i = 0; i < sizeof NUMERIC_TYPES / sizeof *NUMERIC_TYPES; i++) {
        const char *name = NUMERIC_TYPES[i].name;
        TF_DataType dtype = NUMERIC_TYPES[i].dtype;
        assert_round_trip(&model, name, make_noise(dtype, SCALAR));
        assert_round_trip(&model, name, make_noise(dtype, DIMS(3, 1, 5)));
        assert_round_trip(&model, name, make_noise(dtype, DIMS(4, 0, 2)));
        assert_round_trip(&model, name, make_noise(dtype, DIMS(70001)));
    }
    close_test_model(&model);
}
END_TEST

START_TEST(tensors_of_every_size_make_the_round_trip) {
    TestModel model = open_test_graph("each_type");
    for (int64_t size = 2; size <= 1 << 22; size *= 2)
        for (int64_t nearby = size - 1; nearby <= size + 1; nearby++)
            assert_round_trip(&model, "uint8", make_noise(TF_UINT8, DIMS(nearby)));
    assert_round_trip(&model, "uint8", make_noise(TF_UINT8, DIMS((1 << 25) + 23)));
    assert_round_trip(&model, "float32", make_noise(TF_FLOAT, DIMS(25, 1000, 1000)));
    assert_round_trip(&model, "float32", make_noise(TF_FLOAT, DIMS(1, 2, 1, 2, 1, 2, 1, 2, 1, 2)));
    close_test_model(&model);
}
END_TEST

START_TEST(strings_make_the_round_trip) {
    // 22 bytes is the most that a TF_TString holds inline.
    static const size_t SIZES[] = {0, 1, 22, 23, 65536, 3000000};
    TestModel model = open_test_graph("each_type");
    TF_Tensor *binary = make_tensor(TF_STRING, NULL, DIMS(2, 3));
    char *noise = malloc(SIZES[5]);
    ck_assert_ptr_nonnull(noise);
    for (size_t i = 0; i < 6; i++) {
        fill_with_noise(noise, SIZES[i], 0x83);
        TF_StringCopy((TF_TString *)TF_TensorData(binary) + i, noise, SIZES[i]);
    }
    free(noise);
    assert_round_trip(&model, "string", binary);
    assert_round_trip(&model, "string", make_strings((const char *[]){"one"}, SCALAR));
    assert_round_trip(&model, "string", make_tensor(TF_STRING, NULL, DIMS(0)));
    assert_round_trip(&model, "string", make_tensor(TF_STRING, NULL, DIMS(100000)));
    close_test_model(&model);
}
END_TEST

START_TEST(a_string_view_comes_back_as_a_string_of_its_own) {
    TestModel model = open_test_graph("each_type");
    char text[] = "long enough not to be held inline";
    TF_Tensor *view = make_tensor(TF_STRING, NULL, SCALAR);
    TF_StringAssignView(TF_TensorData(view), text, strlen(text));
    TF_Tensor *result = must_fetch(&model, "string_out", FEEDS({"string", view}));
    text[0] = 'X';
    ck_assert_int_eq(TF_StringGetType(TF_TensorData(result)), TF_TSTR_LARGE);
    ck_assert_str_eq(TF_StringGetDataPointer(TF_TensorData(result)),
                     "long enough not to be held inline");
    TF_DeleteTensor(result);
    TF_DeleteTensor(view);
    close_test_model(&model);
}
END_TEST

START_TEST(one_run_fetches_several_tensors_repeats_and_feeds_included) {
    TestModel model = open_test_graph("affine");
    TF_Status *status = TF_NewStatus();
    TF_Output x = find_output(model.graph, "x");
    TF_Output y = find_output(model.graph, "y");
    TF_Output outputs[] = {y, find_output(model.graph, "product"), y, x};
    TF_Tensor *input = make_floats(FLOATS(1, 1), DIMS(1, 2));
    TF_Tensor *results[4];
    TF_SessionRun(model.session, NULL, &x, &input, 1, outputs, results, 4, NULL, 0, NULL, status);
    assert_ok(status);
    assert_floats(results[0], FLOATS(15, 27, 39), DIMS(1, 3));
    assert_floats(results[1], FLOATS(5, 7, 9), DIMS(1, 3));
    assert_same_tensor(results[2], results[0]);
    assert_same_tensor(results[3], input);
    for (int i = 0; i < 4; i++)
        TF_DeleteTensor(results[i]);
    TF_DeleteTensor(input);
    TF_DeleteStatus(status);
    close_test_model(&model);
}
END_TEST

START_TEST(any_tensor_can_be_fed) {
    TestModel model = open_test_graph("affine");
    TF_Tensor *product = make_floats(FLOATS(1, 2, 3), DIMS(1, 3));
    TF_Tensor *bias = make_floats(FLOATS(-1, -1, -1), DIMS(3));
    assert_fetches(&model, "y", FEEDS({"product", product}), FLOATS(11, 22, 33), DIMS(1, 3));
    assert_fetches(&model, "y", FEEDS({"product", product}, {"bias", bias}), FLOATS(0, 1, 2),
                   DIMS(1, 3));
    assert_affine_works(&model, 3, 0);
    TF_DeleteTensor(bias);
    TF_DeleteTensor(product);
    close_test_model(&model);
}
END_TEST

START_TEST(a_feed_need_not_have_its_placeholders_shape) {
    TestModel model = open_test_graph("wiring");
    TF_Tensor *pairs = make_floats(FLOATS(1, 2, 3, 4), DIMS(1, 2, 2));
    assert_fetches(&model, "sum", FEEDS({"pairs", pairs}), FLOATS(3, 7), DIMS(1, 2));
    TF_DeleteTensor(pairs);
    close_test_model(&model);
}
END_TEST

static void keep_data(void *data, size_t length, void *arg) {
    (void)data, (void)length, (void)arg;
}

START_TEST(a_run_sees_later_writes_to_aligned_memory) {
    TestModel model = open_test_graph("affine");
    _Alignas(64) float data[2] = {0, 0};
    TF_Tensor *x = TF_NewTensor(TF_FLOAT, DIMS(1, 2), data, sizeof data, keep_data, NULL);
    assert_fetches(&model, "y", FEEDS({"x", x}), FLOATS(10, 20, 30), DIMS(1, 3));
    data[0] = 1;
    assert_fetches(&model, "y", FEEDS({"x", x}), FLOATS(11, 22, 33), DIMS(1, 3));
    TF_DeleteTensor(x);
    close_test_model(&model);
}
END_TEST

START_TEST(results_and_feeds_share_nothing_with_the_session) {
    TestModel model = open_test_graph("running_total");
    TF_Tensor *start = must_fetch(&model, "start", NULL);
    *(float *)TF_TensorData(start) = 7;
    assert_fetches(&model, "start", NULL, FLOATS(100), SCALAR);

    must_run_target(&model, "reset", FEEDS({"start", start}));
    *(float *)TF_TensorData(start) = 8;
    TF_Tensor *before = must_fetch(&model, "read", NULL);
    assert_fetches(&model, "add", FEEDS({"amount", start}), FLOATS(15), SCALAR);
    close_test_model(&model);
    assert_floats(before, FLOATS(7), SCALAR);
    TF_DeleteTensor(before);
    TF_DeleteTensor(start);
}
END_TEST

START_TEST(each_session_has_its_own_variables) {
    TestModel first = open_test_graph("running_total");
    TF_Status *status = TF_NewStatus();
    TF_SessionOptions *options = TF_NewSessionOptions();
    TestModel second = {first.graph, TF_NewSession(first.graph, options, status)};
    assert_ok(status);
    TF_Tensor *five = make_floats(FLOATS(5), SCALAR);

    must_run_target(&first, "reset", NULL);
    must_run_target(&first, "add", FEEDS({"amount", five}));
    ck_assert_ptr_null(try_fetch(&second, "read", NULL, status));
    assert_status(status, TF_FAILED_PRECONDITION, "total");
    must_run_target(&second, "reset", NULL);
    assert_fetches(&first, "read", NULL, FLOATS(105), SCALAR);
    assert_fetches(&second, "read", NULL, FLOATS(100), SCALAR);

    TF_DeleteTensor(five);
    TF_DeleteSession(second.session, status);
    TF_DeleteSessionOptions(options);
    TF_DeleteStatus(status);
    close_test_model(&first);
}
END_TEST

START_TEST(a_session_sees_nodes_added_later) {
    TestModel model = open_test_graph("running_total");
    must_run_target(&model, "reset", NULL);
    TF_Status *status = TF_NewStatus();
    TF_Buffer *more = read_test_graph("affine");
    import_graph_def(model.graph, more, status);
    assert_ok(status);
    assert_affine_works(&model, 2, 3);
    assert_fetches(&model, "read", NULL, FLOATS(100), SCALAR);
    TF_DeleteBuffer(more);
    TF_DeleteStatus(status);
    close_test_model(&model);
}
END_TEST

START_TEST(a_session_outlives_its_graph) {
    TestModel model = open_test_graph("affine");
    TF_Output bias = find_output(model.graph, "bias");
    TF_DeleteGraph(model.graph);
    model.graph = NULL;
    TF_Status *status = TF_NewStatus();
    TF_Tensor *result;
    TF_SessionRun(model.session, NULL, NULL, NULL, 0, &bias, &result, 1, NULL, 0, NULL, status);
    assert_ok(status);
    assert_floats(result, FLOATS(10, 20, 30), DIMS(3));
    ck_assert_str_eq(TF_OperationName(bias.oper), "bias");
    TF_DeleteTensor(result);
    TF_DeleteStatus(status);
    close_test_model(&model);
}
END_TEST

static size_t count_threads(void) {
    glob_t found;
    ck_assert_int_eq(glob("/proc/self/task/*", 0, NULL, &found), 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

START_TEST(a_session_starts_no_thread_in_its_caller) {
    size_t before = count_threads();
    TestModel model = open_test_graph("affine");
    TF_DeleteTensor(must_fetch(&model, "bias", NULL));
    ck_assert_uint_eq(count_threads(), before);
    close_test_model(&model);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("session");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_test(tcase, the_batch_size_can_change_between_runs);
    tcase_add_test(tcase, every_numeric_type_makes_the_round_trip);
    tcase_add_test(tcase, tensors_of_every_size_make_the_round_trip);
    tcase_add_test(tcase, strings_make_the_round_trip);
    tcase_add_test(tcase, any_tensor_can_be_fed);
    tcase_add_test(tcase, a_feed_need_not_have_its_placeholders_shape);
    tcase_add_test(tcase, a_run_sees_later_writes_to_aligned_memory);
    tcase_add_test(tcase, each_session_has_its_own_variables);
    tcase_add_test(tcase, a_session_sees_nodes_added_later);
    tcase_add_test(tcase, a_session_outlives_its_graph);
    if (on_tfd())
        tcase_add_test(tcase, a_session_starts_no_thread_in_its_caller);
    if (on_tfd()) { // docs/compatibility.md has these differences
        tcase_add_test(tcase, a_string_view_comes_back_as_a_string_of_its_own);
        tcase_add_test(tcase, one_run_fetches_several_tensors_repeats_and_feeds_included);
        tcase_add_test(tcase, results_and_feeds_share_nothing_with_the_session);
    }
    Suite *suite = suite_create("session");
    suite_add_tcase(suite, tcase);
    return suite;
}
