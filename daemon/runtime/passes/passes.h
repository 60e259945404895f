// The planner's passes. Each takes a pruned program, and leaves the next prune to tidy up.
#pragma once

#include "runtime/program.h"

// Places what was inserted; applies replacements; drops what is settled or unused, loop-carried
// values included; and counts the uses of what remains. Does nothing unless `needs_prune`.
Status *prune(Program *program);

// Makes constants of the handles of named resources and, if `fold_reads`, of the variables that
// the program only reads.
Status *bind_resources(Program *program, Resources *resources, bool fold_reads);

// Infers shapes from the feeds', folds constants, and decides the branches that constants decide.
Status *propagate(Program *program, const Cancel *cancel);

// UNIMPLEMENTED, naming them all, if ops without a kernel are sure to be needed. If all of them
// are in branches, a run fails in that way once it takes such a branch.
Status *require_kernels(Program *program);

// The rest only make a program faster, and any of them can be left out. One that adds nothing, and
// calls neither program_replace nor program_settle, must leave all inputs as they were.

// Removes ops that move nothing, joins reshapes and transposes, and merges a loop's equal counters.
Status *simplify(Program *program, const Cancel *cancel);

// Gives convolutions that have their channels first, and the layers among them, their channels
// last.
Status *put_channels_last(Program *program, const Cancel *cancel);

// Computes once what the program computes several times.
Status *share_results(Program *program, const Cancel *cancel);

// Turns the lists and arrays through which loops read and write tensors into rows of those tensors.
Status *index_rows(Program *program, const Cancel *cancel);

// Moves out of a loop what is the same on every trip, and does for all rows at once what each trip
// does to its own.
Status *hoist(Program *program, const Cancel *cancel);

// Makes one op of GELU, swish and hard swish, however they are spelt, and of a PReLU by Select.
Status *find_activations(Program *program, const Cancel *cancel);

// Makes a MatMul of an Einsum with weights, and an Einsum of a product among transposes.
Status *rewrite_products(Program *program, const Cancel *cancel);

// Makes a dilated convolution of a plain one between SpaceToBatchND and BatchToSpaceND.
Status *restore_dilation(Program *program, const Cancel *cancel);

// Changes the order of axes in which the ops between transposes work, so that those cancel.
Status *cancel_transposes(Program *program, const Cancel *cancel);

// Folds padding, batch normalisation, bias, a residual sum and the activation into convolutions
// and matrix products that have constant weights.
Status *fuse(Program *program, const Cancel *cancel);

// Folds zero padding into the pool after it.
Status *pad_pools(Program *program, const Cancel *cancel);

// Moves the stride of 1x1 convolutions into the fused convolution whose result only they read.
Status *stride_early(Program *program, const Cancel *cancel);

// Joins a fused depthwise convolution with the convolutions around it (ops/nn/expansion.h).
Status *fuse_expansions(Program *program, const Cancel *cancel);

// Broadcasts a small operand beforehand, if it would break an element-wise op into short rows.
Status *lengthen_rows(Program *program, const Cancel *cancel);

// Takes a large batch through neighbouring layers a few items at a time (runtime/parts.h).
Status *split_batches(Program *program, const Cancel *cancel);

// Makes one op of neighbouring element-wise ops, with the slices that they read and the sums, means
// and softmaxes along their last axis.
Status *fuse_pointwise(Program *program, const Cancel *cancel);

// Makes one op of two products and the pointwise op between them, so that the scores of an
// attention layer stay in the cache.
Status *fuse_attention(Program *program, const Cancel *cancel);

// Marks the stacks and concatenations whose parts lie end to end, for runtime/storage.h.
Status *join_in_place(Program *program, const Cancel *cancel);

// Gives two neighbouring loops a thread each (runtime/strands.h).
Status *overlap_loops(Program *program, const Cancel *cancel);

// Gives a loop's carried values a place in the arena, which each trip overwrites. Such values
// change behind their readers' backs, so this pass is the last.
Status *pin_carried(Program *program, const Cancel *cancel);
