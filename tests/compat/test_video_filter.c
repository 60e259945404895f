// The calls of a video filter such as FFmpeg's: a network that is built layer by layer, an "init"
// target, a size that is learnt from a first frame, and a new thread for each of the others.
#include <pthread.h>

#include "support/building.h"
#include "support/suite.h"

enum {
    SCALE = 2,
    FRAMES_AT_ONCE = 4,
};

static TF_Session *session;

static TF_Output add_ints(const char *name, const int32_t *values, const int64_t *dims, int rank) {
    return add_const(graph, name, make_tensor(TF_INT32, values, dims, rank));
}

// Each output channel copies one pixel of the padded frame: its own, or that to the left of it.
static TF_Output add_convolution(TF_Output input) {
    float weights[SCALE * SCALE][3][3] = {
        [0][1][0] = 1, [1][1][1] = 1, [2][1][0] = 1, [3][1][1] = 1};
    TF_Output stored =
        add_const(graph, "weights", make_floats(**weights, DIMS(SCALE * SCALE, 3, 3, 1)));
    TF_Output order = add_ints("order", (int32_t[]){1, 2, 3, 0}, DIMS(4));
    TF_Output filter = add_op(graph, "Transpose", "filter", OUTPUTS(stored, order));
    TF_OperationDescription *convolution =
        describe(graph, "Conv2D", "sums", OUTPUTS(input, filter));
    TF_SetAttrIntList(convolution, "strides", DIMS(1, 1, 1, 1));
    TF_SetAttrString(convolution, "padding", "VALID", 5);
    return finish(convolution);
}

static TF_Output add_bias(TF_Output input) {
    TF_OperationDescription *variable = describe(graph, "VariableV2", "bias", NULL, 0);
    TF_SetAttrType(variable, "dtype", TF_FLOAT);
    TF_SetAttrShape(variable, "shape", DIMS(SCALE * SCALE));
    TF_Output bias = finish(variable);
    TF_Output value = add_const(graph, "value", make_floats(FLOATS(0, 0, 100, 100), DIMS(4)));
    TF_OperationDescription *init = describe(graph, "NoOp", "init", NULL, 0);
    TF_AddControlInput(init, add_op(graph, "Assign", "assign", OUTPUTS(bias, value)).oper);
    finish(init);
    return add_op(graph, "BiasAdd", "biased", OUTPUTS(input, bias));
}

static void build_network(void) {
    TF_Output x = add_placeholder(graph, "x", TF_FLOAT, DIMS(1, -1, -1, -1));
    TF_Output margins = add_ints("margins", (int32_t[]){0, 0, 1, 1, 1, 1, 0, 0}, DIMS(4, 2));
    TF_OperationDescription *pad = describe(graph, "MirrorPad", "padded", OUTPUTS(x, margins));
    TF_SetAttrString(pad, "mode", "SYMMETRIC", 9);
    TF_Output active =
        add_op(graph, "Relu", "active", OUTPUTS(add_bias(add_convolution(finish(pad)))));
    TF_OperationDescription *shuffle = describe(graph, "DepthToSpace", "larger", &active, 1);
    TF_SetAttrInt(shuffle, "block_size", SCALE);
    TF_Output floor = add_const(graph, "floor", make_floats(FLOATS(1), SCALAR));
    add_op(graph, "Identity", "y",
           OUTPUTS(add_op(graph, "Maximum", "top", OUTPUTS(finish(shuffle), floor))));
}

// The config sets numbers of threads, names a GPU, and lets that one's memory grow.
static void setup(void) {
    building_setup();
    build_network();
    TF_Graph *built = graph;
    graph = copy_graph(built);
    TF_DeleteGraph(built);
    TF_SessionOptions *options = TF_NewSessionOptions();
    const TF_Buffer *config = PROTO("\x10\x02\x28\x01\x32\x05\x20\x01\x2a\x01\x30");
    TF_SetConfig(options, config->data, config->length, status);
    session = TF_NewSession(graph, options, status);
    assert_ok(status);
    TF_DeleteSessionOptions(options);
    const TF_Operation *init = TF_GraphOperationByName(graph, "init");
    TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, &init, 1, NULL, status);
    assert_ok(status);
}

// The filter deletes its graph first.
static void teardown(void) {
    TF_DeleteGraph(graph);
    graph = NULL;
    TF_CloseSession(session, status);
    close_session(session);
    building_teardown();
}

typedef struct Frame {
    int64_t height;
    int64_t width;
    TF_Tensor *input;
    TF_Tensor *output;
    pthread_t thread;
} Frame;

static void *filter(void *argument) {
    Frame *frame = argument;
    TF_Output x = {TF_GraphOperationByName(graph, "x"), 0},
              y = {TF_GraphOperationByName(graph, "y"), 0};
    TF_Status *outcome = TF_NewStatus();
    TF_SessionRun(session, NULL, &x, &frame->input, 1, &y, &frame->output, 1, NULL, 0, NULL,
                  outcome);
    TF_DeleteStatus(outcome);
    return NULL;
}

// A pixel's value is its column, and 2 more.
static void start(Frame *frame, int64_t height, int64_t width) {
    *frame = (Frame){height, width, make_floats(NULL, DIMS(1, height, width, 1))};
    float *pixels = TF_TensorData(frame->input);
    for (int64_t i = 0; i < height * width; i++)
        pixels[i] = (float)(i % width + 2);
    ck_assert_int_eq(pthread_create(&frame->thread, NULL, filter, frame), 0);
}

static void check(Frame *frame) {
    ck_assert_int_eq(pthread_join(frame->thread, NULL), 0);
    int64_t width = SCALE * frame->width, wrong = 0;
    assert_shape(frame->output, DIMS(1, SCALE * frame->height, width, 1));
    const float *pixels = TF_TensorData(frame->output);
    for (int64_t i = 0; i < TF_TensorElementCount(frame->output); i++) {
        int64_t row = i / width, column = i % width, source = column ? (column - 1) / SCALE : 0;
        float error = pixels[i] - (float)(source + 2 + 100 * (row % SCALE));
        wrong += !(error > -0.01F && error < 0.01F);
    }
    ck_assert_int_eq(wrong, 0);
    TF_DeleteTensor(frame->input);
    TF_DeleteTensor(frame->output);
}

START_TEST(frames_of_any_size_are_filtered_side_by_side) {
    assert_static_shape(graph, find_output(graph, "y"), DIMS(1, -1, -1, 1));
    Frame frames[FRAMES_AT_ONCE];
    start(&frames[0], 3, 5);
    check(&frames[0]);
    for (int round = 0; round < 5; round++) {
        for (int i = 0; i < FRAMES_AT_ONCE; i++)
            start(&frames[i], 90, 160);
        for (int i = 0; i < FRAMES_AT_ONCE; i++)
            check(&frames[i]);
    }
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("video filter");
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, frames_of_any_size_are_filtered_side_by_side);
    Suite *suite = suite_create("video filter");
    suite_add_tcase(suite, tcase);
    return suite;
}
