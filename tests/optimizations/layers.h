// A layer is a few ops that some pass looks for, or that it should only just leave alone. Each
// takes floats of any shape, and gives floats that depend on them and are of much the same size.
#pragma once

#include "optimizations/sketch.h"

// Up to `most` layers, one after another.
Value any_layers(Value x, int most);

// layers.c
Value any_activation(Value x);
Value leaky_relu(Value x);
Value shuffle_axes(Value x);
Value concatenate(Value a, Value b, int axis);
// Keeps the rank. `x` has at least two axes, and is not empty.
Value in_any_order(Value x);

// products.c
Value epilogue(Value x);
Value matmul(Value x, int64_t columns);
Value dense(Value x);
Value convolution(Value x);
Value downsampling(Value x);
Value expansion(Value x);
Value padded_pool(Value x);
Value dilated(Value x);
Value volume_convolution(Value x);
Value transposed_convolution(Value x);
Value channels_first(Value x);
Value attention(Value x);
Value any_einsum(Value x);

// flow.c
Value conditional(Value x);
Value loop(Value x);
// Long enough to get a thread each.
Value loop_pair(Value x);
