// What a fused op does to a sum of products: activation(sum + bias + addend).
#pragma once

#include "ops/fused.h"
#include "ops/op.h"

// An activation as a clamp, which inner loops apply in registers, and whatever is left after it.
// All of them pass NaN on, as TensorFlow's do.
typedef struct Activator {
    Activation kind;
    float low;
    float high;
    float alpha;
} Activator;

static inline float clamp_float(float value, float low, float high) {
    float raised = value < low ? low : value;
    return raised > high ? high : raised;
}

// ACTIVATION_NONE for an op that is not fused.
Activator activator_from_attrs(const Attrs *attrs);

static inline bool activator_only_clamps(const Activator *activator) {
    return activator->kind == ACTIVATION_NONE || activator->kind == ACTIVATION_RELU ||
           activator->kind == ACTIVATION_RELU6;
}

// Applies the whole activation, in place.
void activator_apply(const Activator *activator, float *values, int64_t count);

// The optional operands. The addend is laid out like the output, and may be the output.
typedef struct Epilogue {
    const float *bias;
    const float *addend;
} Epilogue;

static inline Epilogue epilogue_of_fused_call(const Call *call) {
    return (Epilogue){call->in[FUSED_BIAS]->data,
                      call->in_count > FUSED_ADDEND ? call->in[FUSED_ADDEND]->data : NULL};
}

// Sets some rows of an output to their bias and addend, for a kernel that then adds to them.
void epilogue_start_rows(Epilogue epilogue, int64_t channels, float *out, int64_t first,
                         int64_t end);

// Checks a fused op's bias and addend against the shape inferred for its output.
Status *epilogue_check(const Inference *inference);

// Whether input `index` holds constant weights, which are worth packing ahead of the runs.
static inline bool input_packs_once(const Preparation *preparation, int index) {
    const Tensor *input = preparation->in[index];
    return input->data && input->dtype == DT_FLOAT && preparation->weights;
}
