// Which method computes a convolution: oneDNN, unless a rule here says otherwise. The ratios are
// our speed over oneDNN's, from `make bench-kernels` on a Zen 3 with oneDNN 2.6 and 3.13.
#include "base/util.h"
#include "ops/linalg/product.h"
#include "ops/nn/convolution.h"

enum {
    TINY_IMAGE_PIXELS = 64,
    SMALL_IMAGE_PIXELS = 200,
};

// Where oneDNN is not the answer, the first of these that suits is. Those after the plain one,
// which suits everything, are only ever picked by their rules.
static const ConvolutionMethod *const methods[] = {
    &depthwise_convolution, &direct_convolution,   &transposed_convolution, &onednn_convolution,
    &plain_convolution,     &winograd_convolution, &narrow_convolution,
};

static bool beats_onednn_with_avx2(const Convolution *convolution, const Preparation *preparation) {
    const Window *window = &convolution->window;
    const WindowAxis *width = &window->axes[WIDTH];
    // oneDNN's ReLU would lose NaN, so it costs that method a second pass over the output.
    bool clamps = activator_from_attrs(preparation->attrs).low == 0;
    // 1.1 to 1.9
    if (depthwise_convolution.suits(convolution))
        return width->stride == 1 && width->dilation == 1 &&
               (width->size == 5 || (width->size == 3 && clamps));
    if (convolution->transposed || convolution->groups > 1)
        return false;
    int64_t pixels = window_output_pixels(window);
    // 1.3 to 1.6 on an image so small that its weights outweigh it.
    if (window_taps(window) > 1 && pixels <= TINY_IMAGE_PIXELS)
        return true;
    // 0.95 to 1.25, which makes 1.02 on ResNet-50.
    return convolution->filters % microkernels_best()->panel_width == 0 &&
           (clamps || pixels <= SMALL_IMAGE_PIXELS);
}

static bool beats_onednn(const Convolution *convolution, const Preparation *preparation) {
    const Window *window = &convolution->window;
    return product_is_slight(window->batch * window_output_pixels(window),
                             convolution_image_flops(convolution) * (double)window->batch) ||
           (microkernels_best()->lanes == AVX2_LANES &&
            beats_onednn_with_avx2(convolution, preparation));
}

// NULL leaves it to the order of `methods`.
static const char *method_by_rule(const Convolution *convolution, const Preparation *preparation) {
    // 1.2 to 3.5; it needs the filter beforehand.
    if (winograd_convolution.suits(convolution) &&
        input_packs_once(preparation, CONVOLUTION_FILTER))
        return winograd_convolution.name;
    // 2 to 8
    if (narrow_convolution.suits(convolution))
        return narrow_convolution.name;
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
