// What a run is lent by the request that it serves.
#pragma once

#include <stdbool.h>

#include "base/cancel.h"
#include "base/files.h"
#include "base/tensor.h"

typedef struct Call Call;
typedef struct Host Host;
typedef struct Progress Progress;
typedef struct Trace Trace;

// Reads `count` tensors from the checkpoint at `prefix`, with RestoreV2's meaning of `names` and
// `slices`. Each of `outputs` arrives with the dtype that is expected; the caller releases them,
// also after a failure.
typedef Status *RestoreFunction(Host *host, const char *prefix, const TString *names,
                                const TString *slices, int count, Tensor *const *outputs);

// Writes `count` tensors as the checkpoint at `prefix`. A failure leaves an older one whole.
typedef Status *SaveFunction(Host *host, const char *prefix, const TString *names,
                             const TString *slices, int count, const Tensor *const *tensors);

typedef struct Merge {
    const TString *sources; // prefixes
    int64_t source_count;
    const char *prefix;
    bool skips_missing;
    bool removes_directories; // of the sources, if that leaves them empty
} Merge;

// Makes one checkpoint out of several, whose files it moves. A failure changes none of them.
typedef Status *MergeFunction(Host *host, const Merge *merge);

// The kernels of custom ops, which run in the client that registered them.
typedef struct Kernels {
    Status *(*run)(struct Kernels *kernels, Call *call);
} Kernels;

struct Host {
    const Cancel *cancel; // a long kernel checks it between slices of its work
    Files *files;
    FileChanges *changes;
    Kernels *kernels;
    // Lent because kernels know no file format.
    RestoreFunction *restore;
    SaveFunction *save;
    MergeFunction *merge;
    // Set once the run has changed its session, which then cannot be rebuilt from its recipe.
    bool wrote_state;
    Trace *trace;       // receives the time of each step, unless it is NULL
    Progress *progress; // while two strands run at once (runtime/strands.h)
};
