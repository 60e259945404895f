// The layers that multiply matrices or convolve.
#include <stdio.h>

#include "optimizations/layers.h"

// What follows a product

static Value batch_norm(Value x) {
    Shape channels = SHAPE(last_of(x.shape));
    TF_OperationDescription *description =
        begin("FusedBatchNormV3",
              OUTPUTS(x.output, constant(channels, 0, 1.5F).output, constant(channels, 0, 1).output,
                      constant(channels, 0, 1).output, constant(channels, 1, 0.5F).output));
    TF_SetAttrBool(description, "is_training", false);
    return (Value){finish(description), x.shape};
}

static Value split_channels(Value x) {
    if (x.shape.rank == MAX_RANK || last_of(x.shape) % 2)
        return with_rank(x, 1 + below(4));
    Shape shape = with_last(x.shape, 2);
    shape.dims[shape.rank++] = last_of(x.shape) / 2;
    return reshape(x, shape);
}

static Value per_channel(Value x) {
    Shape channels = SHAPE(last_of(x.shape));
    if (x.shape.rank == 4 && count_of(x.shape) > 0 && one_in(2))
        return batch_norm(x);
    if (x.shape.rank > 1 && one_in(3))
        return binary("BiasAdd", x, constant(channels, 0, 1));
    return commuted(ONE_OF(const char *, "Mul", "AddV2", "Sub"), x,
                    constant(one_in(3) ? narrowed(x.shape) : channels, 0, 1.5F));
}

Value epilogue(Value x) {
    for (int i = below(4); i > 0; i--) {
        x = slips() ? keep(x) : x;
        if (one_in(3))
            x = commuted("AddV2", x, operand(x.shape));
        else
            x = one_in(6) ? split_channels(x) : per_channel(x);
    }
    return one_in(3) ? x : any_activation(x);
}

// Matrices

static Value multiply(const char *type, Value a, bool flips_a, Value b, bool flips_b) {
    bool is_plain = strcmp(type, "MatMul") == 0;
    TF_OperationDescription *description = begin(type, OUTPUTS(a.output, b.output));
    TF_SetAttrBool(description, is_plain ? "transpose_a" : "adj_x", flips_a);
    TF_SetAttrBool(description, is_plain ? "transpose_b" : "adj_y", flips_b);
    Shape shape = with_last(a.shape, b.shape.dims[b.shape.rank - 1 - flips_b]);
    shape.dims[shape.rank - 2] = a.shape.dims[a.shape.rank - 2 + flips_a];
    return (Value){finish(description), shape};
}

Value matmul(Value x, int64_t columns) {
    bool flips_x = one_in(10), flips = one_in(4);
    int64_t depth = x.shape.dims[x.shape.rank - 1 - flips_x];
    return multiply(x.shape.rank == 2 ? "MatMul" : "BatchMatMulV2", x, flips_x,
                    weights(flips ? SHAPE(columns, depth) : SHAPE(depth, columns), depth), flips);
}

static Value einsum(const char *equation, Value a, Value b, Shape shape) {
    TF_OperationDescription *description = begin("Einsum", NULL, 0);
    TF_AddInputList(description, OUTPUTS(a.output, b.output));
    set_text(description, "equation", equation);
    return (Value){finish(description), shape};
}

Value dense(Value x) {
    x = with_rank(x, ONE_OF(int, 2, 2, 3, 4));
    x = last_of(x.shape) > 2000 ? fit(x, any_shape(x.shape.rank)) : x;
    int64_t depth = last_of(x.shape), columns = one_in(2) && depth < 300 ? depth : any_size();
    columns = count_of(with_last(x.shape, columns)) > 8 * (int64_t)MAX_ELEMENTS ? 2 : columns;
    if (one_in(5))
        return epilogue(einsum("...a,ab->...b", x, weights(SHAPE(depth, columns), depth),
                               with_last(x.shape, columns)));
    Value y = matmul(x, columns);
    return epilogue(one_in(5) ? commuted("AddV2", y, fit(matmul(x, columns), y.shape)) : y);
}

typedef struct Term {
    char labels[MAX_RANK + 1];
    Shape shape;
} Term;

// Mostly at the end.
static void add_axis(Term *term, char label, int64_t size) {
    int last = term->shape.rank++, place = one_in(4) ? below(last + 1) : last;
    term->labels[last] = term->labels[place];
    term->shape.dims[last] = term->shape.dims[place];
    term->labels[place] = label;
    term->shape.dims[place] = size;
}

Value any_einsum(Value x) {
    x = with_rank(x, 1 + below(4));
    x = one_in(2) ? shuffle_axes(x) : x;
    Term left = {.shape = x.shape}, right = {0}, result = {0};
    int64_t depth = 1;
    for (int i = 0, rows = below(x.shape.rank + 1); i < x.shape.rank; i++) {
        char label = left.labels[i] = (char)('a' + i);
        bool stays = i < rows || one_in(8);
        if (stays)
            add_axis(&result, label, x.shape.dims[i]);
        if (stays ? one_in(4) : !slips())
            add_axis(&right, label, x.shape.dims[i]);
        depth *= stays ? 1 : x.shape.dims[i];
    }
    for (int i = below(3); i > 0 && right.shape.rank < MAX_RANK && result.shape.rank < MAX_RANK;
         i--) {
        int64_t size = 1 + below(5);
        add_axis(&right, (char)('p' + i), size);
        add_axis(&result, (char)('p' + i), size);
    }
    char equation[32];
    snprintf(equation, sizeof equation, "%s,%s->%s", left.labels, right.labels, result.labels);
    Value y = einsum(equation, x, weights(right.shape, depth), result.shape);
    return y.shape.rank == 0 ? y : one_in(2) ? shuffle_axes(y) : epilogue(y);
}

// Attention

static Value weigh(Value scores) {
    scores = commuted("Mul", scores, scalar(0.3F));
    if (one_in(2))
        scores = commuted("AddV2", scores, operand(narrowed(scores.shape)));
    if (one_in(3))
        scores.output = op("SelectV2", OUTPUTS(mask(narrowed(scores.shape)).output, scores.output,
                                               scalar(-1e9F).output));
    scores = unary("Softmax", slips() ? keep(scores) : scores);
    return one_in(4) ? commuted("Mul", scores, operand(narrowed(scores.shape))) : scores;
}

Value attention(Value x) {
    int64_t batch = 1 + below(2), heads = 1 + below(3), depth = ONE_OF(int, 1, 3, 8, 17);
    int64_t queries = ONE_OF(int, 1, 7, 13, 20, 70), width = ONE_OF(int, 1, 4, 8, 19);
    int64_t keys = one_in(2) ? queries : ONE_OF(int, 2, 9, 33, 400);
    Value q = unary("Tanh", fit(x, SHAPE(batch, queries, heads, depth)));
    Value k = unary("Tanh", operand(SHAPE(batch, keys, heads, depth)));
    Value v = operand(SHAPE(batch, keys, heads, width));
    if (one_in(2)) {
        Value scores = einsum("aecd,abcd->acbe", k, q, SHAPE(batch, heads, queries, keys));
        return einsum("acbe,aecd->abcd", weigh(scores), v, SHAPE(batch, queries, heads, width));
    }
    static const int64_t heads_first[] = {0, 2, 1, 3}, keys_last[] = {0, 2, 3, 1};
    bool flips_keys = one_in(2), flips_values = one_in(4);
    Value scores = multiply("BatchMatMulV2", transpose(q, heads_first), false,
                            transpose(k, flips_keys ? heads_first : keys_last), flips_keys);
    v = transpose(v, flips_values ? keys_last : heads_first);
    v = slips() ? fit(v, SHAPE(batch, 1, v.shape.dims[2], v.shape.dims[3])) : v;
    Value y = multiply("BatchMatMulV2", weigh(scores), false, v, flips_values);
    return one_in(4) ? y : transpose(y, heads_first);
}

// Convolutions

static Value pad(Value x, int most) {
    int32_t amounts[4][2] = {0};
    for (int axis = 1; axis <= 2; axis++)
        for (int side = 0; side < 2; side++)
            x.shape.dims[axis] += amounts[axis][side] = below(most + 1);
    TF_Output constant_amounts =
        add_const(sketch.scope->graph, fresh_name(), make_tensor(TF_INT32, amounts, DIMS(4, 2)));
    return (Value){op("Pad", OUTPUTS(x.output, constant_amounts)), x.shape};
}

// A depthwise convolution if `filters` is 0.
static Value convolve_by(Value x, int size, int64_t stride, int64_t filters) {
    int64_t dilation = stride == 1 && slips() ? 2 : 1;
    int64_t reach = (size - 1) * dilation + 1, channels = last_of(x.shape);
    bool is_valid = one_in(2);
    x = is_valid && (size > 1 || slips()) ? pad(x, slips() ? size : size / 2) : x;
    is_valid = is_valid && x.shape.dims[1] >= reach && x.shape.dims[2] >= reach;

    Shape filter = SHAPE(size, size, channels, filters ? filters : 1 + slips());
    int64_t depth = (filters ? channels : 1) * size * size;
    TF_OperationDescription *description = begin(filters ? "Conv2D" : "DepthwiseConv2dNative",
                                                 OUTPUTS(x.output, weights(filter, depth).output));
    set_text(description, "padding", is_valid ? "VALID" : "SAME");
    TF_SetAttrIntList(description, "strides", DIMS(1, stride, stride, 1));
    TF_SetAttrIntList(description, "dilations", DIMS(1, dilation, dilation, 1));
    Shape shape = with_last(x.shape, filters ? filters : channels * last_of(filter));
    for (int axis = 1; axis <= 2; axis++)
        shape.dims[axis] = (shape.dims[axis] - (is_valid ? reach : 1)) / stride + 1;
    return (Value){finish(description), shape};
}

static Value convolve(Value x, int size, int64_t filters) {
    return convolve_by(x, size, size > 1 && one_in(3) ? 2 : 1, filters);
}

static int64_t any_channels(void) {
    return ONE_OF(int, 1, 3, 8, 16, 20, 32, 64);
}

static Value as_image(Value x) {
    bool is_fit = x.shape.rank == 4 && count_of(x.shape) > 0 && last_of(x.shape) <= 64 &&
                  count_of(with_last(x.shape, 1)) <= 2000;
    return is_fit ? x : fit(x, SHAPE(1 + one_in(3), 1 + below(24), 1 + below(24), any_channels()));
}

Value convolution(Value x) {
    x = as_image(x);
    int64_t filters = ONE_OF(int64_t, 0, last_of(x.shape), any_channels());
    return epilogue(convolve(x, ONE_OF(int, 1, 2, 3, 3, 3, 5), filters));
}

// Convolutions, and then two 1x1 ones that skip most of their pixels.
Value downsampling(Value x) {
    for (int i = below(3); i >= 0; i--)
        x = epilogue(convolve(as_image(x), ONE_OF(int, 1, 1, 2, 3), any_channels()));
    x = slips() ? keep(as_image(x)) : as_image(x);
    int64_t stride = ONE_OF(int, 2, 2, 3);
    keep(batch_norm(convolve_by(x, 1, stride + slips(), any_channels())));
    return epilogue(convolve_by(x, 1, stride, any_channels()));
}

// A window of NaNs gives the lowest float, next to which a sum's overflow depends on its order.
static Value bounded(Value pooled) {
    return binary("Maximum", pooled, scalar(-100));
}

Value padded_pool(Value x) {
    int64_t size = 2 + below(2), stride = 1 + below(2);
    x = pad(as_image(x), (int)size - !slips());
    if (x.shape.dims[1] < size || x.shape.dims[2] < size)
        return x;
    bool takes_largest = one_in(2);
    TF_OperationDescription *description =
        begin(takes_largest ? "MaxPool" : "AvgPool", OUTPUTS((slips() ? keep(x) : x).output));
    set_text(description, "padding", "VALID");
    TF_SetAttrIntList(description, "ksize", DIMS(1, size, size, 1));
    TF_SetAttrIntList(description, "strides", DIMS(1, stride, stride, 1));
    for (int axis = 1; axis <= 2; axis++)
        x.shape.dims[axis] = (x.shape.dims[axis] - size) / stride + 1;
    x.output = finish(description);
    return takes_largest ? bounded(x) : x;
}

// A convolution and a depthwise one, and often a 1x1 one with a residual sum.
Value expansion(Value x) {
    Value first = x = as_image(x);
    int size = last_of(x.shape) <= 4 || slips() ? ONE_OF(int, 1, 2, 3, 7) : 1;
    for (int i = 0; i < 2; i++) {
        x = i == 0 ? convolve(x, size, any_channels()) : convolve(x, ONE_OF(int, 3, 5), 0);
        x = batch_norm(x);
        x = one_in(2) ? any_activation(x) : one_in(2) ? leaky_relu(x) : unary("Relu6", x);
        x = slips() ? keep(x) : x;
    }
    if (one_in(3))
        return x;
    x = convolve(x, 1, last_of(first.shape));
    bool fits = x.shape.dims[1] == first.shape.dims[1] && x.shape.dims[2] == first.shape.dims[2];
    return fits && !one_in(3) ? commuted("AddV2", batch_norm(x), first) : epilogue(x);
}

// As TensorFlow writes it, on the phases of the image.
Value dilated(Value x) {
    x = as_image(x);
    int64_t rate = 2 + below(2), size = 1 + below(3), filters = one_in(3) ? 0 : any_channels();
    int32_t paddings[2][2], crops[2][2] = {0};
    Shape shape = with_last(x.shape, filters ? filters : last_of(x.shape));
    for (int i = 0; i < 2; i++) {
        int64_t margin = (size - 1) * rate;
        crops[i][1] = (int32_t)((rate - shape.dims[i + 1] % rate) % rate);
        paddings[i][0] = below((int)margin + 1);
        paddings[i][1] = (int32_t)margin - paddings[i][0] + crops[i][1];
        shape.dims[i + 1] -= crops[i][0] = shape.dims[i + 1] > 1 && slips();
    }
    TF_Graph *own = sketch.scope->graph;
    TF_Output block = integers(DIMS(rate, rate));
    TF_Output margins = add_const(own, fresh_name(), make_tensor(TF_INT32, paddings, DIMS(2, 2)));
    TF_Output phases = op("SpaceToBatchND", OUTPUTS(x.output, block, margins));
    Value filter = weights(SHAPE(size, size, last_of(x.shape), filters ? filters : 1),
                           size * size * (filters ? last_of(x.shape) : 1));
    TF_OperationDescription *description =
        begin(filters ? "Conv2D" : "DepthwiseConv2dNative", OUTPUTS(phases, filter.output));
    set_text(description, "padding", "VALID");
    TF_SetAttrIntList(description, "strides", DIMS(1, 1, 1, 1));
    phases = finish(description);
    margins = add_const(own, fresh_name(), make_tensor(TF_INT32, crops, DIMS(2, 2)));
    return epilogue((Value){op("BatchToSpaceND", OUTPUTS(phases, block, margins)), shape});
}

Value transposed_convolution(Value x) {
    x = as_image(x);
    int64_t stride = count_of(with_last(x.shape, 1)) > 200 ? 1 : 1 + below(3), size = 1 + below(4);
    bool is_valid = one_in(2);
    Shape shape = with_last(x.shape, any_channels());
    for (int axis = 1; axis <= 2; axis++)
        shape.dims[axis] =
            (shape.dims[axis] - 1) * stride + (is_valid ? size : 1) + below((int)stride);
    Value filter =
        weights(SHAPE(size, size, last_of(shape), last_of(x.shape)), size * last_of(x.shape));
    TF_OperationDescription *description =
        begin("Conv2DBackpropInput", OUTPUTS(integers(shape.dims, 4), filter.output, x.output));
    set_text(description, "padding", is_valid ? "VALID" : "SAME");
    TF_SetAttrIntList(description, "strides", DIMS(1, stride, stride, 1));
    return epilogue((Value){finish(description), shape});
}

Value volume_convolution(Value x) {
    x = fit(x, SHAPE(1 + below(2), 1 + below(6), 1 + below(8), 1 + below(8), any_channels()));
    Shape filter = SHAPE(1 + below(3), 3, 1 + below(3), last_of(x.shape), any_channels());
    TF_OperationDescription *description =
        begin("Conv3D", OUTPUTS(x.output, weights(filter, count_of(with_last(filter, 1))).output));
    set_text(description, "padding", "SAME");
    TF_SetAttrIntList(description, "strides", DIMS(1, 1, 1, 1, 1));
    return epilogue((Value){finish(description), with_last(x.shape, last_of(filter))});
}

// Channels first

// It pads so that a stride alone decides the output's size.
static Value slide(TF_OperationDescription *description, Shape shape, int64_t channels) {
    int64_t down = 1 + one_in(4), across = 1 + one_in(4);
    set_text(description, "data_format", "NCHW");
    set_text(description, "padding", "SAME");
    TF_SetAttrIntList(description, "strides", DIMS(1, 1, down, across));
    return (Value){finish(description),
                   SHAPE(shape.dims[0], channels, (shape.dims[2] - 1) / down + 1,
                         (shape.dims[3] - 1) / across + 1)};
}

static Value convolve_planes(Value x) {
    int64_t channels = x.shape.dims[1], height = 1 + below(3), width = 1 + below(3);
    bool is_depthwise = one_in(3);
    int64_t filters = is_depthwise ? 1 : any_channels();
    Value filter = weights(SHAPE(height, width, channels, filters),
                           height * width * (is_depthwise ? 1 : channels));
    return slide(
        begin(is_depthwise ? "DepthwiseConv2dNative" : "Conv2D", OUTPUTS(x.output, filter.output)),
        x.shape, is_depthwise ? channels : filters);
}

static Value enlarge_planes(Value x) {
    Shape shape = SHAPE(x.shape.dims[0], 1 + below(4), 2 * x.shape.dims[2], x.shape.dims[3]);
    Value filter = weights(SHAPE(3, 2, shape.dims[1], x.shape.dims[1]), 6 * x.shape.dims[1]);
    TF_OperationDescription *description =
        begin("Conv2DBackpropInput", OUTPUTS(integers(shape.dims, 4), filter.output, x.output));
    set_text(description, "data_format", "NCHW");
    set_text(description, "padding", "EXPLICIT");
    TF_SetAttrIntList(description, "explicit_paddings", DIMS(0, 0, 0, 0, 1, 0, 0, 1));
    TF_SetAttrIntList(description, "strides", DIMS(1, 1, 2, 1));
    return (Value){finish(description), shape};
}

static Value pool_planes(Value x) {
    bool takes_largest = one_in(2);
    TF_OperationDescription *description =
        begin(takes_largest ? "MaxPool" : "AvgPool", OUTPUTS(x.output));
    TF_SetAttrIntList(description, "ksize", DIMS(1, 1, 2, 3));
    x = slide(description, x.shape, x.shape.dims[1]);
    return takes_largest ? bounded(x) : x;
}

static Value shift_planes(Value x) {
    Shape channels = SHAPE(x.shape.dims[1]);
    TF_Output offset = constant(channels, 0, 1).output, scale = constant(channels, 1, 0.5F).output;
    bool normalizes = one_in(2);
    TF_OperationDescription *description =
        normalizes ? begin("FusedBatchNormV3", OUTPUTS(x.output, scale, offset, offset, scale))
                   : begin("BiasAdd", OUTPUTS(x.output, offset));
    if (normalizes)
        TF_SetAttrBool(description, "is_training", false);
    set_text(description, "data_format", "NCHW");
    return (Value){finish(description), x.shape};
}

Value channels_first(Value x) {
    static Value (*const layers[])(Value) = {
        convolve_planes, enlarge_planes, pool_planes, shift_planes, shift_planes, in_any_order,
    };
    x = convolve_planes(transpose(as_image(x), (const int64_t[]){0, 3, 1, 2}));
    for (int i = below(5); i >= 0 && count_of(x.shape) < MAX_ELEMENTS; i--)
        x = layers[below(COUNT_OF(layers))](slips() ? keep(x) : x);
    return x;
}
