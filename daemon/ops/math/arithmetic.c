// Arithmetic on two or more tensors.
#include "base/half.h"
#include "base/util.h"
#include "ops/adapters.h"
#include "ops/array/operands.h"
#include "ops/list/sum.h"
#include "ops/math/complex_functions.h"
#include "ops/math/loops.h"
#include "ops/op.h"

static const char DIVISION_BY_ZERO[] = "integer division by zero";

// A binary loop that stops with `fault` at operands for which `is_wrong` holds.
#define CHECKED(name, is_wrong, fault, expression)                                                 \
    LOOP(NAME(name), EACH_ELEMENT(T, T x = STEPPED(T, 0); T y = STEPPED(T, 1);                     \
                                  if (is_wrong) return (fault), expression))

// A quotient that is about to lose its fraction must first have the precision of its own type.
static double rounded_as(DType dtype, double x) {
    if (dtype == DT_HALF)
        return half_to_float(half_from_float((float)x));
    return dtype == DT_BFLOAT16 ? bfloat16_to_float(bfloat16_from_float((float)x)) : x;
}

#define TEMPLATE "ops/math/arithmetic.inc"
#include "ops/math/each_type.inc"

static const Formula addition = {{NUMBERS(add)}};

static Status *concatenate(const TString *x, const TString *y, TString *ret) {
    char *data = NULL;
    TRY(tstring_allocate(ret, x->size + y->size, &data));
    if (x->size)
        memcpy(data, x->data, x->size);
    if (y->size)
        memcpy(data + x->size, y->data, y->size);
    return NULL;
}

static Status *add_strings(Call *call) {
    const TString *x = call->in[0]->data, *y = call->in[1]->data;
    TString *out = call->out[0]->data;
    Broadcast walk;
    broadcast_init(&walk, &call->out[0]->shape, (Shape[]){call->in[0]->shape, call->in[1]->shape},
                   2);
    Row row;
    for (row_first(&walk, 0, walk.count, &row); row.length; row_next(&walk, walk.count, &row)) {
        for (int64_t i = 0; i < row.length; i++) {
            CLEANUP(tstring_done) TString sum = {0};
            TRY(concatenate(&x[row.in[0] + i * walk.strides[0][0]],
                            &y[row.in[1] + i * walk.strides[0][1]], &sum));
            tstring_share(&out[row.out + i], &sum);
        }
    }
    return NULL;
}

static Status *prepare_add(Preparation *preparation) {
    return preparation->in[0]->dtype == DT_STRING ? NULL : elementwise_prepare(preparation);
}

static Status *run_add(Call *call) {
    if (call->in[0]->dtype != DT_STRING)
        return elementwise_run(call);
    return tensor_count(call->out[0]) ? add_strings(call) : NULL;
}

static Status *infer_accumulate_n(Inference *inference) {
    inference->out[0]->shape = *attr_shape(inference->attrs, "shape");
    return infer_all_alike(inference);
}

static Status *infer_add_n(Inference *inference) {
    if (inference->in_hints && inference->in[0]->dtype == DT_VARIANT)
        inference->out_hints[0] = *inference->in_hints[0];
    return infer_all_alike(inference);
}

static Status *prepare_add_n(Preparation *preparation) {
    const Tensor *first = preparation->in[0];
    if (first->dtype == DT_VARIANT)
        return NULL;
    return elementwise_init(preparation->state, &addition, first->dtype,
                            (Shape[]){first->shape, first->shape}, 2, &first->shape);
}

static Status *run_add_n(Call *call) {
    const Tensor *sum = call->in[0];
    if (sum->dtype == DT_VARIANT)
        return variants_add(call);
    if (call->in_count == 1)
        memcpy(call->out[0]->data, sum->data, tensor_bytes(sum));
    for (int i = 1; i < call->in_count; i++, sum = call->out[0])
        TRY(elementwise_apply(call->state, call, (const Tensor *[]){sum, call->in[i]}));
    return NULL;
}

// The element of the same triple that lies `distance` further on, going round.
static int64_t turned(int64_t i, int64_t distance) {
    return i - i % 3 + (i + distance) % 3;
}

#define CROSS_LOOP(name, T)                                                                        \
    LOOP(name, EACH_ELEMENT(T, int64_t j = turned(i, 1);                                           \
                            int64_t k = turned(i, 2), OPERAND(T, 0, j) * OPERAND(T, 1, k) -        \
                                                          OPERAND(T, 0, k) * OPERAND(T, 1, j)))

// clang-format off
CROSS_LOOP(cross_float, float)
CROSS_LOOP(cross_double, double)
CROSS_LOOP(cross_int64, int64_t)
// clang-format on

static Status *infer_cross(Inference *inference) {
    Shape *output = &inference->out[0]->shape;
    TRY(infer_all_alike(inference));
    TRY(shape_check_min_rank(output, 1));
    int64_t last = shape_dim(output, -1);
    if (last != UNKNOWN && last != 3)
        return status_new(at_graph_time(inference) ? CODE_INVALID_ARGUMENT
                                                   : CODE_FAILED_PRECONDITION,
                          "the last dimension of %s is not 3", shape_text(output).text);
    return NULL;
}

static Status *cross_widened(Call *call) {
    Span span = {call->out[0]->data,
                 {call->in[0]->data, call->in[1]->data},
                 .count = tensor_count(call->out[0])};
    DType dtype = call->out[0]->dtype;
    (dtype == DT_FLOAT ? cross_float : dtype == DT_DOUBLE ? cross_double : cross_int64)(&span);
    return NULL;
}

static Status *run_cross(Call *call) {
    return call_widened(call, 0, cross_widened);
}

static int channel_axis(const Attrs *attrs, int rank) {
    return streq(attr_string(attrs, "data_format"), "NCHW") ? 1 : rank - 1;
}

static Status *infer_bias_add(Inference *inference) {
    Shape *output = &inference->out[0]->shape, bias;
    *output = inference->in[0]->shape;
    // TensorFlow runs NCHW on a matrix, but does not let a graph declare one.
    bool is_nchw = streq(attr_string(inference->attrs, "data_format"), "NCHW");
    TRY(shape_check_min_rank(output, is_nchw && inference->in_hints ? 3 : 2));
    TRY(shape_with_rank(&inference->in[1]->shape, 1, &bias));
    if (output->rank == UNKNOWN)
        return NULL;
    int64_t *channels = &output->dims[channel_axis(inference->attrs, output->rank)];
    return status_prefix(dim_merge(*channels, bias.dims[0], channels),
                         "the bias needs one value for each channel");
}

static Status *prepare_bias_add(Preparation *preparation) {
    const Tensor *value = preparation->in[0];
    Shape shapes[] = {value->shape, preparation->in[1]->shape};
    int rank = value->shape.rank;
    for (int axis = channel_axis(preparation->attrs, rank) + 1; axis < rank; axis++)
        TRY(shape_append(&shapes[1], 1));
    return elementwise_init(preparation->state, &addition, value->dtype, shapes, 2, &value->shape);
}

enum {
    FLAGS = OP_PLAIN_READS | OP_IN_PLACE
};

// clang-format off
const Op arithmetic_ops[] = {
    {"Add", infer_broadcast, run_add, FLAGS, &addition, prepare_add, sizeof(Elementwise)},
    {"AddN", infer_add_n, run_add_n, OP_PLAIN_READS, NULL, prepare_add_n, sizeof(Elementwise)},
    {"AccumulateNV2", infer_accumulate_n, run_add_n, OP_PLAIN_READS, NULL, prepare_add_n,
     sizeof(Elementwise)},
    {"BiasAdd", infer_bias_add, elementwise_run, FLAGS, NULL, prepare_bias_add,
     sizeof(Elementwise)},
    {"BiasAddV1", infer_bias_add, elementwise_run, FLAGS, NULL, prepare_bias_add,
     sizeof(Elementwise)},
    {"Cross", infer_cross, run_cross, OP_PLAIN_READS},
    BINARY_OP("AddV2", {NUMBERS(add)}),
    BINARY_OP("Atan2", {FLOATS(atan2)}, .cost = 40),
    BINARY_OP("Div", {NUMBERS(divide)}),
    BINARY_OP("DivNoNan", {INEXACT(divide_no_nan)}),
    BINARY_OP("FloorDiv", {REALS(floor_divide)}, .cost = 8),
    BINARY_OP("FloorMod", {REALS(floor_mod)}, .cost = 20),
    BINARY_OP("Maximum", {REALS(maximum)}),
    BINARY_OP("Minimum", {REALS(minimum)}),
    BINARY_OP("Mod", {REALS(truncate_mod)}, .cost = 20),
    BINARY_OP("Mul", {NUMBERS(multiply)}),
    BINARY_OP("MulNoNan", {INEXACT(multiply_no_nan)}),
    BINARY_OP("NextAfter", {FLOATS(next_after)}, .cost = 8),
    BINARY_OP("Pow", {NUMBERS(power)}, .cost = 8),
    BINARY_OP("RealDiv", {NUMBERS(divide)}),
    BINARY_OP("SquaredDifference", {NUMBERS(squared_difference)}),
    BINARY_OP("Sub", {NUMBERS(subtract)}),
    BINARY_OP("TruncateDiv", {FLOATS(truncate_divide), INTEGERS(divide)}, .cost = 8),
    BINARY_OP("TruncateMod", {REALS(truncate_mod)}, .cost = 20),
    BINARY_OP("Xdivy", {INEXACT(xdivy)}, .cost = 4),
    BINARY_OP("Xlog1py", {INEXACT(xlog1py)}, .cost = 20),
    BINARY_OP("Xlogy", {INEXACT(xlogy)}, .cost = 20),
    {0},
};
// clang-format on
