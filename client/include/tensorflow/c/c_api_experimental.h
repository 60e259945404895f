// TensorFlow's experimental C API.
#pragma once

#include "tensorflow/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

// The definition in protobuf's text format, for the caller to free(); NULL on failure.
TF_CAPI_EXPORT const char *TF_GraphDebugString(TF_Graph *graph, size_t *length);
TF_CAPI_EXPORT char *TF_FunctionDebugString(TF_Function *function, size_t *length);

// Whether the op's results depend on more than its inputs, or it has effects.
TF_CAPI_EXPORT int TF_OpIsStateful(const char *op_type, TF_Status *status);

// Unless this is turned off, an import refuses a node that is colocated with one that it lacks.
TF_CAPI_EXPORT void
TF_ImportGraphDefOptionsSetValidateColocationConstraints(TF_ImportGraphDefOptions *options,
                                                         unsigned char enable);

// ---- Checkpoints ----

// The tensors in a checkpoint. Any thread may use it.
typedef struct TF_CheckpointReader TF_CheckpointReader;

// `prefix` is the name of the index file without ".index". NULL on failure.
TF_CAPI_EXPORT TF_CheckpointReader *TF_NewCheckpointReader(const char *prefix, TF_Status *status);
TF_CAPI_EXPORT void TF_DeleteCheckpointReader(TF_CheckpointReader *reader);

TF_CAPI_EXPORT int TF_CheckpointReaderSize(TF_CheckpointReader *reader);
// The names are in order, and last as long as the reader. NULL if `index` is out of range.
TF_CAPI_EXPORT const char *TF_CheckpointReaderGetVariable(TF_CheckpointReader *reader, int index);
TF_CAPI_EXPORT int TF_CheckpointReaderHasTensor(TF_CheckpointReader *reader, const char *name);
// These give 0 and -1 if there is no such tensor.
TF_CAPI_EXPORT TF_DataType TF_CheckpointReaderGetVariableDataType(TF_CheckpointReader *reader,
                                                                  const char *name);
TF_CAPI_EXPORT int TF_CheckpointReaderGetVariableNumDims(TF_CheckpointReader *reader,
                                                         const char *name);
TF_CAPI_EXPORT void TF_CheckpointReaderGetVariableShape(TF_CheckpointReader *reader,
                                                        const char *name, int64_t *dims, int rank,
                                                        TF_Status *status);
// Reads the files now, and joins a partitioned variable's slices. The caller deletes the tensor.
TF_CAPI_EXPORT TF_Tensor *TF_CheckpointReaderGetTensor(TF_CheckpointReader *reader,
                                                       const char *name, TF_Status *status);

// ---- Not implemented: see c_api.h ----

TF_CAPI_EXPORT TF_Library *TF_LoadPluggableDeviceLibrary(const char *filename, TF_Status *status);
TF_CAPI_EXPORT void TF_DeletePluggableDeviceLibraryHandle(TF_Library *library);

#ifdef __cplusplus
}
#endif
