#include "soak/models.h"

#include "support/building.h"
#include "support/custom.h"
#include "support/sharing.h"

// One or the other.
typedef struct Source {
    const TF_Buffer *graph_def;
    const char *directory;
} Source;

static Source sources[MODEL_COUNT];
static TestModel kept[MODEL_COUNT];

float filter_weight(int index) {
    return (float)(index * 7 % 11 - 5);
}

static TF_Buffer *export_and_delete(TF_Graph *built) {
    TF_Buffer *graph_def = export_graph(built);
    TF_DeleteGraph(built);
    return graph_def;
}

static TF_Buffer *make_convolution(void) {
    TF_Tensor *weights = make_floats(NULL, DIMS(3, 3, CHANNELS, CHANNELS));
    for (int i = 0; i < TF_TensorElementCount(weights); i++)
        ((float *)TF_TensorData(weights))[i] = filter_weight(i);
    TF_Graph *built = TF_NewGraph();
    TF_Output x = add_placeholder(built, "x", TF_FLOAT, DIMS(-1, SIDE, SIDE, CHANNELS));
    TF_Output filter = add_const(built, "filter", weights);
    TF_OperationDescription *sums = describe(built, "Conv2D", "sums", OUTPUTS(x, filter));
    TF_SetAttrIntList(sums, "strides", DIMS(1, 1, 1, 1));
    TF_SetAttrString(sums, "padding", "SAME", 4);
    TF_Output summed = finish(sums);
    add_op(built, "Relu", "y", &summed, 1);
    return export_and_delete(built);
}

static TF_Buffer *make_custom_vector(void) {
    TF_Graph *built = TF_NewGraph();
    TF_Output x = add_placeholder(built, "x", TF_FLOAT, DIMS(-1));
    add_op(built, "Twice", "y", &x, 1);
    return export_and_delete(built);
}

// For a scalar or a vector.
static void double_input(void *kernel, TF_OpKernelContext *context) {
    (void)kernel;
    TF_Status *outcome = TF_NewStatus();
    TF_Tensor *x = NULL;
    TF_GetInput(context, 0, &x, outcome);
    if (!x)
        fault("a kernel has no input: %s", TF_Message(outcome));
    int64_t count = TF_TensorElementCount(x);
    TF_Tensor *y = TF_AllocateOutput(context, 0, TF_FLOAT, &count, TF_NumDims(x),
                                     TF_TensorByteSize(x), outcome);
    if (!y)
        fault("a kernel has no output: %s", TF_Message(outcome));
    const float *in = TF_TensorData(x);
    float *out = TF_TensorData(y);
    for (int64_t i = 0; i < count; i++)
        out[i] = 2 * in[i];
    TF_DeleteTensor(x);
    TF_DeleteTensor(y);
    TF_DeleteStatus(outcome);
}

void models_prepare(void) {
    register_float_op("Twice", double_input);
    sources[AFFINE].graph_def = read_test_graph("affine");
    sources[COUNT_UP].graph_def = read_test_graph("count_up");
    sources[NESTED_LOOPS].graph_def = read_test_graph("nested_loops");
    sources[STORE].graph_def = read_test_graph("store");
    sources[CUSTOM_OPS].graph_def = read_test_graph("custom_ops");
    sources[CUSTOM_VECTOR].graph_def = make_custom_vector();
    sources[CONVOLUTION].graph_def = make_convolution();
    sources[FROZEN_PRODUCT].graph_def = make_frozen_graph(FROZEN_WIDTH, WEIGHT);
    sources[SAVED_PRODUCT].directory = write_model("product", WIDE, WEIGHT, "init");
    sources[SAVED_AFFINE].directory = "tests/models/tf2";
    sources[DIGITS].directory = "client/examples/digits/model";
}

static TF_Session *open_source(Source source, TF_Graph *into, TF_Status *outcome) {
    if (source.directory)
        return TF_LoadSessionFromSavedModel(NULL, NULL, source.directory, (const char *[]){"serve"},
                                            1, into, NULL, outcome);
    import_graph_def(into, source.graph_def, outcome);
    return TF_GetCode(outcome) == TF_OK ? TF_NewSession(into, NULL, outcome) : NULL;
}

bool model_open(ModelName name, TestModel *ret) {
    Moment start = this_moment();
    TF_Status *outcome = TF_NewStatus();
    ret->graph = TF_NewGraph();
    ret->session = open_source(sources[name], ret->graph, outcome);
    if (succeeded(outcome, start))
        board->tallies[SESSIONS_OPENED]++;
    else
        model_close(ret);
    TF_DeleteStatus(outcome);
    return ret->session;
}

const TestModel *model_kept(ModelName name) {
    return kept[name].session || model_open(name, &kept[name]) ? &kept[name] : NULL;
}

void model_close(TestModel *model) {
    TF_DeleteSession(model->session, NULL);
    TF_DeleteGraph(model->graph);
    *model = (TestModel){0};
}

void model_close_kept(ModelName name) {
    model_close(&kept[name]);
}

TF_Output port(const TestModel *model, const char *node) {
    TF_Operation *operation = TF_GraphOperationByName(model->graph, node);
    if (!operation)
        fault("the graph has no node %s", node);
    return (TF_Output){operation, 0};
}
