// MaxPool and AvgPool in the common case: float images or volumes with a vector's worth of
// channels.
#pragma once

#include "ops/nn/window.h"

bool pool_images_suits(const Window *window);

// From input 0 to output 0, channels last. A maximum starts from `lowest`.
Status *pool_images(const Call *call, const Window *window, bool averages, float lowest);
