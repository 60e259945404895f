// The convolution ops: their shapes, and the way to a method.
#include "ops/nn/convolution.h"

#include <inttypes.h>

#include "base/util.h"
#include "ops/onednn/layer.h"
#include "ops/op.h"

typedef struct Kind {
    int rank; // 0 if the filter tells
    bool depthwise;
    bool transposed;
    bool fused;
} Kind;

typedef struct Description {
    const Kind *kind;
    const Attrs *attrs;
    const Shape *input;
    const Shape *filter;
    bool building; // TensorFlow finds some faults only when it runs a node
} Description;

static Status *read_steps(const Description *description, Window *window) {
    WindowList strides;
    WindowList dilations = {1, 1, {1, 1, 1}};
    TRY(window_list_attr(window, description->attrs, "strides", &strides));
    if (attr_list(description->attrs, "dilations", ATTR_INT)->count > 0)
        TRY(window_list_attr(window, description->attrs, "dilations", &dilations));
    if (!description->building && (strides.batch != 1 || strides.channel != 1 ||
                                   dilations.batch != 1 || dilations.channel != 1))
        return status_invalid("strides and dilations must be 1 for the batch and the channels");
    for (int i = 0; i < WINDOW_AXES; i++) {
        window->axes[i].stride = strides.axes[i];
        window->axes[i].dilation = dilations.axes[i];
    }
    return NULL;
}

static Status *read_groups(const Description *description, Convolution *convolution) {
    int64_t channels = convolution->window.channels;
    int64_t depth = shape_dim(description->filter, -2);
    convolution->filters = shape_dim(description->filter, -1);
    convolution->groups = 1;
    if (description->kind->depthwise) {
        TRY(dim_merge(channels, depth, &depth));
        convolution->groups = max64(depth, 1);
        return dim_multiply(depth, convolution->filters, &convolution->filters);
    }
    if (channels == UNKNOWN || depth == UNKNOWN)
        return NULL;
    if (depth == 0 || channels == 0 || channels % depth != 0)
        return status_invalid("the input's %" PRId64 " channels are not a positive multiple of the "
                              "filter's %" PRId64,
                              channels, depth);
    convolution->groups = channels / depth;
    if (convolution->filters != UNKNOWN && convolution->filters % convolution->groups != 0)
        return status_invalid("%" PRId64 " filters cannot be divided among %" PRId64 " groups",
                              convolution->filters, convolution->groups);
    if (attr_find(description->attrs, "groups") &&
        attr_int(description->attrs, "groups") != convolution->groups)
        return status_invalid("the channels of the input and the filter make %" PRId64
                              " groups, which the attribute contradicts",
                              convolution->groups);
    return NULL;
}

static Status *read_convolution(const Description *description, Convolution *ret) {
    const Kind *kind = description->kind;
    int rank = kind->rank ? kind->rank : description->filter->rank - 2;
    int64_t batch_rank = kind->rank || kind->fused ? 1 : attr_int(description->attrs, "batch_dims");
    if (rank < 2 || rank > WINDOW_AXES)
        return status_invalid("the filter must have rank 4 or 5, but its shape is %s",
                              shape_text(description->filter).text);
    if (batch_rank < 0 || batch_rank >= MAX_RANK - rank)
        return status_invalid("batch_dims cannot be %" PRId64, batch_rank);
    *ret = (Convolution){.transposed = kind->transposed, .fused = kind->fused};
    Shape filter;
    TRY(shape_with_rank(description->filter, rank + 2, &filter));
    TRY(window_init(&ret->window, description->attrs, rank, description->input, (int)batch_rank));
    TRY(read_steps(description, &ret->window));
    TRY(read_groups(description, ret));
    for (int i = 0; i < rank; i++)
        ret->window.axes[WINDOW_AXES - rank + i].size = filter.dims[i];
    return window_fit(&ret->window, description->building);
}

Status *convolution_describe(int rank, bool depthwise, const Attrs *attrs, const Shape *input,
                             const Shape *filter, Convolution *ret) {
    return read_convolution(&(Description){&(Kind){rank, depthwise}, attrs, input, filter}, ret);
}

static Status *infer_forward(Inference *inference) {
    Description description = {inference->op->data, inference->attrs, &inference->in[0]->shape,
                               &inference->in[CONVOLUTION_FILTER]->shape,
                               inference->in_hints != NULL};
    if (!description.kind->rank && description.filter->rank == UNKNOWN)
        return NULL;
    Convolution convolution;
    TRY(read_convolution(&description, &convolution));
    inference->out[0]->shape = window_output_shape(&convolution.window, convolution.filters);
    return convolution.fused ? epilogue_check(inference) : NULL;
}

// Conv2DBackpropInput may be given just a height and a width.
static Status *complete_sizes(const Inference *inference, Shape *sizes) {
    Window source;
    Shape filter;
    TRY(window_init(&source, inference->attrs, 2, &inference->in[2]->shape, 1));
    TRY(shape_with_rank(&inference->in[CONVOLUTION_FILTER]->shape, 4, &filter));
    Shape spatial = sizes->rank == 4 ? shape_of_rank(2) : *sizes;
    TRY(shape_with_rank(&spatial, 2, &spatial));
    source.axes[HEIGHT].output = spatial.dims[0];
    source.axes[WIDTH].output = spatial.dims[1];
    Shape implied = window_output_shape(&source, sizes->rank == 2 ? filter.dims[2] : UNKNOWN);
    if (sizes->rank != 4)
        *sizes = implied;
    else if (sizes->dims[0] == UNKNOWN && inference->in_hints)
        sizes->dims[0] = source.batch;
    return NULL;
}

static Status *check_source(const Inference *inference, const Shape *sizes) {
    Description description = {inference->op->data, inference->attrs, sizes,
                               &inference->in[CONVOLUTION_FILTER]->shape};
    Convolution convolution;
    TRY(read_convolution(&description, &convolution));
    Shape expected = window_output_shape(&convolution.window, convolution.filters);
    const Shape *source = &inference->in[convolution_source(&convolution)]->shape;
    return status_prefix(shape_merge(&expected, source, &expected),
                         "out_backprop does not follow from the input's sizes");
}

static Status *infer_transposed(Inference *inference) {
    const Kind *kind = inference->op->data;
    Shape *sizes = &inference->out[0]->shape;
    TRY(infer_shape_from_input(inference, 0, sizes));
    if (kind->rank == 2 && !kind->depthwise)
        TRY(complete_sizes(inference, sizes));
    TRY(shape_with_rank(sizes, kind->rank + 2, sizes));
    if (inference->in_hints || !inference->in[0]->data)
        return NULL;
    if (!shape_is_known(sizes) && shape_is_known(&inference->in[1]->shape) &&
        shape_is_known(&inference->in[2]->shape))
        return status_invalid("input_sizes cannot be negative");
    return check_source(inference, sizes);
}

// Input 0 is the forward op's input, of which only the shape matters.
static Status *infer_transposed_like(Inference *inference) {
    const Kind *kind = inference->op->data;
    Shape *sizes = &inference->out[0]->shape;
    TRY(shape_with_rank(&inference->in[0]->shape, kind->rank + 2, sizes));
    return inference->in_hints ? NULL : check_source(inference, sizes);
}

static Status *infer_fused_transposed(Inference *inference) {
    const Attr *inner = attr_list(inference->attrs, FUSED_OUTPUT_SIZES, ATTR_INT);
    Shape *sizes = &inference->out[0]->shape;
    TRY(shape_with_rank(&inference->in[FUSED_X]->shape, inner->count + 2, sizes));
    memcpy(sizes->dims + 1, inner->ints, (size_t)inner->count * sizeof *inner->ints);
    sizes->dims[sizes->rank - 1] = shape_dim(&inference->in[FUSED_WEIGHTS]->shape, -2);
    TRY(check_source(inference, sizes));
    return epilogue_check(inference);
}

static Status *read_known(const Op *op, const Attrs *attrs, const Tensor *const *in,
                          const Tensor *output, Convolution *ret) {
    const Kind *kind = op->data;
    Description description = {kind, attrs, kind->transposed ? &output->shape : &in[0]->shape,
                               &in[CONVOLUTION_FILTER]->shape};
    return read_convolution(&description, ret);
}

static double convolution_cost(const Inference *inference) {
    Convolution convolution;
    Status *status =
        read_known(inference->op, inference->attrs, inference->in, inference->out[0], &convolution);
    if (status) {
        status_free(status);
        return 0;
    }
    return convolution_image_flops(&convolution) * (double)convolution.window.batch;
}

typedef struct State {
    Convolution convolution;
    const ConvolutionMethod *method; // NULL while the output's shape is unknown
    void *method_state;
} State;

static Status *prepare_convolution(Preparation *preparation) {
    State *state = preparation->state;
    if (!shape_is_known(&preparation->out[0]->shape))
        return NULL;
    TRY(read_known(preparation->op, preparation->attrs, preparation->in, preparation->out[0],
                   &state->convolution));
    TRY(convolution_choose(&state->convolution, preparation, &state->method));
    state->method_state = calloc(1, state->method->state_size);
    if (!state->method_state)
        return status_no_memory();
    return state->method->prepare(&state->convolution, state->method_state, preparation);
}

static void release_convolution(void *pointer) {
    State *state = pointer;
    if (state->method_state && state->method->release)
        state->method->release(state->method_state);
    free(state->method_state);
}

static Status *run_method(Call *call) {
    const State *state = call->state;
    return state->method->run(&state->convolution, state->method_state, call);
}

static Status *run_widened(Call *call) {
    const Convolution *convolution = &((const State *)call->state)->convolution;
    return call_channels_last(call, &convolution->window, convolution_source(convolution),
                              run_method);
}

static Status *run_convolution(Call *call) {
    const State *state = call->state;
    if (!state->method)
        return call_prepared_now(call);
    if (tensor_count(call->out[0]) == 0)
        return NULL;
    const Kind *kind = call->op->data;
    if (!kind->depthwise && !kind->transposed && tensor_count(call->in[CONVOLUTION_FILTER]) == 0)
        return status_invalid("the filter is empty");
    return call_widened(call, kind->transposed && !kind->fused ? 1 : 0, run_widened);
}

#define CONVOLUTION(name, infer, ...)                                                              \
    {                                                                                              \
        name, infer, run_convolution, OP_PLAIN_READS, &(const Kind){__VA_ARGS__},                  \
            prepare_convolution, sizeof(State), release_convolution, layer_release_local,          \
            convolution_cost                                                                       \
    }

const Op convolution_ops[] = {
    CONVOLUTION("Conv", infer_forward, 0),
    CONVOLUTION("Conv2D", infer_forward, 2),
    CONVOLUTION("Conv3D", infer_forward, 3),
    CONVOLUTION("DepthwiseConv2dNative", infer_forward, 2, .depthwise = true),
    CONVOLUTION(FUSED_CONV, infer_forward, 2, .fused = true),
    CONVOLUTION(FUSED_VOLUME_CONV, infer_forward, 3, .fused = true),
    CONVOLUTION(FUSED_DEPTHWISE_CONV, infer_forward, 2, .depthwise = true, .fused = true),
    CONVOLUTION(FUSED_TRANSPOSED_CONV, infer_fused_transposed, .transposed = true, .fused = true),
    CONVOLUTION("Conv2DBackpropInput", infer_transposed, 2, .transposed = true),
    CONVOLUTION("Conv2DBackpropInputV2", infer_transposed_like, 2, .transposed = true),
    CONVOLUTION("Conv3DBackpropInput", infer_transposed_like, 3, .transposed = true),
    CONVOLUTION("Conv3DBackpropInputV2", infer_transposed, 3, .transposed = true),
    CONVOLUTION("DepthwiseConv2dNativeBackpropInput", infer_transposed, 2, .depthwise = true,
                .transposed = true),
    {0},
};
