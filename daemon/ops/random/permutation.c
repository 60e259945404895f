// Where an index goes under a pseudorandom permutation that is never written out: a reduced Simon
// cipher (Beaulieu et al.), applied again until its result is in range.
#include <inttypes.h>
#include <math.h>

#include "base/util.h"
#include "ops/array/operands.h"

enum {
    INDEX,
    SEED,
    MAX_INDEX,
};

enum {
    KEY_WORDS = 3,
    MIN_ROUNDS = 4,
    MAX_ROUNDS = 1000,
    MIN_WORD_BITS = 8,
};

typedef struct Cipher {
    int rounds;
    int bits; // in a word, which is half a block
    uint64_t keys[MAX_ROUNDS];
} Cipher;

static uint64_t low_word(const Cipher *cipher, uint64_t value) {
    return value & ((UINT64_C(1) << cipher->bits) - 1);
}

// To the left.
static uint64_t rotate(const Cipher *cipher, uint64_t word, int by) {
    return low_word(cipher, word << by | word >> (cipher->bits - by));
}

static void schedule_keys(Cipher *cipher, const Tensor *seeds, int64_t row) {
    uint64_t *keys = cipher->keys, constants = low_word(cipher, 0x7369f885192c0ef5);
    for (int i = 0; i < KEY_WORDS; i++)
        keys[i] = low_word(cipher, (uint64_t)tensor_int(seeds, row * KEY_WORDS + i));
    for (int i = KEY_WORDS; i < cipher->rounds; i++, constants >>= 1)
        keys[i] = low_word(cipher, ~UINT64_C(3)) ^ (constants & 1) ^ keys[i - KEY_WORDS] ^
                  rotate(cipher, keys[i - 1], cipher->bits - 3) ^
                  rotate(cipher, keys[i - 1], cipher->bits - 4);
}

static uint64_t encrypt_block(const Cipher *cipher, uint64_t block) {
    uint64_t words[2] = {low_word(cipher, block >> cipher->bits), low_word(cipher, block)};
    for (int i = 0; i < cipher->rounds; i++) {
        uint64_t other = words[1 - i % 2];
        words[i % 2] ^= (rotate(cipher, other, 1) & rotate(cipher, other, 8)) ^
                        rotate(cipher, other, 2) ^ cipher->keys[i];
    }
    return words[0] << cipher->bits | words[1];
}

// Each input has one item for all, or a vector of them.
static Status *infer_index_shuffle(Inference *inference) {
    int64_t length = UNKNOWN;
    bool has_vector = false, is_known = true;
    for (int i = INDEX; i <= MAX_INDEX; i++) {
        const Shape *shape = &inference->in[i]->shape;
        int item_rank = i == SEED;
        is_known &= shape->rank != UNKNOWN;
        if (shape->rank == UNKNOWN)
            continue;
        if (shape->rank < item_rank || shape->rank > item_rank + 1)
            return status_invalid("input %d cannot have shape %s", i, shape_text(shape).text);
        if (i == SEED && inference->in_hints && shape_dim(shape, -1) == UNKNOWN)
            return status_invalid("the graph must give the seed's last dimension");
        if (i == SEED)
            TRY(status_prefix(dim_merge(shape_dim(shape, -1), KEY_WORDS, &(int64_t){0}),
                              "the seed"));
        has_vector |= shape->rank > item_rank;
        if (shape->rank > item_rank)
            TRY(dim_merge(length, shape->dims[0], &length));
    }
    if (has_vector || is_known)
        inference->out[0]->shape = has_vector ? shape_vector(length) : shape_scalar();
    return NULL;
}

static Status *shuffle_index(Call *call, Cipher *cipher, int64_t i) {
    const Tensor *const *in = call->in;
    int64_t given = tensor_int(in[INDEX], in[INDEX]->shape.rank ? i : 0);
    uint64_t index = (uint64_t)given;
    uint64_t last = (uint64_t)tensor_int(in[MAX_INDEX], in[MAX_INDEX]->shape.rank ? i : 0);
    bool is_signed = dtype_class(in[INDEX]->dtype) == CLASS_SIGNED;
    if (index > last || (is_signed && (given < 0 || (int64_t)last < 0)))
        return status_invalid("index %" PRId64 " is not in [0, max_index]", given);
    cipher->bits = (int)fmax(MIN_WORD_BITS, ceil(log2((double)last) / 2));
    schedule_keys(cipher, in[SEED], in[SEED]->shape.rank > 1 ? i : 0);
    do
        index = encrypt_block(cipher, index);
    while (index > last);
    tensor_set_int(call->out[0], i, (int64_t)index);
    return cancel_check(call->host->cancel);
}

static Status *run_index_shuffle(Call *call) {
    int64_t rounds = attr_int(call->attrs, "rounds");
    if (rounds < MIN_ROUNDS || rounds > MAX_ROUNDS || rounds % 2 != 0)
        return status_invalid("rounds must be even, and from %d to %d", MIN_ROUNDS, MAX_ROUNDS);
    if (tensor_count(call->out[0]) == 0)
        return status_invalid("there are no indices");
    Cipher cipher = {(int)rounds};
    for (int64_t i = 0, count = tensor_count(call->out[0]); i < count; i++)
        TRY(shuffle_index(call, &cipher, i));
    return NULL;
}

const Op random_permutation_ops[] = {
    {"RandomIndexShuffle", infer_index_shuffle, run_index_shuffle},
    {0},
};
