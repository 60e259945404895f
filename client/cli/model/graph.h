// Questions about an imported graph.
#pragma once

#include "model/signature.h"

// Finds the tensor called "node" or "node:index".
bool graph_find_tensor(TF_Graph *graph, const char *name, TF_Output *ret);

// What is known of the tensor's shape before running.
Shape graph_tensor_shape(TF_Graph *graph, TF_Output tensor);

// The likely inputs, which are the placeholders, and the likely outputs: results that depend on
// those and that nothing uses.
Signature graph_guess_signature(TF_Graph *graph);
