// Questions about an imported graph.
#pragma once

#include "model/signature.h"

// Finds the tensor called "node" or "node:index".
bool graph_find_tensor(TF_Graph *graph, const char *name, TF_Output *ret);

// Finds a node by its own name or one of its tensors'.
Error *graph_find_node(TF_Graph *graph, const char *name, TF_Operation **ret);

// A set of nodes, in the order in which they were added. Start with zeros.
typedef struct Operations {
    void *set; // a tsearch() tree
    TF_Operation **list;
    size_t count;
} Operations;

bool operations_have(const Operations *operations, const TF_Operation *operation);
void operations_add(Operations *operations, TF_Operation *operation);
void operations_add_consumers(Operations *operations, TF_Operation *producer);
void operations_add_control_inputs(Operations *operations, TF_Operation *node);
void operations_add_control_outputs(Operations *operations, TF_Operation *node);
void operations_done(Operations *operations);

// The nodes that computing `tensors` takes, back to and including those that are `fed`.
Operations graph_find_needed(const TF_Output *tensors, int count, const Operations *fed);

// What is known of the tensor's shape before running.
Shape graph_tensor_shape(TF_Graph *graph, TF_Output tensor);

// The likely inputs, which are the placeholders, and the likely outputs: results that depend on
// those and that nothing uses.
Signature graph_guess_signature(TF_Graph *graph);
