// A TFE_TensorHandle: either a tensor in this process, or the number of a value in the daemon.
#pragma once

#include "eager_context.h"

struct TFE_TensorHandle {
    atomic_int refs;
    TF_Tensor *tensor; // NULL if the value is in the daemon

    TFE_Context *context;
    uint64_t context_id; // of the daemon's context that has the value
    uint64_t value;
    _Atomic(TF_Tensor *) copy; // of that value, once its address has been asked for

    TF_DataType type;
    int rank;
    int64_t dims[];
};

// Reads an Operand of a reply. Returns 0, -ENOMEM or -EPROTO.
int handle_read(Wire operand, TFE_Context *context, uint64_t context_id, TFE_TensorHandle **ret);

// Resets the status, and refuses NULL.
bool handle_begin(const TFE_TensorHandle *handle, TF_Status *status);

TFE_TensorHandle *handle_ref(TFE_TensorHandle *handle);

// DATA_LOSS if the value was in a daemon that `connection` does not reach.
bool handle_check_alive(const TFE_TensorHandle *handle, const Connection *connection,
                        TF_Status *status);
