#include "graph/static_shapes.h"

#include "base/util.h"
#include "ops/evaluate.h"

enum {
    // Values matter here only for the shapes that are computed from them, which take few elements.
    MAX_EVALUATED_COUNT = 256
};

// A node's inputs and outputs as an Op sees them.
typedef struct Operands {
    const Tensor **in;
    const Hint **in_hints;
    Tensor **out;
    Hint *out_hints;
} Operands;

static void operands_done(Operands *operands) {
    free(operands->in);
    free(operands->in_hints);
    free(operands->out);
    free(operands->out_hints);
}

static Status *operands_init(Operands *operands, Node *node) {
    operands->in = calloc((size_t)node->input_count + 1, sizeof *operands->in);
    operands->in_hints = calloc((size_t)node->input_count + 1, sizeof *operands->in_hints);
    operands->out = calloc((size_t)node->output_count + 1, sizeof *operands->out);
    operands->out_hints = calloc((size_t)node->output_count + 1, sizeof *operands->out_hints);
    if (!operands->in || !operands->in_hints || !operands->out || !operands->out_hints)
        return status_no_memory();
    for (int i = 0; i < node->input_count; i++) {
        Port source = node->inputs[i].source;
        operands->in[i] = &source.node->outputs[source.index].tensor;
        operands->in_hints[i] = &source.node->outputs[source.index].hint;
    }
    for (int i = 0; i < node->output_count; i++) {
        operands->out[i] = &node->outputs[i].tensor;
        operands->out_hints[i].shape = shape_unknown();
    }
    return NULL;
}

// Shapes

static Status *run_shape_function(Node *node, const ShapeCaller *shapes, const Operands *operands) {
    Inference inference = {
        .op = node->op,
        .attrs = &node->attrs,
        .in = operands->in,
        .out = operands->out,
        .in_count = node->input_count,
        .out_count = node->output_count,
        .in_hints = operands->in_hints,
        .out_hints = operands->out_hints,
    };
    Status *status = node->custom ? shapes->infer(shapes->context, node, &inference)
                                  : node->op->infer(&inference);
    if (status && (node->custom || status->code != CODE_UNIMPLEMENTED))
        return status;
    // What we cannot do matters only to a run that needs it.
    for (int i = 0; i < node->output_count; i++) {
        if (status)
            node->outputs[i].tensor.shape = shape_unknown();
        else
            node->outputs[i].hint = operands->out_hints[i];
    }
    status_free(status);
    return NULL;
}

// An exporter may have recorded the shapes that it knew.
static Status *merge_recorded_shapes(Node *node) {
    const Attr *recorded = attr_list(&node->attrs, "_output_shapes", ATTR_SHAPE);
    if (recorded->count == 0)
        return NULL;
    if (recorded->count < node->output_count)
        return status_invalid("attribute '_output_shapes' has %d shapes for %d outputs",
                              recorded->count, node->output_count);
    for (int i = 0; i < node->output_count; i++) {
        Shape *shape = &node->outputs[i].tensor.shape;
        TRY(status_prefix(shape_merge(shape, &recorded->shapes[i], shape),
                          "attribute '_output_shapes' contradicts output %d", i));
    }
    return NULL;
}

// Values

static bool is_small(const Tensor *tensor) {
    int64_t count = tensor_count(tensor);
    return dtype_is_plain(tensor->dtype) && count != UNKNOWN && count <= MAX_EVALUATED_COUNT;
}

// Ops whose output shapes depend on values, but which give no more than they take.
static bool only_selects(const Node *node) {
    static const char *const types[] = {"ListDiff", "Unique", "Where"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (streq(node->type, types[i]))
            return true;
    return false;
}

static bool is_cheap_and_pure(const Node *node) {
    const Op *op = node->op;
    unsigned stateful = OP_READS_STATE | OP_WRITES_STATE | OP_NAMES_RESOURCE;
    return (op->run || op->flags & OP_VIEW) && !(op->flags & stateful) && !op->cost &&
           !node->is_stateful;
}

static bool can_evaluate(const Node *node, const Operands *operands) {
    if (node->output_count == 0 || node->custom || !is_cheap_and_pure(node))
        return false;
    for (int i = 0; i < node->input_count; i++) {
        const Tensor *input = operands->in[i];
        bool shape_suffices = node->op->flags & OP_SHAPES_ONLY && input->dtype != DT_VARIANT;
        if (shape_suffices ? !shape_is_known(&input->shape) : !input->data || !is_small(input))
            return false;
    }
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i].is_ref || !(is_small(operands->out[i]) || only_selects(node)))
            return false;
    return true;
}

static Status *keep_value(NodeOutput *output, const Tensor *value, Arena *arena) {
    if (!arena_hold(arena, (Object *)value->buffer))
        return status_no_memory();
    output->tensor = *value;
    return NULL;
}

static Status *evaluate(Node *node, Operands *operands, Arena *arena) {
    AUTO_FREE Tensor *values = calloc((unsigned)node->output_count, sizeof *values);
    if (!values)
        return status_no_memory();
    for (int i = 0; i < node->output_count; i++) {
        values[i].dtype = node->outputs[i].tensor.dtype;
        operands->out[i] = &values[i];
    }
    Status *status = op_evaluate(node->op, node->name, &node->attrs, operands->in,
                                 node->input_count, operands->out, node->output_count, NULL, NULL);
    if (status && status->code == CODE_RESOURCE_EXHAUSTED)
        return status;
    if (status) {
        // A run that needs the node will report this, and one that feeds it will not fail at all.
        status_free(status);
        return NULL;
    }
    for (int i = 0; i < node->output_count; i++) {
        status = status ? status : keep_value(&node->outputs[i], &values[i], arena);
        tensor_done(&values[i]);
    }
    return status;
}

// Hints

static bool can_be_hinted(const Tensor *tensor) {
    int64_t count = tensor_count(tensor);
    return (tensor->dtype == DT_INT32 || tensor->dtype == DT_INT64) && tensor->shape.rank <= 1 &&
           count != UNKNOWN && count <= MAX_RANK;
}

static void hint_from_value(NodeOutput *output) {
    Shape *hint = &output->hint.shape;
    hint->rank = (int)tensor_count(&output->tensor);
    for (int i = 0; i < hint->rank; i++)
        hint->dims[i] = max64(tensor_int(&output->tensor, i), UNKNOWN);
}

static Status *value_from_hint(NodeOutput *output, Arena *arena) {
    const Shape *hint = &output->hint.shape;
    if (!shape_is_known(hint) || hint->rank != tensor_count(&output->tensor))
        return NULL;
    CLEANUP(tensor_done) Tensor value = {0};
    TRY(tensor_new(output->tensor.dtype, &output->tensor.shape, &value));
    for (int i = 0; i < hint->rank; i++)
        tensor_set_int(&value, i, hint->dims[i]);
    return keep_value(output, &value, arena);
}

// An integer vector's hint says all that its value does, and a complete hint is a value.
static Status *reconcile_hint(NodeOutput *output, Arena *arena) {
    if (!can_be_hinted(&output->tensor))
        return NULL;
    if (!output->tensor.data)
        return value_from_hint(output, arena);
    hint_from_value(output);
    return NULL;
}

static Status *apply_op(Node *node, const ShapeCaller *shapes, Arena *arena) {
    CLEANUP(operands_done) Operands operands = {0};
    TRY(operands_init(&operands, node));
    TRY(run_shape_function(node, shapes, &operands));
    return can_evaluate(node, &operands) ? evaluate(node, &operands, arena) : NULL;
}

Status *infer_static_shapes(Node *node, const ShapeCaller *shapes, Arena *arena) {
    if (node->custom ? shapes->infer != NULL : node->op && node->op->infer)
        TRY(apply_op(node, shapes, arena));
    TRY(merge_recorded_shapes(node));
    for (int i = 0; i < node->output_count; i++)
        TRY(reconcile_hint(&node->outputs[i], arena));
    return NULL;
}
