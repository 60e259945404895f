"""The kernels that compute gradients of convolution, pooling, normalisation and resizing."""

import numpy as np
import tensorflow as tf

from cases.convolution import _geometry, _values
from cases.pools import _pool
from draw import FLOATS, NUMBERS, Draw
from harness import Cases, constant, op

ONES = [1, 1, 1, 1]


def filters(draw: Draw) -> Cases:
    for kind, rank in [
        ("Conv2DBackpropFilter", 2),
        ("Conv3DBackpropFilterV2", 3),
        ("DepthwiseConv2dNativeBackpropFilter", 2),
    ]:
        by_channel = kind.startswith("Depthwise")
        for dtype in (*FLOATS, *["float32"] * 6):
            shape = _geometry(draw, rank, dilates=False, even=by_channel)
            batch, depth, width = draw.integer(1, 2), draw.choice([1, 3, 9]), draw.integer(1, 3)
            x = _values(draw, dtype, [batch, *shape.inputs, depth])
            dy = _values(draw, dtype, [batch, *shape.outputs, width * (depth if by_channel else 1)])
            yield op(kind, x, [*shape.sizes, depth, width], dy, **shape.attrs).exact()


def grouped_volume_filters(draw: Draw) -> Cases:
    """TensorFlow's kernel takes no groups, so it is given one at a time."""
    shape = _geometry(draw, 3, dilates=False)
    x = _values(draw, "float32", [2, *shape.inputs, 6])
    dy = _values(draw, "float32", [2, *shape.outputs, 4])
    groups = [
        tf.raw_ops.Conv3DBackpropFilterV2(
            input=part, filter_sizes=[*shape.sizes, 3, 2], out_backprop=source, **shape.attrs
        )
        for part, source in zip(tf.split(x, 2, -1), tf.split(dy, 2, -1), strict=True)
    ]
    case = op("Conv3DBackpropFilterV2", x, [*shape.sizes, 3, 4], dy, **shape.attrs)
    yield case.gives(tf.concat(groups, -1).numpy()).exact()


def large_filters(draw: Draw) -> Cases:
    """Enough pixels for several chunks, of which the last is short."""
    for kind, channels, sizes, outputs in [
        ("Conv2DBackpropFilter", 48, [5, 5, 48, 3], 3),
        ("DepthwiseConv2dNativeBackpropFilter", 70, [3, 3, 70, 1], 70),
    ]:
        x = _values(draw, "float32", [1, 23, 23, channels])
        dy = _values(draw, "float32", [1, 23, 23, outputs])
        yield op(kind, x, sizes, dy, strides=ONES, padding="SAME").exact()


def odd_filters(draw: Draw) -> Cases:
    x, dy = _values(draw, "float32", [1, 4, 4, 3]), _values(draw, "float32", [1, 3, 3, 2])
    kind = "Conv2DBackpropFilter"
    for sizes in ([3, 2, 3, 2], [2, 2, 2, 2], [2, 2, 3, 1], [2, -2, 3, 2], [2, 2, 3]):
        yield op(kind, x, sizes, dy, strides=ONES, padding="VALID")
    yield op(kind, x[:0], [2, 2, 3, 2], dy[:0], strides=ONES, padding="VALID")


def maxima(draw: Draw) -> Cases:
    for dtype in (*FLOATS, "int32", "uint8", *["float32"] * 4):
        x, attrs = _pool(draw, dtype)
        x = x if x.size else draw.values(dtype, [1, *x.shape[1:]])
        y = tf.raw_ops.MaxPool(input=x, **attrs).numpy()
        dy, ddx = abs(_values(draw, dtype, y.shape)), _values(draw, dtype, x.shape)
        yield op("MaxPoolGrad", x, y, dy, **attrs).exact()
        yield op("MaxPoolGradGrad", x, y, ddx, **attrs).exact()
        batched = {"include_batch_in_index": draw.chance()} | attrs
        places = tf.raw_ops.MaxPoolWithArgmax(input=x, **batched).argmax.numpy()
        yield op("MaxPoolGradWithArgmax", x, dy, places, **batched).exact()
        window = attrs.pop("ksize"), attrs.pop("strides")
        yield op("MaxPoolGradV2", x, y, dy, *window, **attrs).exact()
        yield op("MaxPoolGradGradV2", x, y, ddx, *window, **attrs).exact()
    for _ in range(4):
        x, attrs = _pool(draw, "float32", 3)
        x = np.round(x)  # with ties
        y = tf.raw_ops.MaxPool3D(input=x, **attrs).numpy()
        yield op("MaxPool3DGrad", x, y, _values(draw, "float32", y.shape), **attrs).exact()
    x = draw.values("float32", [2, 3, 4, 70])
    attrs = {"ksize": [1, 2, 2, 1], "strides": ONES, "padding": "VALID"}
    y = tf.raw_ops.MaxPool(input=x, **attrs).numpy()
    yield op("MaxPoolGrad", x, y, np.round(y), **attrs).exact()
    yield op("MaxPoolGrad", x, y, x, **attrs)
    yield op("MaxPoolGrad", x, x, y, **attrs)


def averages(draw: Draw) -> Cases:
    for dtype, rank in [*((dtype, 2) for dtype in FLOATS), *[("float32", 2), ("float32", 3)] * 3]:
        x, attrs = _pool(draw, dtype, rank)
        forward = tf.raw_ops.AvgPool if rank == 2 else tf.raw_ops.AvgPool3D
        dy = draw.values(dtype, forward(**{"value" if rank == 2 else "input": x}, **attrs).shape)
        yield op("AvgPoolGrad" if rank == 2 else "AvgPool3DGrad", list(x.shape), abs(dy), **attrs)
    dy = draw.values("float32", [1, 2, 2, 1])
    for sizes in ([1, 2, 2], [1, -2, 2, 1]):
        yield op("AvgPoolGrad", sizes, dy, ksize=ONES, strides=ONES, padding="VALID")


def dilations(draw: Draw) -> Cases:
    for dtype in ("float64", "int32", *["float32"] * 4):
        x = _values(draw, dtype, [2, 5, 6, 2])
        weights = _values(draw, dtype, [draw.integer(1, 3), draw.integer(1, 3), 2])
        strides, rates = ([1, draw.integer(1, 2), draw.integer(1, 2), 1] for _ in range(2))
        attrs = {"strides": strides, "rates": rates, "padding": draw.choice(["SAME", "VALID"])}
        dy = _values(draw, dtype, tf.raw_ops.Dilation2D(input=x, filter=weights, **attrs).shape)
        for kind in ("Dilation2DBackpropInput", "Dilation2DBackpropFilter"):
            yield op(kind, x, weights, dy, **attrs).exact()
    yield op("Dilation2DBackpropInput", x, weights, dy[:1], **attrs)


def biases(draw: Draw) -> Cases:
    for dtype in NUMBERS:
        dy = abs(_values(draw, "int8", draw.shape(2, 5))).astype(draw.values(dtype, []).dtype)
        yield op("BiasAddGrad", dy).exact()
    for rank in (3, 4, 5):
        dy = _values(draw, "float32", draw.shape(rank, rank))
        yield op("BiasAddGrad", dy, data_format="NCHW").exact()
    yield op("BiasAddGrad", [1.0, 2.0])


def batch_norms(draw: Draw) -> Cases:
    for kind, dtype, layout in [
        ("FusedBatchNormGrad", "float32", "NHWC"),
        ("FusedBatchNormGradV2", "float16", "NHWC"),
        ("FusedBatchNormGradV2", "float32", "NHWC"),
        ("FusedBatchNormGradV3", "float32", "NHWC"),
        ("FusedBatchNormGradV3", "float32", "NCHW"),
        ("FusedBatchNormGradV3", "float32", "NDHWC"),
    ]:
        for training in (True, False) if layout != "NCHW" else (True,):
            shape = draw.shape(len(layout), len(layout), empty=0)
            channels = [shape[layout.index("C")]]
            dy, x = (draw.values(dtype, shape) for _ in range(2))
            vectors = [draw.values("float32", channels, 0.5, 2) for _ in range(3)]
            vectors += [np.float32(0)] * kind.endswith("V3")
            case = op(kind, dy, x, *vectors, data_format=layout, is_training=training)
            yield case.within(1e-3, 1e-2 if dtype == "float16" else 1e-3)
    x, three = draw.values("float32", [1, 2, 2, 3]), draw.values("float32", [3], 1, 2)
    yield op("FusedBatchNormGrad", x, x[:, :1], three, three, three)
    yield op("FusedBatchNormGrad", x, x, three[:2], three, three)
    yield op("FusedBatchNormGrad", x[:0], x[:0], three, three, three)


def responses(draw: Draw) -> Cases:
    for beta in (0.5, 0.75, 1.0):
        x = draw.values("float32", [2, 2, 3, draw.integer(1, 9)])
        attrs = {"depth_radius": draw.integer(0, 4), "bias": 1.5, "alpha": 0.3, "beta": beta}
        y = tf.raw_ops.LRN(input=x, **attrs).numpy()
        yield op("LRNGrad", draw.values("float32", x.shape), x, y, **attrs).within(1e-4, 1e-5)
    yield op("LRNGrad", x, x, x[:1])


def resizings(draw: Draw) -> Cases:
    for mode in ({}, {"align_corners": True}, {"half_pixel_centers": True}) * 3:
        dtype = draw.choice(["float32", "float64"])
        x, dy = (
            draw.values(kind, [2, draw.integer(1, 7), draw.integer(1, 7), 2])
            for kind in (dtype, "float32")
        )
        yield op("ResizeBilinearGrad", dy, x, **mode).within(1e-4, 1e-5)
        yield op("ResizeBicubicGrad", dy, x, **mode).within(1e-4, 1e-4)
        whole = _values(draw, draw.choice(["float32", "int32", "float16"]), dy.shape)
        yield op("ResizeNearestNeighborGrad", whole, list(x.shape[1:3]), **mode).exact()
    yield op("ResizeNearestNeighborGrad", dy, [0, 2])
    yield op("ResizeBilinearGrad", dy[0], x)


def mirrors(draw: Draw) -> Cases:
    for dtype in (*FLOATS, "int32", "complex64", *["float32"] * 4):
        mode = draw.choice(["REFLECT", "SYMMETRIC"])
        shape = draw.shape(1, 3, empty=0)
        pads = [[draw.integer(0, dim - (mode == "REFLECT")) for _ in range(2)] for dim in shape]
        dy = _values(draw, dtype, [dim + sum(pair) for dim, pair in zip(shape, pads, strict=True)])
        yield op("MirrorPadGrad", dy, pads, mode=mode).exact()
    for pads in ([[2, 1]], [[-1, 0]], [[3, 3]], [[0, 0], [0, 0]]):
        yield op("MirrorPadGrad", [1.0, 2.0, 3.0, 4.0, 5.0], constant(pads), mode="REFLECT")
