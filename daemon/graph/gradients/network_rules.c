// The gradients of the layers and losses of neural networks.
#include "graph/gradients/rule.h"

static Port bias_gradient(Backward *b, int input) {
    return input == 0 ? pass_gradient(b, input) : OP_ALIKE("BiasAddGrad", dy(b));
}

// Convolution

// A row's `data`: three ops, any two of which give the gradients of the third.
typedef struct Convolutions {
    const char *forward;   // (images, filter)
    const char *to_input;  // (shape of the images, filter, result)
    const char *to_filter; // (images, shape of the filter, result)
} Convolutions;

static const Convolutions planar = {"Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"};
static const Convolutions spatial = {"Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"};
static const Convolutions depthwise = {"DepthwiseConv2dNative",
                                       "DepthwiseConv2dNativeBackpropInput",
                                       "DepthwiseConv2dNativeBackpropFilter"};

// All three have the images, the filter and the result as operands 0, 1 and 2, and compute one.
static Port convolution_gradient(Backward *b, int input) {
    const Convolutions *ops = b->data;
    int computed = is_op(b, ops->to_input) ? 0 : is_op(b, ops->to_filter) ? 1 : 2;
    Port operands[3];
    for (int i = 0; i < 3; i++)
        operands[i] = i == computed ? dy(b) : in(b, i);
    if (input == 2)
        return OP_ALIKE(ops->forward, operands[0], operands[1]);
    operands[input] = OP("Shape", operands[input]);
    return sketch_op_like(b->sketch, input == 0 ? ops->to_input : ops->to_filter, b->node, operands,
                          3);
}

static Port dilation_gradient(Backward *b, int input) {
    return OP_ALIKE(input == 0 ? "Dilation2DBackpropInput" : "Dilation2DBackpropFilter", in(b, 0),
                    in(b, 1), dy(b));
}

// Pooling and resizing, where `data` names the kernel

static Port average_pool_gradient(Backward *b, int input) {
    return OP_ALIKE(b->data, OP("Shape", in(b, input)), dy(b));
}

static Port average_pool_grad_gradient(Backward *b, int input) {
    (void)input;
    return OP_ALIKE(b->data, dy(b));
}

static Port max_pool_gradient(Backward *b, int input) {
    if (is_op(b, "MaxPoolV2"))
        return OP_ALIKE(b->data, in(b, input), out(b, 0), dy(b), in(b, 1), in(b, 2));
    return OP_ALIKE(b->data, in(b, input), out(b, 0), dy_or_zeros(b, 0));
}

static Port max_pool_grad_gradient(Backward *b, int input) {
    return input == 2 ? OP_ALIKE(b->data, in(b, 0), in(b, 1), dy(b)) : zero_gradient(b, input);
}

static Port resize_gradient(Backward *b, int input) {
    return OP_ALIKE(b->data, dy(b), in(b, input));
}

static Port nearest_neighbor_gradient(Backward *b, int input) {
    Port axes = sketch_vector(b->sketch, (int32_t[]){1, 2}, 2);
    return OP_ALIKE(b->data, dy(b),
                    OP("GatherV2", OP("Shape", in(b, input)), axes, int32_scalar(b, 0)));
}

// Normalisation

static Port local_response_gradient(Backward *b, int input) {
    return OP_ALIKE("LRNGrad", dy(b), in(b, input), out(b, 0));
}

// As in TensorFlow, nothing flows through the statistics that go in or come out.
static Port batch_norm_gradient(Backward *b, int input) {
    if (!b->shared.node) {
        bool trains = attr_bool(&b->node->attrs, "is_training");
        Port inputs[] = {dy_or_zeros(b, 0),
                         in(b, 0),
                         in(b, 1),
                         trains ? out(b, 3) : in(b, 3),
                         trains ? out(b, 4) : in(b, 4),
                         out(b, 5)};
        b->shared = sketch_op_like(b->sketch, b->data, b->node, inputs,
                                   is_op(b, "FusedBatchNormV3") ? 6 : 5);
    }
    return port_sibling(b->shared, input);
}

static Port sum_of_classes(Backward *b, Port x) {
    return OP_WITH(ATTRS(BOOL_ATTR("keep_dims", true)), "Sum", x, int32_scalar(b, -1));
}

static Port through_softmax(Backward *b, Port gradient, Port softmax) {
    return OP("Mul", OP("Sub", gradient, sum_of_classes(b, OP("Mul", gradient, softmax))), softmax);
}

static Port softmax_gradient(Backward *b, int input) {
    (void)input;
    return through_softmax(b, dy(b), out(b, 0));
}

static Port log_softmax_gradient(Backward *b, int input) {
    (void)input;
    return OP("Sub", dy(b), OP("Mul", sum_of_classes(b, dy(b)), OP("Exp", out(b, 0))));
}

// Output 0 is the loss, and output 1 its gradient: the softmax of the logits, less the labels.
static Port cross_entropy_gradient(Backward *b, int input) {
    Port weights = OP("ExpandDims", dy_or_zeros(b, 0), int32_scalar(b, -1));
    Port slope = input == 0 ? out(b, 1) : OP("Neg", OP("LogSoftmax", in(b, 0)));
    Port gradient = OP("Mul", weights, slope);
    if (b->dys[1].node && input == 0)
        gradient = OP("AddV2", gradient, through_softmax(b, b->dys[1], OP("Softmax", in(b, 0))));
    else if (b->dys[1].node)
        gradient = OP("Sub", gradient, b->dys[1]);
    return is_op(b, "SoftmaxCrossEntropyWithLogits") ? unbroadcast(b, gradient, in(b, input))
                                                     : gradient;
}

const Rule network_rules[] = {
    {"AvgPool", average_pool_gradient, INPUT_0, "AvgPoolGrad"},
    {"AvgPool3D", average_pool_gradient, INPUT_0, "AvgPool3DGrad"},
    {"AvgPool3DGrad", average_pool_grad_gradient, INPUT_1, "AvgPool3D"},
    {"AvgPoolGrad", average_pool_grad_gradient, INPUT_1, "AvgPool"},
    {"BiasAdd", bias_gradient, ALL_INPUTS},
    {"BiasAddV1", bias_gradient, ALL_INPUTS},
    {"Conv2D", convolution_gradient, ALL_INPUTS, &planar},
    {"Conv2DBackpropFilter", convolution_gradient, INPUT_0 | INPUT_2, &planar},
    {"Conv2DBackpropInput", convolution_gradient, INPUT_1 | INPUT_2, &planar},
    {"Conv3D", convolution_gradient, ALL_INPUTS, &spatial},
    {"Conv3DBackpropFilterV2", convolution_gradient, INPUT_0 | INPUT_2, &spatial},
    {"Conv3DBackpropInputV2", convolution_gradient, INPUT_1 | INPUT_2, &spatial},
    {"DepthwiseConv2dNative", convolution_gradient, ALL_INPUTS, &depthwise},
    {"DepthwiseConv2dNativeBackpropFilter", convolution_gradient, INPUT_0 | INPUT_2, &depthwise},
    {"DepthwiseConv2dNativeBackpropInput", convolution_gradient, INPUT_1 | INPUT_2, &depthwise},
    {"Dilation2D", dilation_gradient, ALL_INPUTS},
    {"FusedBatchNorm", batch_norm_gradient, INPUT_0 | INPUT_1 | INPUT_2, "FusedBatchNormGrad"},
    {"FusedBatchNormV2", batch_norm_gradient, INPUT_0 | INPUT_1 | INPUT_2, "FusedBatchNormGradV2"},
    {"FusedBatchNormV3", batch_norm_gradient, INPUT_0 | INPUT_1 | INPUT_2, "FusedBatchNormGradV3"},
    {"LRN", local_response_gradient, INPUT_0},
    {"LogSoftmax", log_softmax_gradient, INPUT_0},
    {"MaxPool", max_pool_gradient, INPUT_0, "MaxPoolGrad"},
    {"MaxPool3D", max_pool_gradient, INPUT_0, "MaxPool3DGrad"},
    {"MaxPoolGrad", max_pool_grad_gradient, ALL_INPUTS, "MaxPoolGradGrad"},
    {"MaxPoolV2", max_pool_gradient, INPUT_0, "MaxPoolGradV2"},
    {"MaxPoolWithArgmax", max_pool_gradient, INPUT_0, "MaxPoolGrad"},
    {"ResizeBicubic", resize_gradient, INPUT_0, "ResizeBicubicGrad"},
    {"ResizeBilinear", resize_gradient, INPUT_0, "ResizeBilinearGrad"},
    {"ResizeNearestNeighbor", nearest_neighbor_gradient, INPUT_0, "ResizeNearestNeighborGrad"},
    {"Softmax", softmax_gradient, INPUT_0},
    {"SoftmaxCrossEntropyWithLogits", cross_entropy_gradient, ALL_INPUTS},
    {"SparseSoftmaxCrossEntropyWithLogits", cross_entropy_gradient, INPUT_0},
    {0},
};
