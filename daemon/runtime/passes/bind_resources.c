#include "base/map.h"
#include "base/util.h"
#include "ops/control.h"
#include "ops/evaluate.h"
#include "ops/kernel.h"
#include "ops/variable.h"
#include "proto/tensorflow_fields.h"
#include "runtime/flow.h"
#include "runtime/passes/passes.h"

static bool is_anonymous(const Instr *instr) {
    return instr_is(instr, OP_NAMES_RESOURCE) && streq(instr->op->name, "VarHandleOp") &&
           streq(attr_string(&instr->attrs, "shared_name"), ANONYMOUS_SHARED_NAME);
}

static Status *bind_handles(Program *program, Resources *resources, bool *ret_has_any) {
    CLEANUP(operands_done) Operands operands = {0};
    for (size_t i = 0; i < program->instr_count; i++) {
        Instr *instr = program_walk(program, i, 1);
        if (is_anonymous(instr))
            instr->op = op_find(ANONYMOUS_VARIABLE_OP);
        if (!instr_is(instr, OP_NAMES_RESOURCE))
            continue;
        TRY(operands_gather(&operands, instr));
        Status *status =
            op_evaluate(instr->op, instr->name, &instr->attrs, operands.in, instr->in_count,
                        operands.out, instr->out_count, resources, NULL);
        TRY(blame_node(status, instr->name, instr->type));
        program_settle(program, instr);
        *ret_has_any = true;
    }
    return NULL;
}

// Where a constant handle keeps its variable's address, which also serves as a map's key.
static Variable *const *variable_in(const Value *value) {
    const Tensor *handle = &value->tensor;
    if (handle->dtype != DT_RESOURCE || !handle->data || tensor_count(handle) != 1)
        return NULL;
    const Object *object = *(Object *const *)handle->data;
    return object && object->class == &variable_class ? handle->data : NULL;
}

// Any use but a plain read counts as a write, since the handle may be passed on to one.
static Status *find_written(const Program *program, Map *written) {
    for (size_t i = 0; i < program->instr_count; i++) {
        const Instr *instr = program_walk(program, i, 1);
        if (instr_is(instr, OP_READS_STATE) && !instr_is(instr, OP_WRITES_STATE))
            continue;
        for (int k = 0; k < instr->in_count; k++) {
            Variable *const *variable = variable_in(instr->in[k]);
            if (variable && !map_put(written, variable, sizeof(Variable *), *variable))
                return status_no_memory();
        }
    }
    return NULL;
}

// The op that does with a variable's value what `instr` does with its handle, or NULL.
static const Op *op_on_value(const Instr *instr) {
    static const char *const pairs[][2] = {
        {"ReadVariableOp", "Identity"},
        {"ResourceGather", "Gather"},
        {"ResourceGatherNd", "GatherNd"},
    };
    if (!instr_is(instr, OP_READS_STATE) || attr_int(&instr->attrs, "batch_dims") != 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (streq(instr->op->name, pairs[i][0]))
            return op_find(pairs[i][1]);
    return NULL;
}

static Status *fold_read(Program *program, Instr *read, const Map *written) {
    const Op *op = op_on_value(read);
    Variable *const *variable = op ? variable_in(read->in[0]) : NULL;
    CLEANUP(tensor_done) Tensor value = {0};
    if (!variable || map_get(written, variable, sizeof(Variable *)) ||
        !variable_fold(*variable, &value))
        return NULL;
    if (value.dtype != read->out[0]->tensor.dtype)
        return NULL; // the kernel reports it
    read->op = op;
    return program_constant(program, &value, &read->in[0]);
}

static bool has_shape(Variable *variable, const Shape *shape) {
    CLEANUP(tensor_done) Tensor value = {0};
    status_free(variable_read(variable, &value));
    return value.data && shape_equal(&value.shape, shape);
}

// A stateful recurrent layer starts its loop from variables. The whole loop is planned for their
// declared shapes, on which TensorFlow's loop invariants rest too, and a run that reads another
// shape fails.
static Status *trust_declared_shape(Program *program, Instr *read) {
    if (!instr_is(read, OP_READS_STATE) || !streq(read->op->name, "ReadVariableOp"))
        return NULL;
    const Instr *handle = read->in[0]->producer;
    Variable *const *variable = variable_in(read->in[0]);
    if (!variable || !handle || !streq(handle->type, "VarHandleOp") ||
        !has_shape(*variable, attr_shape(&handle->attrs, "shape")))
        return NULL;
    Op *op = arena_copy(&program->lasting, read->op, 1, sizeof *op);
    if (!op)
        return status_no_memory();
    op->infer = infer_from_shape_attr;
    read->op = op;
    return attrs_set(&read->attrs, &program->lasting, *attr_find(&handle->attrs, "shape"));
}

static Status *shape_initial_states(Program *program, const Instr *instr) {
    for (int i = 0; instr->op == &loop_op && i < instr->in_count; i++)
        if (instr->in[i]->producer)
            TRY(trust_declared_shape(program, instr->in[i]->producer));
    return NULL;
}

Status *bind_resources(Program *program, Resources *resources, bool fold_reads) {
    bool has_handles = false;
    TRY(bind_handles(program, resources, &has_handles));
    if (!fold_reads || !has_handles)
        return NULL;
    CLEANUP(map_done) Map written = {0};
    TRY(find_written(program, &written));
    for (size_t i = 0; i < program->instr_count; i++) {
        TRY(fold_read(program, program->instrs[i], &written));
        TRY(shape_initial_states(program, program->instrs[i]));
    }
    return NULL;
}
