// Orders of axes, as a Transpose takes them, for the passes that move transposes about.
#pragma once

#include "runtime/program.h"

// Axis i of the result is axis `axes[i]` of the source.
typedef struct Permutation {
    int rank;
    int axes[MAX_RANK];
} Permutation;

// Whether the instruction, which may be NULL, is a Transpose by a valid constant permutation.
bool read_permutation(const Instr *instr, Permutation *ret);

Permutation permutation_inverse(const Permutation *order);
// What `first` and then `second` come to.
Permutation permutation_chain(const Permutation *first, const Permutation *second);
// Whether the axes that may have several elements stay in their order, so that nothing moves.
bool permutation_keeps_order(const Permutation *order, const Shape *shape);
Shape permuted_shape(const Permutation *order, const Shape *shape);
// Of a list that has equally many numbers for each axis, and `count` in all.
void permute_list(const Permutation *order, const int64_t *list, int count, int64_t *ret);

// `value` transposed. If a Transpose gave it, the two become one, or a reshape, or nothing.
Status *insert_transpose(Program *program, const Instr *anchor, Value *value,
                         const Permutation *order, Value **ret);
