// One step of an optimiser, which changes a variable and the slots that remember its past.
#include <math.h>

#include "base/util.h"
#include "ops/array/strided.h"
#include "ops/math/convert.h"
#include "ops/state/access.h"
#include "ops/variable.h"

enum {
    MAX_VARIABLES = 3,
    MAX_SETTINGS = 6,
    BLOCK_SIZE = 256,
};

// Some elements of every operand. All types of float are stepped as doubles.
typedef struct Block {
    double variables[MAX_VARIABLES][BLOCK_SIZE]; // the weights, then their slots
    double gradient[BLOCK_SIZE];
    double settings[MAX_SETTINGS]; // the scalar inputs, in order
    int64_t count;
    bool nesterov;
    bool updates_slots;
} Block;

// A row's `data`. The variables come first among the inputs.
typedef struct Optimizer {
    void (*step)(Block *block);
    int variable_count;
    int gradient_input;
} Optimizer;

static void step_descent(Block *block) {
    for (int64_t i = 0; i < block->count; i++)
        block->variables[0][i] -= block->settings[0] * block->gradient[i];
}

static void step_momentum(Block *block) {
    double *weights = block->variables[0], *sum = block->variables[1];
    double rate = block->settings[0], momentum = block->settings[1];
    for (int64_t i = 0; i < block->count; i++) {
        sum[i] = sum[i] * momentum + block->gradient[i];
        weights[i] -= rate * (block->nesterov ? block->gradient[i] + sum[i] * momentum : sum[i]);
    }
}

static void step_keras_momentum(Block *block) {
    double *weights = block->variables[0], *velocity = block->variables[1];
    double rate = block->settings[0], momentum = block->settings[1];
    for (int64_t i = 0; i < block->count; i++) {
        double push = rate * block->gradient[i];
        velocity[i] = velocity[i] * momentum - push;
        weights[i] += block->nesterov ? velocity[i] * momentum - push : velocity[i];
    }
}

// The first version has no epsilon, which then is zero.
static void step_adagrad(Block *block) {
    double *weights = block->variables[0], *squares = block->variables[1];
    double rate = block->settings[0], epsilon = block->settings[1];
    for (int64_t i = 0; i < block->count; i++) {
        if (block->updates_slots)
            squares[i] += block->gradient[i] * block->gradient[i];
        weights[i] -= rate * block->gradient[i] / (sqrt(squares[i]) + epsilon);
    }
}

static void step_adadelta(Block *block) {
    double *weights = block->variables[0], *square = block->variables[1];
    double *step_square = block->variables[2];
    double rate = block->settings[0], decay = block->settings[1], epsilon = block->settings[2];
    for (int64_t i = 0; i < block->count; i++) {
        double gradient = block->gradient[i];
        square[i] += (gradient * gradient - square[i]) * (1 - decay);
        double step = sqrt(step_square[i] + epsilon) / sqrt(square[i] + epsilon) * gradient;
        step_square[i] += (step * step - step_square[i]) * (1 - decay);
        weights[i] -= rate * step;
    }
}

static void step_rms_prop(Block *block) {
    double *weights = block->variables[0], *square = block->variables[1];
    double *velocity = block->variables[2];
    double rate = block->settings[0], decay = block->settings[1];
    double momentum = block->settings[2], epsilon = block->settings[3];
    for (int64_t i = 0; i < block->count; i++) {
        double gradient = block->gradient[i];
        square[i] += (gradient * gradient - square[i]) * (1 - decay);
        velocity[i] = velocity[i] * momentum + rate * gradient / sqrt(square[i] + epsilon);
        weights[i] -= velocity[i];
    }
}

static void step_adam(Block *block) {
    double *weights = block->variables[0], *mean = block->variables[1];
    double *square = block->variables[2];
    double beta1_power = block->settings[0], beta2_power = block->settings[1];
    double rate = block->settings[2] * sqrt(1 - beta2_power) / (1 - beta1_power);
    double beta1 = block->settings[3], beta2 = block->settings[4], epsilon = block->settings[5];
    for (int64_t i = 0; i < block->count; i++) {
        double gradient = block->gradient[i];
        mean[i] += (gradient - mean[i]) * (1 - beta1);
        square[i] += (gradient * gradient - square[i]) * (1 - beta2);
        double direction = block->nesterov ? gradient * (1 - beta1) + mean[i] * beta1 : mean[i];
        weights[i] -= rate * direction / (sqrt(square[i]) + epsilon);
    }
}

static Status *infer_step(Inference *inference) {
    const Optimizer *optimizer = inference->op->data;
    Shape shape = variable_static_shape(inference), scalar;
    for (int i = optimizer->variable_count; i < inference->in_count; i++) {
        const Shape *operand = &inference->in[i]->shape;
        TRY(i == optimizer->gradient_input ? shape_merge(&shape, operand, &shape)
                                           : shape_with_rank(operand, 0, &scalar));
    }
    if (inference->out_count > 0)
        inference->out[0]->shape = shape;
    return NULL;
}

static Status *read_settings(const Call *call, Block *block) {
    const Optimizer *optimizer = call->op->data;
    double *setting = block->settings;
    for (int i = optimizer->variable_count; i < call->in_count; i++) {
        if (i == optimizer->gradient_input)
            continue;
        Shape scalar;
        TRY(shape_with_rank(&call->in[i]->shape, 0, &scalar));
        elements_convert(DT_DOUBLE, setting++, call->in[i]->dtype, call->in[i]->data, 1);
    }
    block->nesterov = attr_bool(call->attrs, "use_nesterov");
    block->updates_slots = attr_bool(call->attrs, "update_slots");
    return NULL;
}

// A call's variables, which are locked together.
typedef struct Locked {
    Variable *variables[MAX_VARIABLES];
    Tensor *values[MAX_VARIABLES];
    int count;
} Locked;

static void unlock_all(Locked *locked) {
    for (int i = 0; i < locked->count; i++)
        if (locked->values[i])
            variable_end_write(locked->variables[i]);
}

// In the order of their addresses, so that two steps cannot wait for each other.
static Status *lock_all(Locked *locked, const Call *call) {
    for (int i = 0; i < locked->count; i++)
        TRY(variable_from_handle(call->in[i], &locked->variables[i]));
    const Variable *previous = NULL;
    for (int round = 0; round < locked->count; round++) {
        int next = -1;
        for (int i = 0; i < locked->count; i++)
            if (!locked->values[i] &&
                (next < 0 || (uintptr_t)locked->variables[i] < (uintptr_t)locked->variables[next]))
                next = i;
        if (locked->variables[next] == previous)
            return status_unimplemented("one variable cannot have two roles in a step");
        previous = locked->variables[next];
        locked->values[next] = variable_begin_write(locked->variables[next]);
    }
    return NULL;
}

static Status *ready_value(const Locked *locked, int index, const Tensor *gradient,
                           bool by_reference) {
    Tensor *value = locked->values[index];
    if (!value->data) {
        Status *status = variable_uninitialized(locked->variables[index]);
        if (!by_reference && status->code == CODE_FAILED_PRECONDITION)
            status->code = CODE_INTERNAL; // as these ops, and no others, have it in TensorFlow
        return status;
    }
    Shape merged;
    TRY(variable_check_dtype(value, gradient->dtype));
    TRY(shape_merge(&value->shape, &gradient->shape, &merged));
    return tensor_make_unique(value);
}

// It is never cancelled halfway, which would leave weights and slots out of step.
static Status *run_step(Call *call) {
    const Optimizer *optimizer = call->op->data;
    const Tensor *gradient = call->in[optimizer->gradient_input];
    DType dtype = gradient->dtype;
    if (dtype_class(dtype) != CLASS_FLOAT)
        return unsupported_dtype(dtype);
    Block block = {0};
    TRY(read_settings(call, &block));
    CLEANUP(unlock_all) Locked locked = {.count = optimizer->variable_count};
    TRY(lock_all(&locked, call));
    bool by_reference = strstr(call->op->name, "Resource") == NULL;
    for (int i = 0; i < locked.count; i++)
        TRY(ready_value(&locked, i, gradient, by_reference));

    for (int64_t at = 0, total = tensor_count(gradient); at < total; at += block.count) {
        block.count = min64(total - at, BLOCK_SIZE);
        elements_convert(DT_DOUBLE, block.gradient, dtype, tensor_at(gradient, at), block.count);
        for (int i = 0; i < locked.count; i++)
            elements_convert(DT_DOUBLE, block.variables[i], dtype, tensor_at(locked.values[i], at),
                             block.count);
        optimizer->step(&block);
        for (int i = 0; i < locked.count; i++)
            elements_convert(dtype, tensor_at(locked.values[i], at), DT_DOUBLE, block.variables[i],
                             block.count);
    }
    return NULL;
}

static const Optimizer adadelta = {step_adadelta, 3, 6};
static const Optimizer adagrad = {step_adagrad, 2, 3};
static const Optimizer adagrad_v2 = {step_adagrad, 2, 4};
static const Optimizer adam = {step_adam, 3, 9};
static const Optimizer descent = {step_descent, 1, 2};
static const Optimizer keras_momentum = {step_keras_momentum, 2, 3};
static const Optimizer momentum = {step_momentum, 2, 3};
static const Optimizer rms_prop = {step_rms_prop, 3, 7};

const Op optimizer_ops[] = {
    {"ApplyAdadelta", infer_step, run_step, OP_WRITES_STATE, &adadelta},
    {"ApplyAdagrad", infer_step, run_step, OP_WRITES_STATE, &adagrad},
    {"ApplyAdagradV2", infer_step, run_step, OP_WRITES_STATE, &adagrad_v2},
    {"ApplyAdam", infer_step, run_step, OP_WRITES_STATE, &adam},
    {"ApplyGradientDescent", infer_step, run_step, OP_WRITES_STATE, &descent},
    {"ApplyMomentum", infer_step, run_step, OP_WRITES_STATE, &momentum},
    {"ApplyRMSProp", infer_step, run_step, OP_WRITES_STATE, &rms_prop},
    {"ResourceApplyAdadelta", infer_step, run_step, OP_WRITES_STATE, &adadelta},
    {"ResourceApplyAdagrad", infer_step, run_step, OP_WRITES_STATE, &adagrad},
    {"ResourceApplyAdagradV2", infer_step, run_step, OP_WRITES_STATE, &adagrad_v2},
    {"ResourceApplyAdam", infer_step, run_step, OP_WRITES_STATE, &adam},
    {"ResourceApplyGradientDescent", infer_step, run_step, OP_WRITES_STATE, &descent},
    {"ResourceApplyKerasMomentum", infer_step, run_step, OP_WRITES_STATE, &keras_momentum},
    {"ResourceApplyMomentum", infer_step, run_step, OP_WRITES_STATE, &momentum},
    {"ResourceApplyRMSProp", infer_step, run_step, OP_WRITES_STATE, &rms_prop},
    {0},
};
