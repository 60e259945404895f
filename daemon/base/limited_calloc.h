// Working memory whose size a model chooses. An empty tensor or an attribute can ask for any
// amount.
#pragma once

#include <stdlib.h>

#include "base/memory_limit.h"
#include "base/util.h"

static inline bool memory_has_room(size_t count, size_t item_size) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size))
        return false;
    Status *refusal = memory_charge(size);
    if (refusal) {
        status_free(refusal);
        return false;
    }
    memory_refund(size);
    return true;
}

// As calloc, but NULL if that much would pass the limit. It is not charged, so free() releases it.
static inline void *limited_calloc(size_t count, size_t item_size) {
    return memory_has_room(count, item_size) ? calloc(count, item_size) : NULL;
}

// As array_reserve, under the same limit.
static inline bool limited_reserve(void *array, size_t *capacity, size_t needed, size_t item_size) {
    return needed <= *capacity || (memory_has_room(needed, item_size) &&
                                   array_reserve(array, capacity, needed, item_size));
}
