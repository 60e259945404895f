// What the gradients of pooling take from it.
#pragma once

#include "ops/nn/window.h"

// The window of a node of a pool or of Dilation2D, whose ksize and strides are known. UNIMPLEMENTED
// if it pools across channels.
Status *pool_window(const Inference *node, Window *ret);
