// The resizing ops that weigh a window of input pixels, first down the columns and then along the
// rows: ResizeBicubic, ResizeArea and ScaleAndTranslate.
#include <float.h>
#include <math.h>
#include <strings.h>

#include "base/limited_calloc.h"
#include "base/parallel.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/image/resize.h"
#include "ops/image/workspace.h"
#include "ops/math/vector.h"

// TensorFlow reads bicubic weights from a table with this many entries to a pixel.
#define BICUBIC_STEPS 1024

// The input pixels that make one output pixel.
typedef struct Window {
    int64_t first, count;
    float *weights;
} Window;

typedef struct Profile {
    const char *name;
    float radius;
    float (*at)(float distance, float radius);
} Profile;

// How one axis is filtered.
typedef struct Filter {
    // Fills a window whose weights start as zeros.
    void (*weigh)(const struct Filter *filter, int64_t i, Window *window);
    Axis axis;
    float reach; // no window spans more input pixels
    const Profile *profile;
    float offset, stretch;
    Window *windows;
    Tensor weights;
} Filter;

typedef struct Resampling {
    Resizing resizing;
    Filter y, x;
} Resampling;

static void resampling_done(Resampling *resampling) {
    free(resampling->y.windows);
    free(resampling->x.windows);
    tensor_done(&resampling->y.weights);
    tensor_done(&resampling->x.weights);
}

static void place_window(const Filter *filter, float first, float last, Window *window) {
    window->first = clamp_index(first, filter->axis.in_size);
    window->count = min64(clamp_index(last, filter->axis.in_size) - window->first + 1,
                          filter->weights.shape.dims[1]);
}

// A pixel outside the window counts as the one at its edge.
static void add_weight(Window *window, int64_t pixel, float weight) {
    window->weights[max64(min64(pixel - window->first, window->count - 1), 0)] += weight;
}

static void normalize(Window *window) {
    float total = 0;
    for (int64_t i = 0; i < window->count; i++)
        total += window->weights[i];
    float factor = fabsf(total) >= 1000 * FLT_MIN ? 1 / total : 0;
    for (int64_t i = 0; i < window->count; i++)
        window->weights[i] *= factor;
}

// Keys's cubic convolution, whose slope at distance 1 is `a`.
static float cubic(double x, double a) {
    if (x >= 2)
        return 0;
    return (float)(x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1
                          : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a);
}

// With half-pixel centres, what lies outside the image is left out; otherwise the edge repeats.
static void weigh_bicubic(const Filter *filter, int64_t i, Window *window) {
    bool is_centered = filter->axis.has_half_pixel_centers;
    float position = source_position(&filter->axis, i), whole = floorf(position);
    float fraction = rintf((position - whole) * BICUBIC_STEPS) / BICUBIC_STEPS;
    place_window(filter, whole - 1, whole + 2, window);
    for (int step = -1; step <= 2; step++) {
        int64_t pixel = (int64_t)whole + step;
        if (!is_centered || (pixel >= 0 && pixel < filter->axis.in_size))
            add_weight(window, pixel,
                       cubic(fabsf((float)step - fraction), is_centered ? -0.5 : -0.75));
    }
    if (is_centered)
        normalize(window);
}

Blend bicubic_blend(const Axis *axis, int64_t i) {
    Blend blend = {0};
    Filter filter = {.axis = *axis, .weights.shape = shape_matrix(1, COUNT_OF(blend.weights))};
    Window window = {.weights = blend.weights};
    weigh_bicubic(&filter, i, &window);
    blend.first = window.first;
    blend.count = window.count;
    return blend;
}

static void weigh_area(const Filter *filter, int64_t i, Window *window) {
    float scale = filter->axis.scale, start = (float)i * scale, end = (float)(i + 1) * scale;
    place_window(filter, floorf(start), fmaxf(floorf(start), ceilf(end) - 1), window);
    for (int64_t pixel = (int64_t)start; pixel < (int64_t)ceilf(end); pixel++) {
        float left = (float)pixel, right = (float)(pixel + 1);
        bool holds_all = left < start && right > end;
        add_weight(window, pixel, holds_all ? 1 : (fminf(right, end) - fmaxf(left, start)) / scale);
    }
}

static void weigh_profile(const Filter *filter, int64_t i, Window *window) {
    float center = fmaf((float)i + 0.5F, filter->axis.scale, filter->offset);
    if (!(center >= 0 && center <= (float)filter->axis.in_size))
        return;
    float radius = filter->profile->radius, extent = radius * filter->stretch;
    place_window(filter, ceilf(center - extent - 0.5F), floorf(center + extent - 0.5F), window);
    for (int64_t k = 0; k < window->count; k++) {
        float distance = ((float)(window->first + k) + 0.5F - center) * (1 / filter->stretch);
        window->weights[k] = filter->profile->at(fabsf(distance), radius);
    }
    normalize(window);
}

static Status *make_windows(Filter *filter, const Cancel *cancel) {
    int64_t span = clamp_index(ceilf(filter->reach), filter->axis.in_size) + 1;
    Shape shape = shape_matrix(filter->axis.out_size, span);
    TRY(tensor_new_zeros(DT_FLOAT, &shape, &filter->weights));
    filter->windows = limited_calloc(filter->axis.out_size, sizeof(Window));
    if (!filter->windows)
        return status_no_memory();
    for (int64_t i = 0; i < filter->axis.out_size; i++) {
        TRY(cancel_poll(cancel, i));
        filter->windows[i].weights = (float *)filter->weights.data + i * span;
        filter->weigh(filter, i, &filter->windows[i]);
    }
    return NULL;
}

VECTOR_CLONES static void add_scaled(float *restrict sums, const float *restrict values,
                                     float weight, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sums[i] += weight * values[i];
}

static void filter_pixel(float *pixel, const float *row, const Window *window, int64_t channels) {
    const float *first = row + window->first * channels;
    if (channels >= 8) {
        memset(pixel, 0, channels * sizeof(float));
        for (int64_t k = 0; k < window->count; k++)
            add_scaled(pixel, first + k * channels, window->weights[k], channels);
        return;
    }
    for (int64_t c = 0; c < channels; c++) {
        float sum = 0;
        for (int64_t k = 0; k < window->count; k++)
            sum += window->weights[k] * first[k * channels + c];
        pixel[c] = sum;
    }
}

static void filter_rows(const void *context, void *memory, int64_t begin, int64_t end) {
    const Resampling *resampling = context;
    const Resizing *resizing = &resampling->resizing;
    int64_t channels = resizing->channels, length = resizing->x.in_size * channels;
    float *sums = memory, *spare = sums + length;
    for (int64_t row = begin; row < end; row++) {
        const Window *window = &resampling->y.windows[row % resizing->y.out_size];
        int64_t first = row / resizing->y.out_size * resizing->y.in_size + window->first;
        memset(sums, 0, length * sizeof(float));
        for (int64_t k = 0; k < window->count; k++)
            add_scaled(sums, input_row(resizing, first + k, spare), window->weights[k], length);
        float *target = (float *)resizing->output->data + row * resizing->x.out_size * channels;
        for (int64_t x = 0; x < resizing->x.out_size; x++)
            filter_pixel(target + x * channels, sums, &resampling->x.windows[x], channels);
    }
}

typedef Status *FilterChoice(const Call *call, int axis_index, Filter *filter);

static Status *resample(const Call *call, FilterChoice *choose) {
    const Cancel *cancel = call->host->cancel;
    Resizing resizing = resizing_of(call);
    CLEANUP(resampling_done)
    Resampling resampling = {resizing, {.axis = resizing.y}, {.axis = resizing.x}};
    TRY(choose(call, 0, &resampling.y));
    TRY(choose(call, 1, &resampling.x));
    if (tensor_count(call->out[0]) == 0)
        return NULL;
    TRY(make_windows(&resampling.y, cancel));
    TRY(make_windows(&resampling.x, cancel));
    int64_t length = resizing.x.in_size * resizing.channels;
    int64_t cost = length * resampling.y.weights.shape.dims[1] +
                   resizing.channels * tensor_count(&resampling.x.weights);
    return parallel_for_with_memory(cancel, shape_product(&call->out[0]->shape, 0, 2), cost,
                                    2 * length * sizeof(float), filter_rows, &resampling);
}

static Status *choose_bicubic(const Call *call, int axis_index, Filter *filter) {
    (void)call, (void)axis_index;
    filter->weigh = weigh_bicubic;
    filter->reach = 4;
    return NULL;
}

static Status *choose_area(const Call *call, int axis_index, Filter *filter) {
    (void)call, (void)axis_index;
    filter->weigh = weigh_area;
    filter->reach = filter->axis.scale + 2;
    return NULL;
}

static float lanczos(float x, float radius) {
    const float pi = (float)M_PI;
    if (x > radius)
        return 0;
    return x <= 1e-3F ? 1 : radius * sinf(pi * x) * sinf(pi * x / radius) / (pi * pi * x * x);
}

static float gaussian(float x, float radius) {
    float sigma = radius / 3;
    return x >= radius ? 0 : expf(-x * x / (2 * sigma * sigma));
}

static float box(float x, float radius) {
    return x < radius / 2 ? 1 : x == radius / 2 ? 0.5F : 0;
}

static float triangle(float x, float radius) {
    return x < radius ? radius - x : 0;
}

static float keys_cubic(float x, float radius) {
    return x < radius ? cubic(x, -0.5) : 0;
}

// Mitchell and Netravali's cubic with B = C = 1/3.
static float mitchell_cubic(float x, float radius) {
    if (x >= radius)
        return 0;
    return (x < 1 ? (21 * x - 36) * x * x + 16 : ((36 - 7 * x) * x - 60) * x + 32) / 18;
}

static const Profile profiles[] = {
    {"lanczos1", 1, lanczos},
    {"lanczos3", 3, lanczos},
    {"lanczos5", 5, lanczos},
    {"gaussian", 1.5F, gaussian},
    {"box", 1, box},
    {"triangle", 1, triangle},
    {"keyscubic", 2, keys_cubic},
    {"mitchellcubic", 2, mitchell_cubic},
};

static Status *choose_profile(const Call *call, int axis_index, Filter *filter) {
    const char *name = attr_string(call->attrs, "kernel_type");
    for (size_t i = 0; i < COUNT_OF(profiles); i++)
        if (strcasecmp(name, profiles[i].name) == 0)
            filter->profile = &profiles[i];
    if (!filter->profile)
        return status_invalid("'%s' is not a kernel_type", name);
    float scale = ((const float *)call->in[2]->data)[axis_index];
    if (!(scale > 0))
        return status_invalid("the scale must be positive, but is %g", scale);
    filter->weigh = weigh_profile;
    filter->axis.scale = 1 / scale;
    filter->offset = -filter->axis.scale * ((const float *)call->in[3]->data)[axis_index];
    filter->stretch = attr_bool(call->attrs, "antialias") ? fmaxf(filter->axis.scale, 1) : 1;
    filter->reach = 2 * filter->profile->radius * filter->stretch + 1;
    return NULL;
}

static Status *infer_scale_and_translate(Inference *inference) {
    TRY(infer_resize(inference));
    if (at_graph_time(inference))
        return NULL;
    TRY(expect_vector(inference, 2, "the scale", &(int64_t){2}));
    return expect_vector(inference, 3, "the translation", &(int64_t){2});
}

static Status *run_bicubic(Call *call) {
    return resample(call, choose_bicubic);
}

static Status *run_area(Call *call) {
    return resample(call, choose_area);
}

static Status *run_scale_and_translate(Call *call) {
    return resample(call, choose_profile);
}

const Op resample_ops[] = {
    {"ResizeArea", infer_resize, run_area, OP_PLAIN_READS},
    {"ResizeBicubic", infer_resize, run_bicubic, OP_PLAIN_READS},
    {"ScaleAndTranslate", infer_scale_and_translate, run_scale_and_translate},
    {0},
};
