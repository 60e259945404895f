// Single draws from distributions that have parameters. Each uses its generator's numbers in the
// order that TensorFlow does, and so gives the same result.
#pragma once

#include "base/dtype.h"
#include "ops/random/philox.h"

// `index` chooses the stretch of the sequence to draw from. Parameters that admit no result give
// NaN.
double draw_gamma(Philox philox, uint64_t index, double alpha);
// Never more than `highest`.
double draw_poisson(Philox philox, uint64_t index, double rate, double highest);
// `dtype` is the parameters' own, in which the method is chosen.
double draw_binomial(Philox philox, uint64_t index, double trials, double chance, DType dtype);
