#include "graph/tensor_proto.h"

#include <sys/mman.h>

#include "base/util.h"
#include "base/wire.h"

enum {
    // Zeros from this size up are a mapping of the kernel's zero page, which costs only its page
    // tables and address space, and is charged at a discount.
    MAPPED_ZEROS_SIZE = 1 << 20,
    MAPPED_ZEROS_DISCOUNT = 64,
};

// The list in which a TensorProto holds elements of its type. Small types are stored widened.
typedef struct ValueList {
    const void *items;
    size_t count;
    size_t item_size;
} ValueList;

Status *shape_from_proto(const Tensorflow__TensorShapeProto *proto, Shape *ret) {
    size_t rank = proto ? proto->n_dim : 0;
    bool unknown_rank = proto && proto->unknown_rank;
    if (unknown_rank && rank > 0)
        return status_invalid("a shape of unknown rank has dimensions");
    Shape shape = unknown_rank || rank > MAX_RANK ? shape_unknown() : shape_scalar();
    for (size_t i = 0; i < rank; i++)
        TRY(shape_append(&shape, proto->dim[i]->size));
    *ret = shape;
    return NULL;
}

static ValueList listed_values(const Tensorflow__TensorProto *proto) {
    switch ((DType)proto->dtype) {
    case DT_FLOAT:
        return (ValueList){proto->float_val, proto->n_float_val, sizeof(float)};
    case DT_DOUBLE:
        return (ValueList){proto->double_val, proto->n_double_val, sizeof(double)};
    case DT_COMPLEX64:
        return (ValueList){proto->scomplex_val, proto->n_scomplex_val / 2, 2 * sizeof(float)};
    case DT_COMPLEX128:
        return (ValueList){proto->dcomplex_val, proto->n_dcomplex_val / 2, 2 * sizeof(double)};
    case DT_HALF:
    case DT_BFLOAT16:
        return (ValueList){proto->half_val, proto->n_half_val, sizeof(int32_t)};
    case DT_INT64:
        return (ValueList){proto->int64_val, proto->n_int64_val, sizeof(int64_t)};
    case DT_UINT32:
        return (ValueList){proto->uint32_val, proto->n_uint32_val, sizeof(uint32_t)};
    case DT_UINT64:
        return (ValueList){proto->uint64_val, proto->n_uint64_val, sizeof(uint64_t)};
    case DT_BOOL:
        return (ValueList){proto->bool_val, proto->n_bool_val, sizeof(protobuf_c_boolean)};
    case DT_STRING:
        return (ValueList){proto->string_val, proto->n_string_val, sizeof(ProtobufCBinaryData)};
    default:
        return (ValueList){proto->int_val, proto->n_int_val, sizeof(int32_t)};
    }
}

// The varint lengths of all the strings, then their bytes.
static Status *read_packed_strings(Wire content, Tensor *tensor) {
    TString *strings = tensor->data;
    int64_t count = tensor_count(tensor);
    Wire lengths = content;
    uint64_t length = 0;
    for (int64_t i = 0; i < count; i++)
        if (!wire_varint(&content, &length))
            return status_invalid("a string tensor's content ends among its lengths");
    for (int64_t i = 0; i < count; i++) {
        Wire bytes;
        if (!wire_varint(&lengths, &length) || !wire_bytes(&content, length, &bytes))
            return status_invalid("a string tensor's content is too short");
        TRY(tstring_set(&strings[i], bytes.data, bytes.size));
    }
    return content.size ? status_invalid("a string tensor's content is too long") : NULL;
}

static Status *read_content(Wire content, size_t size, Tensor *tensor) {
    bool is_string = tensor->dtype == DT_STRING;
    if (is_string ? content.size < (size_t)tensor_count(tensor) : content.size != size)
        return status_invalid("%zu bytes are not the content of a %s tensor of shape %s",
                              content.size, dtype_name(tensor->dtype),
                              shape_text(&tensor->shape).text);
    TRY(tensor_new(tensor->dtype, &tensor->shape, tensor));
    if (is_string)
        return read_packed_strings(content, tensor);
    memcpy(tensor->data, content.data, size);
    if (tensor->dtype == DT_BOOL)
        for (size_t i = 0; i < size; i++)
            ((bool *)tensor->data)[i] = content.data[i] != 0;
    return NULL;
}

static Status *copy_values(ValueList values, Tensor *tensor) {
    size_t width = dtype_size(tensor->dtype);
    if (tensor->dtype == DT_STRING) {
        const ProtobufCBinaryData *strings = values.items;
        for (size_t i = 0; i < values.count; i++)
            TRY(tstring_set((TString *)tensor->data + i, strings[i].data, strings[i].len));
    } else if (values.item_size == width) {
        memcpy(tensor->data, values.items, values.count * width);
    } else {
        const int32_t *widened = values.items;
        for (size_t i = 0; i < values.count; i++)
            tensor_set_int(tensor, (int64_t)i,
                           tensor->dtype == DT_BOOL ? widened[i] != 0 : widened[i]);
    }
    return NULL;
}

static bool all_zero(ValueList values) {
    const uint8_t *bytes = values.items;
    for (size_t i = 0; i < values.count * values.item_size; i++)
        if (bytes[i])
            return false;
    return true;
}

static void unmap_zeros(void *context) {
    const Buffer *buffer = context;
    munmap(buffer->data, buffer->size);
}

// They take no memory, but a kernel's time and working memory follow their size, so it has to be
// one that this user could hold on this machine.
static Status *map_zeros(size_t size, Tensor *tensor) {
    TRY(buffer_check_size(size));
    void *zeros = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (zeros == MAP_FAILED)
        return status_no_memory();
    Status *status = buffer_wrap(zeros, size, unmap_zeros, NULL, &tensor->buffer);
    if (status) {
        munmap(zeros, size);
        return status;
    }
    tensor->buffer->context = tensor->buffer;
    tensor->data = zeros;
    return NULL;
}

// The last value repeats to the end. With none, the tensor is zeros.
static Status *read_values(ValueList values, size_t size, size_t *padding_budget, Tensor *tensor) {
    size_t width = dtype_size(tensor->dtype);
    if (values.count > size / width)
        values.count = size / width;
    size_t padding = size - values.count * width;
    bool mapped = padding >= MAPPED_ZEROS_SIZE && all_zero(values);
    size_t cost = mapped ? padding / MAPPED_ZEROS_DISCOUNT : padding;
    if (cost > *padding_budget)
        return NULL;
    *padding_budget -= cost;

    if (mapped)
        return map_zeros(size, tensor);
    if (values.count == 0)
        return tensor_new_zeros(tensor->dtype, &tensor->shape, tensor);
    TRY(tensor_new(tensor->dtype, &tensor->shape, tensor));
    TRY(copy_values(values, tensor));
    char *end = (char *)tensor->data + values.count * width;
    elements_fill(tensor->dtype, end, end - width, (int64_t)(padding / width));
    return NULL;
}

static Status *read_elements(const Tensorflow__TensorProto *proto, size_t *padding_budget,
                             Tensor *tensor) {
    size_t size = 0;
    TRY(tensor_measure(tensor->dtype, &tensor->shape, &size));
    Wire content = {proto->tensor_content.data, proto->tensor_content.len};
    if (content.size > 0 && size > 0)
        return read_content(content, size, tensor);
    return read_values(listed_values(proto), size, padding_budget, tensor);
}

Status *tensor_from_proto(const Tensorflow__TensorProto *proto, size_t *padding_budget,
                          Tensor *ret) {
    Tensor tensor = {.dtype = (DType)proto->dtype};
    TRY(shape_from_proto(proto->tensor_shape, &tensor.shape));
    bool too_deep = proto->tensor_shape && proto->tensor_shape->n_dim > MAX_RANK;
    if (tensor.shape.rank == UNKNOWN && !too_deep)
        tensor.shape = shape_scalar(); // TensorFlow goes by the dimensions alone
    if (!too_deep && (dtype_is_plain(tensor.dtype) || tensor.dtype == DT_STRING)) {
        Status *status = read_elements(proto, padding_budget, &tensor);
        if (status) {
            tensor_done(&tensor);
            return status;
        }
    }
    *ret = tensor;
    return NULL;
}
