// The op that takes a batch through a plan of its own, a part at a time. Only the planner makes
// these (passes/split_batches.c).
#pragma once

#include "runtime/plan.h"

#define PARTS_OP "InParts"
#define DUE_PART_OP "DuePart"

// The first axis of every output, and of every input that is cut, is a multiple of the batch.
typedef struct PartsRecipe {
    int64_t batch;
    int64_t part;          // how many items; the last part overlaps the one before, to be as large
    bool takes_one_thread; // each part does, or else all threads share every part
    bool *is_cut;          // by input; every part reads the whole of the others
    Tensor *results;       // what the outputs are like
    int input_count;
    // Its feeds are the inputs, and then a place for each output, which it fills with `give_op`.
    Plan *plan;
    double work; // for one part, as estimate_work counts it
} PartsRecipe;

// Takes a place and a value, and fills the place with as much of the value's end as fits.
extern const Op give_op;

// An op for just this recipe. Both live in `arena`, and the plan need not exist yet.
Status *parts_new(const PartsRecipe *recipe, Arena *arena, const Op **ret);
// The same for a loop that takes an item on each trip. After its inputs, this op takes a
// `blank_op`'s output for each result, and then the trip's number. If a part begins with that item,
// it waits for the first strand to get as far (runtime/strands.h), and computes the part.
Status *parts_new_when_due(const PartsRecipe *recipe, Arena *arena, const Op **ret);

// Whether an input may stay in a client's shared memory. Each part copies what its steps may not
// read there, which would be wasteful of an input that is not cut.
bool parts_take_shared(const Op *op, int input);
