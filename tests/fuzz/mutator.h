// Mutating a protobuf message field by field, so that most results get past the parser.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"

// A change that needs to know what the message means. New parts go in `arena`.
typedef void Mutation(ProtobufCMessage *message, Arena *arena);

typedef struct Mutator {
    const ProtobufCMessageDescriptor *type;
    Mutation *special;                    // or NULL
    const ProtobufCFieldDescriptor *only; // the one field to change, or NULL for any
} Mutator;

// For LLVMFuzzerCustomMutator.
size_t mutate_message(const Mutator *mutator, uint8_t *data, size_t size, size_t max_size,
                      unsigned seed);

// For a Mutation. They follow the seed of the call in progress.
size_t pick_below(size_t count);
// A neighbour of `old`, a small number, or one at the edge of some type.
int64_t pick_number(int64_t old);
