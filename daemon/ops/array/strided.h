// Copying between views: the core of every op that only moves elements, of any dtype.
// Large copies use the run's threads, and fail only if `cancel`, which may be NULL, fires.
// The elements that are written must not be among those that are read.
#pragma once

#include "base/cancel.h"
#include "base/tensor.h"
#include "ops/array/view.h"

typedef struct CopyAxis {
    int64_t size;
    int64_t target_stride; // in bytes
    int64_t source_stride;
} CopyAxis;

// The innermost two loops of a copy.
typedef struct Plane {
    DType dtype;
    CopyAxis rows;
    CopyAxis columns;
} Plane;

typedef void PlaneLoop(const Plane *plane, char *target, const char *source);

// A copy worked out once, to be run many times.
typedef struct StridedCopy {
    PlaneLoop *loop; // NULL if there are no elements
    Plane plane;
    int64_t target_offset; // in bytes
    int64_t source_offset;
    int outer_rank;
    CopyAxis outer[MAX_VIEW_RANK];
} StridedCopy;

// The target is dense, and takes the source's elements in order.
void strided_plan_read(DType dtype, const View *source, StridedCopy *ret);
Status *strided_run(const StridedCopy *copy, void *target, const void *source,
                    const Cancel *cancel);

// Plans and runs at once.
Status *view_copy(Tensor *target, const View *target_view, const Tensor *source,
                  const View *source_view, const Cancel *cancel);

// Assigns `element` to what the view covers, or to the whole tensor. NULL stands for zero.
Status *view_fill(Tensor *target, const View *view, const void *element, const Cancel *cancel);
Status *tensor_fill(Tensor *target, const void *element, const Cancel *cancel);

// Copies every element, in order, to a tensor of as many. Does nothing if both have one memory.
Status *tensor_assign(Tensor *target, const Tensor *source, const Cancel *cancel);

// Copies `rows` runs of `length` elements, whose starts lie a stride of elements apart.
Status *copy_rows(DType dtype, int64_t rows, int64_t length, void *target, int64_t target_stride,
                  const void *source, int64_t source_stride, const Cancel *cancel);

// The address of an element, by its row-major index.
static inline void *tensor_at(const Tensor *tensor, int64_t index) {
    return (char *)tensor->data + index * (int64_t)dtype_size(tensor->dtype);
}
