// The work is cut into bands of rows and slices of channels. A thread multiplies one band's pixels
// by one panel of weights into a small padded image of its own, and convolves that.
#include "ops/nn/expansion.h"

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/linalg/microkernels.h"
#include "ops/weight_cache.h"

enum {
    MAX_WIDTH = 512,
    MAX_BAND_PIXELS = 2048,       // with 16 channels, a quarter of the second-level cache
    MAX_BAND_FLOATS = 128 * 1024, // of the input, which every slice reads again
    MIN_BAND_ROWS = 4,            // of the output; neighbouring bands both compute the rows between
    MIN_PIXELS_TO_SHARE = 14 * 28 // for each thread; threads share a smaller image by slices
};

typedef struct Expansion {
    const Microkernels *microkernels;
    Window window; // the depthwise convolution's
    int64_t depth;
    Activator first;
    Activator second;
    int64_t band_rows;
    int64_t bands;
    int64_t slices;
    int64_t row_step;     // in a padded image
    int64_t image_floats; // of one
    size_t scratch_offset;
    int64_t *sources; // where each pixel of a band is in the input, and in a padded image
    int64_t *targets;
    Buffer *panels;
    Buffer *filters; // for each slice: the first bias, the second, and the depthwise filter
} Expansion;

static bool is_pointwise(const Convolution *convolution) {
    const Window *window = &convolution->window;
    return window_is_one_pixel(window) && window->axes[HEIGHT].stride == 1 &&
           window->axes[WIDTH].stride == 1 && convolution->groups == 1 &&
           window->channels <= INT16_MAX;
}

bool expansion_suits(const Convolution *first, const Convolution *second) {
    const WindowAxis *width = &second->window.axes[WIDTH];
    for (int i = HEIGHT; i <= WIDTH; i++) {
        const WindowAxis *axis = &second->window.axes[i];
        if (axis->size != width->size || axis->stride != width->stride || axis->dilation != 1 ||
            axis->output < 1 || axis->before >= axis->size || axis->after >= axis->size)
            return false;
    }
    return is_pointwise(first) && depthwise_convolution.suits(second) &&
           (width->size == 3 || width->size == 5) && width->stride <= 2 &&
           width->input <= MAX_WIDTH;
}

static Status *read_second(const Attrs *attrs, const Tensor *const *in, Convolution *ret) {
    Shape widened;
    TRY(shape_with_rank(&in[EXPANSION_X]->shape, 4, &widened));
    widened.dims[3] = shape_dim(&in[EXPANSION_WEIGHTS]->shape, -1);
    return convolution_describe(2, true, attrs, &widened, &in[EXPANSION_DEPTHWISE_WEIGHTS]->shape,
                                ret);
}

static Status *infer_expansion(Inference *inference) {
    Convolution second;
    TRY(read_second(inference->attrs, inference->in, &second));
    inference->out[0]->shape = window_output_shape(&second.window, second.filters);
    return NULL;
}

static double expansion_cost(const Inference *inference) {
    const Tensor *const *in = inference->in;
    double filters = (double)shape_dim(&in[EXPANSION_WEIGHTS]->shape, -1);
    double taps = (double)tensor_count(in[EXPANSION_DEPTHWISE_WEIGHTS]) / filters;
    return 2 * (filters * (double)tensor_count(in[EXPANSION_X]) +
                taps * (double)tensor_count(inference->out[0]));
}

// Of the input, for so many of the output.
static int64_t reach(const WindowAxis *axis, int64_t outputs) {
    return (outputs - 1) * axis->stride + axis->size;
}

static void choose_bands(Expansion *e, int threads) {
    const WindowAxis *height = &e->window.axes[HEIGHT];
    const WindowAxis *width = &e->window.axes[WIDTH];
    int64_t most_inputs = min64(MAX_BAND_PIXELS, MAX_BAND_FLOATS / e->depth) / width->input;
    int64_t most_rows = max64((most_inputs - height->size) / height->stride + 1, MIN_BAND_ROWS);
    int64_t bands = most_inputs >= height->input ? 1 : divide_up(height->output, most_rows);
    if (window_input_pixels(&e->window) >= threads * MIN_PIXELS_TO_SHARE && e->window.batch == 1)
        bands = divide_up(bands, threads) * threads;
    e->band_rows = max64(divide_up(height->output, bands), min64(height->output, MIN_BAND_ROWS));
    e->bands = divide_up(height->output, e->band_rows);
}

static Status *lay_out_band(Expansion *e) {
    const WindowAxis *width = &e->window.axes[WIDTH];
    int64_t panel_width = e->microkernels->panel_width;
    int64_t rows = reach(&e->window.axes[HEIGHT], e->band_rows);
    int64_t columns = reach(width, divide_up(width->output, SLICE_STRIP) * SLICE_STRIP);
    e->row_step = max64(columns, width->before + width->input) * panel_width;
    e->image_floats = rows * e->row_step;
    e->sources = limited_calloc((size_t)(rows * width->input), sizeof *e->sources);
    e->targets = limited_calloc((size_t)(rows * width->input), sizeof *e->targets);
    if (!e->sources || !e->targets)
        return status_no_memory();
    for (int64_t i = 0; i < rows * width->input; i++) {
        e->sources[i] = i * e->depth;
        e->targets[i] =
            i / width->input * e->row_step + (width->before + i % width->input) * panel_width;
    }
    return NULL;
}

static int slice_channels(const Expansion *e, int64_t slice) {
    int64_t panel_width = e->microkernels->panel_width;
    return (int)min64(panel_width, e->window.channels - slice * panel_width);
}

// Copies each slice's columns of `source` into its own `rows` rows of `target`, from row `first`.
static void cut_into_slices(const Expansion *e, const Tensor *source, float *target, int64_t rows,
                            int64_t first) {
    int64_t panel_width = e->microkernels->panel_width;
    int64_t channels = e->window.channels;
    int64_t source_rows = tensor_count(source) / channels;
    for (int64_t slice = 0; slice < e->slices; slice++) {
        for (int64_t row = 0; row < source_rows; row++) {
            float *line = target + (slice * rows + first + row) * panel_width;
            memset(line, 0, (size_t)panel_width * sizeof *line);
            memcpy(line, (const float *)source->data + row * channels + slice * panel_width,
                   (size_t)slice_channels(e, slice) * sizeof *line);
        }
    }
}

static Status *pack_panels(void *context, const Tensor *source, void *target) {
    const Expansion *e = context;
    cut_into_slices(e, source, target, e->depth, 0);
    return NULL;
}

enum FilterRow {
    FIRST_BIAS,
    SECOND_BIAS,
    FIRST_TAP
};

static Status *pack_weights(Expansion *e, Preparation *preparation) {
    const Tensor *const *in = preparation->in;
    size_t row_size = (size_t)(e->slices * e->microkernels->panel_width) * sizeof(float);
    int64_t rows = FIRST_TAP + window_taps(&e->window);
    TRY(buffer_new((size_t)rows * row_size, &e->filters));
    cut_into_slices(e, in[EXPANSION_BIAS], e->filters->data, rows, FIRST_BIAS);
    cut_into_slices(e, in[EXPANSION_DEPTHWISE_BIAS], e->filters->data, rows, SECOND_BIAS);
    cut_into_slices(e, in[EXPANSION_DEPTHWISE_WEIGHTS], e->filters->data, rows, FIRST_TAP);
    preparation->spent_inputs = (1U << EXPANSION_INPUTS) - (1U << EXPANSION_WEIGHTS);
    const intptr_t layout[] = {(intptr_t)pack_panels, e->microkernels->panel_width};
    Packing packing = {layout, sizeof layout, (size_t)e->depth * row_size, pack_panels, e};
    return weight_cache_get(preparation->weights, in[EXPANSION_WEIGHTS], &packing, &e->panels);
}

static Activator first_activator(const Attrs *attrs) {
    const Attr own[] = {
        {FUSED_ACTIVATION, ATTR_INT, .count = 1,
         .ints = &(int64_t){attr_int(attrs, EXPANSION_ACTIVATION)}},
        {"alpha", ATTR_FLOAT, .count = 1, .floats = &(float){attr_float(attrs, EXPANSION_ALPHA)}},
    };
    return activator_from_attrs(&(Attrs){own, COUNT_OF(own)});
}

// A padded image, and as much again for results that await an activation.
static int64_t thread_floats(const Expansion *e) {
    return (activator_only_clamps(&e->second) ? 1 : 2) * e->image_floats;
}

static Status *prepare_expansion(Preparation *preparation) {
    Convolution second;
    TRY(read_second(preparation->attrs, preparation->in, &second));
    Expansion *e = preparation->state;
    *e = (Expansion){
        .microkernels = microkernels_best(),
        .window = second.window,
        .depth = shape_dim(&preparation->in[EXPANSION_X]->shape, -1),
        .first = first_activator(preparation->attrs),
        .second = activator_from_attrs(preparation->attrs),
    };
    e->slices = divide_up(e->window.channels, e->microkernels->panel_width);
    choose_bands(e, preparation->threads);
    TRY(lay_out_band(e));
    TRY(scratch_reserve(preparation, preparation->threads * thread_floats(e), &e->scratch_offset));
    return pack_weights(e, preparation);
}

static void release_expansion(void *state) {
    Expansion *e = state;
    free(e->sources);
    free(e->targets);
    buffer_unref(e->panels);
    buffer_unref(e->filters);
}

typedef struct Band {
    const float *input; // the first row that it reaches
    int64_t input_rows;
    int64_t rows_above; // of padding
    float *out;
    int64_t rows;
    float *image;
} Band;

static Band band_at(const Call *call, int64_t index) {
    const Expansion *e = call->state;
    const WindowAxis *height = &e->window.axes[HEIGHT];
    const WindowAxis *width = &e->window.axes[WIDTH];
    int64_t image = index / e->bands;
    int64_t y = index % e->bands * e->band_rows;
    int64_t rows = min64(e->band_rows, height->output - y);
    int64_t origin = y * height->stride - height->before;
    int64_t top = max64(origin, 0);
    return (Band){
        .input = (const float *)call->in[EXPANSION_X]->data +
                 (image * height->input + top) * width->input * e->depth,
        .input_rows = min64(origin + reach(height, rows), height->input) - top,
        .rows_above = top - origin,
        .out = (float *)call->out[0]->data +
               (image * height->output + y) * width->output * e->window.channels,
        .rows = rows,
        .image = scratch_at(call, e->scratch_offset) + parallel_thread_index() * thread_floats(e),
    };
}

static void clear_padding(const Expansion *e, const Band *band) {
    int64_t inside = e->window.axes[WIDTH].input * e->microkernels->panel_width;
    int64_t gap = 0;
    for (int64_t y = band->rows_above; y < band->rows_above + band->input_rows; y++) {
        int64_t start = y * e->row_step + e->targets[0];
        memset(band->image + gap, 0, (size_t)(start - gap) * sizeof(float));
        gap = start + inside;
    }
    memset(band->image + gap, 0, (size_t)(e->image_floats - gap) * sizeof(float));
}

static const float *filter_row(const Expansion *e, int64_t slice, enum FilterRow row) {
    int64_t index = slice * (FIRST_TAP + window_taps(&e->window)) + row;
    return (const float *)e->filters->data + index * e->microkernels->panel_width;
}

static void widen(const Expansion *e, const Band *band, int64_t slice) {
    int panel_width = e->microkernels->panel_width;
    int64_t width = e->window.axes[WIDTH].input;
    const float *panels = e->panels->data;
    // Whole vectors, so that the convolution reads nothing stale.
    int lanes = e->microkernels->lanes;
    Block block = {
        .row_count = (int)(band->input_rows * width),
        .left = band->input,
        .left_rows = e->sources,
        .runs = &(Run){0, e->depth},
        .run_count = 1,
        .depth = (int)e->depth,
        .panel = panels + slice * e->depth * panel_width,
        .panel_step = panel_width,
        .width = (int)divide_up(slice_channels(e, slice), lanes) * lanes,
        .out = band->image + band->rows_above * e->row_step,
        .out_rows = e->targets,
        .epilogue.bias = filter_row(e, slice, FIRST_BIAS),
        .low = e->first.low,
        .high = e->first.high,
        .upcoming = panels + (slice + 1) % e->slices * e->depth * panel_width,
    };
    e->microkernels->multiply(&block);
    for (int64_t y = 0; !activator_only_clamps(&e->first) && y < band->input_rows; y++)
        activator_apply(&e->first, block.out + e->targets[y * width], width * panel_width);
}

static void convolve(const Expansion *e, const Band *band, int64_t slice) {
    const WindowAxis *width = &e->window.axes[WIDTH];
    bool is_direct = activator_only_clamps(&e->second);
    float *out = band->out + slice * e->microkernels->panel_width;
    int channels = slice_channels(e, slice);
    DepthwiseSlice job = {
        .input = band->image,
        .row_step = e->row_step,
        .filter = filter_row(e, slice, FIRST_TAP),
        .bias = filter_row(e, slice, SECOND_BIAS),
        .taps = (int)width->size,
        .stride = (int)width->stride,
        .channels = channels,
        .height = band->rows,
        .width = width->output,
        .out = is_direct ? out : band->image + e->image_floats,
        .out_step = is_direct ? e->window.channels : channels,
        .low = e->second.low,
        .high = e->second.high,
    };
    e->microkernels->depthwise_slice(&job);
    if (is_direct)
        return;
    activator_apply(&e->second, job.out, job.height * job.width * channels);
    for (int64_t i = 0; i < job.height * job.width; i++)
        memcpy(out + i * e->window.channels, job.out + i * channels, channels * sizeof *out);
}

static void expand_slices(void *context, int64_t begin, int64_t end) {
    const Call *call = context;
    const Expansion *e = call->state;
    while (begin < end) {
        Band band = band_at(call, begin / e->slices);
        clear_padding(e, &band);
        for (int64_t slice = begin % e->slices; slice < e->slices && begin < end;
             slice++, begin++) {
            widen(e, &band, slice);
            convolve(e, &band, slice);
        }
    }
}

static Status *run_expansion(Call *call) {
    const Expansion *e = call->state;
    double vector_operations = (double)e->image_floats * (double)(e->depth + 9) / 8;
    return parallel_for_cancellable(call->host->cancel, e->window.batch * e->bands * e->slices,
                                    vector_operations, expand_slices, call);
}

const Op expansion_ops[] = {
    {FUSED_EXPANSION, infer_expansion, run_expansion, OP_PLAIN_READS, .prepare = prepare_expansion,
     .state_size = sizeof(Expansion), .release = release_expansion, .cost = expansion_cost},
    {0},
};
