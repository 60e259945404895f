// The ops that the planner's fusion emits. They have no signature, so no graph can name them.
#pragma once

// Activations of floats that graphs spell out in several ops.
#define FUSED_GELU "FusedGelu"
#define FUSED_GELU_TANH "FusedGeluTanh"
#define FUSED_SWISH "FusedSwish"
#define FUSED_HARD_SWISH "FusedHardSwish"
#define FUSED_PRELU "FusedPRelu" // its second input is the slopes below zero

// Each of these computes activation(product(x, weights) + bias + addend) in float, and keeps the
// attributes of the op that it replaces.
#define FUSED_CONV "FusedConv2D"                    // NHWC
#define FUSED_VOLUME_CONV "FusedConv3D"             // NDHWC
#define FUSED_DEPTHWISE_CONV "FusedDepthwiseConv2D" // NHWC; may have explicit padding
#define FUSED_MATMUL "FusedMatMul"
#define FUSED_TRANSPOSED_CONV "FusedTransposedConv" // images or volumes, with their channels last

// A list attribute of FUSED_TRANSPOSED_CONV: the output's sizes between its batch and its channels.
#define FUSED_OUTPUT_SIZES "output_sizes"

enum FusedInput {
    FUSED_X,
    FUSED_WEIGHTS, // constant
    FUSED_BIAS,    // constant; one value for each channel of the output's last axis
    FUSED_ADDEND,  // optional; shaped exactly like the output
};

// A bool attribute of a pool that pool_images takes: its padding counts, as zeros.
#define FUSED_ZERO_PADDING "zero_padding"

// An int attribute. Leaky ReLU takes its slope from the float attribute "alpha".
#define FUSED_ACTIVATION "activation"

typedef enum Activation {
    ACTIVATION_NONE,
    ACTIVATION_RELU,
    ACTIVATION_RELU6,
    ACTIVATION_LEAKY_RELU,
    ACTIVATION_ELU,
    ACTIVATION_SIGMOID,
    ACTIVATION_TANH,
    ACTIVATION_GELU,
    ACTIVATION_GELU_TANH,
    ACTIVATION_SWISH,
    ACTIVATION_HARD_SWISH,
} Activation;
