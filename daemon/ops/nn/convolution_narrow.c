// Convolution with so few filters that vectors across them would be mostly empty, as in the last
// layer of a segmenter or a filter of sound. The vectors lie along each row of the window instead.
#include "base/util.h"
#include "ops/linalg/microkernels.h"
#include "ops/nn/convolution.h"
#include "ops/nn/padded_input.h"

enum {
    MAX_FILTERS = 4,
    MIN_RUN = 16,
    MIN_TERMS_PER_FILTER = 32, // repays adding up a vector's lanes
    MAX_RUNS = 64,
    MIN_WIDTH = 8,
    PIECE_PIXELS = 256, // of a row, so that threads can share a long one
};

typedef struct Narrow {
    const Microkernels *microkernels;
    Activator activator;
    PaddedInput padded;
    size_t filter_offset;
    int64_t runs[MAX_RUNS];
} Narrow;

static int64_t run_length(const Window *window) {
    return window->axes[WIDTH].size * window->channels;
}

static bool suits(const Convolution *convolution) {
    const Window *window = &convolution->window;
    int64_t runs = window->axes[HEIGHT].size;
    return !convolution->transposed && convolution->groups == 1 && window->rank == 2 &&
           convolution->filters <= MAX_FILTERS && window->axes[WIDTH].dilation == 1 &&
           window->axes[WIDTH].output >= MIN_WIDTH && runs <= MAX_RUNS &&
           run_length(window) >= MIN_RUN &&
           runs * run_length(window) >= MIN_TERMS_PER_FILTER * convolution->filters &&
           padded_input_is_modest(window);
}

static Status *prepare(const Convolution *convolution, void *state, Preparation *preparation) {
    const Window *window = &convolution->window;
    const WindowAxis *height = &window->axes[HEIGHT];
    Narrow *narrow = state;
    narrow->microkernels = microkernels_best();
    narrow->activator = activator_from_attrs(preparation->attrs);
    TRY(padded_input_prepare(&narrow->padded, window, preparation));
    for (int64_t y = 0; y < height->size; y++)
        narrow->runs[y] = y * height->dilation * narrow->padded.extents[WIDTH] * window->channels;
    return scratch_reserve(preparation, height->size * run_length(window) * convolution->filters,
                           &narrow->filter_offset);
}

typedef struct Job {
    const Window *window;
    const Narrow *narrow;
    NarrowRow first; // of the whole output
    int64_t pieces;  // in a row
} Job;

static void convolve_pieces(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const WindowAxis *height = &job->window->axes[HEIGHT];
    const int64_t *extents = job->narrow->padded.extents;
    int64_t width = job->window->axes[WIDTH].output;
    for (int64_t i = begin; i < end; i++) {
        int64_t line = i / job->pieces;
        int64_t x = i % job->pieces * PIECE_PIXELS;
        int64_t y =
            line / height->output * extents[HEIGHT] + line % height->output * height->stride;
        NarrowRow row = job->first;
        int64_t at = (line * width + x) * row.filters;
        row.input += y * extents[WIDTH] * job->window->channels + x * row.pixel_step;
        row.pixels = min64(PIECE_PIXELS, width - x);
        row.out += at;
        row.epilogue.addend = row.epilogue.addend ? row.epilogue.addend + at : NULL;
        job->narrow->microkernels->narrow(&row);
        activator_apply(&job->narrow->activator, row.out, row.pixels * row.filters);
    }
}

// So little beside the convolution that it is not worth keeping.
static const float *filters_first(const Tensor *filter, int64_t filters, float *target) {
    int64_t terms = tensor_count(filter) / filters;
    for (int64_t f = 0; f < filters; f++)
        for (int64_t k = 0; k < terms; k++)
            target[f * terms + k] = ((const float *)filter->data)[k * filters + f];
    return target;
}

static Status *run(const Convolution *convolution, const void *state, Call *call) {
    const Window *window = &convolution->window;
    const WindowAxis *width = &window->axes[WIDTH];
    const Narrow *narrow = state;
    NarrowRow first = {
        .pixel_step = width->stride * window->channels,
        .runs = narrow->runs,
        .run_count = window->axes[HEIGHT].size,
        .run_length = run_length(window),
        .filter = filters_first(call->in[CONVOLUTION_FILTER], convolution->filters,
                                scratch_at(call, narrow->filter_offset)),
        .filters = convolution->filters,
        .out = call->out[0]->data,
        .epilogue = convolution_epilogue(convolution, call),
    };
    TRY(padded_input_get(&narrow->padded, window, call, call->in[0]->data, &first.input));
    Job job = {window, narrow, first, (width->output - 1) / PIECE_PIXELS + 1};
    double flops =
        convolution_pixel_flops(convolution) * (double)min64(width->output, PIECE_PIXELS);
    return parallel_for_cancellable(call->host->cancel,
                                    window->batch * window->axes[HEIGHT].output * job.pieces,
                                    flops / 8, convolve_pieces, &job);
}

const ConvolutionMethod narrow_convolution = {"narrow", suits, run, sizeof(Narrow), prepare};
