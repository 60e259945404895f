// Convolution by its definition, for any dtype and geometry.
#include "base/util.h"
#include "ops/nn/convolution.h"

typedef struct Job {
    const Convolution *convolution;
    const void *source;
    const void *filter;
    void *out;
} Job;

#define T float
#define CONVOLVE_PIXELS convolve_floats
#include "ops/nn/convolution_plain.inc"

#define T double
#define CONVOLVE_PIXELS convolve_doubles
#include "ops/nn/convolution_plain.inc"

#define T int64_t
#define CONVOLVE_PIXELS convolve_integers
#include "ops/nn/convolution_plain.inc"

static Status *prepare(const Convolution *convolution, void *state, Preparation *preparation) {
    (void)convolution;
    *(Activator *)state = activator_from_attrs(preparation->attrs);
    return NULL;
}

static Status *run(const Convolution *convolution, const void *state, Call *call) {
    Tensor *output = call->out[0];
    int64_t channels = convolution_channels_out(convolution);
    if (convolution->fused)
        epilogue_start_rows(epilogue_of_fused_call(call), channels, output->data, 0,
                            tensor_count(output) / channels);
    else
        memset(output->data, 0, tensor_bytes(output));
    Job job = {convolution, call->in[convolution_source(convolution)]->data,
               call->in[CONVOLUTION_FILTER]->data, output->data};
    ParallelBody *body = output->dtype == DT_FLOAT    ? convolve_floats
                         : output->dtype == DT_DOUBLE ? convolve_doubles
                                                      : convolve_integers;
    // The pixels of a transposed convolution add to the same places, so they stay on one thread.
    int threads = parallel_threads();
    parallel_set_threads(convolution->transposed ? 1 : threads);
    double pixel_flops = convolution_pixel_flops(convolution);
    int64_t pixels = convolution->window.batch * window_output_pixels(&convolution->window);
    Status *status = parallel_for_cancellable(call->host->cancel, pixel_flops > 0 ? pixels : 0,
                                              pixel_flops, body, &job);
    parallel_set_threads(threads);
    if (!status && convolution->fused)
        activator_apply(state, output->data, tensor_count(output));
    return status;
}

const ConvolutionMethod plain_convolution = {"plain", NULL, run, sizeof(Activator), prepare};
