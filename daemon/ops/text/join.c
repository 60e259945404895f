// Putting strings together.
#include "base/limited_calloc.h"
#include "ops/array/indices.h"
#include "ops/array/operands.h"
#include "ops/text/composer.h"
#include "ops/text/strings.h"

// A scalar is joined to every element of the others.
static Status *infer_join(Inference *inference) {
    Shape shape = shape_unknown();
    bool all_scalars = true;
    for (int i = 0; i < inference->in_count; i++) {
        const Shape *input = &inference->in[i]->shape;
        all_scalars &= input->rank == 0;
        if (input->rank > 0)
            TRY(shape_merge(&shape, input, &shape));
    }
    inference->out[0]->shape = all_scalars ? shape_scalar() : shape;
    return NULL;
}

static Status *run_join(Call *call) {
    TString separator = attr_text(call->attrs, "separator");
    CLEANUP(composer_done) Composer composer = composer_for(call, 0);
    for (int64_t i = 0, count = tensor_count(call->out[0]); i < count; i++) {
        for (int k = 0; k < call->in_count; k++) {
            if (k > 0)
                composer_append(&composer, &separator);
            composer_append(&composer, &strings_in(call, k)[call->in[k]->shape.rank ? i : 0]);
        }
        TRY(composer_next(&composer));
    }
    return composer_finish(&composer);
}

// Some of a tensor's axes, the one that varies fastest first.
typedef struct Axes {
    int count;
    int items[MAX_RANK];
    unsigned mask;
} Axes;

// A graph being built may repeat an axis, and has its own code for one out of range.
static Status *read_axes(const Tensor *given, int rank, bool is_static, Axes *ret) {
    *ret = (Axes){0};
    for (int64_t i = 0; i < tensor_count(given); i++) {
        int64_t signed_axis = tensor_int(given, i);
        if (signed_axis < -rank || signed_axis >= rank)
            return status_new(is_static ? CODE_INVALID_ARGUMENT : CODE_OUT_OF_RANGE,
                              "there is no axis %lld at rank %d", (long long)signed_axis, rank);
        int axis = (int)(signed_axis < 0 ? signed_axis + rank : signed_axis);
        if (!(ret->mask >> axis & 1))
            ret->items[ret->count++] = axis;
        else if (!is_static)
            return status_invalid("axis %d is listed twice", axis);
        ret->mask |= 1U << axis;
    }
    return NULL;
}

// Where the element lies that comes at `position` in a walk along `axes`.
static int64_t offset_along(const Axes *axes, const Shape *shape, int64_t position) {
    int64_t offset = 0;
    for (int i = 0; i < axes->count; i++) {
        int axis = axes->items[i];
        offset += position % shape->dims[axis] * shape_product(shape, axis + 1, shape->rank);
        position /= shape->dims[axis];
    }
    return offset;
}

static Status *infer_reduce_join(Inference *inference) {
    const Shape *input = &inference->in[0]->shape;
    Shape *output = &inference->out[0]->shape;
    bool keeps_dims = attr_bool(inference->attrs, "keep_dims");
    if (!inference->in[1]->data || input->rank == UNKNOWN) {
        *output = shape_of_rank(keeps_dims ? input->rank : UNKNOWN);
        return NULL;
    }
    Axes reduced;
    TRY(read_axes(inference->in[1], input->rank, at_graph_time(inference), &reduced));
    *output = shape_scalar();
    for (int axis = 0; axis < input->rank; axis++)
        if (!(reduced.mask >> axis & 1) || keeps_dims)
            TRY(shape_append(output, reduced.mask >> axis & 1 ? 1 : input->dims[axis]));
    return NULL;
}

static Status *run_reduce_join(Call *call) {
    const Shape *shape = &call->in[0]->shape;
    Axes reduced, kept = {0};
    TRY(read_axes(call->in[1], shape->rank, false, &reduced));
    for (int axis = shape->rank - 1; axis >= 0; axis--)
        if (!(reduced.mask >> axis & 1))
            kept.items[kept.count++] = axis;
    TString separator = attr_text(call->attrs, "separator");
    CLEANUP(composer_done) Composer composer = composer_for(call, 0);
    int64_t count = tensor_count(call->out[0]);
    int64_t length = count ? tensor_count(call->in[0]) / count : 0;
    for (int64_t i = 0; i < count; i++) {
        const TString *first = strings_in(call, 0) + (length ? offset_along(&kept, shape, i) : 0);
        for (int64_t k = 0; k < length; k++) {
            if (k > 0)
                composer_append(&composer, &separator);
            composer_append(&composer, &first[offset_along(&reduced, shape, k)]);
        }
        TRY(composer_next(&composer));
    }
    return composer_finish(&composer);
}

static Status *infer_segment_join(Inference *inference) {
    const Shape *input = &inference->in[0]->shape, *ids = &inference->in[1]->shape;
    int64_t segments = UNKNOWN;
    TRY(expect_rank(inference, 2, 0, "the number of segments"));
    TRY(known_size(inference, 2, 0, "the number of segments", &segments));
    if (input->rank == UNKNOWN || ids->rank == UNKNOWN)
        return NULL;
    TRY(shape_check_min_rank(input, ids->rank));
    for (int axis = 0; axis < ids->rank; axis++)
        TRY(dim_merge(input->dims[axis], ids->dims[axis], &(int64_t){0}));
    inference->out[0]->shape = shape_vector(segments);
    return shape_append_range(&inference->out[0]->shape, input, ids->rank, input->rank);
}

static Status *run_segment_join(Call *call) {
    const Tensor *ids = call->in[1];
    const Shape *shape = &call->out[0]->shape;
    int64_t segments = shape->dims[0], width = shape_product(shape, 1, shape->rank);
    TRY(status_prefix(shape_check_min_rank(&ids->shape, 1), "the segment ids"));
    TRY(indices_check(ids, segments));
    if (segments == 0 || width == 0)
        return NULL;
    // A list of rows for each segment. Rows count from 1, so that 0 ends it.
    AUTO_FREE int64_t *first =
        limited_calloc((size_t)(segments + tensor_count(ids)), sizeof *first);
    if (!first)
        return status_no_memory();
    int64_t *next = first + segments - 1;
    for (int64_t row = tensor_count(ids); row > 0; row--) {
        next[row] = first[index_at(ids, row - 1)];
        first[index_at(ids, row - 1)] = row;
    }
    const char *separator = attr_string(call->attrs, "separator"); // here, a NUL ends it
    CLEANUP(composer_done) Composer composer = composer_for(call, 0);
    for (int64_t i = 0; i < segments * width; i++) {
        for (int64_t row = first[i / width]; row; row = next[row]) {
            if (composer.text.size > composer.start) // so leading empty strings leave no trace
                composer_bytes(&composer, separator, strlen(separator));
            composer_append(&composer, &strings_in(call, 0)[(row - 1) * width + i % width]);
        }
        TRY(composer_next(&composer));
    }
    return composer_finish(&composer);
}

const Op string_join_ops[] = {
    {"StringJoin", infer_join, run_join},
    {"ReduceJoin", infer_reduce_join, run_reduce_join},
    {"UnsortedSegmentJoin", infer_segment_join, run_segment_join},
    {0},
};
