// Requests that make a graph, change it, or list its nodes.
#include <errno.h>

#include "base/util.h"
#include "graph/change.h"
#include "graph/original.h"
#include "model/frozen_graph.h"
#include "proto/region.h"
#include "server/client_nodes.h"
#include "server/handlers.h"
#include "server/log.h"
#include "server/model_cache.h"
#include "server/node_messages.h"

Status *handle_new_graph(Task *task) {
    CLEANUP(handle_unrefp) Handle *handle = NULL;
    TRY(handle_new(HANDLE_GRAPH, task->request.new_graph->graph, &handle));
    TRY(graph_new(&handle->graph));
    graph_set_catalog(handle->graph, connection_catalog(task->connection));
    return connection_add(task->connection, handle);
}

Status *handle_list_nodes(Task *task) {
    const Tfd__ListNodes *request = task->request.list_nodes;
    Graph *graph = NULL;
    TRY(task_find_graph(task, request->graph, &graph));
    return reply_with_listing(task, graph, request->first, request->count);
}

Status *handle_find_node(Task *task) {
    const Tfd__FindNode *request = task->request.find_node;
    Graph *graph = NULL;
    TRY(task_find_graph(task, request->graph, &graph));
    const Node *node = graph_find(graph, request->name);
    if (!node)
        return status_new(CODE_NOT_FOUND, "the graph has no node named '%s'", request->name);
    return reply_with_nodes(task, graph, node->id, 1);
}

static Status *resolve_nodes(Task *task, Graph *graph, const uint32_t *ids, size_t count,
                             const Node *const **ret) {
    const Node **nodes = arena_alloc(&task->arena, count, sizeof *nodes);
    if (!nodes)
        return status_no_memory();
    for (size_t i = 0; i < count; i++)
        TRY(resolve_node(graph, ids[i], &nodes[i]));
    *ret = nodes;
    return NULL;
}

// If the reply fails, the client must still learn that the graph is no longer what it was.
static Status *reply_to_change(Task *task, Graph *graph, int64_t first, int64_t count) {
    task->response.wrote_state = true;
    return reply_with_nodes(task, graph, first, count);
}

// Importing

static Status *map_attachment(Task *task, Mapping *ret) {
    int descriptor = -1;
    TRY(task_descriptor(task, &descriptor));
    int error = blob_map(descriptor, ret);
    if (error == -EPERM)
        return status_invalid("a GraphDef's memfd must be sealed against shrinking and writing");
    return error ? status_from_errno(error, "cannot map the GraphDef") : NULL;
}

static Source source_from(const Tfd__Source *message) {
    return message ? (Source){message->node, message->index} : (Source){""};
}

static Status *read_mappings(Task *task, Graph *graph, ImportOptions *ret) {
    const Tfd__ImportGraph *request = task->request.import_graph;
    size_t count = request->n_input_mappings;
    InputMapping *mappings = arena_alloc(&task->arena, count, sizeof *mappings);
    ret->ret_missing = arena_alloc(&task->arena, count, sizeof *ret->ret_missing);
    if (!mappings || !ret->ret_missing)
        return status_no_memory();
    for (size_t i = 0; i < count; i++) {
        mappings[i].source = source_from(request->input_mappings[i]->source);
        TRY(resolve_port(graph, request->input_mappings[i]->target, &mappings[i].target));
    }
    ret->mappings = mappings;
    ret->mapping_count = count;
    return NULL;
}

static Status *read_returns(Task *task, ImportOptions *ret) {
    const Tfd__ImportGraph *request = task->request.import_graph;
    ret->return_count = request->n_return_outputs + request->n_return_nodes;
    ImportReturn *next = ret->returns = arena_alloc(&task->arena, ret->return_count, sizeof *next);
    if (!next)
        return status_no_memory();
    for (size_t i = 0; i < request->n_return_outputs; i++)
        *next++ = (ImportReturn){source_from(request->return_outputs[i])};
    for (size_t i = 0; i < request->n_return_nodes; i++)
        *next++ = (ImportReturn){{request->return_nodes[i]}, .is_node = true};
    return NULL;
}

static Status *reply_with_import(Task *task, Graph *graph, const ImportOptions *options) {
    TRY(reply_to_change(task, graph, 0, 0));
    Tfd__Nodes *reply = task->response.nodes;
    reply->n_returned = options->return_count;
    reply->n_missing_sources = *options->ret_missing_count;
    TRY(task_new_messages(task, &tfd__port__descriptor, reply->n_returned, &reply->returned));
    TRY(task_new_messages(task, &tfd__source__descriptor, reply->n_missing_sources,
                          &reply->missing_sources));
    for (size_t i = 0; i < reply->n_returned; i++) {
        reply->returned[i]->node = (uint32_t)options->returns[i].port.node->id;
        reply->returned[i]->index = options->returns[i].port.index;
    }
    for (size_t i = 0; i < reply->n_missing_sources; i++) {
        reply->missing_sources[i]->node = (char *)options->ret_missing[i].node;
        reply->missing_sources[i]->index = options->ret_missing[i].index;
    }
    return NULL;
}

Status *handle_import_graph(Task *task) {
    const Tfd__ImportGraph *request = task->request.import_graph;
    Graph *graph = NULL;
    size_t missing_count = 0;
    ImportOptions options = {.prefix = request->prefix,
                             .default_device = request->default_device,
                             .uniquify_names = request->uniquify_names,
                             .uniquify_prefix = request->uniquify_prefix,
                             .check_colocation = request->check_colocation,
                             .control_count = (int)request->n_control_inputs,
                             .shapes = client_shapes(task),
                             .ret_missing_count = &missing_count};
    TRY(task_find_graph(task, request->graph, &graph));
    TRY(graph_own_nodes(graph));
    TRY(resolve_nodes(task, graph, request->control_inputs, request->n_control_inputs,
                      &options.controls));
    TRY(read_mappings(task, graph, &options));
    TRY(read_returns(task, &options));

    ProtobufCBinaryData graph_def = request->graph_def;
    CLEANUP(mapping_done) Mapping attachment = {0};
    if (request->attached) {
        TRY(map_attachment(task, &attachment));
        graph_def = bytes_of(attachment.data, attachment.size);
    }
    Status *status = frozen_graph_import(graph, (Wire){graph_def.data, graph_def.len}, &options,
                                         model_cache_provide, &task->ticket.cancel);
    janitor_trim_soon();
    TRY(status);
    const ModelUse *use = request->attached ? model_use_of(graph) : NULL;
    if (use && use->model->graph_def_size == graph_def.len)
        task->reply_descriptor = model_cache_share_memfd(use, task->frame->descriptor);
    return reply_with_import(task, graph, &options);
}

// Building and editing

static Wire wire_of(ProtobufCBinaryData bytes) {
    return (Wire){bytes.data, bytes.len};
}

Status *handle_add_node(Task *task) {
    const Tfd__AddNode *request = task->request.add_node;
    Graph *graph = NULL;
    TRY(task_find_graph(task, request->graph, &graph));
    TRY(graph_own_nodes(graph));
    Argument *arguments = arena_alloc(&task->arena, request->n_arguments, sizeof *arguments);
    if (!arguments)
        return status_no_memory();
    for (size_t i = 0; i < request->n_arguments; i++) {
        const Tfd__Argument *given = request->arguments[i];
        arguments[i] = (Argument){.count = (int)given->n_ports, .is_list = given->is_list};
        TRY(resolve_ports(task, graph, given->ports, given->n_ports, &arguments[i].ports));
    }
    NewNode description = {.node_def = wire_of(request->node_def),
                           .arguments = arguments,
                           .argument_count = (int)request->n_arguments,
                           .control_count = (int)request->n_control_inputs,
                           .shapes = client_shapes(task)};
    TRY(resolve_nodes(task, graph, request->control_inputs, request->n_control_inputs,
                      &description.controls));
    int id = 0;
    TRY(graph_add_node(graph, &description, &id));
    return reply_to_change(task, graph, id, 1);
}

static Status *read_edit(const Tfd__EditNode *request, Graph *graph, Edit *ret) {
    switch (request->edit_case) {
    case TFD__EDIT_NODE__EDIT_SET_INPUT:
        *ret = (Edit){EDIT_SET_INPUT, request->index};
        return resolve_port(graph, request->set_input, &ret->source);
    case TFD__EDIT_NODE__EDIT_ADD_INPUT:
        *ret = (Edit){EDIT_ADD_INPUT};
        return resolve_port(graph, request->add_input, &ret->source);
    case TFD__EDIT_NODE__EDIT_ADD_CONTROL_INPUT:
        *ret = (Edit){EDIT_ADD_CONTROL};
        return resolve_node(graph, request->add_control_input, &ret->source.node);
    case TFD__EDIT_NODE__EDIT_CLEAR_CONTROL_INPUTS:
        *ret = (Edit){EDIT_CLEAR_CONTROLS};
        return NULL;
    case TFD__EDIT_NODE__EDIT_SET_ATTR:
        *ret = (Edit){EDIT_SET_ATTR, .text = request->set_attr->name,
                      .message = wire_of(request->set_attr->value)};
        return NULL;
    case TFD__EDIT_NODE__EDIT_CLEAR_ATTR:
        *ret = (Edit){EDIT_CLEAR_ATTR, .text = request->clear_attr};
        return NULL;
    case TFD__EDIT_NODE__EDIT_SET_DEVICE:
        *ret = (Edit){EDIT_SET_DEVICE, .text = request->set_device};
        return NULL;
    case TFD__EDIT_NODE__EDIT_REFINE_SHAPE:
        *ret = (Edit){EDIT_REFINE_SHAPE, request->index, .message = wire_of(request->refine_shape)};
        return NULL;
    case TFD__EDIT_NODE__EDIT_SET_HELD_SHAPE:
        *ret = (Edit){EDIT_SET_HELD_SHAPE, request->index,
                      .message = wire_of(request->set_held_shape)};
        return NULL;
    default:
        return status_unimplemented("tfd " TFD_VERSION " does not know this kind of edit");
    }
}

Status *handle_edit_node(Task *task) {
    const Tfd__EditNode *request = task->request.edit_node;
    Graph *graph = NULL;
    const Node *node = NULL;
    Edit edit = {0};
    TRY(task_find_graph(task, request->graph, &graph));
    TRY(resolve_node(graph, request->node, &node));
    TRY(read_edit(request, graph, &edit));
    TRY(graph_edit(graph, node, &edit));
    bool may_change_outputs = edit.kind == EDIT_SET_ATTR || edit.kind == EDIT_CLEAR_ATTR ||
                              edit.kind == EDIT_REFINE_SHAPE;
    return reply_to_change(task, graph, node->id, may_change_outputs);
}

Status *handle_remove_function(Task *task) {
    const Tfd__RemoveFunction *request = task->request.remove_function;
    Graph *graph = NULL;
    TRY(task_find_graph(task, request->graph, &graph));
    TRY(graph_remove_function(graph, request->name));
    return reply_to_change(task, graph, 0, 0);
}
