#include "ops/nn/winograd_tiles.h"

#include "base/util.h"
#include "ops/nn/winograd_survey.h"

Status *tiler_prepare(Tiler *tiler, const Convolution *convolution, Preparation *preparation) {
    const Window *window = &convolution->window;
    tiler->microkernels = microkernels_best();
    tiler->activator = activator_from_attrs(preparation->attrs);
    TRY(scratch_reserve(preparation, window->channels, &tiler->zeros_offset));
    return scratch_reserve(preparation, window->batch * window_input_pixels(window),
                           &tiler->peaks_offset);
}

Status *tiler_begin(const Tiler *tiler, const Convolution *convolution, const Call *call,
                    bool *ret) {
    const Window *window = &convolution->window;
    memset(scratch_at(call, tiler->zeros_offset), 0, (size_t)window->channels * sizeof(float));
    return winograd_takes_input(window, call->in[0]->data, scratch_at(call, tiler->peaks_offset),
                                call->host->cancel, ret);
}

typedef struct Job {
    const Chunk *chunk;
    const Planes *planes;
    int64_t first_filter;
} Job;

// A tile, or one of its groups, by its number along each axis.
typedef struct Place {
    int64_t image;
    int64_t along[WINDOW_AXES];
} Place;

static Place tile_at(const Tiling *tiling, int64_t index) {
    Place tile;
    for (int i = WINDOW_AXES; i-- > 0; index /= tiling->axes[i].tiles)
        tile.along[i] = index % tiling->axes[i].tiles;
    tile.image = index;
    return tile;
}

static void next_tile(const Tiling *tiling, Place *tile) {
    int i = WIDTH;
    for (; i >= 0 && ++tile->along[i] == tiling->axes[i].tiles; i--)
        tile->along[i] = 0;
    tile->image += i < 0;
}

static void next_group(const Tiling *tiling, Place *group) {
    for (int i = WIDTH; i >= 0 && ++group->along[i] == tiling->axes[i].groups; i--)
        group->along[i] = 0;
}

// The place of a tile's first output pixel.
static Place corner_of(const Chunk *chunk, Place tile) {
    for (int i = 0; i < WINDOW_AXES; i++)
        tile.along[i] = tile_first_output(&chunk->tiler->tiling.axes[i],
                                          &chunk->convolution->window.axes[i], tile.along[i]);
    return tile;
}

static bool is_inside(const WindowAxis *axis, int64_t place) {
    return place >= 0 && place < axis->input;
}

static void find_inputs(const Chunk *chunk, const Place *corner, const Place *group,
                        WinogradTile *tile) {
    const TiledAxis *tiled = chunk->tiler->tiling.axes;
    const WindowAxis *axes = chunk->convolution->window.axes;
    const float *input = chunk->call->in[0]->data;
    int64_t channels = chunk->convolution->window.channels;
    const float *zeros = scratch_at(chunk->call, chunk->tiler->zeros_offset);
    int64_t first[WINDOW_AXES];
    for (int i = 0; i < WINDOW_AXES; i++)
        first[i] = group_first_input(&tiled[i], &axes[i], corner->along[i], group->along[i]);
    int64_t slice = corner->image * axes[DEPTH].input + first[DEPTH];
    for (int i = 0; i < tiled[HEIGHT].points; i++) {
        int64_t y = first[HEIGHT] + i * axes[HEIGHT].dilation;
        bool has_row = is_inside(&axes[DEPTH], first[DEPTH]) && is_inside(&axes[HEIGHT], y);
        int64_t row = (slice * axes[HEIGHT].input + y) * axes[WIDTH].input;
        for (int j = 0; j < tiled[WIDTH].points; j++) {
            int64_t x = first[WIDTH] + j * axes[WIDTH].dilation;
            tile->input[i * tiled[WIDTH].points + j] =
                has_row && is_inside(&axes[WIDTH], x) ? input + (row + x) * channels : zeros;
        }
    }
}

static WinogradTile blank_tile(const Tiling *tiling, const Planes *planes) {
    return (WinogradTile){tile_form(tiling), planes->width, .plane_step = planes->plane_step};
}

static void spread_rows(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Chunk *chunk = job->chunk;
    const Planes *planes = job->planes;
    const Tiling *tiling = &chunk->tiler->tiling;
    int64_t channels = chunk->convolution->window.channels;
    WinogradTile tile = blank_tile(tiling, planes);
    Place place = tile_at(tiling, chunk->first + begin), group = {0};
    for (int64_t row = begin; row < end; row++, next_tile(tiling, &place)) {
        Place corner = corner_of(chunk, place);
        tile.planes = planes->data + row * planes->row_step;
        for (int64_t i = 0; i < tiling->groups; i++, next_group(tiling, &group)) {
            find_inputs(chunk, &corner, &group, &tile);
            for (tile.first_channel = 0; tile.first_channel < channels;
                 tile.first_channel += planes->width, tile.planes += planes->slab_step) {
                tile.channels = min64(planes->width, channels - tile.first_channel);
                chunk->tiler->microkernels->winograd_spread(&tile);
            }
        }
    }
}

void chunk_spread(const Chunk *chunk, const Planes *planes) {
    const Tiling *tiling = &chunk->tiler->tiling;
    int64_t terms = tiling->groups * chunk->convolution->window.channels;
    parallel_for(chunk->count, tiling->planes * terms, spread_rows, &(Job){chunk, planes});
}

// How many of a tile's outputs along an axis exist.
static int extent_of(const Chunk *chunk, const Place *corner, int index) {
    const WindowAxis *axis = &chunk->convolution->window.axes[index];
    int extent = chunk->tiler->tiling.axes[index].size;
    while (corner->along[index] + (extent - 1) * axis->dilation >= axis->output)
        extent--;
    return extent;
}

static void activate_tile(const Activator *activator, const WinogradTile *tile) {
    int together = tile->out_step == tile->channels ? tile->width : 1;
    for (int y = 0; y < tile->height; y++)
        for (int x = 0; x < tile->width; x += together)
            activator_apply(activator, tile->out + y * tile->out_row_step + x * tile->out_step,
                            together * tile->channels);
}

static void gather_rows(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Chunk *chunk = job->chunk;
    const Planes *planes = job->planes;
    const WindowAxis *axes = chunk->convolution->window.axes;
    int64_t filters = chunk->convolution->filters;
    Epilogue epilogue = convolution_epilogue(chunk->convolution, chunk->call);
    WinogradTile tile = blank_tile(&chunk->tiler->tiling, planes);
    bool is_column = chunk->tiler->tiling.axes[WIDTH].size == 1; // which is gathered as a row
    tile.out_row_step = axes[HEIGHT].dilation * axes[WIDTH].output * filters;
    tile.out_step = is_column ? tile.out_row_step : axes[WIDTH].dilation * filters;
    tile.epilogue.bias = epilogue.bias ? epilogue.bias + job->first_filter : NULL;
    tile.low = chunk->tiler->activator.low;
    tile.high = chunk->tiler->activator.high;
    Place place = tile_at(&chunk->tiler->tiling, chunk->first + begin);
    for (int64_t row = begin; row < end; row++, next_tile(&chunk->tiler->tiling, &place)) {
        Place corner = corner_of(chunk, place);
        int64_t pixel = corner.image;
        for (int i = 0; i < WINDOW_AXES; i++)
            pixel = pixel * axes[i].output + corner.along[i];
        int64_t at = pixel * filters + job->first_filter;
        tile.planes = planes->data + row * planes->row_step;
        tile.out = (float *)chunk->call->out[0]->data + at;
        tile.epilogue.addend = epilogue.addend ? epilogue.addend + at : NULL;
        tile.height = extent_of(chunk, &corner, is_column ? WIDTH : HEIGHT);
        tile.width = extent_of(chunk, &corner, is_column ? HEIGHT : WIDTH);
        chunk->tiler->microkernels->winograd_gather(&tile);
        if (!activator_only_clamps(&chunk->tiler->activator))
            activate_tile(&chunk->tiler->activator, &tile);
    }
}

void chunk_gather(const Chunk *chunk, const Planes *planes, int64_t first_filter) {
    parallel_for(chunk->count, chunk->tiler->tiling.planes * planes->width, gather_rows,
                 &(Job){chunk, planes, first_filter});
}
