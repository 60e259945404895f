// XLA's slices, whose start is moved as far as is needed for the slice to fit. Text generation
// writes its growing sequences with them, in graphs that are otherwise ordinary.
#include "base/util.h"
#include "ops/array/rearrange.h"

enum {
    SLICE_START = 1, // inputs
    SLICE_SIZES = 2,
    UPDATE_VALUE = 1,
    UPDATE_START = 2,
};

static Status *check_fit(const Shape *whole, const Shape *part) {
    for (int i = 0; i < part->rank; i++)
        if (shape_dim(whole, i) != UNKNOWN && part->dims[i] > shape_dim(whole, i))
            return status_invalid("a slice of shape %s does not fit a tensor of shape %s",
                                  shape_text(part).text, shape_text(whole).text);
    return NULL;
}

static void narrow(View *view, const Tensor *start, const Shape *part) {
    for (int i = 0; i < part->rank; i++) {
        int64_t begin = min64(max64(tensor_int(start, i), 0), view->dims[i] - part->dims[i]);
        view_slice(view, i, begin, part->dims[i], 1);
    }
}

static Status *infer_slice(Inference *inference) {
    const Shape *whole = &inference->in[0]->shape;
    Shape *part = &inference->out[0]->shape;
    int64_t rank = whole->rank;
    TRY(expect_vector(inference, SLICE_START, "start_indices", &rank));
    TRY(expect_vector(inference, SLICE_SIZES, "size_indices", &rank));
    TRY(shape_of_length(rank, part));
    for (int i = 0; i < rank; i++)
        TRY(known_size(inference, SLICE_SIZES, i, "size_indices", &part->dims[i]));
    return check_fit(whole, part);
}

static Status *select_slice(const Inference *inference, View *view) {
    narrow(view, inference->in[SLICE_START], &inference->out[0]->shape);
    return NULL;
}

static Status *infer_update(Inference *inference) {
    const Shape *whole = &inference->in[0]->shape;
    int64_t rank = whole->rank;
    TRY(expect_vector(inference, UPDATE_START, "indices", &rank));
    if (whole->rank != UNKNOWN) {
        TRY(expect_rank(inference, UPDATE_VALUE, whole->rank, "update"));
        TRY(check_fit(whole, &inference->in[UPDATE_VALUE]->shape));
    }
    return infer_unchanged(inference);
}

static Status *run_update(Call *call) {
    const Tensor *value = call->in[UPDATE_VALUE];
    View to = view_of(&call->out[0]->shape), from = view_of(&value->shape);
    narrow(&to, call->in[UPDATE_START], &value->shape);
    TRY(tensor_assign(call->out[0], call->in[0], call->host->cancel));
    return view_copy(call->out[0], &to, value, &from, call->host->cancel);
}

const Op clamped_slice_ops[] = {
    {"XlaDynamicSlice", infer_slice, REARRANGES(select_slice)},
    {"XlaDynamicUpdateSlice", infer_update, run_update, OP_PLAIN_READS},
    {0},
};
