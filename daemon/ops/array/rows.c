// Replacing, changing and assembling whole rows.
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/state/combiner.h"

enum {
    TARGET,
    INDICES,
    UPDATES,
};

static Status *check_updates(const Call *call) {
    Shape expected = call->in[TARGET]->shape;
    if (expected.rank < 1 || call->in[INDICES]->shape.rank != 1)
        return status_invalid("the indices must be a vector, and the input must have rows");
    if (expected.dims[0] == 0 && tensor_count(call->in[INDICES]) > 0)
        return status_invalid("the input has no rows");
    expected.dims[0] = tensor_count(call->in[INDICES]);
    return status_prefix(shape_merge(&expected, &call->in[UPDATES]->shape, &expected),
                         "the updates must have a row for each index");
}

// The row's `data` names the op that combines, or is NULL to replace. Indices wrap around.
static Status *run_update_rows(Call *call) {
    Tensor *target = call->out[0];
    TRY(check_updates(call));
    TRY(tensor_assign(target, call->in[TARGET], call->host->cancel));
    int64_t rows = target->shape.dims[0];
    int64_t length = shape_product(&target->shape, 1, target->shape.rank);
    CLEANUP(combiner_done) Combiner combiner = {0};
    TRY(combiner_init(&combiner, call->op->data, target->dtype, length, false, call->host));
    for (int64_t i = 0, count = tensor_count(call->in[INDICES]); i < count; i++) {
        TRY(cancel_poll(call->host->cancel, i));
        int64_t row = (tensor_int(call->in[INDICES], i) % rows + rows) % rows;
        TRY(combiner_run(&combiner, tensor_at(target, row * length),
                         tensor_at(call->in[UPDATES], i * length)));
    }
    return NULL;
}

static Status *infer_parallel_concat(Inference *inference) {
    const Shape *declared = attr_shape(inference->attrs, "shape");
    if (!shape_is_known(declared) || declared->rank < 1 || declared->dims[0] != inference->in_count)
        return status_invalid("shape %s must be known, with a row for each of the %d inputs",
                              shape_text(declared).text, inference->in_count);
    Shape row = *declared;
    row.dims[0] = 1;
    for (int i = 0; i < inference->in_count; i++)
        TRY(status_prefix(shape_merge(&row, &inference->in[i]->shape, &row), "input %d", i));
    inference->out[0]->shape = *declared;
    return NULL;
}

static Status *run_parallel_concat(Call *call) {
    Tensor *output = call->out[0];
    int64_t length = tensor_count(call->in[0]);
    for (int i = 0; i < call->in_count; i++)
        elements_copy(output->dtype, tensor_at(output, i * length), call->in[i]->data, length);
    return NULL;
}

const Op row_update_ops[] = {
    {"InplaceAdd", infer_unchanged, run_update_rows, OP_PLAIN_READS, "AddV2"},
    {"InplaceSub", infer_unchanged, run_update_rows, OP_PLAIN_READS, "Sub"},
    {"InplaceUpdate", infer_unchanged, run_update_rows, OP_PLAIN_READS},
    {"ParallelConcat", infer_parallel_concat, run_parallel_concat, OP_PLAIN_READS},
    {0},
};
