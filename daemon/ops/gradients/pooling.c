// The gradients of pooling and of dilation.
#include <inttypes.h>
#include <math.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/math/vector.h"
#include "ops/nn/pool.h"

// MaxPool3DGrad gives the whole gradient to every element that is this near the maximum.
#define TIE_DISTANCE 1e-5

enum {
    CHANNEL_BLOCK = 64,
};

typedef enum Operation {
    TO_AVERAGED,        // (input's shape, gradient)
    TO_MAXIMUM,         // (input, output, gradient), and then ksize and strides for version 2
    TO_ALL_MAXIMA,      // likewise
    FROM_MAXIMUM,       // likewise, but the gradient is shaped like the input
    TO_DILATED,         // (input, filter, gradient)
    TO_DILATION_FILTER, // likewise
} Operation;

typedef struct Kind {
    const char *forward;
    Operation operation;
    int rank;
} Kind;

typedef struct Job {
    const Window *window;
    Operation operation;
    const void *input;
    const void *beside; // the forward output, or the filter
    const void *gradient;
    void *out;
    const Cancel *cancel;
} Job;

// Some channels of one output pixel.
typedef struct Part {
    int64_t pixel;
    int64_t channel;
    int count;
} Part;

static bool dilates(Operation operation) {
    return operation == TO_DILATED || operation == TO_DILATION_FILTER;
}

static int64_t channel_blocks(const Window *window) {
    return (window->channels + CHANNEL_BLOCK - 1) / CHANNEL_BLOCK;
}

#define T float
#define NAME(name) name##_floats
#include "ops/gradients/pooling.inc"

#define T double
#define NAME(name) name##_doubles
#include "ops/gradients/pooling.inc"

#define T int64_t
#define NAME(name) name##_integers
#include "ops/gradients/pooling.inc"

static int gradient_input(const Kind *kind) {
    return kind->operation == TO_AVERAGED ? 1 : 2;
}

// The window of the forward op, on an input of that shape.
static Status *read_window(const Inference *inference, const Shape *input, Window *ret) {
    const Kind *kind = inference->op->data;
    const Tensor *in[3] = {&(Tensor){.shape = *input}, inference->in[1]};
    Inference forward = {op_find(kind->forward), inference->attrs, in,
                         .in_count = dilates(kind->operation) ? 2 : 1,
                         .in_hints = inference->in_hints};
    for (int i = 3; i < inference->in_count; i++)
        in[forward.in_count++] = inference->in[i];
    return pool_window(&forward, ret);
}

static Status *check_input(const Inference *inference, int index, const Shape *expected) {
    Shape merged;
    return status_prefix(shape_merge(expected, &inference->in[index]->shape, &merged),
                         "input %d does not match the forward op", index);
}

static Status *check_operands(const Inference *inference, const Shape *input, Window *ret) {
    Operation operation = ((const Kind *)inference->op->data)->operation;
    TRY(read_window(inference, input, ret));
    Shape output = window_output_shape(ret, ret->channels);
    if (operation != TO_AVERAGED && !dilates(operation))
        TRY(check_input(inference, 1, &output));
    return check_input(inference, gradient_input(inference->op->data),
                       operation == FROM_MAXIMUM ? input : &output);
}

static Status *infer_pooled(Inference *inference, Shape *ret) {
    *ret = shape_of_rank(4);
    if (inference->in_count > 3 && !(inference->in[3]->data && inference->in[4]->data))
        return NULL;
    Window window;
    TRY(read_window(inference, &inference->in[0]->shape, &window));
    *ret = window_output_shape(&window, window.channels);
    return NULL;
}

static Status *infer_pool_gradient(Inference *inference) {
    const Kind *kind = inference->op->data;
    Shape *output = &inference->out[0]->shape;
    if (kind->operation == FROM_MAXIMUM)
        return infer_pooled(inference, output);
    *output = inference->in[kind->operation == TO_DILATION_FILTER]->shape;
    if (kind->operation == TO_AVERAGED)
        TRY(shape_operand(inference, 0, output));
    return dilates(kind->operation) ? NULL : shape_with_rank(output, kind->rank + 2, output);
}

static double pool_gradient_cost(const Inference *inference) {
    return 8 * (double)max64(shape_count(&inference->in[0]->shape),
                             shape_count(&inference->out[0]->shape));
}

// The call's state is its window.
static Status *route_gradient(Call *call) {
    const Kind *kind = call->op->data;
    const Window *window = call->state;
    DType dtype = call->out[0]->dtype;
    Job job = {window,
               kind->operation,
               call->in[0]->data,
               call->in[1]->data,
               call->in[gradient_input(kind)]->data,
               call->out[0]->data,
               call->host->cancel};
    TRY(tensor_fill(call->out[0], NULL, call->host->cancel));
    double cost = (double)window_output_pixels(window) * (double)window_taps(window) *
                  (8 + (double)min64(window->channels, CHANNEL_BLOCK));
    // Every image adds to the one filter.
    int threads = parallel_threads();
    parallel_set_threads(kind->operation == TO_DILATION_FILTER ? 1 : threads);
    Status *status =
        parallel_for_cancellable(call->host->cancel, window->batch * channel_blocks(window), cost,
                                 dtype == DT_FLOAT    ? route_floats
                                 : dtype == DT_DOUBLE ? route_doubles
                                                      : route_integers,
                                 &job);
    parallel_set_threads(threads);
    return status ? status : cancel_check(job.cancel);
}

static Status *run_widened(Call *call) {
    bool averages = ((const Kind *)call->op->data)->operation == TO_AVERAGED;
    return call_all_channels_last(call, call->state, averages ? 0x2 : 0x7, true, route_gradient);
}

static Status *run_pool_gradient(Call *call) {
    bool averages = ((const Kind *)call->op->data)->operation == TO_AVERAGED;
    if (call->out[0]->dtype == DT_UINT64 || dtype_class(call->out[0]->dtype) == CLASS_QUANTIZED)
        return unsupported_dtype(call->out[0]->dtype);
    if (call->in[gradient_input(call->op->data)]->dtype != call->in[averages]->dtype)
        return status_unimplemented("the input and the gradient must be of one type");
    Inference node = inference_of_call(call);
    Window window;
    TRY(check_operands(&node, averages ? &call->out[0]->shape : &call->in[0]->shape, &window));
    if (tensor_count(call->out[0]) == 0)
        return NULL;
    Call windowed = *call;
    windowed.state = &window;
    return call_widened(&windowed, averages ? 0x1 : ~0x7U, run_widened);
}

// MaxPoolGradWithArgmax takes the input, the gradient and the places of the maxima.
static Status *infer_argmax_gradient(Inference *inference) {
    return shape_with_rank(&inference->in[0]->shape, 4, &inference->out[0]->shape);
}

static Status *scatter_to_maxima(Call *call) {
    const Tensor *gradient = call->in[1];
    Tensor *output = call->out[0];
    bool has_batch = attr_bool(call->attrs, "include_batch_in_index");
    int64_t pooled_size = shape_product(&gradient->shape, 1, 4);
    int64_t image_size = shape_product(&output->shape, 1, 4);
    TRY(tensor_fill(output, NULL, call->host->cancel));
    for (int64_t i = 0, count = tensor_count(gradient); i < count; i++) {
        TRY(cancel_poll(call->host->cancel, i));
        int64_t start = i / pooled_size * image_size;
        int64_t place = tensor_int(call->in[2], i) - (has_batch ? start : 0);
        if (place < 0 || place >= image_size)
            return status_invalid("element %" PRId64 " of argmax lies outside its image", i);
        if (output->dtype == DT_FLOAT)
            ((float *)output->data)[start + place] += ((const float *)gradient->data)[i];
        else if (output->dtype == DT_DOUBLE)
            ((double *)output->data)[start + place] += ((const double *)gradient->data)[i];
        else
            ((int64_t *)output->data)[start + place] += ((const int64_t *)gradient->data)[i];
    }
    return NULL;
}

static Status *run_argmax_gradient(Call *call) {
    Inference node = {op_find("MaxPool"), call->attrs, call->in, .in_count = 1};
    Window window;
    TRY(pool_window(&node, &window));
    Shape pooled = window_output_shape(&window, window.channels);
    TRY(check_input(&node, 1, &pooled));
    TRY(check_input(&node, 2, &pooled));
    return call_widened(call, 1 << 2, scatter_to_maxima);
}

#define POOL_GRADIENT(name, ...)                                                                   \
    {                                                                                              \
        name, infer_pool_gradient, run_pool_gradient, 0, &(const Kind){__VA_ARGS__},               \
            .cost = pool_gradient_cost                                                             \
    }

const Op pool_gradient_ops[] = {
    POOL_GRADIENT("AvgPoolGrad", "AvgPool", TO_AVERAGED, 2),
    POOL_GRADIENT("AvgPool3DGrad", "AvgPool3D", TO_AVERAGED, 3),
    POOL_GRADIENT("Dilation2DBackpropFilter", "Dilation2D", TO_DILATION_FILTER, 2),
    POOL_GRADIENT("Dilation2DBackpropInput", "Dilation2D", TO_DILATED, 2),
    POOL_GRADIENT("MaxPool3DGrad", "MaxPool3D", TO_ALL_MAXIMA, 3),
    POOL_GRADIENT("MaxPoolGrad", "MaxPool", TO_MAXIMUM, 2),
    POOL_GRADIENT("MaxPoolGradGrad", "MaxPool", FROM_MAXIMUM, 2),
    POOL_GRADIENT("MaxPoolGradGradV2", "MaxPoolV2", FROM_MAXIMUM, 2),
    POOL_GRADIENT("MaxPoolGradV2", "MaxPoolV2", TO_MAXIMUM, 2),
    {"MaxPoolGradWithArgmax", infer_argmax_gradient, run_argmax_gradient, OP_PLAIN_READS},
    {0},
};
