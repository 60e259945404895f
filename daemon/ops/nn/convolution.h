// A convolution of known shapes, and the methods that can compute one.
#pragma once

#include "ops/linalg/epilogue.h"
#include "ops/nn/window.h"

// The filter is input 1, and is [taps, channels / groups, filters]. A transposed convolution runs
// the window backwards: from its output to its input.
typedef struct Convolution {
    Window window;
    int64_t groups;
    int64_t filters;
    bool transposed;
    bool fused;
} Convolution;

enum {
    CONVOLUTION_FILTER = 1,
};

static inline int convolution_source(const Convolution *convolution) {
    return convolution->transposed && !convolution->fused ? 2 : 0;
}

// Of the op's output.
static inline int64_t convolution_channels_out(const Convolution *convolution) {
    return convolution->transposed ? convolution->window.channels : convolution->filters;
}

static inline Epilogue convolution_epilogue(const Convolution *convolution, const Call *call) {
    return convolution->fused ? epilogue_of_fused_call(call) : (Epilogue){0};
}

// Of one pixel of the window's output.
static inline double convolution_pixel_flops(const Convolution *convolution) {
    int64_t group_channels = convolution->window.channels / convolution->groups;
    return 2 * (double)window_taps(&convolution->window) * (double)group_channels *
           (double)convolution->filters;
}

static inline double convolution_image_flops(const Convolution *convolution) {
    return convolution_pixel_flops(convolution) *
           (double)window_output_pixels(&convolution->window);
}

// The forward convolution of `input` by `filter`, as a run would check it.
Status *convolution_describe(int rank, bool depthwise, const Attrs *attrs, const Shape *input,
                             const Shape *filter, Convolution *ret);

// A method sees channels last, and a working dtype. All but the plain one see only float, and no
// empty operand.
typedef struct ConvolutionMethod {
    const char *name;
    bool (*suits)(const Convolution *convolution); // whether it can do the job; NULL for any
    Status *(*run)(const Convolution *convolution, const void *state, Call *call);
    size_t state_size;
    Status *(*prepare)(const Convolution *convolution, void *state, Preparation *preparation);
    void (*release)(void *state); // optional
} ConvolutionMethod;

extern const ConvolutionMethod depthwise_convolution;
extern const ConvolutionMethod direct_convolution;
extern const ConvolutionMethod lean_winograd_convolution;
extern const ConvolutionMethod narrow_convolution;
extern const ConvolutionMethod onednn_convolution;
extern const ConvolutionMethod phased_convolution;
extern const ConvolutionMethod plain_convolution;
extern const ConvolutionMethod transposed_convolution;
extern const ConvolutionMethod winograd_convolution;

// In which the direct method keeps its filter.
const struct Product *direct_convolution_product(const void *state);

// Whether oneDNN suits this convolution, and has a kernel made for it.
bool onednn_convolves_well(const Convolution *convolution, const Preparation *preparation);

// The method that `preparation` names, or else the fastest.
Status *convolution_choose(const Convolution *convolution, Preparation *preparation,
                           const ConvolutionMethod **ret);
