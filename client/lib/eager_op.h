// A TFE_Op: an op being described. Nothing of it reaches the daemon until it is executed.
#pragma once

#include "eager_handle.h"
#include "tensorflow/c/eager/c_api_experimental.h"

struct TFE_Op {
    TFE_Context *context;
    Signature *signature;
    Writer node_def; // the op's name and its attributes
    TF_Status fault; // of a setter that could not report it
    char *device;    // as asked for, or NULL
    bool has_run;
    TFE_CancellationManager *cancellation;

    TFE_TensorHandle **inputs;
    size_t input_count;
    size_t input_capacity;
    size_t next_parameter; // the declared input that comes next; past them all if that is unknown
};

// Resets the status, and refuses NULL.
bool op_begin(const TFE_Op *op, TF_Status *status);
void op_clear_inputs(TFE_Op *op);

// The serialized AttrValue that has been set. Its `data` is NULL if none has.
Wire op_attr(const TFE_Op *op, const char *name);
// The same, or else its default. It is empty if there is neither.
Wire op_attr_or_default(const TFE_Op *op, const char *name);
// Reports what a setter could not.
bool op_check_attrs(const TFE_Op *op, TF_Status *status);
