// Linear probing in an index that is at most half full, over densely packed rows.
#include "ops/table/entries.h"

#include <sys/random.h>

#include "base/cancel.h"
#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/text/hash.h"

enum {
    MAX_ENTRIES = 1 << 30
};

typedef struct Slot {
    uint32_t hash;
    uint32_t row; // counted from 1; 0 marks a free slot
} Slot;

static Rows rows_of(DType dtype, int64_t width) {
    return (Rows){dtype, width, (size_t)width * dtype_size(dtype)};
}

void entries_init(Entries *entries, DType key_dtype, int64_t key_width, DType value_dtype,
                  int64_t value_width) {
    *entries = (Entries){rows_of(key_dtype, key_width), rows_of(value_dtype, value_width)};
    if (getentropy(entries->secret, sizeof entries->secret) < 0)
        entries->secret[0] = entries->secret[1] = (uint64_t)monotonic_ns() ^ (uintptr_t)entries;
}

void entries_done(Entries *entries) {
    tensor_done(&entries->keys.storage);
    tensor_done(&entries->values.storage);
    free(take_pointer(&entries->slots));
    entries->count = entries->capacity = 0;
}

bool rows_equal(const Rows *rows, const void *a, const void *b) {
    if (rows->dtype != DT_STRING)
        return memcmp(a, b, rows->stride) == 0;
    for (int64_t i = 0; i < rows->width; i++)
        if (!tstring_equal((const TString *)a + i, (const TString *)b + i))
            return false;
    return true;
}

static uint32_t hash_key(const Entries *entries, const void *key) {
    uint64_t hash = entries->secret[0];
    for (int64_t i = 0; i < entries->keys.width; i++) {
        if (entries->keys.dtype == DT_STRING) {
            const TString *string = (const TString *)key + i;
            hash = siphash((uint64_t[]){hash, entries->secret[1]}, string->data, string->size);
        } else {
            int64_t number = entries->keys.dtype == DT_INT32 ? ((const int32_t *)key)[i]
                                                             : ((const int64_t *)key)[i];
            hash = fingerprint_concatenate(hash, (uint64_t)number ^ entries->secret[1]);
        }
    }
    return (uint32_t)(hash >> 32);
}

static size_t slot_mask(const Entries *entries) {
    return 2 * (size_t)entries->capacity - 1;
}

// The slot that has the key, or the free one where it belongs.
static Slot *probe(const Entries *entries, const void *key, uint32_t hash) {
    const Rows *keys = &entries->keys;
    for (size_t i = hash;; i++) {
        Slot *slot = &entries->slots[i & slot_mask(entries)];
        if (!slot->row ||
            (slot->hash == hash && rows_equal(keys, row_at(keys, slot->row - 1), key)))
            return slot;
    }
}

static Status *rows_grow(Rows *rows, int64_t used, int64_t capacity) {
    Shape shape = shape_matrix(capacity, rows->width);
    Tensor grown;
    TRY(tensor_new_zeros(rows->dtype, &shape, &grown));
    if (used > 0)
        elements_copy(rows->dtype, grown.data, rows->storage.data, used * rows->width);
    tensor_done(&rows->storage);
    rows->storage = grown;
    return NULL;
}

Status *entries_reserve(Entries *entries, int64_t extra) {
    if (extra <= entries->capacity - entries->count)
        return NULL;
    if (extra > MAX_ENTRIES - entries->count)
        return status_new(CODE_RESOURCE_EXHAUSTED, "a table holds at most %d keys", MAX_ENTRIES);
    int64_t capacity = 1;
    while (capacity < entries->count + extra)
        capacity *= 2;
    TRY(rows_grow(&entries->keys, entries->count, capacity));
    TRY(rows_grow(&entries->values, entries->count, capacity));
    size_t mask = 2 * (size_t)capacity - 1;
    Slot *slots = limited_calloc(mask + 1, sizeof *slots);
    if (!slots)
        return status_no_memory();
    for (int64_t i = 0; i < 2 * entries->capacity; i++) {
        if (!entries->slots[i].row)
            continue;
        size_t place = entries->slots[i].hash & mask;
        while (slots[place].row)
            place = (place + 1) & mask;
        slots[place] = entries->slots[i];
    }
    free(entries->slots);
    entries->slots = slots;
    entries->capacity = capacity;
    return NULL;
}

void *entries_claim(Entries *entries, const void *key, bool *ret_is_new) {
    Rows *keys = &entries->keys;
    uint32_t hash = hash_key(entries, key);
    Slot *slot = probe(entries, key, hash);
    *ret_is_new = !slot->row;
    if (!slot->row) {
        elements_copy(keys->dtype, row_at(keys, entries->count), key, keys->width);
        *slot = (Slot){hash, (uint32_t)++entries->count};
    }
    return row_at(&entries->values, slot->row - 1);
}

const void *entries_find(const Entries *entries, const void *key) {
    if (entries->count == 0)
        return NULL;
    const Slot *slot = probe(entries, key, hash_key(entries, key));
    return slot->row ? row_at(&entries->values, slot->row - 1) : NULL;
}

// Later slots of the run move back into the gap, unless that would pass their home.
static void free_slot(Entries *entries, size_t gap) {
    Slot *slots = entries->slots;
    size_t mask = slot_mask(entries);
    for (size_t i = (gap + 1) & mask; slots[i].row; i = (i + 1) & mask) {
        if (((i - slots[i].hash) & mask) >= ((i - gap) & mask)) {
            slots[gap] = slots[i];
            gap = i;
        }
    }
    slots[gap].row = 0;
}

static void rows_replace_with_last(Rows *rows, int64_t row, int64_t last) {
    static const max_align_t nothing[2];
    if (row != last)
        elements_copy(rows->dtype, row_at(rows, row), row_at(rows, last), rows->width);
    elements_fill(rows->dtype, row_at(rows, last), nothing, rows->width);
}

void entries_remove(Entries *entries, const void *key) {
    if (entries->count == 0)
        return;
    Slot *slot = probe(entries, key, hash_key(entries, key));
    uint32_t row = slot->row;
    if (!row)
        return;
    int64_t last = --entries->count;
    const void *last_key = row_at(&entries->keys, last);
    probe(entries, last_key, hash_key(entries, last_key))->row = row;
    free_slot(entries, (size_t)(slot - entries->slots));
    rows_replace_with_last(&entries->keys, row - 1, last);
    rows_replace_with_last(&entries->values, row - 1, last);
}
