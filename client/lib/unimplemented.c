// What has no meaning outside TensorFlow's own runtime. It is exported so that programs link, and
// docs/compatibility.md lists it.
#include "status.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_experimental.h"
#include "tensorflow/c/kernels.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter): TensorFlow's signatures

static const char no_cluster[] = "tfd runs on this machine only, and joins no cluster";
static const char no_devices[] = "tfd computes on the CPU, and takes no other device";
static const char no_file_systems[] = "tfd reads and writes local files only";
static const char no_queues[] = "tfd has no queues";
static const char no_records[] =
    "tfd keeps no record of where ops were written, or of which have run";
static const char no_cxx[] = "it passes an object of TensorFlow's C++ classes, which tfd lacks";

static void *refuse(TF_Status *status, const char *function, const char *reason) {
    status_format(status, TF_UNIMPLEMENTED, "%s is not implemented: %s", function, reason);
    return NULL;
}

// Servers and clusters

TF_Server *TF_NewServer(const void *proto, size_t length, TF_Status *status) {
    return refuse(status, __func__, no_cluster);
}

void TF_ServerStart(TF_Server *server, TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TF_ServerStop(TF_Server *server, TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TF_ServerJoin(TF_Server *server, TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

const char *TF_ServerTarget(TF_Server *server) {
    return "";
}

void TF_DeleteServer(TF_Server *server) {
}

int TF_PickUnusedPortOrDie(void) {
    return -1;
}

void TFE_ContextSetServerDef(TFE_Context *context, int keep_alive_secs, const void *proto,
                             size_t length, TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TFE_ContextUpdateServerDef(TFE_Context *context, int keep_alive_secs, const void *proto,
                                size_t length, TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TFE_ContextUpdateServerDefWithTimeout(TFE_Context *context, int keep_alive_secs,
                                           const void *proto, size_t length, int64_t timeout_ms,
                                           TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TFE_ContextSetServerDefWithTimeout(TFE_Context *context, int keep_alive_secs,
                                        const void *proto, size_t length, int64_t timeout_ms,
                                        TF_Status *status, bool clears) {
    refuse(status, __func__, no_cluster);
}

void TFE_ContextSetServerDefWithTimeoutAndRetries(TFE_Context *context, int keep_alive_secs,
                                                  const void *proto, size_t length,
                                                  int64_t timeout_ms, int retries,
                                                  TF_Status *status, bool clears) {
    refuse(status, __func__, no_cluster);
}

void TFE_InitializeLocalOnlyContext(TFE_Context *context, int keep_alive_secs, const void *proto,
                                    size_t length, TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

bool TFE_ContextCheckAlive(TFE_Context *context, const char *worker, TF_Status *status) {
    return refuse(status, __func__, no_cluster);
}

void TFE_InsertConfigKeyValue(TFE_Context *context, const char *key, const char *value,
                              TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TFE_GetConfigKeyValue(TFE_Context *context, const char *key, int64_t timeout_ms,
                           TF_Buffer *value, TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TFE_DeleteConfigKeyValue(TFE_Context *context, const char *key, TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TFE_ReportErrorToCluster(TFE_Context *context, int code, const char *message,
                              TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TFE_GetTaskStates(TFE_Context *context, const TF_Buffer *tasks, void *states,
                       TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TFE_WaitAtBarrier(TFE_Context *context, const char *barrier, int64_t timeout_ms,
                       TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

TF_Buffer *TFE_GetServerDef(const char *text, TF_Status *status) {
    return refuse(status, __func__, no_cluster);
}

void TFE_EnableCollectiveOps(TFE_Context *context, const void *proto, size_t length,
                             TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TFE_AbortCollectiveOps(TFE_Context *context, TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TFE_CollectiveOpsCheckPeerHealth(TFE_Context *context, const char *task, int64_t timeout_ms,
                                      TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

uint64_t TFE_GetContextId(TFE_Context *context) {
    return 0;
}

// Devices and file systems

void TFE_RegisterCustomDevice(TFE_Context *context, TFE_CustomDevice device,
                              const char *device_name, void *info, TF_Status *status) {
    refuse(status, __func__, no_devices);
}

TFE_TensorHandle *TFE_NewCustomDeviceTensorHandle(TFE_Context *context, const char *device_name,
                                                  TF_DataType type, void *data,
                                                  TFE_CustomDeviceTensorHandleMethods methods,
                                                  TF_Status *status) {
    return refuse(status, __func__, no_devices);
}

TFE_TensorHandle *TFE_CreatePackedTensorHandle(TFE_Context *context, TFE_TensorHandle **handles,
                                               int *count, TF_Status *status) {
    return refuse(status, __func__, no_devices);
}

void TFE_SetLogicalCpuDevices(TFE_Context *context, int count, const char *prefix,
                              TF_Status *status) {
    refuse(status, __func__, no_devices);
}

bool TFE_IsCustomDevice(TFE_Context *context, const char *device_name) {
    return false;
}

TF_Library *TF_LoadPluggableDeviceLibrary(const char *filename, TF_Status *status) {
    return refuse(status, __func__, no_devices);
}

void TF_DeletePluggableDeviceLibraryHandle(TF_Library *library) {
}

void TF_RegisterFilesystemPlugin(const char *filename, TF_Status *status) {
    refuse(status, __func__, no_file_systems);
}

// TensorFlow's own objects

TF_ImportGraphDefResults *
TF_GraphImportGraphDefWithResultsNoSerialization(TF_Graph *graph, const TF_Buffer *graph_def,
                                                 const TF_ImportGraphDefOptions *options,
                                                 TF_Status *status) {
    return refuse(status, __func__, no_cxx);
}

TF_Tensor *TF_DequeueNamedTensor(TF_Session *session, int queue, TF_Status *status) {
    return refuse(status, __func__, no_queues);
}

void TF_EnqueueNamedTensor(TF_Session *session, int queue, TF_Tensor *tensor, TF_Status *status) {
    refuse(status, __func__, no_queues);
}

void TFE_GetExecutedOpNames(TFE_Context *context, TF_Buffer *buffer, TF_Status *status) {
    refuse(status, __func__, no_records);
}

void TFE_ContextGetGraphDebugInfo(TFE_Context *context, const char *function_name,
                                  TF_Buffer *buffer, TF_Status *status) {
    refuse(status, __func__, no_records);
}

void TF_GetSerializedResourceHandleProto(TF_OpKernelContext *context, int index, TF_Buffer *handle,
                                         TF_Status *status) {
    refuse(status, __func__, "a resource cannot be the input of a program's kernel");
}

TF_RendezvousThunk TF_GetRendezvous(TF_OpKernelContext *context) {
    return (TF_RendezvousThunk){0};
}

uint64_t TF_GetFrameId(TF_OpKernelContext *context) {
    return 0;
}

int64_t TF_GetIterId(TF_OpKernelContext *context) {
    return 0;
}

// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)
