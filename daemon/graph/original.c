#include "graph/original.h"

#include "base/util.h"
#include "graph/internal.h"

typedef struct EmptyCatalog {
    OpCatalog catalog;
    atomic_bool was_asked;
} EmptyCatalog;

static CustomOp *find_nothing(OpCatalog *catalog, const char *name) {
    (void)name;
    ((EmptyCatalog *)catalog)->was_asked = true;
    return NULL;
}

static void catalog_destroy(Object *object) {
    free(object);
}

Status *graph_new_original(Graph **ret) {
    static const ObjectClass catalog_class = {"empty catalog", catalog_destroy};
    AUTO_FREE EmptyCatalog *empty = calloc(1, sizeof *empty);
    if (!empty)
        return status_no_memory();
    object_init(&empty->catalog.object, &catalog_class);
    empty->catalog.find = find_nothing;
    TRY(graph_new(ret));
    (*ret)->catalog = take_pointer(&empty);
    return NULL;
}

bool graph_has_sought_custom_op(const Graph *original) {
    return ((const EmptyCatalog *)original->catalog)->was_asked;
}

bool graph_is_empty(Graph *graph) {
    return graph_node_count(graph) == 0 && graph_function_count(graph) == 0;
}

// Each copy builds its own bodies, in which its client's ops may appear.
static Status *copy_library(Library *library, Graph *original, Arena *arena) {
    TRY(library_merge(library, &original->library));
    size_t cursor = 0;
    for (const Function *function; (function = map_next(&original->library.functions, &cursor));) {
        Function *copy = arena_copy(arena, function, 1, sizeof *function);
        if (!copy || !map_put_text(&library->functions, copy->signature.name, copy))
            return status_no_memory();
        copy->instances = NULL;
    }
    return NULL;
}

static Status *fill(Graph *graph, Graph *original, Object *keeper) {
    if (!graph_is_empty(graph))
        return status_invalid("a model can be loaded only into an empty graph");
    CLEANUP(loan_done) Loan loan = loan_from(graph);
    if (!arena_hold(&loan.arena, keeper))
        return status_no_memory();
    CLEANUP(library_done) Library library = {.producer = original->library.producer};
    pthread_mutex_lock(&original->instantiating);
    Status *status = copy_library(&library, original, &loan.arena);
    pthread_mutex_unlock(&original->instantiating);
    TRY(status);
    TRY(graph_commit_original(graph, original, &library, &loan));
    graph->keeper = keeper;
    graph->matches_original = true;
    return NULL;
}

Status *graph_copy_original(Graph *graph, Graph *original, Object *keeper) {
    pthread_mutex_lock(&graph->editing);
    Status *status = fill(graph, original, keeper);
    pthread_mutex_unlock(&graph->editing);
    return status;
}

// `nodes` are the copies, by id.
static Status *copy_edges(Node *node, const Node *nodes, Arena *arena) {
    TRY(node_own_edges(node, arena));
    for (int i = 0; i < node->input_count; i++)
        node->inputs[i].source.node = &nodes[node->inputs[i].source.node->id];
    for (int i = 0; i < node->control_count; i++)
        node->controls[i] = &nodes[node->controls[i]->id];
    return NULL;
}

static bool borrows_nodes(const Graph *graph) {
    const Graph *original = graph->original;
    return original && original->node_count > 0 && graph->nodes[0] == original->nodes[0];
}

Status *graph_own_nodes_locked(Graph *graph) {
    if (!borrows_nodes(graph))
        return NULL;
    CLEANUP(loan_done) Loan loan = loan_from(graph);
    int count = graph->original->node_count;
    Node *nodes = arena_alloc(&loan.arena, (size_t)count, sizeof *nodes);
    if (!nodes)
        return status_no_memory();
    for (int id = 0; id < count; id++) {
        nodes[id] = *graph->nodes[id];
        TRY(copy_edges(&nodes[id], nodes, &loan.arena));
    }
    loan_keep(&loan);
    pthread_mutex_lock(&graph->showing);
    for (int id = 0; id < count; id++)
        graph->nodes[id] = &nodes[id];
    pthread_mutex_unlock(&graph->showing);
    return NULL;
}

Status *graph_own_nodes(Graph *graph) {
    pthread_mutex_lock(&graph->editing);
    Status *status = graph_own_nodes_locked(graph);
    pthread_mutex_unlock(&graph->editing);
    return status;
}

Object *graph_keeper(Graph *graph) {
    return graph->keeper;
}

bool graph_matches_original(const Graph *graph) {
    return (graph->source ? graph->source : graph)->matches_original;
}
