// Making one checkpoint out of several: their shards are renamed, and their indexes joined.
#include "base/util.h"
#include "graph/unpack.h"
#include "model/checkpoint.h"
#include "model/draft.h"
#include "model/shards.h"

enum {
    MAX_SHARDS = 99999 // their names have five digits
};

static Status *adopt_entry(Draft *draft, const MapEntry *row, int32_t shard_count) {
    Tensorflow__BundleEntryProto *entry = NULL;
    TRY(proto_unpack(&tensorflow__bundle_entry_proto__descriptor, *(const Wire *)row->value,
                     &draft->arena, &entry));
    if (entry->shard_id < 0 || entry->shard_id >= shard_count)
        return status_new(CODE_DATA_LOSS, "the index places it outside the checkpoint");
    if (entry->n_slices == 0)
        entry->shard_id += (int32_t)draft->shard_count;
    return draft_add_entry(draft, (Wire){row->key, row->key_size}, entry);
}

static Status *adopt(Draft *draft, const Checkpoint *source, const char *prefix) {
    int32_t shard_count = 0;
    const Map *rows = &checkpoint_index(source, &shard_count)->values;
    if (shard_count < 0 || shard_count > MAX_SHARDS - (int32_t)draft->shard_count)
        return status_invalid("a checkpoint cannot have that many shards");
    for (size_t i = 0; i < rows->count; i++) {
        const MapEntry *row = &rows->entries[i];
        if (row->key_size > 0)
            TRY(blame_tensor(adopt_entry(draft, row, shard_count),
                             &(TString){row->key, row->key_size}));
    }
    for (int32_t i = 0; i < shard_count; i++)
        TRY(draft_add_shard(draft, shard_path(&draft->arena, prefix, i, shard_count)));
    return NULL;
}

// `*ret_prefix` stays NULL for a source that is missing, and may be.
static Status *add_source(Draft *draft, Host *host, const Merge *merge, const TString *source,
                          char **ret_prefix) {
    AUTO_FREE char *prefix = NULL;
    CLEANUP(checkpoint_closep) Checkpoint *checkpoint = NULL;
    TRY(tstring_to_text(source, &prefix));
    Status *status = checkpoint_open(prefix, host->files, host->files, &checkpoint);
    if (status && status->code == CODE_NOT_FOUND) {
        status_free(status);
        return merge->skips_missing ? NULL : status_invalid("there is no checkpoint %s", prefix);
    }
    TRY(status);
    TRY(status_prefix(adopt(draft, checkpoint, prefix), "%s", prefix));
    *ret_prefix = arena_strdup(&draft->arena, prefix);
    return *ret_prefix ? NULL : status_no_memory();
}

// A source may be the result itself, under any spelling, so only an index that has lost its data
// is removed.
static void remove_index(Draft *draft, Host *host, const char *prefix) {
    CLEANUP(checkpoint_closep) Checkpoint *checkpoint = NULL;
    int32_t shard_count = 0;
    bool is_directory = false;
    status_free(checkpoint_open(prefix, host->files, host->files, &checkpoint));
    if (!checkpoint)
        return;
    checkpoint_index(checkpoint, &shard_count);
    const char *shard = shard_path(&draft->arena, prefix, 0, shard_count);
    const char *index = index_path(&draft->arena, prefix);
    Status *gone = shard && index ? host->files->stat(host->files, shard, &is_directory) : NULL;
    if (gone && gone->code == CODE_NOT_FOUND)
        host->changes->remove(host->changes, index);
    status_free(gone);
}

Status *checkpoint_merge(Host *host, const Merge *merge) {
    CLEANUP(draft_done) Draft draft = {host->changes, merge->prefix};
    char **prefixes = arena_alloc(&draft.arena, (size_t)merge->source_count, sizeof *prefixes);
    if (!prefixes)
        return status_no_memory();
    for (int64_t i = 0; i < merge->source_count; i++)
        TRY(add_source(&draft, host, merge, &merge->sources[i], &prefixes[i]));
    if (draft.shard_count == 0)
        return status_invalid("there is no checkpoint to merge");
    TRY(draft_commit(&draft));

    for (int64_t i = 0; i < merge->source_count; i++) {
        if (!prefixes[i])
            continue;
        remove_index(&draft, host, prefixes[i]);
        char *slash = strrchr(prefixes[i], '/');
        if (merge->removes_directories && slash) {
            slash[1] = '\0';
            host->changes->remove(host->changes, prefixes[i]);
        }
    }
    return NULL;
}
