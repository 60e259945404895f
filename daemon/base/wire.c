#include "base/wire.h"

#include <string.h>

enum {
    MAX_VARINT_BYTES = 10
};

bool wire_bytes(Wire *wire, uint64_t size, Wire *ret) {
    if (size > wire->size)
        return false;
    *ret = (Wire){wire->data, size};
    wire->data += size;
    wire->size -= size;
    return true;
}

// These work on a position and not on a Wire, which the compiler would keep in memory.
// Each gives NULL for malformed input.

static inline const uint8_t *read_varint(const uint8_t *next, const uint8_t *end, uint64_t *ret) {
    if (next < end && *next < 0x80) {
        *ret = *next;
        return next + 1;
    }
    uint64_t value = 0;
    for (int i = 0; next < end && i < MAX_VARINT_BYTES; i++) {
        value |= (uint64_t)(*next & 0x7f) << (7 * i);
        if (*next++ < 0x80) {
            *ret = value;
            return next;
        }
    }
    return NULL;
}

static inline const uint8_t *read_fixed(const uint8_t *next, const uint8_t *end, size_t size,
                                        uint64_t *ret) {
    if ((size_t)(end - next) < size)
        return NULL;
    uint64_t value = 0;
    memcpy(&value, next, size);
    *ret = value;
    return next + size;
}

// The number that follows a tag: a field's value, or else its length.
static inline const uint8_t *read_number(const uint8_t *next, const uint8_t *end, WireType type,
                                         uint64_t *ret) {
    if (type == WIRE_VARINT || type == WIRE_BYTES)
        return read_varint(next, end, ret);
    if (type == WIRE_FIXED64)
        return read_fixed(next, end, 8, ret);
    return type == WIRE_FIXED32 ? read_fixed(next, end, 4, ret) : NULL;
}

bool wire_varint(Wire *wire, uint64_t *ret) {
    if (wire->size == 0)
        return false;
    const uint8_t *end = wire->data + wire->size, *next = read_varint(wire->data, end, ret);
    if (next)
        *wire = (Wire){next, (size_t)(end - next)};
    return next;
}

bool wire_next(Wire *wire, WireField *ret) {
    if (wire->size == 0)
        return false;
    uint64_t tag = 0, number = 0;
    const uint8_t *end = wire->data + wire->size, *next = read_varint(wire->data, end, &tag);
    if (!next || tag > UINT32_MAX || tag >> 3 == 0)
        return false;
    WireType type = (WireType)(tag & 7);
    next = read_number(next, end, type, &number);
    uint64_t size = type == WIRE_BYTES ? number : 0;
    if (!next || size > (size_t)(end - next))
        return false;
    ret->number = (uint32_t)(tag >> 3);
    ret->type = type;
    ret->value = type == WIRE_BYTES ? 0 : number;
    ret->bytes = (Wire){type == WIRE_BYTES ? next : NULL, size};
    *wire = (Wire){next + size, (size_t)(end - next) - size};
    return true;
}
