#include "ops/nn/winograd.h"

#include "base/util.h"
#include "ops/math/vector.h"

enum {
    MAX_WEIGHTS = 4 << 20,       // once enlarged
    MAX_LEAN_ELEMENTS = 4 << 20, // in the planes of a chunk
    TRANSFORM_COST = 10,         // of one element of a plane, in multiply-adds
};

typedef struct TileKind {
    int sizes[WINDOW_AXES];
    // Of spreading one weight of a plane during a run, in multiply-adds on AVX2. It is bound by the
    // second-level cache, so wider vectors are taken to gain nothing.
    int spreading_cost;
} TileKind;

static const TileKind tile_kinds[] = {
    {{1, 4, 4}, 6}, {{1, 2, 2}, 5}, {{1, 1, 4}, 3}, {{1, 4, 1}, 3}, {{1, 1, 3}, 4}, {{1, 3, 1}, 4},
};

static int taps_for(int size) {
    return size == 1 ? 1 : winograd_taps(size);
}

static int points_for(int size) {
    return size + taps_for(size) - 1;
}

static int planes_for(const int *sizes) {
    return points_for(sizes[HEIGHT]) * points_for(sizes[WIDTH]);
}

static int64_t groups_for(int size, int64_t taps) {
    return divide_up(taps, taps_for(size));
}

// Tiles

static TiledAxis tile_axis(const WindowAxis *axis, int size) {
    int64_t span = size * axis->dilation;
    int64_t tiles =
        axis->output / span * axis->dilation + min64(axis->output % span, axis->dilation);
    return (TiledAxis){size, taps_for(size), points_for(size), tiles, groups_for(size, axis->size)};
}

static bool try_tiling(const Convolution *convolution, int kind, Tiling *ret) {
    const int *sizes = tile_kinds[kind].sizes;
    *ret = (Tiling){kind, .planes = planes_for(sizes), .tiles = 1, .groups = 1};
    for (int i = 0; i < WINDOW_AXES; i++) {
        const WindowAxis *axis = &convolution->window.axes[i];
        if (sizes[i] > 1 && (axis->stride != 1 || axis->size < taps_for(sizes[i])))
            return false;
        ret->axes[i] = tile_axis(axis, sizes[i]);
        ret->tiles *= ret->axes[i].tiles;
        ret->groups *= ret->axes[i].groups;
    }
    double terms = (double)(ret->groups * convolution->window.channels);
    double filters = (double)convolution->filters;
    ret->flops = 2 * (double)ret->tiles * ret->planes *
                 (terms * filters + TRANSFORM_COST * (terms + filters));
    return true;
}

double winograd_spread_weights(const Convolution *convolution, const Tiling *tiling) {
    return (double)tiling->planes * (double)(tiling->groups * convolution->window.channels) *
           (double)convolution->filters;
}

// For one weight and one image.
static double spreading_flops(const Convolution *convolution, const Tiling *tiling) {
    int64_t chunk_tiles = winograd_lean_chunk_tiles(convolution->window.batch * tiling->tiles);
    double lanes = (double)max64(microkernels_best()->lanes, AVX2_LANES);
    return 2 * tile_kinds[tiling->kind].spreading_cost * lanes / AVX2_LANES *
           (double)tiling->tiles / (double)chunk_tiles;
}

static bool repays_its_memory(const Convolution *convolution, const Tiling *tiling, bool is_lean) {
    double weights = winograd_spread_weights(convolution, tiling);
    if (!is_lean)
        return tiling->tiles >= WINOGRAD_MIN_TILES && weights <= MAX_WEIGHTS;
    int64_t chunk_tiles = winograd_lean_chunk_tiles(convolution->window.batch * tiling->tiles);
    return weights / (double)convolution->filters * (double)chunk_tiles <= MAX_LEAN_ELEMENTS;
}

static bool choose_tiling(const Convolution *convolution, bool is_lean, Tiling *ret) {
    int lanes = microkernels_best()->lanes;
    if (convolution->groups != 1 || convolution->window.channels % lanes != 0 ||
        convolution->filters % lanes != 0)
        return false;
    double least = WINOGRAD_MAX_SHARE * convolution_image_flops(convolution);
    bool is_found = false;
    for (int kind = 0; kind < (int)COUNT_OF(tile_kinds); kind++) {
        Tiling tiling;
        if (!try_tiling(convolution, kind, &tiling) ||
            !repays_its_memory(convolution, &tiling, is_lean))
            continue;
        if (is_lean)
            tiling.flops += winograd_spread_weights(convolution, &tiling) *
                            spreading_flops(convolution, &tiling);
        if (tiling.flops >= least)
            continue;
        least = tiling.flops;
        is_found = true;
        *ret = tiling;
    }
    return is_found;
}

bool winograd_choose_tiling(const Convolution *convolution, Tiling *ret) {
    return choose_tiling(convolution, false, ret);
}

bool winograd_choose_lean_tiling(const Convolution *convolution, Tiling *ret) {
    return choose_tiling(convolution, true, ret);
}

// Filters

// How much each of a group's taps adds to the filter's value at point `index`.
static void weigh_taps(int size, int index, double *ret) {
    double near = size == 2 ? 1 : WINOGRAD_NEAR;
    const double points[] = {0, near, -near, WINOGRAD_FAR, -WINOGRAD_FAR};
    int taps = taps_for(size), last = points_for(size) - 1;
    if (index == last) { // infinity
        for (int i = 0; i < taps; i++)
            ret[i] = i == taps - 1;
        return;
    }
    ret[0] = 1;
    for (int other = 0; other < last; other++)
        if (other != index)
            ret[0] /= points[index] - points[other];
    for (int i = 1; i < taps; i++)
        ret[i] = ret[i - 1] * points[index];
}

// The matrices of a group's taps. One that the filter lacks has no weight.
typedef struct Mix {
    const float *taps[WINOGRAD_MAX_TAPS];
    double weights[WINOGRAD_MAX_TAPS];
} Mix;

VECTOR_CLONES static void mix_taps(Mix mix, int64_t count, float *restrict ret) {
    for (int64_t i = 0; i < count; i++) {
        double sum = 0;
#pragma GCC unroll 9
        for (size_t tap = 0; tap < COUNT_OF(mix.taps); tap++)
            sum += mix.weights[tap] * mix.taps[tap][i];
        ret[i] = (float)sum;
    }
}

int64_t winograd_find_tap(int kind, int64_t height, int64_t width, int64_t group, int index) {
    const int *sizes = tile_kinds[kind].sizes;
    int rows = taps_for(sizes[HEIGHT]), columns = taps_for(sizes[WIDTH]);
    int64_t down = divide_up(height, rows), across = divide_up(width, columns);
    int64_t row = group / across % down * rows + index / columns;
    int64_t column = group % across * columns + index % columns;
    if (index >= rows * columns || row >= height || column >= width)
        return -1;
    return (group / across / down * height + row) * width + column;
}

static Mix find_mix(const Tensor *filter, int kind, int plane, int64_t group) {
    const int *sizes = tile_kinds[kind].sizes;
    int64_t height = shape_dim(&filter->shape, -4), width = shape_dim(&filter->shape, -3);
    int64_t matrix = shape_dim(&filter->shape, -2) * shape_dim(&filter->shape, -1);
    double of_rows[WINOGRAD_MAX_TAPS] = {0}, of_columns[WINOGRAD_MAX_TAPS] = {0};
    weigh_taps(sizes[HEIGHT], plane % points_for(sizes[HEIGHT]), of_rows);
    weigh_taps(sizes[WIDTH], plane / points_for(sizes[HEIGHT]), of_columns);
    Mix mix;
    for (int i = 0, columns = taps_for(sizes[WIDTH]); i < WINOGRAD_MAX_TAPS; i++) {
        int64_t tap = winograd_find_tap(kind, height, width, group, i);
        mix.taps[i] = (const float *)filter->data + max64(tap, 0) * matrix;
        mix.weights[i] = tap < 0 ? 0 : of_rows[i / columns] * of_columns[i % columns];
    }
    return mix;
}

Status *winograd_spread_filter(const Tensor *filter, int kind, Tensor *ret) {
    const int *sizes = tile_kinds[kind].sizes;
    int planes = planes_for(sizes);
    const Shape *shape = &filter->shape;
    int64_t matrix = shape_dim(shape, -2) * shape_dim(shape, -1);
    int64_t groups = shape_product(shape, 0, shape->rank - 4) *
                     groups_for(sizes[HEIGHT], shape_dim(shape, -4)) *
                     groups_for(sizes[WIDTH], shape_dim(shape, -3));
    TRY(tensor_new(DT_FLOAT, &(Shape){3, {planes, groups, matrix}}, ret));
    for (int64_t i = 0; i < planes * groups; i++)
        mix_taps(find_mix(filter, kind, (int)(i / groups), i % groups), matrix,
                 (float *)ret->data + i * matrix);
    return NULL;
}
