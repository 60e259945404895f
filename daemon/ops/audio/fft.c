// Stockham's self-sorting passes for lengths with small factors, Bluestein's convolution for the
// rest, and a transform of half the length for an even number of real samples.
#include "ops/audio/fft.h"

#include <math.h>

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/math/vector.h"

// A pass of radix r takes r products for each sample. Around here the convolution takes fewer.
enum {
    MAX_RADIX = 31,
    // Doubles after each array. Lengths are mostly powers of two, so the 16 places that a pass
    // goes through at once would otherwise fall in one set of the cache.
    GAP = 72,
};

typedef enum Method {
    METHOD_PASSES,
    METHOD_CONVOLUTION,
    METHOD_HALVES,
} Method;

typedef struct Complex {
    double real, imaginary;
} Complex;

struct Fft {
    int64_t length;
    bool is_real;
    Method method;
    Complex *factors; // the roots of unity; for a convolution, the chirp
    Fft *inner;       // does the convolution, or transforms the halves
    double *response; // the spectrum to convolve with, as signals of one lane
};

static inline Complex plus(Complex a, Complex b) {
    return (Complex){a.real + b.real, a.imaginary + b.imaginary};
}

static inline Complex minus(Complex a, Complex b) {
    return (Complex){a.real - b.real, a.imaginary - b.imaginary};
}

static inline Complex times(Complex a, Complex b) {
    return (Complex){a.real * b.real - a.imaginary * b.imaginary,
                     a.real * b.imaginary + a.imaginary * b.real};
}

static inline Complex times_minus_i(Complex a) {
    return (Complex){a.imaginary, -a.real};
}

static inline Complex scaled(Complex a, double factor) {
    return (Complex){a.real * factor, a.imaginary * factor};
}

static inline Complex conjugate(Complex a) {
    return (Complex){a.real, -a.imaginary};
}

static inline Complex get(const Signals *signals, int64_t i) {
    return (Complex){signals->real[i], signals->imaginary[i]};
}

static inline void put(const Signals *signals, int64_t i, Complex value) {
    signals->real[i] = value.real;
    signals->imaginary[i] = value.imaginary;
}

// Splits transforms of length groups * radix, `run` of which lie interleaved, into shorter ones.
typedef struct Pass {
    Signals from, to;
    const Complex *roots;
    int64_t root_step;
    int64_t radix, groups, run;
} Pass;

// This is always the last pass, so it has one group and no twiddle factors.
VECTOR_CLONES static void pass_of_two(Pass pass) {
#pragma omp simd
    for (int64_t i = 0; i < pass.run; i++) {
        put(&pass.to, i, plus(get(&pass.from, i), get(&pass.from, pass.run + i)));
        put(&pass.to, pass.run + i, minus(get(&pass.from, i), get(&pass.from, pass.run + i)));
    }
}

static inline __attribute__((always_inline)) void
butterfly_of_four(const Pass *pass, const Complex twiddles[3], int64_t source, int64_t target) {
    int64_t part = pass->groups * pass->run;
    Complex a = get(&pass->from, source), b = get(&pass->from, source + part);
    Complex c = get(&pass->from, source + 2 * part), d = get(&pass->from, source + 3 * part);
    Complex turned = times_minus_i(minus(b, d));
    put(&pass->to, target, plus(plus(a, c), plus(b, d)));
    put(&pass->to, target + pass->run, times(plus(minus(a, c), turned), twiddles[0]));
    put(&pass->to, target + 2 * pass->run, times(minus(plus(a, c), plus(b, d)), twiddles[1]));
    put(&pass->to, target + 3 * pass->run, times(minus(minus(a, c), turned), twiddles[2]));
}

VECTOR_CLONES static void pass_of_four(Pass pass) {
    for (int64_t group = 0; group < pass.groups; group++) {
        int64_t step = group * pass.root_step;
        const Complex twiddles[] = {pass.roots[step], pass.roots[2 * step], pass.roots[3 * step]};
#pragma omp simd
        for (int64_t i = 0; i < pass.run; i++)
            butterfly_of_four(&pass, twiddles, group * pass.run + i, 4 * group * pass.run + i);
    }
}

VECTOR_CLONES static void pass_of_any(Pass pass) {
    int64_t part = pass.groups * pass.run, span = pass.groups * pass.radix;
    for (int64_t group = 0; group < pass.groups; group++)
        for (int64_t k = 0; k < pass.radix; k++) {
            int64_t source = group * pass.run, target = (group * pass.radix + k) * pass.run;
            int64_t turn = group * k;
#pragma omp simd
            for (int64_t i = 0; i < pass.run; i++)
                put(&pass.to, target + i,
                    times(get(&pass.from, source + i), pass.roots[turn * pass.root_step]));
            for (int64_t j = 1; j < pass.radix; j++) {
                source += part;
                turn += k * pass.groups;
                turn -= turn >= span ? span : 0;
                Complex root = pass.roots[turn * pass.root_step];
#pragma omp simd
                for (int64_t i = 0; i < pass.run; i++)
                    put(&pass.to, target + i,
                        plus(get(&pass.to, target + i), times(get(&pass.from, source + i), root)));
            }
        }
}

// Zero if what is left of the length has no small factor, or is one.
static int64_t next_radix(int64_t left) {
    if (left % 4 == 0)
        return 4;
    for (int64_t radix = 3; radix <= min64(left, MAX_RADIX); radix += 2)
        if (left % radix == 0)
            return radix;
    return left == 2 ? 2 : 0;
}

static bool has_small_factors(int64_t length) {
    for (int64_t radix; (radix = next_radix(length)) != 0;)
        length /= radix;
    return length == 1;
}

// The result is in `signals` or in their work memory.
static Signals run_passes(const Fft *fft, Signals signals) {
    int64_t count = fft->length * signals.lanes;
    Signals from = signals, to = {signals.work, signals.work + count + GAP};
    for (int64_t left = fft->length, done = 1, radix; (radix = next_radix(left)) != 0;) {
        left /= radix;
        Pass pass = {from, to, fft->factors, done, radix, left, done * signals.lanes};
        (radix == 4 ? pass_of_four : radix == 2 ? pass_of_two : pass_of_any)(pass);
        done *= radix;
        from = pass.to;
        to = pass.from;
    }
    return from;
}

static void multiply_samples(Signals target, Signals source, const Complex *by, int64_t length) {
    for (int64_t k = 0; k < length; k++)
        for (int64_t i = k * source.lanes; i < (k + 1) * source.lanes; i++)
            put(&target, i, times(get(&source, i), by[k]));
}

static void run_convolution(const Fft *fft, Signals signals) {
    int64_t lanes = signals.lanes, padded_length = fft->inner->length;
    Signals padded = fft_signals(fft->inner, lanes, signals.work);
    Signals response = fft_signals(fft->inner, 1, fft->response);
    memset(padded.real, 0, padded_length * lanes * sizeof(double));
    memset(padded.imaginary, 0, padded_length * lanes * sizeof(double));
    multiply_samples(padded, signals, fft->factors, fft->length);
    fft_forward(fft->inner, padded);
    for (int64_t k = 0; k < padded_length; k++)
        for (int64_t i = k * lanes; i < (k + 1) * lanes; i++)
            put(&padded, i, times(get(&padded, i), get(&response, k)));
    fft_inverse(fft->inner, padded);
    multiply_samples(signals, padded, fft->factors, fft->length);
}

static inline __attribute__((always_inline)) Complex join_halves(Complex bin, Complex mirror,
                                                                 Complex root) {
    Complex even = plus(bin, conjugate(mirror)), odd = times_minus_i(minus(bin, conjugate(mirror)));
    return scaled(plus(even, times(odd, root)), 0.5);
}

// The even and the odd samples travel as the two parts of one complex signal.
VECTOR_CLONES static void run_halves(const Fft *fft, Signals signals) {
    int64_t lanes = signals.lanes, half = fft->inner->length;
    Signals packed = fft_signals(fft->inner, lanes, signals.work);
    for (int64_t k = 0; k < half; k++)
#pragma omp simd
        for (int64_t l = 0; l < lanes; l++) {
            packed.real[k * lanes + l] = signals.real[2 * k * lanes + l];
            packed.imaginary[k * lanes + l] = signals.real[(2 * k + 1) * lanes + l];
        }
    if (fft->inner->method == METHOD_PASSES)
        packed = run_passes(fft->inner, packed);
    else
        run_convolution(fft->inner, packed);
    for (int64_t k = 0; k <= half; k++) {
        int64_t bin = (k == half ? 0 : k) * lanes, mirror = (k == 0 ? 0 : half - k) * lanes;
        Complex root = fft->factors[k];
#pragma omp simd
        for (int64_t l = 0; l < lanes; l++)
            put(&signals, k * lanes + l,
                join_halves(get(&packed, bin + l), get(&packed, mirror + l), root));
    }
}

void fft_forward(const Fft *fft, Signals signals) {
    if (fft->method == METHOD_HALVES) {
        run_halves(fft, signals);
        return;
    }
    if (fft->is_real)
        memset(signals.imaginary, 0, fft->length * signals.lanes * sizeof(double));
    if (fft->method == METHOD_CONVOLUTION) {
        run_convolution(fft, signals);
        return;
    }
    Signals result = run_passes(fft, signals);
    if (result.real != signals.real) {
        memcpy(signals.real, result.real, fft->length * signals.lanes * sizeof(double));
        memcpy(signals.imaginary, result.imaginary, fft->length * signals.lanes * sizeof(double));
    }
}

void fft_inverse(const Fft *fft, Signals signals) {
    fft_forward(fft, (Signals){signals.imaginary, signals.real, signals.work, signals.lanes});
}

// exp(-2 pi i k / n) for 0 <= k < n, exact at the quarter turns.
static Complex root_of_unity(int64_t k, int64_t n) {
    double angle = M_PI_2 * (double)(4 * k % n) / (double)n;
    Complex root = {cos(angle), -sin(angle)};
    for (int64_t quarters = 4 * k / n; quarters > 0; quarters--)
        root = times_minus_i(root);
    return root;
}

static Status *plan_convolution(Fft *fft) {
    int64_t length = fft->length, padded_length = 1;
    while (padded_length < 2 * length - 1)
        padded_length *= 2;
    TRY(fft_new(padded_length, false, &fft->inner));
    fft->response = limited_calloc(1, fft_memory_size(fft->inner, 1));
    if (!fft->response)
        return status_no_memory();
    Signals response = fft_signals(fft->inner, 1, fft->response);
    for (int64_t k = 0, square = 0; k < length; k++) {
        fft->factors[k] = root_of_unity(square, 2 * length);
        square = (square + 2 * k + 1) % (2 * length);
        Complex tap = scaled(conjugate(fft->factors[k]), 1 / (double)padded_length);
        put(&response, k, tap);
        put(&response, (padded_length - k) % padded_length, tap);
    }
    fft_forward(fft->inner, response);
    return NULL;
}

Status *fft_new(int64_t length, bool is_real, Fft **ret) {
    CLEANUP(fft_freep) Fft *fft = calloc(1, sizeof *fft);
    if (!fft)
        return status_no_memory();
    *fft = (Fft){length, is_real, .factors = limited_calloc(length, sizeof(Complex))};
    if (!fft->factors)
        return status_no_memory();
    if (is_real && length % 2 == 0) {
        fft->method = METHOD_HALVES;
        TRY(fft_new(length / 2, false, &fft->inner));
    } else if (!has_small_factors(length)) {
        fft->method = METHOD_CONVOLUTION;
        TRY(plan_convolution(fft));
    }
    for (int64_t k = 0; k < length && fft->method != METHOD_CONVOLUTION; k++)
        fft->factors[k] = root_of_unity(k, length);
    *ret = take_pointer(&fft);
    return NULL;
}

void fft_free(Fft *fft) {
    if (!fft)
        return;
    fft_free(fft->inner);
    free(fft->factors);
    free(fft->response);
    free(fft);
}

int64_t fft_cost(const Fft *fft) {
    if (fft->inner)
        return fft->length + fft_cost(fft->inner) * (fft->method == METHOD_CONVOLUTION ? 2 : 1);
    return fft->length * (64 - __builtin_clzll(fft->length));
}

size_t fft_memory_size(const Fft *fft, int64_t lanes) {
    size_t samples = 2 * (fft->length * lanes + GAP) * sizeof(double);
    return samples + (fft->inner ? fft_memory_size(fft->inner, lanes) : samples);
}

Signals fft_signals(const Fft *fft, int64_t lanes, void *memory) {
    double *real = memory;
    int64_t step = fft->length * lanes + GAP;
    return (Signals){real, real + step, real + 2 * step, lanes};
}
