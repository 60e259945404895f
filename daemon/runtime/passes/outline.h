// Moving instructions that keep the items of a batch apart into a program of their own, which one
// instruction then runs on each part of the batch (runtime/parts.h).
#pragma once

#include "runtime/program.h"

typedef struct Stretch {
    Program *program;
    Instr **members; // in order; nothing between them reads their results
    int count;
    int64_t batch;
    int64_t part;
    bool is_spread;
    // By value id, and kept from one stretch to the next.
    const bool *is_fetched;
    struct Likeness *likenesses;
} Stretch;

// What stands for a value in the inner program.
typedef struct Likeness {
    const Program *inner; // the rest is of no other
    Value *cut;
    Value *whole;
} Likeness;

// Whether something else than the members needs that result of theirs.
bool stretch_gives(const Stretch *stretch, const Value *value);
// How many of its elements that takes, which is fewer if it is only wanted for a total.
int64_t stretch_gives_count(const Stretch *stretch, const Value *value);

Status *outline_stretch(const Stretch *stretch);
