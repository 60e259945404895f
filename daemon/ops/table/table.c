// Creating lookup tables.
#include "ops/table/table.h"

#include "base/cancel.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/resources.h"

static void table_destroy(Object *object) {
    Table *table = (Table *)object;
    entries_done(&table->entries);
    tensor_done(&table->markers[0]);
    tensor_done(&table->markers[1]);
    pthread_rwlock_destroy(&table->lock);
    free(table);
}

const ObjectClass table_class = {"lookup table", table_destroy};

Status *table_from_handle(const Tensor *handle, Table **ret) {
    return tensor_object(handle, &table_class, (Object **)ret);
}

Status *table_check_dtypes(const Table *table, DType key_dtype, DType value_dtype) {
    if (key_dtype == table->key_dtype && value_dtype == table->value_dtype)
        return NULL;
    return status_invalid("the table maps %s to %s, not %s to %s", dtype_name(table->key_dtype),
                          dtype_name(table->value_dtype), dtype_name(key_dtype),
                          dtype_name(value_dtype));
}

Status *table_values_shape(const Table *table, const Shape *keys, Shape *ret) {
    int batch_rank = keys->rank - table->key_shape.rank;
    if (batch_rank < 0 ||
        shape_product(keys, batch_rank, keys->rank) != shape_count(&table->key_shape))
        return status_invalid("the keys have shape %s, which does not end in %s",
                              shape_text(keys).text, shape_text(&table->key_shape).text);
    *ret = *keys;
    ret->rank = batch_rank;
    return shape_append_range(ret, &table->value_shape, 0, table->value_shape.rank);
}

void table_init_entries(const Table *table, Entries *ret) {
    entries_init(ret, table->key_dtype, shape_count(&table->key_shape), table->value_dtype,
                 shape_count(&table->value_shape));
}

Status *table_collect(Entries *entries, const Tensor *keys, const Tensor *values,
                      const Cancel *cancel) {
    int64_t count = tensor_count(keys);
    TRY(entries_reserve(entries, count));
    for (int64_t i = 0; i < count; i++) {
        TRY(cancel_poll(cancel, i));
        const void *value = row_in(&entries->values, values->data, i);
        bool is_new = false;
        void *kept = entries_claim(entries, row_in(&entries->keys, keys->data, i), &is_new);
        if (is_new)
            elements_copy(values->dtype, kept, value, 1);
        else if (!rows_equal(&entries->values, kept, value))
            return status_new(CODE_FAILED_PRECONDITION,
                              "entry %lld gives an earlier key a different value", (long long)i);
    }
    return NULL;
}

void table_fill(Table *table, Entries *entries) {
    pthread_rwlock_wrlock(&table->lock);
    if (!table->is_filled) {
        table->entries = *entries;
        *entries = (Entries){0};
        table->is_filled = true;
    }
    pthread_rwlock_unlock(&table->lock);
}

// The older ops pass a table as a reference to two strings.
Status *infer_table_handle(Inference *inference) {
    const Tensor *handle = inference->in[0];
    if (!at_graph_time(inference) || handle->dtype != DT_STRING)
        return NULL;
    Shape pair = shape_vector(2);
    return shape_merge(&handle->shape, &pair, &pair);
}

// What tells the creating ops apart.
typedef struct Form {
    TableKind kind;
    int value_rank; // UNKNOWN if 0 and 1 will both do
} Form;

static Shape declared_value_shape(const Form *form, const Attrs *attrs) {
    return form->value_rank == 0 ? shape_scalar() : *attr_shape(attrs, "value_shape");
}

static Status *infer_create(Inference *inference) {
    bool is_pair = inference->out[0]->dtype == DT_STRING;
    inference->out[0]->shape = is_pair ? shape_vector(2) : shape_scalar();
    // The hint is the shape of one value, and is given only if a key is a scalar.
    if (at_graph_time(inference) && (inference->in_count == 0 || inference->in[0]->shape.rank == 0))
        inference->out_hints[0].shape = declared_value_shape(inference->op->data, inference->attrs);
    return NULL;
}

static Status *table_new(Resources *resources, const char *name, const Attrs *attrs, Object **ret) {
    (void)resources, (void)name, (void)attrs;
    Table *table = calloc(1, sizeof *table);
    if (!table)
        return status_no_memory();
    object_init(&table->object, &table_class);
    // By default a stream of look-ups would starve an insertion.
    pthread_rwlockattr_t options;
    pthread_rwlockattr_init(&options);
    pthread_rwlockattr_setkind_np(&options, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&table->lock, &options);
    pthread_rwlockattr_destroy(&options);
    *ret = &table->object;
    return NULL;
}

static Status *copy_contents(Table *copy, const Table *table) {
    for (size_t i = 0; i < COUNT_OF(table->markers); i++)
        if (table->markers[i].data)
            TRY(tensor_share(&table->markers[i], &copy->markers[i]));
    const Entries *entries = &table->entries;
    table_init_entries(copy, &copy->entries);
    TRY(entries_reserve(&copy->entries, entries->count));
    for (int64_t i = 0; i < entries->count; i++) {
        void *value = entries_claim(&copy->entries, row_at(&entries->keys, i), &(bool){false});
        elements_copy(table->value_dtype, value, row_at(&entries->values, i),
                      entries->values.width);
    }
    return NULL;
}

Status *table_copy(Table *table, Object **ret) {
    if (table->kind == TABLE_STATIC && table->is_filled) {
        *ret = object_ref(&table->object);
        return NULL;
    }
    TRY(table_new(NULL, NULL, NULL, ret));
    Table *copy = (Table *)*ret;
    copy->is_defined = true;
    copy->kind = table->kind;
    copy->key_dtype = table->key_dtype;
    copy->value_dtype = table->value_dtype;
    copy->key_shape = table->key_shape;
    copy->value_shape = table->value_shape;
    copy->max_load = table->max_load;
    copy->bucket_count = table->bucket_count;
    Status *status = copy_contents(copy, table);
    if (status)
        object_unref(take_pointer(ret));
    return status;
}

static Status *define_dense(Table *table, const Call *call) {
    table->key_shape = call->in[0]->shape;
    table->max_load = attr_float(call->attrs, "max_load_factor");
    int64_t buckets = table->bucket_count = attr_int(call->attrs, "initial_num_buckets");
    if (!(table->max_load > 0 && table->max_load < 1))
        return status_invalid("max_load_factor must lie between 0 and 1");
    if (buckets < 4 || (buckets & (buckets - 1)) != 0)
        return status_invalid("initial_num_buckets must be a power of two, and at least 4");
    if (table->key_shape.rank > 1 || shape_count(&table->key_shape) == 0)
        return status_invalid("the empty key must be a scalar, or a vector with elements");
    for (int i = 0; i < call->in_count; i++) {
        if (!shape_equal(&call->in[i]->shape, &table->key_shape))
            return status_invalid("the empty and the deleted key differ in shape");
        tensor_done(&table->markers[i]);
        TRY(tensor_share(call->in[i], &table->markers[i]));
    }
    return NULL;
}

static Status *define(Table *table, const Call *call) {
    const Form *form = call->op->data;
    table->kind = form->kind;
    table->key_dtype = attr_type(call->attrs, "key_dtype");
    table->value_dtype = attr_type(call->attrs, "value_dtype");
    table->key_shape = shape_scalar();
    table->value_shape = declared_value_shape(form, call->attrs);
    DType key = table->key_dtype;
    if (key != DT_INT32 && key != DT_INT64 && key != DT_STRING)
        return unsupported_dtype(key);
    const Shape *value = &table->value_shape;
    if (!shape_is_known(value) || value->rank > 1 || value->rank < form->value_rank)
        return status_invalid("this table cannot hold values of shape %s", shape_text(value).text);
    TRY(tensor_measure(table->value_dtype, value, &(size_t){0}));
    if (form->kind == TABLE_DENSE)
        TRY(define_dense(table, call));
    table_init_entries(table, &table->entries);
    if (form->kind == TABLE_DENSE &&
        rows_equal(&table->entries.keys, table->markers[0].data, table->markers[1].data))
        return status_invalid("the empty and the deleted key are equal");
    table->is_defined = true;
    return NULL;
}

// The first node to name a table says what it is.
static Status *output_handle(Call *call, Table *table) {
    pthread_rwlock_wrlock(&table->lock);
    Status *status = table->is_defined ? NULL : define(table, call);
    pthread_rwlock_unlock(&table->lock);
    TRY(status);
    TRY(table_check_dtypes(table, attr_type(call->attrs, "key_dtype"),
                           attr_type(call->attrs, "value_dtype")));
    return tensor_new_object(DT_RESOURCE, &table->object, call->out[0]);
}

static Status *run_anonymous(Call *call) {
    Object *table = NULL;
    TRY(table_new(NULL, NULL, NULL, &table));
    Status *status = output_handle(call, (Table *)table);
    object_unref(table);
    return status;
}

static Status *run_named(Call *call) {
    if (attr_string(call->attrs, "shared_name")[0] == '_')
        return status_invalid("a shared_name cannot start with '_'");
    // So a table that is private to its node gets a name that nothing can share.
    const char *prefix = attr_bool(call->attrs, "use_node_name_sharing") ? "" : "_";
    CLEANUP(arena_done) Arena arena = {0};
    const char *name = arena_printf(&arena, "%s%s", prefix, call->name);
    if (!name)
        return status_no_memory();
    Object *table = NULL;
    TRY(resources_get(call->resources, &table_class, name, call->attrs, table_new, &table));
    return output_handle(call, (Table *)table);
}

static const Form fixed = {TABLE_STATIC, 0}, of_scalars = {TABLE_MUTABLE, 0},
                  of_vectors = {TABLE_MUTABLE, 1}, dense = {TABLE_DENSE, UNKNOWN};

enum {
    BOUND_EARLY = OP_SETS_OUTPUTS | OP_READS_STATE | OP_NAMES_RESOURCE,
    // An anonymous table is new in each run, and a dense one is defined by its inputs.
    BOUND_LATE = OP_SETS_OUTPUTS | OP_READS_STATE,
};

const Op table_ops[] = {
    {"HashTable", infer_create, run_named, BOUND_EARLY, &fixed},
    {"HashTableV2", infer_create, run_named, BOUND_EARLY, &fixed},
    {"MutableHashTable", infer_create, run_named, BOUND_EARLY, &of_scalars},
    {"MutableHashTableV2", infer_create, run_named, BOUND_EARLY, &of_scalars},
    {"MutableHashTableOfTensors", infer_create, run_named, BOUND_EARLY, &of_vectors},
    {"MutableHashTableOfTensorsV2", infer_create, run_named, BOUND_EARLY, &of_vectors},
    {"MutableDenseHashTableV2", infer_create, run_named, BOUND_LATE, &dense},
    {"AnonymousHashTable", infer_create, run_anonymous, BOUND_LATE, &fixed},
    {"AnonymousMutableHashTable", infer_create, run_anonymous, BOUND_LATE, &of_scalars},
    {"AnonymousMutableHashTableOfTensors", infer_create, run_anonymous, BOUND_LATE, &of_vectors},
    {"AnonymousMutableDenseHashTable", infer_create, run_anonymous, BOUND_LATE, &dense},
    {0},
};
