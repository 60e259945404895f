// tf.Example messages.
#pragma once

#include "values/results.h"

// A scalar string. Each feature is a tensor of float32, int64 or strings, of any shape.
TF_Tensor *example_pack(const Results *features) __attribute__((returns_nonnull));
