// A prepared expansion.
//
// The work is cut into bands of rows and slices of channels. A thread multiplies one band's pixels
// by one panel of weights into a small padded image of its own, and convolves that. To project a
// band, it takes all of its slices.
#pragma once

#include "base/util.h"
#include "ops/linalg/product.h"
#include "ops/nn/padded_input.h"

enum {
    MAX_FILTER_ROWS = 7
};

enum FilterRow {
    FIRST_BIAS,
    SECOND_BIAS,
    FIRST_TAP
};

typedef struct Expansion {
    const Microkernels *microkernels;
    Window widening;
    Window window; // the depthwise convolution's
    Activator first;
    Activator second;
    PaddedInput padded;
    int64_t depth;
    Run runs[MAX_FILTER_ROWS]; // the terms of a widened pixel, from its corner in the input
    int64_t band_rows;
    int64_t bands;
    int64_t slices;
    int64_t row_step;     // in a padded image
    int64_t image_floats; // of one
    // A padded image, as much again for results that await an activation, and a band to project.
    ThreadScratch scratch;
    int64_t *sources; // where each pixel of a band is in the input, and in a padded image
    int64_t *targets;
    Buffer *panels;
    Buffer *filters; // for each slice: the first bias, the second, and the depthwise filter
    bool projects;
    Product projection;
} Expansion;

// Of the input, for so many of the output.
static inline int64_t reach(const WindowAxis *axis, int64_t outputs) {
    return (outputs - 1) * axis->stride + axis->size;
}

// Of the padded input.
static inline int64_t input_row_step(const Expansion *e) {
    return e->padded.extents[WIDTH] * e->widening.channels;
}

static inline int slice_channels(const Expansion *e, int64_t slice) {
    int64_t panel_width = e->microkernels->panel_width;
    return (int)min64(panel_width, e->window.channels - slice * panel_width);
}

// In whole vectors, so that the convolution reads nothing stale.
static inline int slice_width(const Expansion *e, int64_t slice) {
    int lanes = e->microkernels->lanes;
    return (int)divide_up(slice_channels(e, slice), lanes) * lanes;
}

Status *expansion_run(Call *call);
