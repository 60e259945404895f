// Reading and writing the client's files, and naming those of a checkpoint.
#include <inttypes.h>
#include <stdio.h>

#include "base/util.h"
#include "ops/op.h"

static Status *infer_from_scalars(Inference *inference) {
    Shape scalar;
    for (int i = 0; i < inference->in_count; i++)
        TRY(shape_with_rank(&inference->in[i]->shape, 0, &scalar));
    return infer_scalars(inference);
}

static Status *run_read_file(Call *call) {
    AUTO_FREE char *path = NULL;
    CLEANUP(buffer_unrefp) Buffer *contents = NULL;
    TRY(tstring_to_text(call->in[0]->data, &path));
    TRY(files_read_all(call->host->files, path, &contents));
    tstring_view(call->out[0]->data, contents, contents->data, contents->size);
    return NULL;
}

static Status *run_write_file(Call *call) {
    const TString *contents = call->in[1]->data;
    AUTO_FREE char *path = NULL;
    CLEANUP(new_file_closep) NewFile *file = NULL;
    TRY(tstring_to_text(call->in[0]->data, &path));
    TRY(call->host->changes->create(call->host->changes, path, &file));
    return file->append(file, contents->data, contents->size);
}

// With no shard's number among the inputs, the name is a pattern for them all.
static Status *run_shard_name(Call *call) {
    char shard[16] = "?????", suffix[48];
    if (call->in_count == 3)
        (void)snprintf(shard, sizeof shard, "%05" PRId32, (int32_t)tensor_int(call->in[1], 0));
    size_t length = (size_t)snprintf(suffix, sizeof suffix, "-%s-of-%05" PRId32, shard,
                                     (int32_t)tensor_int(call->in[call->in_count - 1], 0));
    const TString *base = call->in[0]->data;
    const char *start = base->size > 0 ? base->data : "";
    size_t kept = strnlen(start, base->size);
    char *name = NULL;
    TRY(tstring_allocate(call->out[0]->data, kept + length, &name));
    memcpy(mempcpy(name, start, kept), suffix, length);
    return NULL;
}

const Op file_ops[] = {
    {"ReadFile", infer_from_scalars, run_read_file, OP_READS_STATE | OP_WAITS},
    {"ShardedFilename", infer_from_scalars, run_shard_name},
    {"ShardedFilespec", infer_from_scalars, run_shard_name},
    {"WriteFile", infer_from_scalars, run_write_file, OP_READS_STATE | OP_CHECKS | OP_WAITS},
    {0},
};
