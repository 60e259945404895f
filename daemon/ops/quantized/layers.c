// Eight-bit graphs: the ops that have an ordinary twin. The twin runs on the codes as doubles, in
// which every sum is exact.
#include <math.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/evaluate.h"
#include "ops/nn/window.h"
#include "ops/quantized/codes.h"

// What a row has for `data`.
typedef struct Twin {
    const char *name;
    int operands; // the inputs before the ranges; 0 for a concatenation
} Twin;

static int operand_count(const Op *op, int input_count) {
    const Twin *twin = op->data;
    return twin->operands ? twin->operands : 1 + input_count / 3;
}

static const Op *twin_of(const Op *op) {
    return op_find(((const Twin *)op->data)->name);
}

static Status *infer_like_twin(Inference *inference) {
    Inference inner = *inference;
    inner.op = twin_of(inference->op);
    inner.in_count = operand_count(inference->op, inference->in_count);
    inner.out_count = 1;
    for (int i = inner.in_count; i < inference->in_count; i++)
        TRY(expect_scalar_or_single(inference, i, "the end of a range"));
    inference->out[1]->shape = inference->out[2]->shape = shape_scalar();
    return inner.op->infer(&inner);
}

static Status *evaluate_twin(const Call *call, const Tensor *const *in, Tensor *ret) {
    return op_evaluate(twin_of(call->op), call->name, call->attrs, in,
                       operand_count(call->op, call->in_count), &ret, 1, NULL, call->host);
}

// Sets the outputs. An average is rounded down; the rest are whole already.
static Status *finish(Call *call, const Tensor *const *in, Range range) {
    CLEANUP(tensor_done) Tensor result = {DT_DOUBLE};
    TRY(evaluate_twin(call, in, &result));
    TRY(call_allocate(call, 0, &result.shape));
    const double *values = result.data;
    for (int64_t i = 0, count = tensor_count(&result); i < count; i++) {
        double whole = fmin(fmax(floor(values[i] + 0x1p-20), -0x1p62), 0x1p62);
        tensor_set_int(call->out[0], i, (int64_t)whole);
    }
    range_output(call, range);
    return NULL;
}

// The codes as doubles: first + code * step.
static Status *spread(const Tensor *codes, int64_t first, int64_t step, Tensor *ret) {
    TRY(tensor_new(DT_DOUBLE, &codes->shape, ret));
    double *values = ret->data;
    for (int64_t i = 0, count = tensor_count(codes); i < count; i++)
        values[i] = (double)(first + tensor_int(codes, i) * step);
    return NULL;
}

static Status *run_unary(Call *call) {
    Range range = {0};
    CLEANUP(tensor_done) Tensor values = {0};
    TRY(range_input(call, call->in[0], call->in_count - 2, call->in_count - 1, &range));
    TRY(spread(call->in[0], 0, 1, &values));
    return finish(call, (const Tensor *[]){&values, call->in[1]}, range);
}

// The two operands of an op that gives 32-bit codes.
typedef struct Pair {
    Range ranges[2];
    Tensor values[2];
} Pair;

static void pair_done(Pair *pair) {
    tensor_done(&pair->values[0]);
    tensor_done(&pair->values[1]);
}

static Status *read_pair(const Call *call, Pair *pair) {
    for (int i = 0; i < 2; i++) {
        if (dtype_size(call->in[i]->dtype) != 1)
            return unsupported_dtype(call->in[i]->dtype);
        TRY(range_input(call, call->in[i], 2 + 2 * i, 3 + 2 * i, &pair->ranges[i]));
    }
    return call->out[0]->dtype == DT_QINT32 ? NULL : unsupported_dtype(call->out[0]->dtype);
}

static Status *finish_pair(Call *call, const Pair *pair, float limit) {
    return finish(call, (const Tensor *[]){&pair->values[0], &pair->values[1]},
                  (Range){DT_QINT32, -limit, limit});
}

static Status *run_product(Call *call) {
    CLEANUP(pair_done) Pair pair = {0};
    TRY(read_pair(call, &pair));
    float step = 1;
    for (int i = 0; i < 2; i++) {
        Range range = pair.ranges[i];
        TRY(spread(call->in[i], -code_nearest(range, 0), 1, &pair.values[i]));
        step *= (range.max - range.min) / UINT8_MAX;
    }
    return finish_pair(call, &pair, step * 0x1p31F);
}

// Where the windows leave out the end of an axis, TensorFlow's kernel may shift them.
static Status *run_convolution(Call *call) {
    if (tensor_count(call->in[0]) == 0 || tensor_count(call->in[1]) == 0)
        return status_invalid("the input or the filter is empty");
    Window window;
    WindowList strides;
    TRY(window_init(&window, call->attrs, 2, &call->in[0]->shape, 1));
    TRY(window_list_attr(&window, call->attrs, "strides", &strides));
    for (int i = 0; i < 2; i++) {
        int64_t covered = (call->out[0]->shape.dims[1 + i] - 1) * strides.axes[HEIGHT + i] +
                          call->in[1]->shape.dims[i];
        if (window.axes[HEIGHT + i].input - covered > (window.padding == PADDING_VALID ? 2 : 1))
            return status_unimplemented("the strides leave too much of the input unread");
    }
    return run_product(call);
}

static float largest_magnitude(const Pair *pair) {
    const Range *ranges = pair->ranges;
    return fmaxf(fmaxf(ranges[0].max, -ranges[0].min), fmaxf(ranges[1].max, -ranges[1].min));
}

static Status *run_add(Call *call) {
    CLEANUP(pair_done) Pair pair = {0};
    TRY(read_pair(call, &pair));
    float limit = largest_magnitude(&pair) * 0x1p14F;
    Range sum = {DT_QINT32, -limit, limit};
    int scalar = tensor_count(call->in[0]) == 1 ? 0 : tensor_count(call->in[1]) == 1 ? 1 : -1;
    for (int i = 0; i < 2; i++) {
        int64_t origin = i == scalar ? tensor_int(call->in[i], 0) : 0;
        int64_t first = code_nearest(sum, code_value(pair.ranges[i], origin));
        int64_t step = i == scalar ? 0 : code_nearest(sum, code_value(pair.ranges[i], 1)) - first;
        TRY(spread(call->in[i], first, step, &pair.values[i]));
    }
    return finish_pair(call, &pair, limit);
}

// The codes as doubles, in another range.
static Status *translate(const Tensor *codes, Range from, Range to, int64_t offset, Tensor *ret) {
    TRY(spread(codes, 0, 1, ret));
    double *values = ret->data;
    bool is_same = from.dtype == to.dtype && from.min == to.min && from.max == to.max;
    for (int64_t i = 0, count = tensor_count(codes); i < count && !is_same; i++)
        values[i] = (double)(code_translate(from, to, (int64_t)values[i]) + offset);
    return NULL;
}

static Status *run_bias_add(Call *call) {
    CLEANUP(pair_done) Pair pair = {0};
    TRY(read_pair(call, &pair));
    float limit = largest_magnitude(&pair) * 0x1p17F;
    Range sum = {DT_QINT32, -limit, limit};
    for (int i = 0; i < 2; i++)
        TRY(translate(call->in[i], pair.ranges[i], sum, i * code_nearest(sum, 0), &pair.values[i]));
    return finish_pair(call, &pair, limit);
}

typedef struct Parts {
    Tensor *values;
    int count;
} Parts;

static void parts_done(Parts *parts) {
    for (int i = 0; parts->values && i < parts->count; i++)
        tensor_done(&parts->values[i]);
    free(parts->values);
}

static Status *part_range(const Call *call, int i, Range *ret) {
    int count = call->in_count / 3;
    return range_input(call, call->in[1 + i], 1 + count + i, 1 + 2 * count + i, ret);
}

static Status *joint_range(const Call *call, Range *ret) {
    *ret = (Range){call->out[0]->dtype, 0, -INFINITY};
    for (int i = 0; i < call->in_count / 3; i++) {
        Range part = {0};
        TRY(part_range(call, i, &part));
        *ret = (Range){part.dtype, fminf(ret->min, part.min), fmaxf(ret->max, part.max)};
    }
    if (code_lowest(ret->dtype) < 0) {
        ret->max = fmaxf(-ret->min, fabsf(ret->max));
        ret->min = -ret->max;
    }
    return NULL;
}

static Status *run_concat(Call *call) {
    int count = call->in_count / 3;
    CLEANUP(parts_done) Parts parts = {calloc((size_t)count, sizeof(Tensor)), count};
    AUTO_FREE const Tensor **in = (const Tensor **)calloc((size_t)count + 1, sizeof(Tensor *));
    if (!parts.values || !in)
        return status_no_memory();
    Range joint, part = {0};
    TRY(joint_range(call, &joint));
    in[0] = call->in[0];
    for (int i = 0; i < count; i++) {
        TRY(part_range(call, i, &part));
        TRY(translate(call->in[1 + i], part, joint, 0, &parts.values[i]));
        in[1 + i] = &parts.values[i];
    }
    return finish(call, in, joint);
}

#define TWIN(name, operands, run)                                                                  \
    {                                                                                              \
        "Quantized" name, infer_like_twin, run, 0, &(const Twin) {                                 \
            name, operands                                                                         \
        }                                                                                          \
    }

const Op quantized_layer_ops[] = {
    TWIN("Add", 2, run_add),
    TWIN("AvgPool", 1, run_unary),
    TWIN("BiasAdd", 2, run_bias_add),
    TWIN("Concat", 0, run_concat),
    TWIN("Conv2D", 2, run_convolution),
    TWIN("MatMul", 2, run_product),
    TWIN("MaxPool", 1, run_unary),
    TWIN("Mul", 2, run_product),
    TWIN("Reshape", 2, run_unary),
    {0},
};
