// Small language helpers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Calls `function(&variable)` when the variable leaves its scope.
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointer)

static inline void free_pointer(void *variable) {
    free(*(void **)variable);
}

// Hands over what a pointer variable owns, leaving NULL for its cleanup.
static inline void *take_pointer(void *variable) {
    void *value = *(void **)variable;
    *(void **)variable = NULL;
    return value;
}

static inline bool streq(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static inline int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

// How many pieces of length `b` cover `a`.
static inline int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

// `alignment` is a power of two.
static inline size_t align_up(size_t size, size_t alignment) {
    return (size + alignment - 1) & ~(alignment - 1);
}

// Grows a malloc'ed array, passed by the address of its pointer, to hold `needed` items.
// False, with the array untouched, when there is no memory.
static inline bool array_reserve(void *array, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity)
        return true;
    size_t grown = needed > 2 * *capacity ? needed : 2 * *capacity;
    void *items = reallocarray(*(void **)array, grown, item_size);
    if (!items)
        return false;
    *(void **)array = items;
    *capacity = grown;
    return true;
}

enum {
    CACHE_LINE = 64,
    LOOKAHEAD = 8, // how many small items of a long list it takes to outlast a fetch from memory
};

// Starts to fetch so many cache lines. Any address will do, NULL too.
static inline void prefetch(const void *start, int lines) {
    if (!start)
        return;
    for (int i = 0; i < lines; i++)
        __builtin_prefetch((const char *)start + (ptrdiff_t)i * CACHE_LINE);
    // GCC drops the calls of a function that does nothing else.
    __asm__ volatile("");
}
