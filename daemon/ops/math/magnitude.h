// The largest magnitude among floats, in a loop that vectorises.
#pragma once

#include <stdint.h>
#include <string.h>

// Without their signs, floats are ordered as their bits are, and NaN is above them all.
static inline float largest_magnitude(const float *numbers, int64_t count) {
    int32_t largest = 0;
    for (int64_t i = 0; i < count; i++) {
        int32_t bits;
        memcpy(&bits, &numbers[i], sizeof bits);
        bits &= INT32_MAX;
        largest = bits > largest ? bits : largest;
    }
    float magnitude;
    memcpy(&magnitude, &largest, sizeof magnitude);
    return magnitude;
}
