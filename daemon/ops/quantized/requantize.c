// Eight-bit graphs: narrowing 32-bit sums to bytes again, and the activations.
#include <math.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/quantized/codes.h"

enum {
    FRACTION_BITS = 16
};

static Status *infer_same_codes(Inference *inference) {
    for (int i = 1; i < inference->in_count; i++)
        TRY(expect_rank(inference, i, 0, "the end of a range"));
    TRY(infer_scalars(inference));
    return inference->out_count > 2 ? infer_unchanged(inference) : NULL;
}

static Status *read_sums(const Call *call, Range *ret) {
    if (call->in[0]->dtype != DT_QINT32)
        return unsupported_dtype(call->in[0]->dtype);
    return range_input(call, call->in[0], 1, 2, ret);
}

// The part of the range that the codes use, and zero.
static Range used_range(const Tensor *sums, Range range) {
    const int32_t *codes = sums->data;
    int32_t least = INT32_MAX, most = INT32_MIN;
    for (int64_t i = 0, count = tensor_count(sums); i < count; i++) {
        least = codes[i] < least ? codes[i] : least;
        most = codes[i] > most ? codes[i] : most;
    }
    return (Range){DT_QUINT8, fminf(0, code_value(range, least)), code_value(range, most)};
}

static int64_t to_fixed(double value) {
    return (int64_t)fmin(fmax(ldexp(value, FRACTION_BITS), -0x1p62), 0x1p62);
}

// In fixed point.
static Status *narrow(Call *call, Range from, Range to) {
    if (call->out[0]->dtype != DT_QUINT8)
        return unsupported_dtype(call->out[0]->dtype);
    float width = to.max - to.min, middle = (from.min + from.max) / 2;
    int64_t scale = 0, offset = 1 << (FRACTION_BITS - 1);
    if (width != 0) {
        scale = to_fixed(255.0 * (from.max - from.min) / width);
        offset += to_fixed(middle * (float)(255.0 / width));
        offset -= llround(ldexp(to.min * 255.0, FRACTION_BITS) / width);
    }
    const int32_t *sums = call->in[0]->data;
    uint8_t *bytes = call->out[0]->data;
    for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++)
        bytes[i] = (uint8_t)max64(
            0, min64(((sums[i] * scale >> 32) + offset) >> FRACTION_BITS, UINT8_MAX));
    range_output(call, to);
    return NULL;
}

static Status *run_measure(Call *call) {
    Range range = {0};
    TRY(read_sums(call, &range));
    range_output(call, used_range(call->in[0], range));
    return NULL;
}

static Status *run_shrink(Call *call) {
    Range range = {0};
    TRY(read_sums(call, &range));
    return narrow(call, range, used_range(call->in[0], range));
}

static Status *run_requantize(Call *call) {
    Range from = {0}, to = {0};
    TRY(read_sums(call, &from));
    TRY(range_input(call, call->out[0], 3, 4, &to));
    if (!(to.min <= 0 && to.max >= to.min))
        return status_invalid("the range [%g, %g] is reversed, or begins above 0", to.min, to.max);
    return narrow(call, from, to);
}

// The row's `data` is the ceiling, or NULL.
static Status *run_rectify(Call *call) {
    Range range = {0};
    TRY(range_input(call, call->in[0], 1, 2, &range));
    if (call->out[0]->dtype != range.dtype)
        return unsupported_dtype(call->out[0]->dtype);
    const float *ceiling = call->op->data;
    int64_t least = code_clamp(range.dtype, code_nearest(range, 0));
    int64_t most = code_clamp(range.dtype, ceiling ? code_nearest(range, *ceiling) : INT64_MAX);
    for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++)
        tensor_set_int(call->out[0], i, min64(max64(tensor_int(call->in[0], i), least), most));
    range_output(call, range);
    return NULL;
}

const Op requantize_ops[] = {
    {"QuantizeDownAndShrinkRange", infer_same_codes, run_shrink},
    {"QuantizedRelu", infer_same_codes, run_rectify},
    {"QuantizedRelu6", infer_same_codes, run_rectify, 0, &(const float){6}},
    {"RequantizationRange", infer_same_codes, run_measure},
    {"Requantize", infer_same_codes, run_requantize},
    {0},
};
