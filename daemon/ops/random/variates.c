#include "ops/random/variates.h"

#include <math.h>

#include "ops/array/real.h"
#include "ops/random/distributions.h"
#include "ops/random/source.h"

enum {
    // Valid parameters succeed within a few dozen.
    MAX_ATTEMPTS = 1000,
    // Below this mean, counting events one by one is quicker than rejection.
    SMALL_MEAN = 10,
    BLOCKS_PER_COUNTING = 42,
};

// Hands out the doubles of each block, last first. Several may share one generator.
typedef struct Supply {
    Philox *philox;
    Distribution distribution;
    double numbers[BLOCK_WORDS];
    int left;
} Supply;

static double next(Supply *supply) {
    if (supply->left == 0)
        supply->left =
            sample_block(supply->distribution, DT_DOUBLE, supply->philox, supply->numbers);
    return supply->numbers[--supply->left];
}

// Marsaglia and Tsang, "A simple method for generating gamma variables".
double draw_gamma(Philox philox, uint64_t index, double alpha) {
    philox = philox_skip(philox, index * BLOCKS_PER_SAMPLE);
    Supply uniform = {&philox, UNIFORM}, normal = {&philox, NORMAL};
    if (alpha == 1)
        return -log1p(-next(&uniform));
    double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3), c = 1.0 / 3 / sqrt(d);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        double x = next(&normal), root = fma(c, x, 1);
        if (root <= 0)
            continue;
        double v = root * root * root, u = next(&uniform);
        if (u < 1 - 0.0331 * (x * x) * (x * x) || log(u) < 0.5 * x * x + d * (1 - v + log(v)))
            return alpha < 1 ? d * v * pow(next(&uniform), 1 / alpha) : d * v;
    }
    return NAN;
}

static double log_factorial(double k) {
    return lgamma_r(k + 1, &(int){0});
}

static double count_arrivals(Supply *uniform, double rate) {
    double limit = exp(-rate), product = next(uniform);
    int count = 0;
    for (; product > limit && count < MAX_ATTEMPTS; count++)
        product *= next(uniform);
    return count;
}

// Hörmann, "The transformed rejection method for generating Poisson random variables".
double draw_poisson(Philox philox, uint64_t index, double rate, double highest) {
    philox = philox_skip(philox, index * BLOCKS_PER_SAMPLE);
    Supply uniform = {&philox, UNIFORM};
    if (rate < SMALL_MEAN)
        return count_arrivals(&uniform, rate);
    double b = 0.931 + 2.53 * sqrt(rate), a = -0.059 + 0.02483 * b;
    double hat = 1.1239 + 1.1328 / (b - 3.4), sure = 0.9277 - 3.6224 / (b - 2);
    for (int attempt = 0; attempt < MAX_ATTEMPTS && isfinite(rate); attempt++) {
        double u = next(&uniform) - 0.5, v = next(&uniform), margin = 0.5 - fabs(u);
        double k = floor((2 * a / margin + b) * u + rate + 0.43);
        if (k > highest)
            continue;
        if (margin >= 0.07 && v <= sure)
            return k;
        if (k >= 0 && (margin >= 0.013 || v <= margin) &&
            log(v * hat / (a / (margin * margin) + b)) <= -rate + k * log(rate) - log_factorial(k))
            return k;
    }
    return isnan(rate) ? NAN : highest;
}

// Adds up the geometric waits between successes.
static double count_successes(Supply *uniform, double trials, double chance) {
    double used = 0;
    for (int count = 0; count < MAX_ATTEMPTS; count++) {
        used += ceil(log(next(uniform)) / log1p(-chance));
        if (used > trials)
            return count;
    }
    return NAN;
}

// What Stirling's formula lacks of log(k!).
static double stirling_error(double k) {
    if (k <= 9) {
        k = trunc(k);
        return log_factorial(k) - (k + 0.5) * log(k + 1) + (k + 1) - 0.5 * log(2 * M_PI);
    }
    double square = (k + 1) * (k + 1);
    return (1.0 / 12 - (1.0 / 360 - 1.0 / 1260 / square) / square) / (k + 1);
}

// The logarithm of how likely `k` successes are, relative to the mode.
static double log_relative_chance(double n, double chance, double k) {
    double odds = chance / (1 - chance), mode = floor((n + 1) * chance);
    return (mode + 0.5) * log((mode + 1) / (odds * (n - mode + 1))) +
           (n + 1) * log((n - mode + 1) / (n - k + 1)) +
           (k + 0.5) * log(odds * (n - k + 1) / (k + 1)) + stirling_error(mode) +
           stirling_error(n - mode) - stirling_error(k) - stirling_error(n - k);
}

// Hörmann, "The generation of binomial random variates".
static double reject_binomial(Supply *uniform, double trials, double chance) {
    double deviation = sqrt(trials * chance * (1 - chance));
    double b = 1.15 + 2.53 * deviation, a = -0.0873 + 0.0248 * b + 0.01 * chance;
    double hat = (2.83 + 5.1 / b) * deviation, centre = trials * chance + 0.5;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        double u = next(uniform) - 0.5, v = next(uniform), margin = 0.5 - fabs(u);
        double k = floor((2 * a / margin + b) * u + centre);
        if (margin >= 0.07 && v <= 0.92 - 4.2 / b)
            return k;
        if (k >= 0 && k <= trials &&
            log(v * hat / (a / (margin * margin) + b)) <= log_relative_chance(trials, chance, k))
            return k;
    }
    return NAN;
}

double draw_binomial(Philox philox, uint64_t index, double trials, double chance, DType dtype) {
    if (trials <= 0 || chance <= 0)
        return 0;
    if (chance >= 1)
        return trials;
    if (isnan(chance))
        return NAN;
    double rarer = chance > 0.5 ? 1 - chance : chance;
    bool rejects = round_to(dtype, trials * rarer) >= SMALL_MEAN;
    philox = philox_skip(philox, index * (rejects ? BLOCKS_PER_SAMPLE : BLOCKS_PER_COUNTING));
    Supply uniform = {&philox, UNIFORM};
    double count = (rejects ? reject_binomial : count_successes)(&uniform, trials, rarer);
    return chance > 0.5 ? trials - count : count;
}
