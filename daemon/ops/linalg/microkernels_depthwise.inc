// The depthwise microkernel.

enum {
    TILE_PIXELS = 4,
    STRIP_PIXELS = 8,
    MAX_STRIP_TAPS = 7,
};

// Neighbouring output pixels, and the taps of the filter that fall inside the input for all.
typedef struct Span {
    int64_t x;
    int64_t first_tap;
    int64_t end_tap;
} Span;

INLINE void depthwise_tile(const DepthwiseRow *row, Span span, int64_t channel, int pixels,
                           int vectors, int tail) {
    int64_t channels = row->channels;
    int64_t pixel_step = row->stride * channels;
    int64_t tap_step = row->dilation * channels;
    Vector sums[TILE_PIXELS][4];
    UNROLL (p, 0, pixels)
        start_sums(sums[p], row->epilogue.bias, channel, vectors, tail);

    int64_t start = span.x * pixel_step - row->padding * channels + span.first_tap * tap_step;
    for (int64_t y = 0; y < row->rows; y++) {
        const float *input = row->input + (y * row->row_step + start + channel);
        const float *filter = row->filter + (y * row->taps + span.first_tap) * channels + channel;
        for (int64_t tap = span.first_tap; tap < span.end_tap; tap++) {
            UNROLL (v, 0, vectors) {
                int lanes = lanes_of(v, vectors, tail);
                Vector weight = load(filter + v * LANES, lanes);
                UNROLL (p, 0, pixels)
                    sums[p][v] = multiply_add(load(input + p * pixel_step + v * LANES, lanes),
                                              weight, sums[p][v]);
            }
            input += tap_step;
            filter += channels;
        }
    }

    Sink sink = {row->out, row->epilogue.addend, splat(row->low), splat(row->high)};
    UNROLL (p, 0, pixels)
        finish_sums(&sink, sums[p], (span.x + p) * channels + channel, vectors, tail);
}

INLINE void depthwise_span(const DepthwiseRow *row, Span span, int pixels, int vectors) {
    int64_t channel = 0;
    for (; channel + vectors * LANES <= row->channels; channel += vectors * LANES)
        depthwise_tile(row, span, channel, pixels, vectors, LANES);
    for (; channel + LANES <= row->channels; channel += LANES)
        depthwise_tile(row, span, channel, pixels, 1, LANES);
    if (channel < row->channels)
        depthwise_tile(row, span, channel, pixels, 1, (int)(row->channels - channel));
}

INLINE void depthwise_any(const DepthwiseRow *row) {
    int64_t reach = (TILE_PIXELS - 1) * row->stride + (row->taps - 1) * row->dilation;
    for (int64_t x = 0; x < row->output_width;) {
        int64_t left = x * row->stride - row->padding;
        Span span = {x, 0, row->taps};
        if (left >= 0 && left + reach < row->input_width && x + TILE_PIXELS <= row->output_width) {
            depthwise_span(row, span, TILE_PIXELS, 2);
            x += TILE_PIXELS;
            continue;
        }
        while (span.first_tap < span.end_tap && left + span.first_tap * row->dilation < 0)
            span.first_tap++;
        while (span.end_tap > span.first_tap &&
               left + (span.end_tap - 1) * row->dilation >= row->input_width)
            span.end_tap--;
        depthwise_span(row, span, 1, 4);
        x++;
    }
}

// With a stride of one and the filter's width constant, each input is loaded once for all the
// outputs that it reaches. Only the strip's columns [first, end) are inside the input.
INLINE void depthwise_strip(const DepthwiseRow *row, int64_t x, int64_t channel, int64_t first,
                            int64_t end, int taps, int lanes) {
    int64_t channels = row->channels;
    Vector sums[STRIP_PIXELS];
    start_sums(sums, row->epilogue.bias, channel, 1, lanes);
    UNROLL (p, 1, STRIP_PIXELS)
        sums[p] = sums[0];
    const float *filter = row->filter + channel;
    const float *start = row->input + (x - row->padding + first) * channels + channel;
    for (int64_t y = 0; y < row->rows; y++, filter += taps * channels) {
        Vector weights[MAX_STRIP_TAPS];
        UNROLL (tap, 0, taps)
            weights[tap] = load(filter + tap * channels, lanes);
        const float *input = start + y * row->row_step;
        UNROLL (column, 0, STRIP_PIXELS - 1 + taps) {
            if (column < taps - 1 && column < first)
                continue;
            if (column >= end)
                break;
            Vector value = load_once(input, lanes);
            input += channels;
            UNROLL (tap, 0, taps) {
                int p = column - tap;
                if (p >= 0 && p < STRIP_PIXELS)
                    sums[p] = multiply_add(value, weights[tap], sums[p]);
            }
        }
    }
    Sink sink = {row->out, row->epilogue.addend, splat(row->low), splat(row->high)};
    UNROLL (p, 0, STRIP_PIXELS) {
        if (x + p < row->output_width)
            finish_sums(&sink, &sums[p], (x + p) * channels + channel, 1, lanes);
    }
}

INLINE void depthwise_strips(const DepthwiseRow *row, int taps) {
    for (int64_t x = 0; x < row->output_width; x += STRIP_PIXELS) {
        int64_t left = x - row->padding;
        int64_t first = left < 0 ? -left : 0;
        int64_t end = row->input_width - left;
        int64_t channel = 0;
        for (; channel + LANES <= row->channels; channel += LANES)
            depthwise_strip(row, x, channel, first, end, taps, LANES);
        if (channel < row->channels)
            depthwise_strip(row, x, channel, first, end, taps, (int)(row->channels - channel));
    }
}

TARGET static void depthwise(const DepthwiseRow *shared_row) {
    const DepthwiseRow row = *shared_row;
    int64_t taps = row.stride == 1 && row.dilation == 1 && row.padding < row.taps ? row.taps : 0;
    if (taps == 3)
        depthwise_strips(&row, 3);
    else if (taps == 5)
        depthwise_strips(&row, 5);
    else if (taps == 7)
        depthwise_strips(&row, 7);
    else
        depthwise_any(&row);
}
