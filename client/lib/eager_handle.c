#include "eager_handle.h"

#include <errno.h>

#include "base/util.h"
#include "client.h"
#include "devices.h"
#include "fields.h"
#include "tensor.h"
#include "values.h"

struct TFE_TensorDebugInfo {
    int rank;
    int64_t dims[];
};

static TFE_TensorHandle *handle_new(TF_DataType type, size_t max_rank) {
    TFE_TensorHandle *handle = malloc(sizeof *handle + max_rank * sizeof *handle->dims);
    if (handle)
        *handle = (TFE_TensorHandle){.refs = 1, .type = type};
    return handle;
}

// Takes over `tensor`, which may be NULL, even on failure.
static TFE_TensorHandle *handle_from_tensor(TF_Tensor *tensor) {
    TFE_TensorHandle *handle = tensor ? handle_new(tensor->type, (size_t)tensor->rank) : NULL;
    if (!handle) {
        TF_DeleteTensor(tensor);
        return NULL;
    }
    handle->tensor = tensor;
    handle->rank = tensor->rank;
    memcpy(handle->dims, tensor->dims, (size_t)tensor->rank * sizeof *handle->dims);
    return handle;
}

static int read_whole(Wire message, TFE_TensorHandle **ret) {
    TF_Tensor *tensor = NULL;
    int error = value_read(message, NULL, &(size_t){0}, &tensor);
    if (error) {
        TF_DeleteTensor(tensor);
        return error;
    }
    *ret = handle_from_tensor(tensor);
    return *ret ? 0 : -ENOMEM;
}

int handle_read(Wire operand, TFE_Context *context, uint64_t context_id, TFE_TensorHandle **ret) {
    Wire message = find_bytes(operand, tfd_Operand_tensor_tag);
    uint64_t value = find_number(operand, tfd_Operand_value_tag);
    if (!value)
        return read_whole(message, ret);
    Wire dims = find_bytes(message, tfd_Tensor_dims_tag);
    TFE_TensorHandle *handle =
        handle_new((TF_DataType)find_number(message, tfd_Tensor_dtype_tag), dims.size);
    if (!handle) {
        context_drop(context, context_id, value, 0);
        return -ENOMEM;
    }
    for (uint64_t dim; wire_varint(&dims, &dim);)
        handle->dims[handle->rank++] = (int64_t)dim;
    handle->context = context_ref(context);
    handle->context_id = context_id;
    handle->value = value;
    *ret = handle;
    return 0;
}

TFE_TensorHandle *handle_ref(TFE_TensorHandle *handle) {
    handle->refs++;
    return handle;
}

TFE_TensorHandle *TFE_NewTensorHandle(const TF_Tensor *tensor, TF_Status *status) {
    status_reset(status);
    if (!tensor) {
        status_format(status, TF_INVALID_ARGUMENT, "the tensor is NULL");
        return NULL;
    }
    TFE_TensorHandle *handle = handle_from_tensor(tensor_alias(tensor));
    if (!handle)
        fail_no_memory(status);
    return handle;
}

static size_t element_count(const TFE_TensorHandle *handle) {
    size_t count = 1;
    for (int i = 0; i < handle->rank; i++)
        count *= (size_t)handle->dims[i];
    return count;
}

// 0 for the types whose size the library is not told.
static size_t byte_size(const TFE_TensorHandle *handle) {
    return element_count(handle) * TF_DataTypeSize(handle->type);
}

void TFE_DeleteTensorHandle(TFE_TensorHandle *handle) {
    if (!handle || --handle->refs > 0)
        return;
    if (handle->context)
        context_drop(handle->context, handle->context_id, handle->value, byte_size(handle));
    context_release(&handle->context);
    TF_DeleteTensor(handle->tensor);
    TF_DeleteTensor(handle->copy);
    free(handle);
}

bool handle_begin(const TFE_TensorHandle *handle, TF_Status *status) {
    status_reset(status);
    return handle || FAIL(status, TF_INVALID_ARGUMENT, "Invalid handle");
}

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle *handle) {
    return handle ? handle->type : (TF_DataType)0;
}

int TFE_TensorHandleNumDims(TFE_TensorHandle *handle, TF_Status *status) {
    return handle_begin(handle, status) ? handle->rank : -1;
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle *handle, TF_Status *status) {
    return handle_begin(handle, status) ? (int64_t)element_count(handle) : -1;
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle *handle, int dim_index, TF_Status *status) {
    if (!handle_begin(handle, status))
        return -1;
    if (dim_index >= 0 && dim_index < handle->rank)
        return handle->dims[dim_index];
    status_format(status, TF_INVALID_ARGUMENT, "a tensor of rank %d has no dimension %d",
                  handle->rank, dim_index);
    return -1;
}

const char *TFE_TensorHandleDeviceName(TFE_TensorHandle *handle, TF_Status *status) {
    return handle_begin(handle, status) ? CPU_DEVICE : NULL;
}

const char *TFE_TensorHandleBackingDeviceName(TFE_TensorHandle *handle, TF_Status *status) {
    return TFE_TensorHandleDeviceName(handle, status);
}

TFE_TensorHandle *TFE_TensorHandleCopySharingTensor(TFE_TensorHandle *handle, TF_Status *status) {
    return handle_begin(handle, status) ? handle_ref(handle) : NULL;
}

TFE_TensorHandle *TFE_TensorHandleCopyToDevice(TFE_TensorHandle *handle, TFE_Context *context,
                                               const char *device_name, TF_Status *status) {
    (void)context;
    return handle_begin(handle, status) && device_check_exists(device_name, status)
               ? handle_ref(handle)
               : NULL;
}

bool handle_check_alive(const TFE_TensorHandle *handle, const Connection *connection,
                        TF_Status *status) {
    return handle->tensor || connection_owns(connection, handle->context_id) ||
           FAIL(status, TF_DATA_LOSS,
                "the handle's value did not survive the daemon's restart or the fork; compute it "
                "again");
}

static void write_read_value(Writer *writer, const TFE_TensorHandle *handle, const Region *region) {
    size_t opened = write_open(writer, tfd_Request_read_value_tag);
    write_number(writer, tfd_ReadValue_context_tag, handle->context_id);
    write_number(writer, tfd_ReadValue_value_tag, handle->value);
    if (region)
        span_write(writer, tfd_ReadValue_room_tag, region, 0, region->mapping.size);
    write_close(writer, opened);
}

static TF_Tensor *fetch(const TFE_TensorHandle *handle, TF_Status *status) {
    CLEANUP(client_release) Connection *connection = client_connect(status);
    if (!connection || !handle_check_alive(handle, connection, status))
        return NULL;
    CLEANUP(call_done) Call call = {.connection = connection};
    PooledLane *lane = lanes_borrow(&call);
    const Region *region = lane ? lanes_room(lane, connection, byte_size(handle)) : NULL;
    write_read_value(&call.request, handle, region);
    size_t room_wanted = 0;
    TF_Tensor *tensor = call_perform(&call, -1, status)
                            ? value_from_reply(&call, region, &room_wanted, status)
                            : NULL;
    if (lane)
        lanes_return(lane, &call, room_wanted);
    return tensor;
}

TF_Tensor *TFE_TensorHandleResolve(TFE_TensorHandle *handle, TF_Status *status) {
    if (!handle_begin(handle, status))
        return NULL;
    if (!handle->tensor)
        return fetch(handle, status);
    TF_Tensor *tensor = tensor_alias(handle->tensor);
    if (!tensor)
        fail_no_memory(status);
    return tensor;
}

TFE_TensorDebugInfo *TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle *handle, TF_Status *status) {
    if (!handle_begin(handle, status))
        return NULL;
    size_t dims_size = (size_t)handle->rank * sizeof *handle->dims;
    TFE_TensorDebugInfo *info = malloc(sizeof *info + dims_size);
    if (!info) {
        fail_no_memory(status);
        return NULL;
    }
    info->rank = handle->rank;
    memcpy(info->dims, handle->dims, dims_size);
    return info;
}

void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo *info) {
    free(info);
}

int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo *info) {
    return info ? info->rank : -1;
}

int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo *info, int dim_index) {
    return info && dim_index >= 0 && dim_index < info->rank ? info->dims[dim_index] : -1;
}
