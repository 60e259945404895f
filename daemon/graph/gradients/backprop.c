#include "graph/gradients/backprop.h"

#include "base/util.h"
#include "graph/gradients/calls.h"
#include "graph/gradients/rule.h"
#include "graph/signature.h"
#include "graph/walk.h"

// One of the gradients that add up to an output's.
typedef struct Term {
    Port value;
    struct Term *next;
} Term;

typedef struct OutputState {
    bool is_x;
    Term *terms;
    int term_count;
    Port sum;
} OutputState;

typedef struct NodeState {
    const Node *node; // NULL unless a y depends on it
    OutputState *outputs;
    bool follows_x;
} NodeState;

typedef struct Backprop {
    Walk walk; // first, for its visits
    Sketch *sketch;
    const Differentiation *request;
    NodeState *states; // by id, from `walk.first_id`
    int state_count;
    const Node **order; // first the nodes to be explored, and then those that gradients can reach
    int order_count;
} Backprop;

static void backprop_done(Backprop *backprop) {
    walk_done(&backprop->walk);
    free(backprop->states);
    free(backprop->order);
}

// NULL unless a y depends on the node.
static NodeState *state_of(const Backprop *backprop, const Node *node) {
    int index = node->id - backprop->walk.first_id;
    return index >= 0 && backprop->states[index].node ? &backprop->states[index] : NULL;
}

static Status *discover(Backprop *backprop, const Node *node) {
    if (node->id < backprop->walk.first_id || state_of(backprop, node))
        return NULL;
    OutputState *outputs =
        arena_alloc(&backprop->sketch->arena, (size_t)node->output_count, sizeof *outputs);
    backprop->states[node->id - backprop->walk.first_id] = (NodeState){node, outputs};
    backprop->order[backprop->order_count++] = node;
    return outputs ? NULL : status_no_memory();
}

static Status *find_ancestors(Backprop *backprop) {
    for (int i = 0; i < backprop->request->y_count; i++)
        TRY(discover(backprop, backprop->request->ys[i].node));
    while (backprop->order_count > 0) {
        const Node *node = backprop->order[--backprop->order_count];
        for (int i = 0; i < node->input_count; i++)
            TRY(discover(backprop, node->inputs[i].source.node));
    }
    return NULL;
}

static Status *mark_xs(Backprop *backprop) {
    for (int i = 0; i < backprop->request->x_count; i++) {
        Port x = backprop->request->xs[i];
        NodeState *state = state_of(backprop, x.node);
        if (state)
            state->outputs[x.index].is_x = true;
        else if (backprop->walk.first_id == 0)
            return status_invalid("cannot compute the partial derivative for node '%s', as it is "
                                  "unreachable from the outputs",
                                  x.node->name);
    }
    return NULL;
}

static bool wants_gradient(const Backprop *backprop, Port port) {
    const NodeState *state = state_of(backprop, port.node);
    return state && (state->follows_x || state->outputs[port.index].is_x);
}

// Ids follow the edges except in loops and after edits, so a second pass seldom finds more.
static Status *mark_descendants(Backprop *backprop) {
    for (bool found = true; found;) {
        TRY(cancel_check(backprop->sketch->cancel));
        found = false;
        for (int id = 0; id < backprop->state_count; id++) {
            NodeState *state = &backprop->states[id];
            for (int i = 0; state->node && !state->follows_x && i < state->node->input_count; i++) {
                state->follows_x = wants_gradient(backprop, state->node->inputs[i].source);
                found |= state->follows_x;
            }
        }
    }
    return NULL;
}

// No gradient passes the ops of a loop, so the walk meets no cycle there.
static const Node *differentiable_input(const Node *node, int index) {
    if (index >= node->input_count)
        return NULL;
    const Rule *rule = rule_find(node);
    return node_is_call(node) || (rule && rule->gradient) ? node->inputs[index].source.node : NULL;
}

static Status *append_to_order(Walk *walk, const Node *node) {
    Backprop *backprop = (Backprop *)walk;
    backprop->order[backprop->order_count++] = node;
    return NULL;
}

static void add_term(Backprop *backprop, Port port, Port gradient) {
    Term *term = gradient.node ? sketch_alloc(backprop->sketch, 1, sizeof *term) : NULL;
    if (!term)
        return;
    OutputState *output = &state_of(backprop, port.node)->outputs[port.index];
    *term = (Term){gradient, output->terms};
    output->terms = term;
    output->term_count++;
}

static Port sum_terms(Sketch *sketch, const OutputState *output) {
    if (output->term_count < 2)
        return output->terms ? output->terms->value : NO_PORT;
    Port *values = sketch_alloc(sketch, (size_t)output->term_count, sizeof *values);
    int index = output->term_count;
    for (const Term *term = output->terms; values && term; term = term->next)
        values[--index] = term->value;
    return sketch_op(sketch, "AddN", (Attrs){0}, values, output->term_count);
}

// Fills `dxs` for the inputs that are `wanted`.
static Status *apply_rule(Backward *backward, const bool *wanted, Port *dxs) {
    const Node *node = backward->node;
    if (node->fault || args_length(&node->signature->inputs, &node->attrs) != node->input_count)
        return status_invalid("an edit has left its attributes unfit for its inputs");
    if (node_is_call(node))
        return differentiate_call(backward, wanted, dxs);
    const Rule *rule = rule_find(node);
    if (!rule)
        return status_new(CODE_NOT_FOUND, "No gradient defined for op: %s", node->type);
    backward->data = rule->data;
    for (int i = 0; rule->gradient && i < node->input_count; i++)
        if (wanted[i] && (rule->inputs == ALL_INPUTS || (i < 32 && rule->inputs >> i & 1)))
            dxs[i] = rule->gradient(backward, i);
    return sketch_check(backward->sketch);
}

static Status *pass_through(Backprop *backprop, const Node *node) {
    Sketch *sketch = backprop->sketch;
    NodeState *state = state_of(backprop, node);
    Port *dys = sketch_alloc(sketch, (size_t)node->output_count, sizeof *dys);
    Port *dxs = sketch_alloc(sketch, (size_t)node->input_count, sizeof *dxs);
    bool *wanted = sketch_alloc(sketch, (size_t)node->input_count, sizeof *wanted);
    TRY(sketch_check(sketch));
    bool is_reached = false;
    for (int i = 0; i < node->output_count; i++) {
        dys[i] = state->outputs[i].sum = sum_terms(sketch, &state->outputs[i]);
        is_reached |= dys[i].node != NULL;
    }
    if (!is_reached || !state->follows_x)
        return sketch_check(sketch);
    for (int i = 0; i < node->input_count; i++)
        wanted[i] = wants_gradient(backprop, node->inputs[i].source);
    TRY(apply_rule(&(Backward){sketch, node, dys}, wanted, dxs));
    for (int i = 0; i < node->input_count; i++)
        if (wanted[i])
            add_term(backprop, node->inputs[i].source, dxs[i]);
    return sketch_check(sketch);
}

static Status *seed_ys(Backprop *backprop) {
    const Differentiation *request = backprop->request;
    for (int i = 0; i < request->y_count; i++) {
        Port y = request->ys[i];
        if (!wants_gradient(backprop, y))
            continue;
        TRY(walk_from(&backprop->walk, y.node));
        add_term(backprop, y,
                 request->dys ? request->dys[i]
                              : sketch_op(backprop->sketch, "OnesLike", (Attrs){0}, &y, 1));
    }
    return sketch_check(backprop->sketch);
}

Status *backpropagate(Sketch *sketch, const Differentiation *request, int first_id, Port **ret) {
    int end_id = sketch->first_id + sketch->node_count;
    CLEANUP(backprop_done)
    Backprop backprop = {{differentiable_input, append_to_order, first_id},
                         sketch,
                         request,
                         .state_count = end_id - first_id};
    backprop.states = calloc((size_t)backprop.state_count + 1, sizeof *backprop.states);
    backprop.order = calloc((size_t)backprop.state_count + 1, sizeof *backprop.order);
    Port *gradients = arena_alloc(&sketch->arena, (size_t)request->x_count, sizeof *gradients);
    if (!backprop.states || !backprop.order || !gradients)
        return status_no_memory();
    TRY(walk_init(&backprop.walk, end_id));
    TRY(find_ancestors(&backprop));
    TRY(mark_xs(&backprop));
    TRY(mark_descendants(&backprop));
    TRY(seed_ys(&backprop));
    for (int i = backprop.order_count - 1; i >= 0; i--) {
        const Node *node = backprop.order[i];
        TRY(cancel_check(sketch->cancel));
        TRY(status_prefix(pass_through(&backprop, node), "the gradient of node '%s' (%s)",
                          node->name, node->type));
    }
    for (int i = 0; i < request->x_count; i++) {
        const NodeState *state = state_of(&backprop, request->xs[i].node);
        gradients[i] = state ? state->outputs[request->xs[i].index].sum : NO_PORT;
    }
    *ret = gradients;
    return NULL;
}
