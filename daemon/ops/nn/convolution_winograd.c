// Convolution by Winograd's method (winograd.h). Tiles of the input are spread over planes, each
// plane is multiplied by its own matrix of weights, and the results are gathered into tiles.
//
// The direct method takes over for an input that this one would spoil (winograd_survey.h). That is
// rare, and keeps no packed weights of its own.
#include "base/util.h"
#include "ops/linalg/product.h"
#include "ops/nn/winograd.h"
#include "ops/nn/winograd_survey.h"
#include "ops/scaling.h"

enum {
    MIN_TILES_PER_THREAD = 24,
    PRODUCTS_PER_COST = 16,
    CHUNK_ELEMENTS = 1 << 18, // in the planes of the tiles that are worked on together
    PLANE_GAP = 16,           // keeps the planes in different sets of the cache
};

typedef struct Winograd {
    Tensor filter;    // for the direct method
    Scaling *scaling; // that it lacks, if any
    Tiling tiling;    // without planes if the filter rules the method out
    int64_t terms;    // in the sum of each product: the channels of every group
    int64_t chunk_tiles;
    int64_t chunk_floats; // of scratch memory
    int chunks_at_once;
    Activator activator;
    size_t zeros_offset;
    size_t peaks_offset;
    ThreadScratch chunks;
    Product product;
} Winograd;

static bool suits(const Convolution *convolution) {
    return direct_convolution.suits(convolution) &&
           winograd_choose_tiling(convolution, &(Tiling){0});
}

static Status *derive_planes(const Product *product, const Tensor *filter, Tensor *ret) {
    return winograd_spread_filter(filter, (int)product->contraction.batches.count, ret);
}

static int64_t plane_step(const Winograd *winograd, int64_t channels) {
    return winograd->chunk_tiles * channels + PLANE_GAP;
}

static Status *prepare_product(const Convolution *convolution, Winograd *winograd,
                               const Preparation *preparation) {
    int64_t terms = winograd->terms, filters = convolution->filters;
    Axis axes[] = {
        {winograd->tiling.planes,
         {plane_step(winograd, terms), terms * filters, plane_step(winograd, filters)}},
        {winograd->chunk_tiles, {.left = terms, .out = filters}},
        {terms, {.left = 1, .right = filters}},
        {filters, {.right = 1, .out = 1}},
    };
    TRY(contraction_init(&winograd->product.contraction, axes, COUNT_OF(axes)));
    winograd->product.derive = derive_planes;
    Preparation unfused = *preparation;
    unfused.attrs = &(Attrs){0};
    return product_prepare(&winograd->product, &unfused, CONVOLUTION_FILTER);
}

static int64_t tile_count(const Convolution *convolution, const Winograd *winograd) {
    return convolution->window.batch * winograd->tiling.tiles;
}

// A thread that takes a chunk through all three stages keeps it in its own cache, and meets the
// others once instead of three times. Too few tiles for that are shared stage by stage.
static void choose_chunks(const Convolution *convolution, Winograd *winograd, int threads) {
    int64_t tiles = tile_count(convolution, winograd);
    int64_t tile_elements = winograd->tiling.planes * (winograd->terms + convolution->filters);
    int64_t wanted = max64(WINOGRAD_MIN_TILES, CHUNK_ELEMENTS / tile_elements);
    winograd->chunks_at_once = tiles / threads >= MIN_TILES_PER_THREAD ? threads : 1;
    int64_t rounds = max64(1, tiles / (wanted * winograd->chunks_at_once));
    winograd->chunk_tiles = (tiles - 1) / (rounds * winograd->chunks_at_once) + 1;
}

static Status *keep_filter(Winograd *winograd, const Preparation *preparation) {
    const Scaling *scaling = preparation->scaling;
    if (!scaling)
        return tensor_share(preparation->in[CONVOLUTION_FILTER], &winograd->filter);
    winograd->scaling = malloc(scaling_size(scaling->channels));
    if (!winograd->scaling)
        return status_no_memory();
    memcpy(winograd->scaling, scaling, scaling_size(scaling->channels));
    return tensor_share(preparation->unscaled, &winograd->filter);
}

static Status *prepare(const Convolution *convolution, void *state, Preparation *preparation) {
    Winograd *winograd = state;
    const Tensor *filter = preparation->in[CONVOLUTION_FILTER];
    if (!input_packs_once(preparation, CONVOLUTION_FILTER) || !winograd_takes_filter(filter))
        return NULL;
    TRY(keep_filter(winograd, preparation));
    preparation->spent_inputs |= 1U << CONVOLUTION_FILTER;

    int64_t channels = convolution->window.channels;
    winograd_choose_tiling(convolution, &winograd->tiling);
    winograd->terms = winograd->tiling.groups * channels;
    winograd->activator = activator_from_attrs(preparation->attrs);
    choose_chunks(convolution, winograd, preparation->threads);
    winograd->chunk_floats = winograd->tiling.planes * (plane_step(winograd, winograd->terms) +
                                                        plane_step(winograd, convolution->filters));
    TRY(scratch_reserve(preparation, channels, &winograd->zeros_offset));
    int64_t pixels = convolution->window.batch * window_input_pixels(&convolution->window);
    TRY(scratch_reserve(preparation, pixels, &winograd->peaks_offset));
    TRY(prepare_product(convolution, winograd, preparation));
    return thread_scratch_reserve(preparation, winograd->chunks_at_once, winograd->chunk_floats,
                                  &winograd->chunks);
}

typedef struct Job {
    const Convolution *convolution;
    const Winograd *winograd;
    const Call *call;
    int64_t first_tile;
    float *spread; // the chunk's planes
    float *products;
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
static Place corner_of(const Job *job, Place tile) {
    for (int i = 0; i < WINDOW_AXES; i++)
        tile.along[i] = tile_first_output(&job->winograd->tiling.axes[i],
                                          &job->convolution->window.axes[i], tile.along[i]);
    return tile;
}

static bool is_inside(const WindowAxis *axis, int64_t place) {
    return place >= 0 && place < axis->input;
}

static void find_inputs(const Job *job, const Place *corner, const Place *group,
                        WinogradTile *tile) {
    const TiledAxis *tiled = job->winograd->tiling.axes;
    const WindowAxis *axes = job->convolution->window.axes;
    const float *input = job->call->in[0]->data;
    const float *zeros = scratch_at(job->call, job->winograd->zeros_offset);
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
            tile->input[i][j] =
                has_row && is_inside(&axes[WIDTH], x) ? input + (row + x) * tile->channels : zeros;
        }
    }
}

static WinogradTile blank_tile(const Winograd *winograd, int64_t channels, int64_t row_length) {
    const TiledAxis *tiled = winograd->tiling.axes;
    return (WinogradTile){tiled[WIDTH].size, tiled[HEIGHT].size == 1, channels,
                          .plane_step = plane_step(winograd, row_length)};
}

static void spread_tiles(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Winograd *winograd = job->winograd;
    const Tiling *tiling = &winograd->tiling;
    WinogradTile tile = blank_tile(winograd, job->convolution->window.channels, winograd->terms);
    tile.planes = job->spread + begin * winograd->terms;
    Place place = tile_at(tiling, job->first_tile + begin), group = {0};
    for (int64_t index = begin; index < end; index++, next_tile(tiling, &place)) {
        Place corner = corner_of(job, place);
        for (int64_t i = 0; i < tiling->groups; i++, next_group(tiling, &group)) {
            find_inputs(job, &corner, &group, &tile);
            winograd->product.microkernels->winograd_spread(&tile);
            tile.planes += tile.channels;
        }
    }
}

// How many of a tile's outputs along an axis exist.
static int extent_of(const Job *job, const Place *corner, int index) {
    const WindowAxis *axis = &job->convolution->window.axes[index];
    int extent = job->winograd->tiling.axes[index].size;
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

static void gather_tiles(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Winograd *winograd = job->winograd;
    const WindowAxis *axes = job->convolution->window.axes;
    int64_t filters = job->convolution->filters;
    Epilogue epilogue = convolution_epilogue(job->convolution, job->call);
    WinogradTile tile = blank_tile(winograd, filters, filters);
    tile.out_step = axes[WIDTH].dilation * filters;
    tile.out_row_step = axes[HEIGHT].dilation * axes[WIDTH].output * filters;
    tile.epilogue.bias = epilogue.bias;
    tile.low = winograd->activator.low;
    tile.high = winograd->activator.high;
    Place place = tile_at(&winograd->tiling, job->first_tile + begin);
    for (int64_t index = begin; index < end; index++, next_tile(&winograd->tiling, &place)) {
        Place corner = corner_of(job, place);
        int64_t pixel = corner.image;
        for (int i = 0; i < WINDOW_AXES; i++)
            pixel = pixel * axes[i].output + corner.along[i];
        tile.planes = job->products + index * filters;
        tile.out = (float *)job->call->out[0]->data + pixel * filters;
        tile.epilogue.addend = epilogue.addend ? epilogue.addend + pixel * filters : NULL;
        tile.height = extent_of(job, &corner, HEIGHT);
        tile.width = extent_of(job, &corner, WIDTH);
        winograd->product.microkernels->winograd_gather(&tile);
        if (!activator_only_clamps(&winograd->activator))
            activate_tile(&winograd->activator, &tile);
    }
}

static void convolve_chunks(void *context, int64_t begin, int64_t end) {
    Job job = *(const Job *)context;
    const Winograd *winograd = job.winograd;
    int64_t planes = winograd->tiling.planes;
    Call uncancelled = *job.call; // and so it cannot fail
    uncancelled.host = &(Host){0};
    job.spread = thread_scratch_at(job.call, &winograd->chunks);
    job.products = job.spread + planes * plane_step(winograd, winograd->terms);
    for (int64_t i = begin; i < end; i++) {
        job.first_tile = i * winograd->chunk_tiles;
        int64_t count =
            min64(winograd->chunk_tiles, tile_count(job.convolution, winograd) - job.first_tile);
        parallel_for(count, planes * winograd->terms, spread_tiles, &job);
        product_run_packed(&winograd->product, &uncancelled, job.spread, (Epilogue){0},
                           job.products);
        parallel_for(count, planes * job.convolution->filters, gather_tiles, &job);
    }
}

static Status *run_directly(const Convolution *convolution, const Winograd *winograd, Call call) {
    const Tensor *in[FUSED_ADDEND + 1];
    memcpy(in, call.in, (size_t)call.in_count * sizeof(Tensor *));
    call.in = in;
    CLEANUP(tensor_done) Tensor scaled = {0};
    if (winograd->scaling)
        TRY(scaling_apply(winograd->scaling, &winograd->filter, &scaled));
    if (winograd->filter.data)
        in[CONVOLUTION_FILTER] = winograd->scaling ? &scaled : &winograd->filter;

    AUTO_FREE void *direct = calloc(1, direct_convolution.state_size);
    if (!direct)
        return status_no_memory();
    Preparation preparation = {.attrs = call.attrs, .in = in, .in_count = call.in_count};
    CLEANUP(buffer_unrefp) Buffer *scratch = NULL;
    Status *status = direct_convolution.prepare(convolution, direct, &preparation);
    if (!status)
        status = buffer_new(preparation.scratch_size, &scratch);
    if (!status) {
        call.scratch = scratch->data;
        call.scratch_size = scratch->size;
        status = direct_convolution.run(convolution, direct, &call);
    }
    direct_convolution.release(direct);
    return status;
}

// Each thread takes neighbouring chunks: the part of the image that it had in the step before.
static Status *convolve_all(Job *job) {
    const Winograd *winograd = job->winograd;
    const Cancel *cancel = job->call->host->cancel;
    int64_t chunks = divide_up(tile_count(job->convolution, winograd), winograd->chunk_tiles);
    double cost =
        (double)winograd->chunk_floats * (double)job->convolution->filters / PRODUCTS_PER_COST;
    if (winograd->chunks_at_once > 1)
        return parallel_for_cancellable(cancel, chunks, cost, convolve_chunks, job);
    for (int64_t i = 0; i < chunks; i++) {
        TRY(cancel_check(cancel));
        convolve_chunks(job, i, i + 1);
    }
    return NULL;
}

static Status *run(const Convolution *convolution, const void *state, Call *call) {
    const Winograd *winograd = state;
    bool is_safe = false;
    if (winograd->tiling.planes > 0)
        TRY(winograd_takes_input(&convolution->window, call->in[0]->data,
                                 scratch_at(call, winograd->peaks_offset), call->host->cancel,
                                 &is_safe));
    if (!is_safe)
        return run_directly(convolution, winograd, *call);
    int64_t channels = convolution->window.channels;
    memset(scratch_at(call, winograd->zeros_offset), 0, (size_t)channels * sizeof(float));
    return convolve_all(&(Job){convolution, winograd, call});
}

static void release(void *state) {
    Winograd *winograd = state;
    tensor_done(&winograd->filter);
    free(winograd->scaling);
    product_done(&winograd->product);
}

const ConvolutionMethod winograd_convolution = {"winograd",       suits,   run,
                                                sizeof(Winograd), prepare, release};
