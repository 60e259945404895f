// vector_map for one vector width, on glibc's libmvec. Define LANES, TARGET (the function
// attribute), NAME(name), and LIBMVEC(name) and LIBMVEC_DOUBLE(name) (the symbols, by the x86-64
// vector function ABI).

#define Floats NAME(Floats)
#define Mask NAME(Mask)
#define Doubles NAME(Doubles)
typedef float Floats __attribute__((vector_size(LANES * sizeof(float))));
typedef double Doubles __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t Mask __attribute__((vector_size(LANES * sizeof(float))));

TARGET Floats LIBMVEC(acosf)(Floats), LIBMVEC(acoshf)(Floats), LIBMVEC(asinf)(Floats),
    LIBMVEC(asinhf)(Floats), LIBMVEC(atanf)(Floats), LIBMVEC(atanhf)(Floats), LIBMVEC(cosf)(Floats),
    LIBMVEC(coshf)(Floats), LIBMVEC(erff)(Floats), LIBMVEC(erfcf)(Floats), LIBMVEC(expf)(Floats),
    LIBMVEC(expm1f)(Floats), LIBMVEC(logf)(Floats), LIBMVEC(log1pf)(Floats), LIBMVEC(sinf)(Floats),
    LIBMVEC(sinhf)(Floats), LIBMVEC(tanf)(Floats);
TARGET Doubles LIBMVEC_DOUBLE(exp)(Doubles);

TARGET static Floats NAME(minus_abs)(Floats x) {
    return (Floats)((Mask)x | INT32_MIN);
}

// libmvec drops to scalar code for a lane that underflows, which a masked softmax has plenty of.
TARGET static Mask NAME(underflows)(Floats x) {
    return x < -87.3365F;
}

TARGET static Floats NAME(exp)(Floats x) {
    Mask underflows = NAME(underflows)(x);
    return (Floats)(~underflows & (Mask)LIBMVEC(expf)((Floats)(~underflows & (Mask)x)));
}

TARGET static Floats NAME(exp_rounded)(Floats x) {
    typedef double Wide __attribute__((vector_size(LANES * sizeof(double))));
    Mask underflows = NAME(underflows)(x);
    union {
        Wide whole;
        Doubles halves[2];
    } wide = {__builtin_convertvector((Floats)(~underflows & (Mask)x), Wide)};
    for (int i = 0; i < 2; i++)
        wide.halves[i] = LIBMVEC_DOUBLE(exp)(wide.halves[i]);
    return (Floats)(~underflows & (Mask) __builtin_convertvector(wide.whole, Floats));
}

TARGET static Floats NAME(softplus)(Floats x) {
    return (Floats)((x > 0) & (Mask)x) + LIBMVEC(log1pf)(NAME(exp)(NAME(minus_abs)(x)));
}

static Floats (*const NAME(functions)[VECTOR_FUNCTION_COUNT])(Floats) = {
    [VECTOR_ACOS] = LIBMVEC(acosf),   [VECTOR_ACOSH] = LIBMVEC(acoshf),
    [VECTOR_ASIN] = LIBMVEC(asinf),   [VECTOR_ASINH] = LIBMVEC(asinhf),
    [VECTOR_ATAN] = LIBMVEC(atanf),   [VECTOR_ATANH] = LIBMVEC(atanhf),
    [VECTOR_COS] = LIBMVEC(cosf),     [VECTOR_COSH] = LIBMVEC(coshf),
    [VECTOR_ERF] = LIBMVEC(erff),     [VECTOR_ERFC] = LIBMVEC(erfcf),
    [VECTOR_EXPM1] = LIBMVEC(expm1f), [VECTOR_LOG] = LIBMVEC(logf),
    [VECTOR_LOG1P] = LIBMVEC(log1pf), [VECTOR_SIN] = LIBMVEC(sinf),
    [VECTOR_SINH] = LIBMVEC(sinhf),   [VECTOR_SOFTPLUS] = NAME(softplus),
    [VECTOR_TAN] = LIBMVEC(tanf),     [VECTOR_EXP_ROUNDED] = NAME(exp_rounded),
};

TARGET static void NAME(map)(VectorFunction function, float *target, const float *source,
                             int64_t count) {
    Floats (*apply)(Floats) = NAME(functions)[function];
    Floats lanes;
    for (; count >= LANES; count -= LANES, source += LANES, target += LANES) {
        memcpy(&lanes, source, sizeof lanes);
        lanes = apply(lanes);
        memcpy(target, &lanes, sizeof lanes);
    }
    if (count > 0) {
        lanes = (Floats){0} + source[0];
        memcpy(&lanes, source, (size_t)count * sizeof *source);
        lanes = apply(lanes);
        memcpy(target, &lanes, (size_t)count * sizeof *target);
    }
}

#undef Floats
#undef Mask
#undef Doubles
#undef LANES
#undef TARGET
#undef NAME
#undef LIBMVEC
#undef LIBMVEC_DOUBLE
