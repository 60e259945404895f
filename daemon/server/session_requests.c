// Requests that make a session, from a graph or a SavedModel, and run it.
#include "server/session_requests.h"

#include "base/util.h"
#include "model/check_model.h"
#include "model/saved_model.h"
#include "proto/tensorflow_fields.h"
#include "runtime/trace.h"
#include "server/client_files.h"
#include "server/client_kernels.h"
#include "server/client_nodes.h"
#include "server/handlers.h"
#include "server/model_cache.h"
#include "server/node_messages.h"
#include "server/store_requests.h"
#include "server/tensor_transfer.h"

// The fields that matter here, of TensorFlow's ConfigProto and RunOptions.
enum {
    CONFIG_INTRA_OP_THREADS = 2,
    CONFIG_TIMEOUT_MS = 11,
};

// Of tfd.proto's Run, and how many of its fields the loop has time to look through.
enum {
    RUN_SESSION = 1,
    RUN_OPTIONS = 7,
    RUN_UNATTENDED = 51,
    MAX_PREVIEWED = 4096,
};

// Leaves `ret` alone if the field is absent.
static Status *read_option(const char *type, ProtobufCBinaryData message, uint32_t number,
                           int64_t *ret) {
    Wire wire = {message.data, message.len};
    for (WireField field; wire_next(&wire, &field);)
        if (field.number == number && field.type == WIRE_VARINT)
            *ret = (int64_t)field.value;
    return wire.size == 0 ? NULL : status_invalid("the bytes are not a valid %s", type);
}

// As in TensorFlow, a negative number of threads means the calling thread alone.
static Status *read_config(ProtobufCBinaryData config, Handle *session, SessionOptions *ret) {
    int64_t threads = 0;
    TRY(read_option("ConfigProto", config, CONFIG_INTRA_OP_THREADS, &threads));
    TRY(read_option("ConfigProto", config, CONFIG_TIMEOUT_MS, &session->timeout_ms));
    *ret = (SessionOptions){.max_threads = (int32_t)threads < 0 ? 1 : (int32_t)threads};
    return NULL;
}

static Status *apply_run_options(Task *task, ProtobufCBinaryData options, const Handle *session) {
    int64_t timeout_ms = 0;
    TRY(read_option("RunOptions", options, RUN_OPTIONS_TIMEOUT_MS, &timeout_ms));
    if (timeout_ms <= 0)
        timeout_ms = max64(session->timeout_ms, 0);
    task_limit_time(task, (uint64_t)timeout_ms, 1000000);
    return NULL;
}

Status *read_path(Task *task, ProtobufCBinaryData bytes, const char **ret) {
    if (bytes.len > 0 && memchr(bytes.data, 0, bytes.len))
        return status_invalid("a path cannot hold a NUL");
    *ret = arena_strndup(&task->arena, (const char *)bytes.data, bytes.len);
    return *ret ? NULL : status_no_memory();
}

Status *session_handle_new(Task *task, uint64_t id, ProtobufCBinaryData config,
                           SessionOptions *ret_options, Handle **ret) {
    CLEANUP(handle_unrefp) Handle *session = NULL;
    TRY(connection_check_unused(task->connection, id));
    TRY(handle_new(HANDLE_SESSION, id, &session));
    TRY(read_config(config, session, ret_options));
    *ret = take_pointer(&session);
    return NULL;
}

Status *handle_new_session(Task *task) {
    const Tfd__NewSession *request = task->request.new_session;
    Handle *graph = NULL;
    CLEANUP(handle_unrefp) Handle *session = NULL;
    SessionOptions options;
    TRY(task_find(task, HANDLE_GRAPH, request->graph, &graph));
    TRY(session_handle_new(task, request->session, request->config, &options, &session));
    TRY(model_new_blank_session(graph->graph, &options, &session->session));
    return connection_add(task->connection, session);
}

static Status *extend_session(Session *session, uint32_t node_count, uint32_t revision) {
    Graph *view = session_graph(session);
    if (node_count == 0)
        return graph_view_update(view);
    return graph_view_extend(view, (int)min64(node_count, INT32_MAX), revision);
}

Status *handle_extend_session(Task *task) {
    const Tfd__ExtendSession *request = task->request.extend_session;
    Handle *handle = NULL;
    TRY(task_find(task, HANDLE_SESSION, request->session, &handle));
    return extend_session(handle->session, request->node_count, request->revision);
}

Status *handle_close_session(Task *task) {
    Handle *handle = NULL;
    TRY(task_find(task, HANDLE_SESSION, task->request.close_session->session, &handle));
    session_close(handle->session);
    connection_cancel_session(task->connection, handle->id);
    return NULL;
}

Status *reply_with_model(Task *task, Graph *graph, const XXH128_canonical_t *digest,
                         Buffer *meta_graph) {
    Tfd__Model *reply = NULL;
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_MODEL, &reply));
    reply->node_count = (uint32_t)graph_node_count(graph);
    reply->digest = bytes_of(arena_copy(&task->arena, digest, 1, sizeof *digest), sizeof *digest);
    if (!reply->digest.data)
        return status_no_memory();
    if (!meta_graph)
        return NULL;
    reply->meta_graph = bytes_of(meta_graph->data, meta_graph->size);
    return task_hold(task, meta_graph);
}

Status *handle_load_saved_model(Task *task) {
    const Tfd__LoadSavedModel *request = task->request.load_saved_model;
    Handle *graph = NULL;
    CLEANUP(handle_unrefp) Handle *session = NULL;
    SavedModelRequest load = {.tags = (const char *const *)request->tags,
                              .tag_count = (int)request->n_tags,
                              .shapes = client_shapes(task),
                              .provider = model_cache_provide};
    TRY(task_find(task, HANDLE_GRAPH, request->graph, &graph));
    TRY(session_handle_new(task, request->session, request->config, &load.options, &session));
    TRY(apply_run_options(task, request->run_options, session));
    TRY(read_path(task, request->directory, &load.directory));

    ClientFiles files = client_files(task);
    ClientKernels kernels = client_kernels(task, request->session, graph->graph);
    Host host = host_for(&files);
    host.kernels = &kernels.kernels;
    SavedModel model = {0};
    Status *status = saved_model_load(graph->graph, &load, &host, &model);
    session->session = session_ref(model.session);
    if (!status)
        status = reply_with_model(task, graph->graph, &model.digest,
                                  request->want_meta_graph ? model.meta_graph : NULL);
    saved_model_done(&model);
    janitor_trim_soon();
    return status ? status : connection_add(task->connection, session);
}

Status *handle_describe_saved_model(Task *task) {
    const char *directory = NULL;
    TRY(read_path(task, task->request.describe_saved_model->directory, &directory));
    ClientFiles files = client_files(task);
    CLEANUP(buffer_unrefp) Buffer *summary = NULL;
    TRY(saved_model_describe(&files.files, directory, &summary));
    janitor_trim_soon();

    Tfd__Description *reply = NULL;
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_DESCRIPTION, &reply));
    reply->saved_model = bytes_of(summary->data, summary->size);
    return task_hold(task, summary);
}

static Status *reply_with_report(Task *task, Buffer *report) {
    janitor_trim_soon();
    Tfd__Serialized *reply = NULL;
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_SERIALIZED, &reply));
    reply->content = bytes_of(report->data, report->size);
    return task_hold(task, report);
}

Status *handle_check_saved_model(Task *task) {
    const Tfd__CheckSavedModel *request = task->request.check_saved_model;
    SavedModelRequest model = {.tags = (const char *const *)request->tags,
                               .tag_count = (int)request->n_tags};
    TRY(read_path(task, request->directory, &model.directory));
    ClientFiles files = client_files(task);
    Host host = host_for(&files);
    CLEANUP(buffer_unrefp) Buffer *report = NULL;
    TRY(check_saved_model(&model, &host, &report));
    return reply_with_report(task, report);
}

Status *handle_check_graph(Task *task) {
    const Tfd__CheckGraph *request = task->request.check_graph;
    ClientFiles files = client_files(task);
    Host host = host_for(&files);
    CLEANUP(buffer_unrefp) Buffer *report = NULL;
    TRY(check_graph_def((Wire){request->graph_def.data, request->graph_def.len},
                        (Names){request->inputs, request->n_inputs},
                        (Names){request->outputs, request->n_outputs}, &host, &report));
    return reply_with_report(task, report);
}

// No count can overflow an int, since each item takes some bytes of a frame.
static Status *resolve_run(Task *task, const Tfd__Run *run, Session *session, RunRequest *ret) {
    Graph *graph = session_graph(session);
    TRY(extend_session(session, run->node_count, run->revision));
    const Node **targets = arena_alloc(&task->arena, run->n_targets, sizeof *targets);
    if (!targets)
        return status_no_memory();
    *ret = (RunRequest){.targets = targets,
                        .feed_count = (int)run->n_feeds,
                        .fetch_count = (int)run->n_fetches,
                        .target_count = (int)run->n_targets};
    for (size_t i = 0; i < run->n_targets; i++) {
        Port port = {0};
        TRY(resolve_port(graph, run->targets[i], &port));
        targets[i] = port.node;
    }
    TRY(resolve_ports(task, graph, run->feeds, run->n_feeds, &ret->feeds));
    return resolve_ports(task, graph, run->fetches, run->n_fetches, &ret->fetches);
}

static Status *receive_feeds(Task *task, const Port *feeds, Tensors *ret) {
    const Tfd__Run *run = task->request.run;
    if (run->n_feed_values != run->n_feeds)
        return status_invalid("%zu values were given for %zu feeds", run->n_feed_values,
                              run->n_feeds);
    TRY(tensors_init(ret, task, run->n_feeds));
    for (size_t i = 0; i < ret->count; i++) {
        Status *status = tensor_receive(task, run->feed_values[i], &ret->items[i]);
        if (status)
            return status_prefix(status, "feed '%s:%d'", feeds[i].node->name, feeds[i].index);
    }
    return NULL;
}

static Status *reply_with_outputs(Task *task, const Tensors *outputs, Room *room) {
    Tfd__Outputs *reply = NULL;
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_OUTPUTS, &reply));
    reply->n_values = outputs->count;
    TRY(task_new_messages(task, &tfd__tensor__descriptor, outputs->count, &reply->values));
    uint64_t first_hold = task->request.run->first_hold;
    for (size_t i = 0; i < outputs->count; i++) {
        const Tensor *output = &outputs->items[i];
        reply->values[i]->dtype = output->dtype;
        TRY(first_hold && output->dtype == DT_STRING
                ? hold_strings(task, first_hold + i, output)
                : tensor_send(task, output, room, reply->values[i]));
    }
    return NULL;
}

static Status *reply_with_trace(Task *task, const Trace *trace) {
    CLEANUP(buffer_unrefp) Buffer *metadata = NULL;
    TRY(trace_finish(trace, &metadata));
    task->response.outputs->run_metadata = bytes_of(metadata->data, metadata->size);
    return task_hold(task, metadata);
}

// What is wrong with the request is for its handler to find.
void run_preview(Task *task) {
    Wire body = task->envelope.body, options = {0};
    WireField field;
    for (int i = 0; i < MAX_PREVIEWED && wire_next(&body, &field); i++) {
        if (field.number == RUN_SESSION && field.type == WIRE_VARINT)
            task->ticket.session = field.value;
        else if (field.number == RUN_OPTIONS && field.type == WIRE_BYTES)
            options = field.bytes;
        else if (field.number == RUN_UNATTENDED && field.type == WIRE_VARINT)
            task->unattended = field.value;
    }
    if (body.size > 0 || options.size > MAX_PREVIEWED)
        return;
    CLEANUP(handle_unrefp) Handle *session = NULL;
    status_free(connection_find(task->connection, HANDLE_SESSION, task->ticket.session, &session));
    if (session)
        status_free(apply_run_options(task, bytes_of(options.data, options.size), session));
}

Status *handle_run(Task *task) {
    const Tfd__Run *run = task->request.run;
    Handle *handle = NULL;
    RunRequest request;
    Room room;
    CLEANUP(tensors_done) Tensors feeds = {0};
    CLEANUP(tensors_done) Tensors outputs = {0};
    CLEANUP(trace_done) Trace trace = {0};
    int64_t trace_level = 0;
    TRY(task_find(task, HANDLE_SESSION, run->session, &handle));
    TRY(apply_run_options(task, run->run_options, handle));
    TRY(read_option("RunOptions", run->run_options, RUN_OPTIONS_TRACE_LEVEL, &trace_level));
    TRY(resolve_run(task, run, handle->session, &request));
    TRY(receive_feeds(task, request.feeds, &feeds));
    TRY(room_open(task, run->room, &room));
    TRY(tensors_init(&outputs, task, run->n_fetches));
    request.feed_values = feeds.items;

    ClientFiles files = client_files(task);
    ClientKernels kernels = client_kernels(task, run->session, session_graph(handle->session));
    Host host = host_for(&files);
    host.kernels = &kernels.kernels;
    host.trace = trace_level > 0 ? &trace : NULL;
    uint64_t plans_made = session_plans_made();
    Status *status = run->partial_run
                         ? partial_run_continue(&handle->partial_runs, run->partial_run, &request,
                                                &host, outputs.items)
                         : session_run(handle->session, &request, &host, outputs.items);
    if (session_plans_made() != plans_made)
        janitor_trim_soon();
    // This run may have seen the write of another, whose own reply the client may never get.
    task->response.wrote_state = host.wrote_state || session_is_written(handle->session);
    if (status) {
        outputs.count = 0;
        return status;
    }
    TRY(reply_with_outputs(task, &outputs, &room));
    return host.trace ? reply_with_trace(task, &trace) : NULL;
}

Status *handle_set_up_partial_run(Task *task) {
    const Tfd__Run *run = task->request.set_up_partial_run;
    Handle *handle = NULL;
    RunRequest whole;
    TRY(task_find(task, HANDLE_SESSION, run->session, &handle));
    TRY(resolve_run(task, run, handle->session, &whole));
    return partial_run_begin(&handle->partial_runs, run->partial_run, handle->session, &whole);
}
