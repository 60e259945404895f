// Splitting a kernel's loop across the threads that its run holds.
#pragma once

#include <stdint.h>

#include "base/cancel.h"

typedef void ParallelBody(void *context, int64_t begin, int64_t end);

// Covers [0, count) with disjoint ranges and returns when all are done. `item_cost` is roughly
// the arithmetic operations or elements moved per item: small loops stay on the calling thread,
// and so does a loop within a shared one. A thread may get several ranges, in any order.
void parallel_for(int64_t count, int64_t item_cost, ParallelBody *body, void *context);

// The same, with a look at `cancel` every few milliseconds.
Status *parallel_for_cancellable(const Cancel *cancel, int64_t count, double item_cost,
                                 ParallelBody *body, void *context);

// Within a ParallelBody: which thread this is, below the parallel_threads() of the loop's caller.
int parallel_thread_index(void);

// How many threads loops and oneDNN may use when called from this thread. Only the thread that
// leads the team runs anything with more than one.
int parallel_threads(void);
void parallel_set_threads(int threads);

// Comes before each use of OpenMP that does not go through this file, such as oneDNN's.
void parallel_hand_to_openmp(void);
