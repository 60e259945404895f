// AudioSpectrogram: the magnitudes of short, overlapping, Hann-windowed transforms.
#include <math.h>

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/audio/fft.h"
#include "ops/image/workspace.h"
#include "ops/math/vector.h"

typedef struct Spectrogram {
    int64_t window_size, stride, fft_length;
    bool is_squared;
    Fft *fft; // this and the window are NULL if there is no frame
    double *window;
} Spectrogram;

static int64_t next_power_of_two(int64_t n) {
    int64_t power = 1;
    while (power < n)
        power *= 2;
    return power;
}

static Status *infer_spectrogram(Inference *inference) {
    int64_t window_size = attr_int(inference->attrs, "window_size");
    int64_t stride = attr_int(inference->attrs, "stride");
    TRY(expect_rank(inference, 0, 2, "the audio"));
    if (window_size < 2 || window_size > INT32_MAX || stride < 1 || stride > INT32_MAX)
        return status_invalid("window_size must be at least 2 and stride at least 1, and both "
                              "must fit in 32 bits");
    const Shape *audio = &inference->in[0]->shape;
    int64_t samples = shape_dim(audio, 0);
    int64_t frames = samples < window_size ? 0 : 1 + (samples - window_size) / stride;
    inference->out[0]->shape = (Shape){3,
                                       {shape_dim(audio, 1), samples == UNKNOWN ? UNKNOWN : frames,
                                        next_power_of_two(window_size) / 2 + 1}};
    return NULL;
}

static Status *prepare_spectrogram(Preparation *preparation) {
    Spectrogram *state = preparation->state;
    int64_t size = attr_int(preparation->attrs, "window_size");
    *state = (Spectrogram){size, attr_int(preparation->attrs, "stride"), next_power_of_two(size),
                           attr_bool(preparation->attrs, "magnitude_squared")};
    if (shape_count(&preparation->out[0]->shape) == 0)
        return NULL;
    state->window = limited_calloc(size, sizeof(double));
    if (!state->window)
        return status_no_memory();
    for (int64_t i = 0; i < size; i++)
        state->window[i] = 0.5 - 0.5 * cos(2 * M_PI * (double)i / (double)size);
    return fft_new(state->fft_length, true, &state->fft);
}

static void release_spectrogram(void *state) {
    Spectrogram *spectrogram = state;
    fft_free(spectrogram->fft);
    free(spectrogram->window);
}

// A row is one frame of one channel. With a constant for `lanes`, vectors run across the rows.
static inline __attribute__((always_inline)) void load_rows(const Call *call, int64_t first,
                                                            double *restrict real, int64_t lanes) {
    const Spectrogram *state = call->state;
    int64_t channels = call->out[0]->shape.dims[0], frames = call->out[0]->shape.dims[1];
    const float *rows[FFT_MAX_LANES];
    for (int64_t l = 0; l < lanes; l++) {
        int64_t channel = (first + l) / frames, start = (first + l) % frames * state->stride;
        rows[l] = (const float *)call->in[0]->data + start * channels + channel;
    }
    for (int64_t k = 0; k < state->window_size; k++)
#pragma GCC unroll 8
        for (int64_t l = 0; l < lanes; l++)
            real[k * lanes + l] = rows[l][k * channels] * state->window[k];
    memset(real + state->window_size * lanes, 0,
           (state->fft_length - state->window_size) * lanes * sizeof(double));
}

static inline __attribute__((always_inline)) void store_rows(const Call *call, int64_t first,
                                                             Signals signals, int64_t lanes) {
    const Spectrogram *state = call->state;
    int64_t bins = state->fft_length / 2 + 1;
    float *restrict rows = (float *)call->out[0]->data + first * bins;
    for (int64_t k = 0; k < bins; k++)
#pragma GCC unroll 8
        for (int64_t l = 0; l < lanes; l++) {
            double real = signals.real[k * lanes + l], imaginary = signals.imaginary[k * lanes + l];
            rows[l * bins + k] = (float)(real * real + imaginary * imaginary);
        }
    if (!state->is_squared)
        for (int64_t i = 0; i < bins * lanes; i++)
            rows[i] = sqrtf(rows[i]);
}

static inline __attribute__((always_inline)) void transform_lanes(const Call *call, int64_t first,
                                                                  void *memory, int64_t lanes) {
    const Fft *fft = ((const Spectrogram *)call->state)->fft;
    Signals signals = fft_signals(fft, lanes, memory);
    load_rows(call, first, signals.real, lanes);
    fft_forward(fft, signals);
    store_rows(call, first, signals, lanes);
}

VECTOR_CLONES static void transform_rows(const void *context, void *memory, int64_t begin,
                                         int64_t end) {
    for (; end - begin >= FFT_MAX_LANES; begin += FFT_MAX_LANES)
        transform_lanes(context, begin, memory, FFT_MAX_LANES);
    if (begin < end)
        transform_lanes(context, begin, memory, end - begin);
}

static Status *run_spectrogram(Call *call) {
    const Spectrogram *state = call->state;
    int64_t rows = shape_product(&call->out[0]->shape, 0, 2);
    if (rows == 0)
        return NULL;
    return parallel_for_with_memory(call->host->cancel, rows, fft_cost(state->fft),
                                    fft_memory_size(state->fft, min64(rows, FFT_MAX_LANES)),
                                    transform_rows, call);
}

const Op spectrogram_ops[] = {
    {"AudioSpectrogram", infer_spectrogram, run_spectrogram, OP_PLAIN_READS,
     .prepare = prepare_spectrogram, .state_size = sizeof(Spectrogram),
     .release = release_spectrogram},
    {0},
};
