// Tensor shapes, fully or partly known.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

enum {
    MAX_RANK = 16,
    UNKNOWN = -1, // as a rank or as a dimension
};

typedef struct Shape {
    int rank;
    int64_t dims[MAX_RANK];
} Shape;

// A shape as text, by value, for messages: shape_text(&shape).text gives "[2,?,3]".
typedef struct ShapeText {
    char text[MAX_RANK * 21 + 3];
} ShapeText;

Shape shape_unknown(void);
Shape shape_scalar(void);
Shape shape_vector(int64_t length);
Shape shape_matrix(int64_t rows, int64_t columns);
// Every dimension unknown. `rank` is UNKNOWN or at most MAX_RANK.
Shape shape_of_rank(int rank);

// Refuses more than MAX_RANK dimensions, and a dimension below UNKNOWN.
Status *shape_from_dims(const int64_t *dims, int64_t rank, Shape *ret);
Status *shape_append(Shape *shape, int64_t dim);

bool shape_is_known(const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);
ShapeText shape_text(const Shape *shape);

// Counts from the end when `axis` is negative. UNKNOWN when the rank is, or has no such axis.
int64_t shape_dim(const Shape *shape, int axis);

// The product of dims[first..end). UNKNOWN if one of them is unknown or the product overflows,
// neither of which happens for a tensor that exists.
int64_t shape_product(const Shape *shape, int first, int end);
int64_t shape_count(const Shape *shape);

// What `a` and `b` say together; INVALID_ARGUMENT where they disagree. `ret` may be either one.
Status *dim_merge(int64_t a, int64_t b, int64_t *ret);
Status *shape_merge(const Shape *a, const Shape *b, Shape *ret);
// What `a` and `b` agree on.
Shape shape_common(const Shape *a, const Shape *b);

// `shape`, checked to have that rank, or given it if its own is unknown.
Status *shape_with_rank(const Shape *shape, int rank, Shape *ret);
Status *shape_check_min_rank(const Shape *shape, int rank);

// NumPy's broadcasting.
Status *shape_broadcast(const Shape *a, const Shape *b, Shape *ret);

// Sums and products of dimensions: unknown if an operand is, an error on overflow.
Status *dim_add(int64_t a, int64_t b, int64_t *ret);
Status *dim_multiply(int64_t a, int64_t b, int64_t *ret);

// Maps an axis in [-rank, rank) to [0, rank).
Status *axis_normalize(int64_t axis, int rank, int *ret);
