// tfctl graph
#include "model/graph.h"

#include <string.h>

#include "command.h"
#include "model/model.h"

static const char HELP[] =
    "Usage: tfctl graph MODEL [OPTION...]\n"
    "Writes a model's graph in Graphviz's language, with each edge's dtype and shape.\n"
    "A call of a function is one node.\n"
    "\n"
    "  --node NAME        only this node and all that it needs; may be repeated\n"
    "  --tags TAG,...     default: the only tag set, or serve\n"
    "  --timeout SECONDS  give up after this long\n"
    "\n"
    "Examples:\n"
    "  tfctl graph frozen.pb | dot -Tsvg > graph.svg\n"
    "  tfctl graph frozen.pb --node logits\n";

// What goes between double quotes. The caller frees it.
static char *dot_escape(const char *text) {
    AUTO_FREE char *safe = text_escape(text);
    char *result = allocate(2 * strlen(safe) + 1, 1);
    for (char *in = safe, *out = result; *in; *out++ = *in++)
        if (*in == '"' || *in == '\\')
            *out++ = '\\';
    return result;
}

static void print_edge(TF_Operation *from, TF_Operation *to, const char *attributes) {
    AUTO_FREE char *from_name = dot_escape(TF_OperationName(from));
    AUTO_FREE char *to_name = dot_escape(TF_OperationName(to));
    printf("  \"%s\" -> \"%s\" [%s];\n", from_name, to_name, attributes);
}

static void print_data_edge(TF_Graph *graph, TF_Input input) {
    TF_Output source = TF_OperationInput(input);
    Shape shape = graph_tensor_shape(graph, source);
    AUTO_FREE char *sizes = shape_format(&shape);
    AUTO_FREE char *index = format(":%d ", source.index);
    AUTO_FREE char *label =
        format("label=\"%s%s %s\"", TF_OperationNumOutputs(source.oper) > 1 ? index : "",
               element_type((int)TF_OperationOutputType(source))->name, sizes);
    print_edge(source.oper, input.oper, label);
}

static void print_node(TF_Graph *graph, TF_Operation *node) {
    AUTO_FREE char *name = dot_escape(TF_OperationName(node));
    AUTO_FREE char *op = dot_escape(TF_OperationOpType(node));
    const char *look = span_starts_with(span_of(op), "Placeholder") ? ", shape=ellipse"
                       : strcmp(op, "Const") == 0 ? ", color=gray, fontcolor=gray40"
                                                  : "";
    printf("  \"%s\" [label=\"%s\\n%s\"%s];\n", name, name, op, look);
    for (int i = 0; i < TF_OperationNumInputs(node); i++)
        print_data_edge(graph, (TF_Input){node, i});
    CLEANUP(operations_done) Operations controls = {0};
    operations_add_control_inputs(&controls, node);
    for (size_t i = 0; i < controls.count; i++)
        print_edge(controls.list[i], node, "style=dashed");
}

static Error *print_graph(TF_Graph *graph, const Words *roots) {
    AUTO_FREE TF_Output *ends = allocate(roots->count, sizeof *ends);
    for (size_t i = 0; i < roots->count; i++)
        TRY(graph_find_node(graph, roots->items[i], &ends[i].oper));
    CLEANUP(operations_done)
    Operations needed = graph_find_needed(ends, (int)roots->count, &(Operations){0});
    puts("digraph model {\n  node [shape=box];");
    size_t position = 0;
    for (TF_Operation *node; (node = TF_GraphNextOperation(graph, &position));)
        if (roots->count == 0 || operations_have(&needed, node))
            print_node(graph, node);
    puts("}");
    return NULL;
}

static Error *graph(int argc, char **argv) {
    CLEANUP(words_done) Words roots = {0};
    const char *tags = NULL, *path;
    TRY(options_parse(argc, argv,
                      (Option[]){{"node", .list = &roots}, {"tags", .text = &tags}, {0}}));
    TRY(only_operand(argc, argv, "MODEL", &path));
    CLEANUP(model_done) Model model;
    const MetaGraph *meta_graph;
    TRY(model_open(&model, path));
    TRY(model_choose(&model, tags, &meta_graph));
    TRY(model_load(&model, meta_graph));
    deadline_clear();
    return print_graph(model.graph, &roots);
}

const Command GRAPH_COMMAND = {"graph", "write a model's graph for Graphviz", HELP, graph};
