// Multiplying float weights by a factor for each output channel.
#pragma once

#include "base/tensor.h"

typedef struct Scaling {
    int64_t channels;
    int64_t run; // how many weights in a row belong to one channel: 1 if channels come last
    double factors[];
} Scaling;

static inline size_t scaling_size(int64_t channels) {
    return sizeof(Scaling) + (size_t)channels * sizeof(double);
}

// False if some product might not be finite, or if all are so small that flushing to zero would
// lose some that count. Single channels may vanish, as they do in trained models.
bool scaling_is_safe(const Scaling *scaling, const Tensor *weights);

Status *scaling_apply(const Scaling *scaling, const Tensor *weights, Tensor *ret);
