#include "base/util.h"
#include "ops/nn/expansion.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

static bool describes(const Instr *instr, const char *type, Convolution *ret) {
    return read_fused_convolution(instr, type, ret) && !instr->has_addend;
}

static Status *copy_attr(Program *program, const Instr *from, const char *name, Instr *to,
                         const char *new_name) {
    const Attr *found = attr_find(&from->attrs, name);
    if (!found)
        return NULL;
    Attr attr = *found;
    attr.name = new_name;
    return attrs_set(&to->attrs, &program->lasting, attr);
}

static Status *join(Program *program, Instr *first, Instr *second) {
    Value *const inputs[EXPANSION_INPUTS] = {
        first->in[FUSED_X],        first->in[FUSED_WEIGHTS], first->in[FUSED_BIAS],
        second->in[FUSED_WEIGHTS], second->in[FUSED_BIAS],
    };
    Value **in = arena_copy(&program->arena, inputs, EXPANSION_INPUTS, sizeof(Value *));
    if (!in)
        return status_no_memory();
    TRY(copy_attr(program, first, FUSED_ACTIVATION, second, EXPANSION_ACTIVATION));
    TRY(copy_attr(program, first, "alpha", second, EXPANSION_ALPHA));
    first->outlook = OUTLOOK_SETTLED;
    second->op = op_find(FUSED_EXPANSION);
    second->in = in;
    second->in_count = EXPANSION_INPUTS;
    return NULL;
}

Status *fuse_expansions(Program *program, const Cancel *cancel) {
    for (size_t i = 0; i < program->instr_count; i++) {
        TRY(cancel_check(cancel));
        Instr *second = program->instrs[i];
        Convolution widening;
        Convolution depthwise;
        if (!describes(second, FUSED_DEPTHWISE_CONV, &depthwise))
            continue;
        const Value *between = second->in[FUSED_X];
        Instr *first = between->producer;
        if (between->use_count == 1 && describes(first, FUSED_CONV, &widening) &&
            first->guard == second->guard && first->loop == second->loop && !first->has_effects &&
            expansion_suits(&widening, &depthwise))
            TRY(join(program, first, second));
    }
    return NULL;
}
