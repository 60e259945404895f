// A Folder's loops, for one type. Each is written once, and specialised by WITH_CONSTANT_FOLD.

ALWAYS_INLINE T NAME(combine)(Fold fold, T a, T b) {
#if IS_FLOAT
    if (fold == FOLD_LOG_SUM_EXP)
        return (T)log_sum_exp(a, b);
    if (fold == FOLD_MAX || fold == FOLD_MIN)
        return (fold == FOLD_MAX ? a > b : a < b) | (isnan(a) != 0) ? a : b;
#elif IS_INTEGER
    if (fold == FOLD_MAX || fold == FOLD_MIN)
        return (fold == FOLD_MAX ? a > b : a < b) ? a : b;
#endif
    return fold == FOLD_SUM ? a + b : a * b;
}

ALWAYS_INLINE void NAME(combine_rows)(Fold fold, T *target, const T *a, const T *b, int64_t width) {
#pragma omp simd
    for (int64_t i = 0; i < width; i++)
        target[i] = NAME(combine)(fold, a[i], b[i]);
}

ALWAYS_INLINE T NAME(fold_row)(Fold fold, const T *row, int64_t width) {
    T total = row[0];
    int64_t done = 1;
#if IS_FLOAT32
    if (width >= QUAD) {
        total = fold_quads(fold, row, width);
        done = width / QUAD * QUAD;
    }
#endif
    for (; done < width; done++)
        total = NAME(combine)(fold, total, row[done]);
    return total;
}

ALWAYS_INLINE void NAME(across_as)(Fold fold, T *target, Rows rows) {
    for (int64_t i = 0; i < rows.length; i++)
        target[i] = NAME(fold_row)(fold, (const T *)rows.data + i * rows.stride, rows.width);
}

CLONED static void NAME(across_short)(Fold fold, T *target, Rows rows) {
    WITH_CONSTANT_FOLD(NAME(across_as), fold, target, rows);
}

static void NAME(across)(Fold fold, void *target, const Rows *rows) {
    if (rows->width <= PAIRWISE_WIDTH) {
        NAME(across_short)(fold, target, *rows);
        return;
    }
    int64_t half = rows->width / 2 / LANES * LANES;
    for (int64_t i = 0; i < rows->length; i++) {
        const T *row = (const T *)rows->data + i * rows->stride;
        T left, right;
        NAME(across)(fold, &left, &(Rows){row, 1, half});
        NAME(across)(fold, &right, &(Rows){row + half, 1, rows->width - half});
        ((T *)target)[i] = NAME(combine)(fold, left, right);
    }
}

ALWAYS_INLINE void NAME(onto_as)(Fold fold, T *target, Rows rows) {
    int64_t done = 0;
#if IS_FLOAT32
    done = fold_narrow_rows(fold, target, rows);
#endif
    for (int64_t i = 0; i < rows.length && done < rows.width; i++) {
        const T *row = (const T *)rows.data + i * rows.stride;
        NAME(combine_rows)(fold, target + done, target + done, row + done, rows.width - done);
    }
}

CLONED static void NAME(onto)(Fold fold, void *target, const Rows *rows) {
    WITH_CONSTANT_FOLD(NAME(onto_as), fold, target, *rows);
}

static void NAME(scan)(Fold fold, void *target, const Rows *rows) {
    const T *in = rows->data;
    T *out = target;
    int64_t width = rows->width, stride = rows->stride;
    memcpy(out, in, (size_t)width * sizeof(T));
    if (width == 1) {
        T total = in[0];
        for (int64_t i = 1; i < rows->length; i++)
            out[i * stride] = total = NAME(combine)(fold, total, in[i * stride]);
        return;
    }
    for (int64_t i = 1, at = stride; i < rows->length; i++, at += stride)
        for (int64_t j = 0; j < width; j++)
            out[at + j] = NAME(combine)(fold, out[at - stride + j], in[at + j]);
}

#if !IS_COMPLEX
static void NAME(locate)(Fold fold, int64_t *target, const Rows *rows) {
    for (int64_t column = 0; column < rows->width; column++) {
        const T *values = (const T *)rows->data + column;
        T best = values[0];
#if IS_FLOAT
        if (isnan(best))
            best = fold == FOLD_MAX ? -INFINITY : INFINITY;
#endif
        int64_t place = 0;
        for (int64_t i = 1; i < rows->length; i++) {
            T value = values[i * rows->stride];
            if (fold == FOLD_MAX ? value > best : value < best) {
                best = value;
                place = i;
            }
        }
        target[column] = place;
    }
}
#endif

CLONED static void NAME(divide)(void *values, int64_t count, double divisor) {
#if IS_INTEGER
    if (divisor == 0)
        return;
#endif
    for (int64_t i = 0; i < count; i++)
        ((T *)values)[i] /= (T)divisor;
}
