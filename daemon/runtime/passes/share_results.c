// An instruction that may have a twin is written out as a key of bytes, and one whose key has been
// seen before is replaced. A small constant counts by its contents, since graphs have a new one for
// each use.
#include "base/map.h"
#include "base/util.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

enum {
    MAX_KEY_SIZE = 1024,
    SMALL_CONSTANT_BYTES = 64,
};

typedef struct Key {
    size_t size; // more than MAX_KEY_SIZE if the instruction cannot be told by a key
    char bytes[MAX_KEY_SIZE];
} Key;

typedef struct Results {
    Program *program;
    Arena keys;
    Map seen;
} Results;

static void results_done(Results *results) {
    map_done(&results->seen);
    arena_done(&results->keys);
}

static void add_bytes(Key *key, const void *bytes, size_t size) {
    if (size > 0 && key->size + size <= MAX_KEY_SIZE)
        memcpy(key->bytes + key->size, bytes, size);
    key->size += size;
}

static void add_number(Key *key, int64_t number) {
    add_bytes(key, &number, sizeof number);
}

static void add_sized(Key *key, const void *bytes, size_t size) {
    add_number(key, (int64_t)size);
    add_bytes(key, bytes, size);
}

static bool is_small_constant(const Value *value) {
    return value_is_constant(value) && tensor_bytes(&value->tensor) <= SMALL_CONSTANT_BYTES;
}

static void add_input(Key *key, const Value *value) {
    const Tensor *tensor = &value->tensor;
    bool is_small = is_small_constant(value);
    add_number(key, is_small ? -(int64_t)tensor->dtype : value->id);
    if (!is_small)
        return;
    add_sized(key, tensor->shape.dims, (size_t)tensor->shape.rank * sizeof(int64_t));
    const TString *strings = tensor->data;
    if (tensor->dtype == DT_STRING)
        for (int64_t i = 0; i < tensor_count(tensor); i++)
            add_sized(key, strings[i].data, strings[i].size);
    else
        add_bytes(key, tensor->data, tensor_bytes(tensor));
}

static void add_attr(Key *key, const Attr *attr) {
    static const size_t sizes[ATTR_PLACEHOLDER + 1] = {
        [ATTR_INT] = sizeof(int64_t),
        [ATTR_FLOAT] = sizeof(float),
        [ATTR_BOOL] = sizeof(bool),
        [ATTR_TYPE] = sizeof(DType),
    };
    add_sized(key, attr->name, strlen(attr->name));
    add_number(key, attr->count);
    if (attr->kind == ATTR_STRING)
        for (int i = 0; i < attr->count; i++)
            add_sized(key, attr->strings[i].data, attr->strings[i].size);
    else if (sizes[attr->kind] || attr->count == 0)
        add_bytes(key, attr->ints, (size_t)attr->count * sizes[attr->kind]);
    else
        key->size += MAX_KEY_SIZE;
}

static void write_key(Key *key, const Instr *instr) {
    key->size = 0;
    add_number(key, (intptr_t)instr->op);
    add_number(key, (intptr_t)instr->loop);
    add_number(key, instr->guard->id);
    add_number(key, instr->in_count);
    add_number(key, instr->out_count);
    for (int i = 0; i < instr->in_count; i++)
        add_input(key, instr->in[i]);
    for (int i = 0; i < instr->out_count; i++)
        add_number(key, instr->out[i]->tensor.dtype);
    for (int i = 0; i < instr->attrs.count; i++)
        if (instr->attrs.items[i].name[0] != '_')
            add_attr(key, &instr->attrs.items[i]);
}

// Gives the first instruction with this one's key, which may be this one.
static Status *find_first(Results *results, Instr *instr, Instr **ret) {
    *ret = instr;
    if (!is_repeatable(instr))
        return NULL;
    Key key;
    write_key(&key, instr);
    if (key.size > MAX_KEY_SIZE)
        return NULL;
    Instr *earlier = map_get(&results->seen, key.bytes, key.size);
    if (earlier) {
        *ret = earlier;
        return NULL;
    }
    const char *kept = arena_copy(&results->keys, key.bytes, key.size, 1);
    return kept && map_put(&results->seen, kept, key.size, instr) ? NULL : status_no_memory();
}

// The only user of a value has no twin, and so most instructions need no key.
static bool is_sole_user(const Instr *instr) {
    for (int i = 0; i < instr->in_count; i++)
        if (instr->in[i]->use_count == 1 && !is_small_constant(instr->in[i]))
            return true;
    return false;
}

// If `kept` had one user, which has been passed over, that may now get a twin.
static Status *join_values(Results *results, Value *kept, Value *twin, int position) {
    Instr *user = kept->last_user;
    if (kept->use_count == 1 && user && user->position < position)
        TRY(find_first(results, user, &user));
    kept->use_count += twin->use_count;
    if (!kept->last_user)
        kept->last_user = twin->last_user;
    program_replace(results->program, twin, kept);
    return NULL;
}

static Status *visit(void *context, Instr *instr) {
    Results *results = context;
    Instr *first = instr;
    if (!is_sole_user(instr))
        TRY(find_first(results, instr, &first));
    for (int i = 0; first != instr && i < instr->out_count; i++)
        TRY(join_values(results, first->out[i], instr->out[i], instr->position));
    return NULL;
}

Status *share_results(Program *program, const Cancel *cancel) {
    CLEANUP(results_done) Results results = {program};
    return visit_each(program, cancel, visit, &results);
}
