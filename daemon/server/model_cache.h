// The models that this user's clients share, and the names under which some are pinned. One that is
// neither used nor pinned lingers, as the settings allow. Any thread may call.
#pragma once

#include "model/model.h"

// The thread that drops the models whose time is up. They go sooner if user_memory has no room.
Status *model_cache_start(void);
void model_cache_stop(void);
// Says that the settings have changed.
void model_cache_review(void);

// Clients that ask for one model at once wait for the first of them to load it, unless that one
// stops answering.
ModelProvider model_cache_provide;

// Each client keeps a large GraphDef in a memfd, to import it again after a restart. This gives the
// first that was offered for the model, so that they can all keep that one; or NULL. It lasts as
// long as `use`.
const int *model_cache_share_memfd(const ModelUse *use, int offered);

// Puts the model in place of any that has this name. `directory` is where its client found it.
Status *model_cache_pin(const char *name, const ModelUse *use, const char *directory);
Status *model_cache_unpin(const char *name);
bool model_cache_has_pins(void);

// The model that has this name or, given a fingerprint, one that has been pinned under any. The
// directory that came with its latest pin goes into `arena`.
Status *model_cache_find_pinned(const char *name, const XXH128_canonical_t *fingerprint,
                                Arena *arena, const char **ret_directory, ModelUse **ret);

// Frees the models that linger, on this thread.
void model_cache_drop_unused(void);

// It lasts until the visitor returns.
typedef struct CachedModel {
    const Model *model;
    uint64_t number;       // never another's in this worker
    const char *name;      // NULL if it is not pinned
    const char *directory; // "" for a GraphDef
    size_t bytes;
    size_t users; // graphs
    int64_t idle_ns;
} CachedModel;

// Visits each model, oldest first and once for each of its names, with the cache locked.
Status *model_cache_each(Status *(*visit)(const CachedModel *model, void *context), void *context);

typedef struct ModelCounts {
    size_t models;
    size_t bytes;
    size_t pinned;
    size_t lingering;
    size_t lingering_bytes;
    // Since the worker began.
    uint64_t loads;
    uint64_t hits;
} ModelCounts;

// Quick enough for the loop.
ModelCounts model_cache_counts(void);
