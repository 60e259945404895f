// Convolution by Winograd's method (winograd.h). Tiles of the input are spread over planes, each
// plane is multiplied by its own matrix of weights, and the results are gathered into tiles.
//
// The direct method takes over for an input that this one would spoil (winograd_survey.h). That is
// rare, and keeps no packed weights of its own.
#include "base/util.h"
#include "ops/linalg/product.h"
#include "ops/nn/winograd_survey.h"
#include "ops/nn/winograd_tiles.h"
#include "ops/scaling.h"

enum {
    MIN_TILES_PER_THREAD = 24,
    PRODUCTS_PER_COST = 16,
    CHUNK_ELEMENTS = 1 << 18, // in the planes of the tiles that are worked on together
};

typedef struct Winograd {
    Tensor filter;    // for the direct method
    Scaling *scaling; // that it lacks, if any
    Tiler tiler;      // without planes if the filter rules the method out
    int64_t terms;    // in the sum of each product: the channels of every group
    int64_t chunk_tiles;
    int64_t chunk_floats; // of scratch memory
    int chunks_at_once;
    ThreadScratch chunks;
    Product product;
} Winograd;

static bool suits(const Convolution *convolution) {
    return direct_convolution.suits(convolution) &&
           winograd_choose_tiling(convolution, &(Tiling){0});
}

static int64_t plane_step(const Winograd *winograd, int64_t channels) {
    return winograd->chunk_tiles * channels + PLANE_GAP;
}

static Status *prepare_product(const Convolution *convolution, Winograd *winograd,
                               const Preparation *preparation) {
    int64_t terms = winograd->terms, filters = convolution->filters;
    Axis axes[] = {
        {winograd->tiler.tiling.planes,
         {plane_step(winograd, terms), terms * filters, plane_step(winograd, filters)}},
        {winograd->chunk_tiles, {.left = terms, .out = filters}},
        {terms, {.left = 1, .right = filters}},
        {filters, {.right = 1, .out = 1}},
    };
    TRY(contraction_init(&winograd->product.contraction, axes, COUNT_OF(axes)));
    winograd->product.derive = winograd_spread_filter;
    winograd->product.derivation = winograd->tiler.tiling.kind;
    Preparation unfused = *preparation;
    unfused.attrs = &(Attrs){0};
    return product_prepare(&winograd->product, &unfused, CONVOLUTION_FILTER);
}

static int64_t tile_count(const Convolution *convolution, const Winograd *winograd) {
    return convolution->window.batch * winograd->tiler.tiling.tiles;
}

// A thread that takes a chunk through all three stages keeps it in its own cache, and meets the
// others once instead of three times. Too few tiles for that are shared stage by stage.
static void choose_chunks(const Convolution *convolution, Winograd *winograd, int threads) {
    int64_t tiles = tile_count(convolution, winograd);
    int64_t tile_elements =
        winograd->tiler.tiling.planes * (winograd->terms + convolution->filters);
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

    winograd_choose_tiling(convolution, &winograd->tiler.tiling);
    TRY(tiler_prepare(&winograd->tiler, convolution, preparation));
    winograd->terms = winograd->tiler.tiling.groups * convolution->window.channels;
    choose_chunks(convolution, winograd, preparation->threads);
    winograd->chunk_floats =
        winograd->tiler.tiling.planes *
        (plane_step(winograd, winograd->terms) + plane_step(winograd, convolution->filters));
    TRY(prepare_product(convolution, winograd, preparation));
    return thread_scratch_reserve(preparation, winograd->chunks_at_once, winograd->chunk_floats,
                                  &winograd->chunks);
}

typedef struct Job {
    const Convolution *convolution;
    const Winograd *winograd;
    const Call *call;
} Job;

static void convolve_chunks(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Winograd *winograd = job->winograd;
    int64_t channels = job->convolution->window.channels, filters = job->convolution->filters;
    Call uncancelled = *job->call; // and so it cannot fail
    uncancelled.host = &(Host){0};
    Planes spread = {thread_scratch_at(job->call, &winograd->chunks), channels, winograd->terms,
                     plane_step(winograd, winograd->terms), channels};
    Planes products = {spread.data + winograd->tiler.tiling.planes * spread.plane_step, filters,
                       filters, plane_step(winograd, filters)};
    for (int64_t i = begin; i < end; i++) {
        Chunk chunk = {&winograd->tiler, job->convolution, job->call, i * winograd->chunk_tiles};
        chunk.count =
            min64(winograd->chunk_tiles, tile_count(job->convolution, winograd) - chunk.first);
        chunk_spread(&chunk, &spread);
        product_run_packed(&winograd->product, &uncancelled, spread.data, (Epilogue){0},
                           products.data);
        chunk_gather(&chunk, &products, 0);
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
    if (winograd->tiler.tiling.planes > 0)
        TRY(tiler_begin(&winograd->tiler, convolution, call, &is_safe));
    if (!is_safe)
        return run_directly(convolution, winograd, *call);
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
