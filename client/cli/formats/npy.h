// NumPy's .npy files.
#pragma once

#include "values/tensor.h"

// Whether the file is meant as one, even if it is cut short.
bool npy_detect(Span file);

// Reads versions 1 to 3, in either byte order and either axis order. Unicode strings become UTF-8.
Error *npy_read(Span file, TF_Tensor **ret);

// Writes strings as bytes, and bfloat16, which NumPy lacks, as float32. Errors of the stream are
// left in the stream.
Error *npy_write(FILE *out, const TF_Tensor *tensor);
