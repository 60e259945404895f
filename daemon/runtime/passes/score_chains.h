// The instructions that fuse_attention is likely to join, for the passes that come before it: a
// product of varying operands, what weighs its scores, and the product that reads those.
#pragma once

#include "runtime/program.h"

// Both are NULL for an instruction that is in no chain.
typedef struct ScoreLink {
    const Instr *previous;
    const Instr *next;
} ScoreLink;

// `links` is by position, and starts as zeros.
void find_score_chains(const Program *program, ScoreLink *links);
