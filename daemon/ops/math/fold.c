#include "ops/math/fold.h"

#include <complex.h>
#include <float.h>
#include <math.h>

#include "base/util.h"
#include "ops/math/convert.h"
#include "ops/math/vector.h"
#include "ops/op.h"

enum {
    LANES = 32,
    // Anything longer is folded as two halves.
    PAIRWISE_WIDTH = 2048,
    PAIRWISE_LENGTH = 128,
};

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#define WITH_CONSTANT_FOLD(function, fold, ...)                                                    \
    ((fold) == FOLD_SUM       ? function(FOLD_SUM, __VA_ARGS__)                                    \
     : (fold) == FOLD_PRODUCT ? function(FOLD_PRODUCT, __VA_ARGS__)                                \
     : (fold) == FOLD_MAX     ? function(FOLD_MAX, __VA_ARGS__)                                    \
                              : function(FOLD_MIN, __VA_ARGS__))

static double log_sum_exp(double a, double b) {
    if (a == b)
        return a + M_LN2;
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

#include "ops/math/fold_floats.inc"

#define TEMPLATE "ops/math/fold.inc"
#include "ops/math/each_type.inc"

#define FOLDER(dtype, type, locate)                                                                \
    { dtype, across_##type, onto_##type, scan_##type, locate, divide_##type }

static const Folder floats = FOLDER(DT_FLOAT, float, locate_float);
static const Folder doubles = FOLDER(DT_DOUBLE, double, locate_double);
static const Folder int32s = FOLDER(DT_INT32, int32, locate_int32);
static const Folder int64s = FOLDER(DT_INT64, int64, locate_int64);
static const Folder uint64s = FOLDER(DT_UINT64, uint64, locate_uint64);
static const Folder complexes = FOLDER(DT_COMPLEX128, complex, NULL);

static const Folder *const folders[DT_COUNT] = {
    [DT_HALF] = &floats,    [DT_BFLOAT16] = &floats,     [DT_FLOAT] = &floats,
    [DT_DOUBLE] = &doubles, [DT_BOOL] = &int32s,         [DT_INT8] = &int32s,
    [DT_INT16] = &int32s,   [DT_UINT8] = &int32s,        [DT_UINT16] = &int32s,
    [DT_INT32] = &int32s,   [DT_UINT32] = &int64s,       [DT_INT64] = &int64s,
    [DT_UINT64] = &uint64s, [DT_COMPLEX64] = &complexes, [DT_COMPLEX128] = &complexes,
};

Status *folder_find(DType dtype, Fold fold, const Folder **ret) {
    const Folder *folder = dtype_size(dtype) ? folders[dtype] : NULL;
    if (!folder || (folder == &complexes && fold != FOLD_SUM && fold != FOLD_PRODUCT))
        return unsupported_dtype(dtype);
    *ret = folder;
    return NULL;
}

void fold_down(const Folder *folder, Fold fold, void *target, const Rows *rows) {
    size_t size = dtype_size(folder->dtype);
    int64_t split = rows->length > PAIRWISE_LENGTH ? rows->length / 2 : 1;
    Rows first = *rows, rest = *rows;
    first.length = split;
    rest.length -= split;
    rest.data = (const char *)rows->data + split * rows->stride * size;
    if (split == 1) {
        memcpy(target, rows->data, rows->width * size);
        folder->onto(fold, target, &rest);
        return;
    }
    double complex other[MAX_FOLD_WIDTH];
    fold_down(folder, fold, target, &first);
    fold_down(folder, fold, other, &rest);
    folder->onto(fold, target, &(Rows){other, 1, rows->width});
}

static double largest_float(DType dtype) {
    if (dtype == DT_HALF || dtype == DT_BFLOAT16)
        return dtype == DT_HALF ? 0x1.ffcp15 : 0x1.fep127;
    return dtype == DT_FLOAT ? FLT_MAX : DBL_MAX;
}

static int64_t integer_identity(Fold fold, DType dtype) {
    bool is_signed = dtype_class(dtype) == CLASS_SIGNED;
    size_t bits = dtype == DT_BOOL ? 1 : 8 * dtype_size(dtype) - is_signed;
    int64_t largest = (int64_t)(UINT64_MAX >> (64 - bits));
    return fold == FOLD_MIN ? largest : is_signed ? ~largest : 0;
}

void fold_identity(Fold fold, DType dtype, bool is_finite, Tensor *target) {
    double complex element;
    if (fold == FOLD_SUM || fold == FOLD_PRODUCT) {
        elements_convert(target->dtype, &element, DT_INT64, &(int64_t){fold == FOLD_PRODUCT}, 1);
    } else if (dtype_class(dtype) == CLASS_FLOAT) {
        double bound = is_finite ? largest_float(dtype) : INFINITY;
        elements_convert(target->dtype, &element, DT_DOUBLE,
                         &(double){fold == FOLD_MIN ? bound : -bound}, 1);
    } else {
        elements_convert(target->dtype, &element, DT_INT64,
                         &(int64_t){integer_identity(fold, dtype)}, 1);
    }
    elements_fill(target->dtype, target->data, &element, tensor_count(target));
}

Strips strips_around(const Shape *shape, int axis) {
    return (Strips){shape_product(shape, 0, axis), shape->dims[axis],
                    shape_product(shape, axis + 1, shape->rank)};
}

static int64_t strips_across(const Strips *strips) {
    return (strips->inner + MAX_FOLD_WIDTH - 1) / MAX_FOLD_WIDTH;
}

int64_t strips_count(const Strips *strips) {
    return strips->length ? strips->outer * strips_across(strips) : 0;
}

double strips_cost(const Strips *strips) {
    return (double)(strips->length * min64(strips->inner, MAX_FOLD_WIDTH));
}

Rows strips_get(const Strips *strips, const Tensor *source, int64_t index, int64_t *ret_column) {
    int64_t outer = index / strips_across(strips);
    int64_t inner = index % strips_across(strips) * MAX_FOLD_WIDTH;
    int64_t offset = outer * strips->length * strips->inner + inner;
    *ret_column = outer * strips->inner + inner;
    return (Rows){(const char *)source->data + offset * dtype_size(source->dtype), strips->length,
                  min64(MAX_FOLD_WIDTH, strips->inner - inner), strips->inner};
}

static Tensor borrowed(const Tensor *tensor) {
    return (Tensor){tensor->dtype, tensor->data, NULL, tensor->shape};
}

Status *widen_input(const Tensor *tensor, DType dtype, Tensor *ret) {
    if (tensor->dtype != dtype)
        return tensor_convert(tensor, dtype, ret);
    *ret = borrowed(tensor);
    return NULL;
}

Status *widen_output(const Tensor *output, DType dtype, Tensor *ret) {
    if (output->dtype != dtype)
        return tensor_new(dtype, &output->shape, ret);
    *ret = borrowed(output);
    return NULL;
}

void narrow_output(const Tensor *wide, Tensor *output) {
    if (wide->dtype != output->dtype)
        tensor_convert_into(wide, output);
}
