// Importing a GraphDef, and what a graph then says about its operations.
#include <stdio.h>

#include "support/affine.h"
#include "support/daemon.h"
#include "support/reference.h"
#include "support/suite.h"

static TF_Status *status;
static TF_Graph *graph;

static void import(const char *name, const char *prefix) {
    TF_Buffer *graph_def = read_test_graph(name);
    TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
    TF_ImportGraphDefOptionsSetPrefix(options, prefix);
    TF_GraphImportGraphDef(graph, graph_def, options, status);
    TF_DeleteImportGraphDefOptions(options);
    TF_DeleteBuffer(graph_def);
}

static void setup(void) {
    status = TF_NewStatus();
    graph = TF_NewGraph();
    import("wiring", "");
    assert_ok(status);
}

static void teardown(void) {
    TF_DeleteGraph(graph);
    TF_DeleteStatus(status);
}

enum {
    WIRING_NODES = 7,
};

static TF_Operation *node(const char *name) {
    return find_output(graph, name).oper;
}

static int count_operations(void) {
    int count = 0;
    for (size_t position = 0; TF_GraphNextOperation(graph, &position);)
        count++;
    return count;
}

static void assert_static_shape(const char *name, const int64_t *expected, int rank) {
    TF_Output output = find_output(graph, name);
    ck_assert_int_eq(TF_GraphGetTensorNumDims(graph, output, status), rank);
    assert_ok(status);
    int64_t dims[8];
    TF_GraphGetTensorShape(graph, output, dims, rank, status);
    assert_ok(status);
    for (int i = 0; i < rank; i++)
        ck_assert_int_eq(dims[i], expected[i]);
}

START_TEST(operations_are_found_by_name) {
    TF_Operation *halves = TF_GraphOperationByName(graph, "halves");
    ck_assert_ptr_nonnull(halves);
    ck_assert_str_eq(TF_OperationName(halves), "halves");
    ck_assert_str_eq(TF_OperationOpType(halves), "Unpack");
    ck_assert_str_eq(TF_OperationDevice(halves), "");
    ck_assert_int_eq(TF_OperationNumInputs(halves), 1);
    ck_assert_int_eq(TF_OperationNumOutputs(halves), 2);
    ck_assert_int_eq(TF_OperationInputType((TF_Input){node("size"), 0}), TF_INT64);
    ck_assert_int_eq(TF_OperationOutputType((TF_Output){node("size"), 0}), TF_INT32);

    ck_assert_ptr_null(TF_GraphOperationByName(graph, "Halves"));
    ck_assert_ptr_null(TF_GraphOperationByName(graph, "halves:0"));
    ck_assert_ptr_null(TF_GraphOperationByName(graph, ""));
}
END_TEST

START_TEST(a_node_has_one_pointer_however_it_is_reached) {
    TF_Operation *reached_by_edge = TF_OperationInput((TF_Input){node("sum"), 0}).oper;
    ck_assert_ptr_eq(reached_by_edge, node("halves"));
    size_t position = 0;
    for (TF_Operation *operation; (operation = TF_GraphNextOperation(graph, &position));)
        ck_assert_ptr_eq(operation, node(TF_OperationName(operation)));
    ck_assert_int_eq(count_operations(), WIRING_NODES);

    for (int i = 0; i < 100; i++) {
        char prefix[32];
        snprintf(prefix, sizeof prefix, "copy%d", i);
        import("wiring", prefix);
        assert_ok(status);
    }
    ck_assert_int_eq(count_operations(), 101 * WIRING_NODES);
    ck_assert_ptr_eq(reached_by_edge, node("halves"));
    ck_assert_ptr_eq(TF_OperationInput((TF_Input){node("copy99/sum"), 0}).oper,
                     node("copy99/halves"));
}
END_TEST

START_TEST(inputs_name_their_producers) {
    TF_Output second = TF_OperationInput((TF_Input){node("sum"), 1});
    ck_assert_ptr_eq(second.oper, node("halves"));
    ck_assert_int_eq(second.index, 1);

    TF_Output absent = TF_OperationInput((TF_Input){node("sum"), 2});
    ck_assert_ptr_null(absent.oper);
    ck_assert_int_eq(absent.index, -1);
}
END_TEST

START_TEST(consumers_come_in_creation_order) {
    TF_Output output = find_output(graph, "halves:1");
    const TF_Input expected[] = {{node("sum"), 1}, {node("square"), 0}, {node("square"), 1}};
    TF_Input consumers[3] = {0};
    ck_assert_int_eq(TF_OperationOutputNumConsumers(output), 3);
    ck_assert_int_eq(TF_OperationOutputConsumers(output, consumers, 1), 3);
    ck_assert_ptr_null(consumers[1].oper);
    ck_assert_int_eq(TF_OperationOutputConsumers(output, consumers, 3), 3);
    for (int i = 0; on_tfd() && i < 3; i++) { // libtensorflow promises no order
        ck_assert_ptr_eq(consumers[i].oper, expected[i].oper);
        ck_assert_int_eq(consumers[i].index, expected[i].index);
    }
    ck_assert_int_eq(TF_OperationOutputNumConsumers(find_output(graph, "sum")), 0);
}
END_TEST

START_TEST(control_edges_are_apart_from_inputs) {
    TF_Operation *found = NULL;
    ck_assert_int_eq(TF_OperationNumInputs(node("square")), 2);
    ck_assert_int_eq(TF_OperationGetControlInputs(node("square"), &found, 1), 1);
    ck_assert_ptr_eq(found, node("ready"));
    ck_assert_int_eq(TF_OperationGetControlOutputs(node("ready"), &found, 1), 1);
    ck_assert_ptr_eq(found, node("square"));
    ck_assert_int_eq(TF_OperationNumControlInputs(node("sum")), 0);
    ck_assert_int_eq(TF_OperationNumControlOutputs(node("sum")), 0);
}
END_TEST

START_TEST(shapes_are_inferred) {
    assert_static_shape("pairs", DIMS(-1, 5, 2));
    assert_static_shape("halves:1", DIMS(-1, 5));
    assert_static_shape("square", DIMS(-1, 5));
    assert_static_shape("size", SCALAR);
    import("affine", "");
    assert_static_shape("weights", DIMS(2, 3));
    assert_static_shape("y", DIMS(-1, 3));
}
END_TEST

START_TEST(a_shape_needs_the_right_rank) {
    int64_t dims[4];
    ck_assert_int_eq(TF_GraphGetTensorNumDims(graph, find_output(graph, "anything"), status), -1);
    assert_ok(status);
    TF_GraphGetTensorShape(graph, find_output(graph, "anything"), dims, 2, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    TF_GraphGetTensorShape(graph, find_output(graph, "pairs"), dims, 4, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
}
END_TEST

START_TEST(a_name_cannot_be_reused) {
    import("wiring", "");
    assert_status(status, TF_INVALID_ARGUMENT, "");
    ck_assert_int_eq(count_operations(), WIRING_NODES);
    import("wiring", "again");
    assert_ok(status);
}
END_TEST

START_TEST(an_unknown_op_leaves_the_graph_unchanged) {
    import("no_such_op", "");
    assert_status(status, TF_NOT_FOUND, "Frobnicate");
    ck_assert_ptr_null(TF_GraphOperationByName(graph, "fine"));
    ck_assert_int_eq(count_operations(), WIRING_NODES);
}
END_TEST

START_TEST(an_empty_graph_def_is_valid_and_garbage_is_not) {
    import_graph_def(graph, &(TF_Buffer){"not a graph", 11}, status);
    assert_status(status, TF_INVALID_ARGUMENT, "GraphDef");
    import_graph_def(graph, &(TF_Buffer){"", 0}, status);
    assert_ok(status);
    ck_assert_int_eq(count_operations(), WIRING_NODES);
}
END_TEST

// Only a cut between two nodes leaves a valid, shorter graph.
START_TEST(a_truncated_graph_def_is_refused) {
    TF_Buffer *whole = read_test_graph("affine");
    int accepted = 0;
    for (size_t size = 1; size < whole->length; size++) {
        TF_Graph *fresh = TF_NewGraph();
        import_graph_def(fresh, &(TF_Buffer){whole->data, size}, status);
        if (TF_GetCode(status) == TF_OK) {
            accepted++;
        } else {
            assert_status(status, TF_INVALID_ARGUMENT, "");
            ck_assert_ptr_null(TF_GraphOperationByName(fresh, "x"));
        }
        TF_DeleteGraph(fresh);
    }
    ck_assert_int_eq(accepted, 5);
    TF_DeleteBuffer(whole);
    assert_daemon_serves();
}
END_TEST

static void fail_if_called(void *data, size_t length) {
    ck_abort_msg("the deallocator of %zu bytes at %p was called", length, data);
}

START_TEST(importing_leaves_the_buffer_to_its_owner) {
    TF_Buffer *owned = read_test_graph("affine");
    TF_Buffer lent = {owned->data, owned->length, fail_if_called};
    import_graph_def(graph, &lent, status);
    assert_ok(status);
    import_graph_def(graph, &lent, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    TF_DeleteBuffer(owned);
    ck_assert_str_eq(TF_OperationDevice(node("y")), "/device:GPU:0");
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("graph");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, operations_are_found_by_name);
    tcase_add_test(tcase, a_node_has_one_pointer_however_it_is_reached);
    tcase_add_test(tcase, inputs_name_their_producers);
    tcase_add_test(tcase, consumers_come_in_creation_order);
    tcase_add_test(tcase, control_edges_are_apart_from_inputs);
    tcase_add_test(tcase, shapes_are_inferred);
    tcase_add_test(tcase, a_shape_needs_the_right_rank);
    tcase_add_test(tcase, a_name_cannot_be_reused);
    tcase_add_test(tcase, an_unknown_op_leaves_the_graph_unchanged);
    tcase_add_test(tcase, an_empty_graph_def_is_valid_and_garbage_is_not);
    tcase_add_test(tcase, a_truncated_graph_def_is_refused);
    tcase_add_test(tcase, importing_leaves_the_buffer_to_its_owner);
    Suite *suite = suite_create("graph");
    suite_add_tcase(suite, tcase);
    return suite;
}
