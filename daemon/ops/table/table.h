// The lookup table resource. Any thread may call.
#pragma once

#include <pthread.h>

#include "ops/op.h"
#include "ops/table/entries.h"

typedef enum TableKind {
    TABLE_STATIC, // filled once
    TABLE_MUTABLE,
    TABLE_DENSE, // mutable, and exported as the buckets of an open-addressed array
} TableKind;

typedef struct Table {
    Object object;
    pthread_rwlock_t lock;

    // Fixed before any handle to the table exists.
    bool is_defined;
    TableKind kind;
    DType key_dtype;
    DType value_dtype;
    Shape key_shape;
    Shape value_shape;
    Tensor markers[2]; // dense: the keys of empty and of deleted buckets
    float max_load;    // dense

    // Guarded by `lock`. A static table that is filled never changes, and is read without it.
    atomic_bool is_filled;
    Entries entries;
    int64_t bucket_count; // dense: as many as TensorFlow would have by now
} Table;

extern const ObjectClass table_class;

Status *table_from_handle(const Tensor *handle, Table **ret);
Status *table_check_dtypes(const Table *table, DType key_dtype, DType value_dtype);

// The shape of the values that belong to keys of the given shape.
Status *table_values_shape(const Table *table, const Shape *keys, Shape *ret);

// An empty map for the table's keys and values.
void table_init_entries(const Table *table, Entries *ret);

// Adds rows of keys and values to what will fill a static table. FAILED_PRECONDITION if a key
// comes with two values.
Status *table_collect(Entries *entries, const Tensor *keys, const Tensor *values,
                      const Cancel *cancel);
// Takes over `entries`, unless the table was filled before.
void table_fill(Table *table, Entries *entries);

// The checks of an op's handle, input 0, at graph time.
Status *infer_table_handle(Inference *inference);

// A table with the entries of one that nobody writes. A static one that is filled is itself.
Status *table_copy(Table *table, Object **ret);
