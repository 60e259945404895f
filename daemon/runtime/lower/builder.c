#include "runtime/lower/builder.h"

#include "base/util.h"
#include "runtime/flow.h"

void builder_done(Builder *builder) {
    map_done(&builder->emitted);
    arena_done(&builder->scratch);
}

typedef struct GuardKey {
    const Op *op;
    Value *input;
    Value *guard;
    intptr_t outputs; // as wide as the rest, so that the key has no padding
} GuardKey;

static Status *emit_guards(Builder *builder, const char *name, GuardKey key, Instr **ret) {
    Instr *instr = map_get(&builder->emitted, &key, sizeof key);
    if (!instr) {
        Arena *arena = &builder->scratch;
        const GuardKey *kept_key = arena_copy(arena, &key, 1, sizeof key);
        DType *types = arena_alloc(arena, (size_t)key.outputs, sizeof *types);
        if (!kept_key || !types || !map_reserve(&builder->emitted, 1))
            return status_no_memory();
        for (int i = 0; i < key.outputs; i++)
            types[i] = DT_BOOL;
        Instr wanted = {.op = key.op,
                        .name = name,
                        .guard = key.guard,
                        .in = &key.input,
                        .in_count = 1,
                        .out_count = (int)key.outputs};
        TRY(program_emit(builder->program, wanted, types, &instr));
        map_put(&builder->emitted, kept_key, sizeof key, instr);
    }
    *ret = instr;
    return NULL;
}

// True if `weaker` is surely present wherever `guard` is. It may miss, and gives up on long chains.
static bool implies(const Value *guard, const Value *weaker) {
    for (int depth = 0; depth < 256 && guard != weaker; depth++) {
        const Instr *producer = guard->producer;
        if (!producer)
            return false;
        if (producer->op == &both_op && producer->in[0] == weaker)
            return true;
        guard = producer->guard;
    }
    return guard == weaker;
}

Status *build_both(Builder *builder, Value **guard, Value *other) {
    Value *always = builder->program->always;
    if (other == always || implies(*guard, other))
        return NULL;
    if (*guard == always || implies(other, *guard)) {
        *guard = other;
        return NULL;
    }
    Instr *both = NULL;
    TRY(emit_guards(builder, "", (GuardKey){&both_op, other, *guard, 1}, &both));
    *guard = both->out[0];
    return NULL;
}

Status *build_branch(Builder *builder, const char *name, const Op *op, Value *selector,
                     Value *guard, int ways, Value *const **ret_guards) {
    Instr *branch = NULL;
    TRY(emit_guards(builder, name, (GuardKey){op, selector, guard, ways}, &branch));
    *ret_guards = branch->out;
    return NULL;
}

// If `ways` are all the ways of one branch, the guard of that branch: one of them exists exactly
// when it is present.
static Value *guard_of_any(const Operand *ways, int count) {
    const Instr *branch = ways[0].guard->producer;
    if (!branch || !op_is_branch(branch->op) || branch->out_count != count)
        return NULL;
    bool in_order = true;
    bool reversed = true;
    for (int i = 0; i < count; i++) {
        in_order = in_order && ways[i].guard == branch->out[i];
        reversed = reversed && ways[i].guard == branch->out[count - 1 - i];
    }
    return in_order || reversed ? branch->guard : NULL;
}

Status *build_merge(Builder *builder, const char *name, const Operand *ways, int count,
                    Operand *ret_value, Operand *ret_index) {
    Program *program = builder->program;
    Value **in = arena_alloc(&builder->scratch, 2 * (size_t)count, sizeof(Value *));
    if (!in)
        return status_no_memory();
    bool all_alike = true;
    for (int i = 0; i < count; i++) {
        in[i] = value_resolve(ways[i].value);
        in[count + i] = ways[i].guard;
        all_alike = all_alike && in[i] == in[0];
    }
    const DType types[] = {
        [MERGE_VALUE] = in[0]->tensor.dtype, [MERGE_INDEX] = DT_INT32, [MERGE_GUARD] = DT_BOOL};
    Instr wanted = {.op = &merge_op,
                    .name = name,
                    .guard = program->always,
                    .in = in,
                    .in_count = 2 * count,
                    .out_count = MERGE_OUTPUT_COUNT};
    Instr *merge = NULL;
    TRY(program_emit(program, wanted, types, &merge));

    Value *guard = guard_of_any(ways, count);
    guard = guard ? guard : merge->out[MERGE_GUARD];
    *ret_value = (Operand){all_alike ? in[0] : merge->out[MERGE_VALUE], guard, ways[0].is_ref};
    *ret_index = (Operand){merge->out[MERGE_INDEX], guard};
    return NULL;
}

// An instruction whose outputs are its inputs.
static Status *emit_forward(Builder *builder, const Op *op, const char *name, Value *guard,
                            const Operand *operands, int count, Instr **ret) {
    Value **in = arena_alloc(&builder->scratch, (size_t)count, sizeof(Value *));
    DType *types = arena_alloc(&builder->scratch, (size_t)count, sizeof *types);
    if (!in || !types)
        return status_no_memory();
    for (int i = 0; i < count; i++) {
        in[i] = operands[i].value;
        types[i] = in[i]->tensor.dtype;
    }
    Instr wanted = {
        .op = op, .name = name, .guard = guard, .in = in, .in_count = count, .out_count = count};
    return program_emit(builder->program, wanted, types, ret);
}

Status *build_loop(Builder *builder, const char *name, Value *guard, Operand *carried, int count) {
    for (int i = 0; i < count; i++)
        TRY(build_both(builder, &guard, carried[i].guard));
    Instr *loop = NULL;
    TRY(emit_forward(builder, &loop_op, name, guard, carried, count, &loop));
    for (int i = 0; i < count; i++)
        carried[i] = (Operand){loop->out[i], guard, carried[i].is_ref};
    builder->program->loop = loop;
    return NULL;
}

Status *build_exit(Builder *builder, const char *name, Operand *operand) {
    Instr *exit = NULL;
    TRY(emit_forward(builder, &exit_op, name, operand->guard, operand, 1, &exit));
    operand->value = exit->out[0];
    return NULL;
}

Status *build_repeat(Builder *builder, Value *guard, const Operand *next, const Instr **ret_loop) {
    Program *program = builder->program;
    Instr *loop = program->loop;
    TRY(build_both(builder, &guard, loop->guard));
    for (int i = 0; i < loop->out_count; i++) {
        if (next[i].value->tensor.dtype != loop->out[i]->tensor.dtype)
            return status_invalid("value %d of loop '%s' changes its type", i, loop->name);
        TRY(build_both(builder, &guard, next[i].guard));
        // What never changes need not be carried, and may turn out to be a constant.
        if (value_resolve(next[i].value) == loop->out[i])
            loop->out[i]->replacement = loop->in[i];
    }
    TRY(emit_forward(builder, &repeat_op, loop->name, guard, next, loop->out_count,
                     &loop->partner));
    loop->partner->partner = loop;
    program->loop = loop->loop;
    *ret_loop = loop;
    return NULL;
}

void build_after_loop(const Instr *loop, Operand *exit) {
    const Operand ways[] = {*exit, {.guard = loop->partner->guard}};
    if (guard_of_any(ways, 2) == loop->guard)
        exit->guard = loop->guard;
    // A value that is not carried is still there when the loop has ended.
    Value *source = value_resolve(exit->value->producer->in[0]);
    if (source->producer != loop)
        exit->value = source;
}

Status *build_int32(Builder *builder, int32_t number, Value **ret) {
    return program_constant(builder->program, &(Tensor){.dtype = DT_INT32, .data = &number}, ret);
}
