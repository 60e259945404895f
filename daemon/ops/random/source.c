#include "ops/random/source.h"

#include <inttypes.h>
#include <sys/random.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/resources.h"

typedef struct Stream {
    Object object;
    Philox start;
    bool is_seeded;
    _Atomic uint64_t blocks_taken;
} Stream;

static void stream_destroy(Object *object) {
    free(object);
}

static const ObjectClass stream_class = {"random stream", stream_destroy};

static Status *stream_new(Resources *resources, const char *name, const Attrs *attrs,
                          Object **ret) {
    (void)resources;
    (void)name;
    Philox start = {(uint64_t)attr_int(attrs, "seed"), {0, (uint64_t)attr_int(attrs, "seed2")}};
    bool is_seeded = start.key != 0 || start.counter[1] != 0;
    if (!is_seeded && getrandom(&start, sizeof start, 0) != sizeof start)
        return status_new(CODE_INTERNAL, "the kernel gave no random seed");
    Stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return status_no_memory();
    object_init(&stream->object, &stream_class);
    stream->start = start;
    stream->is_seeded = is_seeded;
    *ret = &stream->object;
    return NULL;
}

Status *stream_prepare(Preparation *preparation) {
    return resources_get(preparation->resources, &stream_class, preparation->name,
                         preparation->attrs, stream_new, preparation->state);
}

static Philox stream_take(Call *call, uint64_t blocks) {
    Stream *stream = *(Stream *const *)call->state;
    // A rebuilt session would repeat a seeded sequence. An unseeded one is as good as new.
    if (stream->is_seeded && blocks > 0)
        call->host->wrote_state = true;
    return philox_skip(stream->start, atomic_fetch_add(&stream->blocks_taken, blocks));
}

static Status *check_key_shapes(const Inference *inference, int first) {
    int64_t key_length = 1, counter_length = UNKNOWN;
    TRY(expect_vector(inference, first, "the key", &key_length));
    TRY(expect_vector(inference, first + 1, "the counter", &counter_length));
    if (!at_graph_time(inference) && counter_length != UNKNOWN && counter_length < 2)
        return status_invalid("the counter must have at least 2 elements");
    return expect_rank(inference, first + 2, 0, "the algorithm");
}

Status *source_infer(const Inference *inference) {
    const Source *source = inference->op->data;
    if (source->kind == SOURCE_SEEDS)
        return expect_vector(inference, source->input, "the seed", &(int64_t){2});
    if (source->kind == SOURCE_VARIABLE)
        return expect_rank(inference, source->input, 0, "the algorithm");
    return source->kind == SOURCE_KEY ? check_key_shapes(inference, source->input) : NULL;
}

Status *check_algorithm(const Tensor *input) {
    int64_t algorithm = tensor_int(input, 0);
    if (algorithm != ALGORITHM_PHILOX && algorithm != ALGORITHM_AUTOMATIC)
        return status_invalid("algorithm %" PRId64 " is not Philox", algorithm);
    return NULL;
}

static Status *read_key(const Tensor *const *in, Philox *ret) {
    TRY(check_algorithm(in[2]));
    const uint64_t *key = in[0]->data, *counter = in[1]->data;
    *ret = (Philox){key[0], {counter[0], counter[1]}};
    return NULL;
}

Status *source_take(Call *call, uint64_t blocks, Philox *ret) {
    const Source *source = call->op->data;
    const Tensor *const *in = call->in + source->input;
    if (source->kind == SOURCE_KEY)
        return read_key(in, ret);
    if (source->kind == SOURCE_VARIABLE)
        return generator_take(call, blocks, ret);
    if (source->kind == SOURCE_SEEDS)
        *ret = philox_from_seeds((uint64_t)tensor_int(*in, 0), (uint64_t)tensor_int(*in, 1));
    else
        *ret = stream_take(call, blocks);
    return NULL;
}

static Status *infer_key_counter(Inference *inference) {
    TRY(infer_scalars(inference));
    inference->out[0]->shape = shape_vector(1);
    inference->out[1]->shape = shape_vector(2);
    return source_infer(inference);
}

static Status *run_algorithm(Call *call) {
    tensor_set_int(call->out[call->out_count - 1], 0, ALGORITHM_PHILOX);
    return NULL;
}

static Status *run_key_counter(Call *call) {
    Philox philox = {0};
    TRY(source_take(call, 0, &philox));
    memcpy(call->out[0]->data, &philox.key, sizeof philox.key);
    memcpy(call->out[1]->data, philox.counter, sizeof philox.counter);
    return call->out_count > 2 ? run_algorithm(call) : NULL;
}

static const Source from_seeds = {SOURCE_SEEDS, 0};

const Op random_key_ops[] = {
    {"StatelessRandomGetAlg", infer_scalars, run_algorithm},
    {"StatelessRandomGetKeyCounter", infer_key_counter, run_key_counter, 0, &from_seeds},
    {"StatelessRandomGetKeyCounterAlg", infer_key_counter, run_key_counter, 0, &from_seeds},
    {0},
};
