// A plan: everything about a run that can be decided once. It is immutable, and any number of
// threads run it at once, each with a workspace of its own (runtime/workspace.h).
#pragma once

#include "base/arena.h"
#include "ops/kernel.h"

typedef enum Storage {
    STORAGE_CONSTANT, // in the plan
    STORAGE_ARENA,    // at a fixed offset in the run's arena
    STORAGE_HELD,     // counted memory, from the step that sets it to its last use
} Storage;

// Where a run keeps one value.
typedef struct Slot {
    Tensor tensor; // its dtype, what is known of its shape, and a constant's data
    Storage storage;
    size_t offset;
} Slot;

typedef struct SlotList {
    int *slots;
    int count;
} SlotList;

typedef struct Step {
    const Op *op;
    const char *name;
    const char *type;
    Attrs attrs;
    SlotList in;
    SlotList out;
    int guard;          // the step is skipped if this slot has no data
    bool is_dynamic;    // sized and prepared by each run, since its shapes show only then
    bool holds_outputs; // some output is STORAGE_HELD
    bool is_in_strand;  // so it has one thread, and scratch memory of its own
    size_t scratch_offset;
    Kernel kernel; // prepared, unless it is dynamic
    uint32_t expiring_inputs;
    SlotList releases; // held slots that are last used here

    // Only for a `repeat_op`.
    int loop;               // the index of its loop's first step
    SlotList exit_releases; // held slots that the loop has needed until it ends
} Step;

typedef struct PlanFeed {
    int slot;
    bool reads_in_place; // safe to leave in a client's shared memory
} PlanFeed;

typedef struct PlanFetch {
    const char *name;
    int slot;
    int guard;
} PlanFetch;

typedef struct Plan {
    Object object;
    Arena arena;
    Step *steps;
    Slot *slots;
    PlanFeed *feeds;
    PlanFetch *fetches;
    int step_count;
    int slot_count;
    int feed_count;
    int fetch_count;
    size_t arena_size;
    size_t scratch_size; // the most that any step needs, apart from dynamic ones
    int threads;
    bool takes_turns;   // see runtime/turns.h
    struct Plan *inner; // the first of those that its steps run, which it owns
    struct Plan *next_inner;

    // The session's, which outlive the plan.
    Resources *resources;
    WeightCache *weights;
} Plan;

Status *plan_new(Plan **ret);

Preparation step_preparation(const Plan *plan, const Step *step, const Tensor *const *in,
                             Tensor *const *out);

static inline Plan *plan_ref(Plan *plan) {
    return (Plan *)object_ref((Object *)plan);
}

static inline void plan_unref(Plan *plan) {
    object_unref((Object *)plan);
}

static inline void plan_unrefp(Plan **plan) {
    plan_unref(*plan);
}
