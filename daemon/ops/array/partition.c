// Ops whose output sizes follow from the values that they sort through.
#include "base/parallel.h"
#include "base/util.h"
#include "ops/array/indices.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/math/convert.h"

static Status *infer_where(Inference *inference) {
    inference->out[0]->shape = shape_matrix(UNKNOWN, inference->in[0]->shape.rank);
    return NULL;
}

// `end` if there is none. Masks are often sparse, so it skips a word at a time.
static int64_t next_set(const uint8_t *flags, int64_t first, int64_t end) {
    static const uint8_t none[8];
    while (first + (int64_t)sizeof none <= end && memcmp(flags + first, none, sizeof none) == 0)
        first += sizeof none;
    while (first < end && !flags[first])
        first++;
    return first;
}

static Status *list_coordinates(Call *call, const Tensor *mask) {
    const uint8_t *flags = mask->data;
    int rank = mask->shape.rank;
    int64_t count = tensor_count(mask), found = 0;
    for (int64_t i = 0; i < count; i++)
        found += flags[i] != 0;
    Shape shape = shape_matrix(found, rank);
    TRY(call_allocate(call, 0, &shape));
    int64_t *next = call->out[0]->data, position[MAX_RANK] = {0};
    int64_t width = shape_dim(&mask->shape, -1), steps = 0;
    for (int64_t start = 0; start < count; start += width) {
        TRY(cancel_poll(call->host->cancel, steps++));
        for (int64_t x = next_set(flags + start, 0, width); x < width;
             x = next_set(flags + start, x + 1, width)) {
            TRY(cancel_poll(call->host->cancel, steps++));
            for (int axis = 0; axis < rank - 1; axis++)
                *next++ = position[axis];
            *next++ = x;
        }
        for (int axis = rank - 2; axis >= 0 && ++position[axis] == mask->shape.dims[axis]; axis--)
            position[axis] = 0;
    }
    return NULL;
}

// A complex number counts if either part does.
static Status *mask_complex(const Tensor *input, Tensor *ret) {
    Tensor parts = {input->dtype == DT_COMPLEX64 ? DT_FLOAT : DT_DOUBLE, input->data, NULL,
                    shape_matrix(tensor_count(input), 2)};
    TRY(tensor_convert(&parts, DT_BOOL, ret));
    uint8_t *flags = ret->data;
    for (int64_t i = 0; i < parts.shape.dims[0]; i++)
        flags[i] = flags[2 * i] | flags[2 * i + 1];
    ret->shape = input->shape;
    return NULL;
}

static Status *run_where(Call *call) {
    TRY(shape_check_min_rank(&call->in[0]->shape, 1));
    if (call->in[0]->dtype == DT_BOOL)
        return list_coordinates(call, call->in[0]);
    CLEANUP(tensor_done) Tensor mask = {0};
    if (dtype_class(call->in[0]->dtype) == CLASS_COMPLEX)
        TRY(mask_complex(call->in[0], &mask));
    else
        TRY(tensor_convert(call->in[0], DT_BOOL, &mask));
    return list_coordinates(call, &mask);
}

// The shape of a list of the slices that `data` holds, one for each element of `indices`.
static Status *shape_of_slices(const Shape *data, const Shape *indices, Shape *ret) {
    *ret = shape_unknown();
    if (data->rank == UNKNOWN || indices->rank == UNKNOWN)
        return NULL;
    Shape prefix = *data;
    prefix.rank = (int)min64(data->rank, indices->rank);
    TRY(status_prefix(shape_merge(&prefix, indices, &prefix),
                      "the data's shape must begin with the indices'"));
    *ret = shape_vector(UNKNOWN);
    return shape_append_range(ret, data, indices->rank, data->rank);
}

static Status *infer_partition(Inference *inference) {
    for (int i = 0; i < inference->out_count; i++)
        TRY(shape_of_slices(&inference->in[0]->shape, &inference->in[1]->shape,
                            &inference->out[i]->shape));
    return NULL;
}

static Status *run_partition(Call *call) {
    const Tensor *data = call->in[0], *parts = call->in[1];
    TRY(status_prefix(indices_check(parts, call->out_count), "partitions"));
    AUTO_FREE int64_t *sizes = calloc((size_t)call->out_count, sizeof *sizes);
    if (!sizes)
        return status_no_memory();
    int64_t count = tensor_count(parts);
    for (int64_t i = 0; i < count; i++)
        sizes[index_at(parts, i)]++;
    Shape shape;
    TRY(shape_of_slices(&data->shape, &parts->shape, &shape));
    for (int i = 0; i < call->out_count; i++) {
        shape.dims[0] = sizes[i];
        TRY(call_allocate(call, i, &shape));
    }
    int64_t length = shape_product(&shape, 1, shape.rank);
    for (int64_t i = count - 1; i >= 0; i--) {
        int64_t part = index_at(parts, i);
        elements_copy(data->dtype, tensor_at(call->out[part], --sizes[part] * length),
                      tensor_at(data, i * length), length);
    }
    return NULL;
}

// One more than the largest index; UNKNOWN unless all are known.
static int64_t stitched_length(const Tensor *const *lists, int count) {
    int64_t length = 0;
    for (int i = 0; i < count; i++) {
        if (!lists[i]->data)
            return UNKNOWN;
        for (int64_t k = tensor_count(lists[i]) - 1; k >= 0; k--)
            length = max64(length, index_at(lists[i], k) + 1);
    }
    return length;
}

static Status *infer_stitch(Inference *inference) {
    int count = inference->in_count / 2;
    Shape *shape = &inference->out[0]->shape;
    for (int i = 0; i < count; i++) {
        Shape slices;
        TRY(shape_of_slices(&inference->in[count + i]->shape, &inference->in[i]->shape, &slices));
        TRY(shape_merge(shape, &slices, shape));
    }
    if (shape->rank != UNKNOWN)
        shape->dims[0] = stitched_length(inference->in, count);
    return NULL;
}

static Status *run_stitch(Call *call) {
    Tensor *output = call->out[0];
    int count = call->in_count / 2;
    int64_t length = shape_product(&output->shape, 1, output->shape.rank);
    TRY(tensor_fill(output, NULL, call->host->cancel));
    for (int i = 0; i < count; i++) {
        const Tensor *indices = call->in[i], *data = call->in[count + i];
        TRY(indices_check(indices, output->shape.dims[0]));
        for (int64_t k = 0, end = tensor_count(indices); k < end; k++)
            elements_copy(output->dtype, tensor_at(output, index_at(indices, k) * length),
                          tensor_at(data, k * length), length);
    }
    return NULL;
}

const Op partition_ops[] = {
    {"DynamicPartition", infer_partition, run_partition, OP_PLAIN_READS},
    {"DynamicStitch", infer_stitch, run_stitch, OP_PLAIN_READS},
    {"ParallelDynamicStitch", infer_stitch, run_stitch, OP_PLAIN_READS},
    {"Where", infer_where, run_where},
    {0},
};
