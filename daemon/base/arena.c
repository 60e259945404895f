#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/huge_pages.h"
#include "base/util.h"

enum {
    BLOCK_SIZE = 32 * 1024
};

// An arena that has grown so far goes on in huge pages, since a fault for each small one takes a
// sixth of the time to load and plan a large graph.
#define LARGE_ARENA (2 * HUGE_PAGE)

typedef struct ArenaBlock {
    struct ArenaBlock *next;
    size_t mapped_size; // 0 if it is from the heap
    max_align_t memory[];
} ArenaBlock;

typedef struct ArenaHold {
    struct ArenaHold *next;
    Object *object;
} ArenaHold;

static atomic_size_t mapped_total;

static char *link_block(Arena *arena, ArenaBlock *block) {
    block->next = arena->blocks;
    arena->blocks = block;
    return (char *)block->memory;
}

static char *add_heap_block(Arena *arena, size_t size) {
    ArenaBlock *block = calloc(1, sizeof *block + size);
    return block ? link_block(arena, block) : NULL;
}

static bool grow_on_heap(Arena *arena) {
    char *memory = add_heap_block(arena, BLOCK_SIZE);
    if (!memory)
        return false;
    arena->next = memory;
    arena->left = BLOCK_SIZE;
    arena->growth += BLOCK_SIZE;
    return true;
}

static bool grow_on_huge_pages(Arena *arena, size_t needed) {
    size_t size = align_up(sizeof(ArenaBlock) + needed, HUGE_PAGE);
    ArenaBlock *block = huge_pages_map(size);
    if (!block)
        return false;
    block->mapped_size = size;
    mapped_total += size;
    arena->next = link_block(arena, block);
    arena->left = size - sizeof *block;
    return true;
}

static void free_block(ArenaBlock *block) {
    size_t mapped_size = block->mapped_size;
    if (mapped_size == 0) {
        free(block);
        return;
    }
    munmap(block, mapped_size);
    mapped_total -= mapped_size;
}

size_t arenas_mapped_size(void) {
    return mapped_total;
}

void *arena_alloc(Arena *arena, size_t count, size_t item_size) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX / 2)
        return NULL;
    size = align_up(size ? size : 1, alignof(max_align_t));
    bool is_large = arena->growth >= LARGE_ARENA;
    if (size > BLOCK_SIZE / 4 && !(is_large && size >= HUGE_PAGE))
        return add_heap_block(arena, size);
    if (size > arena->left && !(is_large ? grow_on_huge_pages(arena, size) : grow_on_heap(arena)))
        return NULL;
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
        free_block(arena->blocks);
        arena->blocks = next;
    }
    *arena = (Arena){0};
}
