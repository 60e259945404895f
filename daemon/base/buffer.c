#include "base/buffer.h"

#include <sys/sysinfo.h>

#include "base/huge_pages.h"
#include "base/memory_limit.h"
#include "base/tstring.h"
#include "base/util.h"

// Below this size it is not worth asking the kernel how much memory there is.
#define SURELY_FITS ((size_t)1 << 28)
#define OVERHEAD (sizeof(Buffer) + BUFFER_ALIGNMENT)

// AddressSanitizer guards the ends only of what malloc gives.
#ifdef __SANITIZE_ADDRESS__
#define MIN_LASTING_SIZE SIZE_MAX
#else
#define MIN_LASTING_SIZE ((size_t)64 << 10)
#endif

static void release_elements(Buffer *buffer) {
    if (buffer->element_type == DT_STRING) {
        tstrings_release(buffer->data, buffer->size / sizeof(TString));
    } else if (dtype_class(buffer->element_type) == CLASS_OBJECT) {
        Object **objects = buffer->data;
        for (size_t i = 0; i < buffer->size / sizeof(Object *); i++)
            object_unref(objects[i]);
    }
}

static void return_pages(void *data, size_t size) {
    huge_pages_return(data, size);
    memory_refund_pages(size);
}

static void buffer_destroy(Object *object) {
    Buffer *buffer = (Buffer *)object;
    release_elements(buffer);
    if (buffer->release)
        buffer->release(buffer->context);
    else if (buffer->on_huge_pages)
        return_pages(buffer->data, buffer->size);
    else
        memory_refund(OVERHEAD + buffer->size);
    free(buffer);
}

static const ObjectClass buffer_class = {"buffer", buffer_destroy};

// Overcommit would grant such a request and then kill the worker for using it.
static bool exceeds_machine(size_t size) {
    struct sysinfo info;
    return size > SURELY_FITS && (sysinfo(&info) < 0 || size / info.mem_unit > info.totalram);
}

static Status *out_of_memory(size_t size) {
    return status_new(CODE_RESOURCE_EXHAUSTED, "out of memory allocating %zu bytes", size);
}

Status *buffer_check_size(size_t size) {
    if (exceeds_machine(size))
        return out_of_memory(size);
    TRY(memory_charge(size));
    memory_refund(size);
    return NULL;
}

Status *buffer_new(size_t size, Buffer **ret) {
    if (exceeds_machine(size))
        return out_of_memory(size);
    TRY(memory_charge(OVERHEAD + size));
    // Plain malloc with slack: aligned_alloc bypasses the allocator's per-thread cache.
    Buffer *buffer = malloc(OVERHEAD + size);
    if (!buffer) {
        memory_refund(OVERHEAD + size);
        return out_of_memory(size);
    }
    char *start = (char *)(buffer + 1);
    size_t slack = align_up((uintptr_t)start, BUFFER_ALIGNMENT) - (uintptr_t)start;
    *buffer = (Buffer){.data = start + slack, .size = size};
    object_init(&buffer->object, &buffer_class);
    *ret = buffer;
    return NULL;
}

Status *buffer_new_lasting(size_t size, Buffer **ret) {
    if (size < MIN_LASTING_SIZE || exceeds_machine(size))
        return buffer_new(size, ret);
    TRY(memory_charge_pages(size));
    void *data = huge_pages_take(size);
    if (!data) {
        memory_refund_pages(size);
        return buffer_new(size, ret);
    }
    Status *status = buffer_wrap(data, size, NULL, NULL, ret);
    if (status)
        return_pages(data, size);
    else
        (*ret)->on_huge_pages = true;
    return status;
}

Status *buffer_wrap(void *data, size_t size, void (*release)(void *context), void *context,
                    Buffer **ret) {
    Buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return status_no_memory();
    *buffer = (Buffer){.data = data, .size = size, .release = release, .context = context};
    object_init(&buffer->object, &buffer_class);
    *ret = buffer;
    return NULL;
}
