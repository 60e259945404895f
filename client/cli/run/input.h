// The VALUE of --input: JSON, @FILE, @FILE[ARRAY], @-, store:NAME or sample.
#pragma once

#include "rows/json_rows.h"

// Fills `row`, which has no values yet, with tensors of its ports' types and shapes. A port of
// unknown type takes the value's own.
Error *input_read(const char *value, JsonInput *input, Row *row);

// Whether the value can be nothing but one tensor, so that a model's features need not be known.
bool input_is_plain(const char *value);
