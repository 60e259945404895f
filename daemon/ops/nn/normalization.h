// What LRN shares with its gradient.
#pragma once

#include "ops/op.h"

typedef struct LocalResponse {
    int64_t channels;
    int64_t radius;
    float bias;
    float alpha;
    float beta;
    const float *x;
    float *out;
    const Cancel *cancel; // one pixel may take channels times radius steps
} LocalResponse;

// Reads the attributes. `x` is input `input`, of floats, and `out` is the output.
Status *local_response_read(const Call *call, int input, LocalResponse *ret);
