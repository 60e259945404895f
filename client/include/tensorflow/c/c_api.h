// TensorFlow's C API for graphs and sessions, served by the tfd daemon.
//
// Graphs and sessions may be used from many threads at once; options and statuses by one at a time.
// Every TF_Delete call accepts NULL, and every TF_New call returns NULL when there is no memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_attrtype.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/c/tf_tstring.h"

#ifdef __cplusplus
extern "C" {
#endif

// The TensorFlow release whose API this library follows, such as "2.19.1".
TF_CAPI_EXPORT const char *TF_Version(void);

// Gives `to` the type, shape and elements of a serialized TensorProto.
TF_CAPI_EXPORT void TF_TensorFromProto(const TF_Buffer *from, TF_Tensor *to, TF_Status *status);

// Graphs

typedef struct TF_Graph TF_Graph;
// One pointer stands for one node for as long as its graph, or a session on that graph, lives.
typedef struct TF_Operation TF_Operation;

typedef struct TF_Input {
    TF_Operation *oper;
    int index;
} TF_Input;

typedef struct TF_Output {
    TF_Operation *oper;
    int index;
} TF_Output;

TF_CAPI_EXPORT TF_Graph *TF_NewGraph(void);
// Sessions on the graph keep working.
TF_CAPI_EXPORT void TF_DeleteGraph(TF_Graph *graph);

// NULL if there is no such operation.
TF_CAPI_EXPORT TF_Operation *TF_GraphOperationByName(TF_Graph *graph, const char *name);
// Walks the operations in the order they were added. Start with `*position` 0; NULL ends the walk.
TF_CAPI_EXPORT TF_Operation *TF_GraphNextOperation(TF_Graph *graph, size_t *position);

// The rank that is known before running, or -1.
TF_CAPI_EXPORT int TF_GraphGetTensorNumDims(TF_Graph *graph, TF_Output output, TF_Status *status);
// `num_dims` must be the rank. A dimension that is not known before running is -1.
TF_CAPI_EXPORT void TF_GraphGetTensorShape(TF_Graph *graph, TF_Output output, int64_t *dims,
                                           int num_dims, TF_Status *status);

// Computes `output` if it follows from constants alone, and says whether it did.
TF_CAPI_EXPORT unsigned char TF_TryEvaluateConstant(TF_Graph *graph, TF_Output output,
                                                    TF_Tensor **result, TF_Status *status);

// Each of these fills an empty buffer with a serialized message.
TF_CAPI_EXPORT void TF_GraphToGraphDef(TF_Graph *graph, TF_Buffer *graph_def, TF_Status *status);
TF_CAPI_EXPORT void TF_GraphVersions(TF_Graph *graph, TF_Buffer *version_def, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationToNodeDef(TF_Operation *oper, TF_Buffer *node_def,
                                          TF_Status *status);
// Of an op, or of one of the graph's functions.
TF_CAPI_EXPORT void TF_GraphGetOpDef(TF_Graph *graph, const char *op_name, TF_Buffer *op_def,
                                     TF_Status *status);

// Building. A description copies what it is given, and keeps any mistake for TF_FinishOperation.

typedef struct TF_OperationDescription TF_OperationDescription;

TF_CAPI_EXPORT TF_OperationDescription *TF_NewOperation(TF_Graph *graph, const char *op_type,
                                                        const char *name);
// Checks types, infers shapes and adds the operation, or returns NULL. Frees the description.
TF_CAPI_EXPORT TF_Operation *TF_FinishOperation(TF_OperationDescription *description,
                                                TF_Status *status);
// The same two calls: no caller can hold a graph's lock here.
TF_CAPI_EXPORT TF_OperationDescription *TF_NewOperationLocked(TF_Graph *graph, const char *op_type,
                                                              const char *name);
TF_CAPI_EXPORT TF_Operation *TF_FinishOperationLocked(TF_OperationDescription *description,
                                                      TF_Status *status);

TF_CAPI_EXPORT void TF_SetDevice(TF_OperationDescription *description, const char *device);
// Call one of these two for each input that the op declares, in order.
TF_CAPI_EXPORT void TF_AddInput(TF_OperationDescription *description, TF_Output input);
TF_CAPI_EXPORT void TF_AddInputList(TF_OperationDescription *description, const TF_Output *inputs,
                                    int count);
TF_CAPI_EXPORT void TF_AddControlInput(TF_OperationDescription *description, TF_Operation *input);
// Names `oper` in the attribute "_class".
TF_CAPI_EXPORT void TF_ColocateWith(TF_OperationDescription *description, TF_Operation *oper);

// An attribute that has a default, or that follows from the inputs, need not be set.
TF_CAPI_EXPORT void TF_SetAttrString(TF_OperationDescription *description, const char *name,
                                     const void *value, size_t length);
TF_CAPI_EXPORT void TF_SetAttrStringList(TF_OperationDescription *description, const char *name,
                                         const void *const *values, const size_t *lengths,
                                         int count);
TF_CAPI_EXPORT void TF_SetAttrInt(TF_OperationDescription *description, const char *name,
                                  int64_t value);
TF_CAPI_EXPORT void TF_SetAttrIntList(TF_OperationDescription *description, const char *name,
                                      const int64_t *values, int count);
TF_CAPI_EXPORT void TF_SetAttrFloat(TF_OperationDescription *description, const char *name,
                                    float value);
TF_CAPI_EXPORT void TF_SetAttrFloatList(TF_OperationDescription *description, const char *name,
                                        const float *values, int count);
TF_CAPI_EXPORT void TF_SetAttrBool(TF_OperationDescription *description, const char *name,
                                   unsigned char value);
TF_CAPI_EXPORT void TF_SetAttrBoolList(TF_OperationDescription *description, const char *name,
                                       const unsigned char *values, int count);
TF_CAPI_EXPORT void TF_SetAttrType(TF_OperationDescription *description, const char *name,
                                   TF_DataType value);
TF_CAPI_EXPORT void TF_SetAttrTypeList(TF_OperationDescription *description, const char *name,
                                       const TF_DataType *values, int count);
// For the body of a function: stands for the function's attribute `placeholder`.
TF_CAPI_EXPORT void TF_SetAttrPlaceholder(TF_OperationDescription *description, const char *name,
                                          const char *placeholder);
TF_CAPI_EXPORT void TF_SetAttrFuncName(TF_OperationDescription *description, const char *name,
                                       const char *function, size_t length);
// A rank or a dimension of -1 is unknown.
TF_CAPI_EXPORT void TF_SetAttrShape(TF_OperationDescription *description, const char *name,
                                    const int64_t *dims, int rank);
TF_CAPI_EXPORT void TF_SetAttrShapeList(TF_OperationDescription *description, const char *name,
                                        const int64_t *const *dims, const int *ranks, int count);
TF_CAPI_EXPORT void TF_SetAttrTensorShapeProto(TF_OperationDescription *description,
                                               const char *name, const void *proto, size_t length,
                                               TF_Status *status);
TF_CAPI_EXPORT void TF_SetAttrTensorShapeProtoList(TF_OperationDescription *description,
                                                   const char *name, const void *const *protos,
                                                   const size_t *lengths, int count,
                                                   TF_Status *status);
TF_CAPI_EXPORT void TF_SetAttrTensor(TF_OperationDescription *description, const char *name,
                                     TF_Tensor *value, TF_Status *status);
TF_CAPI_EXPORT void TF_SetAttrTensorList(TF_OperationDescription *description, const char *name,
                                         TF_Tensor *const *values, int count, TF_Status *status);
// From a serialized AttrValue.
TF_CAPI_EXPORT void TF_SetAttrValueProto(TF_OperationDescription *description, const char *name,
                                         const void *proto, size_t length, TF_Status *status);

// Editing. A session never sees an edit to an operation that its graph had when it last ran. Edits
// may leave a cycle or a wrong type, which the session that meets it reports. No other thread may
// be reading the edited operation.

// Makes `source` feed `input`. Its shape must be compatible with that of the present source.
TF_CAPI_EXPORT void TF_UpdateEdge(TF_Graph *graph, TF_Output source, TF_Input input,
                                  TF_Status *status);
// Gives a While one more input. Its attributes must then be set to match.
TF_CAPI_EXPORT void TF_AddWhileInputHack(TF_Graph *graph, TF_Output source, TF_Operation *oper,
                                         TF_Status *status);
TF_CAPI_EXPORT void TF_AddOperationControlInput(TF_Graph *graph, TF_Operation *oper,
                                                TF_Operation *input);
TF_CAPI_EXPORT void TF_RemoveAllControlInputs(TF_Graph *graph, TF_Operation *oper);
// `value` is a serialized AttrValue.
TF_CAPI_EXPORT void TF_SetAttr(TF_Graph *graph, TF_Operation *oper, const char *name,
                               TF_Buffer *value, TF_Status *status);
TF_CAPI_EXPORT void TF_ClearAttr(TF_Graph *graph, TF_Operation *oper, const char *name,
                                 TF_Status *status);
TF_CAPI_EXPORT void TF_SetRequestedDevice(TF_Graph *graph, TF_Operation *oper, const char *device);
// Adds to what is known of the shape, which it must not contradict. -1 is unknown.
TF_CAPI_EXPORT void TF_GraphSetTensorShape(TF_Graph *graph, TF_Output output, const int64_t *dims,
                                           int rank, TF_Status *status);
// A serialized FullTypeDef, which is only exported with the operation.
TF_CAPI_EXPORT void TF_SetFullType(TF_Graph *graph, TF_Operation *oper, const TF_Buffer *full_type);

// What a resource or a variant holds, as a serialized HandleData. Later operations infer their
// shapes from it.
TF_CAPI_EXPORT void TF_SetHandleShapeAndType(TF_Graph *graph, TF_Output output, const void *proto,
                                             size_t length, TF_Status *status);
// For the caller to delete. NULL unless it has been set, or the output is a variable's handle.
TF_CAPI_EXPORT TF_Buffer *TF_GetHandleShapeAndType(TF_Graph *graph, TF_Output output);

// If turned off, a registered op needs no shape function: its shapes are then unknown.
TF_CAPI_EXPORT void TF_SetRequireShapeInferenceFns(TF_Graph *graph, bool require);

// Loops

// Build the condition and the body in their own graphs, from their own inputs, and then set the
// three members that are not const.
typedef struct TF_WhileParams {
    const int ninputs;
    TF_Graph *const cond_graph;
    const TF_Output *const cond_inputs;
    TF_Output cond_output; // a scalar bool
    TF_Graph *const body_graph;
    const TF_Output *const body_inputs;
    TF_Output *const body_outputs; // fill all `ninputs`
    const char *name;              // the scope of the loop's operations
} TF_WhileParams;

// `inputs` are the first values of the loop's variables. Unless it fails, end with one of the next
// two calls, which free the parameters.
TF_CAPI_EXPORT TF_WhileParams TF_NewWhile(TF_Graph *graph, TF_Output *inputs, int count,
                                          TF_Status *status);
// Adds the whole loop or nothing, and gives the variables' last values.
TF_CAPI_EXPORT void TF_FinishWhile(const TF_WhileParams *params, TF_Status *status,
                                   TF_Output *outputs);
TF_CAPI_EXPORT void TF_AbortWhile(const TF_WhileParams *params);

// Gradients

// Adds nodes that compute the gradient of the sum of `y` with respect to each of `x`, and puts them
// in `dy`. `dx` has a weight for each y, or is NULL for ones. An x whose every path stops gradients
// gets a NULL `oper`. On failure the graph is unchanged.
TF_CAPI_EXPORT void TF_AddGradients(TF_Graph *graph, TF_Output *y, int ny, TF_Output *x, int nx,
                                    TF_Output *dx, TF_Status *status, TF_Output *dy);
// The new names begin with `prefix`, which must be unused. NULL stands for the first free one of
// "gradients", "gradients_1", ...
TF_CAPI_EXPORT void TF_AddGradientsWithPrefix(TF_Graph *graph, const char *prefix, TF_Output *y,
                                              int ny, TF_Output *x, int nx, TF_Output *dx,
                                              TF_Status *status, TF_Output *dy);

// Importing

typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;

TF_CAPI_EXPORT TF_ImportGraphDefOptions *TF_NewImportGraphDefOptions(void);
TF_CAPI_EXPORT void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions *options);
// Imported nodes are named "prefix/name". The string is copied.
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions *options,
                                                      const char *prefix);
// The device of imported nodes that name none. The string is copied.
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions *options,
                                                             const char *device);
// Renames a node whose name is taken, instead of failing.
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions *options,
                                                             unsigned char uniquify_names);
// Changes a prefix that is taken, instead of failing.
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions *options,
                                                              unsigned char uniquify_prefix);

// Imported nodes take `target`, which is in the graph, wherever they name "source:index".
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions *options,
                                                            const char *source, int index,
                                                            TF_Output target);
// The same for the control input "^source".
TF_CAPI_EXPORT void
TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions *options,
                                               const char *source, TF_Operation *target);
// Every imported node runs after `oper`.
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions *options,
                                                                 TF_Operation *oper);
// Asks for an output or an operation by its name in the GraphDef. Mappings apply to outputs.
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions *options,
                                                            const char *name, int index);
TF_CAPI_EXPORT int
TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions *options);
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions *options,
                                                               const char *name);
TF_CAPI_EXPORT int
TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions *options);

// Adds the nodes and functions of a serialized GraphDef, or on failure nothing.
TF_CAPI_EXPORT void TF_GraphImportGraphDef(TF_Graph *graph, const TF_Buffer *graph_def,
                                           const TF_ImportGraphDefOptions *options,
                                           TF_Status *status);

// `count` is the number of outputs that the options ask for.
TF_CAPI_EXPORT void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph *graph,
                                                            const TF_Buffer *graph_def,
                                                            const TF_ImportGraphDefOptions *options,
                                                            TF_Output *outputs, int count,
                                                            TF_Status *status);

// The arrays that it gives last as long as it does.
typedef struct TF_ImportGraphDefResults TF_ImportGraphDefResults;

TF_CAPI_EXPORT TF_ImportGraphDefResults *
TF_GraphImportGraphDefWithResults(TF_Graph *graph, const TF_Buffer *graph_def,
                                  const TF_ImportGraphDefOptions *options, TF_Status *status);
TF_CAPI_EXPORT void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults *results);
TF_CAPI_EXPORT void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults *results,
                                                          int *count, TF_Output **outputs);
TF_CAPI_EXPORT void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults *results,
                                                             int *count, TF_Operation ***opers);
// The sources of mappings that no node used and that the GraphDef does not have.
TF_CAPI_EXPORT void
TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults *results, int *count,
                                                   const char ***names, int **indices);

// Operations. The strings live as long as the operation.

TF_CAPI_EXPORT const char *TF_OperationName(TF_Operation *oper);
TF_CAPI_EXPORT const char *TF_OperationOpType(TF_Operation *oper);
TF_CAPI_EXPORT const char *TF_OperationDevice(TF_Operation *oper);

TF_CAPI_EXPORT int TF_OperationNumOutputs(TF_Operation *oper);
// 0 if there is no such output.
TF_CAPI_EXPORT TF_DataType TF_OperationOutputType(TF_Output output);

TF_CAPI_EXPORT int TF_OperationNumInputs(TF_Operation *oper);
// 0 if there is no such input.
TF_CAPI_EXPORT TF_DataType TF_OperationInputType(TF_Input input);
// The output that feeds `input`, or {NULL, -1} if there is no such input.
TF_CAPI_EXPORT TF_Output TF_OperationInput(TF_Input input);
// Writes what feeds each of the first `max_inputs` inputs.
TF_CAPI_EXPORT void TF_OperationAllInputs(TF_Operation *oper, TF_Output *inputs, int max_inputs);

// How many tensors the op's input or output called `name` stands for, or -1.
TF_CAPI_EXPORT int TF_OperationInputListLength(TF_Operation *oper, const char *name,
                                               TF_Status *status);
TF_CAPI_EXPORT int TF_OperationOutputListLength(TF_Operation *oper, const char *name,
                                                TF_Status *status);

// Each call below that takes an array fills as much as fits, and returns the whole count.
TF_CAPI_EXPORT int TF_OperationOutputNumConsumers(TF_Output output);
TF_CAPI_EXPORT int TF_OperationOutputConsumers(TF_Output output, TF_Input *consumers,
                                               int max_consumers);
TF_CAPI_EXPORT int TF_OperationNumControlInputs(TF_Operation *oper);
TF_CAPI_EXPORT int TF_OperationGetControlInputs(TF_Operation *oper, TF_Operation **control_inputs,
                                                int max_control_inputs);
TF_CAPI_EXPORT int TF_OperationNumControlOutputs(TF_Operation *oper);
TF_CAPI_EXPORT int TF_OperationGetControlOutputs(TF_Operation *oper, TF_Operation **control_outputs,
                                                 int max_control_outputs);

// Attributes. A getter writes no more than `max_count` items or `max_length` bytes, and no NUL.

typedef struct TF_AttrMetadata {
    unsigned char is_list;
    int64_t list_size; // -1 if it is no list
    TF_AttrType type;
    // Over all its values: the bytes of strings, or the dimensions of shapes. -1 for other types,
    // for an empty list, and for a single shape of unknown rank.
    int64_t total_size;
} TF_AttrMetadata;

TF_CAPI_EXPORT int TF_OperationGetNumAttrs(TF_Operation *oper);
// -1 if there is no such attribute.
TF_CAPI_EXPORT int TF_OperationGetAttrNameLength(TF_Operation *oper, int index);
TF_CAPI_EXPORT void TF_OperationGetAttrName(TF_Operation *oper, int index, char *name,
                                            TF_Status *status);
TF_CAPI_EXPORT TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation *oper, const char *name,
                                                           TF_Status *status);

TF_CAPI_EXPORT void TF_OperationGetAttrString(TF_Operation *oper, const char *name, void *value,
                                              size_t max_length, TF_Status *status);
// `values` come to point into `storage`.
TF_CAPI_EXPORT void TF_OperationGetAttrStringList(TF_Operation *oper, const char *name,
                                                  void **values, size_t *lengths, int max_count,
                                                  void *storage, size_t storage_size,
                                                  TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrInt(TF_Operation *oper, const char *name, int64_t *value,
                                           TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrIntList(TF_Operation *oper, const char *name,
                                               int64_t *values, int max_count, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrFloat(TF_Operation *oper, const char *name, float *value,
                                             TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrFloatList(TF_Operation *oper, const char *name,
                                                 float *values, int max_count, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrBool(TF_Operation *oper, const char *name,
                                            unsigned char *value, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrBoolList(TF_Operation *oper, const char *name,
                                                unsigned char *values, int max_count,
                                                TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrType(TF_Operation *oper, const char *name,
                                            TF_DataType *value, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrTypeList(TF_Operation *oper, const char *name,
                                                TF_DataType *values, int max_count,
                                                TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrShape(TF_Operation *oper, const char *name, int64_t *dims,
                                             int max_count, TF_Status *status);
// `dims` come to point into `storage`, which has room for `storage_count` dimensions.
TF_CAPI_EXPORT void TF_OperationGetAttrShapeList(TF_Operation *oper, const char *name,
                                                 int64_t **dims, int *ranks, int max_count,
                                                 int64_t *storage, int storage_count,
                                                 TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrTensorShapeProto(TF_Operation *oper, const char *name,
                                                        TF_Buffer *value, TF_Status *status);
// The caller deletes what these three give.
TF_CAPI_EXPORT void TF_OperationGetAttrTensorShapeProtoList(TF_Operation *oper, const char *name,
                                                            TF_Buffer **values, int max_count,
                                                            TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrTensor(TF_Operation *oper, const char *name,
                                              TF_Tensor **value, TF_Status *status);
TF_CAPI_EXPORT void TF_OperationGetAttrTensorList(TF_Operation *oper, const char *name,
                                                  TF_Tensor **values, int max_count,
                                                  TF_Status *status);
// As a serialized AttrValue.
TF_CAPI_EXPORT void TF_OperationGetAttrValueProto(TF_Operation *oper, const char *name,
                                                  TF_Buffer *value, TF_Status *status);

// Functions. Each is a value of its own, which outlives the graph that it came from.

typedef struct TF_Function TF_Function;
typedef struct TF_FunctionOptions TF_FunctionOptions; // there are none

// The body is `opers`, or if `oper_count` is -1 every operation that is not among `inputs`.
// `output_names` and `description` may be NULL. With `append_hash`, the name ends in a digest of
// the definition.
TF_CAPI_EXPORT TF_Function *
TF_GraphToFunction(const TF_Graph *graph, const char *name, unsigned char append_hash,
                   int oper_count, const TF_Operation *const *opers, int input_count,
                   const TF_Output *inputs, int output_count, const TF_Output *outputs,
                   const char *const *output_names, const TF_FunctionOptions *options,
                   const char *description, TF_Status *status);
// `controls` are operations of the body that run in every call. `control_names` may be NULL.
TF_CAPI_EXPORT TF_Function *TF_GraphToFunctionWithControlOutputs(
    const TF_Graph *graph, const char *name, unsigned char append_hash, int oper_count,
    const TF_Operation *const *opers, int input_count, const TF_Output *inputs, int output_count,
    const TF_Output *outputs, const char *const *output_names, int control_count,
    const TF_Operation *const *controls, const char *const *control_names,
    const TF_FunctionOptions *options, const char *description, TF_Status *status);
TF_CAPI_EXPORT TF_Function *TF_FunctionImportFunctionDef(const void *proto, size_t length,
                                                         TF_Status *status);
TF_CAPI_EXPORT void TF_DeleteFunction(TF_Function *function);

TF_CAPI_EXPORT const char *TF_FunctionName(TF_Function *function);
TF_CAPI_EXPORT void TF_FunctionToFunctionDef(TF_Function *function, TF_Buffer *function_def,
                                             TF_Status *status);
// The values are serialized AttrValues.
TF_CAPI_EXPORT void TF_FunctionSetAttrValueProto(TF_Function *function, const char *name,
                                                 const void *proto, size_t length,
                                                 TF_Status *status);
TF_CAPI_EXPORT void TF_FunctionGetAttrValueProto(TF_Function *function, const char *name,
                                                 TF_Buffer *value, TF_Status *status);

// Makes the function's name an op of the graph. `gradient` may be NULL. Copying a function again is
// harmless, and copying another of the same name is an error.
TF_CAPI_EXPORT void TF_GraphCopyFunction(TF_Graph *graph, const TF_Function *function,
                                         const TF_Function *gradient, TF_Status *status);
TF_CAPI_EXPORT int TF_GraphNumFunctions(TF_Graph *graph);
// Returns how many it gave, which the caller deletes.
TF_CAPI_EXPORT int TF_GraphGetFunctions(TF_Graph *graph, TF_Function **functions, int max_count,
                                        TF_Status *status);

// Ops. The caller deletes the buffers, which are NULL on failure.

// A serialized OpList of TensorFlow's ops, whether or not they can run here.
TF_CAPI_EXPORT TF_Buffer *TF_GetAllOpList(void);
// Serialized KernelLists, with one entry for each op that can run.
TF_CAPI_EXPORT TF_Buffer *TF_GetAllRegisteredKernels(TF_Status *status);
TF_CAPI_EXPORT TF_Buffer *TF_GetRegisteredKernelsForOp(const char *name, TF_Status *status);

// How a binding is to present each op of a serialized OpList.
typedef struct TF_ApiDefMap TF_ApiDefMap;

TF_CAPI_EXPORT TF_ApiDefMap *TF_NewApiDefMap(TF_Buffer *op_list, TF_Status *status);
TF_CAPI_EXPORT void TF_DeleteApiDefMap(TF_ApiDefMap *map);
// Applies ApiDefs in protobuf's text format. Not after the first TF_ApiDefMapGet.
TF_CAPI_EXPORT void TF_ApiDefMapPut(TF_ApiDefMap *map, const char *text, size_t length,
                                    TF_Status *status);
// A serialized ApiDef.
TF_CAPI_EXPORT TF_Buffer *TF_ApiDefMapGet(TF_ApiDefMap *map, const char *name, size_t length,
                                          TF_Status *status);

// Sessions

typedef struct TF_SessionOptions TF_SessionOptions;
typedef struct TF_Session TF_Session;

TF_CAPI_EXPORT TF_SessionOptions *TF_NewSessionOptions(void);
TF_CAPI_EXPORT void TF_DeleteSessionOptions(TF_SessionOptions *options);
// Only the empty target, this machine, can make a session.
TF_CAPI_EXPORT void TF_SetTarget(TF_SessionOptions *options, const char *target);
// Copies a serialized ConfigProto.
TF_CAPI_EXPORT void TF_SetConfig(TF_SessionOptions *options, const void *config, size_t length,
                                 TF_Status *status);

// The session also sees nodes that are added to `graph` later. NULL on failure.
TF_CAPI_EXPORT TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *options,
                                         TF_Status *status);
// Imports the meta graph that has exactly these tags into `graph`, which must be empty, and returns
// a session with its variables restored, or NULL. `run_options` is a serialized RunOptions, and
// `meta_graph_def` receives the serialized MetaGraphDef; either may be NULL.
TF_CAPI_EXPORT TF_Session *
TF_LoadSessionFromSavedModel(const TF_SessionOptions *options, const TF_Buffer *run_options,
                             const char *export_dir, const char *const *tags, int tag_count,
                             TF_Graph *graph, TF_Buffer *meta_graph_def, TF_Status *status);

// Feeds `input_values` to `inputs`, runs `targets`, and computes `outputs`. The caller keeps the
// input values and deletes the output values, which are all NULL on failure. `run_options` is a
// serialized RunOptions, and `run_metadata` receives a serialized RunMetadata, with the time of
// each step if the options ask for a trace; either may be NULL.
TF_CAPI_EXPORT void TF_SessionRun(TF_Session *session, const TF_Buffer *run_options,
                                  const TF_Output *inputs, TF_Tensor *const *input_values,
                                  int input_count, const TF_Output *outputs,
                                  TF_Tensor **output_values, int output_count,
                                  const TF_Operation *const *targets, int target_count,
                                  TF_Buffer *run_metadata, TF_Status *status);

// A partial run is one run whose feeds and fetches are spread over several calls. This names them
// all, and gives a handle to pass to TF_DeletePRunHandle.
TF_CAPI_EXPORT void TF_SessionPRunSetup(TF_Session *session, const TF_Output *inputs,
                                        int input_count, const TF_Output *outputs, int output_count,
                                        const TF_Operation *const *targets, int target_count,
                                        const char **handle, TF_Status *status);
// As TF_SessionRun, with feeds and fetches that no earlier call has had. A fetch needs its feeds by
// now. No operation runs twice, and the targets that were set up run as soon as they can. The run
// ends with its last feed and fetch, or when an operation fails.
TF_CAPI_EXPORT void TF_SessionPRun(TF_Session *session, const char *handle, const TF_Output *inputs,
                                   TF_Tensor *const *input_values, int input_count,
                                   const TF_Output *outputs, TF_Tensor **output_values,
                                   int output_count, const TF_Operation *const *targets,
                                   int target_count, TF_Status *status);
// Frees the text. A run that has not ended goes on under any copy of it, until its session ends.
TF_CAPI_EXPORT void TF_DeletePRunHandle(const char *handle);

// Takes in the graph's new operations now, as the next run would.
TF_CAPI_EXPORT void TF_ExtendSession(TF_Session *session, TF_Status *status);

// Runs in progress, and all later ones, end with TF_CANCELLED.
TF_CAPI_EXPORT void TF_CloseSession(TF_Session *session, TF_Status *status);
// No other call on the session may be in progress. It need not have been closed.
TF_CAPI_EXPORT void TF_DeleteSession(TF_Session *session, TF_Status *status);

// Closes every session of this process, whatever `containers` are named.
TF_CAPI_EXPORT void TF_Reset(const TF_SessionOptions *options, const char **containers, int count,
                             TF_Status *status);

// The older calls. Such a session has a graph of its own, whose tensors go by "node" or
// "node:index". In all else they are as the calls above.

typedef struct TF_DeprecatedSession TF_DeprecatedSession;

TF_CAPI_EXPORT TF_DeprecatedSession *TF_NewDeprecatedSession(const TF_SessionOptions *options,
                                                             TF_Status *status);
TF_CAPI_EXPORT void TF_CloseDeprecatedSession(TF_DeprecatedSession *session, TF_Status *status);
TF_CAPI_EXPORT void TF_DeleteDeprecatedSession(TF_DeprecatedSession *session, TF_Status *status);
// Adds the nodes of a serialized GraphDef, which may take inputs from those added before.
TF_CAPI_EXPORT void TF_ExtendGraph(TF_DeprecatedSession *session, const void *proto, size_t length,
                                   TF_Status *status);
TF_CAPI_EXPORT void TF_Run(TF_DeprecatedSession *session, const TF_Buffer *run_options,
                           const char **input_names, TF_Tensor **inputs, int input_count,
                           const char **output_names, TF_Tensor **outputs, int output_count,
                           const char **target_names, int target_count, TF_Buffer *run_metadata,
                           TF_Status *status);
TF_CAPI_EXPORT void TF_PRunSetup(TF_DeprecatedSession *session, const char **input_names,
                                 int input_count, const char **output_names, int output_count,
                                 const char **target_names, int target_count, const char **handle,
                                 TF_Status *status);
TF_CAPI_EXPORT void TF_PRun(TF_DeprecatedSession *session, const char *handle,
                            const char **input_names, TF_Tensor **inputs, int input_count,
                            const char **output_names, TF_Tensor **outputs, int output_count,
                            const char **target_names, int target_count, TF_Status *status);

// ---- Plugins ----

// Borrowed bytes, which need not end in a NUL.
typedef struct TF_StringView {
    const char *data;
    size_t len;
} TF_StringView;

typedef struct TF_Library TF_Library;

// Loads a shared object into this process, for good, to register ops and kernels: see ops.h and
// kernels.h. NOT_FOUND if it cannot be opened, and INVALID_ARGUMENT if a definition is wrong.
TF_CAPI_EXPORT TF_Library *TF_LoadLibrary(const char *library_filename, TF_Status *status);
// A serialized OpList of the plugin's ops, which `library` owns. Empty if no daemon can be reached.
TF_CAPI_EXPORT TF_Buffer TF_GetOpList(TF_Library *library);
TF_CAPI_EXPORT void TF_DeleteLibraryHandle(TF_Library *library);

// ---- Devices ----

// There is one device, the CPU.
typedef struct TF_DeviceList TF_DeviceList;

TF_CAPI_EXPORT TF_DeviceList *TF_SessionListDevices(TF_Session *session, TF_Status *status);
TF_CAPI_EXPORT TF_DeviceList *TF_DeprecatedSessionListDevices(TF_DeprecatedSession *session,
                                                              TF_Status *status);
TF_CAPI_EXPORT void TF_DeleteDeviceList(TF_DeviceList *list);

TF_CAPI_EXPORT int TF_DeviceListCount(const TF_DeviceList *list);
TF_CAPI_EXPORT const char *TF_DeviceListName(const TF_DeviceList *list, int index,
                                             TF_Status *status);
TF_CAPI_EXPORT const char *TF_DeviceListType(const TF_DeviceList *list, int index,
                                             TF_Status *status);
// A nominal figure, which limits nothing.
TF_CAPI_EXPORT int64_t TF_DeviceListMemoryBytes(const TF_DeviceList *list, int index,
                                                TF_Status *status);
// Not 0, and different for each live session or context of this process.
TF_CAPI_EXPORT uint64_t TF_DeviceListIncarnation(const TF_DeviceList *list, int index,
                                                 TF_Status *status);

// The library logs nothing, so the listener is never called.
TF_CAPI_EXPORT void TF_RegisterLogListener(void (*listener)(const char *message));

// ---- Not implemented ----
//
// These let a program link. Each gives TF_UNIMPLEMENTED with the reason, or else does nothing.

typedef struct TF_Server TF_Server;

TF_CAPI_EXPORT TF_Server *TF_NewServer(const void *proto, size_t length, TF_Status *status);
TF_CAPI_EXPORT void TF_ServerStart(TF_Server *server, TF_Status *status);
TF_CAPI_EXPORT void TF_ServerStop(TF_Server *server, TF_Status *status);
TF_CAPI_EXPORT void TF_ServerJoin(TF_Server *server, TF_Status *status);
TF_CAPI_EXPORT const char *TF_ServerTarget(TF_Server *server);
TF_CAPI_EXPORT void TF_DeleteServer(TF_Server *server);
TF_CAPI_EXPORT void TF_RegisterFilesystemPlugin(const char *filename, TF_Status *status);
TF_CAPI_EXPORT TF_ImportGraphDefResults *
TF_GraphImportGraphDefWithResultsNoSerialization(TF_Graph *graph, const TF_Buffer *graph_def,
                                                 const TF_ImportGraphDefOptions *options,
                                                 TF_Status *status);

#ifdef __cplusplus
}
#endif
