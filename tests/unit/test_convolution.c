// Every float method of convolution and of products, on every instruction set that this CPU has,
// against the plain method in double. The conformance cases compare that one with TensorFlow; they
// cannot reach the fused ops, or choose the method and the instruction set.
#include <math.h>

#include "base/parallel.h"
#include "base/util.h"
#include "ops/kernel.h"
#include "ops/linalg/microkernels.h"
#include "ops/math/convert.h"
#include "ops/nn/expansion.h"
#include "ops/weight_cache.h"
#include "support/suite.h"

#define MUST(expression)                                                                           \
    do {                                                                                           \
        Status *failure = (expression);                                                            \
        ck_assert_msg(!failure, "%s", failure ? failure->message : "");                            \
    } while (0)

// AVX-512's sizes of vector and tile, so that a CPU without it tests all but its few intrinsics.
// Unrolled, they would take minutes to compile with a sanitizer.
#define MICROKERNELS wide_microkernels
#define INLINE static __attribute__((noinline))
// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is declared
#define UNROLL(i, first, end) for (int i = (first); i < (end); i++)
#define LANES 16
#define TILE_VECTORS 4
#include "ops/linalg/microkernels_generic.inc"

static const Microkernels *const variants[] = {
    &wide_microkernels,
#ifdef __x86_64__
    &avx512_microkernels,
    &avx2_microkernels,
#endif
    &portable_microkernels,
};

static const Microkernels *chosen = &portable_microkernels;

// Takes the place of the daemon's own at link time.
const Microkernels *microkernels_best(void) {
    return chosen;
}

typedef struct Case {
    const char *method; // one that must suit it; all that do are tested
    int64_t batch, height, width, channels;
    int64_t size, filters, groups, stride, dilation;
    Activation activation;
    bool poisoned; // the input has a NaN and an infinity
} Case;

static const Case cases[] = {
    // Each number of leftover rows, partial panels, and several blocks of rows or depth.
    {"direct", 1, 1, 1, 70, 1, 83, 1, 1, 1, ACTIVATION_RELU},
    {"direct", 1, 1, 11, 9, 1, 40, 1, 1, 1, ACTIVATION_TANH, true},
    {"direct", 2, 13, 9, 3, 3, 24, 1, 2, 1, ACTIVATION_RELU6, true},
    {"direct", 1, 5, 4, 70, 3, 5, 1, 1, 2, ACTIVATION_RELU},
    {"direct", 3, 12, 11, 8, 1, 130, 1, 1, 1, ACTIVATION_ELU, true},
    {"direct", 2, 6, 7, 6, 2, 18, 3, 1, 1, ACTIVATION_SIGMOID, true},
    // Tiles of each height on a panel of one, two and three vectors, with an even depth and an odd.
    {"direct", 1, 1, 11, 6, 1, 7, 1, 1, 1, ACTIVATION_RELU6, true},
    {"direct", 1, 1, 9, 10, 1, 16, 1, 1, 1, ACTIVATION_NONE},
    {"direct", 1, 2, 7, 4, 1, 24, 1, 1, 1, ACTIVATION_RELU},
    {"direct", 1, 1, 17, 5, 1, 96, 1, 1, 1, ACTIVATION_RELU},
    {"direct", 1, 1, 23, 2, 1, 43, 1, 1, 1, ACTIVATION_RELU},
    // Transposed, these take one chunk, and several that overlap.
    {"direct", 1, 9, 8, 40, 4, 7, 1, 2, 1, ACTIVATION_LEAKY_RELU, true},
    {"direct", 3, 41, 37, 33, 3, 4, 1, 2, 2, ACTIVATION_RELU},
    {"depthwise", 2, 7, 12, 83, 3, 83, 83, 1, 1, ACTIVATION_RELU6, true},
    {"depthwise", 1, 9, 23, 64, 3, 64, 64, 2, 1, ACTIVATION_LEAKY_RELU, true},
    {"depthwise", 1, 3, 17, 5, 5, 5, 5, 1, 2, ACTIVATION_NONE},
    {"depthwise", 1, 4, 19, 20, 5, 20, 20, 1, 1, ACTIVATION_ELU},
    {"depthwise", 1, 9, 19, 21, 7, 21, 21, 1, 1, ACTIVATION_RELU, true},
    {"depthwise", 2, 3, 2, 16, 7, 16, 16, 1, 1, ACTIVATION_NONE},
    {"depthwise", 1, 4, 29, 41, 4, 41, 41, 2, 1, ACTIVATION_RELU},
    {"depthwise", 2, 1, 1, 16, 5, 16, 16, 1, 1, ACTIVATION_RELU},
    // Small tiles, large ones in several chunks, and the retreat to the direct method.
    {"winograd", 1, 13, 14, 32, 3, 48, 1, 1, 1, ACTIVATION_LEAKY_RELU},
    {"winograd", 1, 27, 26, 16, 3, 16, 1, 1, 1, ACTIVATION_TANH},
    {"winograd", 7, 25, 22, 48, 3, 32, 1, 1, 1, ACTIVATION_RELU},
    {"winograd", 1, 24, 24, 32, 3, 32, 1, 1, 1, ACTIVATION_RELU, true},
    // Filters of several groups, dilated ones, and sequences.
    {"winograd", 2, 23, 25, 16, 5, 32, 1, 1, 1, ACTIVATION_RELU},
    {"winograd", 1, 29, 35, 32, 3, 32, 1, 1, 3, ACTIVATION_SIGMOID},
    {"winograd", 1, 15, 14, 32, 6, 64, 1, 1, 2, ACTIVATION_RELU6},
    {"winograd", 3, 1, 151, 96, 3, 96, 1, 1, 1, ACTIVATION_ELU},
    {"winograd", 1, 1, 203, 64, 5, 80, 1, 1, 2, ACTIVATION_TANH},
    {"winograd", 1, 1, 150, 96, 3, 96, 1, 1, 2, ACTIVATION_NONE, true},
    // Tiles of 3 along a row and down a column, and of 4 down a column.
    {"winograd", 2, 1, 140, 96, 4, 96, 1, 1, 1, ACTIVATION_TANH},
    {"winograd", 1, 131, 1, 96, 4, 96, 1, 1, 2, ACTIVATION_RELU},
    {"winograd", 1, 75, 2, 64, 7, 64, 1, 1, 1, ACTIVATION_SIGMOID},
    {"winograd", 2, 150, 1, 96, 3, 96, 1, 1, 1, ACTIVATION_ELU},
    {"lean_winograd", 9, 1, 11, 144, 4, 128, 1, 1, 1, ACTIVATION_RELU},
    {"lean_winograd", 9, 11, 1, 144, 4, 128, 1, 1, 1, ACTIVATION_TANH},
    {"lean_winograd", 9, 12, 1, 144, 3, 128, 1, 1, 1, ACTIVATION_NONE},
    // Each kind of tile, in several slabs, panels, groups and chunks, of which the last is smaller.
    {"lean_winograd", 3, 7, 7, 272, 3, 80, 1, 1, 1, ACTIVATION_RELU},
    {"lean_winograd", 11, 12, 11, 144, 3, 48, 1, 1, 1, ACTIVATION_TANH},
    {"lean_winograd", 41, 2, 2, 160, 3, 80, 1, 1, 1, ACTIVATION_RELU6},
    {"lean_winograd", 9, 1, 12, 272, 3, 96, 1, 1, 1, ACTIVATION_NONE},
    {"lean_winograd", 5, 8, 8, 48, 5, 80, 1, 1, 2, ACTIVATION_ELU},
    {"lean_winograd", 6, 8, 8, 64, 3, 32, 1, 1, 1, ACTIVATION_RELU, true},
    // Winograd's methods take these where a vector has at most 8 lanes.
    {"direct", 2, 25, 24, 24, 3, 40, 1, 1, 1, ACTIVATION_TANH},
    {"direct", 3, 8, 8, 136, 3, 56, 1, 1, 1, ACTIVATION_RELU},
    // Leftover pixels and terms, and a row in several pieces.
    {"narrow", 2, 5, 19, 7, 3, 1, 1, 1, 1, ACTIVATION_SIGMOID, true},
    {"narrow", 1, 3, 600, 16, 3, 3, 1, 2, 1, ACTIVATION_RELU},
    // Narrow groups.
    {"onednn", 2, 8, 9, 6, 3, 12, 6, 2, 1, ACTIVATION_RELU, true},
    {"onednn", 1, 8, 9, 8, 3, 4, 4, 1, 2, ACTIVATION_TANH},
    {"plain", 1, 2, 2, 3, 3, 4, 1, 1, 20, ACTIVATION_RELU},
};

static const char *const methods[] = {"direct", "depthwise",  "winograd",
                                      "narrow", "transposed", "phased",
                                      "onednn", "plain",      "lean_winograd"};

static const float alpha = 0.25F;

typedef struct Node {
    Arena arena;
    Attrs attrs;
    const Tensor *in[EXPANSION_MAX_INPUTS];
    const Op *op; // if no name finds it
    int in_count;
} Node;

static Tensor *new_tensor(Node *node, DType dtype, Shape shape) {
    Tensor *tensor = arena_alloc(&node->arena, 1, sizeof *tensor);
    MUST(tensor_new(dtype, &shape, tensor));
    ck_assert(arena_hold(&node->arena, &tensor->buffer->object));
    buffer_unref(tensor->buffer);
    return tensor;
}

static Tensor *random_tensor(Node *node, Shape shape, double scale) {
    Tensor *tensor = new_tensor(node, DT_FLOAT, shape);
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
        ((float *)tensor->data)[i] = (float)((drand48() - 0.5) * scale);
    return tensor;
}

static void set_attr(Node *node, Attr attr, const void *values, size_t size) {
    attr.ints = arena_copy(&node->arena, values, (size_t)attr.count, size);
    MUST(attrs_set(&node->attrs, &node->arena, attr));
}

static void set_string(Node *node, const char *name, const char *text) {
    set_attr(node, (Attr){name, ATTR_STRING, false, 1}, &(AttrString){text, strlen(text)},
             sizeof(AttrString));
}

static void set_steps(Node *node, const char *name, int64_t step, bool channels_first) {
    int64_t steps[] = {1, channels_first ? 1 : step, step, channels_first ? step : 1};
    set_attr(node, (Attr){name, ATTR_INT, true, 4}, steps, sizeof *steps);
}

static void set_geometry(Node *node, const Case *c, bool channels_first) {
    set_string(node, "padding", "SAME");
    set_string(node, "data_format", channels_first ? "NCHW" : "NHWC");
    set_steps(node, "ksize", c->size, channels_first);
    set_steps(node, "strides", c->stride, channels_first);
    set_steps(node, "dilations", c->dilation, channels_first);
}

static Shape input_shape(const Case *c) {
    return (Shape){4, {c->batch, c->height, c->width, c->channels}};
}

static Shape output_shape(const Case *c) {
    return (Shape){
        4, {c->batch, (c->height - 1) / c->stride + 1, (c->width - 1) / c->stride + 1, c->filters}};
}

// Deep layers get smaller weights, so that all sums are of one size.
static Tensor *random_filter(Node *node, const Case *c) {
    return random_tensor(node, (Shape){4, {c->size, c->size, c->channels / c->groups, c->filters}},
                         c->channels > 128 ? 0.25 : 1);
}

// With `packs`, the filter is treated as a constant. False if `method` does not suit the node.
static bool run_node(const Node *node, const char *name, const char *method, bool packs,
                     Tensor *out) {
    const Op *op = node->op ? node->op : op_find(name);
    WeightCache *weights = NULL;
    MUST(weight_cache_new(&weights));
    MUST(op_infer(op, &node->attrs, node->in, node->in_count, &out, 1));
    Preparation preparation = {op,
                               name,
                               &node->attrs,
                               node->in,
                               (const Tensor *const *)&out,
                               node->in_count,
                               1,
                               parallel_threads(),
                               .weights = packs ? weights : NULL,
                               .method = method};
    CLEANUP(kernel_done) Kernel kernel = {0};
    Status *status = kernel_prepare(&preparation, &kernel);
    weight_cache_free(weights);
    if (status && method && status->code == CODE_UNIMPLEMENTED) {
        status_free(status);
        return false;
    }
    MUST(status);
    CLEANUP(buffer_unrefp) Buffer *scratch = NULL;
    // In a plan there is often more, over which the threads then spread.
    MUST(buffer_new(kernel.scratch_size + (method ? 0 : 100000), &scratch));
    void *local = NULL;
    MUST(kernel_call(&(Call){op, name, &node->attrs, kernel.state, scratch->data, &local, node->in,
                             &out, node->in_count, 1, .host = &(Host){0},
                             .scratch_size = scratch->size}));
    if (local)
        op->release_local(local);
    return true;
}

static Tensor *run_in_double(Node *node, const char *name, Shape shape) {
    Node wide = *node;
    for (int i = 0; i < node->in_count; i++) {
        if (node->in[i]->dtype == DT_FLOAT) {
            Tensor *copy = new_tensor(node, DT_DOUBLE, node->in[i]->shape);
            tensor_convert_into(node->in[i], copy);
            wide.in[i] = copy;
        }
    }
    Tensor *out = new_tensor(node, DT_DOUBLE, shape);
    run_node(&wide, name, NULL, false, out);
    return out;
}

static double activate(Activation activation, double x) {
    switch (activation) {
    case ACTIVATION_RELU:
        return x < 0 ? 0 : x;
    case ACTIVATION_RELU6:
        return x < 0 ? 0 : x > 6 ? 6 : x;
    case ACTIVATION_LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case ACTIVATION_ELU:
        return x < 0 ? expm1(x) : x;
    case ACTIVATION_SIGMOID:
        return 1 / (1 + exp(-x));
    case ACTIVATION_TANH:
        return tanh(x);
    default:
        return x;
    }
}

static void expect_close(const char *method, const Tensor *actual, const Tensor *expected) {
    for (int64_t i = 0, count = tensor_count(expected); i < count; i++) {
        double got = ((const float *)actual->data)[i];
        double wanted = ((const double *)expected->data)[i];
        if (got != wanted && !(isnan(got) && isnan(wanted)) && !(fabs(got - wanted) < 2e-4))
            ck_abort_msg("%s, %d lanes: element %ld is %g, not %g", method, chosen->lanes, (long)i,
                         got, wanted);
    }
}

// Tries the addend in place and apart, and the weights constant and varying.
static bool check_method(Node *node, const char *name, const char *method, const Tensor *expected) {
    for (int i = 0; i < 3; i++) {
        Node variant = *node;
        CLEANUP(tensor_done) Tensor out = {0};
        MUST(tensor_new(DT_FLOAT, &expected->shape, &out));
        memset(out.data, 0xff, tensor_bytes(&out));
        if (i == 0 && node->in_count > FUSED_ADDEND) {
            tensor_convert_into(node->in[FUSED_ADDEND], &out);
            variant.in[FUSED_ADDEND] = &out;
        }
        if (!run_node(&variant, name, method, i != 1, &out))
            return false;
        expect_close(method, &out, expected);
        if (i == 1 && node->in_count <= FUSED_ADDEND)
            break;
    }
    return true;
}

static void check_methods(Node *node, const char *name, const char *required,
                          const Tensor *expected) {
    for (size_t m = 0; m < COUNT_OF(methods); m++) {
        bool has_variants = !streq(methods[m], "onednn") && !streq(methods[m], "plain");
        for (size_t v = 0; v < (has_variants ? COUNT_OF(variants) : 1); v++) {
            chosen = variants[v];
            if (chosen->usable() && !check_method(node, name, methods[m], expected))
                ck_assert_str_ne(methods[m], required);
        }
    }
    arena_done(&node->arena);
}

static Tensor *poisoned(Tensor *x) {
    ((float *)x->data)[tensor_count(x) / 3] = NAN;
    ((float *)x->data)[tensor_count(x) - 1] = INFINITY;
    return x;
}

// Gives the node a bias, an addend and an activation, and applies them to its expected `sums`.
static void fuse(Node *node, Activation activation, Tensor *sums) {
    int64_t filters = shape_dim(&sums->shape, -1);
    node->in_count = FUSED_ADDEND + 1;
    node->in[FUSED_BIAS] = random_tensor(node, shape_vector(filters), 2);
    node->in[FUSED_ADDEND] = random_tensor(node, sums->shape, 2);
    set_attr(node, (Attr){FUSED_ACTIVATION, ATTR_INT, false, 1}, &(int64_t){activation},
             sizeof(int64_t));
    set_attr(node, (Attr){"alpha", ATTR_FLOAT, false, 1}, &alpha, sizeof alpha);
    const float *bias = node->in[FUSED_BIAS]->data;
    const float *addend = node->in[FUSED_ADDEND]->data;
    double *values = sums->data;
    for (int64_t i = 0, count = tensor_count(sums); i < count; i++)
        values[i] = activate(activation, values[i] + bias[i % filters] + addend[i]);
}

START_TEST(fused_convolution_agrees_with_its_parts) {
    const Case *c = &cases[_i];
    Node node = {.in_count = 2};
    set_geometry(&node, c, false);
    Tensor *x = random_tensor(&node, input_shape(c), 8);
    node.in[FUSED_X] = c->poisoned ? poisoned(x) : x;
    node.in[FUSED_WEIGHTS] = random_filter(&node, c);
    Tensor *expected = run_in_double(&node, "Conv2D", output_shape(c));
    fuse(&node, c->activation, expected);
    check_methods(&node, FUSED_CONV, c->method, expected);
}
END_TEST

typedef struct Layer {
    int64_t size, stride, filters;
    Activation activation;
} Layer;

static const struct {
    Shape x;
    Layer widening, depthwise, projection;
    bool poisoned;
} expansions[] = {
    {{4, {2, 7, 7, 5}},
     {1, 1, 83, ACTIVATION_RELU6},
     {3, 1, 83, ACTIVATION_RELU6},
     {1, 1, 24},
     true},
    {{4, {1, 61, 50, 16}},
     {1, 1, 20, ACTIVATION_RELU},
     {3, 2, 20, ACTIVATION_TANH},
     {1, 1, 70, ACTIVATION_RELU},
     true},
    {{4, {1, 37, 30, 70}}, {1, 1, 16, ACTIVATION_SIGMOID}, {5, 1, 16}, {1, 1, 5, ACTIVATION_TANH}},
    {{4, {3, 8, 15, 3}},
     {1, 1, 130, ACTIVATION_LEAKY_RELU},
     {5, 2, 130, ACTIVATION_ELU},
     {1, 1, 16}},
    {{4, {1, 1, 1, 1}}, {1, 1, 2}, {5, 1, 2, ACTIVATION_RELU}, {1, 1, 1}},
    // First layers, and a projection of several bands and blocks of depth.
    {{4, {2, 120, 101, 3}},
     {3, 2, 32, ACTIVATION_RELU6},
     {3, 1, 32, ACTIVATION_RELU6},
     {1, 1, 16},
     true},
    {{4, {1, 19, 9, 4}}, {7, 1, 9, ACTIVATION_TANH}, {3, 2, 9}, {1, 1, 3}},
    {{4, {1, 17, 14, 2}}, {1, 1, 600, ACTIVATION_TANH}, {3, 1, 600, ACTIVATION_TANH}, {1, 1, 33}},
};

// Runs a layer on its own, and adds its weights to the `joined` node.
static Tensor *run_layer(Node *joined, const char *name, Layer layer, const Tensor *x,
                         ExpansionLayer *ret) {
    const int64_t *dims = x->shape.dims;
    bool is_depthwise = streq(name, FUSED_DEPTHWISE_CONV);
    Case c = {"",         dims[0],       dims[1], dims[2],      dims[3],
              layer.size, layer.filters, 1,       layer.stride, 1};
    Node node = {.in = {x}, .in_count = FUSED_ADDEND};
    set_geometry(&node, &c, false);
    set_attr(&node, (Attr){FUSED_ACTIVATION, ATTR_INT, false, 1}, &(int64_t){layer.activation},
             sizeof(int64_t));
    set_attr(&node, (Attr){"alpha", ATTR_FLOAT, false, 1}, &alpha, sizeof alpha);
    Shape filter = {4, {c.size, c.size, c.channels, is_depthwise ? 1 : c.filters}};
    joined->in[joined->in_count++] = node.in[FUSED_WEIGHTS] = random_tensor(joined, filter, 1);
    joined->in[joined->in_count++] = node.in[FUSED_BIAS] =
        random_tensor(joined, shape_vector(c.filters), 2);
    if (joined->in_count == EXPANSION_ADDEND && c.filters % 2 == 0)
        joined->in[joined->in_count++] = node.in[node.in_count++] =
            random_tensor(joined, output_shape(&c), 2);
    Tensor *out = new_tensor(joined, DT_FLOAT, output_shape(&c));
    ck_assert(run_node(&node, name, "plain", false, out));
    MUST(convolution_describe(2, is_depthwise, &node.attrs, &x->shape, &filter, &ret->convolution));
    ret->activator = activator_from_attrs(&node.attrs);
    arena_done(&node.arena);
    return out;
}

static void check_expansion(Node *node, const ExpansionRecipe *recipe, const Tensor *answer) {
    Tensor *expected = new_tensor(node, DT_DOUBLE, answer->shape);
    tensor_convert_into(answer, expected);
    MUST(expansion_new(recipe, &node->arena, &node->op));
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        chosen = variants[v];
        Tensor *out = random_tensor(node, expected->shape, 1);
        if (chosen->usable() && run_node(node, FUSED_EXPANSION, NULL, true, out))
            expect_close(FUSED_EXPANSION, out, expected);
    }
}

START_TEST(expansion_agrees_with_its_parts) {
    Node node = {.in_count = 1};
    ExpansionRecipe recipe = {0};
    Tensor *x = random_tensor(&node, expansions[_i].x, 8);
    node.in[EXPANSION_X] = expansions[_i].poisoned ? poisoned(x) : x;
    x = run_layer(&node, FUSED_CONV, expansions[_i].widening, x, &recipe.widening);
    x = run_layer(&node, FUSED_DEPTHWISE_CONV, expansions[_i].depthwise, x, &recipe.depthwise);
    ck_assert(expansion_suits(&recipe));
    check_expansion(&node, &recipe, x);
    x = run_layer(&node, FUSED_CONV, expansions[_i].projection, x, &recipe.projection);
    ck_assert(expansion_can_project(&recipe, 1));
    check_expansion(&node, &recipe, x);
    arena_done(&node.arena);
}
END_TEST

static Tensor *with_channels_first(Node *node, const Tensor *source) {
    const int64_t *dims = source->shape.dims;
    Tensor *moved =
        new_tensor(node, source->dtype, (Shape){4, {dims[0], dims[3], dims[1], dims[2]}});
    size_t size = dtype_size(source->dtype);
    int64_t pixels = dims[1] * dims[2];
    for (int64_t i = 0, count = tensor_count(source); i < count; i++) {
        int64_t pixel = i / dims[3];
        int64_t at = (pixel / pixels * dims[3] + i % dims[3]) * pixels + pixel % pixels;
        memcpy((char *)moved->data + at * size, (char *)source->data + i * size, size);
    }
    return moved;
}

static Tensor *sizes_of(Node *node, const Shape *shape) {
    Tensor *sizes = new_tensor(node, DT_INT32, shape_vector(shape->rank));
    for (int i = 0; i < shape->rank; i++)
        tensor_set_int(sizes, i, shape->dims[i]);
    return sizes;
}

// TensorFlow's Eigen kernels have no dilation, groups or NCHW here to compare with.
START_TEST(transposed_convolution_agrees_across_layouts) {
    const Case *c = &cases[_i];
    Node node = {.in_count = 3};
    set_geometry(&node, c, false);
    Shape shape = input_shape(c);
    node.in[0] = sizes_of(&node, &shape);
    node.in[1] = random_filter(&node, c);
    node.in[2] = random_tensor(&node, output_shape(c), 4);
    Tensor *expected =
        with_channels_first(&node, run_in_double(&node, "Conv2DBackpropInput", shape));

    set_geometry(&node, c, true);
    node.in[0] = sizes_of(&node, &expected->shape);
    node.in[2] = with_channels_first(&node, node.in[2]);
    check_methods(&node, "Conv2DBackpropInput", c->groups == 1 ? "transposed" : "plain", expected);
}
END_TEST

// These describe the forward convolution, so the output has `channels`.
static const Case transposed_cases[] = {
    // Phases of equal taps and of unequal, in one block of rows and in several.
    {"phased", 1, 8, 8, 40, 4, 24, 1, 2, 1, ACTIVATION_RELU, true},
    {"phased", 2, 27, 29, 17, 3, 9, 1, 2, 1, ACTIVATION_TANH, true},
    {"phased", 1, 20, 14, 16, 2, 70, 1, 2, 1, ACTIVATION_NONE},
    {"phased", 1, 13, 11, 5, 7, 3, 1, 3, 1, ACTIVATION_LEAKY_RELU},
    {"phased", 3, 6, 5, 9, 3, 1, 1, 1, 1, ACTIVATION_RELU6},
    // An output so small that it lacks some phases.
    {"phased", 2, 1, 3, 8, 8, 6, 1, 4, 1, ACTIVATION_ELU},
    // Pixels that no tap reaches, and a dilated filter in several chunks.
    {"transposed", 1, 9, 10, 8, 2, 6, 1, 3, 1, ACTIVATION_SIGMOID},
    {"transposed", 3, 41, 37, 33, 3, 4, 1, 1, 2, ACTIVATION_RELU, true},
};

START_TEST(fused_transposed_convolution_agrees_with_its_parts) {
    const Case *c = &transposed_cases[_i];
    Node node = {.in_count = 3};
    set_geometry(&node, c, false);
    Shape shape = input_shape(c);
    Tensor *source = random_tensor(&node, output_shape(c), 4);
    node.in[0] = sizes_of(&node, &shape);
    node.in[1] = random_filter(&node, c);
    node.in[2] = c->poisoned ? poisoned(source) : source;
    Tensor *expected = run_in_double(&node, "Conv2DBackpropInput", shape);

    node.in[FUSED_X] = source;
    set_attr(&node, (Attr){FUSED_OUTPUT_SIZES, ATTR_INT, true, 2}, shape.dims + 1, sizeof(int64_t));
    fuse(&node, c->activation, expected);
    check_methods(&node, FUSED_TRANSPOSED_CONV, c->method, expected);
}
END_TEST

// TensorFlow's Eigen kernels have no NCHW for these.
START_TEST(windows_agree_across_layouts) {
    static const char *const names[] = {"Conv2D", "MaxPool", "AvgPool"};
    const Case *c = &cases[_i];
    Node node = {0};
    const Tensor *x = random_tensor(&node, input_shape(c), 4);
    node.in[1] = random_filter(&node, c);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        node.in_count = i == 0 ? 2 : 1;
        node.in[0] = x;
        set_geometry(&node, c, false);
        Shape shape = output_shape(c);
        shape.dims[3] = i == 0 ? c->filters : c->channels;
        Tensor *expected = with_channels_first(&node, run_in_double(&node, names[i], shape));

        node.in[0] = with_channels_first(&node, x);
        set_geometry(&node, c, true);
        Tensor *out = random_tensor(&node, expected->shape, 1);
        run_node(&node, names[i], NULL, true, out);
        expect_close(names[i], out, expected);
    }
    arena_done(&node.arena);
}
END_TEST

typedef struct ProductCase {
    int64_t batches, rows, depth, columns;
    Activation activation; // for a single product, which is fused
} ProductCase;

static const ProductCase products[] = {
    {1, 1, 70, 83, ACTIVATION_RELU},
    {1, 1, 37, 300, ACTIVATION_TANH},
    {1, 5, 9, 40, ACTIVATION_NONE},
    {1, 9, 9, 40, ACTIVATION_NONE},
    {1, 7, 2, 2, ACTIVATION_NONE},
    {1, 101, 530, 67, ACTIVATION_LEAKY_RELU},
    {1, 64, 48, 128, ACTIVATION_RELU6},
    // Each height of a full tile, alone and mixed, on even and odd depths.
    {1, 4, 10, 64, ACTIVATION_RELU},
    {1, 8, 11, 64, ACTIVATION_NONE},
    {2, 13, 12, 64},
    {2, 23, 7, 128},
    {5, 13, 21, 34},
    {3, 1, 9, 16},
};

static Tensor *random_matrices(Node *node, const char *flag, bool flipped, Shape shape) {
    set_attr(node, (Attr){flag, ATTR_BOOL, false, 1}, &flipped, sizeof flipped);
    Shape turned = {3, {shape.dims[0], shape.dims[2], shape.dims[1]}};
    return random_tensor(node, flipped ? turned : shape, 2);
}

START_TEST(products_agree_with_their_definition) {
    const ProductCase *c = &products[_i / 4];
    Node node = {.in_count = 2};
    Tensor *left =
        random_matrices(&node, "adj_x", _i & 1, (Shape){3, {c->batches, c->rows, c->depth}});
    node.in[0] = c->rows > 1 ? poisoned(left) : left; // a NaN would hide a single row's every sum
    node.in[1] =
        random_matrices(&node, "adj_y", _i & 2, (Shape){3, {c->batches, c->depth, c->columns}});
    Tensor *expected =
        run_in_double(&node, "BatchMatMulV2", (Shape){3, {c->batches, c->rows, c->columns}});
    if (c->batches == 1)
        fuse(&node, c->activation, expected);
    check_methods(&node, c->batches == 1 ? FUSED_MATMUL : "BatchMatMulV2", "onednn", expected);
}
END_TEST

// Work that oneDNN takes in several slices: of rows, of matrices and of images.
START_TEST(slices_cover_the_work) {
    static const struct {
        const char *name;
        Shape left, right, out;
    } large[] = {
        {FUSED_MATMUL, {2, {3000, 500}}, {2, {500, 400}}, {2, {3000, 400}}},
        {"BatchMatMulV2", {3, {6, 500, 500}}, {3, {6, 500, 400}}, {3, {6, 500, 400}}},
        {FUSED_CONV, {4, {6, 25, 20, 500}}, {4, {1, 1, 500, 400}}, {4, {6, 25, 20, 400}}},
    };
    Node node = {.in_count = _i == 1 ? 2 : FUSED_ADDEND + 1};
    set_geometry(&node, &(Case){.size = 1, .stride = 1, .dilation = 1}, false);
    node.in[FUSED_X] = random_tensor(&node, large[_i].left, 1);
    node.in[FUSED_WEIGHTS] = random_tensor(&node, large[_i].right, 1);
    node.in[FUSED_BIAS] = random_tensor(&node, shape_vector(400), 1);
    node.in[FUSED_ADDEND] = random_tensor(&node, large[_i].out, 1);
    Tensor *direct = new_tensor(&node, DT_FLOAT, large[_i].out);
    Tensor *expected = new_tensor(&node, DT_DOUBLE, large[_i].out);
    ck_assert(run_node(&node, large[_i].name, "direct", true, direct));
    tensor_convert_into(direct, expected);
    ck_assert(check_method(&node, large[_i].name, "onednn", expected));
    arena_done(&node.arena);
}
END_TEST

// oneDNN could not be stopped within these, and the packing of ours can.
START_TEST(vast_work_stays_cancellable) {
    Node node = {.in_count = 2};
    set_geometry(&node, &(Case){.size = 3, .stride = 1, .dilation = 1}, false);
    Tensor *x =
        &(Tensor){DT_FLOAT, .shape = _i ? (Shape){4, {1, 64, 64, 601}} : (Shape){2, {6000, 2000}}};
    node.in[0] = x;
    node.in[1] =
        new_tensor(&node, DT_FLOAT, _i ? (Shape){4, {3, 3, 601, 600}} : (Shape){2, {2000, 6000}});
    memset(node.in[1]->data, 0, tensor_bytes(node.in[1]));
    const Op *op = op_find(_i ? "Conv2D" : "MatMul");
    Tensor *out = &(Tensor){DT_FLOAT};
    MUST(op_infer(op, &node.attrs, node.in, 2, &out, 1));
    Cancel cancel = {0};
    cancel_fire(&cancel, "stop");
    Preparation preparation = {
        op, "vast", &node.attrs, node.in, (const Tensor *const *)&out, 2, 1, 1, .cancel = &cancel};
    MUST(weight_cache_new(&preparation.weights));
    Status *status = kernel_prepare(&preparation, &(Kernel){0});
    ck_assert(status && status->code == CODE_CANCELLED);
    ck_assert_str_eq(preparation.method, "direct");
    status_free(status);
    weight_cache_free(preparation.weights);
    arena_done(&node.arena);
}
END_TEST

typedef struct Choice {
    const char *op, *padding, *method;
    int64_t stride;
    Shape x, filter;
} Choice;

// clang-format off
static const Choice choices[] = {
    {FUSED_CONV, "SAME", "lean_winograd", 1, {4, {32, 7, 7, 256}}, {4, {3, 3, 256, 256}}},
    // The planes of so many groups would take a hundred times the memory.
    {FUSED_CONV, "SAME", "direct", 1, {4, {1, 32, 48, 512}}, {4, {21, 21, 512, 64}}},
    {FUSED_TRANSPOSED_CONV, "SAME", "phased", 2, {4, {8, 4, 4, 64}}, {4, {4, 4, 64, 64}}},
    // Phases would do most of their work on padding.
    {FUSED_TRANSPOSED_CONV, "VALID", "transposed", 2, {4, {8, 1, 1, 64}}, {4, {4, 4, 64, 64}}},
};
// clang-format on

START_TEST(a_method_is_not_chosen_where_it_would_waste_much) {
    const Choice *choice = &choices[_i];
    Node node = {.in_count = FUSED_ADDEND};
    set_geometry(&node, &(Case){.size = 1, .stride = choice->stride, .dilation = 1}, false);
    set_string(&node, "padding", choice->padding);
    int64_t side = streq(choice->padding, "SAME") ? 8 : 4;
    set_attr(&node, (Attr){FUSED_OUTPUT_SIZES, ATTR_INT, true, 2}, (int64_t[]){side, side},
             sizeof side);
    node.in[FUSED_X] = &(Tensor){DT_FLOAT, .shape = choice->x};
    node.in[FUSED_WEIGHTS] = random_tensor(&node, choice->filter, 1);
    node.in[FUSED_BIAS] = random_tensor(&node, shape_vector(shape_dim(&choice->filter, -1)), 1);
    const Op *op = op_find(choice->op);
    Tensor *out = &(Tensor){DT_FLOAT};
    MUST(op_infer(op, &node.attrs, node.in, node.in_count, &out, 1));
    Preparation preparation = {
        op, "layer", &node.attrs, node.in, (const Tensor *const *)&out, node.in_count, 1, 1};
    MUST(weight_cache_new(&preparation.weights));
    Kernel kernel = {0};
    MUST(kernel_prepare(&preparation, &kernel));
    ck_assert_str_eq(preparation.method, choice->method);
    kernel_done(&kernel);
    weight_cache_free(preparation.weights);
    arena_done(&node.arena);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("convolution");
    TCase *all = tcase_create("methods");
    tcase_add_loop_test(all, fused_convolution_agrees_with_its_parts, 0, COUNT_OF(cases));
    tcase_add_loop_test(all, expansion_agrees_with_its_parts, 0, COUNT_OF(expansions));
    tcase_add_loop_test(all, transposed_convolution_agrees_across_layouts, 0, COUNT_OF(cases));
    tcase_add_loop_test(all, fused_transposed_convolution_agrees_with_its_parts, 0,
                        COUNT_OF(transposed_cases));
    tcase_add_loop_test(all, windows_agree_across_layouts, 0, COUNT_OF(cases));
    tcase_add_loop_test(all, products_agree_with_their_definition, 0, 4 * COUNT_OF(products));
    tcase_add_loop_test(all, vast_work_stays_cancellable, 0, 2);
    suite_add_tcase(suite, all);
    TCase *large = tcase_create("large");
    tcase_set_tags(large, "heavy"); // too much arithmetic for an emulator
    tcase_add_loop_test(large, slices_cover_the_work, 0, 3);
    tcase_add_loop_test(large, a_method_is_not_chosen_where_it_would_waste_much, 0,
                        COUNT_OF(choices));
    suite_add_tcase(suite, large);
    return suite;
}
