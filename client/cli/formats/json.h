// Reading a tensor from JSON.
#pragma once

#include "values/tensor.h"

// Reads one element, or evenly nested arrays of them, as `type`. Besides JSON's own values, an
// element may be NaN, Infinity or -Infinity (bare or quoted), {"b64": "..."} for a binary string,
// or {"real": 1, "imag": 2}. The text is UTF-8, or UTF-16 with a byte-order mark.
Error *json_read(Span text, const ElementType *type, TF_Tensor **ret);
