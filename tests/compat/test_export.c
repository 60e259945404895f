// Graphs, operations and ops as protobuf messages.
#include <stdlib.h>

#include "support/building.h"
#include "support/suite.h"
#include "tensorflow/c/c_api_experimental.h"

START_TEST(node_def_is_tensorflows) {
    TF_Output one = add_int(graph, "one", 1);
    TF_OperationDescription *description = TF_NewOperation(graph, "IdentityN", "both");
    TF_AddInputList(description, OUTPUTS(one, one));
    TF_Operation *both = finish(description).oper;
    description = describe(graph, "Add", "sum", OUTPUTS(one, {both, 1}));
    TF_AddControlInput(description, one.oper);
    TF_SetDevice(description, "/cpu:0");
    TF_Operation *sum = finish(description).oper;

    TF_Buffer *node_def = TF_NewBuffer();
    TF_OperationToNodeDef(sum, node_def, status);
    assert_ok(status);
    TF_OperationToNodeDef(sum, node_def, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    assert_bytes(node_def, PROTO("\n\3sum\x12\3Add\x1a\3one\x1a\6both:1\x1a\4^one\x22\6/cpu:0"
                                 "\x2a\7\n\1T\x12\2\x30\3"));
}

START_TEST(exported_graph_gives_the_same_answers) {
    enum {
        COUNT = 100000
    };
    TF_Tensor *many = make_tensor(TF_INT32, NULL, DIMS(COUNT));
    for (int i = 0; i < COUNT; i++)
        ((int32_t *)TF_TensorData(many))[i] = i % 3;
    add_op(graph, "Sum", "sum", OUTPUTS(add_const(graph, "many", many), add_int(graph, "axis", 0)));
    TF_Graph *copy = copy_graph(graph);
    ck_assert_uint_eq(count_operations(copy), 3);
    ck_assert_int_eq(compute_int(copy, find_output(copy, "sum")), COUNT - 1);
    TF_DeleteGraph(copy);
}

START_TEST(saved_model_is_exported_with_its_functions) {
    TestModel model = open_saved_model("tests/models/tf2");
    TF_Graph *copy = copy_graph(model.graph);
    ck_assert_uint_eq(count_operations(copy), count_operations(model.graph));
    ck_assert_int_gt(TF_GraphNumFunctions(copy), 0);
    ck_assert_int_eq(TF_GraphNumFunctions(copy), TF_GraphNumFunctions(model.graph));
    TF_DeleteGraph(copy);
    close_test_model(&model);
}

static TF_Buffer *versions(void) {
    TF_Buffer *version_def = TF_NewBuffer();
    TF_GraphVersions(graph, version_def, status);
    assert_ok(status);
    return version_def;
}

START_TEST(versions_are_those_of_the_oldest_import) {
    assert_bytes(versions(), PROTO("\x08\xd1\x10"));
    import_graph_def(graph, PROTO("\x22\4\x08\x1e\x10\x0c"), status);
    import_graph_def(graph, PROTO("\x22\2\x08\x28"), status);
    assert_bytes(versions(), PROTO("\x08\x1e\x10\x0c"));
    assert_holds(export_graph(graph), PROTO("\x22\4\x08\x1e\x10\x0c"));
}

START_TEST(debug_string_is_text) {
    add_const(graph, "half", make_floats(FLOATS(0.5f), SCALAR));
    size_t length = 0;
    const char *text = TF_GraphDebugString(graph, &length);
    ck_assert_uint_eq(strlen(text), length);
    ck_assert(strstr(text, "name: \"half\"") && strstr(text, "type: DT_FLOAT"));
    ck_assert(strstr(text, "float_val: 0.5"));
    free((void *)text);
}

#define PACK_OP_DEF                                                                                \
    "\n\4Pack\x12\x0e\n\6values\x22\1T\x2a\1N\x1a\x0b\n\6output\x22\1T"                            \
    "\x22\x0c\n\1N\x12\3int\x28\1\x30\1\x22\x09\n\1T\x12\4type"                                    \
    "\x22\x0f\n\4axis\x12\3int\x1a\2\x18\0"

START_TEST(ops_are_described) {
    TF_Buffer *op_def = TF_NewBuffer();
    TF_GraphGetOpDef(graph, "NoSuchOp", op_def, status);
    assert_status(status, TF_NOT_FOUND, "NoSuchOp");
    TF_GraphGetOpDef(graph, "Pack", op_def, status);
    assert_bytes(op_def, PROTO(PACK_OP_DEF));
    assert_holds(TF_GetAllOpList(), PROTO(PACK_OP_DEF));

    ck_assert(TF_OpIsStateful("RandomUniform", status));
    ck_assert(!TF_OpIsStateful("Pack", status));
    assert_ok(status);
    TF_OpIsStateful("NoSuchOp", status);
    assert_status(status, TF_NOT_FOUND, "");
}

START_TEST(kernels_are_listed) {
    assert_holds(TF_GetAllRegisteredKernels(status), PROTO("\n\6MatMul\x12\3CPU"));
    assert_holds(TF_GetRegisteredKernelsForOp("Const", status), PROTO("\n\5Const\x12\3CPU"));
    TF_Buffer *none = TF_GetRegisteredKernelsForOp("NoSuchOp", status);
    assert_ok(status);
    ck_assert_uint_eq(none->length, 0);
    TF_DeleteBuffer(none);
}

static void put(TF_ApiDefMap *map, const char *text) {
    TF_ApiDefMapPut(map, text, strlen(text), status);
}

START_TEST(api_defs_amend_op_defs) {
    TF_ApiDefMap *map = TF_NewApiDefMap(PROTO("\n\x4d" PACK_OP_DEF), status);
    assert_ok(status);
    put(map, "op { graph_op_name: 'Pack' in_arg { name: 'none' } }");
    assert_status(status, TF_FAILED_PRECONDITION, "none");
    put(map, "op { graph_op_name: 'Other' }\n"
             "op {\n graph_op_name: 'Pack'\n endpoint { name: 'Stack' }\n"
             " attr { name: 'axis' rename_to: 'dim' }\n description: <<END\n\"a\"\nb\nEND\n}");
    assert_ok(status);
    assert_bytes(TF_ApiDefMapGet(map, "Pack", 4, status),
                 PROTO("\n\4Pack\x10\1\x1a\7\n\5Stack\x22\x10\n\6values\x12\6values"
                       "\x2a\x10\n\6output\x12\6output\x32\6\n\1N\x12\1N\x32\6\n\1T\x12\1T"
                       "\x32\x0f\n\4axis\x12\3dim\x1a\2\x18\0\x42\5\"a\"\nb\x5a\6values"));
    ck_assert_ptr_null(TF_ApiDefMapGet(map, "Other", 5, status));
    put(map, "op { graph_op_name: 'Pack' }");
    assert_status(status, TF_FAILED_PRECONDITION, "");
    TF_DeleteApiDefMap(map);
}

START_TEST(a_buffer_in_use_is_left_alone) {
    TF_Operation *oper = add_int(graph, "one", 1).oper;
    TF_Buffer used = {"mine", 4};
    TF_GraphToGraphDef(graph, &used, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    TF_OperationToNodeDef(oper, &used, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    TF_OperationGetAttrValueProto(oper, "dtype", &used, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    TF_GraphGetOpDef(graph, "Const", &used, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    TF_GraphVersions(graph, &used, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    ck_assert(used.length == 4 && !used.data_deallocator);
    ck_assert_str_eq(used.data, "mine");
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("export");
    tcase_add_checked_fixture(tcase, building_setup, building_teardown);
    tcase_add_test(tcase, node_def_is_tensorflows);
    tcase_add_test(tcase, a_buffer_in_use_is_left_alone);
    tcase_add_test(tcase, exported_graph_gives_the_same_answers);
    tcase_add_test(tcase, saved_model_is_exported_with_its_functions);
    tcase_add_test(tcase, versions_are_those_of_the_oldest_import);
    tcase_add_test(tcase, debug_string_is_text);
    tcase_add_test(tcase, ops_are_described);
    tcase_add_test(tcase, kernels_are_listed);
    tcase_add_test(tcase, api_defs_amend_op_defs);
    Suite *suite = suite_create("export");
    suite_add_tcase(suite, tcase);
    return suite;
}
