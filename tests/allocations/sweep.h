// A *scenario* is a series of steps. A *trial* goes through it with one allocation made to fail,
// and a *sweep* makes trials until none is left to fail.
//
// A step that fails must say that memory ran out. Memory then comes back, and the step is repeated
// on the same handles, when it must succeed. After a fault the rest of the trial's steps are
// skipped, so a scenario reads straight through, and deletes what it made with plain calls.
#pragma once

#include "allocations/ration.h"
#include "tensorflow/c/c_api.h"

// A call that reports to `outcome`.
#define STEP(call) STEP_OF_KIND(true, call)
// One that cannot be repeated, as it may have done its work before it failed. That ends the trial.
#define STEP_ONCE(call) STEP_OF_KIND(false, call)
// One that has no status, and gives NULL when there is no memory.
#define STEP_MAKING(pointer) STEP(note_made(pointer))

#define STEP_OF_KIND(repeats, call)                                                                \
    while (step_is_due(repeats, #call))                                                            \
    call

extern TF_Status *outcome;

bool step_is_due(bool repeats, const char *text);
// Sets `outcome` by whether there is a pointer, and says so.
bool note_made(const void *pointer);
// The next step is to fail with this code, when it has the memory to.
void step_expects(TF_Code code);
// The next step may fail with this code after an allocation has, which ends the trial.
void step_tolerates(TF_Code code);

bool trial_is_on(void);
void trial_fault(const char *format, ...) __attribute__((format(printf, 1, 2)));
// These bytes must be the same in each trial as in one where nothing fails.
void trial_observe(const void *data, size_t size);
// No more allocations fail in this trial, unless it restarts the daemon.
void trial_end_shortage(void);
void trial_restart_daemon(void);

typedef struct Sweep {
    const char *name;
    void (*scenario)(const void *context);
    const void *context;
    Side side;
    // 0 to fail every allocation. Otherwise only the first in the test with each stack fails, as
    // told apart by so many frames.
    int depth;
} Sweep;

// Sweeps once with single failures, and once with lasting ones. Faults are printed.
void sweep_run(const Sweep *sweep);

// A checked fixture with a daemon. Its teardown fails the test on a fault or a leak, or if no
// allocation has failed.
void sweep_setup(void);
void sweep_teardown(void);
