// Reading a tensor from JSON.
#pragma once

#include "formats/json_parser.h"
#include "values/tensor.h"

// Reads one element, or evenly nested arrays of them, as `type`. Besides JSON's own values, an
// element may be NaN, Infinity or -Infinity (bare or quoted), {"b64": "..."} for a binary string,
// {"real": 1, "imag": 2}, or a 64-bit integer in quotes.
Error *json_read(Json json, const ElementType *type, TF_Tensor **ret);
// The type that would lose nothing of such a value.
const ElementType *json_natural_type(Json json);
