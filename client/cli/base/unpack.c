#include "base/unpack.h"

#include <stdint.h>

enum {
    MAX_NESTING = 100,
};

static bool read_varint(Span *bytes, uint64_t *ret) {
    *ret = 0;
    for (int shift = 0; shift < 64 && bytes->size > 0; shift += 7) {
        uint8_t byte = (uint8_t)bytes->data[0];
        *bytes = span_after(*bytes, 1);
        *ret |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

// Consumes whatever comes before a field's payload, and finds the payload's size.
static bool read_payload_size(Span *bytes, uint64_t wire_type, uint64_t *ret) {
    uint64_t value;
    *ret = wire_type == PROTOBUF_C_WIRE_TYPE_64BIT   ? 8
           : wire_type == PROTOBUF_C_WIRE_TYPE_32BIT ? 4
                                                     : 0;
    if (wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return read_varint(bytes, ret);
    return wire_type == PROTOBUF_C_WIRE_TYPE_VARINT ? read_varint(bytes, &value) : *ret != 0;
}

static bool nests_within(const ProtobufCMessageDescriptor *type, Span bytes, int levels) {
    for (uint64_t tag, size; bytes.size > 0; bytes = span_after(bytes, size)) {
        if (levels == 0 || !read_varint(&bytes, &tag) || tag > UINT32_MAX ||
            !read_payload_size(&bytes, tag & 7, &size) || size > bytes.size)
            return false;
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(type, (unsigned)(tag >> 3));
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE &&
            !nests_within(field->descriptor, (Span){bytes.data, size}, levels - 1))
            return false;
    }
    return true;
}

void *unpack(const ProtobufCMessageDescriptor *type, Span bytes) {
    if (!nests_within(type, bytes, MAX_NESTING))
        return NULL;
    return protobuf_c_message_unpack(type, NULL, bytes.size, (const uint8_t *)bytes.data);
}

void *unpack_buffer(const ProtobufCMessageDescriptor *type, TF_Buffer *bytes) {
    void *message = unpack(type, (Span){bytes->data, bytes->length});
    TF_DeleteBuffer(bytes);
    return message;
}
