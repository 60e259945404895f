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
    bool takes_one_thread;
    // By value id, and kept from one stretch to the next.
    bool *is_fetched;
    struct Likeness *likenesses;
} Stretch;

// With room for any members. Call stretch_done even after a failure.
Status *stretch_init(Stretch *stretch, Program *program);
void stretch_done(Stretch *stretch);

// Whether something else than the members needs that result of theirs.
bool stretch_gives(const Stretch *stretch, const Value *value);
// How many of its elements that takes, which is fewer if it is only wanted for a total.
int64_t stretch_gives_count(const Stretch *stretch, const Value *value);

Status *outline_stretch(const Stretch *stretch);
// For a stretch whose results a loop reads, an item on each trip from `first_read` on. Each part is
// then computed within the loop, when its first item is due.
Status *outline_into_loop(const Stretch *stretch, const Instr *first_read);
