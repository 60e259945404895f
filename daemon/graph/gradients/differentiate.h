// Symbolic differentiation. It changes nothing: it works out the nodes that compute some gradients,
// for graph_import to add.
#pragma once

#include "base/wire_writer.h"
#include "graph/graph.h"

// Asks for the gradient of the sum of `ys` with respect to each of `xs`. The ports are of the
// graph's nodes; their indices are not yet checked.
typedef struct Differentiation {
    const char *prefix; // of the new names; NULL for the first free one of "gradients", ...
    const Port *ys;
    const Port *dys; // the weight of each y; NULL for ones
    const Port *xs;
    int y_count;
    int x_count;
} Differentiation;

typedef struct Derivatives {
    InputMapping *mappings; // from the GraphDef's names for the graph's own nodes
    size_t mapping_count;
    Source *results; // for each x; with no `node` if every path from it stops gradients
} Derivatives;

// Writes a GraphDef, and puts the rest in `arena`. INVALID_ARGUMENT if the prefix is taken or an x
// leads to no y; NOT_FOUND if a gradient meets an op that has no rule.
Status *graph_differentiate(Graph *graph, const Differentiation *request, const Cancel *cancel,
                            Arena *arena, Writer *graph_def, Derivatives *ret);
