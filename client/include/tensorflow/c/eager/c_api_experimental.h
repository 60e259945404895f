// The experimental part of TensorFlow's C API for eager execution.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tensorflow/c/eager/c_api.h"
#include "tensorflow/c/eager/monitoring.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Cancellation ----
//
// Any thread may make these calls, and so may a callback.

// A switch that is thrown once, the callbacks that then run, and the work that then stops.
typedef struct TFE_CancellationManager TFE_CancellationManager;

// Names one callback of one manager.
typedef int64_t TFE_CancellationToken;

typedef struct TFE_CancelCallback {
    void (*callback)(void *context);
    void *context;
} TFE_CancelCallback;

// NULL if there is no memory.
TF_CAPI_EXPORT TFE_CancellationManager *TFE_NewCancellationManager(void);
// Cancels first, so callbacks that are still registered run.
TF_CAPI_EXPORT void TFE_DeleteCancellationManager(TFE_CancellationManager *manager);

// Stops the work that the manager is attached to, and runs each callback once, on this thread.
// Every call but the first returns at once.
TF_CAPI_EXPORT void TFE_CancellationManagerStartCancel(TFE_CancellationManager *manager);
// True while the callbacks run.
TF_CAPI_EXPORT bool TFE_CancellationManagerIsCancelling(TFE_CancellationManager *manager);
// True once they have all returned.
TF_CAPI_EXPORT bool TFE_CancellationManagerIsCancelled(TFE_CancellationManager *manager);

// A new token. They count from 0.
TF_CAPI_EXPORT TFE_CancellationToken
TFE_CancellationManagerGetToken(TFE_CancellationManager *manager);

// Copies `callback`, in place of any that the token had. False, and it is never called, if
// cancelling has begun or there is no memory. `name` is not used.
TF_CAPI_EXPORT bool TFE_CancellationManagerRegisterCallback(TFE_CancellationManager *manager,
                                                            TFE_CancellationToken token,
                                                            const TFE_CancelCallback *callback,
                                                            const char *name);

// True if cancelling has not begun: the callback will never run. Otherwise false, after waiting for
// the callbacks to return, unless it is one of them that calls.
TF_CAPI_EXPORT bool TFE_CancellationManagerDeregisterCallback(TFE_CancellationManager *manager,
                                                              TFE_CancellationToken token);
// The same without waiting.
TF_CAPI_EXPORT bool TFE_CancellationManagerTryDeregisterCallback(TFE_CancellationManager *manager,
                                                                 TFE_CancellationToken token);

// Attaches the manager to the op's executions. It must outlive them.
TF_CAPI_EXPORT void TFE_OpSetCancellationManager(TFE_Op *op, TFE_CancellationManager *manager,
                                                 TF_Status *status);

// ---- Executors ----
//
// An op has ended by the time that TFE_Execute returns, even with an executor that is asynchronous.
// So there is never anything to wait for, nor an error to clear.

typedef struct TFE_Executor TFE_Executor;

TF_CAPI_EXPORT TFE_Executor *TFE_NewExecutor(bool is_async, bool streams, int max_pending);
TF_CAPI_EXPORT void TFE_DeleteExecutor(TFE_Executor *executor);
TF_CAPI_EXPORT bool TFE_ExecutorIsAsync(TFE_Executor *executor);
TF_CAPI_EXPORT void TFE_ExecutorWaitForAllPendingNodes(TFE_Executor *executor, TF_Status *status);
TF_CAPI_EXPORT void TFE_ExecutorClearError(TFE_Executor *executor);
TF_CAPI_EXPORT void TFE_ContextSetExecutorForThread(TFE_Context *context, TFE_Executor *executor);
// For the caller to delete.
TF_CAPI_EXPORT TFE_Executor *TFE_ContextGetExecutorForThread(TFE_Context *context);
TF_CAPI_EXPORT void TFE_ContextAsyncWait(TFE_Context *context, TF_Status *status);

// ---- Contexts ----

// Both give NOT_FOUND unless the function has been added. The caller deletes what the second gives.
TF_CAPI_EXPORT void TFE_ContextGetFunctionDef(TFE_Context *context, const char *name,
                                              TF_Buffer *function_def, TF_Status *status);
TF_CAPI_EXPORT TF_Function *TFE_ContextGetFunction(TFE_Context *context, const char *name,
                                                   TF_Status *status);
// Fills an empty buffer with the job, replica and task of the device's name.
TF_CAPI_EXPORT void TFE_HostAddressSpace(TFE_Context *context, TF_Buffer *name);

// ---- Handles ----

TF_CAPI_EXPORT TF_Tensor *TFE_AllocateHostTensor(TFE_Context *context, TF_DataType type,
                                                 const int64_t *dims, int rank, TF_Status *status);
TF_CAPI_EXPORT TFE_TensorHandle *
TFE_NewTensorHandleFromTensor(TFE_Context *context, TF_Tensor *tensor, TF_Status *status);
// The data is never copied. The deallocator runs with the last handle, or on failure at once.
TF_CAPI_EXPORT TFE_TensorHandle *
TFE_NewTensorHandleFromDeviceMemory(TFE_Context *context, const char *device_name, TF_DataType type,
                                    const int64_t *dims, int rank, void *data, size_t length,
                                    void (*deallocator)(void *data, size_t length, void *arg),
                                    void *deallocator_arg, TF_Status *status);
// The elements, for as long as the handle lasts. Those of an op's result are only for reading.
TF_CAPI_EXPORT void *TFE_TensorHandleDevicePointer(TFE_TensorHandle *handle, TF_Status *status);
TF_CAPI_EXPORT size_t TFE_TensorHandleDeviceMemorySize(TFE_TensorHandle *handle, TF_Status *status);
TF_CAPI_EXPORT const char *TFE_TensorHandleDeviceType(TFE_TensorHandle *handle, TF_Status *status);
TF_CAPI_EXPORT int TFE_TensorHandleDeviceID(TFE_TensorHandle *handle, TF_Status *status);
// Always TF_OK, since an op that fails gives no handle.
TF_CAPI_EXPORT void TFE_TensorHandleGetStatus(TFE_TensorHandle *handle, TF_Status *status);

// ---- Attributes ----

typedef struct TFE_OpAttrs TFE_OpAttrs;

// They last as long as the op.
TF_CAPI_EXPORT const TFE_OpAttrs *TFE_OpGetAttrs(const TFE_Op *op);
// Sets those that `op` does not have yet.
TF_CAPI_EXPORT void TFE_OpAddAttrs(TFE_Op *op, const TFE_OpAttrs *attrs);
// Fills an empty buffer with a serialized NameAttrList.
TF_CAPI_EXPORT void TFE_OpAttrsSerialize(const TFE_OpAttrs *attrs, TF_Buffer *buffer,
                                         TF_Status *status);

// ---- Accepted, with no effect ----

TF_CAPI_EXPORT void TFE_ContextOptionsSetTfrt(TFE_ContextOptions *options, bool enable);
TF_CAPI_EXPORT void TFE_ContextSetSoftDevicePlacement(TFE_Context *context, unsigned char enable,
                                                      TF_Status *status);
TF_CAPI_EXPORT void TFE_ContextSetLogDevicePlacement(TFE_Context *context, unsigned char enable,
                                                     TF_Status *status);
TF_CAPI_EXPORT void TFE_ContextSetRunEagerOpAsFunction(TFE_Context *context, unsigned char enable,
                                                       TF_Status *status);
TF_CAPI_EXPORT void TFE_ContextSetJitCompileRewrite(TFE_Context *context, unsigned char enable,
                                                    TF_Status *status);
TF_CAPI_EXPORT void TFE_ContextEnableGraphCollection(TFE_Context *context);
TF_CAPI_EXPORT void TFE_ContextDisableGraphCollection(TFE_Context *context);

// ---- Not implemented: see tensorflow/c/c_api.h ----

// These two have the size of TensorFlow's, since they are passed by value.
typedef struct TFE_CustomDevice {
    int version;
    void (*methods[6])(void);
} TFE_CustomDevice;

typedef struct TFE_CustomDeviceTensorHandleMethods {
    int version;
    void (*methods[4])(void);
} TFE_CustomDeviceTensorHandleMethods;

TF_CAPI_EXPORT void TFE_RegisterCustomDevice(TFE_Context *context, TFE_CustomDevice device,
                                             const char *device_name, void *info,
                                             TF_Status *status);
TF_CAPI_EXPORT TFE_TensorHandle *
TFE_NewCustomDeviceTensorHandle(TFE_Context *context, const char *device_name, TF_DataType type,
                                void *data, TFE_CustomDeviceTensorHandleMethods methods,
                                TF_Status *status);
TF_CAPI_EXPORT TFE_TensorHandle *TFE_CreatePackedTensorHandle(TFE_Context *context,
                                                              TFE_TensorHandle **handles,
                                                              int *count, TF_Status *status);
TF_CAPI_EXPORT void TFE_SetLogicalCpuDevices(TFE_Context *context, int count, const char *prefix,
                                             TF_Status *status);
TF_CAPI_EXPORT bool TFE_IsCustomDevice(TFE_Context *context, const char *device_name);
TF_CAPI_EXPORT void TFE_ContextUpdateServerDef(TFE_Context *context, int keep_alive_secs,
                                               const void *proto, size_t length, TF_Status *status);
TF_CAPI_EXPORT void TFE_ContextUpdateServerDefWithTimeout(TFE_Context *context, int keep_alive_secs,
                                                          const void *proto, size_t length,
                                                          int64_t timeout_ms, TF_Status *status);
TF_CAPI_EXPORT void TFE_ContextSetServerDefWithTimeout(TFE_Context *context, int keep_alive_secs,
                                                       const void *proto, size_t length,
                                                       int64_t timeout_ms, TF_Status *status,
                                                       bool clears);
TF_CAPI_EXPORT void TFE_ContextSetServerDefWithTimeoutAndRetries(TFE_Context *context,
                                                                 int keep_alive_secs,
                                                                 const void *proto, size_t length,
                                                                 int64_t timeout_ms, int retries,
                                                                 TF_Status *status, bool clears);
TF_CAPI_EXPORT void TFE_InitializeLocalOnlyContext(TFE_Context *context, int keep_alive_secs,
                                                   const void *proto, size_t length,
                                                   TF_Status *status);
TF_CAPI_EXPORT bool TFE_ContextCheckAlive(TFE_Context *context, const char *worker,
                                          TF_Status *status);
TF_CAPI_EXPORT void TFE_InsertConfigKeyValue(TFE_Context *context, const char *key,
                                             const char *value, TF_Status *status);
TF_CAPI_EXPORT void TFE_GetConfigKeyValue(TFE_Context *context, const char *key, int64_t timeout_ms,
                                          TF_Buffer *value, TF_Status *status);
TF_CAPI_EXPORT void TFE_DeleteConfigKeyValue(TFE_Context *context, const char *key,
                                             TF_Status *status);
TF_CAPI_EXPORT void TFE_ReportErrorToCluster(TFE_Context *context, int code, const char *message,
                                             TF_Status *status);
TF_CAPI_EXPORT void TFE_GetTaskStates(TFE_Context *context, const TF_Buffer *tasks, void *states,
                                      TF_Status *status);
TF_CAPI_EXPORT void TFE_WaitAtBarrier(TFE_Context *context, const char *barrier, int64_t timeout_ms,
                                      TF_Status *status);
TF_CAPI_EXPORT uint64_t TFE_GetContextId(TFE_Context *context);
TF_CAPI_EXPORT void TFE_GetExecutedOpNames(TFE_Context *context, TF_Buffer *buffer,
                                           TF_Status *status);
TF_CAPI_EXPORT void TFE_ContextGetGraphDebugInfo(TFE_Context *context, const char *function_name,
                                                 TF_Buffer *buffer, TF_Status *status);

#ifdef __cplusplus
}
#endif
