// The ops that let a loop go round without allocating. Only the planner emits them. All take
// tensors of plain dtypes, and some write to an input, which must therefore be in the arena or be
// seen by nothing else meanwhile.
#pragma once

#include "ops/op.h"

// Takes a tensor and a scalar index, and gives that slice along the first axis.
extern const Op get_row_op;

// Gives zeros of the shape in the attribute "shape", in memory of their own each time.
extern const Op blank_op;
// Takes a `blank_op`'s output, a scalar index and a row, and writes the row there.
extern const Op put_row_op;

// Gives a copy of its input, in memory of its own each time.
extern const Op cell_op;
// Takes n outputs of `cell_op`s and then n values, and writes each value to its cell.
extern const Op carry_op;
