// ops.h, and the loading of plugins.
#include <pthread.h>
#include <stdio.h>

#include "support/custom.h"
#include "support/daemon.h"
#include "support/reference.h"
#include "support/suite.h"

static TF_Graph *graph;
static TF_Status *status;

static void setup(void) {
    graph = TF_NewGraph();
    status = TF_NewStatus();
}

static void teardown(void) {
    TF_DeleteStatus(status);
    TF_DeleteGraph(graph);
}

// "[2,?]", or "?" for an unknown rank. It lasts until the next call.
static const char *static_shape(TF_Output output) {
    static char text[128];
    int64_t dims[16];
    int rank = TF_GraphGetTensorNumDims(graph, output, status);
    if (rank < 0)
        return "?";
    TF_GraphGetTensorShape(graph, output, dims, rank, status);
    char *end = stpcpy(text, "[");
    for (int i = 0; i < rank; i++) {
        end = stpcpy(end, i ? "," : "");
        end += dims[i] < 0 ? sprintf(end, "?") : sprintf(end, "%lld", (long long)dims[i]);
    }
    memcpy(end, "]", 2);
    return text;
}

static TF_Operation *try_unary(const char *op, const int64_t *dims, int rank) {
    TF_Output x = add_feed(graph, "x", TF_FLOAT, dims, rank);
    return TF_FinishOperation(begin_unary(graph, op, "y", x), status);
}

// When it runs

static int calls;
static pthread_t caller;

static void infer_counted(TF_ShapeInferenceContext *context, TF_Status *result) {
    calls++;
    caller = pthread_self();
    infer_same_shape(context, result);
}

START_TEST(it_runs_on_finish_and_not_later) {
    register_op(new_op("Twice", "", "x: float", "y: float", infer_counted));
    register_kernel(TF_NewKernelBuilder("Twice", "CPU", NULL, compute_twice, NULL));
    ck_assert_int_eq(calls, 0);
    TF_Operation *y = try_unary("Twice", DIMS(2, -1));
    assert_ok(status);
    ck_assert_int_eq(calls, 1);
    ck_assert(pthread_equal(caller, pthread_self()));
    ck_assert_str_eq(static_shape((TF_Output){y, 0}), "[2,?]");
    ck_assert_str_eq(static_shape(finish_node(begin_unary(graph, "Neg", "z", (TF_Output){y, 0}))),
                     "[2,?]");
    ck_assert_int_eq(calls, 1);

    TestModel model = open_session_on(graph);
    graph = NULL;
    ck_assert_float_eq(run_scalar(&model, "z", 4), -8);
    if (on_tfd()) // TensorFlow's optimiser infers shapes again
        ck_assert_int_eq(calls, 1);
    close_test_model(&model);
}
END_TEST

static void import_custom_ops(void) {
    TF_Buffer *graph_def = read_test_graph("custom_ops");
    import_graph_def(graph, graph_def, status);
    TF_DeleteBuffer(graph_def);
}

START_TEST(it_runs_on_import) {
    import_custom_ops();
    assert_status(status, TF_NOT_FOUND, "Twice");
    TF_DeleteGraph(graph);
    graph = TF_NewGraph();
    register_op(new_op("Twice", "", "x: float", "y: float", infer_counted));
    import_custom_ops();
    assert_ok(status);
    ck_assert_int_eq(calls, on_tfd() ? 2 : 3); // TensorFlow also looks into the call
    ck_assert(pthread_equal(caller, pthread_self()));
    ck_assert_str_eq(static_shape(find_output(graph, "plain")), "[]");
}
END_TEST

static void infer_refusal(TF_ShapeInferenceContext *context, TF_Status *result) {
    (void)context;
    TF_SetStatus(result, TF_UNIMPLEMENTED, "not today");
}

START_TEST(its_error_refuses_the_node) {
    register_op(new_op("Twice", "", "x: float", "y: float", infer_refusal));
    import_custom_ops();
    assert_status(status, TF_UNIMPLEMENTED, "not today");
    ck_assert_ptr_null(TF_GraphOperationByName(graph, "x"));
    ck_assert_ptr_null(try_unary("Twice", SCALAR));
    assert_status(status, TF_UNIMPLEMENTED, "not today");
    ck_assert_ptr_null(TF_GraphOperationByName(graph, "y"));
}
END_TEST

START_TEST(an_op_needs_one) {
    register_op(new_op("Shapeless", "", "x: float", "y: float", NULL));
    ck_assert_ptr_null(try_unary("Shapeless", SCALAR));
    assert_status(status, TF_INVALID_ARGUMENT, "shape");
}
END_TEST

START_TEST(a_graph_may_do_without_one) {
    register_op(new_op("Shapeless", "", "x: float", "y: float", NULL));
    TF_SetRequireShapeInferenceFns(graph, false);
    TF_Output y = {try_unary("Shapeless", SCALAR), 0};
    assert_ok(status);
    TF_SetRequireShapeInferenceFns(graph, true);
    daemon_restart();
    ck_assert_str_eq(static_shape(finish_node(begin_unary(graph, "Neg", "z", y))), "?");
}
END_TEST

// What it can do

enum {
    WITH_RANK,
    AT_LEAST,
    AT_MOST,
    SUBSHAPE,
    APPEND_VECTOR,
    DIM_AS_VECTOR,
    MAKE_SCALAR,
    FORGET,
};

// The input is [2,?,5] unless its rank is unknown. No result means INVALID_ARGUMENT.
static const struct Transform {
    int64_t verb;
    int64_t a, b;
    const char *result;
    bool unknown_rank;
} transforms[] = {
    {WITH_RANK, 3, 0, "[2,?,5]"},
    {WITH_RANK, 2},
    {WITH_RANK, 2, 0, "[?,?]", true},
    {WITH_RANK, 1LL << 40, 0, NULL, true},
    {AT_LEAST, 3, 0, "[2,?,5]"},
    {AT_LEAST, 4},
    {AT_LEAST, 4, 0, "?", true},
    {AT_MOST, 3, 0, "[2,?,5]"},
    {AT_MOST, 2},
    {AT_MOST, 2, 0, "?", true},
    {SUBSHAPE, 1, 3, "[?,5]"},
    {SUBSHAPE, 0, -1, "[2,?]"},
    {SUBSHAPE, -1, INT64_MAX, "[5]"},
    {SUBSHAPE, 7, 9, "[]"},
    {SUBSHAPE, -4, 2},
    {SUBSHAPE, 0, -4},
    {SUBSHAPE, 2, 1},
    {SUBSHAPE, 1, 2, "?", true},
    {APPEND_VECTOR, 7, 0, "[2,?,5,7]"},
    {APPEND_VECTOR, 7, 0, "?", true},
    {DIM_AS_VECTOR, 0, 0, "[2]"},
    {DIM_AS_VECTOR, 1, 0, "[?]"},
    {DIM_AS_VECTOR, -1, 0, "[5]"},
    {MAKE_SCALAR, 0, 0, "[]"},
    {FORGET, 0, 0, "?"},
    // TensorFlow gives no valid handle for a dimension that is not there.
    {DIM_AS_VECTOR, 3, 0, "[?]"},
    {DIM_AS_VECTOR, 0, 0, "[?]", true},
};
static const struct Transform *transform;

static TF_ShapeHandle *dim_as_vector(TF_ShapeInferenceContext *context, TF_ShapeHandle *shape) {
    TF_DimensionHandle *dim = TF_NewDimensionHandle();
    TF_ShapeInferenceContextDim(context, shape, transform->a, dim);
    int64_t size = TF_DimensionHandleValueKnown(dim) ? TF_DimensionHandleValue(dim) : -1;
    TF_DeleteDimensionHandle(dim);
    return TF_ShapeInferenceContextVectorFromSize(context, (size_t)size);
}

static TF_ShapeHandle *apply(TF_ShapeInferenceContext *context, TF_ShapeHandle *x,
                             TF_Status *result) {
    if (transform->verb == DIM_AS_VECTOR)
        return dim_as_vector(context, x);
    if (transform->verb == MAKE_SCALAR || transform->verb == FORGET)
        return TF_ShapeInferenceContextScalar(context);
    TF_ShapeHandle *y = TF_ShapeInferenceContextVectorFromSize(context, 7);
    if (transform->verb == WITH_RANK)
        TF_ShapeInferenceContextWithRank(context, x, transform->a, y, result);
    else if (transform->verb == AT_LEAST)
        TF_ShapeInferenceContextWithRankAtLeast(context, x, transform->a, y, result);
    else if (transform->verb == AT_MOST)
        TF_ShapeInferenceContextWithRankAtMost(context, x, transform->a, y, result);
    else if (transform->verb == SUBSHAPE)
        TF_ShapeInferenceContextSubshape(context, x, transform->a, transform->b, y, result);
    else
        TF_ShapeInferenceContextConcatenateShapes(context, x, y, y, result);
    return y;
}

static void infer_transformed(TF_ShapeInferenceContext *context, TF_Status *result) {
    TF_ShapeHandle *x = TF_NewShapeHandle();
    TF_ShapeInferenceContextGetInput(context, 0, x, result);
    ck_assert_int_eq(TF_ShapeInferenceContextRank(context, x), transform->unknown_rank ? -1 : 3);
    ck_assert_int_eq(TF_ShapeInferenceContextRankKnown(context, x), !transform->unknown_rank);
    TF_ShapeHandle *y = apply(context, x, result);
    if (TF_GetCode(result) == TF_OK)
        TF_ShapeInferenceContextSetOutput(context, 0, y, result);
    if (transform->verb == FORGET)
        TF_ShapeInferenceContextSetUnknownShape(context, result);
    TF_DeleteShapeHandle(x);
    TF_DeleteShapeHandle(y);
}

START_TEST(shapes_are_transformed) {
    transform = &transforms[_i];
    register_op(new_op("Transform", "", "x: float", "y: float", infer_transformed));
    TF_Operation *y =
        try_unary("Transform", (const int64_t[]){2, -1, 5}, transform->unknown_rank ? -1 : 3);
    ck_assert_int_eq(TF_GetCode(status), transform->result ? TF_OK : TF_INVALID_ARGUMENT);
    if (y)
        ck_assert_str_eq(static_shape((TF_Output){y, 0}), transform->result);
}
END_TEST

static void infer_swapped(TF_ShapeInferenceContext *context, TF_Status *result) {
    TF_DataType type = TF_FLOAT;
    TF_ShapeInferenceContext_GetAttrType(context, "absent", &type, result);
    assert_status(result, TF_NOT_FOUND, "absent");
    TF_ShapeInferenceContext_GetAttrType(context, "N", &type, result);
    ck_assert_int_eq(TF_GetCode(result), TF_INVALID_ARGUMENT);
    TF_ShapeInferenceContext_GetAttrType(context, "T", &type, result);
    ck_assert_int_eq(type, TF_INT32);

    ck_assert_int_eq(TF_ShapeInferenceContextNumInputs(context), 2);
    TF_ShapeHandle *shape = TF_NewShapeHandle();
    TF_ShapeInferenceContextGetInput(context, 2, shape, result);
    assert_status(result, TF_INVALID_ARGUMENT, "out of range");
    TF_ShapeInferenceContextSetOutput(context, 2, shape, result);
    assert_status(result, TF_INVALID_ARGUMENT, "out of range");
    for (int i = 0; i < 2; i++) {
        TF_ShapeInferenceContextGetInput(context, i, shape, result);
        TF_ShapeInferenceContextSetOutput(context, 1 - i, shape, result);
    }
    TF_DeleteShapeHandle(shape);
}

START_TEST(it_sees_lists_and_attributes) {
    register_op(
        new_op("Pkg>Swap", "N: int; T: {float32, int32}", "xs: N * T", "ys: N * T", infer_swapped));
    TF_Output xs[] = {add_feed(graph, "a", TF_INT32, DIMS(3)),
                      add_feed(graph, "b", TF_INT32, DIMS(4, 5))};
    TF_OperationDescription *description = TF_NewOperation(graph, "Pkg>Swap", "y");
    TF_AddInputList(description, xs, 2);
    TF_Operation *y = finish_node(description).oper;
    ck_assert_int_eq(TF_OperationOutputType((TF_Output){y, 1}), TF_INT32);
    ck_assert_str_eq(static_shape((TF_Output){y, 0}), "[4,5]");
    ck_assert_str_eq(static_shape((TF_Output){y, 1}), "[3]");
}
END_TEST

// Definitions

START_TEST(a_node_is_held_to_the_definition) {
    register_op(new_op("Narrow", "T: {int32, int64}", "x: T", "y: T", infer_counted));
    ck_assert_ptr_null(try_unary("Narrow", SCALAR));
    assert_status(status, TF_INVALID_ARGUMENT, "float");
    ck_assert_int_eq(calls, 0);
}
END_TEST

START_TEST(a_deprecated_op_is_refused) {
    TF_OpDefinitionBuilder *op = new_op("Twice", "", "x: float", "y: float", infer_same_shape);
    TF_OpDefinitionBuilderDeprecated(op, _i ? 8 : 1000000, "use Thrice");
    register_op(op);
    import_custom_ops();
    assert_status(status, _i ? TF_UNIMPLEMENTED : TF_OK, _i ? "use Thrice" : "");
    TF_Output x = add_feed(graph, "other", TF_FLOAT, SCALAR);
    TF_FinishOperation(begin_unary(graph, "Twice", "y", x), status);
    assert_status(status, _i ? TF_UNIMPLEMENTED : TF_OK, _i ? "use Thrice" : "");
}
END_TEST

START_TEST(a_plugin_lists_its_ops) {
    // OpList{op{name, input_arg{name, type}, output_arg{name, type}, is_commutative}}
    static const char op_list[] = "\n\x1f\n\fPluginNegate\x12\x05\n\x01x\x18\x01"
                                  "\x1a\x05\n\x01y\x18\x01\x90\x01\x01";
    for (int load = 0; load < 2; load++) {
        TF_Library *library = TF_LoadLibrary(BUILD_DIR "/tests/plugins/negate.so", status);
        assert_ok(status);
        TF_Buffer listed = TF_GetOpList(library);
        ck_assert_uint_eq(listed.length, sizeof op_list - 1);
        ck_assert_mem_eq(listed.data, op_list, listed.length);
        TF_DeleteLibraryHandle(library);
    }
    try_unary("PluginNegate", SCALAR);
    assert_ok(status);

    ck_assert_ptr_null(TF_LoadLibrary("./no-such-plugin.so", status));
    assert_status(status, TF_NOT_FOUND, "no-such-plugin.so");
    TF_DeleteLibraryHandle(NULL);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("shape functions");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, it_runs_on_finish_and_not_later);
    tcase_add_test(tcase, it_runs_on_import);
    tcase_add_test(tcase, its_error_refuses_the_node);
    tcase_add_test(tcase, an_op_needs_one);
    tcase_add_test(tcase, a_graph_may_do_without_one);
    tcase_add_loop_test(tcase, shapes_are_transformed, 0,
                        sizeof transforms / sizeof *transforms - (on_tfd() ? 0 : 2));
    tcase_add_test(tcase, it_sees_lists_and_attributes);
    tcase_add_test(tcase, a_node_is_held_to_the_definition);
    tcase_add_loop_test(tcase, a_deprecated_op_is_refused, 0, 2);
    tcase_add_test(tcase, a_plugin_lists_its_ops);
    Suite *suite = suite_create("shape functions");
    suite_add_tcase(suite, tcase);
    return suite;
}
