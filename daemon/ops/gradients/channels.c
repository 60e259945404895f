// The gradients of the ops that work across a batch or across channels: bias, batch normalisation
// and local response normalisation.
#include <math.h>

#include "base/util.h"
#include "ops/adapters.h"
#include "ops/array/operands.h"
#include "ops/evaluate.h"
#include "ops/math/fold.h"
#include "ops/math/vector.h"
#include "ops/nn/normalization.h"

static int channel_axis(const Attrs *attrs, int rank) {
    return attr_string(attrs, "data_format")[1] == 'C' ? 1 : rank - 1;
}

static Status *infer_bias_gradient(Inference *inference) {
    const Shape *gradient = &inference->in[0]->shape;
    TRY(shape_check_min_rank(gradient, 2));
    inference->out[0]->shape =
        shape_vector(shape_dim(gradient, channel_axis(inference->attrs, gradient->rank)));
    return NULL;
}

static Status *run_bias_gradient(Call *call) {
    Tensor gradient = *call->in[0];
    Strips strips = strips_around(&gradient.shape, channel_axis(call->attrs, gradient.shape.rank));
    gradient.shape = (Shape){3, {strips.outer, strips.length, strips.inner}};
    Tensor axes = {DT_INT32, (int32_t[]){0, 2}, .shape = shape_vector(2)};
    return op_evaluate(op_find("Sum"), call->name, &(Attrs){0},
                       (const Tensor *const[]){&gradient, &axes}, 2, call->out, 1, NULL,
                       call->host);
}

enum BatchNormInput {
    IN_GRADIENT,
    IN_X,
    IN_SCALE,
    IN_MEAN,
    IN_VARIANCE,
};

enum BatchNormOutput {
    OUT_X,
    OUT_SCALE,
    OUT_OFFSET,
    OUT_UNUSED, // and the next
};

static Status *infer_batch_norm_gradient(Inference *inference) {
    int rank = (int)strlen(attr_string(inference->attrs, "data_format"));
    Shape *x = &inference->out[OUT_X]->shape;
    TRY(shape_with_rank(&inference->in[IN_GRADIENT]->shape, rank, x));
    TRY(expect_rank(inference, IN_X, rank, "x"));
    if (!at_graph_time(inference))
        TRY(shape_merge(x, &inference->in[IN_X]->shape, x));
    int axis = channel_axis(inference->attrs, rank);
    int64_t *channels = &x->dims[axis];
    TRY(dim_merge(*channels, shape_dim(&inference->in[IN_X]->shape, axis), channels));
    TRY(expect_vector(inference, IN_SCALE, "scale", channels));
    TRY(expect_vector(inference, IN_MEAN, "the mean", channels));
    TRY(expect_vector(inference, IN_VARIANCE, "the variance", channels));
    for (int i = OUT_SCALE; i < inference->out_count; i++)
        inference->out[i]->shape = shape_vector(i < OUT_UNUSED ? *channels : 0);
    return NULL;
}

// dx = (dy - shift - (x - mean) * slope) * factor, with all but dy and x for each channel.
typedef struct Normalized {
    Strips strips; // `length` counts the channels
    const float *dy;
    const float *x;
    const float *mean;
    double *dy_sums;
    double *moments; // the sums of dy * (x - mean)
    float *shift;
    float *slope; // NULL if the statistics are constants
    float *factor;
    float *dx;
} Normalized;

static Status *reserve_channels(Preparation *preparation) {
    preparation->scratch_size = (size_t)shape_count(&preparation->in[IN_SCALE]->shape) *
                                (2 * sizeof(double) + 3 * sizeof(float));
    return NULL;
}

VECTOR_CLONES static void sum_channels(void *context, int64_t begin, int64_t end) {
    const Normalized n = *(const Normalized *)context;
    for (int64_t c = begin; c < end; c++)
        n.dy_sums[c] = n.moments[c] = 0;
    for (int64_t outer = 0; outer < n.strips.outer; outer++) {
        for (int64_t inner = 0; inner < n.strips.inner; inner++) {
            int64_t first = outer * n.strips.length * n.strips.inner + inner;
            for (int64_t c = begin; c < end; c++) {
                int64_t at = first + c * n.strips.inner;
                n.dy_sums[c] += n.dy[at];
                n.moments[c] += n.dy[at] * (n.x[at] - n.mean[c]);
            }
        }
    }
}

VECTOR_CLONES static void denormalize(void *context, int64_t begin, int64_t end) {
    const Normalized n = *(const Normalized *)context;
    for (int64_t pixel = begin; pixel < end; pixel++) {
        int64_t inner = n.strips.inner;
        int64_t first = pixel / inner * n.strips.length * inner + pixel % inner;
#pragma omp simd
        for (int64_t c = 0; c < n.strips.length; c++) {
            int64_t at = first + c * inner;
            float through_batch = n.slope ? n.shift[c] + (n.x[at] - n.mean[c]) * n.slope[c] : 0;
            n.dx[at] = (n.dy[at] - through_batch) * n.factor[c];
        }
    }
}

static Status *batch_norm_gradient(Call *call) {
    const Shape *shape = &call->in[IN_X]->shape;
    Strips strips = strips_around(shape, channel_axis(call->attrs, shape->rank));
    int64_t channels = strips.length, pixels = strips.outer * strips.inner;
    if (channels == 0)
        return NULL;
    if (pixels == 0)
        strips.outer = 0; // it may be huge, beside an empty axis
    Normalized n = {
        strips,        call->in[IN_GRADIENT]->data, call->in[IN_X]->data, call->in[IN_MEAN]->data,
        call->scratch, .dx = call->out[OUT_X]->data};
    n.moments = n.dy_sums + channels;
    n.shift = (float *)(n.moments + channels);
    n.factor = n.shift + channels;
    n.slope = attr_bool(call->attrs, "is_training") ? n.factor + channels : NULL;
    TRY(parallel_for_cancellable(call->host->cancel, channels, (double)pixels, sum_channels, &n));

    const float *scale = call->in[IN_SCALE]->data, *variance = call->in[IN_VARIANCE]->data;
    float epsilon = attr_float(call->attrs, "epsilon");
    for (int64_t c = 0; c < channels; c++) {
        double inverse = 1 / sqrt((double)variance[c] + epsilon);
        ((float *)call->out[OUT_SCALE]->data)[c] = pixels ? (float)(n.moments[c] * inverse) : 0;
        ((float *)call->out[OUT_OFFSET]->data)[c] = (float)n.dy_sums[c];
        n.factor[c] = (float)(scale[c] * inverse);
        n.shift[c] = (float)(n.dy_sums[c] / (double)pixels);
        if (n.slope)
            n.slope[c] = (float)(n.moments[c] / (double)pixels * inverse * inverse);
    }
    return parallel_for_cancellable(call->host->cancel, pixels, 2 * (double)channels, denormalize,
                                    &n);
}

static Status *run_batch_norm_gradient(Call *call) {
    return call_widened(call, 0, batch_norm_gradient);
}

typedef struct ResponseJob {
    LocalResponse response; // whose `out` is the gradient of x
    const float *dy;
    const float *y;
} ResponseJob;

static Status *infer_response_gradient(Inference *inference) {
    Shape *output = &inference->out[0]->shape;
    *output = shape_of_rank(4);
    for (int i = 0; i < inference->in_count; i++)
        TRY(shape_merge(output, &inference->in[i]->shape, output));
    return NULL;
}

static void unrespond_pixels(void *context, int64_t begin, int64_t end) {
    const ResponseJob *job = context;
    const LocalResponse r = job->response;
    memset(r.out + begin * r.channels, 0, (size_t)((end - begin) * r.channels) * sizeof *r.out);
    for (int64_t at = begin * r.channels; at < end * r.channels; at++) {
        if (cancel_interrupts(r.cancel, at))
            return;
        int64_t c = at % r.channels;
        int64_t first = at - min64(c, r.radius), last = at + min64(r.channels - 1 - c, r.radius);
        float squares = 0;
        for (int64_t k = first; k <= last; k++)
            squares += r.x[k] * r.x[k];
        float norm = r.bias + r.alpha * squares;
        float pull = -2 * r.alpha * r.beta * job->y[at] / norm * job->dy[at];
        for (int64_t k = first; k <= last; k++)
            r.out[k] += pull * r.x[k];
        r.out[at] += job->dy[at] * powf(norm, -r.beta);
    }
}

static Status *response_gradient(Call *call) {
    ResponseJob job = {.dy = call->in[0]->data, .y = call->in[2]->data};
    TRY(local_response_read(call, 1, &job.response));
    int64_t channels = job.response.channels;
    TRY(parallel_for_cancellable(
        call->host->cancel, tensor_count(call->out[0]) / max64(channels, 1),
        (double)channels * (double)(32 + 4 * job.response.radius), unrespond_pixels, &job));
    return cancel_check(call->host->cancel);
}

static Status *run_response_gradient(Call *call) {
    return call_widened(call, 0, response_gradient);
}

#define BATCH_NORM_GRADIENT(name)                                                                  \
    {                                                                                              \
        name, infer_batch_norm_gradient, run_batch_norm_gradient, OP_PLAIN_READS,                  \
            .prepare = reserve_channels                                                            \
    }

const Op channel_gradient_ops[] = {
    {"BiasAddGrad", infer_bias_gradient, run_bias_gradient, OP_PLAIN_READS},
    BATCH_NORM_GRADIENT("FusedBatchNormGrad"),
    BATCH_NORM_GRADIENT("FusedBatchNormGradV2"),
    BATCH_NORM_GRADIENT("FusedBatchNormGradV3"),
    {"LRNGrad", infer_response_gradient, run_response_gradient, OP_PLAIN_READS},
    {0},
};
