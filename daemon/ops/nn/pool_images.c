#include "ops/nn/pool_images.h"

#include "base/util.h"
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
} Job;

// The part of a window that lies inside the image.
typedef struct Patch {
    const float *corner;
    int64_t height;
    int64_t width;
    int64_t row_step;
    int64_t channels;
} Patch;

static double row_work(const Window *window) {
    return (double)window->axes[WIDTH].output * (double)window->axes[WIDTH].size *
           (double)window->axes[HEIGHT].size * (double)window->channels / LANES;
}

bool pool_images_suits(const Window *window) {
    return window->rank == 2 && window->channels >= LANES && row_work(window) <= MAX_ROW_WORK;
}

// The results stay in registers while the taps pass.
static inline __attribute__((always_inline)) void pool_channels(const Patch *patch, int64_t first,
                                                                int count, bool averages,
                                                                float start, float *out) {
    float results[4 * LANES];
#pragma omp simd
    for (int c = 0; c < count; c++)
        results[c] = start;
    for (int64_t y = 0; y < patch->height; y++) {
        const float *input = patch->corner + y * patch->row_step + first;
        for (int64_t x = 0; x < patch->width; x++, input += patch->channels)
#pragma omp simd
            for (int c = 0; c < count; c++)
                results[c] = averages                ? results[c] + input[c]
                             : input[c] > results[c] ? input[c]
                                                     : results[c];
    }
    float taps = (float)max64(patch->height * patch->width, 1);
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

VECTOR_CLONES static void pool_rows(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const WindowAxis height = job->window->axes[HEIGHT];
    const WindowAxis width = job->window->axes[WIDTH];
    int64_t channels = job->window->channels;
    for (int64_t row = begin; row < end; row++) {
        Taps down = window_axis_taps(&height, row % height.output);
        Patch patch = {NULL, down.end - down.first, 0, width.input * channels, channels};
        int64_t top = row / height.output * height.input + down.origin + down.first;
        for (int64_t x = 0; x < width.output; x++) {
            int64_t origin = x * width.stride - width.before;
            int64_t left = max64(origin, 0);
            patch.corner = job->input + top * patch.row_step + left * channels;
            patch.width = min64(origin + width.size, width.input) - left;
            float *out = job->out + (row * width.output + x) * channels;
            if (job->averages)
                pool_patch(&patch, true, 0, out);
            else
                pool_patch(&patch, false, job->lowest, out);
        }
    }
}

Status *pool_images(const Call *call, const Window *window, bool averages, float lowest) {
    Job job = {window, call->in[0]->data, call->out[0]->data, averages, lowest};
    return parallel_for_cancellable(call->host->cancel, window->batch * window->axes[HEIGHT].output,
                                    4 * row_work(window), pool_rows, &job);
}
