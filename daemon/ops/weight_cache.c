#include "ops/weight_cache.h"

#include <pthread.h>
#include <xxhash.h>

#include "base/map.h"
#include "base/util.h"

// By content, since folding makes each plan its own copy of a transposed or scaled filter.
typedef struct Key {
    XXH128_hash_t source;
    XXH128_hash_t shape;
    XXH128_hash_t layout;
} Key;

// A buffer that the cache holds, and that therefore nobody changes in place: a packed one, found by
// its key, or a source, found by its address, of whose key only `source` is set.
typedef struct Entry {
    Key key;
    Buffer *buffer;
    bool is_packed;
    struct Entry *next_dropped;
} Entry;

struct WeightCache {
    Object object;
    pthread_mutex_t lock; // never held while hashing, packing or freeing weights
    Map entries;
    atomic_size_t bytes;
};

static _Atomic uint64_t bytes_packed, bytes_hashed;

static void entry_free(Entry *entry) {
    if (entry)
        buffer_unref(entry->buffer);
    free(entry);
}

static void cache_destroy(Object *object) {
    WeightCache *cache = (WeightCache *)object;
    size_t cursor = 0;
    for (Entry *entry; (entry = map_next(&cache->entries, &cursor));)
        entry_free(entry);
    map_done(&cache->entries);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

Status *weight_cache_new(WeightCache **ret) {
    static const ObjectClass cache_class = {"weight cache", cache_destroy};
    WeightCache *cache = calloc(1, sizeof *cache);
    if (!cache)
        return status_no_memory();
    object_init(&cache->object, &cache_class);
    pthread_mutex_init(&cache->lock, NULL);
    *ret = cache;
    return NULL;
}

WeightCache *weight_cache_share(WeightCache *cache) {
    return (WeightCache *)object_ref(&cache->object);
}

void weight_cache_free(WeightCache *cache) {
    if (cache)
        weight_cache_trim(cache);
    object_unref((Object *)cache);
}

static const void *map_key(const Entry *entry, size_t *ret_size) {
    *ret_size = entry->is_packed ? sizeof entry->key : sizeof(Buffer *);
    return entry->is_packed ? (const void *)&entry->key : &entry->buffer;
}

// Under the lock. Gives the entry that is like `wanted`, which is added if there is none and it has
// a buffer. NULL otherwise, or if there is no memory.
static Entry *find_or_add(WeightCache *cache, const Entry *wanted) {
    size_t size = 0;
    const void *key = map_key(wanted, &size);
    Entry *entry = map_get(&cache->entries, key, size);
    if (entry || !wanted->buffer || !map_reserve(&cache->entries, 1))
        return entry;
    entry = malloc(sizeof *entry);
    if (!entry)
        return NULL;
    *entry = *wanted;
    buffer_ref(entry->buffer);
    key = map_key(entry, &size);
    map_put(&cache->entries, key, size, entry);
    cache->bytes += entry->is_packed ? entry->buffer->size : 0;
    return entry;
}

static bool is_whole_buffer(const Tensor *tensor) {
    const Buffer *buffer = tensor->buffer;
    return buffer && !buffer->shared && tensor->data == buffer->data &&
           tensor_bytes(tensor) == buffer->size;
}

static void remember_digest(WeightCache *cache, const Tensor *source, XXH128_hash_t digest) {
    if (!is_whole_buffer(source))
        return;
    pthread_mutex_lock(&cache->lock);
    find_or_add(cache, &(Entry){{digest}, source->buffer});
    pthread_mutex_unlock(&cache->lock);
}

static bool recall_digest(WeightCache *cache, const Tensor *source, XXH128_hash_t *ret) {
    if (!is_whole_buffer(source))
        return false;
    pthread_mutex_lock(&cache->lock);
    const Entry *entry = map_get(&cache->entries, &source->buffer, sizeof(Buffer *));
    if (entry)
        *ret = entry->key.source;
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

static XXH128_hash_t digest_of(WeightCache *cache, const Tensor *source) {
    XXH128_hash_t digest;
    if (recall_digest(cache, source, &digest))
        return digest;
    digest = XXH3_128bits(source->data, tensor_bytes(source));
    bytes_hashed += tensor_bytes(source);
    // A folded value that only its plan owns will not be met again.
    if (source->buffer && !object_is_unique(&source->buffer->object))
        remember_digest(cache, source, digest);
    return digest;
}

void weight_cache_derive(WeightCache *cache, const Tensor *derived, const Tensor *original,
                         const void *recipe, size_t size) {
    XXH128_hash_t parts[] = {digest_of(cache, original), XXH3_128bits(recipe, size)};
    remember_digest(cache, derived, XXH3_128bits_withSeed(parts, sizeof parts, 1));
}

void weight_cache_let_go(WeightCache *cache, Tensor *source) {
    const Buffer *address = source->buffer;
    tensor_done(source);
    pthread_mutex_lock(&cache->lock);
    Entry *entry = map_get(&cache->entries, &address, sizeof(Buffer *));
    bool is_unused = entry && object_is_unique(&entry->buffer->object);
    if (is_unused)
        map_remove(&cache->entries, &address, sizeof(Buffer *));
    pthread_mutex_unlock(&cache->lock);
    if (is_unused)
        entry_free(entry);
}

static Status *pack(const Tensor *source, const Packing *packing, bool lasts, Buffer **ret) {
    CLEANUP(buffer_unrefp) Buffer *packed = NULL;
    TRY((lasts ? buffer_new_lasting : buffer_new)(packing->packed_size, &packed));
    TRY(packing->pack(packing->context, source, packed->data));
    *ret = take_pointer(&packed);
    return NULL;
}

// A new reference, or NULL. `packed`, unless it is NULL, is kept if the key has none yet.
static Buffer *find_packed(WeightCache *cache, const Key *key, Buffer *packed) {
    pthread_mutex_lock(&cache->lock);
    const Entry *entry = find_or_add(cache, &(Entry){*key, packed, .is_packed = true});
    Buffer *found = entry ? buffer_ref(entry->buffer) : NULL;
    pthread_mutex_unlock(&cache->lock);
    return found;
}

Status *weight_cache_get(WeightCache *cache, const Tensor *source, const Packing *packing,
                         Buffer **ret) {
    if (!cache)
        return pack(source, packing, false, ret);
    size_t shape_size = (size_t)source->shape.rank * sizeof source->shape.dims[0];
    Key key = {
        digest_of(cache, source),
        XXH3_128bits_withSeed(source->shape.dims, shape_size, source->dtype),
        XXH3_128bits_withSeed(packing->layout, packing->layout_size, packing->packed_size),
    };
    *ret = find_packed(cache, &key, NULL);
    if (*ret)
        return NULL;
    CLEANUP(buffer_unrefp) Buffer *packed = NULL;
    TRY(pack(source, packing, true, &packed));
    bytes_packed += packed->size;
    *ret = find_packed(cache, &key, packed);
    return *ret ? NULL : status_no_memory();
}

void weight_cache_trim(WeightCache *cache) {
    Entry *dropped = NULL;
    size_t cursor = 0, size = 0;
    pthread_mutex_lock(&cache->lock);
    for (Entry *entry; (entry = map_next(&cache->entries, &cursor));) {
        if (object_is_unique(&entry->buffer->object)) {
            entry->next_dropped = dropped;
            dropped = entry;
        }
    }
    for (const Entry *entry = dropped; entry; entry = entry->next_dropped) {
        const void *key = map_key(entry, &size);
        map_remove(&cache->entries, key, size);
        cache->bytes -= entry->is_packed ? entry->buffer->size : 0;
    }
    pthread_mutex_unlock(&cache->lock);

    while (dropped) {
        Entry *next = dropped->next_dropped;
        entry_free(dropped);
        dropped = next;
    }
}

size_t weight_cache_bytes(const WeightCache *cache) {
    return cache->bytes;
}

uint64_t weight_bytes_packed(void) {
    return bytes_packed;
}

uint64_t weight_bytes_hashed(void) {
    return bytes_hashed;
}
