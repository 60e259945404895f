"""Pooling and dilation."""

from typing import Any

import tensorflow as tf

from bulk import digest, varying
from draw import FLOATS, Array, Draw
from harness import Cases, graph, op

ORDERED = (*FLOATS, "int32", "int64", "int16", "int8", "uint8", "uint16")


def _pool(draw: Draw, dtype: str, rank: int = 2) -> tuple[Array, dict[str, Any]]:
    sizes = [draw.integer(1, 3) for _ in range(rank)]
    extents = [size + draw.integer(0, 7 - 2 * rank) for size in sizes]
    batch = 0 if draw.chance(0.05) else draw.integer(1, 2)
    x = draw.values(dtype, [batch, *extents, draw.choice([1, 2, 3, 11])])
    strides = [1, *(draw.integer(1, 3) for _ in range(rank)), 1]
    return x, {
        "ksize": [1, *sizes, 1],
        "strides": strides,
        "padding": draw.choice(["SAME", "VALID"]),
    }


def maxima(draw: Draw) -> Cases:
    for dtype in (*ORDERED, "float32", "float32"):
        x, attrs = _pool(draw, dtype)
        yield op("MaxPool", x, **attrs).exact()
        x, attrs = _pool(draw, dtype)
        yield op("MaxPoolV2", x, attrs.pop("ksize"), attrs.pop("strides"), **attrs).exact()
        x, attrs = _pool(draw, dtype)
        if x.size:  # TensorFlow refuses an empty one
            yield op("MaxPoolWithArgmax", x, include_batch_in_index=draw.chance(), **attrs).exact()
    for dtype in ("float32", "float32", "bfloat16"):
        x, attrs = _pool(draw, dtype, 3)
        yield op("MaxPool3D", x, **attrs).exact()
    for _ in range(3):
        x, attrs = _pool(draw, "float32")
        pads = [draw.integer(0, size - 1) for size in attrs["ksize"] for _ in range(2)]
        yield op("MaxPool", x, **attrs | {"padding": "EXPLICIT"}, explicit_paddings=pads).exact()
    across = [1, 1, 1, 3]
    x = draw.values("float32", [2, 2, 3, 6])
    yield op("MaxPool", x, ksize=across, strides=across, padding="VALID").exact()


def averages(draw: Draw) -> Cases:
    for dtype in (*FLOATS, *["float32"] * 4):
        x, attrs = _pool(draw, dtype)
        yield op("AvgPool", abs(x), **attrs)
    for dtype in ("float32", "float32", "bfloat16"):
        x, attrs = _pool(draw, dtype, 3)
        yield op("AvgPool3D", abs(x), **attrs)


def volumes_with_many_channels(draw: Draw) -> Cases:
    for name in ("MaxPool3D", "AvgPool3D") * 4:
        x, attrs = _pool(draw, "float32", 3)
        x = draw.values("float32", [2, x.shape[1] + 2, *x.shape[2:4], draw.choice([8, 11, 33])])
        yield op(name, abs(x), **attrs)


def after_padding(draw: Draw) -> Cases:
    """The zeros count, unlike a pool's own padding. Wide margins and few channels stay apart."""
    for _ in range(24):
        pool = draw.choice([tf.nn.max_pool2d, tf.nn.avg_pool2d])
        sizes, strides = ([draw.integer(low, 3) for _ in range(2)] for low in (2, 1))
        margins = [[draw.integer(0, size - draw.chance(0.9)) for _ in range(2)] for size in sizes]
        with graph(draw, f"{pool.__name__} by {sizes} within margins of {margins}") as g:
            x = varying(g, 2, draw.integer(3, 6), 5, draw.choice([3, 8, 11, 40])) - 0.75
            padded = tf.pad(x, [[0, 0], *margins, [0, 0]])
            g.run(digest(pool(padded, sizes, strides, "SAME" if draw.chance(0.1) else "VALID")))
        yield g.within(1e-4, 1e-4)


def dilations(draw: Draw) -> Cases:
    for dtype in (*ORDERED, "uint32"):
        x = draw.values(dtype, [2, 5, 6, 2], special=dtype.startswith(("int", "uint")))
        weights = draw.values(dtype, [draw.integer(1, 3), draw.integer(1, 3), 2])
        strides, rates = ([1, draw.integer(1, 2), draw.integer(1, 2), 1] for _ in range(2))
        padding = draw.choice(["SAME", "VALID"])
        yield op("Dilation2D", x, weights, strides=strides, rates=rates, padding=padding).exact()
    x, weights = draw.values("float32", [1, 3, 3, 2]), draw.values("float32", [2, 2, 3])
    yield op("Dilation2D", x, weights, strides=[1] * 4, rates=[1] * 4, padding="SAME")


def odd_windows(draw: Draw) -> Cases:
    x, ones = draw.values("float32", [1, 3, 3, 2]), [1, 1, 1, 1]
    for kind in ("MaxPool", "AvgPool", "MaxPoolWithArgmax"):
        yield op(kind, x, ksize=[1, 9, 9, 1], strides=ones, padding="SAME").within(1e-5, 1e-5)
        yield op(kind, x, ksize=[1, 9, 9, 1], strides=ones, padding="VALID")
        yield op(kind, x, ksize=[1, 0, 1, 1], strides=ones, padding="VALID")
        yield op(kind, x, ksize=ones, strides=[1, 0, 1, 1], padding="VALID")
        yield op(kind, x, ksize=[*ones, 1], strides=ones, padding="VALID")
        yield op(kind, x[0], ksize=ones, strides=ones, padding="VALID")
    yield op("MaxPoolV2", x, [1, 1, 1], ones, padding="VALID")
    yield op("MaxPoolV2", x, [1, -1, 1, 1], ones, padding="VALID")
    pads = [0, 0, 1, 1, 1, 1, 0, 0]
    yield op("MaxPool", x, ksize=ones, strides=ones, padding="EXPLICIT", explicit_paddings=pads)
