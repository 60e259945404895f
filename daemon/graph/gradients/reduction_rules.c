// The gradients of reductions and of products.
#include "graph/gradients/rule.h"

static Port keeping_dims(Backward *b, const char *reduction, Port x) {
    return OP_WITH(ATTRS(BOOL_ATTR("keep_dims", true)), reduction, x, in(b, 1));
}

// Gives a result, or its gradient, back the axes that were reduced, with one element each.
static Port restore_axes(Backward *b, Port reduced) {
    if (attr_bool(&b->node->attrs, "keep_dims"))
        return reduced;
    if (!b->shared.node) {
        Port rank = OP("Rank", in(b, 0));
        Port all = OP("Range", int32_scalar(b, 0), rank, int32_scalar(b, 1));
        Port axes = OP("FloorMod", cast_to(b, DT_INT32, in(b, 1)), rank);
        b->shared = OP("DynamicStitch", all, axes, OP("Shape", in(b, 0)), OP("OnesLike", axes));
    }
    return OP("Reshape", reduced, b->shared);
}

static Port spread_over_input(Backward *b, Port reduced) {
    return OP("BroadcastTo", restore_axes(b, reduced), OP("Shape", in(b, 0)));
}

static Port sum_gradient(Backward *b, int input) {
    (void)input;
    return spread_over_input(b, dy(b));
}

static Port mean_gradient(Backward *b, int input) {
    Port means = OP("Maximum", OP("Size", out(b, 0)), int32_scalar(b, 1));
    Port count = cast_to(b, port_dtype(dy(b)), OP("FloorDiv", OP("Size", in(b, input)), means));
    return spread_over_input(b, OP("Div", dy(b), count));
}

// Elements that tie share the gradient.
static Port extremum_gradient(Backward *b, int input) {
    Port is_winner = OP("Equal", in(b, input), restore_axes(b, out(b, 0)));
    Port winners = cast_to(b, port_dtype(dy(b)), is_winner);
    return OP("Mul", OP("Div", winners, keeping_dims(b, "Sum", winners)), restore_axes(b, dy(b)));
}

// The product of the other elements, found without dividing by a zero.
static Port product_gradient(Backward *b, int input) {
    Port x = in(b, input), zero = number_like(b, x, 0);
    Port is_zero = OP("Equal", x, zero);
    Port nonzero = OP("SelectV2", is_zero, number_like(b, x, 1), x);
    Port others = OP("Div", keeping_dims(b, "Prod", nonzero), nonzero);
    Port zeros = cast_to(b, DT_INT32, is_zero);
    Port has_other_zero = OP("Greater", keeping_dims(b, "Sum", zeros), zeros);
    return OP("Mul", restore_axes(b, dy(b)),
              conjugate(b, OP("SelectV2", has_other_zero, zero, others)));
}

static Port norm_gradient(Backward *b, int input) {
    return OP("Mul", in(b, input), restore_axes(b, OP("RealDiv", dy(b), out(b, 0))));
}

static Port l2_loss_gradient(Backward *b, int input) {
    return OP("Mul", in(b, input), dy(b));
}

static Port cumsum_gradient(Backward *b, int input) {
    (void)input;
    const Attrs *attrs = &b->node->attrs;
    return OP_WITH(ATTRS(BOOL_ATTR("exclusive", attr_bool(attrs, "exclusive")),
                         BOOL_ATTR("reverse", !attr_bool(attrs, "reverse"))),
                   "Cumsum", dy(b), in(b, 1));
}

// Gives each element its segment's row. A negative segment drops its element, which gets the row of
// zeros that is put before the others.
static Port spread_over_segments(Backward *b, Port rows) {
    Port ids = in(b, 1), axis = int32_scalar(b, 0);
    Port zeros = OP("ZerosLike", OP_WITH(ATTRS(BOOL_ATTR("keep_dims", true)), "Sum", rows, axis));
    Port places = OP("Maximum", OP("AddV2", ids, number_like(b, ids, 1)), number_like(b, ids, 0));
    return OP("GatherV2", OP("ConcatV2", zeros, rows, axis), places, axis);
}

static Port segment_sum_gradient(Backward *b, int input) {
    (void)input;
    return spread_over_segments(b, dy(b));
}

// Divides each segment's gradient among its elements, by weights of 0 or 1.
static Port share_among(Backward *b, Port weights) {
    Port totals = b->node->input_count == 2 ? OP("SegmentSum", weights, in(b, 1))
                                            : OP("UnsortedSegmentSum", weights, in(b, 1), in(b, 2));
    Port shares = OP("Div", dy(b), OP("Maximum", totals, number_like(b, totals, 1)));
    return OP("Mul", weights, spread_over_segments(b, shares));
}

static Port segment_mean_gradient(Backward *b, int input) {
    return share_among(b, OP("OnesLike", in(b, input)));
}

static Port segment_extremum_gradient(Backward *b, int input) {
    Port is_winner = OP("Equal", in(b, input), spread_over_segments(b, out(b, 0)));
    return share_among(b, cast_to(b, port_dtype(dy(b)), is_winner));
}

static Port matrix_product(Backward *b, Port left, bool flips_left, Port right, bool flips_right) {
    if (is_op(b, "MatMul"))
        return OP_WITH(
            ATTRS(BOOL_ATTR("transpose_a", flips_left), BOOL_ATTR("transpose_b", flips_right)),
            "MatMul", left, right);
    return OP_WITH(ATTRS(BOOL_ATTR("adj_x", flips_left), BOOL_ATTR("adj_y", flips_right)),
                   "BatchMatMulV2", left, right);
}

// MatMul transposes an operand, where the batched ops take its adjoint.
static Port matmul_gradient(Backward *b, int input) {
    bool is_plain = is_op(b, "MatMul");
    bool flips[] = {attr_bool(&b->node->attrs, is_plain ? "transpose_a" : "adj_x"),
                    attr_bool(&b->node->attrs, is_plain ? "transpose_b" : "adj_y")};
    Port other = is_plain ? conjugate(b, in(b, 1 - input)) : in(b, 1 - input);
    bool own = flips[input], others = flips[1 - input];
    bool dy_is_left = (input == 0) != own;
    Port gradient = dy_is_left ? matrix_product(b, dy(b), own, other, others == own)
                               : matrix_product(b, other, others == own, dy(b), own);
    return is_plain ? gradient : unbroadcast(b, gradient, in(b, input));
}

// The subscripts of an Einsum's operands, and then of its result.
typedef struct Equation {
    char *terms[3];
} Equation;

static bool read_equation(Backward *b, Equation *ret) {
    char *text = arena_strdup(&b->sketch->arena, attr_string(&b->node->attrs, "equation"));
    char *arrow = text ? strstr(text, "->") : NULL;
    if (!arrow)
        return false;
    *arrow = '\0';
    char *comma = strchr(text, ',');
    if (comma)
        *comma = '\0';
    *ret = (Equation){{text, comma ? comma + 1 : arrow, arrow + 2}};
    return b->node->input_count == (comma ? 2 : 1);
}

static Port einsum(Backward *b, const char *equation, const Port *operands, int count) {
    if (!equation)
        return sketch_fail(b->sketch, status_no_memory());
    Attr attr = {"equation", ATTR_STRING, false, 1,
                 .strings = &(AttrString){equation, strlen(equation)}};
    return sketch_op(b->sketch, "Einsum", ATTRS(attr), operands, count);
}

// The labels of `own` that the result or the other operand has too, each once.
static char *shared_labels(Backward *b, const char *own, const char *other, const char *result) {
    char *labels = sketch_alloc(b->sketch, strlen(own) + 1, 1), *end = labels;
    for (const char *c = own; labels && *c; c++)
        if (*c == '.' || ((strchr(other, *c) || strchr(result, *c)) && !strchr(labels, *c)))
            *end++ = *c;
    return labels;
}

// Dy is contracted with the other operand, and then repeated along what only this one has. Axes
// that were broadcast for it are put first, to be summed over.
static Port einsum_gradient(Backward *b, int input) {
    Equation equation;
    if (!read_equation(b, &equation))
        return sketch_fail(b->sketch, status_invalid("the equation does not suit the inputs"));
    const char *own = equation.terms[input], *other = equation.terms[1 - input];
    const char *result = equation.terms[2], *dots = strchr(own, '.');
    if (dots && dots != own && strchr(other, '.'))
        return sketch_fail(b->sketch, status_unimplemented("where both operands have an ellipsis, "
                                                           "only a leading one has a gradient"));
    const char *labels = shared_labels(b, own, other, result);
    if (!labels)
        return NO_PORT;
    Arena *arena = &b->sketch->arena;
    const char *batch = !dots && strchr(result, '.') ? "..." : "";
    Port gradient =
        b->node->input_count == 1
            ? einsum(b, arena_printf(arena, "%s->%s%s", result, batch, labels), PORTS(dy(b)))
            : einsum(b, arena_printf(arena, "%s,%s->%s%s", result, other, batch, labels),
                     PORTS(dy(b), conjugate(b, in(b, 1 - input))));
    if (!streq(labels, own))
        gradient = einsum(b, arena_printf(arena, "%s%s,%s->%s%s", batch, labels, own, batch, own),
                          PORTS(gradient, OP("OnesLike", in(b, input))));
    return strchr(result, '.') ? unbroadcast(b, gradient, in(b, input)) : gradient;
}

const Rule reduction_rules[] = {
    {"BatchMatMul", matmul_gradient, ALL_INPUTS},
    {"BatchMatMulV2", matmul_gradient, ALL_INPUTS},
    {"BatchMatMulV3", matmul_gradient, ALL_INPUTS},
    {"Cumsum", cumsum_gradient, INPUT_0},
    {"Einsum", einsum_gradient, ALL_INPUTS},
    {"EuclideanNorm", norm_gradient, INPUT_0},
    {"L2Loss", l2_loss_gradient, INPUT_0},
    {"MatMul", matmul_gradient, ALL_INPUTS},
    {"Max", extremum_gradient, INPUT_0},
    {"Mean", mean_gradient, INPUT_0},
    {"Min", extremum_gradient, INPUT_0},
    {"Prod", product_gradient, INPUT_0},
    {"SegmentMax", segment_extremum_gradient, INPUT_0},
    {"SegmentMean", segment_mean_gradient, INPUT_0},
    {"SegmentMin", segment_extremum_gradient, INPUT_0},
    {"SegmentSum", segment_sum_gradient, INPUT_0},
    {"Sum", sum_gradient, INPUT_0},
    {"UnsortedSegmentMax", segment_extremum_gradient, INPUT_0},
    {"UnsortedSegmentMin", segment_extremum_gradient, INPUT_0},
    {"UnsortedSegmentSum", segment_sum_gradient, INPUT_0},
    {0},
};
