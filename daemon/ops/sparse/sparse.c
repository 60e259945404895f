#include "ops/sparse/sparse.h"

#include <inttypes.h>

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"

static Status *check_parts(const Inference *inference, int first, SparseSize *ret) {
    TRY(expect_rank(inference, first, 2, "the indices"));
    const Shape *indices = &inference->in[first]->shape;
    *ret = (SparseSize){shape_dim(indices, 0), shape_dim(indices, 1)};
    TRY(expect_vector(inference, first + 1, "the values", &ret->count));
    return expect_vector(inference, first + 2, "the dense shape", &ret->rank);
}

Status *infer_sparse_input(const Inference *inference, int first, SparseSize *ret) {
    Status *status = check_parts(inference, first, ret);
    if (!status || !at_graph_time(inference))
        return status;
    status_free(status);
    *ret = (SparseSize){UNKNOWN, UNKNOWN};
    return NULL;
}

Status *infer_sparse_output(Inference *inference, SparseSize size) {
    inference->out[0]->shape = shape_matrix(size.count, size.rank);
    inference->out[1]->shape = shape_vector(size.count);
    if (inference->out_count > 2)
        inference->out[2]->shape = shape_vector(size.rank);
    return NULL;
}

Status *infer_sparse_values(Inference *inference) {
    SparseSize size;
    TRY(infer_sparse_input(inference, 0, &size));
    inference->out[0]->shape = shape_vector(size.count);
    return NULL;
}

Status *dense_shape_of(const Tensor *dims, Shape *ret) {
    Inference inference = {.in = &dims, .in_count = 1};
    return status_prefix(shape_operand(&inference, 0, ret), "the dense shape");
}

Status *sparse_init(const Tensor *indices, const Tensor *values, const Tensor *dims, Sparse *ret) {
    SparseSize size;
    TRY(check_parts(&(Inference){.in = (const Tensor *[]){indices, values, dims}}, 0, &size));
    *ret = (Sparse){indices->data, values, size.count};
    return dense_shape_of(dims, &ret->shape);
}

Status *sparse_input(const Call *call, int first, Sparse *ret) {
    return sparse_init(call->in[first], call->in[first + 1], call->in[first + 2], ret);
}

Status *sparse_check_bounds(const Sparse *sparse) {
    for (int64_t i = 0; i < sparse->count; i++) {
        const int64_t *index = sparse_index(sparse, i);
        for (int axis = 0; axis < sparse->shape.rank; axis++)
            if (index[axis] < 0 || index[axis] >= sparse->shape.dims[axis])
                return status_invalid("entry %" PRId64 " lies at %" PRId64
                                      " on axis %d, outside shape %s",
                                      i, index[axis], axis, shape_text(&sparse->shape).text);
    }
    return NULL;
}

Status *as_internal(Status *status) {
    if (status && status->code == CODE_INVALID_ARGUMENT)
        status->code = CODE_INTERNAL;
    return status;
}

int compare_coordinates(const int64_t *a, const int64_t *b, int rank) {
    for (int axis = 0; axis < rank; axis++)
        if (a[axis] != b[axis])
            return a[axis] < b[axis] ? -1 : 1;
    return 0;
}

static int compare_entries(const Sparse *sparse, int64_t a, int64_t b) {
    return compare_coordinates(sparse_index(sparse, a), sparse_index(sparse, b),
                               sparse->shape.rank);
}

Status *sparse_check_canonical(const Sparse *sparse) {
    for (int64_t i = 1; i < sparse->count; i++) {
        int order = compare_entries(sparse, i - 1, i);
        if (order >= 0)
            return status_invalid("entry %" PRId64 " %s", i,
                                  order ? "is out of order" : "repeats the one before it");
    }
    return sparse_check_bounds(sparse);
}

int64_t sparse_offset(const Sparse *sparse, int64_t entry, int rank) {
    const int64_t *index = sparse_index(sparse, entry);
    int64_t offset = 0;
    for (int axis = 0; axis < rank; axis++)
        offset = offset * sparse->shape.dims[axis] + index[axis];
    return offset;
}

static int compare_stably(const void *left, const void *right, void *sparse) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    int order = compare_entries(sparse, a, b);
    return order ? order : (a > b) - (a < b);
}

Status *sparse_order(const Sparse *sparse, int64_t **ret) {
    TRY(integers_new(sparse->count, ret));
    bool is_sorted = true;
    for (int64_t i = 1; i < sparse->count; i++) {
        (*ret)[i] = i;
        is_sorted = is_sorted && compare_entries(sparse, i - 1, i) <= 0;
    }
    if (!is_sorted)
        qsort_r(*ret, (size_t)sparse->count, sizeof **ret, compare_stably, (void *)sparse);
    return NULL;
}

Status *output_dims(Call *call, int index, const Shape *shape) {
    Shape length = shape_vector(shape->rank);
    TRY(call_allocate(call, index, &length));
    elements_copy(DT_INT64, call->out[index]->data, shape->dims, shape->rank);
    return NULL;
}

Status *sparse_output(Call *call, int first, int step, int64_t count, const Shape *shape,
                      SparseWriter *ret) {
    Shape indices = shape_matrix(count, shape->rank), values = shape_vector(count);
    TRY(call_allocate(call, first, &indices));
    TRY(call_allocate(call, first + step, &values));
    *ret = (SparseWriter){call->out[first]->data, call->out[first + step], shape->rank};
    return first + 2 * step < call->out_count ? output_dims(call, first + 2 * step, shape) : NULL;
}

int64_t *sparse_write(SparseWriter *writer, const int64_t *index, const Tensor *source, int64_t i) {
    int64_t *coordinates = writer->indices + writer->count * writer->rank;
    if (index)
        memcpy(coordinates, index, (size_t)writer->rank * sizeof *index);
    if (source)
        element_move(writer->values, writer->count, source, i);
    writer->count++;
    return coordinates;
}

void element_move(Tensor *target, int64_t to, const Tensor *source, int64_t from) {
    elements_copy(target->dtype, tensor_at(target, to), tensor_at(source, from), 1);
}

Status *integers_new(int64_t count, int64_t **ret) {
    *ret = count < 0 ? NULL : limited_calloc((size_t)count + 1, sizeof **ret);
    return *ret ? NULL : status_no_memory();
}
