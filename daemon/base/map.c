// The entries lie side by side, in the order of their adding until one is removed. An index follows
// them: open addressing with linear probing, at most half full. Only that is reached at random, and
// it is small enough to stay in the cache for the names of a large graph.
#include "base/map.h"

#include <xxhash.h>

#include "base/util.h"

#define MAX_CAPACITY ((size_t)1 << 31)

typedef struct Slot {
    uint32_t hash;
    uint32_t number; // of an entry, from 1; 0 marks a free slot
} Slot;

static Slot *slots_of(const Map *map) {
    return (Slot *)(map->entries + map->capacity / 2);
}

static MapEntry *entry_in(const Map *map, const Slot *slot) {
    return &map->entries[slot->number - 1];
}

static bool entry_has_key(const MapEntry *entry, const void *key, size_t key_size) {
    return entry->key_size == key_size && (key_size == 0 || memcmp(entry->key, key, key_size) == 0);
}

// The slot that has the key, or the free one where it belongs.
static Slot *probe(const Map *map, const void *key, size_t key_size, uint32_t hash) {
    Slot *slots = slots_of(map);
    size_t mask = map->capacity - 1;
    size_t i = hash & mask;
    while (slots[i].number &&
           (slots[i].hash != hash || !entry_has_key(entry_in(map, &slots[i]), key, key_size)))
        i = (i + 1) & mask;
    return &slots[i];
}

// The first slot from a hash's home on that has this number.
static Slot *find_number(const Map *map, uint32_t hash, size_t number) {
    Slot *slots = slots_of(map);
    size_t mask = map->capacity - 1;
    size_t i = hash & mask;
    while (slots[i].number != number)
        i = (i + 1) & mask;
    return &slots[i];
}

static uint32_t hash_of(const void *key, size_t key_size) {
    return (uint32_t)XXH3_64bits(key, key_size);
}

bool map_reserve(Map *map, size_t extra) {
    if (extra > MAX_CAPACITY / 2 - map->count)
        return false;
    size_t capacity = map->capacity ? map->capacity : 16;
    while (capacity / 2 < map->count + extra)
        capacity *= 2;
    if (capacity == map->capacity)
        return true;
    Map grown = {reallocarray(map->entries, capacity / 2, sizeof(MapEntry) + 2 * sizeof(Slot)),
                 capacity, map->count};
    if (!grown.entries)
        return false;
    memset(slots_of(&grown), 0, capacity * sizeof(Slot));
    for (uint32_t i = 0; i < grown.count; i++)
        *find_number(&grown, grown.entries[i].hash, 0) = (Slot){grown.entries[i].hash, i + 1};
    *map = grown;
    return true;
}

void *map_get(const Map *map, const void *key, size_t key_size) {
    const Slot *slot = map->count ? probe(map, key, key_size, hash_of(key, key_size)) : NULL;
    return slot && slot->number ? entry_in(map, slot)->value : NULL;
}

bool map_put(Map *map, const void *key, size_t key_size, void *value) {
    if (!map_reserve(map, 1))
        return false;
    uint32_t hash = hash_of(key, key_size);
    Slot *slot = probe(map, key, key_size, hash);
    if (!slot->number)
        *slot = (Slot){hash, (uint32_t)++map->count};
    *entry_in(map, slot) = (MapEntry){key, key_size, hash, value};
    return true;
}

// Later slots of the run move back into the hole, unless that would pass their home.
static void free_slot(Map *map, const Slot *slot) {
    Slot *slots = slots_of(map);
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(slot - slots);
    for (size_t i = (hole + 1) & mask; slots[i].number; i = (i + 1) & mask) {
        if (((i - slots[i].hash) & mask) >= ((i - hole) & mask)) {
            slots[hole] = slots[i];
            hole = i;
        }
    }
    slots[hole].number = 0;
}

void *map_remove(Map *map, const void *key, size_t key_size) {
    const Slot *slot = map->count ? probe(map, key, key_size, hash_of(key, key_size)) : NULL;
    if (!slot || !slot->number)
        return NULL;
    MapEntry *entry = entry_in(map, slot);
    void *value = entry->value;
    *entry = map->entries[map->count - 1];
    find_number(map, entry->hash, map->count--)->number = slot->number;
    free_slot(map, slot);
    return value;
}

void *map_get_text(const Map *map, const char *key) {
    return map_get(map, key, strlen(key));
}

bool map_put_text(Map *map, const char *key, void *value) {
    return map_put(map, key, strlen(key), value);
}

void map_prefetch(const Map *map, const void *key, size_t key_size) {
    if (map->capacity > 0)
        __builtin_prefetch(&slots_of(map)[hash_of(key, key_size) & (map->capacity - 1)], 1);
}

void map_prefetch_text(const Map *map, const char *key) {
    map_prefetch(map, key, strlen(key));
}

void *map_next(const Map *map, size_t *cursor) {
    return *cursor < map->count ? map->entries[(*cursor)++].value : NULL;
}

void map_done(Map *map) {
    free(map->entries);
    *map = (Map){0};
}
