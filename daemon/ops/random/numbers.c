// Tensors of random numbers.
#include <inttypes.h>

#include "ops/array/operands.h"
#include "ops/random/distributions.h"
#include "ops/random/source.h"

typedef struct RandomOp {
    Source source;
    Distribution distribution;
} RandomOp;

static Status *infer_random(Inference *inference) {
    const RandomOp *random = inference->op->data;
    TRY(source_infer(inference));
    if (random->distribution == UNIFORM_INTEGER) {
        TRY(expect_rank(inference, inference->in_count - 2, 0, "minval"));
        TRY(expect_rank(inference, inference->in_count - 1, 0, "maxval"));
    }
    return shape_operand(inference, source_shape_input(&random->source), &inference->out[0]->shape);
}

static Status *read_bounds(const Call *call, Sampling *sampling) {
    int64_t lowest = tensor_int(call->in[call->in_count - 2], 0);
    int64_t limit = tensor_int(call->in[call->in_count - 1], 0);
    bool is_unsigned = sampling->output->dtype == DT_UINT64;
    if (is_unsigned ? (uint64_t)lowest >= (uint64_t)limit : lowest >= limit)
        return status_invalid("minval %" PRId64 " must be less than maxval %" PRId64, lowest,
                              limit);
    sampling->lowest = (uint64_t)lowest;
    sampling->range = (uint64_t)limit - (uint64_t)lowest;
    return NULL;
}

static Status *run_random(Call *call) {
    const RandomOp *random = call->op->data;
    Sampling sampling = {random->distribution, .output = call->out[0]};
    int64_t count = tensor_count(call->out[0]);
    if (count > 0 && random->distribution == UNIFORM_INTEGER)
        TRY(read_bounds(call, &sampling));
    TRY(source_take(call, (uint64_t)count * BLOCKS_PER_SAMPLE, &sampling.philox));
    return sample(&sampling, call->host->cancel);
}

#define STATEFUL(distribution)                                                                     \
    infer_random, run_random, OP_READS_STATE, &(const RandomOp){{SOURCE_STREAM}, distribution},    \
        stream_prepare, sizeof(void *)
#define STATELESS(source, distribution)                                                            \
    infer_random, run_random, 0, &(const RandomOp) {                                               \
        {source, 1}, distribution                                                                  \
    }
#define GENERATED(distribution)                                                                    \
    infer_random, run_random, OP_WRITES_STATE,                                                     \
        (&(const RandomOp){{SOURCE_VARIABLE, 1}, distribution})

const Op random_number_ops[] = {
    {"NonDeterministicInts", STATEFUL(UNIFORM_BITS)},
    {"RandomStandardNormal", STATEFUL(NORMAL)},
    {"RandomUniform", STATEFUL(UNIFORM)},
    {"RandomUniformInt", STATEFUL(UNIFORM_INTEGER)},
    {"StatefulStandardNormalV2", GENERATED(NORMAL)},
    {"StatefulTruncatedNormal", GENERATED(TRUNCATED_NORMAL)},
    {"StatefulUniform", GENERATED(UNIFORM)},
    {"StatefulUniformFullInt", GENERATED(UNIFORM_BITS)},
    {"StatefulUniformInt", GENERATED(UNIFORM_INTEGER)},
    {"StatelessRandomNormal", STATELESS(SOURCE_SEEDS, NORMAL)},
    {"StatelessRandomNormalV2", STATELESS(SOURCE_KEY, NORMAL)},
    {"StatelessRandomUniform", STATELESS(SOURCE_SEEDS, UNIFORM)},
    {"StatelessRandomUniformFullInt", STATELESS(SOURCE_SEEDS, UNIFORM_BITS)},
    {"StatelessRandomUniformFullIntV2", STATELESS(SOURCE_KEY, UNIFORM_BITS)},
    {"StatelessRandomUniformInt", STATELESS(SOURCE_SEEDS, UNIFORM_INTEGER)},
    {"StatelessRandomUniformIntV2", STATELESS(SOURCE_KEY, UNIFORM_INTEGER)},
    {"StatelessRandomUniformV2", STATELESS(SOURCE_KEY, UNIFORM)},
    {"StatelessTruncatedNormal", STATELESS(SOURCE_SEEDS, TRUNCATED_NORMAL)},
    {"StatelessTruncatedNormalV2", STATELESS(SOURCE_KEY, TRUNCATED_NORMAL)},
    {"TruncatedNormal", STATEFUL(TRUNCATED_NORMAL)},
    {0},
};
