// Winograd's method subtracts neighbouring pixels, so an output takes up the rounding errors of
// inputs outside its window. That would smear an infinity or a NaN, or a marker for missing data.
#pragma once

#include "ops/nn/window.h"

// False if a value is NaN, or so large that the transforms could overflow.
bool winograd_takes_filter(const Tensor *filter);

// The same, and also false if a pixel is large and dwarfs its neighbour. `peaks` has room for a
// float for each pixel of the batch.
Status *winograd_takes_input(const Window *window, const float *input, float *peaks,
                             const Cancel *cancel, bool *ret);
