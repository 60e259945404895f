// Sparse ops that move entries and compute nothing.
#include <inttypes.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/math/fold.h"
#include "ops/sparse/sparse.h"

static Status *infer_to_dense(Inference *inference) {
    return shape_operand(inference, 1, &inference->out[0]->shape);
}

// The indices may be a scalar or a vector, for an output that is a vector. One value may serve all.
static Status *run_to_dense(Call *call) {
    const Tensor *values = call->in[2];
    Inference inference = inference_of_call(call);
    TRY(expect_rank(&inference, 3, 0, "the default value"));
    CLEANUP(tensor_done) Tensor indices = {0};
    TRY(widen_input(call->in[0], DT_INT64, &indices));
    while (indices.shape.rank < 2)
        TRY(shape_append(&indices.shape, 1));
    bool is_repeated = values->shape.rank == 0;
    // Entries with no axes take no memory, and are all alike. Two of them show that.
    if (is_repeated && indices.shape.dims[1] == 0)
        indices.shape.dims[0] = min64(indices.shape.dims[0], 2);
    Tensor repeated = {.shape = shape_vector(indices.shape.dims[0])};
    Sparse sparse;
    TRY(sparse_init(&indices, is_repeated ? &repeated : values, call->in[1], &sparse));
    TRY(attr_bool(call->attrs, "validate_indices") ? sparse_check_canonical(&sparse)
                                                   : sparse_check_bounds(&sparse));
    TRY(call_allocate(call, 0, &sparse.shape));
    TRY(tensor_fill(call->out[0], call->in[3]->data, call->host->cancel));
    for (int64_t i = 0; i < sparse.count; i++)
        element_move(call->out[0], sparse_offset(&sparse, i, sparse.shape.rank), values,
                     is_repeated ? 0 : i);
    return NULL;
}

static Status *infer_reshape(Inference *inference) {
    int64_t rank = UNKNOWN;
    TRY(expect_rank(inference, 0, 2, "the indices"));
    TRY(expect_rank(inference, 1, 1, "the dense shape"));
    TRY(expect_vector(inference, 2, "the new shape", &rank));
    inference->out[0]->shape = shape_matrix(shape_dim(&inference->in[0]->shape, 0), rank);
    inference->out[1]->shape = shape_vector(rank);
    return NULL;
}

// Works out the dimension that is -1, if one is.
static Status *complete_shape(const Shape *old, Shape *shape) {
    int64_t count = shape_count(old);
    for (int axis = 0; axis < shape->rank && count != UNKNOWN; axis++) {
        if (shape->dims[axis] != UNKNOWN)
            continue;
        shape->dims[axis] = 1;
        int64_t others = shape_count(shape);
        shape->dims[axis] = others > 0 ? count / others : UNKNOWN;
    }
    if (count == UNKNOWN || !shape_is_known(shape) || shape_count(shape) != count)
        return status_invalid("a sparse tensor of shape %s cannot take shape %s",
                              shape_text(old).text, shape_text(shape).text);
    return NULL;
}

// Like TensorFlow, this carries coordinates that are out of bounds over to the first axis.
static Status *run_reshape(Call *call) {
    Tensor values = {.shape = shape_vector(call->in[0]->shape.dims[0])};
    Sparse sparse;
    Shape shape;
    TRY(sparse_init(call->in[0], &values, call->in[1], &sparse));
    TRY(shape_from_dims(call->in[2]->data, tensor_count(call->in[2]), &shape));
    TRY(complete_shape(&sparse.shape, &shape));
    TRY(output_dims(call, 1, &shape));
    if (shape_equal(&shape, &sparse.shape))
        return tensor_assign(call->out[0], call->in[0], call->host->cancel);
    if (shape_count(&shape) == 0)
        return sparse_check_bounds(&sparse);
    for (int64_t i = 0; i < sparse.count && shape.rank > 0; i++) {
        int64_t *index = tensor_at(call->out[0], i * shape.rank);
        int64_t offset = sparse_offset(&sparse, i, sparse.shape.rank);
        for (int axis = shape.rank - 1; axis > 0; offset /= shape.dims[axis--])
            index[axis] = offset % shape.dims[axis];
        index[0] = offset;
    }
    return NULL;
}

static Status *output_sorted(Call *call, const Sparse *sparse) {
    AUTO_FREE int64_t *order = NULL;
    SparseWriter writer;
    TRY(sparse_order(sparse, &order));
    TRY(sparse_output(call, 0, 1, sparse->count, &sparse->shape, &writer));
    for (int64_t i = 0; i < sparse->count; i++)
        sparse_write(&writer, sparse_index(sparse, order[i]), sparse->values, order[i]);
    return NULL;
}

static Status *infer_reorder(Inference *inference) {
    SparseSize size;
    TRY(infer_sparse_input(inference, 0, &size));
    return infer_sparse_output(inference, size);
}

static Status *run_reorder(Call *call) {
    Sparse sparse;
    TRY(sparse_input(call, 0, &sparse));
    return output_sorted(call, &sparse);
}

// The inputs are every tensor's indices, then their values, then their shapes.
static Status *infer_concat(Inference *inference) {
    SparseSize total = {0, UNKNOWN};
    for (int i = 0, parts = inference->in_count / 3; i < parts; i++) {
        const Shape *indices = &inference->in[i]->shape;
        TRY(expect_rank(inference, i, 2, "the indices"));
        int64_t count = shape_dim(indices, 0);
        TRY(expect_vector(inference, parts + i, "the values", &count));
        TRY(dim_merge(total.rank, shape_dim(indices, 1), &total.rank));
        TRY(expect_vector(inference, 2 * parts + i, "the dense shape", &total.rank));
        TRY(dim_add(total.count, count, &total.count));
    }
    return infer_sparse_output(inference, total);
}

// Appends a part after those that `shape` covers so far.
static Status *append_part(SparseWriter *writer, const Sparse *part, int axis, Shape *shape) {
    int64_t start = shape->dims[axis];
    shape->dims[axis] = part->shape.dims[axis];
    TRY(status_prefix(shape_merge(shape, &part->shape, shape), "the dense shapes"));
    for (int64_t i = 0; i < part->count; i++)
        sparse_write(writer, sparse_index(part, i), part->values, i)[axis] += start;
    return dim_add(start, shape->dims[axis], &shape->dims[axis]);
}

static Status *run_concat(Call *call) {
    int parts = call->in_count / 3, axis = 0;
    Shape shape = {0};
    for (int i = 2 * parts; i < call->in_count; i++)
        TRY(as_internal(dense_shape_of(call->in[i], &shape)));
    TRY(axis_normalize(attr_int(call->attrs, "concat_dim"), shape.rank, &axis));
    shape.dims[axis] = 0;
    CLEANUP(tensor_done) Tensor indices = {0};
    CLEANUP(tensor_done) Tensor values = {0};
    TRY(tensor_new(DT_INT64, &call->out[0]->shape, &indices));
    TRY(tensor_new(call->out[1]->dtype, &call->out[1]->shape, &values));
    SparseWriter writer = {indices.data, &values, shape.rank};
    for (int i = 0; i < parts; i++) {
        Sparse part;
        TRY(sparse_init(call->in[i], call->in[parts + i], call->in[2 * parts + i], &part));
        TRY(append_part(&writer, &part, axis, &shape));
    }
    return output_sorted(call, &(Sparse){indices.data, &values, writer.count, shape});
}

static bool is_inside(const int64_t *index, const int64_t *start, const int64_t *size, int rank) {
    for (int axis = 0; axis < rank; axis++)
        if (index[axis] < start[axis] ||
            (uint64_t)(index[axis] - start[axis]) >= (uint64_t)size[axis])
            return false;
    return true;
}

// Sets output `first` and its two companions to a box, whose `size` is not negative.
static Status *output_box(Call *call, int first, const Sparse *sparse, const int64_t *start,
                          const int64_t *size) {
    Shape shape = sparse->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = max64(0, min64(size[axis], shape.dims[axis] - start[axis]));
    int64_t count = 0;
    for (int64_t i = 0; i < sparse->count; i++)
        count += is_inside(sparse_index(sparse, i), start, size, shape.rank);
    SparseWriter writer;
    TRY(sparse_output(call, first, call->out_count / 3, count, &shape, &writer));
    for (int64_t i = 0; i < sparse->count; i++) {
        if (!is_inside(sparse_index(sparse, i), start, size, shape.rank))
            continue;
        int64_t *index = sparse_write(&writer, sparse_index(sparse, i), sparse->values, i);
        for (int axis = 0; axis < shape.rank; axis++)
            index[axis] -= start[axis];
    }
    return cancel_check(call->host->cancel);
}

static Status *infer_slice(Inference *inference) {
    SparseSize size;
    TRY(infer_sparse_input(inference, 0, &size));
    if (!at_graph_time(inference)) {
        TRY(expect_vector(inference, 3, "the start", &size.rank));
        TRY(expect_vector(inference, 4, "the size", &size.rank));
    }
    return infer_sparse_output(inference, (SparseSize){UNKNOWN, size.rank});
}

static Status *run_slice(Call *call) {
    Sparse sparse;
    Shape size;
    TRY(sparse_input(call, 0, &sparse));
    TRY(dense_shape_of(call->in[4], &size));
    return output_box(call, 0, &sparse, call->in[3]->data, size.dims);
}

static Status *infer_split(Inference *inference) {
    SparseSize size;
    TRY(infer_sparse_input(inference, 1, &size));
    for (int i = 0, parts = inference->out_count / 3; i < parts; i++) {
        inference->out[i]->shape = shape_matrix(UNKNOWN, size.rank);
        inference->out[parts + i]->shape = shape_vector(UNKNOWN);
        inference->out[2 * parts + i]->shape = shape_vector(size.rank);
    }
    return at_graph_time(inference) ? NULL : expect_rank(inference, 0, 0, "the axis");
}

// If the parts cannot be equal, the first ones are longer by one.
static Status *run_split(Call *call) {
    Sparse sparse;
    int parts = call->out_count / 3, axis = 0;
    TRY(sparse_input(call, 1, &sparse));
    TRY(axis_normalize(tensor_int(call->in[0], 0), sparse.shape.rank, &axis));
    int64_t length = sparse.shape.dims[axis];
    if (parts > length)
        return status_invalid("a dimension of %" PRId64 " cannot make %d parts", length, parts);
    TRY(sparse_check_bounds(&sparse));
    int64_t start[MAX_RANK] = {0};
    Shape size = sparse.shape;
    for (int i = 0; i < parts; i++) {
        size.dims[axis] = length / parts + (i < length % parts);
        TRY(output_box(call, i, &sparse, start, size.dims));
        start[axis] += size.dims[axis];
    }
    return NULL;
}

const Op sparse_layout_ops[] = {
    {"SparseConcat", infer_concat, run_concat},
    {"SparseReorder", infer_reorder, run_reorder},
    {"SparseReshape", infer_reshape, run_reshape},
    {"SparseSlice", infer_slice, run_slice},
    {"SparseSplit", infer_split, run_split},
    {"SparseToDense", infer_to_dense, run_to_dense},
    {0},
};
