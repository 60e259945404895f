// The transforms of Winograd's method. Each is applied along one axis of a tile, then the other.

#define NEAR_SQUARED (WINOGRAD_NEAR * WINOGRAD_NEAR)
#define FAR_SQUARED (WINOGRAD_FAR * WINOGRAD_FAR)

INLINE Vector scale_add(float factor, Vector a, Vector b) {
    return multiply_add(splat(factor), a, b);
}

// Each result weighs the inputs by the coefficients of the polynomial that is zero at every finite
// point but its own.
INLINE void spread_line(const Vector *d, Vector *ret, int size) {
    if (size == 2) {
        ret[0] = d[2] - d[0];
        ret[1] = d[2] + d[1];
        ret[2] = d[2] - d[1];
        ret[3] = d[3] - d[1];
        return;
    }
    UNROLL (i, 0, 2) {
        Vector upper = scale_add(-NEAR_SQUARED - FAR_SQUARED, d[i + 2], d[i + 4]);
        ret[5 * i] = scale_add(NEAR_SQUARED * FAR_SQUARED, d[i], upper);
        float point = i ? WINOGRAD_FAR : WINOGRAD_NEAR;
        float other_squared = i ? NEAR_SQUARED : FAR_SQUARED;
        Vector even = scale_add(-other_squared, d[2], d[4]);
        Vector odd = scale_add(-other_squared, d[1], d[3]);
        ret[2 * i + 1] = scale_add(point, odd, even);
        ret[2 * i + 2] = scale_add(-point, odd, even);
    }
}

// Result i weighs each product by its point to the power i.
INLINE void gather_line(const Vector *m, Vector *ret, int size) {
    Vector near_sum = m[1] + m[2];
    Vector near_difference = m[1] - m[2];
    if (size == 2) {
        ret[0] = m[0] + near_sum;
        ret[1] = near_difference + m[3];
        return;
    }
    Vector far_sum = m[3] + m[4];
    Vector far_difference = m[3] - m[4];
    ret[0] = m[0] + near_sum + far_sum;
    ret[1] = scale_add(WINOGRAD_NEAR, near_difference, WINOGRAD_FAR * far_difference);
    if (size == 3) {
        ret[2] = scale_add(NEAR_SQUARED, near_sum, scale_add(FAR_SQUARED, far_sum, m[5]));
        return;
    }
    ret[2] = scale_add(NEAR_SQUARED, near_sum, FAR_SQUARED * far_sum);
    ret[3] = scale_add(NEAR_SQUARED * WINOGRAD_NEAR, near_difference,
                       scale_add(FAR_SQUARED * WINOGRAD_FAR, far_difference, m[5]));
}

// Each result is the taps' polynomial at its point, over that point's distances from the others.
INLINE void spread_tap_line(const Vector *g, Vector *ret, int size) {
    if (size == 2) {
        Vector even = 0.5F * (g[0] + g[2]);
        ret[0] = -g[0];
        ret[1] = scale_add(0.5F, g[1], even);
        ret[2] = scale_add(-0.5F, g[1], even);
        ret[3] = g[2];
        return;
    }
    ret[0] = g[0] * (1 / (NEAR_SQUARED * FAR_SQUARED));
    ret[5] = g[winograd_taps(size) - 1];
    UNROLL (i, 0, 2) {
        float point = i ? WINOGRAD_FAR : WINOGRAD_NEAR, squared = point * point;
        float scale = 0.5F / (squared * (squared - (i ? NEAR_SQUARED : FAR_SQUARED)));
        Vector even = scale_add(squared, g[2], g[0]);
        Vector odd = size == 3 ? scale_add(squared, g[3], g[1]) : g[1];
        ret[2 * i + 1] = scale * scale_add(point, odd, even);
        ret[2 * i + 2] = scale * scale_add(-point, odd, even);
    }
}

INLINE void spread_taps(const WinogradTaps *given, int size, bool is_line) {
    const int columns = winograd_taps(size), points = size + columns - 1;
    const int rows = is_line ? 1 : columns, height = is_line ? 1 : points;
    const WinogradTaps taps = *given;
    for (int64_t i = 0; i < taps.count; i += LANES) {
        Vector half_done[WINOGRAD_MAX_POINTS][WINOGRAD_MAX_POINTS];
        Vector line[WINOGRAD_MAX_POINTS];
        Vector done[WINOGRAD_MAX_POINTS];
        UNROLL (y, 0, rows) {
            UNROLL (x, 0, columns)
                line[x] = load(taps.taps[y * columns + x] + i, LANES);
            spread_tap_line(line, half_done[y], size);
        }
        float *planes = taps.planes + i;
        UNROLL (x, 0, points) {
            UNROLL (y, 0, rows)
                done[y] = line[y] = half_done[y][x];
            if (!is_line)
                spread_tap_line(line, done, size);
            UNROLL (y, 0, height) {
                store(planes, done[y], LANES);
                planes = (float *)in_register(planes + taps.plane_step);
            }
        }
    }
}

INLINE void spread_tile(const WinogradTile *tile, int size) {
    const int points = size + 2;
    int64_t plane_step = tile->plane_step, first = tile->first_channel;
    for (int64_t channel = 0; channel < tile->channels; channel += LANES) {
        Vector half_done[WINOGRAD_MAX_POINTS][WINOGRAD_MAX_POINTS];
        Vector line[WINOGRAD_MAX_POINTS];
        Vector done[WINOGRAD_MAX_POINTS];
        for (int y = 0; y < points; y++) {
            UNROLL (x, 0, points)
                line[x] = load(tile->input[y * points + x] + first + channel, LANES);
            spread_line(line, half_done[y], size);
        }
        for (int x = 0; x < points; x++) {
            UNROLL (y, 0, points)
                line[y] = half_done[y][x];
            spread_line(line, done, size);
            float *planes = tile->planes + x * points * plane_step + channel;
            UNROLL (y, 0, points)
                store(planes + y * plane_step, done[y], LANES);
        }
    }
}

INLINE void gather_tile(const WinogradTile *tile, int size) {
    const int points = size + 2;
    int64_t plane_step = tile->plane_step;
    int64_t channels = tile->channels, out_step = tile->out_step;
    Sink sink = {tile->out, tile->epilogue.addend, splat(tile->low), splat(tile->high)};
    for (int64_t channel = 0; channel < channels; channel += LANES) {
        Vector half_done[WINOGRAD_MAX_POINTS][WINOGRAD_MAX_POINTS];
        Vector line[WINOGRAD_MAX_POINTS];
        Vector done[WINOGRAD_MAX_POINTS];
        Vector bias;
        start_sums(&bias, tile->epilogue.bias, channel, 1, LANES);
        for (int x = 0; x < points; x++) {
            const float *planes = tile->planes + x * points * plane_step + channel;
            UNROLL (y, 0, points)
                line[y] = load(planes + y * plane_step, LANES);
            gather_line(line, half_done[x], size);
        }
        for (int y = 0; y < tile->height; y++) {
            UNROLL (x, 0, points)
                line[x] = half_done[x][y];
            gather_line(line, done, size);
            int64_t at = y * tile->out_row_step + channel;
            UNROLL (x, 0, size) {
                Vector sum = done[x] + bias;
                if (x < tile->width)
                    finish_sums(&sink, &sum, at + x * out_step, 1, LANES);
            }
        }
    }
}

INLINE void spread_row(const WinogradTile *given) {
    const float *input[WINOGRAD_MAX_POINTS];
    UNROLL (x, 0, WINOGRAD_MAX_POINTS)
        input[x] = given->input[x] + given->first_channel;
    float *planes = given->planes;
    for (int64_t channel = 0, end = given->channels, step = given->plane_step; channel < end;
         channel += LANES) {
        Vector line[WINOGRAD_MAX_POINTS];
        Vector done[WINOGRAD_MAX_POINTS];
        UNROLL (x, 0, WINOGRAD_MAX_POINTS)
            line[x] = load(input[x] + channel, LANES);
        spread_line(line, done, 4);
        UNROLL (x, 0, WINOGRAD_MAX_POINTS)
            store(planes + x * step + channel, done[x], LANES);
    }
}

INLINE void gather_row(const WinogradTile *tile, int size) {
    const float *planes = tile->planes;
    int64_t plane_step = tile->plane_step, out_step = tile->out_step;
    Sink sink = {tile->out, tile->epilogue.addend, splat(tile->low), splat(tile->high)};
    for (int64_t channel = 0; channel < tile->channels; channel += LANES) {
        Vector line[WINOGRAD_MAX_POINTS];
        Vector done[WINOGRAD_MAX_POINTS];
        Vector bias;
        start_sums(&bias, tile->epilogue.bias, channel, 1, LANES);
        UNROLL (x, 0, WINOGRAD_MAX_POINTS)
            line[x] = load(planes + x * plane_step + channel, LANES);
        gather_line(line, done, size);
        UNROLL (x, 0, size) {
            Vector sum = done[x] + bias;
            if (x < tile->width)
                finish_sums(&sink, &sum, channel + x * out_step, 1, LANES);
        }
    }
}

TARGET static void winograd_spread(const WinogradTile *tile) {
    if (tile->form.is_line)
        spread_row(tile);
    else if (tile->form.size == 2)
        spread_tile(tile, 2);
    else
        spread_tile(tile, 4);
}

TARGET static void winograd_gather(const WinogradTile *tile) {
    if (tile->form.size == 3)
        gather_row(tile, 3);
    else if (tile->form.is_line)
        gather_row(tile, 4);
    else if (tile->form.size == 2)
        gather_tile(tile, 2);
    else
        gather_tile(tile, 4);
}

TARGET static void winograd_spread_taps(const WinogradTaps *taps) {
    if (taps->form.size == 3)
        spread_taps(taps, 3, true);
    else if (taps->form.is_line)
        spread_taps(taps, 4, true);
    else if (taps->form.size == 2)
        spread_taps(taps, 2, false);
    else
        spread_taps(taps, 4, false);
}
