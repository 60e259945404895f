// Computing a value that follows from constants alone.
#include "base/util.h"
#include "graph/internal.h"
#include "graph/walk.h"
#include "ops/evaluate.h"

typedef struct Evaluation {
    Walk walk;
    const Cancel *cancel;
    bool trusts_static_values; // an edit does not update those downstream of it
    Arena arena;
    const Tensor ***outputs; // by id; NULL, or NULL at an output, where the value is not known
} Evaluation;

static void evaluation_done(Evaluation *evaluation) {
    walk_done(&evaluation->walk);
    arena_done(&evaluation->arena);
}

static bool is_pure(const Node *node) {
    const Op *op = node->op;
    unsigned stateful = OP_READS_STATE | OP_WRITES_STATE | OP_NAMES_RESOURCE;
    return op && (op->run || op->flags & OP_VIEW) && !(op->flags & stateful) &&
           !node->is_stateful && !node->custom && !node->fault;
}

static const Node *data_dependency(const Node *node, int index) {
    return is_pure(node) && index < node->input_count ? node->inputs[index].source.node : NULL;
}

// The value at a port that has been visited, or else its static shape if that is enough for `user`.
static const Tensor *operand(const Evaluation *evaluation, Port port, const Node *user) {
    const Tensor *value = evaluation->outputs[port.node->id][port.index];
    const Tensor *declared = &port.node->outputs[port.index].tensor;
    bool is_enough = user->op->flags & OP_SHAPES_ONLY;
    return !value && is_enough && shape_is_known(&declared->shape) ? declared : value;
}

static Status *compute(Evaluation *evaluation, const Node *node, const Tensor **in,
                       const Tensor **ret_values) {
    Arena *arena = &evaluation->arena;
    Tensor *values = arena_alloc(arena, (size_t)node->output_count, sizeof *values);
    Tensor **out = arena_alloc(arena, (size_t)node->output_count, sizeof *out);
    if (!values || !out)
        return status_no_memory();
    for (int i = 0; i < node->output_count; i++) {
        values[i].dtype = node->outputs[i].tensor.dtype;
        out[i] = &values[i];
    }
    Status *failure = op_evaluate(node->op, node->name, &node->attrs, in, node->input_count, out,
                                  node->output_count, NULL, NULL);
    if (failure && failure->code == CODE_RESOURCE_EXHAUSTED)
        return failure;
    if (failure) {
        status_free(failure); // as in TensorFlow, what cannot be computed is not a constant
        return NULL;
    }
    bool held = true;
    for (int i = 0; i < node->output_count; i++) {
        held &= arena_hold(arena, (Object *)values[i].buffer);
        buffer_unref(values[i].buffer);
        ret_values[i] = &values[i];
    }
    return held ? NULL : status_no_memory();
}

static Status *check_inputs(Evaluation *evaluation, const Node *node, bool *ret_sound) {
    Node copy = *node;
    copy.inputs = arena_copy(&evaluation->arena, node->inputs, (size_t)node->input_count,
                             sizeof *node->inputs);
    Status *status = copy.inputs ? node_check_inputs(&copy) : status_no_memory();
    if (status && status->code == CODE_RESOURCE_EXHAUSTED)
        return status;
    *ret_sound = !status;
    status_free(status);
    return NULL;
}

static Status *evaluate_node(Walk *walk, const Node *node) {
    Evaluation *evaluation = (Evaluation *)walk;
    TRY(cancel_check(evaluation->cancel));
    const Tensor **values =
        arena_alloc(&evaluation->arena, (size_t)node->output_count, sizeof *values);
    const Tensor **in = arena_alloc(&evaluation->arena, (size_t)node->input_count, sizeof *in);
    if (!values || !in)
        return status_no_memory();
    evaluation->outputs[node->id] = values;

    bool is_trusted = evaluation->trusts_static_values || (node->input_count == 0 && !node->fault);
    for (int i = 0; is_trusted && i < node->output_count; i++)
        values[i] = node->outputs[i].tensor.data ? &node->outputs[i].tensor : NULL;
    if (node->output_count == 0 || values[0] || !data_dependency(node, 0))
        return NULL;
    bool is_sound = false;
    TRY(check_inputs(evaluation, node, &is_sound));
    if (!is_sound)
        return NULL;
    for (int i = 0; i < node->input_count; i++) {
        in[i] = operand(evaluation, node->inputs[i].source, node);
        if (!in[i])
            return NULL;
    }
    return compute(evaluation, node, in, values);
}

static Status *evaluate(Graph *graph, Port port, const Cancel *cancel, Tensor *ret) {
    CLEANUP(evaluation_done)
    Evaluation evaluation = {{data_dependency, evaluate_node}, cancel, !graph->is_rewired};
    TRY(port_check(port));
    TRY(walk_init(&evaluation.walk, graph->node_count));
    evaluation.outputs =
        arena_alloc(&evaluation.arena, (size_t)graph->node_count, sizeof *evaluation.outputs);
    if (!evaluation.outputs)
        return status_no_memory();
    TRY(walk_from(&evaluation.walk, port.node));
    const Tensor *value = evaluation.outputs[port.node->id][port.index];
    *ret = (Tensor){0};
    return value && dtype_class(value->dtype) != CLASS_OBJECT ? tensor_share(value, ret) : NULL;
}

Status *graph_evaluate_constant(Graph *graph, Port port, const Cancel *cancel, Tensor *ret) {
    pthread_mutex_lock(&graph->editing);
    Status *status = evaluate(graph, port, cancel, ret);
    pthread_mutex_unlock(&graph->editing);
    return status;
}
