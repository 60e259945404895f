// Shapes, and making a tensor fit the input that it is meant for.
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"
#include "values/element.h"

enum {
    MAX_RANK = 254, // TensorFlow's
    UNKNOWN = -1,   // for a rank or a size
};

typedef struct Shape {
    int rank;
    int64_t dims[MAX_RANK];
} Shape;

Shape shape_of(const TF_Tensor *tensor);
// Such as "[?, 8, 8]". The caller frees it.
char *shape_format(const Shape *shape);
// Such as "[-1,8,8]", or "null" for an unknown rank. The caller frees it.
char *shape_to_json(const Shape *shape);
// Reads sizes with commas between them, where ? is an unknown one. Brackets are optional.
Error *shape_parse(const char *text, Shape *ret);
bool shape_matches(const Shape *shape, const Shape *expected);
// Fills in the unknown size, if there is one, so that the shape has `count` elements.
bool shape_resolve(Shape *shape, size_t count);

// A tensor of zeros or of empty strings, whose byte size must be known not to overflow.
TF_Tensor *tensor_new(const ElementType *type, const Shape *shape) __attribute__((returns_nonnull));
TF_Tensor *tensor_of_string(Span text) __attribute__((returns_nonnull));
// A vector of uint8, as the store takes a buffer to be.
TF_Tensor *tensor_of_bytes(Span bytes) __attribute__((returns_nonnull));
bool tensor_is_bytes(const TF_Tensor *tensor);
TF_Tensor *tensor_copy(TF_Tensor *tensor) __attribute__((returns_nonnull));
const ElementType *tensor_type(const TF_Tensor *tensor);
size_t tensor_count(const TF_Tensor *tensor);
// The address of an element, counting in row-major order.
void *tensor_element(const TF_Tensor *tensor, size_t index);
Span tensor_string(const TF_Tensor *tensor, size_t index);
// The same type, shape and elements, bit for bit.
bool tensor_equals(const TF_Tensor *a, const TF_Tensor *b);

// Deletes `*tensor`, and puts `other` in its place.
void tensor_replace(TF_Tensor **tensor, TF_Tensor *other);
// Replaces `*tensor` with one of `type`. Floats may be rounded; any other change is an error.
Error *tensor_convert(TF_Tensor **tensor, const ElementType *type);
// Checks the tensor's shape against `expected`, adding a missing batch dimension.
Error *tensor_fit_shape(TF_Tensor *tensor, const Shape *expected);
// Makes the tensor a batch of one row of `expected`.
Error *tensor_fit_row(TF_Tensor *tensor, const Shape *expected);

// Whether they differ at most in the size of their first dimension, which they have.
bool tensors_can_join(const TF_Tensor *a, const TF_Tensor *b);
// Joins one or more such tensors along that dimension.
TF_Tensor *tensors_join(TF_Tensor *const *parts, size_t count) __attribute__((returns_nonnull));
