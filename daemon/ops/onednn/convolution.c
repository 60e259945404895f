// Convolution by oneDNN, forward or transposed.
#include "ops/nn/convolution.h"

#include "base/util.h"
#include "ops/onednn/layer.h"

// oneDNN unrolls its code over the filter.
enum {
    MAX_REACH = 1 << 10,
};

static double image_elements(const Convolution *convolution) {
    const Window *window = &convolution->window;
    return (double)window_input_pixels(window) * (double)window->channels +
           (double)window_output_pixels(window) * (double)convolution->filters;
}

static int64_t images_in_slice(const Convolution *convolution) {
    return layer_slice_length(convolution->window.batch, convolution_image_flops(convolution),
                              image_elements(convolution));
}

// Without AVX2, the depthwise kernel of oneDNN 2.6 crashes on a partial vector of channels.
static bool meets_old_depthwise_kernel(const Convolution *convolution) {
    dnnl_cpu_isa_t isa = dnnl_get_effective_cpu_isa();
    return depthwise_convolution.suits(convolution) &&
           (isa == dnnl_cpu_isa_sse41 || isa == dnnl_cpu_isa_avx);
}

// Its kernels assume that every window meets the input, and cannot stop within an image.
static bool suits(const Convolution *convolution) {
    if (convolution->transposed && convolution->fused) // its primitive for that takes no bias
        return false;
    for (int i = 0; i < WINDOW_AXES; i++) {
        const WindowAxis *axis = &convolution->window.axes[i];
        int64_t reach = (axis->size - 1) * axis->dilation + 1;
        if (reach > MAX_REACH || axis->stride > MAX_REACH || axis->before >= reach ||
            axis->after >= reach || axis->dilation > axis->input)
            return false;
    }
    return !meets_old_depthwise_kernel(convolution) && images_in_slice(convolution) > 0 &&
           convolution_pixel_flops(convolution) / 2 <= LAYER_MAX_WEIGHTS;
}

// oneDNN lists the channels before the spatial axes, wherever they lie.
static Status *describe_images(const Convolution *convolution, int64_t images, bool output,
                               OwnedLayout *ret) {
    const Window *window = &convolution->window;
    dnnl_dims_t dims = {images, output ? convolution->filters : window->channels};
    dnnl_dims_t strides = {dims[1], 1};
    for (int i = window->rank - 1; i >= 0; i--) {
        const WindowAxis *axis = &window->axes[WINDOW_AXES - window->rank + i];
        dims[2 + i] = output ? axis->output : axis->input;
        strides[2 + i] = strides[0];
        strides[0] *= dims[2 + i];
    }
    return layout_new(2 + window->rank, dims, strides, ret);
}

static Status *describe_filter(const Convolution *convolution, bool as_given, OwnedLayout *ret) {
    const Window *window = &convolution->window;
    int64_t width = convolution->filters / convolution->groups;
    dnnl_dims_t dims = {convolution->groups, width, window->channels / convolution->groups};
    dnnl_dims_t strides = {width, 1, convolution->filters};
    for (int i = 2 + window->rank, inner = 2; i > 2; inner = i--) {
        dims[i] = window->axes[WINDOW_AXES - window->rank + i - 3].size;
        strides[i] = strides[inner] * dims[inner];
    }
    dnnl_dims_t used_dims = {0};
    dnnl_dims_t used_strides = {0};
    int skipped = convolution->groups == 1;
    int rank = 3 + window->rank - skipped;
    memcpy(used_dims, dims + skipped, rank * sizeof *dims);
    memcpy(used_strides, strides + skipped, rank * sizeof *strides);
    return layout_new(rank, used_dims, as_given ? used_strides : NULL, ret);
}

static Status *describe(const Convolution *convolution, Layer *layer,
                        const Preparation *preparation) {
    const Window *window = &convolution->window;
    bool transposed = convolution->transposed;
    int64_t images = images_in_slice(convolution);
    int64_t inputs = images * window_input_pixels(window) * window->channels;
    int64_t outputs = images * window_output_pixels(window) * convolution->filters;
    *layer = (Layer){
        .source_input = convolution_source(convolution),
        .weights_input = CONVOLUTION_FILTER,
        .fused = convolution->fused,
        .slices = window->batch / images,
        .source_step = transposed ? outputs : inputs,
        .out_step = transposed ? inputs : outputs,
    };
    CLEANUP(request_done)
    Request request = {transposed ? OPERATION_TRANSPOSED_CONVOLUTION : OPERATION_CONVOLUTION};
    TRY(describe_images(convolution, images, transposed, &request.source));
    TRY(describe_images(convolution, images, !transposed, &request.output));
    TRY(describe_filter(convolution, false, &request.weights));
    TRY(describe_filter(convolution, true, &layer->given_weights));
    if (convolution->fused)
        TRY(layout_new(1, (dnnl_dims_t){convolution->filters}, (dnnl_dims_t){1}, &request.bias));
    for (int i = 0; i < window->rank; i++) {
        const WindowAxis *axis = &window->axes[WINDOW_AXES - window->rank + i];
        request.strides[i] = axis->stride;
        request.gaps[i] = axis->dilation - 1;
        request.before[i] = axis->before;
        request.after[i] = axis->after;
    }
    return layer_describe(layer, &request, preparation);
}

bool onednn_convolves_well(const Convolution *convolution, const Preparation *preparation) {
    if (!suits(convolution))
        return false;
    CLEANUP(layer_done) Layer layer = {0};
    Status *status = describe(convolution, &layer, preparation);
    bool tuned = !status && primitive_is_tuned(&layer.primitive);
    status_free(status);
    return tuned;
}

static Status *prepare(const Convolution *convolution, void *layer, Preparation *preparation) {
    TRY(describe(convolution, layer, preparation));
    return layer_prepare(layer, preparation);
}

static Status *run(const Convolution *convolution, const void *layer, Call *call) {
    (void)convolution;
    return layer_run(layer, call);
}

static void release(void *layer) {
    layer_done(layer);
}

const ConvolutionMethod onednn_convolution = {"onednn",      suits,   run,
                                              sizeof(Layer), prepare, release};
