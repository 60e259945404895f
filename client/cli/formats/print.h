// Writing tensors as text.
#pragma once

#include "values/results.h"

enum {
    WHOLE = -1, // in place of a position along the first dimension
};

// Every element, in nested arrays that json_read() turns back into the same values.
void print_tensor_json(FILE *out, const TF_Tensor *tensor, int64_t row);
// One object from each name to such a value.
void print_results_json(FILE *out, const Results *results, int64_t row);
// The object that stands for a binary string. The caller frees it.
char *print_base64(Span bytes);

// Elements that are not strings, with nothing between them but `separator`.
void print_numbers(FILE *out, const TF_Tensor *tensor, size_t first, size_t count, char separator);

// A few lines for a person: the type, the shape, and the elements or, of many, the ends and range.
void print_tensor_summary(FILE *out, const char *name, const TF_Tensor *tensor);
// The elements alone, laid out much as NumPy prints them.
void print_tensor_as_numpy(FILE *out, const TF_Tensor *tensor);
