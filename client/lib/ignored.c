// Settings for parts of TensorFlow's runtime that tfd does not have. None could change a result, so
// each is accepted and has no effect. docs/compatibility.md lists them.
#include "eager_context.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_experimental.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter): TensorFlow's signatures

void TF_RegisterLogListener(void (*listener)(const char *message)) {
}

void TF_EnableXLACompilation(TF_SessionOptions *options, unsigned char enable) {
}

unsigned char TF_SetXlaEnableLazyCompilation(unsigned char enable) {
    return 0;
}

unsigned char TF_SetTfXlaCpuGlobalJit(unsigned char enable) {
    return 0;
}

void TF_SetXlaAutoJitMode(const char *mode) {
}

unsigned char TF_GetXlaAutoJitEnabled(void) {
    return 0;
}

void TF_SetXlaMinClusterSize(int size) {
}

unsigned char TF_GetXlaConstantFoldingDisabled(void) {
    return 0;
}

void TF_SetXlaConstantFoldingDisabled(unsigned char disable) {
}

void TF_InitMain(const char *usage, int *argc, char ***argv) {
}

void TF_AttrBuilderSetType(TF_AttrBuilder *builder, const char *name, TF_DataType value) {
}

void TF_AttrBuilderSetTypeList(TF_AttrBuilder *builder, const char *name, const TF_DataType *values,
                               int count) {
}

void TFE_ContextOptionsSetTfrt(TFE_ContextOptions *options, bool enable) {
}

void TFE_ContextSetSoftDevicePlacement(TFE_Context *context, unsigned char enable,
                                       TF_Status *status) {
    context_begin(context, status);
}

void TFE_ContextSetLogDevicePlacement(TFE_Context *context, unsigned char enable,
                                      TF_Status *status) {
    context_begin(context, status);
}

void TFE_ContextSetRunEagerOpAsFunction(TFE_Context *context, unsigned char enable,
                                        TF_Status *status) {
    context_begin(context, status);
}

void TFE_ContextSetJitCompileRewrite(TFE_Context *context, unsigned char enable,
                                     TF_Status *status) {
    context_begin(context, status);
}

void TFE_ContextEnableGraphCollection(TFE_Context *context) {
}

void TFE_ContextDisableGraphCollection(TFE_Context *context) {
}

void TFE_ContextEnableRunMetadata(TFE_Context *context) {
}

void TFE_ContextDisableRunMetadata(TFE_Context *context) {
}

void TFE_ContextStartStep(TFE_Context *context) {
}

void TFE_ContextEndStep(TFE_Context *context) {
}

// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)
