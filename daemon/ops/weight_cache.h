// Packed weights, found by what they were packed from and how, so that plans for different shapes,
// thread counts and sessions share one copy. Any thread may call.
#pragma once

#include "base/tensor.h"

typedef struct WeightCache WeightCache;

Status *weight_cache_new(WeightCache **ret);
// Gives the cache one more owner. Each of them frees it, which drops what only that one used.
WeightCache *weight_cache_share(WeightCache *cache);
void weight_cache_free(WeightCache *cache);

typedef struct Packing {
    const void *layout; // bytes that tell this arrangement from every other
    size_t layout_size;
    size_t packed_size;
    Status *(*pack)(void *context, const Tensor *source, void *target);
    void *context;
} Packing;

// A new reference to `source` packed in that way. Packs only on a miss, or if `cache` is NULL.
// A source that has other owners than the caller is hashed only the first time.
Status *weight_cache_get(WeightCache *cache, const Tensor *source, const Packing *packing,
                         Buffer **ret);

// Says that `derived` follows from `original` and the `size` bytes of `recipe` alone, so that it
// need not be hashed.
void weight_cache_derive(WeightCache *cache, const Tensor *derived, const Tensor *original,
                         const void *recipe, size_t size);

// Releases a source. If only the cache is left holding it, that does not wait for a trim.
void weight_cache_let_go(WeightCache *cache, Tensor *source);

// Drops what nobody else uses any more.
void weight_cache_trim(WeightCache *cache);

// Of the packed weights.
size_t weight_cache_bytes(const WeightCache *cache);

// Over all caches, since the process began.
uint64_t weight_bytes_packed(void);
uint64_t weight_bytes_hashed(void);
