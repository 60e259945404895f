// Folding floats in lanes that stay in registers, four to a vector, which every CPU has.
// Independent lanes also gather less rounding error than one total would.

enum {
    QUAD = 4,
    QUADS = LANES / QUAD,
    MAX_NARROW_WIDTH = 96, // of rows too short to hide the wait for totals that lie in memory
};

typedef float Quad __attribute__((vector_size(QUAD * sizeof(float))));
typedef int32_t QuadMask __attribute__((vector_size(sizeof(Quad))));

ALWAYS_INLINE Quad load_quad(const float *source) {
    Quad quad;
    memcpy(&quad, source, sizeof quad);
    return quad;
}

// For any fold but that of scans alone.
ALWAYS_INLINE Quad combine_quads(Fold fold, Quad a, Quad b) {
    if (fold == FOLD_SUM || fold == FOLD_PRODUCT)
        return fold == FOLD_SUM ? a + b : a * b;
    // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself
    QuadMask keeps = (fold == FOLD_MAX ? a > b : a < b) | (a != a);
    return (Quad)((keeps & (QuadMask)a) | (~keeps & (QuadMask)b));
}

// `count` is a constant in these two.
ALWAYS_INLINE void load_quads(Quad *quads, const float *source, int64_t count) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++)
        quads[i] = load_quad(source + i * QUAD);
}

ALWAYS_INLINE void fold_onto_quads(Fold fold, Quad *quads, const float *source, int64_t count) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++)
        quads[i] = combine_quads(fold, quads[i], load_quad(source + i * QUAD));
}

// Of all the whole quads in a row, which has at least one.
ALWAYS_INLINE float fold_quads(Fold fold, const float *row, int64_t width) {
    Quad total = load_quad(row);
    int64_t done = QUAD;
    if (width >= LANES) {
        Quad quads[QUADS];
        load_quads(quads, row, QUADS);
        for (done = LANES; done + LANES <= width; done += LANES)
            fold_onto_quads(fold, quads, row + done, QUADS);
#pragma GCC unroll 8
        for (int i = QUADS - 1; i > 0; i--)
            quads[(i - 1) / 2] = combine_quads(fold, quads[(i - 1) / 2], quads[i]);
        total = quads[0];
    }
    for (; done + QUAD <= width; done += QUAD)
        total = combine_quads(fold, total, load_quad(row + done));
    total = combine_quads(fold, total, (Quad){total[2], total[3], total[0], total[1]});
    return combine_quads(fold, total, (Quad){total[1], total[0], total[3], total[2]})[0];
}

// Takes `count` quads of columns at a time, from `first` on. Returns where it has stopped.
ALWAYS_INLINE int64_t fold_columns(Fold fold, float *target, Rows rows, int64_t first,
                                   int64_t count) {
    for (; first + count * QUAD <= rows.width; first += count * QUAD) {
        Quad quads[QUADS];
        load_quads(quads, target + first, count);
        for (int64_t i = 0; i < rows.length; i++)
            fold_onto_quads(fold, quads, (const float *)rows.data + i * rows.stride + first, count);
#pragma GCC unroll 8
        for (int64_t i = 0; i < count; i++)
            memcpy(target + first + i * QUAD, &quads[i], sizeof(Quad));
    }
    return first;
}

// Returns how many of the columns it has taken.
ALWAYS_INLINE int64_t fold_narrow_rows(Fold fold, float *target, Rows rows) {
    if (rows.width > MAX_NARROW_WIDTH || rows.length == 1)
        return 0;
    int64_t done = fold_columns(fold, target, rows, 0, QUADS);
    done = fold_columns(fold, target, rows, done, QUADS / 2);
    return fold_columns(fold, target, rows, done, 1);
}
