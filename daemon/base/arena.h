// Many small allocations that are freed together. Not thread-safe.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/object.h"

// All zeros is an empty arena.
typedef struct Arena {
    struct ArenaBlock *blocks;
    struct ArenaHold *holds;
    struct ArenaHold *oldest_hold;
    char *next;
    size_t left;
    size_t growth; // in blocks for small items
} Arena;

// Zeroed memory for `count` items, aligned for any type. NULL only when there is no memory.
void *arena_alloc(Arena *arena, size_t count, size_t item_size);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t item_size);
char *arena_strndup(Arena *arena, const char *text, size_t length);
char *arena_strdup(Arena *arena, const char *text);
char *arena_printf(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Takes a reference that lasts as long as the arena. False when there is no memory.
bool arena_hold(Arena *arena, Object *object);

// Moves everything in `other`, which becomes empty, into `arena`.
void arena_absorb(Arena *arena, Arena *other);

void arena_done(Arena *arena);

// What all arenas hold apart from the heap.
size_t arenas_mapped_size(void);
