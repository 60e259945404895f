// An element-wise op starts a new row wherever an operand stops being broadcast. Group
// normalisation has one value for every few channels, and so rows of those few. Once that small
// operand is broadcast along the last axis, a row is a whole pixel.
#include "base/util.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

enum {
    MAX_SHORT_ROW = 32,
    MIN_REUSE = 16, // of each element that is broadcast beforehand
};

static bool breaks_rows(const Shape *operand, const Shape *output) {
    if (operand->rank < 2 || shape_dim(operand, -1) != 1 || shape_dim(operand, -2) == 1)
        return false;
    int64_t row = shape_dim(output, -1);
    return row > 1 && row <= MAX_SHORT_ROW &&
           shape_count(operand) <= shape_count(output) / row / MIN_REUSE;
}

static Status *visit(void *context, Instr *instr) {
    Program *program = context;
    if (instr->in_count != 2 || !is_pure(instr) || !is_elementwise(instr) ||
        !is_float(instr->in[0]))
        return NULL;
    const Shape *output = shape_of(instr->out[0]);
    for (int i = 0; i < 2; i++) {
        Shape wider = *shape_of(instr->in[i]);
        if (shape_count(output) <= 0 || !shape_equal(shape_of(instr->in[!i]), output) ||
            !shape_is_known(&wider) || !breaks_rows(&wider, output))
            continue;
        wider.dims[wider.rank - 1] = shape_dim(output, -1);
        Value *in[] = {instr->in[0], instr->in[1]}, *sizes = NULL;
        TRY(constant_ints(program, wider.dims, wider.rank, &sizes));
        TRY(insert_op(program, instr, "BroadcastTo", in[i], sizes, &in[i]));
        Instr copy = *instr, *inserted = NULL;
        copy.in = in;
        TRY(insert_copy(program, instr, copy, &inserted));
        program_replace(program, instr->out[0], inserted->out[0]);
    }
    return NULL;
}

Status *lengthen_rows(Program *program, const Cancel *cancel) {
    return visit_each(program, cancel, visit, program);
}
