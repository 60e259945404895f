#include "base/buffer.h"

#include <sys/sysinfo.h>

#include "base/huge_pages.h"
#include "base/tstring.h"
#include "base/util.h"

// Below this size it is not worth asking the kernel how much memory there is.
#define SURELY_FITS ((size_t)1 << 28)

// AddressSanitizer guards the ends only of what malloc gives.
#ifdef __SANITIZE_ADDRESS__
#define MIN_LASTING_SIZE SIZE_MAX
#else
#define MIN_LASTING_SIZE ((size_t)64 << 10)
#endif

static void release_elements(Buffer *buffer) {
    if (buffer->element_type == DT_STRING) {
        TString *strings = buffer->data;
        for (size_t i = 0; i < buffer->size / sizeof(TString); i++)
            tstring_done(&strings[i]);
    } else if (dtype_class(buffer->element_type) == CLASS_OBJECT) {
        Object **objects = buffer->data;
        for (size_t i = 0; i < buffer->size / sizeof(Object *); i++)
            object_unref(objects[i]);
    }
}

static void buffer_destroy(Object *object) {
    Buffer *buffer = (Buffer *)object;
    release_elements(buffer);
    if (buffer->release)
        buffer->release(buffer->context);
    if (buffer->on_huge_pages)
        huge_pages_return(buffer->data, buffer->size);
    free(buffer);
}

static const ObjectClass buffer_class = {"buffer", buffer_destroy};

// Overcommit would grant such a request and then kill the worker for using it.
static bool exceeds_machine(size_t size) {
    struct sysinfo info;
    return size > SURELY_FITS && (sysinfo(&info) < 0 || size / info.mem_unit > info.totalram);
}

Status *buffer_new(size_t size, Buffer **ret) {
    // Plain malloc with slack: aligned_alloc bypasses the allocator's per-thread cache.
    Buffer *buffer =
        exceeds_machine(size) ? NULL : malloc(sizeof *buffer + BUFFER_ALIGNMENT + size);
    if (!buffer)
        return status_new(CODE_RESOURCE_EXHAUSTED, "out of memory allocating %zu bytes", size);
    char *start = (char *)(buffer + 1);
    size_t slack = align_up((uintptr_t)start, BUFFER_ALIGNMENT) - (uintptr_t)start;
    *buffer = (Buffer){.data = start + slack, .size = size};
    object_init(&buffer->object, &buffer_class);
    *ret = buffer;
    return NULL;
}

Status *buffer_new_lasting(size_t size, Buffer **ret) {
    void *data = size < MIN_LASTING_SIZE || exceeds_machine(size) ? NULL : huge_pages_take(size);
    if (!data)
        return buffer_new(size, ret);
    Status *status = buffer_wrap(data, size, NULL, NULL, ret);
    if (status)
        huge_pages_return(data, size);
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
