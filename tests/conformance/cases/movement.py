"""Ops that transpose, join, slice, pad and repeat."""

import math
from typing import Any

import numpy as np

from draw import ALL_TYPES, COMPLEX, INDEX_TYPES, REALS, Array, Draw, array
from harness import Cases, constant, fed, op

# One type for each width of element, and strings, which are counted.
WIDTHS = ("uint8", "float16", "float32", "int64", "complex128", "string")


def _indices(draw: Draw, values: Any) -> Array:
    return array(values, draw.choice(INDEX_TYPES))


def _ramp(dtype: str, *shape: int) -> Array:
    """Large, with a period that no dimension divides, so that it compresses."""
    return array(np.arange(math.prod(shape)) % 13, dtype).reshape(shape)


def transposes(draw: Draw) -> Cases:
    for dtype in ALL_TYPES:
        x = draw.tensor(dtype, max_rank=5)
        yield op("Transpose", x, _indices(draw, draw.sample(range(x.ndim), x.ndim)))
    for dtype in (*COMPLEX, "float32"):
        yield op("ConjugateTranspose", draw.tensor(dtype, 3, 3), draw.sample(range(3), 3))
    for dtype in "uint8", "float32", "int64":
        yield op("Transpose", _ramp(dtype, 2, 37, 70), [0, 2, 1])
    yield op("Transpose", _ramp("float32", 35, 6, 170), [2, 1, 0])
    yield op("Transpose", _ramp("uint8", 70001, 2), [1, 0])
    for permutation in [0, 0], [0, 2], [0], [[1, 0]]:
        yield op("Transpose", draw.values("float32", [2, 2]), fed(permutation, None))
    for count in 0, 1, 6:
        yield op("InvertPermutation", _indices(draw, draw.sample(range(count), count)))
    for wrong in [0, 0], [0, 2], [-1, 0], 0:
        yield op("InvertPermutation", wrong)


def joins(draw: Draw) -> Cases:
    for dtype in WIDTHS * 2:
        shape = draw.shape(1)
        axis = draw.axis(len(shape))
        parts = []
        for _ in range(draw.integer(2, 4)):
            shape[axis] = draw.integer(0, 3)
            parts.append(draw.values(dtype, shape))
        yield op("ConcatV2", parts, _indices(draw, axis))
        yield op("Concat", axis, parts[:2])
        layers = [draw.values(dtype, shape[1:]) for _ in range(draw.integer(1, 3))]
        yield op("Pack", layers, axis=axis)
    yield op("ConcatV2", [_ramp("uint8", 900, 40), _ramp("uint8", 900, 3)], 1)
    yield op("ConcatV2", [[1], [2]], fed([0], None))
    yield op("ConcatV2", [[[1, 2]], [[3]]], 0)
    yield op("ConcatV2", [[[1]], [3]], 0)
    yield op("ConcatV2", [[1], [2]], 1)
    yield op("ConcatV2", [1, 2], 0)
    yield op("Pack", [[1], [2, 3]])
    yield op("Pack", [[1], [2]], axis=2)


def splits(draw: Draw) -> Cases:
    for dtype in WIDTHS * 2:
        shape = draw.shape(1, 3)
        axis, count = draw.axis(len(shape)), draw.integer(1, 3)
        yield op("Unpack", draw.values(dtype, shape), num=shape[axis], axis=axis)
        shape[axis] *= count
        yield op("Split", axis, draw.values(dtype, shape), num_split=count)
        sizes = [draw.integer(0, 3) for _ in range(count)]
        shape[axis] = sum(sizes)
        if count > 1 and draw.chance():
            sizes[draw.axis(count)] = -1
        # TensorFlow's static shapes take a fed axis for the last one.
        given = constant(axis) if len(shape) > 1 else axis
        yield op("SplitV", draw.values(dtype, shape), _indices(draw, sizes), given, num_split=count)
    x = draw.values("float32", [3, 2])
    yield op("Unpack", x, num=2)
    yield op("Unpack", x, num=2, axis=2)
    yield op("Unpack", 1.0, num=1)
    for axis in 0, 2:
        yield op("Split", axis, x, num_split=2)
    for sizes in [1, 1], [-1, -1], [4, -1], [5, -2], [1, 1, 1]:
        yield op("SplitV", x, fed(sizes, None), 0, num_split=2)


def slices(draw: Draw) -> Cases:
    for dtype in WIDTHS * 3:
        x = draw.tensor(dtype)
        begin = [draw.integer(0, dim) // 2 for dim in x.shape]
        size = [draw.integer(-1, dim - at) for at, dim in zip(begin, x.shape, strict=True)]
        yield op("Slice", x, *_indices(draw, [begin, size]))
    for begin, size in ([2], [2]), ([-1], [1]), ([0], [-2]), ([4], [-1]), ([0, 0], [1, 1]):
        yield op("Slice", [1.0, 2.0, 3.0], begin, size)
    yield op("Slice", [1.0, 2.0, 3.0], fed([2], [1]), constant([2]))


def _strided_slice(draw: Draw, rank: int) -> tuple[Array, dict[str, int]]:
    """Begin, end and strides, and masks that may overlap. Some do not fit the input."""
    count = draw.integer(0, rank + 1)
    bounds = [
        [draw.integer(-3, 2) for _ in range(count)],
        [draw.integer(-5, 5) for _ in range(count)],
        [draw.choice([1, 1, 1, 2, 3, -1, -2]) for _ in range(count)],
    ]
    chances = {"begin": 0.4, "end": 0.6, "new_axis": 0.2, "shrink_axis": 0.2}
    masks = {
        f"{name}_mask": sum(draw.chance(chance) << i for i in range(count))
        for name, chance in chances.items()
    }
    masks["ellipsis_mask"] = 1 << draw.integer(0, count - 1) if count and draw.chance(0.4) else 0
    return _indices(draw, bounds), masks


def strided_slices(draw: Draw) -> Cases:
    for dtype in WIDTHS * 12:
        x = draw.tensor(dtype)
        bounds, masks = _strided_slice(draw, x.ndim)
        yield op("StridedSlice", x, *map(draw.choice([constant, lambda b: b]), bounds), **masks)
    x = draw.values("float32", [3, 4])
    huge = array([[2**63 - 1], [-(2**63)], [-(2**62)]], "int64")
    yield op("StridedSlice", x, *huge)
    yield op("StridedSlice", x, [0], [1], [0])
    yield op("StridedSlice", x, [0], [1, 1], [1])
    yield op("StridedSlice", x, [0, 0], [1, 1], [1, 1], ellipsis_mask=3)
    yield op("StridedSlice", x, fed([3], [1]), fed([4], [1]), constant([1]), shrink_axis_mask=1)


def strided_updates(draw: Draw) -> Cases:
    for dtype in WIDTHS * 2:
        x = draw.tensor(dtype, 1)
        bounds, masks = _strided_slice(draw, x.ndim - 1)
        yield op("TensorStridedSliceUpdate", x, *bounds, draw.values(dtype, []), **masks)
    x, bounds = draw.values("float32", [3, 4, 5]), ([1, 3, 0], [2, 0, 5], [1, -1, 2])
    for shape in [3, 3], [3, 1], [3], [1, 1, 3, 3], [2, 3], [2, 3, 3]:
        value = draw.values("float32", shape)
        yield op("TensorStridedSliceUpdate", x, *bounds, value, shrink_axis_mask=1)
        yield op("StridedSliceGrad", x.shape, *bounds, value, shrink_axis_mask=1)


def pads(draw: Draw) -> Cases:
    for dtype in WIDTHS * 2:
        x = draw.tensor(dtype, max_rank=3)
        paddings = draw.values(draw.choice(INDEX_TYPES), [x.ndim, 2], 0, 2)
        yield op("Pad", x, paddings)
        yield op("PadV2", x, paddings, draw.values(dtype, []))
        for mode, edge in ("REFLECT", 1), ("SYMMETRIC", 0):
            widths = [[draw.integer(0, max(dim - edge, 0)) for _ in range(2)] for dim in x.shape]
            yield op("MirrorPad", x, _indices(draw, widths).reshape(-1, 2), mode=mode)
    for paddings in [[-1, 0]], [[1, 1], [1, 1]], [1, 1], [[1, 1, 1]]:
        yield op("Pad", [1.0, 2.0], paddings)
    yield op("PadV2", [1.0], [[1, 1]], [0.0])
    yield op("MirrorPad", [1.0, 2.0], [[2, 0]], mode="REFLECT")
    yield op("MirrorPad", [1.0, 2.0], [[0, 3]], mode="SYMMETRIC")


def repeats(draw: Draw) -> Cases:
    for dtype in WIDTHS * 2:
        x = draw.tensor(dtype, max_rank=3)
        yield op("Tile", x, _indices(draw, draw.shape(x.ndim, x.ndim, max_dim=3)))
        shape = draw.shape()
        smaller = [1 if draw.chance() else dim for dim in shape[draw.integer(0, 1) :]]
        yield op("BroadcastTo", draw.values(dtype, smaller), _indices(draw, shape))
    yield op("Tile", _ramp("uint8", 3), [30000])
    for sizes in [-1], [-2], [3], [], [2, 2], 2:
        yield op("Tile", [1.0, 2.0], array(sizes, "int32"))
        yield op("BroadcastTo", [1.0, 2.0], fed(array(sizes, "int32"), None))


def reversals(draw: Draw) -> Cases:
    for dtype in WIDTHS * 2:
        x = draw.tensor(dtype, 2)
        axes = [
            i - draw.choice([0, x.ndim]) for i in draw.sample(range(x.ndim), draw.integer(0, 3))
        ]
        if x.size:
            yield op("Reverse", x, draw.values("bool", [x.ndim]))
        yield op("ReverseV2", x, _indices(draw, axes))
        batch, time = draw.sample(range(x.ndim), 2)
        lengths = draw.values(draw.choice(INDEX_TYPES), [x.shape[batch]], 0, x.shape[time])
        yield op("ReverseSequence", x, lengths, seq_dim=time, batch_dim=batch)
        axes = [draw.axis(x.ndim) for _ in range(draw.integer(1, 3))]
        yield op("Roll", x, draw.values("int64", [len(axes)], -9, 9), _indices(draw, axes))
    x = draw.values("float32", [2, 3])
    yield op("Reverse", x, [True])
    for wrong in [0, -2], [2], 0:
        yield op("ReverseV2", x, wrong)
    for lengths, time in ([1, 4], 1), ([1, -1], 1), ([1], 1), ([1, 1], 0), ([1, 1], 2):
        yield op("ReverseSequence", x, lengths, seq_dim=time)
    for shift, axis in (1, 1), (1, 2), ([1, 2], [0]), ([[1]], [[0]]):
        yield op("Roll", x, shift, axis)


def depth_blocks(draw: Draw) -> Cases:
    for dtype in WIDTHS:
        size, (batch, height, width, depth) = draw.integer(2, 3), draw.shape(4, 4, max_dim=2)
        deep = draw.values(dtype, [batch, height, width, depth * size * size])
        yield op("DepthToSpace", deep, block_size=size)
        wide = draw.values(dtype, [batch, height * size, width * size, depth])
        yield op("SpaceToDepth", wide, block_size=size)
    for kind in "DepthToSpace", "SpaceToDepth":
        yield op(kind, draw.values("float32", [1, 2, 3, 6]), block_size=2)
        yield op(kind, draw.values("float32", [2, 2, 4]), block_size=2)


def batch_blocks(draw: Draw) -> Cases:
    for dtype in REALS:
        is_old = draw.chance(0.3)
        size = draw.integer(2, 3)
        block = [size, size] if is_old else draw.shape(1, 3, max_dim=3, empty=0)
        rest = draw.shape(1 if is_old else 0, 1, max_dim=2)
        counts = [draw.integer(1, 2) for _ in block]
        margins = [[draw.integer(0, side // 2), draw.integer(0, side // 2)] for side in block]
        sides = [n * b - sum(m) for n, b, m in zip(counts, block, margins, strict=True)]
        space = draw.values(dtype, [2, *sides, *rest])
        batched = draw.values(dtype, [2 * math.prod(block), *counts, *rest])
        if is_old:
            yield op("SpaceToBatch", space, _indices(draw, margins), block_size=size)
            yield op("BatchToSpace", batched, _indices(draw, margins), block_size=size)
        else:
            # TensorFlow's shape functions insist on knowing how many axes have blocks.
            shape = draw.choice([constant(block), fed(block, [len(block)])])
            yield op("SpaceToBatchND", space, shape, _indices(draw, margins))
            yield op("BatchToSpaceND", batched, shape, _indices(draw, margins))
    x = draw.values("float32", [4, 2, 2, 1])
    yield op("SpaceToBatch", x, [[1, 1], [0, 2]], block_size=2)
    yield op("BatchToSpace", x, [[1, 0], [0, 2]], block_size=2)
    for kind in "SpaceToBatchND", "BatchToSpaceND":
        for block, margin in ([3], [0, 0]), ([0], [0, 0]), ([2], [-1, 1]), ([2], [3, 2]):
            yield op(kind, x, constant(block), [margin])
        yield op(kind, x, constant([2, 2]), [[0, 0]])


def patches(draw: Draw) -> Cases:
    for dtype in ("uint8", "float16", "float32", "int64") * 2:
        images = draw.values(dtype, [2, draw.integer(5, 6), draw.integer(5, 6), draw.integer(1, 2)])
        ksizes, strides, rates = (
            [1, draw.integer(1, most), draw.integer(1, most), 1] for most in (3, 3, 2)
        )
        padding = draw.choice(["SAME", "VALID"])
        attrs = {"ksizes": ksizes, "strides": strides, "rates": rates, "padding": padding}
        yield op("ExtractImagePatches", images, **attrs)
    attrs = {"ksizes": [1, 9, 9, 1], "strides": [1] * 4, "rates": [1] * 4, "padding": "VALID"}
    yield op("ExtractImagePatches", draw.values("float32", [1, 2, 2, 1]), **attrs)
    yield op("ExtractImagePatches", draw.values("float32", [9, 9, 1]), **attrs)


def volume_patches(draw: Draw) -> Cases:
    for dtype in ("uint8", "float16", "float32", "int64") * 2:
        volumes = draw.values(dtype, [2, 3, draw.integer(3, 4), draw.integer(3, 5), 2])
        ksizes, strides = ([1, *draw.values("int32", [3], 1, 3).tolist(), 1] for _ in range(2))
        attrs = {"ksizes": ksizes, "strides": strides, "padding": draw.choice(["SAME", "VALID"])}
        yield op("ExtractVolumePatches", volumes, **attrs)
    yield op("ExtractVolumePatches", volumes[0], **attrs)


def whole_rows(draw: Draw) -> Cases:
    for dtype in "float32", "int32", "float16", "complex64", "string":
        tail = draw.shape(0, 2)
        x, rows = draw.values(dtype, [4, *tail]), draw.values(dtype, [3, *tail])
        for name in ("InplaceUpdate", "InplaceAdd", "InplaceSub")[: 1 if dtype == "string" else 3]:
            # TensorFlow would change a fed array before it is recorded.
            yield op(name, constant(x), draw.values("int32", [3], -5, 5), rows)
    for indices in [0, 1], [[0]]:
        yield op("InplaceUpdate", [1.0, 2.0], indices, [3.0])
    for dtype in "float32", "int64":
        parts = [constant(part) for part in draw.values(dtype, [3, 1, 2])]
        yield op("ParallelConcat", parts, shape=[3, 2])
        yield op("ParallelConcat", parts, shape=[3, 3])


def data_formats(draw: Draw) -> Cases:
    for source in "NHWC", "NCHW", "NDHWC", "NCDHW":
        rank, dtype = len(source), draw.choice(["int32", "int64"])
        formats = {"src_format": source, "dst_format": "".join(draw.sample(source, rank))}
        yield op("DataFormatDimMap", draw.values(dtype, draw.shape(), -rank, rank - 1), **formats)
        for shape in [rank], [rank, 2], [rank - 2], [rank - 2, 2], [rank - 1], [rank, 3], []:
            yield op("DataFormatVecPermute", draw.values(dtype, shape, 0, 99), **formats)
    yield op("DataFormatDimMap", 0, dst_format="NHWW")


def fake_parameters(draw: Draw) -> Cases:
    for shape in draw.shape(), [2, None], None:
        yield op("FakeParam", dtype="float32", shape=shape).any_values()
