// One import that serves many clients. The original is never edited. Each client has a copy, which
// it may edit like any graph, and which borrows the original's attributes, tensors, functions and
// index of names, and until it changes its nodes too.
#pragma once

#include "graph/graph.h"

// An empty graph that has no custom ops, since those are each client's own.
Status *graph_new_original(Graph **ret);

// Whether an import, or the body of a function, has named an op that only a client could have.
bool graph_has_sought_custom_op(const Graph *original);

// It has neither nodes nor functions.
bool graph_is_empty(Graph *graph);

// Fills `graph`, which must be empty. It holds a reference to `keeper`, which keeps the original.
Status *graph_copy_original(Graph *graph, Graph *original, Object *keeper);

// Gives a copy nodes of its own, and does nothing to any other graph. Call it before looking up the
// nodes that new ones are to have edges from, or those edges will not show later edits.
Status *graph_own_nodes(Graph *graph);

// NULL for a graph that is no copy. Borrowed.
Object *graph_keeper(Graph *graph);

// Whether a copy, or the copy that a view shows, has not been changed in any way.
bool graph_matches_original(const Graph *graph);
