// Optionals: variants that hold some tensors, or none.
#include <inttypes.h>

#include "base/util.h"
#include "ops/list/list.h"

const ObjectClass optional_class = {"optional", sequence_destroy};

static Status *run_wrap(Call *call) {
    CLEANUP(sequence_unrefp) Sequence *optional = NULL;
    TRY(sequence_new(&optional_class, sizeof *optional, &optional));
    for (int i = 0; i < call->in_count; i++)
        TRY(sequence_append(optional, call->in[i]));
    return sequence_output(call, 0, optional);
}

static Status *run_has_value(Call *call) {
    Sequence *optional = NULL;
    TRY(sequence_of(call->in[0], &optional_class, &optional));
    return output_scalar(call, 0, optional->count > 0);
}

static Status *infer_get_value(Inference *inference) {
    const Attr *shapes = attr_list(inference->attrs, "output_shapes", ATTR_SHAPE);
    if (shapes->count != inference->out_count)
        return status_invalid("output_shapes has %d shapes for %d outputs", shapes->count,
                              inference->out_count);
    for (int i = 0; i < shapes->count; i++)
        inference->out[i]->shape = shapes->shapes[i];
    return NULL;
}

static Status *run_get_value(Call *call) {
    Sequence *optional = NULL;
    TRY(sequence_of(call->in[0], &optional_class, &optional));
    if (optional->count != call->out_count)
        return status_invalid("the optional holds %" PRId64 " tensors, not %d", optional->count,
                              call->out_count);
    const Shape *shapes = attr_list(call->attrs, "output_shapes", ATTR_SHAPE)->shapes;
    for (int i = 0; i < call->out_count; i++) {
        const Tensor *value = &optional->items[i].tensor;
        TRY(status_prefix(shape_merge(&shapes[i], &value->shape, &(Shape){0}), "tensor %d", i));
        TRY(call_forward(call, i, value));
    }
    return NULL;
}

const Op optional_ops[] = {
    {"OptionalFromValue", infer_scalars, run_wrap, OP_SETS_OUTPUTS},
    {"OptionalGetValue", infer_get_value, run_get_value, OP_SETS_OUTPUTS},
    {"OptionalHasValue", infer_scalars, run_has_value},
    {"OptionalNone", infer_scalars, run_wrap, OP_SETS_OUTPUTS},
    {0},
};
