// Adding one node to a graph.
#include "base/util.h"
#include "graph/change.h"
#include "graph/decode.h"
#include "graph/internal.h"
#include "graph/link.h"
#include "graph/static_shapes.h"

static Status *find_type(Graph *graph, const char *type, Arena *arena, Node *node) {
    Linker linker = {.arena = arena, .library = &graph->library, .catalog = graph->catalog};
    Status *status = linker_find_type(&linker, type, node);
    if (!status || status->code != CODE_NOT_FOUND)
        return status;
    status_free(status);
    return status_invalid("op type '%s' is not registered", type);
}

static Status *check_argument(const Signature *signature, int index, const Argument *given) {
    const ArgSpec *arg = &signature->inputs.items[index];
    bool is_list = arg_length_attr(signature, arg) != NULL;
    if (is_list != given->is_list || (!is_list && given->count != 1))
        return status_invalid("input '%s' takes %s", arg->name,
                              is_list ? "a list, not a single tensor" : "one tensor, not a list");
    for (int i = 0; i < given->count; i++)
        TRY(status_prefix(port_check(given->ports[i]), "input '%s'", arg->name));
    return NULL;
}

static Status *connect_arguments(Node *node, const NewNode *description, Draft *draft,
                                 Arena *arena) {
    int count = node->signature->inputs.count;
    if (description->argument_count != count)
        return status_invalid("expected %d inputs, but got %d", count, description->argument_count);
    size_t port_count = 0;
    for (int i = 0; i < count; i++) {
        TRY(check_argument(node->signature, i, &description->arguments[i]));
        port_count += (size_t)description->arguments[i].count;
    }
    int *lengths = arena_alloc(arena, (size_t)count, sizeof *lengths);
    node->inputs = arena_alloc(arena, port_count, sizeof *node->inputs);
    if (!lengths || !node->inputs)
        return status_no_memory();
    for (int i = 0; i < count; i++) {
        lengths[i] = description->arguments[i].count;
        for (int k = 0; k < lengths[i]; k++)
            node->inputs[node->input_count++].source = description->arguments[i].ports[k];
    }
    draft->argument_lengths = lengths;
    return NULL;
}

static Status *make_node(Graph *graph, const NewNode *description, Draft *draft, Arena *arena,
                         Node *node) {
    TRY(find_type(graph, draft->type, arena, node));
    TRY(signature_check_version(node->signature, graph->library.producer));
    TRY(connect_arguments(node, description, draft, arena));
    TRY(node_add_controls(node, description->controls, description->control_count, arena));
    TRY(node_init(node, draft, arena, &(int64_t){MAX_NODE_PORTS}));
    return node->fault ? NULL : infer_static_shapes(node, &description->shapes, arena);
}

static Status *add_node(Graph *graph, const NewNode *description, int *ret_id) {
    CLEANUP(loan_done) Loan loan = loan_from(graph);
    CLEANUP(decoder_done) Decoder decoder = decoder_init(&loan.arena, NULL);
    Draft draft = {.may_have_placeholders = true};
    TRY(decode_node(&decoder, description->node_def, &draft));
    if (graph_find(graph, draft.name))
        return status_invalid("the graph has a node named '%s' already", draft.name);
    Node *node = arena_alloc(&loan.arena, 1, sizeof *node);
    if (!node)
        return status_no_memory();
    node->id = graph->node_count;
    TRY(status_prefix(make_node(graph, description, &draft, &loan.arena, node), "node '%s' (%s)",
                      draft.name, draft.type));
    TRY(graph_commit(graph, node, 1, NULL, &loan));
    *ret_id = node->id;
    return NULL;
}

Status *graph_add_node(Graph *graph, const NewNode *description, int *ret_id) {
    pthread_mutex_lock(&graph->editing);
    Status *status = add_node(graph, description, ret_id);
    pthread_mutex_unlock(&graph->editing);
    return status;
}
