// Mapping floats to a grid of integers and back. Every step rounds as TensorFlow's does, because
// a last-place difference can move a value by a whole step of the grid.
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/util.h"
#include "ops/adapters.h"
#include "ops/linalg/epilogue.h"
#include "ops/math/vector.h"
#include "ops/op.h"

// The inputs that hold the ends of the range, or of one range for each slice along an axis.
enum {
    RANGE_MIN = 1,
    RANGE_MAX = 2,
    NO_AXIS = -1,
};

// A tensor as [outer, count, inner], where each of `count` slices has a range of its own.
typedef struct Slices {
    int64_t outer;
    int64_t count;
    int64_t inner;
} Slices;

static Slices slices_along(const Shape *shape, int64_t axis) {
    if (axis == NO_AXIS)
        return (Slices){1, 1, shape_count(shape)};
    return (Slices){shape_count(shape) ? shape_product(shape, 0, (int)axis) : 0, shape->dims[axis],
                    shape_product(shape, (int)axis + 1, shape->rank)};
}

static int64_t slice_size(Slices slices) {
    return slices.outer * slices.inner;
}

// Where element `i` of a slice is.
static int64_t slice_index(Slices slices, int64_t slice, int64_t i) {
    if (slices.outer == 1)
        return slice * slices.inner + i;
    return (i / slices.inner * slices.count + slice) * slices.inner + i % slices.inner;
}

static float range_end(const Call *call, int input, int64_t slice) {
    return ((const float *)call->in[input]->data)[slice];
}

static Status *infer_ranges(Inference *inference, int64_t axis) {
    const Shape *input = &inference->in[0]->shape;
    if (axis < NO_AXIS || (input->rank != UNKNOWN && axis >= input->rank))
        return status_invalid("axis %" PRId64 " is neither -1 nor an axis of the input", axis);
    Shape range = axis == NO_AXIS ? shape_scalar() : shape_vector(shape_dim(input, (int)axis));
    for (int i = RANGE_MIN; i <= RANGE_MAX; i++)
        TRY(status_prefix(shape_merge(&range, &inference->in[i]->shape, &range), "the range"));
    for (int i = 1; i < inference->out_count; i++)
        inference->out[i]->shape = range;
    return infer_unchanged(inference);
}

static Status *infer_by_axis(Inference *inference) {
    return infer_ranges(inference, attr_int(inference->attrs, "axis"));
}

static Status *infer_one_range(Inference *inference) {
    return infer_ranges(inference, NO_AXIS);
}

static Status *infer_channel_ranges(Inference *inference) {
    const Shape *input = &inference->in[0]->shape;
    TRY(shape_check_min_rank(input, 1));
    return infer_ranges(inference, input->rank == UNKNOWN ? 0 : input->rank - 1);
}

// A grid that is moved a little so that zero lies on it.
typedef struct NudgedGrid {
    float low;
    float high;
    float step;
    float inverse_step;
    float zero; // in steps above `low`
} NudgedGrid;

static NudgedGrid nudge(float min, float max, float first, float last) {
    if (min == 0 && max == 0)
        return (NudgedGrid){0};
    NudgedGrid grid = {.step = (max - min) / (last - first),
                       .inverse_step = (last - first) / (max - min)};
    float zero = roundf(clamp_float(first - min / grid.step, first, last));
    grid.low = (first - zero) * grid.step;
    grid.high = (last - zero) * grid.step;
    grid.zero = floorf(-grid.low * grid.inverse_step + 0.5F);
    return grid;
}

VECTOR_CLONES static void snap(NudgedGrid grid, const float *input, float *out, int64_t first,
                               int64_t end, int64_t step) {
    for (int64_t i = first; i < end; i += step) {
        float above = clamp_float(input[i], grid.low, grid.high) - grid.low;
        out[i] = floorf(above * grid.inverse_step - grid.zero + 0.5F) * grid.step;
    }
}

static Status *run_fake_quant(Call *call) {
    int64_t bits = attr_int(call->attrs, "num_bits");
    if (bits < 2 || bits > 16)
        return status_invalid("num_bits must be from 2 to 16, not %" PRId64, bits);
    float first = attr_bool(call->attrs, "narrow_range");
    float last = (float)((1 << bits) - 1);
    bool fixed = call->in_count == 1;
    if (fixed && !(attr_float(call->attrs, "min") < attr_float(call->attrs, "max")))
        return status_invalid("min must be less than max");
    int64_t channels = fixed ? 1 : tensor_count(call->in[RANGE_MIN]);
    int64_t count = tensor_count(call->in[0]);
    const float *input = call->in[0]->data;
    float *out = call->out[0]->data;
    for (int64_t c = 0; c < channels; c++) {
        NudgedGrid grid = nudge(
            fixed ? attr_float(call->attrs, "min") : range_end(call, RANGE_MIN, c),
            fixed ? attr_float(call->attrs, "max") : range_end(call, RANGE_MAX, c), first, last);
        snap(grid, input, out, c, count, channels);
    }
    return NULL;
}

typedef enum Mode {
    MODE_MIN_COMBINED,
    MODE_MIN_FIRST,
    MODE_SCALED,
} Mode;

// How a quantised type stands for floats.
typedef struct Encoding {
    Mode mode;
    double lowest;
    double highest;
    float first; // the lowest that MODE_SCALED uses
    float half_range;
    Slices slices;
} Encoding;

static Status *read_encoding(const Call *call, DType dtype, Encoding *ret) {
    const char *mode = attr_string(call->attrs, "mode");
    int64_t axis = attr_int(call->attrs, "axis");
    bool is_signed = dtype != DT_QUINT8 && dtype != DT_QUINT16;
    double steps = ldexp(1, 8 * (int)dtype_size(dtype));
    *ret = (Encoding){
        .mode = streq(mode, "SCALED")      ? MODE_SCALED
                : streq(mode, "MIN_FIRST") ? MODE_MIN_FIRST
                                           : MODE_MIN_COMBINED,
        .lowest = is_signed ? -steps / 2 : 0,
        .highest = (is_signed ? steps / 2 : steps) - 1,
        .half_range = is_signed ? (float)(steps / 2) : 0,
        .slices = slices_along(&call->in[0]->shape, axis),
    };
    ret->first = (float)(ret->lowest + attr_bool(call->attrs, "narrow_range"));
    if (ret->mode == MODE_MIN_FIRST && axis != NO_AXIS)
        return status_unimplemented("MIN_FIRST takes one range, not one for each slice");
    return NULL;
}

static void dequantize_slice(const Call *call, const Encoding *encoding, int64_t slice) {
    float min = range_end(call, RANGE_MIN, slice);
    float max = range_end(call, RANGE_MAX, slice);
    float step = (float)((max - min) / (encoding->highest - encoding->lowest));
    float shift = 0;
    float base = 0;
    if (encoding->mode == MODE_MIN_COMBINED) {
        shift = encoding->half_range;
        base = min;
    } else if (encoding->mode == MODE_MIN_FIRST) {
        base = (max == min ? min : roundf(min / step) * step) - (float)encoding->lowest * step;
    } else {
        step = max / (float)encoding->highest;
        if (encoding->lowest < 0)
            step = fmaxf(min / encoding->first, step);
    }
    float *out = call->out[0]->data;
    for (int64_t i = 0; i < slice_size(encoding->slices); i++) {
        int64_t at = slice_index(encoding->slices, slice, i);
        out[at] = ((float)tensor_int(call->in[0], at) + shift) * step + base;
    }
}

static Status *dequantize(Call *call) {
    Encoding encoding;
    TRY(read_encoding(call, call->in[0]->dtype, &encoding));
    for (int64_t slice = 0; slice < encoding.slices.count; slice++)
        dequantize_slice(call, &encoding, slice);
    return NULL;
}

static Status *run_dequantize(Call *call) {
    return call_widened(call, 1, dequantize);
}

// The largest factor that keeps `end` within `limit`, if they have the same sign.
static double fitting_scale(double limit, double end, double otherwise) {
    return limit * end > 0 ? limit / end : otherwise;
}

typedef struct Quantizer {
    const Encoding *encoding;
    bool ties_to_even;
    float min;
    float max;
    float scale;
} Quantizer;

static Quantizer fit_range(const Call *call, const Encoding *encoding, float min, float max) {
    float least =
        fmaxf(1, fmaxf(fabsf(min), fabsf(max))) * attr_float(call->attrs, "ensure_minimum_range");
    Quantizer q = {encoding, streq(attr_string(call->attrs, "round_mode"), "HALF_TO_EVEN"),
                   fminf(0, min)};
    q.max = fmaxf(0, fmaxf(max, q.min + least));
    q.scale = (float)((encoding->highest - encoding->lowest) / (q.max - q.min));
    if (encoding->mode == MODE_SCALED) {
        float last = (float)encoding->highest;
        q.scale = (float)fmin(fitting_scale(encoding->first, q.min, FLT_MAX),
                              fitting_scale(last, q.max, FLT_MAX));
        q.min = encoding->first / q.scale;
        q.max = last / q.scale;
    }
    return q;
}

static int64_t quantize_value(const Quantizer *q, float value) {
    const Encoding *encoding = q->encoding;
    float inside = clamp_float(value, q->min, q->max);
    float code = 0;
    if (encoding->mode == MODE_MIN_FIRST)
        code = roundf(value * q->scale) - (roundf(q->min * q->scale) - (float)encoding->lowest);
    else if (encoding->mode == MODE_SCALED)
        code = q->ties_to_even ? rintf(inside * q->scale) : roundf(inside * q->scale);
    else if (encoding->lowest < 0)
        code = roundf(fmaf(inside - q->min, q->scale, -encoding->half_range));
    else
        code = (inside - q->min) * q->scale + 0.5F;
    return isnan(code) ? 0 : (int64_t)fmin(fmax(code, encoding->lowest), encoding->highest);
}

static Status *run_quantize(Call *call) {
    Encoding encoding;
    TRY(read_encoding(call, call->out[0]->dtype, &encoding));
    if (encoding.mode != MODE_SCALED &&
        streq(attr_string(call->attrs, "round_mode"), "HALF_TO_EVEN"))
        return status_invalid("only the mode SCALED can round HALF_TO_EVEN");
    const float *input = call->in[0]->data;
    for (int64_t slice = 0; slice < encoding.slices.count; slice++) {
        float min = range_end(call, RANGE_MIN, slice);
        float max = range_end(call, RANGE_MAX, slice);
        if (max < min)
            return status_invalid("the range ends at %g, before its start at %g", max, min);
        Quantizer quantizer = fit_range(call, &encoding, min, max);
        ((float *)call->out[RANGE_MIN]->data)[slice] = quantizer.min;
        ((float *)call->out[RANGE_MAX]->data)[slice] = quantizer.max;
        for (int64_t i = 0; i < slice_size(encoding.slices); i++) {
            int64_t at = slice_index(encoding.slices, slice, i);
            tensor_set_int(call->out[0], at, quantize_value(&quantizer, input[at]));
        }
    }
    return NULL;
}

// QuantizeAndDequantize, for floats and doubles.
typedef struct RoundTrip {
    bool is_float;
    bool range_given;
    bool ties_up;
    double first;
    double last;
    Slices slices;
} RoundTrip;

// The result of an operation, rounded to the op's own type.
static double rounded(const RoundTrip *trip, double value) {
    return trip->is_float ? (float)value : value;
}

static double read_real(const Tensor *tensor, int64_t i) {
    return tensor->dtype == DT_FLOAT ? ((const float *)tensor->data)[i]
                                     : ((const double *)tensor->data)[i];
}

static void round_trip_slice(const Call *call, const RoundTrip *trip, int64_t slice, double min,
                             double max) {
    double largest = trip->is_float ? FLT_MAX : DBL_MAX;
    double low_scale = rounded(trip, fitting_scale(trip->first, min, largest));
    double high_scale = rounded(trip, fitting_scale(trip->last, max, largest));
    double scale = fmin(low_scale, high_scale);
    double step = rounded(trip, low_scale < high_scale ? min / trip->first : max / trip->last);
    if (low_scale < high_scale)
        max = rounded(trip, trip->last * step);
    else
        min = rounded(trip, trip->first * step);
    for (int64_t i = 0; i < slice_size(trip->slices); i++) {
        int64_t at = slice_index(trip->slices, slice, i);
        double value = read_real(call->in[0], at);
        if (trip->range_given)
            value = value < min ? min : value > max ? max : value;
        value = rounded(trip, value * scale);
        value = (trip->ties_up ? floor(rounded(trip, value + 0.5)) : rint(value)) * step;
        if (trip->is_float)
            ((float *)call->out[0]->data)[at] = (float)value;
        else
            ((double *)call->out[0]->data)[at] = value;
    }
}

static Status *read_round_trip(const Call *call, RoundTrip *ret) {
    if (call->in_count > 3 && call->in[3]->shape.rank != 0)
        return status_invalid("num_bits must be a scalar");
    int64_t bits =
        call->in_count > 3 ? tensor_int(call->in[3], 0) : attr_int(call->attrs, "num_bits");
    bool is_signed = attr_bool(call->attrs, "signed_input");
    if (bits < 1 || bits > 62 - is_signed)
        return status_invalid("num_bits cannot be %" PRId64, bits);
    *ret = (RoundTrip){
        .is_float = call->in[0]->dtype == DT_FLOAT,
        .range_given = attr_bool(call->attrs, "range_given"),
        .ties_up = streq(attr_string(call->attrs, "round_mode"), "HALF_UP"),
        .slices = slices_along(&call->in[0]->shape,
                               call->in_count == 1 ? NO_AXIS : attr_int(call->attrs, "axis")),
    };
    double steps = ldexp(1, (int)bits - is_signed);
    ret->first = is_signed ? rounded(ret, attr_bool(call->attrs, "narrow_range") - steps) : 0;
    ret->last = rounded(ret, steps - 1);
    return NULL;
}

// The first version of the op has its range in attributes.
static double given_end(const Call *call, int end, int64_t slice) {
    if (call->in_count == 1)
        return attr_float(call->attrs, end == RANGE_MIN ? "input_min" : "input_max");
    return read_real(call->in[end], slice);
}

static Status *round_trip(Call *call) {
    RoundTrip trip = {0};
    TRY(read_round_trip(call, &trip));
    for (int64_t slice = 0; slice < trip.slices.count; slice++) {
        double min = trip.range_given ? given_end(call, RANGE_MIN, slice) : INFINITY;
        double max = trip.range_given ? given_end(call, RANGE_MAX, slice) : -INFINITY;
        if (trip.range_given && min > max)
            return status_invalid("the range ends at %g, before its start at %g", max, min);
        for (int64_t i = 0; !trip.range_given && i < slice_size(trip.slices); i++) {
            double value = read_real(call->in[0], slice_index(trip.slices, slice, i));
            min = fmin(min, value);
            max = fmax(max, value);
        }
        round_trip_slice(call, &trip, slice, min, max);
    }
    return NULL;
}

static Status *run_round_trip(Call *call) {
    return call_widened(call, 1U << 3, round_trip);
}

const Op quantize_ops[] = {
    {"Dequantize", infer_by_axis, run_dequantize, OP_PLAIN_READS},
    {"FakeQuantWithMinMaxArgs", infer_unchanged, run_fake_quant, OP_PLAIN_READS},
    {"FakeQuantWithMinMaxVars", infer_one_range, run_fake_quant, OP_PLAIN_READS},
    {"FakeQuantWithMinMaxVarsPerChannel", infer_channel_ranges, run_fake_quant, OP_PLAIN_READS},
    {"QuantizeAndDequantize", infer_unchanged, run_round_trip, OP_PLAIN_READS},
    {"QuantizeAndDequantizeV2", infer_by_axis, run_round_trip, OP_PLAIN_READS},
    {"QuantizeAndDequantizeV3", infer_by_axis, run_round_trip, OP_PLAIN_READS},
    {"QuantizeAndDequantizeV4", infer_by_axis, run_round_trip, OP_PLAIN_READS},
    {"QuantizeV2", infer_by_axis, run_quantize, OP_PLAIN_READS},
    {0},
};
