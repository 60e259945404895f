// Pooling over regions whose sizes vary at random: Graham, "Fractional max-pooling".
#include <math.h>

#include "base/parallel.h"
#include "base/util.h"
#include "ops/array/real.h"
#include "ops/random/distributions.h"
#include "ops/random/source.h"

typedef struct FractionalPool {
    Source source;
    bool averages;
} FractionalPool;

static Status *infer_fractional(Inference *inference) {
    const Attr *ratios = attr_list(inference->attrs, "pooling_ratio", ATTR_FLOAT);
    Shape *shape = &inference->out[0]->shape;
    TRY(shape_with_rank(&inference->in[0]->shape, 4, shape));
    if (ratios->count != 4)
        return status_invalid("pooling_ratio must have 4 values, not %d", ratios->count);
    for (int i = 0; i < 4; i++) {
        if (!(ratios->floats[i] >= 1))
            return status_invalid("a pooling ratio of %g is less than 1", ratios->floats[i]);
        double size = floorf((float)shape->dims[i] / ratios->floats[i]);
        if (shape->dims[i] != UNKNOWN && ratios->floats[i] > 1)
            shape->dims[i] = min64((int64_t)size, shape->dims[i]);
    }
    for (int i = 1; i <= 2; i++) {
        inference->out[i]->shape = shape_vector(UNKNOWN);
        TRY(dim_add(shape->dims[i], 1, &inference->out[i]->shape.dims[0]));
    }
    return NULL;
}

// Evenly spaced from a random offset, which is limited so that the regions at the ends are no
// different from the others.
static void cut_evenly(int64_t length, int64_t count, Words *words, int64_t *cuts) {
    int64_t least = length / count;
    double ratio = (double)length / (double)count;
    double limit = fmin((double)(least + 2) / ratio - 1,
                        (double)(length + 1 - least) / ratio - (double)(count - 1));
    uint32_t high = words_next(words);
    double offset = uniform_double(high, words_next(words)) * limit;
    for (int64_t i = 1; i < count; i++)
        cuts[i] = min64((int64_t)ceil(ratio * ((double)i + offset)) - 1, length - 1);
    cuts[count] = length;
}

// Regions of two sizes, in a random order.
static void cut_randomly(int64_t length, int64_t count, Words *words, int64_t *cuts) {
    int64_t *sizes = cuts + 1;
    for (int64_t i = 0; i < count; i++)
        sizes[i] = length / count + (i < length % count);
    for (int64_t i = 0; i < count; i++) {
        int64_t chosen = i + words_next(words) % (count - i), size = sizes[chosen];
        sizes[chosen] = sizes[i];
        sizes[i] = cuts[i] + size;
    }
}

static Status *choose_cuts(Call *call) {
    const Attrs *attrs = call->attrs;
    bool repeats = attr_bool(attrs, "deterministic");
    if (!repeats && (attr_int(attrs, "seed") || attr_int(attrs, "seed2")))
        return status_invalid("only a deterministic pool takes seeds");
    const int64_t *counts = call->out[0]->shape.dims;
    Philox philox = {0};
    TRY(source_take(call, repeats ? 0 : (uint64_t)(counts[1] + counts[2]), &philox));
    for (int axis = 1; axis <= 2; axis++) {
        int64_t *cuts = call->out[axis]->data;
        Words words = {philox};
        cuts[0] = 0;
        (attr_bool(attrs, "pseudo_random") ? cut_evenly : cut_randomly)(
            call->in[0]->shape.dims[axis], counts[axis], &words, cuts);
        philox = words.philox;
    }
    return NULL;
}

// A long double holds every int64.
static long double element(const Tensor *tensor, int64_t i) {
    return tensor->dtype == DT_INT64 ? (long double)tensor_int(tensor, i) : tensor_real(tensor, i);
}

typedef struct Region {
    int64_t first; // element
    int64_t height, width;
} Region;

static long double pool_region(const Call *call, Region region) {
    const FractionalPool *pool = call->op->data;
    const int64_t *dims = call->in[0]->shape.dims;
    long double result = pool->averages ? 0 : -INFINITY;
    for (int64_t y = 0; y < region.height; y++) {
        for (int64_t x = 0; x < region.width; x++) {
            long double value = element(call->in[0], region.first + (y * dims[2] + x) * dims[3]);
            result = pool->averages ? result + value : value > result ? value : result;
        }
    }
    return pool->averages ? result / (long double)(region.height * region.width) : result;
}

static void pool_pixels(void *context, int64_t begin, int64_t end) {
    const Call *call = context;
    Tensor *output = call->out[0];
    const int64_t *in = call->in[0]->shape.dims, *out = output->shape.dims;
    bool overlaps = attr_bool(call->attrs, "overlapping");
    for (int64_t pixel = begin; pixel < end; pixel++) {
        const int64_t *rows = tensor_at(call->out[1], pixel / out[2] % out[1]);
        const int64_t *columns = tensor_at(call->out[2], pixel % out[2]);
        Region region = {((pixel / out[2] / out[1] * in[1] + rows[0]) * in[2] + columns[0]) * in[3],
                         min64(rows[1] + overlaps, in[1]) - rows[0],
                         min64(columns[1] + overlaps, in[2]) - columns[0]};
        for (int64_t i = pixel * in[3]; i < (pixel + 1) * in[3]; i++, region.first++) {
            if (dtype_class(output->dtype) == CLASS_FLOAT)
                tensor_set_real(output, i, (double)pool_region(call, region));
            else
                tensor_set_int(output, i, (int64_t)pool_region(call, region));
        }
    }
}

static Status *run_fractional(Call *call) {
    const float *ratios = attr_list(call->attrs, "pooling_ratio", ATTR_FLOAT)->floats;
    if (ratios[0] != 1 || ratios[3] != 1)
        return status_unimplemented("the ratios for the batch and the channels must be 1");
    if (tensor_count(call->out[0]) == 0)
        return status_invalid("an input of shape %s is smaller than the pooling ratios",
                              shape_text(&call->in[0]->shape).text);
    TRY(choose_cuts(call));
    int64_t pixels = shape_product(&call->out[0]->shape, 0, 3);
    double cost = 16 * (double)tensor_count(call->in[0]) / (double)pixels;
    return parallel_for_cancellable(call->host->cancel, pixels, cost, pool_pixels, call);
}

static const FractionalPool average = {{SOURCE_STREAM}, true}, maximum = {{SOURCE_STREAM}};

const Op fractional_pool_ops[] = {
    {"FractionalAvgPool", infer_fractional, run_fractional, OP_READS_STATE, &average,
     stream_prepare, sizeof(void *)},
    {"FractionalMaxPool", infer_fractional, run_fractional, OP_READS_STATE, &maximum,
     stream_prepare, sizeof(void *)},
    {0},
};
