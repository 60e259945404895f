#include "server/node_messages.h"

#include <inttypes.h>

#include "base/util.h"
#include "graph/encode.h"
#include "model/model.h"

enum {
    MAX_PAGE_SIZE = 4096
};

Status *task_find_graph(Task *task, uint64_t id, Graph **ret) {
    Handle *handle = NULL;
    TRY(task_find(task, HANDLE_GRAPH, id, &handle));
    *ret = handle->graph;
    return NULL;
}

Status *resolve_node(Graph *graph, uint32_t id, const Node **ret) {
    *ret = id <= INT32_MAX ? graph_node(graph, (int)id) : NULL;
    return *ret ? NULL : status_new(CODE_NOT_FOUND, "the graph has no node %" PRIu32, id);
}

Status *resolve_port(Graph *graph, const Tfd__Port *message, Port *ret) {
    if (!message)
        return status_invalid("a port is missing");
    if (message->name[0])
        return graph_find_port(graph, message->name, ret);
    ret->index = message->index;
    return resolve_node(graph, message->node, &ret->node);
}

Status *resolve_ports(Task *task, Graph *graph, Tfd__Port *const *messages, size_t count,
                      const Port **ret) {
    Port *ports = arena_alloc(&task->arena, count, sizeof *ports);
    if (!ports)
        return status_no_memory();
    for (size_t i = 0; i < count; i++)
        TRY(resolve_port(graph, messages[i], &ports[i]));
    *ret = ports;
    return NULL;
}

static Status *describe_inputs(Task *task, const Node *node, Tfd__Node *ret) {
    ret->n_inputs = (size_t)node->input_count;
    TRY(task_new_messages(task, &tfd__port__descriptor, ret->n_inputs, &ret->inputs));
    ret->ref_inputs = arena_alloc(&task->arena, ret->n_inputs, sizeof(uint32_t));
    ret->control_inputs = arena_alloc(&task->arena, (size_t)node->control_count, sizeof(uint32_t));
    if (!ret->ref_inputs || !ret->control_inputs)
        return status_no_memory();

    for (int i = 0; i < node->input_count; i++) {
        ret->inputs[i]->node = (uint32_t)node->inputs[i].source.node->id;
        ret->inputs[i]->index = node->inputs[i].source.index;
        if (node->inputs[i].is_ref)
            ret->ref_inputs[ret->n_ref_inputs++] = (uint32_t)i;
    }
    for (int i = 0; i < node->control_count; i++)
        ret->control_inputs[ret->n_control_inputs++] = (uint32_t)node->controls[i]->id;
    return NULL;
}

static void describe_output(NodeOutput *output, Tfd__NodeOutput *ret) {
    Shape *shape = &output->tensor.shape;
    ret->dtype = output->tensor.dtype;
    ret->is_ref = output->is_ref;
    ret->unknown_rank = shape->rank == UNKNOWN;
    ret->n_dims = (size_t)max64(shape->rank, 0);
    ret->dims = shape->dims;
}

static Status *describe_attrs(Task *task, const Attrs *attrs, Tfd__Node *ret) {
    CLEANUP(writer_done) Writer writer = {0};
    ret->n_attrs = (size_t)attrs->count;
    TRY(task_new_messages(task, &tfd__attr__descriptor, ret->n_attrs, &ret->attrs));
    for (int i = 0; i < attrs->count; i++) {
        Tfd__Attr *message = ret->attrs[i];
        message->name = (char *)attrs->items[i].name;
        message->abridged = attr_is_bulky(&attrs->items[i]);
        writer.size = 0;
        encode_attr_value(&writer, &attrs->items[i], message->abridged);
        message->value =
            bytes_of(arena_copy(&task->arena, writer.data, writer.size, 1), writer.size);
        if (!message->value.data)
            return status_no_memory();
    }
    return writer_check(&writer);
}

// The description points into the graph.
static Status *describe_node(Task *task, const Node *node, Tfd__Node *ret) {
    ret->id = (uint32_t)node->id;
    ret->name = (char *)node->name;
    ret->op = (char *)node->type;
    ret->device = (char *)node->device;
    ret->n_outputs = (size_t)node->output_count;
    TRY(task_new_messages(task, &tfd__node_output__descriptor, ret->n_outputs, &ret->outputs));
    for (int i = 0; i < node->output_count; i++)
        describe_output(&node->outputs[i], ret->outputs[i]);
    TRY(describe_attrs(task, node_listed_attrs(node), ret));
    return describe_inputs(task, node, ret);
}

Status *reply_with_nodes(Task *task, Graph *graph, int64_t first, int64_t count) {
    Tfd__Nodes *page = NULL;
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_NODES, &page));
    page->total = (uint32_t)graph_node_count(graph);
    page->function_count = (uint32_t)graph_function_count(graph);
    page->n_nodes = (size_t)max64(min64(min64(count, MAX_PAGE_SIZE), page->total - first), 0);
    TRY(task_new_messages(task, &tfd__node__descriptor, page->n_nodes, &page->nodes));
    for (size_t i = 0; i < page->n_nodes; i++) {
        Node node = graph_copy_node(graph, graph_node(graph, (int)first + (int)i));
        TRY(describe_node(task, &node, page->nodes[i]));
    }
    return NULL;
}

// The reply's `nodes` with its length in front, which is how protobuf-c takes a packed field.
static Status *pack_page(Task *task, Buffer **ret) {
    size_t size = tfd__nodes__get_packed_size(task->response.nodes);
    CLEANUP(writer_done) Writer length = {0};
    writer_varint(&length, size);
    TRY(writer_check(&length));
    TRY(buffer_new(length.size + size, ret));
    tfd__nodes__pack(task->response.nodes, mempcpy((*ret)->data, length.data, length.size));
    return NULL;
}

// The task holds a graph that holds the model.
static Status *reply_with_kept_page(Task *task, Model *model, int64_t number) {
    if (!model->node_pages[number]) {
        Buffer *made = NULL;
        TRY(reply_with_nodes(task, model->original, number * MAX_PAGE_SIZE, MAX_PAGE_SIZE));
        TRY(pack_page(task, &made));
        if (!atomic_compare_exchange_strong(&model->node_pages[number], &(Buffer *){NULL}, made))
            buffer_unref(made);
    }
    const Buffer *page = model->node_pages[number];
    ProtobufCMessageUnknownField field = {
        TFD__RESPONSE__KIND_NODES, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, page->size, page->data};
    ProtobufCMessage *response = &task->response.base;
    task->response.kind_case = TFD__RESPONSE__KIND__NOT_SET;
    response->unknown_fields = arena_copy(&task->arena, &field, 1, sizeof field);
    response->n_unknown_fields = 1;
    return response->unknown_fields ? NULL : status_no_memory();
}

Status *reply_with_listing(Task *task, Graph *graph, int64_t first, int64_t count) {
    const ModelUse *use = model_use_of(graph);
    bool is_whole_page = first % MAX_PAGE_SIZE == 0 && count >= MAX_PAGE_SIZE;
    if (use && is_whole_page && first / MAX_PAGE_SIZE < MODEL_KEPT_PAGES)
        return reply_with_kept_page(task, use->model, first / MAX_PAGE_SIZE);
    return reply_with_nodes(task, graph, first, count);
}
