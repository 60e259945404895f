// Trains a small convolutional net to tell which way a line runs, and saves its weights as a
// checkpoint, using nothing but TensorFlow's C API.
//
//     train sgd|momentum|adam CHECKPOINT_PREFIX
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tensorflow/c/c_api.h>

enum {
    SIDE = 8,
    PIXELS = SIDE * SIDE,
    FILTERS = 8,
    FEATURES = PIXELS / 4 * FILTERS,
    CLASSES = 3,
    BATCH = 32,
    STEPS = 300,
    WEIGHTS = 4,
    MAX_VARIABLES = 3 * WEIGHTS,
};

static const char *const CLASS_NAMES[CLASSES] = {"horizontal", "vertical", "diagonal"};

#define INPUTS(...)                                                                                \
    (TF_Output[]){__VA_ARGS__}, (int)(sizeof((TF_Output[]){__VA_ARGS__}) / sizeof(TF_Output))

static TF_Status *status;
static TF_Graph *graph;

static void check(void) {
    if (TF_GetCode(status) != TF_OK) {
        fprintf(stderr, "train: %s\n", TF_Message(status));
        exit(1);
    }
}

// In [0, 1), and the same on every run.
static float random_fraction(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (float)(state >> 40) / (1 << 24);
}

typedef struct Shape {
    int rank;
    int64_t dims[4];
} Shape;

// Every byte is zero.
static TF_Tensor *new_tensor(TF_DataType type, Shape shape, size_t element_size) {
    size_t size = element_size;
    for (int i = 0; i < shape.rank; i++)
        size *= (size_t)shape.dims[i];
    TF_Tensor *tensor = TF_AllocateTensor(type, shape.dims, shape.rank, size);
    if (!tensor) {
        TF_SetStatus(status, TF_RESOURCE_EXHAUSTED, "out of memory");
        check();
    }
    memset(TF_TensorData(tensor), 0, size);
    return tensor;
}

// Building the graph

static TF_OperationDescription *begin(const char *type, const TF_Output *inputs, int count) {
    static int serial;
    char name[64];
    snprintf(name, sizeof name, "%s_%d", type, serial++);
    TF_OperationDescription *node = TF_NewOperation(graph, type, name);
    for (int i = 0; i < count; i++)
        TF_AddInput(node, inputs[i]);
    return node;
}

static TF_Output finish(TF_OperationDescription *node) {
    TF_Operation *operation = TF_FinishOperation(node, status);
    check();
    return (TF_Output){operation, 0};
}

static TF_Output apply(const char *type, const TF_Output *inputs, int count) {
    return finish(begin(type, inputs, count));
}

// Deletes the tensor.
static TF_Output constant(TF_Tensor *value) {
    TF_OperationDescription *node = begin("Const", NULL, 0);
    TF_SetAttrType(node, "dtype", TF_TensorType(value));
    TF_SetAttrTensor(node, "value", value, status);
    check();
    TF_DeleteTensor(value);
    return finish(node);
}

static TF_Output number(float value) {
    TF_Tensor *tensor = new_tensor(TF_FLOAT, (Shape){0}, sizeof value);
    *(float *)TF_TensorData(tensor) = value;
    return constant(tensor);
}

static TF_Output integers(const int32_t *values, int count) {
    TF_Tensor *tensor = new_tensor(TF_INT32, (Shape){1, {count}}, sizeof *values);
    memcpy(TF_TensorData(tensor), values, TF_TensorByteSize(tensor));
    return constant(tensor);
}

static TF_Output strings(const char *const *values, Shape shape) {
    TF_Tensor *tensor = new_tensor(TF_STRING, shape, sizeof(TF_TString));
    TF_TString *items = TF_TensorData(tensor);
    // A view owns no memory, and the graph takes a copy.
    for (int64_t i = 0; i < TF_TensorElementCount(tensor); i++)
        TF_StringAssignView(&items[i], values[i], strlen(values[i]));
    return constant(tensor);
}

static TF_Output placeholder(void) {
    TF_OperationDescription *node = begin("Placeholder", NULL, 0);
    TF_SetAttrType(node, "dtype", TF_FLOAT);
    return finish(node);
}

static TF_Output slide(TF_OperationDescription *node, int64_t stride) {
    TF_SetAttrIntList(node, "strides", (int64_t[]){1, stride, stride, 1}, 4);
    TF_SetAttrString(node, "padding", "SAME", strlen("SAME"));
    return finish(node);
}

static const TF_Operation *initializers[MAX_VARIABLES];
static int variable_count;

// Its first values are random, and within `spread` of zero.
static TF_Output variable(Shape shape, float spread) {
    TF_Tensor *values = new_tensor(TF_FLOAT, shape, sizeof(float));
    for (int64_t i = 0; spread > 0 && i < TF_TensorElementCount(values); i++)
        ((float *)TF_TensorData(values))[i] = (2 * random_fraction() - 1) * spread;
    char name[32];
    int length = snprintf(name, sizeof name, "variable_%d", variable_count);
    TF_OperationDescription *node = begin("VarHandleOp", NULL, 0);
    TF_SetAttrType(node, "dtype", TF_FLOAT);
    TF_SetAttrShape(node, "shape", shape.dims, shape.rank);
    TF_SetAttrString(node, "shared_name", name, (size_t)length);
    TF_Output handle = finish(node);
    initializers[variable_count++] =
        apply("AssignVariableOp", INPUTS(handle, constant(values))).oper;
    return handle;
}

static TF_Output read_variable(TF_Output handle) {
    TF_OperationDescription *node = begin("ReadVariableOp", INPUTS(handle));
    TF_SetAttrType(node, "dtype", TF_FLOAT);
    return finish(node);
}

static const char *const WEIGHT_NAMES[WEIGHTS] = {"conv/kernel", "conv/bias", "dense/kernel",
                                                  "dense/bias"};
static const Shape WEIGHT_SHAPES[WEIGHTS] = {
    {4, {3, 3, 1, FILTERS}}, {1, {FILTERS}}, {2, {FEATURES, CLASSES}}, {1, {CLASSES}}};

typedef struct Net {
    TF_Output images, labels, step; // fed; the step counts from 1
    TF_Output handles[WEIGHTS], weights[WEIGHTS];
    TF_Output probabilities, loss;
    const TF_Operation *updates[WEIGHTS];
} Net;

static Net build_net(void) {
    Net net = {.images = placeholder()};
    net.labels = placeholder();
    net.step = placeholder();
    for (int i = 0; i < WEIGHTS; i++) {
        net.handles[i] = variable(WEIGHT_SHAPES[i], WEIGHT_SHAPES[i].rank > 1 ? 0.2F : 0);
        net.weights[i] = read_variable(net.handles[i]);
    }
    TF_Output x = slide(begin("Conv2D", INPUTS(net.images, net.weights[0])), 1);
    x = apply("BiasAdd", INPUTS(x, net.weights[1]));
    x = apply("Relu", INPUTS(x));
    TF_OperationDescription *pool = begin("MaxPool", INPUTS(x));
    TF_SetAttrIntList(pool, "ksize", (int64_t[]){1, 2, 2, 1}, 4);
    x = slide(pool, 2);
    x = apply("Reshape", INPUTS(x, integers((int32_t[]){-1, FEATURES}, 2)));
    x = apply("MatMul", INPUTS(x, net.weights[2]));
    x = apply("BiasAdd", INPUTS(x, net.weights[3]));
    net.probabilities = apply("Softmax", INPUTS(x));
    x = apply("SoftmaxCrossEntropyWithLogits", INPUTS(x, net.labels));
    net.loss = apply("Mean", INPUTS(x, integers((int32_t[]){0}, 1)));
    return net;
}

// Each optimiser gives the op that moves weight `i` against its gradient.
typedef TF_Output Optimizer(const Net *net, int i, TF_Output gradient);

static TF_Output sgd(const Net *net, int i, TF_Output gradient) {
    return apply("ResourceApplyGradientDescent", INPUTS(net->handles[i], number(0.2F), gradient));
}

static TF_Output momentum(const Net *net, int i, TF_Output gradient) {
    TF_Output velocity = variable(WEIGHT_SHAPES[i], 0);
    return apply("ResourceApplyMomentum",
                 INPUTS(net->handles[i], velocity, number(0.05F), gradient, number(0.9F)));
}

static TF_Output adam(const Net *net, int i, TF_Output gradient) {
    TF_Output mean = variable(WEIGHT_SHAPES[i], 0), square = variable(WEIGHT_SHAPES[i], 0);
    TF_Output beta1 = number(0.9F), beta2 = number(0.999F);
    TF_Output power1 = apply("Pow", INPUTS(beta1, net->step));
    TF_Output power2 = apply("Pow", INPUTS(beta2, net->step));
    return apply("ResourceApplyAdam", INPUTS(net->handles[i], mean, square, power1, power2,
                                             number(0.01F), beta1, beta2, number(1e-7F), gradient));
}

static void add_updates(Net *net, Optimizer *optimizer) {
    TF_Output gradients[WEIGHTS];
    TF_AddGradients(graph, &net->loss, 1, net->handles, WEIGHTS, NULL, status, gradients);
    check();
    for (int i = 0; i < WEIGHTS; i++)
        net->updates[i] = optimizer(net, i, gradients[i]).oper;
}

static const TF_Operation *add_saver(const Net *net, const char *prefix) {
    TF_Output path = strings(&prefix, (Shape){0});
    TF_Output names = strings(WEIGHT_NAMES, (Shape){1, {WEIGHTS}});
    TF_Output whole = strings((const char *[WEIGHTS]){"", "", "", ""}, (Shape){1, {WEIGHTS}});
    TF_OperationDescription *node = begin("SaveV2", INPUTS(path, names, whole));
    TF_AddInputList(node, net->weights, WEIGHTS);
    return finish(node).oper;
}

// Running it

// Adds a line of that class to an image. A diagonal one wraps around.
static void draw_line(float *image, int class, int place) {
    for (int i = 0; i < SIDE; i++) {
        int row = class == 0 ? place : i;
        int column = class == 0 ? i : class == 1 ? place : (i + place) % SIDE;
        image[row * SIDE + column] += 1;
    }
}

// Learns from a new batch of noisy pictures, and gives its loss.
static float train_step(TF_Session *session, const Net *net, int step) {
    TF_Tensor *feeds[] = {new_tensor(TF_FLOAT, (Shape){4, {BATCH, SIDE, SIDE, 1}}, sizeof(float)),
                          new_tensor(TF_FLOAT, (Shape){2, {BATCH, CLASSES}}, sizeof(float)),
                          new_tensor(TF_FLOAT, (Shape){0}, sizeof(float))};
    float *images = TF_TensorData(feeds[0]), *labels = TF_TensorData(feeds[1]);
    for (int i = 0; i < BATCH * PIXELS; i++)
        images[i] = random_fraction() - 0.5F;
    for (int i = 0; i < BATCH; i++) {
        int class = (int)(random_fraction() * CLASSES);
        draw_line(&images[i * PIXELS], class, (int)(random_fraction() * SIDE));
        labels[i * CLASSES + class] = 1;
    }
    *(float *)TF_TensorData(feeds[2]) = (float)step;
    TF_Tensor *result = NULL;
    TF_SessionRun(session, NULL, (TF_Output[]){net->images, net->labels, net->step}, feeds, 3,
                  &net->loss, &result, 1, net->updates, WEIGHTS, NULL, status);
    check();
    float loss = *(float *)TF_TensorData(result);
    TF_DeleteTensor(result);
    for (int i = 0; i < 3; i++)
        TF_DeleteTensor(feeds[i]);
    return loss;
}

// Prints the probabilities for a clean line of each class, in row, column or diagonal 3.
static void show_answers(TF_Session *session, const Net *net) {
    TF_Tensor *images = new_tensor(TF_FLOAT, (Shape){4, {CLASSES, SIDE, SIDE, 1}}, sizeof(float));
    for (int i = 0; i < CLASSES; i++)
        draw_line((float *)TF_TensorData(images) + i * PIXELS, i, 3);
    TF_Tensor *result = NULL;
    TF_SessionRun(session, NULL, &net->images, &images, 1, &net->probabilities, &result, 1, NULL, 0,
                  NULL, status);
    check();
    const float *p = TF_TensorData(result);
    for (int i = 0; i < CLASSES; i++, p += CLASSES)
        printf("%-10s  %.5e %.5e %.5e\n", CLASS_NAMES[i], p[0], p[1], p[2]);
    TF_DeleteTensor(result);
    TF_DeleteTensor(images);
}

static void run_targets(TF_Session *session, const TF_Operation *const *targets, int count) {
    TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, targets, count, NULL, status);
    check();
}

int main(int argc, char **argv) {
    const char *choice = argc == 3 ? argv[1] : "";
    Optimizer *optimizer = strcmp(choice, "sgd") == 0        ? sgd
                           : strcmp(choice, "momentum") == 0 ? momentum
                           : strcmp(choice, "adam") == 0     ? adam
                                                             : NULL;
    if (!optimizer) {
        fputs("usage: train sgd|momentum|adam CHECKPOINT_PREFIX\n", stderr);
        return 2;
    }
    status = TF_NewStatus();
    graph = TF_NewGraph();
    Net net = build_net();
    add_updates(&net, optimizer);
    const TF_Operation *saver = add_saver(&net, argv[2]);

    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_Session *session = TF_NewSession(graph, options, status);
    TF_DeleteSessionOptions(options);
    check();
    run_targets(session, initializers, variable_count);
    for (int step = 1; step <= STEPS; step++) {
        float loss = train_step(session, &net, step);
        if (step == 1 || step % 50 == 0)
            printf("step %3d    loss %.5f\n", step, loss);
    }
    show_answers(session, &net);
    run_targets(session, &saver, 1);

    TF_DeleteSession(session, status);
    TF_DeleteGraph(graph);
    TF_DeleteStatus(status);
    return 0;
}
