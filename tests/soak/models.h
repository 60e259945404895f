// The models that the soak runs.
#pragma once

#include "soak/board.h"
#include "support/api.h"

typedef enum ModelName {
    AFFINE,
    COUNT_UP,
    NESTED_LOOPS,
    STORE,
    CUSTOM_OPS,
    CUSTOM_VECTOR,
    CONVOLUTION,
    FROZEN_PRODUCT,
    SAVED_PRODUCT,
    SAVED_AFFINE,
    DIGITS,
    MODEL_COUNT
} ModelName;

// For the supervisor, with building_setup(), before it forks. Errors fail the test.
void models_prepare(void);

// Each gives false or NULL if a kill got in the way.
bool model_open(ModelName name, TestModel *ret);
// This process's session on the model, which is opened when it is first needed.
const TestModel *model_kept(ModelName name);

void model_close(TestModel *model);
void model_close_kept(ModelName name);

TF_Output port(const TestModel *model, const char *node);

enum {
    // The convolution's image is a square, and keeps its size and its channels.
    SIDE = 48,
    CHANNELS = 32,
    // Of the frozen product: enough for a GraphDef that travels in a memfd.
    FROZEN_WIDTH = 600,
};

// Of both products, everywhere: see support/sharing.h.
#define WEIGHT 0.5F

// Element `index` of the convolution's 3 x 3 filter.
float filter_weight(int index);
