"""Convolutions, forward and transposed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from draw import FLOATS, Array, Draw
from harness import Case, Cases, constant, fed, op


@dataclass
class _Geometry:
    inputs: list[int]
    sizes: list[int]
    outputs: list[int]
    attrs: dict[str, Any]


def _geometry(draw: Draw, rank: int, *, dilates: bool, even: bool = False) -> _Geometry:
    """With `even`, every axis has the same stride."""
    padding = draw.choice(["SAME", "VALID", "EXPLICIT"] if rank == 2 else ["SAME", "VALID"])
    sizes = [draw.integer(1, 3) for _ in range(rank)]
    strides = [draw.integer(1, 3) for _ in range(rank)]
    strides = strides[:1] * rank if even else strides
    if rank == 3:  # with longer strides, TensorFlow's Eigen kernel pads by a negative amount
        strides = [min(stride, size + 1) for stride, size in zip(strides, sizes, strict=True)]
    dilations = [draw.integer(1, 2) if dilates else 1 for _ in range(rank)]
    reaches = (np.array(sizes) - 1) * dilations + 1
    inputs = reaches + [draw.integer(0, 8 - 2 * rank) for _ in range(rank)]
    pads = np.zeros([rank, 2], int)
    attrs = {"padding": padding, "strides": [1, *strides, 1], "dilations": [1, *dilations, 1]}
    if padding == "EXPLICIT":
        pads = draw.rng.integers(0, 3, [rank, 2])
        attrs["explicit_paddings"] = [0, 0, *pads.ravel().tolist(), 0, 0]
    spans = inputs - 1 if padding == "SAME" else inputs + pads.sum(1) - reaches
    return _Geometry(inputs.tolist(), sizes, (spans // strides + 1).tolist(), attrs)


def _values(draw: Draw, dtype: str, shape: list[int]) -> Array:
    """Whole numbers, whose sums are exact in any order and in any of the types."""
    return draw.values("int8", shape, -2, 2).astype(draw.values(dtype, []).dtype)


def _forward(draw: Draw, kind: str, dtype: str, rank: int, groups: int = 1) -> Case:
    shape = _geometry(draw, rank, dilates=rank == 2)
    depth, width = draw.integer(1, 3), draw.choice([1, 2, 5, 18])
    x = _values(draw, dtype, [draw.integer(1, 2), *shape.inputs, depth * groups])
    weights = _values(draw, dtype, [*shape.sizes, depth, width * groups])
    return op(kind, x, weights, **shape.attrs).exact()


def forward(draw: Draw) -> Cases:
    for dtype in (*FLOATS, "int32", *["float32"] * 12):
        yield _forward(draw, "Conv2D", dtype, 2)
    for dtype in (*FLOATS, *["float32"] * 3):
        yield _forward(draw, "Conv3D", dtype, 3)
    for dtype in ("float64", *["float32"] * 8):
        yield _forward(draw, "Conv2D", dtype, 2, groups=draw.integer(2, 3))
    for rank in (2, 2, 3):
        yield _forward(draw, "Conv", "float32", rank)
    x, weights = _values(draw, "float32", [2, 3, 4, 4, 4]), _values(draw, "float32", [2, 2, 2, 6])
    yield op("Conv", x, weights, strides=[1] * 4, padding="SAME", batch_dims=2, groups=2).exact()


def wide(draw: Draw) -> Cases:
    for side, depth, width in [(9, 64, 17), (15, 32, 32)]:
        x = _values(draw, "float32", [1, side, side - 2, depth])
        weights = _values(draw, "float32", [3, 3, depth, width])
        padding = draw.choice(["SAME", "VALID"])
        yield op(
            "Conv2D", fed(x, x.shape), constant(weights), strides=[1] * 4, padding=padding
        ).within(1e-4, 1e-3)


def large_enough_for_onednn(draw: Draw) -> Cases:
    for kind, shape, sizes in [
        ("Conv2D", [2, 19, 22, 7], [3, 4, 7, 11]),
        ("Conv3D", [1, 7, 9, 12, 8], [2, 3, 3, 8, 9]),
        ("DepthwiseConv2dNative", [1, 22, 20, 27], [7, 7, 27, 1]),
    ]:
        x, weights = _values(draw, "float32", shape), _values(draw, "float32", sizes)
        strides = [1, *[1] * (len(shape) - 4), 2, 2, 1]
        given = constant(weights) if draw.chance() else fed(weights, weights.shape)
        yield op(kind, fed(x, x.shape), given, strides=strides, padding="SAME").exact()


def depthwise(draw: Draw) -> Cases:
    for dtype in (*FLOATS, *["float32"] * 12):
        shape = _geometry(draw, 2, dilates=False, even=True)
        channels, multiplier = draw.choice([(1, 1), (3, 1), (19, 1), (40, 1), (3, 2), (2, 5)])
        x = _values(draw, dtype, [draw.integer(1, 2), *shape.inputs, channels])
        weights = _values(draw, dtype, [*shape.sizes, channels, multiplier])
        yield op("DepthwiseConv2dNative", x, weights, **shape.attrs).exact()


def transposed(draw: Draw) -> Cases:
    for kind, rank in [
        ("Conv2DBackpropInput", 2),
        ("Conv3DBackpropInputV2", 3),
        ("DepthwiseConv2dNativeBackpropInput", 2),
    ]:
        by_channel = kind.startswith("Depthwise")
        for dtype in (*FLOATS, *["float32"] * 6):
            shape = _geometry(draw, rank, dilates=False, even=by_channel)
            batch, depth, width = draw.integer(1, 2), draw.choice([1, 3, 9]), draw.integer(1, 3)
            weights = _values(draw, dtype, [*shape.sizes, depth, width])
            filters = depth * width if by_channel else width
            source = _values(draw, dtype, [batch, *shape.outputs, filters])
            sizes = [batch, *shape.inputs, depth]
            if kind == "Conv2DBackpropInput" and draw.chance(0.2):
                sizes = shape.inputs
            yield op(kind, sizes, weights, source, **shape.attrs).exact()


def transposed_like_an_input(draw: Draw) -> Cases:
    def operands(shape: _Geometry, dtype: str) -> list[Array]:
        batch, depth, width = draw.integer(1, 2), draw.choice([1, 3, 9]), draw.integer(1, 3)
        shapes = [batch, *shape.inputs, depth], [*shape.sizes, depth, width]
        return [_values(draw, dtype, s) for s in (*shapes, [batch, *shape.outputs, width])]

    for dtype in ("float32", "float32", "float64", "float16"):
        shape = _geometry(draw, 3, dilates=False)
        yield (
            op("Conv3DBackpropInput", *operands(shape, dtype), **shape.attrs).written_by(9).exact()
        )

        shape = _geometry(draw, 2, dilates=False)
        x, weights, source = operands(shape, dtype)
        answer = tf.raw_ops.Conv2DBackpropInput(
            input_sizes=x.shape, filter=weights, out_backprop=source, **shape.attrs
        )
        case = op("Conv2DBackpropInputV2", x, weights, source, **shape.attrs)
        yield case.gives(answer.numpy()).exact()
    yield op("Conv2DBackpropInputV2", constant(x[0]), weights, source, **shape.attrs)


def odd_shapes(draw: Draw) -> Cases:
    def conv(kind: str, x: list[int], weights: list[int], **attrs: Any) -> Case:
        attrs = {"strides": [1, 1, 1, 1], "padding": "VALID"} | attrs
        return op(kind, _values(draw, "float32", x), _values(draw, "float32", weights), **attrs)

    for kind in ("Conv2D", "DepthwiseConv2dNative"):
        yield conv(kind, [0, 3, 3, 2], [2, 2, 2, 2])
        yield conv(kind, [1, 0, 3, 2], [2, 2, 2, 2], padding="SAME")
        yield conv(kind, [1, 2, 2, 2], [5, 5, 2, 1], padding="SAME")
        yield conv(kind, [1, 2, 2, 2], [5, 5, 2, 2])
        yield conv(kind, [1, 2, 2, 2], [3, 3, 2, 2])
        yield conv(kind, [1, 3, 3, 3], [1, 1, 2, 2])
        yield conv(kind, [3, 3, 2], [1, 1, 2, 2])
        yield conv(kind, [1, 3, 3, 2], [1, 1, 2, 2], strides=[1, 1, 1])
        yield conv(kind, [1, 3, 3, 2], [1, 1, 2, 2], strides=[1, 0, 0, 1])
        yield conv(kind, [1, 3, 3, 2], [1, 1, 2, 2], explicit_paddings=[0] * 8)
        for pads in ([0, 0, 9, 8, 7, 9, 0, 0], [0, 0, -1, 0, 0, 0, 0, 0], [1] * 8, [0] * 4):
            yield conv(kind, [1, 2, 2, 2], [1, 1, 2, 2], padding="EXPLICIT", explicit_paddings=pads)
    yield conv("Conv2D", [1, 3, 3, 4], [1, 1, 2, 3])
    yield conv("Conv2D", [1, 3, 3, 2], [1, 1, 2, 0])

    weights, source = _values(draw, "float32", [2, 2, 3, 2]), _values(draw, "float32", [1, 2, 2, 2])
    for sizes in ([1, 9, 4, 3], [2, 4, 4, 3], [1, 4, 4, 2], [1, -4, 4, 3], [1, 4, 4], [1, 5, 5, 3]):
        yield op(
            "Conv2DBackpropInput", sizes, weights, source, strides=[1, 2, 2, 1], padding="VALID"
        )
