// Integer codes that stand for floats in a range, which travels beside them as two scalars. Each
// conversion rounds as TensorFlow's does, since later ops magnify a difference of one code.
#pragma once

#include "ops/op.h"

typedef struct Range {
    DType dtype; // of the codes
    float min;
    float max;
} Range;

// Inputs `min` and `max` as the range of `codes`. Each must have one element.
Status *range_input(const Call *call, const Tensor *codes, int min, int max, Range *ret);
// Sets the last two outputs.
void range_output(Call *call, Range range);

int64_t code_lowest(DType dtype);
int64_t code_clamp(DType dtype, int64_t code);

float code_value(Range range, int64_t code);
// May lie outside the type, if the value is outside the range.
int64_t code_nearest(Range range, float value);
// One code from another, all in single precision, as TensorFlow's vector loops work.
int64_t code_translate(Range from, Range to, int64_t code);
