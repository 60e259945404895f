// Transposed convolution as a few forward ones. Output pixels that lie a stride apart are a
// *phase*. They all meet the same taps, so one product of the padded source computes them in place.
#include "base/util.h"
#include "ops/linalg/product.h"
#include "ops/nn/convolution.h"
#include "ops/nn/padded_input.h"

enum {
    MAX_PHASES = 64,
};

// Output i of the phase is the sum, over its taps j, of source pixel `first_source + i - j`.
typedef struct PhaseAxis {
    int64_t outputs;
    int64_t first_tap;
    int64_t taps;
    int64_t first_source;
} PhaseAxis;

typedef struct Phase {
    Product product;
    int64_t source_start; // in the padded source
    int64_t out_start;
} Phase;

typedef struct Phased {
    Window source;
    PaddedInput padded;
    int64_t phase_count;
    Phase *phases;
} Phased;

static int64_t phases_along(const WindowAxis *axis) {
    return min64(axis->stride, axis->input);
}

static PhaseAxis phase_along(const WindowAxis *axis, int64_t phase) {
    int64_t first_tap = (phase + axis->before) % axis->stride;
    return (PhaseAxis){divide_up(axis->input - phase, axis->stride), first_tap,
                       divide_up(axis->size - first_tap, axis->stride),
                       (phase + axis->before) / axis->stride};
}

static int64_t count_phases(const Window *window) {
    return phases_along(&window->axes[DEPTH]) * phases_along(&window->axes[HEIGHT]) *
           phases_along(&window->axes[WIDTH]);
}

// The source, with as much padding as any phase reads.
static Window describe_source(const Convolution *convolution) {
    Window source = {.batch = convolution->window.batch, .channels = convolution->filters};
    for (int i = 0; i < WINDOW_AXES; i++) {
        const WindowAxis *axis = &convolution->window.axes[i];
        WindowAxis *padded = &source.axes[i];
        *padded = (WindowAxis){.input = axis->output, .size = 1};
        for (int64_t index = 0; index < phases_along(axis); index++) {
            PhaseAxis phase = phase_along(axis, index);
            padded->before = max64(padded->before, phase.taps - 1 - phase.first_source);
            padded->after = max64(padded->after, phase.first_source + phase.outputs - axis->output);
        }
    }
    return source;
}

static bool suits(const Convolution *convolution) {
    const Window *window = &convolution->window;
    if (!convolution->transposed || convolution->groups != 1 || count_phases(window) > MAX_PHASES)
        return false;
    for (const WindowAxis *axis = window->axes; axis < window->axes + WINDOW_AXES; axis++)
        if (axis->dilation != 1 || axis->size < axis->stride)
            return false;
    Window source = describe_source(convolution);
    return padded_input_is_modest(&source);
}

static Status *describe_phase(const Convolution *convolution, const Phased *phased, int64_t index,
                              Phase *ret) {
    const Window *window = &convolution->window;
    enum {
        IMAGE,
        PIXEL,
        TAP = PIXEL + WINDOW_AXES,
        TERM = TAP + WINDOW_AXES,
        CHANNEL
    };
    Axis axes[CHANNEL + 1] = {
        [TERM] = {convolution->filters, {.left = 1, .right = 1}},
        [CHANNEL] = {window->channels, {.right = convolution->filters, .out = 1}},
    };
    Offsets step = {convolution->filters, window->channels * convolution->filters,
                    window->channels};
    for (int i = WIDTH; i >= DEPTH; i--) {
        const WindowAxis *axis = &window->axes[i];
        int64_t first_output = index % phases_along(axis);
        index /= phases_along(axis);
        PhaseAxis phase = phase_along(axis, first_output);
        axes[PIXEL + i] = (Axis){phase.outputs, {step.left, .out = step.out * axis->stride}};
        axes[TAP + i] = (Axis){phase.taps, {-step.left, step.right * axis->stride}};
        ret->source_start += (phased->source.axes[i].before + phase.first_source) * step.left;
        ret->product.right_start += phase.first_tap * step.right;
        ret->out_start += first_output * step.out;
        step = (Offsets){step.left * phased->padded.extents[i], step.right * axis->size,
                         step.out * axis->input};
    }
    axes[IMAGE] = (Axis){window->batch, {.left = step.left, .out = step.out}};
    return contraction_init(&ret->product.contraction, axes, COUNT_OF(axes));
}

static Status *prepare(const Convolution *convolution, void *state, Preparation *preparation) {
    Phased *phased = state;
    phased->source = describe_source(convolution);
    TRY(padded_input_prepare(&phased->padded, &phased->source, preparation));
    phased->phases = calloc((size_t)count_phases(&convolution->window), sizeof(Phase));
    if (!phased->phases)
        return status_no_memory();
    phased->phase_count = count_phases(&convolution->window);
    for (int64_t i = 0; i < phased->phase_count; i++) {
        TRY(describe_phase(convolution, phased, i, &phased->phases[i]));
        TRY(product_prepare(&phased->phases[i].product, preparation, CONVOLUTION_FILTER));
    }
    return NULL;
}

typedef struct Job {
    const Phased *phased;
    const Call *call;
    const float *source;
    Epilogue epilogue;
} Job;

// The items count through blocks of rows, phases and panels. So threads share a large image by
// rows, and a small one by weights.
static void convolve_items(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Phased *phased = job->phased;
    int64_t panels = phased->phases->product.panels;
    for (int64_t count; begin < end; begin += count) {
        const Phase *phase = &phased->phases[begin / panels % phased->phase_count];
        int64_t block = begin / panels / phased->phase_count;
        int64_t first = block * panels + begin % panels;
        count = min64(end - begin, panels - begin % panels);
        Epilogue epilogue = job->epilogue;
        if (epilogue.addend)
            epilogue.addend += phase->out_start;
        if (block < phase->product.row_blocks)
            product_run_items(&phase->product, job->call, job->source + phase->source_start,
                              epilogue, (float *)job->call->out[0]->data + phase->out_start, first,
                              first + count);
    }
}

static Status *run(const Convolution *convolution, const void *state, Call *call) {
    const Phased *phased = state;
    Job job = {phased, call, .epilogue = convolution_epilogue(convolution, call)};
    TRY(padded_input_get(&phased->padded, &phased->source, call,
                         call->in[convolution_source(convolution)]->data, &job.source));
    int64_t blocks = 0;
    double item_cost = 0;
    for (int64_t i = 0; i < phased->phase_count; i++) {
        const Product *product = &phased->phases[i].product;
        TRY(product_pack(product, call));
        blocks = max64(blocks, product->row_blocks);
        item_cost += product_item_cost(product) / (double)phased->phase_count;
    }
    return parallel_for_cancellable(call->host->cancel,
                                    blocks * phased->phase_count * phased->phases->product.panels,
                                    item_cost, convolve_items, &job);
}

static void release(void *state) {
    Phased *phased = state;
    for (int64_t i = 0; i < phased->phase_count; i++)
        product_done(&phased->phases[i].product);
    free(phased->phases);
}

const ConvolutionMethod phased_convolution = {"phased",       suits,   run,
                                              sizeof(Phased), prepare, release};
