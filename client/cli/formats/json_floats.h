// A short cut for the commonest JSON in a stream, which YAJL takes several times as long to read
// (make bench-cli). It gives up on all else, mistakes included, and leaves that to the parser.
#pragma once

#include "base/text.h"
#include "values/tensor.h"

// A float32 tensor of one list of numbers, inside any number of brackets. NULL if `text` is not.
TF_Tensor *json_read_floats(Span text);
