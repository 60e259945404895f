// The functions on which networks spend their time, once for each instruction set. Nearly all are
// an exponential and some arithmetic, and inlining that beats a call into libmvec for each vector.
#pragma once

#include <stdbool.h>

#include "ops/math/vector.h"

// The arrays are the same one or do not overlap.
typedef void ArrayFunction(float *target, const float *source, int64_t count);
typedef void RowsFunction(float *target, const float *source, int64_t rows, int64_t width);

typedef struct Exponentials {
    bool (*usable)(void);                            // on this CPU
    ArrayFunction *functions[VECTOR_FUNCTION_COUNT]; // NULL for one that is left to the C library
    RowsFunction *softmax;
} Exponentials;

extern const Exponentials avx512_exponentials;
extern const Exponentials avx2_exponentials;
extern const Exponentials portable_exponentials;

// The fastest that this CPU can run.
static inline const Exponentials *exponentials_best(void) {
#ifdef __x86_64__
    if (avx512_exponentials.usable())
        return &avx512_exponentials;
    if (avx2_exponentials.usable())
        return &avx2_exponentials;
#endif
    return &portable_exponentials;
}
