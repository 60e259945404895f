"""Ops that stand for several, as graph optimisers leave them, and batched calls."""

from typing import Any

import numpy as np
import tensorflow as tf

from draw import Array, Draw
from harness import Cases, constant, fed, graph, op

ACTIVATIONS: list[list[str]] = [[], ["Relu"], ["Relu6"], ["Elu"], ["LeakyRelu"]]


def _window(draw: Draw) -> dict[str, Any]:
    strides = [1, draw.integer(1, 2), draw.integer(1, 2), 1]
    return {"strides": strides, "padding": draw.choice(["SAME", "VALID"])}


def _operands(draw: Draw, dtype: str) -> tuple[Array, Array]:
    images = draw.values(dtype, [draw.integer(1, 2), draw.integer(4, 6), 5, 3], -1, 1)
    return images, draw.values(dtype, [draw.integer(1, 3), draw.integer(1, 3), 3, 4], -1, 1)


def padded_convolutions(draw: Draw) -> Cases:
    for dtype in "float32", "float64", "float16":
        for mode in "REFLECT", "SYMMETRIC":
            images, weights = _operands(draw, dtype)
            images = images[:1]  # TensorFlow mixes up the rows of a batch's images
            amounts = [[0, 0], *draw.values("int32", [2, 2], 0, 2).tolist(), [0, 0]]
            paddings = constant(amounts) if draw.chance() else fed(amounts, [4, 2])
            size, attrs = constant([draw.integer(3, 8), 7]), {"mode": mode, **_window(draw)}
            slack = 2e-2 if dtype == "float16" else 1e-5
            yield op("FusedPadConv2D", images, paddings, weights, **attrs).within(slack, slack)
            attrs["resize_align_corners"] = draw.chance()
            case = op("FusedResizeAndPadConv2D", images, size, paddings, weights, **attrs)
            yield case.within(slack, slack)
    images, weights = _operands(draw, "float32")
    for amounts in [[0, 0], [9, 0], [0, 0], [0, 0]], [[0, 0]]:
        yield op("FusedPadConv2D", images, amounts, weights, mode="REFLECT", **_window(draw))


def fused_convolutions(draw: Draw) -> Cases:
    for activation in ACTIVATIONS:
        for first, count in ("BiasAdd", 1), ("FusedBatchNorm", 4):
            arguments = list(draw.values("float32", [count, 4], 0.5, 2))
            attrs = {"fused_ops": [first, *activation], "num_args": count, **_window(draw)}
            attrs |= {"leakyrelu_alpha": 0.3, "epsilon": 0.01}
            case = op("_FusedConv2D", *_operands(draw, "float32"), arguments, [], **attrs)
            yield case.within(1e-5, 1e-5)
    biases = list(draw.values("float32", [2, 4]))
    attrs = {"fused_ops": ["BiasAdd"], "num_args": 2, **_window(draw)}
    yield op("_FusedConv2D", *_operands(draw, "float32"), biases, [], **attrs)


def fused_depthwise(draw: Draw) -> Cases:
    images, weights, bias = (draw.values("float32", s) for s in ([1, 3, 3, 2], [1, 1, 2, 1], [2]))
    attrs = {"fused_ops": ["BiasAdd", "Relu"], "strides": [1] * 4, "padding": "SAME"}
    case = op("_FusedDepthwiseConv2dNative", images, weights, [bias], **attrs)
    yield case.gives(np.maximum(images * weights.ravel() + bias, 0))


def fused_products(draw: Draw) -> Cases:
    for activation in ACTIVATIONS:
        a, b, bias = (draw.values("float32", shape) for shape in ([3, 5], [5, 4], [4]))
        flips = {"transpose_a": draw.chance(), "transpose_b": draw.chance()}
        a, b = a.T if flips["transpose_a"] else a, b.T if flips["transpose_b"] else b
        case = op("_FusedMatMul", a, b, [bias], fused_ops=["BiasAdd", *activation], **flips)
        yield case.within(1e-5, 1e-5)
    yield op("_FusedMatMul", [[1.0]], [[1.0], [2.0]], [[1.0]], fused_ops=["BiasAdd"])


def element_wise(draw: Draw) -> Cases:
    names = ["Abs", "Atan", "Cos", "Elu", "Neg", "Relu6", "Selu", "Sigmoid", "Square", "Tanh"]
    for dtype in "float32", "float64":
        chosen = draw.sample(names, draw.integer(1, 4))
        yield op("_UnaryOpsComposition", draw.tensor(dtype), op_names=chosen).within(1e-4)
        yield op("_HostCast", draw.tensor(dtype), DstT="int32")
    for dtype in "int8", "int32", "int64":
        yield op("_TensorToHashBucketFast", draw.tensor(dtype, special=True), num_buckets=1000)


def batched_calls(draw: Draw) -> Cases:
    with graph(draw, "a batched function is a call") as g:
        weights = g.input(draw.values("float32", [3, 2]))
        x = g.input(draw.values("float32", [2, 3]))
        specs = [tf.TensorSpec(None, tf.float32)] * 2
        function = tf.function(lambda a, b: (a @ b, -a)).get_concrete_function(*specs)
        limits = {"num_batch_threads": 1, "max_batch_size": 2, "batch_timeout_micros": 1}
        g.run(
            tf.raw_ops.BatchFunction(
                in_tensors=[x],
                captured_tensors=[weights],
                f=function,
                Tout=[tf.float32] * 2,
                **limits,
            )
        )
    yield g
