// Editing a node. The edit is made on a copy, whose arrays are replaced rather than written, so the
// version that it supersedes stays whole for the views that want it.
#include "base/util.h"
#include "graph/change.h"
#include "graph/decode.h"
#include "graph/internal.h"
#include "graph/tensor_proto.h"
#include "graph/unpack.h"

static const Shape *shape_at(Port port) {
    return &port.node->outputs[port.index].tensor.shape;
}

// Makes `inputs` private to this version, with room for one more.
static Status *copy_inputs(Node *node, Arena *arena) {
    NodeInput *inputs = arena_alloc(arena, (size_t)node->input_count + 1, sizeof *inputs);
    if (!inputs)
        return status_no_memory();
    memcpy(inputs, node->inputs, (size_t)node->input_count * sizeof *inputs);
    node->inputs = inputs;
    return NULL;
}

static Status *set_input(Node *node, int index, Port source, Arena *arena) {
    TRY(port_check(source));
    if (index < 0 || index >= node->input_count)
        return status_new(CODE_OUT_OF_RANGE, "it has %d inputs, and no input %d", node->input_count,
                          index);
    Shape merged;
    TRY(status_prefix(shape_merge(shape_at(node->inputs[index].source), shape_at(source), &merged),
                      "the new source of input %d has an incompatible shape", index));
    TRY(copy_inputs(node, arena));
    node->inputs[index].source = source;
    return NULL;
}

static Status *add_input(Node *node, Port source, Arena *arena) {
    if (!streq(node->type, "While") && !streq(node->type, "StatelessWhile"))
        return status_new(CODE_INTERNAL, "only a While can be given another input");
    TRY(port_check(source));
    TRY(copy_inputs(node, arena));
    node->inputs[node->input_count++].source = source;
    return NULL;
}

static Status *set_attr(Node *node, const char *name, Wire value, Arena *arena) {
    CLEANUP(decoder_done) Decoder decoder = decoder_init(arena, NULL);
    Attr attr;
    Attrs attrs = *node_listed_attrs(node);
    TRY(decode_attr(&decoder, name, value, &attr));
    TRY(attrs_set(&attrs, arena, attr));
    return node_replace_attrs(node, attrs, arena);
}

static Status *clear_attr(Node *node, const char *name, Arena *arena) {
    const Attrs *attrs = node_listed_attrs(node);
    Attr *kept = arena_alloc(arena, (size_t)attrs->count, sizeof *kept);
    if (!kept)
        return status_no_memory();
    int count = 0;
    for (int i = 0; i < attrs->count; i++)
        if (!streq(attrs->items[i].name, name))
            kept[count++] = attrs->items[i];
    return node_replace_attrs(node, (Attrs){kept, count}, arena);
}

static Status *edit_shape(Node *node, const Edit *edit, Arena *arena) {
    int index = edit->index;
    CLEANUP(arena_done) Arena messages = {0};
    Tensorflow__TensorShapeProto *proto = NULL;
    Shape shape;
    TRY(port_check((Port){node, index}));
    TRY(proto_unpack(&tensorflow__tensor_shape_proto__descriptor, edit->message, &messages,
                     &proto));
    TRY(shape_from_proto(proto, &shape));
    node->outputs =
        arena_copy(arena, node->outputs, (size_t)node->output_count, sizeof *node->outputs);
    if (!node->outputs)
        return status_no_memory();
    NodeOutput *output = &node->outputs[index];
    if (edit->kind == EDIT_REFINE_SHAPE) {
        TRY(shape_merge(&output->tensor.shape, &shape, &shape));
        output->tensor.shape = shape;
    } else if (dtype_class(output->tensor.dtype) == CLASS_OBJECT) {
        output->hint.shape = shape;
    }
    return NULL;
}

static Status *apply(Node *node, const Edit *edit, Arena *arena) {
    switch (edit->kind) {
    case EDIT_SET_INPUT:
        return set_input(node, edit->index, edit->source, arena);
    case EDIT_ADD_INPUT:
        return add_input(node, edit->source, arena);
    case EDIT_ADD_CONTROL:
        return node_add_controls(node, &edit->source.node, 1, arena);
    case EDIT_CLEAR_CONTROLS:
        node->control_count = node->control_capacity = 0;
        return NULL;
    case EDIT_SET_ATTR:
        return set_attr(node, edit->text, edit->message, arena);
    case EDIT_CLEAR_ATTR:
        return clear_attr(node, edit->text, arena);
    case EDIT_SET_DEVICE:
        node->device = arena_strdup(arena, edit->text);
        return node->device ? NULL : status_no_memory();
    case EDIT_REFINE_SHAPE:
    case EDIT_SET_HELD_SHAPE:
        break;
    }
    return edit_shape(node, edit, arena);
}

// Leaves alone what other threads read without a lock: the id, the name and the type.
static void publish(Node *node, const Node *edited) {
    node->device = edited->device;
    node->attrs = edited->attrs;
    node->listed_attrs = edited->listed_attrs;
    node->fault = edited->fault;
    node->inputs = edited->inputs;
    node->controls = edited->controls;
    node->outputs = edited->outputs;
    node->input_count = edited->input_count;
    node->control_count = edited->control_count;
    node->control_capacity = edited->control_capacity;
    node->output_count = edited->output_count;
    node->revision = edited->revision;
    node->superseded = edited->superseded;
}

// The caller's nodes may be an original's, so they are found again by their ids.
static Status *edit_node(Graph *graph, int id, Edit edit) {
    TRY(graph_own_nodes_locked(graph));
    Node *node = (Node *)graph->nodes[id];
    if (edit.source.node)
        edit.source.node = graph->nodes[edit.source.node->id];
    CLEANUP(loan_done) Loan loan = loan_from(graph);
    Node edited = *node;
    edited.revision = graph->revision + 1;
    edited.superseded = arena_copy(&loan.arena, node, 1, sizeof *node);
    if (!edited.superseded)
        return status_no_memory();
    TRY(apply(&edited, &edit, &loan.arena));
    loan_keep(&loan);

    pthread_mutex_lock(&graph->showing);
    graph->matches_original = false;
    publish(node, &edited);
    graph->revision++;
    graph->is_rewired |= edit.kind != EDIT_REFINE_SHAPE && edit.kind != EDIT_SET_HELD_SHAPE &&
                         edit.kind != EDIT_SET_DEVICE;
    pthread_mutex_unlock(&graph->showing);
    return NULL;
}

Status *graph_edit(Graph *graph, const Node *node, const Edit *edit) {
    pthread_mutex_lock(&graph->editing);
    Status *status = edit_node(graph, node->id, *edit);
    pthread_mutex_unlock(&graph->editing);
    return status_prefix(status, "node '%s' (%s)", node->name, node->type);
}

static bool names_function(const Node *node, const char *name) {
    for (int at = 0; at < node->attrs.count; at++) {
        const Attr *attr = &node->attrs.items[at];
        for (int i = 0; attr->kind == ATTR_FUNCTION && i < attr->count; i++)
            if (streq(attr->functions[i].name, name))
                return true;
    }
    return node->is_call && streq(node->type, name);
}

// Its memory stays, for the bodies and the plans that have been made from it.
static Status *remove_function(Graph *graph, const char *name) {
    if (!map_get_text(&graph->library.functions, name))
        return status_invalid("the graph has no function named '%s'", name);
    for (int i = 0; i < graph->node_count; i++)
        if (names_function(graph->nodes[i], name))
            return status_new(CODE_FAILED_PRECONDITION, "node '%s' calls function '%s'",
                              graph->nodes[i]->name, name);
    pthread_mutex_lock(&graph->instantiating);
    pthread_mutex_lock(&graph->showing);
    graph->matches_original = false;
    map_remove(&graph->library.functions, name, strlen(name));
    pthread_mutex_unlock(&graph->showing);
    pthread_mutex_unlock(&graph->instantiating);
    return NULL;
}

Status *graph_remove_function(Graph *graph, const char *name) {
    pthread_mutex_lock(&graph->editing);
    Status *status = remove_function(graph, name);
    pthread_mutex_unlock(&graph->editing);
    return status;
}
