// The state of a tf.random.Generator: a variable with Philox's counter, and then its key.
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/random/source.h"
#include "ops/state/access.h"

enum {
    STATE_LENGTH = 3
};

static Status *infer_skip(Inference *inference) {
    if (inference->out_count > 0)
        inference->out[0]->shape = shape_vector(STATE_LENGTH);
    TRY(expect_rank(inference, 1, 0, "the algorithm"));
    return expect_rank(inference, 2, 0, "delta");
}

// A call, and what it takes from the generator.
typedef struct Taking {
    Call call;
    uint64_t blocks;
    Philox taken;
} Taking;

static Status *advance(Call *call, Tensor *state) {
    Taking *taking = (Taking *)call;
    if (state->shape.rank != 1 || state->shape.dims[0] < STATE_LENGTH)
        return status_invalid("the state must be a vector of at least %d elements", STATE_LENGTH);
    uint64_t *words = state->data;
    taking->taken = (Philox){words[2], {words[0], words[1]}};
    Philox moved = philox_skip(taking->taken, taking->blocks);
    memcpy(words, moved.counter, sizeof moved.counter);
    return NULL;
}

Status *generator_take(const Call *call, uint64_t blocks, Philox *ret) {
    Taking taking = {*call, blocks};
    TRY(check_algorithm(call->in[1]));
    TRY(variable_change(&taking.call, DT_INT64, false, advance));
    *ret = taking.taken;
    return NULL;
}

static Status *run_skip(Call *call) {
    Philox before = {0};
    TRY(generator_take(call, (uint64_t)tensor_int(call->in[2], 0) * BLOCKS_PER_SAMPLE, &before));
    const uint64_t words[STATE_LENGTH] = {before.counter[0], before.counter[1], before.key};
    if (call->out_count > 0)
        memcpy(call->out[0]->data, words, sizeof words);
    return NULL;
}

const Op random_generator_ops[] = {
    {"RngReadAndSkip", infer_skip, run_skip, OP_WRITES_STATE},
    {"RngSkip", infer_skip, run_skip, OP_WRITES_STATE},
    {0},
};
