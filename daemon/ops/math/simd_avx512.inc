// The vectors of simd_generic.inc, in AVX-512.
#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

#define TARGET __attribute__((target("avx512f,prfchw")))
#define INLINE static inline __attribute__((always_inline)) TARGET
#define LANES 16

typedef __m512 Vector;
typedef int32_t Mask __attribute__((vector_size(sizeof(Vector))));

INLINE __mmask16 first_lanes(int count) {
    return (__mmask16)((1U << count) - 1);
}

INLINE Vector load(const float *source, int count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), source);
}

INLINE void store(float *target, Vector value, int count) {
    _mm512_mask_storeu_ps(target, first_lanes(count), value);
}

INLINE Vector load_once(const float *source, int count) {
    Vector value = load(source, count);
    __asm__("" : "+v"(value));
    return value;
}

INLINE Vector splat(float value) {
    return _mm512_set1_ps(value);
}

INLINE Vector multiply_add(Vector a, Vector b, Vector sum) {
    return _mm512_fmadd_ps(a, b, sum);
}

INLINE Vector choose(Mask condition, Vector yes, Vector no) {
    return (Vector)((condition & (Mask)yes) | (~condition & (Mask)no));
}

// These instructions give their second operand if either is NaN.
INLINE Vector larger(Vector a, Vector b) {
    return _mm512_max_ps(a, b);
}

INLINE Vector clamp(Vector value, Vector low, Vector high) {
    return _mm512_min_ps(high, _mm512_max_ps(low, value));
}

static bool usable(void) {
    return __builtin_cpu_supports("avx512f");
}
