// A sparse tensor as ops pass it: coordinates, values and a dense shape, in three tensors.
#pragma once

#include "ops/op.h"

typedef struct Sparse {
    const int64_t *indices; // [count, rank]
    const Tensor *values;
    int64_t count;
    Shape shape; // known; the product of its dimensions may overflow
} Sparse;

static inline const int64_t *sparse_index(const Sparse *sparse, int64_t entry) {
    return sparse->indices + entry * sparse->shape.rank;
}

// What is known of a sparse tensor before it exists.
typedef struct SparseSize {
    int64_t count;
    int64_t rank;
} SparseSize;

// Checks that three inputs in a row fit together. At graph time, a fault is left for the run.
Status *infer_sparse_input(const Inference *inference, int first, SparseSize *ret);
// Shapes as many of outputs 0 to 2 as there are like the parts of a sparse tensor.
Status *infer_sparse_output(Inference *inference, SparseSize size);
// Output 0 has a value for each entry of the sparse tensor in the first three inputs.
Status *infer_sparse_values(Inference *inference);

// An integer vector as a shape with no negative dimension.
Status *dense_shape_of(const Tensor *dims, Shape *ret);
// Checks that the parts fit together, but not the coordinates themselves. `indices` is int64.
Status *sparse_init(const Tensor *indices, const Tensor *values, const Tensor *dims, Sparse *ret);
// The same, from three inputs in a row.
Status *sparse_input(const Call *call, int first, Sparse *ret);

Status *sparse_check_bounds(const Sparse *sparse);
// In bounds, in row-major order, and without repeats.
Status *sparse_check_canonical(const Sparse *sparse);

// For the faults of input that TensorFlow reports as INTERNAL.
Status *as_internal(Status *status);

int compare_coordinates(const int64_t *a, const int64_t *b, int rank);
// The row-major position of an entry among the first `rank` axes.
int64_t sparse_offset(const Sparse *sparse, int64_t entry, int rank);

// A malloc'ed list of the entries in row-major order; repeats keep theirs. Reads no values.
Status *sparse_order(const Sparse *sparse, int64_t **ret);

// A sparse tensor being written to a call's outputs.
typedef struct SparseWriter {
    int64_t *indices;
    Tensor *values;
    int rank;
    int64_t count; // so far
} SparseWriter;

// Allocates outputs `first` and `first + step`, and fills `first + 2 * step` with the shape if the
// op has that output.
Status *sparse_output(Call *call, int first, int step, int64_t count, const Shape *shape,
                      SparseWriter *ret);
// Adds an entry with element `i` of `source`, if that is not NULL. Returns the entry's coordinates,
// which start as `index`, if that is not NULL.
int64_t *sparse_write(SparseWriter *writer, const int64_t *index, const Tensor *source, int64_t i);

Status *output_dims(Call *call, int index, const Shape *shape);

// Assigns one element.
void element_move(Tensor *target, int64_t to, const Tensor *source, int64_t from);
// Zeroed, and malloc'ed even if `count` is 0.
Status *integers_new(int64_t count, int64_t **ret);
