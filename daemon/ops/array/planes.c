#include "ops/array/planes.h"

#include "base/util.h"

enum {
    // A tile of this many rows and columns, of up to 16 bytes each, fits the L1 cache twice.
    TILE = 32,
    // Runs of up to this many bytes cost less to move inline than through a call to memcpy.
    SHORT_RUN = 32,
};

#define WIDTH 1
#define NAME(name) name##_1
#include "ops/array/planes.inc"

#define WIDTH 2
#define NAME(name) name##_2
#include "ops/array/planes.inc" // NOLINT(readability-duplicate-include): a template

#define WIDTH 4
#define NAME(name) name##_4
#include "ops/array/planes.inc" // NOLINT(readability-duplicate-include): a template

#define WIDTH 8
#define NAME(name) name##_8
#include "ops/array/planes.inc" // NOLINT(readability-duplicate-include): a template

#define WIDTH 16
#define NAME(name) name##_16
#include "ops/array/planes.inc" // NOLINT(readability-duplicate-include): a template

// By the logarithm of the element's width.
static PlaneLoop *const element_loops[] = {copy_elements_1, copy_elements_2, copy_elements_4,
                                           copy_elements_8, copy_elements_16};
static PlaneLoop *const fill_loops[] = {fill_rows_1, fill_rows_2, fill_rows_4, fill_rows_8,
                                        fill_rows_16};

static int width_index(DType dtype) {
    return __builtin_ctzl(dtype_size(dtype));
}

static void copy_counted(const Plane *plane, char *target, const char *source) {
    CopyAxis rows = plane->rows, columns = plane->columns;
    int64_t size = (int64_t)dtype_size(plane->dtype);
    int64_t run = columns.source_stride == size && columns.target_stride == size ? columns.size : 1;
    for (int64_t row = 0; row < rows.size; row++)
        for (int64_t i = 0; i < columns.size; i += run)
            elements_copy(plane->dtype,
                          target + row * rows.target_stride + i * columns.target_stride,
                          source + row * rows.source_stride + i * columns.source_stride, run);
}

// Two moves of `width` bytes, which may overlap, cover any size from `width` to twice that.
static inline void copy_both_ends(char *target, const char *source, size_t size, size_t width) {
    memcpy(target, source, width);
    memcpy(target + size - width, source + size - width, width);
}

static inline void copy_run(char *target, const char *source, size_t size) {
    if (size > SHORT_RUN)
        memcpy(target, source, size);
    else if (size >= 16)
        copy_both_ends(target, source, size, 16);
    else if (size >= 8)
        copy_both_ends(target, source, size, 8);
    else if (size >= 4)
        copy_both_ends(target, source, size, 4);
    else if (size >= 2)
        copy_both_ends(target, source, size, 2);
    else
        *target = *source;
}

static void copy_runs(const Plane *plane, char *target, const char *source) {
    CopyAxis rows = plane->rows;
    size_t size = (size_t)(plane->columns.size * plane->columns.target_stride);
    for (int64_t row = 0; row < rows.size; row++)
        copy_run(target + row * rows.target_stride, source + row * rows.source_stride, size);
}

// Runs `loop` on a rectangle of the plane.
static void copy_part(PlaneLoop *loop, const Plane *plane, char *target, const char *source,
                      int64_t row, int64_t row_count, int64_t column, int64_t column_count) {
    Plane part = *plane;
    part.rows.size = row_count;
    part.columns.size = column_count;
    loop(&part, target + row * part.rows.target_stride + column * part.columns.target_stride,
         source + row * part.rows.source_stride + column * part.columns.source_stride);
}

typedef uint32_t Quad __attribute__((vector_size(16), aligned(1), may_alias));

static inline Quad interleave_low(Quad a, Quad b) {
    return (Quad){a[0], b[0], a[1], b[1]};
}

static inline Quad interleave_high(Quad a, Quad b) {
    return (Quad){a[2], b[2], a[3], b[3]};
}

static inline void transpose_quads(char *target, int64_t target_stride, const char *source,
                                   int64_t source_stride) {
    Quad a = *(const Quad *)source, b = *(const Quad *)(source + source_stride);
    Quad c = *(const Quad *)(source + 2 * source_stride);
    Quad d = *(const Quad *)(source + 3 * source_stride);
    Quad ac_low = interleave_low(a, c), ac_high = interleave_high(a, c);
    Quad bd_low = interleave_low(b, d), bd_high = interleave_high(b, d);
    *(Quad *)target = interleave_low(ac_low, bd_low);
    *(Quad *)(target + target_stride) = interleave_high(ac_low, bd_low);
    *(Quad *)(target + 2 * target_stride) = interleave_low(ac_high, bd_high);
    *(Quad *)(target + 3 * target_stride) = interleave_high(ac_high, bd_high);
}

// Four-byte elements, adjacent along the target's rows and down the source's columns.
static void transpose_words(const Plane *plane, char *target, const char *source) {
    CopyAxis rows = plane->rows, columns = plane->columns;
    int64_t height = rows.size & ~3, width = columns.size & ~3;
    for (int64_t row = 0; row < height; row += 4)
        for (int64_t i = 0; i < width; i += 4)
            transpose_quads(target + row * rows.target_stride + 4 * i, rows.target_stride,
                            source + 4 * row + i * columns.source_stride, columns.source_stride);
    if (width < columns.size)
        copy_part(copy_elements_4, plane, target, source, 0, height, width, columns.size - width);
    if (height < rows.size)
        copy_part(copy_elements_4, plane, target, source, height, rows.size - height, 0,
                  columns.size);
}

// A transposition touches a cache line for each element, unless it goes tile by tile.
static void transpose_tiles(const Plane *plane, char *target, const char *source) {
    PlaneLoop *loop =
        dtype_size(plane->dtype) == 4 ? transpose_words : element_loops[width_index(plane->dtype)];
    int64_t height = plane->rows.size, width = plane->columns.size;
    for (int64_t row = 0; row < height; row += TILE)
        for (int64_t column = 0; column < width; column += TILE)
            copy_part(loop, plane, target, source, row, min64(TILE, height - row), column,
                      min64(TILE, width - column));
}

PlaneLoop *plane_loop(const Plane *plane) {
    if (!dtype_is_plain(plane->dtype))
        return copy_counted;
    int64_t width = (int64_t)dtype_size(plane->dtype);
    if (plane->columns.target_stride == width) {
        if (plane->columns.source_stride == width)
            return copy_runs;
        if (plane->columns.source_stride == 0)
            return fill_loops[width_index(plane->dtype)];
        if (plane->rows.source_stride == width)
            return transpose_tiles;
    }
    return element_loops[width_index(plane->dtype)];
}
