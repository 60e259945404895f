// Requests that ask about a graph or about ops, and change nothing.
#include "base/util.h"
#include "graph/encode.h"
#include "graph/export.h"
#include "graph/print.h"
#include "model/text_format.h"
#include "proto/tensorflow.pb-c.h"
#include "server/handlers.h"
#include "server/node_messages.h"
#include "server/tensor_transfer.h"

static Status *reply_with_buffer(Task *task, Buffer *content) {
    Tfd__Serialized *reply = NULL;
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_SERIALIZED, &reply));
    reply->content = bytes_of(content->data, content->size);
    return task_hold(task, content);
}

Status *reply_with_written(Task *task, Writer *writer) {
    CLEANUP(buffer_unrefp) Buffer *content = NULL;
    TRY(writer_finish(writer, &content));
    return reply_with_buffer(task, content);
}

Status *handle_get_attr(Task *task) {
    const Tfd__GetAttr *request = task->request.get_attr;
    Graph *graph = NULL;
    const Node *found = NULL;
    TRY(task_find_graph(task, request->graph, &graph));
    TRY(resolve_node(graph, request->node, &found));
    Node node = graph_copy_node(graph, found);
    const Attr *attr = attr_find(node_listed_attrs(&node), request->name);
    if (!attr)
        return status_invalid("node '%s' has no attribute '%s'", node.name, request->name);
    CLEANUP(writer_done) Writer writer = {0};
    encode_attr_value(&writer, attr, false);
    return reply_with_written(task, &writer);
}

Status *handle_get_library(Task *task) {
    const Tfd__GetLibrary *request = task->request.get_library;
    Graph *graph = NULL;
    CLEANUP(writer_done) Writer writer = {0};
    TRY(task_find_graph(task, request->graph, &graph));
    TRY(export_library(graph, request->want_functions, &writer));
    return reply_with_written(task, &writer);
}

Status *handle_get_op_defs(Task *task) {
    const Tfd__GetOpDefs *request = task->request.get_op_defs;
    Graph *graph = NULL;
    CLEANUP(writer_done) Writer writer = {0};
    if (request->graph)
        TRY(task_find_graph(task, request->graph, &graph));
    TRY(export_op_defs(graph, request->name, &writer));
    return reply_with_written(task, &writer);
}

Status *handle_get_kernel_defs(Task *task) {
    CLEANUP(writer_done) Writer writer = {0};
    TRY(export_kernel_defs(task->request.get_kernel_defs->name, &writer));
    return reply_with_written(task, &writer);
}

Status *handle_evaluate_constant(Task *task) {
    const Tfd__EvaluateConstant *request = task->request.evaluate_constant;
    Graph *graph = NULL;
    Port port = {0};
    CLEANUP(tensor_done) Tensor value = {0};
    TRY(task_find_graph(task, request->graph, &graph));
    TRY(resolve_port(graph, request->port, &port));
    TRY(graph_evaluate_constant(graph, port, &task->ticket.cancel, &value));
    return value.data ? reply_with_tensor(task, &value, &(Room){0})
                      : task_reply_with(task, TFD__RESPONSE__KIND_OUTPUTS, &(Tfd__Outputs *){NULL});
}

static const ProtobufCMessageDescriptor *find_message_type(const char *name) {
    const ProtobufCMessageDescriptor *const types[] = {
        &tensorflow__graph_def__descriptor,
        &tensorflow__function_def__descriptor,
        &tensorflow__api_defs__descriptor,
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (streq(types[i]->short_name, name))
            return types[i];
    return NULL;
}

Status *handle_transcode(Task *task) {
    const Tfd__Transcode *request = task->request.transcode;
    const ProtobufCMessageDescriptor *type = find_message_type(request->type);
    if (!type)
        return status_invalid("'%s' is not a type that can be transcoded", request->type);
    Wire content = {request->content.data, request->content.len};
    if (request->to_text) {
        CLEANUP(writer_done) Writer writer = {0};
        TRY(proto_print(type, content, &writer));
        return reply_with_written(task, &writer);
    }
    CLEANUP(buffer_unrefp) Buffer *encoded = NULL;
    TRY(text_format_encode(type, content.size ? (const char *)content.data : "", content.size,
                           &task->ticket.cancel, &encoded));
    return reply_with_buffer(task, encoded);
}
