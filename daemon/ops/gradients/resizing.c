// The gradients of resizing: each resized pixel gives its gradient back to the pixels that made it.
#include "base/limited_calloc.h"
#include "base/parallel.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/image/resize.h"
#include "ops/math/convert.h"

typedef struct Method {
    Blend (*blend)(const Axis *axis, int64_t i);
} Method;

static Blend nearest_blend(const Axis *axis, int64_t i) {
    return (Blend){find_nearest(axis, i), 1, {1}};
}

static Blend bilinear_blend(const Axis *axis, int64_t i) {
    float position = source_position(axis, i), fraction = position - floorf(position);
    int64_t lower = clamp_index(floorf(position), axis->in_size);
    if (lower == clamp_index(ceilf(position), axis->in_size))
        return (Blend){lower, 1, {1}};
    return (Blend){lower, 2, {1 - fraction, fraction}};
}

// Input 1 is the original image.
static Status *infer_like_original(Inference *inference) {
    const Shape *gradient = &inference->in[0]->shape;
    Shape *output = &inference->out[0]->shape;
    *output = inference->in[1]->shape;
    if (at_graph_time(inference))
        return NULL;
    TRY(expect_rank(inference, 0, 4, "the gradient"));
    Shape expected = {4, {shape_dim(gradient, 0), UNKNOWN, UNKNOWN, shape_dim(gradient, 3)}};
    return shape_merge(&expected, output, output);
}

// Input 1 is its height and width.
static Status *infer_from_size(Inference *inference) {
    TRY(expect_rank(inference, 0, 4, "the gradient"));
    return infer_sized_images(inference, shape_dim(&inference->in[0]->shape, 0), 1, 1);
}

typedef struct Job {
    Resizing resizing;
    const Method *method;
    const Blend *columns;
    const double *gradient;
    double *sums;
} Job;

static void return_row(const Job *job, const double *gradient, float row_weight, double *sums) {
    int64_t channels = job->resizing.channels;
    for (int64_t x = 0; x < job->resizing.x.out_size; x++, gradient += channels) {
        const Blend *blend = &job->columns[x];
        for (int64_t k = 0; k < blend->count; k++) {
            double *restrict pixel = sums + (blend->first + k) * channels;
            double weight = row_weight * blend->weights[k];
            for (int64_t c = 0; c < channels; c++)
                pixel[c] += gradient[c] * weight;
        }
    }
}

static void return_images(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Resizing *r = &job->resizing;
    for (int64_t row = begin * r->y.out_size; row < end * r->y.out_size; row++) {
        Blend blend = job->method->blend(&r->y, row % r->y.out_size);
        int64_t first = row / r->y.out_size * r->y.in_size + blend.first;
        for (int64_t k = 0; k < blend.count; k++)
            return_row(job, job->gradient + row * r->x.out_size * r->channels, blend.weights[k],
                       job->sums + (first + k) * r->x.in_size * r->channels);
    }
}

static Status *add_gradient(const Call *call, Tensor *sums) {
    CLEANUP(tensor_done) Tensor gradient = {0};
    TRY(tensor_convert(call->in[0], DT_DOUBLE, &gradient));
    Call forward = {.attrs = call->attrs,
                    .in = (const Tensor *const[]){sums},
                    .out = (Tensor *const[]){&gradient}};
    Job job = {resizing_of(&forward), call->op->data, NULL, gradient.data, sums->data};
    AUTO_FREE Blend *columns = limited_calloc((size_t)job.resizing.x.out_size, sizeof *columns);
    if (!columns)
        return status_no_memory();
    for (int64_t x = 0; x < job.resizing.x.out_size; x++)
        columns[x] = job.method->blend(&job.resizing.x, x);
    job.columns = columns;
    return parallel_for_cancellable(call->host->cancel, gradient.shape.dims[0],
                                    4 * (double)shape_product(&gradient.shape, 1, 4), return_images,
                                    &job);
}

static Status *run_resize_gradient(Call *call) {
    if (attr_bool(call->attrs, "align_corners") && attr_bool(call->attrs, "half_pixel_centers"))
        return status_invalid("align_corners and half_pixel_centers exclude each other");
    CLEANUP(tensor_done) Tensor sums = {0};
    TRY(tensor_new_zeros(DT_DOUBLE, &call->out[0]->shape, &sums));
    if (tensor_count(&sums) > 0 && tensor_count(call->in[0]) > 0)
        TRY(add_gradient(call, &sums));
    tensor_convert_into(&sums, call->out[0]);
    return NULL;
}

const Op resize_gradient_ops[] = {
    {"ResizeBicubicGrad", infer_like_original, run_resize_gradient, OP_PLAIN_READS,
     &(const Method){bicubic_blend}},
    {"ResizeBilinearGrad", infer_like_original, run_resize_gradient, OP_PLAIN_READS,
     &(const Method){bilinear_blend}},
    {"ResizeNearestNeighborGrad", infer_from_size, run_resize_gradient, OP_PLAIN_READS,
     &(const Method){nearest_blend}},
    {0},
};
