// The planner's passes. Each takes a pruned program, and leaves the next prune to tidy up.
#pragma once

#include "runtime/program.h"

// Applies replacements; drops what is settled or unused, loop-carried values included; and counts
// the uses of what remains.
Status *prune(Program *program);

// Makes constants of the handles of named resources and, if `fold_reads`, of the variables that
// the program only reads.
Status *bind_resources(Program *program, Resources *resources, bool fold_reads);

// Infers shapes from the feeds', folds constants, and decides the branches that constants decide.
Status *propagate(Program *program, const Cancel *cancel);

// UNIMPLEMENTED, naming them all, if ops without a kernel are sure to be needed. If all of them
// are in branches, a run fails in that way once it takes such a branch.
Status *require_kernels(Program *program);

// Folds padding, batch normalisation, bias, a residual sum and the activation into convolutions
// and matrix products that have constant weights.
Status *fuse(Program *program, const Cancel *cancel);

// Joins a fused 1x1 convolution with the depthwise one that follows it (ops/nn/expansion.h).
Status *fuse_expansions(Program *program);

// Whether the program has enough parallel work to repay waking the team.
Status *estimate_work(const Program *program, bool *ret_wants_team);
