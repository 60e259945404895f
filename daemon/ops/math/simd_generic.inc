// What kernels that are written once for every instruction set build on: here, the compiler's own
// vectors of LANES floats, for any CPU. Define LANES and INLINE first.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define TARGET

typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t Mask __attribute__((vector_size(sizeof(Vector))));

INLINE Vector load(const float *source, int count) {
    Vector value = {0};
    memcpy(&value, source, (size_t)count * sizeof(float));
    return value;
}

INLINE void store(float *target, Vector value, int count) {
    memcpy(target, &value, (size_t)count * sizeof(float));
}

// For a value with several uses. On x86, GCC would otherwise read it from memory for each.
INLINE __attribute__((unused)) Vector load_once(const float *source, int count) {
    return load(source, count);
}

INLINE Vector splat(float value) {
    return value - (Vector){0};
}

INLINE Vector multiply_add(Vector a, Vector b, Vector sum) {
    return a * b + sum;
}

INLINE Vector choose(Mask condition, Vector yes, Vector no) {
    return (Vector)((condition & (Mask)yes) | (~condition & (Mask)no));
}

// `b` if either is NaN.
INLINE __attribute__((unused)) Vector larger(Vector a, Vector b) {
    return choose(a > b, a, b);
}

INLINE Vector clamp(Vector value, Vector low, Vector high) {
    return choose(value < low, low, choose(value > high, high, value));
}

static bool usable(void) {
    return true;
}
