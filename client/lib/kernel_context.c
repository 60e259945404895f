#include "kernel_context.h"

#include "base/util.h"
#include "lanes.h"
#include "loans.h"
#include "node_def.h"
#include "tensor.h"

// Finishing

void keep_first_failure(TF_Status *first, const TF_Status *status) {
    process_lock();
    if (status && status->code != TF_OK && first->code == TF_OK)
        status_format(first, status->code, "%s", TF_Message(status));
    process_unlock();
}

void TF_OpKernelContext_Failure(TF_OpKernelContext *context, TF_Status *status) {
    keep_first_failure(context->failure, status);
}

void TF_IncNumDeferredOps(TF_OpKernelContext *context) {
    process_lock();
    context->unfinished++;
    process_unlock();
}

void TF_DecNumDeferredOps(TF_OpKernelContext *context) {
    process_lock();
    if (--context->unfinished == 0)
        pthread_cond_signal(&context->finished);
    process_unlock();
}

// The callback is the context under another name.
void TF_RunAsyncOpKernelDoneCallback(TF_AsyncOpKernelDoneCallback *done) {
    TF_DecNumDeferredOps((TF_OpKernelContext *)done);
}

void kernel_context_compute(TF_OpKernelContext *context) {
    const KernelFunctions *functions = context->kernel->functions;
    void *state = context->kernel->state;
    if (functions->compute) {
        functions->compute(state, context);
    } else {
        TF_IncNumDeferredOps(context);
        functions->compute_async(state, context, (TF_AsyncOpKernelDoneCallback *)context);
    }
    process_lock();
    while (context->unfinished > 0)
        process_wait(&context->finished);
    process_unlock();
}

// Inputs

static bool check_index(const char *what, int index, int count, TF_Status *status) {
    status_reset(status);
    return (index >= 0 && index < count) ||
           FAIL(status, TF_OUT_OF_RANGE, "%s index %d is out of range: the node has %d", what,
                index, count);
}

static bool check_input(const TF_OpKernelContext *context, int index, TF_Status *status) {
    return check_index("input", index, context->input_count, status);
}

static bool check_output(const TF_OpKernelContext *context, int index, TF_Status *status) {
    return check_index("output", index, context->kernel->output_count, status);
}

static TF_Tensor *share(const TF_Tensor *tensor, TF_Status *status) {
    TF_Tensor *shared = tensor_alias(tensor);
    if (!shared)
        fail_no_memory(status);
    return shared;
}

int TF_NumInputs(TF_OpKernelContext *context) {
    return context->input_count;
}

TF_DataType TF_InputDatatype(TF_OpKernelContext *context, int index) {
    return check_input(context, index, NULL) ? context->inputs[index]->type : 0;
}

void TF_GetInput(TF_OpKernelContext *context, int index, TF_Tensor **tensor, TF_Status *status) {
    if (check_input(context, index, status))
        *tensor = share(context->inputs[index], status);
}

void TF_InputRange(TF_OpKernelContext *context, const char *name, TF_InputRange_Args *args) {
    status_reset(args->status);
    Wire description = context->kernel->description;
    args->stop = 0;
    for (Wire group; next_bytes(&description, tfd_CreateKernel_input_groups_tag, &group);) {
        args->start = args->stop;
        args->stop += (int)find_number(group, tfd_InputGroup_count_tag);
        if (name && bytes_are(find_bytes(group, tfd_InputGroup_name_tag), name))
            return;
    }
    args->start = args->stop = -1;
    status_format(args->status, TF_INVALID_ARGUMENT, "the op has no input named '%s'",
                  name ? name : "");
}

// Outputs

int TF_NumOutputs(TF_OpKernelContext *context) {
    return context->kernel->output_count;
}

TF_DataType TF_ExpectedOutputDataType(TF_OpKernelContext *context, int index) {
    return check_output(context, index, NULL) ? context->kernel->output_types[index] : 0;
}

// With a connection, in shared memory if there is any. Strings point elsewhere, so they never are.
static TF_Tensor *allocate(Connection *connection, TF_DataType type, const int64_t *dims, int rank,
                           TF_Status *status) {
    size_t size = 0;
    if (!tensor_measure(type, dims, rank, &size, status))
        return NULL;
    Loan *loan = connection && type != TF_STRING ? loan_take(connection, size) : NULL;
    TF_Tensor *tensor = loan ? TF_NewTensor(type, dims, rank, loan_region(loan)->mapping.data, size,
                                            loan_deallocate, loan)
                             : TF_AllocateTensor(type, dims, rank, size);
    if (!tensor)
        fail_no_memory(status);
    return tensor;
}

TF_Tensor *TF_AllocateTemp(TF_OpKernelContext *context, TF_DataType dtype, const int64_t *dims,
                           int num_dims, TF_AllocatorAttributes *attributes, TF_Status *status) {
    (void)context;
    status_reset(status);
    if (attributes && attributes->struct_size == 0) {
        status_format(status, TF_INVALID_ARGUMENT,
                      "the allocator's attributes have no struct_size");
        return NULL;
    }
    return allocate(NULL, dtype, dims, num_dims, status);
}

static bool set_output(TF_OpKernelContext *context, int index, const TF_Tensor *tensor,
                       TF_Status *status) {
    TF_Tensor *shared = share(tensor, status);
    if (!shared)
        return false;
    TF_DeleteTensor(context->outputs[index]);
    context->outputs[index] = shared;
    return true;
}

void TF_SetOutput(TF_OpKernelContext *context, int index, const TF_Tensor *tensor,
                  TF_Status *status) {
    if (!check_output(context, index, status))
        return;
    if (tensor)
        set_output(context, index, tensor, status);
    else
        status_format(status, TF_INVALID_ARGUMENT, "the tensor for output %d is NULL", index);
}

// Returns `tensor`, or deletes it and returns NULL.
static TF_Tensor *as_output(TF_OpKernelContext *context, int index, TF_Tensor *tensor,
                            TF_Status *status) {
    if (tensor && set_output(context, index, tensor, status))
        return tensor;
    TF_DeleteTensor(tensor);
    return NULL;
}

TF_Tensor *TF_AllocateOutput(TF_OpKernelContext *context, int index, TF_DataType dtype,
                             const int64_t *dims, int num_dims, size_t length, TF_Status *status) {
    (void)dtype;
    (void)length;
    if (!check_output(context, index, status))
        return NULL;
    TF_DataType type = context->kernel->output_types[index];
    return as_output(context, index, allocate(context->connection, type, dims, num_dims, status),
                     status);
}

// An input is the kernel's own copy, so it is free once the kernel holds no tensor of it.
static TF_Tensor *reuse(const TF_Tensor *input, TF_DataType type, const int64_t *dims, int rank,
                        size_t size) {
    if (input->type != type || input->storage->length != size || input->storage->users != 1)
        return NULL;
    TF_Tensor reshaped = {type, rank, rank ? (int64_t *)dims : input->dims, input->element_count,
                          input->storage};
    return tensor_alias(&reshaped);
}

TF_Tensor *TF_ForwardInputOrAllocateOutput(TF_OpKernelContext *context, const int *candidate_inputs,
                                           int candidate_count, int output_index,
                                           const int64_t *dims, int num_dims, int *forwarded_input,
                                           TF_Status *status) {
    if (forwarded_input)
        *forwarded_input = -1;
    TF_DataType type = TF_ExpectedOutputDataType(context, output_index);
    size_t size = 0;
    if (!check_output(context, output_index, status) ||
        !tensor_measure(type, dims, num_dims, &size, status))
        return NULL;
    for (int i = 0; i < candidate_count; i++) {
        int index = candidate_inputs[i];
        if (!check_input(context, index, status))
            return NULL;
        TF_Tensor *reused = reuse(context->inputs[index], type, dims, num_dims, size);
        if (reused && forwarded_input)
            *forwarded_input = index;
        if (reused)
            return as_output(context, output_index, reused, status);
    }
    return TF_AllocateOutput(context, output_index, type, dims, num_dims, size, status);
}

TF_Tensor *TF_GetMutableOutput(TF_OpKernelContext *context, int index, TF_Status *status) {
    if (!check_output(context, index, status))
        return NULL;
    if (context->outputs[index])
        return share(context->outputs[index], status);
    status_format(status, TF_FAILED_PRECONDITION, "output %d has not been set", index);
    return NULL;
}

// Where the kernel runs

int64_t TF_StepId(TF_OpKernelContext *context) {
    return context->step;
}

int64_t TF_GetStepId(TF_OpKernelContext *context) {
    return context->step;
}

static TF_StringView view_of(Wire text) {
    return (TF_StringView){text.size ? (const char *)text.data : "", text.size};
}

TF_StringView TF_GetOpKernelName(TF_OpKernelContext *context) {
    return view_of(context->kernel->name);
}

TF_StringView TF_GetOpKernelRequestedInput(TF_OpKernelContext *context, size_t index) {
    Wire node_def = context->kernel->node_def;
    for (Wire input; next_bytes(&node_def, NODE_INPUT, &input);)
        if (index-- == 0)
            return view_of(input);
    return view_of((Wire){0});
}

TF_StringView TF_GetResourceMgrDefaultContainerName(TF_OpKernelContext *context) {
    (void)context;
    return view_of(text_bytes("localhost"));
}

TF_StringView TF_GetDeviceName(TF_OpKernelContext *context) {
    (void)context;
    return view_of(text_bytes(CPU_DEVICE));
}

int TF_GetDeviceId(TF_OpKernelContext *context) {
    (void)context;
    return 0;
}

bool TF_IsHostMemoryInput(TF_OpKernelContext *context, int index, TF_Status *status) {
    return check_input(context, index, status);
}

bool TF_IsHostMemoryOutput(TF_OpKernelContext *context, int index, TF_Status *status) {
    return check_output(context, index, status);
}

SP_Stream TF_GetStream(TF_OpKernelContext *context, TF_Status *status) {
    (void)context;
    status_format(status, TF_FAILED_PRECONDITION, "a CPU has no stream");
    return NULL;
}
