// The innermost float loops of products and convolutions, once for each instruction set.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ops/linalg/epilogue.h"

enum {
    TILE_ROWS = 6,   // the rows of a product that are summed in registers at once
    ROW_VECTORS = 4, // the columns of a single row that are summed at once
    MAX_PANEL_WIDTH = 64,
    AVX2_LANES = 8,
};

// Consecutive elements of a row of the left operand.
typedef struct Run {
    int64_t begin;
    int64_t end;
} Run;

// Some rows of a product times one panel of its columns.
typedef struct Block {
    int row_count;
    const float *left;
    const int64_t *left_rows; // where each row begins
    const Run *runs;          // the elements to take from each row
    int run_count;
    int depth;          // their total length
    const float *panel; // `width` values for each of those, readable up to a whole vector
    int64_t panel_step;
    int width;
    float *out;
    const int64_t *out_rows;
    Epilogue epilogue;
    float low;
    float high;
    const float *upcoming; // the panel to fetch into the cache meanwhile
    int other_fetchers;    // blocks that each fetch an equal part of it
} Block;

// A product of one row, across whole groups of ROW_VECTORS vectors of columns.
typedef struct RowProduct {
    const float *left;
    int64_t depth;
    const float *panels; // one after another
    int64_t columns;
    bool goes_backward; // through the groups
    float *out;
    Epilogue epilogue;
    float low;
    float high;
} RowProduct;

// One output row of a depthwise convolution.
typedef struct DepthwiseRow {
    const float *input;  // the first input row that the filter covers
    const float *filter; // its row of the filter
    int64_t rows;        // how many it covers
    int64_t row_step;    // between those input rows
    int64_t channels;
    int64_t input_width;
    int64_t output_width;
    int64_t taps; // the filter's width
    int64_t stride;
    int64_t dilation;
    int64_t padding;
    float *out;
    Epilogue epilogue;
    float low;
    float high;
} DepthwiseRow;

enum {
    SLICE_STRIP = 7, // outputs that are summed at once; the usual images are multiples of it
};

// A depthwise convolution of some channels. Its input, filter and bias have a panel's width for
// each pixel, and the input is padded to whole strips.
typedef struct DepthwiseSlice {
    const float *input;
    int64_t row_step;
    const float *filter;
    const float *bias;
    int taps;   // 3 or 5, both ways
    int stride; // 1 or 2, both ways
    int channels;
    int64_t height; // of the output
    int64_t width;
    float *out;
    int64_t out_step; // between pixels
    float low;
    float high;
} DepthwiseSlice;

// Neighbouring output pixels of a convolution with few filters, before the activation. A pixel's
// terms are runs of one length.
typedef struct NarrowRow {
    const float *input;
    int64_t pixels;
    int64_t pixel_step;
    const int64_t *runs; // where each begins
    int64_t run_count;
    int64_t run_length;
    const float *filter; // [filters, terms]
    int64_t filters;
    float *out;
    Epilogue epilogue;
} NarrowRow;

// Winograd's method evaluates polynomials at 0, ±1 and infinity for tiles of 2x2 outputs, and at 0,
// ±NEAR, ±FAR and infinity for others. These two round less than the customary 1 and 2.
#define WINOGRAD_NEAR 0.625F
#define WINOGRAD_FAR 1.5F

enum {
    WINOGRAD_MAX_POINTS = 6, // along one axis
    WINOGRAD_MAX_TAPS = 9,
};

// A square of 2 or 4 outputs along each side, or a line of 3 or 4.
typedef struct TileForm {
    int size;
    bool is_line;
} TileForm;

// Along one axis.
static inline int winograd_taps(int size) {
    return size == 3 ? 4 : 3;
}

static inline int tile_form_taps(TileForm form) {
    return form.is_line ? winograd_taps(form.size) : WINOGRAD_MAX_TAPS;
}

// One tile, and its place in a plane for each of its points.
typedef struct WinogradTile {
    TileForm form;
    int64_t channels; // whole vectors
    float *planes;
    int64_t plane_step;
    const float *input[WINOGRAD_MAX_POINTS * WINOGRAD_MAX_POINTS]; // row by row
    int64_t first_channel;                                         // of those pixels
    float *out;
    int64_t out_step; // between pixels
    int64_t out_row_step;
    int height; // of the part that lies inside the output
    int width;
    Epilogue epilogue;
    float low;
    float high;
} WinogradTile;

// Some weights of each of the taps of such a tile, and their places in the planes.
typedef struct WinogradTaps {
    TileForm form;
    int64_t count; // whole vectors
    float *planes;
    int64_t plane_step;
    const float *taps[WINOGRAD_MAX_TAPS];
} WinogradTaps;

typedef struct Microkernels {
    bool (*usable)(void); // on this CPU
    int lanes;
    int panel_width; // the most columns in a Block
    void (*multiply)(const Block *block);
    void (*multiply_row)(const RowProduct *product);
    void (*depthwise)(const DepthwiseRow *row);
    void (*winograd_spread)(const WinogradTile *tile); // from the input to the planes
    void (*winograd_gather)(const WinogradTile *tile); // from the planes to the output
    void (*winograd_spread_taps)(const WinogradTaps *taps);
    void (*depthwise_slice)(const DepthwiseSlice *slice);
    void (*narrow)(const NarrowRow *row);
} Microkernels;

extern const Microkernels avx512_microkernels;
extern const Microkernels avx2_microkernels;
extern const Microkernels portable_microkernels;

// The fastest that this CPU can run.
const Microkernels *microkernels_best(void);
