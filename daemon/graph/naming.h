// The names that imported nodes take in their graph.
#pragma once

#include "graph/graph.h"
#include "graph/link.h"

// INVALID_ARGUMENT unless the name is one that a graph's author may give a node.
Status *check_node_name(const char *name);

// Before renaming: INVALID_ARGUMENT if the node is colocated with one that the linker does not
// have.
Status *check_colocations(const Linker *linker, const Node *node);

// Renames the linker's nodes as the options say, and the colocation constraints that mention them.
// Fails if a name is then taken. The caller holds the graph's `editing` lock.
Status *rename_imported(Graph *graph, const ImportOptions *options, Linker *linker);
