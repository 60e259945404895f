// Times every method that can compute each of some typical layers, in turns within one run. These
// are the measurements behind the rules that choose a method. A ratio above 1 beats oneDNN.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <time.h>

#include "base/fpu.h"
#include "base/parallel.h"
#include "base/util.h"
#include "ops/fused.h"
#include "ops/kernel.h"
#include "ops/weight_cache.h"

enum {
    ROUNDS = 9,
    ROUND_NS = 1000000, // a quick layer is repeated for this long
};

typedef enum Kind {
    CONVOLUTION,
    SEQUENCE, // a convolution of one row
    TRANSPOSED,
    DENSE,   // a product with constant weights
    BATCHED, // a product of two varying operands
} Kind;

// A product has `side` rows, `channels` terms, `filters` columns and `groups` batches.
typedef struct Sample {
    const char *name;
    Kind kind;
    int64_t side, channels, filters;
    Activation activation;
    bool residual;
    int64_t size, stride, groups;
} Sample;

#define NONE ACTIVATION_NONE
#define RELU ACTIVATION_RELU
#define RELU6 ACTIVATION_RELU6

static const Sample samples[] = {
    {"mobilenet stem", CONVOLUTION, 224, 3, 32, RELU6, false, 3, 2, 1},
    {"mobilenet expand", CONVOLUTION, 112, 16, 96, RELU6, false, 1, 1, 1},
    {"mobilenet expand", CONVOLUTION, 28, 32, 192, RELU6, false, 1, 1, 1},
    {"mobilenet expand", CONVOLUTION, 14, 96, 576, RELU6, false, 1, 1, 1},
    {"mobilenet expand", CONVOLUTION, 7, 320, 1280, RELU6, false, 1, 1, 1},
    {"mobilenet project", CONVOLUTION, 112, 32, 16, NONE, false, 1, 1, 1},
    {"mobilenet project", CONVOLUTION, 56, 144, 24, NONE, true, 1, 1, 1},
    {"mobilenet project", CONVOLUTION, 14, 384, 64, NONE, true, 1, 1, 1},
    {"mobilenet project", CONVOLUTION, 7, 960, 160, NONE, true, 1, 1, 1},
    {"mobilenet depthwise", CONVOLUTION, 112, 32, 32, RELU6, false, 3, 1, 32},
    {"mobilenet depthwise", CONVOLUTION, 112, 96, 96, RELU6, false, 3, 2, 96},
    {"mobilenet depthwise", CONVOLUTION, 56, 144, 144, RELU6, false, 3, 1, 144},
    {"mobilenet depthwise", CONVOLUTION, 14, 576, 576, RELU6, false, 3, 1, 576},
    {"mobilenet depthwise", CONVOLUTION, 7, 960, 960, RELU6, false, 3, 1, 960},
    {"other depthwise", CONVOLUTION, 28, 240, 240, NONE, false, 3, 1, 240},
    {"other depthwise", CONVOLUTION, 28, 240, 240, NONE, false, 5, 1, 240},
    {"other depthwise", CONVOLUTION, 56, 144, 144, NONE, false, 5, 2, 144},
    {"other depthwise", CONVOLUTION, 28, 192, 192, NONE, false, 7, 1, 192},
    {"resnet stem", CONVOLUTION, 224, 3, 64, RELU, false, 7, 2, 1},
    {"resnet reduce", CONVOLUTION, 56, 256, 64, RELU, false, 1, 1, 1},
    {"resnet reduce", CONVOLUTION, 14, 1024, 256, RELU, false, 1, 1, 1},
    {"resnet reduce", CONVOLUTION, 7, 2048, 512, RELU, false, 1, 1, 1},
    {"resnet restore", CONVOLUTION, 56, 64, 256, RELU, true, 1, 1, 1},
    {"resnet restore", CONVOLUTION, 14, 256, 1024, RELU, true, 1, 1, 1},
    {"resnet shortcut", CONVOLUTION, 28, 512, 1024, NONE, false, 1, 2, 1},
    {"resnet middle", CONVOLUTION, 56, 64, 64, RELU, false, 3, 1, 1},
    {"resnet middle", CONVOLUTION, 28, 128, 128, RELU, false, 3, 1, 1},
    {"resnet middle", CONVOLUTION, 14, 256, 256, RELU, false, 3, 1, 1},
    {"resnet middle", CONVOLUTION, 7, 512, 512, RELU, false, 3, 1, 1},
    {"other deep", CONVOLUTION, 14, 512, 512, RELU, false, 3, 1, 1},
    {"other deep", CONVOLUTION, 20, 384, 384, RELU, false, 3, 1, 1},
    {"other deep", CONVOLUTION, 8, 128, 128, RELU, false, 3, 1, 1},
    {"other deep", CONVOLUTION, 16, 64, 64, RELU, false, 3, 1, 1},
    {"other deep", CONVOLUTION, 16, 32, 32, RELU, false, 3, 1, 1},
    {"other deep", CONVOLUTION, 8, 64, 64, RELU, false, 3, 1, 1},
    {"other deep", CONVOLUTION, 6, 256, 256, RELU, false, 3, 1, 1},
    {"other strided", CONVOLUTION, 56, 64, 128, RELU, false, 3, 2, 1},
    {"other wide", CONVOLUTION, 14, 32, 64, RELU, false, 5, 1, 1},
    {"other narrow", CONVOLUTION, 64, 12, 12, NONE, false, 3, 1, 1},
    {"other narrow", CONVOLUTION, 64, 16, 16, NONE, false, 3, 1, 1},
    {"other narrow", CONVOLUTION, 48, 32, 16, NONE, false, 3, 1, 1},
    {"other narrow", CONVOLUTION, 16, 16, 32, RELU, false, 3, 1, 1},
    {"other narrow", CONVOLUTION, 200, 16, 32, RELU, false, 3, 1, 1},
    {"other narrow", CONVOLUTION, 128, 32, 1, NONE, false, 3, 1, 1},
    {"other narrow", CONVOLUTION, 128, 32, 1, NONE, false, 1, 1, 1},
    {"other narrow", CONVOLUTION, 128, 16, 4, NONE, false, 3, 1, 1},
    {"other narrow", CONVOLUTION, 128, 64, 3, NONE, false, 3, 1, 1},
    {"other grouped", CONVOLUTION, 28, 256, 256, RELU, false, 3, 1, 32},
    {"other sequence", SEQUENCE, 100, 300, 100, RELU, false, 4, 1, 1},
    {"other sequence", SEQUENCE, 1024, 128, 128, RELU, false, 7, 1, 1},
    {"other sequence", SEQUENCE, 4096, 32, 32, NONE, false, 7, 1, 1},
    {"other sequence", SEQUENCE, 2048, 24, 24, NONE, false, 5, 1, 1},
    {"other sequence", SEQUENCE, 2048, 12, 8, RELU, false, 9, 1, 1},
    {"other tiny", CONVOLUTION, 8, 8, 8, RELU, false, 3, 1, 1},
    {"other transposed", TRANSPOSED, 56, 64, 128, NONE, false, 2, 2, 1},
    {"other transposed", TRANSPOSED, 32, 64, 128, NONE, false, 4, 2, 1},
    {"other transposed", TRANSPOSED, 28, 64, 64, NONE, false, 3, 1, 1},
    {"other transposed", TRANSPOSED, 64, 3, 64, NONE, false, 4, 2, 1},
    {"other transposed", TRANSPOSED, 128, 8, 32, NONE, false, 3, 2, 1},
    {"other transposed", TRANSPOSED, 128, 12, 32, NONE, false, 4, 2, 1},
    {"other transposed", TRANSPOSED, 128, 16, 32, NONE, false, 2, 2, 1},
    {"other transposed", TRANSPOSED, 64, 64, 128, NONE, false, 3, 2, 1},
    {"other transposed", TRANSPOSED, 64, 21, 21, NONE, false, 16, 8, 1},
    {"other transposed", TRANSPOSED, 8, 256, 512, NONE, false, 4, 2, 1},
    {"encoder project", DENSE, 128, 384, 384, NONE, true},
    {"encoder widen", DENSE, 128, 384, 1536, NONE},
    {"encoder narrow", DENSE, 128, 1536, 384, NONE, true},
    {"encoder scores", BATCHED, 128, 32, 128, .groups = 12},
    {"encoder mix", BATCHED, 128, 128, 32, .groups = 12},
    {"other square", BATCHED, 512, 512, 512, .groups = 1},
    {"mlp", DENSE, 1, 64, 128, RELU},
    {"mlp", DENSE, 1, 128, 10, NONE},
    {"mlp", DENSE, 1, 2048, 1000, NONE},
    {"mlp", DENSE, 4, 512, 512, NONE},
    {"mlp", DENSE, 8, 512, 512, NONE},
    {"mlp", DENSE, 16, 32, 32, NONE},
    {"mlp", DENSE, 32, 128, 128, RELU},
    {"mlp", DENSE, 32, 512, 512, NONE},
};

static const char *const methods[] = {"onednn",     "direct", "depthwise", "winograd",
                                      "transposed", "narrow", "phased",    "lean_winograd"};

typedef struct Node {
    const Op *op;
    Arena arena;
    Attrs attrs;
    Tensor tensors[FUSED_ADDEND + 1];
    const Tensor *in[FUSED_ADDEND + 1];
    int in_count;
    Tensor output;
    Tensor *out;
    WeightCache *weights; // NULL if no input is constant
} Node;

// One method, readied for a node.
typedef struct Entrant {
    Kernel kernel; // has no op if the method does not suit
    Buffer *scratch;
    void *local;
    double best_ns;
} Entrant;

static void must(Status *status) {
    if (!status)
        return;
    fprintf(stderr, "%s\n", status->message);
    exit(EXIT_FAILURE); // NOLINT(concurrency-mt-unsafe): the team is idle
}

static void add_random_input(Node *node, Shape shape) {
    Tensor *tensor = &node->tensors[node->in_count];
    must(tensor_new(DT_FLOAT, &shape, tensor));
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
        ((float *)tensor->data)[i] = (float)(drand48() - 0.5);
    node->in[node->in_count++] = tensor;
}

static void set_attr(Node *node, Attr attr, const void *values, size_t size) {
    attr.ints = arena_copy(&node->arena, values, (size_t)attr.count, size);
    must(attr.ints ? attrs_set(&node->attrs, &node->arena, attr) : status_no_memory());
}

static void describe_convolution(const Sample *s, Node *node) {
    set_attr(node, (Attr){"padding", ATTR_STRING, false, 1}, &(AttrString){"SAME", 4},
             sizeof(AttrString));
    set_attr(node, (Attr){"strides", ATTR_INT, true, 4}, (int64_t[]){1, s->stride, s->stride, 1},
             sizeof(int64_t));
    bool is_row = s->kind == SEQUENCE;
    Shape input = {4, {1, is_row ? 1 : s->side, s->side, s->channels}};
    node->op = op_find(s->kind == TRANSPOSED ? "Conv2DBackpropInput" : FUSED_CONV);
    add_random_input(node, s->kind == TRANSPOSED ? shape_vector(input.rank) : input);
    add_random_input(
        node, (Shape){4, {is_row ? 1 : s->size, s->size, s->channels / s->groups, s->filters}});
    if (s->kind == TRANSPOSED) {
        node->tensors[0].dtype = DT_INT32;
        for (int i = 0; i < input.rank; i++)
            tensor_set_int(&node->tensors[0], i, input.dims[i]);
        add_random_input(node,
                         (Shape){4, {1, s->side / s->stride, s->side / s->stride, s->filters}});
    }
}

static void describe_product(const Sample *s, Node *node) {
    node->op = op_find(s->kind == DENSE ? FUSED_MATMUL : "BatchMatMulV2");
    add_random_input(node, (Shape){3, {max64(s->groups, 1), s->side, s->channels}});
    add_random_input(node, (Shape){3, {max64(s->groups, 1), s->channels, s->filters}});
}

static void node_init(Node *node, const Sample *s) {
    *node = (Node){.output.dtype = DT_FLOAT, .out = &node->output};
    (s->kind == DENSE || s->kind == BATCHED ? describe_product : describe_convolution)(s, node);
    if (s->kind != TRANSPOSED && s->kind != BATCHED)
        add_random_input(node, shape_vector(s->filters));
    if (s->kind != BATCHED)
        must(weight_cache_new(&node->weights));
    set_attr(node, (Attr){FUSED_ACTIVATION, ATTR_INT, false, 1}, &(int64_t){s->activation},
             sizeof(int64_t));
    must(op_infer(node->op, &node->attrs, node->in, node->in_count, &node->out, 1));
    must(tensor_new(DT_FLOAT, &node->output.shape, &node->output));
    if (s->residual) { // which the planner adds to in place
        memset(node->output.data, 0, tensor_bytes(&node->output));
        node->in[node->in_count++] = &node->output;
    }
}

static void node_done(Node *node) {
    for (int i = 0; i < node->in_count; i++)
        tensor_done(&node->tensors[i]);
    tensor_done(&node->output);
    weight_cache_free(node->weights);
    arena_done(&node->arena);
}

// Returns the name of the method, which is left to the rules if `method` is NULL.
static const char *entrant_init(Entrant *entrant, const Node *node, const char *method) {
    *entrant = (Entrant){.best_ns = INFINITY};
    Preparation preparation = {node->op,
                               "layer",
                               &node->attrs,
                               node->in,
                               (const Tensor *const *)&node->out,
                               node->in_count,
                               1,
                               parallel_threads(),
                               .weights = node->weights,
                               .method = method};
    Status *status = kernel_prepare(&preparation, &entrant->kernel);
    if (status && status->code == CODE_UNIMPLEMENTED)
        status_free(status);
    else
        must(status ? status : buffer_new(entrant->kernel.scratch_size, &entrant->scratch));
    return preparation.method;
}

static void entrant_done(Entrant *entrant) {
    if (entrant->local)
        entrant->kernel.op->release_local(entrant->local);
    kernel_done(&entrant->kernel);
    buffer_unref(entrant->scratch);
}

// One thread's CPU time leaves out whatever else the machine is doing.
static double now_ns(void) {
    struct timespec now;
    clock_gettime(parallel_threads() == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void time_round(Entrant *entrant, Node *node) {
    Call call = {
        node->op,          "layer",  &node->attrs, entrant->kernel.state, entrant->scratch->data,
        &entrant->local,   node->in, &node->out,   node->in_count,        1,
        .host = &(Host){0}};
    int repeats = 1 + (int)(ROUND_NS / entrant->best_ns);
    double start = now_ns();
    for (int i = 0; i < repeats; i++)
        must(kernel_call(&call));
    entrant->best_ns = fmin(entrant->best_ns, (now_ns() - start) / repeats);
}

static void print_shape(const Sample *s) {
    char text[64];
    if (s->kind == DENSE || s->kind == BATCHED)
        snprintf(text, sizeof text, "%ld x %ld>%ld", (long)s->side, (long)s->channels,
                 (long)s->filters);
    else if (s->kind == SEQUENCE)
        snprintf(text, sizeof text, "%ld x %ld>%ld, %ld taps", (long)s->side, (long)s->channels,
                 (long)s->filters, (long)s->size);
    else
        snprintf(text, sizeof text, "%ld^2 x %ld>%ld, %ldx%ld/%ld", (long)s->side,
                 (long)s->channels, (long)s->filters, (long)s->size, (long)s->size,
                 (long)s->stride);
    printf("%-20s %-24s %c%-6s", s->name, text, s->residual ? '+' : ' ',
           s->activation ? "clamp" : "");
}

static void measure(const Sample *sample) {
    Node node;
    node_init(&node, sample);
    Entrant entrants[COUNT_OF(methods)];
    const char *choice = entrant_init(&entrants[0], &node, NULL);
    entrant_done(&entrants[0]);
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        entrant_init(&entrants[i], &node, methods[i]);
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < COUNT_OF(methods); i++)
            if (entrants[i].kernel.op)
                time_round(&entrants[i], &node);

    print_shape(sample);
    printf(" %9.1f  %-13s", entrants[0].best_ns / 1e3, choice);
    for (size_t i = 1; i < COUNT_OF(methods); i++)
        if (entrants[i].kernel.op)
            printf(" %s %.2f", methods[i], entrants[0].best_ns / entrants[i].best_ns);
    putchar('\n');
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        entrant_done(&entrants[i]);
    node_done(&node);
}

int main(int argc, char **argv) {
    fpu_flush_denormals();
    parallel_set_threads(omp_get_max_threads());
    printf("%-53s %9s  %-13s %s\n", "layer", "oneDNN us", "choice", "speed against oneDNN");
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        if (argc < 2 || strstr(samples[i].name, argv[1]))
            measure(&samples[i]);
    return EXIT_SUCCESS;
}
