// One execution of a kernel: kernel_run.c fills and reads this, and kernel_context.c has its API.
#pragma once

#include "connection.h"
#include "kernel.h"

struct TF_OpKernelContext {
    Connection *connection;
    Kernel *kernel;
    uint64_t session_id;
    int64_t step;
    TF_Tensor **inputs;
    TF_Tensor **outputs; // NULL until set
    int input_count;

    // Under the process lock, as an asynchronous kernel has threads of its own.
    TF_Status *failure;
    int unfinished; // callbacks and deferred operations that the run waits for
    pthread_cond_t finished;
};

// Runs the kernel, and waits for whatever it has deferred.
void kernel_context_compute(TF_OpKernelContext *context);

// Copies `status` into `first` if that is still OK. Without the process lock.
void keep_first_failure(TF_Status *first, const TF_Status *status);
