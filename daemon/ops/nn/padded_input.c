#include "ops/nn/padded_input.h"

#include "base/util.h"

static int64_t padded_extent(const WindowAxis *axis) {
    return axis->before + axis->input + axis->after;
}

bool padded_input_is_modest(const Window *window) {
    double growth = 1;
    for (const WindowAxis *axis = window->axes; axis < window->axes + WINDOW_AXES; axis++)
        growth *= (double)padded_extent(axis) / (double)(axis->input + axis->size);
    return growth <= 4;
}

Status *padded_input_prepare(PaddedInput *padded, const Window *window, Preparation *preparation) {
    int64_t count = window->batch * window->channels;
    for (int i = 0; i < WINDOW_AXES; i++) {
        padded->extents[i] = padded_extent(&window->axes[i]);
        padded->is_copy |= padded->extents[i] != window->axes[i].input;
        TRY(dim_multiply(count, padded->extents[i], &count));
    }
    return padded->is_copy ? scratch_reserve(preparation, count, &padded->scratch_offset) : NULL;
}

typedef struct PadJob {
    const Window *window;
    const int64_t *padded;
    const float *source;
    float *target;
} PadJob;

static void pad_rows(void *context, int64_t begin, int64_t end) {
    const PadJob *job = context;
    const WindowAxis *axes = job->window->axes;
    int64_t channels = job->window->channels;
    size_t pixel_size = (size_t)channels * sizeof(float);
    for (int64_t row = begin; row < end; row++) {
        int64_t plane = row / job->padded[HEIGHT];
        int64_t y = row % job->padded[HEIGHT] - axes[HEIGHT].before;
        int64_t z = plane % job->padded[DEPTH] - axes[DEPTH].before;
        float *target = job->target + row * job->padded[WIDTH] * channels;
        if (y < 0 || y >= axes[HEIGHT].input || z < 0 || z >= axes[DEPTH].input) {
            memset(target, 0, job->padded[WIDTH] * pixel_size);
            continue;
        }
        int64_t image = plane / job->padded[DEPTH];
        int64_t source_row = (image * axes[DEPTH].input + z) * axes[HEIGHT].input + y;
        float *middle = target + axes[WIDTH].before * channels;
        memset(target, 0, axes[WIDTH].before * pixel_size);
        memcpy(middle, job->source + source_row * axes[WIDTH].input * channels,
               axes[WIDTH].input * pixel_size);
        memset(middle + axes[WIDTH].input * channels, 0, axes[WIDTH].after * pixel_size);
    }
}

Status *padded_input_get(const PaddedInput *padded, const Window *window, const Call *call,
                         const float *input, const float **ret) {
    *ret = input;
    if (!padded->is_copy)
        return NULL;
    const int64_t *extents = padded->extents;
    PadJob job = {window, extents, input, scratch_at(call, padded->scratch_offset)};
    *ret = job.target;
    return parallel_for_cancellable(call->host->cancel,
                                    window->batch * extents[DEPTH] * extents[HEIGHT],
                                    (double)(extents[WIDTH] * window->channels), pad_rows, &job);
}
