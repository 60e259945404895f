// Joining tensors along an axis.
#pragma once

#include "base/cancel.h"
#include "base/tensor.h"

// The parts all exist, have the whole's dtype, and agree with it on the dimensions before `axis`.
// What follows those may be shaped in any way, so this stacks as well.
Status *tensors_join(Tensor *whole, const Tensor *const *parts, int count, int axis,
                     const Cancel *cancel);
