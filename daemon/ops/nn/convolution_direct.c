// Convolution as one product. Once the input is padded, each output pixel is a row whose terms lie
// at the same distances from its corner, so no patch has to be copied.
#include "base/util.h"
#include "ops/linalg/product.h"
#include "ops/nn/convolution.h"
#include "ops/nn/padded_input.h"

typedef struct Direct {
    Product product;
    PaddedInput padded;
} Direct;

// Narrow groups would leave the vectors mostly empty.
static bool suits(const Convolution *convolution) {
    return !convolution->transposed && padded_input_is_modest(&convolution->window) &&
           (convolution->groups == 1 || convolution->filters / convolution->groups >= 4);
}

static Status *describe(const Convolution *convolution, Direct *direct) {
    const Window *window = &convolution->window;
    int64_t depth = window->channels / convolution->groups;
    int64_t width = convolution->filters / convolution->groups;
    enum {
        GROUP,
        IMAGE,
        PIXEL,
        TAP = PIXEL + WINDOW_AXES,
        CHANNEL = TAP + WINDOW_AXES,
        FILTER
    };
    Axis axes[FILTER + 1] = {
        [GROUP] = {convolution->groups, {depth, width, width}},
        [CHANNEL] = {depth, {.left = 1, .right = convolution->filters}},
        [FILTER] = {width, {.right = 1, .out = 1}},
    };
    Offsets step = {window->channels, depth * convolution->filters, convolution->filters};
    for (int i = WIDTH; i >= DEPTH; i--) {
        const WindowAxis *axis = &window->axes[i];
        axes[PIXEL + i] = (Axis){axis->output, {.left = step.left * axis->stride, .out = step.out}};
        axes[TAP + i] =
            (Axis){axis->size, {.left = step.left * axis->dilation, .right = step.right}};
        step = (Offsets){step.left * direct->padded.extents[i], step.right * axis->size,
                         step.out * axis->output};
    }
    axes[IMAGE] = (Axis){window->batch, {.left = step.left, .out = step.out}};
    return contraction_init(&direct->product.contraction, axes, COUNT_OF(axes));
}

static Status *prepare(const Convolution *convolution, void *state, Preparation *preparation) {
    Direct *direct = state;
    TRY(padded_input_prepare(&direct->padded, &convolution->window, preparation));
    TRY(describe(convolution, direct));
    return product_prepare(&direct->product, preparation, CONVOLUTION_FILTER);
}

static Status *run(const Convolution *convolution, const void *state, Call *call) {
    const Direct *direct = state;
    const float *input = NULL;
    TRY(padded_input_get(&direct->padded, &convolution->window, call, call->in[0]->data, &input));
    return product_run(&direct->product, call, input, convolution_epilogue(convolution, call),
                       call->out[0]->data);
}

const Product *direct_convolution_product(const void *state) {
    return &((const Direct *)state)->product;
}

static void release(void *state) {
    product_done(&((Direct *)state)->product);
}

const ConvolutionMethod direct_convolution = {"direct",       suits,   run,
                                              sizeof(Direct), prepare, release};
