#include "graph/gradients/rule.h"

// Their results do not vary smoothly with their inputs, or are meant to count as constant.
static const Rule stopping_rules[] = {
    {"ApproximateEqual"},
    {"BroadcastGradientArgs"},
    {"Ceil"},
    {"ConcatOffset"},
    {"EditDistance"},
    {"Equal"},
    {"Floor"},
    {"FloorDiv"},
    {"Greater"},
    {"GreaterEqual"},
    {"InvertPermutation"},
    {"IsFinite"},
    {"IsInf"},
    {"IsNan"},
    {"Less"},
    {"LessEqual"},
    {"LogicalAnd"},
    {"LogicalNot"},
    {"LogicalOr"},
    {"NotEqual"},
    {"OneHot"},
    {"OnesLike"},
    {"Range"},
    {"Rank"},
    {"Rint"},
    {"Round"},
    {"Shape"},
    {"ShapeN"},
    {"Size"},
    {"StopGradient"},
    {"VariableShape"},
    {"ZerosLike"},
    {0},
};

const Rule *rule_find(const Node *node) {
    static const Rule *const tables[] = {elementwise_rules, array_rules, network_rules,
                                         reduction_rules, stopping_rules};
    for (size_t i = 0; !node->is_call && i < COUNT_OF(tables); i++)
        for (const Rule *rule = tables[i]; rule->type; rule++)
            if (streq(rule->type, node->type))
                return rule;
    return NULL;
}

Port dy_or_zeros(Backward *b, int index) {
    return b->dys[index].node ? b->dys[index] : OP("ZerosLike", out(b, index));
}

Port number_like(Backward *b, Port like, double value) {
    return sketch_scalar(b->sketch, port_dtype(like), value);
}

Port int32_scalar(Backward *b, int value) {
    return sketch_scalar(b->sketch, DT_INT32, value);
}

Port cast_to(Backward *b, DType dtype, Port x) {
    Attr target = {"DstT", ATTR_TYPE, false, 1, .types = &dtype};
    return port_dtype(x) == dtype ? x : OP_WITH(ATTRS(target), "Cast", x);
}

Port conjugate(Backward *b, Port x) {
    return dtype_class(port_dtype(x)) == CLASS_COMPLEX ? OP("Conj", x) : x;
}

Port unbroadcast(Backward *b, Port gradient, Port x) {
    Port shape = OP("Shape", x);
    Port axes = OP("BroadcastGradientArgs", shape, OP("Shape", gradient));
    return OP("Reshape", OP("Sum", gradient, axes), shape);
}

Port pass_gradient(Backward *b, int input) {
    (void)input;
    return OP("Identity", dy(b));
}

Port zero_gradient(Backward *b, int input) {
    return OP("ZerosLike", in(b, input));
}

Port adjoint_gradient(Backward *b, int input) {
    Port *inputs = sketch_alloc(b->sketch, (size_t)b->node->input_count, sizeof *inputs);
    for (int i = 0; inputs && i < b->node->input_count; i++)
        inputs[i] = i == input ? dy(b) : in(b, i);
    return sketch_op_like(b->sketch, b->data, b->node, inputs, b->node->input_count);
}
