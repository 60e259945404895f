// Ways to run a kernel that is written for fewer cases than its op has.
#pragma once

#include "base/parallel.h"
#include "ops/op.h"

typedef Status *RunFunction(Call *call);

// float, double, int64 or complex128: the one in which values of `dtype` are computed.
DType working_dtype(DType dtype);

// Runs `kernel` in the working dtype of output 0. The inputs, except those with a bit in
// `kept_inputs`, and the outputs of that dtype are converted on the way.
Status *call_widened(Call *call, uint32_t kept_inputs, RunFunction *kernel);

// Prepares the op for this one call, when its preparation lacked a value that it needed.
Status *call_prepared_now(const Call *call);

// The mean size of a tensor's strings, or 0 for another type. It belongs in the cost of a loop that
// reads them: they share their bytes, so they can add up to far more than there is memory.
double mean_string_size(const Tensor *tensor);

// Claims `count` floats of the run's scratch memory.
Status *scratch_reserve(Preparation *preparation, int64_t count, size_t *ret_offset);

static inline float *scratch_at(const Call *call, size_t offset) {
    return (float *)((char *)call->scratch + offset);
}

typedef struct ThreadScratch {
    size_t offset;
    size_t size; // of one thread's
    int threads;
} ThreadScratch;

// Claims `count` floats for each of `threads`. It must be the kernel's last claim.
Status *thread_scratch_reserve(Preparation *preparation, int threads, int64_t count,
                               ThreadScratch *ret);
// The calling thread's.
float *thread_scratch_at(const Call *call, const ThreadScratch *scratch);
