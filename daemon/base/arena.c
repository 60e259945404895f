#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/util.h"

enum {
    BLOCK_SIZE = 32 * 1024
};

typedef struct ArenaBlock {
    struct ArenaBlock *next;
    max_align_t memory[];
} ArenaBlock;

typedef struct ArenaHold {
    struct ArenaHold *next;
    Object *object;
} ArenaHold;

static char *add_block(Arena *arena, size_t size) {
    ArenaBlock *block = calloc(1, sizeof *block + size);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    return (char *)block->memory;
}

void *arena_alloc(Arena *arena, size_t count, size_t item_size) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX / 2)
        return NULL;
    size = align_up(size ? size : 1, alignof(max_align_t));
    if (size > BLOCK_SIZE / 4)
        return add_block(arena, size);
    if (size > arena->left) {
        char *memory = add_block(arena, BLOCK_SIZE);
        if (!memory)
            return NULL;
        arena->next = memory;
        arena->left = BLOCK_SIZE;
    }
    void *result = arena->next;
    arena->next += size;
    arena->left -= size;
    return result;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t item_size) {
    void *copy = arena_alloc(arena, count, item_size);
    if (copy && count > 0)
        memcpy(copy, items, count * item_size);
    return copy;
}

char *arena_strndup(Arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1, 1);
    if (copy && length > 0)
        memcpy(copy, text, length);
    return copy;
}

char *arena_strdup(Arena *arena, const char *text) {
    return arena_strndup(arena, text, strlen(text));
}

char *arena_printf(Arena *arena, const char *format, ...) {
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        return NULL;
    char *copy = arena_strndup(arena, text, (size_t)length);
    free(text);
    return copy;
}

bool arena_hold(Arena *arena, Object *object) {
    ArenaHold *hold = arena_alloc(arena, 1, sizeof *hold);
    if (!hold)
        return false;
    *hold = (ArenaHold){arena->holds, object_ref(object)};
    if (!arena->holds)
        arena->oldest_hold = hold;
    arena->holds = hold;
    return true;
}

void arena_absorb(Arena *arena, Arena *other) {
    ArenaBlock **blocks_end = &other->blocks;
    while (*blocks_end)
        blocks_end = &(*blocks_end)->next;
    *blocks_end = arena->blocks;
    arena->blocks = other->blocks;

    if (other->holds) {
        other->oldest_hold->next = arena->holds;
        if (!arena->holds)
            arena->oldest_hold = other->oldest_hold;
        arena->holds = other->holds;
    }
    *other = (Arena){0};
}

void arena_done(Arena *arena) {
    for (ArenaHold *hold = arena->holds; hold; hold = hold->next)
        object_unref(hold->object);
    while (arena->blocks) {
        ArenaBlock *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    *arena = (Arena){0};
}
