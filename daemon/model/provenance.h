// What a load learnt from its client's files, kept so that another client's files can be shown to
// give the same.
#pragma once

#include <stdatomic.h>

#include "base/files.h"

typedef struct Provenance Provenance;

// The paths that start with `prefix` are those of a checkpoint, which another client may have
// elsewhere. Any other path must lead to the same for every client.
Status *provenance_new(const char *prefix, Provenance **ret);
void provenance_free(Provenance *provenance);

// Files that add to `provenance` all that is asked of them. They belong to one thread.
typedef struct Witness {
    Files files;
    Files *inner;
    Provenance *provenance;
    _Atomic int64_t *waiting_since; // by monotonic_ns() while a call is with `inner`, else 0
} Witness;

Witness witness_for(Provenance *provenance, Files *inner, _Atomic int64_t *waiting_since);

// Whether `files`, with their checkpoint at `prefix`, can be read and have what was witnessed.
// Any error means no. Any thread may call, once the witness's files are closed.
bool provenance_holds(Provenance *provenance, Files *files, const char *prefix);

// How much has been read to decide that, since the process began.
uint64_t provenance_bytes_compared(void);
