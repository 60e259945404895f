#include "ops/array/transpose.h"

#include <inttypes.h>

#include "ops/array/rearrange.h"

void transpose_plan(DType dtype, const Shape *shape, const int *permutation, StridedCopy *ret) {
    View view = view_of(shape);
    view_permute(&view, permutation);
    strided_plan_read(dtype, &view, ret);
}

static Status *infer_transpose(Inference *inference) {
    Shape input = inference->in[0]->shape, *output = &inference->out[0]->shape;
    int64_t rank = input.rank;
    TRY(expect_vector(inference, 1, "the permutation", &rank));
    if (input.rank == UNKNOWN)
        TRY(shape_of_length(rank, &input));
    *output = shape_of_rank(input.rank);
    for (int i = 0; i < input.rank; i++) {
        int64_t position = 0;
        int axis = 0;
        if (!known_int(inference, 1, i, &position))
            continue;
        TRY(axis_normalize(position, input.rank, &axis));
        output->dims[i] = input.dims[axis];
    }
    return NULL;
}

static Status *select_transposed(const Inference *inference, View *view) {
    int permutation[MAX_RANK];
    bool seen[MAX_RANK] = {false};
    for (int i = 0; i < view->rank; i++) {
        TRY(axis_normalize(tensor_int(inference->in[1], i), view->rank, &permutation[i]));
        if (seen[permutation[i]])
            return status_invalid("the permutation names axis %d twice", permutation[i]);
        seen[permutation[i]] = true;
    }
    view_permute(view, permutation);
    return NULL;
}

static Status *run_conjugate_transpose(Call *call) {
    TRY(rearrange_run(call));
    Tensor *output = call->out[0];
    int64_t count = tensor_count(output);
    if (output->dtype == DT_COMPLEX64)
        for (float *parts = output->data; count-- > 0; parts += 2)
            parts[1] = -parts[1];
    else if (output->dtype == DT_COMPLEX128)
        for (double *parts = output->data; count-- > 0; parts += 2)
            parts[1] = -parts[1];
    return NULL;
}

static Status *infer_invert_permutation(Inference *inference) {
    return shape_with_rank(&inference->in[0]->shape, 1, &inference->out[0]->shape);
}

static Status *run_invert_permutation(Call *call) {
    Tensor *inverse = call->out[0];
    int64_t count = tensor_count(inverse);
    for (int64_t i = 0; i < count; i++)
        tensor_set_int(inverse, i, -1);
    for (int64_t i = 0; i < count; i++) {
        int64_t value = tensor_int(call->in[0], i);
        if (value < 0 || value >= count)
            return status_invalid("%" PRId64 " is not in [0, %" PRId64 ")", value, count);
        if (tensor_int(inverse, value) != -1)
            return status_invalid("the permutation holds %" PRId64 " twice", value);
        tensor_set_int(inverse, value, i);
    }
    return NULL;
}

const Op transpose_ops[] = {
    {"ConjugateTranspose", infer_transpose, run_conjugate_transpose, OP_PLAIN_READS,
     &(const Rearrangement){select_transposed}, rearrange_prepare, sizeof(RearrangeState)},
    {"InvertPermutation", infer_invert_permutation, run_invert_permutation},
    {"Transpose", infer_transpose, REARRANGES(select_transposed)},
    {0},
};
