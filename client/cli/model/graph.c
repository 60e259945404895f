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

typedef struct Operations {
    void *set; // a tsearch() tree
    TF_Operation **list;
    size_t count;
} Operations;

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static bool operations_have(const Operations *operations, const TF_Operation *operation) {
    return tfind(operation, &operations->set, compare_addresses) != NULL;
}

static void operations_add(Operations *operations, TF_Operation *operation) {
    if (operations_have(operations, operation))
        return;
    allocated(tsearch(operation, &operations->set, compare_addresses));
    TF_Operation **slot = array_push(&operations->list, &operations->count, sizeof *slot);
    *slot = operation;
}

static void leave_to_graph(void *operation) {
    (void)operation;
}

static void operations_done(Operations *operations) {
    tdestroy(operations->set, leave_to_graph);
    free(operations->list);
}

static void add_consumers(Operations *operations, TF_Operation *producer) {
    for (int index = 0; index < TF_OperationNumOutputs(producer); index++) {
        TF_Output output = {producer, index};
        int count = TF_OperationOutputNumConsumers(output);
        AUTO_FREE TF_Input *consumers = allocate((size_t)count, sizeof *consumers);
        TF_OperationOutputConsumers(output, consumers, count);
        for (int i = 0; i < count; i++)
            operations_add(operations, consumers[i].oper);
    }
}

// The placeholders and all that is computed from them.
static Operations find_fed_operations(TF_Graph *graph) {
    Operations fed = {0};
    size_t position = 0;
    for (TF_Operation *operation; (operation = TF_GraphNextOperation(graph, &position));)
        if (is_placeholder(operation))
            operations_add(&fed, operation);
    for (size_t i = 0; i < fed.count; i++)
        add_consumers(&fed, fed.list[i]);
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
