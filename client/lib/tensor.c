#include "tensor.h"

#include "base/util.h"
#include "status.h"
#include "tensorflow/c/tf_tstring.h"

enum {
    ALIGNMENT = 64
};

static const uint8_t type_sizes[] = {
    [TF_FLOAT] = 4,
    [TF_DOUBLE] = 8,
    [TF_INT32] = 4,
    [TF_UINT8] = 1,
    [TF_INT16] = 2,
    [TF_INT8] = 1,
    [TF_COMPLEX64] = 8,
    [TF_INT64] = 8,
    [TF_BOOL] = 1,
    [TF_QINT8] = 1,
    [TF_QUINT8] = 1,
    [TF_QINT32] = 4,
    [TF_BFLOAT16] = 2,
    [TF_QINT16] = 2,
    [TF_QUINT16] = 2,
    [TF_UINT16] = 2,
    [TF_COMPLEX128] = 16,
    [TF_HALF] = 2,
    [TF_UINT32] = 4,
    [TF_UINT64] = 8,
    [TF_FLOAT8_E5M2] = 1,
    [TF_FLOAT8_E4M3FN] = 1,
    [TF_FLOAT8_E4M3FNUZ] = 1,
    [TF_FLOAT8_E4M3B11FNUZ] = 1,
    [TF_FLOAT8_E5M2FNUZ] = 1,
    [TF_INT4] = 1,
    [TF_UINT4] = 1,
};

size_t TF_DataTypeSize(TF_DataType type) {
    return (size_t)type < COUNT_OF(type_sizes) ? type_sizes[type] : 0;
}

size_t TF_TensorDefaultAlignment(void) {
    return ALIGNMENT;
}

// -1 if the shape is not valid.
static int64_t count_elements(const int64_t *dims, int rank) {
    if (rank < 0 || (rank > 0 && !dims))
        return -1;
    int64_t count = 1;
    for (int i = 0; i < rank; i++)
        if (dims[i] < 0 || __builtin_mul_overflow(count, dims[i], &count))
            return -1;
    return count;
}

// -1 if `count` is, or on overflow.
static int64_t count_bytes(TF_DataType type, int64_t count) {
    int64_t size;
    return count < 0 || __builtin_mul_overflow(count, TF_DataTypeSize(type), &size) ? -1 : size;
}

bool tensor_measure(TF_DataType type, const int64_t *dims, int rank, size_t *ret_size,
                    TF_Status *status) {
    size_t size = type == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(type);
    if (size == 0)
        return FAIL(status, TF_UNIMPLEMENTED, "a client cannot hold a tensor of type %d", type);
    bool valid = rank == 0 || (rank > 0 && dims);
    for (int i = 0; valid && i < rank; i++)
        valid = dims[i] >= 0 && !__builtin_mul_overflow(size, dims[i], &size);
    *ret_size = size;
    return valid || FAIL(status, TF_INVALID_ARGUMENT, "the shape is negative or too large");
}

// With `foreign_data` NULL, the block has room for the data too.
static TF_Tensor *tensor_new(TF_DataType type, const int64_t *dims, int rank, void *foreign_data,
                             size_t length) {
    int64_t count = count_elements(dims, rank), needed = count_bytes(type, count);
    if (needed < 0 || (uint64_t)needed > length || length > PTRDIFF_MAX)
        return NULL;
    // Aligning by hand is several times quicker than aligned_alloc, which has no per-thread cache.
    size_t header_size = sizeof(TF_Tensor) + (size_t)rank * sizeof *dims;
    TF_Tensor *tensor = malloc(header_size + (foreign_data ? 0 : ALIGNMENT + length));
    if (!tensor)
        return NULL;
    char *room = (char *)tensor + header_size;
    *tensor = (TF_Tensor){
        .type = type,
        .rank = rank,
        .dims = tensor->first_dims,
        .element_count = count,
        .storage = &tensor->first_storage,
        .block_refs = 2,
        .first_storage.data = foreign_data ? foreign_data : room + -(uintptr_t)room % ALIGNMENT,
        .first_storage.length = length,
        .first_storage.foreign = foreign_data != NULL,
        .first_storage.users = 1,
        .first_storage.block = tensor,
    };
    if (rank)
        memcpy(tensor->dims, dims, (size_t)rank * sizeof *dims);
    return tensor;
}

static void block_unref(TF_Tensor *block) {
    if (atomic_fetch_sub(&block->block_refs, 1) == 1)
        free(block);
}

static void storage_unref(Storage *storage) {
    if (atomic_fetch_sub(&storage->users, 1) != 1)
        return;
    if (storage->deallocator)
        storage->deallocator(storage->data, storage->length, storage->deallocator_arg);
    block_unref(storage->block);
}

static void free_strings(void *data, size_t length, void *arg) {
    (void)arg;
    for (size_t i = 0; i < length / sizeof(TF_TString); i++)
        TF_TString_Dealloc((TF_TString *)data + i);
}

TF_Tensor *TF_AllocateTensor(TF_DataType type, const int64_t *dims, int num_dims, size_t length) {
    TF_Tensor *tensor = tensor_new(type, dims, num_dims, NULL, length);
    if (tensor && type == TF_STRING) {
        memset(tensor->storage->data, 0, length);
        tensor->storage->deallocator = free_strings;
    }
    return tensor;
}

TF_Tensor *tensor_wrap(TF_DataType type, const int64_t *dims, int rank, void *data, size_t length,
                       bool in_place, void (*deallocator)(void *data, size_t length, void *arg),
                       void *deallocator_arg) {
    TF_Tensor *tensor = NULL;
    if (data || length == 0)
        tensor = tensor_new(type, dims, rank, in_place ? data : NULL, length);
    if (tensor && in_place && data) {
        tensor->storage->deallocator = deallocator;
        tensor->storage->deallocator_arg = deallocator_arg;
        return tensor;
    }
    if (tensor && length)
        memcpy(tensor->storage->data, data, length);
    if (deallocator)
        deallocator(data, length, deallocator_arg);
    return tensor;
}

TF_Tensor *TF_NewTensor(TF_DataType type, const int64_t *dims, int num_dims, void *data,
                        size_t length, void (*deallocator)(void *data, size_t length, void *arg),
                        void *deallocator_arg) {
    bool in_place = (uintptr_t)data % ALIGNMENT == 0 || TF_DataTypeSize(type) == 0;
    return tensor_wrap(type, dims, num_dims, data, length, in_place, deallocator, deallocator_arg);
}

TF_Tensor *tensor_alias(const TF_Tensor *tensor) {
    size_t dims_size = (size_t)tensor->rank * sizeof *tensor->dims;
    TF_Tensor *alias = malloc(sizeof *alias + dims_size);
    if (!alias)
        return NULL;
    *alias = (TF_Tensor){.type = tensor->type,
                         .rank = tensor->rank,
                         .dims = alias->first_dims,
                         .element_count = tensor->element_count,
                         .storage = tensor->storage,
                         .block_refs = 1};
    memcpy(alias->dims, tensor->dims, dims_size);
    alias->storage->users++;
    return alias;
}

static void free_dims(TF_Tensor *tensor) {
    if (tensor->dims != tensor->first_dims)
        free(tensor->dims);
}

void TF_DeleteTensor(TF_Tensor *tensor) {
    if (!tensor)
        return;
    free_dims(tensor);
    storage_unref(tensor->storage);
    block_unref(tensor);
}

TF_DataType TF_TensorType(const TF_Tensor *tensor) {
    return tensor ? tensor->type : (TF_DataType)0;
}

int TF_NumDims(const TF_Tensor *tensor) {
    return tensor ? tensor->rank : 0;
}

int64_t TF_Dim(const TF_Tensor *tensor, int dim_index) {
    return dim_index >= 0 && dim_index < TF_NumDims(tensor) ? tensor->dims[dim_index] : -1;
}

int64_t TF_TensorElementCount(const TF_Tensor *tensor) {
    return tensor ? tensor->element_count : 0;
}

size_t TF_TensorByteSize(const TF_Tensor *tensor) {
    return tensor ? tensor->storage->length : 0;
}

void *TF_TensorData(const TF_Tensor *tensor) {
    return tensor ? tensor->storage->data : NULL;
}

bool TF_TensorIsAligned(const TF_Tensor *tensor) {
    return (uintptr_t)TF_TensorData(tensor) % ALIGNMENT == 0;
}

TF_Tensor *TF_TensorMaybeMove(TF_Tensor *tensor) {
    return tensor && !tensor->storage->foreign && tensor->storage->users == 1 ? tensor : NULL;
}

// The shape is valid. False if there is no memory.
static bool set_shape(TF_Tensor *tensor, const int64_t *dims, int rank) {
    int64_t *copy = calloc((size_t)rank + 1, sizeof *dims);
    if (!copy)
        return false;
    if (rank)
        memcpy(copy, dims, (size_t)rank * sizeof *dims);
    free_dims(tensor);
    tensor->dims = copy;
    tensor->rank = rank;
    tensor->element_count = count_elements(copy, rank);
    return true;
}

void TF_SetShape(TF_Tensor *tensor, const int64_t *dims, int num_dims) {
    if (tensor && count_elements(dims, num_dims) >= 0)
        set_shape(tensor, dims, num_dims);
}

static bool bitcast(const TF_Tensor *from, TF_DataType type, TF_Tensor *to, const int64_t *dims,
                    int rank, TF_Status *status) {
    if (!from || !to)
        return FAIL(status, TF_INVALID_ARGUMENT, "cannot bitcast from or to a NULL tensor");
    if (TF_DataTypeSize(from->type) == 0 || TF_DataTypeSize(type) == 0)
        return FAIL(status, TF_INVALID_ARGUMENT, "only types of a fixed size can be bitcast");
    int64_t size = count_bytes(type, count_elements(dims, rank));
    if (size < 0 || size != count_bytes(from->type, from->element_count))
        return FAIL(status, TF_INVALID_ARGUMENT, "a bitcast must keep the size in bytes");
    if (!set_shape(to, dims, rank))
        return fail_no_memory(status);
    Storage *old = to->storage;
    from->storage->users++;
    to->storage = from->storage;
    to->type = type;
    storage_unref(old);
    return true;
}

void TF_TensorBitcastFrom(const TF_Tensor *from, TF_DataType type, TF_Tensor *to,
                          const int64_t *new_dims, int num_new_dims, TF_Status *status) {
    status_reset(status);
    bitcast(from, type, to, new_dims, num_new_dims, status);
}
