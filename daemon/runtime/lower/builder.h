// Emitting branches, merges and loops, with as few guards as can be proved enough.
#pragma once

#include "base/map.h"
#include "runtime/program.h"

// What a node's output has been lowered to.
typedef struct Operand {
    Value *value;
    Value *guard; // `value` exists whenever this is present
    bool is_ref;  // `value` is the handle of a reference variable
} Operand;

typedef struct Builder {
    Program *program;
    Arena scratch; // what the program does not keep
    Map emitted;   // branches and conjunctions, so that equal guards are one value
} Builder;

void builder_done(Builder *builder);

// Narrows `*guard` to where `other` is present too.
Status *build_both(Builder *builder, Value **guard, Value *other);

// `ways` guards, of which `selector` chooses one whenever `guard` is present.
Status *build_branch(Builder *builder, const char *name, const Op *op, Value *selector,
                     Value *guard, int ways, Value *const **ret_guards);

// The first of `ways` that exists, and its position.
Status *build_merge(Builder *builder, const char *name, const Operand *ways, int count,
                    Operand *ret_value, Operand *ret_index);

// Opens a loop. `carried` arrive as the initial values, and leave as what the body sees.
Status *build_loop(Builder *builder, const char *name, Value *guard, Operand *carried, int count);
// An operand of the open loop, for use after it. Pass it to build_after_loop later.
Status *build_exit(Builder *builder, const char *name, Operand *operand);
// Closes the open loop, which goes round again where `guard` and all of `next` are present.
Status *build_repeat(Builder *builder, Value *guard, const Operand *next, const Instr **ret_loop);
// Gives an exit the guard of its whole loop, if the loop can end in no other way.
void build_after_loop(const Instr *loop, Operand *exit);

Status *build_int32(Builder *builder, int32_t number, Value **ret);
