// The kernels and the fusions are written for channels last. An op that has them first is put
// between two transposes, most of which cancel_transposes then removes.
#include "base/util.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/permutation.h"
#include "runtime/passes/rewrite.h"

typedef struct Layer {
    const char *type;
    bool convolves;
    int image; // which input it is; unless 0, input 0 holds the output's sizes
} Layer;

static const Layer layers[] = {
    {"Conv2D", true},     {"Conv2DBackpropInput", true, 2},
    {"Conv3D", true},     {"DepthwiseConv2dNative", true},
    {"AvgPool"},          {"AvgPool3D"},
    {"BiasAdd"},          {"FusedBatchNorm"},
    {"FusedBatchNormV2"}, {"FusedBatchNormV3"},
    {"MaxPool"},          {"MaxPool3D"},
};

enum {
    MAX_INPUTS = 5
};

typedef struct Walk {
    Program *program;
    bool has_convolved; // with channels first
} Walk;

static bool has_channels_first(const Instr *instr) {
    const char *format = attr_string(&instr->attrs, "data_format");
    return streq(format, "NCHW") || streq(format, "NCDHW");
}

static bool can_turn(const Instr *instr, const Layer *layer) {
    if (!has_channels_first(instr) || !is_pure(instr) || attr_bool(&instr->attrs, "is_training"))
        return false;
    for (int i = 1; i < instr->out_count; i++)
        if (instr->out[i]->use_count > 0)
            return false;
    const Shape *input = shape_of(instr->in[layer->image]);
    return input->rank > 2 && shape_count(input) > 0 && shape_count(shape_of(instr->out[0])) > 0 &&
           (layer->image == 0 || value_is_constant(instr->in[0]));
}

static Status *turn_attrs(Program *program, Attrs *attrs, const Permutation *order) {
    static const char *const lists[] = {"dilations", "explicit_paddings", "ksize", "strides"};
    static const AttrString flat = {"NHWC", 4}, solid = {"NDHWC", 5};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const Attr *list = attr_list(attrs, lists[i], ATTR_INT);
        if (list->count != order->rank && list->count != 2 * order->rank)
            continue;
        int64_t numbers[2 * MAX_RANK];
        permute_list(order, list->ints, list->count, numbers);
        TRY(set_ints(program, attrs, lists[i], numbers, list->count));
    }
    const AttrString *format = streq(attr_string(attrs, "data_format"), "NCHW") ? &flat : &solid;
    return set_attr(program, attrs, "data_format", ATTR_STRING, format, sizeof *format);
}

static Status *turn(Program *program, const Instr *instr, const Layer *layer) {
    Permutation order = {shape_of(instr->out[0])->rank};
    for (int i = 1; i < order.rank; i++)
        order.axes[i] = i == order.rank - 1 ? 1 : i + 1;

    Value *in[MAX_INPUTS];
    Instr copy = *instr, *turned = NULL;
    copy.in = memcpy(in, instr->in, (size_t)instr->in_count * sizeof(Value *));
    TRY(insert_transpose(program, instr, in[layer->image], &order, &in[layer->image]));
    if (layer->image > 0) {
        Shape sizes = permuted_shape(&order, shape_of(instr->out[0]));
        TRY(constant_ints(program, sizes.dims, sizes.rank, &in[0]));
    }
    TRY(turn_attrs(program, &copy.attrs, &order));
    TRY(insert_copy(program, instr, copy, &turned));
    Permutation back = permutation_inverse(&order);
    return insert_transpose(program, instr, turned->out[0], &back, &instr->out[0]->replacement);
}

static Status *visit(void *context, Instr *instr) {
    Walk *walk = context;
    for (const Layer *layer = layers; layer < layers + COUNT_OF(layers); layer++) {
        if (!has_type(instr, layer->type) || !can_turn(instr, layer))
            continue;
        walk->has_convolved |= layer->convolves;
        bool may_cancel =
            walk->has_convolved || has_type(instr->in[layer->image]->producer, "Transpose");
        return may_cancel ? turn(walk->program, instr, layer) : NULL;
    }
    return NULL;
}

Status *put_channels_last(Program *program, const Cancel *cancel) {
    return visit_each(program, cancel, visit, &(Walk){program});
}
