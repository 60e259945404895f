// Joining an imported GraphDef to the graph, and finding its parts again.
#include "support/building.h"
#include "support/reference.h"
#include "support/suite.h"
#include "tensorflow/c/c_api_experimental.h"

static TF_Buffer *graph_def; // sum = x + one, after gate
static TF_ImportGraphDefOptions *options;
static TF_Output five;

static void setup(void) {
    building_setup();
    TF_Graph *source = TF_NewGraph();
    TF_OperationDescription *description = describe(
        source, "Add", "sum",
        OUTPUTS(add_placeholder(source, "x", TF_INT32, SCALAR), add_int(source, "one", 1)));
    TF_AddControlInput(description, add_op(source, "NoOp", "gate", NULL, 0).oper);
    finish(description);
    graph_def = export_graph(source);
    TF_DeleteGraph(source);
    options = TF_NewImportGraphDefOptions();
    TF_ImportGraphDefOptionsSetPrefix(options, "in");
    five = add_int(graph, "five", 5);
}

static void teardown(void) {
    TF_DeleteImportGraphDefOptions(options);
    TF_DeleteBuffer(graph_def);
    building_teardown();
}

static TF_Operation *only_control_input(const char *name) {
    TF_Operation *control = NULL;
    ck_assert_int_eq(TF_OperationGetControlInputs(find_output(graph, name).oper, &control, 1), 1);
    return control;
}

START_TEST(mapped_input_comes_from_the_graph) {
    TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, add_int(graph, "replaced", 0));
    TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, five);
    TF_ImportGraphDefOptionsAddReturnOutput(options, "sum", 0);
    TF_ImportGraphDefOptionsAddReturnOutput(options, "x", 0);
    ck_assert_int_eq(TF_ImportGraphDefOptionsNumReturnOutputs(options), 2);
    TF_Output outputs[2];
    TF_GraphImportGraphDefWithReturnOutputs(graph, graph_def, options, outputs, 1, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    TF_GraphImportGraphDefWithReturnOutputs(graph, graph_def, options, outputs, 2, status);
    assert_ok(status);
    assert_same_output(outputs[0], find_output(graph, "in/sum"));
    assert_same_output(outputs[1], five);
    ck_assert_int_eq(TF_OperationOutputNumConsumers(five), 1);
    ck_assert_int_eq(compute_int(graph, outputs[0]), 6);
}

START_TEST(control_dependencies_are_mapped_and_added) {
    TF_Operation *first = add_op(graph, "NoOp", "first", NULL, 0).oper;
    TF_ImportGraphDefOptionsRemapControlDependency(options, "gate", five.oper);
    TF_ImportGraphDefOptionsAddControlDependency(options, first);
    TF_GraphImportGraphDef(graph, graph_def, options, status);
    assert_ok(status);
    ck_assert_ptr_eq(only_control_input("in/sum"), five.oper);
    ck_assert_ptr_eq(only_control_input("in/one"), first);
    ck_assert_int_eq(TF_OperationNumControlOutputs(first), 3);
}

START_TEST(results_name_operations_and_missing_sources) {
    TF_ImportGraphDefOptionsAddInputMapping(options, "sum", 0, five); // unused, but there
    TF_ImportGraphDefOptionsAddInputMapping(options, "one", 2, five);
    TF_ImportGraphDefOptionsAddInputMapping(options, "absent", 0, five);
    TF_ImportGraphDefOptionsAddReturnOperation(options, "gate");
    TF_ImportGraphDefOptionsAddReturnOutput(options, "one", 0);
    ck_assert_int_eq(TF_ImportGraphDefOptionsNumReturnOperations(options), 1);
    TF_ImportGraphDefResults *results =
        TF_GraphImportGraphDefWithResults(graph, graph_def, options, status);
    assert_ok(status);

    int count = 0, *indices = NULL;
    TF_Operation **opers = NULL;
    TF_Output *outputs = NULL;
    const char **names = NULL;
    TF_ImportGraphDefResultsReturnOperations(results, &count, &opers);
    ck_assert(count == 1 && opers[0] == find_output(graph, "in/gate").oper);
    TF_ImportGraphDefResultsReturnOutputs(results, &count, &outputs);
    ck_assert(count == 1 && outputs[0].oper == find_output(graph, "in/one").oper);
    TF_ImportGraphDefResultsMissingUnusedInputMappings(results, &count, &names, &indices);
    ck_assert_int_eq(count, 2);
    if (on_tfd()) { // libtensorflow 2.19's names point to freed memory
        ck_assert_str_eq(names[0], "absent");
        ck_assert_str_eq(names[1], "one");
    }
    ck_assert_int_eq(indices[1], 2);
    TF_DeleteImportGraphDefResults(results);
}

static void assert_refused(void) {
    size_t count = count_operations(graph);
    ck_assert_ptr_null(TF_GraphImportGraphDefWithResults(graph, graph_def, options, status));
    assert_status(status, TF_INVALID_ARGUMENT, "");
    ck_assert_uint_eq(count_operations(graph), count);
    TF_DeleteImportGraphDefOptions(options);
    options = TF_NewImportGraphDefOptions();
}

START_TEST(bad_options_add_nothing) {
    TF_ImportGraphDefOptionsAddReturnOutput(options, "sum", 1);
    assert_refused();
    TF_ImportGraphDefOptionsAddReturnOperation(options, "absent");
    assert_refused();
    TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0,
                                            add_placeholder(graph, "real", TF_FLOAT, SCALAR));
    assert_refused();
    TF_ImportGraphDefOptionsAddInputMapping(options, "gate", -1, five);
    assert_refused();
}

START_TEST(colocation_is_checked_unless_that_is_turned_off) {
    const TF_Buffer *stray =
        PROTO("\n\x1f\n\1n\x12\4NoOp\x2a\x14\n\6_class\x12\n\n\x08\x12\6loc:@m");
    TF_GraphImportGraphDef(graph, stray, options, status);
    assert_status(status, TF_INVALID_ARGUMENT, "colocated");
    TF_ImportGraphDefOptionsSetValidateColocationConstraints(options, 0);
    TF_GraphImportGraphDef(graph, stray, options, status);
    assert_ok(status);
}

START_TEST(the_default_device_is_for_nodes_that_name_none) {
    TF_OperationDescription *description = describe(graph, "NoOp", "placed", NULL, 0);
    TF_SetDevice(description, "/device:GPU:1");
    finish(description);
    TF_Buffer *mixed = export_graph(graph);
    TF_ImportGraphDefOptionsSetDefaultDevice(options, "/device:CPU:0");
    TF_GraphImportGraphDef(graph, mixed, options, status);
    assert_ok(status);
    ck_assert_str_eq(TF_OperationDevice(find_output(graph, "in/five").oper), "/device:CPU:0");
    ck_assert_str_eq(TF_OperationDevice(find_output(graph, "in/placed").oper), "/device:GPU:1");
    TF_DeleteBuffer(mixed);
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("import_options");
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, mapped_input_comes_from_the_graph);
    tcase_add_test(tcase, the_default_device_is_for_nodes_that_name_none);
    tcase_add_test(tcase, control_dependencies_are_mapped_and_added);
    tcase_add_test(tcase, results_name_operations_and_missing_sources);
    tcase_add_test(tcase, bad_options_add_nothing);
    tcase_add_test(tcase, colocation_is_checked_unless_that_is_turned_off);
    Suite *suite = suite_create("import_options");
    suite_add_tcase(suite, tcase);
    return suite;
}
