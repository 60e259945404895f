// A TF_Tensor is one block from malloc: this struct, its dimensions, and any data that the library
// allocates for it.
#pragma once

#include <stdatomic.h>

#include "tensorflow/c/tf_tensor.h"

// Data, which tensors come to share through TF_TensorBitcastFrom.
typedef struct Storage {
    void *data;
    size_t length;
    void (*deallocator)(void *data, size_t length, void *arg);
    void *deallocator_arg;
    bool foreign; // the caller's memory
    atomic_int users;
    TF_Tensor *block;
} Storage;

struct TF_Tensor {
    TF_DataType type;
    int rank;
    int64_t *dims; // `first_dims`, or from malloc
    int64_t element_count;
    Storage *storage; // `first_storage`, or another tensor's

    atomic_int block_refs; // one until the tensor is deleted, one while `first_storage` has users
    Storage first_storage;
    int64_t first_dims[];
};

// The bytes that such a tensor's elements take.
bool tensor_measure(TF_DataType type, const int64_t *dims, int rank, size_t *ret_size,
                    TF_Status *status);

// As TF_NewTensor, which is `in_place` only for data that is aligned.
TF_Tensor *tensor_wrap(TF_DataType type, const int64_t *dims, int rank, void *data, size_t length,
                       bool in_place, void (*deallocator)(void *data, size_t length, void *arg),
                       void *deallocator_arg);

// Another tensor on the same data, or NULL if there is no memory.
TF_Tensor *tensor_alias(const TF_Tensor *tensor);
