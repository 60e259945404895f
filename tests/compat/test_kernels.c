// kernels.h.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "support/custom.h"
#include "support/daemon.h"
#include "support/reference.h"
#include "support/suite.h"

static TF_Status *status;
static TestModel model;
static atomic_int created, computed, deleted;

static void setup(void) {
    status = TF_NewStatus();
}

static void teardown(void) {
    if (model.session)
        close_test_model(&model);
    TF_DeleteStatus(status);
}

static void close_model(void) {
    close_test_model(&model);
    model.session = NULL;
}

static void assert_view(TF_StringView view, const char *text) {
    ck_assert_uint_eq(view.len, strlen(text));
    ck_assert_mem_eq(view.data, text, view.len);
}

static TF_KernelBuilder *cpu_kernel(const char *op, ComputeFunction *compute) {
    return TF_NewKernelBuilder(op, "CPU", NULL, compute, NULL);
}

// Lifetime

static void *create_counted(TF_OpKernelConstruction *construction) {
    (void)construction;
    created++;
    return &created;
}

static void compute_counted(void *kernel, TF_OpKernelContext *context) {
    ck_assert_ptr_eq(kernel, &created);
    computed++;
    compute_scaled(context, 2);
}

static void delete_counted(void *kernel) {
    ck_assert_ptr_eq(kernel, &created);
    deleted++;
}

static void register_counted(void *(*create)(TF_OpKernelConstruction *construction)) {
    TF_OpDefinitionBuilder *op = new_op("Twice", "", "x: float", "y: float", infer_same_shape);
    TF_OpDefinitionBuilderSetIsStateful(op, true);
    register_op(op);
    register_kernel(TF_NewKernelBuilder("Twice", "CPU", create, compute_counted, delete_counted));
}

START_TEST(a_kernel_lasts_as_long_as_its_session) {
    register_counted(create_counted);
    for (int session = 1; session <= 2; session++) {
        model = open_unary("Twice", TF_FLOAT);
        ck_assert_float_eq(run_scalar(&model, "y", 1), 2);
        finish_node(begin_unary(model.graph, "Neg", "z", find_output(model.graph, "y")));
        ck_assert_float_eq(run_scalar(&model, "z", 2), -4);
        ck_assert_int_eq(created, session);
        ck_assert_int_eq(deleted, session - 1);
        close_model();
        ck_assert_int_eq(deleted, session);
    }
    ck_assert_int_eq(computed, 4);
}
END_TEST

static const struct {
    const char *fetch;
    float x, y;
    int calls;
} places[] = {
    {"plain", 5, 10, 1},  {"of_constant", 0, 6, 1}, {"called", 5, 10, 1},      {"chosen", 5, 10, 1},
    {"chosen", 1, -1, 0}, {"looped", 1, 1024, 10},  {"looped", 1e3F, 1e3F, 0},
};

START_TEST(a_kernel_runs_anywhere_and_every_time) {
    register_counted(create_counted);
    model = open_test_graph("custom_ops");
    for (int run = 1; run <= 2; run++) {
        ck_assert_float_eq(run_scalar(&model, places[_i].fetch, places[_i].x), places[_i].y);
        ck_assert_int_eq(computed, run * places[_i].calls);
    }
    if (on_tfd())
        ck_assert_int_eq(created, places[_i].calls > 0);
}
END_TEST

// Failure

static void *create_failing(TF_OpKernelConstruction *construction) {
    TF_Status *failure = TF_NewStatus();
    TF_SetStatus(failure, TF_FAILED_PRECONDITION, "no licence");
    TF_OpKernelConstruction_Failure(construction, failure);
    TF_DeleteStatus(failure);
    return create_counted(construction);
}

START_TEST(creating_can_fail) {
    register_counted(create_failing);
    model = open_unary("Twice", TF_FLOAT);
    ck_assert_ptr_null(try_scalar(&model, "y", 1, status));
    assert_status(status, TF_FAILED_PRECONDITION, "no licence");
    ck_assert_int_eq(computed, 0);
    close_model();
    ck_assert_int_eq(deleted, created);
}
END_TEST

// Negative numbers fail, and 0 sets no output.
static void compute_moody(void *kernel, TF_OpKernelContext *context) {
    TF_Tensor *input = kernel_input(context, 0);
    float x = *(float *)TF_TensorData(input);
    TF_DeleteTensor(input);
    if (x > 0)
        compute_twice(kernel, context);
    if (x < 0) {
        kernel_fail(context, TF_OUT_OF_RANGE, "below zero");
        kernel_fail(context, TF_UNKNOWN, "an afterthought");
    }
}

START_TEST(computing_can_fail) {
    register_float_op("Moody", compute_moody);
    model = open_unary("Moody", TF_FLOAT);
    ck_assert_ptr_null(try_scalar(&model, "y", -1, status));
    assert_status(status, TF_OUT_OF_RANGE, "below zero");
    ck_assert_ptr_null(try_scalar(&model, "y", 0, status));
    assert_status(status, TF_INTERNAL, "output");
    ck_assert_float_eq(run_scalar(&model, "y", 1), 2);
}
END_TEST

// Choosing

static void compute_thrice(void *kernel, TF_OpKernelContext *context) {
    (void)kernel;
    compute_scaled(context, 3);
}

static void register_choice(ComputeFunction *compute, TF_DataType type, int priority,
                            const char *label) {
    TF_KernelBuilder *kernel = cpu_kernel("Scale", compute);
    TF_KernelBuilder_TypeConstraint(kernel, "T", type, status);
    assert_ok(status);
    TF_KernelBuilder_Priority(kernel, priority);
    TF_KernelBuilder_HostMemory(kernel, "x");
    if (label)
        TF_KernelBuilder_Label(kernel, label);
    register_kernel(kernel);
}

// Twice always suits, with priority 0. This is its rival, and the node's label. 0 is an error.
static const struct {
    TF_DataType type;
    int priority;
    const char *label, *node_label;
    float factor;
} rivals[] = {
    {TF_INT32, 9, NULL, NULL, 2},        {TF_FLOAT, 1, NULL, NULL, 3},
    {TF_FLOAT, -1, NULL, NULL, 2},       {TF_FLOAT, 9, "fancy", NULL, 2},
    {TF_FLOAT, -1, "fancy", "fancy", 3}, {TF_FLOAT, 0, NULL, NULL, 0},
    {TF_FLOAT, 1, NULL, "other", 0},
};

START_TEST(the_best_kernel_is_chosen) {
    register_op(new_op("Scale", "T: type", "x: T", "y: T", infer_same_shape));
    register_choice(compute_twice, TF_FLOAT, 0, NULL);
    register_choice(compute_thrice, rivals[_i].type, rivals[_i].priority, rivals[_i].label);
    register_kernel(TF_NewKernelBuilder("Scale", "GPU", NULL, compute_moody, NULL));
    TF_DeleteKernelBuilder(cpu_kernel("Scale", compute_moody));

    TF_Graph *graph = TF_NewGraph();
    TF_OperationDescription *y =
        begin_unary(graph, "Scale", "y", add_feed(graph, "x", TF_FLOAT, SCALAR));
    if (rivals[_i].node_label)
        TF_SetAttrString(y, "_kernel", rivals[_i].node_label, strlen(rivals[_i].node_label));
    finish_node(y);
    model = open_session_on(graph);
    if (rivals[_i].factor != 0) {
        ck_assert_float_eq(run_scalar(&model, "y", 1), rivals[_i].factor);
    } else {
        ck_assert_ptr_null(try_scalar(&model, "y", 1, status));
        ck_assert_int_eq(TF_GetCode(status), TF_INVALID_ARGUMENT);
    }
}
END_TEST

START_TEST(a_kernel_def_describes_a_kernel) {
    register_op(new_op("Scale", "T: type", "x: T", "y: T", infer_same_shape));
    register_choice(compute_twice, TF_FLOAT, 0, NULL);
    // op, device_type, constraint{name, allowed_values{list{type: [int32, float]}}}, priority
    const char *def = "\n\x05Scale\x12\x03"
                      "CPU\x1a\x0b\n\x01T\x12\x06\n\x04\x32\x02\x03\x01\x30\x05";
    TF_RegisterKernelBuilderWithKernelDef(def, "Thrice", cpu_kernel("Scale", compute_thrice),
                                          status);
    assert_ok(status);
    model = open_unary("Scale", TF_FLOAT);
    ck_assert_float_eq(run_scalar(&model, "y", 1), 3);
}
END_TEST

// Attributes

static void assert_attr_size(TF_OpKernelConstruction *node, const char *name, int list, int total) {
    int32_t list_size = 0, total_size = 0;
    TF_OpKernelConstruction_GetAttrSize(node, name, &list_size, &total_size, status);
    assert_ok(status);
    ck_assert_msg(list_size == list && total_size == total, "%s: %d, %d", name, list_size,
                  total_size);
}

static void check_single_attrs(TF_OpKernelConstruction *node) {
    int32_t small = 0;
    int64_t large = 0;
    float real = 0;
    TF_Bool flag = 0;
    TF_DataType type = TF_FLOAT;
    char text[8] = "-------";
    TF_OpKernelConstruction_GetAttrInt32(node, "small", &small, status);
    TF_OpKernelConstruction_GetAttrInt64(node, "large", &large, status);
    TF_OpKernelConstruction_GetAttrFloat(node, "real", &real, status);
    TF_OpKernelConstruction_GetAttrBool(node, "flag", &flag, status);
    TF_OpKernelConstruction_GetAttrType(node, "kind", &type, status);
    TF_OpKernelConstruction_GetAttrString(node, "text", text, 4, status);
    assert_ok(status);
    ck_assert(small == -7 && large == 1LL << 40 && real == 0.5F && flag && type == TF_INT8);
    ck_assert_str_eq(text, "hell---");

    TF_OpKernelConstruction_GetAttrInt32(node, "large", &small, status);
    ck_assert_int_eq(TF_GetCode(status), TF_INVALID_ARGUMENT);
    TF_OpKernelConstruction_GetAttrFloat(node, "small", &real, status);
    ck_assert_int_eq(TF_GetCode(status), TF_INVALID_ARGUMENT);
    TF_OpKernelConstruction_GetAttrInt64(node, "ints", &large, status);
    ck_assert_int_eq(TF_GetCode(status), TF_INVALID_ARGUMENT);
    TF_OpKernelConstruction_GetAttrBool(node, "absent", &flag, status);
    assert_status(status, TF_NOT_FOUND, "absent");
    ck_assert(TF_OpKernelConstruction_HasAttr(node, "flag", status));
    ck_assert(!TF_OpKernelConstruction_HasAttr(node, "absent", status));
}

static void check_list_attrs(TF_OpKernelConstruction *node) {
    int32_t smalls[3] = {0};
    int64_t larges[4] = {0};
    float reals[2] = {0};
    TF_Bool flags[2] = {1, 0};
    TF_DataType types[2] = {0};
    TF_OpKernelConstruction_GetAttrInt32List(node, "ints", smalls, 2, status);
    TF_OpKernelConstruction_GetAttrInt64List(node, "ints", larges, 4, status);
    TF_OpKernelConstruction_GetAttrFloatList(node, "reals", reals, 2, status);
    TF_OpKernelConstruction_GetAttrBoolList(node, "flags", flags, 2, status);
    TF_OpKernelConstruction_GetAttrTypeList(node, "kinds", types, 2, status);
    TF_OpKernelConstruction_GetAttrFloatList(node, "none", reals, 2, status);
    assert_ok(status);
    ck_assert(smalls[0] == 1 && smalls[1] == -2 && smalls[2] == 0);
    ck_assert(larges[0] == 1 && larges[1] == -2 && larges[2] == 3 && larges[3] == 0);
    ck_assert(reals[0] == 1.5F && reals[1] == -1 && !flags[0] && flags[1]);
    ck_assert(types[0] == TF_HALF && types[1] == TF_BOOL);
    TF_OpKernelConstruction_GetAttrFloatList(node, "ints", reals, 2, status);
    ck_assert_int_eq(TF_GetCode(status), TF_INVALID_ARGUMENT);

    char storage[5] = "", *texts[2] = {storage, storage};
    size_t lengths[2] = {0};
    TF_OpKernelConstruction_GetAttrStringList(node, "texts", texts, lengths, 2, storage, 4, status);
    ck_assert_int_eq(TF_GetCode(status), TF_INVALID_ARGUMENT);
    TF_OpKernelConstruction_GetAttrStringList(node, "texts", texts, lengths, 2, storage, 5, status);
    assert_ok(status);
    assert_view((TF_StringView){texts[0], lengths[0]}, "ab");
    assert_view((TF_StringView){texts[1], lengths[1]}, "cde");
}

static void check_message_attrs(TF_OpKernelConstruction *node) {
    TF_Tensor *tensors[3] = {0};
    TF_OpKernelConstruction_GetAttrTensor(node, "weights", &tensors[0], status);
    TF_OpKernelConstruction_GetAttrTensorList(node, "tables", &tensors[1], 2, status);
    assert_ok(status);
    for (int i = 0; i < 3; i++) {
        assert_floats(tensors[i], FLOATS(1, 2, 3), DIMS(3));
        TF_DeleteTensor(tensors[i]);
    }
    TF_Buffer *function = TF_OpKernelConstruction_GetAttrFunction(node, "callee", status);
    assert_view((TF_StringView){function->data, function->length}, "\n\x01g");
    TF_DeleteBuffer(function);
    TF_Buffer *node_def = TF_OpKernelConstruction_GetNodeDef(node, status);
    const char start[] = "\n\x01y\x12\x06Ornate";
    ck_assert_mem_eq(node_def->data, start, sizeof start - 1);
    TF_DeleteBuffer(node_def);
}

static void *create_ornate(TF_OpKernelConstruction *node) {
    assert_view(TF_OpKernelConstruction_GetName(node), "y");
    check_single_attrs(node);
    check_list_attrs(node);
    check_message_attrs(node);
    assert_attr_size(node, "small", -1, -1);
    assert_attr_size(node, "text", -1, 5);
    assert_attr_size(node, "form", -1, 2);
    assert_attr_size(node, "ints", 3, -1);
    assert_attr_size(node, "texts", 2, 5);
    assert_attr_size(node, "tables", 2, -1);
    assert_attr_size(node, "none", 0, -1);
    return create_counted(node);
}

START_TEST(a_kernel_reads_its_attributes) {
    register_op(new_op("Ornate",
                       "small: int = -7; large: int; real: float = 0.5; flag: bool = true;"
                       "kind: type = DT_INT8; text: {'hello', 'bye'} = 'hello';"
                       "form: shape = {dim {size: 1} dim {size: 2}}; ints: list(int) = [1, -2, 3];"
                       "reals: list(float) = [1.5, -1]; flags: list(bool) = [false, true];"
                       "kinds: list(type) = [DT_HALF, DT_BOOL]; none: list(float) = [];"
                       "texts: list(string) >= 2 = ['ab', 'cde']; weights: tensor;"
                       "tables: list(tensor); callee: func",
                       "x: float", "y: float", infer_same_shape));
    register_kernel(TF_NewKernelBuilder("Ornate", "CPU", create_ornate, compute_twice, NULL));
    TF_Graph *graph = TF_NewGraph();
    TF_OperationDescription *y =
        begin_unary(graph, "Ornate", "y", add_feed(graph, "x", TF_FLOAT, SCALAR));
    TF_Tensor *weights = make_floats(FLOATS(1, 2, 3), DIMS(3));
    TF_SetAttrInt(y, "large", 1LL << 40);
    TF_SetAttrTensor(y, "weights", weights, status);
    TF_SetAttrTensorList(y, "tables", (TF_Tensor *[]){weights, weights}, 2, status);
    TF_SetAttrFuncName(y, "callee", "g", 1);
    TF_DeleteTensor(weights);
    finish_node(y);
    model = open_session_on(graph);
    ck_assert_float_eq(run_scalar(&model, "y", 1), 2);
    ck_assert_int_eq(created, 1);
}
END_TEST

// Tensors

static const int64_t lengths[] = {0, 3, 300, 700001};

START_TEST(tensors_of_any_size_pass) {
    register_float_op("Twice", compute_twice);
    model = open_unary("Twice", TF_FLOAT);
    finish_node(begin_unary(model.graph, "Twice", "z", find_output(model.graph, "y")));
    TF_Tensor *x = make_tensor(TF_FLOAT, NULL, DIMS(1, lengths[_i]));
    TF_Tensor *expected = make_tensor(TF_FLOAT, NULL, DIMS(1, lengths[_i]));
    float *xs = TF_TensorData(x), *zs = TF_TensorData(expected);
    for (int run = 0; run < 3; run++) {
        for (int64_t i = 0; i < lengths[_i]; i++) {
            xs[i] = (float)(i + run);
            zs[i] = 4 * xs[i];
        }
        TF_Tensor *z = must_fetch(&model, "z", FEEDS({"x", x}));
        assert_same_tensor(z, expected);
        TF_DeleteTensor(z);
    }
    TF_DeleteTensor(expected);
    TF_DeleteTensor(x);
}
END_TEST

static void compute_swapped(void *kernel, TF_OpKernelContext *context) {
    (void)kernel;
    TF_Tensor *x = kernel_input(context, 0), *y = kernel_output(context, 0, DIMS(2));
    const TF_TString *in = TF_TensorData(x);
    TF_TString *out = TF_TensorData(y);
    for (int i = 0; i < 2; i++)
        TF_StringCopy(&out[1 - i], TF_StringGetDataPointer(&in[i]), TF_StringGetSize(&in[i]));
    TF_DeleteTensor(x);
    TF_DeleteTensor(y);
}

START_TEST(strings_pass) {
    register_op(new_op("Swap", "", "x: string", "y: string", infer_same_shape));
    register_kernel(cpu_kernel("Swap", compute_swapped));
    model = open_unary("Swap", TF_STRING);
    char *text = calloc((size_t)lengths[_i] + 1, 1);
    memset(text, 'w', (size_t)lengths[_i]);
    TF_Tensor *x = make_strings((const char *[]){text, "short"}, DIMS(2));
    TF_Tensor *expected = make_strings((const char *[]){"short", text}, DIMS(2));
    TF_Tensor *y = must_fetch(&model, "y", FEEDS({"x", x}));
    assert_same_tensor(y, expected);
    TF_DeleteTensor(x);
    TF_DeleteTensor(y);
    TF_DeleteTensor(expected);
    free(text);
}
END_TEST

static void check_surroundings(TF_OpKernelContext *context) {
    ck_assert_int_eq(TF_NumInputs(context), 3);
    ck_assert_int_eq(TF_NumOutputs(context), 3);
    ck_assert_int_eq(TF_InputDatatype(context, 2), TF_FLOAT);
    ck_assert(TF_StepId(context) == TF_GetStepId(context));
    assert_view(TF_GetOpKernelName(context), "y");
    assert_view(TF_GetDeviceName(context), "/job:localhost/replica:0/task:0/device:CPU:0");
    assert_view(TF_GetResourceMgrDefaultContainerName(context), "localhost");
    assert_view(TF_GetOpKernelRequestedInput(context, 1), "negated");
    // TensorFlow counts a CPU's memory as the device's.
    ck_assert(TF_IsHostMemoryInput(context, 0, status) == on_tfd());
    ck_assert(TF_IsHostMemoryOutput(context, 0, status) == on_tfd());
    ck_assert_ptr_null(TF_GetStream(context, status));
    ck_assert_int_eq(TF_GetCode(status), TF_FAILED_PRECONDITION);

    TF_InputRange_Args range = {TF_InputRange_Args_STRUCT_SIZE, .status = status};
    TF_InputRange(context, "rest", &range);
    ck_assert(TF_GetCode(status) == TF_OK && range.start == 1 && range.stop == 3);
    TF_InputRange(context, "absent", &range);
    assert_status(status, TF_INVALID_ARGUMENT, "absent");
    TF_Tensor *none = NULL;
    TF_GetInput(context, 3, &none, status);
    assert_status(status, TF_OUT_OF_RANGE, "out of range");
}

// Gives its first input, a temporary, and its second input plus one.
static void compute_three_ways(void *kernel, TF_OpKernelContext *context) {
    (void)kernel;
    check_surroundings(context);
    TF_Tensor *first = kernel_input(context, 0), *second = kernel_input(context, 1);
    float value = *(float *)TF_TensorData(second);
    TF_SetOutput(context, 3, first, status);
    assert_status(status, TF_OUT_OF_RANGE, "out of range");
    TF_SetOutput(context, 0, first, status);
    TF_DeleteTensor(second);

    TF_AllocatorAttributes on_host = {TF_ALLOCATOR_ATTRIBUTES_STRUCT_SIZE, 1};
    TF_Tensor *temporary = TF_AllocateTemp(context, TF_FLOAT, SCALAR, &on_host, status);
    TF_SetOutput(context, 1, temporary, status);
    TF_Tensor *again = TF_GetMutableOutput(context, 1, status);
    *(float *)TF_TensorData(again) = 42;

    int forwarded = 9;
    TF_Tensor *reused =
        TF_ForwardInputOrAllocateOutput(context, (int[]){0, 1}, 2, 2, SCALAR, &forwarded, status);
    assert_ok(status);
    ck_assert_int_eq(forwarded, on_tfd() ? 1 : -1); // TensorFlow's input 1 is also its input 2
    *(float *)TF_TensorData(reused) = value + 1;
    TF_Tensor *const held[] = {first, temporary, again, reused};
    for (int i = 0; i < 4; i++)
        TF_DeleteTensor(held[i]);
}

START_TEST(outputs_are_shared_temporary_or_forwarded) {
    register_op(new_op("ThreeWays", "N: int", "first: float; rest: N * float",
                       "a: float; b: float; c: float", TF_ShapeInferenceContextSetUnknownShape));
    register_kernel(cpu_kernel("ThreeWays", compute_three_ways));
    TF_Graph *graph = TF_NewGraph();
    TF_Output x = add_feed(graph, "x", TF_FLOAT, SCALAR);
    TF_Output negated = finish_node(begin_unary(graph, "Neg", "negated", x));
    TF_OperationDescription *y = begin_unary(graph, "ThreeWays", "y", x);
    TF_AddInputList(y, (TF_Output[]){negated, negated}, 2);
    finish_node(y);
    model = open_session_on(graph);
    ck_assert_float_eq(run_scalar(&model, "y:0", 5), 5);
    ck_assert_float_eq(run_scalar(&model, "y:1", 5), 42);
    ck_assert_float_eq(run_scalar(&model, "y:2", 5), -4);
}
END_TEST

// Other threads

static pthread_t helper;
static TF_AsyncOpKernelDoneCallback *pending;

static void *finish_later(void *context) {
    compute_scaled(context, 2);
    TF_RunAsyncOpKernelDoneCallback(pending);
    return NULL;
}

static void compute_later(void *kernel, TF_OpKernelContext *context,
                          TF_AsyncOpKernelDoneCallback *done) {
    (void)kernel;
    pending = done;
    ck_assert_int_eq(pthread_create(&helper, NULL, finish_later, context), 0);
    pthread_detach(helper);
}

START_TEST(a_kernel_can_finish_on_another_thread) {
    register_op(new_op("Later", "", "x: float", "y: float", infer_same_shape));
    register_kernel(TF_NewAsyncKernelBuilder("Later", "CPU", NULL, compute_later, NULL));
    model = open_unary("Later", TF_FLOAT);
    ck_assert_float_eq(run_scalar(&model, "y", 4), 8);
}
END_TEST

// Its session

static bool answer_holds(void (*ask)(TF_OpKernelContext *, TF_Buffer *, TF_Status *),
                         TF_OpKernelContext *context, const char *bytes) {
    TF_Buffer *buffer = TF_NewBuffer();
    TF_Status *outcome = TF_NewStatus();
    ask(context, buffer, outcome);
    assert_ok(outcome);
    bool holds = memmem(buffer->data, buffer->length, bytes, strlen(bytes));
    TF_DeleteStatus(outcome);
    TF_DeleteBuffer(buffer);
    return holds;
}

static void compute_curious(void *kernel, TF_OpKernelContext *context) {
    ck_assert(answer_holds(TF_GetSerializedFunctionDefLibrary, context, "Twice"));
    if (on_tfd()) { // libtensorflow has these of the optimised function, if at all
        ck_assert(answer_holds(TF_GetSerializedConfigProto, context, "\x10\x01"));
        ck_assert_int_eq(TF_GetGraphDefVersion(context), 1000);
    }
    compute_twice(kernel, context);
}

START_TEST(a_kernel_asks_about_its_session) {
    register_float_op("Twice", compute_curious);
    model = open_test_graph("custom_ops");
    import_graph_def(model.graph, &(TF_Buffer){"\x22\x03\x08\xe8\x07", 5}, status); // version 1000
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_SetConfig(options, "\x10\x01", 2, status);
    TF_DeleteSession(model.session, status);
    model.session = TF_NewSession(model.graph, options, status);
    TF_DeleteSessionOptions(options);
    ck_assert_float_eq(run_scalar(&model, "called", 5), 10);
}
END_TEST

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

Suite *test_suite(void) {
    TCase *tcase = tcase_create("kernels");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, a_kernel_lasts_as_long_as_its_session);
    tcase_add_loop_test(tcase, a_kernel_runs_anywhere_and_every_time, 0, COUNT(places));
    tcase_add_test(tcase, creating_can_fail);
    tcase_add_test(tcase, computing_can_fail);
    tcase_add_loop_test(tcase, the_best_kernel_is_chosen, 0, COUNT(rivals));
    tcase_add_test(tcase, a_kernel_def_describes_a_kernel);
    tcase_add_test(tcase, a_kernel_reads_its_attributes);
    tcase_add_loop_test(tcase, tensors_of_any_size_pass, 0, COUNT(lengths));
    tcase_add_loop_test(tcase, strings_pass, 0, COUNT(lengths));
    tcase_add_test(tcase, outputs_are_shared_temporary_or_forwarded);
    tcase_add_test(tcase, a_kernel_asks_about_its_session);
    if (on_tfd()) // TensorFlow 2.19 aborts in the callback
        tcase_add_test(tcase, a_kernel_can_finish_on_another_thread);
    Suite *suite = suite_create("kernels");
    suite_add_tcase(suite, tcase);
    return suite;
}
