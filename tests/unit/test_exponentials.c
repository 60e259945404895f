// The vector functions that are tfd's own, on every instruction set that this CPU has, against the
// C library in double.
#include <float.h>
#include <math.h>

#include "base/util.h"
#include "ops/math/exponentials.h"
#include "support/suite.h"

// AVX-512's width, so that a CPU without it tests all but its few intrinsics.
#define INLINE static __attribute__((noinline))
#define LANES 16
#include "ops/math/simd_generic.inc"
#define EXPONENTIALS wide_exponentials
#include "ops/math/exponentials.inc"

static const Exponentials *const variants[] = {
    &wide_exponentials,
#ifdef __x86_64__
    &avx512_exponentials,
    &avx2_exponentials,
#endif
    &portable_exponentials,
};

static double exact_sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double exact_elu(double x) {
    return x < 0 ? expm1(x) : x;
}

static double exact_swish(double x) {
    return x * exact_sigmoid(x);
}

static double exact_hard_swish(double x) {
    return x * fmin(fmax(x + 3, 0), 6) / 6;
}

static double exact_gelu(double x) {
    return x * erfc(-x / sqrt(2)) / 2;
}

static double exact_gelu_tanh(double x) {
    return x * exact_sigmoid(2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x));
}

typedef struct Definition {
    double (*exact)(double x);
    VectorFunction function;
    bool rounds_exponent; // which costs as much as a slightly different argument would
} Definition;

static const Definition definitions[] = {
    {exp, VECTOR_EXP},
    {exact_elu, VECTOR_ELU},
    {tanh, VECTOR_TANH},
    {exact_sigmoid, VECTOR_SIGMOID},
    {exact_swish, VECTOR_SWISH},
    {exact_hard_swish, VECTOR_HARD_SWISH},
    {exact_gelu, VECTOR_GELU, true},
    {exact_gelu_tanh, VECTOR_GELU_TANH, true},
};

enum {
    SAMPLE_COUNT = 60003, // ends in part of a vector
};

static void fill_samples(float *samples) {
    static const float edges[] = {0,      -0.0F,  NAN,    INFINITY, -INFINITY, FLT_MAX, -FLT_MAX,
                                  88.37F, 88.38F, 88.72F, 88.73F,   -87.33F,   -87.7F,  -104};
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        double sign = i % 2 ? 1 : -1;
        samples[i] = (float)(sign * (i % 3 == 0   ? exp(140 * drand48() - 70)
                                     : i % 3 == 1 ? 100 * drand48()
                                                  : 4 * drand48()));
    }
    memcpy(samples, edges, sizeof edges);
}

static bool is_close(const Definition *definition, float x, float got) {
    double exact = definition->exact(x);
    if (isnan(exact) || isinf((float)exact))
        return isnan(exact) ? isnan(got) : got == (float)exact;
    // An exponential that is denormal may be taken for zero.
    double allowed = 4 * FLT_EPSILON * fabs(exact) + FLT_MIN * (isinf(x) ? 0 : fmin(fabsf(x), 100));
    if (definition->rounds_exponent && x < 0)
        allowed += fabs(definition->exact(x * (1.0 - FLT_EPSILON)) - exact);
    return fabs(got - exact) <= allowed && !signbit(got) == !signbit(exact);
}

START_TEST(functions_are_within_a_few_ulp) {
    const Definition *definition = &definitions[_i];
    static float samples[SAMPLE_COUNT], results[SAMPLE_COUNT];
    fill_samples(samples);
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        if (!variants[v]->usable())
            continue;
        variants[v]->functions[definition->function](results, samples, SAMPLE_COUNT);
        for (int i = 0; i < SAMPLE_COUNT; i++)
            if (!is_close(definition, samples[i], results[i]))
                ck_abort_msg("variant %zu at %.9g: %.9g, not %.9g", v, samples[i], results[i],
                             definition->exact(samples[i]));
    }
}
END_TEST

static void check_softmax(const Exponentials *variant, const float *logits, int count) {
    double largest = -INFINITY, sum = 0;
    for (int i = 0; i < count; i++)
        largest = fmax(largest, logits[i]);
    for (int i = 0; i < count; i++)
        sum += exp(logits[i] - largest);
    // The row before, of NaNs, must not matter.
    AUTO_FREE float *rows = malloc(2 * (size_t)count * sizeof *rows);
    ck_assert_ptr_nonnull(rows);
    float *row = rows + count;
    memset(rows, 0xff, (size_t)count * sizeof *rows);
    memcpy(row, logits, (size_t)count * sizeof *row);
    variant->softmax(rows, rows, 2, count);
    for (int i = 0; i < count; i++) {
        double exact = exp(logits[i] - largest) / sum;
        if (isnan(exact) ? !isnan(row[i]) : !(fabs(row[i] - exact) <= 2e-6 * exact))
            ck_abort_msg("element %d of %d is %.9g, not %.9g", i, count, row[i], exact);
    }
}

START_TEST(softmax_takes_any_length_and_any_logit) {
    static const float odd_logits[] = {-300, -INFINITY, INFINITY, NAN, -FLT_MAX, 1e30F};
    float logits[50];
    for (int count = 1; count <= (int)COUNT_OF(logits) && variants[_i]->usable(); count++) {
        for (size_t odd = 0; odd < COUNT_OF(odd_logits); odd++) {
            for (int i = 0; i < count; i++)
                logits[i] = (float)(-300 + 8 * drand48());
            logits[lrand48() % count] = odd_logits[odd];
            check_softmax(variants[_i], logits, count);
        }
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("exponentials");
    TCase *tcase = tcase_create("variants");
    tcase_add_loop_test(tcase, functions_are_within_a_few_ulp, 0, COUNT_OF(definitions));
    tcase_add_loop_test(tcase, softmax_takes_any_length_and_any_logit, 0, COUNT_OF(variants));
    suite_add_tcase(suite, tcase);
    return suite;
}
