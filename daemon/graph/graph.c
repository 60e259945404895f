#include "graph/graph.h"

#include "base/util.h"
#include "graph/internal.h"
#include "graph/link.h"
#include "proto/tensorflow_fields.h"

static void graph_destroy(Object *object) {
    Graph *graph = (Graph *)object;
    free(graph->nodes);
    map_done(&graph->nodes_by_name);
    library_done(&graph->library);
    arena_done(&graph->bodies);
    arena_done(&graph->arena);
    object_unref((Object *)graph->catalog);
    pthread_mutex_destroy(&graph->instantiating);
    pthread_mutex_destroy(&graph->editing);
    pthread_mutex_destroy(&graph->showing);
    graph_unref(graph->source);
    free(graph);
}

static const ObjectClass graph_class = {"graph", graph_destroy};

Status *graph_new(Graph **ret) {
    Graph *graph = calloc(1, sizeof *graph);
    if (!graph)
        return status_no_memory();
    object_init(&graph->object, &graph_class);
    graph->library.producer = GRAPH_DEF_VERSION;
    pthread_mutex_init(&graph->editing, NULL);
    pthread_mutex_init(&graph->instantiating, NULL);
    pthread_mutex_init(&graph->showing, NULL);
    *ret = graph;
    return NULL;
}

Graph *graph_ref(Graph *graph) {
    return (Graph *)object_ref((Object *)graph);
}

void graph_unref(Graph *graph) {
    object_unref((Object *)graph);
}

void graph_set_catalog(Graph *graph, OpCatalog *catalog) {
    graph->catalog = (OpCatalog *)object_ref((Object *)catalog);
}

int graph_node_count(Graph *graph) {
    return graph->node_count;
}

int graph_function_count(Graph *graph) {
    pthread_mutex_lock(&graph->showing);
    size_t count = graph->library.functions.count;
    pthread_mutex_unlock(&graph->showing);
    return (int)count;
}

Node graph_copy_node(Graph *graph, const Node *node) {
    pthread_mutex_lock(&graph->showing);
    Node copy = *node;
    pthread_mutex_unlock(&graph->showing);
    return copy;
}

const Node *graph_node(Graph *graph, int id) {
    pthread_mutex_lock(&graph->showing);
    const Node *node = id >= 0 && id < graph->node_count ? graph->nodes[id] : NULL;
    pthread_mutex_unlock(&graph->showing);
    return node;
}

static const Node *find(Graph *graph, const char *name, size_t length) {
    Graph *owner = graph->source ? graph->source : graph;
    pthread_mutex_lock(&owner->showing);
    const Node *node = map_get(&owner->nodes_by_name, name, length);
    if (!node && owner->original)
        node = map_get(&owner->original->nodes_by_name, name, length);
    pthread_mutex_unlock(&owner->showing);
    return node ? graph_node(graph, node->id) : NULL;
}

const Node *graph_find(Graph *graph, const char *name) {
    return find(graph, name, strlen(name));
}

Status *graph_find_port(Graph *graph, const char *name, Port *ret) {
    size_t length = strcspn(name, ":");
    Port port = {find(graph, name, length), 0};
    if (!port.node || (name[length] && !parse_index(name + length + 1, &port.index)))
        return status_new(CODE_NOT_FOUND, "the graph has no tensor named '%s'", name);
    *ret = port;
    return NULL;
}

Loan loan_from(Graph *graph) {
    Arena *arena = &graph->arena;
    return (Loan){{.next = arena->next, .left = arena->left}, graph, arena->next, arena->left};
}

void loan_keep(Loan *loan) {
    Arena *arena = &loan->graph->arena;
    arena->next = loan->arena.next;
    arena->left = loan->arena.left;
    arena_absorb(arena, &loan->arena);
    loan->lent_size = 0;
}

void loan_done(Loan *loan) {
    arena_done(&loan->arena);
    if (loan->lent_size > 0)
        memset(loan->lent, 0, loan->lent_size);
}

Status *check_node_count(size_t count) {
    enum {
        MAX_NODES = 4000000
    };
    if (count <= MAX_NODES)
        return NULL;
    return status_new(CODE_RESOURCE_EXHAUSTED, "a graph or a function has at most %d nodes",
                      MAX_NODES);
}

static Status *show(Graph *graph, Node *nodes, int node_count, const Library *functions,
                    const Graph *original) {
    bool keeps_names = !graph->source && !original;
    size_t total = (size_t)graph->node_count + (size_t)node_count;
    TRY(check_node_count(total));
    if (!array_reserve(&graph->nodes, &graph->node_capacity, total, sizeof *graph->nodes) ||
        (keeps_names && !map_reserve(&graph->nodes_by_name, (size_t)node_count)))
        return status_no_memory();
    graph->matches_original = false;
    if (functions)
        TRY(library_merge(&graph->library, functions));
    for (int i = 0; i < node_count; i++) {
        graph->nodes[graph->node_count + i] = original ? original->nodes[i] : &nodes[i];
        if (keeps_names && i + 2 * LOOKAHEAD < node_count) {
            prefetch(nodes[i + 2 * LOOKAHEAD].name, 1);
            map_prefetch_text(&graph->nodes_by_name, nodes[i + LOOKAHEAD].name);
        }
        if (keeps_names)
            map_put_text(&graph->nodes_by_name, nodes[i].name, &nodes[i]);
    }
    if (original)
        graph->original = original;
    graph->node_count = (int)total;
    return NULL;
}

static Status *commit(Graph *graph, Node *nodes, int node_count, const Library *functions,
                      const Graph *original, Loan *loan) {
    if (functions)
        pthread_mutex_lock(&graph->instantiating);
    pthread_mutex_lock(&graph->showing);
    Status *status = show(graph, nodes, node_count, functions, original);
    pthread_mutex_unlock(&graph->showing);
    if (functions)
        pthread_mutex_unlock(&graph->instantiating);
    if (!status)
        loan_keep(loan);
    return status;
}

Status *graph_commit(Graph *graph, Node *nodes, int node_count, const Library *functions,
                     Loan *loan) {
    return commit(graph, nodes, node_count, functions, NULL, loan);
}

Status *graph_commit_original(Graph *graph, const Graph *original, const Library *functions,
                              Loan *loan) {
    return commit(graph, NULL, original->node_count, functions, original, loan);
}
