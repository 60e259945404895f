#include "eager_op.h"

#include "attr_value.h"
#include "base/util.h"
#include "cancellation.h"
#include "devices.h"

bool op_begin(const TFE_Op *op, TF_Status *status) {
    status_reset(status);
    return op || FAIL(status, TF_INVALID_ARGUMENT, "the op is NULL");
}

void op_clear_inputs(TFE_Op *op) {
    while (op->input_count > 0)
        TFE_DeleteTensorHandle(op->inputs[--op->input_count]);
    op->next_parameter = SIZE_MAX;
}

static bool set_device(TFE_Op *op, const char *name, TF_Status *status) {
    char *device = NULL;
    if (name && *name && !(device = device_name_normalize(name, status)))
        return false;
    free(op->device);
    op->device = device;
    op->has_run = false;
    return true;
}

// Takes over `signature`.
static void restart(TFE_Op *op, Signature *signature) {
    op_clear_inputs(op);
    signature_release(&op->signature);
    status_reset(&op->fault);
    cancellation_unref(take_pointer(&op->cancellation));
    op->signature = signature;
    op->next_parameter = 0;
    op->node_def = (Writer){op->node_def.data, 0, op->node_def.capacity};
    if (signature)
        write_bytes(&op->node_def, NODE_OP, signature->name, strlen(signature->name));
}

TFE_Op *TFE_NewOp(TFE_Context *context, const char *name, TF_Status *status) {
    status_reset(status);
    CLEANUP(signature_release) Signature *signature = context_find(context, name, status);
    if (!signature)
        return NULL;
    TFE_Op *op = malloc(sizeof *op);
    if (!op) {
        fail_no_memory(status);
        return NULL;
    }
    *op = (TFE_Op){.context = context_ref(context)};
    restart(op, take_pointer(&signature));
    return op;
}

void TFE_OpReset(TFE_Op *op, const char *name, const char *device_name, TF_Status *status) {
    if (!op_begin(op, status))
        return;
    CLEANUP(signature_release) Signature *signature = context_find(op->context, name, status);
    if (signature && set_device(op, device_name, status))
        restart(op, take_pointer(&signature));
}

void TFE_DeleteOp(TFE_Op *op) {
    if (!op)
        return;
    restart(op, NULL);
    context_release(&op->context);
    writer_done(&op->node_def);
    free(op->device);
    free(op->inputs);
    free(op);
}

const char *TFE_OpGetName(const TFE_Op *op, TF_Status *status) {
    return op_begin(op, status) ? op->signature->name : NULL;
}

TFE_Context *TFE_OpGetContext(const TFE_Op *op, TF_Status *status) {
    return op_begin(op, status) ? op->context : NULL;
}

void TFE_OpSetDevice(TFE_Op *op, const char *device_name, TF_Status *status) {
    if (op_begin(op, status))
        set_device(op, device_name, status);
}

const char *TFE_OpGetDevice(const TFE_Op *op, TF_Status *status) {
    if (!op_begin(op, status))
        return NULL;
    if (op->has_run)
        return CPU_DEVICE;
    return op->device ? op->device : "";
}

void TFE_OpSetCancellationManager(TFE_Op *op, TFE_CancellationManager *manager, TF_Status *status) {
    if (!op_begin(op, status))
        return;
    TFE_CancellationManager *old = op->cancellation;
    op->cancellation = cancellation_ref(manager);
    cancellation_unref(old);
}

// Inputs

static bool append_inputs(TFE_Op *op, TFE_TensorHandle *const *inputs, int count,
                          TF_Status *status) {
    if (count < 0)
        return FAIL(status, TF_INVALID_ARGUMENT, "the number of inputs is negative");
    for (int i = 0; i < count; i++)
        if (!inputs || !inputs[i])
            return FAIL(status, TF_INVALID_ARGUMENT, "input %zu is NULL",
                        op->input_count + (size_t)i);
    size_t total = op->input_count + (size_t)count;
    if (!array_reserve(&op->inputs, &op->input_capacity, align_up(total, 4), sizeof(void *)))
        return fail_no_memory(status);
    for (int i = 0; i < count; i++)
        op->inputs[op->input_count++] = handle_ref(inputs[i]);
    return true;
}

static const Parameter *next_parameter(const TFE_Op *op) {
    const Parameters *declared = &op->signature->inputs;
    return op->next_parameter < declared->count ? &declared->items[op->next_parameter] : NULL;
}

static bool takes_list(const Parameter *parameter) {
    return parameter->number_attr || parameter->type_list_attr;
}

void TFE_OpAddInput(TFE_Op *op, TFE_TensorHandle *input, TF_Status *status) {
    if (!op_begin(op, status) || !append_inputs(op, &input, 1, status))
        return;
    const Parameter *parameter = next_parameter(op);
    // Nothing tells where a list ends that is given one by one.
    if (!parameter || takes_list(parameter)) {
        op->next_parameter = SIZE_MAX;
        return;
    }
    if (parameter->type_attr)
        TFE_OpSetAttrType(op, parameter->type_attr, input->type);
    op->next_parameter++;
}

static void set_type_list(TFE_Op *op, const char *name, TFE_TensorHandle *const *inputs,
                          int count) {
    AUTO_FREE TF_DataType *types = calloc((size_t)count + 1, sizeof *types);
    if (!types) {
        fail_no_memory(&op->fault);
        return;
    }
    for (int i = 0; i < count; i++)
        types[i] = inputs[i]->type;
    TFE_OpSetAttrTypeList(op, name, types, count);
}

void TFE_OpAddInputList(TFE_Op *op, TFE_TensorHandle **inputs, int count, TF_Status *status) {
    if (!op_begin(op, status))
        return;
    const Parameter *parameter = next_parameter(op);
    if (parameter && !takes_list(parameter) && op->signature->function_def.size == 0) {
        status_format(status, TF_INVALID_ARGUMENT, "input '%s' of %s is one tensor, not a list",
                      parameter->name, op->signature->name);
        return;
    }
    if (!append_inputs(op, inputs, count, status))
        return;
    // A function's arguments may come in lists of any length.
    if (!parameter || !takes_list(parameter)) {
        op->next_parameter = SIZE_MAX;
        return;
    }
    if (parameter->number_attr)
        TFE_OpSetAttrInt(op, parameter->number_attr, count);
    if (parameter->type_attr && count > 0)
        TFE_OpSetAttrType(op, parameter->type_attr, inputs[0]->type);
    if (parameter->type_list_attr)
        set_type_list(op, parameter->type_list_attr, inputs, count);
    op->next_parameter++;
}

int TFE_OpGetFlatInputCount(const TFE_Op *op, TF_Status *status) {
    return op_begin(op, status) ? (int)op->input_count : -1;
}

TFE_TensorHandle *TFE_OpGetFlatInput(const TFE_Op *op, int index, TF_Status *status) {
    if (!op_begin(op, status))
        return NULL;
    if (index >= 0 && (size_t)index < op->input_count)
        return op->inputs[index];
    status_format(status, TF_OUT_OF_RANGE, "the op has %zu inputs, and no input %d",
                  op->input_count, index);
    return NULL;
}

// What the op declares

static int parameter_length(const TFE_Op *op, const Parameter *parameter, TF_Status *status) {
    if (!takes_list(parameter))
        return 1;
    const char *name = parameter->number_attr ? parameter->number_attr : parameter->type_list_attr;
    Wire value = op_attr_or_default(op, name);
    if (value.size == 0) {
        status_format(status, TF_NOT_FOUND, "the length of '%s' needs the attribute '%s'",
                      parameter->name, name);
        return -1;
    }
    uint64_t length = parameter->number_attr ? find_number(value, VALUE_INT)
                                             : (uint64_t)attr_value_open(value).count;
    if (length <= INT32_MAX)
        return (int)length;
    status_format(status, TF_INVALID_ARGUMENT, "attribute '%s' is not a length", name);
    return -1;
}

static int named_length(const TFE_Op *op, const Parameters *parameters, const char *kind,
                        const char *name, TF_Status *status) {
    for (size_t i = 0; name && i < parameters->count; i++)
        if (streq(parameters->items[i].name, name))
            return parameter_length(op, &parameters->items[i], status);
    status_format(status, TF_INVALID_ARGUMENT, "%s has no %s named '%s'", op->signature->name, kind,
                  name ? name : "");
    return -1;
}

int TFE_OpGetInputLength(TFE_Op *op, const char *name, TF_Status *status) {
    return op_begin(op, status) ? named_length(op, &op->signature->inputs, "input", name, status)
                                : -1;
}

int TFE_OpGetOutputLength(TFE_Op *op, const char *name, TF_Status *status) {
    return op_begin(op, status) ? named_length(op, &op->signature->outputs, "output", name, status)
                                : -1;
}

static TF_AttrType attr_type(const Signature *signature, const char *name, unsigned char *is_list,
                             TF_Status *status) {
    static const DeclaredAttr call_option = {.type = TF_ATTR_STRING};
    const DeclaredAttr *attr = signature_attr(signature, name);
    if (!attr && signature->function_def.size > 0 &&
        (streq(name, "executor_type") || streq(name, "config_proto")))
        attr = &call_option;
    if (is_list)
        *is_list = attr && attr->is_list;
    if (!attr)
        status_format(status, TF_INVALID_ARGUMENT, "%s has no attribute '%s'", signature->name,
                      name);
    return attr ? attr->type : TF_ATTR_INT;
}

TF_AttrType TFE_OpGetAttrType(TFE_Op *op, const char *name, unsigned char *is_list,
                              TF_Status *status) {
    return op_begin(op, status) ? attr_type(op->signature, name ? name : "", is_list, status)
                                : TF_ATTR_INT;
}

TF_AttrType TFE_OpNameGetAttrType(TFE_Context *context, const char *op_name, const char *name,
                                  unsigned char *is_list, TF_Status *status) {
    status_reset(status);
    CLEANUP(signature_release) Signature *signature = context_find(context, op_name, status);
    return signature ? attr_type(signature, name ? name : "", is_list, status) : TF_ATTR_INT;
}
