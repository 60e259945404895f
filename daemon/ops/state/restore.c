// Reading tensors from a checkpoint.
#include <inttypes.h>

#include "base/util.h"
#include "ops/op.h"
#include "ops/state/part.h"

enum RestoreInput {
    PREFIX,
    NAMES,
    SLICES,
};

static Status *infer_restore(Inference *inference) {
    Shape prefix, names, slices;
    TRY(shape_with_rank(&inference->in[PREFIX]->shape, 0, &prefix));
    TRY(shape_with_rank(&inference->in[NAMES]->shape, 1, &names));
    TRY(shape_merge(&names, &inference->in[SLICES]->shape, &slices));
    const TString *texts = inference->in[SLICES]->data;
    if (!texts || slices.dims[0] != inference->out_count)
        return NULL;
    for (int i = 0; i < inference->out_count; i++) {
        if (texts[i].size == 0)
            continue;
        Shape whole;
        Part part;
        TRY(part_parse(&texts[i], &whole, &part));
        inference->out[i]->shape = part.shape;
    }
    return NULL;
}

static Status *run_restore(Call *call) {
    int64_t count = tensor_count(call->in[NAMES]);
    if (count != call->out_count)
        return status_invalid("there are %" PRId64 " tensor names but %d data types", count,
                              call->out_count);
    AUTO_FREE char *prefix = NULL;
    TRY(tstring_to_text(call->in[PREFIX]->data, &prefix));
    return call->host->restore(call->host, prefix, call->in[NAMES]->data, call->in[SLICES]->data,
                               call->out_count, call->out);
}

const Op restore_ops[] = {
    {"RestoreV2", infer_restore, run_restore, OP_SETS_OUTPUTS | OP_READS_STATE | OP_WAITS},
    {0},
};
