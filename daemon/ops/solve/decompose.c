// The LU, QR, singular value and Hermitian eigenvalue decompositions, and least squares.
#include <float.h>
#include <math.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/real.h"
#include "ops/solve/factor.h"

// What a row has for `data`. `matrix` is a copy of number `index` in input 0.
typedef struct Decomposition {
    Status *(*run)(Call *call, int64_t index, Matrix *matrix);
} Decomposition;

// What is known of input 0.
typedef struct Matrices {
    Shape batch;
    int64_t rows, columns;
    int64_t least; // of those two
} Matrices;

static Status *read_matrices(const Inference *inference, bool are_square, Matrices *ret) {
    const Shape *shape = &inference->in[0]->shape;
    TRY(shape_check_min_rank(shape, 2));
    *ret = (Matrices){matrix_batch(shape), shape_dim(shape, -2), shape_dim(shape, -1)};
    if (are_square) {
        TRY(status_prefix(dim_merge(ret->rows, ret->columns, &ret->rows),
                          "the matrices must be square"));
        ret->columns = ret->rows;
    }
    ret->least = ret->rows == 0 || ret->columns == 0 ? 0 : min64(ret->rows, ret->columns);
    return NULL;
}

static Status *set_shape(Inference *inference, int output, const Matrices *matrices, Shape each) {
    Shape *shape = &inference->out[output]->shape;
    *shape = matrices->batch;
    return shape->rank == UNKNOWN ? NULL : shape_append_range(shape, &each, 0, each.rank);
}

static Status *run_each(Call *call) {
    const Decomposition *decomposition = call->op->data;
    const Tensor *input = call->in[0];
    int64_t elements = 0;
    for (int i = 0; i < call->out_count; i++)
        elements |= tensor_count(call->out[i]);
    CLEANUP(tensor_done) Matrix matrix = {0};
    TRY(matrix_new(input, &matrix));
    int64_t count = elements ? shape_product(&input->shape, 0, input->shape.rank - 2) : 0;
    for (int64_t i = 0; i < count; i++) {
        TRY(cancel_check(call->host->cancel));
        matrix_load(&matrix, input, i);
        TRY(decomposition->run(call, i, &matrix));
    }
    return NULL;
}

static Status *store_adjoint(const Matrix *matrix, Tensor *batch, int64_t index) {
    CLEANUP(tensor_done) Matrix adjoint = {0};
    TRY(matrix_new_adjoint(matrix, &adjoint));
    matrix_store(&adjoint, batch, index);
    return NULL;
}

static Status *infer_lu(Inference *inference) {
    Matrices in;
    TRY(read_matrices(inference, true, &in));
    TRY(set_shape(inference, 0, &in, shape_matrix(in.rows, in.rows)));
    return set_shape(inference, 1, &in, shape_vector(in.rows));
}

static Status *factor_lu(Call *call, int64_t index, Matrix *square) {
    int64_t size = matrix_width(square);
    Tensor *order = call->out[1];
    for (int64_t i = 0; i < size; i++)
        tensor_set_int(order, index * size + i, i);
    for (int64_t k = 0; k < size; k++) {
        TRY(cancel_check(call->host->cancel));
        int64_t best = matrix_find_pivot(square, k), held = tensor_int(order, index * size + k);
        if (matrix_get(square, best, k) == 0)
            return status_invalid("a matrix is not invertible");
        matrix_swap_rows(square, k, best);
        tensor_set_int(order, index * size + k, tensor_int(order, index * size + best));
        tensor_set_int(order, index * size + best, held);
        for (int64_t row = k + 1; row < size; row++) {
            double complex factor = matrix_get(square, row, k) / matrix_get(square, k, k);
            matrix_set(square, row, k, factor);
            add_multiple(square->dtype, matrix_at(square, row, k + 1), matrix_at(square, k, k + 1),
                         -factor, size - k - 1);
        }
    }
    matrix_store(square, call->out[0], index);
    return NULL;
}

static Status *infer_qr(Inference *inference) {
    Matrices in;
    TRY(read_matrices(inference, false, &in));
    int64_t inner = attr_bool(inference->attrs, "full_matrices") ? in.rows : in.least;
    TRY(set_shape(inference, 0, &in, shape_matrix(in.rows, inner)));
    return set_shape(inference, 1, &in, shape_matrix(inner, in.columns));
}

static Status *factor_qr(Call *call, int64_t index, Matrix *matrix) {
    int64_t inner = shape_dim(&call->out[0]->shape, -1);
    CLEANUP(tensor_done) Matrix adjoint = {0};
    TRY(matrix_qr(matrix, inner, call->host->cancel, &adjoint));
    Matrix top = *matrix;
    top.shape.dims[0] = inner;
    matrix_store(&top, call->out[1], index);
    return store_adjoint(&adjoint, call->out[0], index);
}

// Vectors that were not asked for are an empty vector.
static Status *set_vectors_shape(Inference *inference, int output, const Matrices *in,
                                 int64_t length) {
    const Attrs *attrs = inference->attrs;
    inference->out[output]->shape = shape_vector(0);
    if (!attr_bool(attrs, "compute_uv") && !attr_bool(attrs, "compute_v"))
        return NULL;
    int64_t count = attr_bool(attrs, "full_matrices") ? length : in->least;
    return set_shape(inference, output, in, shape_matrix(length, count));
}

static Status *infer_svd(Inference *inference) {
    Matrices in;
    TRY(read_matrices(inference, false, &in));
    TRY(set_shape(inference, 0, &in, shape_vector(in.least)));
    TRY(set_vectors_shape(inference, 1, &in, in.rows));
    return set_vectors_shape(inference, 2, &in, in.columns);
}

static Status *factor_svd(Call *call, int64_t index, Matrix *matrix) {
    bool has_vectors = attr_bool(call->attrs, "compute_uv");
    CLEANUP(spectrum_done) Spectrum spectrum = {0};
    TRY(matrix_svd(matrix, has_vectors && attr_bool(call->attrs, "full_matrices"),
                   call->host->cancel, &spectrum));
    matrix_store(&spectrum.values, call->out[0], index);
    if (!has_vectors)
        return NULL;
    TRY(store_adjoint(&spectrum.left, call->out[1], index));
    return store_adjoint(&spectrum.right, call->out[2], index);
}

static Status *infer_eigen(Inference *inference) {
    Matrices in;
    TRY(read_matrices(inference, true, &in));
    TRY(set_shape(inference, 0, &in, shape_vector(in.rows)));
    return set_vectors_shape(inference, 1, &in, in.rows);
}

static Status *factor_eigen(Call *call, int64_t index, Matrix *square) {
    CLEANUP(spectrum_done) Spectrum spectrum = {0};
    TRY(matrix_eigen(square, call->host->cancel, &spectrum));
    matrix_store(&spectrum.values, call->out[0], index);
    return attr_bool(call->attrs, "compute_v") ? store_adjoint(&spectrum.right, call->out[1], index)
                                               : NULL;
}

static Status *infer_least_squares(Inference *inference) {
    const Shape *sides = &inference->in[1]->shape;
    Matrices in;
    TRY(read_matrices(inference, false, &in));
    TRY(shape_check_min_rank(sides, 2));
    TRY(expect_rank(inference, 2, 0, "l2_regularizer"));
    TRY(status_prefix(dim_merge(in.rows, shape_dim(sides, -2), &in.rows),
                      "the right-hand sides' rows"));
    Shape batch = matrix_batch(sides);
    TRY(shape_merge(&in.batch, &batch, &in.batch));
    return set_shape(inference, 0, &in, shape_matrix(in.columns, shape_dim(sides, -1)));
}

// What the solution takes from each singular value. Only the `fast` form is regularised, and only
// the other takes a matrix of less than full rank, whose solution then has the least norm.
static Status *invert_values(const Call *call, Tensor *values) {
    bool is_fast = attr_bool(call->attrs, "fast");
    double ridge = tensor_real(call->in[2], 0), *value = values->data;
    if (ridge < 0)
        return status_invalid("l2_regularizer must not be negative");
    DType dtype = call->in[0]->dtype;
    double epsilon = dtype == DT_DOUBLE || dtype == DT_COMPLEX128 ? DBL_EPSILON : FLT_EPSILON;
    int64_t count = tensor_count(values);
    double noise = count > 0 ? value[0] * epsilon * (double)count : 0;
    for (int64_t i = 0; i < count; i++) {
        if (is_fast && ridge == 0 && value[i] <= noise)
            return status_invalid("a matrix has less than full rank, so it needs a regulariser");
        value[i] = is_fast             ? 1 / (value[i] + ridge / value[i])
                   : value[i] <= noise ? 0
                                       : 1 / value[i];
    }
    return NULL;
}

static Status *solve_least_squares(Call *call, int64_t index, Matrix *matrix) {
    CLEANUP(spectrum_done) Spectrum spectrum = {0};
    CLEANUP(tensor_done) Matrix sides = {0}, weights = {0}, solution = {0};
    TRY(matrix_svd(matrix, false, call->host->cancel, &spectrum));
    TRY(invert_values(call, &spectrum.values));
    TRY(matrix_new(call->in[1], &sides));
    TRY(matrix_new(call->out[0], &solution));
    int64_t width = matrix_width(&sides);
    TRY(matrix_new_identity(sides.dtype, 1, width, &weights));
    matrix_load(&sides, call->in[1], index);
    memset(solution.data, 0, tensor_bytes(&solution));
    for (int64_t i = 0; i < tensor_count(&spectrum.values); i++) {
        TRY(cancel_check(call->host->cancel));
        memset(weights.data, 0, tensor_bytes(&weights));
        for (int64_t row = 0; row < matrix_height(&sides); row++)
            add_multiple(sides.dtype, weights.data, matrix_at(&sides, row, 0),
                         matrix_get(&spectrum.left, i, row), width);
        for (int64_t row = 0; row < matrix_height(&solution); row++)
            add_multiple(sides.dtype, matrix_at(&solution, row, 0), weights.data,
                         conj(matrix_get(&spectrum.right, i, row)) *
                             tensor_real(&spectrum.values, i),
                         width);
    }
    matrix_store(&solution, call->out[0], index);
    return NULL;
}

#define DECOMPOSITION(name, infer, function)                                                       \
    {                                                                                              \
        name, infer, run_each, OP_PLAIN_READS, &(const Decomposition) {                            \
            function                                                                               \
        }                                                                                          \
    }

const Op decomposition_ops[] = {
    DECOMPOSITION("Lu", infer_lu, factor_lu),
    DECOMPOSITION("MatrixSolveLs", infer_least_squares, solve_least_squares),
    DECOMPOSITION("Qr", infer_qr, factor_qr),
    DECOMPOSITION("SelfAdjointEigV2", infer_eigen, factor_eigen),
    DECOMPOSITION("Svd", infer_svd, factor_svd),
    {0},
};
