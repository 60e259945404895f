// Counting values into bins.
#include <inttypes.h>
#include <math.h>

#include "base/parallel.h"
#include "base/util.h"
#include "ops/array/indices.h"
#include "ops/array/operands.h"
#include "ops/array/real.h"
#include "ops/state/combiner.h"

enum BincountInput {
    VALUES,
    SIZE,
    WEIGHTS, // empty for a weight of one each
};

static Status *infer_bincount(Inference *inference) {
    const Shape *values = &inference->in[VALUES]->shape, *weights = &inference->in[WEIGHTS]->shape;
    if (!at_graph_time(inference) && shape_count(weights) > 0)
        TRY(status_prefix(shape_merge(values, weights, &(Shape){0}), "values and weights"));
    int64_t size = UNKNOWN;
    TRY(expect_rank(inference, SIZE, 0, "size"));
    TRY(known_size(inference, SIZE, 0, "size", &size));
    inference->out[0]->shape = shape_vector(size);
    return NULL;
}

// Each row of a matrix has bins of its own.
static Status *infer_dense_bincount(Inference *inference) {
    const Shape *values = &inference->in[VALUES]->shape;
    Shape *shape = &inference->out[0]->shape;
    if (values->rank > 2)
        return status_invalid("the values must have rank 2 or less, but have shape %s",
                              shape_text(values).text);
    TRY(infer_bincount(inference));
    if (values->rank == UNKNOWN)
        *shape = shape_unknown();
    return values->rank == 2 ? shape_insert(shape, 0, values->dims[0]) : NULL;
}

static Status *run_bincount(Call *call) {
    const Tensor *values = call->in[VALUES], *weights = call->in[WEIGHTS];
    Tensor *bins = call->out[0];
    TRY(tensor_fill(bins, NULL, call->host->cancel));
    bool adds = !attr_bool(call->attrs, "binary_output");
    bool is_weighted = adds && tensor_count(weights) > 0;
    bool counts_integers = adds && !is_weighted && dtype_class(bins->dtype) == CLASS_SIGNED;
    CLEANUP(combiner_done) Combiner combiner = {0};
    TRY(combiner_init(&combiner, adds ? "AddV2" : NULL, bins->dtype, 1, false, call->host));
    max_align_t one;
    elements_convert(bins->dtype, &one, DT_INT32, &(int32_t){1}, 1);

    int64_t count = tensor_count(values), size = shape_dim(&bins->shape, -1);
    int64_t columns = bins->shape.rank == 2 ? values->shape.dims[1] : count;
    for (int64_t i = 0; i < count; i++) {
        TRY(cancel_poll(call->host->cancel, i));
        int64_t value = index_at(values, i);
        if (value < 0)
            return status_invalid("the values must not be negative, but one is %" PRId64, value);
        if (value >= size)
            continue;
        int64_t bin = i / columns * size + value;
        if (counts_integers)
            tensor_set_int(bins, bin, tensor_int(bins, bin) + 1);
        else
            TRY(combiner_run(&combiner, tensor_at(bins, bin),
                             is_weighted ? tensor_at(weights, i) : &one));
    }
    return NULL;
}

static Status *infer_histogram(Inference *inference) {
    TRY(expect_vector(inference, 1, "value_range", &(int64_t){2}));
    TRY(expect_rank(inference, 2, 0, "nbins"));
    int64_t size = UNKNOWN;
    if (known_int(inference, 2, 0, &size) && size <= 0)
        return status_invalid("nbins must be positive, but is %" PRId64, size);
    inference->out[0]->shape = shape_vector(size);
    return NULL;
}

// Values outside the range go to the bins at its ends.
static Status *run_histogram(Call *call) {
    Tensor *bins = call->out[0];
    double low = tensor_real(call->in[1], 0), high = tensor_real(call->in[1], 1);
    if (!(low < high))
        return status_invalid("value_range must rise, but is [%g, %g]", low, high);
    TRY(tensor_fill(bins, NULL, call->host->cancel));
    double size = (double)tensor_count(bins), step = high / size - low / size;
    for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
        TRY(cancel_poll(call->host->cancel, i));
        double value = tensor_real(call->in[0], i);
        if (isnan(value))
            return status_invalid("the values must not hold NaN");
        int64_t bin = (int64_t)fmin(fmax((value - low) / step, 0), size - 1);
        tensor_set_int(bins, bin, index_at(bins, bin) + 1);
    }
    return NULL;
}

const Op bin_ops[] = {
    {"Bincount", infer_bincount, run_bincount, OP_PLAIN_READS},
    {"DenseBincount", infer_dense_bincount, run_bincount, OP_PLAIN_READS},
    {"HistogramFixedWidth", infer_histogram, run_histogram},
    {0},
};
