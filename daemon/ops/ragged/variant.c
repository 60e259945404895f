// Ragged tensors boxed in variants, as map_fn passes them. A box holds the splits, then the values.
#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/array/indices.h"
#include "ops/array/operands.h"
#include "ops/list/items.h"
#include "ops/ragged/ragged.h"

static const ObjectClass box_class = {"ragged tensor", sequence_destroy};

static Status *infer_box(Inference *inference) {
    int depth = inference->in_count - 1;
    int64_t rows = UNKNOWN;
    if (inference->in[0]->shape.rank > 0)
        rows = inference->in[0]->shape.dims[0];
    rows = max64(rows - (depth > 0), UNKNOWN);
    bool is_batched = attr_bool(inference->attrs, "batched_input");
    inference->out[0]->shape = is_batched ? shape_vector(rows) : shape_scalar();
    return NULL;
}

// Appends the splits of rows [begin, end), counted from 0.
static Status *box_splits(Sequence *box, const Tensor *splits, int64_t begin, int64_t end) {
    Shape shape = shape_vector(end - begin + 1);
    CLEANUP(tensor_done) Tensor own = {0};
    TRY(tensor_new(splits->dtype, &shape, &own));
    for (int64_t i = begin; i <= end; i++)
        tensor_set_int(&own, i - begin, index_at(splits, i) - index_at(splits, begin));
    return sequence_append(box, &own);
}

static Status *box_row(Sequence *box, const Ragged *ragged, int64_t row) {
    if (ragged->depth == 0) {
        Tensor values = tensor_row(ragged->values, row);
        return sequence_append(box, &values);
    }
    int64_t begin = row, end = row + 1;
    for (int level = 0; level < ragged->depth; level++) {
        if (level > 0)
            TRY(box_splits(box, ragged->splits[level], begin, end));
        begin = index_at(ragged->splits[level], begin);
        end = index_at(ragged->splits[level], end);
    }
    Tensor values = tensor_rows(ragged->values, begin, end - begin);
    return sequence_append(box, &values);
}

static Status *run_box(Call *call) {
    Sequence **boxes = call->out[0]->data;
    Ragged ragged = {0};
    bool is_batched = attr_bool(call->attrs, "batched_input");
    if (is_batched || call->in_count > 1)
        TRY(ragged_input(call, call->in_count - 1, &ragged));
    if (!is_batched) {
        TRY(sequence_new(&box_class, sizeof(Sequence), boxes));
        for (int i = 0; i < call->in_count; i++)
            TRY(sequence_append(*boxes, call->in[i]));
        return NULL;
    }
    for (int64_t row = 0; row < ragged_rows(&ragged, 0); row++) {
        TRY(sequence_new(&box_class, sizeof(Sequence), &boxes[row]));
        TRY(box_row(boxes[row], &ragged, row));
    }
    return NULL;
}

// The box in element `i` of the input, if it has that depth and the outputs' types.
static Status *open_box(const Call *call, int64_t i, int depth, Sequence **ret) {
    TRY(sequence_at(call->in[0], i, &box_class, ret));
    if ((*ret)->count != depth + 1)
        return status_invalid("expected %d ragged axes, but the variant has %d", depth,
                              (int)(*ret)->count - 1);
    for (int k = 0; k <= depth; k++) {
        DType dtype = (*ret)->items[k].tensor.dtype;
        DType expected = call->out[call->out_count - 1 - depth + k]->dtype;
        if (dtype != expected)
            return status_invalid("expected %s, but the variant holds %s", dtype_name(expected),
                                  dtype_name(dtype));
    }
    return NULL;
}

static Status *unbox_one(Call *call) {
    Sequence *box = NULL;
    TRY(open_box(call, 0, call->out_count - 1, &box));
    for (int i = 0; i < call->out_count; i++)
        TRY(call_forward(call, i, &box->items[i].tensor));
    return NULL;
}

// With no ragged axis to absorb differences, the boxes' values must all have one shape.
static Status *unbox_dense(Call *call) {
    TRY(shape_with_rank(&call->in[0]->shape, 1, &(Shape){0}));
    CLEANUP(sequence_unrefp) Sequence *values = NULL;
    TRY(sequence_new_temporary(&values));
    for (int64_t i = 0; i < tensor_count(call->in[0]); i++) {
        Sequence *box = NULL;
        TRY(open_box(call, i, 0, &box));
        TRY(sequence_append_all(values, box));
    }
    return sequence_stack(values, values->count ? shape_unknown() : shape_scalar(), call);
}

// All the rows of box `i`. `pointers` has room for its splits. Narrows `shape` to its values'.
static Status *read_box(const Call *call, int64_t i, int depth, const Tensor **pointers,
                        Shape *shape, RaggedRows *ret) {
    Sequence *box = NULL;
    TRY(open_box(call, i, depth, &box));
    for (int level = 0; level < depth; level++)
        pointers[level] = &box->items[level].tensor;
    Ragged ragged = {pointers, depth, &box->items[depth].tensor};
    TRY(ragged_check(&ragged));
    *ret = (RaggedRows){ragged, 0, ragged_rows(&ragged, 0)};
    Shape own = ragged.values->shape;
    own.dims[0] = UNKNOWN;
    return status_prefix(shape_merge(shape, &own, shape), "the variants' values");
}

// The boxes' own shape gives uniform axes, and their differing row counts one more ragged axis.
static Status *unbox_ragged(Call *call, int depth) {
    const Shape *outer = &call->in[0]->shape;
    int64_t count = shape_count(outer), rows = 0;
    AUTO_FREE RaggedRows *parts = limited_calloc((size_t)count + 1, sizeof *parts);
    AUTO_FREE const Tensor **pointers =
        limited_calloc((size_t)count + 1, (depth + 1U) * sizeof(Tensor *));
    if (!parts || !pointers)
        return status_no_memory();
    Shape values = count ? shape_unknown() : shape_vector(0);
    for (int64_t i = 0; i < count; i++) {
        TRY(read_box(call, i, depth, pointers + i * depth, &values, &parts[i]));
        TRY(dim_add(rows, parts[i].end, &rows));
    }
    TRY(output_uniform_splits(call, outer));
    TRY(output_splits(call, outer->rank - 1, count, rows));
    Tensor *splits = call->out[outer->rank - 1];
    for (int64_t i = 0; i < count; i++)
        tensor_set_int(splits, i + 1, index_at(splits, i) + parts[i].end);
    return output_joined(call, outer->rank, parts, count, values);
}

static Status *run_unbox(Call *call) {
    int rank = call->in[0]->shape.rank;
    int depth = call->out_count == 1 ? 0 : call->out_count - 1 - rank;
    int64_t declared = attr_int(call->attrs, "input_ragged_rank");
    if (depth < 0 || (declared != UNKNOWN && declared != depth))
        return status_invalid("output_ragged_rank must be input_ragged_rank plus the input's rank");
    if (rank == 0)
        return unbox_one(call);
    return call->out_count == 1 ? unbox_dense(call) : unbox_ragged(call, depth);
}

const Op ragged_variant_ops[] = {
    {"RaggedTensorFromVariant", infer_ragged_output, run_unbox, OP_SETS_OUTPUTS},
    {"RaggedTensorToVariant", infer_box, run_box},
    {0},
};
