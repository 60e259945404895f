#include "graph/unpack.h"

#include "base/util.h"

enum {
    MAX_DEPTH = 100, // protobuf's own limit
    // Two bytes can stand for a struct of a few hundred. Only a submessage that occurs again and
    // again takes more, since protobuf-c merges the occurrences in quadratic space.
    MAX_EXPANSION = 256,
    ROOT_ALLOWANCE = 4096,
};

typedef struct Allowance {
    Arena *arena;
    size_t bytes_left;
    bool out_of_memory;
} Allowance;

static Status *check_form(const ProtobufCMessageDescriptor *whole,
                          const ProtobufCMessageDescriptor *type, Wire bytes, int depth) {
    if (depth > MAX_DEPTH)
        return status_invalid("the bytes are not a valid %s: its messages nest more than %d deep",
                              whole->short_name, MAX_DEPTH);
    for (WireField field; wire_next(&bytes, &field);) {
        if (field.type != WIRE_BYTES)
            continue;
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(type, field.number);
        if (known && known->type == PROTOBUF_C_TYPE_MESSAGE)
            TRY(check_form(whole, known->descriptor, field.bytes, depth + 1));
    }
    return bytes.size == 0 ? NULL : proto_malformed(whole);
}

Status *proto_malformed(const ProtobufCMessageDescriptor *type) {
    return status_invalid("the bytes are not a valid %s", type->short_name);
}

Status *proto_check(const ProtobufCMessageDescriptor *type, Wire bytes) {
    return bytes.size <= INT32_MAX ? check_form(type, type, bytes, 0) : proto_malformed(type);
}

static void *allocate(void *context, size_t size) {
    Allowance *allowance = context;
    if (size > allowance->bytes_left)
        return NULL;
    allowance->bytes_left -= size;
    void *memory = arena_alloc(allowance->arena, 1, size);
    allowance->out_of_memory |= !memory;
    return memory;
}

static void leave_to_arena(void *context, void *memory) {
    (void)context;
    (void)memory;
}

Status *proto_unpack(const ProtobufCMessageDescriptor *type, Wire bytes, Arena *arena, void *ret) {
    TRY(proto_check(type, bytes));
    Allowance allowance = {arena, bytes.size * MAX_EXPANSION + ROOT_ALLOWANCE, false};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &allowance};
    ProtobufCMessage *message = protobuf_c_message_unpack(type, &allocator, bytes.size, bytes.data);
    if (!message)
        return allowance.out_of_memory ? status_no_memory() : proto_malformed(type);
    memcpy(ret, &message, sizeof message);
    return NULL;
}

bool proto_next(Wire *message, uint32_t number, Wire *ret) {
    for (WireField field; wire_next(message, &field);) {
        if (field.number == number && field.type == WIRE_BYTES) {
            *ret = field.bytes;
            return true;
        }
    }
    return false;
}
