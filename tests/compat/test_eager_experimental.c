// eager/c_api_experimental.h, apart from cancellation.
#include <pthread.h>

#include "support/building.h"
#include "support/eager.h"
#include "support/suite.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_experimental.h"

#define DEVICE "/job:localhost/replica:0/task:0/device:CPU:0"

static bool thread_is_async(void) {
    TFE_Executor *executor = TFE_ContextGetExecutorForThread(eager_context);
    bool is_async = TFE_ExecutorIsAsync(executor);
    TFE_DeleteExecutor(executor);
    return is_async;
}

static void *note_whether_async(void *is_async) {
    *(bool *)is_async = thread_is_async();
    return NULL;
}

START_TEST(an_executor_belongs_to_one_thread) {
    TFE_Executor *old = TFE_ContextGetExecutorForThread(eager_context);
    TFE_Executor *executor = TFE_NewExecutor(true, true, 0);
    TFE_ContextSetExecutorForThread(eager_context, executor);
    pthread_t other;
    bool other_is_async = true;
    ck_assert_int_eq(pthread_create(&other, NULL, note_whether_async, &other_is_async), 0);
    ck_assert_int_eq(pthread_join(other, NULL), 0);
    ck_assert(thread_is_async() && !other_is_async);

    TFE_TensorHandle *result = filled(3, 2);
    TFE_ExecutorWaitForAllPendingNodes(executor, status);
    assert_ok(status);
    TFE_ContextAsyncWait(eager_context, status);
    assert_ok(status);
    assert_handle_filled(result, 3, 2);
    TFE_ExecutorClearError(executor);
    TFE_ContextSetExecutorForThread(eager_context, old);
    ck_assert(!thread_is_async());
    TFE_DeleteExecutor(executor);
    TFE_DeleteExecutor(old);
}

static void count_call(void *data, size_t length, void *calls) {
    (void)data, (void)length;
    ++*(int *)calls;
}

START_TEST(a_handle_takes_memory_as_it_is) {
    _Alignas(64) float data[] = {1, 2};
    int calls = 0;
    TFE_TensorHandle *handle = TFE_NewTensorHandleFromDeviceMemory(
        eager_context, DEVICE, TF_FLOAT, DIMS(2), data, sizeof data, count_call, &calls, status);
    assert_ok(status);
    ck_assert_ptr_eq(TFE_TensorHandleDevicePointer(handle, status), data);
    assert_handle_holds(must_execute(op_on("Neg", INPUTS(handle))), FLOATS(-1, -2), DIMS(2));
    ck_assert_int_eq(calls, 0);
    TFE_DeleteTensorHandle(handle);
    ck_assert_int_eq(calls, 1);

    ck_assert_ptr_null(TFE_NewTensorHandleFromDeviceMemory(eager_context, "/device:GPU:0", TF_FLOAT,
                                                           DIMS(2), data, sizeof data, count_call,
                                                           &calls, status));
    assert_status(status, TF_INVALID_ARGUMENT, "GPU");
    ck_assert_int_eq(calls, 2);
}

START_TEST(a_large_result_has_an_address) {
    TFE_TensorHandle *handle = filled(1000, 7);
    const float *values = TFE_TensorHandleDevicePointer(handle, status);
    ck_assert_float_eq(values[999], 7);
    ck_assert_ptr_eq(TFE_TensorHandleDevicePointer(handle, status), values);
    ck_assert_uint_eq(TFE_TensorHandleDeviceMemorySize(handle, status), 4000);
    ck_assert_str_eq(TFE_TensorHandleDeviceType(handle, status), "CPU");
    ck_assert_int_eq(TFE_TensorHandleDeviceID(handle, status), 0);
    TFE_TensorHandleGetStatus(handle, status);
    assert_ok(status);
}

START_TEST(handles_come_from_scalars_and_host_tensors) {
    assert_handle_holds(keep(TFE_NewTensorHandleFromScalar(TF_FLOAT, &(float){4}, 4, status)),
                        FLOATS(4), SCALAR);
    TF_Tensor *tensor = TFE_AllocateHostTensor(eager_context, TF_FLOAT, DIMS(2), status);
    ck_assert_uint_eq(TF_TensorByteSize(tensor), 8);
    memcpy(TF_TensorData(tensor), FLOATS(5, 6), 8);
    assert_handle_holds(keep(TFE_NewTensorHandleFromTensor(eager_context, tensor, status)),
                        FLOATS(5, 6), DIMS(2));
    TF_DeleteTensor(tensor);
}

START_TEST(attributes_pass_to_an_op_that_lacks_them) {
    TFE_TensorHandle *x = handle_of(make_floats(FLOATS(1, 2), DIMS(1, 2)));
    TFE_Op *source = op_on("MatMul", NULL), *op = op_on("MatMul", INPUTS(x, x));
    TFE_OpSetAttrBool(source, "transpose_a", 1);
    TFE_OpSetAttrBool(source, "transpose_b", 1);
    TFE_OpSetAttrBool(op, "transpose_a", 0);
    TFE_OpAddAttrs(op, TFE_OpGetAttrs(source));
    assert_handle_holds(must_execute(op), FLOATS(5), DIMS(1, 1));

    TF_Buffer *attrs = TF_NewBuffer();
    TFE_OpAttrsSerialize(TFE_OpGetAttrs(source), attrs, status);
    ck_assert_mem_eq(attrs->data, "\x0a\x06MatMul\x12", 9);
    assert_holds(attrs, PROTO("transpose_b\x12\x02\x28\x01"));
    TFE_DeleteOp(source);
}

START_TEST(a_context_gives_back_its_functions_and_its_address) {
    add_unary_function("Negate", "Neg");
    TF_Buffer *definition = TF_NewBuffer(), *address = TF_NewBuffer();
    TFE_ContextGetFunctionDef(eager_context, "Absent", definition, status);
    assert_status(status, TF_NOT_FOUND, "Absent");
    TFE_ContextGetFunctionDef(eager_context, "Negate", definition, status);
    assert_holds(definition, PROTO("\x12\x03Neg"));
    TF_Function *function = TFE_ContextGetFunction(eager_context, "Negate", status);
    ck_assert_str_eq(TF_FunctionName(function), "Negate");
    TF_DeleteFunction(function);
    TFE_HostAddressSpace(eager_context, address);
    assert_bytes(address, PROTO("/job:localhost/replica:0/task:0"));
    ck_assert_uint_eq(TFE_GetContextId(eager_context), 0);
}

START_TEST(each_choice_of_labels_has_its_own_cell) {
    TFE_MonitoringCounter2 *counter = TFE_MonitoringNewCounter2("/calls", status, "", "a", "b");
    TFE_MonitoringCounterCellIncrementBy(TFE_MonitoringGetCellCounter2(counter, "x", "yz"), 2);
    TFE_MonitoringCounterCellIncrementBy(TFE_MonitoringGetCellCounter2(counter, "xy", "z"), 10);
    TFE_MonitoringCounterCell *cell = TFE_MonitoringGetCellCounter2(counter, "x", "yz");
    TFE_MonitoringCounterCellIncrementBy(cell, 3);
    ck_assert_int_eq(TFE_MonitoringCounterCellValue(cell), 5);
    TFE_MonitoringDeleteCounter2(counter);
    TFE_MonitoringDeleteCounter0(TFE_MonitoringNewCounter0("/calls", status, ""));
    assert_ok(status);
}

START_TEST(a_gauge_has_its_last_value) {
    TFE_MonitoringIntGauge1 *number = TFE_MonitoringNewIntGauge1("/number", status, "", "a");
    TFE_MonitoringIntGaugeCellSet(TFE_MonitoringGetCellIntGauge1(number, "x"), 4);
    TFE_MonitoringIntGaugeCellSet(TFE_MonitoringGetCellIntGauge1(number, "x"), -7);
    ck_assert_int_eq(TFE_MonitoringIntGaugeCellValue(TFE_MonitoringGetCellIntGauge1(number, "x")),
                     -7);
    TFE_MonitoringDeleteIntGauge1(number);

    TFE_MonitoringBoolGauge0 *flag = TFE_MonitoringNewBoolGauge0("/flag", status, "");
    ck_assert(!TFE_MonitoringBoolGaugeCellValue(TFE_MonitoringGetCellBoolGauge0(flag)));
    TFE_MonitoringBoolGaugeCellSet(TFE_MonitoringGetCellBoolGauge0(flag), true);
    ck_assert(TFE_MonitoringBoolGaugeCellValue(TFE_MonitoringGetCellBoolGauge0(flag)));
    TFE_MonitoringDeleteBoolGauge0(flag);

    TFE_MonitoringStringGauge0 *text = TFE_MonitoringNewStringGauge0("/text", status, "");
    TF_Buffer *value = TF_NewBuffer();
    TFE_MonitoringStringGaugeCellSet(TFE_MonitoringGetCellStringGauge0(text), "ready");
    TFE_MonitoringStringGaugeCellValue(TFE_MonitoringGetCellStringGauge0(text), value);
    assert_bytes(value, PROTO("ready"));
    TFE_MonitoringDeleteStringGauge0(text);
}

START_TEST(a_sampler_gives_a_histogram) {
    TFE_MonitoringBuckets *buckets = TFE_MonitoringNewExponentialBuckets(1, 2, 3);
    TFE_MonitoringSampler0 *sampler = TFE_MonitoringNewSampler0("/sizes", buckets, status, "");
    TFE_MonitoringDeleteBuckets(buckets);
    const double samples[] = {0.5, 2, 3, 100};
    for (size_t i = 0; i < 4; i++)
        TFE_MonitoringSamplerCellAdd(TFE_MonitoringGetCellSampler0(sampler), samples[i]);
    const TF_Buffer parts[] = {{(const double[]){105.5}, 8},
                               {(const double[]){1, 2, 4}, 24},
                               {(const double[]){1, 0, 2, 1}, 32}};
    for (size_t i = 0; i < 3; i++) {
        TF_Buffer *histogram = TF_NewBuffer();
        TFE_MonitoringSamplerCellValue(TFE_MonitoringGetCellSampler0(sampler), histogram);
        assert_holds(histogram, &parts[i]);
    }
    TFE_MonitoringDeleteSampler0(sampler);
}

START_TEST(a_context_takes_its_options) {
    TFE_ContextOptions *options = TFE_NewContextOptions();
    TFE_ContextOptionsSetConfig(options, "\xff", 1, status);
    assert_status(status, TF_INVALID_ARGUMENT, "ConfigProto");
    TF_SetStatus(status, TF_OK, "");
    TFE_ContextOptionsSetConfig(options, "\x32\x02\x20\x01", 4, status); // the GPU's allow_growth
    TFE_ContextOptionsSetAsync(options, 1);
    TFE_ContextOptionsSetDevicePlacementPolicy(options, TFE_DEVICE_PLACEMENT_WARN);
    TFE_DeleteContext(eager_context);
    eager_context = TFE_NewContext(options, status);
    assert_ok(status);
    TFE_DeleteContextOptions(options);
    ck_assert(thread_is_async());
    ck_assert_int_eq(TFE_ContextGetDevicePlacementPolicy(eager_context), TFE_DEVICE_PLACEMENT_WARN);
    TFE_ContextSetLogDevicePlacement(eager_context, 0, status);
    assert_ok(status);
    TFE_ContextStartStep(eager_context);
    assert_handle_filled(filled(2, 3), 2, 3);
    TFE_ContextEndStep(eager_context);
}

START_TEST(lists_of_strings_and_of_flags_are_kept) {
    TFE_Op *op = op_on("NoOp", NULL);
    TFE_OpSetAttrStringList(op, "_words", (const void *[]){"a\0b", "cut"}, (size_t[]){3, 1}, 2);
    TFE_OpSetAttrBoolList(op, "_flags", (unsigned char[]){1, 0, 1}, 3);
    const TF_Buffer *values[] = {PROTO("_words\x12\x0a\x0a\x08\x12\x03"
                                       "a\0b\x12\x01"
                                       "c"),
                                 PROTO("_flags\x12\x07\x0a\x05\x2a\x03\x01\x00\x01")};
    for (int i = 0; i < 2; i++) {
        TF_Buffer *attrs = TF_NewBuffer();
        TFE_OpAttrsSerialize(TFE_OpGetAttrs(op), attrs, status);
        assert_holds(attrs, values[i]);
    }
    TFE_DeleteOp(op);
}

// Generated C++ wrappers set every attribute after the inputs, with defaults for the types.
START_TEST(a_wrappers_default_types_yield_to_the_inputs) {
    TFE_TensorHandle *shape = handle_of(make_tensor(TF_INT64, (int64_t[]){1, 2}, DIMS(2)));
    TFE_Op *op = op_on("Reshape", INPUTS(filled(2, 3), shape));
    TFE_OpSetAttrType(op, "Tshape", TF_INT32);
    assert_handle_holds(must_execute(op), FLOATS(3, 3), DIMS(1, 2));
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("eager experimental");
    tcase_add_checked_fixture(tcase, building_setup, building_teardown);
    tcase_add_checked_fixture(tcase, eager_setup, eager_teardown);
    tcase_add_test(tcase, an_executor_belongs_to_one_thread);
    tcase_add_test(tcase, a_wrappers_default_types_yield_to_the_inputs);
    tcase_add_test(tcase, lists_of_strings_and_of_flags_are_kept);
    tcase_add_test(tcase, a_context_takes_its_options);
    tcase_add_test(tcase, a_handle_takes_memory_as_it_is);
    tcase_add_test(tcase, a_large_result_has_an_address);
    tcase_add_test(tcase, handles_come_from_scalars_and_host_tensors);
    tcase_add_test(tcase, attributes_pass_to_an_op_that_lacks_them);
    tcase_add_test(tcase, a_context_gives_back_its_functions_and_its_address);
    tcase_add_test(tcase, each_choice_of_labels_has_its_own_cell);
    tcase_add_test(tcase, a_gauge_has_its_last_value);
    tcase_add_test(tcase, a_sampler_gives_a_histogram);
    Suite *suite = suite_create("eager experimental");
    suite_add_tcase(suite, tcase);
    return suite;
}
