#include "graph/gradients/calls.h"

#include "base/util.h"
#include "graph/gradients/backprop.h"
#include "graph/internal.h"

enum {
    MAX_CALL_DEPTH = 64
};

bool node_is_call(const Node *node) {
    return node->is_call || streq(node->type, "PartitionedCall") ||
           streq(node->type, "StatefulPartitionedCall");
}

static const char *callee_name(const Node *call) {
    return call->is_call ? call->type : attr_function(&call->attrs, "f")->name;
}

static const Attrs *callee_attrs(const Node *call) {
    return call->is_call ? &call->attrs : &attr_function(&call->attrs, "f")->attrs;
}

// Reading a resource is, and so is an op that only checks or prints.
static bool is_repeatable(const Node *node) {
    if (!node->is_stateful)
        return true;
    if (!node->op || node->op->flags & OP_WRITES_STATE)
        return false;
    if (node->output_count == 0)
        return node->op->run != NULL;
    return node->input_count > 0 && port_dtype(node->inputs[0].source) == DT_RESOURCE;
}

// A body that is being copied into a sketch.
typedef struct Inlining {
    Sketch *sketch;
    const FunctionBody *body;
    const Port **values; // each node's outputs, by its id
    int depth;
} Inlining;

static Status *inline_function(Sketch *sketch, const char *name, const Attrs *attrs,
                               Ports arguments, int depth, Ports *ret);

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_CALL_DEPTH
static Status *inline_node(const Inlining *inlining, const Node *node) {
    Sketch *sketch = inlining->sketch;
    Port *inputs = sketch_alloc(sketch, (size_t)node->input_count, sizeof *inputs);
    Port *outputs = sketch_alloc(sketch, (size_t)node->output_count, sizeof *outputs);
    TRY(sketch_check(sketch));
    for (int i = 0; i < node->input_count; i++) {
        Port source = node->inputs[i].source;
        if (!inlining->values[source.node->id])
            return status_unimplemented("no gradient passes a function that has a loop frame");
        inputs[i] = inlining->values[source.node->id][source.index];
    }
    if (node_is_call(node)) {
        Ports results = {NULL, node->output_count};
        TRY(inline_function(sketch, callee_name(node), callee_attrs(node),
                            (Ports){inputs, node->input_count}, inlining->depth + 1, &results));
        inlining->values[node->id] = results.items;
        return NULL;
    }
    if (!is_repeatable(node))
        return status_unimplemented("no gradient passes function '%s', whose node '%s' (%s) cannot "
                                    "be computed twice",
                                    inlining->body->name, node->name, node->type);
    Port copy = sketch_copy(sketch, node, inputs);
    TRY(sketch_check(sketch));
    sketch->nodes[sketch->node_count - 1]->name = node->name; // for messages
    for (int i = 0; i < node->output_count; i++)
        outputs[i] = port_sibling(copy, i);
    inlining->values[node->id] = outputs;
    return NULL;
}

// `ret->count` says how many results are expected.
// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_CALL_DEPTH
static Status *inline_function(Sketch *sketch, const char *name, const Attrs *attrs,
                               Ports arguments, int depth, Ports *ret) {
    if (depth > MAX_CALL_DEPTH)
        return status_unimplemented("no gradient passes calls that nest more than %d deep",
                                    MAX_CALL_DEPTH);
    TRY(cancel_check(sketch->cancel));
    const FunctionBody *body = NULL;
    TRY(graph_instantiate(sketch->graph, name, attrs, &body));
    if (body->arg_count != arguments.count || body->result_count != ret->count)
        return status_invalid("function '%s' should have %d arguments and %d results", name,
                              arguments.count, ret->count);
    Inlining inlining = {sketch, body,
                         sketch_alloc(sketch, (size_t)body->node_count, sizeof(Port *)), depth};
    Port *results = sketch_alloc(sketch, (size_t)body->result_count, sizeof *results);
    TRY(sketch_check(sketch));
    for (int i = 0; i < body->arg_count; i++)
        inlining.values[i] = &arguments.items[i];
    for (int i = body->arg_count; i < body->node_count; i++)
        TRY(inline_node(&inlining, body->nodes[i]));
    for (int i = 0; i < body->result_count; i++)
        results[i] = inlining.values[body->results[i].node->id][body->results[i].index];
    ret->items = results;
    return NULL;
}

// A gradient function takes the arguments, and then the gradients of the results.
static Status *call_gradient_function(Backward *b, const char *function, Port *dxs) {
    const Node *call = b->node;
    Ports arguments = {NULL, call->input_count + call->output_count};
    Port *values = sketch_alloc(b->sketch, (size_t)arguments.count, sizeof *values);
    for (int i = 0; values && i < arguments.count; i++)
        values[i] = i < call->input_count ? in(b, i) : dy_or_zeros(b, i - call->input_count);
    TRY(sketch_check(b->sketch));
    arguments.items = values;
    Ports results = {NULL, call->input_count};
    TRY(inline_function(b->sketch, function, callee_attrs(call), arguments, 0, &results));
    memcpy(dxs, results.items, (size_t)results.count * sizeof *dxs);
    return NULL;
}

// The copy of the body has no calls left, so this is entered only once at a time.
Status *differentiate_call(Backward *backward, const bool *wanted, Port *dxs) {
    Sketch *sketch = backward->sketch;
    const Node *call = backward->node;
    const Gradient *given = map_get_text(&sketch->graph->library.gradients, callee_name(call));
    if (given)
        return call_gradient_function(backward, given->function, dxs);

    int first_id = sketch->first_id + sketch->node_count;
    Port *arguments = sketch_alloc(sketch, (size_t)call->input_count, sizeof *arguments);
    Port *xs = sketch_alloc(sketch, (size_t)call->input_count, sizeof *xs);
    TRY(sketch_check(sketch));
    Differentiation request = {.dys = backward->dys, .xs = xs, .y_count = call->output_count};
    for (int i = 0; i < call->input_count; i++) {
        // Variables are read again only after whatever the call has waited for.
        arguments[i] = sketch_after(sketch, in(backward, i), call);
        if (wanted[i])
            xs[request.x_count++] = arguments[i];
    }
    TRY(sketch_check(sketch));
    Ports results = {NULL, call->output_count};
    TRY(inline_function(sketch, callee_name(call), callee_attrs(call),
                        (Ports){arguments, call->input_count}, 0, &results));
    request.ys = results.items;
    Port *gradients = NULL;
    TRY(backpropagate(sketch, &request, first_id, &gradients));
    for (int i = 0; i < call->input_count; i++)
        dxs[i] = wanted[i] ? *gradients++ : NO_PORT;
    return NULL;
}
