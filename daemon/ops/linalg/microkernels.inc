// The microkernels, over a Vector of LANES floats. A tile's sizes are constants wherever it is
// inlined, so that its loops unroll and its sums stay in registers.

#include "base/util.h"

#ifndef UNROLL
// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is declared
#define UNROLL(i, first, end) _Pragma("GCC unroll 32") for (int i = (first); i < (end); i++)
#endif

enum {
    PANEL_WIDTH = TILE_VECTORS * LANES,
};

// GCC would otherwise keep the parts of an address, and add them up again inside the loop.
INLINE const float *in_register(const float *address) {
    __asm__("" : "+r"(address));
    return address;
}

// The lanes in use of a tile's vector `v`, when its last one has `tail`.
INLINE int lanes_of(int v, int vectors, int tail) {
    return v == vectors - 1 ? tail : LANES;
}

INLINE void start_sums(Vector *sums, const float *bias, int64_t column, int vectors, int tail) {
    UNROLL (v, 0, vectors)
        sums[v] = bias ? load(bias + column + v * LANES, lanes_of(v, vectors, tail)) : splat(0);
}

// Where finished sums go. A copy, since the compiler must assume that a vector store changes
// anything in memory.
typedef struct Sink {
    float *out;
    const float *addend;
    Vector low;
    Vector high;
} Sink;

INLINE void finish_sums(const Sink *sink, const Vector *sums, int64_t at, int vectors, int tail) {
    UNROLL (v, 0, vectors) {
        int lanes = lanes_of(v, vectors, tail);
        Vector sum = sums[v];
        if (sink->addend)
            sum += load(sink->addend + at + v * LANES, lanes);
        store(sink->out + at + v * LANES, clamp(sum, sink->low, sink->high), lanes);
    }
}

#include "ops/linalg/microkernels_depthwise.inc"
#include "ops/linalg/microkernels_narrow.inc"
#include "ops/linalg/microkernels_product.inc"
#include "ops/linalg/microkernels_slice.inc"
#include "ops/linalg/microkernels_winograd.inc"

const Microkernels MICROKERNELS = {usable,          LANES,           PANEL_WIDTH,
                                   multiply,        multiply_row,    depthwise,
                                   winograd_spread, winograd_gather, winograd_spread_taps,
                                   depthwise_slice, narrow};
