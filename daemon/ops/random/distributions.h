// Turning Philox's words into numbers, so that they equal TensorFlow's bit for bit.
#pragma once

#include "base/cancel.h"
#include "base/tensor.h"
#include "ops/random/philox.h"

typedef enum Distribution {
    UNIFORM,          // floats in [0, 1)
    NORMAL,           // floats of mean 0 and deviation 1
    TRUNCATED_NORMAL, // those of them in (-2, 2)
    UNIFORM_INTEGER,  // integers of 32 or 64 bits, in a range
    UNIFORM_BITS,     // integers of 32 or 64 bits, of any value
} Distribution;

typedef struct Sampling {
    Distribution distribution;
    Philox philox;
    uint64_t lowest; // for UNIFORM_INTEGER, modulo 2^64
    uint64_t range;  // for UNIFORM_INTEGER; not zero
    Tensor *output;
} Sampling;

// Fills the output. The result does not depend on the number of threads.
Status *sample(Sampling *sampling, const Cancel *cancel);

// The UNIFORM or NORMAL floats that the generator's next block gives. Returns how many.
int sample_block(Distribution distribution, DType dtype, Philox *philox, double ret[BLOCK_WORDS]);

// A number in [0, 1).
float uniform_single(uint32_t word);
double uniform_double(uint32_t high, uint32_t low);
