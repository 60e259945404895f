// Arithmetic on shapes and coordinates that are held in tensors.
#include <inttypes.h>

#include "base/util.h"
#include "ops/array/indices.h"
#include "ops/array/operands.h"

static Status *expect_two_shapes(const Inference *inference) {
    TRY(expect_rank(inference, 0, 1, "the first shape"));
    return expect_rank(inference, 1, 1, "the second shape");
}

static int64_t broadcast_rank(const Tensor *const *in) {
    int64_t a = shape_dim(&in[0]->shape, 0), b = shape_dim(&in[1]->shape, 0);
    return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : max64(a, b);
}

// A dimension of `shape` once it has been padded with ones to that rank.
static int64_t padded_dim(const Tensor *shape, int64_t rank, int64_t axis) {
    int64_t i = axis - (rank - tensor_count(shape));
    return i < 0 ? 1 : tensor_int(shape, i);
}

static Status *broadcast_dim(const Call *call, int64_t rank, int64_t axis, int64_t *ret) {
    int64_t a = padded_dim(call->in[0], rank, axis), b = padded_dim(call->in[1], rank, axis);
    if (a != b && a != 1 && b != 1)
        return status_invalid("incompatible shapes: %" PRId64 " vs. %" PRId64 " on axis %" PRId64,
                              a, b, axis);
    *ret = a == 1 ? b : a;
    return NULL;
}

static Status *infer_broadcast_args(Inference *inference) {
    TRY(expect_two_shapes(inference));
    inference->out[0]->shape = shape_vector(broadcast_rank(inference->in));
    return NULL;
}

static Status *run_broadcast_args(Call *call) {
    int64_t rank = broadcast_rank(call->in);
    for (int64_t axis = 0; axis < rank; axis++) {
        int64_t dim = 0;
        TRY(broadcast_dim(call, rank, axis, &dim));
        tensor_set_int(call->out[0], axis, dim);
    }
    return NULL;
}

static Status *infer_gradient_args(Inference *inference) {
    inference->out[0]->shape = inference->out[1]->shape = shape_vector(UNKNOWN);
    return expect_two_shapes(inference);
}

// Lists the axes, of the first `end`, on which that operand has one element.
static Status *list_stretched_axes(Call *call, int operand, int64_t rank, int64_t end) {
    Shape shape = shape_vector(0);
    for (int64_t axis = 0; axis < end; axis++)
        shape.dims[0] += padded_dim(call->in[operand], rank, axis) == 1;
    TRY(call_allocate(call, operand, &shape));
    for (int64_t axis = 0, next = 0; axis < end; axis++)
        if (padded_dim(call->in[operand], rank, axis) == 1)
            tensor_set_int(call->out[operand], next++, axis);
    return NULL;
}

static Status *run_gradient_args(Call *call) {
    const Tensor *a = call->in[0], *b = call->in[1];
    int64_t rank = broadcast_rank(call->in);
    for (int64_t axis = 0; axis < rank; axis++)
        TRY(broadcast_dim(call, rank, axis, &(int64_t){0}));
    bool same = shape_equal(&a->shape, &b->shape) && !memcmp(a->data, b->data, tensor_bytes(a));
    TRY(list_stretched_axes(call, 0, rank, same ? 0 : rank));
    return list_stretched_axes(call, 1, rank, same ? 0 : rank);
}

static Status *infer_concat_offset(Inference *inference) {
    int64_t rank = UNKNOWN;
    TRY(expect_rank(inference, 0, 0, "the axis"));
    for (int i = 1; i < inference->in_count; i++)
        TRY(expect_vector(inference, i, "each shape", &rank));
    for (int i = 0; i < inference->out_count; i++)
        inference->out[i]->shape = shape_vector(rank);
    return NULL;
}

static Status *run_concat_offset(Call *call) {
    const Tensor *const *shapes = call->in + 1;
    int64_t rank = tensor_count(shapes[0]), offset = 0;
    int axis = 0;
    TRY(axis_normalize(tensor_int(call->in[0], 0), (int)min64(rank, INT32_MAX), &axis));
    for (int i = 0; i < call->out_count; i++) {
        for (int64_t k = 0; k < rank; k++) {
            if (k != axis && tensor_int(shapes[i], k) != tensor_int(shapes[0], k))
                return status_invalid("shapes 0 and %d differ on axis %" PRId64, i, k);
            tensor_set_int(call->out[i], k, k == axis ? offset : 0);
        }
        offset += tensor_int(shapes[i], axis);
    }
    return NULL;
}

static Status *infer_unravel_index(Inference *inference) {
    const Shape *indices = &inference->in[0]->shape;
    int64_t rank = UNKNOWN;
    TRY(expect_vector(inference, 1, "dims", &rank));
    if (indices->rank > 1 && !at_graph_time(inference))
        return status_invalid("the indices must be a scalar or a vector");
    if (indices->rank != UNKNOWN)
        inference->out[0]->shape =
            indices->rank == 0 ? shape_vector(rank) : shape_matrix(rank, shape_count(indices));
    return NULL;
}

static Status *run_unravel_index(Call *call) {
    const Tensor *indices = call->in[0], *dims = call->in[1];
    int64_t count = tensor_count(indices), rank = tensor_count(dims), total = 1;
    if (count == 0)
        return status_invalid("there are no indices");
    for (int64_t axis = 0; axis < rank; axis++) {
        if (tensor_int(dims, axis) <= 0)
            return status_invalid("dims[%" PRId64 "] must be positive", axis);
        TRY(dim_multiply(total, tensor_int(dims, axis), &total));
    }
    TRY(indices_check(indices, total));
    for (int64_t i = 0; i < count; i++) {
        int64_t rest = tensor_int(indices, i);
        for (int64_t axis = rank - 1; axis >= 0; axis--) {
            tensor_set_int(call->out[0], axis * count + i, rest % tensor_int(dims, axis));
            rest /= tensor_int(dims, axis);
        }
    }
    return NULL;
}

const Op shape_math_ops[] = {
    {"BroadcastArgs", infer_broadcast_args, run_broadcast_args},
    {"BroadcastGradientArgs", infer_gradient_args, run_gradient_args},
    {"ConcatOffset", infer_concat_offset, run_concat_offset},
    {"UnravelIndex", infer_unravel_index, run_unravel_index},
    {0},
};
