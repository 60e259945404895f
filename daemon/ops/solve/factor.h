// Factoring matrices by unitary transformations. Each result must start as all zeros, and is the
// caller's to release, also after a failure.
#pragma once

#include "ops/solve/matrix.h"

// Makes `matrix` upper triangular by Householder's reflections. Gives the adjoint of the first
// `width` columns of Q.
Status *matrix_qr(Matrix *matrix, int64_t width, const Cancel *cancel, Matrix *ret_adjoint);

// A matrix as adjoint(left) * diagonal(values) * right. Rows are vectors, since they are
// contiguous.
typedef struct Spectrum {
    Tensor values; // doubles
    Matrix left;
    Matrix right;
} Spectrum;

void spectrum_done(Spectrum *spectrum);

// The singular values descend. With `is_full`, both sets of vectors are complete bases.
Status *matrix_svd(const Matrix *matrix, bool is_full, const Cancel *cancel, Spectrum *ret);

// Of a Hermitian matrix, given by its lower triangle, which is spent. The eigenvalues ascend, and
// there is no `left`, which would equal `right`.
Status *matrix_eigen(Matrix *square, const Cancel *cancel, Spectrum *ret);
