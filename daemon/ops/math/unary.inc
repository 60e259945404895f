// The loops of unary.c, for one type.
// clang-format off

UNARY(negate, -x)
UNARY(square, x * x)

#if IS_INTEGER
UNARY(round, x)
#endif

#if IS_SIGNED
UNARY(abs, x < 0 ? -x : x)
UNARY(sign, (x > 0) - (x < 0))
#endif

#if IS_FLOAT
UNARY(abs, fabs(x))
UNARY(sign, x > 0 ? 1 : x < 0 ? -1 : x)
UNARY(floor, floor(x))
UNARY(ceil, ceil(x))
UNARY(round, rint(x))
UNARY_AS(uint8_t, is_nan, isnan(x) != 0)
UNARY_AS(uint8_t, is_inf, fabs(x) == INFINITY)
UNARY_AS(uint8_t, is_finite, fabs(x) < INFINITY)
MAPPED(erf, VECTOR_ERF, erf(x))
MAPPED(erfc, VECTOR_ERFC, erfc(x))
MAPPED(expm1, VECTOR_EXPM1, expm1(x))
MAPPED(log1p, VECTOR_LOG1P, log1p(x))
#endif

#if IS_COMPLEX
UNARY(sign, x == 0 ? 0 : x / fabs(x))
UNARY(conjugate, conj(x))
UNARY(expm1, complex_expm1(x))
UNARY(log1p, complex_log1p(x))
UNARY_AS(double, abs, fabs(x))
UNARY_AS(double, angle, carg(x))
UNARY_AS(double, real, creal(x))
UNARY_AS(double, imaginary, cimag(x))
#endif

#if !IS_INTEGER
UNARY(reciprocal, 1 / x)
UNARY(sqrt, sqrt(x))
UNARY(rsqrt, 1 / sqrt(x))
MAPPED(acos, VECTOR_ACOS, acos(x))
MAPPED(acosh, VECTOR_ACOSH, acosh(x))
MAPPED(asin, VECTOR_ASIN, asin(x))
MAPPED(asinh, VECTOR_ASINH, asinh(x))
MAPPED(atan, VECTOR_ATAN, atan(x))
MAPPED(atanh, VECTOR_ATANH, atanh(x))
MAPPED(cos, VECTOR_COS, cos(x))
MAPPED(cosh, VECTOR_COSH, cosh(x))
MAPPED(exp, VECTOR_EXP_ROUNDED, exp(x))
MAPPED(log, VECTOR_LOG, log(x))
MAPPED(sin, VECTOR_SIN, sin(x))
MAPPED(sinh, VECTOR_SINH, sinh(x))
MAPPED(tan, VECTOR_TAN, tan(x))
MAPPED(tanh, VECTOR_TANH, tanh(x))
#endif
// clang-format on
