#include "ops/nn/pool_images.h"

#include "base/util.h"
#include "ops/fused.h"
#include "ops/math/vector.h"

enum {
    LANES = 8,
    MAX_ROW_WORK = 1 << 22, // a row cannot be cancelled
};

typedef struct Job {
    const Window *window;
    const float *input;
    float *out;
    bool averages;
    float lowest;
    bool pads_with_zeros;
} Job;

// The part of a window that lies inside the image.
typedef struct Patch {
    const float *corner;
    int64_t depth;
    int64_t height;
    int64_t width;
    int64_t plane_step;
    int64_t row_step;
    int64_t channels;
    int64_t zeros; // in the rest of the window, if they count
} Patch;

static double row_work(const Window *window) {
    return (double)window->axes[WIDTH].output * (double)window->axes[WIDTH].size *
           (double)window->axes[HEIGHT].size * (double)window->axes[DEPTH].size *
           (double)window->channels / LANES;
}

bool pool_images_suits(const Window *window) {
    return window->channels >= LANES && row_work(window) <= MAX_ROW_WORK;
}

// The results stay in registers while the taps pass.
static inline __attribute__((always_inline)) void pool_channels(const Patch *patch, int64_t first,
                                                                int count, bool averages,
                                                                float start, float *out) {
    float results[4 * LANES];
#pragma omp simd
    for (int c = 0; c < count; c++)
        results[c] = start;
    for (int64_t z = 0; z < patch->depth; z++) {
        for (int64_t y = 0; y < patch->height; y++) {
            const float *input =
                patch->corner + z * patch->plane_step + y * patch->row_step + first;
            for (int64_t x = 0; x < patch->width; x++, input += patch->channels)
#pragma omp simd
                for (int c = 0; c < count; c++)
                    results[c] = averages                ? results[c] + input[c]
                                 : input[c] > results[c] ? input[c]
                                                         : results[c];
        }
    }
    float taps = (float)max64(patch->depth * patch->height * patch->width + patch->zeros, 1);
#pragma omp simd
    for (int c = 0; c < count; c++)
        out[first + c] = averages ? results[c] / taps : results[c];
}

static inline __attribute__((always_inline)) void pool_patch(const Patch *patch, bool averages,
                                                             float start, float *out) {
    int64_t first = 0;
    for (; first + 4 * LANES <= patch->channels; first += 4 * LANES)
        pool_channels(patch, first, 4 * LANES, averages, start, out);
    // The last vector overlaps the one before it.
    for (; first < patch->channels; first += LANES)
        pool_channels(patch, min64(first, patch->channels - LANES), LANES, averages, start, out);
}

static inline __attribute__((always_inline)) void pool_pixel(const Job *job, Patch patch,
                                                             int64_t depth, float *out) {
    patch.depth = depth;
    if (job->averages)
        pool_patch(&patch, true, 0, out);
    else
        pool_patch(&patch, false, patch.zeros > 0 ? 0 : job->lowest, out);
}

VECTOR_CLONES static void pool_rows(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const WindowAxis depth = job->window->axes[DEPTH];
    const WindowAxis height = job->window->axes[HEIGHT];
    const WindowAxis width = job->window->axes[WIDTH];
    int64_t channels = job->window->channels;
    for (int64_t row = begin; row < end; row++) {
        int64_t plane = row / height.output, row_step = width.input * channels;
        Taps back = window_axis_taps(&depth, plane % depth.output);
        Taps down = window_axis_taps(&height, row % height.output);
        Patch patch = {.depth = back.end - back.first,
                       .height = down.end - down.first,
                       .plane_step = height.input * row_step,
                       .row_step = row_step,
                       .channels = channels};
        int64_t front = plane / depth.output * depth.input + back.origin + back.first;
        int64_t top = front * height.input + down.origin + down.first;
        for (int64_t x = 0; x < width.output; x++) {
            int64_t origin = x * width.stride - width.before;
            int64_t left = max64(origin, 0);
            patch.corner = job->input + top * patch.row_step + left * channels;
            patch.width = min64(origin + width.size, width.input) - left;
            if (job->pads_with_zeros)
                patch.zeros = height.size * width.size - patch.height * patch.width;
            float *out = job->out + (row * width.output + x) * channels;
            if (patch.depth == 1) // a constant spares images the loop over planes
                pool_pixel(job, patch, 1, out);
            else
                pool_pixel(job, patch, patch.depth, out);
        }
    }
}

Status *pool_images(const Call *call, const Window *window, bool averages, float lowest) {
    Job job = {window,
               call->in[0]->data,
               call->out[0]->data,
               averages,
               lowest,
               attr_bool(call->attrs, FUSED_ZERO_PADDING)};
    int64_t rows = window->batch * window->axes[DEPTH].output * window->axes[HEIGHT].output;
    return parallel_for_cancellable(call->host->cancel, rows, 4 * row_work(window), pool_rows,
                                    &job);
}
