// Linear systems, inverses, determinants and Cholesky factors, for batches of square matrices.
#include <math.h>

#include "base/util.h"
#include "ops/array/strided.h"
#include "ops/math/broadcast.h"
#include "ops/math/convert.h"
#include "ops/op.h"
#include "ops/solve/matrix.h"

static Status *read_squares(const Inference *inference, Shape *ret_batch, int64_t *ret_size) {
    const Shape *shape = &inference->in[0]->shape;
    TRY(shape_check_min_rank(shape, 2));
    *ret_batch = matrix_batch(shape);
    return status_prefix(dim_merge(shape_dim(shape, -2), shape_dim(shape, -1), ret_size),
                         "the matrices must be square");
}

static Status *infer_squares(Inference *inference) {
    Shape *output = &inference->out[0]->shape;
    int64_t size = UNKNOWN;
    TRY(read_squares(inference, output, &size));
    TRY(shape_append(output, size));
    return shape_append(output, size);
}

static Status *infer_determinant(Inference *inference) {
    for (int i = 0; i < inference->out_count; i++)
        TRY(read_squares(inference, &inference->out[i]->shape, &(int64_t){0}));
    return NULL;
}

static Status *infer_solve(Inference *inference) {
    const Shape *sides = &inference->in[1]->shape;
    Shape batch, *output = &inference->out[0]->shape;
    int64_t size = UNKNOWN;
    TRY(read_squares(inference, &batch, &size));
    TRY(shape_check_min_rank(sides, 2));
    TRY(status_prefix(dim_merge(size, shape_dim(sides, -2), &size), "the right-hand sides' rows"));
    Shape other = matrix_batch(sides);
    bool broadcasts = attr_find(inference->attrs, "lower");
    TRY(broadcasts ? shape_broadcast(&batch, &other, output) : shape_merge(&batch, &other, output));
    TRY(shape_append(output, size));
    return shape_append(output, shape_dim(sides, -1));
}

// Replaces `sides`, which starts as the identity if the op has no such input, with the solutions.
typedef Status *Method(const Call *call, Matrix *square, Matrix *sides);

static Status *solve_general(const Call *call, Matrix *square, Matrix *sides) {
    Determinant determinant;
    TRY(matrix_eliminate(square, sides, call->host->cancel, &determinant));
    if (determinant.sign == 0)
        return status_invalid("a matrix is not invertible");
    return matrix_substitute(square, false, sides, call->host->cancel);
}

static Status *solve_triangular(const Call *call, Matrix *square, Matrix *sides) {
    bool is_lower = attr_bool(call->attrs, "lower") != attr_bool(call->attrs, "adjoint");
    return matrix_substitute(square, is_lower, sides, call->host->cancel);
}

static Status *solve_each(Call *call, Method *method) {
    const Tensor *squares = call->in[0], *given = call->in[call->in_count - 1];
    Tensor *output = call->out[0];
    if (tensor_count(output) == 0)
        return NULL;
    CLEANUP(tensor_done) Matrix square = {0}, sides = {0};
    TRY(matrix_new(squares, &square));
    TRY(matrix_new(output, &sides));
    bool is_adjoint = attr_bool(call->attrs, "adjoint");
    Shape batch = matrix_batch(&output->shape);
    Broadcast walk;
    broadcast_init(&walk, &batch,
                   (Shape[]){matrix_batch(&squares->shape), matrix_batch(&given->shape)}, 2);
    Row row;
    for (row_first(&walk, 0, walk.count, &row); row.length; row_next(&walk, walk.count, &row)) {
        for (int64_t i = 0; i < row.length; i++) {
            matrix_load(&square, squares, row.in[0] + i * walk.strides[0][0]);
            if (is_adjoint)
                matrix_set_adjoint(&square);
            if (call->in_count > 1)
                matrix_load(&sides, given, row.in[1] + i * walk.strides[0][1]);
            else
                matrix_set_identity(&sides);
            TRY(method(call, &square, &sides));
            matrix_store(&sides, output, row.out + i);
        }
    }
    return NULL;
}

static Status *run_solve(Call *call) {
    return solve_each(call, solve_general);
}

static Status *run_triangular_solve(Call *call) {
    return solve_each(call, solve_triangular);
}

static Status *run_cholesky(Call *call) {
    if (tensor_count(call->in[0]) == 0)
        return NULL;
    CLEANUP(tensor_done) Matrix square = {0};
    TRY(matrix_new(call->in[0], &square));
    for (int64_t i = 0, count = tensor_count(call->in[0]) / tensor_count(&square); i < count; i++) {
        matrix_load(&square, call->in[0], i);
        TRY(matrix_cholesky(&square, call->host->cancel));
        matrix_store(&square, call->out[0], i);
    }
    return NULL;
}

static void set_element(Tensor *tensor, int64_t i, double complex value) {
    elements_convert(tensor->dtype, tensor_at(tensor, i), DT_COMPLEX128, &value, 1);
}

// With two outputs, gives the sign and the logarithm apart.
static Status *run_determinant(Call *call) {
    if (tensor_count(call->out[0]) == 0)
        return NULL;
    CLEANUP(tensor_done) Matrix square = {0};
    TRY(matrix_new(call->in[0], &square));
    for (int64_t i = 0, count = tensor_count(call->out[0]); i < count; i++) {
        Determinant determinant;
        matrix_load(&square, call->in[0], i);
        TRY(matrix_eliminate(&square, NULL, call->host->cancel, &determinant));
        if (call->out_count == 1)
            determinant.sign *= exp(determinant.logarithm);
        else
            set_element(call->out[1], i, determinant.logarithm);
        set_element(call->out[0], i, determinant.sign);
    }
    return NULL;
}

static double solve_cost(const Inference *inference) {
    double elements = (double)shape_count(&inference->in[0]->shape) +
                      (double)shape_count(&inference->out[0]->shape);
    return elements * (double)shape_dim(&inference->in[0]->shape, -1);
}

const Op solve_ops[] = {
    {"Cholesky", infer_squares, run_cholesky, OP_PLAIN_READS, .cost = solve_cost},
    {"LogMatrixDeterminant", infer_determinant, run_determinant, OP_PLAIN_READS,
     .cost = solve_cost},
    {"MatrixDeterminant", infer_determinant, run_determinant, OP_PLAIN_READS, .cost = solve_cost},
    {"MatrixInverse", infer_squares, run_solve, OP_PLAIN_READS, .cost = solve_cost},
    {"MatrixSolve", infer_solve, run_solve, OP_PLAIN_READS, .cost = solve_cost},
    {"MatrixTriangularSolve", infer_solve, run_triangular_solve, OP_PLAIN_READS,
     .cost = solve_cost},
    {0},
};
