#include "base/util.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

static bool read_axis(const Instr *instr, int64_t *ret) {
    if (has_type(instr, "Pack")) {
        *ret = attr_int(&instr->attrs, "axis");
        return true;
    }
    if (!has_type(instr, "ConcatV2"))
        return false;
    const Value *axis = instr->in[instr->in_count - 1];
    if (!value_is_constant(axis) || tensor_count(&axis->tensor) != 1)
        return false;
    *ret = tensor_int(&axis->tensor, 0);
    return true;
}

static Status *mark_join(void *context, Instr *instr) {
    (void)context;
    int64_t axis = 0;
    if (!read_axis(instr, &axis))
        return NULL;
    const Shape *whole = shape_of(instr->out[0]);
    axis += axis < 0 ? whole->rank : 0;
    if (axis >= 0 && axis < whole->rank && shape_product(whole, 0, (int)axis) == 1)
        instr->joined_count = instr->in_count - has_type(instr, "ConcatV2");
    return NULL;
}

Status *join_in_place(Program *program, const Cancel *cancel) {
    return visit_each(program, cancel, mark_join, NULL);
}
