// Activation functions, and the gradients that a model which differentiates itself needs.
#include "ops/fused.h"
#include "ops/math/loops.h"
#include "ops/op.h"

#define SELU_SCALE 1.0507009873554804934
#define SELU_ALPHA 1.6732632423543772848
#define CONJUGATE(x) _Generic((x), double complex : conj(x), default : (x))

#define TEMPLATE "ops/math/activations.inc"
#include "ops/math/each_type.inc"

#define GRADIENT_OP(name, ...) ELEMENTWISE_OP(name, infer_all_alike, __VA_ARGS__)

// clang-format off
const Op activation_ops[] = {
    UNARY_OP("Elu", {FLOATS(elu)}, .cost = 6),
    UNARY_OP("LeakyRelu", {FLOATS(leaky_relu)}, .parameter = "alpha"),
    UNARY_OP("Relu", {REALS(relu)}),
    UNARY_OP("Relu6", {REALS(relu6)}),
    UNARY_OP("Selu", {FLOATS(selu)}, .cost = 6),
    UNARY_OP("Sigmoid", {INEXACT(sigmoid)}, .cost = 6),
    UNARY_OP("Softplus", {FLOATS(softplus)}, .cost = 12),
    UNARY_OP("Softsign", {FLOATS(softsign)}, .cost = 1),

    UNARY_OP(FUSED_GELU, {[DT_FLOAT] = gelu_float}, .cost = 8),
    UNARY_OP(FUSED_GELU_TANH, {[DT_FLOAT] = gelu_tanh_float}, .cost = 6),
    UNARY_OP(FUSED_HARD_SWISH, {[DT_FLOAT] = hard_swish_float}),
    BINARY_OP(FUSED_PRELU, {[DT_FLOAT] = prelu_float}),
    UNARY_OP(FUSED_SWISH, {[DT_FLOAT] = swish_float}, .cost = 6),

    GRADIENT_OP("EluGrad", {FLOATS(elu_gradient)}),
    GRADIENT_OP("InvGrad", {INEXACT(reciprocal_gradient)}),
    GRADIENT_OP("LeakyReluGrad", {FLOATS(leaky_relu_gradient)}, .parameter = "alpha"),
    GRADIENT_OP("ReciprocalGrad", {INEXACT(reciprocal_gradient)}),
    GRADIENT_OP("Relu6Grad", {REALS(relu6_gradient)}),
    GRADIENT_OP("ReluGrad", {REALS(relu_gradient)}),
    GRADIENT_OP("RsqrtGrad", {INEXACT(rsqrt_gradient)}),
    GRADIENT_OP("SeluGrad", {FLOATS(selu_gradient)}),
    GRADIENT_OP("SigmoidGrad", {INEXACT(sigmoid_gradient)}),
    GRADIENT_OP("SoftplusGrad", {FLOATS(softplus_gradient)}, .cost = 20),
    GRADIENT_OP("SoftsignGrad", {FLOATS(softsign_gradient)}),
    GRADIENT_OP("SqrtGrad", {INEXACT(sqrt_gradient)}),
    GRADIENT_OP("TanhGrad", {INEXACT(tanh_gradient)}),
    {0},
};
// clang-format on
