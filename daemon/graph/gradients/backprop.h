// Carrying gradients backwards through a graph, a node at a time.
#pragma once

#include "graph/gradients/differentiate.h"
#include "graph/gradients/sketch.h"

// Gives a port for each x, which is NO_PORT if no gradient reaches it. Everything between the xs
// and the ys has an id of `first_id` or more. If that is 0, each x must lead to a y.
Status *backpropagate(Sketch *sketch, const Differentiation *request, int first_id, Port **ret);
