// Reductions of rows that share a segment id: sorted, unsorted, or picked out by indices.
#include <inttypes.h>
#include <math.h>

#include "base/util.h"
#include "ops/math/convert.h"
#include "ops/math/fold.h"
#include "ops/op.h"

typedef enum Averaging {
    SCALE_NONE,
    SCALE_BY_COUNT,
    SCALE_BY_ROOT_OF_COUNT,
} Averaging;

typedef struct Segmenter {
    Fold fold;
    Averaging scaling;
} Segmenter;

// Folds rows of the data into rows of the output, in the folder's type.
typedef struct Segments {
    const Segmenter *kind;
    const Folder *folder;
    const Tensor *data;
    int64_t width;
    Tensor totals;
    Tensor row; // room to widen one, if the data has another type
} Segments;

static void segments_done(Segments *segments) {
    tensor_done(&segments->totals);
    tensor_done(&segments->row);
}

// `count` rows, each shaped like `data` without its first `id_rank` dimensions.
static Status *segments_shape(int64_t count, const Shape *data, int id_rank, Shape *ret) {
    if (data->rank == UNKNOWN || id_rank == UNKNOWN)
        return NULL;
    *ret = shape_vector(count);
    for (int axis = id_rank; axis < data->rank; axis++)
        TRY(shape_append(ret, data->dims[axis]));
    return NULL;
}

static Status *segments_init(Segments *segments, Call *call, int64_t count, int id_rank) {
    const Tensor *data = call->in[0];
    *segments = (Segments){call->op->data, .data = data,
                           .width = shape_product(&data->shape, id_rank, data->shape.rank)};
    TRY(folder_find(data->dtype, segments->kind->fold, &segments->folder));
    Shape shape = shape_unknown(), row = shape_vector(segments->width);
    TRY(segments_shape(count, &data->shape, id_rank, &shape));
    TRY(call_allocate(call, 0, &shape));
    TRY(widen_output(call->out[0], segments->folder->dtype, &segments->totals));
    bool widens = data->dtype != segments->folder->dtype && tensor_count(data) > 0;
    return widens ? tensor_new(segments->folder->dtype, &row, &segments->row) : NULL;
}

static void *row_of(const Tensor *tensor, int64_t index, int64_t width) {
    return (char *)tensor->data + index * width * dtype_size(tensor->dtype);
}

static void add_row(const Segments *segments, int64_t segment, int64_t index, bool is_first) {
    int64_t width = segments->width;
    void *total = row_of(&segments->totals, segment, width);
    const void *row = row_of(segments->data, index, width);
    if (is_first) {
        elements_convert(segments->totals.dtype, total, segments->data->dtype, row, width);
        return;
    }
    if (segments->row.data) {
        elements_convert(segments->row.dtype, segments->row.data, segments->data->dtype, row,
                         width);
        row = segments->row.data;
    }
    segments->folder->onto(segments->kind->fold, total, &(Rows){row, 1, width});
}

static Status *out_of_range(const char *what, int64_t value, int64_t end) {
    return status_invalid("%s %" PRId64 " is not in [0, %" PRId64 ")", what, value, end);
}

// UNKNOWN if the tensor has no value yet.
static Status *read_segment_count(const Tensor *tensor, int64_t *ret) {
    TRY(status_prefix(shape_with_rank(&tensor->shape, 0, &(Shape){0}), "num_segments"));
    *ret = tensor->data ? tensor_int(tensor, 0) : UNKNOWN;
    if (tensor->data && *ret < 0)
        return status_invalid("num_segments is %" PRId64, *ret);
    return NULL;
}

static Status *infer_unsorted(Inference *inference) {
    const Shape *data = &inference->in[0]->shape, *ids = &inference->in[1]->shape;
    int64_t count = UNKNOWN, merged;
    TRY(read_segment_count(inference->in[2], &count));
    if (data->rank != UNKNOWN && ids->rank != UNKNOWN) {
        TRY(shape_check_min_rank(data, ids->rank));
        for (int axis = 0; axis < ids->rank; axis++)
            TRY(status_prefix(dim_merge(data->dims[axis], ids->dims[axis], &merged),
                              "the data's shape must begin with the segment ids'"));
    }
    return segments_shape(count, data, ids->rank, &inference->out[0]->shape);
}

// Rows with a negative id are left out.
static Status *run_unsorted(Call *call) {
    const Tensor *ids = call->in[1];
    int64_t count = 0;
    TRY(read_segment_count(call->in[2], &count));
    CLEANUP(segments_done) Segments segments = {0};
    TRY(segments_init(&segments, call, count, ids->shape.rank));
    fold_identity(segments.kind->fold, segments.data->dtype, true, &segments.totals);
    for (int64_t i = 0, rows = segments.width ? tensor_count(ids) : 0; i < rows; i++) {
        int64_t id = tensor_int(ids, i);
        if (id >= count)
            return out_of_range("segment id", id, count);
        if (id >= 0)
            add_row(&segments, id, i, false);
        TRY(cancel_poll(call->host->cancel, i));
    }
    narrow_output(&segments.totals, call->out[0]);
    return NULL;
}

static Status *infer_sorted(Inference *inference) {
    const Shape *data = &inference->in[0]->shape;
    TRY(shape_check_min_rank(data, 1));
    TRY(status_prefix(shape_with_rank(&inference->in[1]->shape, 1, &(Shape){0}), "segment ids"));
    return segments_shape(UNKNOWN, data, 1, &inference->out[0]->shape);
}

static Status *infer_sparse(Inference *inference) {
    const Shape *data = &inference->in[0]->shape;
    TRY(shape_check_min_rank(data, 1));
    Shape indices;
    TRY(status_prefix(shape_with_rank(&inference->in[1]->shape, 1, &indices), "indices"));
    TRY(status_prefix(shape_merge(&indices, &inference->in[2]->shape, &indices),
                      "each index needs one segment id"));
    int64_t count = UNKNOWN;
    if (inference->in_count > 3)
        TRY(read_segment_count(inference->in[3], &count));
    return segments_shape(count, data, 1, &inference->out[0]->shape);
}

static void scale_segment(const Segments *segments, int64_t segment, int64_t rows) {
    Averaging scaling = segments->kind->scaling;
    if (scaling != SCALE_NONE && rows > 1)
        segments->folder->divide(row_of(&segments->totals, segment, segments->width),
                                 segments->width,
                                 scaling == SCALE_BY_COUNT ? (double)rows : sqrt((double)rows));
}

// Without `indices`, the rows are taken in order.
static Status *fold_sorted(const Call *call, const Segments *segments, const Tensor *indices,
                           const Tensor *ids) {
    int64_t count = segments->totals.shape.dims[0], available = segments->data->shape.dims[0];
    int64_t segment = 0, rows = 0;
    for (int64_t i = 0; i < ids->shape.dims[0]; i++) {
        int64_t id = tensor_int(ids, i), index = indices ? tensor_int(indices, i) : i;
        if (id < 0 || id >= count)
            return out_of_range("segment id", id, count);
        if (id < segment)
            return status_invalid("the segment ids are not sorted");
        if (index < 0 || index >= available)
            return out_of_range("index", index, available);
        if (id > segment) {
            scale_segment(segments, segment, rows);
            segment = id;
            rows = 0;
        }
        add_row(segments, segment, index, rows++ == 0);
        TRY(cancel_poll(call->host->cancel, i));
    }
    scale_segment(segments, segment, rows);
    return NULL;
}

// A segment with no rows is 1 in a product, and otherwise 0.
static Status *reduce_sorted(Call *call, const Tensor *indices, const Tensor *ids) {
    int64_t length = ids->shape.dims[0], count = 0;
    if (call->in_count > 3)
        TRY(read_segment_count(call->in[3], &count));
    else if (length > 0)
        count = tensor_int(ids, length - 1) + 1;
    if (count < 0)
        return status_invalid("the last segment id is out of range");
    CLEANUP(segments_done) Segments segments = {0};
    TRY(segments_init(&segments, call, count, 1));
    Fold filler = segments.kind->fold == FOLD_PRODUCT ? FOLD_PRODUCT : FOLD_SUM;
    fold_identity(filler, segments.data->dtype, true, &segments.totals);
    TRY(fold_sorted(call, &segments, indices, ids));
    narrow_output(&segments.totals, call->out[0]);
    return NULL;
}

static Status *run_sorted(Call *call) {
    if (call->in[0]->shape.dims[0] != call->in[1]->shape.dims[0])
        return status_invalid("each row of the data needs one segment id");
    return reduce_sorted(call, NULL, call->in[1]);
}

static Status *run_sparse(Call *call) {
    return reduce_sorted(call, call->in[1], call->in[2]);
}

#define SEGMENT_OP(name, form, ...)                                                                \
    {                                                                                              \
        name, infer_##form, run_##form, OP_PLAIN_READS, &(const Segmenter) {                       \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

// The V2 ops mean what the unsorted ones do, with a promise of order that nothing here needs.
const Op segment_ops[] = {
    SEGMENT_OP("SegmentMax", sorted, FOLD_MAX),
    SEGMENT_OP("SegmentMaxV2", unsorted, FOLD_MAX),
    SEGMENT_OP("SegmentMean", sorted, FOLD_SUM, SCALE_BY_COUNT),
    SEGMENT_OP("SegmentMin", sorted, FOLD_MIN),
    SEGMENT_OP("SegmentMinV2", unsorted, FOLD_MIN),
    SEGMENT_OP("SegmentProd", sorted, FOLD_PRODUCT),
    SEGMENT_OP("SegmentProdV2", unsorted, FOLD_PRODUCT),
    SEGMENT_OP("SegmentSum", sorted, FOLD_SUM),
    SEGMENT_OP("SegmentSumV2", unsorted, FOLD_SUM),
    SEGMENT_OP("SparseSegmentMean", sparse, FOLD_SUM, SCALE_BY_COUNT),
    SEGMENT_OP("SparseSegmentMeanWithNumSegments", sparse, FOLD_SUM, SCALE_BY_COUNT),
    SEGMENT_OP("SparseSegmentSqrtN", sparse, FOLD_SUM, SCALE_BY_ROOT_OF_COUNT),
    SEGMENT_OP("SparseSegmentSqrtNWithNumSegments", sparse, FOLD_SUM, SCALE_BY_ROOT_OF_COUNT),
    SEGMENT_OP("SparseSegmentSum", sparse, FOLD_SUM),
    SEGMENT_OP("SparseSegmentSumWithNumSegments", sparse, FOLD_SUM),
    SEGMENT_OP("UnsortedSegmentMax", unsorted, FOLD_MAX),
    SEGMENT_OP("UnsortedSegmentMin", unsorted, FOLD_MIN),
    SEGMENT_OP("UnsortedSegmentProd", unsorted, FOLD_PRODUCT),
    SEGMENT_OP("UnsortedSegmentSum", unsorted, FOLD_SUM),
    {0},
};
