// Starting at each product with constant weights, follows the chain of sole consumers while it
// still fits activation(product * scale + shift + addend). The scale goes into the weights.
#include <math.h>

#include "base/limited_calloc.h"
#include "base/map.h"
#include "base/util.h"
#include "ops/fused.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

// Each scale makes a copy of the weights. The levels of a detector's pyramid get theirs, but not
// every step of an unrolled recurrence.
enum {
    MAX_SCALED_COPIES = 8
};

typedef struct Fusion {
    Program *program;
    Instr *product;
    const Op *fused_op;
    Instr *last;         // of the chain so far, apart from reshapes
    const Value *result; // of the whole chain so far
    int64_t channels;
    bool depth_is_last; // the weights are [..., channels, depth], not [..., channels]
    int *copies;        // how many scaled ones the weights have so far
    double *scale;
    double *shift;
    Value *addend;
    Activation activation;
    Value *input;
    Attrs attrs;
} Fusion;

static void fusion_done(Fusion *fusion) {
    free(fusion->scale);
    free(fusion->shift);
}

// The fused op has its output's sizes as an attribute, and no groups.
static bool is_fusable_transposed(const Instr *instr) {
    if (!has_type(instr, "Conv2DBackpropInput") && !has_type(instr, "Conv3DBackpropInputV2"))
        return false;
    const Shape *output = shape_of(instr->out[0]);
    return has_channels_last(instr) && value_is_constant(instr->in[0]) && shape_count(output) > 0 &&
           shape_count(shape_of(instr->in[2])) > 0 &&
           shape_dim(output, -1) == shape_dim(shape_of(instr->in[1]), -2);
}

static const char *fused_type(const Instr *instr) {
    if (has_type(instr, "MatMul") ||
        ((has_type(instr, "BatchMatMulV2") || has_type(instr, "BatchMatMulV3")) &&
         instr->in[1]->tensor.shape.rank == 2))
        return FUSED_MATMUL;
    if (has_type(instr, "Conv2D") && has_channels_last(instr))
        return FUSED_CONV;
    if (has_type(instr, "Conv3D") && has_channels_last(instr))
        return FUSED_VOLUME_CONV;
    if (has_type(instr, "DepthwiseConv2dNative") && has_channels_last(instr))
        return FUSED_DEPTHWISE_CONV;
    return is_fusable_transposed(instr) ? FUSED_TRANSPOSED_CONV : NULL;
}

static bool begin_fusion(Fusion *fusion, Program *program, Instr *product) {
    const char *type = fused_type(product);
    if (!type)
        return false;
    bool is_transposed = streq(type, FUSED_TRANSPOSED_CONV);
    Value *input = product->in[is_transposed ? 2 : 0];
    const Tensor *weights = &product->in[1]->tensor;
    const Shape *output = &product->out[0]->tensor.shape;
    if (weights->dtype != DT_FLOAT || !weights->data || tensor_count(weights) == 0 ||
        !is_float(input) || !is_float(product->out[0]) || output->rank < 1 ||
        shape_dim(output, -1) == UNKNOWN)
        return false;
    *fusion = (Fusion){
        .program = program,
        .product = product,
        .fused_op = op_find(type),
        .last = product,
        .result = product->out[0],
        .channels = shape_dim(output, -1),
        .depth_is_last = is_transposed || attr_bool(&product->attrs, "transpose_b") ||
                         attr_bool(&product->attrs, "adj_y"),
        .input = input,
        .attrs = product->attrs,
    };
    return true;
}

// Whether it is shaped like the last axes of `whole`, but for leading ones.
static bool ends_like(const Shape *part, const Shape *whole) {
    int axis = 0;
    while (axis < part->rank && part->dims[axis] == 1)
        axis++;
    for (; axis < part->rank; axis++)
        if (part->dims[axis] != shape_dim(whole, axis - part->rank))
            return false;
    return true;
}

// A finite constant with one value for all channels, or one for each. A reshape may have split the
// channels among several axes.
static bool is_per_channel(const Fusion *fusion, const Value *value) {
    const Tensor *tensor = &value->tensor;
    const Shape *result = &fusion->result->tensor.shape;
    if (!tensor->data || tensor->dtype != DT_FLOAT || tensor->shape.rank > result->rank)
        return false;
    int64_t count = tensor_count(tensor);
    if (count != 1 && (count != fusion->channels || !ends_like(&tensor->shape, result)))
        return false;
    return is_finite_constant(value);
}

static double at_channel(const Value *value, int64_t channel) {
    const float *numbers = value->tensor.data;
    return numbers[tensor_count(&value->tensor) == 1 ? 0 : channel];
}

static void apply_affine(Fusion *fusion, int64_t channel, double scale, double shift) {
    fusion->scale[channel] *= scale;
    fusion->shift[channel] = fusion->shift[channel] * scale + shift;
}

static bool can_scale(const Fusion *fusion) {
    return !fusion->addend && *fusion->copies < MAX_SCALED_COPIES;
}

static bool absorb_arithmetic(Fusion *fusion, const Instr *instr, const Value *other) {
    bool other_is_second = instr->in[1] == other;
    bool multiplies = has_type(instr, "Mul") && can_scale(fusion);
    bool adds = is_sum(instr) ||
                (has_type(instr, "BiasAdd") && has_channels_last(instr) && other_is_second);
    bool subtracts = has_type(instr, "Sub") && other_is_second;
    if (!(multiplies || adds || subtracts) || !is_per_channel(fusion, other))
        return false;
    for (int64_t c = 0; c < fusion->channels; c++) {
        double operand = at_channel(other, c);
        if (multiplies)
            apply_affine(fusion, c, operand, 0);
        else
            apply_affine(fusion, c, 1, adds ? operand : -operand);
    }
    return true;
}

static bool absorb_batch_norm(Fusion *fusion, const Instr *norm) {
    enum {
        GAMMA = 1,
        BETA,
        MEAN,
        VARIANCE
    };
    if (!(has_type(norm, "FusedBatchNorm") || has_type(norm, "FusedBatchNormV2") ||
          has_type(norm, "FusedBatchNormV3")) ||
        attr_bool(&norm->attrs, "is_training") || !has_channels_last(norm))
        return false;
    for (int i = 1; i < norm->out_count; i++)
        if (norm->out[i]->use_count > 0)
            return false;
    for (int i = GAMMA; i <= VARIANCE; i++)
        if (!is_per_channel(fusion, norm->in[i]) ||
            tensor_count(&norm->in[i]->tensor) != fusion->channels)
            return false;
    double epsilon = attr_float(&norm->attrs, "epsilon");
    for (int64_t c = 0; c < fusion->channels; c++)
        if (!(at_channel(norm->in[VARIANCE], c) + epsilon > 0))
            return false;
    for (int64_t c = 0; c < fusion->channels; c++) {
        double scale =
            at_channel(norm->in[GAMMA], c) / sqrt(at_channel(norm->in[VARIANCE], c) + epsilon);
        apply_affine(fusion, c, scale,
                     at_channel(norm->in[BETA], c) - at_channel(norm->in[MEAN], c) * scale);
    }
    return true;
}

static bool absorb_addend(Fusion *fusion, const Instr *instr, Value *other) {
    const Shape *shape = &fusion->result->tensor.shape;
    if (fusion->addend || !is_sum(instr) || !shape_is_known(shape) ||
        !shape_equal(shape, &other->tensor.shape))
        return false;
    fusion->addend = other;
    return true;
}

static bool absorb_activation(Fusion *fusion, const Instr *instr) {
    static const char *const types[] = {
        [ACTIVATION_RELU] = "Relu",
        [ACTIVATION_RELU6] = "Relu6",
        [ACTIVATION_LEAKY_RELU] = "LeakyRelu",
        [ACTIVATION_ELU] = "Elu",
        [ACTIVATION_SIGMOID] = "Sigmoid",
        [ACTIVATION_TANH] = "Tanh",
        [ACTIVATION_GELU] = FUSED_GELU,
        [ACTIVATION_GELU_TANH] = FUSED_GELU_TANH,
        [ACTIVATION_SWISH] = FUSED_SWISH,
        [ACTIVATION_HARD_SWISH] = FUSED_HARD_SWISH,
    };
    for (size_t i = ACTIVATION_NONE + 1; i < COUNT_OF(types); i++)
        if (has_type(instr, types[i]))
            fusion->activation = (Activation)i;
    return fusion->activation != ACTIVATION_NONE;
}

static bool absorb_next(Fusion *fusion) {
    const Value *result = fusion->result;
    Instr *next = sole_user(result);
    if (!next || !run_together(next, fusion->product) || fusion->last->has_effects ||
        fusion->activation != ACTIVATION_NONE)
        return false;
    if (is_reshape(next)) {
        fusion->result = next->out[0];
        return true;
    }
    bool absorbed = absorb_activation(fusion, next);
    if (!absorbed && next->in_count == 2) {
        Value *other = next->in[next->in[0] == result];
        absorbed = absorb_arithmetic(fusion, next, other) || absorb_addend(fusion, next, other);
    } else if (!absorbed && can_scale(fusion)) {
        absorbed = absorb_batch_norm(fusion, next);
    }
    if (absorbed) {
        fusion->last = next;
        fusion->result = next->out[0];
    }
    return absorbed;
}

// Zero padding of height and width by less than the filter's size, before a convolution that has
// none of its own. A convolution may skip its own padding, where an infinite weight would give NaN.
static bool is_absorbable_pad(const Instr *conv, const Instr *pad, int64_t *ret_amounts) {
    const Shape *filter = &conv->in[1]->tensor.shape;
    return streq(attr_string(&conv->attrs, "padding"), "VALID") &&
           read_margins(pad, filter->dims[0], filter->dims[1], ret_amounts) &&
           run_together(pad, conv) && is_finite_constant(conv->in[1]);
}

static Status *set_activation(Fusion *fusion) {
    Arena *arena = &fusion->program->lasting;
    const int64_t *number = arena_copy(arena, &(int64_t){fusion->activation}, 1, sizeof *number);
    if (!number)
        return status_no_memory();
    if (fusion->activation == ACTIVATION_LEAKY_RELU)
        TRY(attrs_set(&fusion->attrs, arena, *attr_find(&fusion->last->attrs, "alpha")));
    return attrs_set(&fusion->attrs, arena,
                     (Attr){FUSED_ACTIVATION, ATTR_INT, .count = 1, .ints = number});
}

static Status *new_floats(Program *program, const Shape *shape, Value **ret) {
    TRY(program_value(program, DT_FLOAT, ret));
    return tensor_new(DT_FLOAT, shape, &(*ret)->tensor);
}

static Status *scaled_weights(const Fusion *fusion, Value **ret) {
    Value *original = fusion->product->in[1];
    bool scales = false;
    for (int64_t c = 0; c < fusion->channels; c++)
        scales = scales || fusion->scale[c] != 1;
    *ret = original;
    if (!scales)
        return NULL;
    Scaling *scaling = arena_alloc(&fusion->program->arena, 1, scaling_size(fusion->channels));
    if (!scaling)
        return status_no_memory();
    scaling->channels = fusion->channels;
    scaling->run = fusion->depth_is_last ? shape_dim(&original->tensor.shape, -1) : 1;
    memcpy(scaling->factors, fusion->scale, (size_t)fusion->channels * sizeof(double));
    TRY(program_constant(fusion->program, &original->tensor, ret));
    (*ret)->scaling = scaling;
    ++*fusion->copies;
    return NULL;
}

// The fused instruction takes the place of the chain's last, since an addend may not exist before.
static Status *replace_chain(const Fusion *fusion, Value **in) {
    Program *program = fusion->program;
    Instr *product = fusion->product, *last = fusion->last;
    if (fusion->addend)
        TRY(insert_reshape(program, last, fusion->addend, shape_of(product->out[0]),
                           &in[FUSED_ADDEND]));
    Instr fused = {
        .op = fusion->fused_op,
        .name = product->name,
        .type = product->type,
        .attrs = fusion->attrs,
        .in = in,
        .in_count = fusion->addend ? FUSED_ADDEND + 1 : FUSED_ADDEND,
        .has_addend = fusion->addend != NULL,
    };
    Value *result = NULL;
    TRY(insert_instr(program, last, fused, DT_FLOAT, &result));
    for (Instr *link = product; link != last; link = link->out[0]->last_user)
        program_settle(program, link);
    program_settle(program, last);
    if (shape_is_known(shape_of(result)))
        return replace_with_reshape(program, last, result);
    program_replace(program, last->out[0], result);
    return NULL;
}

static Status *rewrite(Fusion *fusion) {
    Value *in[FUSED_ADDEND + 1] = {[FUSED_X] = fusion->input};
    TRY(scaled_weights(fusion, &in[FUSED_WEIGHTS]));
    Shape per_channel = shape_vector(fusion->channels);
    TRY(new_floats(fusion->program, &per_channel, &in[FUSED_BIAS]));
    for (int64_t c = 0; c < fusion->channels; c++)
        ((float *)in[FUSED_BIAS]->tensor.data)[c] = (float)fusion->shift[c];
    // Constants can overflow when multiplied together, though the chain's results do not.
    const Scaling *scaling = in[FUSED_WEIGHTS]->scaling;
    if (!is_finite_constant(in[FUSED_BIAS]) ||
        (scaling && !scaling_is_safe(scaling, &in[FUSED_WEIGHTS]->tensor)))
        return NULL;
    TRY(set_activation(fusion));
    const Shape *output = shape_of(fusion->product->out[0]);
    if (streq(fusion->fused_op->name, FUSED_TRANSPOSED_CONV))
        TRY(set_ints(fusion->program, &fusion->attrs, FUSED_OUTPUT_SIZES, output->dims + 1,
                     output->rank - 2));
    return replace_chain(fusion, in);
}

// `counts` is by the address of the weights, since each read of a variable is a value of its own.
static Status *find_copies(Fusion *fusion, Map *counts) {
    void *const *key = &fusion->product->in[1]->tensor.data;
    fusion->copies = map_get(counts, key, sizeof *key);
    if (fusion->copies)
        return NULL;
    fusion->copies = arena_alloc(&fusion->program->arena, 1, sizeof(int));
    bool is_added = fusion->copies && map_put(counts, key, sizeof *key, fusion->copies);
    return is_added ? NULL : status_no_memory();
}

static Status *fuse_from(Program *program, Instr *product, Map *copy_counts) {
    CLEANUP(fusion_done) Fusion fusion = {0};
    if (!begin_fusion(&fusion, program, product))
        return NULL;
    TRY(find_copies(&fusion, copy_counts));
    fusion.scale = limited_calloc((size_t)fusion.channels, sizeof(double));
    fusion.shift = limited_calloc((size_t)fusion.channels, sizeof(double));
    if (!fusion.scale || !fusion.shift)
        return status_no_memory();
    for (int64_t c = 0; c < fusion.channels; c++)
        fusion.scale[c] = 1;

    while (absorb_next(&fusion))
        continue;
    // A transposed convolution has its sizes there, and so takes in no padding.
    const Instr *pad = product->in[0]->producer;
    int64_t amounts[8];
    bool pads = is_absorbable_pad(product, pad, amounts);
    if (pads) {
        fusion.input = pad->in[0];
        TRY(set_explicit_padding(program, &fusion.attrs, amounts));
    }
    return pads || fusion.last != product ? rewrite(&fusion) : NULL;
}

Status *fuse(Program *program, const Cancel *cancel) {
    CLEANUP(map_done) Map copy_counts = {0};
    // Backwards, so that a sum of two products joins the later one, and the earlier is its addend.
    for (size_t i = program->instr_count; i-- > 0;) {
        TRY(fuse_from(program, program->instrs[i], &copy_counts));
        TRY(cancel_check(cancel));
    }
    return NULL;
}
