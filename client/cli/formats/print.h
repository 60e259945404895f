// Writing tensors as text.
#pragma once

#include "values/tensor.h"

// Every element, in nested arrays that json_read() turns back into the same values.
void print_tensor_json(FILE *out, const TF_Tensor *tensor);

// A few lines for a person: the type, the shape, and the elements or, of many, the ends and range.
void print_tensor_summary(FILE *out, const char *name, const TF_Tensor *tensor);
