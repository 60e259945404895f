#include "ops/linalg/epilogue.h"

#include <math.h>

#include "ops/math/vector.h"

Activator activator_from_attrs(const Attrs *attrs) {
    Activation kind = (Activation)attr_int(attrs, FUSED_ACTIVATION);
    return (Activator){
        .kind = kind,
        .low = kind == ACTIVATION_RELU || kind == ACTIVATION_RELU6 ? 0 : -INFINITY,
        .high = kind == ACTIVATION_RELU6 ? 6 : INFINITY,
        .alpha = attr_float(attrs, "alpha"),
    };
}

VECTOR_CLONES static void clamp_values(float *values, int64_t count, float low, float high) {
    for (int64_t i = 0; i < count; i++)
        values[i] = clamp_float(values[i], low, high);
}

VECTOR_CLONES static void scale_negatives(float *values, int64_t count, float alpha) {
    for (int64_t i = 0; i < count; i++) {
        float negative = values[i] > 0 ? 0 : values[i];
        float positive = values[i] > 0 ? values[i] : 0;
        values[i] = positive + negative * alpha;
    }
}

void activator_apply(const Activator *activator, float *values, int64_t count) {
    static const VectorFunction functions[] = {
        [ACTIVATION_ELU] = VECTOR_ELU,
        [ACTIVATION_SIGMOID] = VECTOR_SIGMOID,
        [ACTIVATION_TANH] = VECTOR_TANH,
        [ACTIVATION_GELU] = VECTOR_GELU,
        [ACTIVATION_GELU_TANH] = VECTOR_GELU_TANH,
        [ACTIVATION_SWISH] = VECTOR_SWISH,
        [ACTIVATION_HARD_SWISH] = VECTOR_HARD_SWISH,
    };
    switch (activator->kind) {
    case ACTIVATION_NONE:
        break;
    case ACTIVATION_RELU:
    case ACTIVATION_RELU6:
        clamp_values(values, count, activator->low, activator->high);
        break;
    case ACTIVATION_LEAKY_RELU:
        scale_negatives(values, count, activator->alpha);
        break;
    default:
        vector_map(functions[activator->kind], values, values, count);
    }
}

VECTOR_CLONES void epilogue_start_rows(Epilogue epilogue, int64_t channels, float *out,
                                       int64_t first, int64_t end) {
    size_t size = (size_t)((end - first) * channels) * sizeof *out;
    if (!epilogue.addend)
        memset(out + first * channels, 0, size);
    else if (epilogue.addend != out)
        memcpy(out + first * channels, epilogue.addend + first * channels, size);
    for (int64_t row = first; epilogue.bias && row < end; row++)
        for (int64_t i = 0; i < channels; i++)
            out[row * channels + i] += epilogue.bias[i];
}

Status *epilogue_check(const Inference *inference) {
    Shape *output = &inference->out[0]->shape;
    Shape channels = shape_vector(shape_dim(output, -1));
    TRY(shape_merge(&channels, &inference->in[FUSED_BIAS]->shape, &channels));
    if (inference->in_count > FUSED_ADDEND)
        TRY(shape_merge(output, &inference->in[FUSED_ADDEND]->shape, output));
    return NULL;
}
