// A convolution's input with its zeros around it, so that every window lies inside.
#pragma once

#include "ops/nn/window.h"

typedef struct PaddedInput {
    int64_t extents[WINDOW_AXES];
    bool is_copy;
    size_t scratch_offset;
} PaddedInput;

// False if the padding is so vast that it would fill the memory.
bool padded_input_is_modest(const Window *window);

Status *padded_input_prepare(PaddedInput *padded, const Window *window, Preparation *preparation);

// `input` has its channels last.
Status *padded_input_get(const PaddedInput *padded, const Window *window, const Call *call,
                         const float *input, const float **ret);
