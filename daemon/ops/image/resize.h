// What the resizing ops share: their shapes, and where an output pixel lies in the input.
#pragma once

#include <math.h>

#include "ops/image/images.h"

typedef struct Axis {
    int64_t in_size, out_size;
    float scale; // input pixels for each output pixel
    bool aligns_corners, has_half_pixel_centers;
} Axis;

typedef struct Resizing {
    const Tensor *input;
    Tensor *output;
    Axis y, x;
    int64_t channels;
} Resizing;

Status *infer_resize(Inference *inference);
Resizing resizing_of(const Call *call);

// Where output pixel `i` lies, if the input's pixels lie at whole numbers.
static inline float source_position(const Axis *axis, int64_t i) {
    return axis->has_half_pixel_centers ? fmaf((float)i + 0.5F, axis->scale, -0.5F)
                                        : (float)i * axis->scale;
}

// The input pixel that ResizeNearestNeighbor copies to output pixel `i`.
int64_t find_nearest(const Axis *axis, int64_t i);

// The consecutive input pixels that make one output pixel.
typedef struct Blend {
    int64_t first, count;
    float weights[4];
} Blend;

Blend bicubic_blend(const Axis *axis, int64_t i);

// Row `row` of the input, counted across all its images. Other types are converted into `spare`.
const float *input_row(const Resizing *resizing, int64_t row, float *spare);
