#include "ops/quantized/codes.h"

#include <math.h>

#include "base/util.h"

Status *range_input(const Call *call, const Tensor *codes, int min, int max, Range *ret) {
    const Tensor *low = call->in[min], *high = call->in[max];
    if (tensor_count(low) != 1 || tensor_count(high) != 1)
        return status_invalid("the ends of a range must be scalars");
    if (dtype_class(codes->dtype) != CLASS_QUANTIZED)
        return unsupported_dtype(codes->dtype);
    *ret = (Range){codes->dtype, *(const float *)low->data, *(const float *)high->data};
    return NULL;
}

void range_output(Call *call, Range range) {
    *(float *)call->out[call->out_count - 2]->data = range.min;
    *(float *)call->out[call->out_count - 1]->data = range.max;
}

static int64_t step_count(DType dtype) {
    return (INT64_C(1) << 8 * dtype_size(dtype)) - 1;
}

int64_t code_lowest(DType dtype) {
    return dtype == DT_QUINT8 || dtype == DT_QUINT16 ? 0 : -(step_count(dtype) + 1) / 2;
}

static int64_t code_highest(DType dtype) {
    return code_lowest(dtype) + step_count(dtype);
}

int64_t code_clamp(DType dtype, int64_t code) {
    return max64(code_lowest(dtype), min64(code, code_highest(dtype)));
}

// The range's width, with a whole step for the last code too.
static double full_width(Range range) {
    double steps = (double)step_count(range.dtype);
    return (range.max - range.min) * ((steps + 1) / steps);
}

float code_value(Range range, int64_t code) {
    if (range.min == range.max)
        return range.min;
    double step = full_width(range) / (double)(step_count(range.dtype) + 1);
    float first = roundf(range.min / (float)step) * (float)step;
    return (float)fma((double)(code - code_lowest(range.dtype)), step, first);
}

int64_t code_nearest(Range range, float value) {
    if (range.min == range.max)
        return code_lowest(range.dtype);
    double scale = (double)(step_count(range.dtype) + 1) / full_width(range);
    double steps = round(value * scale) - round(range.min * scale);
    return (int64_t)fmin(fmax(steps, -0x1p40), 0x1p40) + code_lowest(range.dtype);
}

int64_t code_translate(Range from, Range to, int64_t code) {
    float step = (float)((from.max - from.min) / (double)step_count(from.dtype));
    float first = from.max == from.min ? from.min : roundf(from.min / step) * step;
    float value = fmaf((float)code, step, first - (float)code_lowest(from.dtype) * step);
    float scale = to.max == to.min ? 0 : (float)((double)step_count(to.dtype) / (to.max - to.min));
    float result = roundf(value * scale) - (roundf(to.min * scale) - (float)code_lowest(to.dtype));
    return code_clamp(to.dtype, (int64_t)fminf(fmaxf(result, -0x1p31F), 0x1.fffffep30F));
}
