// The table EXPONENTIALS, over a Vector of LANES floats. NaN passes through every function. The
// polynomials are minimax fits for relative error.
#include <math.h>

#define EXP_LOWEST (-88.0F) // its power of two has the bits of zero
#define EXP_HIGHEST 89.0F
#define MAX_SHORT_ROW 5

typedef uint32_t Bits __attribute__((vector_size(sizeof(Vector))));

INLINE Vector minus_abs(Vector x) {
    return (Vector)((Mask)x | INT32_MIN);
}

// `coefficients` start with that of the highest power.
INLINE Vector polynomial(Vector x, const float *coefficients, int count) {
    Vector sum = splat(coefficients[0]);
#pragma GCC unroll 8
    for (int i = 1; i < count; i++)
        sum = multiply_add(sum, x, splat(coefficients[i]));
    return sum;
}

// exp(x) = scale * (1 + excess)
typedef struct Power {
    Vector scale;
    Vector excess;
} Power;

// `x` is in [EXP_LOWEST, EXP_HIGHEST]. Above 88.37, the scale is infinite.
INLINE Power split_power(Vector x) {
    static const float series[] = {0.00138825178F, 0.00836653821F, 0.0416672006F, 0.166665435F,
                                   0.49999997F};
    // Adding this rounds to an integer, and leaves that and the exponent's bias in the lowest bits.
    const Vector rounder = splat(0x1.8p23F + 127);
    Vector rounded = multiply_add(x, splat((float)M_LOG2E), rounder);
    Vector twos = rounded - rounder;
    // The first part of ln 2 has so few bits that its multiples are exact.
    Vector rest = multiply_add(twos, splat(-0.693359375F), x);
    rest = multiply_add(twos, splat(2.12194440e-4F), rest);
    return (Power){(Vector)((Bits)rounded << 23),
                   multiply_add(polynomial(rest, series, 5), rest * rest, rest)};
}

INLINE Vector exp_of_negative(Vector x) {
    Power power = split_power(larger(splat(EXP_LOWEST), x));
    return multiply_add(power.scale, power.excess, power.scale);
}

INLINE Vector exp_lanes(Vector x) {
    Power power = split_power(clamp(x, splat(EXP_LOWEST), splat(EXP_HIGHEST)));
    // Halved for the moment, the largest scale is finite.
    Bits one_exponent = (Bits)(x > 1) & (1U << 23);
    Vector scale = (Vector)((Bits)power.scale - one_exponent);
    return multiply_add(scale, power.excess, scale) * (Vector)((Bits)splat(1) + one_exponent);
}

// 1 + exp(-x), which may be infinite a little early.
INLINE Vector logistic_divisor(Vector x) {
    Power power = split_power(clamp(-x, splat(EXP_LOWEST), splat(EXP_HIGHEST)));
    return multiply_add(power.scale, 1 + power.excess, splat(1));
}

INLINE Vector sigmoid_lanes(Vector x) {
    return 1 / logistic_divisor(x);
}

INLINE Vector tanh_lanes(Vector x) {
    Power power = split_power(larger(splat(EXP_LOWEST), minus_abs(x + x)));
    Vector less_one = multiply_add(power.scale, power.excess, power.scale - 1);
    Mask magnitude = (Mask)(less_one / (2 + less_one)) & INT32_MAX;
    return (Vector)(magnitude | ((Mask)x & INT32_MIN));
}

INLINE Vector elu_lanes(Vector x) {
    Power power = split_power(larger(splat(EXP_LOWEST), minus_abs(x)));
    return choose(x < 0, multiply_add(power.scale, power.excess, power.scale - 1), x);
}

INLINE Vector swish_lanes(Vector x) {
    return x / logistic_divisor(x);
}

INLINE Vector hard_swish_lanes(Vector x) {
    return x * (clamp(x + 3, splat(0), splat(6)) * (1.0F / 6));
}

// The normal distribution's tail is exp(-x² / 2) times a smooth function of 1 / (1 + 0.3 |x|).
INLINE Vector gelu_lanes(Vector x) {
    static const float series[] = {0.0360362269F, -0.158713326F, 0.208964124F, -0.0560954846F,
                                   0.12984322F,   0.0995231196F, 0.120816886F, 0.119625166F};
    Vector t = 1 / multiply_add(minus_abs(x), splat(-0.3F), splat(1));
    Vector tail = polynomial(t, series, 8) * (t * exp_of_negative(x * x * -0.5F));
    return x * choose(x < 0, tail, 1 - tail);
}

// (1 + tanh(u)) / 2 is sigmoid(2u).
INLINE Vector gelu_tanh_lanes(Vector x) {
    const double slope = M_2_SQRTPI * M_SQRT2;
    Vector factor = multiply_add(x * x, splat((float)(slope * 0.044715)), splat((float)slope));
    return x / logistic_divisor(x * factor);
}

#define ARRAY_FUNCTION(name)                                                                       \
    TARGET static void name##_array(float *target, const float *source, int64_t count) {           \
        for (; count >= LANES; count -= LANES, source += LANES, target += LANES)                   \
            store(target, name##_lanes(load(source, LANES)), LANES);                               \
        if (count > 0)                                                                             \
            store(target, name##_lanes(load(source, (int)count)), (int)count);                     \
    }

ARRAY_FUNCTION(elu)
ARRAY_FUNCTION(exp)
ARRAY_FUNCTION(gelu)
ARRAY_FUNCTION(gelu_tanh)
ARRAY_FUNCTION(hard_swish)
ARRAY_FUNCTION(sigmoid)
ARRAY_FUNCTION(swish)
ARRAY_FUNCTION(tanh)

// The end of a row, filled up with what adds nothing to a softmax.
INLINE Vector load_last_logits(const float *source, int count) {
    static const float places[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return choose(load(places, LANES) < (float)count, load(source, count), splat(-INFINITY));
}

INLINE float largest_lane(Vector lanes) {
    float largest = lanes[0];
#pragma GCC unroll 16
    for (int i = 1; i < LANES; i++)
        largest = lanes[i] > largest ? lanes[i] : largest;
    return largest;
}

INLINE float sum_of_lanes(Vector lanes) {
    float sum = 0;
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i += 4)
        sum += (lanes[i] + lanes[i + 1]) + (lanes[i + 2] + lanes[i + 3]);
    return sum;
}

// A NaN, or a largest element that is infinite, reaches every result through the sum.
INLINE void softmax_row(float *target, const float *source, int64_t count) {
    int tail = (int)(count % LANES);
    int64_t whole = count - tail;
    Vector last = tail ? load_last_logits(source + whole, tail) : splat(-INFINITY);
    Vector largest = last;
    for (int64_t i = 0; i < whole; i += LANES)
        largest = larger(largest, load(source + i, LANES));
    largest = splat(largest_lane(largest));

    Vector sums = last = tail ? exp_of_negative(last - largest) : splat(0);
    for (int64_t i = 0; i < whole; i += LANES) {
        Vector power = exp_of_negative(load(source + i, LANES) - largest);
        store(target + i, power, LANES);
        sums += power;
    }
    Vector scale = splat(1 / sum_of_lanes(sums));
    for (int64_t i = 0; i < whole; i += LANES)
        store(target + i, load(target + i, LANES) * scale, LANES);
    if (tail)
        store(target + whole, last * scale, tail);
}

// Such as the few classes of each pixel. Only their exponentials are worth vectors.
INLINE void softmax_short_rows(float *target, const float *source, int64_t count, int64_t width) {
    for (int64_t at = 0; at < count; at += width) {
        float largest = source[at];
        for (int64_t i = at + 1; i < at + width; i++)
            largest = source[i] > largest ? source[i] : largest;
        for (int64_t i = at; i < at + width; i++)
            target[i] = source[i] - largest;
    }
    exp_array(target, target, count);
    for (float *row = target; row < target + count; row += width) {
        float sum = row[0];
        for (int64_t i = 1; i < width; i++)
            sum += row[i];
        float scale = 1 / sum;
        for (int64_t i = 0; i < width; i++)
            row[i] *= scale;
    }
}

TARGET static void softmax(float *target, const float *source, int64_t rows, int64_t width) {
    if (width <= MAX_SHORT_ROW)
        softmax_short_rows(target, source, rows * width, width);
    else
        for (int64_t at = 0; at < rows * width; at += width)
            softmax_row(target + at, source + at, width);
}

const Exponentials EXPONENTIALS = {
    usable,
    {
        [VECTOR_ELU] = elu_array,
        [VECTOR_EXP] = exp_array,
        [VECTOR_GELU] = gelu_array,
        [VECTOR_GELU_TANH] = gelu_tanh_array,
        [VECTOR_HARD_SWISH] = hard_swish_array,
        [VECTOR_SIGMOID] = sigmoid_array,
        [VECTOR_SWISH] = swish_array,
        [VECTOR_TANH] = tanh_array,
    },
    softmax,
};
