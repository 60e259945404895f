// Reading and changing lookup tables.
#include "base/parallel.h"
#include "base/util.h"
#include "ops/adapters.h"
#include "ops/array/operands.h"
#include "ops/table/dense.h"

enum {
    LOOKUP_COST = 64 // a hash and a likely cache miss
};

static void unlock(Table **table) {
    if (*table)
        pthread_rwlock_unlock(&(*table)->lock);
}

#define LOCKED CLEANUP(unlock) __attribute__((unused))

// These return what `unlock` needs.
static Table *lock_to_read(Table *table) {
    if (table->is_filled)
        return NULL;
    pthread_rwlock_rdlock(&table->lock);
    return table;
}

static Table *lock_to_write(Table *table) {
    pthread_rwlock_wrlock(&table->lock);
    return table;
}

static Status *infer_find(Inference *inference) {
    TRY(infer_table_handle(inference));
    const Tensor *handle = inference->in[0];
    const Shape *keys = &inference->in[1]->shape;
    Shape *values = &inference->out[0]->shape;
    if (at_graph_time(inference)) {
        const Shape *value = &inference->in_hints[0]->shape;
        if (keys->rank == UNKNOWN || value->rank == UNKNOWN)
            return NULL;
        *values = *keys;
        return shape_append_range(values, value, 0, value->rank);
    }
    if (!handle->data || !shape_is_known(keys))
        return NULL;
    Table *table = NULL;
    TRY(table_from_handle(handle, &table));
    return table_values_shape(table, keys, values);
}

typedef struct Search {
    const Entries *entries;
    const void *keys;
    const void *defaults;
    bool has_default_per_key;
    void *values;
} Search;

static void search_range(void *context, int64_t begin, int64_t end) {
    const Search *search = context;
    const Rows *keys = &search->entries->keys, *values = &search->entries->values;
    for (int64_t i = begin; i < end; i++) {
        const void *value = entries_find(search->entries, row_in(keys, search->keys, i));
        if (!value)
            value = row_in(values, search->defaults, search->has_default_per_key ? i : 0);
        elements_copy(values->dtype, row_in(values, search->values, i), value, values->width);
    }
}

static Status *count_keys(const Table *table, const Tensor *keys, int64_t *ret) {
    *ret = tensor_count(keys) / shape_count(&table->key_shape);
    return table->kind == TABLE_DENSE ? dense_check_keys(table, keys) : NULL;
}

// The table of an op whose inputs are a handle, keys and values.
static Status *typed_table(const Call *call, Table **ret) {
    TRY(table_from_handle(call->in[0], ret));
    return table_check_dtypes(*ret, call->in[1]->dtype, call->in[2]->dtype);
}

static Status *run_find(Call *call) {
    const Tensor *keys = call->in[1], *defaults = call->in[2];
    Table *table = NULL;
    Shape shape;
    TRY(typed_table(call, &table));
    TRY(table_values_shape(table, &keys->shape, &shape));
    bool is_full = shape_equal(&defaults->shape, &shape);
    if (!is_full && !shape_equal(&defaults->shape, &table->value_shape))
        return status_invalid("the default has shape %s, which is neither %s nor %s",
                              shape_text(&defaults->shape).text,
                              shape_text(&table->value_shape).text, shape_text(&shape).text);
    TRY(call_allocate(call, 0, &shape));
    LOCKED Table *locked = lock_to_read(table);
    if (table->kind == TABLE_STATIC && !table->is_filled)
        return status_new(CODE_FAILED_PRECONDITION, "the table is not initialized");
    int64_t count = 0;
    TRY(count_keys(table, keys, &count));
    // The other kinds accept a default for each key too, but use only the first.
    Search search = {&table->entries, keys->data, defaults->data,
                     is_full && table->kind == TABLE_MUTABLE, call->out[0]->data};
    double cost = LOOKUP_COST + (double)table->entries.values.width +
                  (double)table->entries.keys.width * mean_string_size(keys);
    return parallel_for_cancellable(call->host->cancel, count, cost, search_range, &search);
}

static Status *infer_size(Inference *inference) {
    TRY(infer_table_handle(inference));
    return infer_scalars(inference);
}

static Status *run_size(Call *call) {
    Table *table = NULL;
    TRY(table_from_handle(call->in[0], &table));
    TRY(call_allocate(call, 0, &(Shape){0}));
    LOCKED Table *locked = lock_to_read(table);
    tensor_set_int(call->out[0], 0, table->entries.count);
    return NULL;
}

static Status *check_values(const Table *table, const Tensor *keys, const Tensor *values) {
    Shape shape;
    TRY(table_values_shape(table, &keys->shape, &shape));
    if (!shape_equal(&values->shape, &shape))
        return status_invalid("the values have shape %s, but the keys call for %s",
                              shape_text(&values->shape).text, shape_text(&shape).text);
    return NULL;
}

// All or nothing, so it is not cancelled half way.
static Status *store(const Table *table, const Call *call, int64_t count, Entries *entries) {
    TRY(entries_reserve(entries, count));
    for (int64_t i = 0; i < count; i++) {
        const void *key = row_in(&entries->keys, call->in[1]->data, i);
        if (!dense_is_marker(table, key))
            elements_copy(table->value_dtype, entries_claim(entries, key, &(bool){0}),
                          row_in(&entries->values, call->in[2]->data, i), entries->values.width);
    }
    return NULL;
}

static Status *check_mutable(const Table *table) {
    return table->kind == TABLE_STATIC ? status_unimplemented("the table is not mutable") : NULL;
}

static Status *run_insert(Call *call) {
    Table *table = NULL;
    TRY(typed_table(call, &table));
    TRY(check_values(table, call->in[1], call->in[2]));
    TRY(check_mutable(table));
    LOCKED Table *locked = lock_to_write(table);
    int64_t count = 0;
    TRY(count_keys(table, call->in[1], &count));
    if (table->kind == TABLE_DENSE)
        dense_grow(table, count);
    return store(table, call, count, &table->entries);
}

static Status *infer_remove(Inference *inference) {
    return at_graph_time(inference) ? shape_check_min_rank(&inference->in[1]->shape, 1) : NULL;
}

static Status *run_remove(Call *call) {
    const Tensor *keys = call->in[1];
    Table *table = NULL;
    TRY(table_from_handle(call->in[0], &table));
    TRY(table_check_dtypes(table, keys->dtype, table->value_dtype));
    TRY(table_values_shape(table, &keys->shape, &(Shape){0}));
    TRY(shape_check_min_rank(&keys->shape, table->kind == TABLE_DENSE));
    TRY(check_mutable(table));
    LOCKED Table *locked = lock_to_write(table);
    int64_t count = 0;
    TRY(count_keys(table, keys, &count));
    for (int64_t i = 0; i < count; i++)
        entries_remove(&table->entries, row_in(&table->entries.keys, keys->data, i));
    return NULL;
}

// Like TensorFlow, takes a second filling for a repeat of the first if it is as long.
static Status *fill_static(Table *table, const Call *call) {
    int64_t count = tensor_count(call->in[1]);
    if (count == 0)
        return status_invalid("a table cannot be initialized with no keys");
    if (!table->is_filled) {
        CLEANUP(entries_done) Entries entries;
        table_init_entries(table, &entries);
        TRY(table_collect(&entries, call->in[1], call->in[2], call->host->cancel));
        table_fill(table, &entries);
    } else if (count != table->entries.count) {
        return status_new(CODE_FAILED_PRECONDITION,
                          "the table is already initialized, with different data");
    }
    return NULL;
}

static Status *replace_entries(Table *table, const Call *call) {
    int64_t count = tensor_count(call->in[1]) / table->entries.keys.width;
    CLEANUP(entries_done) Entries entries;
    table_init_entries(table, &entries);
    TRY(store(table, call, count, &entries));
    Entries previous = table->entries;
    table->entries = entries;
    table->bucket_count = max64(count, 1);
    entries = previous;
    return NULL;
}

static Status *run_import(Call *call) {
    Table *table = NULL;
    TRY(typed_table(call, &table));
    if (table->kind != TABLE_DENSE)
        TRY(check_values(table, call->in[1], call->in[2]));
    if (table->kind == TABLE_STATIC)
        return fill_static(table, call);
    LOCKED Table *locked = lock_to_write(table);
    if (table->kind == TABLE_DENSE)
        TRY(dense_check_buckets(table, &call->in[1]->shape, &call->in[2]->shape));
    return replace_entries(table, call);
}

static Status *infer_initialize(Inference *inference) {
    int64_t length = UNKNOWN;
    TRY(infer_table_handle(inference));
    TRY(expect_vector(inference, 1, "the keys", &length));
    return expect_vector(inference, 2, "the values", &length);
}

static Status *run_initialize(Call *call) {
    Table *table = NULL;
    TRY(typed_table(call, &table));
    if (table->kind != TABLE_STATIC)
        return status_invalid("a mutable table cannot be initialized");
    TRY(check_values(table, call->in[1], call->in[2]));
    return fill_static(table, call);
}

static Status *export_rows(const Rows *rows, int64_t count, Shape shape, Call *call, int index) {
    TRY(shape_insert(&shape, 0, count));
    TRY(call_allocate(call, index, &shape));
    if (count > 0)
        elements_copy(rows->dtype, call->out[index]->data, rows->storage.data, count * rows->width);
    return NULL;
}

static Status *run_export(Call *call) {
    Table *table = NULL;
    TRY(table_from_handle(call->in[0], &table));
    TRY(table_check_dtypes(table, call->out[0]->dtype, call->out[1]->dtype));
    LOCKED Table *locked = lock_to_read(table);
    if (table->kind == TABLE_STATIC && !table->is_filled)
        return status_new(CODE_ABORTED, "the table is not initialized");
    if (table->kind == TABLE_DENSE)
        return dense_export(table, call);
    const Entries *entries = &table->entries;
    TRY(export_rows(&entries->keys, entries->count, table->key_shape, call, 0));
    return export_rows(&entries->values, entries->count, table->value_shape, call, 1);
}

const Op lookup_ops[] = {
    {"LookupTableFind", infer_find, run_find, OP_READS_STATE},
    {"LookupTableFindV2", infer_find, run_find, OP_READS_STATE},
    {"LookupTableSize", infer_size, run_size, OP_READS_STATE},
    {"LookupTableSizeV2", infer_size, run_size, OP_READS_STATE},
    {"LookupTableExport", infer_table_handle, run_export, OP_READS_STATE},
    {"LookupTableExportV2", infer_table_handle, run_export, OP_READS_STATE},
    {"LookupTableInsert", infer_table_handle, run_insert, OP_WRITES_STATE},
    {"LookupTableInsertV2", infer_table_handle, run_insert, OP_WRITES_STATE},
    {"LookupTableRemoveV2", infer_remove, run_remove, OP_WRITES_STATE},
    {"LookupTableImport", infer_table_handle, run_import, OP_WRITES_STATE},
    {"LookupTableImportV2", infer_table_handle, run_import, OP_WRITES_STATE},
    {"InitializeTable", infer_initialize, run_initialize, OP_WRITES_STATE},
    {"InitializeTableV2", infer_initialize, run_initialize, OP_WRITES_STATE},
    {0},
};
