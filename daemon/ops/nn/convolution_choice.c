// Which method computes a convolution: oneDNN, unless a rule here says otherwise. The ratios are
// our speed over oneDNN's, from `make bench-kernels`: on a Zen 3 for AVX2, and an Ice Lake for
// AVX-512.
#include <math.h>

#include "base/util.h"
#include "ops/linalg/product.h"
#include "ops/math/magnitude.h"
#include "ops/nn/winograd.h"

enum {
    TINY_IMAGE_PIXELS = 64,
    SMALL_IMAGE_PIXELS = 200,
    MANY_FILTERS = 40,       // among which a last panel that is not full matters little
    ONEDNN_TILE_VECTORS = 3, // of filters, on AVX2
    MIN_LEAN_SHARE = 32,     // of filters; it repays a thread for fetching the others' planes
    MIN_LEAN_FLOPS = 1 << 23,
    MANY_SPREAD_WEIGHTS = 1 << 20,
};

// How much more work is accepted, rather than keep MANY_SPREAD_WEIGHTS in memory.
#define LEAN_ALLOWANCE 1.1
// How much more is accepted, for the phased method to work on padding rather than scatter its
// results.
#define PHASED_ALLOWANCE 1.2

// Where oneDNN is not the answer, the first of these that suits is. Those after the plain one,
// which suits everything, are only ever picked by their rules.
static const ConvolutionMethod *const methods[] = {
    &depthwise_convolution, &direct_convolution, &transposed_convolution,
    &onednn_convolution,    &plain_convolution,  &winograd_convolution,
    &narrow_convolution,    &phased_convolution, &lean_winograd_convolution,
};

// oneDNN's activations would lose NaN, so one costs that method a second pass over the output.
static bool activates(const Preparation *preparation) {
    return activator_from_attrs(preparation->attrs).kind != ACTIVATION_NONE;
}

static bool clamps(const Preparation *preparation) {
    return activator_from_attrs(preparation->attrs).low == 0;
}

// 1.1 to 1.9
static bool depthwise_beats_onednn(const WindowAxis *width, const Preparation *preparation) {
    if (width->dilation != 1 || (width->size != 3 && width->size != 5 && width->size != 7))
        return false;
    if (microkernels_best()->lanes == AVX2_LANES)
        return width->stride == 1 && (width->size > 3 || clamps(preparation));
    return width->stride == 1 || (width->stride == 2 && width->size < 7);
}

static bool is_sequence(const Window *window) {
    return window_output_pixels(window) == window->axes[WIDTH].output;
}

// 0.85 to 1.2, and up to 2 where oneDNN uses one thread: on a sequence, or to skip pixels.
static bool direct_wins_on_avx2(const Convolution *convolution) {
    const Window *window = &convolution->window;
    int64_t width = convolution->filters / convolution->groups;
    if (convolution->groups > 1)
        return width % AVX2_LANES == 0;
    if (width % microkernels_best()->panel_width == 0 || width > MANY_FILTERS)
        return true;
    if (window_taps(window) == 1)
        return window->axes[WIDTH].stride > 1;
    return is_sequence(window) || divide_up(width, AVX2_LANES) != ONEDNN_TILE_VECTORS;
}

static bool direct_beats_onednn(const Convolution *convolution, const Preparation *preparation) {
    const Microkernels *microkernels = microkernels_best();
    int64_t pixels = window_output_pixels(&convolution->window);
    bool is_pointwise = window_taps(&convolution->window) == 1;
    // 1.3 to 1.6 on an image so small that its weights outweigh it.
    if (convolution->groups == 1 && !is_pointwise && pixels <= TINY_IMAGE_PIXELS)
        return true;
    if (microkernels->lanes == AVX2_LANES)
        return direct_wins_on_avx2(convolution);
    // 0.95 to 1.4, which makes 1.18. A single vector of filters takes a load for each multiply-add.
    bool gains = activates(preparation) || pixels <= SMALL_IMAGE_PIXELS || is_pointwise ||
                 is_sequence(&convolution->window);
    return convolution->groups == 1 && gains && convolution->filters > microkernels->lanes;
}

static bool beats_onednn(const Convolution *convolution, const Preparation *preparation) {
    const Window *window = &convolution->window;
    if (product_is_slight(window->batch * window_output_pixels(window),
                          convolution_image_flops(convolution) * (double)window->batch))
        return true;
    if (microkernels_best()->lanes < AVX2_LANES || convolution->transposed)
        return false;
    if (depthwise_convolution.suits(convolution))
        return depthwise_beats_onednn(&window->axes[WIDTH], preparation);
    return direct_beats_onednn(convolution, preparation);
}

// Of one image, by the lean method. Its threads share whole panels, so some may be left idle.
static double lean_flops(const Convolution *convolution, int threads) {
    Tiling tiling;
    if (convolution_image_flops(convolution) * (double)convolution->window.batch < MIN_LEAN_FLOPS ||
        !winograd_choose_lean_tiling(convolution, &tiling))
        return INFINITY;
    int64_t round =
        threads * max64(microkernels_best()->panel_width, threads > 1 ? MIN_LEAN_SHARE : 0);
    return tiling.flops * (double)(divide_up(convolution->filters, round) * round) /
           (double)convolution->filters;
}

// A filter that is kept in its spread form serves every batch, so that it is packed only one way.
static const char *winograd_method(const Convolution *convolution, const Preparation *preparation) {
    if (!direct_convolution.suits(convolution) ||
        !input_packs_once(preparation, CONVOLUTION_FILTER))
        return NULL;
    Tiling tiling;
    if (!winograd_choose_tiling(convolution, &tiling))
        return lean_flops(convolution, preparation->threads) <
                       WINOGRAD_MAX_SHARE * convolution_image_flops(convolution)
                   ? lean_winograd_convolution.name
                   : NULL;
    Convolution single = *convolution;
    single.window.batch = 1;
    double allowance =
        winograd_spread_weights(convolution, &tiling) >= MANY_SPREAD_WEIGHTS ? LEAN_ALLOWANCE : 1;
    return lean_flops(&single, preparation->threads) < allowance * tiling.flops
               ? lean_winograd_convolution.name
               : winograd_convolution.name;
}

// It pads its source. That can be most of a small one, and would make NaN of an infinite weight.
static bool phases_are_best(const Convolution *convolution, const Preparation *preparation) {
    const Window *window = &convolution->window;
    const Tensor *filter = preparation->in[CONVOLUTION_FILTER];
    if (!phased_convolution.suits(convolution) || window->channels < microkernels_best()->lanes ||
        !input_packs_once(preparation, CONVOLUTION_FILTER))
        return false;
    double growth = 1;
    for (const WindowAxis *axis = window->axes; axis < window->axes + WINDOW_AXES; axis++)
        growth *= (double)axis->input / (double)(axis->output * axis->stride);
    return growth <= PHASED_ALLOWANCE &&
           isfinite(largest_magnitude(filter->data, tensor_count(filter)));
}

// NULL leaves it to the order of `methods`.
static const char *method_by_rule(const Convolution *convolution, const Preparation *preparation) {
    // 1.4 to 3.6
    const char *winograd = winograd_method(convolution, preparation);
    if (winograd)
        return winograd;
    // 2 to 8
    if (narrow_convolution.suits(convolution))
        return narrow_convolution.name;
    // 0.9 to 1.5
    if (phases_are_best(convolution, preparation))
        return phased_convolution.name;
    if (!beats_onednn(convolution, preparation) && onednn_convolves_well(convolution, preparation))
        return onednn_convolution.name;
    return NULL;
}

static bool is_float_work(const Convolution *convolution, const Preparation *preparation) {
    return working_dtype(preparation->out[0]->dtype) == DT_FLOAT &&
           shape_count(&preparation->out[0]->shape) > 0 &&
           shape_count(&preparation->in[CONVOLUTION_FILTER]->shape) > 0 &&
           shape_count(&preparation->in[convolution_source(convolution)]->shape) > 0;
}

Status *convolution_choose(const Convolution *convolution, Preparation *preparation,
                           const ConvolutionMethod **ret) {
    bool floats = is_float_work(convolution, preparation);
    const char *wanted = preparation->method;
    if (!wanted && floats)
        wanted = method_by_rule(convolution, preparation);
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        const ConvolutionMethod *method = methods[i];
        if ((!wanted || streq(wanted, method->name)) &&
            (!method->suits || (floats && method->suits(convolution)))) {
            preparation->method = method->name;
            *ret = method;
            return NULL;
        }
    }
    return status_unimplemented("the method '%s' does not suit this convolution", wanted);
}
