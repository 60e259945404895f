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

// A tensor of zeros or of empty strings, whose byte size must be known not to overflow.
TF_Tensor *tensor_new(const ElementType *type, const Shape *shape) __attribute__((returns_nonnull));
const ElementType *tensor_type(const TF_Tensor *tensor);
size_t tensor_count(const TF_Tensor *tensor);
// The address of an element, counting in row-major order.
void *tensor_element(const TF_Tensor *tensor, size_t index);
Span tensor_string(const TF_Tensor *tensor, size_t index);
// The same type, shape and elements, bit for bit.
bool tensor_equals(const TF_Tensor *a, const TF_Tensor *b);

// Replaces `*tensor` with one of `type`. Floats may be rounded; any other change is an error.
Error *tensor_convert(TF_Tensor **tensor, const ElementType *type);
// Checks the tensor's shape against `expected`, adding a missing batch dimension.
Error *tensor_fit_shape(TF_Tensor *tensor, const Shape *expected);
