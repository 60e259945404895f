// Attributes and signatures as their protobuf messages. Each call writes a message's fields.
#pragma once

#include "base/wire_writer.h"
#include "graph/signature.h"

// Whether the attribute has tensors that are too large to send unasked.
bool attr_is_bulky(const Attr *attr);

// An AttrValue. If `abridged`, its tensors have only their type and shape.
void encode_attr_value(Writer *writer, const Attr *attr, bool abridged);

// An OpDef.
void encode_signature(Writer *writer, const Signature *signature);

// These write one field, and leave out a zero or a NULL.
void encode_number(Writer *writer, uint32_t number, uint64_t value);
void encode_text(Writer *writer, uint32_t number, const char *text);
// These write one field, even if it is empty.
void encode_bytes(Writer *writer, uint32_t number, const void *data, size_t size);
void encode_shape(Writer *writer, uint32_t number, const Shape *shape);
