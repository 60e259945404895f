// The inside of a Graph, for the files that change one.
#pragma once

#include <pthread.h>

#include "graph/graph.h"
#include "graph/library.h"

// An edit is prepared aside, in an arena of its own, and shown only once it cannot fail.
struct Graph {
    Object object;

    OpCatalog *catalog;
    Graph *source; // of a view, which has no library of its own and finds names there

    // Of a copy of an original.
    const Graph *original;        // has the names of the nodes that came from it; under `showing`
    _Atomic(Object *) keeper;     // which `arena` holds
    atomic_bool matches_original; // every change clears this before it is shown

    // Held throughout an edit, which may wait for a client. Its holder may read the library and
    // the nodes with no other lock.
    pthread_mutex_t editing;
    Arena arena;

    // Held to read or extend the library, and to build the bodies of its functions.
    pthread_mutex_t instantiating;
    Library library;
    Arena bodies;

    // Held briefly, to read or extend these.
    pthread_mutex_t showing;
    const Node **nodes;
    size_t node_capacity;
    atomic_int node_count;
    Map nodes_by_name; // but for those of an original
    uint32_t revision; // how many edits its nodes have had
    bool is_rewired;   // some were to edges or attributes
};

// The arena of an edit. It starts with what is left of the graph's last block, so that a small edit
// takes only the memory that it needs.
typedef struct Loan {
    Arena arena;
    Graph *graph;
    char *lent;
    size_t lent_size;
} Loan;

// The caller holds `editing` until loan_done, which frees all that was not kept.
Loan loan_from(Graph *graph);
void loan_keep(Loan *loan);
void loan_done(Loan *loan);

// RESOURCE_EXHAUSTED if that is too many for a graph or a function.
Status *check_node_count(size_t count);

// Shows new nodes and functions, and keeps the loan that holds them. `functions` may be NULL. The
// caller has checked that the names are free. On failure nothing has changed.
Status *graph_commit(Graph *graph, Node *nodes, int node_count, const Library *functions,
                     Loan *loan);
// The same for an empty graph, with the very nodes of `original`.
Status *graph_commit_original(Graph *graph, const Graph *original, const Library *functions,
                              Loan *loan);
// graph_own_nodes, for the holder of `editing`.
Status *graph_own_nodes_locked(Graph *graph);

// Gives a copy of a node arrays of its own for its edges, which still lead where they did.
Status *node_own_edges(Node *node, Arena *arena);
