// ResizeBilinear and ResizeNearestNeighbor, which also serve as layers inside networks.
#include "ops/image/resize.h"

#include <math.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/image/workspace.h"
#include "ops/math/convert.h"
#include "ops/math/vector.h"

// The two input pixels around an output pixel.
typedef struct Neighbors {
    int64_t lower, upper;
    float fraction;
} Neighbors;

Status *infer_resize(Inference *inference) {
    const Shape *input = &inference->in[0]->shape;
    TRY(expect_rank(inference, 0, 4, "the images"));
    TRY(infer_sized_images(inference, shape_dim(input, 0), 1, 1));
    if (at_graph_time(inference))
        return NULL;
    if (attr_bool(inference->attrs, "align_corners") &&
        attr_bool(inference->attrs, "half_pixel_centers"))
        return status_invalid("align_corners and half_pixel_centers exclude each other");
    for (int axis = 1; axis < 4; axis++)
        if (shape_dim(input, axis) == 0 || shape_dim(input, axis) >= INT32_MAX)
            return status_invalid("images of shape %s cannot be resized", shape_text(input).text);
    return NULL;
}

Resizing resizing_of(const Call *call) {
    bool aligns = attr_bool(call->attrs, "align_corners");
    bool centers = attr_bool(call->attrs, "half_pixel_centers");
    Axis axes[2];
    for (int i = 0; i < 2; i++) {
        int64_t in = call->in[0]->shape.dims[1 + i], out = call->out[0]->shape.dims[1 + i];
        int64_t ends = aligns && in > 1 && out > 1;
        axes[i] = (Axis){in, out, (float)(in - ends) / (float)(out - ends), aligns, centers};
    }
    return (Resizing){call->in[0], call->out[0], axes[0], axes[1], call->in[0]->shape.dims[3]};
}

const float *input_row(const Resizing *resizing, int64_t row, float *spare) {
    int64_t length = resizing->x.in_size * resizing->channels;
    const void *elements = tensor_at(resizing->input, row * length);
    if (resizing->input->dtype == DT_FLOAT)
        return elements;
    elements_convert(DT_FLOAT, spare, resizing->input->dtype, elements, length);
    return spare;
}

static Neighbors find_neighbors(const Axis *axis, int64_t i) {
    float position = source_position(axis, i);
    return (Neighbors){clamp_index(floorf(position), axis->in_size),
                       clamp_index(ceilf(position), axis->in_size), position - floorf(position)};
}

static inline __attribute__((always_inline)) void blend_pixels(float *restrict target,
                                                               const float *restrict row,
                                                               const Neighbors *columns,
                                                               int64_t width, int64_t channels) {
    for (int64_t x = 0; x < width; x++, target += channels) {
        const float *left = row + columns[x].lower * channels;
        const float *right = row + columns[x].upper * channels;
        float fraction = columns[x].fraction;
        for (int64_t c = 0; c < channels; c++)
            target[c] = lerp(left[c], right[c], fraction);
    }
}

// Grey and colour pixels are too short for a loop over channels to pay.
VECTOR_CLONES static void stretch_row(float *target, const float *row, const Neighbors *columns,
                                      int64_t width, int64_t channels) {
    if (channels == 1)
        blend_pixels(target, row, columns, width, 1);
    else if (channels == 3)
        blend_pixels(target, row, columns, width, 3);
    else
        blend_pixels(target, row, columns, width, channels);
}

VECTOR_CLONES static void blend_rows(float *restrict target, const float *upper, const float *lower,
                                     float fraction, int64_t length) {
    for (int64_t i = 0; i < length; i++)
        target[i] = lerp(upper[i], lower[i], fraction);
}

// Input rows at the output's width. Neighbouring rows differ in parity, so that picks the slot.
typedef struct StretchedRows {
    const Resizing *resizing;
    Neighbors *columns;
    float *slots, *spare;
    int64_t held[2];
} StretchedRows;

static const float *stretched_row(StretchedRows *rows, int64_t row) {
    const Resizing *resizing = rows->resizing;
    float *slot = rows->slots + row % 2 * resizing->x.out_size * resizing->channels;
    if (rows->held[row % 2] != row)
        stretch_row(slot, input_row(resizing, row, rows->spare), rows->columns,
                    resizing->x.out_size, resizing->channels);
    rows->held[row % 2] = row;
    return slot;
}

static void interpolate_rows(const void *context, void *memory, int64_t begin, int64_t end) {
    const Resizing *resizing = context;
    int64_t width = resizing->x.out_size, length = width * resizing->channels;
    StretchedRows rows = {resizing, memory, .held = {-1, -1}};
    rows.slots = (float *)(rows.columns + width);
    rows.spare = rows.slots + 2 * length;
    for (int64_t x = 0; x < width; x++)
        rows.columns[x] = find_neighbors(&resizing->x, x);
    for (int64_t row = begin; row < end; row++) {
        int64_t top = row / resizing->y.out_size * resizing->y.in_size;
        Neighbors y = find_neighbors(&resizing->y, row % resizing->y.out_size);
        blend_rows((float *)resizing->output->data + row * length,
                   stretched_row(&rows, top + y.lower), stretched_row(&rows, top + y.upper),
                   y.fraction, length);
    }
}

static Status *run_bilinear(Call *call) {
    if (shape_equal(&call->in[0]->shape, &call->out[0]->shape)) {
        tensor_convert_into(call->in[0], call->out[0]);
        return NULL;
    }
    Resizing resizing = resizing_of(call);
    int64_t width = resizing.x.out_size, channels = resizing.channels;
    size_t memory =
        width * sizeof(Neighbors) + (2 * width + resizing.x.in_size) * channels * sizeof(float);
    return parallel_for_with_memory(call->host->cancel, shape_product(&call->out[0]->shape, 0, 2),
                                    width * channels, memory, interpolate_rows, &resizing);
}

int64_t find_nearest(const Axis *axis, int64_t i) {
    float position = ((float)i + (axis->has_half_pixel_centers ? 0.5F : 0)) * axis->scale;
    return clamp_index(axis->aligns_corners ? roundf(position) : floorf(position), axis->in_size);
}

static inline __attribute__((always_inline)) void
copy_pixels(char *target, const char *row, const int64_t *columns, int64_t width, size_t size) {
    for (int64_t x = 0; x < width; x++)
        memcpy(target + x * size, row + columns[x] * size, size);
}

// A constant size turns each copy into a move or two.
static void pick_pixels(char *target, const char *row, const int64_t *columns, int64_t width,
                        size_t size) {
    if (size == 1)
        copy_pixels(target, row, columns, width, 1);
    else if (size == 3)
        copy_pixels(target, row, columns, width, 3);
    else if (size == sizeof(float))
        copy_pixels(target, row, columns, width, sizeof(float));
    else if (size == 3 * sizeof(float))
        copy_pixels(target, row, columns, width, 3 * sizeof(float));
    else
        copy_pixels(target, row, columns, width, size);
}

static void pick_rows(const void *context, void *memory, int64_t begin, int64_t end) {
    const Resizing *resizing = context;
    int64_t *columns = memory, width = resizing->x.out_size;
    size_t pixel = resizing->channels * dtype_size(resizing->input->dtype);
    for (int64_t x = 0; x < width; x++)
        columns[x] = find_nearest(&resizing->x, x);
    const char *previous = NULL;
    for (int64_t row = begin; row < end; row++) {
        int64_t y = row / resizing->y.out_size * resizing->y.in_size +
                    find_nearest(&resizing->y, row % resizing->y.out_size);
        const char *source = (const char *)resizing->input->data + y * resizing->x.in_size * pixel;
        char *target = (char *)resizing->output->data + row * width * pixel;
        if (source == previous)
            memcpy(target, target - width * pixel, width * pixel);
        else
            pick_pixels(target, source, columns, width, pixel);
        previous = source;
    }
}

static Status *run_nearest(Call *call) {
    Resizing resizing = resizing_of(call);
    int64_t width = resizing.x.out_size;
    return parallel_for_with_memory(call->host->cancel, shape_product(&call->out[0]->shape, 0, 2),
                                    width * resizing.channels, width * sizeof(int64_t), pick_rows,
                                    &resizing);
}

const Op resize_ops[] = {
    {"ResizeBilinear", infer_resize, run_bilinear, OP_PLAIN_READS},
    {"ResizeNearestNeighbor", infer_resize, run_nearest, OP_PLAIN_READS},
    {0},
};
