// A 1x1 convolution and the depthwise one after it as one op, for the planner to emit. Mobile
// networks widen their images in this way, and the wide image then never leaves the cache.
#pragma once

#include "ops/nn/convolution.h"

// It has the attributes of the fused depthwise convolution, and the first one's activation.
#define FUSED_EXPANSION "FusedExpansion"
#define EXPANSION_ACTIVATION "first_activation"
#define EXPANSION_ALPHA "first_alpha"

// All but the first are constant.
enum ExpansionInput {
    EXPANSION_X,
    EXPANSION_WEIGHTS,
    EXPANSION_BIAS,
    EXPANSION_DEPTHWISE_WEIGHTS,
    EXPANSION_DEPTHWISE_BIAS,
    EXPANSION_INPUTS,
};

// Both have known shapes.
bool expansion_suits(const Convolution *first, const Convolution *second);
