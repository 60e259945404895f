// Working memory whose size a model chooses. An empty tensor or an attribute can ask for any
// amount.
#pragma once

#include <stdlib.h>

#include "base/memory_limit.h"

// As calloc, but NULL if that much would pass the limit. It is not charged, so free() releases it.
static inline void *limited_calloc(size_t count, size_t item_size) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size))
        return NULL;
    Status *refusal = memory_charge(size);
    if (refusal) {
        status_free(refusal);
        return NULL;
    }
    memory_refund(size);
    return calloc(count, item_size);
}
