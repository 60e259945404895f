// The layers that work element by element, along rows, or only move data; and the choice of one.
#include "optimizations/layers.h"

#include <math.h>

enum {
    MAX_NESTING = 2
};

// Activations

static Value roughly(double number) {
    return scalar((float)(slips() ? number * 1.25 : number));
}

static Value times(Value x, double number) {
    return one_in(3) ? binary("RealDiv", x, roughly(1 / number))
                     : commuted("Mul", x, roughly(number));
}

// x * gate * factor, in any order.
static Value gated(Value x, Value gate, double factor) {
    x = slips() ? unary("Abs", x) : x;
    gate = one_in(6) ? keep(gate) : gate;
    switch (below(3)) {
    case 0:
        return commuted("Mul", times(x, factor), gate);
    case 1:
        return commuted("Mul", x, times(gate, factor));
    default:
        return times(commuted("Mul", x, gate), factor);
    }
}

static Value gelu_with_tanh(Value x) {
    Value cube = one_in(2) ? binary("Pow", x, scalar(3)) : commuted("Mul", unary("Square", x), x);
    Value argument = times(commuted("AddV2", x, times(cube, 0.044715)), sqrt(2 / M_PI));
    return gated(x, commuted("AddV2", unary("Tanh", argument), roughly(1)), 0.5);
}

Value leaky_relu(Value x) {
    TF_OperationDescription *description = begin("LeakyRelu", OUTPUTS(x.output));
    TF_SetAttrFloat(description, "alpha", slips() ? -1.5F : ONE_OF(float, 0.1F, 0.3F));
    return (Value){finish(description), x.shape};
}

static Value prelu(Value x) {
    TF_Output is_above = op(slips() ? "GreaterEqual" : "Greater",
                            OUTPUTS(x.output, scalar(slips() ? 0.5F : 0).output));
    Value below_zero = commuted("Mul", slips() ? unary("Tanh", x) : x, operand(narrowed(x.shape)));
    const char *type = one_in(2) ? "Select" : "SelectV2";
    return (Value){op(type, OUTPUTS(is_above, x.output, below_zero.output)), x.shape};
}

Value any_activation(Value x) {
    switch (below(12)) {
    case 0:
        return gated(x, commuted("AddV2", unary("Erf", times(x, M_SQRT1_2)), roughly(1)), 0.5);
    case 1:
        return gated(x, unary("Erfc", times(unary("Neg", x), M_SQRT1_2)), 0.5);
    case 2:
        return gelu_with_tanh(x);
    case 3:
        return gated(x, unary("Sigmoid", x), 1);
    case 4:
        return gated(x, unary("Relu6", commuted("AddV2", x, roughly(3))), 1.0 / 6);
    case 5:
        return one_in(2) ? leaky_relu(x) : prelu(x);
    default:
        return unary(ONE_OF(const char *, "Relu", "Relu", "Relu6", "Elu", "Sigmoid", "Tanh", "Selu",
                            "Softplus", "Softsign", "Neg"),
                     x);
    }
}

// Element by element

static Value arithmetic(Value x) {
    Shape shape = x.shape;
    for (int i = 0; i < shape.rank; i++)
        if (shape.dims[i] == 1 && one_in(3))
            shape.dims[i] = 3;
    Value other = operand(one_in(2) ? x.shape : narrowed(shape));
    if (one_in(4))
        return commuted("Mul", x, unary("Tanh", other));
    if (one_in(8))
        return binary("RealDiv", x, binary("AddV2", unary("Abs", other), scalar(1)));
    return commuted(ONE_OF(const char *, "AddV2", "Add", "Sub", "Maximum", "Minimum"), x, other);
}

static Value selection(Value x) {
    if (one_in(4)) {
        Value bools = mask(narrowed(x.shape));
        TF_OperationDescription *cast = begin("Cast", OUTPUTS(bools.output));
        TF_SetAttrType(cast, "DstT", TF_FLOAT);
        return commuted("Mul", x, (Value){finish(cast), bools.shape});
    }
    if (one_in(6))
        return (Value){
            op("ClipByValue", OUTPUTS(x.output, scalar(-0.5F).output,
                                      constant(one_in(2) ? x.shape : (Shape){0}, 1, 1).output)),
            x.shape};
    bool is_old = one_in(3);
    Shape rows = shape_from(x.shape.dims, one_in(2) && x.shape.rank > 0 ? 1 : x.shape.rank);
    TF_Output bools = mask(is_old ? rows : narrowed(x.shape)).output;
    TF_Output ways[] = {x.output, operand(is_old ? x.shape : narrowed(x.shape)).output};
    int first = below(2);
    return (Value){op(is_old ? "Select" : "SelectV2", OUTPUTS(bools, ways[first], ways[!first])),
                   x.shape};
}

static Value long_chain(Value x) {
    for (int i = below(30); i >= 0; i--) {
        x = one_in(3) ? unary("Tanh", x) : one_in(6) ? selection(x) : arithmetic(x);
        if (count_of(x.shape) > MAX_ELEMENTS)
            break;
        x = one_in(4) ? keep(x) : x;
    }
    return x;
}

// Along rows

static Value reduce(const char *type, Value x, int axis) {
    TF_OperationDescription *description =
        begin(type, OUTPUTS(x.output, integer(one_in(2) ? axis : axis - x.shape.rank)));
    TF_SetAttrBool(description, "keep_dims", true);
    x.shape.dims[axis] = 1;
    return (Value){finish(description), x.shape};
}

static Value group_normalization(Value x) {
    x = fit(x, SHAPE(1 + below(3), 12 + below(30), 1 + below(8), 1 + below(5)));
    Value mean = reduce("Mean", reduce("Mean", x, 1), 3);
    Value variance = reduce("Mean", reduce("Mean", commuted("SquaredDifference", x, mean), 3), 1);
    return commuted("Mul", binary("Sub", x, mean),
                    unary("Rsqrt", binary("AddV2", variance, scalar(1))));
}

static Value along_rows(Value x) {
    x = x.shape.rank > 0 ? x : with_rank(x, 2);
    int axis = slips() ? 0 : x.shape.rank - 1;
    if (one_in(3))
        return unary("Softmax", x);
    if (one_in(2)) {
        Value sums =
            binary("Mul", reduce("Sum", x, axis), scalar(1 / ((float)x.shape.dims[axis] + 1)));
        sums = one_in(2) ? keep(sums) : arithmetic(sums);
        return count_of(sums.shape) * x.shape.dims[axis] == count_of(x.shape) && !one_in(4)
                   ? commuted("Sub", x, sums)
                   : sums;
    }
    Value mean = reduce("Mean", x, axis);
    Value variance = reduce("Mean", binary("SquaredDifference", x, mean), axis);
    Value factor = unary("Rsqrt", commuted("AddV2", variance, scalar(0.1F)));
    keep(ONE_OF(Value, mean, variance, factor));
    return commuted("Mul", binary("Sub", x, mean), factor);
}

// As Keras 2 spells it.
static Value layer_normalization(Value x) {
    x = x.shape.rank > 1 ? x : with_rank(x, 3);
    if (count_of(x.shape) == 0)
        return x;
    int64_t rows = count_of(x.shape) / last_of(x.shape);
    TF_Output none = constant(SHAPE(0), 0, 0).output;
    TF_OperationDescription *description =
        begin("FusedBatchNormV3",
              OUTPUTS(reshape(x, SHAPE(1, rows, last_of(x.shape), 1)).output,
                      constant(SHAPE(rows), 1, slips() ? 0.5F : 0).output,
                      constant(SHAPE(rows), 0, slips() ? 0.5F : 0).output, none, none));
    set_text(description, "data_format", "NCHW");
    TF_SetAttrFloat(description, "epsilon", 0.1F);
    return reshape((Value){finish(description)}, x.shape);
}

// Moving data

static void draw_permutation(int rank, int64_t *permutation) {
    for (int i = 0; i < rank; i++) {
        int other = below(i + 1);
        permutation[i] = permutation[other];
        permutation[other] = i;
    }
}

Value shuffle_axes(Value x) {
    int64_t permutation[MAX_RANK] = {0};
    draw_permutation(x.shape.rank, permutation);
    return transpose(x, permutation);
}

Value concatenate(Value a, Value b, int axis) {
    TF_Output number = integer(axis);
    TF_OperationDescription *description = begin("ConcatV2", NULL, 0);
    TF_AddInputList(description, OUTPUTS(a.output, b.output));
    TF_AddInput(description, number);
    a.shape.dims[axis] += b.shape.dims[axis];
    return (Value){finish(description), a.shape};
}

static Value strided_slice(Value x) {
    int64_t first[MAX_RANK], end[MAX_RANK], steps[MAX_RANK];
    for (int i = 0; i < x.shape.rank; i++) {
        int64_t size = x.shape.dims[i], skipped = size > 1 && one_in(3), kept = size - skipped;
        steps[i] = one_in(4) ? ONE_OF(int, -1, 2) : 1;
        first[i] = steps[i] > 0 ? skipped : -1 - skipped;
        end[i] = steps[i] > 0 ? size : -1 - size;
        x.shape.dims[i] = steps[i] == 2 ? (kept + 1) / 2 : kept;
    }
    int rank = x.shape.rank;
    x.output = op("StridedSlice", OUTPUTS(x.output, integers(first, rank), integers(end, rank),
                                          integers(steps, rank)));
    return x;
}

// As the gates of a recurrent cell are.
static Value split_and_combine(Value x) {
    int axis = one_in(2) ? x.shape.rank - 1 : below(x.shape.rank);
    if (x.shape.dims[axis] % 2)
        x = concatenate(x, operand(x.shape), axis);
    x.shape.dims[axis] /= 2;
    TF_OperationDescription *description =
        one_in(2) ? begin("Split", OUTPUTS(integer(axis), x.output))
                  : begin("SplitV", OUTPUTS(x.output, integers(DIMS(-1, x.shape.dims[axis])),
                                            integer(axis - x.shape.rank)));
    TF_SetAttrInt(description, "num_split", 2);
    TF_Operation *split = finish(description).oper;
    return commuted("Mul", unary("Sigmoid", (Value){{split, 0}, x.shape}),
                    keep((Value){{split, 1}, x.shape}));
}

// The same value, of which the planner knows no size, or all but the first.
static Value hide_shape(Value x) {
    if (one_in(2)) {
        x.output = op("Reshape", OUTPUTS(x.output, hidden(integers(x.shape.dims, x.shape.rank))));
        return x;
    }
    TF_Output rows = op("Range", OUTPUTS(sketch.scope->zero, integer(x.shape.dims[0]), integer(1)));
    return (Value){op("GatherV2", OUTPUTS(x.output, rows, integer(0))), x.shape};
}

static Value movement(Value x) {
    x = x.shape.rank > 0 ? x : with_rank(x, 1 + below(3));
    switch (below(10)) {
    case 0:
        return shuffle_axes(shuffle_axes(x));
    case 1:
        return shuffle_axes(x);
    case 2:
    case 3:
        return arithmetic(strided_slice(x));
    case 4:
    case 5:
        return split_and_combine(x);
    case 6:
        return hide_shape(x);
    default:
        return with_rank(x, below(MAX_RANK + 1));
    }
}

static Value stack(Value a, Value b, int axis) {
    TF_OperationDescription *description = begin("Pack", NULL, 0);
    TF_AddInputList(description, OUTPUTS(a.output, b.output));
    TF_SetAttrInt(description, "axis", axis);
    Shape shape = {a.shape.rank + 1};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = i == axis ? 2 : a.shape.dims[i - (i > axis)];
    return (Value){finish(description), shape};
}

static Value part_of_join(Value x) {
    switch (below(6)) {
    case 0:
        return operand(x.shape);
    case 1:
        return keep(unary("Sigmoid", x));
    case 2:
        return fit(dense(x), x.shape);
    case 3:
        return reshape(unary("Tanh", reshape(x, SHAPE(count_of(x.shape)))), x.shape);
    default:
        return fit(any_activation(x), x.shape);
    }
}

// Parts of whole cache lines, end to end, and then an op that may overwrite them.
static Value joined(Value x) {
    x = fit(x, SHAPE(slips() ? 2 : 1, 1 + below(3), slips() ? 12 : 16));
    Value first = part_of_join(x), whole = first;
    for (int i = below(3); i >= 0; i--) {
        Value part = slips() ? first : part_of_join(x);
        whole = one_in(2) ? concatenate(whole, part, 1) : concatenate(part, whole, 1);
    }
    if (one_in(2))
        whole = stack(whole, part_of_join(fit(x, whole.shape)), below(slips() ? 4 : 2));
    whole = unary("Tanh", whole);
    return one_in(4) ? binary("AddV2", whole, fit(first, whole.shape)) : whole;
}

// Between transposes

static Value padded(Value x) {
    int32_t amounts[MAX_RANK][2] = {0};
    int axis = below(x.shape.rank);
    x.shape.dims[axis] += amounts[axis][below(2)] = 1 + below(2);
    TF_Output pairs = add_const(sketch.scope->graph, fresh_name(),
                                make_tensor(TF_INT32, amounts, DIMS(x.shape.rank, 2)));
    return (Value){op("Pad", OUTPUTS(x.output, pairs)), x.shape};
}

// The axis is dropped, and then comes back by broadcasting if it is the first.
static Value less_its_peak(Value x) {
    int axis = one_in(2) ? 0 : below(x.shape.rank);
    Value peak = {op("Max", OUTPUTS(x.output, integer(axis))), {x.shape.rank - 1}};
    for (int i = 0; i < peak.shape.rank; i++)
        peak.shape.dims[i] = x.shape.dims[i + (i >= axis)];
    peak = keep(unary("Tanh", one_in(2) ? shuffle_axes(shuffle_axes(peak)) : peak));
    return binary("Sub", x, fit(peak, shape_from(x.shape.dims + 1, peak.shape.rank)));
}

Value in_any_order(Value x) {
    switch (below(9)) {
    case 0:
        return padded(x);
    case 1:
        return strided_slice(x);
    case 2:
        return split_and_combine(x);
    case 3:
        return concatenate(x, unary("Tanh", x), below(x.shape.rank));
    case 4:
        return binary("Sub", x, reduce("Mean", x, below(x.shape.rank)));
    case 5:
        return less_its_peak(x);
    case 6:
        return selection(x);
    case 7:
        return one_in(3) ? binary("BiasAdd", x, operand(SHAPE(last_of(x.shape))))
                         : commuted("AddV2", x, operand(narrowed(x.shape)));
    default:
        return any_activation(x);
    }
}

static Value between_transposes(Value x) {
    x = fit(x, any_shape(2 + below(3)));
    if (count_of(x.shape) == 0)
        return x;
    int64_t there[MAX_RANK] = {0}, back[MAX_RANK] = {0};
    draw_permutation(x.shape.rank, there);
    for (int i = 0; i < x.shape.rank; i++)
        back[there[i]] = i;
    Value y = transpose(x, there);
    if (one_in(3))
        y = commuted("AddV2", y, transpose(operand(x.shape), there));
    for (int i = below(4); i >= 0 && count_of(y.shape) < MAX_ELEMENTS; i--)
        y = in_any_order(slips() ? keep(y) : y);
    return one_in(5) ? shuffle_axes(y) : transpose(y, back);
}

// In parts

// A batch large enough to be split. A sample of every item goes on.
static Value large_batch(Value x) {
    Shape shape = ONE_OF(Shape, SHAPE(4099, 17), SHAPE(263, 263), SHAPE(47, 47, 47),
                         SHAPE(64, 9, 8, 16), SHAPE(16, 65, 64));
    Value y = commuted("AddV2", fit(x, shape), feed(shape));
    for (int i = 2 + below(8); i > 0 && y.shape.rank > 1 && count_of(y.shape) > 0; i--) {
        y = one_in(3) ? along_rows(y) : one_in(3) ? dense(y) : in_any_order(y);
        if (count_of(y.shape) > 4 * count_of(shape))
            break;
        y = slips() ? keep(y) : y;
    }
    int64_t count = count_of(y.shape), step = 13;
    y.output = op("StridedSlice", OUTPUTS(reshape(y, SHAPE(count)).output, integers(DIMS(0)),
                                          integers(DIMS(count)), integers(DIMS(step))));
    y.shape = SHAPE((count + step - 1) / step);
    return y;
}

// Choosing

// Twice the same, but for slips or an attribute.
static Value twins(Value x) {
    if (one_in(4))
        return binary("AddV2", leaky_relu(x), leaky_relu(x));
    Value (*layer)(Value) = one_in(2) ? any_activation : one_in(2) ? along_rows : dense;
    uint64_t choices = sketch.choices;
    Value first = layer(x);
    sketch.choices = choices;
    return binary("AddV2", first, fit(layer(x), first.shape));
}

Value any_layers(Value x, int most) {
    static Value (*const layers[])(Value) = {
        any_activation,
        arithmetic,
        arithmetic,
        selection,
        long_chain,
        along_rows,
        along_rows,
        movement,
        movement,
        movement,
        twins,
        layer_normalization,
        dense,
        dense,
        attention,
        convolution,
        expansion,
        any_einsum,
        downsampling,
        joined,
        between_transposes,
        channels_first,
        dilated,
        volume_convolution,
        padded_pool,
        group_normalization,
        transposed_convolution,
        large_batch,
        loop_pair,
    };
    for (int i = below(most); i >= 0; i--) {
        if (sketch.scope->depth < MAX_NESTING && one_in(5))
            x = one_in(4) ? conditional(x) : loop(x);
        else
            x = layers[below(COUNT_OF(layers))](x);
        x = keep(count_of(x.shape) > MAX_ELEMENTS ? fit(x, any_shape(x.shape.rank)) : x);
    }
    return x;
}
