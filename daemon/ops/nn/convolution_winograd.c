// 3x3 convolution by Winograd's method, which takes 36 products for a tile of 4x4 outputs where the
// direct one takes 144, or 16 for 2x2 in place of 36. Tiles of the input are spread over planes,
// each plane is multiplied by its own matrix of weights, and the results are gathered into tiles.
//
// The method subtracts neighbouring pixels, which would smear an infinity or a NaN. So the direct
// method takes over for such an input. That is rare, and keeps no packed weights of its own.
#include <math.h>

#include "base/util.h"
#include "ops/linalg/product.h"
#include "ops/math/vector.h"
#include "ops/nn/convolution.h"
#include "ops/scaling.h"

enum {
    CHANNEL_MULTIPLE = 16, // whole vectors on any CPU
    MIN_TILES = 36,        // with fewer, fetching the enlarged weights takes what is saved
    MIN_TILES_PER_THREAD = 24,
    MAX_WEIGHTS = 4 << 20,    // once enlarged
    CHUNK_ELEMENTS = 1 << 18, // in the planes of the tiles that are worked on together
    PLANE_GAP = 16,           // keeps the planes in different sets of the cache
};

typedef struct Winograd {
    Tensor filter;    // for the direct method
    Scaling *scaling; // that it lacks, if any
    int size;         // of a tile; 0 if the filter rules the method out
    int64_t tiles_across;
    int64_t tiles_down;
    int64_t chunk_tiles;
    int64_t chunk_floats; // of scratch memory
    int chunks_at_once;
    Activator activator;
    size_t zeros_offset;
    ThreadScratch chunks;
    Product product;
} Winograd;

static int64_t tiles_along(const Convolution *convolution, int axis, int size) {
    return (convolution->window.axes[axis].output + size - 1) / size;
}

static int choose_size(const Convolution *convolution) {
    int64_t matrix = convolution->window.channels * convolution->filters;
    for (int size = 4; size >= 2; size -= 2)
        if (tiles_along(convolution, HEIGHT, size) * tiles_along(convolution, WIDTH, size) >=
                MIN_TILES &&
            matrix <= MAX_WEIGHTS / ((size + 2) * (size + 2)))
            return size;
    return 0;
}

static bool suits(const Convolution *convolution) {
    const Window *window = &convolution->window;
    for (int i = HEIGHT; i <= WIDTH; i++) {
        const WindowAxis *axis = &window->axes[i];
        if (axis->size != 3 || axis->stride != 1 || axis->dilation != 1 || axis->output < 4)
            return false;
    }
    return window->rank == 2 && convolution->groups == 1 &&
           window->channels % CHANNEL_MULTIPLE == 0 &&
           convolution->filters % CHANNEL_MULTIPLE == 0 && choose_size(convolution) > 0 &&
           direct_convolution.suits(convolution);
}

// True unless a value is NaN, or so large that the transforms could overflow.
VECTOR_CLONES static bool all_moderate(const float *values, int64_t count) {
    int moderate = 1;
    for (int64_t i = 0; i < count; i++)
        moderate &= fabsf(values[i]) < 1e15F;
    return moderate;
}

// How much each of three taps adds to the filter's value at point `index`.
static void weigh_taps(int size, int index, double *ret) {
    double near = size == 2 ? 1 : WINOGRAD_NEAR;
    const double points[] = {0, near, -near, WINOGRAD_FAR, -WINOGRAD_FAR};
    if (index == size + 1) {
        memcpy(ret, (const double[]){0, 0, 1}, 3 * sizeof *ret);
        return;
    }
    ret[0] = 1;
    for (int other = 0; other <= size; other++)
        if (other != index)
            ret[0] /= points[index] - points[other];
    ret[1] = ret[0] * points[index];
    ret[2] = ret[1] * points[index];
}

VECTOR_CLONES static void spread_filter(int size, const float *filter, int64_t matrix,
                                        float *restrict planes) {
    for (int plane = 0; plane < (size + 2) * (size + 2); plane++, planes += matrix) {
        double across[3];
        double down[3];
        weigh_taps(size, plane / (size + 2), across);
        weigh_taps(size, plane % (size + 2), down);
        for (int64_t i = 0; i < matrix; i++) {
            double sum = 0;
#pragma GCC unroll 9
            for (int tap = 0; tap < 9; tap++)
                sum += down[tap / 3] * across[tap % 3] * filter[tap * matrix + i];
            planes[i] = (float)sum;
        }
    }
}

static Status *derive_planes(const Product *product, const Tensor *filter, Tensor *ret) {
    int64_t planes = product->contraction.batches.count;
    int64_t matrix = tensor_count(filter) / 9;
    TRY(tensor_new(DT_FLOAT, &(Shape){2, {planes, matrix}}, ret));
    spread_filter(planes == 16 ? 2 : 4, filter->data, matrix, ret->data);
    return NULL;
}

static int64_t plane_step(const Winograd *winograd, int64_t channels) {
    return winograd->chunk_tiles * channels + PLANE_GAP;
}

static Status *prepare_product(const Convolution *convolution, Winograd *winograd,
                               const Preparation *preparation) {
    int64_t channels = convolution->window.channels;
    int64_t filters = convolution->filters;
    int64_t planes = (winograd->size + 2) * (winograd->size + 2);
    Axis axes[] = {
        {planes,
         {plane_step(winograd, channels), channels * filters, plane_step(winograd, filters)}},
        {winograd->chunk_tiles, {.left = channels, .out = filters}},
        {channels, {.left = 1, .right = filters}},
        {filters, {.right = 1, .out = 1}},
    };
    TRY(contraction_init(&winograd->product.contraction, axes, COUNT_OF(axes)));
    winograd->product.derive = derive_planes;
    Preparation unfused = *preparation;
    unfused.attrs = &(Attrs){0};
    return product_prepare(&winograd->product, &unfused, CONVOLUTION_FILTER);
}

static int64_t tile_count(const Convolution *convolution, const Winograd *winograd) {
    return convolution->window.batch * winograd->tiles_across * winograd->tiles_down;
}

// A thread that takes a chunk through all three stages keeps it in its own cache, and meets the
// others once instead of three times. Too few tiles for that are shared stage by stage.
static void choose_chunks(const Convolution *convolution, Winograd *winograd, int threads) {
    int64_t planes = (winograd->size + 2) * (winograd->size + 2);
    int64_t tiles = tile_count(convolution, winograd);
    int64_t wanted =
        max64(MIN_TILES,
              CHUNK_ELEMENTS / (planes * (convolution->window.channels + convolution->filters)));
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
    if (!input_packs_once(preparation, CONVOLUTION_FILTER) ||
        !all_moderate(filter->data, tensor_count(filter)))
        return NULL;
    TRY(keep_filter(winograd, preparation));
    preparation->spent_inputs |= 1U << CONVOLUTION_FILTER;

    int size = choose_size(convolution);
    int64_t planes = (size + 2) * (size + 2);
    int64_t channels = convolution->window.channels;
    winograd->size = size;
    winograd->activator = activator_from_attrs(preparation->attrs);
    winograd->tiles_across = tiles_along(convolution, WIDTH, size);
    winograd->tiles_down = tiles_along(convolution, HEIGHT, size);
    choose_chunks(convolution, winograd, preparation->threads);
    winograd->chunk_floats =
        planes * (plane_step(winograd, channels) + plane_step(winograd, convolution->filters));
    TRY(scratch_reserve(preparation, channels, &winograd->zeros_offset));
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

// A tile's first output pixel.
typedef struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
} Corner;

static Corner corner_of(const Job *job, int64_t index) {
    const Winograd *winograd = job->winograd;
    int64_t row = (job->first_tile + index) / winograd->tiles_across;
    return (Corner){row / winograd->tiles_down, row % winograd->tiles_down * winograd->size,
                    (job->first_tile + index) % winograd->tiles_across * winograd->size};
}

static void spread_tiles(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Winograd *winograd = job->winograd;
    const WindowAxis *height = &job->convolution->window.axes[HEIGHT];
    const WindowAxis *width = &job->convolution->window.axes[WIDTH];
    int64_t channels = job->convolution->window.channels;
    const float *input = job->call->in[0]->data;
    const float *zeros = scratch_at(job->call, winograd->zeros_offset);
    WinogradTile tile = {winograd->size, channels, .plane_step = plane_step(winograd, channels)};
    for (int64_t index = begin; index < end; index++) {
        Corner corner = corner_of(job, index);
        for (int i = 0; i < tile.size + 2; i++) {
            for (int j = 0; j < tile.size + 2; j++) {
                int64_t y = corner.y + i - height->before;
                int64_t x = corner.x + j - width->before;
                bool inside = y >= 0 && y < height->input && x >= 0 && x < width->input;
                int64_t pixel = (corner.image * height->input + y) * width->input + x;
                tile.input[i][j] = inside ? input + pixel * channels : zeros;
            }
        }
        tile.planes = job->spread + index * channels;
        winograd->product.microkernels->winograd_spread(&tile);
    }
}

static void gather_tiles(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Winograd *winograd = job->winograd;
    int64_t height = job->convolution->window.axes[HEIGHT].output;
    int64_t width = job->convolution->window.axes[WIDTH].output;
    int64_t filters = job->convolution->filters;
    Epilogue epilogue = convolution_epilogue(job->convolution, job->call);
    WinogradTile tile = {winograd->size,
                         filters,
                         .plane_step = plane_step(winograd, filters),
                         .out_row_step = width * filters,
                         .epilogue.bias = epilogue.bias,
                         .low = winograd->activator.low,
                         .high = winograd->activator.high};
    for (int64_t index = begin; index < end; index++) {
        Corner corner = corner_of(job, index);
        int64_t at = ((corner.image * height + corner.y) * width + corner.x) * filters;
        tile.planes = job->products + index * filters;
        tile.out = (float *)job->call->out[0]->data + at;
        tile.epilogue.addend = epilogue.addend ? epilogue.addend + at : NULL;
        tile.height = (int)min64(tile.size, height - corner.y);
        tile.width = (int)min64(tile.size, width - corner.x);
        winograd->product.microkernels->winograd_gather(&tile);
        for (int y = 0; !activator_only_clamps(&winograd->activator) && y < tile.height; y++)
            activator_apply(&winograd->activator, tile.out + y * tile.out_row_step,
                            tile.width * filters);
    }
}

static void convolve_chunks(void *context, int64_t begin, int64_t end) {
    Job job = *(const Job *)context;
    const Winograd *winograd = job.winograd;
    int64_t channels = job.convolution->window.channels;
    int64_t planes = winograd->product.contraction.batches.count;
    Call uncancelled = *job.call; // and so it cannot fail
    uncancelled.host = &(Host){0};
    job.spread = thread_scratch_at(job.call, &winograd->chunks);
    job.products = job.spread + planes * plane_step(winograd, channels);
    for (int64_t i = begin; i < end; i++) {
        job.first_tile = i * winograd->chunk_tiles;
        int64_t count =
            min64(winograd->chunk_tiles, tile_count(job.convolution, winograd) - job.first_tile);
        parallel_for(count, planes * channels, spread_tiles, &job);
        product_run_packed(&winograd->product, &uncancelled, job.spread, (Epilogue){0},
                           job.products);
        parallel_for(count, planes * job.convolution->filters, gather_tiles, &job);
    }
}

typedef struct Survey {
    const float *values;
    atomic_bool moderate;
} Survey;

static void survey_range(void *context, int64_t begin, int64_t end) {
    Survey *survey = context;
    if (!all_moderate(survey->values + begin, end - begin))
        survey->moderate = false;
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
        (double)winograd->chunk_floats * (double)job->convolution->filters / CHANNEL_MULTIPLE;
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
    Survey survey = {call->in[0]->data, winograd->size > 0};
    if (survey.moderate)
        TRY(parallel_for_cancellable(call->host->cancel, tensor_count(call->in[0]), 1, survey_range,
                                     &survey));
    if (!survey.moderate)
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
