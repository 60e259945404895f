// The first and the last stage of Winograd's method: from tiles of the input to planes, and from
// planes to tiles of the output. Tiles are numbered across the whole batch.
#pragma once

#include "ops/nn/winograd.h"

enum {
    PLANE_GAP = 16 // floats that keep neighbouring planes in different sets of the cache
};

typedef struct Tiler {
    Tiling tiling;
    const Microkernels *microkernels;
    Activator activator;
    size_t zeros_offset;
    size_t peaks_offset;
} Tiler;

// `tiler->tiling` is set already.
Status *tiler_prepare(Tiler *tiler, const Convolution *convolution, Preparation *preparation);
// Gives false for an input that the method would spoil (winograd_survey.h).
Status *tiler_begin(const Tiler *tiler, const Convolution *convolution, const Call *call,
                    bool *ret);

// Neighbouring tiles that are worked on together.
typedef struct Chunk {
    const Tiler *tiler;
    const Convolution *convolution;
    const Call *call;
    int64_t first;
    int64_t count;
} Chunk;

// A plane has a row for each tile of a chunk. Each group's channels are cut into *slabs* of
// `width`.
typedef struct Planes {
    float *data;
    int64_t width;
    int64_t row_step;
    int64_t plane_step;
    int64_t slab_step;
} Planes;

void chunk_spread(const Chunk *chunk, const Planes *planes);
// Finishes the filters of one slab, from `first_filter` on.
void chunk_gather(const Chunk *chunk, const Planes *planes, int64_t first_filter);
