// Tensors of one value, or of two.
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/list/sum.h"
#include "ops/math/convert.h"

static Status *infer_fill(Inference *inference) {
    TRY(expect_scalar_or_single(inference, 1, "the value"));
    return shape_operand_or_length(inference, 0, &inference->out[0]->shape);
}

static Status *run_fill(Call *call) {
    return tensor_fill(call->out[0], call->in[1]->data, call->host->cancel);
}

static Status *run_zeros(Call *call) {
    if (dtype_class(call->out[0]->dtype) == CLASS_OBJECT)
        return unsupported_dtype(call->out[0]->dtype);
    return tensor_fill(call->out[0], NULL, call->host->cancel);
}

static Status *infer_zeros_like(Inference *inference) {
    if (at_graph_time(inference) && inference->in[0]->dtype == DT_VARIANT)
        inference->out_hints[0] = *inference->in_hints[0];
    return infer_unchanged(inference);
}

static Status *run_zeros_like(Call *call) {
    return call->in[0]->dtype == DT_VARIANT ? variants_zeros_like(call->in[0], call->out[0])
                                            : run_zeros(call);
}

// Stands for the output of a branch that is not taken, so its value never matters.
static Status *infer_fake(Inference *inference) {
    const Shape *declared = attr_shape(inference->attrs, "shape");
    Shape *shape = &inference->out[0]->shape;
    *shape = declared->rank == UNKNOWN && !at_graph_time(inference) ? shape_scalar() : *declared;
    for (int i = 0; i < shape->rank && !at_graph_time(inference); i++)
        shape->dims[i] = max64(shape->dims[i], 0);
    return NULL;
}

static Status *run_ones(Call *call) {
    DType dtype = call->out[0]->dtype;
    if (!dtype_is_plain(dtype))
        return unsupported_dtype(dtype);
    max_align_t one;
    elements_convert(dtype, &one, DT_INT32, &(int32_t){1}, 1);
    return tensor_fill(call->out[0], &one, call->host->cancel);
}

static Status *infer_empty(Inference *inference) {
    return shape_operand(inference, 0, &inference->out[0]->shape);
}

static Status *one_hot_axis(const Attrs *attrs, int indices_rank, int *ret) {
    int64_t axis = attr_int(attrs, "axis");
    if (axis < -1)
        return status_invalid("the axis must be -1 or more");
    return indices_rank == UNKNOWN ? NULL : axis_normalize(axis, indices_rank + 1, ret);
}

static Status *infer_one_hot(Inference *inference) {
    Shape shape = inference->in[0]->shape;
    int64_t depth = UNKNOWN;
    int axis = 0;
    TRY(one_hot_axis(inference->attrs, shape.rank, &axis));
    if (inference->in[1]->data || !at_graph_time(inference))
        TRY(expect_rank(inference, 1, 0, "depth"));
    if (!at_graph_time(inference)) {
        TRY(expect_rank(inference, 2, 0, "on_value"));
        TRY(expect_rank(inference, 3, 0, "off_value"));
    }
    TRY(known_size(inference, 1, 0, "depth", &depth));
    if (shape.rank != UNKNOWN)
        TRY(shape_insert(&shape, axis, depth));
    inference->out[0]->shape = shape;
    return NULL;
}

static Status *prepare_one_hot(Preparation *preparation) {
    return one_hot_axis(preparation->attrs, preparation->in[0]->shape.rank, preparation->state);
}

static Status *run_one_hot(Call *call) {
    const Tensor *indices = call->in[0];
    Tensor *output = call->out[0];
    int axis = *(const int *)call->state;
    TRY(tensor_fill(output, call->in[3]->data, call->host->cancel));
    int64_t count = tensor_count(indices), depth = output->shape.dims[axis];
    int64_t inner = shape_product(&indices->shape, axis, indices->shape.rank);
    for (int64_t first = 0; first < count; first += inner) {
        for (int64_t i = 0; i < inner; i++) {
            int64_t index = tensor_int(indices, first + i);
            if (index >= 0 && index < depth)
                elements_copy(output->dtype, tensor_at(output, first * depth + index * inner + i),
                              call->in[2]->data, 1);
        }
    }
    return NULL;
}

const Op fill_ops[] = {
    // Zeroed even when it need not be, so that it never shows what the memory last held.
    {"Empty", infer_empty, run_zeros},
    {"FakeParam", infer_fake, run_zeros},
    {"Fill", infer_fill, run_fill, OP_PLAIN_READS},
    {"OneHot", infer_one_hot, run_one_hot, OP_PLAIN_READS, NULL, prepare_one_hot, sizeof(int)},
    {"OnesLike", infer_unchanged, run_ones, OP_SHAPES_ONLY | OP_PLAIN_READS},
    {"ZerosLike", infer_zeros_like, run_zeros_like, OP_SHAPES_ONLY | OP_PLAIN_READS},
    {0},
};
