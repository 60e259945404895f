#include "ops/nn/expansion_bands.h"

#include "ops/nn/expansion.h"

typedef struct Job {
    const Call *call;
    const float *input; // padded
} Job;

typedef struct Band {
    const float *input; // the first row that it reaches
    int64_t input_rows;
    int64_t rows_above;  // of padding
    int64_t first_pixel; // of the output
    int64_t rows;
    float *image;
    float *out; // of the depthwise convolution
} Band;

static Band band_at(const Job *job, int64_t index) {
    const Call *call = job->call;
    const Expansion *e = call->state;
    const WindowAxis *height = &e->window.axes[HEIGHT];
    const WindowAxis *width = &e->window.axes[WIDTH];
    int64_t image = index / e->bands;
    int64_t y = index % e->bands * e->band_rows;
    int64_t rows = min64(e->band_rows, height->output - y);
    int64_t origin = y * height->stride - height->before;
    int64_t top = max64(origin, 0);
    int64_t input_row = image * e->padded.extents[HEIGHT] + top * e->widening.axes[HEIGHT].stride;
    Band band = {
        .input = job->input + input_row * input_row_step(e),
        .input_rows = min64(origin + reach(height, rows), height->input) - top,
        .rows_above = top - origin,
        .first_pixel = (image * height->output + y) * width->output,
        .rows = rows,
        .image = thread_scratch_at(call, &e->scratch),
    };
    band.out = e->projects ? band.image + 2 * e->image_floats
                           : (float *)call->out[0]->data + band.first_pixel * e->window.channels;
    return band;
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
    Block block = {
        .row_count = (int)(band->input_rows * width),
        .left = band->input,
        .left_rows = e->sources,
        .runs = e->runs,
        .run_count = (int)e->widening.axes[HEIGHT].size,
        .depth = (int)e->depth,
        .panel = panels + slice * e->depth * panel_width,
        .panel_step = slice_width(e, slice),
        .width = slice_width(e, slice),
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

static void expand(const Expansion *e, const Band *band, int64_t first_slice, int64_t end_slice) {
    clear_padding(e, band);
    for (int64_t slice = first_slice; slice < end_slice; slice++) {
        widen(e, band, slice);
        convolve(e, band, slice);
    }
}

static void expand_slices(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Expansion *e = job->call->state;
    while (begin < end) {
        Band band = band_at(job, begin / e->slices);
        int64_t first = begin % e->slices, count = min64(e->slices - first, end - begin);
        expand(e, &band, first, first + count);
        begin += count;
    }
}

static void project(const Call *call, const Band *band) {
    const Expansion *e = call->state;
    int64_t at = band->first_pixel * shape_dim(&call->out[0]->shape, -1);
    Epilogue epilogue = {call->in[EXPANSION_PROJECTION_BIAS]->data};
    if (call->in_count > EXPANSION_ADDEND)
        epilogue.addend = (const float *)call->in[EXPANSION_ADDEND]->data + at;
    product_run_part(&e->projection, band->out, band->rows * e->window.axes[WIDTH].output,
                     e->projection.packed->data, epilogue, (float *)call->out[0]->data + at);
}

static void project_bands(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Expansion *e = job->call->state;
    for (int64_t i = begin; i < end; i++) {
        Band band = band_at(job, i);
        expand(e, &band, 0, e->slices);
        project(job->call, &band);
    }
}

Status *expansion_run(Call *call) {
    const Expansion *e = call->state;
    Job job = {call};
    TRY(padded_input_get(&e->padded, &e->widening, call, call->in[0]->data, &job.input));
    int64_t bands = e->window.batch * e->bands;
    int64_t terms = e->depth + window_taps(&e->window) + e->projection.padded_columns;
    double slice_cost = (double)e->image_floats * (double)terms / AVX2_LANES;
    if (e->projects)
        return parallel_for_cancellable(call->host->cancel, bands, slice_cost * (double)e->slices,
                                        project_bands, &job);
    return parallel_for_cancellable(call->host->cancel, bands * e->slices, slice_cost,
                                    expand_slices, &job);
}
