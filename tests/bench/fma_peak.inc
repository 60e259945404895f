// Returns how many operations it did.
TARGET static double LOOP(float seed) {
    typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));
    Vector sums[CHAINS];
    for (int i = 0; i < CHAINS; i++)
        sums[i] = (Vector){0} + seed * (float)i;
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++)
            sums[i] = sums[i] * seed + 1.0F;
    }
    for (int i = 1; i < CHAINS; i++)
        sums[0] += sums[i];
    volatile Vector kept = sums[0];
    (void)kept;
    return 2.0 * STEPS * CHAINS * LANES;
}

#undef LOOP
#undef LANES
#undef TARGET
