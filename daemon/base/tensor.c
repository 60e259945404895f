#include "base/tensor.h"

#include <assert.h>

#include "base/util.h"

Status *tensor_measure(DType dtype, const Shape *shape, size_t *ret_bytes) {
    int64_t bytes = (int64_t)dtype_size(dtype);
    if (bytes == 0)
        return status_unimplemented("tensors of data type %d are not supported", (int)dtype);
    if (!shape_is_known(shape))
        return status_invalid("%s is not the shape of a tensor", shape_text(shape).text);
    bool empty = false;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] == 0)
            empty = true;
        else if (__builtin_mul_overflow(bytes, shape->dims[i], &bytes))
            return status_invalid("shape %s has too many elements", shape_text(shape).text);
    }
    *ret_bytes = empty ? 0 : (size_t)bytes;
    return NULL;
}

Status *tensor_new(DType dtype, const Shape *shape, Tensor *ret) {
    size_t bytes = 0;
    Buffer *buffer = NULL;
    TRY(tensor_measure(dtype, shape, &bytes));
    TRY(buffer_new(bytes, &buffer));
    if (!dtype_is_plain(dtype)) {
        memset(buffer->data, 0, bytes);
        buffer->element_type = dtype;
    }
    *ret = (Tensor){dtype, buffer->data, buffer, *shape};
    return NULL;
}

Status *tensor_new_zeros(DType dtype, const Shape *shape, Tensor *ret) {
    TRY(tensor_new(dtype, shape, ret));
    memset(ret->data, 0, ret->buffer->size);
    return NULL;
}

Status *tensor_new_object(DType dtype, Object *object, Tensor *ret) {
    Shape scalar = shape_scalar();
    TRY(tensor_new(dtype, &scalar, ret));
    *(Object **)ret->data = object_ref(object);
    return NULL;
}

Status *tensor_clone(const Tensor *source, Tensor *ret) {
    Tensor copy;
    TRY(tensor_new(source->dtype, &source->shape, &copy));
    elements_copy(source->dtype, copy.data, source->data, tensor_count(source));
    *ret = copy;
    return NULL;
}

Status *tensor_share(const Tensor *source, Tensor *ret) {
    if (!source->buffer)
        return tensor_clone(source, ret);
    buffer_ref(source->buffer);
    *ret = *source;
    return NULL;
}

Status *tensor_make_unique(Tensor *tensor) {
    const Buffer *buffer = tensor->buffer;
    if (buffer && !buffer->release && !buffer->shared && object_is_unique(&buffer->object))
        return NULL;
    Tensor copy;
    TRY(tensor_clone(tensor, &copy));
    tensor_done(tensor);
    *tensor = copy;
    return NULL;
}

void tensor_done(Tensor *tensor) {
    buffer_unref(tensor->buffer);
    tensor->buffer = NULL;
    tensor->data = NULL;
}

int64_t tensor_count(const Tensor *tensor) {
    return shape_count(&tensor->shape);
}

size_t tensor_bytes(const Tensor *tensor) {
    return (size_t)tensor_count(tensor) * dtype_size(tensor->dtype);
}

int64_t tensor_int(const Tensor *tensor, int64_t i) {
    switch (tensor->dtype) {
    case DT_INT32:
    case DT_QINT32:
        return ((const int32_t *)tensor->data)[i];
    case DT_INT64:
    case DT_UINT64:
        return ((const int64_t *)tensor->data)[i];
    case DT_UINT32:
        return ((const uint32_t *)tensor->data)[i];
    case DT_INT16:
    case DT_QINT16:
        return ((const int16_t *)tensor->data)[i];
    case DT_UINT16:
    case DT_QUINT16:
        return ((const uint16_t *)tensor->data)[i];
    case DT_INT8:
    case DT_QINT8:
        return ((const int8_t *)tensor->data)[i];
    default:
        assert(dtype_size(tensor->dtype) > 0);
        return ((const uint8_t *)tensor->data)[i];
    }
}

void tensor_set_int(Tensor *tensor, int64_t i, int64_t value) {
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes must come first");
    size_t size = dtype_size(tensor->dtype);
    assert(size <= sizeof value);
    memcpy((char *)tensor->data + (size_t)i * size, &value, size);
}

Status *tensor_object(const Tensor *tensor, const ObjectClass *class, Object **ret) {
    if (dtype_class(tensor->dtype) != CLASS_OBJECT || tensor_count(tensor) != 1)
        return status_invalid("expected one %s, but got a %s tensor of shape %s", class->name,
                              dtype_name(tensor->dtype), shape_text(&tensor->shape).text);
    Object *object = *(Object **)tensor->data;
    if (!object || object->class != class)
        return status_invalid("expected a %s, but got %s", class->name,
                              object ? object->class->name : "an empty handle");
    *ret = object;
    return NULL;
}

void elements_copy(DType dtype, void *target, const void *source, int64_t count) {
    if (dtype == DT_STRING) {
        tstrings_share(target, source, (size_t)count);
    } else if (dtype_class(dtype) == CLASS_OBJECT) {
        Object **objects = target;
        for (int64_t i = 0; i < count; i++) {
            Object *old = objects[i];
            objects[i] = object_ref(((Object *const *)source)[i]);
            object_unref(old);
        }
    } else if (count > 0) {
        memcpy(target, source, (size_t)count * dtype_size(dtype));
    }
}

void elements_fill(DType dtype, void *target, const void *element, int64_t count) {
    if (count == 0)
        return;
    elements_copy(dtype, target, element, 1);
    // Doubling what is already filled turns the work into a few long copies.
    for (int64_t done = 1; done < count; done *= 2)
        elements_copy(dtype, (char *)target + (size_t)done * dtype_size(dtype), target,
                      min64(done, count - done));
}
