// Eager execution and device lists, as libtensorflow has them.
#include <stdalign.h>

#include "support/custom.h"
#include "support/daemon.h"
#include "support/eager.h"
#include "support/reference.h"
#include "support/suite.h"

// TensorFlow declares these in a header that is not C.
// NOLINTBEGIN(readability-redundant-declaration)
void TFE_OpReset(TFE_Op *op, const char *name, const char *device_name, TF_Status *status);
void TFE_OpSetAttrValueProto(const TFE_Op *op, const char *name, const void *proto, size_t length,
                             TF_Status *status);
typedef struct TFE_CancellationManager TFE_CancellationManager;
TFE_CancellationManager *TFE_NewCancellationManager(void);
bool TFE_CancellationManagerIsCancelled(TFE_CancellationManager *manager);
void TFE_DeleteCancellationManager(TFE_CancellationManager *manager);
void TFE_OpSetCancellationManager(TFE_Op *op, TFE_CancellationManager *manager, TF_Status *status);
// NOLINTEND(readability-redundant-declaration)

#define CPU "/job:localhost/replica:0/task:0/device:CPU:0"

static TF_Status *status;

static void setup(void) {
    eager_setup();
    status = eager_status;
}

static TFE_TensorHandle *matrix(void) {
    return handle_of(make_floats(FLOATS(1, 2, 3, 4), DIMS(2, 2)));
}

static TFE_TensorHandle *scalar(float value) {
    return handle_of(make_floats(&value, SCALAR));
}

START_TEST(a_result_feeds_the_next_op) {
    TFE_Op *op = op_on("MatMul", INPUTS(matrix(), matrix()));
    TFE_OpSetAttrBool(op, "transpose_b", 1);
    TFE_TensorHandle *product = must_execute(op);
    assert_handle_holds(product, FLOATS(5, 11, 11, 25), DIMS(2, 2));
    assert_handle_holds(must_execute(op_on("Neg", INPUTS(product))), FLOATS(-5, -11, -11, -25),
                        DIMS(2, 2));

    TFE_TensorHandle *large = filled(100000, 3);
    assert_handle_filled(must_execute(op_on("Mul", INPUTS(large, large))), 100000, 9);
    assert_handle_filled(large, 100000, 3);
    assert_handle_filled(filled(0, 1), 0, 1);
}
END_TEST

START_TEST(a_handle_knows_its_type_shape_and_device) {
    TFE_TensorHandle *handles[] = {handle_of(make_floats(NULL, DIMS(5000))), filled(5000, 0)};
    TFE_TensorHandle *handle = handles[_i];
    ck_assert_int_eq(TFE_TensorHandleDataType(handle), TF_FLOAT);
    ck_assert_int_eq(TFE_TensorHandleNumDims(handle, status), 1);
    ck_assert_int_eq(TFE_TensorHandleDim(handle, 0, status), 5000);
    ck_assert_int_eq(TFE_TensorHandleNumElements(handle, status), 5000);
    ck_assert_str_eq(TFE_TensorHandleDeviceName(handle, status), CPU);
    ck_assert_str_eq(TFE_TensorHandleBackingDeviceName(handle, status), CPU);
    TFE_TensorDebugInfo *info = TFE_TensorHandleTensorDebugInfo(handle, status);
    ck_assert_int_eq(TFE_TensorDebugInfoOnDeviceNumDims(info), 1);
    ck_assert_int_eq(TFE_TensorDebugInfoOnDeviceDim(info, 0), 5000);
    TFE_DeleteTensorDebugInfo(info);

    assert_handle_filled(keep(TFE_TensorHandleCopySharingTensor(handle, status)), 5000, 0);
    assert_handle_filled(keep(TFE_TensorHandleCopyToDevice(handle, eager_context, "CPU:0", status)),
                         5000, 0);
    ck_assert_ptr_null(TFE_TensorHandleCopyToDevice(handle, eager_context, "GPU:0", status));
    assert_status(status, TF_INVALID_ARGUMENT, "GPU:0");
    ck_assert_int_eq(TFE_TensorHandleNumDims(NULL, status), -1);
    assert_status(status, TF_INVALID_ARGUMENT, "Invalid handle");
}
END_TEST

static void count_call(void *data, size_t length, void *count) {
    (void)data;
    (void)length;
    ++*(int *)count;
}

START_TEST(the_deallocator_waits_for_the_last_handle) {
    static alignas(64) float data[2] = {1, 2};
    int calls = 0;
    TF_Tensor *tensor = TF_NewTensor(TF_FLOAT, DIMS(2), data, sizeof data, count_call, &calls);
    TFE_TensorHandle *handle = TFE_NewTensorHandle(tensor, status);
    TF_DeleteTensor(tensor);
    data[1] = 5;
    TFE_Op *op = op_on("AddV2", INPUTS(handle, handle));
    TFE_DeleteTensorHandle(handle);
    ck_assert_int_eq(calls, 0);
    TFE_TensorHandle *sum = must_execute(op);
    ck_assert_int_eq(calls, 1);
    assert_handle_holds(sum, FLOATS(2, 10), DIMS(2));
}
END_TEST

START_TEST(lists_give_their_lengths_and_types) {
    TFE_Op *op = op_on("ConcatV2", NULL);
    ck_assert_int_eq(TFE_OpGetInputLength(op, "values", status), -1);
    assert_status(status, TF_NOT_FOUND, "N");
    TFE_TensorHandle *axis = handle_of(make_int32(1));
    TFE_OpAddInputList(op, INPUTS(matrix(), matrix()), 2, status);
    TFE_OpAddInput(op, axis, status);
    ck_assert_int_eq(TFE_OpGetInputLength(op, "values", status), 2);
    ck_assert_int_eq(TFE_OpGetInputLength(op, "axis", status), 1);
    ck_assert_int_eq(TFE_OpGetInputLength(op, "other", status), -1);
    assert_status(status, TF_INVALID_ARGUMENT, "other");
    ck_assert_int_eq(TFE_OpGetFlatInputCount(op, status), 3);
    ck_assert_ptr_eq(TFE_OpGetFlatInput(op, 2, status), axis);
    assert_handle_holds(must_execute(op), FLOATS(1, 2, 1, 2, 3, 4, 3, 4), DIMS(2, 4));

    op = op_on("IdentityN", NULL);
    TFE_OpAddInputList(op, INPUTS(matrix(), axis), 2, status);
    ck_assert_int_eq(TFE_OpGetOutputLength(op, "output", status), 2);
    TFE_TensorHandle *results[3];
    int count = 3;
    TFE_Execute(op, results, &count, status);
    assert_ok(status);
    ck_assert_int_eq(count, 2);
    ck_assert_int_eq(TFE_TensorHandleDataType(keep(results[0])), TF_FLOAT);
    ck_assert_int_eq(TFE_TensorHandleDataType(keep(results[1])), TF_INT32);
    TFE_DeleteOp(op);
}
END_TEST

START_TEST(a_list_may_be_given_one_by_one) {
    TFE_Op *op = op_on("AddN", INPUTS(scalar(1), scalar(2), scalar(4)));
    TFE_OpSetAttrInt(op, "N", 3);
    TFE_OpSetAttrType(op, "T", TF_FLOAT);
    assert_handle_holds(must_execute(op), FLOATS(7), SCALAR);

    op = op_on("Neg", NULL);
    TFE_OpAddInputList(op, INPUTS(scalar(1)), 1, status);
    assert_status(status, TF_INVALID_ARGUMENT, "list");
    TFE_DeleteOp(op);
}
END_TEST

START_TEST(attributes_of_each_kind_arrive) {
    TFE_Op *op = op_on("LeakyRelu", INPUTS(scalar(-8)));
    TFE_OpSetAttrFloat(op, "alpha", 0.5F);
    TFE_OpSetAttrFloat(op, "alpha", 0.25F);
    assert_handle_holds(must_execute(op), FLOATS(-4), SCALAR);

    op = op_on("MaxPool", INPUTS(handle_of(make_floats(FLOATS(1, 4, 3, 2), DIMS(1, 2, 2, 1)))));
    TFE_OpSetAttrIntList(op, "ksize", DIMS(1, 2, 2, 1));
    TFE_OpSetAttrIntList(op, "strides", DIMS(1, 1, 1, 1));
    TFE_OpSetAttrIntList(op, "explicit_paddings", NULL, 0);
    TFE_OpSetAttrString(op, "padding", "VALID", 5);
    assert_handle_holds(must_execute(op), FLOATS(4), DIMS(1, 1, 1, 1));

    op = op_on("Bucketize", INPUTS(scalar(2.5F)));
    TFE_OpSetAttrFloatList(op, "boundaries", FLOATS(1, 2, 3), 3);
    op = op_on("Cast", INPUTS(must_execute(op)));
    TFE_OpSetAttrValueProto(op, "DstT", "\xff", 1, status);
    assert_status(status, TF_INVALID_ARGUMENT, "AttrValue");
    TFE_OpSetAttrValueProto(op, "DstT", "\x30\x01", 2, status); // type: DT_FLOAT
    assert_handle_holds(must_execute(op), FLOATS(2), SCALAR);

    TF_Tensor *value = make_floats(FLOATS(6, 7), DIMS(2));
    op = op_on("Const", NULL);
    TFE_OpSetAttrTensor(op, "value", value, status);
    TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
    TF_DeleteTensor(value);
    op = op_on("EnsureShape", INPUTS(must_execute(op)));
    TFE_OpSetAttrShape(op, "shape", DIMS(-1), status);
    assert_handle_holds(must_execute(op), FLOATS(6, 7), DIMS(2));
}
END_TEST

START_TEST(an_op_tells_its_attributes_types) {
    unsigned char is_list = 1;
    TFE_Op *op = op_on("Conv2D", NULL);
    ck_assert_int_eq(TFE_OpGetAttrType(op, "padding", &is_list, status), TF_ATTR_STRING);
    ck_assert_int_eq(is_list, 0);
    ck_assert_int_eq(TFE_OpGetAttrType(op, "strides", &is_list, status), TF_ATTR_INT);
    ck_assert_int_eq(is_list, 1);
    TFE_OpGetAttrType(op, "absent", &is_list, status);
    assert_status(status, TF_INVALID_ARGUMENT, "absent");
    TFE_DeleteOp(op);
    ck_assert_int_eq(TFE_OpNameGetAttrType(eager_context, "Case", "branches", &is_list, status),
                     TF_ATTR_FUNC);
    ck_assert_int_eq(is_list, 1);
}
END_TEST

START_TEST(strings_pass_through) {
    static char long_text[5000];
    memset(long_text, 'x', sizeof long_text - 1);
    TF_Tensor *expected = make_strings((const char *[]){"", _i ? long_text : "short"}, DIMS(2));
    TFE_TensorHandle *input = keep(TFE_NewTensorHandle(expected, status));
    TF_Tensor *actual =
        TFE_TensorHandleResolve(must_execute(op_on("Identity", INPUTS(input))), status);
    assert_same_tensor(actual, expected);
    TF_DeleteTensor(actual);
    TF_DeleteTensor(expected);
}
END_TEST

// C++ wrappers print every tensor in this way.
START_TEST(complex_tensors_can_be_formatted) {
    TFE_Op *op = op_on("StringFormat", NULL);
    TFE_OpAddInputList(op,
                       INPUTS(handle_of(make_tensor(TF_COMPLEX64, NULL, DIMS(2, 3))),
                              handle_of(make_tensor(TF_COMPLEX64, NULL, DIMS(2))),
                              handle_of(make_tensor(TF_COMPLEX128, NULL, SCALAR))),
                       3, status);
    TFE_OpSetAttrString(op, "template", "%s %s %s", 8);
    TF_Tensor *text = TFE_TensorHandleResolve(must_execute(op), status);
    ck_assert_str_eq(TF_StringGetDataPointer(TF_TensorData(text)), "[? ? ?...] [? ?] ?");
    TF_DeleteTensor(text);
}
END_TEST

START_TEST(errors_come_from_the_call_that_caused_them) {
    ck_assert_ptr_null(TFE_NewOp(eager_context, "Misspelt", status));
    assert_status(status, TF_NOT_FOUND, "Misspelt");
    try_execute(op_on("MatMul", INPUTS(matrix(), handle_of(make_floats(NULL, DIMS(3, 3))))));
    assert_status(status, TF_INVALID_ARGUMENT, "");
    try_execute(op_on("AddV2", INPUTS(matrix(), handle_of(make_int32(1)))));
    assert_status(status, TF_INVALID_ARGUMENT, "int32");
    try_execute(op_on("AddV2", INPUTS(matrix())));
    assert_status(status, TF_INVALID_ARGUMENT, "2 inputs");
    try_execute(op_on("Div", INPUTS(handle_of(make_int32(1)), handle_of(make_int32(0)))));
    assert_status(status, TF_INVALID_ARGUMENT, "zero");
    try_execute(op_on("Unique", INPUTS(filled(3, 1))));
    assert_status(status, TF_INVALID_ARGUMENT, "2 outputs");
    assert_handle_holds(must_execute(op_on("Neg", INPUTS(scalar(1)))), FLOATS(-1), SCALAR);
}
END_TEST

START_TEST(an_op_is_used_again) {
    TFE_Op *op = op_on("Neg", INPUTS(scalar(1)));
    ck_assert_ptr_eq(TFE_OpGetContext(op, status), eager_context);
    ck_assert_str_eq(TFE_OpGetDevice(op, status), "");
    TFE_TensorHandle *result = NULL;
    TFE_Execute(op, &result, &(int){1}, status);
    ck_assert_str_eq(TFE_OpGetDevice(op, status), CPU);
    ck_assert_int_eq(TFE_OpGetFlatInputCount(op, status), 0);
    TFE_OpAddInput(op, keep(result), status);
    TFE_Execute(op, &result, &(int){1}, status);
    assert_handle_holds(keep(result), FLOATS(1), SCALAR);

    TFE_OpReset(op, "Square", "/cpu:0", status);
    ck_assert_str_eq(TFE_OpGetName(op, status), "Square");
    ck_assert_str_eq(TFE_OpGetDevice(op, status), "/device:CPU:0");
    TFE_OpSetDevice(op, "/nonsense", status);
    assert_status(status, TF_INVALID_ARGUMENT, "nonsense");
    TFE_OpSetDevice(op, CPU, status);
    ck_assert_str_eq(TFE_OpGetDevice(op, status), CPU);
    TFE_OpAddInput(op, scalar(3), status);
    assert_handle_holds(must_execute(op), FLOATS(9), SCALAR);
}
END_TEST

START_TEST(variables_keep_their_values) {
    const char *name = _i ? "weights" : NULL;
    TFE_TensorHandle *variable = must_execute(variable_op(name));
    ck_assert_int_eq(TFE_TensorHandleDataType(variable), TF_RESOURCE);
    TFE_TensorHandle *initial = filled(1000, 1);
    ck_assert_ptr_null(must_execute(op_on("AssignVariableOp", INPUTS(variable, initial))));
    TFE_TensorHandle *before = must_execute(read_op(variable));
    must_execute(op_on("AssignAddVariableOp", INPUTS(variable, filled(1000, 2))));
    assert_handle_filled(must_execute(read_op(variable)), 1000, 3);
    assert_handle_filled(before, 1000, 1);
    assert_handle_filled(initial, 1000, 1);

    TFE_TensorHandle *again = try_execute(read_op(must_execute(variable_op(name))));
    if (name)
        assert_handle_filled(again, 1000, 3);
    else if (on_tfd()) // libtensorflow does not notice that it has no value
        assert_status(status, TF_FAILED_PRECONDITION, "");
}
END_TEST

START_TEST(a_table_keeps_its_entries) {
    TFE_Op *op = op_on("MutableHashTableV2", NULL);
    TFE_OpSetAttrType(op, "key_dtype", TF_STRING);
    TFE_OpSetAttrType(op, "value_dtype", TF_FLOAT);
    TFE_TensorHandle *table = must_execute(op);
    TFE_TensorHandle *key = handle_of(make_strings((const char *[]){"b"}, SCALAR));
    TFE_TensorHandle *keys = handle_of(make_strings((const char *[]){"a", "b"}, DIMS(2)));
    must_execute(op_on("LookupTableInsertV2", INPUTS(table, key, scalar(5))));
    assert_handle_holds(must_execute(op_on("LookupTableFindV2", INPUTS(table, keys, scalar(-1)))),
                        FLOATS(-1, 5), DIMS(2));
}
END_TEST

START_TEST(a_registered_op_runs) {
    register_float_op("Twice", compute_twice);
    assert_handle_holds(must_execute(op_on("Twice", INPUTS(matrix()))), FLOATS(2, 4, 6, 8),
                        DIMS(2, 2));
    assert_handle_filled(must_execute(op_on("Twice", INPUTS(filled(5000, 3)))), 5000, 6);
}
END_TEST

// Axes and sizes steer a kernel, and a plan that is used again must not have kept the old ones.
START_TEST(a_repeated_op_follows_its_inputs) {
    assert_handle_holds(must_execute(op_on("Sum", INPUTS(matrix(), handle_of(make_int32(0))))),
                        FLOATS(4, 6), DIMS(2));
    assert_handle_holds(must_execute(op_on("Sum", INPUTS(matrix(), handle_of(make_int32(1))))),
                        FLOATS(3, 7), DIMS(2));
    assert_handle_filled(filled(3, 1), 3, 1);
    assert_handle_filled(filled(4, 2), 4, 2);
}
END_TEST

START_TEST(a_list_is_a_value) {
    TFE_TensorHandle *any = handle_of(make_int32(-1));
    TFE_Op *op = op_on("EmptyTensorList", INPUTS(any, any));
    TFE_OpSetAttrType(op, "element_dtype", TF_FLOAT);
    TFE_TensorHandle *one =
        must_execute(op_on("TensorListPushBack", INPUTS(must_execute(op), scalar(4))));
    TFE_TensorHandle *lists[] = {one,
                                 must_execute(op_on("TensorListPushBack", INPUTS(one, scalar(5))))};
    for (int i = 0; i < 2; i++) {
        op = op_on("TensorListStack", INPUTS(lists[i], any));
        TFE_OpSetAttrType(op, "element_dtype", TF_FLOAT);
        assert_handle_holds(must_execute(op), FLOATS(4, 5), DIMS(i + 1));
    }
}
END_TEST

static TF_Tensor *draw(void) {
    TFE_Op *op =
        op_on("RandomUniform", INPUTS(handle_of(make_tensor(TF_INT32, &(int){1}, DIMS(1)))));
    TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
    TFE_OpSetAttrInt(op, "seed", 7);
    return TFE_TensorHandleResolve(must_execute(op), status);
}

START_TEST(a_seeded_op_goes_on_until_the_caches_are_cleared) {
    TF_Tensor *first = draw(), *second = draw();
    TFE_ContextClearCaches(eager_context);
    TF_Tensor *third = draw();
    ck_assert_mem_ne(TF_TensorData(first), TF_TensorData(second), sizeof(float));
    assert_same_tensor(third, first);
    TF_DeleteTensor(first);
    TF_DeleteTensor(second);
    TF_DeleteTensor(third);
}
END_TEST

START_TEST(a_function_runs_by_name_until_it_is_removed) {
    add_unary_function("f", "Neg");
    add_unary_function("f", "Neg");
    assert_ok(status);
    add_unary_function("f", "Square");
    assert_status(status, TF_INVALID_ARGUMENT, "differ");
    ck_assert(!TFE_ContextHasFunction(eager_context, "Neg"));
    for (int i = 0; i < 2; i++) {
        ck_assert(TFE_ContextHasFunction(eager_context, "f"));
        assert_handle_holds(must_execute(op_on("f", INPUTS(scalar(3)))), FLOATS(-3), SCALAR);
        TFE_ContextRemoveFunction(eager_context, "f", status);
        assert_ok(status);
    }
    ck_assert(!TFE_ContextHasFunction(eager_context, "f"));
    TFE_ContextRemoveFunction(eager_context, "f", status);
    assert_status(status, TF_INVALID_ARGUMENT, "'f'");
    add_unary_function("f", "Square");
    assert_handle_holds(must_execute(op_on("f", INPUTS(scalar(3)))), FLOATS(9), SCALAR);
    TFE_ContextAddFunctionDef(eager_context, "\xff\xff", 2, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
}
END_TEST

static TFE_TensorHandle *call(TFE_Op *op, float argument) {
    TFE_OpAddInputList(op, INPUTS(scalar(argument)), 1, status);
    TFE_OpSetAttrTypeList(op, "Tout", &(TF_DataType){TF_FLOAT}, 1);
    return must_execute(op);
}

START_TEST(functions_run_through_call_ops) {
    add_unary_function("negate", "Neg");
    add_unary_function("square", "Square");
    TFE_Op *negate = op_on("negate", NULL), *square = op_on("square", NULL);
    TFE_Op *op = op_on("If", INPUTS(handle_of(make_int32(0))));
    TFE_OpSetAttrFunction(op, "then_branch", negate);
    TFE_OpSetAttrFunctionName(op, "else_branch", "square", 6);
    assert_handle_holds(call(op, 3), FLOATS(9), SCALAR);

    op = op_on("Case", INPUTS(handle_of(make_int32(1))));
    TFE_OpSetAttrFunctionList(op, "branches", (const TFE_Op *[]){square, negate}, 2);
    TFE_OpSetAttrShapeList(op, "output_shapes", (const int64_t *[]){NULL}, &(int){0}, 1, status);
    assert_handle_holds(call(op, 3), FLOATS(-3), SCALAR);
    TFE_DeleteOp(negate);
    TFE_DeleteOp(square);
}
END_TEST

START_TEST(a_manager_that_is_not_cancelled_changes_nothing) {
    TFE_CancellationManager *manager = TFE_NewCancellationManager();
    TFE_Op *op = op_on("Neg", INPUTS(scalar(1)));
    TFE_OpSetCancellationManager(op, manager, status);
    assert_handle_holds(must_execute(op), FLOATS(-1), SCALAR);
    ck_assert(!TFE_CancellationManagerIsCancelled(manager));
    TFE_DeleteCancellationManager(manager);
}
END_TEST

static void check_devices(TF_DeviceList *list) {
    assert_ok(status);
    ck_assert_int_eq(TF_DeviceListCount(list), 1);
    ck_assert_str_eq(TF_DeviceListName(list, 0, status), CPU);
    ck_assert_str_eq(TF_DeviceListType(list, 0, status), "CPU");
    ck_assert_int_eq(TF_DeviceListMemoryBytes(list, 0, status), 256 << 20);
    ck_assert_uint_ne(TF_DeviceListIncarnation(list, 0, status), 0);
    ck_assert_ptr_null(TF_DeviceListName(list, 1, status));
    assert_status(status, TF_INVALID_ARGUMENT, "");
    TF_DeleteDeviceList(list);
}

START_TEST(there_is_one_device) {
    check_devices(TFE_ContextListDevices(eager_context, status));
    TF_Graph *graph = TF_NewGraph();
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_Session *session = TF_NewSession(graph, options, status);
    check_devices(TF_SessionListDevices(session, status));
    TF_DeleteSession(session, status);
    TF_DeleteSessionOptions(options);
    TF_DeleteGraph(graph);

    ck_assert_int_eq(TFE_ContextGetDevicePlacementPolicy(eager_context),
                     TFE_DEVICE_PLACEMENT_SILENT);
    TFE_ContextSetThreadLocalDevicePlacementPolicy(eager_context, TFE_DEVICE_PLACEMENT_WARN);
    ck_assert_int_eq(TFE_ContextGetDevicePlacementPolicy(eager_context), TFE_DEVICE_PLACEMENT_WARN);
    TFE_ContextSetServerDef(eager_context, 0, "\xff", 1, status);
    ck_assert_int_eq(TF_GetCode(status), on_tfd() ? TF_UNIMPLEMENTED : TF_INVALID_ARGUMENT);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("eager");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, setup, eager_teardown);
    tcase_add_test(tcase, a_result_feeds_the_next_op);
    tcase_add_loop_test(tcase, a_handle_knows_its_type_shape_and_device, 0, 2);
    tcase_add_test(tcase, the_deallocator_waits_for_the_last_handle);
    tcase_add_test(tcase, lists_give_their_lengths_and_types);
    tcase_add_test(tcase, a_list_may_be_given_one_by_one);
    tcase_add_test(tcase, attributes_of_each_kind_arrive);
    tcase_add_test(tcase, an_op_tells_its_attributes_types);
    tcase_add_loop_test(tcase, strings_pass_through, 0, 2);
    tcase_add_test(tcase, complex_tensors_can_be_formatted);
    tcase_add_test(tcase, errors_come_from_the_call_that_caused_them);
    tcase_add_test(tcase, an_op_is_used_again);
    tcase_add_loop_test(tcase, variables_keep_their_values, 0, 2);
    tcase_add_test(tcase, a_table_keeps_its_entries);
    tcase_add_test(tcase, a_registered_op_runs);
    tcase_add_test(tcase, a_repeated_op_follows_its_inputs);
    tcase_add_test(tcase, a_list_is_a_value);
    tcase_add_test(tcase, a_seeded_op_goes_on_until_the_caches_are_cleared);
    tcase_add_test(tcase, a_function_runs_by_name_until_it_is_removed);
    tcase_add_test(tcase, functions_run_through_call_ops);
    tcase_add_test(tcase, a_manager_that_is_not_cancelled_changes_nothing);
    tcase_add_test(tcase, there_is_one_device);
    Suite *suite = suite_create("eager");
    suite_add_tcase(suite, tcase);
    return suite;
}
