// What the planner's own ops share with Placeholder.
#pragma once

#include "ops/op.h"

// Output 0 has the shape in the attribute `shape`.
Status *infer_from_shape_attr(Inference *inference);
