#include "runtime/program.h"

#include "base/util.h"
#include "runtime/flow.h"

enum {
    PREFETCHED_INPUTS = 3,
    VALUE_LINES = 3, // as far as the first few dimensions
};

Status *program_init(Program *program) {
    TRY(program_value(program, DT_BOOL, &program->always));
    TRY(program_value(program, DT_BOOL, &program->never));
    guard_set(&program->always->tensor);
    return NULL;
}

Status *program_add_inner(Program *program, struct PartsRecipe *recipe, Program **ret) {
    Program inner = {
        .max_threads = program->max_threads, .next_inner = program->inner, .recipe = recipe};
    *ret = arena_copy(&program->arena, &inner, 1, sizeof inner);
    if (!*ret)
        return status_no_memory();
    program->inner = *ret;
    return program_init(*ret);
}

void program_done(Program *program) {
    for (Program *inner = program->inner; inner; inner = inner->next_inner)
        program_done(inner);
    for (size_t i = 0; i < program->value_count; i++)
        if (program->values[i])
            tensor_done(&program->values[i]->tensor);
    free(program->values);
    free(program->instrs);
    arena_done(&program->arena);
    arena_done(&program->value_arena);
    arena_done(&program->lasting);
}

Status *program_value(Program *program, DType dtype, Value **ret) {
    Value *value = arena_alloc(&program->value_arena, 1, sizeof *value);
    if (!value || !array_reserve(&program->values, &program->value_capacity,
                                 program->value_count + 1, sizeof(Value *)))
        return status_no_memory();
    value->id = (int)program->value_count;
    value->tensor.dtype = dtype;
    value->tensor.shape.rank = UNKNOWN;
    program->values[program->value_count++] = value;
    program->needs_prune = true;
    *ret = value;
    return NULL;
}

Status *program_constant(Program *program, const Tensor *tensor, Value **ret) {
    Value *value = NULL;
    TRY(program_value(program, tensor->dtype, &value));
    TRY(tensor_share(tensor, &value->tensor));
    *ret = value;
    return NULL;
}

Status *program_emit(Program *program, Instr instr, const DType *out_types, Instr **ret) {
    Instr *added = arena_alloc(&program->arena, 1, sizeof *added);
    instr.in = arena_copy(&program->arena, instr.in, (size_t)instr.in_count, sizeof(Value *));
    instr.out = arena_alloc(&program->arena, (size_t)instr.out_count, sizeof(Value *));
    instr.type = instr.type ? instr.type : instr.op->name;
    instr.loop = program->loop;
    instr.position = (int)program->instr_count;
    if (!instr.in || !instr.out || !added ||
        !array_reserve(&program->instrs, &program->instr_capacity, program->instr_count + 1,
                       sizeof(Instr *)))
        return status_no_memory();
    *added = instr;
    for (int i = 0; i < added->out_count; i++) {
        TRY(program_value(program, out_types[i], &added->out[i]));
        added->out[i]->producer = added;
        added->out[i]->index = i;
    }
    program->instrs[program->instr_count++] = added;
    program->needs_prune = true;
    *ret = added;
    return NULL;
}

Status *program_insert(Program *program, const Instr *anchor, Instr instr, const DType *out_types,
                       Instr **ret) {
    instr.name = instr.name ? instr.name : anchor->name;
    instr.guard = anchor->guard;
    TRY(program_emit(program, instr, out_types, ret));
    (*ret)->loop = anchor->loop;
    (*ret)->position = anchor->position;
    return NULL;
}

Instr *program_walk(const Program *program, size_t position, int step) {
    size_t soon = position + (size_t)(step * LOOKAHEAD), later = soon + (size_t)(step * LOOKAHEAD);
    if (later < program->instr_count) {
        prefetch(program->instrs[later], 3); // and the arrays that follow it
        const Instr *instr = program->instrs[soon];
        for (int k = 0; k < instr->in_count && k < PREFETCHED_INPUTS; k++)
            prefetch(instr->in[k], VALUE_LINES);
        if (instr->out_count > 0)
            prefetch(instr->out[0], VALUE_LINES);
    }
    return program->instrs[position];
}

Status *operands_gather(Operands *operands, const Instr *instr) {
    if (!array_reserve(&operands->in, &operands->in_capacity, (size_t)instr->in_count + 1,
                       sizeof(Tensor *)) ||
        !array_reserve(&operands->out, &operands->out_capacity, (size_t)instr->out_count + 1,
                       sizeof(Tensor *)))
        return status_no_memory();
    for (int i = 0; i < instr->in_count; i++)
        operands->in[i] = &value_resolve(instr->in[i])->tensor;
    for (int i = 0; i < instr->out_count; i++)
        operands->out[i] = &instr->out[i]->tensor;
    return NULL;
}

void operands_done(Operands *operands) {
    free(operands->in);
    free(operands->out);
}
