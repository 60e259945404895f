// The largest or smallest elements of each row. NaN counts as larger than any number, and of two
// equal elements the earlier comes first.
#include <inttypes.h>

#include "base/limited_calloc.h"
#include "base/parallel.h"
#include "base/util.h"
#include "ops/array/indices.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/search/keys.h"

enum {
    SHORT_LIST = 256, // this many entries are kept on the stack
    COST_PER_KEY = 8,
};

typedef struct Entry {
    Key key;
    int64_t column;
} Entry;

static inline bool ranks_below(Entry a, Entry b) {
    return (a.key < b.key) | ((a.key == b.key) & (a.column > b.column));
}

// Puts `entry` into the subtree at `hole` of a heap whose root ranks lowest.
static void sift_down(Entry *heap, int64_t size, int64_t hole, Entry entry) {
    for (int64_t child = 2 * hole + 1; child < size; hole = child, child = 2 * hole + 1) {
        if (child + 1 < size)
            child += ranks_below(heap[child + 1], heap[child]);
        if (!ranks_below(heap[child], entry))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = entry;
}

typedef struct Ranking {
    const Tensor *input;
    int64_t columns;
    int64_t k;      // at least one
    Key flip;       // all ones to rank the smallest highest
    Tensor *values; // takes the top k of each row; with no `indices`, only the last of them
    Tensor *indices;
    _Atomic bool out_of_memory;
} Ranking;

// Leaves the row's top k in the heap. Most elements cost one comparison, with its root.
static void keep_top(const Ranking *ranking, int64_t row, Entry *heap) {
    const Tensor input = *ranking->input;
    int64_t k = ranking->k, columns = ranking->columns, start = row * columns;
    Key flip = ranking->flip;
    for (int64_t i = k - 1; i >= 0; i--)
        sift_down(heap, k, i, (Entry){key_at(&input, start + i) ^ flip, i});
    for (int64_t i = k; i < columns; i++) {
        Key key = key_at(&input, start + i) ^ flip;
        if (key > heap[0].key)
            sift_down(heap, k, 0, (Entry){key, i});
    }
}

static void emit_value(const Ranking *ranking, int64_t place, int64_t row, Entry entry) {
    elements_copy(ranking->input->dtype, tensor_at(ranking->values, place),
                  tensor_at(ranking->input, row * ranking->columns + entry.column), 1);
}

static void emit_sorted(const Ranking *ranking, int64_t row, Entry *heap) {
    for (int64_t last = ranking->k - 1; last >= 0; last--) {
        emit_value(ranking, row * ranking->k + last, row, heap[0]);
        tensor_set_int(ranking->indices, row * ranking->k + last, heap[0].column);
        sift_down(heap, last, 0, heap[last]);
    }
}

static void rank_rows(void *context, int64_t begin, int64_t end) {
    Ranking *ranking = context;
    bool is_long = ranking->k > SHORT_LIST;
    Entry short_list[SHORT_LIST];
    AUTO_FREE Entry *long_list = is_long ? limited_calloc((size_t)ranking->k, sizeof(Entry)) : NULL;
    Entry *heap = is_long ? long_list : short_list;
    if (!heap) {
        ranking->out_of_memory = true;
        return;
    }
    for (int64_t row = begin; row < end; row++) {
        keep_top(ranking, row, heap);
        if (ranking->indices)
            emit_sorted(ranking, row, heap);
        else
            emit_value(ranking, row, row, heap[0]);
    }
}

static Status *rank(Ranking *ranking, const Cancel *cancel) {
    TRY(keys_check(ranking->input->dtype));
    if (tensor_count(ranking->values) == 0)
        return NULL;
    TRY(parallel_for_cancellable(cancel, tensor_count(ranking->input) / ranking->columns,
                                 (ranking->columns + 16 * ranking->k) * COST_PER_KEY, rank_rows,
                                 ranking));
    return ranking->out_of_memory ? status_no_memory() : NULL;
}

static Status *check_row_length(const Shape *shape, int64_t needed) {
    TRY(shape_check_min_rank(shape, 1));
    if (shape_dim(shape, -1) != UNKNOWN && shape_dim(shape, -1) < needed)
        return status_invalid("the last dimension must be at least %" PRId64
                              ", but the shape is %s",
                              needed, shape_text(shape).text);
    return NULL;
}

static Status *infer_top_k(Inference *inference) {
    Shape shape = inference->in[0]->shape;
    int64_t k = attr_int(inference->attrs, "k");
    if (inference->in_count > 1) {
        TRY(expect_rank(inference, 1, 0, "k"));
        TRY(known_size(inference, 1, 0, "k", &k));
    }
    TRY(check_row_length(&shape, k));
    if (shape.rank != UNKNOWN)
        shape.dims[shape.rank - 1] = k;
    inference->out[0]->shape = inference->out[1]->shape = shape;
    return NULL;
}

// On a CPU this is the exact TopK, and TensorFlow has no other form of it there.
static Status *infer_approximate(Inference *inference) {
    const Attrs *attrs = inference->attrs;
    float recall = attr_float(attrs, "recall_target");
    if (recall <= 0 || recall > 1)
        return status_invalid("recall_target must lie in (0, 1], but is %g", (double)recall);
    if (attr_int(attrs, "reduction_dimension") == -1 && attr_bool(attrs, "is_max_k") &&
        attr_bool(attrs, "aggregate_to_topk"))
        return infer_top_k(inference);
    return at_graph_time(inference)
               ? NULL
               : status_unimplemented("the only kernel gives the largest k along axis -1");
}

static Status *run_top_k(Call *call) {
    Ranking ranking = {.input = call->in[0],
                       .columns = shape_dim(&call->in[0]->shape, -1),
                       .k = shape_dim(&call->out[0]->shape, -1),
                       .values = call->out[0],
                       .indices = call->out[1]};
    DType index_type = call->out[1]->dtype;
    if ((ranking.columns - 1) >> (8 * dtype_size(index_type) - 1) > 0)
        return status_invalid("%s cannot number %" PRId64 " columns", dtype_name(index_type),
                              ranking.columns);
    return rank(&ranking, call->host->cancel);
}

static Status *read_n(const Inference *inference, int64_t *ret_count) {
    int64_t n = UNKNOWN;
    TRY(expect_rank(inference, 1, 0, "n"));
    TRY(known_size(inference, 1, 0, "n", &n));
    *ret_count = n + 1;
    return check_row_length(&inference->in[0]->shape, n + 1);
}

static Status *infer_nth_element(Inference *inference) {
    Shape shape = inference->in[0]->shape;
    TRY(read_n(inference, &(int64_t){0}));
    if (shape.rank != UNKNOWN)
        shape.rank--;
    inference->out[0]->shape = shape;
    return NULL;
}

static Status *run_nth_element(Call *call) {
    Inference inference = inference_of_call(call);
    Ranking ranking = {.input = call->in[0],
                       .columns = shape_dim(&call->in[0]->shape, -1),
                       .flip = attr_bool(call->attrs, "reverse") ? 0 : ~(Key)0,
                       .values = call->out[0]};
    TRY(read_n(&inference, &ranking.k));
    return rank(&ranking, call->host->cancel);
}

static Status *infer_in_top_k(Inference *inference) {
    TRY(expect_rank(inference, 0, 2, "predictions"));
    int64_t rows = shape_dim(&inference->in[0]->shape, 0);
    TRY(expect_vector(inference, 1, "targets", &rows));
    inference->out[0]->shape = shape_vector(rows);
    return inference->in_count > 2 ? expect_rank(inference, 2, 0, "k") : NULL;
}

// False if the target is out of range or any score is not finite.
static bool is_in_top_k(const float *scores, int64_t count, int64_t target, int64_t k) {
    if (target < 0 || target >= count)
        return false;
    int64_t higher = 0, finite = 0;
    for (int64_t i = 0; i < count; i++) {
        higher += scores[i] > scores[target];
        finite += isfinite(scores[i]) != 0;
    }
    return finite == count && higher < k;
}

static Status *run_in_top_k(Call *call) {
    const float *scores = call->in[0]->data;
    bool *results = call->out[0]->data;
    int64_t rows = call->in[0]->shape.dims[0], columns = call->in[0]->shape.dims[1];
    int64_t k = call->in_count > 2 ? tensor_int(call->in[2], 0) : attr_int(call->attrs, "k");
    for (int64_t row = 0; row < rows; row++)
        results[row] = is_in_top_k(scores + row * columns, columns, index_at(call->in[1], row), k);
    return NULL;
}

const Op top_k_ops[] = {
    {"ApproxTopK", infer_approximate, run_top_k},
    {"InTopK", infer_in_top_k, run_in_top_k},
    {"InTopKV2", infer_in_top_k, run_in_top_k},
    {"NthElement", infer_nth_element, run_nth_element},
    {"TopK", infer_top_k, run_top_k},
    {"TopKV2", infer_top_k, run_top_k},
    {0},
};
