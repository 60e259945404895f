// The microkernel of a convolution with very few filters, whose vectors lie along the sum.

enum {
    NARROW_PIXELS = 8,
};

INLINE float sum_of_lanes(Vector sum) {
    float lanes[LANES];
    store(lanes, sum, LANES);
    UNROLL (i, 4, LANES)
        lanes[i % 4] += lanes[i];
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}

INLINE void add_terms(Vector *sums, const float *input, int64_t pixel_step, const float *filter,
                      int pixels, int lanes) {
    Vector weights = load(filter, lanes);
    UNROLL (p, 0, pixels)
        sums[p] = multiply_add(load(input + p * pixel_step, lanes), weights, sums[p]);
}

INLINE void narrow_tile(const NarrowRow *row, int64_t x, int pixels) {
    int64_t pixel_step = row->pixel_step;
    int64_t length = row->run_length;
    const float *filter = row->filter;
    for (int64_t f = 0; f < row->filters; f++) {
        Vector sums[NARROW_PIXELS];
        UNROLL (p, 0, pixels)
            sums[p] = splat(0);
        for (int64_t run = 0; run < row->run_count; run++, filter += length) {
            const float *input = row->input + x * pixel_step + row->runs[run];
            int64_t k = 0;
            for (; k + LANES <= length; k += LANES)
                add_terms(sums, input + k, pixel_step, filter + k, pixels, LANES);
            if (k < length)
                add_terms(sums, input + k, pixel_step, filter + k, pixels, (int)(length - k));
        }
        UNROLL (p, 0, pixels) {
            int64_t at = (x + p) * row->filters + f;
            row->out[at] = sum_of_lanes(sums[p]) +
                           (row->epilogue.bias ? row->epilogue.bias[f] : 0) +
                           (row->epilogue.addend ? row->epilogue.addend[at] : 0);
        }
    }
}

TARGET static void narrow(const NarrowRow *row) {
    int64_t x = 0;
    for (; x + NARROW_PIXELS <= row->pixels; x += NARROW_PIXELS)
        narrow_tile(row, x, NARROW_PIXELS);
    for (; x < row->pixels; x++)
        narrow_tile(row, x, 1);
}
