#include "values/tensor.h"

#include <inttypes.h>
#include <string.h>

Shape shape_of(const TF_Tensor *tensor) {
    Shape shape = {.rank = TF_NumDims(tensor)};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = TF_Dim(tensor, i);
    return shape;
}

char *shape_format(const Shape *shape) {
    if (shape->rank == UNKNOWN)
        return format("(any shape)");
    AUTO_FREE char *sizes = NULL;
    for (int i = 0; i < shape->rank; i++) {
        AUTO_FREE char *size = format("%" PRId64, shape->dims[i]);
        join(&sizes, ", ", shape->dims[i] == UNKNOWN ? "?" : size);
    }
    return format("[%s]", sizes ? sizes : "");
}

char *shape_to_json(const Shape *shape) {
    AUTO_FREE char *sizes = NULL;
    for (int i = 0; i < shape->rank; i++) {
        AUTO_FREE char *size = format("%" PRId64, shape->dims[i]);
        join(&sizes, ",", size);
    }
    return shape->rank == UNKNOWN ? format("null") : format("[%s]", sizes ? sizes : "");
}

Error *shape_parse(const char *text, Shape *ret) {
    AUTO_FREE char *copy = format("%s", text);
    ret->rank = 0;
    for (char *rest = copy, *size; (size = strtok_r(rest, "[], ", &rest));) {
        char *end = size + 1;
        long long value = *size == '?' ? UNKNOWN : strtoll(size, &end, 10);
        if (*end || value < UNKNOWN || value > INT32_MAX || ret->rank == MAX_RANK)
            return error_new(EXIT_USAGE, "--shape takes sizes such as '?,28,28', not '%s'", text);
        ret->dims[ret->rank++] = value;
    }
    return NULL;
}

bool shape_resolve(Shape *shape, size_t count) {
    int64_t *unknown = NULL;
    size_t known = 1;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] == UNKNOWN && !unknown)
            unknown = &shape->dims[i];
        else if (shape->dims[i] <= 0 || __builtin_mul_overflow(known, shape->dims[i], &known))
            return false;
    }
    if (unknown)
        *unknown = (int64_t)(count / known);
    return unknown ? count % known == 0 : count == known;
}

TF_Tensor *tensor_new(const ElementType *type, const Shape *shape) {
    size_t size = type->size;
    for (int i = 0; i < shape->rank; i++)
        size *= (size_t)shape->dims[i];
    TF_Tensor *tensor = allocated(TF_AllocateTensor(type->dtype, shape->dims, shape->rank, size));
    memset(TF_TensorData(tensor), 0, size);
    return tensor;
}

TF_Tensor *tensor_of_string(Span text) {
    TF_Tensor *tensor = tensor_new(element_type(TF_STRING), &(Shape){0});
    TF_StringCopy(TF_TensorData(tensor), text.data, text.size);
    return tensor;
}

TF_Tensor *tensor_of_bytes(Span bytes) {
    TF_Tensor *tensor = tensor_new(element_type(TF_UINT8), &(Shape){1, {(int64_t)bytes.size}});
    memcpy(TF_TensorData(tensor), bytes.data, bytes.size);
    return tensor;
}

bool tensor_is_bytes(const TF_Tensor *tensor) {
    return TF_TensorType(tensor) == TF_UINT8 && TF_NumDims(tensor) == 1;
}

const ElementType *tensor_type(const TF_Tensor *tensor) {
    return element_type((int)TF_TensorType(tensor));
}

size_t tensor_count(const TF_Tensor *tensor) {
    return (size_t)TF_TensorElementCount(tensor);
}

void *tensor_element(const TF_Tensor *tensor, size_t index) {
    return (char *)TF_TensorData(tensor) + index * tensor_type(tensor)->size;
}

Span tensor_string(const TF_Tensor *tensor, size_t index) {
    const TF_TString *string = (const TF_TString *)TF_TensorData(tensor) + index;
    return (Span){TF_StringGetDataPointer(string), TF_StringGetSize(string)};
}

static Error *lossy_error(const ElementType *from, const ElementType *to, size_t index,
                          Number value) {
    AUTO_FREE char *text = format("%s", real_format(from, value.real).text);
    if (from->kind == KIND_COMPLEX)
        join(&text, " + i * ", real_format(from, value.imag).text);
    Error *error = error_bad_input("expected %s, got %s, and %s (element %zu) does not fit",
                                   to->name, from->name, text, index);
    return error_hint(error, "if losing that is fine, convert the array before saving it");
}

void tensor_replace(TF_Tensor **tensor, TF_Tensor *other) {
    TF_DeleteTensor(*tensor);
    *tensor = other;
}

Error *tensor_convert(TF_Tensor **tensor, const ElementType *type) {
    const ElementType *from = tensor_type(*tensor);
    size_t count = tensor_count(*tensor);
    if (from == type)
        return NULL;
    if (count > 0 && (from->kind == KIND_STRING || type->kind == KIND_STRING))
        return error_bad_input("expected %s, got %s", type->name, from->name);

    Shape shape = shape_of(*tensor);
    AUTO_TENSOR TF_Tensor *result = tensor_new(type, &shape);
    bool may_round = element_part(from)->kind == KIND_FLOAT;
    const char *in = TF_TensorData(*tensor);
    char *out = TF_TensorData(result);
    for (size_t i = 0; i < count; i++, in += from->size, out += type->size) {
        Number value = number_load(from, in);
        if (!number_store(type, value, out) ||
            (!may_round && number_load(type, out).real != value.real))
            return lossy_error(from, type, i, value);
    }
    tensor_replace(tensor, take(&result));
    return NULL;
}

bool shape_matches(const Shape *shape, const Shape *expected) {
    if (expected->rank == UNKNOWN)
        return true;
    if (shape->rank != expected->rank)
        return false;
    for (int i = 0; i < shape->rank; i++)
        if (expected->dims[i] != UNKNOWN && expected->dims[i] != shape->dims[i])
            return false;
    return true;
}

bool tensor_equals(const TF_Tensor *a, const TF_Tensor *b) {
    Shape shape_a = shape_of(a);
    Shape shape_b = shape_of(b);
    if (tensor_type(a) != tensor_type(b) || !shape_matches(&shape_a, &shape_b))
        return false;
    if (tensor_type(a)->kind != KIND_STRING)
        return memcmp(TF_TensorData(a), TF_TensorData(b), TF_TensorByteSize(a)) == 0;
    for (size_t i = 0; i < tensor_count(a); i++) {
        Span left = tensor_string(a, i);
        Span right = tensor_string(b, i);
        if (left.size != right.size || memcmp(left.data, right.data, left.size) != 0)
            return false;
    }
    return true;
}

static Shape as_batch_of_one(const Shape *shape) {
    Shape batch = {.rank = shape->rank + 1, .dims = {1}};
    memcpy(batch.dims + 1, shape->dims, (size_t)shape->rank * sizeof *shape->dims);
    return batch;
}

// JSON's [] cannot say what shape its rows would have had.
static Shape as_empty_batch(const Shape *expected) {
    Shape batch = *expected;
    for (int i = 0; i < batch.rank; i++)
        if (i == 0 || batch.dims[i] == UNKNOWN)
            batch.dims[i] = 0;
    return batch;
}

// A lone element also gains the other dimensions, as for the [?, 1] of a Keras column.
static Shape as_row(const Shape *given, const Shape *expected) {
    Shape row = given->rank < MAX_RANK ? as_batch_of_one(given) : *given;
    while (given->rank == 0 && row.rank < expected->rank)
        row.dims[row.rank++] = 1;
    return row;
}

static Error *reshape(TF_Tensor *tensor, const Shape *fitted, const Shape *expected,
                      const char *what) {
    if (shape_matches(fitted, expected)) {
        TF_SetShape(tensor, fitted->dims, fitted->rank);
        return NULL;
    }
    Shape given = shape_of(tensor);
    AUTO_FREE char *wanted = shape_format(expected);
    AUTO_FREE char *got = shape_format(&given);
    Error *error = error_bad_input("expected %s %s, got %s", what, wanted, got);
    if (given.rank == 1 && expected->rank == 2 && expected->dims[1] == 1)
        return error_hint(error, "for a batch, make each item a row of its own, as in [[1], [2]]");
    return error_hint(error, "reshape the value: tfctl only adds a missing first dimension");
}

Error *tensor_fit_shape(TF_Tensor *tensor, const Shape *expected) {
    Shape shape = shape_of(tensor);
    if (shape.rank == 1 && shape.dims[0] == 0 && expected->rank > 1)
        shape = as_empty_batch(expected);
    else if (shape.rank < expected->rank)
        shape = as_row(&shape, expected);
    return reshape(tensor, &shape, expected, "shape");
}

Error *tensor_fit_row(TF_Tensor *tensor, const Shape *expected) {
    Shape given = shape_of(tensor);
    Shape row = as_row(&given, expected);
    Shape any_batch = *expected;
    any_batch.dims[0] = UNKNOWN;
    return reshape(tensor, &row, &any_batch, "a row of");
}

bool tensors_can_join(const TF_Tensor *a, const TF_Tensor *b) {
    int rank = TF_NumDims(a);
    if (rank == 0 || rank != TF_NumDims(b))
        return false;
    for (int i = 1; i < rank; i++)
        if (TF_Dim(a, i) != TF_Dim(b, i))
            return false;
    return true;
}

TF_Tensor *tensors_join(TF_Tensor *const *parts, size_t count) {
    const ElementType *type = tensor_type(parts[0]);
    Shape shape = shape_of(parts[0]);
    for (size_t i = 1; i < count; i++)
        shape.dims[0] += TF_Dim(parts[i], 0);
    TF_Tensor *joined = tensor_new(type, &shape);
    char *out = TF_TensorData(joined);
    for (size_t i = 0; i < count; out += TF_TensorByteSize(parts[i++])) {
        if (type->kind != KIND_STRING)
            memcpy(out, TF_TensorData(parts[i]), TF_TensorByteSize(parts[i]));
        for (size_t j = 0; type->kind == KIND_STRING && j < tensor_count(parts[i]); j++) {
            Span text = tensor_string(parts[i], j);
            TF_StringCopy((TF_TString *)out + j, text.data, text.size);
        }
    }
    return joined;
}

TF_Tensor *tensor_copy(TF_Tensor *tensor) {
    return tensors_join(&tensor, 1);
}
