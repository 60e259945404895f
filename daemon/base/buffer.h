// Counted memory: what stands behind tensors and strings.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/dtype.h"
#include "base/object.h"
#include "base/status.h"

enum {
    BUFFER_ALIGNMENT = 64
};

typedef struct Buffer {
    Object object;
    void *data;
    size_t size;
    DType element_type; // strings and objects stored here are released with the buffer
    bool shared;        // a client can rewrite these bytes at any moment
    bool on_huge_pages;
    void (*release)(void *context); // set for foreign memory, which is never written
    void *context;
} Buffer;

// Aligned, uninitialised bytes. RESOURCE_EXHAUSTED for more than the machine could ever hold, or
// than memory_limit.h allows.
Status *buffer_new(size_t size, Buffer **ret);

// The same, for weights and arenas: slower to get, but quicker to fill and to read.
Status *buffer_new_lasting(size_t size, Buffer **ret);

// Refuses what those two would, and allocates nothing.
Status *buffer_check_size(size_t size);

// Counts foreign memory; `release(context)` runs with the last reference, on any thread.
// On failure it does not run.
Status *buffer_wrap(void *data, size_t size, void (*release)(void *context), void *context,
                    Buffer **ret);

static inline Buffer *buffer_ref(Buffer *buffer) {
    return (Buffer *)object_ref((Object *)buffer);
}

static inline void buffer_unref(Buffer *buffer) {
    object_unref((Object *)buffer);
}

static inline void buffer_unrefp(Buffer **buffer) {
    buffer_unref(*buffer);
}
