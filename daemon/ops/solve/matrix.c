#include "ops/solve/matrix.h"

#include <math.h>

#include "base/util.h"
#include "ops/array/strided.h"
#include "ops/math/convert.h"

Shape matrix_batch(const Shape *shape) {
    Shape batch = *shape;
    if (batch.rank != UNKNOWN)
        batch.rank -= 2;
    return batch;
}

Status *matrix_new(const Tensor *batch, Matrix *ret) {
    Shape shape = shape_matrix(shape_dim(&batch->shape, -2), shape_dim(&batch->shape, -1));
    bool is_complex = dtype_class(batch->dtype) == CLASS_COMPLEX;
    return tensor_new(is_complex ? DT_COMPLEX128 : DT_DOUBLE, &shape, ret);
}

Status *matrix_new_identity(DType dtype, int64_t height, int64_t width, Matrix *ret) {
    Shape shape = shape_matrix(height, width);
    TRY(tensor_new(dtype, &shape, ret));
    matrix_set_identity(ret);
    return NULL;
}

Status *matrix_new_adjoint(const Matrix *matrix, Matrix *ret) {
    Shape shape = shape_matrix(matrix_width(matrix), matrix_height(matrix));
    TRY(tensor_new(matrix->dtype, &shape, ret));
    for (int64_t i = 0, count = tensor_count(ret); i < count; i++) {
        int64_t row = i / matrix_width(ret), column = i % matrix_width(ret);
        matrix_set(ret, row, column, conj(matrix_get(matrix, column, row)));
    }
    return NULL;
}

void matrix_load(Matrix *matrix, const Tensor *batch, int64_t index) {
    int64_t size = tensor_count(matrix);
    elements_convert(matrix->dtype, matrix->data, batch->dtype, tensor_at(batch, index * size),
                     size);
}

void matrix_store(const Matrix *matrix, Tensor *batch, int64_t index) {
    int64_t size = tensor_count(matrix);
    elements_convert(batch->dtype, tensor_at(batch, index * size), matrix->dtype, matrix->data,
                     size);
}

// A real quotient keeps the signs of its infinities, which complex division need not.
static double complex divide(double complex dividend, double complex divisor) {
    return cimag(divisor) == 0 ? dividend / creal(divisor) : dividend / divisor;
}

void matrix_divide_row(Matrix *matrix, int64_t row, double complex divisor) {
    for (int64_t column = 0; column < matrix_width(matrix); column++)
        matrix_set(matrix, row, column, divide(matrix_get(matrix, row, column), divisor));
}

void matrix_swap_rows(Matrix *matrix, int64_t a, int64_t b) {
    for (int64_t column = 0; column < matrix_width(matrix); column++) {
        double complex held = matrix_get(matrix, a, column);
        matrix_set(matrix, a, column, matrix_get(matrix, b, column));
        matrix_set(matrix, b, column, held);
    }
}

void add_multiple(DType dtype, void *target, const void *source, double complex factor,
                  int64_t count) {
    if (dtype == DT_DOUBLE)
        for (int64_t i = 0; i < count; i++)
            ((double *)target)[i] += creal(factor) * ((const double *)source)[i];
    else
        for (int64_t i = 0; i < count; i++)
            ((double complex *)target)[i] += factor * ((const double complex *)source)[i];
}

// Takes a multiple of row `source` from row `target`, in the columns from `first` on.
static void subtract_row(Matrix *matrix, int64_t target, int64_t source, double complex factor,
                         int64_t first) {
    add_multiple(matrix->dtype, matrix_at(matrix, target, first), matrix_at(matrix, source, first),
                 -factor, matrix_width(matrix) - first);
}

void matrix_set_identity(Matrix *matrix) {
    memset(matrix->data, 0, tensor_bytes(matrix));
    for (int64_t i = 0; i < min64(matrix_height(matrix), matrix_width(matrix)); i++)
        matrix_set(matrix, i, i, 1);
}

void matrix_set_adjoint(Matrix *square) {
    for (int64_t i = 0; i < matrix_width(square); i++) {
        for (int64_t k = 0; k <= i; k++) {
            double complex below = matrix_get(square, i, k);
            matrix_set(square, i, k, conj(matrix_get(square, k, i)));
            matrix_set(square, k, i, conj(below));
        }
    }
}

int64_t matrix_find_pivot(const Matrix *square, int64_t column) {
    int64_t best = column;
    for (int64_t row = column + 1; row < matrix_width(square); row++)
        if (cabs(matrix_get(square, row, column)) > cabs(matrix_get(square, best, column)))
            best = row;
    return best;
}

Status *matrix_eliminate(Matrix *square, Matrix *sides, const Cancel *cancel, Determinant *ret) {
    *ret = (Determinant){1, 0};
    for (int64_t k = 0; k < matrix_width(square); k++) {
        TRY(cancel_check(cancel));
        int64_t best = matrix_find_pivot(square, k);
        double complex pivot = matrix_get(square, best, k);
        if (pivot == 0) {
            *ret = (Determinant){0, -INFINITY};
            break;
        }
        ret->sign *= (best == k ? pivot : -pivot) / cabs(pivot);
        ret->logarithm += log(cabs(pivot));
        matrix_swap_rows(square, k, best);
        if (sides)
            matrix_swap_rows(sides, k, best);
        for (int64_t row = k + 1; row < matrix_width(square); row++) {
            double complex factor = divide(matrix_get(square, row, k), pivot);
            subtract_row(square, row, k, factor, k + 1);
            if (sides)
                subtract_row(sides, row, k, factor, 0);
        }
    }
    return NULL;
}

Status *matrix_substitute(const Matrix *square, bool is_lower, Matrix *sides,
                          const Cancel *cancel) {
    int64_t size = matrix_width(square);
    for (int64_t step = 0; step < size; step++) {
        TRY(cancel_check(cancel));
        int64_t row = is_lower ? step : size - 1 - step, first = is_lower ? 0 : row + 1;
        for (int64_t solved = first; solved < first + step; solved++)
            subtract_row(sides, row, solved, matrix_get(square, row, solved), 0);
        matrix_divide_row(sides, row, matrix_get(square, row, row));
    }
    return NULL;
}

// Works on the adjoint, whose factor has contiguous rows.
Status *matrix_cholesky(Matrix *square, const Cancel *cancel) {
    int64_t size = matrix_width(square), k = 0;
    matrix_set_adjoint(square);
    for (; k < size && creal(matrix_get(square, k, k)) > 0; k++) {
        TRY(cancel_check(cancel));
        double root = sqrt(creal(matrix_get(square, k, k)));
        matrix_divide_row(square, k, root);
        matrix_set(square, k, k, root);
        for (int64_t row = k + 1; row < size; row++)
            subtract_row(square, row, k, conj(matrix_get(square, k, row)), row);
    }
    matrix_set_adjoint(square);
    for (int64_t row = 0; row < size; row++)
        for (int64_t column = k < size ? 0 : row + 1; column < size; column++)
            matrix_set(square, row, column, column > row ? 0 : NAN);
    return NULL;
}
