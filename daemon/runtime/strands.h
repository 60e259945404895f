// Two neighbouring stretches of a plan that run at once, on two threads of a team
// (passes/overlap_loops.c). Without a team they run in order, and these ops do nothing.
#pragma once

#include "runtime/workspace.h"

// They come in this order, with a strand between each two.
extern const Op fork_op;
extern const Op second_strand_op;
extern const Op join_op;

// Ends each trip of a loop in the first strand, for the second to see.
extern const Op announce_op;
// For a kernel in the second: waits until the first has announced so many trips, or has ended.
Status *strand_await(const Host *host, int64_t trips);

// Runs the strands of the `fork_op` at `*index` if it can, and then moves that to their end.
Status *strands_run(Workspace *workspace, int *index, const Host *host);
