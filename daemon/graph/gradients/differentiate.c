// Naming the nodes of a finished sketch, and writing those that matter as a GraphDef.
#include "graph/gradients/differentiate.h"

#include "base/util.h"
#include "graph/encode.h"
#include "graph/export.h"
#include "graph/gradients/backprop.h"
#include "graph/internal.h"
#include "graph/node_init.h"
#include "proto/tensorflow_fields.h"

// Whether it is the name of a node, or of a scope that has nodes.
static bool is_taken(const Graph *graph, const char *prefix) {
    size_t length = strlen(prefix);
    for (int i = 0; i < graph->node_count; i++) {
        const char *name = graph->nodes[i]->name;
        if (strncmp(name, prefix, length) == 0 && (name[length] == '/' || !name[length]))
            return true;
    }
    return false;
}

static Status *choose_prefix(const Graph *graph, const char *given, Arena *arena,
                             const char **ret) {
    if (given && is_taken(graph, given))
        return status_invalid("prefix '%s' conflicts with an existing node in the graph", given);
    *ret = given ? given : "gradients";
    for (int suffix = 1; !given && *ret && is_taken(graph, *ret); suffix++)
        *ret = arena_printf(arena, "gradients_%d", suffix);
    return *ret ? NULL : status_no_memory();
}

typedef struct Output {
    Sketch *sketch;
    const char *prefix;
    Arena *arena; // of the result
    Writer *writer;
    Derivatives *result;
    Map type_counts;
} Output;

static void output_done(Output *output) {
    map_done(&output->type_counts);
}

// As in TensorFlow: "prefix/Mul", "prefix/Mul_1", ...
static Status *name_node(Output *output, Node *node) {
    int *count = map_get_text(&output->type_counts, node->type);
    if (!count) {
        count = arena_alloc(output->arena, 1, sizeof *count);
        if (!count || !map_put_text(&output->type_counts, node->type, count))
            return status_no_memory();
    }
    const char *prefix = output->prefix, *slash = *prefix ? "/" : "";
    do {
        node->name =
            *count ? arena_printf(output->arena, "%s%s%s_%d", prefix, slash, node->type, *count)
                   : arena_printf(output->arena, "%s%s%s", prefix, slash, node->type);
        ++*count;
    } while (node->name && graph_find(output->sketch->graph, node->name));
    return node->name ? NULL : status_no_memory();
}

// The graph's own nodes go by their ids, since not every name of theirs is fit for a GraphDef.
static Status *refer_to(Output *output, Port port, Source *ret) {
    *ret = (Source){port.node->name, port.index};
    if (port.node->id >= output->sketch->first_id)
        return NULL;
    ret->node = arena_printf(output->arena, "%d", port.node->id);
    output->result->mappings[output->result->mapping_count++] = (InputMapping){*ret, port};
    return ret->node ? NULL : status_no_memory();
}

static Status *write_input(Output *output, Port port) {
    Source source;
    TRY(refer_to(output, port, &source));
    Arena *arena = &output->sketch->arena;
    const char *text = source.index == CONTROL_INDEX
                           ? arena_printf(arena, "^%s", source.node)
                           : arena_printf(arena, "%s:%d", source.node, source.index);
    encode_text(output->writer, NODE_INPUT, text);
    return text ? NULL : status_no_memory();
}

static Status *write_node(Output *output, Node *node) {
    Writer *writer = output->writer;
    TRY(name_node(output, node));
    size_t start = writer_begin(writer, GRAPH_NODE);
    encode_text(writer, NODE_NAME, node->name);
    encode_text(writer, NODE_OP, node->type);
    for (int i = 0; i < node->input_count; i++)
        TRY(write_input(output, node->inputs[i].source));
    for (int i = 0; i < node->control_count; i++)
        TRY(write_input(output, (Port){node->controls[i], CONTROL_INDEX}));
    for (int i = 0; i < node->attrs.count; i++) {
        size_t entry = writer_begin(writer, NODE_ATTR);
        encode_text(writer, ENTRY_KEY, node->attrs.items[i].name);
        size_t value = writer_begin(writer, ENTRY_VALUE);
        encode_attr_value(writer, &node->attrs.items[i], false);
        writer_end(writer, value);
        writer_end(writer, entry);
    }
    writer_end(writer, start);
    return NULL;
}

static void mark_needed(const Sketch *sketch, const Node *node, bool *needed) {
    if (node && node->id >= sketch->first_id)
        needed[node->id - sketch->first_id] = true;
}

// Marks what the marked nodes need in turn, and counts the edges into them all.
static size_t mark_sources(const Sketch *sketch, bool *needed) {
    size_t edges = 0;
    for (int i = sketch->node_count - 1; i >= 0; i--) {
        const Node *node = sketch->nodes[i];
        if (!needed[i])
            continue;
        for (int k = 0; k < node->input_count; k++)
            mark_needed(sketch, node->inputs[k].source.node, needed);
        for (int k = 0; k < node->control_count; k++)
            mark_needed(sketch, node->controls[k], needed);
        edges += (size_t)node->input_count + (size_t)node->control_count;
    }
    return edges;
}

static Status *write_sketch(Output *output, const Port *gradients, int count) {
    Sketch *sketch = output->sketch;
    bool *needed = arena_alloc(&sketch->arena, (size_t)sketch->node_count, sizeof *needed);
    if (!needed)
        return status_no_memory();
    for (int i = 0; i < count; i++)
        mark_needed(sketch, gradients[i].node, needed);
    size_t references = mark_sources(sketch, needed) + (size_t)count;
    Derivatives *result = output->result;
    *result = (Derivatives){arena_alloc(output->arena, references, sizeof *result->mappings), 0,
                            arena_alloc(output->arena, (size_t)count, sizeof *result->results)};
    if (!result->mappings || !result->results)
        return status_no_memory();
    for (int i = 0; i < sketch->node_count; i++)
        if (needed[i])
            TRY(write_node(output, sketch->nodes[i]));
    for (int i = 0; i < count; i++)
        if (gradients[i].node)
            TRY(refer_to(output, gradients[i], &result->results[i]));
    return export_library(sketch->graph, false, output->writer);
}

static Status *check_ports(const Port *ports, int count, const char *role) {
    for (int i = 0; ports && i < count; i++)
        TRY(status_prefix(port_check(ports[i]), "%s %d", role, i));
    return NULL;
}

static Status *differentiate(const Differentiation *request, Output *output) {
    Sketch *sketch = output->sketch;
    TRY(choose_prefix(sketch->graph, request->prefix, output->arena, &output->prefix));
    TRY(check_ports(request->ys, request->y_count, "y"));
    TRY(check_ports(request->dys, request->y_count, "dx"));
    TRY(check_ports(request->xs, request->x_count, "x"));
    Port *gradients = NULL;
    TRY(backpropagate(sketch, request, 0, &gradients));
    return write_sketch(output, gradients, request->x_count);
}

Status *graph_differentiate(Graph *graph, const Differentiation *request, const Cancel *cancel,
                            Arena *arena, Writer *graph_def, Derivatives *ret) {
    pthread_mutex_lock(&graph->editing);
    CLEANUP(sketch_done) Sketch sketch = {graph, cancel, graph->node_count};
    CLEANUP(output_done) Output output = {&sketch, NULL, arena, graph_def, ret};
    Status *status = differentiate(request, &output);
    pthread_mutex_unlock(&graph->editing);
    return status;
}
