// The ops that make and change TensorLists.
#include <inttypes.h>

#include "base/util.h"
#include "ops/array/indices.h"
#include "ops/array/operands.h"
#include "ops/list/list.h"

const ObjectClass list_class = {"list", sequence_destroy};

Status *list_input(const Call *call, Sequence **ret) {
    TRY(sequence_of(call->in[0], &list_class, ret));
    DType dtype = attr_type(call->attrs, "element_dtype");
    return dtype == DT_INVALID ? NULL : sequence_check_dtype(*ret, dtype);
}

Status *element_shape_operand(const Inference *inference, int index, Shape *ret) {
    const Tensor *input = inference->in[index];
    if (input->shape.rank > 0)
        return status_prefix(infer_shape_from_input(inference, index, ret), "element_shape");
    if (input->data && tensor_int(input, 0) != -1)
        return status_invalid("a scalar element_shape must be -1, but is %" PRId64,
                              tensor_int(input, 0));
    *ret = shape_unknown();
    return NULL;
}

Status *list_output_copy(Call *call, Sequence **ret) {
    const Tensor *input = call->in[0];
    TRY(list_input(call, ret));
    if (call->expiring_inputs & 1 && input->shape.rank == 0 && input->buffer &&
        object_is_unique(&input->buffer->object) && object_is_unique(&(*ret)->object))
        return call_forward(call, 0, input);
    CLEANUP(sequence_unrefp) Sequence *copy = NULL;
    TRY(sequence_copy(*ret, &copy));
    *ret = copy;
    return sequence_output(call, 0, copy);
}

Status *infer_same_list(Inference *inference) {
    inference->out[0]->shape = shape_scalar();
    if (at_graph_time(inference))
        inference->out_hints[0] = *inference->in_hints[0];
    return NULL;
}

// New lists. Each row's `data` is the position of its element_shape among the inputs.

static const int first = 0, second = 1, third = 2;

static Status *infer_new_list(Inference *inference) {
    Shape shape;
    TRY(element_shape_operand(inference, *(const int *)inference->op->data, &shape));
    if (at_graph_time(inference))
        inference->out_hints[0].shape = shape;
    return infer_scalars(inference);
}

// Sets output 0 to an empty list, for the kernel to fill.
static Status *list_output_new(Call *call, Sequence **ret) {
    CLEANUP(sequence_unrefp) Sequence *list = NULL;
    TRY(sequence_new(&list_class, sizeof *list, &list));
    list->dtype = attr_type(call->attrs, "element_dtype");
    Inference inference = inference_of_call(call);
    TRY(element_shape_operand(&inference, *(const int *)call->op->data, &list->element_shape));
    *ret = list;
    return sequence_output(call, 0, list);
}

static Status *run_empty(Call *call) {
    Sequence *list = NULL;
    TRY(list_output_new(call, &list));
    return scalar_operand(call, 1, "max_num_elements", &list->limit);
}

static Status *run_reserve(Call *call) {
    Sequence *list = NULL;
    int64_t count = 0;
    TRY(scalar_operand(call, 1, "num_elements", &count));
    TRY(list_output_new(call, &list));
    return sequence_resize(list, count);
}

static Status *run_from_tensor(Call *call) {
    Sequence *list = NULL;
    TRY(list_output_new(call, &list));
    Shape row = shape_tail(&call->in[0]->shape);
    TRY(sequence_check_shape(list, &row));
    return sequence_unstack(list, call->in[0]);
}

static Status *run_split(Call *call) {
    Sequence *list = NULL;
    TRY(list_output_new(call, &list));
    Shape any_rows = call->in[0]->shape;
    any_rows.dims[0] = UNKNOWN;
    TRY(sequence_check_shape(list, &any_rows));
    return sequence_split(list, call->in[0], call->in[2]);
}

// Grows the list if the indices reach past its end.
static Status *scatter_rows(Sequence *list, const Tensor *tensor, const Tensor *indices) {
    int64_t end = 0;
    TRY(check_scatter(tensor, indices, &end));
    TRY(sequence_resize(list, max64(list->count, end)));
    for (int64_t i = 0; i < tensor->shape.dims[0]; i++) {
        Tensor row = tensor_row(tensor, i);
        TRY(sequence_set(list, index_at(indices, i), &row));
    }
    return NULL;
}

static Status *run_scatter(Call *call) {
    Sequence *list = NULL;
    int64_t count = UNKNOWN;
    TRY(list_output_new(call, &list));
    if (call->in_count > 3)
        TRY(scalar_operand(call, 3, "num_elements", &count));
    if (count != UNKNOWN) {
        TRY(sequence_resize(list, count));
        TRY(indices_check(call->in[1], count));
    }
    return scatter_rows(list, call->in[0], call->in[1]);
}

// Changed lists

static Status *run_scatter_into(Call *call) {
    Sequence *list = NULL;
    TRY(list_output_copy(call, &list));
    return scatter_rows(list, call->in[1], call->in[2]);
}

static Status *run_set_item(Call *call) {
    Sequence *list = NULL;
    int64_t index = 0;
    TRY(scalar_operand(call, 1, "the index", &index));
    TRY(list_output_copy(call, &list));
    TRY(sequence_check_shape(list, &call->in[2]->shape));
    if (index >= list->count && attr_bool(call->attrs, "resize_if_index_out_of_bounds"))
        TRY(sequence_resize(list, index + 1));
    TRY(sequence_check_index(list, index));
    return sequence_set(list, index, call->in[2]);
}

static Status *run_push_back(Call *call) {
    Sequence *list = NULL;
    TRY(list_output_copy(call, &list));
    TRY(sequence_check_shape(list, &call->in[1]->shape));
    if (list->limit >= 0 && list->count >= list->limit)
        return status_invalid("the list is full at %" PRId64 " items", list->count);
    return sequence_append(list, call->in[1]);
}

static Status *run_resize(Call *call) {
    Sequence *list = NULL;
    int64_t count = 0;
    TRY(scalar_operand(call, 1, "the size", &count));
    TRY(list_output_copy(call, &list));
    return sequence_resize(list, count);
}

// Tensors of lists, changed one by one

static Status *infer_each_list(Inference *inference) {
    TRY(infer_same_list(inference));
    return infer_unchanged(inference);
}

static Status *list_at(const Call *call, int input, int64_t i, Sequence **ret) {
    TRY(sequence_at(call->in[input], i, &list_class, ret));
    return sequence_check_dtype(*ret, attr_type(call->attrs, "element_dtype"));
}

// Sets element `i` of the output to a copy of that of input 0.
static Status *copy_list_at(Call *call, int64_t i, Sequence **ret) {
    Sequence *list = NULL;
    TRY(list_at(call, 0, i, &list));
    TRY(sequence_copy(list, ret));
    ((Sequence **)call->out[0]->data)[i] = *ret;
    return NULL;
}

static Status *infer_concat_lists(Inference *inference) {
    TRY(infer_same_list(inference));
    return shape_merge(&inference->in[0]->shape, &inference->in[1]->shape,
                       &inference->out[0]->shape);
}

static Status *run_concat_lists(Call *call) {
    for (int64_t i = 0; i < tensor_count(call->in[0]); i++) {
        Sequence *list = NULL, *other = NULL;
        TRY(copy_list_at(call, i, &list));
        TRY(list_at(call, 1, i, &other));
        if (!shape_equal(&list->element_shape, &other->element_shape))
            return status_invalid("the lists have different element shapes, %s and %s",
                                  shape_text(&list->element_shape).text,
                                  shape_text(&other->element_shape).text);
        TRY(sequence_append_all(list, other));
    }
    return NULL;
}

static Status *infer_push_back_batch(Inference *inference) {
    TRY(shape_check_min_rank(&inference->in[1]->shape, 1));
    int64_t count = shape_dim(&inference->in[1]->shape, 0);
    TRY(expect_vector(inference, 0, "the lists", &count));
    return infer_each_list(inference);
}

static Status *run_push_back_batch(Call *call) {
    for (int64_t i = 0; i < tensor_count(call->in[0]); i++) {
        Sequence *list = NULL;
        Tensor row = tensor_row(call->in[1], i);
        TRY(copy_list_at(call, i, &list));
        TRY(sequence_check_shape(list, &row.shape));
        TRY(sequence_append(list, &row));
    }
    return NULL;
}

const Op list_write_ops[] = {
    {"EmptyTensorList", infer_new_list, run_empty, OP_SETS_OUTPUTS, &first},
    {"TensorListConcatLists", infer_concat_lists, run_concat_lists},
    {"TensorListFromTensor", infer_new_list, run_from_tensor, OP_SETS_OUTPUTS, &second},
    {"TensorListPushBack", infer_same_list, run_push_back, OP_SETS_OUTPUTS},
    {"TensorListPushBackBatch", infer_push_back_batch, run_push_back_batch},
    {"TensorListReserve", infer_new_list, run_reserve, OP_SETS_OUTPUTS, &first},
    {"TensorListResize", infer_same_list, run_resize, OP_SETS_OUTPUTS},
    {"TensorListScatter", infer_new_list, run_scatter, OP_SETS_OUTPUTS, &third},
    {"TensorListScatterIntoExistingList", infer_same_list, run_scatter_into, OP_SETS_OUTPUTS},
    {"TensorListScatterV2", infer_new_list, run_scatter, OP_SETS_OUTPUTS, &third},
    {"TensorListSetItem", infer_same_list, run_set_item, OP_SETS_OUTPUTS},
    {"TensorListSplit", infer_new_list, run_split, OP_SETS_OUTPUTS, &second},
    {0},
};
