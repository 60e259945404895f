// The vectors of simd_generic.inc, in AVX2.
#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

#define TARGET __attribute__((target("avx2,fma,prfchw")))
#define INLINE static inline __attribute__((always_inline)) TARGET
#define LANES 8

typedef __m256 Vector;
typedef int32_t Mask __attribute__((vector_size(sizeof(Vector))));

INLINE __m256i first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE Vector load(const float *source, int count) {
    return count == LANES ? _mm256_loadu_ps(source)
                          : _mm256_maskload_ps(source, first_lanes(count));
}

INLINE void store(float *target, Vector value, int count) {
    if (count == LANES)
        _mm256_storeu_ps(target, value);
    else
        _mm256_maskstore_ps(target, first_lanes(count), value);
}

INLINE Vector load_once(const float *source, int count) {
    Vector value = load(source, count);
    __asm__("" : "+x"(value));
    return value;
}

INLINE Vector splat(float value) {
    return _mm256_set1_ps(value);
}

INLINE Vector multiply_add(Vector a, Vector b, Vector sum) {
    return _mm256_fmadd_ps(a, b, sum);
}

INLINE Vector choose(Mask condition, Vector yes, Vector no) {
    return _mm256_blendv_ps(no, yes, (Vector)condition);
}

// These instructions give their second operand if either is NaN.
INLINE Vector larger(Vector a, Vector b) {
    return _mm256_max_ps(a, b);
}

INLINE Vector clamp(Vector value, Vector low, Vector high) {
    return _mm256_min_ps(high, _mm256_max_ps(low, value));
}

static bool usable(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
