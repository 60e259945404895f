#include "ops/nn/winograd.h"

#include "base/util.h"
#include "ops/linalg/microkernels.h"
#include "ops/math/vector.h"

enum {
    CHANNEL_MULTIPLE = 16, // whole vectors on any CPU
    MAX_WEIGHTS = 4 << 20, // once enlarged
    TRANSFORM_COST = 10,   // of one element of a plane, in multiply-adds
};

// Of the direct method's arithmetic. A smaller gain is not worth the memory and the rounding.
#define MAX_SHARE 0.75

// Of a tile, along each axis.
static const int tile_sizes[][WINDOW_AXES] = {{1, 4, 4}, {1, 2, 2}, {1, 1, 4}};

static int points_for(int size) {
    return size > 1 ? size + WINOGRAD_TAPS - 1 : 1;
}

static int planes_for(const int *sizes) {
    return points_for(sizes[HEIGHT]) * points_for(sizes[WIDTH]);
}

static int64_t groups_for(int size, int64_t taps) {
    return size > 1 ? divide_up(taps, WINOGRAD_TAPS) : taps;
}

// Tiles

static TiledAxis tile_axis(const WindowAxis *axis, int size) {
    int64_t span = size * axis->dilation;
    int64_t tiles =
        axis->output / span * axis->dilation + min64(axis->output % span, axis->dilation);
    return (TiledAxis){size, points_for(size), tiles, groups_for(size, axis->size)};
}

static bool try_tiling(const Convolution *convolution, const int *sizes, Tiling *ret) {
    *ret = (Tiling){.planes = planes_for(sizes), .tiles = 1, .groups = 1};
    for (int i = 0; i < WINDOW_AXES; i++) {
        const WindowAxis *axis = &convolution->window.axes[i];
        if (sizes[i] > 1 && (axis->stride != 1 || axis->size < WINOGRAD_TAPS))
            return false;
        ret->axes[i] = tile_axis(axis, sizes[i]);
        ret->tiles *= ret->axes[i].tiles;
        ret->groups *= ret->axes[i].groups;
    }
    int64_t matrices = ret->groups * convolution->window.channels * convolution->filters;
    return ret->tiles >= WINOGRAD_MIN_TILES && matrices <= MAX_WEIGHTS / ret->planes;
}

static double flops_with(const Convolution *convolution, const Tiling *tiling) {
    int64_t terms = tiling->groups * convolution->window.channels, filters = convolution->filters;
    return 2 * (double)tiling->tiles * tiling->planes *
           (double)(terms * filters + TRANSFORM_COST * (terms + filters));
}

bool winograd_choose_tiling(const Convolution *convolution, Tiling *ret) {
    if (convolution->groups != 1 || convolution->window.channels % CHANNEL_MULTIPLE != 0 ||
        convolution->filters % CHANNEL_MULTIPLE != 0)
        return false;
    double least = MAX_SHARE * convolution_image_flops(convolution);
    bool is_found = false;
    for (size_t i = 0; i < COUNT_OF(tile_sizes); i++) {
        Tiling tiling;
        if (!try_tiling(convolution, tile_sizes[i], &tiling) ||
            flops_with(convolution, &tiling) >= least)
            continue;
        least = flops_with(convolution, &tiling);
        is_found = true;
        *ret = tiling;
    }
    return is_found;
}

// Filters

// How much each of a group's taps adds to the filter's value at point `index`.
static void weigh_taps(int size, int index, double *ret) {
    double near = size == 2 ? 1 : WINOGRAD_NEAR;
    const double points[] = {0, near, -near, WINOGRAD_FAR, -WINOGRAD_FAR};
    if (size == 1 || index == size + 1) {
        memcpy(ret, (const double[]){size == 1, 0, size > 1}, WINOGRAD_TAPS * sizeof *ret);
        return;
    }
    ret[0] = 1;
    for (int other = 0; other <= size; other++)
        if (other != index)
            ret[0] /= points[index] - points[other];
    ret[1] = ret[0] * points[index];
    ret[2] = ret[1] * points[index];
}

// The matrices of a group's taps. One that the filter lacks has no weight.
typedef struct Mix {
    const float *taps[WINOGRAD_TAPS * WINOGRAD_TAPS];
    double weights[WINOGRAD_TAPS * WINOGRAD_TAPS];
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

static Mix find_mix(const Tensor *filter, const int *sizes, int plane, int64_t group) {
    int64_t height = shape_dim(&filter->shape, -4), width = shape_dim(&filter->shape, -3);
    int64_t matrix = shape_dim(&filter->shape, -2) * shape_dim(&filter->shape, -1);
    int64_t down = groups_for(sizes[HEIGHT], height), across = groups_for(sizes[WIDTH], width);
    int64_t slice = group / across / down;
    int64_t top = group / across % down * (sizes[HEIGHT] > 1 ? WINOGRAD_TAPS : 1);
    int64_t left = group % across * WINOGRAD_TAPS;
    double of_rows[WINOGRAD_TAPS], of_columns[WINOGRAD_TAPS];
    weigh_taps(sizes[HEIGHT], plane % points_for(sizes[HEIGHT]), of_rows);
    weigh_taps(sizes[WIDTH], plane / points_for(sizes[HEIGHT]), of_columns);
    Mix mix;
    for (int tap = 0; tap < (int)COUNT_OF(mix.taps); tap++) {
        int y = tap / WINOGRAD_TAPS, x = tap % WINOGRAD_TAPS;
        bool exists = top + y < height && left + x < width;
        int64_t place = exists ? (slice * height + top + y) * width + left + x : 0;
        mix.taps[tap] = (const float *)filter->data + place * matrix;
        mix.weights[tap] = exists ? of_rows[y] * of_columns[x] : 0;
    }
    return mix;
}

Status *winograd_spread_filter(const Tensor *filter, int planes, Tensor *ret) {
    const int *sizes = tile_sizes[0];
    for (size_t i = 1; i < COUNT_OF(tile_sizes); i++)
        if (planes_for(tile_sizes[i]) == planes)
            sizes = tile_sizes[i];
    const Shape *shape = &filter->shape;
    int64_t matrix = shape_dim(shape, -2) * shape_dim(shape, -1);
    int64_t groups = shape_product(shape, 0, shape->rank - 4) *
                     groups_for(sizes[HEIGHT], shape_dim(shape, -4)) *
                     groups_for(sizes[WIDTH], shape_dim(shape, -3));
    TRY(tensor_new(DT_FLOAT, &(Shape){3, {planes, groups, matrix}}, ret));
    for (int64_t i = 0; i < planes * groups; i++)
        mix_taps(find_mix(filter, sizes, (int)(i / groups), i % groups), matrix,
                 (float *)ret->data + i * matrix);
    return NULL;
}
