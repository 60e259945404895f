// Which layers can be joined, and how their work and their weights are laid out.
#include "ops/nn/expansion.h"

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/nn/expansion_bands.h"
#include "ops/weight_cache.h"

enum {
    MAX_WIDTH = 512,
    MAX_COLOURS = 4,              // of an input whose filter is larger than a pixel
    MAX_BAND_PIXELS = 2048,       // with 16 channels, a quarter of the second-level cache
    MAX_BAND_FLOATS = 128 * 1024, // of the input, which every slice reads again
    MIN_BAND_ROWS = 4,            // of the output; neighbouring bands both compute the rows between
    MIN_PIXELS_TO_SHARE = 14 * 28, // for each thread; threads share a smaller image by slices
    MAX_PROJECTED_FLOATS = 64 * 1024,
    PROJECTED_ROWS = 7,      // in a band, if that leaves enough of them
    MIN_PROJECTED_BANDS = 4, // for each thread
};

static bool is_pointwise(const Convolution *convolution) {
    const Window *window = &convolution->window;
    return window_is_one_pixel(window) && window->axes[HEIGHT].stride == 1 &&
           window->axes[WIDTH].stride == 1 && convolution->groups == 1 &&
           window->channels <= INT16_MAX;
}

// As a network's first layer is.
static bool is_shallow(const Convolution *convolution) {
    const Window *window = &convolution->window;
    for (int i = HEIGHT; i <= WIDTH; i++) {
        const WindowAxis *axis = &window->axes[i];
        if (axis->size > MAX_FILTER_ROWS || axis->stride > axis->size || axis->dilation != 1)
            return false;
    }
    return convolution->groups == 1 && window->channels <= MAX_COLOURS &&
           padded_input_is_modest(window);
}

bool expansion_suits(const ExpansionRecipe *recipe) {
    const Convolution *first = &recipe->widening.convolution;
    const Convolution *second = &recipe->depthwise.convolution;
    const WindowAxis *width = &second->window.axes[WIDTH];
    for (int i = HEIGHT; i <= WIDTH; i++) {
        const WindowAxis *axis = &second->window.axes[i];
        if (axis->size != width->size || axis->stride != width->stride || axis->dilation != 1 ||
            axis->output < 1 || axis->before >= axis->size || axis->after >= axis->size)
            return false;
    }
    return (is_pointwise(first) || is_shallow(first)) && depthwise_convolution.suits(second) &&
           (width->size == 3 || width->size == 5) && width->stride <= 2 &&
           width->input <= MAX_WIDTH;
}

// Threads then share the work by bands alone. With few of those, they wait for the slowest.
bool expansion_can_project(const ExpansionRecipe *recipe, int threads) {
    const Convolution *third = &recipe->projection.convolution;
    const Window *window = &third->window;
    int64_t bands = window->batch * divide_up(window->axes[HEIGHT].input, PROJECTED_ROWS);
    return is_pointwise(third) && third->filters > 0 &&
           (threads == 1 || bands >= (int64_t)threads * MIN_PROJECTED_BANDS);
}

static Status *infer_expansion(Inference *inference) {
    const ExpansionRecipe *recipe = inference->op->data;
    const Convolution *last = expansion_projects(inference->in_count)
                                  ? &recipe->projection.convolution
                                  : &recipe->depthwise.convolution;
    Shape *shape = &inference->out[0]->shape;
    *shape = window_output_shape(&last->window, last->filters);
    shape->dims[0] = shape_dim(&inference->in[EXPANSION_X]->shape, 0);
    return NULL;
}

static double expansion_cost(const Inference *inference) {
    const ExpansionRecipe *recipe = inference->op->data;
    double flops = convolution_image_flops(&recipe->widening.convolution) +
                   convolution_image_flops(&recipe->depthwise.convolution);
    if (expansion_projects(inference->in_count))
        flops += convolution_image_flops(&recipe->projection.convolution);
    return flops * (double)inference->out[0]->shape.dims[0];
}

static void choose_bands(Expansion *e, int threads) {
    const WindowAxis *height = &e->window.axes[HEIGHT];
    const WindowAxis *width = &e->window.axes[WIDTH];
    int64_t most_inputs = min64(MAX_BAND_PIXELS, MAX_BAND_FLOATS / e->depth) / width->input;
    int64_t most_rows = max64((most_inputs - height->size) / height->stride + 1, MIN_BAND_ROWS);
    int64_t bands = most_inputs >= height->input ? 1 : divide_up(height->output, most_rows);
    if (e->projects) {
        int64_t rows = MAX_PROJECTED_FLOATS / (width->output * e->window.channels);
        bands = max64(bands, divide_up(height->output, max64(rows, PROJECTED_ROWS)));
        if (threads > 1)
            bands =
                max64(bands, divide_up((int64_t)threads * MIN_PROJECTED_BANDS, e->window.batch));
    }
    if (window_input_pixels(&e->window) >= threads * MIN_PIXELS_TO_SHARE && e->window.batch == 1)
        bands = divide_up(bands, threads) * threads;
    e->band_rows = max64(divide_up(height->output, bands), min64(height->output, MIN_BAND_ROWS));
    e->bands = divide_up(height->output, e->band_rows);
}

static Status *lay_out_band(Expansion *e) {
    const WindowAxis *down = &e->widening.axes[HEIGHT], *across = &e->widening.axes[WIDTH];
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
        int64_t y = i / width->input, x = i % width->input;
        e->sources[i] =
            y * down->stride * input_row_step(e) + x * across->stride * e->widening.channels;
        e->targets[i] = y * e->row_step + (width->before + x) * panel_width;
    }
    for (int64_t y = 0; y < down->size; y++)
        e->runs[y] = (Run){y * input_row_step(e), y * input_row_step(e) + e->depth / down->size};
    return NULL;
}

// Fills `line` up to `length` with zeros.
static void copy_slice_row(const Expansion *e, const Tensor *source, int64_t row, int64_t slice,
                           float *line, int64_t length) {
    const float *values = (const float *)source->data + row * e->window.channels;
    memset(line, 0, (size_t)length * sizeof *line);
    memcpy(line, values + slice * e->microkernels->panel_width,
           (size_t)slice_channels(e, slice) * sizeof *line);
}

// Copies each slice's columns of `source` into its own `rows` rows of the filters, from row
// `first`.
static void cut_into_slices(const Expansion *e, const Tensor *source, int64_t rows, int64_t first) {
    int64_t panel_width = e->microkernels->panel_width;
    float *filters = e->filters->data;
    for (int64_t slice = 0; slice < e->slices; slice++)
        for (int64_t row = 0; row < tensor_count(source) / e->window.channels; row++)
            copy_slice_row(e, source, row, slice,
                           filters + (slice * rows + first + row) * panel_width, panel_width);
}

static Status *pack_panels(void *context, const Tensor *source, void *target) {
    const Expansion *e = context;
    float *line = target;
    for (int64_t slice = 0; slice < e->slices; slice++)
        for (int64_t row = 0; row < e->depth; row++, line += slice_width(e, slice))
            copy_slice_row(e, source, row, slice, line, slice_width(e, slice));
    return NULL;
}

static Status *pack_weights(Expansion *e, Preparation *preparation) {
    const Tensor *const *in = preparation->in;
    size_t row_size = (size_t)(e->slices * e->microkernels->panel_width) * sizeof(float);
    int64_t rows = FIRST_TAP + window_taps(&e->window);
    TRY(buffer_new((size_t)rows * row_size, &e->filters));
    cut_into_slices(e, in[EXPANSION_BIAS], rows, FIRST_BIAS);
    cut_into_slices(e, in[EXPANSION_DEPTHWISE_BIAS], rows, SECOND_BIAS);
    cut_into_slices(e, in[EXPANSION_DEPTHWISE_WEIGHTS], rows, FIRST_TAP);
    preparation->spent_inputs |= (1U << EXPANSION_PROJECTION_WEIGHTS) - (1U << EXPANSION_WEIGHTS);
    const intptr_t layout[] = {(intptr_t)pack_panels, e->microkernels->panel_width};
    Packing packing = {layout, sizeof layout, (size_t)e->depth * row_size, pack_panels, e};
    return weight_cache_get(preparation->weights, in[EXPANSION_WEIGHTS], &packing, &e->panels);
}

static int64_t band_pixels(const Expansion *e) {
    return e->band_rows * e->window.axes[WIDTH].output;
}

static Status *prepare_projection(Expansion *e, Preparation *preparation) {
    const ExpansionLayer *layer = &((const ExpansionRecipe *)preparation->op->data)->projection;
    int64_t channels = e->window.channels, filters = layer->convolution.filters;
    const Axis axes[] = {
        {band_pixels(e), {.left = channels, .out = filters}},
        {channels, {.left = 1, .right = filters}},
        {filters, {.right = 1, .out = 1}},
    };
    TRY(contraction_init(&e->projection.contraction, axes, COUNT_OF(axes)));
    TRY(product_prepare(&e->projection, preparation, EXPANSION_PROJECTION_WEIGHTS));
    e->projection.activator = layer->activator;
    return e->projection.packed ? NULL : status_new(CODE_INTERNAL, "the weights are not constant");
}

static Status *prepare_expansion(Preparation *preparation) {
    const ExpansionRecipe *recipe = preparation->op->data;
    Expansion *e = preparation->state;
    *e = (Expansion){
        .microkernels = microkernels_best(),
        .widening = recipe->widening.convolution.window,
        .window = recipe->depthwise.convolution.window,
        .first = recipe->widening.activator,
        .second = recipe->depthwise.activator,
        .projects = expansion_projects(preparation->in_count),
    };
    e->widening.batch = e->window.batch = preparation->out[0]->shape.dims[0];
    e->depth = window_taps(&e->widening) * e->widening.channels;
    e->slices = divide_up(e->window.channels, e->microkernels->panel_width);
    choose_bands(e, preparation->threads);
    TRY(padded_input_prepare(&e->padded, &e->widening, preparation));
    TRY(lay_out_band(e));
    TRY(pack_weights(e, preparation));
    int64_t floats = 2 * e->image_floats;
    if (e->projects) {
        TRY(prepare_projection(e, preparation));
        floats += band_pixels(e) * e->slices * e->microkernels->panel_width;
    }
    return thread_scratch_reserve(preparation, preparation->threads, floats, &e->scratch);
}

static void release_expansion(void *state) {
    Expansion *e = state;
    free(e->sources);
    free(e->targets);
    buffer_unref(e->panels);
    buffer_unref(e->filters);
    product_done(&e->projection);
}

Status *expansion_new(const ExpansionRecipe *recipe, Arena *arena, const Op **ret) {
    const Op op = {
        FUSED_EXPANSION,
        infer_expansion,
        expansion_run,
        OP_PLAIN_READS,
        arena_copy(arena, recipe, 1, sizeof *recipe),
        prepare_expansion,
        sizeof(Expansion),
        release_expansion,
        .cost = expansion_cost,
    };
    *ret = op.data ? arena_copy(arena, &op, 1, sizeof op) : NULL;
    return *ret ? NULL : status_no_memory();
}
