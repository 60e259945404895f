// A session's own copy of a graph's nodes, which shares their attributes and outputs.
#include "base/util.h"
#include "graph/change.h"
#include "graph/internal.h"
#include "graph/walk.h"

// The nodes that a view is taking in.
typedef struct Intake {
    Graph *view;
    Node *nodes;
    int first_id;
    int count;
    bool needs_checks;
    void (*rewire)(Node *node, void *context); // may be NULL
    void *context;
} Intake;

Status *graph_view_new(Graph *graph, Graph **ret) {
    TRY(graph_new(ret));
    (*ret)->source = graph_ref(graph);
    return NULL;
}

static void copy_versions(Intake *intake, Graph *source, uint32_t revision) {
    pthread_mutex_lock(&source->showing);
    for (int i = 0; i < intake->count; i++) {
        const Node *version = source->nodes[intake->first_id + i];
        while (version->revision > revision)
            version = version->superseded;
        intake->nodes[i] = *version;
    }
    intake->needs_checks = source->is_rewired;
    pthread_mutex_unlock(&source->showing);
}

static Status *redirect(const Intake *intake, const Node **node) {
    int id = (*node)->id;
    if (id >= intake->first_id + intake->count)
        return status_invalid("it depends on '%s', which is newer than the nodes asked for",
                              (*node)->name);
    *node = id < intake->first_id ? intake->view->nodes[id] : &intake->nodes[id - intake->first_id];
    return NULL;
}

Status *node_own_edges(Node *node, Arena *arena) {
    node->inputs = arena_copy(arena, node->inputs, (size_t)node->input_count, sizeof *node->inputs);
    node->controls =
        arena_copy(arena, node->controls, (size_t)node->control_count, sizeof *node->controls);
    node->control_capacity = node->control_count;
    return node->inputs && node->controls ? NULL : status_no_memory();
}

static Status *adopt(const Intake *intake, Node *node, Arena *arena) {
    if (node->fault)
        return status_invalid("%s", node->fault);
    TRY(node_own_edges(node, arena));
    if (intake->rewire)
        intake->rewire(node, intake->context);
    for (int i = 0; i < node->input_count; i++)
        TRY(redirect(intake, &node->inputs[i].source.node));
    for (int i = 0; i < node->control_count; i++)
        TRY(redirect(intake, &node->controls[i]));
    return intake->needs_checks ? node_check_inputs(node) : NULL;
}

// The edge that closes a loop is the one cycle that a graph may have.
static const Node *forward_dependency(const Node *node, int index) {
    static const Node nothing = {.id = -1};
    if (index >= node->input_count) {
        index -= node->input_count;
        return index < node->control_count ? node->controls[index] : NULL;
    }
    const Node *source = node->inputs[index].source.node;
    return closes_loop(source->type, node->type) ? &nothing : source;
}

static Status *check_acyclic(const Intake *intake) {
    CLEANUP(walk_done) Walk walk = {forward_dependency, .first_id = intake->first_id};
    TRY(walk_init(&walk, intake->first_id + intake->count));
    for (int i = 0; i < intake->count; i++)
        TRY(walk_from(&walk, &intake->nodes[i]));
    return NULL;
}

static Status *take_in(Intake *intake, Graph *source, int node_count, uint32_t revision) {
    intake->first_id = intake->view->node_count;
    intake->count = node_count - intake->first_id;
    if (intake->count <= 0)
        return NULL;
    CLEANUP(loan_done) Loan loan = loan_from(intake->view);
    intake->nodes = arena_alloc(&loan.arena, (size_t)intake->count, sizeof(Node));
    if (!intake->nodes)
        return status_no_memory();
    copy_versions(intake, source, revision);
    for (Node *node = intake->nodes; node < intake->nodes + intake->count; node++)
        TRY(status_prefix(adopt(intake, node, &loan.arena), "node '%s' (%s)", node->name,
                          node->type));
    if (intake->needs_checks)
        TRY(check_acyclic(intake));
    return graph_commit(intake->view, intake->nodes, intake->count, NULL, &loan);
}

// The original of a copy that is still just like it, if all its nodes can run. Otherwise NULL.
static const Graph *sound_original(Graph *copy) {
    const Graph *original = copy->matches_original ? copy->original : NULL;
    for (int id = 0; original && id < original->node_count; id++)
        if (original->nodes[id]->fault)
            return NULL;
    return original;
}

// An original's nodes never change, so an empty view needs no copies of them.
static Status *borrow_original(Graph *view, int node_count) {
    const Graph *original = view->node_count == 0 ? sound_original(view->source) : NULL;
    if (!original || node_count != original->node_count)
        return NULL;
    CLEANUP(loan_done) Loan loan = loan_from(view);
    return graph_commit_original(view, original, NULL, &loan);
}

Status *graph_view_extend(Graph *view, int node_count, uint32_t revision) {
    if (!view->source)
        return NULL;
    if (node_count > view->source->node_count)
        return status_invalid("the graph does not have %d nodes", node_count);
    pthread_mutex_lock(&view->editing);
    Status *status = borrow_original(view, node_count);
    if (!status)
        status = take_in(&(Intake){view}, view->source, node_count, revision);
    pthread_mutex_unlock(&view->editing);
    return status;
}

Status *graph_view_update(Graph *view) {
    int count = view->source ? view->source->node_count : 0;
    return count > view->node_count ? graph_view_extend(view, count, UINT32_MAX) : NULL;
}

Status *graph_rewire(Graph *graph, int node_count, void (*rewire)(Node *node, void *context),
                     void *context, Graph **ret) {
    CLEANUP(graph_unrefp) Graph *view = NULL;
    TRY(graph_view_new(graph->source ? graph->source : graph, &view));
    TRY(take_in(&(Intake){view, .rewire = rewire, .context = context}, graph, node_count,
                UINT32_MAX));
    *ret = take_pointer(&view);
    return NULL;
}
