#include "base/memory.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"

void *allocated(void *pointer) {
    if (pointer)
        return pointer;
    fputs("tfctl: out of memory\n", stderr);
    _Exit(EXIT_FAILED);
}

void *allocate(size_t count, size_t item_size) {
    return allocated(calloc(count ? count : 1, item_size));
}

void *array_push(void *array, size_t *count, size_t item_size) {
    char **items = array;
    // The capacity is the count rounded up to a power of two.
    if ((*count & (*count - 1)) == 0)
        *items = allocated(reallocarray(*items, *count ? 2 * *count : 1, item_size));
    return memset(*items + (*count)++ * item_size, 0, item_size);
}

char *format_va(const char *pattern, va_list arguments) {
    char *text;
    return allocated(vasprintf(&text, pattern, arguments) < 0 ? NULL : text);
}

char *format(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    char *text = format_va(pattern, arguments);
    va_end(arguments);
    return text;
}

void join(char **list, const char *separator, const char *item) {
    AUTO_FREE char *before = *list;
    *list = before ? format("%s%s%s", before, separator, item) : format("%s", item);
}

void words_add(Words *words, const char *word) {
    *(const char **)array_push(&words->items, &words->count, sizeof word) = word;
}

void words_done(Words *words) {
    free(words->items);
}

char *bytes_reserve(Bytes *bytes, size_t count) {
    if (!bytes->data || bytes->capacity - bytes->size < count) {
        bytes->capacity = 2 * bytes->size + count + 1;
        bytes->data = allocated(realloc(bytes->data, bytes->capacity));
    }
    return bytes->data + bytes->size;
}

void bytes_append(Bytes *bytes, const void *data, size_t size) {
    memcpy(bytes_reserve(bytes, size), data, size);
    bytes->size += size;
}

void bytes_done(Bytes *bytes) {
    free(bytes->data);
}
