// Batch normalisation and local response normalisation.
#include "ops/nn/normalization.h"

#include <math.h>

#include "base/util.h"
#include "ops/adapters.h"
#include "ops/array/operands.h"
#include "ops/math/vector.h"

// out = (x - mean) * factor + offset, over [outer, channels, inner].
typedef struct Affine {
    int64_t outer;
    int64_t channels;
    int64_t inner;
    const float *x;
    const float *mean;
    const float *factor;
    const float *offset;
    float *out;
} Affine;

static Affine affine_over(const Call *call, int axis) {
    const Shape *shape = &call->in[0]->shape;
    return (Affine){shape_product(shape, 0, axis), shape->dims[axis],
                    shape_product(shape, axis + 1, shape->rank), call->in[0]->data,
                    .out = call->out[0]->data};
}

VECTOR_CLONES static void transform_pixels(void *context, int64_t begin, int64_t end) {
    const Affine a = *(const Affine *)context;
    for (int64_t at = begin * a.channels; at < end * a.channels; at += a.channels) {
#pragma omp simd
        for (int64_t c = 0; c < a.channels; c++)
            a.out[at + c] = (a.x[at + c] - a.mean[c]) * a.factor[c] + a.offset[c];
    }
}

VECTOR_CLONES static void transform_planes(void *context, int64_t begin, int64_t end) {
    const Affine a = *(const Affine *)context;
    for (int64_t plane = begin; plane < end; plane++) {
        int64_t c = plane % a.channels;
#pragma omp simd
        for (int64_t i = plane * a.inner; i < (plane + 1) * a.inner; i++)
            a.out[i] = (a.x[i] - a.mean[c]) * a.factor[c] + a.offset[c];
    }
}

// `scale` may be NULL. The factors go in the call's scratch memory.
static Status *normalize(const Call *call, Affine *affine, const float *variance,
                         const float *scale, float epsilon) {
    if (tensor_count(call->out[0]) == 0)
        return NULL;
    float *factor = call->scratch;
    for (int64_t c = 0; c < affine->channels; c++)
        factor[c] = 1 / sqrtf(variance[c] + epsilon) * (scale ? scale[c] : 1);
    affine->factor = factor;
    if (affine->inner == 1)
        return parallel_for_cancellable(call->host->cancel, affine->outer, (double)affine->channels,
                                        transform_pixels, affine);
    return parallel_for_cancellable(call->host->cancel, affine->outer * affine->channels,
                                    (double)affine->inner, transform_planes, affine);
}

// Merges the length of inputs [first, end), which are vectors, into `channels`.
static Status *merge_vectors(const Inference *inference, int first, int end, int64_t *channels) {
    Shape vector = shape_vector(*channels);
    for (int i = first; i < end; i++)
        TRY(status_prefix(shape_merge(&vector, &inference->in[i]->shape, &vector),
                          "input %d must have a value for each channel", i));
    *channels = vector.dims[0];
    return NULL;
}

enum BatchNormInput {
    IN_X,
    IN_SCALE,
    IN_OFFSET,
    IN_MEAN,
    IN_VARIANCE,
};

enum BatchNormOutput {
    OUT_Y,
    OUT_RUNNING_MEAN,
    OUT_RUNNING_VARIANCE,
    OUT_MEAN,
    OUT_VARIANCE,
    OUT_RESERVED,
};

typedef struct BatchNorm {
    int rank;
    int axis;
    bool training;
    float epsilon;
    float blend; // the weight of this batch in the running statistics
} BatchNorm;

static BatchNorm read_batch_norm(const Attrs *attrs) {
    const char *format = attr_string(attrs, "data_format");
    int rank = (int)strlen(format);
    return (BatchNorm){rank, format[1] == 'C' ? 1 : rank - 1, attr_bool(attrs, "is_training"),
                       attr_float(attrs, "epsilon"), attr_float(attrs, "exponential_avg_factor")};
}

static Status *infer_batch_norm(Inference *inference) {
    BatchNorm norm = read_batch_norm(inference->attrs);
    Shape *y = &inference->out[OUT_Y]->shape;
    TRY(shape_with_rank(&inference->in[IN_X]->shape, norm.rank, y));
    bool reads_statistics = !norm.training || norm.blend != 1;
    TRY(merge_vectors(inference, IN_SCALE, reads_statistics ? IN_VARIANCE + 1 : IN_MEAN,
                      &y->dims[norm.axis]));
    for (int i = IN_MEAN; i <= IN_VARIANCE && !at_graph_time(inference); i++)
        TRY(expect_rank(inference, i, 1, "the mean and the variance"));
    for (int i = OUT_RUNNING_MEAN; i < inference->out_count; i++)
        inference->out[i]->shape =
            i == OUT_RESERVED ? shape_scalar() : shape_vector(y->dims[norm.axis]);
    return NULL;
}

// Room for a double for each channel, which either op's input 1 counts.
static Status *reserve_channels(Preparation *preparation) {
    size_t offset = 0;
    return scratch_reserve(preparation, 2 * shape_count(&preparation->in[1]->shape), &offset);
}

static Status *prepare_batch_norm(Preparation *preparation) {
    *(BatchNorm *)preparation->state = read_batch_norm(preparation->attrs);
    return reserve_channels(preparation);
}

// For each channel, the average of x; or, given `centre`, of its squared distance from that.
static void average_channels(const Affine *a, const float *centre, double *sums, float *ret) {
    memset(sums, 0, (size_t)a->channels * sizeof *sums);
    const float *x = a->x;
    for (int64_t i = 0; a->channels * a->inner > 0 && i < a->outer; i++) {
        for (int64_t c = 0; c < a->channels; c++) {
            for (const float *end = x + a->inner; x < end; x++)
                sums[c] += centre ? (*x - centre[c]) * (*x - centre[c]) : *x;
        }
    }
    for (int64_t c = 0; c < a->channels; c++)
        ret[c] = (float)(sums[c] / (double)(a->outer * a->inner));
}

static void update_running(const Call *call, int input, int output, const float *now, float gain) {
    float blend = ((const BatchNorm *)call->state)->blend;
    const float *before = call->in[input]->data;
    float *after = call->out[output]->data;
    for (int64_t c = 0; c < call->out[output]->shape.dims[0]; c++)
        after[c] = blend == 1 ? now[c] * gain : (1 - blend) * before[c] + blend * gain * now[c];
}

static Status *batch_norm(Call *call) {
    const BatchNorm *norm = call->state;
    Affine affine = affine_over(call, norm->axis);
    float *mean = call->out[OUT_MEAN]->data;
    float *variance = call->out[OUT_VARIANCE]->data;
    if (norm->training) {
        int64_t count = affine.outer * affine.inner;
        average_channels(&affine, NULL, call->scratch, mean);
        average_channels(&affine, mean, call->scratch, variance);
        update_running(call, IN_MEAN, OUT_RUNNING_MEAN, mean, 1);
        update_running(call, IN_VARIANCE, OUT_RUNNING_VARIANCE, variance,
                       (float)count / (float)max64(count - 1, 1));
    } else {
        for (int i = OUT_RUNNING_MEAN; i <= OUT_VARIANCE; i++) {
            bool is_mean = i == OUT_RUNNING_MEAN || i == OUT_MEAN;
            elements_copy(DT_FLOAT, call->out[i]->data,
                          call->in[is_mean ? IN_MEAN : IN_VARIANCE]->data, affine.channels);
        }
    }
    if (call->out_count > OUT_RESERVED)
        *(float *)call->out[OUT_RESERVED]->data = 0;
    affine.mean = mean;
    affine.offset = call->in[IN_OFFSET]->data;
    return normalize(call, &affine, variance, call->in[IN_SCALE]->data, norm->epsilon);
}

static Status *run_batch_norm(Call *call) {
    return call_widened(call, 0, batch_norm);
}

// Its inputs are x, mean, variance, offset and scale.
static Status *infer_global_norm(Inference *inference) {
    Shape *y = &inference->out[0]->shape;
    TRY(shape_with_rank(&inference->in[0]->shape, 4, y));
    return merge_vectors(inference, 1, inference->in_count, &y->dims[3]);
}

static Status *global_norm(Call *call) {
    if (call->out[0]->dtype != DT_FLOAT)
        return unsupported_dtype(call->out[0]->dtype);
    Affine affine = affine_over(call, 3);
    affine.mean = call->in[1]->data;
    affine.offset = call->in[3]->data;
    bool scales = attr_bool(call->attrs, "scale_after_normalization");
    return normalize(call, &affine, call->in[2]->data, scales ? call->in[4]->data : NULL,
                     attr_float(call->attrs, "variance_epsilon"));
}

static Status *run_global_norm(Call *call) {
    return call_widened(call, 0, global_norm);
}

static Status *infer_local_response(Inference *inference) {
    return shape_with_rank(&inference->in[0]->shape, 4, &inference->out[0]->shape);
}

VECTOR_CLONES static void respond_pixels(void *context, int64_t begin, int64_t end) {
    const LocalResponse r = *(const LocalResponse *)context;
    for (int64_t pixel = begin; pixel < end; pixel++) {
        const float *restrict x = r.x + pixel * r.channels;
        float *restrict out = r.out + pixel * r.channels;
        memset(out, 0, (size_t)r.channels * sizeof *out);
        for (int64_t shift = -r.radius; shift <= r.radius; shift++) {
            if (cancel_interrupts(r.cancel, shift + r.radius))
                return;
            for (int64_t c = max64(0, -shift); c < r.channels - max64(0, shift); c++)
                out[c] += x[c + shift] * x[c + shift];
        }
        for (int64_t c = 0; c < r.channels; c++)
            out[c] = r.bias + r.alpha * out[c];
        if (r.beta == 1) {
            for (int64_t c = 0; c < r.channels; c++)
                out[c] = x[c] / out[c];
            continue;
        }
        vector_map(VECTOR_LOG, out, out, r.channels);
        for (int64_t c = 0; c < r.channels; c++)
            out[c] *= -r.beta;
        vector_map(VECTOR_EXP, out, out, r.channels);
        for (int64_t c = 0; c < r.channels; c++)
            out[c] *= x[c];
    }
}

Status *local_response_read(const Call *call, int input, LocalResponse *ret) {
    const Shape *shape = &call->in[input]->shape;
    int64_t radius = attr_int(call->attrs, "depth_radius");
    if (radius < 0 || radius > INT32_MAX)
        return status_invalid("depth_radius must be a 32-bit number that is not negative");
    *ret = (LocalResponse){shape->dims[3],
                           min64(radius, shape->dims[3]),
                           attr_float(call->attrs, "bias"),
                           attr_float(call->attrs, "alpha"),
                           attr_float(call->attrs, "beta"),
                           call->in[input]->data,
                           call->out[0]->data,
                           call->host->cancel};
    return NULL;
}

static Status *local_response(Call *call) {
    const Shape *shape = &call->in[0]->shape;
    LocalResponse job;
    TRY(local_response_read(call, 0, &job));
    TRY(parallel_for_cancellable(call->host->cancel, job.channels ? shape_product(shape, 0, 3) : 0,
                                 (double)job.channels * (double)(8 + job.radius), respond_pixels,
                                 &job));
    return cancel_check(job.cancel);
}

static Status *run_local_response(Call *call) {
    return call_widened(call, 0, local_response);
}

static double normalization_cost(const Inference *inference) {
    return 4 * (double)shape_count(&inference->in[0]->shape);
}

#define BATCH_NORM(name)                                                                           \
    {                                                                                              \
        name, infer_batch_norm, run_batch_norm, OP_PLAIN_READS | OP_IN_PLACE,                      \
            .prepare = prepare_batch_norm, .state_size = sizeof(BatchNorm),                        \
            .cost = normalization_cost                                                             \
    }

const Op normalization_ops[] = {
    {"BatchNormWithGlobalNormalization", infer_global_norm, run_global_norm,
     OP_PLAIN_READS | OP_IN_PLACE, .prepare = reserve_channels, .cost = normalization_cost},
    BATCH_NORM("FusedBatchNorm"),
    BATCH_NORM("FusedBatchNormV2"),
    BATCH_NORM("FusedBatchNormV3"),
    {"LRN", infer_local_response, run_local_response, OP_PLAIN_READS, .cost = normalization_cost},
    {0},
};
