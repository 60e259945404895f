#include "commands/node.h"

#include <string.h>

#include "base/terminal.h"
#include "model/graph.h"

// One tensor that the node takes or gives, or a node at the other end of an edge.
typedef struct Link {
    TF_Output end;
    bool is_tensor;
} Link;

typedef struct Links {
    Link *items;
    size_t count;
} Links;

typedef enum Side {
    SIDE_INPUTS,
    SIDE_CONTROL_INPUTS,
    SIDE_OUTPUTS,
    SIDE_CONSUMERS,
    SIDE_CONTROL_OUTPUTS,
    SIDE_COUNT,
} Side;

static const struct {
    const char *label, *key;
} SIDES[SIDE_COUNT] = {{"input", "inputs"},
                       {"after", "control_inputs"},
                       {"output", "outputs"},
                       {"consumer", "consumers"},
                       {"before", "control_outputs"}};

static void links_add(Links *links, TF_Output end, bool is_tensor) {
    *(Link *)array_push(&links->items, &links->count, sizeof(Link)) = (Link){end, is_tensor};
}

static void add_nodes(Links *links, Operations nodes) {
    for (size_t i = 0; i < nodes.count; i++)
        links_add(links, (TF_Output){nodes.list[i]}, false);
    operations_done(&nodes);
}

static void find_links(TF_Operation *node, Links *sides) {
    for (int i = 0; i < TF_OperationNumInputs(node); i++)
        links_add(&sides[SIDE_INPUTS], TF_OperationInput((TF_Input){node, i}), true);
    for (int i = 0; i < TF_OperationNumOutputs(node); i++)
        links_add(&sides[SIDE_OUTPUTS], (TF_Output){node, i}, true);
    Operations consumers = {0}, before = {0}, after = {0};
    operations_add_consumers(&consumers, node);
    operations_add_control_inputs(&before, node);
    operations_add_control_outputs(&after, node);
    add_nodes(&sides[SIDE_CONSUMERS], consumers);
    add_nodes(&sides[SIDE_CONTROL_INPUTS], before);
    add_nodes(&sides[SIDE_CONTROL_OUTPUTS], after);
}

static char *link_name(const Link *link) {
    const char *node = TF_OperationName(link->end.oper);
    return link->is_tensor ? format("%s:%d", node, link->end.index) : format("%s", node);
}

static void print_link(TF_Graph *graph, const Link *link, Side side) {
    AUTO_FREE char *name = link_name(link);
    AUTO_FREE char *line = format("  %-8s  %s", SIDES[side].label, name);
    if (link->is_tensor) {
        Shape shape = graph_tensor_shape(graph, link->end);
        AUTO_FREE char *sizes = shape_format(&shape);
        join(&line, "  ", element_type((int)TF_OperationOutputType(link->end))->name);
        join(&line, " ", sizes);
    }
    if (side != SIDE_OUTPUTS)
        join(&line, "  ", TF_OperationOpType(link->end.oper));
    AUTO_FREE char *safe = text_escape(line);
    puts(safe);
}

// Leaves the object open.
static void print_start_json(const char *name, TF_Operation *node) {
    AUTO_FREE char *quoted_name = text_to_json(name);
    AUTO_FREE char *quoted_op = text_to_json(TF_OperationOpType(node));
    printf("{\"name\":%s,\"op\":%s", quoted_name, quoted_op);
}

static void print_link_json(TF_Graph *graph, const Link *link) {
    AUTO_FREE char *name = link_name(link);
    print_start_json(name, link->end.oper);
    if (link->is_tensor) {
        Shape shape = graph_tensor_shape(graph, link->end);
        AUTO_FREE char *sizes = shape_to_json(&shape);
        printf(",\"dtype\":\"%s\",\"shape\":%s",
               element_type((int)TF_OperationOutputType(link->end))->name, sizes);
    }
    putchar('}');
}

static void print_json(TF_Graph *graph, TF_Operation *node, const Links *sides) {
    print_start_json(TF_OperationName(node), node);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        printf(",\"%s\":[", SIDES[side].key);
        for (size_t i = 0; i < sides[side].count; i++) {
            fputs(i > 0 ? "," : "", stdout);
            print_link_json(graph, &sides[side].items[i]);
        }
        putchar(']');
    }
    puts("}");
}

static void print_text(TF_Graph *graph, TF_Operation *node, const Links *sides) {
    AUTO_FREE char *name = text_escape(TF_OperationName(node));
    AUTO_FREE char *op = text_escape(TF_OperationOpType(node));
    printf("%s%s%s: %s\n", style(stdout, STYLE_BOLD), name, style(stdout, STYLE_PLAIN), op);
    for (Side side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < sides[side].count; i++)
            print_link(graph, &sides[side].items[i], side);
}

Error *node_show(TF_Graph *graph, const char *name, bool json) {
    TF_Operation *node;
    TRY(graph_find_node(graph, name, &node));
    Links sides[SIDE_COUNT] = {0};
    find_links(node, sides);
    (json ? print_json : print_text)(graph, node, sides);
    for (Side side = 0; side < SIDE_COUNT; side++)
        free(sides[side].items);
    return NULL;
}
