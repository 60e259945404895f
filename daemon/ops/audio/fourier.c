// The FFT ops: complex and real, forward and inverse, over the last one to three axes.
#include <inttypes.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/audio/fft.h"
#include "ops/evaluate.h"
#include "ops/image/workspace.h"

enum {
    MAX_AXES = 3
};

typedef struct Transform {
    int axes;
    bool is_real; // the signal is real, and only half of its spectrum is stored
    bool is_inverse;
} Transform;

typedef struct Plans {
    Fft *of_axis[MAX_AXES];
} Plans;

// The transform of every line along one axis.
typedef struct Sweep {
    const Fft *fft;
    const Tensor *source;
    Tensor *target;
    int axis;
    int64_t length;
    bool is_inverse;
    int64_t lines;
    int64_t stride; // in elements, between a line's samples
} Sweep;

static bool is_complex(const Tensor *tensor) {
    return dtype_class(tensor->dtype) == CLASS_COMPLEX;
}

static bool is_double(const Tensor *tensor) {
    return tensor->dtype == DT_DOUBLE || tensor->dtype == DT_COMPLEX128;
}

static Status *infer_real_axis(Inference *inference, int i) {
    const Transform *transform = inference->op->data;
    Shape *shape = &inference->out[0]->shape;
    int64_t length, *dim = &shape->dims[shape->rank - transform->axes + i];
    TRY(known_size(inference, 1, i, "fft_length", &length));
    bool is_halved = i == transform->axes - 1 && length != UNKNOWN;
    int64_t needed = is_halved && transform->is_inverse ? length / 2 + 1 : length;
    if (!at_graph_time(inference) && *dim > 0 && *dim < needed)
        return status_invalid("an fft_length of %" PRId64 " needs %" PRId64
                              " elements along its axis, but the input has %" PRId64,
                              length, needed, *dim);
    *dim = is_halved && !transform->is_inverse && length != 0 ? length / 2 + 1 : length;
    return NULL;
}

static Status *infer_transform(Inference *inference) {
    const Transform *transform = inference->op->data;
    const Tensor *input = inference->in[0];
    TRY(shape_check_min_rank(&input->shape, transform->axes));
    inference->out[0]->shape = input->shape;
    if (!transform->is_real)
        return NULL;
    TRY(expect_vector(inference, 1, "fft_length", &(int64_t){transform->axes}));
    if (!at_graph_time(inference) && is_double(input) != is_double(inference->out[0]))
        return status_invalid("Treal and Tcomplex must have the same precision");
    for (int i = 0; i < transform->axes && input->shape.rank != UNKNOWN; i++)
        TRY(infer_real_axis(inference, i));
    return NULL;
}

static int64_t axis_length(const Transform *transform, const Tensor *const *in, int i) {
    return transform->is_real ? tensor_int(in[1], i)
                              : shape_dim(&in[0]->shape, i - transform->axes);
}

static void plans_done(void *state) {
    Plans *plans = state;
    for (int i = 0; i < MAX_AXES; i++)
        fft_free(plans->of_axis[i]);
}

static Status *make_plans(const Transform *transform, const Tensor *const *in, Plans *plans) {
    for (int i = 0; i < transform->axes; i++) {
        bool is_real = transform->is_real && !transform->is_inverse && i == transform->axes - 1;
        TRY(fft_new(axis_length(transform, in, i), is_real, &plans->of_axis[i]));
    }
    return NULL;
}

static Status *prepare_transform(Preparation *preparation) {
    const Transform *transform = preparation->op->data;
    const Tensor *const *in = preparation->in;
    if ((transform->is_real && !in[1]->data) || shape_count(&in[0]->shape) <= 0 ||
        shape_count(&preparation->out[0]->shape) <= 0)
        return NULL;
    return make_plans(transform, in, preparation->state);
}

// Where one part of a line's samples lies, counted in real numbers.
typedef struct Line {
    int64_t first, stride;
} Line;

static Line locate(const Sweep *sweep, const Tensor *tensor, int64_t line, int part) {
    int64_t parts = is_complex(tensor) ? 2 : 1, stride = sweep->stride;
    int64_t element = line / stride * tensor->shape.dims[sweep->axis] * stride + line % stride;
    return (Line){element * parts + part, stride * parts};
}

static void load(const Tensor *source, Line line, int64_t count, double *lane, int64_t lanes) {
    if (is_double(source))
        for (int64_t k = 0; k < count; k++)
            lane[k * lanes] = ((const double *)source->data)[line.first + k * line.stride];
    else
        for (int64_t k = 0; k < count; k++)
            lane[k * lanes] = ((const float *)source->data)[line.first + k * line.stride];
}

static void store(const Sweep *sweep, Line line, const double *lane, int64_t lanes) {
    Tensor *target = sweep->target;
    int64_t count = target->shape.dims[sweep->axis];
    double scale = sweep->is_inverse ? 1 / (double)sweep->length : 1;
    if (is_double(target))
        for (int64_t k = 0; k < count; k++)
            ((double *)target->data)[line.first + k * line.stride] = lane[k * lanes] * scale;
    else
        for (int64_t k = 0; k < count; k++)
            ((float *)target->data)[line.first + k * line.stride] =
                (float)(lane[k * lanes] * scale);
}

// The upper half of a real signal's spectrum mirrors the lower.
static void complete_spectrum(Signals signals, int64_t length) {
    int64_t lanes = signals.lanes;
    for (int64_t k = length / 2 + 1; k < length; k++)
        for (int64_t l = 0; l < lanes; l++) {
            signals.real[k * lanes + l] = signals.real[(length - k) * lanes + l];
            signals.imaginary[k * lanes + l] = -signals.imaginary[(length - k) * lanes + l];
        }
}

static void transform_lines(const Sweep *sweep, int64_t first, Signals signals) {
    const Tensor *source = sweep->source, *target = sweep->target;
    double *parts[] = {signals.real, signals.imaginary};
    int64_t lanes = signals.lanes;
    int64_t stored = is_complex(target) ? sweep->length : sweep->length / 2 + 1;
    for (int64_t l = 0; l < lanes; l++)
        for (int part = 0; part < (is_complex(source) ? 2 : 1); part++)
            load(source, locate(sweep, source, first + l, part), stored, parts[part] + l, lanes);
    if (!is_complex(target))
        complete_spectrum(signals, sweep->length);
    (sweep->is_inverse ? fft_inverse : fft_forward)(sweep->fft, signals);
    for (int64_t l = 0; l < lanes; l++)
        for (int part = 0; part < (is_complex(target) ? 2 : 1); part++)
            store(sweep, locate(sweep, target, first + l, part), parts[part] + l, lanes);
}

static void sweep_bundles(const void *context, void *memory, int64_t begin, int64_t end) {
    const Sweep *sweep = context;
    for (int64_t first = begin * FFT_MAX_LANES; first < end * FFT_MAX_LANES; first += FFT_MAX_LANES)
        transform_lines(
            sweep, first,
            fft_signals(sweep->fft, min64(FFT_MAX_LANES, sweep->lines - first), memory));
}

static Status *sweep_axis(const Call *call, const Plans *plans, int i, const Tensor *source,
                          Tensor *target) {
    const Transform *transform = call->op->data;
    const Shape *shape = &source->shape;
    int axis = shape->rank - transform->axes + i;
    Sweep sweep = {
        .fft = plans->of_axis[i],
        .source = source,
        .target = target,
        .axis = axis,
        .length = axis_length(transform, call->in, i),
        .is_inverse = transform->is_inverse,
        .lines = shape_count(shape) / shape->dims[axis],
        .stride = shape_product(shape, axis + 1, shape->rank),
    };
    int64_t lanes = min64(sweep.lines, FFT_MAX_LANES);
    return parallel_for_with_memory(call->host->cancel, (sweep.lines + lanes - 1) / lanes,
                                    lanes * fft_cost(sweep.fft), fft_memory_size(sweep.fft, lanes),
                                    sweep_bundles, &sweep);
}

// The real side belongs to the last axis, which therefore comes first on the way to a spectrum
// and last on the way back.
static Status *sweep_axes(const Call *call, const Plans *plans, int done, const Tensor *source) {
    const Transform *transform = call->op->data;
    int i = transform->is_inverse ? done : transform->axes - 1 - done;
    if (done == transform->axes - 1)
        return sweep_axis(call, plans, i, source, call->out[0]);
    Shape shape = source->shape;
    int axis = shape.rank - transform->axes + i;
    shape.dims[axis] = call->out[0]->shape.dims[axis];
    CLEANUP(tensor_done) Tensor partial = {0};
    TRY(tensor_new(DT_COMPLEX128, &shape, &partial));
    TRY(sweep_axis(call, plans, i, source, &partial));
    return sweep_axes(call, plans, done + 1, &partial);
}

static Status *run_transform(Call *call) {
    if (tensor_count(call->in[0]) == 0 || tensor_count(call->out[0]) == 0) {
        memset(call->out[0]->data, 0, tensor_bytes(call->out[0]));
        return NULL;
    }
    const Plans *prepared = call->state;
    if (prepared->of_axis[0])
        return sweep_axes(call, prepared, 0, call->in[0]);
    CLEANUP(plans_done) Plans plans = {0};
    TRY(make_plans(call->op->data, call->in, &plans));
    return sweep_axes(call, &plans, 0, call->in[0]);
}

// The ND ops name their axes. As on TensorFlow's GPUs, those must be the last ones, so each is one
// of the other ops. The row's `data` names them, by their number of axes.
static Status *find_equivalent(const Call *call, const Op **ret) {
    const Tensor *const *in = call->in;
    int64_t count = tensor_count(in[2]);
    if (count < 1 || count > MAX_AXES)
        return status_unimplemented("there is no kernel for a transform over %" PRId64 " axes",
                                    count);
    TRY(shape_check_min_rank(&in[0]->shape, (int)count));
    *ret = op_find(((const char *const *)call->op->data)[count - 1]);
    const Transform *transform = (*ret)->data;
    for (int i = 0; i < count; i++) {
        int axis = 0;
        TRY(axis_normalize(tensor_int(in[2], i), in[0]->shape.rank, &axis));
        if (axis != in[0]->shape.rank - count + i)
            return status_unimplemented("the axes must be the last ones, in order");
        if (!transform->is_real && tensor_int(in[1], i) != in[0]->shape.dims[axis])
            return status_unimplemented("a complex transform must be as long as its input");
    }
    return NULL;
}

static Status *infer_over_axes(Inference *inference) {
    int64_t count = UNKNOWN;
    TRY(expect_vector(inference, 1, "fft_length", &count));
    TRY(expect_vector(inference, 2, "the axes", &count));
    inference->out[0]->shape = shape_of_rank(inference->in[0]->shape.rank);
    return shape_check_min_rank(&inference->in[0]->shape, 1);
}

static Status *run_over_axes(Call *call) {
    const Op *op = NULL;
    TRY(find_equivalent(call, &op));
    return op_evaluate(op, call->name, call->attrs, call->in, 2, call->out, 1, NULL, call->host);
}

#define OVER_AXES(name)                                                                            \
    infer_over_axes, run_over_axes, OP_SETS_OUTPUTS,                                               \
        ((const char *const[]){name, name "2D", name "3D"})
#define TRANSFORM(...)                                                                             \
    infer_transform, run_transform, OP_PLAIN_READS, &(const Transform){__VA_ARGS__},               \
        prepare_transform, sizeof(Plans), plans_done

const Op fourier_ops[] = {
    {"FFT", TRANSFORM(1)},
    {"FFT2D", TRANSFORM(2)},
    {"FFT3D", TRANSFORM(3)},
    {"IFFT", TRANSFORM(1, .is_inverse = true)},
    {"IFFT2D", TRANSFORM(2, .is_inverse = true)},
    {"IFFT3D", TRANSFORM(3, .is_inverse = true)},
    {"RFFT", TRANSFORM(1, .is_real = true)},
    {"RFFT2D", TRANSFORM(2, .is_real = true)},
    {"RFFT3D", TRANSFORM(3, .is_real = true)},
    {"IRFFT", TRANSFORM(1, .is_real = true, .is_inverse = true)},
    {"IRFFT2D", TRANSFORM(2, .is_real = true, .is_inverse = true)},
    {"IRFFT3D", TRANSFORM(3, .is_real = true, .is_inverse = true)},
    {"FFTND", OVER_AXES("FFT")},
    {"IFFTND", OVER_AXES("IFFT")},
    {"RFFTND", OVER_AXES("RFFT")},
    {"IRFFTND", OVER_AXES("IRFFT")},
    {0},
};
