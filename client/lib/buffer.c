#include "buffer.h"

#include <stdlib.h>
#include <string.h>

static void free_data(void *data, size_t length) {
    (void)length;
    free(data);
}

bool bytes_copy(Wire bytes, Wire *ret) {
    void *copy = bytes.size > PTRDIFF_MAX ? NULL : malloc(bytes.size ? bytes.size : 1);
    if (!copy)
        return false;
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    *ret = (Wire){copy, bytes.size};
    return true;
}

void bytes_free(Wire *bytes) {
    free((void *)bytes->data);
    *bytes = (Wire){0};
}

bool buffer_check_input(const TF_Buffer *buffer, const char *name, TF_Status *status) {
    if (buffer && !buffer->data && buffer->length)
        return FAIL(status, TF_INVALID_ARGUMENT, "the %s has a length but no data", name);
    return true;
}

Wire buffer_bytes(const TF_Buffer *buffer) {
    return buffer ? (Wire){buffer->data, buffer->length} : (Wire){0};
}

bool buffer_check_empty(const TF_Buffer *buffer, const char *name, TF_Status *status) {
    if (buffer && buffer->data)
        return FAIL(status, TF_INVALID_ARGUMENT, "the buffer for the %s must be empty", name);
    return true;
}

bool buffer_fill(TF_Buffer *buffer, const void *data, size_t length, TF_Status *status) {
    if (!buffer)
        return true;
    Wire copy;
    if (!bytes_copy((Wire){data, length}, &copy))
        return fail_no_memory(status);
    *buffer = (TF_Buffer){.data = copy.data, .length = length, .data_deallocator = free_data};
    return true;
}

TF_Buffer *TF_NewBuffer(void) {
    return calloc(1, sizeof(TF_Buffer));
}

TF_Buffer *TF_NewBufferFromString(const void *data, size_t length) {
    TF_Buffer *buffer = TF_NewBuffer();
    if ((data || length == 0) && buffer_fill(buffer, data, length, NULL))
        return buffer;
    free(buffer);
    return NULL;
}

void TF_DeleteBuffer(TF_Buffer *buffer) {
    if (buffer && buffer->data_deallocator)
        buffer->data_deallocator((void *)buffer->data, buffer->length);
    free(buffer);
}

TF_Buffer TF_GetBuffer(TF_Buffer *buffer) {
    return buffer ? *buffer : (TF_Buffer){0};
}
