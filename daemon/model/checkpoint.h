// Reading and writing TensorFlow's checkpoints: an index, and one or more shards of data.
#pragma once

#include "model/table.h"
#include "ops/host.h"

enum {
    CHECKPOINT_VERSION = 1
};

// Opens the checkpoint, reads from it and closes it.
RestoreFunction checkpoint_restore;
SaveFunction checkpoint_save;
MergeFunction checkpoint_merge;

// A checkpoint that stays open between reads. It belongs to one thread.
typedef struct Checkpoint Checkpoint;

// Reads the whole index now, through `index_files`, and the data when asked, through `data_files`.
Status *checkpoint_open(const char *prefix, Files *index_files, Files *data_files,
                        Checkpoint **ret);
void checkpoint_close(Checkpoint *checkpoint);
void checkpoint_closep(Checkpoint **checkpoint);

const Table *checkpoint_index(const Checkpoint *checkpoint, int32_t *ret_shard_count);

// The type and shape of a tensor, with no data; or NOT_FOUND.
Status *checkpoint_describe(const Checkpoint *checkpoint, const TString *name, Tensor *ret);

// The arguments are a RestoreFunction's.
Status *checkpoint_read(Checkpoint *checkpoint, const Cancel *cancel, const TString *names,
                        const TString *slices, int count, Tensor *const *outputs);

// NULL when there is no memory.
char *index_path(Arena *arena, const char *prefix);

// Puts a tensor's name in front of an error. NULL stays NULL.
Status *blame_tensor(Status *status, const TString *name);
