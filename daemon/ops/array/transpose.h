// Reordering axes, for kernels that need an operand in another layout.
#pragma once

#include "ops/array/strided.h"

// For strided_run, from a dense source of that shape to a dense target, whose axis i is the
// source's axis permutation[i].
void transpose_plan(DType dtype, const Shape *shape, const int *permutation, StridedCopy *ret);
