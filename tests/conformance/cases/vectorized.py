"""The layout NCHW_VECT_C, for which TensorFlow has only GPU kernels."""

import numpy as np

from draw import Array, Draw, array
from harness import Cases, fed, op


def _in_fours(planes: Array) -> Array:
    """From NCHW to NCHW_VECT_C."""
    batch, channels, height, width = planes.shape
    fours = planes.reshape(batch, channels // 4, 4, height, width).transpose(0, 1, 3, 4, 2)
    return array(np.ascontiguousarray(fours), "qint8")


def vectorised_layout(draw: Draw) -> Cases:
    layout = {"data_format": "NCHW_VECT_C"}
    wide = draw.values("int8", [2, 8, 4, 6], -128, 127)
    blocks = wide.reshape(2, 8, 2, 2, 3, 2)
    deep = blocks.transpose(0, 3, 5, 1, 2, 4).reshape(2, 32, 2, 3)
    yield op("SpaceToDepth", _in_fours(wide), block_size=2, **layout).gives(_in_fours(deep))
    yield op("DepthToSpace", _in_fours(deep), block_size=2, **layout).gives(_in_fours(wide))
    window, pooled = [1, 1, 2, 3], wide.reshape(2, 8, 2, 2, 2, 3).max((3, 5))
    case = op("MaxPool", _in_fours(wide), ksize=window, strides=window, padding="VALID", **layout)
    yield case.gives(_in_fours(pooled))
    case = op("MaxPoolV2", _in_fours(wide), fed(window, [4]), window, padding="SAME", **layout)
    yield case.gives(_in_fours(pooled))
