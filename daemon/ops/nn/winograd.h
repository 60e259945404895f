// How Winograd's method cuts a convolution up. Along the width, the height or both, it takes tiles
// of 4 outputs and *groups* of 3 taps, with 6 products for each where the direct method takes 12.
// Along one axis it can also take 3 outputs and 4 taps; and along both 2 outputs, with 4 products
// in place of 6. Along any other axis, tiles and groups are single.
#pragma once

#include "base/util.h"
#include "ops/linalg/microkernels.h"
#include "ops/nn/convolution.h"

enum {
    // With fewer, fetching the enlarged weights takes what is saved.
    WINOGRAD_MIN_TILES = 36,
    WINOGRAD_MAX_LEAN_TILES = 96, // for which the lean method spreads its filter once
};

// Of the direct method's arithmetic. A smaller gain is not worth the memory and the rounding.
#define WINOGRAD_MAX_SHARE 0.75

typedef struct TiledAxis {
    int size; // of a tile, whose outputs are as far apart as the filter's taps
    int taps; // in a group
    int points;
    int64_t tiles;
    int64_t groups; // zeros fill up the last
} TiledAxis;

typedef struct Tiling {
    int kind; // tells the sizes of its tiles
    TiledAxis axes[WINDOW_AXES];
    // The axes' figures, multiplied.
    int planes;
    int64_t tiles;
    int64_t groups;
    double flops; // for one image, with what else it takes the time of
} Tiling;

// The way that saves most, whatever the batch, if the filter is spread beforehand. False if none
// saves enough.
bool winograd_choose_tiling(const Convolution *convolution, Tiling *ret);
// The same for this batch, if each run spreads the filter.
bool winograd_choose_lean_tiling(const Convolution *convolution, Tiling *ret);

double winograd_spread_weights(const Convolution *convolution, const Tiling *tiling);

static inline int64_t winograd_lean_chunk_tiles(int64_t tiles) {
    return divide_up(tiles, divide_up(tiles, WINOGRAD_MAX_LEAN_TILES));
}

static inline int64_t tile_first_output(const TiledAxis *tiled, const WindowAxis *axis,
                                        int64_t tile) {
    if (axis->dilation == 1)
        return tile * tiled->size;
    return tile / axis->dilation * axis->dilation * tiled->size + tile % axis->dilation;
}

// Which may lie in the padding.
static inline int64_t group_first_input(const TiledAxis *tiled, const WindowAxis *axis,
                                        int64_t first_output, int64_t group) {
    return first_output * axis->stride + group * tiled->taps * axis->dilation - axis->before;
}

static inline TileForm tile_form(const Tiling *tiling) {
    int height = tiling->axes[HEIGHT].size, width = tiling->axes[WIDTH].size;
    return (TileForm){height > width ? height : width, height != width};
}

// Which of a filter's taps is number `index` in a group, or -1 if it has none there.
int64_t winograd_find_tap(int kind, int64_t height, int64_t width, int64_t group, int index);

// The filter as [planes, groups, channels, filters].
Status *winograd_spread_filter(const Tensor *filter, int kind, Tensor *ret);
