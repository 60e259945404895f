#include "runtime/plan_cache.h"

#include "base/util.h"
#include "runtime/heritage.h"

// Counted, because it can be evicted while runs hold leases on it.
typedef struct CacheEntry {
    Object object;
    Plan *plan;
    bool only_reads;
    size_t bytes;
    uint64_t epoch;
    uint64_t last_used;
    Workspace *idle_workspaces;
    struct CacheEntry *next_evicted;
    size_t key_size;
    int64_t key[];
} CacheEntry;

static void entry_destroy(Object *object) {
    CacheEntry *entry = (CacheEntry *)object;
    while (entry->idle_workspaces) {
        Workspace *workspace = entry->idle_workspaces;
        entry->idle_workspaces = workspace->next;
        workspace_free(workspace);
    }
    plan_unref(entry->plan);
    free(entry);
}

static const ObjectClass entry_class = {"cached plan", entry_destroy};

void plan_cache_init(PlanCache *cache, size_t max_plans) {
    *cache = (PlanCache){.max_plans = max_plans};
    pthread_mutex_init(&cache->lock, NULL);
}

void plan_cache_done(PlanCache *cache) {
    size_t cursor = 0;
    for (CacheEntry *entry; (entry = map_next(&cache->entries, &cursor));)
        object_unref(&entry->object);
    map_done(&cache->entries);
    plan_cache_rest(cache);
    pthread_mutex_destroy(&cache->lock);
}

// Under the lock: takes what is idle.
static Lease begin_lease(PlanCache *cache, CacheEntry *entry) {
    Lease lease = {(CacheEntry *)object_ref(&entry->object), entry->idle_workspaces,
                   .only_reads = entry->only_reads};
    entry->last_used = ++cache->clock;
    if (lease.workspace)
        entry->idle_workspaces = lease.workspace->next;
    return lease;
}

// Outside it: makes a workspace if none was.
static Status *complete_lease(PlanCache *cache, Lease lease, Lease *ret) {
    Status *status = lease.workspace ? NULL : workspace_new(lease.entry->plan, &lease.workspace);
    if (status)
        plan_cache_return(cache, &lease);
    else
        *ret = lease;
    return status;
}

Status *plan_cache_lease(PlanCache *cache, PlanKey key, uint64_t epoch, Lease *ret) {
    Lease lease = {0};
    pthread_mutex_lock(&cache->lock);
    CacheEntry *entry = map_get(&cache->entries, key.words, key.count * sizeof *key.words);
    if (entry && entry->epoch >= epoch)
        lease = begin_lease(cache, entry);
    pthread_mutex_unlock(&cache->lock);
    return lease.entry ? complete_lease(cache, lease, ret) : NULL;
}

// Returns the evicted entries, to be released outside the lock.
static CacheEntry *make_room(PlanCache *cache, uint64_t epoch) {
    CacheEntry *evicted = NULL;
    CacheEntry *oldest = NULL;
    size_t cursor = 0;
    for (CacheEntry *entry; (entry = map_next(&cache->entries, &cursor));) {
        if (entry->epoch < epoch) {
            entry->next_evicted = evicted;
            evicted = entry;
        } else if (!oldest || entry->last_used < oldest->last_used) {
            oldest = entry;
        }
    }
    if (!evicted && cache->entries.count >= cache->max_plans)
        evicted = oldest;
    for (const CacheEntry *entry = evicted; entry; entry = entry->next_evicted)
        map_remove(&cache->entries, entry->key, entry->key_size);
    return evicted;
}

// With one workspace. A constant that has another owner is a variable's or the graph's.
static size_t plan_bytes(const Plan *plan) {
    size_t bytes = (size_t)plan->step_count * (sizeof(Step) + sizeof(StepState)) +
                   (size_t)plan->slot_count * (sizeof(Slot) + sizeof(Tensor));
    for (int i = 0; i < plan->slot_count; i++) {
        const Buffer *constant = plan->slots[i].tensor.buffer;
        if (constant && object_is_unique(&constant->object))
            bytes += constant->size;
    }
    for (const Plan *inner = plan->inner; inner; inner = inner->next_inner)
        bytes += plan_bytes(inner);
    return bytes;
}

Status *plan_cache_add(PlanCache *cache, PlanKey key, uint64_t epoch, Plan *plan, Lease *ret) {
    size_t key_size = key.count * sizeof *key.words;
    CacheEntry *entry = malloc(sizeof *entry + key_size);
    if (!entry)
        return status_no_memory();
    *entry = (CacheEntry){.plan = plan_ref(plan),
                          .only_reads = plan_only_reads(plan),
                          .bytes = plan_bytes(plan),
                          .epoch = epoch,
                          .key_size = key_size};
    object_init(&entry->object, &entry_class);
    memcpy(entry->key, key.words, key_size);

    pthread_mutex_lock(&cache->lock);
    CacheEntry *evicted = make_room(cache, epoch);
    Lease lease = begin_lease(cache, entry);
    // A plan that cannot be stored still serves this run.
    if (map_get(&cache->entries, entry->key, key_size) ||
        !map_put(&cache->entries, entry->key, key_size, entry))
        object_unref(&entry->object);
    pthread_mutex_unlock(&cache->lock);

    while (evicted) {
        CacheEntry *next = evicted->next_evicted;
        object_unref(&evicted->object);
        evicted = next;
    }
    return complete_lease(cache, lease, ret);
}

// One block of memory serves all plans, and grows to the largest.
Status *plan_cache_lend_memory(PlanCache *cache, Lease *lease) {
    pthread_mutex_lock(&cache->lock);
    if (cache->idle_count > 0)
        lease->memory = cache->idle_memory[--cache->idle_count];
    pthread_mutex_unlock(&cache->lock);
    size_t size = workspace_memory_size(lease->entry->plan);
    if (lease->memory && lease->memory->size < size)
        buffer_unref(take_pointer(&lease->memory));
    if (!lease->memory)
        TRY(buffer_new_lasting(size, &lease->memory));
    workspace_bind_memory(lease->workspace, lease->memory->data);
    return NULL;
}

void plan_cache_return(PlanCache *cache, Lease *lease) {
    if (!lease->entry)
        return;
    pthread_mutex_lock(&cache->lock);
    if (lease->workspace) {
        lease->workspace->next = lease->entry->idle_workspaces;
        lease->entry->idle_workspaces = lease->workspace;
    }
    if (lease->memory && array_reserve(&cache->idle_memory, &cache->idle_capacity,
                                       cache->idle_count + 1, sizeof(Buffer *)))
        cache->idle_memory[cache->idle_count++] = take_pointer(&lease->memory);
    pthread_mutex_unlock(&cache->lock);
    buffer_unref(lease->memory);
    object_unref(&lease->entry->object);
    *lease = (Lease){0};
}

void plan_cache_rest(PlanCache *cache) {
    pthread_mutex_lock(&cache->lock);
    AUTO_FREE Buffer **idle = take_pointer(&cache->idle_memory);
    size_t count = cache->idle_count;
    cache->idle_count = cache->idle_capacity = 0;
    pthread_mutex_unlock(&cache->lock);
    for (size_t i = 0; i < count; i++)
        buffer_unref(idle[i]);
}

size_t plan_cache_bytes(PlanCache *cache) {
    size_t bytes = 0, cursor = 0;
    pthread_mutex_lock(&cache->lock);
    for (const CacheEntry *entry; (entry = map_next(&cache->entries, &cursor));)
        bytes += entry->bytes;
    for (size_t i = 0; i < cache->idle_count; i++)
        bytes += cache->idle_memory[i]->size;
    pthread_mutex_unlock(&cache->lock);
    return bytes;
}
