// The gradients of element-wise ops. For complex numbers, a gradient is the conjugate derivative.
#include <math.h>

#include "graph/gradients/rule.h"

// A row's `data`, for an op whose gradient is dy times its partial derivative.
typedef struct Slope {
    Port (*at)(Backward *b, int input);
} Slope;

static Port scale_by_slope(Backward *b, int input) {
    Port slope = ((const Slope *)b->data)->at(b, input);
    Port gradient = OP("Mul", dy(b), conjugate(b, slope));
    return b->node->input_count > 1 ? unbroadcast(b, gradient, in(b, input)) : gradient;
}

static Port times(Backward *b, double factor, Port x) {
    return OP("Mul", number_like(b, x, factor), x);
}

static Port plus(Backward *b, double term, Port x) {
    return OP("AddV2", number_like(b, x, term), x);
}

static Port one_minus_square(Backward *b, Port x) {
    return OP("Sub", number_like(b, x, 1), OP("Square", x));
}

static Port negated_if(Backward *b, bool negates, Port x) {
    return negates ? OP("Neg", x) : x;
}

// One input

static Port abs_slope(Backward *b, int i) {
    return OP("Sign", in(b, i));
}

static Port square_slope(Backward *b, int i) {
    return times(b, 2, in(b, i));
}

static Port exp_slope(Backward *b, int i) {
    return is_op(b, "Exp") ? out(b, 0) : OP("Exp", in(b, i));
}

static Port log_slope(Backward *b, int i) {
    return OP("Reciprocal", is_op(b, "Log") ? in(b, i) : plus(b, 1, in(b, i)));
}

static Port sine_slope(Backward *b, int i) {
    return OP(is_op(b, "Sin") ? "Cos" : "Cosh", in(b, i));
}

static Port cosine_slope(Backward *b, int i) {
    return is_op(b, "Cos") ? OP("Neg", OP("Sin", in(b, i))) : OP("Sinh", in(b, i));
}

static Port tan_slope(Backward *b, int i) {
    return OP("Square", OP("Reciprocal", OP("Cos", in(b, i))));
}

static Port arcsine_slope(Backward *b, int i) {
    return negated_if(b, is_op(b, "Acos"), OP("Rsqrt", one_minus_square(b, in(b, i))));
}

static Port atan_slope(Backward *b, int i) {
    return OP("Reciprocal", plus(b, 1, OP("Square", in(b, i))));
}

static Port area_slope(Backward *b, int i) {
    (void)i;
    return OP("Reciprocal", OP(is_op(b, "Asinh") ? "Cosh" : "Sinh", out(b, 0)));
}

static Port atanh_slope(Backward *b, int i) {
    return OP("Reciprocal", one_minus_square(b, in(b, i)));
}

static Port erf_slope(Backward *b, int i) {
    Port bell = OP("Exp", OP("Neg", OP("Square", in(b, i))));
    return times(b, is_op(b, "Erf") ? M_2_SQRTPI : -M_2_SQRTPI, bell);
}

static Port erfinv_slope(Backward *b, int i) {
    (void)i;
    return times(b, 1 / M_2_SQRTPI, OP("Exp", OP("Square", out(b, 0))));
}

static Port ndtri_slope(Backward *b, int i) {
    (void)i;
    return times(b, sqrt(2 * M_PI), OP("Exp", times(b, 0.5, OP("Square", out(b, 0)))));
}

static Port lgamma_slope(Backward *b, int i) {
    return OP("Digamma", in(b, i));
}

static Port digamma_slope(Backward *b, int i) {
    return OP("Polygamma", number_like(b, in(b, i), 1), in(b, i));
}

// `data` names a kernel that takes (y, dy), (dy, y) or (dy, x).

static Port output_then_dy(Backward *b, int input) {
    (void)input;
    return OP(b->data, out(b, 0), dy(b));
}

// These two kernels leave the conjugate to their caller.
static Port conjugate_then_dy(Backward *b, int input) {
    (void)input;
    return OP(b->data, conjugate(b, out(b, 0)), dy(b));
}

static Port dy_then_output(Backward *b, int input) {
    (void)input;
    return OP(b->data, dy(b), out(b, 0));
}

static Port dy_then_input(Backward *b, int input) {
    return OP_ALIKE(b->data, dy(b), in(b, input));
}

// The gradients of those kernels, for second derivatives

static Port gate_gradient(Backward *b, int input) {
    return input == 0 ? OP_ALIKE(b->node->type, dy(b), in(b, 1)) : zero_gradient(b, input);
}

static Port squash_gradient(Backward *b, int input) {
    Port y = conjugate(b, in(b, 0));
    if (input == 1)
        return OP(b->node->type, y, dy(b));
    Port bend = is_op(b, "TanhGrad") ? times(b, -2, y) : plus(b, 1, times(b, -2, y));
    return OP("Mul", OP("Mul", dy(b), conjugate(b, in(b, 1))), bend);
}

// Two inputs

static Port add_gradient(Backward *b, int input) {
    return negated_if(b, is_op(b, "Sub") && input == 1, unbroadcast(b, dy(b), in(b, input)));
}

static Port product_slope(Backward *b, int i) {
    return in(b, 1 - i);
}

static Port guarded_product_gradient(Backward *b, int input) {
    Port other = conjugate(b, in(b, 1 - input));
    return unbroadcast(b, input == 0 ? OP("MulNoNan", dy(b), other) : OP("MulNoNan", other, dy(b)),
                       in(b, input));
}

static Port quotient_gradient(Backward *b, int input) {
    const char *divide = b->node->type;
    Port divisor = conjugate(b, in(b, 1));
    if (input == 0)
        return unbroadcast(b, OP(divide, dy(b), divisor), in(b, 0));
    Port slope = OP("Neg", OP(divide, conjugate(b, out(b, 0)), divisor));
    return unbroadcast(b, OP("Mul", dy(b), slope), in(b, 1));
}

static Port modulus_slope(Backward *b, int i) {
    return i == 0 ? number_like(b, dy(b), 1) : OP("Neg", OP("FloorDiv", in(b, 0), in(b, 1)));
}

static Port squared_difference_slope(Backward *b, int i) {
    return times(b, i == 0 ? 2 : -2, OP("Sub", in(b, 0), in(b, 1)));
}

// A base that has no logarithm gives the exponent no gradient.
static Port power_slope(Backward *b, int i) {
    Port base = in(b, 0), exponent = in(b, 1);
    if (i == 0)
        return OP("Mul", exponent, OP("Pow", base, plus(b, -1, exponent)));
    bool is_complex = dtype_class(port_dtype(base)) == CLASS_COMPLEX;
    Port has_log = OP(is_complex ? "NotEqual" : "Greater", base, number_like(b, base, 0));
    return OP("Mul", out(b, 0), OP("Log", OP("SelectV2", has_log, base, number_like(b, base, 1))));
}

static Port atan2_slope(Backward *b, int i) {
    Port radius_squared = OP("AddV2", OP("Square", in(b, 0)), OP("Square", in(b, 1)));
    return OP("RealDiv", negated_if(b, i == 1, in(b, 1 - i)), radius_squared);
}

// Xlogy, Xlog1py and Xdivy are zero wherever x is.
static Port vanishing_slope(Backward *b, int i) {
    Port x = in(b, 0), y = in(b, 1);
    if (i == 0) {
        Port is_live = OP("NotEqual", x, number_like(b, x, 0));
        return OP(b->node->type, cast_to(b, port_dtype(x), is_live), y);
    }
    if (is_op(b, "Xdivy"))
        return OP("Xdivy", OP("Neg", x), OP("Square", y));
    return OP("Xdivy", x, is_op(b, "Xlogy") ? y : plus(b, 1, y));
}

// Choices

static Port choose(Backward *b, Port condition, bool chosen_if, int input) {
    Port zero = number_like(b, dy(b), 0);
    return unbroadcast(
        b, OP("SelectV2", condition, chosen_if ? dy(b) : zero, chosen_if ? zero : dy(b)),
        in(b, input));
}

// `data` names the comparison by which the first input wins, as it does a tie.
static Port extremum_gradient(Backward *b, int input) {
    if (!b->shared.node)
        b->shared = OP(b->data, in(b, 0), in(b, 1));
    return choose(b, b->shared, input == 0, input);
}

static Port clip_gradient(Backward *b, int input) {
    Port below = OP("Less", in(b, 0), in(b, 1)), above = OP("Greater", in(b, 0), in(b, 2));
    if (input == 0)
        return choose(b, OP("LogicalOr", below, above), false, input);
    return choose(b, input == 1 ? below : above, true, input);
}

static Port select_gradient(Backward *b, int input) {
    if (is_op(b, "SelectV2"))
        return choose(b, in(b, 0), input == 1, input);
    Port zeros = OP("ZerosLike", dy(b));
    return OP("Select", in(b, 0), input == 1 ? dy(b) : zeros, input == 1 ? zeros : dy(b));
}

// Changes of type

static bool is_inexact(DType dtype) {
    return dtype_class(dtype) == CLASS_FLOAT || dtype_class(dtype) == CLASS_COMPLEX;
}

static Port cast_gradient(Backward *b, int input) {
    DType source = port_dtype(in(b, input));
    bool flows = is_inexact(source) && is_inexact(port_dtype(out(b, 0)));
    return flows ? cast_to(b, source, dy(b)) : NO_PORT;
}

static Port complex_gradient(Backward *b, int input) {
    DType dtype = port_dtype(in(b, input));
    Attr part = {"Tout", ATTR_TYPE, false, 1, .types = &dtype};
    return unbroadcast(b, OP_WITH(ATTRS(part), input == 0 ? "Real" : "Imag", dy(b)), in(b, input));
}

// Real, Imag, ComplexAbs and Angle: the gradient points where the result grows.
static Port complex_part_gradient(Backward *b, int input) {
    Port z = in(b, input), zero = number_like(b, dy(b), 0);
    DType dtype = port_dtype(z);
    Attr whole = {"Tout", ATTR_TYPE, false, 1, .types = &dtype};
    bool turns = is_op(b, "Imag") || is_op(b, "Angle");
    Port gradient = OP_WITH(ATTRS(whole), "Complex", turns ? zero : dy(b), turns ? dy(b) : zero);
    if (is_op(b, "ComplexAbs"))
        return OP("Mul", gradient, OP("Sign", z));
    return is_op(b, "Angle") ? OP("RealDiv", gradient, OP("Conj", z)) : gradient;
}

#define SLOPE(type, function)                                                                      \
    {                                                                                              \
        type, scale_by_slope, ALL_INPUTS, &(const Slope) {                                         \
            function                                                                               \
        }                                                                                          \
    }

const Rule elementwise_rules[] = {
    SLOPE("Abs", abs_slope),
    SLOPE("Acos", arcsine_slope),
    SLOPE("Acosh", area_slope),
    SLOPE("Asin", arcsine_slope),
    SLOPE("Asinh", area_slope),
    SLOPE("Atan", atan_slope),
    SLOPE("Atan2", atan2_slope),
    SLOPE("Atanh", atanh_slope),
    SLOPE("Cos", cosine_slope),
    SLOPE("Cosh", cosine_slope),
    SLOPE("Digamma", digamma_slope),
    SLOPE("Erf", erf_slope),
    SLOPE("Erfc", erf_slope),
    SLOPE("Erfinv", erfinv_slope),
    SLOPE("Exp", exp_slope),
    SLOPE("Expm1", exp_slope),
    SLOPE("FloorMod", modulus_slope),
    SLOPE("Lgamma", lgamma_slope),
    SLOPE("Log", log_slope),
    SLOPE("Log1p", log_slope),
    SLOPE("Mul", product_slope),
    SLOPE("Ndtri", ndtri_slope),
    SLOPE("Pow", power_slope),
    SLOPE("Sin", sine_slope),
    SLOPE("Sinh", sine_slope),
    SLOPE("Square", square_slope),
    SLOPE("SquaredDifference", squared_difference_slope),
    SLOPE("Tan", tan_slope),
    SLOPE("Xdivy", vanishing_slope),
    SLOPE("Xlog1py", vanishing_slope),
    SLOPE("Xlogy", vanishing_slope),

    {"Elu", dy_then_output, INPUT_0, "EluGrad"},
    {"Inv", output_then_dy, INPUT_0, "ReciprocalGrad"},
    {"LeakyRelu", dy_then_input, INPUT_0, "LeakyReluGrad"},
    {"Reciprocal", output_then_dy, INPUT_0, "ReciprocalGrad"},
    {"Relu", dy_then_output, INPUT_0, "ReluGrad"},
    {"Relu6", dy_then_output, INPUT_0, "Relu6Grad"},
    {"Rsqrt", output_then_dy, INPUT_0, "RsqrtGrad"},
    {"Selu", dy_then_output, INPUT_0, "SeluGrad"},
    {"Sigmoid", conjugate_then_dy, INPUT_0, "SigmoidGrad"},
    {"Softplus", dy_then_input, INPUT_0, "SoftplusGrad"},
    {"Softsign", dy_then_input, INPUT_0, "SoftsignGrad"},
    {"Sqrt", output_then_dy, INPUT_0, "SqrtGrad"},
    {"Tanh", conjugate_then_dy, INPUT_0, "TanhGrad"},

    {"LeakyReluGrad", gate_gradient, ALL_INPUTS},
    {"Relu6Grad", gate_gradient, ALL_INPUTS},
    {"ReluGrad", gate_gradient, ALL_INPUTS},
    {"SigmoidGrad", squash_gradient, ALL_INPUTS},
    {"TanhGrad", squash_gradient, ALL_INPUTS},

    {"Add", add_gradient, ALL_INPUTS},
    {"AddN", pass_gradient, ALL_INPUTS},
    {"AddV2", add_gradient, ALL_INPUTS},
    {"Angle", complex_part_gradient, INPUT_0},
    {"Cast", cast_gradient, INPUT_0},
    {"ClipByValue", clip_gradient, ALL_INPUTS},
    {"Complex", complex_gradient, ALL_INPUTS},
    {"ComplexAbs", complex_part_gradient, INPUT_0},
    {"Conj", adjoint_gradient, INPUT_0, "Conj"},
    {"Div", quotient_gradient, ALL_INPUTS},
    {"DivNoNan", quotient_gradient, ALL_INPUTS},
    {"Imag", complex_part_gradient, INPUT_0},
    {"Maximum", extremum_gradient, ALL_INPUTS, "GreaterEqual"},
    {"Minimum", extremum_gradient, ALL_INPUTS, "LessEqual"},
    {"MulNoNan", guarded_product_gradient, ALL_INPUTS},
    {"Neg", adjoint_gradient, INPUT_0, "Neg"},
    {"Real", complex_part_gradient, INPUT_0},
    {"RealDiv", quotient_gradient, ALL_INPUTS},
    {"Select", select_gradient, INPUT_1 | INPUT_2},
    {"SelectV2", select_gradient, INPUT_1 | INPUT_2},
    {"Sign", zero_gradient, INPUT_0},
    {"Sub", add_gradient, ALL_INPUTS},
    {0},
};
