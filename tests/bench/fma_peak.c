// Prints the most float operations in a second that all the cores do together: multiply-adds on
// registers alone, in the widest vectors that the CPU has.
#include <omp.h>
#include <stdio.h>

enum {
    CHAINS = 12, // independent, to cover the latency of two units
    STEPS = 2000000,
    TRIES = 40,
};

#define LOOP loop_portable
#define LANES 4
#define TARGET
#include "tests/bench/fma_peak.inc"

#ifdef __x86_64__
#define LOOP loop_avx2
#define LANES 8
#define TARGET __attribute__((target("avx2,fma")))
#include "tests/bench/fma_peak.inc"

#define LOOP loop_avx512
#define LANES 16
#define TARGET __attribute__((target("avx512f")))
#include "tests/bench/fma_peak.inc"
#endif

static double widest_loop(float seed) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return loop_avx512(seed);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return loop_avx2(seed);
#endif
    return loop_portable(seed);
}

int main(void) {
    volatile float seed = 0.5F;
    double best = 0;
    for (int i = 0; i < TRIES; i++) {
        double operations = 0;
        double start = omp_get_wtime();
#pragma omp parallel reduction(+ : operations) proc_bind(spread)
        operations += widest_loop(seed);
        double rate = operations / (omp_get_wtime() - start);
        best = rate > best ? rate : best;
    }
    printf("%.0f\n", best);
    return 0;
}
