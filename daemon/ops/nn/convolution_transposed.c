// Transposed convolution as a product and a scatter. Each pixel of the source times the filter
// gives a patch, which is added to the output under the window. The product is wide even where
// the output has few channels.
#include "base/util.h"
#include "ops/linalg/product.h"
#include "ops/math/vector.h"
#include "ops/nn/convolution.h"

enum {
    MIN_CHUNK_PIXELS = 16 * TILE_ROWS,
    CHUNK_ELEMENTS = 1 << 17, // in the patches that are worked on together
    ACTIVATION_COST = 4,
};

typedef struct Transposed {
    Product product;
    Activator activator;
    int64_t chunk_pixels;
    size_t patches_offset;
} Transposed;

typedef struct Job {
    const Window *window;
    const Activator *activator;
    Epilogue epilogue;
    const float *patches;
    float *out;
    int64_t chunk_start; // the pixel of the first patch
    int64_t first;       // those that have not been added yet
    int64_t end;
    int shares; // patches overlap, so the output's rows are dealt out among threads
} Job;

static bool suits(const Convolution *convolution) {
    return convolution->transposed && convolution->groups == 1;
}

static int64_t source_pixels(const Window *window) {
    return window->batch * window_output_pixels(window);
}

static Status *prepare(const Convolution *convolution, void *state, Preparation *preparation) {
    Transposed *transposed = state;
    int64_t patch = window_taps(&convolution->window) * convolution->window.channels;
    int64_t pixels = source_pixels(&convolution->window);
    int64_t chunks = max64(1, pixels / max64(MIN_CHUNK_PIXELS, CHUNK_ELEMENTS / patch));
    transposed->chunk_pixels = (pixels + chunks - 1) / chunks;
    Axis axes[] = {
        {transposed->chunk_pixels, {.left = convolution->filters, .out = patch}},
        {patch, {.right = convolution->filters, .out = 1}},
        {convolution->filters, {.left = 1, .right = 1}},
    };
    int64_t count = 0;
    TRY(dim_multiply(transposed->chunk_pixels, patch, &count));
    TRY(scratch_reserve(preparation, count, &transposed->patches_offset));
    TRY(contraction_init(&transposed->product.contraction, axes, COUNT_OF(axes)));
    transposed->activator = activator_from_attrs(preparation->attrs);
    TRY(product_prepare(&transposed->product, preparation, CONVOLUTION_FILTER));
    transposed->product.activator = activator_from_attrs(&(Attrs){0}); // patches are not yet sums
    return NULL;
}

// Adds one row of the patches of the source's pixels [first, end), which lie in one row too.
VECTOR_CLONES static void add_row(const Job *job, const TapCursor *row, int64_t first,
                                  int64_t end) {
    const WindowAxis *axis = &job->window->axes[WIDTH];
    int64_t channels = job->window->channels, patch_size = window_taps(job->window) * channels;
    const float *patch =
        job->patches + (first - job->chunk_start) * patch_size + row->tap * axis->size * channels;
    float *out_row = job->out + row->pixel * axis->input * channels;
    for (int64_t x = first % axis->output, left = end - first; left-- > 0; x++) {
        Taps taps = {x * axis->stride - axis->before, 0, axis->size};
        if (taps.origin < 0 || taps.origin + (axis->size - 1) * axis->dilation >= axis->input)
            taps = window_axis_taps(axis, x);
        int64_t together = axis->dilation == 1 ? taps.end - taps.first : 1;
        for (int64_t tap = taps.first; tap < taps.end; tap += together) {
            const float *restrict values = patch + tap * channels;
            float *restrict out = out_row + (taps.origin + tap * axis->dilation) * channels;
            for (int64_t i = 0; i < together * channels; i++)
                out[i] += values[i];
        }
        patch += patch_size;
    }
}

// As far as it can, a thread takes the rows on which the patches that it computed fall.
static int64_t share_of_row(const Job *job, int64_t row) {
    const WindowAxis *axes = job->window->axes;
    double sources_per_row = (double)window_output_pixels(job->window) /
                             (double)(axes[DEPTH].input * axes[HEIGHT].input);
    double place = ((double)row * sources_per_row - (double)job->chunk_start) /
                   (double)(job->end - job->chunk_start);
    return place <= 0 ? 0 : place >= 1 ? job->shares - 1 : (int64_t)(place * job->shares);
}

static void add_patches(void *context, int64_t first_share, int64_t end_share) {
    const Job *job = context;
    int64_t width = job->window->axes[WIDTH].output;
    Window rows = *job->window;
    rows.axes[WIDTH] = (WindowAxis){.input = 1, .output = 1, .size = 1, .stride = 1, .dilation = 1};
    for (int64_t first = job->first, end; first < job->end; first = end) {
        end = min64(job->end, first - first % width + width);
        for (TapCursor row = tap_cursor(&rows, first / width); tap_cursor_next(&row);) {
            int64_t share = share_of_row(job, row.pixel);
            if (share >= first_share && share < end_share)
                add_row(job, &row, first, end);
        }
    }
}

static void start_pixels(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    epilogue_start_rows(job->epilogue, job->window->channels, job->out, begin, end);
}

static void activate_elements(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    activator_apply(job->activator, job->out + begin, end - begin);
}

static Status *run(const Convolution *convolution, const void *state, Call *call) {
    const Transposed *transposed = state;
    const Window *window = &convolution->window;
    const float *source = call->in[convolution_source(convolution)]->data;
    float *patches = scratch_at(call, transposed->patches_offset);
    int64_t pixels = source_pixels(window);
    Job job = {window,  &transposed->activator, convolution_epilogue(convolution, call),
               patches, call->out[0]->data,     .shares = parallel_threads()};
    TRY(parallel_for_cancellable(call->host->cancel, window->batch * window_input_pixels(window),
                                 2 * (double)window->channels, start_pixels, &job));
    TRY(product_pack(&transposed->product, call));
    int64_t chunk_size = transposed->chunk_pixels * window_taps(window) * window->channels;
    for (; job.first < pixels; job.first = job.end) {
        TRY(cancel_check(call->host->cancel));
        // The last chunk overlaps the one before it, so that all are of one size.
        job.end = min64(job.first + transposed->chunk_pixels, pixels);
        job.chunk_start = job.end - transposed->chunk_pixels;
        TRY(product_run_packed(&transposed->product, call,
                               source + job.chunk_start * convolution->filters, (Epilogue){0},
                               patches));
        parallel_for(job.shares, chunk_size / job.shares, add_patches, &job);
    }
    if (transposed->activator.kind == ACTIVATION_NONE)
        return NULL;
    return parallel_for_cancellable(call->host->cancel, tensor_count(call->out[0]), ACTIVATION_COST,
                                    activate_elements, &job);
}

static void release(void *state) {
    product_done(&((Transposed *)state)->product);
}

const ConvolutionMethod transposed_convolution = {"transposed",       suits,   run,
                                                  sizeof(Transposed), prepare, release};
