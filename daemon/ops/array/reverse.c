// Reversing and rotating along axes.
#include <inttypes.h>

#include "ops/array/indices.h"
#include "ops/array/rearrange.h"

static Status *infer_reverse(Inference *inference) {
    int64_t rank = inference->in[0]->shape.rank;
    TRY(expect_vector(inference, 1, "dims", &rank));
    if (!at_graph_time(inference) && rank > 0 && shape_dim(&inference->in[0]->shape, 0) == 0)
        return status_invalid("the first axis is empty, which only ReverseV2 allows");
    Shape ranked;
    TRY(shape_of_length(rank, &ranked));
    return shape_merge(&inference->in[0]->shape, &ranked, &inference->out[0]->shape);
}

static Status *select_flagged(const Inference *inference, View *view) {
    for (int i = 0; i < view->rank; i++)
        if (tensor_int(inference->in[1], i))
            view_reverse(view, i);
    return NULL;
}

static Status *infer_reverse_v2(Inference *inference) {
    TRY(expect_rank(inference, 1, 1, "the list of axes"));
    return infer_unchanged(inference);
}

static Status *select_listed(const Inference *inference, View *view) {
    bool seen[MAX_RANK] = {false};
    for (int64_t i = 0; i < tensor_count(inference->in[1]); i++) {
        int axis = 0;
        TRY(axis_normalize(tensor_int(inference->in[1], i), view->rank, &axis));
        if (seen[axis])
            return status_invalid("axis %d is listed twice", axis);
        seen[axis] = true;
        view_reverse(view, axis);
    }
    return NULL;
}

// Pairs `count` positions of an axis, from `source` on by `step`, with those from `target` on.
static void pair_up(View *to, View *from, int axis, int64_t target, int64_t source, int64_t count,
                    int64_t step) {
    view_slice(to, axis, target, count, 1);
    view_slice(from, axis, source, count, step);
}

static Status *infer_reverse_sequence(Inference *inference) {
    Shape shape = inference->in[0]->shape;
    int64_t batch_axis = attr_int(inference->attrs, "batch_dim");
    int64_t sequence_axis = attr_int(inference->attrs, "seq_dim");
    if (shape.rank == UNKNOWN)
        return expect_rank(inference, 1, 1, "seq_lengths");
    if (batch_axis < 0 || batch_axis >= shape.rank || sequence_axis < 0 ||
        sequence_axis >= shape.rank || batch_axis == sequence_axis)
        return status_invalid("batch_dim %" PRId64 " and seq_dim %" PRId64
                              " must be two axes of shape %s",
                              batch_axis, sequence_axis, shape_text(&shape).text);
    TRY(expect_vector(inference, 1, "seq_lengths", &shape.dims[batch_axis]));
    inference->out[0]->shape = shape;
    return NULL;
}

static Status *run_reverse_sequence(Call *call) {
    const Tensor *input = call->in[0], *lengths = call->in[1];
    int batch_axis = (int)attr_int(call->attrs, "batch_dim");
    int axis = (int)attr_int(call->attrs, "seq_dim");
    int64_t steps = input->shape.dims[axis];
    TRY(status_prefix(indices_check(lengths, steps + 1), "seq_lengths"));
    for (int64_t i = 0; i < tensor_count(lengths); i++) {
        int64_t length = tensor_int(lengths, i);
        View rest = view_of(&input->shape);
        view_slice(&rest, batch_axis, i, 1, 1);
        View to = rest, from = rest;
        pair_up(&to, &from, axis, 0, length - 1, length, -1);
        TRY(view_copy(call->out[0], &to, input, &from, call->host->cancel));
        view_slice(&rest, axis, length, steps - length, 1);
        TRY(view_copy(call->out[0], &rest, input, &rest, call->host->cancel));
    }
    return NULL;
}

static Status *infer_roll(Inference *inference) {
    Shape list;
    TRY(shape_check_min_rank(&inference->in[0]->shape, 1));
    TRY(status_prefix(shape_merge(&inference->in[1]->shape, &inference->in[2]->shape, &list),
                      "shift and axis"));
    if (list.rank > 1)
        return status_invalid("shift and axis must be scalars or vectors");
    return infer_unchanged(inference);
}

// Each shifted axis cuts the tensor in two. Bit i of `piece` is set for the side of axis i that
// wraps around.
static Status *roll_piece(Call *call, const int64_t *shifts, unsigned piece) {
    const Shape *shape = &call->in[0]->shape;
    View to = view_of(shape), from = to;
    for (int i = 0; i < shape->rank; i++) {
        int64_t kept = shape->dims[i] - shifts[i];
        if (piece >> i & 1)
            pair_up(&to, &from, i, 0, kept, shifts[i], 1);
        else
            pair_up(&to, &from, i, shifts[i], 0, kept, 1);
    }
    return view_copy(call->out[0], &to, call->in[0], &from, call->host->cancel);
}

static Status *run_roll(Call *call) {
    const Shape *shape = &call->in[0]->shape;
    int64_t shifts[MAX_RANK] = {0};
    unsigned shifted = 0;
    for (int64_t i = 0; i < tensor_count(call->in[1]); i++) {
        int axis = 0;
        TRY(axis_normalize(tensor_int(call->in[2], i), shape->rank, &axis));
        int64_t dim = shape->dims[axis];
        if (dim > 0)
            shifts[axis] = (shifts[axis] + tensor_int(call->in[1], i) % dim + dim) % dim;
        shifted |= 1U << axis;
    }
    if (shape_count(shape) == 0)
        return NULL;
    for (unsigned piece = 0; piece <= shifted; piece++)
        if ((piece & ~shifted) == 0)
            TRY(roll_piece(call, shifts, piece));
    return NULL;
}

const Op reverse_ops[] = {
    {"Reverse", infer_reverse, REARRANGES(select_flagged)},
    {"ReverseSequence", infer_reverse_sequence, run_reverse_sequence, OP_PLAIN_READS},
    {"ReverseV2", infer_reverse_v2, REARRANGES(select_listed)},
    {"Roll", infer_roll, run_roll, OP_PLAIN_READS},
    {0},
};
