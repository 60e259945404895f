// Levenshtein distances between the sequences along the last axis of two sparse tensors.
#include <math.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/search/keys.h"
#include "ops/sparse/sparse.h"

// Consecutive entries of a sparse tensor.
typedef struct Run {
    const Sparse *sparse;
    int64_t first;
    int64_t length;
} Run;

static Status *infer_distance(Inference *inference) {
    Shape a, b;
    TRY(shape_operand(inference, 2, &a));
    TRY(shape_operand(inference, 5, &b));
    if (a.rank == UNKNOWN || b.rank == UNKNOWN)
        return NULL;
    TRY(shape_with_rank(&b, a.rank, &b));
    TRY(shape_check_min_rank(&a, 2));
    a.rank--;
    for (int i = 0; i < a.rank; i++)
        a.dims[i] = min64(a.dims[i], b.dims[i]) == UNKNOWN ? UNKNOWN : max64(a.dims[i], b.dims[i]);
    inference->out[0]->shape = a;
    return NULL;
}

static bool are_equal(const Tensor *a, int64_t i, const Tensor *b, int64_t k) {
    if (a->dtype == DT_STRING)
        return tstring_equal(tensor_at(a, i), tensor_at(b, k));
    if (dtype_class(a->dtype) == CLASS_COMPLEX)
        return memcmp(tensor_at(a, i), tensor_at(b, k), dtype_size(a->dtype)) == 0;
    return key_at(a, i) == key_at(b, k) && !key_is_nan(a->dtype, key_at(a, i));
}

// Leaves the distance in `costs[b.length]`.
static Status *levenshtein(Run a, Run b, int64_t *costs, const Cancel *cancel) {
    for (int64_t k = 0; k <= b.length; k++)
        costs[k] = k;
    for (int64_t i = 0; i < a.length; i++) {
        int64_t diagonal = costs[0]++;
        for (int64_t k = 0; k < b.length; k++) {
            TRY(cancel_poll(cancel, k));
            bool same = are_equal(a.sparse->values, a.first + i, b.sparse->values, b.first + k);
            int64_t best = min64(diagonal + !same, min64(costs[k], costs[k + 1]) + 1);
            diagonal = costs[k + 1];
            costs[k + 1] = best;
        }
        TRY(cancel_check(cancel));
    }
    return NULL;
}

static int64_t sequence_of_entry(const Sparse *sparse, int64_t entry) {
    return entry < sparse->count ? sparse_offset(sparse, entry, sparse->shape.rank - 1) : INT64_MAX;
}

// Moves on to the entries of that sequence, if they come next.
static void advance(Run *run, int64_t sequence) {
    run->first += run->length;
    run->length = 0;
    while (sequence_of_entry(run->sparse, run->first + run->length) == sequence)
        run->length++;
}

// Gives the operand the output's leading dimensions, so that both number their sequences alike.
static Status *read_operand(const Call *call, int first, Sparse *ret) {
    TRY(sparse_input(call, first, ret));
    const Shape *shape = &call->out[0]->shape;
    memcpy(ret->shape.dims, shape->dims, (size_t)shape->rank * sizeof(int64_t));
    ret->shape.dims[shape->rank] = INT64_MAX;
    return sparse_check_bounds(ret);
}

static Status *run_distance(Call *call) {
    if (dtype_class(call->in[1]->dtype) == CLASS_OBJECT)
        return unsupported_dtype(call->in[1]->dtype);
    Sparse hypothesis, truth;
    AUTO_FREE int64_t *costs = NULL;
    TRY(read_operand(call, 0, &hypothesis));
    TRY(read_operand(call, 3, &truth));
    TRY(integers_new(truth.count + 1, &costs));
    TRY(tensor_fill(call->out[0], NULL, call->host->cancel));
    bool normalizes = attr_bool(call->attrs, "normalize");
    for (Run a = {&hypothesis}, b = {&truth};;) {
        int64_t sequence = min64(sequence_of_entry(&hypothesis, a.first + a.length),
                                 sequence_of_entry(&truth, b.first + b.length));
        if (sequence == INT64_MAX)
            return NULL;
        advance(&a, sequence);
        advance(&b, sequence);
        TRY(levenshtein(a, b, costs, call->host->cancel));
        float distance = (float)costs[b.length];
        if (normalizes)
            distance = b.length ? distance / (float)b.length : INFINITY;
        ((float *)call->out[0]->data)[sequence] = distance;
    }
}

const Op edit_distance_ops[] = {
    {"EditDistance", infer_distance, run_distance},
    {0},
};
