// Each part runs whatever its feeds have made possible, as an ordinary run on a copy of the graph.
// A node that has run is then finished: what later parts need of its outputs is kept and fed to
// them, and their copies have no control edge from it.
//
// A node in a branch or a loop has no value that could be kept, so it is never finished. If only
// some of a branch can run in one part, the next runs that much again, unless it has state.
#include "runtime/partial_run.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/util.h"
#include "graph/change.h"
#include "graph/node_init.h"
#include "runtime/lower/order.h"

// An output that crosses between parts, or between the run and its client.
typedef struct Crossing {
    PortKey key;
    Port port;
    Tensor value;   // has data once it is known
    bool is_closed; // a fetch that the client has had, or is asking for
} Crossing;

typedef struct Vertex {
    int depth; // of branches and loops around its outputs
    bool is_target;
    bool has_run;
    bool is_finished;
    // For the current part.
    bool is_blocked; // by a feed that has yet to come
    bool is_wanted;
} Vertex;

typedef struct PartialRun {
    Object object;
    uint64_t number;
    Session *session;
    NodeList nodes; // all that the run needs, each after its inputs
    int node_count; // of the graph

    pthread_mutex_t lock; // held throughout a part
    Arena arena;
    Vertex *vertices; // by id
    // From PortKey to Crossing.
    Map feeds;
    Map fetches;
    Map kept;
    size_t open_count; // of feeds and fetches
    bool has_ended;
} PartialRun;

static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER; // guards every PartialRuns

static void crossings_done(Map *crossings) {
    size_t cursor = 0;
    for (Crossing *crossing; (crossing = map_next(crossings, &cursor));)
        tensor_done(&crossing->value);
    map_done(crossings);
}

static void run_destroy(Object *object) {
    PartialRun *run = (PartialRun *)object;
    crossings_done(&run->feeds);
    crossings_done(&run->fetches);
    crossings_done(&run->kept);
    node_list_done(&run->nodes);
    arena_done(&run->arena);
    pthread_mutex_destroy(&run->lock);
    session_unref(run->session);
    free(run);
}

static void run_unrefp(PartialRun **run) {
    object_unref((Object *)*run);
}

void partial_runs_done(PartialRuns *runs) {
    size_t cursor = 0;
    for (PartialRun *run; (run = map_next(&runs->by_number, &cursor));)
        run_unrefp(&run);
    map_done(&runs->by_number);
}

static Status *add_crossing(PartialRun *run, Map *crossings, Port port) {
    if (port_map_get(crossings, port))
        return NULL;
    Crossing *crossing = arena_copy(&run->arena, &(Crossing){{port.node->id, port.index}, port}, 1,
                                    sizeof(Crossing));
    return crossing && map_put(crossings, &crossing->key, sizeof crossing->key, crossing)
               ? NULL
               : status_no_memory();
}

static Vertex *vertex_of(const PartialRun *run, const Node *node) {
    return &run->vertices[node->id];
}

static int edge_count(const Node *node) {
    return node->input_count + node->control_count;
}

// The node at the other end of an incoming edge, or NULL if the client feeds that edge.
static const Node *edge_source(const PartialRun *run, const Node *node, int edge) {
    if (edge >= node->input_count)
        return node->controls[edge - node->input_count];
    Port source = node->inputs[edge].source;
    return port_map_get(&run->feeds, source) ? NULL : source.node;
}

// Beginning

static bool has_type(const Node *node, const char *type) {
    return streq(node->type, type) ||
           (strncmp(node->type, "Ref", 3) == 0 && streq(node->type + 3, type));
}

// A loop is entered by an Enter and then a Switch, and an Exit leaves both.
static int find_depth(const PartialRun *run, const Node *node) {
    int depth = 0, back_edge = node_back_edge(node);
    for (int edge = 0; edge < edge_count(node); edge++) {
        const Node *source = edge == back_edge ? NULL : edge_source(run, node, edge);
        depth = (int)max64(depth, source ? vertex_of(run, source)->depth : 0);
    }
    if (has_type(node, "Switch") || has_type(node, "_SwitchN") || has_type(node, "Enter"))
        return depth + 1;
    if (has_type(node, "Exit"))
        return (int)max64(depth - 2, 0);
    return has_type(node, "Merge") && back_edge < 0 ? (int)max64(depth - 1, 0) : depth;
}

static Status *read_whole(PartialRun *run, const RunRequest *whole, NodeList *ret_roots) {
    for (int i = 0; i < whole->feed_count; i++) {
        TRY(port_check(whole->feeds[i]));
        TRY(add_crossing(run, &run->feeds, whole->feeds[i]));
    }
    if (run->feeds.count < (size_t)whole->feed_count)
        return status_invalid("a tensor is fed more than once");
    for (int i = 0; i < whole->fetch_count; i++) {
        TRY(port_check(whole->fetches[i]));
        TRY(add_crossing(run, &run->fetches, whole->fetches[i]));
        if (!port_map_get(&run->feeds, whole->fetches[i]))
            TRY(node_list_add(ret_roots, whole->fetches[i].node));
    }
    for (int i = 0; i < whole->target_count; i++) {
        vertex_of(run, whole->targets[i])->is_target = true;
        TRY(node_list_add(ret_roots, whole->targets[i]));
    }
    run->open_count = run->feeds.count + run->fetches.count;
    return NULL;
}

static Status *survey(PartialRun *run, const RunRequest *whole) {
    CLEANUP(node_list_done) NodeList roots = {0};
    CLEANUP(order_done) Order order = {0};
    run->node_count = graph_node_count(session_graph(run->session));
    run->vertices = arena_alloc(&run->arena, (size_t)run->node_count, sizeof(Vertex));
    if (!run->vertices)
        return status_no_memory();
    TRY(read_whole(run, whole, &roots));
    TRY(order_nodes(&order, &roots, run->node_count, &run->feeds));
    for (size_t i = 0; i < order.visit_count; i++) {
        const Visit *visit = &order.visits[i];
        if (visit->kind != VISIT_NODE)
            continue;
        vertex_of(run, visit->node)->depth = find_depth(run, visit->node);
        TRY(node_list_add(&run->nodes, visit->node));
    }
    return NULL;
}

Status *partial_run_begin(PartialRuns *runs, uint64_t number, Session *session,
                          const RunRequest *whole) {
    static const ObjectClass run_class = {"partial run", run_destroy};
    if (whole->fetch_count == 0 && whole->target_count == 0)
        return status_invalid("a partial run needs something to fetch or an operation to run");
    CLEANUP(run_unrefp) PartialRun *run = malloc(sizeof *run);
    if (!run)
        return status_no_memory();
    *run = (PartialRun){.number = number, .session = session_ref(session)};
    object_init(&run->object, &run_class);
    pthread_mutex_init(&run->lock, NULL);
    TRY(survey(run, whole));

    Status *status = NULL;
    pthread_mutex_lock(&listing);
    if (number == 0 || map_get(&runs->by_number, &number, sizeof number))
        status = status_invalid("%" PRIu64 " cannot be the number of a new partial run", number);
    else if (map_put(&runs->by_number, &run->number, sizeof number, run))
        run = NULL;
    else
        status = status_no_memory();
    pthread_mutex_unlock(&listing);
    return status;
}

// Taking a part's feeds and fetches

static bool awaits_feed(const PartialRun *run, Port port) {
    const Crossing *feed = port_map_get(&run->feeds, port);
    return feed && !feed->value.data;
}

static bool is_blocked(const PartialRun *run, const Node *node) {
    for (int edge = 0; edge < edge_count(node); edge++) {
        const Node *source = edge_source(run, node, edge);
        if (source ? vertex_of(run, source)->is_blocked
                   : awaits_feed(run, node->inputs[edge].source))
            return true;
    }
    return edge_count(node) == 0 && awaits_feed(run, (Port){node, 0}); // behind a control edge
}

// A loop's back edges take more than one pass.
static void mark_blocked(PartialRun *run) {
    for (size_t i = 0; i < run->nodes.count; i++)
        vertex_of(run, run->nodes.nodes[i])->is_blocked = false;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < run->nodes.count; i++) {
            Vertex *vertex = vertex_of(run, run->nodes.nodes[i]);
            if (!vertex->is_blocked && is_blocked(run, run->nodes.nodes[i]))
                changed = vertex->is_blocked = true;
        }
    }
}

static bool can_compute(const PartialRun *run, Port port) {
    return port_map_get(&run->feeds, port) ? !awaits_feed(run, port)
                                           : !vertex_of(run, port.node)->is_blocked;
}

static Status *refuse(Port port, const char *problem) {
    return status_invalid("'%s:%d' %s", port.node->name, port.index, problem);
}

static Status *take_feed(PartialRun *run, Port port, const Tensor *value) {
    Crossing *feed = port_map_get(&run->feeds, port);
    if (!feed)
        return refuse(port, "was not set up as a feed of this partial run");
    if (feed->value.data)
        return refuse(port, "has already been fed");
    if (value->dtype != port.node->outputs[port.index].tensor.dtype)
        return refuse(port, "was fed a tensor of another type");
    return value->buffer->shared ? tensor_clone(value, &feed->value)
                                 : tensor_share(value, &feed->value);
}

static Status *check_fetch(const PartialRun *run, Port port) {
    const Crossing *fetch = port_map_get(&run->fetches, port);
    if (!fetch)
        return refuse(port, "was not set up as a fetch of this partial run");
    if (fetch->is_closed)
        return refuse(port, "has already been fetched");
    return can_compute(run, port) ? NULL : refuse(port, "needs a feed that has not been given yet");
}

// On failure the run is as it was.
static Status *take_part(PartialRun *run, const RunRequest *part) {
    Status *status = NULL;
    int taken = 0;
    while (taken < part->feed_count &&
           !(status = take_feed(run, part->feeds[taken], &part->feed_values[taken])))
        taken++;
    mark_blocked(run);
    for (int i = 0; !status && i < part->fetch_count; i++)
        status = check_fetch(run, part->fetches[i]);
    while (status && taken > 0)
        tensor_done(&((Crossing *)port_map_get(&run->feeds, part->feeds[--taken]))->value);
    for (int i = 0; !status && i < part->fetch_count; i++) {
        Crossing *fetch = port_map_get(&run->fetches, part->fetches[i]);
        run->open_count -= !fetch->is_closed;
        fetch->is_closed = true;
    }
    run->open_count -= (size_t)taken;
    return status;
}

// Running a part

// One part's run. Its ports are the session graph's.
typedef struct Stage {
    PartialRun *run;
    Arena arena;
    Crossing **known; // to feed
    Crossing **due;   // to fetch
    size_t known_count;
    size_t due_count;
    NodeList targets;
} Stage;

static void stage_done(Stage *stage) {
    arena_done(&stage->arena);
    node_list_done(&stage->targets);
}

// A reference cannot be kept, so its consumers go back to its variable, past the writes that have
// passed it on.
static Port trace_reference(const PartialRun *run, Port port) {
    while (!port_map_get(&run->feeds, port) && vertex_of(run, port.node)->is_finished &&
           port.node->outputs[port.index].is_ref)
        port = port.node->inputs[0].source;
    return port;
}

// A fetch from a branch that is not taken is an error, which only asking for it may cause.
static bool is_due(const PartialRun *run, const Crossing *fetch) {
    if (fetch->value.data || !can_compute(run, fetch->port))
        return false;
    return fetch->is_closed || vertex_of(run, fetch->port.node)->depth == 0;
}

static bool want(PartialRun *run, const Node *node) {
    Vertex *vertex = vertex_of(run, node);
    bool is_new = !vertex->is_wanted && !vertex->is_finished;
    vertex->is_wanted |= is_new;
    return is_new;
}

static void want_dependencies(PartialRun *run) {
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = run->nodes.count; i-- > 0;) {
            const Node *node = run->nodes.nodes[i];
            for (int edge = 0; vertex_of(run, node)->is_wanted && edge < edge_count(node); edge++)
                if (edge_source(run, node, edge))
                    changed |= want(run, edge_source(run, node, edge));
        }
    }
}

static bool can_finish(const PartialRun *run, const Node *node) {
    bool gives_reference = false;
    for (int i = 0; i < node->output_count; i++)
        gives_reference |= node->outputs[i].is_ref;
    bool passes_it_on = node->output_count == 1 && node->input_count > 0 &&
                        node->inputs[0].is_ref &&
                        vertex_of(run, node->inputs[0].source.node)->depth == 0;
    return vertex_of(run, node)->depth == 0 && (!gives_reference || passes_it_on);
}

// Whether it runs as soon as it can, though no fetch needs it yet. State may have changed by a
// later part, and a branch or a loop would have to be run again.
static bool is_urgent(const PartialRun *run, const Node *node) {
    bool gains = node->is_stateful || has_type(node, "Merge") || has_type(node, "Exit");
    return vertex_of(run, node)->is_target || (gains && can_finish(run, node));
}

static Status *choose_nodes(Stage *stage) {
    PartialRun *run = stage->run;
    for (size_t i = 0; i < run->nodes.count; i++) {
        Vertex *vertex = vertex_of(run, run->nodes.nodes[i]);
        vertex->is_wanted =
            !vertex->has_run && !vertex->is_blocked && is_urgent(run, run->nodes.nodes[i]);
        if (vertex->is_wanted)
            TRY(node_list_add(&stage->targets, run->nodes.nodes[i]));
    }
    size_t cursor = 0;
    for (const Crossing *fetch; (fetch = map_next(&run->fetches, &cursor));)
        if (is_due(run, fetch) && !port_map_get(&run->feeds, fetch->port))
            want(run, fetch->port.node);
    want_dependencies(run);
    return NULL;
}

static bool can_repeat(const Node *node) {
    if (node->op && node->op->flags & OP_NAMES_RESOURCE)
        return true;
    return !node->is_stateful && !(node->op && node->op->flags & OP_WRITES_STATE);
}

static bool finishes_now(const PartialRun *run, const Node *node) {
    return vertex_of(run, node)->is_wanted && can_finish(run, node);
}

// Notes the outputs that this part computes and that a later one may need.
static Status *choose_kept(PartialRun *run) {
    for (size_t i = 0; i < run->nodes.count; i++) {
        const Node *node = run->nodes.nodes[i];
        const Vertex *vertex = vertex_of(run, node);
        if (vertex->is_wanted && vertex->has_run && !can_repeat(node))
            return status_unimplemented("node '%s' has state, and is in a branch or a loop that "
                                        "two parts of the partial run would each have to run",
                                        node->name);
        if (run->open_count == 0 || vertex->is_finished || finishes_now(run, node))
            continue;
        for (int k = 0; k < node->input_count; k++) {
            Port source = node->inputs[k].source;
            if (edge_source(run, node, k) && finishes_now(run, source.node) &&
                !source.node->outputs[source.index].is_ref)
                TRY(add_crossing(run, &run->kept, source));
        }
    }
    return NULL;
}

static Status *list_crossings(Stage *stage) {
    const PartialRun *run = stage->run;
    stage->known = arena_alloc(&stage->arena, run->feeds.count + run->kept.count, sizeof(void *));
    stage->due = arena_alloc(&stage->arena, run->fetches.count + run->kept.count, sizeof(void *));
    if (!stage->known || !stage->due)
        return status_no_memory();
    size_t cursors[3] = {0};
    for (Crossing *feed; (feed = map_next(&run->feeds, &cursors[0]));)
        if (feed->value.data)
            stage->known[stage->known_count++] = feed;
    for (Crossing *fetch; (fetch = map_next(&run->fetches, &cursors[1]));)
        if (is_due(run, fetch))
            stage->due[stage->due_count++] = fetch;
    for (Crossing *kept; (kept = map_next(&run->kept, &cursors[2]));)
        if (kept->value.data)
            stage->known[stage->known_count++] = kept;
        else
            stage->due[stage->due_count++] = kept;
    return NULL;
}

static void cut_off_finished(Node *node, void *context) {
    const PartialRun *run = context;
    int count = 0;
    for (int i = 0; i < node->control_count; i++)
        if (!vertex_of(run, node->controls[i])->is_finished)
            node->controls[count++] = node->controls[i];
    node->control_count = count;
    for (int i = 0; i < node->input_count; i++)
        node->inputs[i].source = trace_reference(run, node->inputs[i].source);
}

static Port port_in(Graph *graph, Port port) {
    return (Port){graph_node(graph, port.node->id), port.index};
}

static Status *write_request(Stage *stage, Graph *graph, RunRequest *ret) {
    Port *feeds = arena_alloc(&stage->arena, stage->known_count, sizeof *feeds);
    Tensor *values = arena_alloc(&stage->arena, stage->known_count, sizeof *values);
    Port *fetches = arena_alloc(&stage->arena, stage->due_count, sizeof *fetches);
    if (!feeds || !values || !fetches)
        return status_no_memory();
    for (size_t i = 0; i < stage->known_count; i++) {
        feeds[i] = port_in(graph, stage->known[i]->port);
        values[i] = stage->known[i]->value;
    }
    for (size_t i = 0; i < stage->due_count; i++)
        fetches[i] = port_in(graph, stage->due[i]->port);
    for (size_t i = 0; i < stage->targets.count; i++)
        stage->targets.nodes[i] = graph_node(graph, stage->targets.nodes[i]->id);
    *ret = (RunRequest){.feeds = feeds,
                        .feed_values = values,
                        .fetches = fetches,
                        .targets = stage->targets.nodes,
                        .feed_count = (int)stage->known_count,
                        .fetch_count = (int)stage->due_count,
                        .target_count = (int)stage->targets.count};
    return NULL;
}

static Status *run_stage(Stage *stage, Host *host) {
    PartialRun *run = stage->run;
    CLEANUP(graph_unrefp) Graph *graph = NULL;
    RunRequest request;
    Session *session = NULL;
    Tensor *outputs = arena_alloc(&stage->arena, stage->due_count, sizeof *outputs);
    if (!outputs)
        return status_no_memory();
    TRY(graph_rewire(session_graph(run->session), run->node_count, cut_off_finished, run, &graph));
    TRY(write_request(stage, graph, &request));
    request.once = true;
    TRY(session_new_sibling(run->session, graph, 1, &session));
    Status *status = session_run(session, &request, host, outputs);
    session_unref(session);
    for (size_t i = 0; !status && i < stage->due_count; i++)
        stage->due[i]->value = outputs[i];
    return status;
}

static Status *advance(PartialRun *run, Host *host) {
    CLEANUP(stage_done) Stage stage = {run};
    TRY(choose_nodes(&stage));
    TRY(choose_kept(run));
    TRY(list_crossings(&stage));
    if (stage.due_count > 0 || stage.targets.count > 0)
        TRY(run_stage(&stage, host));
    for (size_t i = 0; i < run->nodes.count; i++) {
        Vertex *vertex = vertex_of(run, run->nodes.nodes[i]);
        vertex->has_run |= vertex->is_wanted;
        vertex->is_finished |= finishes_now(run, run->nodes.nodes[i]);
    }
    return NULL;
}

static Status *no_such_run(void) {
    return status_invalid("the session has no such partial run: it has ended, or was never set up");
}

static Status *run_part(PartialRun *run, const RunRequest *part, Host *host, Tensor *ret_outputs) {
    if (run->has_ended)
        return no_such_run();
    TRY(take_part(run, part));
    Status *status = advance(run, host);
    run->has_ended = status || run->open_count == 0;
    for (int i = 0; !status && i < part->fetch_count; i++) {
        ret_outputs[i] = ((Crossing *)port_map_get(&run->fetches, part->fetches[i]))->value;
        buffer_ref(ret_outputs[i].buffer);
    }
    return status;
}

Status *partial_run_continue(PartialRuns *runs, uint64_t number, const RunRequest *part, Host *host,
                             Tensor *ret_outputs) {
    pthread_mutex_lock(&listing);
    CLEANUP(run_unrefp)
    PartialRun *run = (PartialRun *)object_ref(map_get(&runs->by_number, &number, sizeof number));
    pthread_mutex_unlock(&listing);
    if (!run)
        return no_such_run();

    pthread_mutex_lock(&run->lock);
    bool was_open = !run->has_ended;
    Status *status = run_part(run, part, host, ret_outputs);
    if (was_open && run->has_ended) {
        pthread_mutex_lock(&listing);
        object_unref(map_remove(&runs->by_number, &number, sizeof number));
        pthread_mutex_unlock(&listing);
    }
    pthread_mutex_unlock(&run->lock);
    return status;
}
