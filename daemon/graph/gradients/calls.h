// The gradient of a call. A function shows only its results, so its body is computed again.
#pragma once

#include "graph/gradients/rule.h"

// Whether it calls a function, directly or as a PartitionedCall does.
bool node_is_call(const Node *node);

// Fills `dxs` for the inputs that are `wanted`. UNIMPLEMENTED if the function writes state or draws
// random numbers, since it might then compute something else the second time.
Status *differentiate_call(Backward *backward, const bool *wanted, Port *dxs);
