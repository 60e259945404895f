#include "ops/math/vector.h"

#include <math.h>
#include <string.h>

#include "ops/math/exponentials.h"

#if defined(__x86_64__) && defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 35)
#define HAVE_LIBMVEC

#define LANES 8
#define TARGET __attribute__((target("avx2,fma")))
#define NAME(name) name##_avx2
#define LIBMVEC(name) _ZGVdN8v_##name
#define LIBMVEC_DOUBLE(name) _ZGVdN4v_##name
#include "ops/math/vector.inc"

#define LANES 16
#define TARGET __attribute__((target("avx512f,avx512dq")))
#define NAME(name) name##_avx512
#define LIBMVEC(name) _ZGVeN16v_##name
#define LIBMVEC_DOUBLE(name) _ZGVeN8v_##name
#include "ops/math/vector.inc" // NOLINT(readability-duplicate-include): a template
#endif

static float softplus(float x) {
    return (x > 0 ? x : 0) + log1pf(expf(-fabsf(x)));
}

static float (*const scalar_functions[VECTOR_FUNCTION_COUNT])(float) = {
    [VECTOR_ACOS] = acosf,        [VECTOR_ACOSH] = acoshf, [VECTOR_ASIN] = asinf,
    [VECTOR_ASINH] = asinhf,      [VECTOR_ATAN] = atanf,   [VECTOR_ATANH] = atanhf,
    [VECTOR_COS] = cosf,          [VECTOR_COSH] = coshf,   [VECTOR_ERF] = erff,
    [VECTOR_ERFC] = erfcf,        [VECTOR_EXPM1] = expm1f, [VECTOR_LOG] = logf,
    [VECTOR_LOG1P] = log1pf,      [VECTOR_SIN] = sinf,     [VECTOR_SINH] = sinhf,
    [VECTOR_SOFTPLUS] = softplus, [VECTOR_TAN] = tanf,     [VECTOR_EXP_ROUNDED] = expf,
};

void vector_map(VectorFunction function, float *target, const float *source, int64_t count) {
    ArrayFunction *own = exponentials_best()->functions[function];
    if (own) {
        own(target, source, count);
        return;
    }
#ifdef HAVE_LIBMVEC
    if (__builtin_cpu_supports("avx512dq")) {
        map_avx512(function, target, source, count);
        return;
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        map_avx2(function, target, source, count);
        return;
    }
#endif
    for (int64_t i = 0; i < count; i++)
        target[i] = scalar_functions[function](source[i]);
}
