// TensorFlow's experimental C API.
#pragma once

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api.h"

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

// Refuses a function that an operation of the graph names.
TF_CAPI_EXPORT void TF_GraphRemoveFunction(TF_Graph *graph, const char *name, TF_Status *status);

// The attribute that gives the length of the op's declared input `index`, which is never freed.
// NOT_FOUND if it has none.
TF_CAPI_EXPORT const char *TF_GetNumberAttrForOpListInput(const char *op_type, int index,
                                                          TF_Status *status);

// A serialized ConfigProto and a serialized RunOptions, for the caller to delete.
TF_CAPI_EXPORT TF_Buffer *TF_CreateConfig(unsigned char enable_xla, unsigned char gpu_memory_grows,
                                          unsigned int cpu_count);
TF_CAPI_EXPORT TF_Buffer *TF_CreateRunOptions(unsigned char enable_trace);

TF_CAPI_EXPORT void TF_MakeInternalErrorStatus(TF_Status *status, const char *message);

// Copies one element.
TF_CAPI_EXPORT TFE_TensorHandle *TFE_NewTensorHandleFromScalar(TF_DataType type, void *data,
                                                               size_t length, TF_Status *status);

// NOT_FOUND unless the op has a kernel for that type of device, such as "CPU".
typedef struct TF_AttrBuilder TF_AttrBuilder;
TF_CAPI_EXPORT TF_AttrBuilder *TF_NewAttrBuilder(const char *op);
TF_CAPI_EXPORT void TF_DeleteAttrBuilder(TF_AttrBuilder *builder);
TF_CAPI_EXPORT void TF_AttrBuilderCheckCanRunOnDevice(TF_AttrBuilder *builder,
                                                      const char *device_type, TF_Status *status);

// ---- Inferring an eager op's shapes ----

typedef struct TF_ShapeAndType {
    int num_dims; // -1 if unknown, as a dimension is
    int64_t *dims;
    TF_DataType dtype;
} TF_ShapeAndType;

typedef struct TF_ShapeAndTypeList {
    int num_items;
    TF_ShapeAndType *items;
} TF_ShapeAndTypeList;

// Its items start as scalars. Setting one that it lacks does nothing.
TF_CAPI_EXPORT TF_ShapeAndTypeList *TF_NewShapeAndTypeList(int count);
TF_CAPI_EXPORT void TF_ShapeAndTypeListSetShape(TF_ShapeAndTypeList *list, int index,
                                                const int64_t *dims, int rank);
TF_CAPI_EXPORT void TF_ShapeAndTypeListSetUnknownShape(TF_ShapeAndTypeList *list, int index);
TF_CAPI_EXPORT void TF_ShapeAndTypeListSetDtype(TF_ShapeAndTypeList *list, int index,
                                                TF_DataType dtype);
TF_CAPI_EXPORT void TF_DeleteShapeAndTypeList(TF_ShapeAndTypeList *list);
// Frees the array too.
TF_CAPI_EXPORT void TF_DeleteShapeAndTypeListArray(TF_ShapeAndTypeList **lists, int count);

// Gives a new list of the shapes of the op's outputs, from its attributes and not its own inputs.
// `input_tensors` may be NULL, or have a value or NULL for each of `input_shapes`. As in
// TensorFlow, the other three lists are not used.
TF_CAPI_EXPORT void TFE_InferShapes(TFE_Op *op, TF_ShapeAndTypeList *input_shapes,
                                    TF_Tensor **input_tensors,
                                    TF_ShapeAndTypeList *input_tensors_as_shapes,
                                    TF_ShapeAndTypeList **input_handle_data,
                                    TF_ShapeAndTypeList **output_shapes,
                                    TF_ShapeAndTypeList ***output_handle_data, TF_Status *status);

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

// ---- Accepted, with no effect ----

TF_CAPI_EXPORT void TF_EnableXLACompilation(TF_SessionOptions *options, unsigned char enable);
TF_CAPI_EXPORT unsigned char TF_SetXlaEnableLazyCompilation(unsigned char enable);
TF_CAPI_EXPORT unsigned char TF_SetTfXlaCpuGlobalJit(unsigned char enable);
TF_CAPI_EXPORT void TF_SetXlaAutoJitMode(const char *mode);
TF_CAPI_EXPORT unsigned char TF_GetXlaAutoJitEnabled(void);
TF_CAPI_EXPORT void TF_SetXlaMinClusterSize(int size);
TF_CAPI_EXPORT unsigned char TF_GetXlaConstantFoldingDisabled(void);
TF_CAPI_EXPORT void TF_SetXlaConstantFoldingDisabled(unsigned char disable);
TF_CAPI_EXPORT void TF_InitMain(const char *usage, int *argc, char ***argv);
TF_CAPI_EXPORT void TF_AttrBuilderSetType(TF_AttrBuilder *builder, const char *name,
                                          TF_DataType value);
TF_CAPI_EXPORT void TF_AttrBuilderSetTypeList(TF_AttrBuilder *builder, const char *name,
                                              const TF_DataType *values, int count);

// ---- Not implemented: see c_api.h ----

TF_CAPI_EXPORT TF_Buffer *TFE_GetServerDef(const char *text, TF_Status *status);
TF_CAPI_EXPORT void TFE_EnableCollectiveOps(TFE_Context *context, const void *proto, size_t length,
                                            TF_Status *status);
TF_CAPI_EXPORT void TFE_AbortCollectiveOps(TFE_Context *context, TF_Status *status);
TF_CAPI_EXPORT void TFE_CollectiveOpsCheckPeerHealth(TFE_Context *context, const char *task,
                                                     int64_t timeout_ms, TF_Status *status);
TF_CAPI_EXPORT TF_Tensor *TF_DequeueNamedTensor(TF_Session *session, int queue, TF_Status *status);
TF_CAPI_EXPORT void TF_EnqueueNamedTensor(TF_Session *session, int queue, TF_Tensor *tensor,
                                          TF_Status *status);
TF_CAPI_EXPORT int TF_PickUnusedPortOrDie(void);
TF_CAPI_EXPORT TF_Library *TF_LoadPluggableDeviceLibrary(const char *filename, TF_Status *status);
TF_CAPI_EXPORT void TF_DeletePluggableDeviceLibraryHandle(TF_Library *library);

#ifdef __cplusplus
}
#endif
