// Naming, reading and assigning variables.
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/op.h"
#include "ops/state/access.h"
#include "ops/variable.h"

// The Variable op is older than unknown shapes, and wrote them as scalars.
static Shape declared_shape(const Op *op, const Attrs *attrs) {
    const Shape *shape = attr_shape(attrs, "shape");
    return shape->rank == 0 && streq(op->name, "Variable") ? shape_unknown() : *shape;
}

static Status *infer_reference(Inference *inference) {
    bool is_handle = !at_graph_time(inference);
    inference->out[0]->shape =
        is_handle ? shape_scalar() : declared_shape(inference->op, inference->attrs);
    return NULL;
}

static Status *infer_handle(Inference *inference) {
    if (at_graph_time(inference))
        inference->out_hints[0].shape = *attr_shape(inference->attrs, "shape");
    return infer_scalars(inference);
}

// Until it has a value, a reference variable keeps the shape that Assign is to validate against.
// With no elements it needs no assigning.
static Status *create_shaped(Resources *resources, const char *name, const Attrs *attrs,
                             Object **ret) {
    CLEANUP(tensor_done) Tensor initial = {.shape = *attr_shape(attrs, "shape")};
    if (shape_count(&initial.shape) == 0)
        TRY(tensor_new(attr_type(attrs, "dtype"), &initial.shape, &initial));
    TRY(variable_new(resources, name, attrs, ret));
    *variable_begin_write((Variable *)*ret) = initial;
    variable_end_write((Variable *)*ret);
    initial.buffer = NULL;
    return NULL;
}

static Status *create_unshaped(Resources *resources, const char *name, const Attrs *attrs,
                               Object **ret) {
    (void)attrs;
    return create_shaped(resources, name, &(Attrs){0}, ret);
}

static Status *output_handle(Call *call, ResourceFactory *create) {
    Object *variable = NULL;
    TRY(resources_get(call->resources, &variable_class, call->name, call->attrs, create,
                      &variable));
    return tensor_new_object(DT_RESOURCE, variable, call->out[0]);
}

static Status *run_reference(Call *call) {
    // Assign validates against the attribute as it is written, even the Variable op's.
    bool has_shape = attr_shape(call->attrs, "shape")->rank != UNKNOWN;
    return output_handle(call, has_shape ? create_shaped : create_unshaped);
}

static Status *run_handle(Call *call) {
    return output_handle(call, variable_new);
}

static Status *run_anonymous(Call *call) {
    Object *variable = NULL;
    TRY(variable_new(call->resources, call->name, call->attrs, &variable));
    Status *status = tensor_new_object(DT_RESOURCE, variable, call->out[0]);
    object_unref(variable);
    return status;
}

// It starts as zeros, and goes with its last handle.
static Status *run_temporary(Call *call) {
    const Shape *shape = attr_shape(call->attrs, "shape");
    if (!shape_is_known(shape))
        return status_invalid("the shape must be known, but is %s", shape_text(shape).text);
    Variable *variable = NULL;
    TRY(run_anonymous(call));
    TRY(variable_from_handle(call->out[0], &variable));
    Status *status =
        tensor_new_zeros(attr_type(call->attrs, "dtype"), shape, variable_begin_write(variable));
    variable_end_write(variable);
    return status;
}

static Status *run_read(Call *call) {
    Variable *variable = NULL;
    CLEANUP(tensor_done) Tensor value = {0};
    TRY(variable_from_handle(call->in[0], &variable));
    TRY(variable_read(variable, &value));
    TRY(variable_check_dtype(&value, call->out[0]->dtype));
    return call_forward(call, 0, &value);
}

static Status *infer_assign_reference(Inference *inference) {
    if (!at_graph_time(inference))
        return NULL;
    Shape *shape = &inference->out[0]->shape;
    *shape = inference->in[1]->shape;
    if (attr_bool(inference->attrs, "validate_shape"))
        TRY(shape_merge(&inference->in[0]->shape, shape, shape));
    return NULL;
}

static Status *infer_assign_resource(Inference *inference) {
    Shape shape = variable_static_shape(inference);
    return shape_merge(&shape, &inference->in[1]->shape, &shape);
}

static Status *check_assignment(const Call *call, const Tensor *current, bool by_reference) {
    const Tensor *value = call->in[1];
    if (current->data)
        TRY(variable_check_dtype(current, value->dtype));
    if (!attr_bool(call->attrs, "validate_shape") || !(current->data || by_reference))
        return NULL;
    Shape merged;
    return status_prefix(shape_merge(&current->shape, &value->shape, &merged),
                         "the variable and its new value");
}

static Status *assign(Call *call, bool by_reference) {
    Variable *variable = NULL;
    CLEANUP(tensor_done) Tensor value = {0};
    TRY(variable_from_handle(call->in[0], &variable));
    TRY(tensor_share(call->in[1], &value));

    Tensor *current = variable_begin_write(variable);
    Status *status = check_assignment(call, current, by_reference);
    if (!status) {
        // The old value is released once the lock is.
        Tensor old = *current;
        *current = value;
        value = old;
    }
    variable_end_write(variable);
    return status;
}

static Status *run_assign_reference(Call *call) {
    return assign(call, true);
}

static Status *run_assign_resource(Call *call) {
    return assign(call, false);
}

static Status *run_is_initialized(Call *call) {
    Variable *variable = NULL;
    TRY(variable_from_handle(call->in[0], &variable));
    TRY(call_allocate(call, 0, &(Shape){0}));
    tensor_set_int(call->out[0], 0, variable_is_initialized(variable));
    return NULL;
}

static Status *infer_variable_shape(Inference *inference) {
    Shape shape = variable_static_shape(inference);
    inference->out[0]->shape = shape_vector(shape.rank);
    if (at_graph_time(inference))
        inference->out_hints[0].shape = shape;
    return NULL;
}

static Status *run_variable_shape(Call *call) {
    CLEANUP(tensor_done) Tensor value = {0};
    TRY(variable_snapshot(call, DT_INVALID, &value));
    Shape vector = shape_vector(value.shape.rank);
    TRY(call_allocate(call, 0, &vector));
    for (int i = 0; i < value.shape.rank; i++) {
        if (call->out[0]->dtype == DT_INT32 && value.shape.dims[i] > INT32_MAX)
            return status_invalid("shape %s does not fit in int32", shape_text(&value.shape).text);
        tensor_set_int(call->out[0], i, value.shape.dims[i]);
    }
    return NULL;
}

// Reads never copy here, so only the error is left of this op.
static Status *run_disable_copy(Call *call) {
    Variable *variable = NULL;
    TRY(variable_from_handle(call->in[0], &variable));
    return variable_is_initialized(variable) ? NULL : variable_uninitialized(variable);
}

// A variable loses its value. Any other resource lasts until its session ends.
static Status *run_destroy(Call *call) {
    Variable *variable = NULL;
    Status *other_kind = variable_from_handle(call->in[0], &variable);
    if (other_kind) {
        status_free(other_kind);
        return NULL;
    }
    CLEANUP(tensor_done) Tensor value = {0};
    if (!attr_bool(call->attrs, "ignore_lookup_error"))
        TRY(variable_snapshot(call, DT_INVALID, &value));
    tensor_done(variable_begin_write(variable));
    variable_end_write(variable);
    return NULL;
}

enum {
    NAMES = OP_NAMES_RESOURCE | OP_SETS_OUTPUTS,
    READS = OP_READS_STATE | OP_SETS_OUTPUTS,
};

const Op variable_ops[] = {
    {ANONYMOUS_VARIABLE_OP, infer_scalars, run_anonymous, READS},
    {"Assign", infer_assign_reference, run_assign_reference, OP_WRITES_STATE},
    {"AssignVariableOp", infer_assign_resource, run_assign_resource, OP_WRITES_STATE},
    {"DestroyResourceOp", infer_unknown, run_destroy, OP_WRITES_STATE},
    {"DestroyTemporaryVariable", infer_same_variable, run_read, READS},
    {"DisableCopyOnRead", infer_unknown, run_disable_copy, OP_READS_STATE | OP_CHECKS},
    {"IsVariableInitialized", infer_scalars, run_is_initialized, READS},
    {"ReadVariableOp", infer_same_variable, run_read, READS},
    {"TemporaryVariable", infer_reference, run_temporary, READS},
    {"VarHandleOp", infer_handle, run_handle, NAMES},
    {"VarIsInitializedOp", infer_scalars, run_is_initialized, READS},
    {"Variable", infer_reference, run_reference, NAMES},
    {"VariableShape", infer_variable_shape, run_variable_shape, READS},
    {"VariableV2", infer_reference, run_reference, NAMES},
    {0},
};
