// One forward walk works out each value's shape, its contents or its replacement. A loop is first
// assumed to keep the shapes that it starts with, and is walked again whenever that proves wrong,
// so a visit only records what it finds, and forgets what the visit before it found.
#include "base/util.h"
#include "ops/evaluate.h"
#include "ops/kernel.h"
#include "runtime/flow.h"
#include "runtime/passes/item_shapes.h"
#include "runtime/passes/passes.h"

// A constant that is far larger than what it is made from is better made in each run's arena.
#define FOLD_FREELY_BYTES ((size_t)4 << 20)
#define FOLD_GROWTH 8
// Real loops settle in a few. One that passes a shape along its carried values, one on each walk,
// would take quadratic time.
#define MAX_LOOP_WALKS 32

typedef struct Propagation {
    Program *program;
    Host host;
    Operands operands;
    int *walks; // of each loop so far, by its position
} Propagation;

static void propagation_done(Propagation *propagation) {
    operands_done(&propagation->operands);
    free(propagation->walks);
}

static const Shape *input_shape(const Instr *instr, int index) {
    return &value_resolve(instr->in[index])->tensor.shape;
}

static void forget(Instr *instr) {
    instr->outlook = OUTLOOK_RUNS;
    for (int i = 0; i < instr->out_count; i++) {
        instr->out[i]->replacement = NULL;
        tensor_done(&instr->out[i]->tensor);
    }
}

static void settle_as_never(const Program *program, Instr *instr) {
    instr->outlook = OUTLOOK_SETTLED;
    for (int i = 0; i < instr->out_count; i++)
        instr->out[i]->replacement = program->never;
}

static bool never_runs(const Program *program, const Instr *instr) {
    for (int i = 0; i < instr->in_count; i++)
        if (value_resolve(instr->in[i]) == program->never)
            return true;
    return value_resolve(instr->guard) == program->never;
}

static Status *visit_merge(Program *program, Instr *merge) {
    int ways = merge->in_count / 2;
    int possible = 0;
    int chosen = 0;
    Shape *shape = &merge->out[MERGE_VALUE]->tensor.shape;
    for (int way = 0; way < ways; way++) {
        if (value_resolve(merge->in[way]) == program->never ||
            value_resolve(merge->in[ways + way]) == program->never)
            continue;
        *shape =
            possible++ ? shape_common(shape, input_shape(merge, way)) : *input_shape(merge, way);
        chosen = way;
    }
    Tensor *index = &merge->out[MERGE_INDEX]->tensor;
    index->shape = shape_scalar();
    if (possible == 0)
        settle_as_never(program, merge);
    if (possible != 1)
        return NULL;
    merge->outlook = OUTLOOK_SETTLED;
    merge->out[MERGE_VALUE]->replacement = value_resolve(merge->in[chosen]);
    merge->out[MERGE_GUARD]->replacement = value_resolve(merge->in[ways + chosen]);
    return tensor_clone(&(Tensor){.dtype = DT_INT32, .data = &chosen}, index);
}

static void visit_both(const Program *program, Instr *both) {
    Value *a = value_resolve(both->guard);
    Value *b = value_resolve(both->in[0]);
    if (a == program->always || b == program->always || a == b) {
        both->outlook = OUTLOOK_SETTLED;
        both->out[0]->replacement = a == program->always ? b : a;
    }
}

// Widens the shapes of a loop's carried values to admit the inputs of `source`. True if any
// changed.
static bool widen_carried(Instr *loop, const Instr *source) {
    bool changed = false;
    for (int i = 0; i < loop->out_count; i++) {
        Shape *carried = &loop->out[i]->tensor.shape;
        Shape common = shape_common(carried, input_shape(source, i));
        changed = changed || !shape_equal(carried, &common);
        *carried = common;
    }
    return changed;
}

static void visit_loop(Propagation *propagation, Instr *loop) {
    // An inner loop keeps what it has learnt, or nested loops would take exponential time.
    if (propagation->walks[loop->position] == 0) {
        for (int i = 0; i < loop->out_count; i++)
            loop->out[i]->tensor.shape = *input_shape(loop, i);
        propagation->walks[loop->position] = 1;
    }
    widen_carried(loop, loop);
}

// Returns the position of the loop's body.
static size_t walk_again(Propagation *propagation, Instr *loop) {
    if (++propagation->walks[loop->position] >= MAX_LOOP_WALKS)
        for (int i = 0; i < loop->out_count; i++)
            loop->out[i]->tensor.shape = shape_unknown();
    return (size_t)loop->position + 1;
}

static bool can_fold(const Instr *instr, const Operands *operands) {
    if (instr_is(instr, OP_READS_STATE | OP_WRITES_STATE))
        return false;
    size_t allowance = FOLD_FREELY_BYTES;
    for (int i = 0; i < instr->in_count; i++) {
        const Tensor *input = operands->in[i];
        if (input->data)
            allowance += FOLD_GROWTH * tensor_bytes(input);
        else if (!instr_is(instr, OP_SHAPES_ONLY) || !shape_is_known(&input->shape) ||
                 input->dtype == DT_VARIANT)
            return false;
    }
    for (int i = 0; i < instr->out_count; i++) {
        const Tensor *output = operands->out[i];
        if (shape_is_known(&output->shape) &&
            (tensor_count(output) == UNKNOWN ||
             (double)tensor_count(output) * (double)dtype_size(output->dtype) > (double)allowance))
            return false;
    }
    return true;
}

// An error belongs to the run that reaches the instruction, and none may.
static void defer_error(Instr *instr, Status *error) {
    status_free(error);
    instr->outlook = OUTLOOK_FAILS;
    for (int i = 0; i < instr->out_count; i++)
        instr->out[i]->tensor.shape = shape_unknown();
}

static void replace_branch_guards(const Program *program, Instr *branch) {
    for (int i = 0; i < branch->out_count; i++) {
        Value *guard = branch->out[i];
        guard->replacement = guard->tensor.data ? value_resolve(branch->guard) : program->never;
        tensor_done(&guard->tensor);
    }
}

static Status *visit_op(Propagation *propagation, Instr *instr) {
    Operands *operands = &propagation->operands;
    TRY(operands_gather(operands, instr));
    Status *error = op_infer(instr->op, &instr->attrs, operands->in, instr->in_count, operands->out,
                             instr->out_count);
    if (!error && can_fold(instr, operands)) {
        error = op_evaluate(instr->op, instr->name, &instr->attrs, operands->in, instr->in_count,
                            operands->out, instr->out_count, NULL, &propagation->host);
        instr->outlook = OUTLOOK_SETTLED;
    }
    if (error)
        defer_error(instr, error);
    else if (instr->outlook == OUTLOOK_SETTLED && op_is_branch(instr->op))
        replace_branch_guards(propagation->program, instr);
    else if (instr->outlook == OUTLOOK_RUNS)
        refine_item_shape(instr);
    return NULL;
}

// Sets `*position` to the instruction to visit next.
static Status *visit(Propagation *propagation, size_t *position) {
    Program *program = propagation->program;
    Instr *instr = program_walk(program, (*position)++, 1);
    forget(instr);
    if (instr->op == &merge_op)
        return visit_merge(program, instr);
    if (never_runs(program, instr))
        settle_as_never(program, instr);
    else if (instr->op == &both_op)
        visit_both(program, instr);
    else if (instr->op == &loop_op)
        visit_loop(propagation, instr);
    else if (instr->op == &exit_op)
        instr->out[0]->tensor.shape = *input_shape(instr, 0);
    else if (instr->op == &repeat_op && widen_carried(instr->partner, instr))
        *position = walk_again(propagation, instr->partner);
    else if (instr->op && instr->op != &repeat_op)
        return visit_op(propagation, instr);
    return NULL;
}

// A shape function also reads attributes, and mostly a constant in last place.
static void prefetch_details(const Instr *instr) {
    for (int i = 0; i < instr->attrs.count && i < LOOKAHEAD; i++)
        prefetch(instr->attrs.items[i].ints, 1);
    if (instr->in_count > 0)
        prefetch(instr->in[instr->in_count - 1]->tensor.data, 1);
}

Status *propagate(Program *program, const Cancel *cancel) {
    CLEANUP(propagation_done)
    Propagation propagation = {
        .program = program,
        .host = {.cancel = cancel},
        .walks = calloc(program->instr_count + 1, sizeof(int)),
    };
    if (!propagation.walks)
        return status_no_memory();
    program->needs_prune = true;
    for (size_t position = 0; position < program->instr_count;) {
        if (position + LOOKAHEAD < program->instr_count) {
            prefetch(program->instrs[position + LOOKAHEAD]->attrs.items, 2);
            prefetch_details(program->instrs[position + LOOKAHEAD / 2]);
        }
        TRY(visit(&propagation, &position));
        TRY(cancel_check(cancel));
    }
    return NULL;
}
