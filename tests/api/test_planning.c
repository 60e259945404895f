// Runs that the planner finds unusual and TensorFlow cannot be asked about: shapes that never
// repeat, more plans than a session keeps, and graphs that are very large.
#include <pthread.h>
#include <stdio.h>

#include "support/affine.h"
#include "support/daemon.h"
#include "support/suite.h"

enum {
    THREADS = 4,
    MANY_SHAPES = 400, // three times what a session keeps plans for
    MANY_NODES = 20000,
};

static TF_Status *status;
static TestModel model;

static void setup(void) {
    daemon_setup();
    status = TF_NewStatus();
    TF_SessionOptions *options = TF_NewSessionOptions();
    model.graph = TF_NewGraph();
    model.session = TF_NewSession(model.graph, options, status);
    assert_ok(status);
    TF_DeleteSessionOptions(options);
}

static void teardown(void) {
    close_test_model(&model);
    TF_DeleteStatus(status);
    daemon_teardown();
}

static void import_as(const char *name, const char *prefix, const char *start) {
    TF_Buffer *graph_def = read_test_graph(name);
    TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
    TF_ImportGraphDefOptionsSetPrefix(options, prefix);
    if (start)
        TF_ImportGraphDefOptionsAddInputMapping(options, "start", 0,
                                                find_output(model.graph, start));
    TF_GraphImportGraphDef(model.graph, graph_def, options, status);
    assert_ok(status);
    TF_DeleteImportGraphDefOptions(options);
    TF_DeleteBuffer(graph_def);
}

static TF_Output add_node(const char *type, const TF_Output *inputs, int count) {
    static int serial;
    char name[32];
    snprintf(name, sizeof name, "node%d", serial++);
    TF_OperationDescription *description = TF_NewOperation(model.graph, type, name);
    if (count == 0)
        TF_SetAttrType(description, "dtype", TF_INT32);
    else if (count == 1)
        TF_AddInput(description, inputs[0]);
    else
        TF_AddInputList(description, inputs, count);
    TF_Operation *operation = TF_FinishOperation(description, status);
    assert_ok(status);
    return (TF_Output){operation, 0};
}

static int32_t fetch_int32(TF_Output output, const Feed *feeds) {
    TF_Tensor *result = must_fetch(&model, TF_OperationName(output.oper), feeds);
    int32_t number = *(const int32_t *)TF_TensorData(result);
    TF_DeleteTensor(result);
    for (; feeds->name; feeds++)
        TF_DeleteTensor(feeds->tensor);
    return number;
}

// Each thread is given the address of its number.
static void run_on_threads(void *(*work)(void *thread)) {
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work, &numbers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

START_TEST(copies_of_a_loop_run_side_by_side) {
    import_as("nested_loops", "a", NULL);
    import_as("nested_loops", "b", NULL);
    TF_Output totals[] = {find_output(model.graph, "a/total"), find_output(model.graph, "b/total")};
    const Feed *feeds =
        FEEDS({"a/start", make_int32(1)}, {"a/step", make_int32(4)}, {"a/limit", make_int32(10)},
              {"b/start", make_int32(1)}, {"b/step", make_int32(7)}, {"b/limit", make_int32(50)});
    ck_assert_int_eq(fetch_int32(add_node("AddN", totals, 2), feeds), 12 + 56);
}
END_TEST

START_TEST(a_copy_of_a_loop_starts_where_the_first_ended) {
    import_as("nested_loops", "a", NULL);
    import_as("nested_loops", "b", "a/total");
    const Feed *feeds =
        FEEDS({"a/start", make_int32(1)}, {"a/step", make_int32(4)}, {"a/limit", make_int32(10)},
              {"b/step", make_int32(7)}, {"b/limit", make_int32(13)});
    ck_assert_int_eq(fetch_int32(find_output(model.graph, "b/total"), feeds), 21);
}
END_TEST

static void *run_many_shapes(void *thread) {
    int number = *(const int *)thread;
    for (int i = 0; i < MANY_SHAPES; i++) {
        assert_affine_works(&model, (int64_t)i * THREADS + number, i);
        assert_affine_works(&model, i % 50, number);
    }
    return NULL;
}

START_TEST(threads_feed_shapes_that_never_repeat) {
    import_as("affine", "", NULL);
    run_on_threads(run_many_shapes);

    // The plan for any number of rows has not been promised anything about the columns.
    TF_Tensor *wide = make_floats(NULL, DIMS(5, 3));
    ck_assert_ptr_null(try_fetch(&model, "y", FEEDS({"x", wide}), status));
    assert_status(status, TF_INVALID_ARGUMENT, "product");
    TF_DeleteTensor(wide);
    assert_affine_works(&model, 9999, 1);
}
END_TEST

static TF_Output multiples[MANY_SHAPES];

static void *fetch_each_multiple(void *thread) {
    int number = *(const int *)thread;
    const char *input = TF_OperationName(multiples[0].oper);
    for (int i = 0; i < MANY_SHAPES; i++) {
        int which = (i + number * 3) % MANY_SHAPES;
        ck_assert_int_eq(fetch_int32(multiples[which], FEEDS({input, make_int32(number)})),
                         (int32_t)((which + 1) * number));
    }
    return NULL;
}

START_TEST(plans_are_evicted_while_other_threads_run_them) {
    multiples[0] = add_node("Placeholder", NULL, 0);
    for (int i = 1; i < MANY_SHAPES; i++)
        multiples[i] = add_node("AddN", (TF_Output[]){multiples[i - 1], multiples[0]}, 2);
    run_on_threads(fetch_each_multiple);
}
END_TEST

START_TEST(a_long_chain_feeds_a_wide_node) {
    static TF_Output links[MANY_NODES + 1];
    links[0] = add_node("Placeholder", NULL, 0);
    for (int i = 1; i <= MANY_NODES; i++)
        links[i] = add_node("Invert", &links[i - 1], 1);
    // A number and its inverse add up to -1.
    const Feed *feeds = FEEDS({TF_OperationName(links[0].oper), make_int32(7)});
    ck_assert_int_eq(fetch_int32(add_node("AddN", links, MANY_NODES + 1), feeds),
                     7 - MANY_NODES / 2);
}
END_TEST

// Strings are not in the arena, so their memory is not there yet when a long run looks ahead.
START_TEST(a_long_chain_passes_through_strings) {
    TF_Output start = add_node("Placeholder", NULL, 0), link = start;
    for (int i = 0; i < 501; i++) {
        TF_Output text = add_node("AsString", &link, 1);
        char name[32];
        snprintf(name, sizeof name, "number%d", i);
        TF_OperationDescription *number = TF_NewOperation(model.graph, "StringToNumber", name);
        TF_AddInput(number, text);
        TF_SetAttrType(number, "out_type", TF_INT32);
        link = add_node("Invert", &(TF_Output){TF_FinishOperation(number, status)}, 1);
    }
    const Feed *feeds = FEEDS({TF_OperationName(start.oper), make_int32(7)});
    ck_assert_int_eq(fetch_int32(link, feeds), ~7);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("planning");
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, copies_of_a_loop_run_side_by_side);
    tcase_add_test(tcase, a_copy_of_a_loop_starts_where_the_first_ended);
    tcase_add_test(tcase, threads_feed_shapes_that_never_repeat);
    tcase_add_test(tcase, plans_are_evicted_while_other_threads_run_them);
    tcase_add_test(tcase, a_long_chain_feeds_a_wide_node);
    tcase_add_test(tcase, a_long_chain_passes_through_strings);
    Suite *suite = suite_create("planning");
    suite_add_tcase(suite, tcase);
    return suite;
}
