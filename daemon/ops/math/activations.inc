// The loops of activations.c, for one type. Unless noted, a gradient takes the incoming gradient
// as x, and the input or output of the activation as y.
// clang-format off

#if IS_UNSIGNED
UNARY(relu, x)
UNARY(relu6, x > 6 ? 6 : x)
#elif !IS_COMPLEX
UNARY(relu, x < 0 ? 0 : x)
UNARY(relu6, x < 0 ? 0 : x > 6 ? 6 : x)
#endif

#if !IS_COMPLEX
SLOW_BINARY(relu_gradient, x * (y > 0))
SLOW_BINARY(relu6_gradient, x * (y > 0 && y < 6))
#endif

#if IS_FLOAT
UNARY(leaky_relu, x > 0 ? x : x * span->parameter)
UNARY(softsign, x / (1 + fabs(x)))
UNARY(scale_elu, x * (x < 0 ? (T)(SELU_SCALE * SELU_ALPHA) : (T)SELU_SCALE))
MAPPED(elu, VECTOR_ELU, x < 0 ? expm1(x) : x)
MAPPED(softplus, VECTOR_SOFTPLUS, (x > 0 ? x : 0) + log1p(exp(-fabs(x))))

SLOW_BINARY(leaky_relu_gradient, y > 0 ? x : x * span->parameter)
SLOW_BINARY(elu_gradient, y < 0 ? x * (y + 1) : x)
SLOW_BINARY(selu_gradient, x * (y < 0 ? y + SELU_SCALE * SELU_ALPHA : SELU_SCALE))
SLOW_BINARY(softplus_gradient, x / (1 + exp(-y)))
SLOW_BINARY(softsign_gradient, x / ((1 + fabs(y)) * (1 + fabs(y))))

static const char *NAME(selu)(const Span *span) {
    NAME(elu)(span);
    return NAME(scale_elu)(&(Span){span->out, {span->out}, .count = span->count});
}
#endif

#if IS_FLOAT32
MAPPED(gelu, VECTOR_GELU, )
MAPPED(gelu_tanh, VECTOR_GELU_TANH, )
MAPPED(hard_swish, VECTOR_HARD_SWISH, )
BINARY(prelu, x > 0 ? x : x * y)
MAPPED(swish, VECTOR_SWISH, )
#endif

#if !IS_INTEGER
MAPPED(sigmoid, VECTOR_SIGMOID, 1 / (1 + exp(-x)))

// Here x is the function's output, and y the incoming gradient.
SLOW_BINARY(sigmoid_gradient, y * x * (1 - x))
SLOW_BINARY(tanh_gradient, y * (1 - x * x))
SLOW_BINARY(sqrt_gradient, y == 0 ? 0 : y / CONJUGATE(2 * x))
SLOW_BINARY(rsqrt_gradient, y == 0 ? 0 : y * CONJUGATE(x * x * x) / -2)
SLOW_BINARY(reciprocal_gradient, y == 0 ? 0 : -y * CONJUGATE(x * x))
#endif
// clang-format on
