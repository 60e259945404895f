#include "ops/random/distributions.h"

#include <math.h>

#include "base/half.h"
#include "base/parallel.h"
#include "base/util.h"
#include "ops/array/real.h"
#include "ops/math/convert.h"
#include "ops/op.h"
#include "ops/random/source.h"

enum {
    BATCH_BLOCKS = 64,
    BATCH_WORDS = BATCH_BLOCKS * BLOCK_WORDS,
    BATCH_COST = BATCH_WORDS * 16,
};

// A block of words gives four numbers of up to 32 bits, or two of 64. Narrow floats are drawn as
// float, and rounded afterwards.
typedef union Batch {
    uint32_t words[BATCH_WORDS];
    float floats[BATCH_WORDS];
    uint64_t longs[BATCH_WORDS / 2];
    double doubles[BATCH_WORDS / 2];
} Batch;

// The low bits of the word become the mantissa of a number in [1, 2).
static inline float uniform_float(uint32_t word, int mantissa_bits) {
    return float_from_bits(0x3f800000 | (word << (23 - mantissa_bits) & 0x7fffff)) - 1;
}

float uniform_single(uint32_t word) {
    return uniform_float(word, 23);
}

double uniform_double(uint32_t high, uint32_t low) {
    return (double)((uint64_t)(high & 0xfffff) << 32 | low) * 0x1p-52;
}

static void draw_uniform(DType dtype, Batch *batch, int count) {
    int mantissa_bits = dtype == DT_HALF ? 10 : dtype == DT_BFLOAT16 ? 7 : 23;
    if (dtype == DT_DOUBLE)
        for (int i = 0; i < count; i++)
            batch->doubles[i] = uniform_double(batch->words[2 * i], batch->words[2 * i + 1]);
    else
        for (int i = 0; i < count; i++)
            batch->floats[i] = uniform_float(batch->words[i], mantissa_bits);
}

// The Box-Muller transform makes a pair of normal numbers from a pair of uniform ones.
static void normal_floats(const uint32_t words[2], float ret[2]) {
    float radius = sqrtf(-2 * logf(fmaxf(uniform_float(words[0], 23), 1e-7F)));
    float angle = (float)(2 * M_PI * uniform_float(words[1], 23));
    ret[0] = sinf(angle) * radius;
    ret[1] = cosf(angle) * radius;
}

static void normal_doubles(const uint32_t words[4], double ret[2]) {
    double radius = sqrt(-2 * log(fmax(uniform_double(words[0], words[1]), 1e-7)));
    double angle = 2 * M_PI * uniform_double(words[2], words[3]);
    ret[0] = sin(angle) * radius;
    ret[1] = cos(angle) * radius;
}

static void draw_normal(DType dtype, Batch *batch, int count) {
    Batch uniform = *batch;
    for (int i = 0; i < count; i += 2) {
        if (dtype == DT_DOUBLE)
            normal_doubles(&uniform.words[2 * i], &batch->doubles[i]);
        else
            normal_floats(&uniform.words[i], &batch->floats[i]);
    }
}

static void next_normal_pair(Words *words, bool is_wide, double ret[2]) {
    uint32_t drawn[4];
    for (int i = 0; i < (is_wide ? 4 : 2); i++)
        drawn[i] = words_next(words);
    if (is_wide) {
        normal_doubles(drawn, ret);
        return;
    }
    float pair[2];
    normal_floats(drawn, pair);
    ret[0] = pair[0];
    ret[1] = pair[1];
}

// Rejection uses up an unknown number of words, so each block's worth of numbers starts afresh, at
// a place that its position in the output decides.
static void draw_truncated(const Sampling *sampling, int64_t first, Batch *batch, int count) {
    bool is_wide = sampling->output->dtype == DT_DOUBLE;
    int group = is_wide ? 2 : 4;
    for (int next = 0; next < count;) {
        uint64_t place = (uint64_t)(first + next) * (BLOCKS_PER_SAMPLE / BLOCK_WORDS);
        Words words = {philox_skip(sampling->philox, place)};
        for (int end = next + group; next < end;) {
            double pair[2];
            next_normal_pair(&words, is_wide, pair);
            for (int i = 0; i < 2 && next < end; i++) {
                if (fabs(pair[i]) >= 2)
                    continue;
                if (is_wide)
                    batch->doubles[next++] = pair[i];
                else
                    batch->floats[next++] = (float)pair[i];
            }
        }
    }
}

static void draw_integers(const Sampling *sampling, Batch *batch, int count) {
    if (dtype_size(sampling->output->dtype) == 8)
        for (int i = 0; i < count; i++)
            batch->longs[i] = sampling->lowest + batch->longs[i] % sampling->range;
    else
        for (int i = 0; i < count; i++)
            batch->words[i] =
                (uint32_t)sampling->lowest + batch->words[i] % (uint32_t)sampling->range;
}

static int numbers_per_batch(DType dtype) {
    return dtype_size(dtype) == 8 ? BATCH_WORDS / 2 : BATCH_WORDS;
}

static void draw_batch(const Sampling *sampling, int64_t index) {
    Tensor *output = sampling->output;
    DType dtype = output->dtype;
    int capacity = numbers_per_batch(dtype), per_block = capacity / BATCH_BLOCKS;
    int64_t first = index * capacity;
    int count = (int)min64(capacity, tensor_count(output) - first);
    Batch batch;
    if (sampling->distribution == TRUNCATED_NORMAL)
        draw_truncated(sampling, first, &batch, count);
    else
        philox_generate(philox_skip(sampling->philox, (uint64_t)index * BATCH_BLOCKS),
                        (count + per_block - 1) / per_block, batch.words);

    if (sampling->distribution == UNIFORM)
        draw_uniform(dtype, &batch, count);
    else if (sampling->distribution == NORMAL)
        draw_normal(dtype, &batch, count);
    else if (sampling->distribution == UNIFORM_INTEGER)
        draw_integers(sampling, &batch, count);
    elements_convert(dtype, tensor_at(output, first), dtype_size(dtype) == 2 ? DT_FLOAT : dtype,
                     &batch, count);
}

int sample_block(Distribution distribution, DType dtype, Philox *philox, double ret[BLOCK_WORDS]) {
    int count = numbers_per_batch(dtype) / BATCH_BLOCKS;
    Batch batch;
    philox_generate(*philox, 1, batch.words);
    *philox = philox_skip(*philox, 1);
    (distribution == UNIFORM ? draw_uniform : draw_normal)(dtype, &batch, count);
    for (int i = 0; i < count; i++)
        ret[i] = dtype == DT_DOUBLE ? batch.doubles[i] : round_to(dtype, batch.floats[i]);
    return count;
}

static void draw_batches(void *context, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i++)
        draw_batch(context, i);
}

Status *sample(Sampling *sampling, const Cancel *cancel) {
    DType dtype = sampling->output->dtype;
    DTypeClass class = dtype_class(dtype);
    bool is_integer = (class == CLASS_SIGNED || class == CLASS_UNSIGNED) && dtype_size(dtype) >= 4;
    if (sampling->distribution >= UNIFORM_INTEGER ? !is_integer : class != CLASS_FLOAT)
        return unsupported_dtype(dtype);
    int capacity = numbers_per_batch(dtype);
    int64_t batches = (tensor_count(sampling->output) + capacity - 1) / capacity;
    return parallel_for_cancellable(cancel, batches, BATCH_COST, draw_batches, sampling);
}
