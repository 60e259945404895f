// Hashing strings into buckets, and tensors into fingerprints.
#include "base/parallel.h"
#include "base/util.h"
#include "ops/adapters.h"
#include "ops/array/operands.h"
#include "ops/text/hash.h"
#include "ops/text/strings.h"

enum {
    HASH_COST = 64,
    FINGERPRINT_BYTES = 8,
};

typedef enum HashKind {
    HASH_MURMUR,
    HASH_FARM,
    HASH_SIP,
} HashKind;

typedef struct Buckets {
    HashKind kind;
    uint64_t count;
    uint64_t key[2];
} Buckets;

static Status *prepare_buckets(Preparation *preparation) {
    Buckets *buckets = preparation->state;
    buckets->kind = *(const HashKind *)preparation->op->data;
    buckets->count = (uint64_t)attr_int(preparation->attrs, "num_buckets");
    if (buckets->kind != HASH_SIP)
        return NULL;
    const Attr *key = attr_list(preparation->attrs, "key", ATTR_INT);
    if (key->count != 2)
        return status_invalid("the key must have 2 elements, not %d", key->count);
    memcpy(buckets->key, key->ints, sizeof buckets->key);
    return NULL;
}

static uint64_t hash_string(const Buckets *buckets, const TString *string) {
    if (buckets->kind == HASH_FARM)
        return fingerprint64(string->data, string->size);
    return buckets->kind == HASH_SIP ? siphash(buckets->key, string->data, string->size)
                                     : murmur_hash(string->data, string->size);
}

static void bucket_range(void *context, int64_t begin, int64_t end) {
    const Call *call = context;
    const Buckets *buckets = call->state;
    uint64_t *out = call->out[0]->data;
    for (int64_t i = begin; i < end; i++)
        out[i] = hash_string(buckets, &strings_in(call, 0)[i]) % buckets->count;
}

static Status *run_buckets(Call *call) {
    return parallel_for_cancellable(call->host->cancel, tensor_count(call->in[0]),
                                    HASH_COST + mean_string_size(call->in[0]), bucket_range, call);
}

static Status *infer_fingerprint(Inference *inference) {
    TRY(shape_check_min_rank(&inference->in[0]->shape, 1));
    inference->out[0]->shape =
        shape_matrix(shape_dim(&inference->in[0]->shape, 0), FINGERPRINT_BYTES);
    return expect_rank(inference, 1, 0, "the method");
}

static Status *fingerprint_each(const Tensor *strings, const Cancel *cancel, Tensor *ret) {
    TRY(tensor_new(DT_UINT64, &strings->shape, ret));
    const TString *items = strings->data;
    for (int64_t i = 0, count = tensor_count(strings); i < count; i++) {
        TRY(cancel_poll(cancel, i));
        ((uint64_t *)ret->data)[i] = fingerprint64(items[i].data, items[i].size);
    }
    return NULL;
}

static Status *run_fingerprint(Call *call) {
    static const TString method = {"farmhash64", sizeof "farmhash64" - 1};
    if (!tstring_equal(strings_in(call, 1), &method))
        return status_invalid("the only method is %s", method.data);
    const Tensor *data = call->in[0];
    CLEANUP(tensor_done) Tensor hashes = {0};
    if (data->dtype == DT_STRING) {
        TRY(fingerprint_each(data, call->host->cancel, &hashes));
        data = &hashes;
    } else if (!dtype_is_plain(data->dtype)) {
        return status_invalid("%s has no fingerprint", dtype_name(data->dtype));
    }
    int64_t width = shape_product(&data->shape, 1, data->shape.rank);
    size_t stride = (size_t)width * dtype_size(data->dtype);
    for (size_t i = 0; i < (size_t)data->shape.dims[0]; i++) {
        const char *row = (const char *)data->data + i * stride;
        bool is_hashed = hashes.data && width == 1;
        uint64_t hash = is_hashed ? ((uint64_t *)hashes.data)[i] : fingerprint64(row, stride);
        memcpy((char *)call->out[0]->data + i * FINGERPRINT_BYTES, &hash, FINGERPRINT_BYTES);
    }
    return NULL;
}

static const HashKind murmur = HASH_MURMUR, farm = HASH_FARM, sip = HASH_SIP;

const Op hash_bucket_ops[] = {
    {"StringToHashBucket", infer_unchanged, run_buckets, 0, &murmur, prepare_buckets,
     sizeof(Buckets)},
    {"StringToHashBucketFast", infer_unchanged, run_buckets, 0, &farm, prepare_buckets,
     sizeof(Buckets)},
    {"StringToHashBucketStrong", infer_unchanged, run_buckets, 0, &sip, prepare_buckets,
     sizeof(Buckets)},
    {"Fingerprint", infer_fingerprint, run_fingerprint},
    {0},
};
