#include "ops/linalg/multiplication.h"

#include "base/util.h"
#include "ops/adapters.h"
#include "ops/math/convert.h"
#include "ops/onednn/product.h"

// oneDNN is the general method, and the layer is left described if it is chosen. Where it has only
// its GEMM to offer, ours runs at 0.9 to 1.4 times its speed.
static bool onednn_is_best(Multiplication *state, const Preparation *preparation) {
    const Product *product = &state->product;
    const Contraction *c = &product->contraction;
    double flops = 2 * (double)shape_count(&preparation->out[0]->shape) * (double)c->depth.count;
    // Our own kernel fetches constant weights ahead, and has one layout for every number of rows.
    if (product_is_slight(c->rows.count, flops) ||
        (input_packs_once(preparation, product->right_input) && c->depth.axes[0].step.left == 1))
        return false;
    Status *status = onednn_describe_product(&product->contraction, product->right_input,
                                             preparation, &state->layer);
    bool tuned = !status && primitive_is_tuned(&state->layer.primitive);
    status_free(status);
    if (!tuned)
        layer_done(&state->layer);
    return tuned;
}

static Status *prepare_floats(Multiplication *state, Preparation *preparation) {
    Product *product = &state->product;
    if (!preparation->method)
        preparation->method = onednn_is_best(state, preparation) ? "onednn" : "direct";
    else if (streq(preparation->method, "onednn"))
        TRY(onednn_describe_product(&product->contraction, product->right_input, preparation,
                                    &state->layer));
    else if (!streq(preparation->method, "direct"))
        return status_unimplemented("a product has no method '%s'", preparation->method);
    state->on_onednn = streq(preparation->method, "onednn");
    return state->on_onednn ? layer_prepare(&state->layer, preparation)
                            : product_prepare(product, preparation, product->right_input);
}

Status *multiplication_prepare(Preparation *preparation, const Axis *axes, int count,
                               int right_input) {
    Multiplication *state = preparation->state;
    const Tensor *output = preparation->out[0];
    if (dtype_class(output->dtype) == CLASS_BOOL || dtype_class(output->dtype) == CLASS_QUANTIZED ||
        !dtype_is_plain(output->dtype))
        return unsupported_dtype(output->dtype);
    state->has_work = shape_count(&output->shape) > 0;
    if (!state->has_work)
        return NULL;
    state->product.right_input = right_input;
    TRY(contraction_init(&state->product.contraction, axes, count));
    if (working_dtype(output->dtype) != DT_FLOAT || preparation->in_count == 1)
        return NULL;
    return prepare_floats(state, preparation);
}

static Status *sum_floats(const Contraction *contraction, const Call *call) {
    CLEANUP(tensor_done) Tensor terms = {0};
    CLEANUP(tensor_done) Tensor sums = {0};
    TRY(tensor_convert(call->in[0], DT_DOUBLE, &terms));
    TRY(tensor_new_zeros(DT_DOUBLE, &call->out[0]->shape, &sums));
    TRY(contraction_run(contraction, &terms, NULL, &sums, call->host->cancel));
    tensor_convert_into(&sums, call->out[0]);
    return NULL;
}

static Status *multiply(Call *call) {
    const Multiplication *state = call->state;
    if (state->on_onednn)
        return layer_run(&state->layer, call);
    const Product *product = &state->product;
    const Tensor *left = call->in[1 - product->right_input];
    const Tensor *right = call->in_count > 1 ? call->in[product->right_input] : NULL;
    if (call->out[0]->dtype != DT_FLOAT)
        return contraction_run(&product->contraction, left, right, call->out[0],
                               call->host->cancel);
    if (!right)
        return sum_floats(&product->contraction, call);
    bool fused = call->in_count > FUSED_BIAS;
    return product_run(product, call, left->data,
                       fused ? epilogue_of_fused_call(call) : (Epilogue){0}, call->out[0]->data);
}

Status *multiplication_run(Call *call) {
    const Multiplication *state = call->state;
    return state->has_work ? call_widened(call, 0, multiply) : NULL;
}

void multiplication_release(void *state) {
    layer_done(&((Multiplication *)state)->layer);
    product_done(&((Multiplication *)state)->product);
}
