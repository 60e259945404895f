// Element-wise arithmetic on sparse tensors. Each op lines its operands up as dense vectors, and
// leaves the numbers to the dense op that its row's `data` names.
#include <math.h>

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/real.h"
#include "ops/math/fold.h"
#include "ops/sparse/sparse.h"
#include "ops/state/combiner.h"

// target = op(target, operand)
static Status *combine(const Call *call, Tensor *target, const Tensor *operand) {
    CLEANUP(combiner_done) Combiner combiner = {0};
    TRY(combiner_init(&combiner, call->op->data, target->dtype, tensor_count(target), false,
                      call->host));
    return combiner_run(&combiner, target->data, operand->data);
}

// Sparse with dense, at the sparse entries only

static Status *run_cwise(Call *call) {
    const Tensor *dense = call->in[3];
    Sparse sparse;
    Shape common;
    TRY(sparse_input(call, 0, &sparse));
    TRY(shape_broadcast(&sparse.shape, &dense->shape, &common));
    if (!shape_equal(&common, &sparse.shape) || common.rank == 0)
        return status_invalid("shape %s does not broadcast to the sparse tensor's, %s",
                              shape_text(&dense->shape).text, shape_text(&sparse.shape).text);
    TRY(sparse_check_bounds(&sparse));
    View view = view_of(&dense->shape);
    view_broadcast(&view, &sparse.shape);
    CLEANUP(tensor_done) Tensor picked = {0};
    TRY(tensor_new(dense->dtype, &sparse.values->shape, &picked));
    for (int64_t i = 0; i < sparse.count; i++) {
        int64_t offset = 0;
        for (int axis = 0; axis < view.rank; axis++)
            offset += sparse_index(&sparse, i)[axis] * view.strides[axis];
        element_move(&picked, i, dense, offset);
    }
    TRY(tensor_assign(call->out[0], sparse.values, call->host->cancel));
    return combine(call, call->out[0], &picked);
}

// Sparse added to dense

static Status *infer_dense_add(Inference *inference) {
    inference->out[0]->shape = inference->in[3]->shape;
    return NULL;
}

static Status *run_dense_add(Call *call) {
    Tensor *sum = call->out[0];
    CLEANUP(tensor_done) Tensor indices = {0};
    Sparse sparse;
    TRY(widen_input(call->in[0], DT_INT64, &indices));
    TRY(sparse_init(&indices, call->in[1], call->in[2], &sparse));
    TRY(status_prefix(shape_merge(&sparse.shape, &sum->shape, &sparse.shape), "the operands"));
    TRY(sparse_check_bounds(&sparse));
    TRY(tensor_assign(sum, call->in[3], call->host->cancel));
    CLEANUP(combiner_done) Combiner add = {0};
    TRY(combiner_init(&add, "AddV2", sum->dtype, 1, false, call->host));
    for (int64_t i = 0; i < sparse.count; i++)
        TRY(combiner_run(&add, tensor_at(sum, sparse_offset(&sparse, i, sum->shape.rank)),
                         tensor_at(sparse.values, i)));
    return NULL;
}

// Sparse with sparse. Both are taken to be in row-major order.

typedef struct Pair {
    const int64_t *index;
    bool is_in_both;
} Pair;

// The places where either operand has an entry, and both operands' values there.
typedef struct Union {
    Pair *pairs;
    int64_t count;
    Tensor left, right;
} Union;

static void union_done(Union *both) {
    free(both->pairs);
    tensor_done(&both->left);
    tensor_done(&both->right);
}

static Status *union_init(Union *both, const Sparse *a, const Sparse *b) {
    Shape most = shape_vector(a->count + b->count);
    TRY(tensor_new_zeros(a->values->dtype, &most, &both->left));
    TRY(tensor_new_zeros(a->values->dtype, &most, &both->right));
    both->pairs = limited_calloc((size_t)most.dims[0] + 1, sizeof(Pair));
    if (!both->pairs)
        return status_no_memory();
    for (int64_t i = 0, k = 0; i < a->count || k < b->count; both->count++) {
        int order = i == a->count ? 1 : -1;
        if (i < a->count && k < b->count)
            order = compare_coordinates(sparse_index(a, i), sparse_index(b, k), a->shape.rank);
        both->pairs[both->count] =
            (Pair){order > 0 ? sparse_index(b, k) : sparse_index(a, i), order == 0};
        if (order <= 0)
            element_move(&both->left, both->count, a->values, i++);
        if (order >= 0)
            element_move(&both->right, both->count, b->values, k++);
    }
    return NULL;
}

static Status *infer_union(Inference *inference) {
    SparseSize size;
    TRY(infer_sparse_input(inference, 0, &size));
    if (inference->in_count > 6 && !at_graph_time(inference))
        TRY(expect_rank(inference, 6, 0, "the threshold"));
    return infer_sparse_output(inference, (SparseSize){UNKNOWN, size.rank});
}

// SparseAdd drops a sum of two entries whose magnitude does not reach its threshold.
static bool is_kept(const Call *call, const Union *both, int64_t i) {
    if (call->in_count <= 6 || !both->pairs[i].is_in_both)
        return true;
    double parts[2];
    elements_convert(DT_COMPLEX128, parts, both->left.dtype, tensor_at(&both->left, i), 1);
    return hypot(parts[0], parts[1]) >= tensor_real(call->in[6], 0);
}

static Status *run_union(Call *call) {
    Sparse a, b;
    TRY(sparse_input(call, 0, &a));
    TRY(sparse_input(call, 3, &b));
    TRY(status_prefix(shape_merge(&a.shape, &b.shape, &a.shape), "the operands"));
    TRY(shape_check_min_rank(&a.shape, 1));
    CLEANUP(union_done) Union both = {0};
    TRY(union_init(&both, &a, &b));
    TRY(combine(call, &both.left, &both.right));
    int64_t count = 0;
    for (int64_t i = 0; i < both.count; i++)
        count += is_kept(call, &both, i);
    SparseWriter writer;
    TRY(sparse_output(call, 0, 1, count, &a.shape, &writer));
    for (int64_t i = 0; i < both.count; i++)
        if (is_kept(call, &both, i))
            sparse_write(&writer, both.pairs[i].index, &both.left, i);
    return NULL;
}

static Status *run_bounded_union(Call *call) {
    for (int first = 0; first <= 3; first += 3) {
        Sparse operand;
        TRY(sparse_input(call, first, &operand));
        TRY(sparse_check_bounds(&operand));
    }
    return run_union(call);
}

const Op sparse_arithmetic_ops[] = {
    {"SparseAdd", infer_union, run_union, 0, "AddV2"},
    {"SparseDenseCwiseAdd", infer_sparse_values, run_cwise, 0, "AddV2"},
    {"SparseDenseCwiseDiv", infer_sparse_values, run_cwise, 0, "Div"},
    {"SparseDenseCwiseMul", infer_sparse_values, run_cwise, 0, "Mul"},
    {"SparseSparseMaximum", infer_union, run_bounded_union, 0, "Maximum"},
    {"SparseSparseMinimum", infer_union, run_bounded_union, 0, "Minimum"},
    {"SparseTensorDenseAdd", infer_dense_add, run_dense_add},
    {0},
};
