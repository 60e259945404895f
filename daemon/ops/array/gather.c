#include "ops/array/gather.h"

#include <inttypes.h>

#include "base/parallel.h"
#include "base/util.h"
#include "ops/array/indices.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"

enum {
    PIECE_SIZE = 32,
    MAX_SHORT_SIZE = 256,
    MAX_CACHED_SIZE = 256 << 10, // of a table whose rows need not be fetched ahead
    PICKS_AHEAD = 2 * LOOKAHEAD,
};

typedef struct GatherAxes {
    int axis;
    int batch_dims;
} GatherAxes;

static Status *read_batch_dims(int64_t batch_dims, int indices_rank, int *ret) {
    if (batch_dims < -indices_rank || batch_dims > indices_rank)
        return status_invalid("batch_dims is %" PRId64 ", but the indices have rank %d", batch_dims,
                              indices_rank);
    *ret = (int)(batch_dims < 0 ? batch_dims + indices_rank : batch_dims);
    return NULL;
}

static Status *read_axes(const Shape *params, const Shape *indices, int64_t axis,
                         int64_t batch_dims, GatherAxes *ret) {
    TRY(axis_normalize(axis, params->rank, &ret->axis));
    TRY(read_batch_dims(batch_dims, indices->rank, &ret->batch_dims));
    if (ret->axis < ret->batch_dims)
        return status_invalid("axis %d is among the %d batch axes", ret->axis, ret->batch_dims);
    return NULL;
}

static Status *gather_shape(const Shape *params, const Shape *indices, int64_t axis,
                            int64_t batch_dims, Shape *ret) {
    *ret = shape_unknown();
    if (params->rank == UNKNOWN || indices->rank == UNKNOWN)
        return shape_check_min_rank(params, 1);
    GatherAxes axes = {0};
    TRY(read_axes(params, indices, axis, batch_dims, &axes));
    Shape shape = *params;
    shape.rank = axes.axis;
    for (int i = 0; i < axes.batch_dims; i++)
        TRY(status_prefix(dim_merge(shape.dims[i], indices->dims[i], &shape.dims[i]),
                          "batch axis %d", i));
    TRY(shape_append_range(&shape, indices, axes.batch_dims, indices->rank));
    TRY(shape_append_range(&shape, params, axes.axis + 1, params->rank));
    *ret = shape;
    return NULL;
}

// Copies the slices of one tensor into those of another.
typedef struct SliceCopier {
    DType dtype;
    int64_t length;
    size_t bytes;
    bool is_plain;
    char *target;
    const char *source;
} SliceCopier;

static SliceCopier slice_copier(Tensor *target, const Tensor *source, int first_axis) {
    int64_t length = shape_product(&source->shape, first_axis, source->shape.rank);
    return (SliceCopier){source->dtype,
                         length,
                         (size_t)length * dtype_size(source->dtype),
                         dtype_is_plain(source->dtype),
                         target->data,
                         source->data};
}

// The commonest short slices are worth moving without a call.
static inline void copy_slice(const SliceCopier *copier, int64_t to, int64_t from) {
    size_t bytes = copier->bytes;
    char *target = copier->target + (size_t)to * bytes;
    const char *source = copier->source + (size_t)from * bytes;
    if (!copier->is_plain)
        elements_copy(copier->dtype, target, source, copier->length);
    else if (bytes == 4)
        memcpy(target, source, 4);
    else if (bytes % PIECE_SIZE == 0 && bytes <= MAX_SHORT_SIZE)
        for (size_t done = 0; done < bytes; done += PIECE_SIZE)
            memcpy(target + done, source + done, PIECE_SIZE);
    else
        memcpy(target, source, bytes);
}

// The hardware follows a long one by itself.
static inline void fetch_slice(const SliceCopier *copier, int64_t from) {
    prefetch(copier->source + (size_t)from * copier->bytes,
             (int)divide_up(min64((int64_t)copier->bytes, MAX_SHORT_SIZE), CACHE_LINE));
}

// The params are [batch, outer, limit, slice], and the indices [batch, picks].
typedef struct GatherJob {
    SliceCopier copier;
    const Tensor *indices;
    int64_t outer, limit, picks;
    bool looks_ahead;
} GatherJob;

static void gather_range(void *context, int64_t begin, int64_t end) {
    const GatherJob job = *(const GatherJob *)context;
    const Tensor indices = *job.indices;
    for (int64_t row = begin / job.picks; begin < end; row++) {
        int64_t shift = (row / job.outer - row) * job.picks;
        for (int64_t row_end = min64(end, (row + 1) * job.picks); begin < row_end; begin++) {
            if (job.looks_ahead && begin + PICKS_AHEAD < row_end)
                fetch_slice(&job.copier,
                            row * job.limit + index_at(&indices, begin + shift + PICKS_AHEAD));
            copy_slice(&job.copier, begin, row * job.limit + index_at(&indices, begin + shift));
        }
    }
}

Status *gather(const Tensor *params, const Tensor *indices, int64_t axis, int64_t batch_dims,
               Tensor *output, const Cancel *cancel) {
    GatherAxes axes = {0};
    TRY(read_axes(&params->shape, &indices->shape, axis, batch_dims, &axes));
    int64_t count = tensor_count(output);
    if (count == 0)
        return NULL;
    GatherJob job = {
        .copier = slice_copier(output, params, axes.axis + 1),
        .indices = indices,
        .outer = shape_product(&params->shape, axes.batch_dims, axes.axis),
        .limit = params->shape.dims[axes.axis],
        .picks = shape_product(&indices->shape, axes.batch_dims, indices->shape.rank),
        .looks_ahead = tensor_bytes(params) > MAX_CACHED_SIZE,
    };
    TRY(indices_check(indices, job.limit));
    return parallel_for_cancellable(cancel, count / job.copier.length,
                                    (double)job.copier.length + 1, gather_range, &job);
}

static void hint_gathered(Inference *inference) {
    const Shape *params = &inference->in[0]->shape;
    int64_t *hint = params->rank == 1 ? start_hint(inference, 0) : NULL;
    for (int64_t i = 0; hint && i < tensor_count(inference->out[0]); i++) {
        int64_t index = hinted_int(inference, 1, i);
        if (index != UNKNOWN && index < params->dims[0])
            hint[i] = hinted_int(inference, 0, index);
    }
}

static Status *infer_gather_on_unknown_axis(Inference *inference, int64_t batch_dims) {
    const Shape *params = &inference->in[0]->shape, *indices = &inference->in[1]->shape;
    TRY(shape_check_min_rank(params, 1));
    // A scalar would count as sized, and the run would never be asked about its axis.
    if (params->rank == UNKNOWN || indices->rank == UNKNOWN || !at_graph_time(inference))
        return NULL;
    int batch_rank = 0;
    TRY(read_batch_dims(batch_dims, indices->rank, &batch_rank));
    return shape_of_length(params->rank - 1 + indices->rank - batch_rank,
                           &inference->out[0]->shape);
}

static Status *infer_gather(Inference *inference) {
    int64_t axis = 0, batch_dims = attr_int(inference->attrs, "batch_dims");
    if (inference->in_count > 2) {
        TRY(expect_rank(inference, 2, 0, "the axis"));
        if (!known_int(inference, 2, 0, &axis))
            return infer_gather_on_unknown_axis(inference, batch_dims);
    }
    TRY(gather_shape(&inference->in[0]->shape, &inference->in[1]->shape, axis, batch_dims,
                     &inference->out[0]->shape));
    hint_gathered(inference);
    return NULL;
}

static Status *prepare_gather(Preparation *preparation) {
    *(int64_t *)preparation->state = attr_int(preparation->attrs, "batch_dims");
    return NULL;
}

static Status *run_gather(Call *call) {
    const int64_t *batch_dims = call->state;
    int64_t axis = call->in_count > 2 ? tensor_int(call->in[2], 0) : 0;
    return gather(call->in[0], call->in[1], axis, *batch_dims, call->out[0], call->host->cancel);
}

Status *gather_nd_shape(const Shape *params, const Shape *indices, Shape *ret) {
    *ret = shape_unknown();
    TRY(shape_check_min_rank(indices, 1));
    int64_t depth = shape_dim(indices, -1);
    if (params->rank == UNKNOWN || depth == UNKNOWN)
        return NULL;
    if (depth > params->rank)
        return status_invalid("tuples of %" PRId64 " indices are too long for shape %s", depth,
                              shape_text(params).text);
    *ret = *indices;
    ret->rank--;
    return shape_append_range(ret, params, (int)depth, params->rank);
}

typedef struct GatherNdJob {
    SliceCopier copier;
    Tuples tuples;
} GatherNdJob;

static void gather_nd_range(void *context, int64_t begin, int64_t end) {
    const GatherNdJob *job = context;
    const SliceCopier *copier = &job->copier;
    for (int64_t i = begin; i < end; i++) {
        int64_t slice = tuple_slice(&job->tuples, i);
        if (slice >= 0)
            copy_slice(copier, i, slice);
        else
            memset(copier->target + (size_t)i * copier->bytes, 0, copier->bytes);
    }
}

static Status *run_gather_nd(Call *call) {
    const Tensor *params = call->in[0], *indices = call->in[1];
    int depth = (int)shape_dim(&indices->shape, -1);
    int64_t count = shape_product(&indices->shape, 0, indices->shape.rank - 1);
    TRY(shape_check_min_rank(&params->shape, 1));
    if (count > 0 && tensor_count(params) == 0)
        return status_invalid("cannot gather from the empty shape %s",
                              shape_text(&params->shape).text);
    GatherNdJob job = {slice_copier(call->out[0], params, depth),
                       {indices, count, depth, &params->shape}};
    TRY(tuples_check(&job.tuples, call->attrs));
    return parallel_for_cancellable(call->host->cancel, count, (double)(job.copier.length + depth),
                                    gather_nd_range, &job);
}

static Status *infer_gather_nd(Inference *inference) {
    return gather_nd_shape(&inference->in[0]->shape, &inference->in[1]->shape,
                           &inference->out[0]->shape);
}

const Op gather_ops[] = {
    {"Gather", infer_gather, run_gather, OP_PLAIN_READS, NULL, prepare_gather, sizeof(int64_t)},
    {"GatherNd", infer_gather_nd, run_gather_nd, OP_PLAIN_READS},
    {"GatherV2", infer_gather, run_gather, OP_PLAIN_READS, NULL, prepare_gather, sizeof(int64_t)},
    {0},
};
