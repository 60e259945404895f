// Small dense matrices, worked on by row operations in double precision.
#pragma once

#include <complex.h>

#include "base/cancel.h"
#include "base/tensor.h"

// Of rank 2, and of doubles or complex128s. Real elements are read and set as complex ones.
typedef Tensor Matrix;

static inline int64_t matrix_height(const Matrix *matrix) {
    return matrix->shape.dims[0];
}

static inline int64_t matrix_width(const Matrix *matrix) {
    return matrix->shape.dims[1];
}

static inline void *matrix_at(const Matrix *matrix, int64_t row, int64_t column) {
    int64_t parts = matrix->dtype == DT_DOUBLE ? 1 : 2;
    return (double *)matrix->data + (row * matrix_width(matrix) + column) * parts;
}

static inline double complex matrix_get(const Matrix *matrix, int64_t row, int64_t column) {
    const void *element = matrix_at(matrix, row, column);
    return matrix->dtype == DT_DOUBLE ? *(const double *)element : *(const double complex *)element;
}

static inline void matrix_set(Matrix *matrix, int64_t row, int64_t column, double complex value) {
    if (matrix->dtype == DT_DOUBLE)
        *(double *)matrix_at(matrix, row, column) = creal(value);
    else
        *(double complex *)matrix_at(matrix, row, column) = value;
}

// The axes before the matrices'.
Shape matrix_batch(const Shape *shape);

// Room for one of the matrices that a tensor has in its last two axes.
Status *matrix_new(const Tensor *batch, Matrix *ret);
Status *matrix_new_identity(DType dtype, int64_t height, int64_t width, Matrix *ret);
Status *matrix_new_adjoint(const Matrix *matrix, Matrix *ret);
void matrix_load(Matrix *matrix, const Tensor *batch, int64_t index);
void matrix_store(const Matrix *matrix, Tensor *batch, int64_t index);

void matrix_set_identity(Matrix *matrix);
void matrix_set_adjoint(Matrix *square);

void matrix_divide_row(Matrix *matrix, int64_t row, double complex divisor);
void matrix_swap_rows(Matrix *matrix, int64_t a, int64_t b);
// target += factor * source, on `count` elements of a matrix's type.
void add_multiple(DType dtype, void *target, const void *source, double complex factor,
                  int64_t count);

// The row, from the diagonal down, that has the column's largest element.
int64_t matrix_find_pivot(const Matrix *square, int64_t column);

typedef struct Determinant {
    double complex sign; // 0 for a singular matrix
    double logarithm;    // of the magnitude
} Determinant;

// Makes `square` upper triangular by Gaussian elimination with partial pivoting, and does the same
// to the rows of `sides`, which may be NULL. Stops early if `square` is singular.
Status *matrix_eliminate(Matrix *square, Matrix *sides, const Cancel *cancel, Determinant *ret);

// Replaces `sides` with the solutions. Reads only one triangle of `square`.
Status *matrix_substitute(const Matrix *square, bool is_lower, Matrix *sides, const Cancel *cancel);

// Replaces a Hermitian matrix, given by its lower triangle, with its lower Cholesky factor. The
// factor's triangle is NaN if the matrix is not positive definite.
Status *matrix_cholesky(Matrix *square, const Cancel *cancel);
