// Sums, maxima and softmax over groups of a sparse tensor's entries. Absent entries take no part.
#include <math.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/real.h"
#include "ops/math/fold.h"
#include "ops/sparse/sparse.h"

// Reductions

typedef struct Reduction {
    Tensor indices; // each entry's coordinates in the result
    Sparse groups;  // the entries at those coordinates, in the result's shape
    int64_t *order;
    Tensor totals;   // one for each group, at the front
    int64_t *firsts; // an entry of each group
    int64_t count;   // of groups
} Reduction;

static void reduction_done(Reduction *reduction) {
    tensor_done(&reduction->indices);
    tensor_done(&reduction->totals);
    free(reduction->order);
    free(reduction->firsts);
}

// Marks the axes in `is_reduced`, which starts all false, and gives the result's shape.
static Status *reduce_shape(const Shape *shape, const Tensor *axes, bool keeps, bool *is_reduced,
                            Shape *ret) {
    for (int64_t i = 0; i < tensor_count(axes); i++) {
        int axis = 0;
        TRY(axis_normalize(tensor_int(axes, i), shape->rank, &axis));
        is_reduced[axis] = true;
    }
    *ret = shape_scalar();
    for (int axis = 0; axis < shape->rank; axis++)
        if (keeps || !is_reduced[axis])
            ret->dims[ret->rank++] = is_reduced[axis] ? 1 : shape->dims[axis];
    return NULL;
}

static Status *infer_reduce(Inference *inference) {
    Shape shape;
    TRY(shape_operand(inference, 2, &shape));
    if (shape.rank == UNKNOWN || !inference->in[3]->data)
        return NULL;
    return reduce_shape(&shape, inference->in[3], attr_bool(inference->attrs, "keep_dims"),
                        (bool[MAX_RANK]){0}, &inference->out[0]->shape);
}

static Status *project(const Call *call, const Sparse *sparse, Reduction *reduction) {
    bool is_reduced[MAX_RANK] = {0}, keeps = attr_bool(call->attrs, "keep_dims");
    if (call->in[3]->shape.rank > 1)
        return status_invalid("the axes must be a scalar or a vector, but have shape %s",
                              shape_text(&call->in[3]->shape).text);
    Shape shape;
    TRY(reduce_shape(&sparse->shape, call->in[3], keeps, is_reduced, &shape));
    Shape matrix = shape_matrix(sparse->count, shape.rank);
    TRY(tensor_new(DT_INT64, &matrix, &reduction->indices));
    int64_t *next = reduction->indices.data;
    reduction->groups = (Sparse){next, sparse->values, sparse->count, shape};
    for (int64_t i = 0; i < sparse->count; i++)
        for (int axis = 0; axis < sparse->shape.rank; axis++)
            if (keeps || !is_reduced[axis])
                *next++ = is_reduced[axis] ? 0 : sparse_index(sparse, i)[axis];
    return NULL;
}

// How many entries from `order[first]` on have the same leading `rank` coordinates.
static int64_t group_length(const Sparse *sparse, const int64_t *order, int64_t first, int rank) {
    const int64_t *index = sparse_index(sparse, order[first]);
    int64_t end = first + 1;
    while (end < sparse->count &&
           compare_coordinates(index, sparse_index(sparse, order[end]), rank) == 0)
        end++;
    return end - first;
}

// The values in that order, as `dtype`.
static Status *sorted_values(const Sparse *sparse, const int64_t *order, DType dtype, Tensor *ret) {
    const Tensor *values = sparse->values;
    TRY(tensor_new(dtype, &values->shape, ret));
    for (int64_t i = 0; i < sparse->count; i++)
        elements_convert(dtype, tensor_at(ret, i), values->dtype, tensor_at(values, order[i]), 1);
    return NULL;
}

static Status *fold_groups(Fold fold, Reduction *reduction) {
    const Sparse *groups = &reduction->groups;
    const Folder *folder = NULL;
    CLEANUP(tensor_done) Tensor sorted = {0};
    TRY(folder_find(groups->values->dtype, fold, &folder));
    TRY(sorted_values(groups, reduction->order, folder->dtype, &sorted));
    TRY(tensor_new(groups->values->dtype, &sorted.shape, &reduction->totals));
    TRY(integers_new(groups->count, &reduction->firsts));
    for (int64_t first = 0, length = 0; first < groups->count; first += length) {
        length = group_length(groups, reduction->order, first, groups->shape.rank);
        max_align_t total;
        folder->across(fold, &total, &(Rows){tensor_at(&sorted, first), 1, length, length});
        elements_convert(reduction->totals.dtype, tensor_at(&reduction->totals, reduction->count),
                         folder->dtype, &total, 1);
        reduction->firsts[reduction->count++] = reduction->order[first];
    }
    return NULL;
}

static Status *reduction_init(Reduction *reduction, const Call *call) {
    Sparse sparse;
    TRY(sparse_input(call, 0, &sparse));
    TRY(project(call, &sparse, reduction));
    Status *outside = sparse_check_bounds(&reduction->groups);
    bool gives_dense = call->out_count == 1;
    TRY(gives_dense ? as_internal(outside) : outside);
    TRY(sparse_order(&reduction->groups, &reduction->order));
    return fold_groups(*(const Fold *)call->op->data, reduction);
}

static Status *run_reduce(Call *call) {
    CLEANUP(reduction_done) Reduction reduction = {0};
    TRY(reduction_init(&reduction, call));
    const Sparse *groups = &reduction.groups;
    TRY(call_allocate(call, 0, &groups->shape));
    TRY(tensor_fill(call->out[0], NULL, call->host->cancel));
    for (int64_t i = 0; i < reduction.count; i++)
        element_move(call->out[0], sparse_offset(groups, reduction.firsts[i], groups->shape.rank),
                     &reduction.totals, i);
    return NULL;
}

static Status *infer_reduce_sparse(Inference *inference) {
    return infer_sparse_output(inference, (SparseSize){UNKNOWN, UNKNOWN});
}

static Status *run_reduce_sparse(Call *call) {
    CLEANUP(reduction_done) Reduction reduction = {0};
    TRY(reduction_init(&reduction, call));
    SparseWriter writer;
    TRY(sparse_output(call, 0, 1, reduction.count, &reduction.groups.shape, &writer));
    for (int64_t i = 0; i < reduction.count; i++)
        sparse_write(&writer, sparse_index(&reduction.groups, reduction.firsts[i]),
                     &reduction.totals, i);
    return NULL;
}

// Softmax

static void softmax(double *values, int64_t count) {
    double highest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++)
        highest = fmax(highest, values[i]);
    for (int64_t i = 0; i < count; i++) {
        values[i] = exp(values[i] - highest);
        sum += values[i];
    }
    for (int64_t i = 0; i < count; i++)
        values[i] /= sum;
}

// The results come in row-major order, whatever the order of the entries.
static Status *run_softmax(Call *call) {
    Sparse sparse;
    TRY(sparse_input(call, 0, &sparse));
    TRY(shape_check_min_rank(&sparse.shape, 2));
    AUTO_FREE int64_t *order = NULL;
    CLEANUP(tensor_done) Tensor values = {0};
    TRY(sparse_order(&sparse, &order));
    TRY(sorted_values(&sparse, order, DT_DOUBLE, &values));
    for (int64_t first = 0, length = 0; first < sparse.count; first += length) {
        length = group_length(&sparse, order, first, sparse.shape.rank - 1);
        softmax(tensor_at(&values, first), length);
    }
    tensor_convert_into(&values, call->out[0]);
    return NULL;
}

static const Fold by_max = FOLD_MAX, by_sum = FOLD_SUM;

const Op sparse_reduce_ops[] = {
    {"SparseReduceMax", infer_reduce, run_reduce, 0, &by_max},
    {"SparseReduceMaxSparse", infer_reduce_sparse, run_reduce_sparse, 0, &by_max},
    {"SparseReduceSum", infer_reduce, run_reduce, 0, &by_sum},
    {"SparseReduceSumSparse", infer_reduce_sparse, run_reduce_sparse, 0, &by_sum},
    {"SparseSoftmax", infer_sparse_values, run_softmax},
    {0},
};
