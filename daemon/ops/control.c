// Constants, placeholders, identities and control flow. The planner lowers most of these itself, so
// they have shape functions only.
#include "ops/control.h"

#include "ops/chain.h"
#include "ops/op.h"

static void pass_through(Inference *inference, int input, int output) {
    inference->out[output]->shape = inference->in[input]->shape;
    if (inference->in_hints)
        inference->out_hints[output] = *inference->in_hints[input];
}

// Across control flow a handle keeps its hint. A value does not: what follows from it in a branch
// that is never taken, or in a later iteration, need not hold.
static void pass_handle_hint(Inference *inference, int input, int output) {
    if (inference->in_hints && dtype_class(inference->in[input]->dtype) == CLASS_OBJECT)
        inference->out_hints[output] = *inference->in_hints[input];
}

static void pass_across(Inference *inference, int input, int output) {
    inference->out[output]->shape = inference->in[input]->shape;
    pass_handle_hint(inference, input, output);
}

static Status *check_scalar(const Inference *inference, int input) {
    Shape scalar;
    return shape_with_rank(&inference->in[input]->shape, 0, &scalar);
}

static Status *infer_const(Inference *inference) {
    inference->out[0]->shape = attr_tensor(inference->attrs, "value")->shape;
    return NULL;
}

Status *infer_from_shape_attr(Inference *inference) {
    inference->out[0]->shape = *attr_shape(inference->attrs, "shape");
    return NULL;
}

static Status *infer_placeholder_with_default(Inference *inference) {
    Shape merged;
    TRY(shape_merge(&inference->in[0]->shape, attr_shape(inference->attrs, "shape"), &merged));
    return infer_from_shape_attr(inference);
}

static Status *infer_identity(Inference *inference) {
    for (int i = 0; i < inference->out_count; i++)
        pass_through(inference, i, i);
    return NULL;
}

static Status *infer_switch(Inference *inference) {
    TRY(check_scalar(inference, 1));
    for (int i = 0; i < inference->out_count; i++)
        pass_across(inference, 0, i);
    return NULL;
}

static Status *infer_merge(Inference *inference) {
    Shape *shape = &inference->out[0]->shape;
    pass_across(inference, 0, 0);
    for (int i = 1; i < inference->in_count; i++) {
        *shape = shape_common(shape, &inference->in[i]->shape);
        if (inference->in_hints) {
            Shape *hint = &inference->out_hints[0].shape;
            *hint = shape_common(hint, &inference->in_hints[i]->shape);
        }
    }
    inference->out[1]->shape = shape_scalar();
    return NULL;
}

static Status *infer_transfer(Inference *inference) {
    pass_across(inference, 0, 0);
    return NULL;
}

// A loop variable may change its shape from one iteration to the next.
static Status *infer_enter(Inference *inference) {
    if (attr_bool(inference->attrs, "is_constant"))
        return infer_transfer(inference);
    pass_handle_hint(inference, 0, 0);
    return NULL;
}

static Status *infer_loop_cond(Inference *inference) {
    TRY(check_scalar(inference, 0));
    return infer_scalars(inference);
}

static Status *infer_declared(Inference *inference) {
    const Attr *shapes = attr_list(inference->attrs, "output_shapes", ATTR_SHAPE);
    if (shapes->count != 0 && shapes->count != inference->out_count)
        return status_invalid("attribute 'output_shapes' has %d shapes for %d outputs",
                              shapes->count, inference->out_count);
    for (int i = 0; i < shapes->count; i++)
        inference->out[i]->shape = shapes->shapes[i];
    return NULL;
}

static Status *infer_while(Inference *inference) {
    for (int i = 0; i < inference->out_count; i++)
        pass_across(inference, i, i);
    return infer_declared(inference);
}

const Op control_ops[] = {
    {"Const", infer_const},
    {"HostConst", infer_const},
    {"Placeholder", infer_from_shape_attr},
    {"PlaceholderV2", infer_from_shape_attr},
    {"PlaceholderWithDefault", infer_placeholder_with_default},
    {"NoOp", infer_unknown},
    {"ControlTrigger", infer_unknown},

    {"Identity", infer_identity, .flags = OP_VIEW},
    {"RefIdentity", infer_identity, .flags = OP_VIEW},
    {"Snapshot", infer_identity, .flags = OP_VIEW},
    {"StopGradient", infer_identity, .flags = OP_VIEW},
    {"PreventGradient", infer_identity, .flags = OP_VIEW},
    {"DebugGradientIdentity", infer_identity, .flags = OP_VIEW},
    {"GuaranteeConst", infer_identity, .flags = OP_VIEW},
    {"IdentityN", infer_identity},

    {"Switch", infer_switch},
    {"RefSwitch", infer_switch},
    {"_SwitchN", infer_switch},
    {"Merge", infer_merge},
    {"RefMerge", infer_merge},
    {"Enter", infer_enter},
    {"RefEnter", infer_transfer},
    {"Exit", infer_transfer},
    {"RefExit", infer_transfer},
    {"NextIteration", infer_transfer},
    {"RefNextIteration", infer_transfer},
    {"LoopCond", infer_loop_cond},

    {"If", infer_declared},
    {"StatelessIf", infer_declared},
    {"Case", infer_declared},
    {"StatelessCase", infer_declared},
    {"While", infer_while},
    {"StatelessWhile", infer_while},
    {"BatchFunction", infer_unknown},
    {"PartitionedCall", infer_unknown},
    {"StatefulPartitionedCall", infer_unknown},
    {0},
};

bool op_can_run(const Op *op) {
    for (const Op *lowered = control_ops; lowered->name; lowered++)
        if (lowered == op)
            return true;
    return op && (op->run || op->flags & OP_VIEW || op_is_chain(op));
}
