// The smaller calls of c_api_experimental.h, and those that annotate a graph.
#include "support/building.h"
#include "support/daemon.h"
#include "support/eager.h"
#include "support/reference.h"
#include "support/suite.h"
#include "tensorflow/c/c_api_experimental.h"

// A HandleData for three floats.
#define THREE_FLOATS PROTO("\x08\x01\x12\x08\x0a\x04\x12\x02\x08\x03\x10\x01")

static TF_Output add_read(const char *name, TF_Output variable) {
    TF_OperationDescription *description = describe(graph, "ReadVariableOp", name, &variable, 1);
    TF_SetAttrType(description, "dtype", TF_FLOAT);
    return finish(description);
}

// libtensorflow adds an empty full type, which changes only the length of the one item.
static void assert_holds_three_floats(TF_Output output) {
    TF_Buffer *data = TF_GetHandleShapeAndType(graph, output);
    ck_assert_ptr_nonnull(data);
    assert_holds(data, on_tfd() ? THREE_FLOATS : PROTO("\x0a\x04\x12\x02\x08\x03\x10\x01"));
}

START_TEST(a_variables_handle_tells_what_it_holds) {
    TF_OperationDescription *description = describe(graph, "VarHandleOp", "variable", NULL, 0);
    TF_SetAttrType(description, "dtype", TF_FLOAT);
    TF_SetAttrShape(description, "shape", DIMS(3));
    TF_Output variable = finish(description);
    assert_holds_three_floats(variable);
    assert_holds_three_floats(add_op(graph, "Identity", "same", OUTPUTS(variable)));
    ck_assert_ptr_null(TF_GetHandleShapeAndType(graph, add_read("read", variable)));
}

START_TEST(handle_data_that_is_set_gives_later_shapes) {
    TF_Output argument = add_placeholder(graph, "argument", TF_RESOURCE, SCALAR);
    ck_assert_ptr_null(TF_GetHandleShapeAndType(graph, argument));
    assert_static_shape(graph, add_read("before", argument), NULL, -1);
    TF_SetHandleShapeAndType(graph, argument, "\xff", 1, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    TF_SetStatus(status, TF_OK, "");
    TF_SetHandleShapeAndType(graph, argument, THREE_FLOATS->data, THREE_FLOATS->length, status);
    assert_ok(status);
    daemon_restart();
    assert_holds_three_floats(argument);
    assert_static_shape(graph, add_read("after", argument), DIMS(3));
}

START_TEST(a_full_type_is_exported) {
    TF_Output two = add_int(graph, "two", 2);
    TF_SetFullType(graph, two.oper, PROTO("\x08\x03"));
    assert_holds(export_graph(graph), PROTO("\x3a\x02\x08\x03"));
}

static void install_unary(const char *op) {
    TF_Graph *body = TF_NewGraph();
    TF_Output x = add_placeholder(body, "x", TF_INT32, SCALAR), y = add_op(body, op, op, &x, 1);
    TF_Function *function =
        TF_GraphToFunction(body, "F", 0, -1, NULL, 1, &x, 1, &y, NULL, NULL, NULL, status);
    TF_GraphCopyFunction(graph, function, NULL, status);
    assert_ok(status);
    TF_DeleteFunction(function);
    TF_DeleteGraph(body);
}

static TF_Buffer *op_def_of(const char *name) {
    TF_Buffer *op_def = TF_NewBuffer();
    TF_GraphGetOpDef(graph, name, op_def, status);
    return op_def;
}

START_TEST(a_function_is_removed_and_replaced) {
    install_unary("Neg");
    assert_holds(op_def_of("F"), PROTO("neg"));
    TF_GraphRemoveFunction(graph, "F", status);
    assert_ok(status);
    ck_assert_int_eq(TF_GraphNumFunctions(graph), 0);
    TF_GraphRemoveFunction(graph, "F", status);
    assert_status(status, TF_INVALID_ARGUMENT, "F");

    install_unary("Square");
    assert_holds(op_def_of("F"), PROTO("square"));
    TF_Output call = add_op(graph, "F", "call", OUTPUTS(add_int(graph, "three", 3)));
    daemon_restart();
    ck_assert_int_eq(compute_int(graph, call), 9);
    TF_GraphRemoveFunction(graph, "F", status);
    assert_status(status, on_tfd() ? TF_FAILED_PRECONDITION : TF_OK, "");
}

START_TEST(options_are_made_for_the_caller) {
    assert_bytes(TF_CreateRunOptions(1), PROTO("\x08\x03"));
    assert_holds(TF_CreateConfig(0, 1, 2), PROTO("\x0a\x07\x0a\x03"
                                                 "CPU\x10\x02"));
    assert_holds(TF_CreateConfig(0, 1, 2), PROTO("\x32\x02\x20\x01"));
    assert_holds(TF_CreateConfig(1, 0, 1), PROTO("\x52\x04\x1a\x02\x28\x01"));
    TF_MakeInternalErrorStatus(status, "100%s wrong");
    assert_status(status, TF_INTERNAL, "100%s wrong");
}

START_TEST(a_list_input_names_its_count) {
    ck_assert_str_eq(TF_GetNumberAttrForOpListInput("ConcatV2", 0, status), "N");
    assert_ok(status);
    ck_assert_ptr_null(TF_GetNumberAttrForOpListInput("ConcatV2", 1, status));
    assert_status(status, TF_NOT_FOUND, "");
    ck_assert_ptr_null(TF_GetNumberAttrForOpListInput("ConcatV2", 2, status));
    assert_status(status, TF_INVALID_ARGUMENT, "");
}

static bool can_run(const char *op, const char *device_type) {
    TF_AttrBuilder *builder = TF_NewAttrBuilder(op);
    TF_AttrBuilderSetType(builder, "T", TF_FLOAT);
    TF_AttrBuilderCheckCanRunOnDevice(builder, device_type, status);
    TF_DeleteAttrBuilder(builder);
    return TF_GetCode(status) == TF_OK;
}

START_TEST(an_op_runs_on_the_cpu_or_nowhere) {
    ck_assert(can_run("MatMul", "CPU"));
    ck_assert(!can_run("MatMul", "GPU"));
    assert_status(status, TF_NOT_FOUND, "MatMul");
    ck_assert(!can_run("Frobnicate", "CPU"));
}

// Deletes the op and the list. `rank` is -2 if inference is to fail.
static void assert_infers(TFE_Op *op, TF_ShapeAndTypeList *inputs, TF_Tensor **values,
                          const int64_t *dims, int rank) {
    TF_ShapeAndTypeList *outputs = NULL;
    TFE_InferShapes(op, inputs, values, NULL, NULL, &outputs, NULL, status);
    assert_status(status, rank == -2 ? TF_INVALID_ARGUMENT : TF_OK, "");
    ck_assert_int_eq(outputs ? outputs->items[0].num_dims : -2, rank);
    for (int i = 0; outputs && i < rank; i++)
        ck_assert_int_eq(outputs->items[0].dims[i], dims[i]);
    TF_DeleteShapeAndTypeList(outputs);
    TF_DeleteShapeAndTypeList(inputs);
    TFE_DeleteOp(op);
}

static TF_ShapeAndTypeList *two_shapes(const int64_t *a, int a_rank, const int64_t *b, int b_rank) {
    TF_ShapeAndTypeList *list = TF_NewShapeAndTypeList(2);
    TF_ShapeAndTypeListSetShape(list, 0, a, a_rank);
    if (b_rank < 0)
        TF_ShapeAndTypeListSetUnknownShape(list, 1);
    else
        TF_ShapeAndTypeListSetShape(list, 1, b, b_rank);
    return list;
}

START_TEST(an_eager_ops_shapes_are_inferred) {
    eager_setup();
    assert_infers(op_on("MatMul", NULL), two_shapes(DIMS(3, 2), DIMS(2, 4)), NULL, DIMS(3, 4));
    assert_infers(op_on("MatMul", NULL), two_shapes(DIMS(3, 2), NULL, -1), NULL, DIMS(3, -1));
    assert_infers(op_on("MatMul", NULL), two_shapes(DIMS(3, 2), DIMS(5, 4)), NULL, NULL, -2);

    TFE_Op *stack = op_on("Pack", NULL);
    TFE_OpSetAttrInt(stack, "N", 2);
    TFE_OpSetAttrInt(stack, "axis", 1);
    assert_infers(stack, two_shapes(DIMS(5), DIMS(-1)), NULL, DIMS(5, 2));

    TF_Tensor *values[] = {NULL, make_tensor(TF_INT32, (int32_t[]){-1, 6}, DIMS(2))};
    assert_infers(op_on("Reshape", NULL), two_shapes(DIMS(3, 4), DIMS(2)), values, DIMS(2, 6));
    TF_DeleteTensor(values[1]);
    eager_teardown();
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("experimental");
    tcase_add_checked_fixture(tcase, building_setup, building_teardown);
    tcase_add_test(tcase, a_variables_handle_tells_what_it_holds);
    tcase_add_test(tcase, handle_data_that_is_set_gives_later_shapes);
    tcase_add_test(tcase, a_full_type_is_exported);
    tcase_add_test(tcase, a_function_is_removed_and_replaced);
    tcase_add_test(tcase, options_are_made_for_the_caller);
    tcase_add_test(tcase, a_list_input_names_its_count);
    tcase_add_test(tcase, an_op_runs_on_the_cpu_or_nowhere);
    tcase_add_test(tcase, an_eager_ops_shapes_are_inferred);
    Suite *suite = suite_create("experimental");
    suite_add_tcase(suite, tcase);
    return suite;
}
