// The ops that can do their work on tensors whose axes are in any order, and how to make them.
#pragma once

#include "runtime/passes/permutation.h"

// The rank of the tensors that the instruction works on, or 0 if it cannot be reordered.
int reorderable_rank(const Instr *instr);

// The rest are for an instruction that can be.

// Whether that input is transposed. If its rank is too low, it gets leading ones first.
bool is_reordered_input(const Instr *instr, int index);
Shape input_at_full_rank(const Instr *instr, int index, int rank);
// A reduction may drop axes.
Shape output_at_full_rank(const Instr *instr, int index);
// Whether it reduces along the last axis alone, and so can be part of a pointwise loop.
bool reduces_rows(const Instr *instr);

// `in` has the inputs that are transposed, and gets the others. The outputs are of the full rank.
Status *insert_reordered(Program *program, const Instr *instr, const Permutation *order, Value **in,
                         Instr **ret);
