// What a run would compute, and what that tells about how to feed it.
#pragma once

#include "model/graph.h"
#include "proto/tensorflow.pb-c.h"

typedef Tensorflow__NodeDef NodeDef;

// Some of the graph's own nodes, or those of one function.
typedef struct Scope {
    NodeDef **nodes;
    size_t count;
    const Tensorflow__FunctionDef *function; // NULL for the graph
    const NodeDef *caller;                   // the first that was found
    size_t parent;                           // the caller's scope
} Scope;

typedef struct Needs {
    Scope *scopes; // the graph's first
    size_t count;
    Tensorflow__FunctionDef **library;
    size_t library_size;
} Needs;

// The nodes of `operations`, but for numeric constants, and of every function that they call.
Needs needs_find(TF_Graph *graph, const Operations *operations);
void needs_done(Needs *needs);

// Whether a run would change a variable, a table or a file.
bool needs_write_state(const Needs *needs);
// If one of `inputs` is parsed as tf.Examples, gives it that role and appends its features.
void needs_add_features(const Needs *needs, Ports *inputs);
