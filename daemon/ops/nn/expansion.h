// A convolution that widens an image, the depthwise one after it and perhaps a 1x1 *projection*
// that narrows it again, as one op. Mobile networks are made of such blocks, and the wide images
// then never leave a core's cache. Only the planner makes these.
#pragma once

#include "base/arena.h"
#include "ops/nn/convolution.h"

#define FUSED_EXPANSION "FusedExpansion"

// Weights and biases are constant. The op has 5, 7 or 8 of these.
enum ExpansionInput {
    EXPANSION_X,
    EXPANSION_WEIGHTS,
    EXPANSION_BIAS,
    EXPANSION_DEPTHWISE_WEIGHTS,
    EXPANSION_DEPTHWISE_BIAS,
    EXPANSION_PROJECTION_WEIGHTS,
    EXPANSION_PROJECTION_BIAS,
    EXPANSION_ADDEND,
    EXPANSION_MAX_INPUTS,
};

static inline bool expansion_projects(int in_count) {
    return in_count > EXPANSION_PROJECTION_WEIGHTS;
}

typedef struct ExpansionLayer {
    Convolution convolution; // of known shapes; the op takes any size of batch
    Activator activator;
} ExpansionLayer;

typedef struct ExpansionRecipe {
    ExpansionLayer widening;
    ExpansionLayer depthwise;
    ExpansionLayer projection;
} ExpansionRecipe;

// This looks at the first two layers only.
bool expansion_suits(const ExpansionRecipe *recipe);
// Whether the op also gains by the third.
bool expansion_can_project(const ExpansionRecipe *recipe, int threads);

// An op for just this recipe, which lives in `arena` and has a copy of it as its `data`.
Status *expansion_new(const ExpansionRecipe *recipe, Arena *arena, const Op **ret);
