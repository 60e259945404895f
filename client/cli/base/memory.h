// Allocation and scoped cleanup. With no memory left, tfctl says so and exits.
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include "tensorflow/c/c_api.h"

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

// Calls `function(&variable)` when the variable leaves its scope.
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_variable)
#define AUTO_STATUS CLEANUP(delete_status_variable)
#define AUTO_TENSOR CLEANUP(delete_tensor_variable)

static inline void free_variable(void *variable) {
    free(*(void **)variable);
}

static inline void delete_status_variable(TF_Status **variable) {
    TF_DeleteStatus(*variable);
}

static inline void delete_tensor_variable(TF_Tensor **variable) {
    TF_DeleteTensor(*variable);
}

// Hands over what a pointer variable owns, leaving NULL for its cleanup.
static inline void *take(void *variable) {
    void *value = *(void **)variable;
    *(void **)variable = NULL;
    return value;
}

// Returns what an allocating call returned, or exits if that is NULL.
void *allocated(void *pointer) __attribute__((returns_nonnull));

// `count` zeroed items, which may be none.
void *allocate(size_t count, size_t item_size) __attribute__((returns_nonnull));

// Adds a zeroed item to an array, passed by the address of its pointer, and returns that item.
// The array starts as NULL and grows only through this function.
void *array_push(void *array, size_t *count, size_t item_size) __attribute__((returns_nonnull));

char *format(const char *pattern, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *format_va(const char *pattern, va_list arguments) __attribute__((format(printf, 1, 0)));

// Adds `item` to `*list`, which starts as NULL, after `separator` unless it is the first.
void join(char **list, const char *separator, const char *item);

// Borrowed strings. Start with zeros.
typedef struct Words {
    const char **items;
    size_t count;
} Words;

void words_add(Words *words, const char *word);
void words_done(Words *words);

// A buffer that grows. Start with zeros.
typedef struct Bytes {
    char *data;
    size_t size, capacity;
} Bytes;

// Makes room for `count` more, and returns where they go. `size` stays as it is.
char *bytes_reserve(Bytes *bytes, size_t count) __attribute__((returns_nonnull));
void bytes_append(Bytes *bytes, const void *data, size_t size);
void bytes_done(Bytes *bytes);
