// The gradient of a convolution with respect to its filter: the sum, over the output's pixels, of
// the patch under the window times the pixel's gradient.
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/linalg/multiplication.h"
#include "ops/math/vector.h"
#include "ops/nn/convolution.h"

enum {
    IN_IMAGES,
    IN_SIZES,
    IN_GRADIENT,
};

enum {
    MIN_CHUNK_PIXELS = 256,   // so that adding a chunk's result costs little beside computing it
    CHUNK_ELEMENTS = 1 << 18, // in the patches that are multiplied at once
    CHANNEL_BLOCK = 64,
    PLAIN_CHUNK_PIXELS = 4096,
};

typedef struct Kind {
    int rank;
    bool depthwise;
} Kind;

typedef struct State {
    Multiplication multiplication; // first, where its functions expect it
    Convolution convolution;
    bool ready;
    int64_t chunk_pixels; // zero for the plain loops
    size_t patches_offset;
    size_t gradient_offset;
    size_t partial_offset;
} State;

// The output pixels [first, end).
typedef struct Job {
    const Convolution *convolution;
    const void *images;
    const void *gradient;
    void *out;
    int64_t first;
    int64_t end;
    const Cancel *cancel;
} Job;

#define T float
#define ADD_PRODUCTS add_float_products
#define CLONES VECTOR_CLONES
#include "ops/gradients/filter.inc"

#define T double
#define ADD_PRODUCTS add_double_products
#define CLONES
#include "ops/gradients/filter.inc"

static Status *describe(const Op *op, const Attrs *attrs, const Tensor *const *in,
                        const Shape *filter, Convolution *ret) {
    const Kind *kind = op->data;
    TRY(convolution_describe(kind->rank, kind->depthwise, attrs, &in[IN_IMAGES]->shape, filter,
                             ret));
    Shape expected = window_output_shape(&ret->window, ret->filters);
    return status_prefix(shape_merge(&expected, &in[IN_GRADIENT]->shape, &expected),
                         "out_backprop does not follow from the input and filter_sizes");
}

static Status *infer_filter_gradient(Inference *inference) {
    Shape *filter = &inference->out[0]->shape;
    TRY(shape_operand(inference, IN_SIZES, filter));
    TRY(shape_with_rank(filter, ((const Kind *)inference->op->data)->rank + 2, filter));
    if (at_graph_time(inference) || !shape_is_known(filter))
        return NULL;
    Convolution convolution;
    return describe(inference->op, inference->attrs, inference->in, filter, &convolution);
}

static double filter_gradient_cost(const Inference *inference) {
    const Shape *filter = &inference->out[0]->shape;
    return 2 * (double)shape_product(filter, 0, filter->rank - 2) *
           (((const Kind *)inference->op->data)->depthwise ? 1 : (double)shape_dim(filter, -2)) *
           (double)shape_count(&inference->in[IN_GRADIENT]->shape);
}

static int64_t pixel_count(const Window *window) {
    return window->batch * window_output_pixels(window);
}

static int64_t patch_size(const Window *window) {
    return window_taps(window) * window->channels;
}

// Describes a chunk's patches, its gradient and their product.
static void describe_chunk(const State *state, Tensor ret[3]) {
    const Convolution *convolution = &state->convolution;
    int64_t patch = patch_size(&convolution->window);
    ret[0] = (Tensor){DT_FLOAT, .shape = shape_matrix(state->chunk_pixels, patch)};
    ret[1] = (Tensor){DT_FLOAT, .shape = shape_matrix(state->chunk_pixels, convolution->filters)};
    ret[2] = (Tensor){DT_FLOAT,
                      .shape = shape_matrix(patch / convolution->groups, convolution->filters)};
}

static Status *prepare_chunks(State *state, Preparation *preparation) {
    const Window *window = &state->convolution.window;
    int64_t filters = state->convolution.filters, groups = state->convolution.groups;
    int64_t depth = window->channels / groups, width = filters / groups;
    int64_t patch = 0;
    TRY(dim_multiply(window_taps(window), window->channels, &patch));
    int64_t chunks =
        max64(1, pixel_count(window) / max64(MIN_CHUNK_PIXELS, CHUNK_ELEMENTS / patch));
    state->chunk_pixels = (pixel_count(window) + chunks - 1) / chunks;

    Tensor chunk[3];
    describe_chunk(state, chunk);
    TRY(scratch_reserve(preparation, shape_count(&chunk[0].shape), &state->patches_offset));
    TRY(scratch_reserve(preparation, shape_count(&chunk[1].shape), &state->gradient_offset));
    TRY(scratch_reserve(preparation, shape_count(&chunk[2].shape), &state->partial_offset));

    Axis axes[] = {
        {window_taps(window), {.left = window->channels, .out = depth * filters}},
        {depth, {.left = 1, .out = filters}},
        {groups, {.left = depth, .right = width, .out = width}},
        {width, {.right = 1, .out = 1}},
        {state->chunk_pixels, {.left = patch, .right = filters}},
    };
    Preparation product = *preparation;
    product.in = (const Tensor *const[]){&chunk[0], &chunk[1]};
    product.out = (const Tensor *const[]){&chunk[2]};
    product.in_count = 2;
    TRY(multiplication_prepare(&product, axes, COUNT_OF(axes), 1));
    preparation->scratch_size = product.scratch_size;
    return NULL;
}

static Status *prepare_filter_gradient(Preparation *preparation) {
    State *state = preparation->state;
    const Tensor *output = preparation->out[0];
    if (!shape_is_known(&output->shape))
        return NULL;
    const Convolution *convolution = &state->convolution;
    TRY(describe(preparation->op, preparation->attrs, preparation->in, &output->shape,
                 &state->convolution));
    state->ready = true;
    bool by_channel =
        convolution->groups > 1 && convolution->groups == convolution->window.channels;
    if (by_channel || output->dtype == DT_DOUBLE || shape_count(&output->shape) == 0 ||
        pixel_count(&convolution->window) == 0)
        return NULL;
    return prepare_chunks(state, preparation);
}

// Row i of `job->out` is the patch of pixel `job->first + i`, with zeros for the padding.
static void gather_patches(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Window *window = &job->convolution->window;
    int64_t patch = patch_size(window), channels = window->channels;
    memset((float *)job->out + begin * patch, 0, (size_t)((end - begin) * patch) * sizeof(float));
    for (int64_t i = begin; i < end && job->first + i < job->end; i++)
        for (TapCursor at = tap_cursor(window, job->first + i); tap_cursor_next(&at);)
            memcpy((float *)job->out + i * patch + at.tap * channels,
                   (const float *)job->images + at.pixel * channels,
                   (size_t)channels * sizeof(float));
}

VECTOR_CLONES static void add_floats(float *restrict sums, const float *terms, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sums[i] += terms[i];
}

// Sets `out` to the sum over the chunk that begins at pixel `first`.
static Status *multiply_chunk(const Call *call, int64_t first, void *out) {
    const State *state = call->state;
    const Convolution *convolution = &state->convolution;
    int64_t end = min64(first + state->chunk_pixels, pixel_count(&convolution->window));
    Tensor chunk[3];
    describe_chunk(state, chunk);
    chunk[0].data = scratch_at(call, state->patches_offset);
    chunk[1].data = tensor_at(call->in[IN_GRADIENT], first * convolution->filters);
    chunk[2].data = out;
    parallel_for(state->chunk_pixels, patch_size(&convolution->window), gather_patches,
                 &(Job){convolution, call->in[IN_IMAGES]->data, NULL, chunk[0].data, first, end});
    if (end - first < state->chunk_pixels) {
        float *padded =
            memset(scratch_at(call, state->gradient_offset), 0, tensor_bytes(&chunk[1]));
        elements_copy(DT_FLOAT, padded, chunk[1].data, (end - first) * convolution->filters);
        chunk[1].data = padded;
    }
    Call product = *call;
    product.in = (const Tensor *const[]){&chunk[0], &chunk[1]};
    product.out = (Tensor *const[]){&chunk[2]};
    product.in_count = 2;
    return multiplication_run(&product);
}

static Status *sum_chunks(Call *call) {
    const State *state = call->state;
    float *partial = scratch_at(call, state->partial_offset);
    TRY(multiply_chunk(call, 0, call->out[0]->data));
    for (int64_t first = state->chunk_pixels; first < pixel_count(&state->convolution.window);
         first += state->chunk_pixels) {
        TRY(cancel_check(call->host->cancel));
        TRY(multiply_chunk(call, first, partial));
        add_floats(call->out[0]->data, partial, tensor_count(call->out[0]));
    }
    return NULL;
}

static Status *sum_plainly(Call *call) {
    const Convolution *convolution = &((const State *)call->state)->convolution;
    const Window *window = &convolution->window;
    TRY(tensor_fill(call->out[0], NULL, call->host->cancel));
    int64_t blocks = (window->channels + CHANNEL_BLOCK - 1) / CHANNEL_BLOCK;
    Job job = {convolution, call->in[IN_IMAGES]->data, call->in[IN_GRADIENT]->data,
               call->out[0]->data, .cancel = call->host->cancel};
    for (; job.first < pixel_count(window); job.first = job.end) {
        job.end = min64(job.first + PLAIN_CHUNK_PIXELS, pixel_count(window));
        double flops = convolution_pixel_flops(convolution) * (double)(job.end - job.first);
        TRY(parallel_for_cancellable(
            call->host->cancel, blocks, flops / (double)blocks,
            call->out[0]->dtype == DT_FLOAT ? add_float_products : add_double_products, &job));
        TRY(cancel_check(job.cancel));
    }
    return NULL;
}

static Status *run_widened(Call *call) {
    const State *state = call->state;
    return call_all_channels_last(call, &state->convolution.window,
                                  1 << IN_IMAGES | 1 << IN_GRADIENT, false,
                                  state->chunk_pixels ? sum_chunks : sum_plainly);
}

static Status *run_filter_gradient(Call *call) {
    if (!((const State *)call->state)->ready)
        return call_prepared_now(call);
    if (tensor_count(call->out[0]) == 0)
        return NULL;
    return call_widened(call, 1 << IN_SIZES, run_widened);
}

#define FILTER_GRADIENT(name, ...)                                                                 \
    {                                                                                              \
        name, infer_filter_gradient, run_filter_gradient, OP_PLAIN_READS,                          \
            &(const Kind){__VA_ARGS__}, prepare_filter_gradient, sizeof(State),                    \
            multiplication_release, layer_release_local, filter_gradient_cost                      \
    }

const Op filter_gradient_ops[] = {
    FILTER_GRADIENT("Conv2DBackpropFilter", 2),
    FILTER_GRADIENT("Conv3DBackpropFilterV2", 3),
    FILTER_GRADIENT("DepthwiseConv2dNativeBackpropFilter", 2, .depthwise = true),
    {0},
};
