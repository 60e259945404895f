// TensorFlow writes a dilated convolution as a plain one on the phases of its input, between a
// SpaceToBatchND and a BatchToSpaceND. Those are two more passes, and keep it from being fused.
#include "base/util.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

// A sequence is an image of one row, into which it is reshaped around the convolution.
typedef struct Phases {
    const Instr *spread;
    const Instr *conv;
    const Instr *collect;
    int rank; // the spatial axes: 1 or 2
    int64_t dilations[4];
    int64_t paddings[8];
} Phases;

static Shape as_image(const Shape *shape) {
    return shape->rank == 4 ? *shape
                            : (Shape){4, {shape->dims[0], 1, shape->dims[1], shape->dims[2]}};
}

// What gave the instruction's first input, but for a reshape that only adds or drops that row.
static const Instr *source_of(const Instr *instr) {
    const Value *value = instr->in[0];
    if (is_reshape(value->producer))
        value = value->producer->in[0];
    int rank = value->tensor.shape.rank, wanted = instr->in[0]->tensor.shape.rank;
    if (rank < 3 || rank > 4 || wanted < 3 || wanted > 4)
        return NULL;
    Shape given = as_image(&value->tensor.shape), taken = as_image(&instr->in[0]->tensor.shape);
    return shape_equal(&given, &taken) ? value->producer : NULL;
}

static bool deals_all_pixels(const Instr *instr, const char *type, int rank) {
    return has_type(instr, type) && is_fixed(instr) && shape_of(instr->in[0])->rank == rank + 2 &&
           tensor_count(&instr->in[1]->tensor) == rank && shape_count(shape_of(instr->in[0])) > 0;
}

static bool find_phases(const Instr *collect, Phases *ret) {
    if (!has_type(collect, "BatchToSpaceND"))
        return false;
    *ret = (Phases){.collect = collect, .rank = shape_of(collect->in[0])->rank - 2};
    ret->conv = source_of(collect);
    if (!is_pure(ret->conv) || !has_channels_last(ret->conv) ||
        (!has_type(ret->conv, "Conv2D") && !has_type(ret->conv, "DepthwiseConv2dNative")))
        return false;
    if (ret->conv->out[0]->use_count > 1 || collect->in[0]->use_count > 1)
        return false;
    ret->spread = source_of(ret->conv);
    return deals_all_pixels(ret->spread, "SpaceToBatchND", ret->rank) &&
           deals_all_pixels(collect, "BatchToSpaceND", ret->rank) &&
           run_together(ret->conv, collect) && shape_count(shape_of(collect->out[0])) > 0;
}

// What is cropped afterwards need not be padded.
static bool read_axis(Phases *phases, int index, const WindowAxis *axis) {
    int place = 3 - phases->rank + index;
    int64_t dilation = phases->dilations[place] = tensor_int(&phases->spread->in[1]->tensor, index);
    if (dilation != tensor_int(&phases->collect->in[1]->tensor, index) || dilation > INT32_MAX)
        return false;
    for (int side = 0; side < 2; side++) {
        int64_t padding = tensor_int(&phases->spread->in[2]->tensor, 2 * index + side) -
                          tensor_int(&phases->collect->in[2]->tensor, 2 * index + side);
        if (padding < 0 || padding > min64((axis->size - 1) * dilation, INT32_MAX))
            return false;
        phases->paddings[2 * place + side] = padding;
    }
    return true;
}

static bool read_dilations(Phases *phases) {
    Convolution convolution;
    if (!read_convolution(phases->conv, &convolution) ||
        convolution.window.padding != PADDING_VALID)
        return false;
    for (int i = 0; i < 4; i++)
        phases->dilations[i] = 1;
    const WindowAxis *axes = convolution.window.axes;
    for (int i = HEIGHT; i <= WIDTH; i++) {
        int index = i - WINDOW_AXES + phases->rank;
        if (axes[i].stride != 1 || axes[i].dilation != 1 || axes[i].size < 1 ||
            (index >= 0 && !read_axis(phases, index, &axes[i])))
            return false;
    }
    return true;
}

static Status *visit(void *context, Instr *instr) {
    Program *program = context;
    Phases phases;
    // A convolution may skip its own padding, where an infinite weight would give NaN.
    if (!find_phases(instr, &phases) || !read_dilations(&phases) ||
        !is_finite_constant(phases.conv->in[CONVOLUTION_FILTER]))
        return NULL;
    Value *in[] = {phases.spread->in[0], phases.conv->in[CONVOLUTION_FILTER]}, *result = NULL;
    Shape image = as_image(shape_of(in[0]));
    Instr dilated = *phases.conv;
    dilated.in = in;
    TRY(insert_reshape(program, instr, in[0], &image, &in[0]));
    TRY(set_ints(program, &dilated.attrs, "dilations", phases.dilations, 4));
    TRY(set_explicit_padding(program, &dilated.attrs, phases.paddings));
    TRY(insert_instr(program, instr, dilated, instr->out[0]->tensor.dtype, &result));
    return replace_with_reshape(program, instr, result);
}

Status *restore_dilation(Program *program, const Cancel *cancel) {
    return visit_each(program, cancel, visit, program);
}
