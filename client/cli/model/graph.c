#include "model/graph.h"

#include <ctype.h>
#include <fnmatch.h>
#include <search.h>
#include <string.h>

bool graph_find_tensor(TF_Graph *graph, const char *name, TF_Output *ret) {
    const char *colon = strchrnul(name, ':');
    long index = 0;
    if (*colon) {
        char *end;
        index = strtol(colon + 1, &end, 10);
        if (!isdigit((unsigned char)colon[1]) || *end)
            return false;
    }
    AUTO_FREE char *node = allocated(strndup(name, (size_t)(colon - name)));
    TF_Operation *operation = TF_GraphOperationByName(graph, node);
    if (!operation || index >= TF_OperationNumOutputs(operation))
        return false;
    *ret = (TF_Output){operation, (int)index};
    return true;
}

// The names that have `part` in them, or the first few of those. NULL if there is none.
static char *list_nodes(TF_Graph *graph, const char *part) {
    const int most = 12;
    char *names = NULL;
    size_t position = 0;
    int count = 0;
    for (TF_Operation *node; count <= most && (node = TF_GraphNextOperation(graph, &position));)
        if (strcasestr(TF_OperationName(node), part))
            join(&names, ", ", count++ < most ? TF_OperationName(node) : "...");
    return names;
}

Error *graph_find_node(TF_Graph *graph, const char *name, TF_Operation **ret) {
    TF_Output tensor;
    *ret = graph_find_tensor(graph, name, &tensor) ? tensor.oper
                                                   : TF_GraphOperationByName(graph, name);
    if (*ret)
        return NULL;
    Error *error = error_new(EXIT_USAGE, "the graph has no node '%s'", name);
    AUTO_FREE char *similar = list_nodes(graph, name);
    AUTO_FREE char *any = list_nodes(graph, "");
    return similar ? error_hint(error, "names like it: %s", similar)
                   : error_hint(error, "its nodes: %s", any ? any : "none");
}

Shape graph_tensor_shape(TF_Graph *graph, TF_Output tensor) {
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    Shape shape = {.rank = TF_GraphGetTensorNumDims(graph, tensor, status)};
    if (shape.rank > 0 && shape.rank <= MAX_RANK)
        TF_GraphGetTensorShape(graph, tensor, shape.dims, shape.rank, status);
    if (TF_GetCode(status) != TF_OK || shape.rank > MAX_RANK)
        shape.rank = UNKNOWN;
    return shape;
}

static bool type_matches(TF_Operation *operation, const char *pattern) {
    return fnmatch(pattern, TF_OperationOpType(operation), FNM_EXTMATCH) == 0;
}

static bool is_placeholder(TF_Operation *operation) {
    return type_matches(operation, "Placeholder?(V2)");
}

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

bool operations_have(const Operations *operations, const TF_Operation *operation) {
    return tfind(operation, &operations->set, compare_addresses) != NULL;
}

void operations_add(Operations *operations, TF_Operation *operation) {
    if (operations_have(operations, operation))
        return;
    allocated(tsearch(operation, &operations->set, compare_addresses));
    TF_Operation **slot = array_push(&operations->list, &operations->count, sizeof *slot);
    *slot = operation;
}

static void leave_to_graph(void *operation) {
    (void)operation;
}

void operations_done(Operations *operations) {
    tdestroy(operations->set, leave_to_graph);
    free(operations->list);
}

void operations_add_consumers(Operations *operations, TF_Operation *producer) {
    for (int index = 0; index < TF_OperationNumOutputs(producer); index++) {
        TF_Output output = {producer, index};
        int count = TF_OperationOutputNumConsumers(output);
        AUTO_FREE TF_Input *consumers = allocate((size_t)count, sizeof *consumers);
        TF_OperationOutputConsumers(output, consumers, count);
        for (int i = 0; i < count; i++)
            operations_add(operations, consumers[i].oper);
    }
}

static void add_listed(Operations *operations, TF_Operation *node, int count,
                       int (*list)(TF_Operation *, TF_Operation **, int)) {
    AUTO_FREE TF_Operation **others = allocate((size_t)count, sizeof *others);
    count = list(node, others, count);
    for (int i = 0; i < count; i++)
        operations_add(operations, others[i]);
}

void operations_add_control_inputs(Operations *operations, TF_Operation *node) {
    add_listed(operations, node, TF_OperationNumControlInputs(node), TF_OperationGetControlInputs);
}

void operations_add_control_outputs(Operations *operations, TF_Operation *node) {
    add_listed(operations, node, TF_OperationNumControlOutputs(node),
               TF_OperationGetControlOutputs);
}

Operations graph_find_needed(const TF_Output *tensors, int count, const Operations *fed) {
    Operations needed = {0};
    for (int i = 0; i < count; i++)
        operations_add(&needed, tensors[i].oper);
    for (size_t i = 0; i < needed.count; i++) {
        TF_Operation *node = needed.list[i];
        if (operations_have(fed, node))
            continue;
        for (int input = 0; input < TF_OperationNumInputs(node); input++)
            operations_add(&needed, TF_OperationInput((TF_Input){node, input}).oper);
        operations_add_control_inputs(&needed, node);
    }
    return needed;
}

// The placeholders and all that is computed from them.
static Operations find_fed_operations(TF_Graph *graph) {
    Operations fed = {0};
    size_t position = 0;
    for (TF_Operation *operation; (operation = TF_GraphNextOperation(graph, &position));)
        if (is_placeholder(operation))
            operations_add(&fed, operation);
    for (size_t i = 0; i < fed.count; i++)
        operations_add_consumers(&fed, fed.list[i]);
    return fed;
}

static bool is_used(TF_Operation *operation) {
    for (int index = 0; index < TF_OperationNumOutputs(operation); index++)
        if (TF_OperationOutputNumConsumers((TF_Output){operation, index}) > 0)
            return true;
    return TF_OperationNumControlOutputs(operation) > 0;
}

// Updates of variables, and what loops, branches and gradients leave dangling, are not results.
static bool may_be_result(TF_Operation *operation) {
    return fnmatch("gradients*/*", TF_OperationName(operation), 0) != 0 &&
           !type_matches(operation, "@(Placeholder*|Assign*|*Apply*|Scatter!(Nd)|*Summary*|Switch|"
                                    "Exit|Shape|ZerosLike|BroadcastGradientArgs)");
}

// A saver's file name has a default too, but only its own ops use it.
static bool is_optional_input(TF_Operation *operation) {
    return type_matches(operation, "PlaceholderWithDefault") &&
           fnmatch("save*/@(Const|filename)", TF_OperationName(operation), FNM_EXTMATCH) != 0;
}

static void add_tensors(Ports *ports, TF_Graph *graph, TF_Operation *operation) {
    const char *node = TF_OperationName(operation);
    for (int index = 0; index < TF_OperationNumOutputs(operation); index++) {
        TF_Output tensor = {operation, index};
        const ElementType *type = element_type((int)TF_OperationOutputType(tensor));
        if (type->kind == KIND_OPAQUE)
            continue;
        AUTO_FREE char *name = format("%s:%d", node, index);
        Port *port = ports_add(ports, index == 0 ? node : name, name);
        port->type = type;
        port->shape = graph_tensor_shape(graph, tensor);
        port->optional = is_optional_input(operation);
    }
}

Signature graph_guess_signature(TF_Graph *graph) {
    CLEANUP(operations_done) Operations fed = find_fed_operations(graph);
    Signature signature = {0};
    size_t position = 0;
    for (TF_Operation *operation; (operation = TF_GraphNextOperation(graph, &position));) {
        if (is_placeholder(operation) || is_optional_input(operation))
            add_tensors(&signature.inputs, graph, operation);
        else if ((fed.count == 0 || operations_have(&fed, operation)) && !is_used(operation) &&
                 may_be_result(operation))
            add_tensors(&signature.outputs, graph, operation);
    }
    return signature;
}
