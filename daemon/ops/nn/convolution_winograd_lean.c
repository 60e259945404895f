// Winograd's method (winograd.h) without keeping the filter in its spread form, which has up to
// four times its size. That suits large filters and small images. The filter stays packed for the
// direct method. A thread spreads one slab of one panel at a time, into its cache, for many tiles.
#include <math.h>

#include "base/util.h"
#include "ops/linalg/product.h"
#include "ops/nn/winograd_survey.h"
#include "ops/nn/winograd_tiles.h"

enum {
    MAX_SLAB_WIDTH = 128,
    MAX_LINE_SLAB_WIDTH = 256, // tiles of one line have few planes
    MAX_SLAB_WEIGHTS = 4096, // of one tap in one panel; all planes then fit the second-level cache
    FLOATS_PER_LINE = BUFFER_ALIGNMENT / sizeof(float),
    PRODUCTS_PER_COST = 8,
};

typedef struct Lean {
    void *direct;
    Tiler tiler; // without planes if the filter rules the method out
    int64_t chunk_tiles;
    int64_t slabs; // in each group
    Planes spread; // without `data`
    size_t spread_offset;
    ThreadScratch workspace; // a panel's products, then a slab's weights
} Lean;

static bool suits(const Convolution *convolution) {
    return direct_convolution.suits(convolution) &&
           winograd_choose_lean_tiling(convolution, &(Tiling){0});
}

static Status *prepare(const Convolution *convolution, void *state, Preparation *preparation) {
    Lean *lean = state;
    lean->direct = calloc(1, direct_convolution.state_size);
    if (!lean->direct)
        return status_no_memory();
    TRY(direct_convolution.prepare(convolution, lean->direct, preparation));
    if (!input_packs_once(preparation, CONVOLUTION_FILTER) ||
        !winograd_takes_filter(preparation->in[CONVOLUTION_FILTER]))
        return NULL;

    Tiling *tiling = &lean->tiler.tiling;
    winograd_choose_lean_tiling(convolution, tiling);
    TRY(tiler_prepare(&lean->tiler, convolution, preparation));
    lean->chunk_tiles = winograd_lean_chunk_tiles(convolution->window.batch * tiling->tiles);
    int64_t channels = convolution->window.channels;
    int64_t panel_width = lean->tiler.microkernels->panel_width;
    int64_t widest = tile_form(tiling).is_line ? MAX_LINE_SLAB_WIDTH : MAX_SLAB_WIDTH;
    lean->slabs = divide_up(channels, min64(widest, MAX_SLAB_WEIGHTS / panel_width));
    int64_t width = divide_up(channels, lean->slabs * FLOATS_PER_LINE) * FLOATS_PER_LINE;
    int64_t plane_step = lean->chunk_tiles * width + PLANE_GAP;
    lean->spread = (Planes){NULL, width, width, plane_step, tiling->planes * plane_step};
    TRY(scratch_reserve(preparation, tiling->groups * lean->slabs * lean->spread.slab_step,
                        &lean->spread_offset));
    int64_t plane_floats = (lean->chunk_tiles + width) * panel_width + 2 * PLANE_GAP;
    return thread_scratch_reserve(preparation, preparation->threads, tiling->planes * plane_floats,
                                  &lean->workspace);
}

typedef struct Job {
    const Lean *lean;
    const Product *filter;
    Chunk chunk;
    Planes spread;
} Job;

static int64_t width_of_panel(const Job *job, int64_t panel) {
    int64_t full_width = job->filter->microkernels->panel_width;
    return min64(full_width, job->chunk.convolution->filters - panel * full_width);
}

static WinogradTaps find_taps(const Job *job, int64_t panel, int64_t slab) {
    static const float zeros[MAX_SLAB_WEIGHTS];
    const Tiling *tiling = &job->lean->tiler.tiling;
    const Window *window = &job->chunk.convolution->window;
    int64_t group = slab / job->lean->slabs, channel = slab % job->lean->slabs * job->spread.width;
    int64_t width = width_of_panel(job, panel);
    const float *weights = product_panel(job->filter, panel) + channel * width;
    WinogradTaps taps = {tile_form(tiling),
                         min64(job->spread.width, window->channels - channel) * width};
    for (int i = 0; i < tile_form_taps(taps.form); i++) {
        int64_t tap = winograd_find_tap(tiling->kind, window->axes[HEIGHT].size,
                                        window->axes[WIDTH].size, group, i);
        taps.taps[i] = tap < 0 ? zeros : weights + tap * window->channels * width;
    }
    return taps;
}

// Adds to the products of all planes. Spreading the `next` taps would wait for the memory, so they
// are fetched meanwhile.
static void multiply_slab(const Job *job, int64_t slab, const WinogradTaps *taps,
                          const WinogradTaps *next, const Planes *products) {
    int64_t left_rows[WINOGRAD_MAX_LEAN_TILES], out_rows[WINOGRAD_MAX_LEAN_TILES];
    for (int64_t row = 0; row < job->chunk.count; row++) {
        left_rows[row] = row * job->spread.row_step;
        out_rows[row] = row * products->row_step;
    }
    Run run = {0, taps->count / products->width};
    int planes = job->lean->tiler.tiling.planes;
    int tap_count = tile_form_taps(taps->form);
    int sharers = planes / tap_count; // of the fetching of one tap
    Block block = {
        .row_count = (int)job->chunk.count,
        .left_rows = left_rows,
        .runs = &run,
        .run_count = 1,
        .depth = (int)run.end,
        .panel_step = products->width,
        .width = (int)products->width,
        .out_rows = out_rows,
        .low = -INFINITY,
        .high = INFINITY,
        .other_fetchers = sharers - 1,
    };
    for (int plane = 0; plane < planes; plane++) {
        int tap = plane / sharers % tap_count;
        block.left =
            job->spread.data + slab * job->spread.slab_step + plane * job->spread.plane_step;
        block.upcoming = next->taps[tap] + plane % sharers * next->count / sharers;
        block.panel = taps->planes + plane * taps->plane_step;
        block.out = products->data + plane * products->plane_step;
        block.epilogue.addend = slab > 0 ? block.out : NULL;
        job->filter->microkernels->multiply(&block);
    }
}

static void convolve_panel(const Job *job, int64_t panel) {
    const Tiler *tiler = &job->lean->tiler;
    int64_t width = width_of_panel(job, panel), slabs = tiler->tiling.groups * job->lean->slabs;
    Planes products = {thread_scratch_at(job->chunk.call, &job->lean->workspace), width, width,
                       job->chunk.count * width + PLANE_GAP};
    WinogradTaps taps = find_taps(job, panel, 0);
    for (int64_t slab = 0; slab < slabs; slab++) {
        taps.planes = products.data + tiler->tiling.planes * products.plane_step;
        taps.plane_step = taps.count + PLANE_GAP;
        tiler->microkernels->winograd_spread_taps(&taps);
        WinogradTaps next = slab + 1 < slabs ? find_taps(job, panel, slab + 1)
                                             : find_taps(job, (panel + 1) % job->filter->panels, 0);
        multiply_slab(job, slab, &taps, &next, &products);
        taps = next;
    }
    chunk_gather(&job->chunk, &products, panel * tiler->microkernels->panel_width);
}

static void convolve_panels(void *job, int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; panel++)
        convolve_panel(job, panel);
}

static Status *run(const Convolution *convolution, const void *state, Call *call) {
    const Lean *lean = state;
    const Tiling *tiling = &lean->tiler.tiling;
    bool is_safe = false;
    if (tiling->planes > 0)
        TRY(tiler_begin(&lean->tiler, convolution, call, &is_safe));
    if (!is_safe)
        return direct_convolution.run(convolution, lean->direct, call);

    Job job = {lean, direct_convolution_product(lean->direct),
               (Chunk){&lean->tiler, convolution, call}, lean->spread};
    job.spread.data = scratch_at(call, lean->spread_offset);
    double panel_cost = (double)(tiling->groups * lean->slabs * job.spread.slab_step) *
                        lean->tiler.microkernels->panel_width / PRODUCTS_PER_COST;
    int64_t tiles = convolution->window.batch * tiling->tiles;
    for (; job.chunk.first < tiles; job.chunk.first += job.chunk.count) {
        TRY(cancel_check(call->host->cancel));
        job.chunk.count = min64(lean->chunk_tiles, tiles - job.chunk.first);
        chunk_spread(&job.chunk, &job.spread);
        TRY(parallel_for_cancellable(call->host->cancel, job.filter->panels, panel_cost,
                                     convolve_panels, &job));
    }
    return NULL;
}

static void release(void *state) {
    Lean *lean = state;
    if (lean->direct)
        direct_convolution.release(lean->direct);
    free(lean->direct);
}

const ConvolutionMethod lean_winograd_convolution = {"lean_winograd", suits,   run,
                                                     sizeof(Lean),    prepare, release};
