"""Ragged tensors."""

from typing import Any

import numpy as np
import tensorflow as tf

from draw import ALL_TYPES, INDEX_TYPES, Array, Draw
from harness import Cases, constant, graph, op

THREE = np.array([1, 2, 3], np.float32)
BAD_SPLITS: tuple[list[int], ...] = ([0, 2, 4], [0, 2, 1, 3], [-1, 3], [])


def _long(values: Any) -> Array:
    return np.array(values, np.int64)


def _splits(draw: Draw, rows: int, dtype: Any) -> Array:
    return np.cumsum([0, *draw.values("int64", [rows], 0, 3)]).astype(dtype)


def _ragged(draw: Draw, dtype: str, depth: int, max_inner: int = 2) -> tuple[list[Array], Array]:
    rows, index_type = draw.integer(1, 4), draw.choice(INDEX_TYPES)
    nested = []
    for _ in range(depth):
        nested.append(_splits(draw, rows, index_type))
        rows = nested[-1][-1]
    return nested, draw.values(dtype, [rows, *draw.shape(0, max_inner, max_dim=3, empty=0)])


def _row_ids(splits: Array) -> Array:
    return np.repeat(np.arange(len(splits) - 1), np.diff(splits)).astype(splits.dtype)


def to_sparse(draw: Draw) -> Cases:
    for dtype in ALL_TYPES:
        yield op("RaggedTensorToSparse", *_ragged(draw, dtype, draw.integer(1, 3)))
    for splits in BAD_SPLITS:
        yield op("RaggedTensorToSparse", [_long(splits)], THREE)


def to_dense(draw: Draw) -> Cases:
    for dtype in ALL_TYPES * 2:
        nested, values = _ragged(draw, dtype, draw.integer(1, 3))
        inner = list(values.shape[1:])
        sizes = [draw.choice([-1, draw.integer(0, 4)]) for _ in range(len(nested) + 1)]
        shape = draw.choice([constant(-1), _long(sizes + inner), _long(sizes + [-1] * len(inner))])
        default = draw.values(dtype, draw.choice([[], inner, [1] * len(inner)]))
        kinds = [draw.choice(["ROW_SPLITS", "VALUE_ROWIDS"]) for _ in nested]
        parts = [
            s if k == "ROW_SPLITS" else _row_ids(s) for s, k in zip(nested, kinds, strict=True)
        ]
        if kinds[0] == "VALUE_ROWIDS":
            kinds.insert(0, "FIRST_DIM_SIZE")
            parts.insert(0, np.array(len(nested[0]) - 1, nested[0].dtype))
        yield op("RaggedTensorToTensor", shape, values, default, parts, row_partition_types=kinds)
    for shape, default, kind in (
        ([2], 0.0, "ROW_SPLITS"),
        ([2, -2], 0.0, "ROW_SPLITS"),
        (-1, THREE, "ROW_SPLITS"),
        (-1, 0.0, "VALUE_ROWIDS"),
        (-1, 0.0, "COLUMNS"),
    ):
        inputs = constant(shape), THREE, default, [_long([0, 1, 3])]
        yield op("RaggedTensorToTensor", *inputs, row_partition_types=[kind])


def ranges(draw: Draw) -> Cases:
    for dtype in ("int32", "int64", "float32", "float64") * 4:
        rows = draw.integer(0, 4)
        starts, limits, deltas = (
            draw.values(dtype, draw.choice([[rows], [rows], []]), low, high)
            for low, high in ((-6, 6), (-6, 6), draw.choice([(1, 3), (-3, -1)]))
        )
        yield op(
            "RaggedRange", starts, limits, deltas, Tsplits=tf.as_dtype(draw.choice(INDEX_TYPES))
        )
    yield op("RaggedRange", [0.0], [1.0], 0.1).exact()
    yield op("RaggedRange", [0], [5], 0)
    yield op("RaggedRange", [0, 1], [5, 6, 7], 1)
    yield op("RaggedRange", [[0]], 5, 1)


def gathers(draw: Draw) -> Cases:
    for dtype in ALL_TYPES:
        nested, values = _ragged(draw, dtype, draw.integer(1, 3))
        indices = draw.values(draw.choice(INDEX_TYPES), draw.shape(1, 3), 0, len(nested[0]) - 2)
        depth = len(nested) + indices.ndim - 1
        yield op("RaggedGather", nested, values, indices, OUTPUT_RAGGED_RANK=depth)
    yield op("RaggedGather", [_long([0, 1, 3])], THREE, 1, OUTPUT_RAGGED_RANK=0)
    for index in (-1, 2):
        yield op("RaggedGather", [_long([0, 1, 3])], THREE, [index], OUTPUT_RAGGED_RANK=1)
    for splits in BAD_SPLITS:
        yield op("RaggedGather", [_long(splits)], THREE, [0], OUTPUT_RAGGED_RANK=1)


def rows(draw: Draw) -> Cases:
    for dtype in ("float32", "float64", "int32", "int64") * 2:
        splits = _splits(draw, draw.integer(1, 4), np.int64)
        values = draw.values(draw.choice(INDEX_TYPES), [splits[-1]], 0, 5)
        size = np.array(draw.integer(1, 6), values.dtype)
        weights = draw.values(dtype, [draw.choice([0, len(values)])])
        yield op("RaggedBincount", splits, values, size, weights, binary_output=draw.chance(0.3))
    yield op("RaggedBincount", _long([0, 2]), [1, 2, 3], 4, THREE)
    yield op("RaggedBincount", _long([0, 3]), [1, -2, 3], 4, THREE)
    for dtype in draw.sample(ALL_TYPES, 6):
        ids = draw.values("int64", [draw.integer(0, 6)], 0, 4)
        values, default = draw.values(dtype, ids.shape), draw.values(dtype, [])
        yield op("RaggedFillEmptyRows", ids, values, _long(5), default)
    yield op("RaggedFillEmptyRows", _long([0, 1, 2]), THREE, _long(2), 0.0)


def crosses(draw: Draw) -> Cases:
    for _ in range(12):
        count, index_type = draw.integer(1, 3), draw.choice(INDEX_TYPES)
        order = "".join(draw.choice("RRSD") for _ in range(draw.integer(1, 3)))
        inputs: list[list[Array]] = [[] for _ in range(6)]
        for kind in order:
            dtype, splits = (draw.choice(["string", "int64"]), _splits(draw, count, np.int64))
            values = draw.values(dtype, [splits[-1]])
            indices = np.argwhere(np.arange(3) < np.diff(splits)[:, None])
            parts = {
                "R": {0: values, 1: splits.astype(index_type)},
                "S": {2: indices, 3: values, 4: _long([count, 3])},
                "D": {5: draw.values(dtype, [count, 2])},
            }
            for position, part in parts[kind].items():
                inputs[position].append(part)
        is_hashed = draw.chance()
        yield op(
            "RaggedCross",
            *inputs,
            input_order=order,
            hashed_output=is_hashed,
            num_buckets=draw.choice([0, 100]),
            hash_key=draw.integer(0, 2**40),
            out_values_type=tf.int64 if is_hashed else tf.string,
            out_row_splits_type=tf.as_dtype(index_type),
        )


def variants(draw: Draw) -> Cases:
    for dtype in ("float32", "int64", "string") * 4:
        depth = draw.integer(0, 3)
        nested, values = _ragged(draw, dtype, depth)
        with graph(draw, f"boxing {depth} ragged axes") as g:
            parts = {
                "rt_nested_splits": [g.input(_long(splits)) for splits in nested],
                "rt_dense_values": g.input(values),
            }
            whole = tf.raw_ops.RaggedTensorToVariant(batched_input=False, **parts)
            boxes = tf.raw_ops.RaggedTensorToVariant(batched_input=True, **parts)
            for encoded, inner, outer in (
                (whole, depth, depth),
                (boxes, -1, depth),
                (boxes[:0], -1, max(depth, 1)),
                (tf.stack([whole, whole]), depth, depth + 1),
                (tf.stack([boxes, boxes]), -1, max(depth, 1) + 1),
                (whole, depth + 1, depth + 1),
            ):
                ranks = {"input_ragged_rank": inner, "output_ragged_rank": outer}
                if depth or encoded is not boxes or values.ndim > 1:
                    g.run(
                        tf.raw_ops.RaggedTensorFromVariant(
                            encoded_ragged=encoded, Tvalues=dtype, **ranks
                        )
                    )
        yield g


def dense_variants(draw: Draw) -> Cases:
    for dtype in ("float32", "string"):
        with graph(draw, "boxing the rows of a dense tensor") as g:
            boxes = tf.raw_ops.RaggedTensorToVariant(
                rt_nested_splits=[],
                rt_dense_values=g.input(draw.values(dtype, [3, 2, 4])),
                batched_input=True,
            )
            for encoded in (boxes, boxes[::-2], boxes[:0]):
                g.run(
                    tf.raw_ops.RaggedTensorFromVariant(
                        encoded_ragged=encoded,
                        Tvalues=dtype,
                        input_ragged_rank=-1,
                        output_ragged_rank=0,
                    )
                )
        yield g
