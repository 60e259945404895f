#include "ops/list/sum.h"

#include <inttypes.h>

#include "base/util.h"
#include "ops/evaluate.h"
#include "ops/list/list.h"

// A copy of element `i`, for the caller to change.
static Status *copy_variant(const Tensor *variants, int64_t i, Sequence **ret) {
    const Object *object = variants->data ? ((Object *const *)variants->data)[i] : NULL;
    if (!object || (object->class != &list_class && object->class != &optional_class))
        return status_unimplemented("a %s has sums and zeros only if it is a list or an optional",
                                    dtype_name(variants->dtype));
    return sequence_copy((const Sequence *)object, ret);
}

static Status *zero_item(Tensor *item) {
    CLEANUP(tensor_done) Tensor original = *item;
    *item = (Tensor){0};
    TRY(tensor_new_zeros(original.dtype, &original.shape, item));
    return dtype_class(item->dtype) == CLASS_OBJECT ? variants_zeros_like(&original, item) : NULL;
}

Status *variants_zeros_like(const Tensor *variants, Tensor *zeros) {
    for (int64_t i = 0, count = tensor_count(variants); i < count; i++) {
        Sequence **copy = (Sequence **)zeros->data + i;
        TRY(copy_variant(variants, i, copy));
        for (int64_t k = 0; k < (*copy)->count; k++)
            if ((*copy)->items[k].tensor.data)
                TRY(zero_item(&(*copy)->items[k].tensor));
    }
    return NULL;
}

// An item that is not set counts as zeros.
static Status *add_item(const Call *call, Sequence *sum, int64_t index, const Tensor *term) {
    const Tensor *item = &sum->items[index].tensor;
    if (!item->data || !term->data)
        return term->data ? sequence_set(sum, index, term) : NULL;
    if (item->dtype != term->dtype)
        return status_invalid("cannot add %s to %s", dtype_name(term->dtype),
                              dtype_name(item->dtype));
    CLEANUP(tensor_done) Tensor result = {item->dtype};
    TRY(op_evaluate(call->op, call->name, call->attrs, (const Tensor *[]){item, term}, 2,
                    (Tensor *[]){&result}, 1, NULL, call->host));
    return sequence_set(sum, index, &result);
}

static Status *add_variant(const Call *call, Sequence *sum, const Tensor *variant) {
    Sequence *term = NULL;
    TRY(sequence_of(variant, sum->object.class, &term));
    TRY(sequence_check_dtype(sum, term->dtype));
    if (term->count != sum->count)
        return status_invalid("cannot add %" PRId64 " items to %" PRId64, term->count, sum->count);
    TRY(shape_merge(&sum->element_shape, &term->element_shape, &sum->element_shape));
    for (int64_t i = 0; i < sum->count; i++) {
        TRY(cancel_poll(call->host->cancel, i));
        TRY(add_item(call, sum, i, &term->items[i].tensor));
    }
    return NULL;
}

Status *variants_add(Call *call) {
    if (call->in[0]->shape.rank != 0)
        return status_invalid("only scalar variants can be added");
    CLEANUP(sequence_unrefp) Sequence *sum = NULL;
    TRY(copy_variant(call->in[0], 0, &sum));
    for (int i = 1; i < call->in_count; i++)
        TRY(add_variant(call, sum, call->in[i]));
    elements_copy(DT_VARIANT, call->out[0]->data, (void *)&sum, 1);
    return NULL;
}
