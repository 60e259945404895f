// Singular values and eigenvalues by Jacobi's method: sweeps of plane rotations, each of which
// makes one 2 x 2 block diagonal.
#include <float.h>
#include <math.h>

#include "base/util.h"
#include "ops/solve/factor.h"

enum {
    MAX_SWEEPS = 100 // about ten suffice
};

// A unitary 2 x 2 matrix, or a block of any other.
typedef struct Block {
    double complex a, b;
    double complex c, d;
} Block;

static Block product(Block x, Block y) {
    return (Block){x.a * y.a + x.b * y.c, x.a * y.b + x.b * y.d, x.c * y.a + x.d * y.c,
                   x.c * y.b + x.d * y.d};
}

// Replaces two lines, `count` elements that lie `stride` apart, with `by` times the pair.
static void mix(Matrix *matrix, int64_t first, int64_t second, int64_t count, int64_t stride,
                Block by) {
    if (matrix->dtype == DT_DOUBLE) {
        double *x = (double *)matrix->data + first, *y = (double *)matrix->data + second;
        for (int64_t i = 0; i < count * stride; i += stride) {
            double held = x[i];
            x[i] = creal(by.a) * held + creal(by.b) * y[i];
            y[i] = creal(by.c) * held + creal(by.d) * y[i];
        }
        return;
    }
    double complex *x = (double complex *)matrix->data + first, *y = x - first + second;
    for (int64_t i = 0; i < count * stride; i += stride) {
        double complex held = x[i];
        x[i] = by.a * held + by.b * y[i];
        y[i] = by.c * held + by.d * y[i];
    }
}

static void mix_rows(Matrix *matrix, int64_t p, int64_t q, Block by) {
    int64_t width = matrix_width(matrix);
    mix(matrix, p * width, q * width, width, 1, by);
}

// Multiplies from the right by the adjoint.
static void mix_columns(Matrix *square, int64_t p, int64_t q, Block by) {
    int64_t size = matrix_width(square);
    mix(square, p, q, size, size, (Block){conj(by.a), conj(by.b), conj(by.c), conj(by.d)});
}

// The smaller rotation J for which J * block * adjoint(J) is diagonal. The block is Hermitian.
static Block diagonalizer(Block block) {
    double size = cabs(block.b);
    if (size < DBL_MIN)
        return (Block){1, 0, 0, 1};
    double cotangent = creal(block.a - block.d) / (2 * size);
    double tangent = (cotangent > 0 ? 1 : -1) / (fabs(cotangent) + hypot(cotangent, 1));
    double cosine = 1 / hypot(tangent, 1);
    double complex sine = tangent * cosine * block.b / size;
    return (Block){cosine, sine, -conj(sine), cosine};
}

// A unitary U for which U * block is Hermitian: that of the polar decomposition, except that a real
// block always gets a rotation.
static Block symmetrizer(Block block, bool is_real) {
    double complex determinant = block.a * block.d - block.b * block.c;
    double complex phase =
        is_real || cabs(determinant) < DBL_MIN ? 1 : determinant / cabs(determinant);
    double complex x = block.a + phase * conj(block.d), y = block.c - phase * conj(block.b);
    double length = hypot(cabs(x), cabs(y));
    if (length < DBL_MIN)
        return (Block){1, 0, 0, 1};
    return (Block){conj(x) / length, conj(y) / length, -conj(phase) * y / length,
                   conj(phase) * x / length};
}

// With no `left`, the matrix is Hermitian and stays so.
static void rotate(Matrix *square, Block block, int64_t p, int64_t q, Spectrum *spectrum) {
    Block first =
        spectrum->left.data ? symmetrizer(block, square->dtype == DT_DOUBLE) : (Block){1, 0, 0, 1};
    Block right = diagonalizer(product(first, block)), left = product(right, first);
    mix_rows(square, p, q, left);
    mix_columns(square, p, q, right);
    matrix_set(square, p, q, 0);
    matrix_set(square, q, p, 0);
    mix_rows(&spectrum->right, p, q, right);
    if (spectrum->left.data)
        mix_rows(&spectrum->left, p, q, left);
}

// The elements are at most 1, and the largest is about that.
static Status *diagonalize(Matrix *square, const Cancel *cancel, Spectrum *spectrum) {
    bool is_diagonal = false;
    for (int sweep = 0; !is_diagonal; sweep++) {
        if (sweep == MAX_SWEEPS)
            return status_new(CODE_INTERNAL, "the decomposition does not converge");
        is_diagonal = true;
        for (int64_t p = 1; p < matrix_width(square); p++) {
            TRY(cancel_check(cancel));
            for (int64_t q = 0; q < p; q++) {
                Block block = {matrix_get(square, p, p), matrix_get(square, p, q),
                               matrix_get(square, q, p), matrix_get(square, q, q)};
                if (cabs(block.b) <= DBL_EPSILON && cabs(block.c) <= DBL_EPSILON)
                    continue;
                rotate(square, block, p, q, spectrum);
                is_diagonal = false;
            }
        }
    }
    return NULL;
}

// Divides by the largest magnitude, and returns that: NaN if an element is not finite.
static double normalize(Matrix *matrix) {
    double *parts = matrix->data, largest = DBL_MIN;
    size_t count = tensor_bytes(matrix) / sizeof *parts;
    for (size_t i = 0; i < count; i++)
        largest = isfinite(parts[i]) && !isnan(largest) ? fmax(largest, fabs(parts[i])) : NAN;
    for (size_t i = 0; i < count; i++)
        parts[i] /= largest;
    return largest;
}

// `direction` is 1 to ascend, or -1.
static void sort_spectrum(Spectrum *spectrum, double direction) {
    double *values = spectrum->values.data;
    for (int64_t i = 0, count = tensor_count(&spectrum->values); i < count; i++) {
        int64_t best = i;
        for (int64_t k = i + 1; k < count; k++)
            best = values[k] * direction < values[best] * direction ? k : best;
        double held = values[i];
        values[i] = values[best];
        values[best] = held;
        matrix_swap_rows(&spectrum->right, i, best);
        if (spectrum->left.data)
            matrix_swap_rows(&spectrum->left, i, best);
    }
}

void spectrum_done(Spectrum *spectrum) {
    tensor_done(&spectrum->values);
    tensor_done(&spectrum->left);
    tensor_done(&spectrum->right);
}

Status *matrix_eigen(Matrix *square, const Cancel *cancel, Spectrum *ret) {
    int64_t size = matrix_width(square);
    for (int64_t row = 0; row < size; row++) {
        matrix_set(square, row, row, creal(matrix_get(square, row, row)));
        for (int64_t column = 0; column < row; column++)
            matrix_set(square, column, row, conj(matrix_get(square, row, column)));
    }
    double scale = normalize(square);
    if (isnan(scale) && size > 1)
        return status_invalid("a matrix has an element that is not finite");
    TRY(matrix_new_identity(DT_DOUBLE, 1, size, &ret->values));
    TRY(matrix_new_identity(square->dtype, size, size, &ret->right));
    TRY(diagonalize(square, cancel, ret));
    for (int64_t i = 0; i < size; i++)
        matrix_set(&ret->values, 0, i, creal(matrix_get(square, i, i)) * scale);
    sort_spectrum(ret, 1);
    return NULL;
}

static void fill_with_nan(Matrix *matrix) {
    int64_t parts = (int64_t)(tensor_bytes(matrix) / sizeof(double));
    elements_fill(DT_DOUBLE, matrix->data, &(double){NAN}, parts);
}

// Of a matrix with at least as many rows as columns, which is spent.
static Status *decompose_tall(Matrix *matrix, bool is_full, const Cancel *cancel, Spectrum *ret) {
    int64_t height = matrix_height(matrix), size = matrix_width(matrix);
    double scale = normalize(matrix);
    TRY(matrix_new_identity(DT_DOUBLE, 1, size, &ret->values));
    TRY(matrix_new_identity(matrix->dtype, size, size, &ret->right));
    TRY(height > size ? matrix_qr(matrix, is_full ? height : size, cancel, &ret->left)
                      : matrix_new_identity(matrix->dtype, size, size, &ret->left));
    matrix->shape.dims[0] = size;
    if (isnan(scale)) {
        fill_with_nan(&ret->values);
        fill_with_nan(&ret->left);
        fill_with_nan(&ret->right);
        return NULL;
    }
    TRY(diagonalize(matrix, cancel, ret));
    for (int64_t i = 0; i < size; i++) {
        double complex value = matrix_get(matrix, i, i);
        matrix_set(&ret->values, 0, i, cabs(value) * scale);
        if (cabs(value) >= DBL_MIN)
            matrix_divide_row(&ret->left, i, value / cabs(value));
    }
    sort_spectrum(ret, -1);
    return NULL;
}

Status *matrix_svd(const Matrix *matrix, bool is_full, const Cancel *cancel, Spectrum *ret) {
    bool is_wide = matrix_width(matrix) > matrix_height(matrix);
    CLEANUP(tensor_done) Matrix tall = {0};
    TRY(is_wide ? matrix_new_adjoint(matrix, &tall) : tensor_clone(matrix, &tall));
    TRY(decompose_tall(&tall, is_full, cancel, ret));
    if (is_wide)
        *ret = (Spectrum){ret->values, ret->right, ret->left};
    return NULL;
}
