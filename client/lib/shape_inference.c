// TF_ShapeInferenceContext. The event brings all that a shape function can ask for, so it runs with
// no further word to the daemon.
#include <inttypes.h>

#include "base/util.h"
#include "custom_ops.h"
#include "events.h"
#include "node_def.h"

enum {
    UNKNOWN = -1,
    // A shape of higher rank is held as one of unknown rank, which says less but nothing wrong.
    MAX_RANK = COUNT_OF(((tfd_NodeOutput *)NULL)->dims),
    MAX_OUTPUTS = 1 << 20, // the daemon's limit
};

struct TF_ShapeHandle {
    int rank;
    int64_t dims[MAX_RANK];
};

struct TF_DimensionHandle {
    int64_t value;
};

struct TF_ShapeInferenceContext {
    Wire node_def;
    TF_ShapeHandle *inputs;
    TF_ShapeHandle *outputs;
    size_t input_count;
    size_t output_count;
};

static const TF_ShapeHandle unknown_shape = {.rank = UNKNOWN};

// Handles

// A handle that could not be allocated reads as unknown, and takes no value.
static const TF_ShapeHandle *shape_of(const TF_ShapeHandle *handle) {
    return handle ? handle : &unknown_shape;
}

static void assign(TF_ShapeHandle *handle, TF_ShapeHandle shape) {
    if (handle)
        *handle = shape;
}

static TF_ShapeHandle *handle_new(TF_ShapeHandle shape) {
    TF_ShapeHandle *handle = malloc(sizeof *handle);
    assign(handle, shape);
    return handle;
}

TF_ShapeHandle *TF_NewShapeHandle(void) {
    return handle_new(unknown_shape);
}

TF_ShapeHandle *TF_ShapeInferenceContextScalar(TF_ShapeInferenceContext *context) {
    (void)context;
    return handle_new((TF_ShapeHandle){0});
}

TF_ShapeHandle *TF_ShapeInferenceContextVectorFromSize(TF_ShapeInferenceContext *context,
                                                       size_t size) {
    (void)context;
    return handle_new((TF_ShapeHandle){1, {size <= INT64_MAX ? (int64_t)size : UNKNOWN}});
}

void TF_DeleteShapeHandle(TF_ShapeHandle *handle) {
    free(handle);
}

TF_DimensionHandle *TF_NewDimensionHandle(void) {
    TF_DimensionHandle *handle = malloc(sizeof *handle);
    if (handle)
        handle->value = UNKNOWN;
    return handle;
}

void TF_DeleteDimensionHandle(TF_DimensionHandle *handle) {
    free(handle);
}

int64_t TF_DimensionHandleValue(TF_DimensionHandle *handle) {
    return handle ? handle->value : UNKNOWN;
}

int TF_DimensionHandleValueKnown(TF_DimensionHandle *handle) {
    return TF_DimensionHandleValue(handle) != UNKNOWN;
}

// Shapes

int64_t TF_ShapeInferenceContextRank(TF_ShapeInferenceContext *context, TF_ShapeHandle *handle) {
    (void)context;
    return shape_of(handle)->rank;
}

int TF_ShapeInferenceContextRankKnown(TF_ShapeInferenceContext *context, TF_ShapeHandle *handle) {
    return TF_ShapeInferenceContextRank(context, handle) != UNKNOWN;
}

void TF_ShapeInferenceContextDim(TF_ShapeInferenceContext *context, TF_ShapeHandle *handle,
                                 int64_t index, TF_DimensionHandle *result) {
    int64_t rank = TF_ShapeInferenceContextRank(context, handle);
    bool exists = index >= -rank && index < rank;
    if (result)
        result->value = exists ? handle->dims[index < 0 ? index + rank : index] : UNKNOWN;
}

// `bound` is the one of `least` and `most` that the caller chose, and `wording` says which.
static bool bound_rank(const TF_ShapeHandle *handle, int64_t least, int64_t most,
                       const char *wording, int64_t bound, TF_ShapeHandle *result,
                       TF_Status *status) {
    status_reset(status);
    TF_ShapeHandle shape = *shape_of(handle);
    assign(result, unknown_shape);
    if (bound > INT32_MAX)
        return FAIL(status, TF_INVALID_ARGUMENT, "%" PRId64 " is too large for a rank", bound);
    if (shape.rank != UNKNOWN && (shape.rank < least || shape.rank > most))
        return FAIL(status, TF_INVALID_ARGUMENT,
                    "the shape must be %srank %" PRId64 " but is rank %d", wording, bound,
                    shape.rank);
    assign(result, shape);
    return true;
}

void TF_ShapeInferenceContextWithRank(TF_ShapeInferenceContext *context, TF_ShapeHandle *handle,
                                      int64_t rank, TF_ShapeHandle *result, TF_Status *status) {
    (void)context;
    if (!bound_rank(handle, rank, rank, "", rank, result, status) || !result ||
        result->rank != UNKNOWN || rank < 0 || rank > MAX_RANK)
        return;
    for (result->rank = 0; result->rank < rank; result->rank++)
        result->dims[result->rank] = UNKNOWN;
}

void TF_ShapeInferenceContextWithRankAtLeast(TF_ShapeInferenceContext *context,
                                             TF_ShapeHandle *handle, int64_t rank,
                                             TF_ShapeHandle *result, TF_Status *status) {
    (void)context;
    bound_rank(handle, rank, INT64_MAX, "at least ", rank, result, status);
}

void TF_ShapeInferenceContextWithRankAtMost(TF_ShapeInferenceContext *context,
                                            TF_ShapeHandle *handle, int64_t rank,
                                            TF_ShapeHandle *result, TF_Status *status) {
    (void)context;
    bound_rank(handle, 0, rank, "at most ", rank, result, status);
}

static void append_dims(TF_ShapeHandle *shape, const int64_t *dims, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        shape->dims[shape->rank++] = dims[i];
}

void TF_ShapeInferenceContextSubshape(TF_ShapeInferenceContext *context, TF_ShapeHandle *handle,
                                      int64_t start, int64_t end, TF_ShapeHandle *result,
                                      TF_Status *status) {
    status_reset(status);
    int64_t rank = TF_ShapeInferenceContextRank(context, handle);
    TF_ShapeHandle part = unknown_shape;
    if (rank != UNKNOWN) {
        int64_t first = start < 0 ? start + rank : min64(start, rank);
        int64_t last = end < 0 ? end + rank : min64(end, rank);
        if (first < 0 || first > last) {
            status_format(status, TF_INVALID_ARGUMENT,
                          "a shape of rank %" PRId64 " has no part from %" PRId64 " to %" PRId64,
                          rank, start, end);
        } else {
            part.rank = 0;
            append_dims(&part, &handle->dims[first], last - first);
        }
    }
    assign(result, part);
}

void TF_ShapeInferenceContextConcatenateShapes(TF_ShapeInferenceContext *context,
                                               TF_ShapeHandle *first, TF_ShapeHandle *second,
                                               TF_ShapeHandle *result, TF_Status *status) {
    (void)context;
    status_reset(status);
    TF_ShapeHandle joined = *shape_of(first);
    const TF_ShapeHandle *tail = shape_of(second);
    if (joined.rank == UNKNOWN || tail->rank == UNKNOWN || joined.rank + tail->rank > MAX_RANK)
        joined = unknown_shape;
    else
        append_dims(&joined, tail->dims, tail->rank);
    assign(result, joined);
}

// The node

static bool check_index(const char *what, int index, size_t count, TF_Status *status) {
    status_reset(status);
    return (index >= 0 && (size_t)index < count) ||
           FAIL(status, TF_INVALID_ARGUMENT, "%s index %d is out of range: the node has %zu", what,
                index, count);
}

int64_t TF_ShapeInferenceContextNumInputs(TF_ShapeInferenceContext *context) {
    return (int64_t)context->input_count;
}

void TF_ShapeInferenceContextGetInput(TF_ShapeInferenceContext *context, int index,
                                      TF_ShapeHandle *handle, TF_Status *status) {
    if (check_index("input", index, context->input_count, status))
        assign(handle, context->inputs[index]);
}

void TF_ShapeInferenceContextSetOutput(TF_ShapeInferenceContext *context, int index,
                                       TF_ShapeHandle *handle, TF_Status *status) {
    if (check_index("output", index, context->output_count, status))
        context->outputs[index] = *shape_of(handle);
}

void TF_ShapeInferenceContextSetUnknownShape(TF_ShapeInferenceContext *context, TF_Status *status) {
    status_reset(status);
    for (size_t i = 0; i < context->output_count; i++)
        context->outputs[i] = unknown_shape;
}

void TF_ShapeInferenceContext_GetAttrType(TF_ShapeInferenceContext *context, const char *attr_name,
                                          TF_DataType *value, TF_Status *status) {
    AttrView view;
    if (attr_view_open(context->node_def, attr_name, &view, status))
        TF_OperationGetAttrType(&view.oper, attr_name, value, status);
}

// The event

static void context_done(TF_ShapeInferenceContext *context) {
    free(context->inputs);
    free(context->outputs);
}

static bool context_init(TF_ShapeInferenceContext *context, Wire event, TF_Status *status) {
    context->node_def = find_bytes(event, tfd_InferShapes_node_def_tag);
    context->input_count = count_fields(event, tfd_InferShapes_inputs_tag);
    context->output_count = (uint32_t)find_number(event, tfd_InferShapes_output_count_tag);
    if (context->output_count > MAX_OUTPUTS)
        return FAIL(status, TF_INTERNAL, "the number of outputs is garbled");
    context->inputs = calloc(context->input_count + 1, sizeof(TF_ShapeHandle));
    context->outputs = calloc(context->output_count + 1, sizeof(TF_ShapeHandle));
    if (!context->inputs || !context->outputs)
        return fail_no_memory(status);

    TF_ShapeHandle *input = context->inputs;
    for (Wire field; next_bytes(&event, tfd_InferShapes_inputs_tag, &field); input++) {
        tfd_NodeOutput given = {0};
        if (!read_message(field, tfd_NodeOutput_fields, &given))
            return FAIL(status, TF_INTERNAL, "the shape of an input is garbled");
        append_dims(input, given.dims, given.dims_count);
        if (given.unknown_rank)
            *input = unknown_shape;
    }
    TF_ShapeInferenceContextSetUnknownShape(context, NULL);
    return true;
}

static void write_shape(Writer *answer, const TF_ShapeHandle *shape) {
    tfd_NodeOutput output = {.unknown_rank = shape->rank == UNKNOWN};
    for (; output.dims_count < shape->rank; output.dims_count++)
        output.dims[output.dims_count] = shape->dims[output.dims_count];
    write_message(answer, tfd_Answer_shapes_tag, tfd_NodeOutput_fields, &output);
}

static bool infer(TF_ShapeInferenceContext *context, bool may_lack_function, TF_Status *status) {
    const CustomOp *op = custom_op_find(find_bytes(context->node_def, NODE_OP));
    if (!op || !op->infer_shapes)
        return may_lack_function ||
               FAIL(status, TF_INVALID_ARGUMENT, "the op has no shape function");
    op->infer_shapes(context, status);
    return status->code == TF_OK;
}

void serve_infer_shapes(Connection *connection, Wire body, Answer *answer) {
    (void)connection;
    CLEANUP(context_done) TF_ShapeInferenceContext context = {0};
    if (context_init(&context, body, &answer->failure) &&
        infer(&context, answer->takes_shapeless_ops, &answer->failure))
        for (size_t i = 0; i < context.output_count; i++)
            write_shape(&answer->more, &context.outputs[i]);
}
