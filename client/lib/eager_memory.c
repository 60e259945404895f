// Making handles from memory, and getting at theirs. The one device's memory is the host's.
#include "base/util.h"
#include "devices.h"
#include "eager_handle.h"
#include "tensor.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_experimental.h"

static TFE_TensorHandle *handle_taking(TF_Tensor *tensor, TF_Status *status) {
    TFE_TensorHandle *handle = tensor ? TFE_NewTensorHandle(tensor, status) : NULL;
    TF_DeleteTensor(tensor);
    return handle;
}

TF_Tensor *TFE_AllocateHostTensor(TFE_Context *context, TF_DataType type, const int64_t *dims,
                                  int rank, TF_Status *status) {
    size_t size = 0;
    if (!context_begin(context, status) || !tensor_measure(type, dims, rank, &size, status))
        return NULL;
    TF_Tensor *tensor = TF_AllocateTensor(type, dims, rank, size);
    if (!tensor)
        fail_no_memory(status);
    return tensor;
}

TFE_TensorHandle *TFE_NewTensorHandleFromTensor(TFE_Context *context, TF_Tensor *tensor,
                                                TF_Status *status) {
    return context_begin(context, status) ? TFE_NewTensorHandle(tensor, status) : NULL;
}

static bool check_memory(TF_DataType type, const int64_t *dims, int rank, const void *data,
                         size_t length, TF_Status *status) {
    size_t size = 0;
    if (!tensor_measure(type, dims, rank, &size, status))
        return false;
    return (length >= size && (data || length == 0)) ||
           FAIL(status, TF_INVALID_ARGUMENT, "the data is NULL, or shorter than %zu bytes", size);
}

TFE_TensorHandle *TFE_NewTensorHandleFromScalar(TF_DataType type, void *data, size_t length,
                                                TF_Status *status) {
    status_reset(status);
    if (!check_memory(type, NULL, 0, data, length, status))
        return NULL;
    TF_Tensor *tensor = TF_AllocateTensor(type, NULL, 0, length);
    if (!tensor)
        fail_no_memory(status);
    else if (type == TF_STRING)
        TF_TString_Assign(TF_TensorData(tensor), data);
    else
        memcpy(TF_TensorData(tensor), data, length);
    return handle_taking(tensor, status);
}

TFE_TensorHandle *
TFE_NewTensorHandleFromDeviceMemory(TFE_Context *context, const char *device_name, TF_DataType type,
                                    const int64_t *dims, int rank, void *data, size_t length,
                                    void (*deallocator)(void *data, size_t length, void *arg),
                                    void *deallocator_arg, TF_Status *status) {
    if (!context_begin(context, status) || !device_check_exists(device_name, status) ||
        !check_memory(type, dims, rank, data, length, status)) {
        if (deallocator)
            deallocator(data, length, deallocator_arg);
        return NULL;
    }
    TF_Tensor *tensor =
        tensor_wrap(type, dims, rank, data, length, true, deallocator, deallocator_arg);
    if (!tensor)
        fail_no_memory(status);
    return handle_taking(tensor, status);
}

// A value that is in the daemon is fetched once, and the handle keeps that copy.
static const TF_Tensor *local_tensor(TFE_TensorHandle *handle, TF_Status *status) {
    if (!handle_begin(handle, status))
        return NULL;
    if (handle->tensor)
        return handle->tensor;
    if (!handle->copy) {
        TF_Tensor *none = NULL, *copy = TFE_TensorHandleResolve(handle, status);
        if (!atomic_compare_exchange_strong(&handle->copy, &none, copy))
            TF_DeleteTensor(copy);
    }
    return handle->copy;
}

void *TFE_TensorHandleDevicePointer(TFE_TensorHandle *handle, TF_Status *status) {
    return TF_TensorData(local_tensor(handle, status));
}

size_t TFE_TensorHandleDeviceMemorySize(TFE_TensorHandle *handle, TF_Status *status) {
    int64_t count = TFE_TensorHandleNumElements(handle, status);
    if (count < 0)
        return 0;
    return (size_t)count *
           (handle->type == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(handle->type));
}

const char *TFE_TensorHandleDeviceType(TFE_TensorHandle *handle, TF_Status *status) {
    return handle_begin(handle, status) ? "CPU" : NULL;
}

int TFE_TensorHandleDeviceID(TFE_TensorHandle *handle, TF_Status *status) {
    return handle_begin(handle, status) ? 0 : -1;
}

void TFE_TensorHandleGetStatus(TFE_TensorHandle *handle, TF_Status *status) {
    handle_begin(handle, status);
}
