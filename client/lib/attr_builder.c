// TF_AttrBuilder: asking whether an op can run on a kind of device.
#include "base/util.h"
#include "custom_ops.h"
#include "fields.h"
#include "tensorflow/c/c_api_experimental.h"

// The daemon's list of kernels has no types, so only the op matters.
struct TF_AttrBuilder {
    char *op;
};

TF_AttrBuilder *TF_NewAttrBuilder(const char *op) {
    TF_AttrBuilder *builder = op ? malloc(sizeof *builder) : NULL;
    if (builder && !(builder->op = strdup(op)))
        free(take_pointer(&builder));
    return builder;
}

void TF_DeleteAttrBuilder(TF_AttrBuilder *builder) {
    if (builder)
        free(builder->op);
    free(builder);
}

void TF_AttrBuilderCheckCanRunOnDevice(TF_AttrBuilder *builder, const char *device_type,
                                       TF_Status *status) {
    if (!builder || !device_type) {
        status_format(status, TF_INVALID_ARGUMENT, "the builder or the device's type is NULL");
        return;
    }
    TF_Buffer *kernels = TF_GetRegisteredKernelsForOp(builder->op, status);
    if (!kernels)
        return;
    bool can_run = kernels->length > 0 || custom_op_find(text_bytes(builder->op));
    TF_DeleteBuffer(kernels);
    if (!can_run || !streq(device_type, "CPU"))
        status_format(status, TF_NOT_FOUND, "%s has no kernel for %s", builder->op, device_type);
}
