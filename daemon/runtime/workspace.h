// What one run of a plan writes: its values, and each step's private state. A workspace is kept for
// later runs of the same plan, and used by one thread at a time.
#pragma once

#include "runtime/plan.h"

// A dynamic step's kernel, as prepared for some shapes that it has met.
typedef struct Specialization {
    Kernel kernel;
    Tensor *operands; // the inputs and then the outputs, with data only for constants
    const Tensor **in;
    Tensor **out;
    void *local; // while another is in use
    struct Specialization *older;
} Specialization;

typedef struct StepState {
    Call call;
    const Tensor *guard;
    bool is_plain; // there is nothing to it but the call, so a run need not read the Step
    void *local;
    Specialization *specialization; // the latest; NULL unless the step is dynamic
} StepState;

typedef struct Workspace {
    Plan *plan;
    Arena arena;
    Tensor *values; // by slot
    StepState *steps;
    SlotList held;           // every slot that is STORAGE_HELD
    char *memory;            // what the values in the arena point into
    Buffer *dynamic_scratch; // grows to the most that a dynamic step has needed
    atomic_bool *written;    // unless NULL, set before a step writes state, for other runs to see
    struct Workspace *next;  // for whoever keeps it between runs
} Workspace;

// Keeps a reference to `plan`.
Status *workspace_new(Plan *plan, Workspace **ret);
void workspace_free(Workspace *workspace);

// How many bytes a run of the plan borrows, for its arena and its kernels' scratch.
size_t workspace_memory_size(const Plan *plan);
void workspace_bind_memory(Workspace *workspace, char *memory);

// Sizes a dynamic step's outputs from its inputs as they now are, and readies its `call`.
Status *workspace_specialize(Workspace *workspace, int step_index);
