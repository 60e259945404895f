// MirrorPadGrad, which folds the margins back onto what they mirror.
#include <inttypes.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/math/fold.h"

// A reflection does not repeat the edge itself.
static int64_t edge_of(const Attrs *attrs) {
    return streq(attr_string(attrs, "mode"), "REFLECT") ? 1 : 0;
}

static Status *unpad_axis(const Inference *inference, int axis, int64_t *ret) {
    int64_t padded = shape_dim(&inference->in[0]->shape, axis), before = UNKNOWN, after = UNKNOWN;
    TRY(known_size(inference, 1, 2 * axis, "paddings", &before));
    TRY(known_size(inference, 1, 2 * axis + 1, "paddings", &after));
    if (padded == UNKNOWN || before == UNKNOWN || after == UNKNOWN)
        return NULL;
    if (before > padded || after > padded - before)
        return status_invalid("the margins of axis %d exceed its %" PRId64 " elements", axis,
                              padded);
    *ret = padded - before - after;
    if (!at_graph_time(inference) && *ret == 0)
        return status_invalid("the margins leave nothing of axis %d", axis);
    if (!at_graph_time(inference) && max64(before, after) > *ret - edge_of(inference->attrs))
        return status_invalid("the margins of axis %d are too wide to mirror %" PRId64 " elements",
                              axis, *ret);
    return NULL;
}

static Status *infer_mirror_gradient(Inference *inference) {
    Shape paddings = shape_matrix(inference->in[0]->shape.rank, 2);
    TRY(status_prefix(shape_merge(&inference->in[1]->shape, &paddings, &paddings),
                      "paddings must have a pair for each axis"));
    Shape *output = &inference->out[0]->shape;
    TRY(shape_of_length(paddings.dims[0], output));
    for (int i = 0; i < output->rank; i++)
        TRY(unpad_axis(inference, i, &output->dims[i]));
    return NULL;
}

// Where a row of the input belongs in the output, with rows counted over the first `rank` axes.
static int64_t mirrored_row(const Call *call, int rank, int64_t edge, int64_t row) {
    int64_t target = 0, step = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        int64_t padded = call->in[0]->shape.dims[axis], size = call->out[0]->shape.dims[axis];
        int64_t place = row % padded - tensor_int(call->in[1], 2 * axis);
        if (place < 0)
            place = edge - 1 - place;
        else if (place >= size)
            place = 2 * size - 1 - edge - place;
        target += place * step;
        step *= size;
        row /= padded;
    }
    return target;
}

static Status *run_mirror_gradient(Call *call) {
    const Shape *shape = &call->in[0]->shape;
    const Folder *folder = NULL;
    TRY(folder_find(call->in[0]->dtype, FOLD_SUM, &folder));
    CLEANUP(tensor_done) Tensor terms = {0};
    CLEANUP(tensor_done) Tensor sums = {0};
    TRY(widen_input(call->in[0], folder->dtype, &terms));
    TRY(widen_output(call->out[0], folder->dtype, &sums));
    TRY(tensor_fill(&sums, NULL, call->host->cancel));
    int rank = shape->rank;
    while (rank > 0 && shape->dims[rank - 1] == sums.shape.dims[rank - 1])
        rank--;
    int64_t width = shape_product(shape, rank, shape->rank), edge = edge_of(call->attrs);
    for (int64_t row = 0, count = tensor_count(&terms); row * width < count; row++) {
        TRY(cancel_poll(call->host->cancel, row));
        folder->onto(FOLD_SUM, tensor_at(&sums, mirrored_row(call, rank, edge, row) * width),
                     &(Rows){tensor_at(&terms, row * width), 1, width, width});
    }
    narrow_output(&sums, call->out[0]);
    return NULL;
}

const Op mirror_gradient_ops[] = {
    {"MirrorPadGrad", infer_mirror_gradient, run_mirror_gradient, OP_PLAIN_READS},
    {0},
};
