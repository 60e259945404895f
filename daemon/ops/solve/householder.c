// The QR decomposition, with LAPACK's choice of signs, which is also TensorFlow's.
#include <float.h>
#include <math.h>

#include "base/util.h"
#include "ops/solve/factor.h"

// I - scale * v * adjoint(v), where v is column `k` of `vectors` below the diagonal, after a 1.
typedef struct Reflection {
    const Matrix *vectors;
    int64_t k;
    double complex scale;
} Reflection;

// Leaves the reflection's vector in place of the zeros that it makes, and returns its scale.
static double complex clear_column(Matrix *matrix, int64_t k) {
    double complex head = matrix_get(matrix, k, k);
    double tail = 0;
    for (int64_t row = k + 1; row < matrix_height(matrix); row++)
        tail = hypot(tail, cabs(matrix_get(matrix, row, k)));
    if (tail < DBL_MIN && cimag(head) == 0)
        return 0;
    double diagonal = hypot(cabs(head), tail) * (creal(head) >= 0 ? -1 : 1);
    for (int64_t row = k + 1; row < matrix_height(matrix); row++)
        matrix_set(matrix, row, k, matrix_get(matrix, row, k) / (head - diagonal));
    matrix_set(matrix, k, k, diagonal);
    return conj((diagonal - head) / diagonal);
}

static double complex component(const Reflection *reflection, int64_t row) {
    return row == reflection->k ? 1 : matrix_get(reflection->vectors, row, reflection->k);
}

// Reflects the columns from `first` on. `sums` has room for a row.
static void reflect(const Reflection *reflection, Matrix *target, int64_t first, Matrix *sums) {
    int64_t count = matrix_width(target) - first;
    memset(sums->data, 0, tensor_bytes(sums));
    for (int64_t row = reflection->k; row < matrix_height(target); row++)
        add_multiple(target->dtype, sums->data, matrix_at(target, row, first),
                     conj(component(reflection, row)), count);
    for (int64_t row = reflection->k; row < matrix_height(target); row++)
        add_multiple(target->dtype, matrix_at(target, row, first), sums->data,
                     -reflection->scale * component(reflection, row), count);
}

Status *matrix_qr(Matrix *matrix, int64_t width, const Cancel *cancel, Matrix *ret_adjoint) {
    int64_t height = matrix_height(matrix), steps = min64(height, matrix_width(matrix));
    CLEANUP(tensor_done) Matrix scales = {0}, sums = {0}, q = {0};
    TRY(matrix_new_identity(matrix->dtype, 1, steps, &scales));
    TRY(matrix_new_identity(matrix->dtype, 1, max64(width, matrix_width(matrix)), &sums));
    TRY(matrix_new_identity(matrix->dtype, height, width, &q));
    for (int64_t k = 0; k < steps; k++) {
        TRY(cancel_check(cancel));
        Reflection reflection = {matrix, k, clear_column(matrix, k)};
        reflect(&reflection, matrix, k + 1, &sums);
        matrix_set(&scales, 0, k, reflection.scale);
    }
    for (int64_t k = steps - 1; k >= 0; k--) {
        TRY(cancel_check(cancel));
        reflect(&(Reflection){matrix, k, conj(matrix_get(&scales, 0, k))}, &q, k, &sums);
        for (int64_t row = k + 1; row < height; row++)
            matrix_set(matrix, row, k, 0);
    }
    return matrix_new_adjoint(&q, ret_adjoint);
}
