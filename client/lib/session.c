#include "session.h"

#include <errno.h>

#include "base/util.h"
#include "buffer.h"
#include "client.h"
#include "inventory.h"
#include "kernel.h"
#include "lanes.h"
#include "tfd/client.h"

static LIST_HEAD(, TF_Session) sessions = LIST_HEAD_INITIALIZER(sessions);

static Wire config_of(const TF_SessionOptions *options) {
    return options ? options->config : (Wire){0};
}

static bool check_options(const TF_SessionOptions *options, TF_Status *status) {
    if (options && options->has_target)
        return FAIL(status, TF_NOT_FOUND, "tfd runs sessions on this machine only: set no target");
    return true;
}

static TF_Session *session_new(TF_Graph *graph, Wire config, bool is_contexts, TF_Status *status) {
    TF_Session *session = calloc(1, sizeof *session);
    if (!session || !bytes_copy(config, &session->config)) {
        free(session);
        fail_no_memory(status);
        return NULL;
    }
    session->refs = 1;
    session->graph = graph;
    session->is_contexts = is_contexts;
    graph->refs++;
    process_lock();
    LIST_INSERT_HEAD(&sessions, session, link);
    process_unlock();
    return session;
}

static void session_free(TF_Session **session) {
    if (!*session)
        return;
    process_lock();
    LIST_REMOVE(*session, link);
    process_unlock();
    graph_unref((*session)->graph);
    bytes_free(&(*session)->config);
    sight_done(&(*session)->sight);
    free(take_pointer(session));
}

bool session_check_open(const TF_Session *session, TF_Status *status) {
    return !session->closed || FAIL(status, TF_CANCELLED, "the session has been closed");
}

// The session's id if it is good on `connection`, or else 0.
static uint64_t usable_id(const TF_Session *session, const Connection *connection) {
    bool on_current_graph = session->graph_id == session->graph->id;
    uint64_t id = session->id;
    return on_current_graph && connection_owns(connection, id) ? id : 0;
}

// Ids rise.
bool session_note_write(TF_Session *session, uint64_t id) {
    if (!session->is_written) {
        process_lock();
        if (id > session->abandoned_id)
            session->is_written = true;
        process_unlock();
    }
    return id > session->abandoned_id;
}

bool fail_write_undone(TF_Status *status) {
    return FAIL(status, TF_UNAVAILABLE,
                "lost the connection to the daemon before this call's outcome was read, and later "
                "calls have gone on without what it wrote");
}

// False if that would lose a write that the program has been told of.
static bool abandon(TF_Session *session) {
    process_lock();
    bool is_written = session->is_written;
    if (!is_written)
        session->abandoned_id = session->id;
    process_unlock();
    return !is_written;
}

static uint64_t new_remote_session(TF_Session *session, Connection *connection, TF_Status *status) {
    tfd_NewSession request = {.session = connection_new_id(connection),
                              .graph = session->graph->id,
                              .config = from_bytes(&session->config)};
    CLEANUP(call_done) Call call = {.connection = connection};
    bool made =
        call_ask(&call, tfd_Request_new_session_tag, tfd_NewSession_fields, &request, -1, status);
    return made ? request.session : 0;
}

// From inside the graph.
static bool remake(TF_Session *session, Connection *connection, TF_Status *status) {
    TF_Graph *graph = session->graph;
    if (connection->broken)
        return connection_fail(connection, -ECONNRESET, status);
    if (!abandon(session))
        return FAIL(status, TF_DATA_LOSS,
                    "runs had changed this session's variables, tables or seeded random streams, "
                    "which did not survive the daemon's restart or the fork; make a new session");
    if (!graph_attach(graph, connection, status))
        return false;
    uint64_t id = session->is_models ? graph->model_session_id
                                     : new_remote_session(session, connection, status);
    if (!id)
        return false;
    if (!sight_restore(&session->sight, graph, connection, id, status)) {
        connection_delete(connection, session->is_models ? 0 : id);
        return false;
    }
    connection_delete(connection, session->id);
    kernels_move(session->id, id);
    session->id = id;
    session->graph_id = graph->id;
    return true;
}

uint64_t session_attach(TF_Session *session, Connection *connection, TF_Status *status) {
    uint64_t id = usable_id(session, connection);
    if (id)
        return id;
    graph_enter(session->graph);
    if (usable_id(session, connection) || remake(session, connection, status))
        id = session->id;
    graph_leave(session->graph);
    return id;
}

static TF_Session *open_session(TF_Graph *graph, const TF_SessionOptions *options, bool is_contexts,
                                TF_Status *status) {
    status_reset(status);
    if (!graph_check(graph, status) || !check_options(options, status))
        return NULL;
    CLEANUP(client_release) Connection *connection = client_connect(status);
    if (!connection)
        return NULL;
    CLEANUP(session_free)
    TF_Session *session = session_new(graph, config_of(options), is_contexts, status);
    return session && session_attach(session, connection, status) ? take_pointer(&session) : NULL;
}

TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *options, TF_Status *status) {
    return open_session(graph, options, false, status);
}

TF_Session *session_new_for_context(const TF_SessionOptions *options, TF_Status *status) {
    TF_Graph *graph = TF_NewGraph();
    if (!graph) {
        fail_no_memory(status);
        return NULL;
    }
    TF_Session *session = open_session(graph, options, true, status);
    TF_DeleteGraph(graph);
    return session;
}

// With the lock. False for a session that is being deleted.
static bool try_ref(TF_Session *session) {
    int refs = session->refs;
    while (refs > 0 && !atomic_compare_exchange_weak(&session->refs, &refs, refs + 1)) {
    }
    return refs > 0;
}

TF_Session *session_find(uint64_t id) {
    process_lock();
    TF_Session *session = LIST_FIRST(&sessions);
    while (session && !(session->id == id && try_ref(session)))
        session = LIST_NEXT(session, link);
    process_unlock();
    return session;
}

static bool check_model_name(const char *directory, const char *const *tags, int tag_count,
                             TF_Status *status) {
    if (!directory)
        return FAIL(status, TF_INVALID_ARGUMENT, "the model's directory is NULL");
    if (tag_count < 0)
        return FAIL(status, TF_INVALID_ARGUMENT, "the number of tags is negative");
    for (int i = 0; i < tag_count; i++)
        if (!tags || !tags[i])
            return FAIL(status, TF_INVALID_ARGUMENT, "tag %d is NULL", i);
    return true;
}

static bool load(TF_Session *session, Model **model, Wire run_options, TF_Buffer *meta_graph_def,
                 TF_Status *status) {
    CLEANUP(client_release) Connection *connection = client_connect(status);
    if (!connection)
        return false;
    TF_Graph *graph = session->graph;
    TF_Buffer meta_graph = {0};
    graph_enter(graph);
    bool loaded = graph_load(graph, connection, model, run_options,
                             meta_graph_def ? &meta_graph : NULL, status);
    session->is_models = true;
    session->id = graph->model_session_id;
    session->graph_id = graph->id;
    graph_leave(graph);
    if (loaded && meta_graph_def)
        *meta_graph_def = meta_graph;
    else
        free((void *)meta_graph.data);
    return loaded;
}

TF_Session *TF_LoadSessionFromSavedModel(const TF_SessionOptions *options,
                                         const TF_Buffer *run_options, const char *export_dir,
                                         const char *const *tags, int tag_count, TF_Graph *graph,
                                         TF_Buffer *meta_graph_def, TF_Status *status) {
    status_reset(status);
    if (!graph_check(graph, status) || !check_options(options, status) ||
        !check_model_name(export_dir, tags, tag_count, status) ||
        !buffer_check_input(run_options, "RunOptions", status) ||
        !buffer_check_empty(meta_graph_def, "MetaGraphDef", status))
        return NULL;
    CLEANUP(model_free)
    Model *model = model_new(export_dir, tags, tag_count, config_of(options), status);
    CLEANUP(session_free)
    TF_Session *session = model ? session_new(graph, (Wire){0}, false, status) : NULL;
    if (!session || !load(session, &model, buffer_bytes(run_options), meta_graph_def, status))
        return NULL;
    return take_pointer(&session);
}

TF_Session *TFD_OpenModel(const TF_SessionOptions *options, const char *name, TF_Graph *graph,
                          TF_Buffer *meta_graph_def, TF_Status *status) {
    status_reset(status);
    if (!check_given(name, "name", status) || !graph_check(graph, status) ||
        !check_options(options, status) ||
        !buffer_check_empty(meta_graph_def, "MetaGraphDef", status))
        return NULL;
    CLEANUP(model_free) Model *model = model_new_pinned(name, config_of(options), status);
    CLEANUP(session_free)
    TF_Session *session = model ? session_new(graph, (Wire){0}, false, status) : NULL;
    if (!session || !load(session, &model, (Wire){0}, meta_graph_def, status))
        return NULL;
    return take_pointer(&session);
}

void TF_ExtendSession(TF_Session *session, TF_Status *status) {
    status_reset(status);
    if (!session) {
        status_format(status, TF_INVALID_ARGUMENT, "the session is NULL");
        return;
    }
    CLEANUP(errand_done) Errand errand = {0};
    if (!session_check_open(session, status) || !errand_begin(&errand, false, status))
        return;
    uint64_t id = session_attach(session, errand.call.connection, status);
    if (id && sight_note(&session->sight, session->graph, status))
        sight_extend(&errand.call, id, (Progress){0}, status);
}

// `closed` has been set before `id` was read. A run that is making the session again looks at the
// first after setting the second, so one of the two sees the other.
static void announce_closed(uint64_t id) {
    CLEANUP(client_release) Connection *connection = client_current();
    if (connection && connection_owns(connection, id))
        connection_notify(connection, tfd_Request_close_session_tag, tfd_CloseSession_fields,
                          &(tfd_CloseSession){.session = id});
}

void TF_CloseSession(TF_Session *session, TF_Status *status) {
    status_reset(status);
    if (!session) {
        status_format(status, TF_INVALID_ARGUMENT, "the session is NULL");
        return;
    }
    session->closed = true;
    announce_closed(session->id);
}

static bool close_any_session(void) {
    process_lock();
    TF_Session *session = LIST_FIRST(&sessions);
    while (session && (session->is_contexts || atomic_exchange(&session->closed, true)))
        session = LIST_NEXT(session, link);
    uint64_t id = session ? session->id : 0;
    process_unlock();
    announce_closed(id);
    return session;
}

// No variable outlasts its session, so closing them all clears every container.
void TF_Reset(const TF_SessionOptions *options, const char **containers, int count,
              TF_Status *status) {
    (void)containers, (void)count;
    status_reset(status);
    for (bool goes_on = check_options(options, status); goes_on;)
        goes_on = close_any_session();
}

// The id of a session that the graph has loaded for this one, and that it has not picked up; or 0.
static uint64_t disown_model(TF_Session *session) {
    TF_Graph *graph = session->graph;
    graph_enter(graph);
    graph->model_has_session = false;
    uint64_t id = graph->model_session_id;
    graph_leave(graph);
    return id == session->id ? 0 : id;
}

void session_unref(TF_Session *session) {
    if (--session->refs > 0)
        return;
    uint64_t spare_id = session->is_models ? disown_model(session) : 0;
    CLEANUP(client_release) Connection *connection = client_current();
    if (connection) {
        connection_delete(connection, session->id);
        connection_delete(connection, spare_id);
        lanes_trim(connection);
    }
    kernels_forget(session->id);
    kernels_forget(spare_id);
    session_free(&session);
}

void TF_DeleteSession(TF_Session *session, TF_Status *status) {
    status_reset(status);
    if (session)
        session_unref(session);
}
