#include "ops/array/concat.h"

#include <inttypes.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"

static int64_t row_length(const Tensor *tensor, int axis) {
    return shape_product(&tensor->shape, axis, tensor->shape.rank);
}

Status *tensors_join(Tensor *whole, const Tensor *const *parts, int count, int axis,
                     const Cancel *cancel) {
    int64_t rows = shape_product(&whole->shape, 0, axis), stride = row_length(whole, axis);
    for (int64_t i = 0, column = 0; i < count && rows > 0; i++) {
        if (i + 2 * LOOKAHEAD < count) {
            prefetch(parts[i + 2 * LOOKAHEAD], 2);
            prefetch(parts[i + LOOKAHEAD]->data, 4);
        }
        int64_t length = row_length(parts[i], axis);
        void *place = tensor_at(whole, column);
        if (parts[i]->data != place)
            TRY(copy_rows(whole->dtype, rows, length, place, stride, parts[i]->data, length,
                          cancel));
        column += length;
    }
    return NULL;
}

// The reverse of tensors_join.
static Status *tensors_split(const Tensor *whole, Tensor *const *parts, int count, int axis,
                             const Cancel *cancel) {
    int64_t rows = shape_product(&whole->shape, 0, axis), stride = row_length(whole, axis);
    for (int64_t i = 0, column = 0; i < count && rows > 0; i++) {
        int64_t length = row_length(parts[i], axis);
        TRY(copy_rows(whole->dtype, rows, length, parts[i]->data, length, tensor_at(whole, column),
                      stride, cancel));
        column += length;
    }
    return NULL;
}

// The `data` of the ops whose axis comes before the tensors.
static const bool axis_first = true;

static int axis_input(const Op *op, int in_count) {
    return op->data == &axis_first ? 0 : in_count - 1;
}

static int first_tensor(const Op *op) {
    return op->data == &axis_first ? 1 : 0;
}

// The axis that is an input; UNKNOWN if its value or the rank is. A vector has only one to choose.
static Status *read_axis(const Inference *inference, int rank, int *ret) {
    int index = axis_input(inference->op, inference->in_count);
    TRY(expect_scalar_or_single(inference, index, "the axis"));
    int64_t position = 0;
    *ret = UNKNOWN;
    if (rank == UNKNOWN)
        return NULL;
    if (rank == 0)
        return status_invalid("a scalar has no axis: stack or unstack instead");
    bool is_known = known_int(inference, index, 0, &position);
    return is_known || (rank == 1 && at_graph_time(inference)) ? axis_normalize(position, rank, ret)
                                                               : NULL;
}

static Status *run_axis(const Call *call, int rank, int *ret) {
    return axis_normalize(tensor_int(call->in[axis_input(call->op, call->in_count)], 0), rank, ret);
}

// Every input from `first` on, as far as the output reaches, gives the hint its elements.
static void hint_joined(Inference *inference, int first, int count) {
    int64_t *hint = start_hint(inference, 0);
    for (int i = first; hint && i < first + count; i++) {
        int64_t length = inference->in[i]->shape.rank == 1 ? inference->in[i]->shape.dims[0] : 1;
        for (int64_t k = 0; k < length; k++)
            *hint++ = hinted_int(inference, i, k);
    }
}

static Status *infer_concat(Inference *inference) {
    int first = first_tensor(inference->op), count = inference->in_count - 1;
    const Tensor *const *parts = inference->in + first;
    int rank = UNKNOWN, axis = UNKNOWN;
    for (int i = 0; i < count && rank == UNKNOWN; i++)
        rank = parts[i]->shape.rank;
    TRY(read_axis(inference, rank, &axis));
    Shape shape = shape_of_rank(rank);
    int64_t total = 0;
    for (int i = 0; i < count && rank != UNKNOWN; i++) {
        Shape part;
        TRY(shape_with_rank(&parts[i]->shape, rank, &part));
        if (axis == UNKNOWN)
            continue;
        TRY(dim_add(total, part.dims[axis], &total));
        part.dims[axis] = UNKNOWN;
        TRY(status_prefix(shape_merge(&shape, &part, &shape), "tensor %d", i));
    }
    if (axis != UNKNOWN)
        shape.dims[axis] = total;
    inference->out[0]->shape = shape;
    hint_joined(inference, first, count);
    return NULL;
}

static Status *run_concat(Call *call) {
    int axis = 0;
    TRY(run_axis(call, call->out[0]->shape.rank, &axis));
    return tensors_join(call->out[0], call->in + first_tensor(call->op), call->in_count - 1, axis,
                        call->host->cancel);
}

static Status *infer_pack(Inference *inference) {
    Shape shape = shape_unknown();
    for (int i = 0; i < inference->in_count; i++)
        TRY(shape_merge(&shape, &inference->in[i]->shape, &shape));
    if (shape.rank == UNKNOWN)
        return NULL;
    int axis = 0;
    TRY(axis_normalize(attr_int(inference->attrs, "axis"), shape.rank + 1, &axis));
    TRY(shape_insert(&shape, axis, inference->in_count));
    inference->out[0]->shape = shape;
    hint_joined(inference, 0, inference->in_count);
    return NULL;
}

static Status *prepare_pack(Preparation *preparation) {
    return axis_normalize(attr_int(preparation->attrs, "axis"), preparation->out[0]->shape.rank,
                          preparation->state);
}

static Status *run_pack(Call *call) {
    const int *axis = call->state;
    return tensors_join(call->out[0], call->in, call->in_count, *axis, call->host->cancel);
}

// The outputs' hints take the elements of input `index` in turn.
static void hint_parts(Inference *inference, int index) {
    const Shape *whole = &inference->in[index]->shape;
    if (!at_graph_time(inference) || whole->rank != 1 || whole->dims[0] == UNKNOWN)
        return;
    for (int64_t i = 0, next = 0; i < inference->out_count; i++) {
        int64_t *hint = start_hint(inference, (int)i);
        if (!hint)
            return;
        for (int64_t k = 0; k < tensor_count(inference->out[i]); k++)
            hint[k] = hinted_int(inference, index, next++);
    }
}

static Status *infer_unpack(Inference *inference) {
    Shape shape = inference->in[0]->shape;
    if (shape.rank == UNKNOWN)
        return NULL;
    int axis = 0;
    TRY(axis_normalize(attr_int(inference->attrs, "axis"), shape.rank, &axis));
    if (shape.dims[axis] != UNKNOWN && shape.dims[axis] != inference->out_count)
        return status_invalid("cannot unpack axis %d of shape %s into %d tensors", axis,
                              shape_text(&shape).text, inference->out_count);
    shape_remove(&shape, axis);
    for (int i = 0; i < inference->out_count; i++)
        inference->out[i]->shape = shape;
    hint_parts(inference, 0);
    return NULL;
}

static Status *prepare_unpack(Preparation *preparation) {
    return axis_normalize(attr_int(preparation->attrs, "axis"), preparation->in[0]->shape.rank,
                          preparation->state);
}

static Status *run_unpack(Call *call) {
    const int *axis = call->state;
    return tensors_split(call->in[0], call->out, call->out_count, *axis, call->host->cancel);
}

// Shapes every output like the input, as far as the axis is known to leave it alone.
static Status *start_split(Inference *inference, int *ret_axis) {
    const Shape *input = &inference->in[first_tensor(inference->op)]->shape;
    TRY(read_axis(inference, input->rank, ret_axis));
    for (int i = 0; i < inference->out_count; i++)
        inference->out[i]->shape = *ret_axis == UNKNOWN ? shape_of_rank(input->rank) : *input;
    return NULL;
}

static Status *infer_split(Inference *inference) {
    int axis = UNKNOWN;
    TRY(start_split(inference, &axis));
    int64_t length = axis == UNKNOWN ? UNKNOWN : inference->in[1]->shape.dims[axis];
    if (length == UNKNOWN)
        return NULL;
    TRY(dim_divide(length, inference->out_count, &length));
    for (int i = 0; i < inference->out_count; i++)
        inference->out[i]->shape.dims[axis] = length;
    hint_parts(inference, 1);
    return NULL;
}

// Sets the outputs' lengths along the axis. One size may be -1, for the rest.
static Status *read_split_sizes(Inference *inference, int axis, int64_t length) {
    int rest = UNKNOWN;
    int64_t total = 0;
    for (int i = 0; i < inference->out_count; i++) {
        int64_t size = UNKNOWN;
        if (known_int(inference, 1, i, &size) && size == -1 && rest == UNKNOWN) {
            rest = i;
        } else {
            TRY(known_size(inference, 1, i, "a size, but for one that may be -1,", &size));
            TRY(dim_add(total, size, &total));
        }
        inference->out[i]->shape.dims[axis] = size;
    }
    if (total == UNKNOWN || length == UNKNOWN)
        return NULL;
    if (rest == UNKNOWN ? total != length : total > length)
        return status_invalid("the sizes add up to %" PRId64 ", but the dimension is %" PRId64,
                              total, length);
    if (rest != UNKNOWN)
        inference->out[rest]->shape.dims[axis] = length - total;
    return NULL;
}

static Status *infer_split_v(Inference *inference) {
    int64_t count = inference->out_count;
    int axis = UNKNOWN;
    TRY(expect_vector(inference, 1, "size_splits", &count));
    TRY(start_split(inference, &axis));
    if (axis == UNKNOWN)
        return NULL;
    return read_split_sizes(inference, axis, inference->in[0]->shape.dims[axis]);
}

static Status *run_split(Call *call) {
    const Tensor *whole = call->in[first_tensor(call->op)];
    int axis = 0;
    TRY(run_axis(call, whole->shape.rank, &axis));
    return tensors_split(whole, call->out, call->out_count, axis, call->host->cancel);
}

const Op concat_ops[] = {
    {"Concat", infer_concat, run_concat, OP_PLAIN_READS, &axis_first},
    {"ConcatV2", infer_concat, run_concat, OP_PLAIN_READS},
    {"Pack", infer_pack, run_pack, OP_PLAIN_READS, NULL, prepare_pack, sizeof(int)},
    {"Split", infer_split, run_split, OP_PLAIN_READS, &axis_first},
    {"SplitV", infer_split_v, run_split, OP_PLAIN_READS},
    {"Unpack", infer_unpack, run_unpack, OP_PLAIN_READS, NULL, prepare_unpack, sizeof(int)},
    {0},
};
