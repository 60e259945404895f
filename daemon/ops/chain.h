// Ops that stand for a chain of simpler ones, as TensorFlow's graph optimisers leave them. The
// planner takes them apart, and then fuses and packs the links as it does any others.
#pragma once

#include "ops/op.h"

enum {
    MAX_LINK_INPUTS = 5,
    MAX_LINK_OUTPUTS = 5,
};

// Input 0 is the previous link's output 0, or the node's input 0.
typedef struct Link {
    const Op *op;
    DType dtype;     // of every output
    int first_input; // the other inputs are the node's, from this one on
    int input_count; // of those others
    int output_count;
} Link;

typedef struct Chain {
    Attrs attrs; // for every link
    Link *links;
    int count;
} Chain;

// False for NULL.
bool op_is_chain(const Op *op);

// `dtype` is that of the node's output. The chain lives in `arena`.
Status *chain_of(const Op *op, const Attrs *attrs, int input_count, DType dtype, Arena *arena,
                 Chain *ret);
