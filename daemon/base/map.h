// A hash map from bytes to pointers. It borrows its keys, and is not thread-safe.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct MapEntry {
    const void *key;
    size_t key_size;
    uint32_t hash;
    void *value;
} MapEntry;

// All zeros is an empty map.
typedef struct Map {
    MapEntry *entries; // `count` of them, in no order
    size_t capacity;   // of the index that follows them
    size_t count;
} Map;

void *map_get(const Map *map, const void *key, size_t key_size);
// Adds or replaces. `value` is not NULL. False when there is no memory.
bool map_put(Map *map, const void *key, size_t key_size, void *value);
// Returns the value that was removed, if any.
void *map_remove(Map *map, const void *key, size_t key_size);

void *map_get_text(const Map *map, const char *key);
bool map_put_text(Map *map, const char *key, void *value);

// Starts to fetch the key's place. A loop over a large map calls it LOOKAHEAD keys early.
void map_prefetch(const Map *map, const void *key, size_t key_size);
void map_prefetch_text(const Map *map, const char *key);

// Makes room for `extra` more entries, so that adding them cannot fail.
bool map_reserve(Map *map, size_t extra);

// The values, in no order, then NULL. Start with `*cursor` 0, and do not change the map meanwhile.
void *map_next(const Map *map, size_t *cursor);

void map_done(Map *map);
