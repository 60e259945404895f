// out = weigh(queries * keys') * values, for a few queries of one head at a time, so that the
// scores never leave the cache. Only the planner makes these.
#pragma once

#include "ops/op.h"

#define ATTENTION_OP "Attention"

// The op's first inputs, and its output. The inputs of `weigh` follow, with the queries standing in
// for the scores.
typedef enum AttentionArray {
    ATTENTION_QUERIES,
    ATTENTION_KEYS,
    ATTENTION_VALUES,
    ATTENTION_INPUTS,
    ATTENTION_OUT = ATTENTION_INPUTS,
    ATTENTION_ARRAYS
} AttentionArray;

typedef struct AttentionAxis {
    int64_t extent;
    int64_t steps[ATTENTION_ARRAYS]; // zero in an array that lacks the axis
} AttentionAxis;

// The scores are [heads..., queries, keys]. No extent is zero.
typedef struct AttentionRecipe {
    int head_rank;
    AttentionAxis heads[MAX_RANK];
    AttentionAxis queries;
    AttentionAxis keys;
    AttentionAxis depth;   // which queries and keys share
    AttentionAxis columns; // which the values give to the output, where they are consecutive
    Shape output;
    const Op *weigh; // one that pointwise_update_rows takes
    int scores_input;
} AttentionRecipe;

// An op for just this recipe, which lives in `arena`.
Status *attention_new(const AttentionRecipe *recipe, Arena *arena, const Op **ret);
