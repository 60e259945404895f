#include "ops/array/strided.h"

#include "base/parallel.h"
#include "base/util.h"
#include "ops/array/planes.h"

enum {
    // A copy of fewer elements is done before a second thread could start on it.
    SMALL_COPY = 16 * 1024,
    // Longer rows are cut into pieces, so that threads can share one and a cancel is seen in it.
    LONG_ROW = 64 * 1024,
};

// Leaves out axes of one element, and joins neighbours that step as one axis would.
static void add_axis(StridedCopy *copy, CopyAxis axis) {
    if (axis.size == 1)
        return;
    CopyAxis *last = copy->outer_rank ? &copy->outer[copy->outer_rank - 1] : NULL;
    if (last && last->target_stride == axis.size * axis.target_stride &&
        last->source_stride == axis.size * axis.source_stride)
        *last = (CopyAxis){last->size * axis.size, axis.target_stride, axis.source_stride};
    else
        copy->outer[copy->outer_rank++] = axis;
}

static CopyAxis take_axis(StridedCopy *copy, int index, int64_t width) {
    if (index < 0)
        return (CopyAxis){1, width, width};
    CopyAxis axis = copy->outer[index];
    for (copy->outer_rank--; index < copy->outer_rank; index++)
        copy->outer[index] = copy->outer[index + 1];
    return axis;
}

// The columns follow the target's memory. If that scatters the reads, the rows follow the source's.
static void choose_plane(StridedCopy *copy, DType dtype) {
    int64_t width = (int64_t)dtype_size(dtype);
    CopyAxis columns = take_axis(copy, copy->outer_rank - 1, width);
    int row_axis = copy->outer_rank - 1;
    if (columns.source_stride != width && columns.source_stride != 0)
        for (int i = 0; i < copy->outer_rank; i++)
            if (copy->outer[i].source_stride == width)
                row_axis = i;
    copy->plane = (Plane){dtype, take_axis(copy, row_axis, width), columns};
    copy->loop = plane_loop(&copy->plane);
}

static void start_plan(StridedCopy *copy, int64_t target_offset, int64_t source_offset) {
    copy->loop = NULL;
    copy->outer_rank = 0;
    copy->target_offset = target_offset;
    copy->source_offset = source_offset;
}

// The two views have the same dimensions.
static void strided_plan(DType dtype, const View *target, const View *source, StridedCopy *ret) {
    int64_t width = (int64_t)dtype_size(dtype);
    start_plan(ret, target->offset * width, source->offset * width);
    for (int i = 0; i < target->rank; i++) {
        if (target->dims[i] == 0)
            return;
        add_axis(ret, (CopyAxis){target->dims[i], target->strides[i] * width,
                                 source->strides[i] * width});
    }
    choose_plane(ret, dtype);
}

void strided_plan_read(DType dtype, const View *source, StridedCopy *ret) {
    View target = view_dense(source->dims, source->rank);
    strided_plan(dtype, &target, source, ret);
}

typedef struct Job {
    const StridedCopy *copy;
    char *target;
    const char *source;
} Job;

// Copies part of one plane: `row_count` rows, from `row` on as counted through all the planes.
static void copy_from_row(const Job *job, int64_t row, int64_t row_count, int64_t column,
                          int64_t column_count) {
    const StridedCopy *copy = job->copy;
    Plane part = copy->plane;
    int64_t to = column * part.columns.target_stride, from = column * part.columns.source_stride;
    for (int i = copy->outer_rank; row > 0; i--) {
        const CopyAxis *axis = i == copy->outer_rank ? &part.rows : &copy->outer[i];
        to += row % axis->size * axis->target_stride;
        from += row % axis->size * axis->source_stride;
        row /= axis->size;
    }
    part.rows.size = row_count;
    part.columns.size = column_count;
    copy->loop(&part, job->target + to, job->source + from);
}

static void copy_row_range(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Plane *plane = &job->copy->plane;
    for (int64_t first = begin % plane->rows.size; begin < end; first = 0) {
        int64_t count = min64(plane->rows.size - first, end - begin);
        copy_from_row(job, begin, count, 0, plane->columns.size);
        begin += count;
    }
}

static void copy_column_range(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const StridedCopy *copy = job->copy;
    int64_t length = copy->plane.columns.size, rows = copy->plane.rows.size;
    while (begin < end) {
        int64_t count = min64(length - begin % length, end - begin);
        copy_from_row(job, begin / length * rows, rows, begin % length, count);
        begin += count;
    }
}

Status *strided_run(const StridedCopy *copy, void *target, const void *source,
                    const Cancel *cancel) {
    if (!copy->loop)
        return NULL;
    Job job = {copy, (char *)target + copy->target_offset,
               (const char *)source + copy->source_offset};
    int64_t rows = copy->plane.rows.size, columns = copy->plane.columns.size, planes = 1;
    if (copy->outer_rank == 0 && rows * columns < SMALL_COPY) {
        copy->loop(&copy->plane, job.target, job.source);
        return NULL;
    }
    for (int i = 0; i < copy->outer_rank; i++)
        planes *= copy->outer[i].size;
    if (columns >= LONG_ROW || planes * rows == 1)
        return parallel_for_cancellable(cancel, planes * columns, (double)rows, copy_column_range,
                                        &job);
    return parallel_for_cancellable(cancel, planes * rows, (double)columns, copy_row_range, &job);
}

Status *view_copy(Tensor *target, const View *target_view, const Tensor *source,
                  const View *source_view, const Cancel *cancel) {
    StridedCopy copy;
    strided_plan(target->dtype, target_view, source_view, &copy);
    return strided_run(&copy, target->data, source->data, cancel);
}

Status *view_fill(Tensor *target, const View *view, const void *element, const Cancel *cancel) {
    static const TString zero; // the widest element, and all zero bytes
    View same = *view;
    same.offset = 0;
    memset(same.strides, 0, (size_t)same.rank * sizeof same.strides[0]);
    StridedCopy copy;
    strided_plan(target->dtype, view, &same, &copy);
    return strided_run(&copy, target->data, element ? element : &zero, cancel);
}

Status *tensor_fill(Tensor *target, const void *element, const Cancel *cancel) {
    View whole = view_of(&target->shape);
    return view_fill(target, &whole, element, cancel);
}

Status *tensor_assign(Tensor *target, const Tensor *source, const Cancel *cancel) {
    if (target->data == source->data)
        return NULL;
    return copy_rows(target->dtype, 1, tensor_count(source), target->data, 0, source->data, 0,
                     cancel);
}

Status *copy_rows(DType dtype, int64_t rows, int64_t length, void *target, int64_t target_stride,
                  const void *source, int64_t source_stride, const Cancel *cancel) {
    if (rows == 0 || length == 0)
        return NULL;
    if (rows == 1 && length < SMALL_COPY) {
        elements_copy(dtype, target, source, length);
        return NULL;
    }
    int64_t width = (int64_t)dtype_size(dtype);
    StridedCopy copy;
    start_plan(&copy, 0, 0);
    add_axis(&copy, (CopyAxis){rows, target_stride * width, source_stride * width});
    add_axis(&copy, (CopyAxis){length, width, width});
    choose_plane(&copy, dtype);
    return strided_run(&copy, target, source, cancel);
}
