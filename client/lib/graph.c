#include "graph.h"

#include <errno.h>

#include "base/util.h"
#include "client.h"
#include "kernel.h"
#include "listing.h"
#include "op_defs.h"

TF_Graph *TF_NewGraph(void) {
    TF_Graph *graph = calloc(1, sizeof *graph);
    if (graph) {
        graph->refs = 1;
        graph->steps_end = &graph->steps;
    }
    return graph;
}

void graph_unref(TF_Graph *graph) {
    if (!graph || --graph->refs > 0)
        return;
    CLEANUP(client_release) Connection *connection = client_current();
    if (connection)
        connection_delete(connection, graph->id);
    model_free(&graph->model);
    steps_free(&graph->steps);
    op_defs_done(&graph->op_defs);
    operations_done(&graph->operations);
    free(graph);
}

void TF_DeleteGraph(TF_Graph *graph) {
    graph_unref(graph);
}

// Not by a notice, which could not say that the daemon had no memory for it. 0 on failure.
static uint64_t new_remote_graph(Connection *connection, TF_Status *status) {
    tfd_NewGraph request = {.graph = connection_new_id(connection)};
    CLEANUP(call_done) Call call = {.connection = connection};
    bool made =
        call_ask(&call, tfd_Request_new_graph_tag, tfd_NewGraph_fields, &request, -1, status);
    return made ? request.graph : 0;
}

// Deletes a graph in the daemon that does not match the recipe.
static void discard(Connection *connection, uint64_t graph_id, uint64_t session_id) {
    connection_delete(connection, session_id);
    connection_delete(connection, graph_id);
    kernels_forget(session_id);
}

void graph_enter(TF_Graph *graph) {
    process_lock();
    bool is_inside = graph->gate.holder == process_epoch() && graph->depth > 0 &&
                     pthread_equal(graph->occupant, pthread_self());
    if (!is_inside) {
        gate_enter_locked(&graph->gate);
        graph->occupant = pthread_self();
        graph->depth = 0;
        graph->is_changing = false;
    }
    graph->depth++;
    process_unlock();
}

void graph_leave(TF_Graph *graph) {
    process_lock();
    bool is_last = --graph->depth == 0;
    process_unlock();
    if (is_last)
        gate_leave(&graph->gate);
}

bool graph_check(const TF_Graph *graph, TF_Status *status) {
    return graph || FAIL(status, TF_INVALID_ARGUMENT, "the graph is NULL");
}

static bool check_at_rest(const TF_Graph *graph, TF_Status *status) {
    return !graph->is_changing ||
           FAIL(status, TF_FAILED_PRECONDITION,
                "a shape function cannot change the graph for which it is being called");
}

static bool replay(TF_Graph *graph, Connection *connection, uint64_t id, TF_Status *status) {
    CLEANUP(call_done) Call call = {.connection = connection};
    PooledLane *lane = NULL;
    bool made = true;
    for (const Step *step = graph->steps; made && step; step = step->next) {
        if (!lane && step->tag == tfd_Request_add_node_tag) {
            call_done(&call);
            lane = lanes_borrow(&call);
        }
        made = step_apply(step, &call, id, status);
    }
    if (lane)
        lanes_return(lane, &call, 0);
    return made;
}

bool graph_attach(TF_Graph *graph, Connection *connection, TF_Status *status) {
    if (graph->has_lost_edit)
        return FAIL(status, TF_DATA_LOSS, "an earlier edit to this graph could not be made");
    if (connection_owns(connection, graph->id))
        return true;
    if (!check_at_rest(graph, status))
        return false;
    uint64_t id = new_remote_graph(connection, status), session_id = 0;
    if (!id)
        return false;
    graph->is_changing = true;
    bool made = (!graph->model ||
                 model_apply(graph->model, connection, id, (Wire){0}, NULL, &session_id, status)) &&
                replay(graph, connection, id, status);
    graph->is_changing = false;
    if (!made) {
        discard(connection, id, session_id);
        status_prefix(status, "cannot make the graph again on a new connection");
        return false;
    }
    if (!graph->model_has_session)
        discard(connection, 0, session_id);
    graph->model_session_id = session_id;
    graph->id = id;
    return true;
}

uint64_t graph_locate(TF_Graph *graph, Connection *connection, TF_Status *status) {
    uint64_t id = graph->id;
    if (connection_owns(connection, id))
        return id;
    graph_enter(graph);
    id = graph_attach(graph, connection, status) ? graph->id : 0;
    graph_leave(graph);
    return id;
}

void graph_detach(TF_Graph *graph) {
    CLEANUP(client_release) Connection *connection = client_current();
    if (connection)
        connection_delete(connection, graph->id);
    graph->id = 0;
}

bool graph_send(TF_Graph *graph, Call *call, Step *step, TF_Status *status) {
    if (!check_at_rest(graph, status) || !graph_attach(graph, call->connection, status))
        return false;
    step->takes_shapeless_ops = graph->takes_shapeless_ops;
    graph->is_changing = true;
    bool applied = step_apply(step, call, graph->id, status);
    graph->is_changing = false;
    if (!applied && call->reply.wrote_state)
        graph_detach(graph); // the daemon made the change, and then had no memory to describe it
    return applied;
}

static void publish_progress(TF_Graph *graph, uint32_t new_edits) {
    Progress before = graph->progress;
    graph->progress = (Progress){(uint32_t)graph->operations.count, before.revision + new_edits};
}

void graph_record(TF_Graph *graph, Step **step) {
    publish_progress(graph, (*step)->tag == tfd_Request_edit_node_tag);
    *graph->steps_end = take_pointer(step);
    graph->steps_end = &(*graph->steps_end)->next;
}

// Fetches the nodes that have been added to the daemon's graph `id`, of which `call` may have the
// first. They and their origin, `model` or `step`, become part of the graph together or not at all.
static bool commit(TF_Graph *graph, Call *call, uint64_t id, Model **model, Step **step,
                   TF_Status *status) {
    CLEANUP(operations_done) Operations added = operations_aside(&graph->operations);
    Listing listing = {graph, graph->operations.count, &added, .node_count = UINT32_MAX};
    if ((step && !listing_read(&listing, call, status)) ||
        !listing_complete(&listing, call->connection, id, status))
        return false;
    if (!operations_resolve(&graph->operations, &added))
        return call_garbled(call, status);
    process_lock();
    bool appended = operations_append(&graph->operations, &added);
    if (appended && model)
        graph->model = take_pointer(model);
    if (appended && step)
        graph_record(graph, step);
    if (appended)
        graph->function_count = (int)listing.function_count;
    publish_progress(graph, 0);
    process_unlock();
    return appended || fail_no_memory(status);
}

// A load can fail halfway, so it goes into a graph of its own, which then replaces the empty one.
bool graph_load(TF_Graph *graph, Connection *connection, Model **model, Wire run_options,
                TF_Buffer *meta_graph, TF_Status *status) {
    if (!check_at_rest(graph, status))
        return false;
    if (graph->operations.count > 0 || graph->model)
        return FAIL(status, TF_INVALID_ARGUMENT,
                    "a SavedModel can be loaded only into an empty graph");
    uint64_t id = new_remote_graph(connection, status), session_id = 0;
    if (!id)
        return false;
    graph->is_changing = true;
    bool loaded =
        model_apply(*model, connection, id, run_options, meta_graph, &session_id, status) &&
        replay(graph, connection, id, status) && // the steps so far can hold only functions
        commit(graph, &(Call){connection}, id, model, NULL, status);
    graph->is_changing = false;
    if (!loaded) {
        discard(connection, id, session_id);
        return false;
    }
    connection_delete(connection, graph->id);
    graph->id = id;
    graph->model_has_session = true;
    graph->model_session_id = session_id;
    return true;
}

bool graph_extend(TF_Graph *graph, Call *call, Step **step, TF_Operation **ret_last,
                  TF_Status *status) {
    graph_enter(graph);
    bool sent = graph_send(graph, call, *step, status);
    bool committed = sent && commit(graph, call, graph->id, NULL, step, status);
    if (sent && !committed)
        graph_detach(graph); // the daemon has nodes that the caller is told it has not
    if (committed && ret_last && graph->operations.count > 0)
        *ret_last = graph->operations.items[graph->operations.count - 1];
    graph_leave(graph);
    return committed;
}

void TF_SetRequireShapeInferenceFns(TF_Graph *graph, bool require) {
    if (graph)
        graph->takes_shapeless_ops = !require;
}

TF_Operation *TF_GraphOperationByName(TF_Graph *graph, const char *name) {
    if (!graph || !name)
        return NULL;
    process_lock();
    TF_Operation *oper = map_get_text(&graph->operations.by_name, name);
    process_unlock();
    return oper;
}

TF_Operation *TF_GraphNextOperation(TF_Graph *graph, size_t *position) {
    if (!graph || !position)
        return NULL;
    process_lock();
    const Operations *all = &graph->operations;
    TF_Operation *oper = *position < all->count ? all->items[(*position)++] : NULL;
    process_unlock();
    return oper;
}
