// The microkernel of a depthwise convolution whose input is a padded slice of channels.

// Each input is loaded once for all the outputs that it reaches.
INLINE void add_slice_row(Vector *sums, const float *input, const Vector *weights, int taps,
                          int stride) {
    UNROLL (column, 0, (SLICE_STRIP - 1) * stride + taps) {
        Vector value = load_once(input + column * PANEL_WIDTH, LANES);
        UNROLL (tap, 0, taps) {
            int p = (column - tap) / stride;
            if (column >= tap && (column - tap) % stride == 0 && p < SLICE_STRIP)
                sums[p] = multiply_add(value, weights[tap], sums[p]);
        }
    }
}

INLINE void slice_strip(const DepthwiseSlice *slice, const float *input, float *out, int64_t pixels,
                        int channel, int lanes, int taps, int stride) {
    Vector sums[SLICE_STRIP];
    UNROLL (p, 0, SLICE_STRIP)
        sums[p] = load(slice->bias + channel, LANES);
    const float *filter = in_register(slice->filter + channel);
    input = in_register(input + channel);
#pragma GCC unroll 1
    for (int y = 0; y < taps; y++) {
        Vector weights[MAX_STRIP_TAPS];
        UNROLL (tap, 0, taps)
            weights[tap] = load(filter + tap * PANEL_WIDTH, LANES);
        add_slice_row(sums, input, weights, taps, stride);
        input = in_register(input + slice->row_step);
        filter = in_register(filter + taps * PANEL_WIDTH);
    }
    UNROLL (p, 0, SLICE_STRIP) {
        if (p < pixels)
            store(out + p * slice->out_step + channel,
                  clamp(sums[p], splat(slice->low), splat(slice->high)), lanes);
    }
}

INLINE void slice_rows(const DepthwiseSlice *slice, int taps, int stride) {
    for (int64_t y = 0; y < slice->height; y++) {
        for (int64_t x = 0; x < slice->width; x += SLICE_STRIP) {
            const float *input = slice->input + (y * slice->row_step + x * PANEL_WIDTH) * stride;
            float *out = slice->out + (y * slice->width + x) * slice->out_step;
            int channel = 0;
            for (; channel + LANES <= slice->channels; channel += LANES)
                slice_strip(slice, input, out, slice->width - x, channel, LANES, taps, stride);
            if (channel < slice->channels)
                slice_strip(slice, input, out, slice->width - x, channel, slice->channels - channel,
                            taps, stride);
        }
    }
}

TARGET static void depthwise_slice(const DepthwiseSlice *shared_slice) {
    const DepthwiseSlice slice = *shared_slice;
    if (slice.taps == 3 && slice.stride == 1)
        slice_rows(&slice, 3, 1);
    else if (slice.taps == 3)
        slice_rows(&slice, 3, 2);
    else if (slice.stride == 1)
        slice_rows(&slice, 5, 1);
    else
        slice_rows(&slice, 5, 2);
}
