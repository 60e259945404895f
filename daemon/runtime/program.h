// What the planner works on: one flat list of instructions, in the order in which they run.
//
// There are no blocks and no functions. Every instruction has a *guard*, a value that is either
// present or absent, and is skipped when it is absent. A loop is a `loop_op` that defines the
// carried values and a later `repeat_op` that redefines them and jumps back (runtime/flow.h).
#pragma once

#include "base/arena.h"
#include "ops/op.h"
#include "ops/scaling.h"

typedef struct Instr Instr;
typedef struct Value Value;

// What each prune reads comes first, and then a tensor's long shape, to touch few cache lines.
struct Value {
    int id;
    int index;          // among the producer's outputs
    Instr *producer;    // NULL for a feed, and for a constant that no instruction gave
    Value *replacement; // stands for this value from now on

    // As of the last prune, unless a pass keeps them up.
    Instr *last_user; // NULL if it is only fetched
    int use_count;    // counting fetches

    Tensor tensor; // what is known of it; a constant has `data`, and owns a reference to it
    // Of a fused op's weights: what `tensor` is still to be multiplied by, so no pass may read its
    // elements. That is left to the last moment, or a plan would need a copy of all its weights.
    const Scaling *scaling;
};

typedef enum Outlook {
    OUTLOOK_RUNS,
    OUTLOOK_FAILS,   // its shape function objects, which a run reports if it gets that far
    OUTLOOK_SETTLED, // it was folded, or can never run
} Outlook;

struct Instr {
    const Op *op; // NULL if there is no kernel
    const char *name;
    const char *type;
    Attrs attrs;
    Value *guard;
    Value **in;
    Value **out;
    int in_count;
    int out_count;
    bool has_effects;
    bool has_addend; // it is a fused op, and can add its product to FUSED_ADDEND in place
    Outlook outlook;
    Instr *loop;    // the `loop_op` of the innermost loop around it
    Instr *partner; // joins a loop's `loop_op` and `repeat_op`
    int position;   // in the list, as of the last prune
    // Unless 0: its output is so many of its inputs end to end, which can be computed in place.
    int joined_count;
};

typedef struct Fetch {
    const char *name;
    Value *value;
    Value *guard;
} Fetch;

typedef struct Program {
    Arena arena;
    Arena value_arena; // apart, so that a walk through the instructions reads memory densely
    Arena lasting;     // names, attributes and op rows, which the plan takes over
    Instr **instrs;
    size_t instr_count;
    size_t instr_capacity;
    Value **values; // by id; NULL once pruned
    size_t value_count;
    size_t value_capacity;
    bool needs_prune; // something has been added, replaced or settled

    Value *always; // the guard that is always present
    Value *never;  // stands for any guard or value that is never present
    Instr *loop;   // the loop that is being emitted

    Value **feeds;
    Fetch *fetches;
    int feed_count;
    int fetch_count;
    int max_threads; // that its plan may have

    // Those that its instructions run on parts of a batch, and that each have a recipe.
    struct Program *inner;
    struct Program *next_inner;
    struct PartsRecipe *recipe;
} Program;

// Starts from all zeros but `max_threads`. Call program_done even after a failure.
Status *program_init(Program *program);
void program_done(Program *program);

// An empty program that `program` owns.
Status *program_add_inner(Program *program, struct PartsRecipe *recipe, Program **ret);

// A value of unknown shape that nothing produces.
Status *program_value(Program *program, DType dtype, Value **ret);
Status *program_constant(Program *program, const Tensor *tensor, Value **ret);

// Appends a copy of `instr`, of its `in` array too, with `out_count` new outputs of those dtypes.
// `type` defaults to the op's name.
Status *program_emit(Program *program, Instr instr, const DType *out_types, Instr **ret);

// Emits an instruction that the next prune will move to just before `anchor`, after those that were
// put there earlier. It has the anchor's guard, loop and position, and its name by default.
Status *program_insert(Program *program, const Instr *anchor, Instr instr, const DType *out_types,
                       Instr **ret);

static inline void program_replace(Program *program, Value *value, Value *replacement) {
    value->replacement = replacement;
    program->needs_prune = true;
}

static inline void program_settle(Program *program, Instr *instr) {
    instr->outlook = OUTLOOK_SETTLED;
    program->needs_prune = true;
}

// The instruction at `position`, for a walk that moves by `step`. Starts to fetch what comes later.
Instr *program_walk(const Program *program, size_t position, int step);

static inline Value *value_resolve(Value *value) {
    while (value->replacement)
        value = value->replacement;
    return value;
}

static inline bool value_is_constant(const Value *value) {
    return value->tensor.data != NULL;
}

// Whether the instruction's op has any of these flags.
static inline bool instr_is(const Instr *instr, unsigned flags) {
    return instr->op && (instr->op->flags & flags);
}

// An instruction's inputs and outputs in the form that an op takes them. Reused from one
// instruction to the next.
typedef struct Operands {
    const Tensor **in;
    Tensor **out;
    size_t in_capacity;
    size_t out_capacity;
} Operands;

Status *operands_gather(Operands *operands, const Instr *instr);
void operands_done(Operands *operands);
