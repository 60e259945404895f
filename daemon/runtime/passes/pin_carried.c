#include "base/util.h"
#include "runtime/flow.h"
#include "runtime/loop_ops.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

// The value whose memory this one may share.
static const Value *viewed_by(const Value *value) {
    while (value->producer && instr_is(value->producer, OP_VIEW))
        value = value->producer->in[0];
    return value;
}

// Only a value that a kernel has just computed is worth copying. One that is handed on, out of a
// branch or a variable or another carried value, costs nothing as it is.
static bool is_worth_pinning(const Instr *loop, int index) {
    const Tensor *carried = &loop->out[index]->tensor;
    const Instr *producer = viewed_by(loop->partner->in[index])->producer;
    size_t bytes = 0;
    Status *unfit = tensor_measure(carried->dtype, &carried->shape, &bytes);
    status_free(unfit);
    return !unfit && dtype_is_plain(carried->dtype) && producer && producer->loop == loop &&
           !instr_is(producer, OP_SETS_OUTPUTS);
}

// `is_exposed` is by value id.
static Status *pin_loop(Program *program, const Instr *loop, const bool *is_exposed) {
    size_t count = (size_t)loop->out_count;
    AUTO_FREE Value **in = calloc(2 * count + 1, sizeof(Value *));
    if (!in)
        return status_no_memory();
    int pinned = 0;
    for (int i = 0; i < loop->out_count; i++) {
        if (is_exposed[loop->out[i]->id] || !is_worth_pinning(loop, i))
            continue;
        Instr cell = {&cell_op, .in = &loop->in[i], .in_count = 1};
        TRY(insert_instr(program, loop, cell, loop->out[i]->tensor.dtype, &in[pinned]));
        program_replace(program, loop->out[i], in[pinned]);
        in[count + (size_t)pinned++] = loop->partner->in[i];
    }
    if (pinned == 0)
        return NULL;
    memmove(in + pinned, in + count, (size_t)pinned * sizeof(Value *));
    Instr carry = {&carry_op, .in = in, .in_count = 2 * pinned, .has_effects = true};
    return program_insert(program, loop->partner, carry, NULL, &(Instr *){NULL});
}

// A fetched value is not in the arena, and a `repeat_op` would read one after it is overwritten.
static void find_exposed(const Program *program, bool *is_exposed) {
    for (int i = 0; i < program->fetch_count; i++)
        is_exposed[program->fetches[i].value->id] = true;
    for (size_t i = 0; i < program->instr_count; i++) {
        const Instr *instr = program->instrs[i];
        for (int k = 0; instr->op == &repeat_op && k < instr->in_count; k++)
            is_exposed[viewed_by(instr->in[k])->id] = true;
    }
}

Status *pin_carried(Program *program, const Cancel *cancel) {
    AUTO_FREE bool *is_exposed = calloc(program->value_count, sizeof *is_exposed);
    if (!is_exposed)
        return status_no_memory();
    find_exposed(program, is_exposed);
    for (size_t i = 0, count = program->instr_count; i < count; i++) {
        const Instr *instr = program->instrs[i];
        if (instr->op == &loop_op && instr->partner)
            TRY(pin_loop(program, instr, is_exposed));
        TRY(cancel_check(cancel));
    }
    return NULL;
}
