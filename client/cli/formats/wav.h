// WAV files.
#pragma once

#include "values/tensor.h"

// Reads samples of any width as floats from -1 to 1 or, for an integer type, as 16-bit numbers.
// The shape is [frames, channels], as DecodeWav's, unless `expected` asks for another layout.
Error *wav_read(Span file, const ElementType *type, const Shape *expected, TF_Tensor **ret);
