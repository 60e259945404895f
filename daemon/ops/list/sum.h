// Zeros and sums of lists and optionals, which the gradients of loops and branches need.
#pragma once

#include "ops/op.h"

// Fills `zeros`, which has the same shape, with variants like those given whose tensors are zeros.
Status *variants_zeros_like(const Tensor *variants, Tensor *zeros);

// Sets output 0 to the sum of the inputs, item by item.
Status *variants_add(Call *call);
