// tfctl show --node
#pragma once

#include "base/error.h"
#include "base/text.h"

// Lists a node's inputs, its outputs and what consumes them. `name` may be one of its tensors'.
Error *node_show(TF_Graph *graph, const char *name, bool json);
