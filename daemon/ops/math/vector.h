// Elementary functions over arrays of floats, on the widest vectors that the CPU has. They are
// within 4 ulp, and an element's result does not depend on its place in the array.
#pragma once

#include <stdint.h>

// Compiles a function once for each of these CPUs, and picks one at load time. The resolver runs
// before ThreadSanitizer is ready.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define VECTOR_CLONES __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTOR_CLONES
#endif

typedef enum VectorFunction {
    VECTOR_ACOS,
    VECTOR_ACOSH,
    VECTOR_ASIN,
    VECTOR_ASINH,
    VECTOR_ATAN,
    VECTOR_ATANH,
    VECTOR_COS,
    VECTOR_COSH,
    VECTOR_ELU,
    VECTOR_ERF,
    VECTOR_ERFC,
    VECTOR_EXP,         // may give zero in place of a denormal
    VECTOR_EXP_ROUNDED, // the same, but to the nearest float, at several times the cost
    VECTOR_EXPM1,
    VECTOR_GELU,      // in its tail, as exact as an argument that is off by 1 ulp allows
    VECTOR_GELU_TANH, // likewise
    VECTOR_HARD_SWISH,
    VECTOR_LOG,
    VECTOR_LOG1P,
    VECTOR_SIGMOID,
    VECTOR_SIN,
    VECTOR_SINH,
    VECTOR_SOFTPLUS,
    VECTOR_SWISH,
    VECTOR_TAN,
    VECTOR_TANH,
    VECTOR_FUNCTION_COUNT
} VectorFunction;

// target[i] = function(source[i]). The arrays are the same one or do not overlap.
void vector_map(VectorFunction function, float *target, const float *source, int64_t count);
