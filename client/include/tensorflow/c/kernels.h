// Kernels for the ops of ops.h. A kernel runs in this process, on the thread that runs the session,
// and may call the API. Threads that run one session at once run its kernels at once.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_KernelBuilder TF_KernelBuilder;
typedef struct TF_OpKernelConstruction TF_OpKernelConstruction;
typedef struct TF_OpKernelContext TF_OpKernelContext;
typedef struct TF_AsyncOpKernelDoneCallback TF_AsyncOpKernelDoneCallback;

// A plugin may define this to register its ops and kernels. TF_LoadLibrary calls it once.
__attribute__((visibility("default"))) void TF_InitKernel(void);

// ---- Registering ----

// `create_func` runs when a session first needs a node. Its result goes to `compute_func`, and to
// `delete_func` when the session is deleted or creating has failed. Only `compute_func` is needed.
// A kernel for a device other than "CPU" is accepted and never chosen.
TF_CAPI_EXPORT TF_KernelBuilder *
TF_NewKernelBuilder(const char *op_name, const char *device_name,
                    void *(*create_func)(TF_OpKernelConstruction *construction),
                    void (*compute_func)(void *kernel, TF_OpKernelContext *context),
                    void (*delete_func)(void *kernel));
// The run waits until any thread passes `done` to TF_RunAsyncOpKernelDoneCallback, once.
TF_CAPI_EXPORT TF_KernelBuilder *
TF_NewAsyncKernelBuilder(const char *op_name, const char *device_name,
                         void *(*create_func)(TF_OpKernelConstruction *construction),
                         void (*compute_async_func)(void *kernel, TF_OpKernelContext *context,
                                                    TF_AsyncOpKernelDoneCallback *done),
                         void (*delete_func)(void *kernel));
TF_CAPI_EXPORT void TF_RunAsyncOpKernelDoneCallback(TF_AsyncOpKernelDoneCallback *done);
// Only for a builder that is not registered.
TF_CAPI_EXPORT void TF_DeleteKernelBuilder(TF_KernelBuilder *builder);

// A node gets the kernel of highest priority, 0 by default, among those whose constraints all hold
// and whose label, empty by default, is the node's attribute "_kernel". A tie is an error.
TF_CAPI_EXPORT void TF_KernelBuilder_TypeConstraint(TF_KernelBuilder *builder,
                                                    const char *attr_name, TF_DataType type,
                                                    TF_Status *status);
TF_CAPI_EXPORT void TF_KernelBuilder_Priority(TF_KernelBuilder *builder, int32_t priority);
TF_CAPI_EXPORT void TF_KernelBuilder_Label(TF_KernelBuilder *builder, const char *label);
// Changes nothing: all memory is the host's.
TF_CAPI_EXPORT void TF_KernelBuilder_HostMemory(TF_KernelBuilder *builder, const char *arg_name);

// Takes over the builder, even on failure, and never connects to the daemon. A kernel for one of
// TensorFlow's ops is never used; once there is a connection, it is refused with ALREADY_EXISTS.
TF_CAPI_EXPORT void TF_RegisterKernelBuilder(const char *kernel_name, TF_KernelBuilder *builder,
                                             TF_Status *status);
// The same, with all but the functions taken from a serialized KernelDef that holds no zero byte.
TF_CAPI_EXPORT void TF_RegisterKernelBuilderWithKernelDef(const char *serialized_kernel_def,
                                                          const char *kernel_name,
                                                          TF_KernelBuilder *builder,
                                                          TF_Status *status);

// ---- Inside `create_func` ----

// The run fails with the first error given. The status is copied.
TF_CAPI_EXPORT void TF_OpKernelConstruction_Failure(TF_OpKernelConstruction *construction,
                                                    TF_Status *status);
// The node's name, which lasts as long as the kernel.
TF_CAPI_EXPORT TF_StringView TF_OpKernelConstruction_GetName(TF_OpKernelConstruction *construction);
// A serialized NodeDef, for the caller to delete.
TF_CAPI_EXPORT TF_Buffer *TF_OpKernelConstruction_GetNodeDef(TF_OpKernelConstruction *construction,
                                                             TF_Status *status);

TF_CAPI_EXPORT bool TF_OpKernelConstruction_HasAttr(TF_OpKernelConstruction *construction,
                                                    const char *attr_name, TF_Status *status);
// `list_size` is -1 unless it is a list. `total_size` is the bytes of its strings, the dimensions
// of its shapes, and otherwise -1.
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrSize(TF_OpKernelConstruction *construction,
                                                        const char *attr_name, int32_t *list_size,
                                                        int32_t *total_size, TF_Status *status);

// NOT_FOUND if there is no such attribute, and INVALID_ARGUMENT if it is of another kind. Tensors
// and buffers are the caller's to delete.
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrType(TF_OpKernelConstruction *construction,
                                                        const char *attr_name, TF_DataType *value,
                                                        TF_Status *status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrInt32(TF_OpKernelConstruction *construction,
                                                         const char *attr_name, int32_t *value,
                                                         TF_Status *status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrInt64(TF_OpKernelConstruction *construction,
                                                         const char *attr_name, int64_t *value,
                                                         TF_Status *status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrFloat(TF_OpKernelConstruction *construction,
                                                         const char *attr_name, float *value,
                                                         TF_Status *status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrBool(TF_OpKernelConstruction *construction,
                                                        const char *attr_name, TF_Bool *value,
                                                        TF_Status *status);
// Copies at most `max_length` bytes, and adds no NUL.
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrString(TF_OpKernelConstruction *construction,
                                                          const char *attr_name, char *value,
                                                          size_t max_length, TF_Status *status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrTensor(TF_OpKernelConstruction *construction,
                                                          const char *attr_name, TF_Tensor **value,
                                                          TF_Status *status);
// A serialized NameAttrList.
TF_CAPI_EXPORT TF_Buffer *
TF_OpKernelConstruction_GetAttrFunction(TF_OpKernelConstruction *construction,
                                        const char *attr_name, TF_Status *status);

// Each copies the first `max_values` items of a list, or all if it has fewer.
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrTypeList(TF_OpKernelConstruction *construction,
                                                            const char *attr_name,
                                                            TF_DataType *values, int max_values,
                                                            TF_Status *status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrInt32List(TF_OpKernelConstruction *construction,
                                                             const char *attr_name, int32_t *values,
                                                             int max_values, TF_Status *status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrInt64List(TF_OpKernelConstruction *construction,
                                                             const char *attr_name, int64_t *values,
                                                             int max_values, TF_Status *status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrFloatList(TF_OpKernelConstruction *construction,
                                                             const char *attr_name, float *values,
                                                             int max_values, TF_Status *status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrBoolList(TF_OpKernelConstruction *construction,
                                                            const char *attr_name, TF_Bool *values,
                                                            int max_values, TF_Status *status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrTensorList(TF_OpKernelConstruction *construction,
                                                              const char *attr_name,
                                                              TF_Tensor **values, int max_values,
                                                              TF_Status *status);
// The bytes go into `storage`, and `values` point there. INVALID_ARGUMENT if they do not fit.
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrStringList(TF_OpKernelConstruction *construction,
                                                              const char *attr_name, char **values,
                                                              size_t *lengths, int max_values,
                                                              void *storage, size_t storage_size,
                                                              TF_Status *status);

// ---- Inside `compute_func` ----
//
// Every tensor that these give is the caller's to delete, and may be kept for longer. An index that
// the node lacks is OUT_OF_RANGE.

// The run fails with the first error given. The status is copied.
TF_CAPI_EXPORT void TF_OpKernelContext_Failure(TF_OpKernelContext *context, TF_Status *status);

TF_CAPI_EXPORT int TF_NumInputs(TF_OpKernelContext *context);
TF_CAPI_EXPORT TF_DataType TF_InputDatatype(TF_OpKernelContext *context, int index);
TF_CAPI_EXPORT void TF_GetInput(TF_OpKernelContext *context, int index, TF_Tensor **tensor,
                                TF_Status *status);

typedef struct TF_InputRange_Args {
    size_t struct_size;
    void *priv;
    int start; // set, like `stop`, which is one past the last
    int stop;
    TF_Status *status;
} TF_InputRange_Args;
#define TF_InputRange_Args_STRUCT_SIZE TF_OFFSET_OF_END(TF_InputRange_Args, status)

// The indices of the tensors that the op's input `name` stands for.
TF_CAPI_EXPORT void TF_InputRange(TF_OpKernelContext *context, const char *name,
                                  TF_InputRange_Args *args);

// A kernel that succeeds sets each output, by one of the three calls that follow these two.
TF_CAPI_EXPORT int TF_NumOutputs(TF_OpKernelContext *context);
TF_CAPI_EXPORT TF_DataType TF_ExpectedOutputDataType(TF_OpKernelContext *context, int index);

// The output's own type and shape decide its size; `dtype` and `length` are not read.
TF_CAPI_EXPORT TF_Tensor *TF_AllocateOutput(TF_OpKernelContext *context, int index,
                                            TF_DataType dtype, const int64_t *dims, int num_dims,
                                            size_t length, TF_Status *status);
// Reuses the first candidate that has the output's type and number of elements and that the caller
// holds no tensor of. `forwarded_input`, unless NULL, gets its index or -1.
TF_CAPI_EXPORT TF_Tensor *TF_ForwardInputOrAllocateOutput(TF_OpKernelContext *context,
                                                          const int *candidate_inputs,
                                                          int candidate_count, int output_index,
                                                          const int64_t *dims, int num_dims,
                                                          int *forwarded_input, TF_Status *status);
// Shares the tensor's data, which is read when the kernel ends.
TF_CAPI_EXPORT void TF_SetOutput(TF_OpKernelContext *context, int index, const TF_Tensor *tensor,
                                 TF_Status *status);
// An output that has been set.
TF_CAPI_EXPORT TF_Tensor *TF_GetMutableOutput(TF_OpKernelContext *context, int index,
                                              TF_Status *status);
// `attributes` may be NULL.
TF_CAPI_EXPORT TF_Tensor *TF_AllocateTemp(TF_OpKernelContext *context, TF_DataType dtype,
                                          const int64_t *dims, int num_dims,
                                          TF_AllocatorAttributes *attributes, TF_Status *status);

// The run waits after the kernel until each increment has had its decrement, from any thread.
TF_CAPI_EXPORT void TF_IncNumDeferredOps(TF_OpKernelContext *context);
TF_CAPI_EXPORT void TF_DecNumDeferredOps(TF_OpKernelContext *context);

// The same throughout a run, and different in the next.
TF_CAPI_EXPORT int64_t TF_StepId(TF_OpKernelContext *context);
TF_CAPI_EXPORT int64_t TF_GetStepId(TF_OpKernelContext *context);

// These texts last as long as the kernel. A node in a function has no requested inputs.
TF_CAPI_EXPORT TF_StringView TF_GetOpKernelName(TF_OpKernelContext *context);
TF_CAPI_EXPORT TF_StringView TF_GetOpKernelRequestedInput(TF_OpKernelContext *context,
                                                          size_t index);
TF_CAPI_EXPORT TF_StringView TF_GetResourceMgrDefaultContainerName(TF_OpKernelContext *context);

// Of the kernel's session and its graph. The buffers are empty to start with.
TF_CAPI_EXPORT void TF_GetSerializedConfigProto(TF_OpKernelContext *context, TF_Buffer *config,
                                                TF_Status *status);
TF_CAPI_EXPORT void TF_GetSerializedFunctionDefLibrary(TF_OpKernelContext *context,
                                                       TF_Buffer *library, TF_Status *status);
TF_CAPI_EXPORT int TF_GetGraphDefVersion(TF_OpKernelContext *context);

// The device is always CPU 0, whose memory is the host's and which has no stream.
typedef struct SP_Stream_st *SP_Stream;
TF_CAPI_EXPORT TF_StringView TF_GetDeviceName(TF_OpKernelContext *context);
TF_CAPI_EXPORT int TF_GetDeviceId(TF_OpKernelContext *context);
TF_CAPI_EXPORT bool TF_IsHostMemoryInput(TF_OpKernelContext *context, int index, TF_Status *status);
TF_CAPI_EXPORT bool TF_IsHostMemoryOutput(TF_OpKernelContext *context, int index,
                                          TF_Status *status);
TF_CAPI_EXPORT SP_Stream TF_GetStream(TF_OpKernelContext *context, TF_Status *status);

// ---- Not implemented: see c_api.h ----

// It has the size of TensorFlow's, since it is returned by value.
typedef struct TF_RendezvousThunk {
    void *rendezvous;
    void (*methods[3])(void);
} TF_RendezvousThunk;

TF_CAPI_EXPORT TF_RendezvousThunk TF_GetRendezvous(TF_OpKernelContext *context);
TF_CAPI_EXPORT uint64_t TF_GetFrameId(TF_OpKernelContext *context);
TF_CAPI_EXPORT int64_t TF_GetIterId(TF_OpKernelContext *context);
TF_CAPI_EXPORT void TF_GetSerializedResourceHandleProto(TF_OpKernelContext *context, int index,
                                                        TF_Buffer *handle, TF_Status *status);

#ifdef __cplusplus
}
#endif
