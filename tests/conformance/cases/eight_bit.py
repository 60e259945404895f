"""The ops of graphs that were rewritten to work on bytes."""

from typing import Any

import numpy as np

from draw import Array, Draw, Shape
from harness import Cases, op


def _codes(draw: Draw, shape: Shape, dtype: str = "quint8") -> Array:
    most = 2**24 if dtype == "qint32" else 255
    return draw.values(dtype, shape, -most, most)


def _range(draw: Draw) -> list[Any]:
    return [
        np.float32(draw.rng.uniform(-8, 0) * draw.chance(0.8)),
        np.float32(draw.rng.uniform(1, 9)),
    ]


def _window(draw: Draw) -> dict[str, Any]:
    stride = draw.integer(1, 2)
    return {"strides": [1, stride, stride, 1], "padding": draw.choice(["SAME", "VALID"])}


def products(draw: Draw) -> Cases:
    for _ in range(6):
        ranges = *_range(draw), *_range(draw)
        images, size = _codes(draw, [2, 5, draw.integer(4, 6), 3]), draw.integer(1, 3)
        yield op(
            "QuantizedConv2D", images, _codes(draw, [size, size, 3, 2]), *ranges, **_window(draw)
        ).exact()
        flips = {"transpose_a": draw.chance(), "transpose_b": draw.chance()}
        yield op(
            "QuantizedMatMul", _codes(draw, [4, 4]), _codes(draw, [4, 4]), *ranges, **flips
        ).exact()
    yield op("QuantizedMatMul", _codes(draw, [2, 3]), _codes(draw, [2, 3]), *ranges)
    yield op("QuantizedMatMul", _codes(draw, [2, 2]), _codes(draw, [2, 2]), [0.0, 1.0], *ranges[1:])


def element_wise(draw: Draw) -> Cases:
    for shapes in ([9], [9]), ([], [2, 5]), ([7], []), ([3, 8], [8]), ([], []), ([2], [3]):
        for name in "QuantizedAdd", "QuantizedMul":
            x, y = (_codes(draw, shape) for shape in shapes)
            yield op(name, x, y, *_range(draw), *_range(draw)).exact()
    for dtype in ("quint8", "qint8") * 3:
        x, bias = _codes(draw, [2, 3, 8], dtype), _codes(draw, [8], dtype)
        yield op(
            "QuantizedBiasAdd", x, bias, *_range(draw), *_range(draw), out_type="qint32"
        ).exact()
    for name in "QuantizedRelu", "QuantizedRelu6":
        for dtype in "quint8", "quint8", "qint32":
            yield op(name, _codes(draw, [4, 5], dtype), *_range(draw), out_type=dtype).exact()


def narrowing(draw: Draw) -> Cases:
    for _ in range(8):
        sums, limit = _codes(draw, [5, 6], "qint32"), np.float32(draw.rng.uniform(100, 2000))
        yield op("RequantizationRange", sums, -limit, limit).exact()
        yield op("QuantizeDownAndShrinkRange", sums, -limit, limit, out_type="quint8").exact()
        yield op("Requantize", sums, -limit, limit, *_range(draw), out_type="quint8").exact()
    for ends in (1.0, 2.0), (-1.0, -2.0), (0.0, 0.0):
        yield op("Requantize", sums, -limit, limit, *ends, out_type="quint8")


def movement(draw: Draw) -> Cases:
    for _ in range(4):
        images, size = _codes(draw, [2, 5, 4, 3]), [1, draw.integer(1, 3), 3, 1]
        for name in "QuantizedAvgPool", "QuantizedMaxPool":
            yield op(name, images, *_range(draw), ksize=size, **_window(draw))
        yield op("QuantizedReshape", images, [-1, 6], *_range(draw))
        parts = [_codes(draw, [3, draw.integer(1, 5)]) for _ in range(3)]
        mins, maxes = zip(*(_range(draw) for _ in parts), strict=True)
        yield op("QuantizedConcat", 1, parts, mins, maxes).exact()
