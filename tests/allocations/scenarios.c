#include "allocations/scenarios.h"

#include <string.h>

#include "allocations/steps.h"
#include "support/custom.h"
#include "support/scratch.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tfd/client.h"

#define TF1 "tests/models/tf1"
#define TF2 "tests/models/tf2"
#define TF2_SERVE "StatefulPartitionedCall"
#define TF2_SHIFT "StatefulPartitionedCall_1"

// The second load shares the first, whose write then gives it a state of its own.
static void share_model(const void *context) {
    (void)context;
    Opened first = step_load(TF2), second = step_load(TF2);
    TF_Tensor *x = step_floats(DIMS(3, 2)), *by = step_floats(DIMS(2));
    step_fetch(&first, TF2_SERVE, GIVEN({"serve_x", x}));
    step_run_once(&first, TF2_SHIFT, GIVEN({"shift_by", by}));
    step_fetch(&first, TF2_SERVE, GIVEN({"serve_x", x}));
    step_fetch(&second, TF2_SERVE, GIVEN({"serve_x", x}));
    TF_DeleteTensor(x);
    TF_DeleteTensor(by);
    step_close(&first);
    step_close(&second);
}

static void load_old_model(const void *directory) {
    Opened opened = step_load(directory);
    TF_Tensor *x = step_floats(DIMS(2));
    step_fetch(&opened, "y", GIVEN({"x", x}));
    step_fetch(&opened, "path", NULL);
    TF_DeleteTensor(x);
    step_close(&opened);
}

static void inspect_model(const void *context) {
    (void)context;
    TF_Buffer report = {0};
    STEP(TFD_DescribeSavedModel(TF2, &report, outcome));
    observe_buffer(&report);
    STEP(TFD_CheckSavedModel(TF2, (const char *[]){"serve"}, 1, &report, outcome));
    observe_buffer(&report);

    static const char TEXT[] = "node { name: 'x' op: 'Unheard' } node { name: 'y' op: 'Of' }";
    TF_Buffer graph_def = {0};
    STEP(TFD_GraphDefFromText(&(TF_Buffer){TEXT, sizeof TEXT - 1}, &graph_def, outcome));
    STEP(TFD_CheckGraphDef(&graph_def, NULL, 0, (const char *[]){"y"}, 1, &report, outcome));
    observe_buffer(&report);
    observe_buffer(&graph_def);
}

static void pin_model(const void *context) {
    (void)context;
    Opened loaded = step_load(TF2), pinned = {0};
    TF_Tensor *x = step_floats(DIMS(1, 2));
    STEP(TFD_PinModel("pinned", loaded.graph, outcome));
    STEP_MAKING(pinned.graph = TF_NewGraph());
    STEP(pinned.session = TFD_OpenModel(NULL, "pinned", pinned.graph, NULL, outcome));
    step_fetch(&pinned, TF2_SERVE, GIVEN({"serve_x", x}));
    TF_DeleteTensor(x);
    step_close(&pinned);
    step_close(&loaded);
    trial_end_shortage();
    TFD_UnpinModel("pinned", NULL);
}

// The first runs after the restart make a model and an imported graph again.
static void outlive_daemon(const void *context) {
    (void)context;
    trial_end_shortage();
    Opened loaded = step_load(TF2), imported = step_open_test_graph("affine");
    TF_Tensor *x = step_floats(DIMS(1, 2));
    trial_restart_daemon();
    step_fetch(&loaded, TF2_SERVE, GIVEN({"serve_x", x}));
    step_fetch(&imported, "y", GIVEN({"x", x}));
    TF_DeleteTensor(x);
    step_close(&imported);
    step_close(&loaded);
}

static void ignore_object(void *context, const TFD_ObjectInfo *object) {
    (void)context, (void)object;
}

static void use_store(const void *context) {
    (void)context;
    TF_Tensor *published = step_floats(DIMS(100, 200)), *got = NULL;
    STEP_ONCE(TFD_PublishTensor("stored", published, 0, outcome));
    if (!trial_is_on())
        TF_DeleteTensor(published);
    STEP(TFD_ListObjects(ignore_object, NULL, outcome));
    // A name does not outlast its publisher's connection.
    step_tolerates(TF_NOT_FOUND);
    STEP(got = TFD_GetTensor("stored", outcome));
    observe_tensor(got);
    trial_end_shortage();
    TFD_RemoveObject("stored", NULL);
    TFD_DispatchEvents(0, NULL);
}

static void ignore_request(void *context, const TFD_RequestInfo *request) {
    (void)context, (void)request;
}

static void ignore_model(void *context, const TFD_ModelInfo *model) {
    (void)context, (void)model;
}

static void watch_daemon(const void *context) {
    (void)context;
    TF_Buffer *metrics = NULL;
    STEP_MAKING(metrics = TF_NewBuffer());
    STEP(TFD_ListRequests(ignore_request, NULL, outcome));
    STEP(TFD_ListAllRequests(ignore_request, NULL, outcome));
    STEP(TFD_ListModels(ignore_model, NULL, outcome));
    STEP(TFD_GetMetrics(metrics, outcome));
    TF_DeleteBuffer(metrics);
}

// A new worker has yet to make room for the listener's answers.
static void watch_new_daemon(const void *context) {
    trial_restart_daemon();
    watch_daemon(context);
}

static void infer_nothing(TF_ShapeInferenceContext *context, TF_Status *status) {
    (void)context, (void)status;
}

static void copy_input(void *kernel, TF_OpKernelContext *context) {
    (void)kernel;
    TF_Tensor *x = NULL, *y = NULL;
    TF_GetInput(context, 0, &x, outcome);
    if (x)
        y = TF_AllocateOutput(context, 0, TF_FLOAT, SCALAR, sizeof(float), outcome);
    if (y)
        memcpy(TF_TensorData(y), TF_TensorData(x), sizeof(float));
    else
        TF_OpKernelContext_Failure(context, outcome);
    TF_DeleteTensor(x);
    TF_DeleteTensor(y);
}

static void run_custom_op(const void *context) {
    (void)context;
    static bool is_registered; // for good, by the first trial, in which nothing fails
    if (!is_registered) {
        register_op(new_op("Twice", "", "x: float", "y: float", infer_nothing));
        register_kernel(TF_NewKernelBuilder("Twice", "CPU", NULL, copy_input, NULL));
    }
    is_registered = true;
    Opened opened = step_open_test_graph("custom_ops");
    TF_Tensor *x = step_floats(SCALAR);
    step_fetch(&opened, "called", GIVEN({"x", x}));
    TF_DeleteTensor(x);
    step_close(&opened);
}

// Tensors too large for a lane's mailbox.
static void run_large(const void *context) {
    (void)context;
    Opened opened = step_open_test_graph("affine");
    TF_Tensor *x = step_floats(DIMS(10000, 2));
    step_fetch(&opened, "y", GIVEN({"x", x}));
    TF_DeleteTensor(x);
    step_close(&opened);
}

static void note_outcome(void *context, const TF_Status *status) {
    *(bool *)context = true;
    TF_SetStatus(outcome, TF_GetCode(status), TF_Message(status));
}

static void run_and_await(TF_Session *session, const TFD_Run *run) {
    bool done = false;
    TFD_SessionRunAsync(session, run, note_outcome, &done, outcome);
    while (TF_GetCode(outcome) == TF_OK && !done)
        TFD_DispatchEvents(-1, NULL);
}

static void run_in_other_ways(const void *context) {
    (void)context;
    Opened opened = step_open_test_graph("affine");
    TF_Output input = step_find(opened.graph, "x", 0), output = step_find(opened.graph, "y", 0);
    TF_Tensor *x = step_floats(DIMS(1, 2)), *y[3] = {0};
    TFD_Run run = {&input, &x, 1, &output, &y[0], 1};
    STEP_MAKING(run.cancellation = TFE_NewCancellationManager());
    STEP(run_and_await(opened.session, &run));
    TFE_DeleteCancellationManager(run.cancellation);

    TF_Buffer tracing = {"\x08\x03", 2}, *times = NULL;
    STEP_MAKING(times = TF_NewBuffer());
    STEP(TF_SessionRun(opened.session, &tracing, &input, &x, 1, &output, &y[1], 1, NULL, 0, times,
                       outcome));
    TF_DeleteBuffer(times);

    const char *part = NULL;
    STEP(TF_SessionPRunSetup(opened.session, &input, 1, &output, 1, NULL, 0, &part, outcome));
    STEP_ONCE(
        TF_SessionPRun(opened.session, part, &input, &x, 1, &output, &y[2], 1, NULL, 0, outcome));
    TF_DeletePRunHandle(part);
    for (int i = 0; i < 3; i++)
        observe_tensor(y[i]);
    TF_DeleteTensor(x);
    step_close(&opened);
}

static void look_up(const void *context) {
    (void)context;
    static const char WORDS[] = "one\na word that is too long to be kept inside a string\n";
    Opened opened = step_open_test_graph("tables");
    TF_Tensor *file = step_string(scratch_write("words", WORDS, sizeof WORDS - 1), SCALAR);
    TF_Tensor *keys = step_string("a word that is too long to be kept inside a string", DIMS(2));
    step_run(&opened, "lines", GIVEN({"file", file}));
    step_fetch(&opened, "find", GIVEN({"keys", keys}));
    step_fetch(&opened, "keys", GIVEN({"keys", keys}));
    TF_DeleteTensor(file);
    TF_DeleteTensor(keys);
    step_close(&opened);
}

static void save_and_restore(const void *context) {
    (void)context;
    const char *first = scratch_path("first"), *merged = scratch_path("merged");
    Opened opened = step_open_test_graph("save");
    TF_Tensor *prefix = step_string(first, SCALAR), *sources = step_string(first, DIMS(1));
    TF_Tensor *target = step_string(merged, SCALAR), *whole = step_string("", DIMS(1));
    TF_Tensor *value = step_floats(DIMS(2, 3));
    step_run(&opened, "save", GIVEN({"prefix", prefix}, {"slices", whole}, {"value", value}));
    step_run_once(&opened, "merge", GIVEN({"sources", sources}, {"prefix", target}));
    step_fetch(&opened, "restore", GIVEN({"prefix", target}, {"slices", whole}));
    TF_Tensor *all[] = {prefix, sources, target, whole, value};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        TF_DeleteTensor(all[i]);
    step_close(&opened);
}

static void read_checkpoint(const void *context) {
    (void)context;
    TF_CheckpointReader *reader = NULL;
    TF_Tensor *quilt = NULL, *words = NULL;
    STEP(reader = TF_NewCheckpointReader("tests/models/checkpoint/snappy", outcome));
    STEP(quilt = TF_CheckpointReaderGetTensor(reader, "quilt", outcome));
    STEP(words = TF_CheckpointReaderGetTensor(reader, "words", outcome));
    observe_tensor(quilt);
    observe_tensor(words);
    TF_DeleteCheckpointReader(reader);
}

// With no inputs it is a float scalar to be fed, or else the constant `value`.
static TF_Operation *add_node(TF_Graph *graph, const char *op, const char *name,
                              const TF_Output *inputs, int count, TF_Tensor *value) {
    TF_OperationDescription *node = TF_NewOperation(graph, op, name);
    if (!note_made(node))
        return NULL;
    for (int i = 0; i < count; i++)
        TF_AddInput(node, inputs[i]);
    if (count == 0)
        TF_SetAttrType(node, "dtype", TF_FLOAT);
    if (value)
        TF_SetAttrTensor(node, "value", value, outcome);
    // Only finishing frees a description.
    return TF_FinishOperation(node, TF_GetCode(outcome) == TF_OK ? outcome : NULL);
}

static TF_Output step_add(TF_Graph *graph, const char *op, const char *name,
                          const TF_Output *inputs, int count, TF_Tensor *value) {
    TF_Output output = {0};
    STEP(output.oper = add_node(graph, op, name, inputs, count, value));
    return output;
}

static TF_Function *step_make_square(void) {
    TF_Graph *body = NULL;
    TF_Function *function = NULL;
    STEP_MAKING(body = TF_NewGraph());
    TF_Output x = step_add(body, "Placeholder", "x", NULL, 0, NULL);
    TF_Output y = step_add(body, "Mul", "y", (TF_Output[]){x, x}, 2, NULL);
    STEP(function = TF_GraphToFunction(body, "square", 0, -1, NULL, 1, &x, 1, &y, NULL, NULL, "",
                                       outcome));
    TF_DeleteGraph(body);
    return function;
}

static void build_and_differentiate(const void *context) {
    (void)context;
    TF_Graph *graph = NULL;
    TF_Function *square = step_make_square();
    TF_Tensor *matrix = step_floats(DIMS(2, 2)), *folded = NULL;
    STEP_MAKING(graph = TF_NewGraph());
    STEP(TF_GraphCopyFunction(graph, square, NULL, outcome));
    TF_Output x = step_add(graph, "Placeholder", "x", NULL, 0, NULL), slope = {0};
    TF_Output w = step_add(graph, "Const", "w", NULL, 0, matrix);
    TF_Output product = step_add(graph, "MatMul", "product", (TF_Output[]){x, w}, 2, NULL);
    TF_Output y = step_add(graph, "square", "y", &product, 1, NULL);
    STEP(TF_AddGradients(graph, &y, 1, &w, 1, NULL, outcome, &slope));
    TF_Output negated = step_add(graph, "Neg", "negated", &w, 1, NULL);
    STEP(TF_TryEvaluateConstant(graph, negated, &folded, outcome));
    observe_tensor(folded);
    STEP(TF_UpdateEdge(graph, slope, (TF_Input){negated.oper, 0}, outcome));

    TF_Buffer bytes = {0};
    STEP(TF_OperationGetAttrValueProto(w.oper, "value", &bytes, outcome));
    observe_buffer(&bytes);
    STEP(TF_GraphGetOpDef(graph, "MatMul", &bytes, outcome));
    observe_buffer(&bytes);
    STEP(TF_GraphToGraphDef(graph, &bytes, outcome));
    observe_buffer(&bytes);

    Opened opened = step_open(graph);
    step_fetch(&opened, "negated", GIVEN({"x", matrix}));
    step_close(&opened);
    TF_DeleteTensor(matrix);
    TF_DeleteFunction(square);
}

// One of this size is sent as a memfd, and is a model that clients share.
static void import_large(const void *context) {
    (void)context;
    static TF_Buffer graph_def; // made by the first trial
    if (!graph_def.data) {
        TF_Graph *graph = TF_NewGraph();
        TF_Tensor *weights = step_floats(DIMS(600, 500));
        TF_Output x = step_add(graph, "Placeholder", "x", NULL, 0, NULL);
        TF_Output w = step_add(graph, "Const", "w", NULL, 0, weights);
        step_add(graph, "MatMul", "y", (TF_Output[]){x, w}, 2, NULL);
        STEP(TF_GraphToGraphDef(graph, &graph_def, outcome));
        TF_DeleteTensor(weights);
        TF_DeleteGraph(graph);
    }
    Opened opened = step_open(step_import(graph_def.data, graph_def.length));
    TF_Tensor *x = step_floats(DIMS(2, 600));
    step_fetch(&opened, "y", GIVEN({"x", x}));
    TF_DeleteTensor(x);
    step_close(&opened);
}

static void execute(TFE_Context *eager, const char *name, TFE_TensorHandle *const *inputs,
                    int count, TFE_TensorHandle **ret) {
    TFE_Op *op = TFE_NewOp(eager, name, outcome);
    for (int i = 0; i < count && TF_GetCode(outcome) == TF_OK; i++)
        TFE_OpAddInput(op, inputs[i], outcome);
    if (TF_GetCode(outcome) == TF_OK && strstr(name, "Var"))
        TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
    if (TF_GetCode(outcome) == TF_OK && count == 0)
        TFE_OpSetAttrShape(op, "shape", NULL, -1, outcome);
    if (TF_GetCode(outcome) == TF_OK)
        TFE_Execute(op, ret, &(int){1}, outcome);
    TFE_DeleteOp(op);
}

static void execute_eagerly(const void *context) {
    (void)context;
    enum {
        VARIABLE,
        X,
        PRODUCT,
        READ,
        SQUARED,
        NONE,
        COUNT
    };
    TFE_TensorHandle *handles[COUNT] = {0};
    TFE_ContextOptions *options = NULL;
    TFE_Context *eager = NULL;
    TF_Function *square = step_make_square();
    TF_Tensor *x = step_floats(DIMS(40, 40)), *result = NULL;
    STEP_MAKING(options = TFE_NewContextOptions());
    STEP(eager = TFE_NewContext(options, outcome));
    STEP(TFE_ContextAddFunction(eager, square, outcome));
    STEP(handles[X] = TFE_NewTensorHandle(x, outcome));
    STEP(execute(eager, "MatMul", (TFE_TensorHandle *[]){handles[X], handles[X]}, 2,
                 &handles[PRODUCT]));
    STEP(execute(eager, "VarHandleOp", NULL, 0, &handles[VARIABLE]));
    STEP(execute(eager, "AssignVariableOp",
                 (TFE_TensorHandle *[]){handles[VARIABLE], handles[PRODUCT]}, 2, &handles[NONE]));
    STEP(execute(eager, "ReadVariableOp", &handles[VARIABLE], 1, &handles[READ]));
    STEP(execute(eager, "square", &handles[READ], 1, &handles[SQUARED]));
    STEP(result = TFE_TensorHandleResolve(handles[SQUARED], outcome));
    observe_tensor(result);
    for (int i = 0; i < COUNT; i++)
        TFE_DeleteTensorHandle(handles[i]);
    TFE_DeleteContext(eager);
    TFE_DeleteContextOptions(options);
    TF_DeleteTensor(x);
    TF_DeleteFunction(square);
}

const Scenario scenarios[] = {
    {"shared_model", share_model},
    {"old_model", load_old_model, TF1},
    {"text_model", load_old_model, TF1 "_text", PACE_SLOW},
    {"inspection", inspect_model},
    {"pin", pin_model, NULL, PACE_SLOW},
    {"restart", outlive_daemon, NULL, PACE_RESTARTS},
    {"store", use_store},
    {"watching", watch_daemon},
    {"first_watching", watch_new_daemon, NULL, PACE_RESTARTS},
    {"custom_op", run_custom_op},
    {"large_graph", import_large, NULL, PACE_SLOW},
    {"large_run", run_large},
    {"other_runs", run_in_other_ways},
    {"table", look_up},
    {"saving", save_and_restore, NULL, PACE_SLOW},
    {"checkpoint", read_checkpoint},
    {"building", build_and_differentiate},
    {"eager", execute_eagerly},
};
const int scenario_count = sizeof scenarios / sizeof *scenarios;
