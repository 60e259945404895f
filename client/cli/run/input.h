// The VALUE of --input: JSON, @FILE, @FILE[ARRAY], @- or store:NAME.
#pragma once

#include "formats/format.h"
#include "rows/row.h"

// Fills `row`, which has no values yet, with tensors of its ports' types and shapes. A port of
// unknown type takes the value's own. `signature` is the one in use, or NULL.
Error *input_read(const char *value, const ReadOptions *options, const char *signature, Row *row);

// Whether the value can be nothing but one tensor, so that a model's features need not be known.
bool input_is_plain(const char *value);
