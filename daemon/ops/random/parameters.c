#include "ops/random/parameters.h"

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/math/convert.h"

static Status *batch_shape(const Inference *inference, Shape *ret) {
    const Parameterized *kind = inference->op->data;
    *ret = shape_scalar();
    for (int i = inference->in_count - kind->parameter_count; i < inference->in_count; i++)
        TRY(shape_broadcast(ret, &inference->in[i]->shape, ret));
    return NULL;
}

Status *infer_parameterized(Inference *inference) {
    const Parameterized *kind = inference->op->data;
    Shape shape, batch;
    TRY(source_infer(inference));
    TRY(shape_operand(inference, source_shape_input(&kind->source), &shape));
    if (kind->appends_batch) {
        TRY(batch_shape(inference, &batch));
        if (shape.rank == UNKNOWN || batch.rank == UNKNOWN)
            return NULL;
        TRY(shape_append_range(&shape, &batch, 0, batch.rank));
    }
    inference->out[0]->shape = shape;
    return NULL;
}

static Status *check_ends_with(const Shape *shape, const Shape *batch) {
    bool matches = batch->rank <= shape->rank;
    for (int i = 1; matches && i <= batch->rank; i++)
        matches = shape_dim(shape, -i) == shape_dim(batch, -i);
    if (!matches)
        return status_invalid("the shape %s must end with that of the parameters, %s",
                              shape_text(shape).text, shape_text(batch).text);
    return NULL;
}

static Status *broadcast_doubles(const Call *call, const Tensor *given, const Shape *shape,
                                 Tensor *ret) {
    CLEANUP(tensor_done) Tensor doubles = {0};
    TRY(tensor_convert(given, DT_DOUBLE, &doubles));
    TRY(tensor_new(DT_DOUBLE, shape, ret));
    View to = view_of(shape), from = view_of(&given->shape);
    view_broadcast(&from, shape);
    return view_copy(ret, &to, &doubles, &from, call->host->cancel);
}

Status *parameters_init(Parameters *parameters, const Call *call) {
    const Parameterized *kind = call->op->data;
    Inference inference = inference_of_call(call);
    Shape batch;
    TRY(batch_shape(&inference, &batch));
    // Of these ops, TensorFlow checks an empty shape only for the binomials.
    bool is_empty = tensor_count(call->out[0]) == 0, is_binomial = kind->parameter_count == 2;
    if (!is_empty || is_binomial)
        TRY(check_ends_with(&call->out[0]->shape, &batch));
    if (is_empty)
        return NULL;
    parameters->batch = shape_count(&batch);
    parameters->samples = tensor_count(call->out[0]) / parameters->batch;
    const Tensor *const *given = call->in + call->in_count - kind->parameter_count;
    for (int i = 0; i < kind->parameter_count; i++)
        TRY(broadcast_doubles(call, given[i], &batch, &parameters->values[i]));
    return NULL;
}

void parameters_done(Parameters *parameters) {
    for (int i = 0; i < MAX_PARAMETERS; i++)
        tensor_done(&parameters->values[i]);
}
