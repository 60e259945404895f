#include "base/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

Shape shape_unknown(void) {
    return (Shape){.rank = UNKNOWN};
}

Shape shape_scalar(void) {
    return (Shape){.rank = 0};
}

Shape shape_vector(int64_t length) {
    return (Shape){1, {length}};
}

Shape shape_matrix(int64_t rows, int64_t columns) {
    return (Shape){2, {rows, columns}};
}

Shape shape_of_rank(int rank) {
    Shape shape = {.rank = rank};
    for (int i = 0; i < rank; i++)
        shape.dims[i] = UNKNOWN;
    return shape;
}

Status *shape_append(Shape *shape, int64_t dim) {
    if (dim < UNKNOWN)
        return status_invalid("dimension %" PRId64 " is negative", dim);
    if (shape->rank == MAX_RANK)
        return status_unimplemented("a tensor can have at most %d dimensions", MAX_RANK);
    if (shape->rank != UNKNOWN)
        shape->dims[shape->rank++] = dim;
    return NULL;
}

Status *shape_from_dims(const int64_t *dims, int64_t rank, Shape *ret) {
    Shape shape = shape_scalar();
    for (int64_t i = 0; i < rank; i++)
        TRY(shape_append(&shape, dims[i]));
    *ret = shape;
    return NULL;
}

bool shape_is_known(const Shape *shape) {
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] < 0)
            return false;
    return shape->rank != UNKNOWN;
}

bool shape_equal(const Shape *a, const Shape *b) {
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (a->dims[i] != b->dims[i])
            return false;
    return true;
}

ShapeText shape_text(const Shape *shape) {
    if (shape->rank == UNKNOWN)
        return (ShapeText){"<unknown>"};
    ShapeText result = {"["};
    size_t used = 1;
    for (int i = 0; i < shape->rank; i++) {
        char *end = result.text + used;
        size_t room = sizeof result.text - used;
        const char *comma = i ? "," : "";
        used += (size_t)(shape->dims[i] == UNKNOWN
                             ? snprintf(end, room, "%s?", comma)
                             : snprintf(end, room, "%s%" PRId64, comma, shape->dims[i]));
    }
    result.text[used] = ']';
    return result;
}

int64_t shape_dim(const Shape *shape, int axis) {
    if (shape->rank == UNKNOWN || axis < -shape->rank || axis >= shape->rank)
        return UNKNOWN;
    return shape->dims[axis < 0 ? axis + shape->rank : axis];
}

int64_t shape_product(const Shape *shape, int first, int end) {
    int64_t product = 1;
    for (int i = first; i < end; i++)
        if (shape->dims[i] < 0 || __builtin_mul_overflow(product, shape->dims[i], &product))
            return UNKNOWN;
    return product;
}

int64_t shape_count(const Shape *shape) {
    return shape->rank == UNKNOWN ? UNKNOWN : shape_product(shape, 0, shape->rank);
}

Status *dim_merge(int64_t a, int64_t b, int64_t *ret) {
    if (a != UNKNOWN && b != UNKNOWN && a != b)
        return status_invalid("dimensions must be equal, but are %" PRId64 " and %" PRId64, a, b);
    *ret = a == UNKNOWN ? b : a;
    return NULL;
}

static Status *incompatible(const Shape *a, const Shape *b) {
    return status_invalid("incompatible shapes: %s vs. %s", shape_text(a).text, shape_text(b).text);
}

Status *shape_merge(const Shape *a, const Shape *b, Shape *ret) {
    if (a->rank == UNKNOWN || b->rank == UNKNOWN) {
        Shape known = a->rank == UNKNOWN ? *b : *a;
        *ret = known;
        return NULL;
    }
    if (a->rank != b->rank)
        return incompatible(a, b);
    Shape merged = *a;
    for (int i = 0; i < a->rank; i++) {
        if (a->dims[i] == UNKNOWN)
            merged.dims[i] = b->dims[i];
        else if (b->dims[i] != UNKNOWN && b->dims[i] != a->dims[i])
            return incompatible(a, b);
    }
    *ret = merged;
    return NULL;
}

Shape shape_common(const Shape *a, const Shape *b) {
    if (a->rank != b->rank)
        return shape_unknown();
    Shape common = *a;
    for (int i = 0; i < a->rank; i++)
        if (a->dims[i] != b->dims[i])
            common.dims[i] = UNKNOWN;
    return common;
}

Status *shape_with_rank(const Shape *shape, int rank, Shape *ret) {
    if (shape->rank != UNKNOWN && shape->rank != rank)
        return status_invalid("expected rank %d, but the shape is %s", rank,
                              shape_text(shape).text);
    Shape ranked = shape->rank == UNKNOWN ? shape_of_rank(rank) : *shape;
    *ret = ranked;
    return NULL;
}

Status *shape_check_min_rank(const Shape *shape, int rank) {
    if (shape->rank != UNKNOWN && shape->rank < rank)
        return status_invalid("expected rank %d or more, but the shape is %s", rank,
                              shape_text(shape).text);
    return NULL;
}

Status *shape_broadcast(const Shape *a, const Shape *b, Shape *ret) {
    if (a->rank == UNKNOWN || b->rank == UNKNOWN) {
        *ret = shape_unknown();
        return NULL;
    }
    Shape result = {.rank = a->rank > b->rank ? a->rank : b->rank};
    for (int back = 1; back <= result.rank; back++) {
        int64_t x = back <= a->rank ? a->dims[a->rank - back] : 1;
        int64_t y = back <= b->rank ? b->dims[b->rank - back] : 1;
        if (x != y && x != 1 && y != 1 && x != UNKNOWN && y != UNKNOWN)
            return incompatible(a, b);
        bool y_decides = x == 1 || (x == UNKNOWN && y != 1);
        result.dims[result.rank - back] = y_decides ? y : x;
    }
    *ret = result;
    return NULL;
}

Status *dim_add(int64_t a, int64_t b, int64_t *ret) {
    int64_t sum = UNKNOWN;
    if (a != UNKNOWN && b != UNKNOWN && __builtin_add_overflow(a, b, &sum))
        return status_invalid("dimension %" PRId64 " + %" PRId64 " overflows", a, b);
    *ret = sum;
    return NULL;
}

Status *dim_multiply(int64_t a, int64_t b, int64_t *ret) {
    int64_t product = a == 0 || b == 0 ? 0 : UNKNOWN;
    if (a != UNKNOWN && b != UNKNOWN && __builtin_mul_overflow(a, b, &product))
        return status_invalid("dimension %" PRId64 " * %" PRId64 " overflows", a, b);
    *ret = product;
    return NULL;
}

Status *axis_normalize(int64_t axis, int rank, int *ret) {
    if (axis < -rank || axis >= rank)
        return status_invalid("axis %" PRId64 " is not in [%d, %d)", axis, -rank, rank);
    *ret = (int)(axis < 0 ? axis + rank : axis);
    return NULL;
}
