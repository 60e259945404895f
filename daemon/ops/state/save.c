// Writing checkpoints. These ops leave the session as it is, but are never folded or pruned.
#include "base/util.h"
#include "ops/op.h"

enum SaveInput {
    PREFIX,
    NAMES,
    SLICES,
    FIRST_TENSOR,
};

static Status *infer_save(Inference *inference) {
    Shape merged, one_each = {.rank = 1, .dims = {inference->in_count - FIRST_TENSOR}};
    TRY(shape_with_rank(&inference->in[PREFIX]->shape, 0, &merged));
    TRY(shape_merge(&inference->in[NAMES]->shape, &one_each, &merged));
    return shape_merge(&inference->in[SLICES]->shape, &one_each, &merged);
}

static Status *run_save(Call *call) {
    AUTO_FREE char *prefix = NULL;
    TRY(tstring_to_text(call->in[PREFIX]->data, &prefix));
    return call->host->save(call->host, prefix, call->in[NAMES]->data, call->in[SLICES]->data,
                            call->in_count - FIRST_TENSOR, &call->in[FIRST_TENSOR]);
}

static Status *infer_merge(Inference *inference) {
    Shape checked;
    TRY(shape_with_rank(&inference->in[0]->shape, 1, &checked));
    return shape_with_rank(&inference->in[1]->shape, 0, &checked);
}

static Status *run_merge(Call *call) {
    AUTO_FREE char *prefix = NULL;
    TRY(tstring_to_text(call->in[1]->data, &prefix));
    Merge merge = {
        .sources = call->in[0]->data,
        .source_count = tensor_count(call->in[0]),
        .prefix = prefix,
        .skips_missing = attr_bool(call->attrs, "allow_missing_files"),
        .removes_directories = attr_bool(call->attrs, "delete_old_dirs"),
    };
    return call->host->merge(call->host, &merge);
}

const Op save_ops[] = {
    {"MergeV2Checkpoints", infer_merge, run_merge, OP_READS_STATE | OP_CHECKS | OP_WAITS},
    {"SaveV2", infer_save, run_save, OP_READS_STATE | OP_CHECKS | OP_WAITS},
    {0},
};
