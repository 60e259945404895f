// Unpacking a protobuf message whose content came from a file.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/text.h"
#include "tensorflow/c/c_api.h"

// NULL if the bytes are malformed, or nested too deeply for protobuf-c, which recurses without a
// limit. The caller frees the message with protobuf-c's default allocator.
void *unpack(const ProtobufCMessageDescriptor *type, Span bytes);
// The same for a buffer, which it deletes.
void *unpack_buffer(const ProtobufCMessageDescriptor *type, TF_Buffer *bytes);
