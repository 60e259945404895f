#include "fields.h"

#include "base/util.h"
#include "buffer.h"

enum {
    OPEN_LENGTH_SIZE = 5 // what write_open leaves for the length
};

bool is_message(const void *data, size_t size) {
    Wire wire = {data, size};
    WireField field;
    while (data && wire_next(&wire, &field))
        continue;
    return wire.size == 0;
}

bool next_bytes(Wire *message, uint32_t tag, Wire *ret) {
    for (WireField field; wire_next(message, &field);) {
        if (field.number == tag && field.type == WIRE_BYTES) {
            *ret = field.bytes;
            return true;
        }
    }
    return false;
}

size_t count_fields(Wire message, uint32_t tag) {
    size_t count = 0;
    for (Wire field; next_bytes(&message, tag, &field);)
        count++;
    return count;
}

Wire find_bytes(Wire message, uint32_t tag) {
    Wire last = text_bytes("");
    while (next_bytes(&message, tag, &last))
        continue;
    return last;
}

uint64_t find_number(Wire message, uint32_t tag) {
    uint64_t last = 0;
    for (WireField field; wire_next(&message, &field);)
        if (field.number == tag && field.type != WIRE_BYTES)
            last = field.value;
    return last;
}

bool find_named(Wire message, uint32_t tag, Wire name, Wire *ret) {
    bool found = false;
    for (Wire item; next_bytes(&message, tag, &item);) {
        if (bytes_equal(find_bytes(item, ENTRY_KEY), name)) {
            *ret = item;
            found = true;
        }
    }
    return found;
}

Wire text_bytes(const char *text) {
    text = text ? text : "";
    return (Wire){(const uint8_t *)text, strlen(text)};
}

bool bytes_equal(Wire a, Wire b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static bool unpack_item(Items *items, WireField *ret) {
    *ret = (WireField){items->tag, items->type};
    if (items->type == WIRE_VARINT)
        return wire_varint(&items->packed, &ret->value);
    Wire bytes;
    if (!wire_bytes(&items->packed, items->type == WIRE_FIXED32 ? 4 : 8, &bytes))
        return false;
    memcpy(&ret->value, bytes.data, bytes.size);
    return true;
}

bool items_next(Items *items, WireField *ret) {
    while (items->packed.size == 0) {
        if (!wire_next(&items->message, ret))
            return false;
        if (ret->number == items->tag && ret->type == items->type)
            return true;
        if (ret->number == items->tag && ret->type == WIRE_BYTES)
            items->packed = ret->bytes;
    }
    return unpack_item(items, ret);
}

void write_end(Writer *writer, size_t opened) {
    if (writer->failed)
        return;
    size_t length = writer->size - opened;
    uint8_t *next = writer->data + opened - OPEN_LENGTH_SIZE;
    if (length > INT32_MAX) {
        writer->failed = true; // more than protobuf allows
        return;
    }
    size_t rest = length;
    for (; rest >= 0x80; rest >>= 7)
        *next++ = (uint8_t)(rest | 0x80);
    *next++ = (uint8_t)rest;
    memmove(next, writer->data + opened, length);
    writer->size = (size_t)(next - writer->data) + length;
}

void write_text(Writer *writer, uint32_t tag, const char *text) {
    if (text)
        write_bytes(writer, tag, text, strlen(text));
}

void write_wire(Writer *writer, uint32_t tag, Wire bytes) {
    write_bytes(writer, tag, bytes.data, bytes.size);
}

void write_entry(Writer *writer, uint32_t tag, const char *key, Wire value) {
    write_named(writer, tag, text_bytes(key), value);
}

void write_named(Writer *writer, uint32_t tag, Wire key, Wire value) {
    size_t opened = write_open(writer, tag);
    write_wire(writer, ENTRY_KEY, key);
    write_wire(writer, ENTRY_VALUE, value);
    write_end(writer, opened);
}

Wire written(const Writer *writer) {
    return (Wire){writer->data, writer->failed ? 0 : writer->size};
}

bool writer_check(const Writer *writer, TF_Status *status) {
    return !writer->failed || fail_no_memory(status);
}

static void free_data(void *data, size_t length) {
    (void)length;
    free(data);
}

bool writer_deliver(Writer *writer, TF_Buffer *buffer, TF_Status *status) {
    if (!writer_check(writer, status))
        return false;
    if (!writer->data)
        return buffer_fill(buffer, NULL, 0, status);
    *buffer = (TF_Buffer){writer->data, writer->size, free_data};
    *writer = (Writer){0};
    return true;
}

TF_Buffer *buffer_from(Wire bytes, TF_Status *status) {
    TF_Buffer *buffer = TF_NewBufferFromString(bytes.data, bytes.size);
    if (!buffer)
        fail_no_memory(status);
    return buffer;
}

bool check_result_buffer(const TF_Buffer *buffer, const char *name, TF_Status *status) {
    if (!buffer)
        return FAIL(status, TF_INVALID_ARGUMENT, "the buffer for the %s is NULL", name);
    return buffer_check_empty(buffer, name, status);
}
