// Tensors with names, on their way out.
#pragma once

#include "values/tensor.h"

typedef struct Result {
    const char *name; // borrowed
    TF_Tensor *value;
} Result;

typedef struct Results {
    Result *items;
    size_t count;
} Results;

// Takes `value`.
void results_add(Results *results, const char *name, TF_Tensor *value);
// The names with commas between them. The caller frees it.
char *results_list(const Results *results);
// The size of the first dimension, if all have one and the same. Otherwise UNKNOWN.
int64_t results_row_count(const Results *results);
// Leaves the list empty.
void results_done(Results *results);
