// Ragged tensors made row by row: from ranges, or from rows of another.
#include <math.h>

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/array/indices.h"
#include "ops/array/operands.h"
#include "ops/array/real.h"
#include "ops/ragged/ragged.h"

enum RangeInput {
    STARTS,
    LIMITS,
    DELTAS
};

// Each input is a vector, or a scalar that serves every row.
static Status *infer_range(Inference *inference) {
    int64_t rows = UNKNOWN;
    bool all_scalars = true;
    for (int i = 0; i < inference->in_count; i++) {
        if (inference->in[i]->shape.rank == 0)
            continue;
        all_scalars = false;
        TRY(expect_vector(inference, i, "a bound or step that is not a scalar", &rows));
    }
    TRY(dim_add(all_scalars ? 1 : rows, 1, &rows));
    inference->out[0]->shape = shape_vector(rows);
    inference->out[1]->shape = shape_vector(UNKNOWN);
    return NULL;
}

static int64_t int_of_row(const Call *call, int input, int64_t row) {
    return index_at(call->in[input], call->in[input]->shape.rank ? row : 0);
}

static double real_of_row(const Call *call, int input, int64_t row) {
    return tensor_real(call->in[input], call->in[input]->shape.rank ? row : 0);
}

// Negative if it is no number, or too large a one.
static int64_t range_length(const Call *call, int64_t row) {
    DType dtype = call->out[1]->dtype;
    if (dtype_class(dtype) == CLASS_FLOAT) {
        double span = real_of_row(call, LIMITS, row) - real_of_row(call, STARTS, row);
        double length = round_to(dtype, round_to(dtype, span) / real_of_row(call, DELTAS, row));
        return length < 0x1p62 ? (int64_t)ceil(fmax(length, 0)) : -1;
    }
    int64_t start = int_of_row(call, STARTS, row), limit = int_of_row(call, LIMITS, row);
    int64_t delta = int_of_row(call, DELTAS, row);
    if (delta > 0 ? limit <= start : limit >= start)
        return 0;
    uint64_t span = (uint64_t)(delta > 0 ? limit - start : start - limit);
    return (int64_t)((span - 1) / (uint64_t)(delta > 0 ? delta : -delta) + 1);
}

// Floats add up their steps, and so gather rounding errors as TensorFlow's do.
static void fill_range(Call *call, int64_t row, int64_t begin, int64_t end) {
    Tensor *values = call->out[1];
    if (dtype_class(values->dtype) != CLASS_FLOAT) {
        int64_t start = int_of_row(call, STARTS, row), delta = int_of_row(call, DELTAS, row);
        for (int64_t i = begin; i < end; i++)
            tensor_set_int(values, i, start + (i - begin) * delta);
        return;
    }
    double value = real_of_row(call, STARTS, row), delta = real_of_row(call, DELTAS, row);
    for (int64_t i = begin; i < end; i++) {
        tensor_set_real(values, i, value);
        value = round_to(values->dtype, value + delta);
    }
}

static Status *run_range(Call *call) {
    Tensor *splits = call->out[0];
    int64_t rows = tensor_count(splits) - 1, total = 0;
    for (int64_t row = 0; row < rows; row++) {
        if (real_of_row(call, DELTAS, row) == 0)
            return status_invalid("a step is zero");
        int64_t length = range_length(call, row);
        if (length < 0)
            return status_invalid("a range is too long, or its length is not a number");
        TRY(dim_add(total, length, &total));
        tensor_set_int(splits, row + 1, total);
    }
    Shape shape = shape_vector(total);
    TRY(output_splits(call, 0, rows, total));
    TRY(call_allocate(call, 1, &shape));
    for (int64_t row = 0; row < rows; row++)
        fill_range(call, row, index_at(splits, row), index_at(splits, row + 1));
    return NULL;
}

static Status *infer_gather(Inference *inference) {
    int depth = inference->in_count - 2;
    int rank = inference->out_count - depth;
    if (rank < 0)
        return status_invalid("OUTPUT_RAGGED_RANK is too small for the input");
    TRY(expect_rank(inference, depth + 1, rank, "the indices"));
    Shape *values = &inference->out[inference->out_count - 1]->shape;
    *values = inference->in[depth]->shape;
    values->dims[0] = UNKNOWN;
    TRY(shape_check_min_rank(values, 1));
    return infer_ragged_output(inference);
}

// A scalar index takes what is inside one row, so that the result has one ragged axis fewer.
static Status *run_gather(Call *call) {
    const Tensor *indices = call->in[call->in_count - 1];
    Ragged source;
    TRY(ragged_input(call, call->in_count - 2, &source));
    TRY(indices_check(indices, ragged_rows(&source, 0)));
    if (indices->shape.rank == 0) {
        int64_t row = index_at(indices, 0);
        RaggedRows inside = {{source.splits + 1, source.depth - 1, source.values},
                             index_at(source.splits[0], row),
                             index_at(source.splits[0], row + 1)};
        return output_joined(call, 0, &inside, 1, source.values->shape);
    }
    int64_t count = tensor_count(indices);
    AUTO_FREE RaggedRows *parts = limited_calloc((size_t)count + 1, sizeof *parts);
    if (!parts)
        return status_no_memory();
    for (int64_t i = 0; i < count; i++)
        parts[i] = (RaggedRows){source, index_at(indices, i), index_at(indices, i) + 1};
    TRY(output_uniform_splits(call, &indices->shape));
    return output_joined(call, indices->shape.rank - 1, parts, count, source.values->shape);
}

const Op ragged_row_ops[] = {
    {"RaggedGather", infer_gather, run_gather},
    {"RaggedRange", infer_range, run_range},
    {0},
};
