// A session's plans, each with the workspaces that no run is using, and the memory that runs
// borrow. It keeps the plans most recently used. Any thread may call.
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "runtime/workspace.h"

// The words that tell one plan from another.
typedef struct PlanKey {
    int64_t *words;
    size_t count;
    size_t dim_count; // the last words are the feeds' dimensions, which may be UNKNOWN
} PlanKey;

// What a run borrows. All zeros is nothing.
typedef struct Lease {
    struct CacheEntry *entry;
    Workspace *workspace;
    Buffer *memory;
    bool only_reads; // see plan_only_reads
} Lease;

typedef struct PlanCache {
    pthread_mutex_t lock;
    Map entries;
    size_t max_plans;
    uint64_t clock;
    Buffer **idle_memory;
    size_t idle_count;
    size_t idle_capacity;
} PlanCache;

void plan_cache_init(PlanCache *cache, size_t max_plans);
void plan_cache_done(PlanCache *cache);

// A workspace for the plan that was stored under `key` in this epoch. The
// lease is left empty if there is no such plan.
Status *plan_cache_lease(PlanCache *cache, PlanKey key, uint64_t epoch, Lease *ret);

// Stores `plan`, dropping those of earlier epochs and, if need be, the least recently used; and
// leases it.
Status *plan_cache_add(PlanCache *cache, PlanKey key, uint64_t epoch, Plan *plan, Lease *ret);

// Binds memory to the lease's workspace, which can then run.
Status *plan_cache_lend_memory(PlanCache *cache, Lease *lease);

void plan_cache_return(PlanCache *cache, Lease *lease);

// Frees the memory that runs borrow, as far as none is using it.
void plan_cache_rest(PlanCache *cache);

// Roughly what the plans take, apart from their packed weights, and the memory that is idle.
size_t plan_cache_bytes(PlanCache *cache);
