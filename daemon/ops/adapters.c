#include "ops/adapters.h"

#include <assert.h>

#include "base/util.h"
#include "ops/evaluate.h"
#include "ops/math/convert.h"

enum {
    MAX_OPERANDS = 10,
};

DType working_dtype(DType dtype) {
    switch (dtype_class(dtype)) {
    case CLASS_FLOAT:
        return dtype == DT_DOUBLE ? DT_DOUBLE : DT_FLOAT;
    case CLASS_COMPLEX:
        return DT_COMPLEX128;
    default:
        return DT_INT64;
    }
}

typedef struct Copies {
    Tensor in[MAX_OPERANDS];
    Tensor out[MAX_OPERANDS];
} Copies;

static void copies_done(Copies *copies) {
    for (int i = 0; i < MAX_OPERANDS; i++) {
        tensor_done(&copies->in[i]);
        tensor_done(&copies->out[i]);
    }
}

static Status *call_on_copies(const Call *call, DType working, uint32_t kept_inputs,
                              RunFunction *kernel) {
    assert(call->in_count <= MAX_OPERANDS && call->out_count <= MAX_OPERANDS);
    CLEANUP(copies_done) Copies copies = {0};
    const Tensor *in[MAX_OPERANDS];
    Tensor *out[MAX_OPERANDS];
    for (int i = 0; i < call->in_count; i++) {
        in[i] = call->in[i];
        if (in[i]->dtype != working && !(kept_inputs >> i & 1)) {
            TRY(tensor_convert(in[i], working, &copies.in[i]));
            in[i] = &copies.in[i];
        }
    }
    for (int i = 0; i < call->out_count; i++) {
        out[i] = call->out[i];
        if (out[i]->dtype == call->out[0]->dtype) {
            TRY(tensor_new(working, &out[i]->shape, &copies.out[i]));
            out[i] = &copies.out[i];
        }
    }
    Call widened = *call;
    widened.in = in;
    widened.out = out;
    TRY(kernel(&widened));
    for (int i = 0; i < call->out_count; i++)
        if (copies.out[i].data)
            tensor_convert_into(&copies.out[i], call->out[i]);
    return NULL;
}

Status *call_widened(Call *call, uint32_t kept_inputs, RunFunction *kernel) {
    DType dtype = call->out[0]->dtype;
    DType working = dtype == DT_FLOAT ? DT_FLOAT : working_dtype(dtype);
    return working == dtype ? kernel(call) : call_on_copies(call, working, kept_inputs, kernel);
}

Status *call_prepared_now(const Call *call) {
    return op_evaluate(call->op, call->name, call->attrs, call->in, call->in_count, call->out,
                       call->out_count, call->resources, call->host);
}

Status *scratch_reserve(Preparation *preparation, int64_t count, size_t *ret_offset) {
    Shape shape = shape_vector(count);
    size_t size = 0;
    TRY(tensor_measure(DT_FLOAT, &shape, &size));
    if (size > SIZE_MAX / 4)
        return status_no_memory();
    *ret_offset = preparation->scratch_size;
    preparation->scratch_size += align_up(size, BUFFER_ALIGNMENT);
    return NULL;
}

Status *thread_scratch_reserve(Preparation *preparation, int threads, int64_t count,
                               ThreadScratch *ret) {
    *ret = (ThreadScratch){preparation->scratch_size, .threads = threads};
    for (int i = 0; i < threads; i++)
        TRY(scratch_reserve(preparation, count, &(size_t){0}));
    ret->size = (preparation->scratch_size - ret->offset) / (size_t)threads;
    return NULL;
}

// The threads share out all that there is, so each has much the same memory in every step. Lines
// that another core wrote last are slow to take over, above all from another chiplet.
float *thread_scratch_at(const Call *call, const ThreadScratch *scratch) {
    size_t step = scratch->size;
    if (call->scratch_size > scratch->offset)
        step = (call->scratch_size - scratch->offset) / (size_t)scratch->threads /
               BUFFER_ALIGNMENT * BUFFER_ALIGNMENT;
    // A kernel for one thread may be run by any member of a team.
    size_t index = scratch->threads > 1 ? (size_t)parallel_thread_index() : 0;
    return scratch_at(call, scratch->offset + index * step);
}

double mean_string_size(const Tensor *tensor) {
    int64_t count = tensor->dtype == DT_STRING ? tensor_count(tensor) : 0;
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += (double)((const TString *)tensor->data)[i].size;
    return count > 0 ? total / (double)count : 0;
}
