// How Winograd's method cuts a convolution up. Along the width, and perhaps the height, it takes
// tiles of 4 outputs and *groups* of 3 taps, with 6 products for each where the direct method takes
// 12; or tiles of 2, with 4 in place of 6. Along any other axis, tiles and groups are single.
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
    int points;
    int64_t tiles;
    int64_t groups; // zeros fill up the last
} TiledAxis;

typedef struct Tiling {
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
    int64_t first_tap = tiled->size > 1 ? WINOGRAD_TAPS * group : group;
    return first_output * axis->stride + first_tap * axis->dilation - axis->before;
}

// Which of a filter's taps is at that place in a group, or -1 if it has none there.
int64_t winograd_find_tap(bool is_row, int64_t height, int64_t width, int64_t group, int y, int x);

// The filter as [planes, groups, channels, filters]. The number of planes tells the tiles' sizes.
Status *winograd_spread_filter(const Tensor *filter, int planes, Tensor *ret);
