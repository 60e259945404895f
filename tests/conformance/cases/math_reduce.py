"""Reductions, scans and segments."""

from typing import Any

import numpy as np
import tensorflow as tf

from draw import FLOATS, INDEX_TYPES, NUMBERS, REALS, Draw, array
from harness import Cases, constant, op

REDUCTIONS = ("EuclideanNorm", "Max", "Mean", "Min", "Prod", "Sum")


def some_axes(draw: Draw, rank: int) -> Any:
    axes = draw.sample(range(rank), draw.integer(0, rank))
    signed = [axis - rank * draw.chance() for axis in axes]
    return array(
        signed[0] if len(axes) == 1 and draw.chance() else signed, draw.choice(INDEX_TYPES)
    )


def types_for(name: str) -> tuple[str, ...]:
    return REALS if name.endswith(("Max", "Min")) else NUMBERS


def terms(draw: Draw, name: str, dtype: str, shape: list[int]) -> Any:
    """TensorFlow rounds or wraps a narrow type's total at every step, so these stay tame."""
    is_narrow = dtype in ("float16", "bfloat16")
    if name.lower().endswith("prod"):
        return draw.values(dtype, shape, 0.75 if is_narrow else -2, 1.25 if is_narrow else 2)
    if name.endswith(("Max", "Min")):
        return draw.values(dtype, shape, -100, 100)
    return draw.values(dtype, shape, 0 if is_narrow else -3, 3)


def reductions(draw: Draw) -> Cases:
    for name in REDUCTIONS:
        for dtype in (*types_for(name), "float32", "float32"):
            x = terms(draw, name, dtype, draw.shape(0, 3, max_dim=3 if dtype in FLOATS else 2))
            yield op(name, x, some_axes(draw, x.ndim), keep_dims=draw.chance())
        for dtype in ("float32", "int8", "uint16", "float16"):
            yield op(name, draw.values(dtype, [2, 0]), 1)
        yield op(name, draw.values("float32", [6, 3], special=True), 1)
        yield op(name, draw.values("float32", [3, 6], special=True), 0)
    for name in ("All", "Any"):
        for _ in range(5):
            x = draw.tensor("bool")
            yield op(name, x, some_axes(draw, x.ndim), keep_dims=draw.chance())
        yield op(name, draw.values("bool", [0, 2]), 0)
    for dtype in NUMBERS:
        for name in ("EuclideanNorm", "Mean", "Prod", "Sum"):
            yield op(name, draw.values(dtype, [0, 2]), 0)
    yield op("Mean", array([100, 120, 127], "int8"), 0)
    yield op("Mean", array([2**31 - 1, 2**31 - 3], "int32"), 0)
    for axes in (2, -3, [0, 0], [1, -1], [[0]]):
        yield op("Sum", draw.values("float32", [2, 3]), axes)
    yield op("Sum", 1.0, 0)


def many_axes(draw: Draw) -> Cases:
    for _ in range(12):
        x = draw.values("int32", draw.shape(4, 6, max_dim=3), -9, 9)
        yield op("Sum", x, some_axes(draw, x.ndim), keep_dims=draw.chance())


def long_axes(draw: Draw) -> Cases:
    pattern = draw.values("float32", [13], 0, 4)
    for shape, axes in [([9001], 0), ([3, 77], 1), ([700, 5], 0), ([2, 7, 7, 300], [1, 2])]:
        x = np.resize(pattern, shape)
        x.flat[draw.integer(0, x.size - 1)] = 9
        for name in ("Max", "Mean", "Min", "Sum"):
            yield op(name, x, axes).within(5e-5)
        yield op("ArgMax", x, 0)
        x.flat[draw.integer(0, x.size - 1)] = np.nan
        yield op("Max", x, axes)


def axes_in_pieces(draw: Draw) -> Cases:
    """Long enough for threads to share one sum. Whole numbers show a single missing term."""
    pattern = draw.values("int32", [13], 1, 9)
    for shape, dtype in [
        ([2, 66001], "float32"),
        ([2, 14001, 5], "int32"),
        ([2, 257, 259], "float32"),
    ]:
        x = np.resize(pattern, shape).astype(dtype)
        x[1, -1] = 11
        yield op("Sum", x, 1).exact()
        yield op("Max", x, 1).exact()


def extremes(draw: Draw) -> Cases:
    for name in ("ArgMax", "ArgMin"):
        for dtype in (*REALS, "bool"):
            x = draw.tensor(dtype, 1)
            axis = array(draw.axis(x.ndim), draw.choice(INDEX_TYPES))
            yield op(name, x, axis, output_type=draw.choice(INDEX_TYPES))
        yield op(name, draw.values("float32", [9, 4], special=True), 1)
        yield op(name, [np.nan, 1.0, np.nan, 2.0], 0)
        for x, axis in ((1.0, 0), ([1.0], 1), ([[1.0]], 2), ([[1.0, 2.0]], [1])):
            yield op(name, x, axis)


def scans(draw: Draw) -> Cases:
    for name in ("Cumprod", "Cumsum", "CumulativeLogsumexp"):
        for dtype in FLOATS * 2 if name == "CumulativeLogsumexp" else NUMBERS:
            x = terms(draw, name, dtype, draw.shape(1, 3))
            axis = array(draw.axis(x.ndim), draw.choice(INDEX_TYPES))
            yield op(name, x, axis, exclusive=draw.chance(), reverse=draw.chance())
        yield op(name, [-np.inf, -np.inf, 1.0, np.inf, 2.0], 0)
        for x, axis in ((1.0, 0), ([1.0], 1), ([1.0], [0])):
            yield op(name, x, axis)
    yield op("Cumsum", draw.values("int32", [3, 260], 0, 1), 0, exclusive=True, reverse=True)


def sorted_ids(draw: Draw, count: int) -> Any:
    return np.sort(draw.values(draw.choice(INDEX_TYPES), [count], 0, 4))


def sorted_segments(draw: Draw) -> Cases:
    for name in ("SegmentMax", "SegmentMean", "SegmentMin", "SegmentProd", "SegmentSum"):
        for dtype in ("float32", *draw.sample(types_for(name), 6)):
            x = terms(draw, name, dtype, draw.shape(1, 3))
            yield op(name, x, sorted_ids(draw, len(x)))
    for ids in ([1, 0, 2], [0, 2, 1], [-1, 0, 0], [-3, -2, -1], [0, 1], 0, [[0, 0, 0]]):
        yield op("SegmentSum", [1.0, 2.0, 3.0], ids)
    yield op("SegmentSum", 1.0, [0])


def unsorted_segments(draw: Draw) -> Cases:
    for name in ("Max", "Min", "Prod", "Sum"):
        for dtype in ("float32", "float16", *draw.sample(types_for(name), 6)):
            shape = draw.shape(1, 3, max_dim=3)
            ids = draw.values(draw.choice(INDEX_TYPES), shape[: draw.integer(0, 2)], -1, 3)
            count = array(draw.integer(4, 5), draw.choice(INDEX_TYPES))
            yield op(f"UnsortedSegment{name}", terms(draw, name, dtype, shape), ids, count)
    for ids, count in (([0, 2], 2), ([0], 2), ([0, 1], -1), ([-1, -1], 0), ([[0, 1]], 2)):
        yield op("UnsortedSegmentSum", [1.0, 2.0], ids, count)


@tf.function(jit_compile=True, autograph=False)
def compiled(kind: str, **inputs: Any) -> Any:
    return getattr(tf.raw_ops, kind)(**inputs)


def counted_segments(draw: Draw) -> Cases:
    """Only XLA has kernels for these."""
    for name in ("SegmentMaxV2", "SegmentMinV2", "SegmentProdV2", "SegmentSumV2"):
        for dtype in ("float32", "float64", "int32", "int64"):
            x = terms(draw, name.removesuffix("V2"), dtype, draw.shape(1, 3, empty=0))
            ids, count = sorted_ids(draw, len(x)), draw.integer(5, 6)
            answer = compiled(name, data=x, segment_ids=ids, num_segments=count).numpy()
            yield op(name, x, ids, count).gives(answer)
        yield op(name, constant([1.0, 2.0]), constant([0, 0, 1]), constant(2))
        yield op(name, constant([1.0, 2.0]), constant([0, 1]), constant([2, 2]))


def sparse_segments(draw: Draw) -> Cases:
    for name in ("Mean", "SqrtN", "Sum"):
        for dtype in REALS if name == "Sum" else FLOATS:
            x = terms(draw, name, dtype, draw.shape(1, 3, empty=0))
            indices = draw.values(draw.choice(INDEX_TYPES), [draw.integer(0, 12)], 0, len(x) - 1)
            ids = sorted_ids(draw, len(indices))
            yield op(f"SparseSegment{name}", x, indices, ids)
            yield op(f"SparseSegment{name}WithNumSegments", x, indices, ids, draw.integer(5, 7))
    for indices, ids in (([0, 2], [0, 0]), ([0, -1], [0, 1]), ([0, 1], [1, 0]), ([0], [0, 0])):
        yield op("SparseSegmentSum", [1.0, 2.0], indices, ids)
    for count in (1, -1):
        yield op("SparseSegmentSumWithNumSegments", [1.0, 2.0], [0, 1], [0, 1], count)
