// Deciding where each of a program's values lives, and until when.
#pragma once

#include "runtime/plan.h"
#include "runtime/program.h"

// Times count two for each instruction: one while it runs, and one just after. The second is when
// a loop, having ended, lets go of what every trip needed.
static inline int time_during(const Instr *instr) {
    return 2 * instr->position;
}

static inline int time_after(const Instr *instr) {
    return 2 * instr->position + 1;
}

enum {
    TIME_START = -1,
    TIME_END = INT32_MAX,
};

typedef struct Placement {
    Storage storage;
    int last_use; // a time
    size_t offset;
    bool needs_private; // may steer an address, or outlive the run: not for shared memory
    bool is_ready;      // a view, or a join of parts, that is in its place with nothing to do
} Placement;

// `placements` is by value id. The program is pruned.
Status *place_values(const Program *program, Placement *placements, size_t *ret_arena_size);

// Whether the instruction's shapes are known well enough to prepare its kernel once.
bool instr_is_static(const Instr *instr);

// Whether its output's placement has made it needless.
static inline bool instr_is_elided(const Instr *instr, const Placement *placements) {
    return instr->out_count > 0 && placements[instr->out[0]->id].is_ready;
}
