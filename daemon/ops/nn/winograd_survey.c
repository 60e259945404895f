#include "ops/nn/winograd_survey.h"

#include "base/parallel.h"
#include "base/util.h"
#include "ops/math/magnitude.h"
#include "ops/math/vector.h"

#define MAX_MAGNITUDE 1e15F
// A neighbour adds an error of about 5e-7 of its size. That stays near 1e-4 of a pixel's own.
#define MAX_CONTRAST 256.0F
#define HARMLESS_MAGNITUDE 64.0F // beside any pixel, even one of zeros

typedef struct Survey {
    const Window *window;
    const float *input;
    float *peaks;
    atomic_bool passes;
} Survey;

VECTOR_CLONES static bool are_below(const float *values, int64_t count, float limit) {
    return largest_magnitude(values, count) < limit;
}

bool winograd_takes_filter(const Tensor *filter) {
    return are_below(filter->data, tensor_count(filter), MAX_MAGNITUDE);
}

static void check_harmless(void *context, int64_t begin, int64_t end) {
    Survey *survey = context;
    if (!are_below(survey->input + begin, end - begin, HARMLESS_MAGNITUDE))
        survey->passes = false;
}

VECTOR_CLONES static void find_peaks(void *context, int64_t begin, int64_t end) {
    const Survey *survey = context;
    int64_t channels = survey->window->channels;
    for (int64_t i = begin; i < end; i++)
        survey->peaks[i] = largest_magnitude(survey->input + i * channels, channels);
}

// Between each of so many peaks, and the one `distance` after it.
VECTOR_CLONES static bool has_cliff(const float *peaks, int64_t count, int64_t distance) {
    int found = 0;
    for (int64_t i = 0; i < count; i++) {
        float a = peaks[i], b = peaks[i + distance], high = a > b ? a : b, low = a > b ? b : a;
        found |= (high >= HARMLESS_MAGNITUDE) & (high > MAX_CONTRAST * low);
    }
    return found;
}

static bool are_smooth(const Window *window, const float *peaks, int64_t count) {
    const WindowAxis *height = &window->axes[HEIGHT], *width = &window->axes[WIDTH];
    for (const float *row = peaks; row < peaks + count; row += width->input)
        if (has_cliff(row, width->input - width->dilation, width->dilation))
            return false;
    int64_t area = height->input * width->input;
    int64_t distance = min64(height->dilation, height->input) * width->input;
    for (const float *image = peaks; image < peaks + count; image += area)
        if (has_cliff(image, area - distance, distance))
            return false;
    return true;
}

Status *winograd_takes_input(const Window *window, const float *input, float *peaks,
                             const Cancel *cancel, bool *ret) {
    Survey survey = {window, input, peaks, true};
    int64_t pixels = window->batch * window_input_pixels(window);
    TRY(parallel_for_cancellable(cancel, pixels * window->channels, 1, check_harmless, &survey));
    *ret = survey.passes;
    if (*ret)
        return NULL;
    TRY(parallel_for_cancellable(cancel, pixels, (double)window->channels, find_peaks, &survey));
    *ret = are_below(peaks, pixels, MAX_MAGNITUDE) && are_smooth(window, peaks, pixels);
    return NULL;
}
