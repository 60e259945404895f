"""Sparse tensors, sets, crosses and sequence decoding."""

import itertools
from typing import Any

import numpy as np
import tensorflow as tf

from draw import ALL_TYPES, COMPLEX, FLOATS, INDEX_TYPES, NUMBERS, REALS, Array, Draw, Shape
from harness import Cases, fed, op

Sparse = tuple[Array, Array, Array]
SET_TYPES = ("int8", "int16", "int32", "int64", "uint8", "uint16", "string")
ONES = np.ones(2, np.float32)


def _long(values: Any) -> Array:
    return np.array(values, np.int64)


def random_sparse(
    draw: Draw, dtype: str, shape: Shape, *, shuffled: bool = False, low: int = -4
) -> Sparse:
    indices = np.argwhere(draw.rng.random(shape) < draw.choice([0.2, 0.5, 0.8]))
    if shuffled:
        indices = draw.rng.permutation(indices)
    return indices, draw.values(dtype, [len(indices)], low), _long(shape)


def _pair(*indices: list[int], shape: Shape = (2, 3)) -> Sparse:
    return _long(indices), ONES, _long(shape)


def to_dense(draw: Draw) -> Cases:
    for dtype in ALL_TYPES:
        shuffled, index_type = draw.chance(), draw.choice(INDEX_TYPES)
        indices, values, shape = random_sparse(draw, dtype, draw.shape(1, 3), shuffled=shuffled)
        values = draw.choice([values, values, draw.values(dtype, [])])
        inputs = indices.astype(index_type), shape.astype(index_type), values
        yield op("SparseToDense", *inputs, draw.values(dtype, []), validate_indices=not shuffled)
    for indices in (2, [0, 3], [3, 0], [1, 1], [0, 4], [-1, 0], [[0, 1]]):
        for validates in (False, True):
            yield op("SparseToDense", indices, [4], 1.0, 0.0, validate_indices=validates)
    yield op("SparseToDense", [0], [-1], 1.0, 0.0)
    yield op("SparseToDense", [0], [4], ONES, 0.0)


def layouts(draw: Draw) -> Cases:
    for dtype in draw.sample(ALL_TYPES, 10):
        dims = draw.shape(1, 3, max_dim=5)
        x = random_sparse(draw, dtype, dims, shuffled=True)
        axis = draw.axis(len(dims))
        yield op("SparseReorder", *x)
        yield op("SparseFillEmptyRows", *x, draw.values(dtype, []))
        yield op("SparseSlice", *x, *(draw.values("int64", [len(dims)], 0, n) for n in (2, 5)))
        yield op("SparseSplit", _long(axis), *x, num_split=draw.integer(1, 3))
        for shape in ([-1], [*dims[::-1], 1], [dims[-1], -1], [-1, 7]):
            yield op("SparseReshape", x[0], x[2], _long(shape))
        parts = [x]
        for _ in range(draw.integer(1, 2)):
            dims[axis] = draw.integer(0, 3)
            parts.append(random_sparse(draw, dtype, dims))
        yield op("SparseConcat", *map(list, zip(*parts, strict=True)), concat_dim=axis)
    x = _pair([0, 1], [1, 2])
    for shape in ([-1, -1], [-2, 3], [0, -1], [2**40, 2**40]):
        yield op("SparseReshape", x[0], x[2], _long(shape))
    for row in (-1, 2):
        yield op("SparseFillEmptyRows", *_pair([0, 1], [row, 2]), 0.0)
    yield op("SparseReorder", x[0], ONES[:1], x[2])
    yield op("SparseSlice", *x, _long([0]), _long([1]))
    yield op("SparseSplit", _long(2), *x, num_split=1)
    for axis in (0, 2):
        yield op("SparseConcat", [x[0]] * 2, [ONES] * 2, [x[2], _long([2, 4])], concat_dim=axis)


def arithmetic(draw: Draw) -> Cases:
    for dtype in NUMBERS:
        dims = draw.shape(1, 3, empty=0)
        a, b = random_sparse(draw, dtype, dims), random_sparse(draw, dtype, dims)
        threshold = np.array(draw.integer(0, 2), tf.as_dtype(dtype).real_dtype.as_numpy_dtype)
        yield op("SparseAdd", *a, *b, threshold)
        yield op("SparseTensorDenseAdd", *a, draw.values(dtype, dims))
        dense = [1 if draw.chance(0.3) else dim for dim in dims[draw.integer(0, len(dims)) :]]
        for name in ("Add", "Mul", "Div"):
            yield op(f"SparseDenseCwise{name}", *a, draw.values(dtype, dense, 1, 4))
        if dtype in REALS:
            yield op(draw.choice(["SparseSparseMaximum", "SparseSparseMinimum"]), *a, *b)
    x, wide, outside = (
        _pair([0, 1], [1, 2]),
        _pair([0, 1], [1, 3], shape=(2, 4)),
        _pair([0, 1], [1, 3]),
    )
    yield op("SparseAdd", *x, *wide, np.float32(0))
    for name in ("SparseSparseMaximum", "SparseSparseMinimum"):
        yield op(name, *x, *_pair([0, 0], [1, 2]))
        yield op(name, *x, *wide)
    for name in ("SparseTensorDenseAdd", "SparseDenseCwiseMul"):
        yield op(name, *outside, np.ones([2, 3], np.float32))
        yield op(name, *x, np.ones([2, 4], np.float32))
        yield op(name, *x, np.ones([2, 2, 3], np.float32))


def products(draw: Draw) -> Cases:
    for dtype in (*FLOATS, *COMPLEX, "int32") * 2:
        rows, inner, columns = (draw.integer(1, 4), draw.integer(1, 5), draw.choice([0, 1, 3, 40]))
        turns = {"adjoint_a": draw.chance(), "adjoint_b": draw.chance()}
        a = random_sparse(
            draw, dtype, [rows, inner][:: -1 if turns["adjoint_a"] else 1], shuffled=True
        )
        b = draw.values(dtype, [inner, columns][:: -1 if turns["adjoint_b"] else 1])
        case = op(
            "SparseTensorDenseMatMul", a[0].astype(draw.choice(INDEX_TYPES)), *a[1:], b, **turns
        )
        yield case.within(0.03, 0.3) if dtype == "bfloat16" else case
    for last, inner in (([1, 3], 3), ([2, 0], 3), ([1, 2], 4)):
        yield op("SparseTensorDenseMatMul", *_pair([0, 1], last), np.ones([inner, 2], np.float32))


def reductions(draw: Draw) -> Cases:
    for name in ("Sum", "SumSparse", "Max", "MaxSparse"):
        for dtype in draw.sample(NUMBERS if "Sum" in name else REALS, 8):
            dims = draw.shape(1, 3)
            axes = np.array([draw.axis(len(dims)) for _ in range(draw.integer(0, 3))], np.int32)
            x = random_sparse(draw, dtype, dims, shuffled=True)
            case = op(f"SparseReduce{name}", *x, axes, keep_dims=draw.chance())
            yield case.within(0.03, 0.2) if "float16" in dtype else case
        yield op(f"SparseReduce{name}", *_pair([0, 1], [1, 2]), [2])
    for dtype in ("float32", "float64", "float16") * 2:
        yield op(
            "SparseSoftmax", *random_sparse(draw, dtype, draw.shape(2, 3), shuffled=draw.chance())
        )
    yield op("SparseSoftmax", *_pair([0], [1], shape=[2]))


def bins(draw: Draw) -> Cases:
    for dtype in ("float32", "float64", "int32", "int64") * 3:
        x = random_sparse(draw, draw.choice(INDEX_TYPES), draw.shape(1, 2, empty=0), low=0)
        weights = draw.values(dtype, [draw.choice([0, len(x[1])])])
        size = np.array(draw.integer(0, 6), x[1].dtype)
        yield op("SparseBincount", *x, size, weights, binary_output=draw.chance(0.3))
    yield op("SparseBincount", _long([[0, 0], [2, 0]]), [1, 1], _long([2, 2]), 3, ONES)
    yield op("SparseBincount", _long([[0, 0], [1, 0]]), [1, 1], _long([2, 2]), -3, ONES)


def sets(draw: Draw) -> Cases:
    for dtype in SET_TYPES:
        lead = draw.shape(1, 2, max_dim=3, empty=0)
        dense = [draw.values(dtype, [*lead, draw.integer(1, 5)]) for _ in range(2)]
        a, b = (random_sparse(draw, dtype, [*lead, 6]) for _ in range(2))
        names = draw.sample(["a-b", "b-a", "intersection", "union"], 3)
        yield op("DenseToDenseSetOperation", *dense, set_operation=names[0])
        yield op("DenseToSparseSetOperation", dense[0], *b, set_operation=names[1])
        yield op("SparseToSparseSetOperation", *a, *b, set_operation=names[2])
        yield op("SetSize", *a)
    for left, right, name in (
        ([1], [1], "union"),
        ([[1]], [[1], [2]], "a-b"),
        ([[1]], [[1]], "or"),
    ):
        yield op("DenseToDenseSetOperation", left, right, set_operation=name)
    yield op("SetSize", _long([[1, 0], [0, 0]]), [1, 2], _long([2, 2]))


def crosses(draw: Draw) -> Cases:
    kinds = ("string", "int64")
    for _ in range(10):
        rows = draw.integer(1, 3)
        sparse = [
            random_sparse(draw, draw.choice(kinds), [rows, 3]) for _ in range(draw.integer(0, 2))
        ]
        dense = [
            draw.values(draw.choice(kinds), [rows, draw.integer(1, 2)])
            for _ in range(draw.integer(0 if sparse else 1, 2))
        ]
        inputs = [*([x[part] for x in sparse] for part in range(3)), dense]
        buckets = draw.choice([0, 7, 1000])
        all_strings = all(x.dtype == object for x in inputs[1] + dense)
        for out_type in (tf.string, tf.int64):
            settings = {"num_buckets": buckets, "hash_key": draw.integer(0, 2**40)}
            types = {"out_type": out_type, "internal_type": tf.string if all_strings else tf.int64}
            yield op(
                "SparseCross", *inputs, hashed_output=out_type == tf.int64, **settings, **types
            )
        yield op("SparseCrossV2", *inputs, draw.choice(["", "-", "_and_"]))
        # TensorFlow's strong hash of a dense integer crashes.
        is_strong = draw.chance() and all(x.dtype == object for x in dense)
        yield op("SparseCrossHashed", *inputs, _long(buckets), is_strong, _long([137, -5]))
    yield op("SparseCrossV2", [], [], [], [_long([[1]]), _long([[1], [2]])], "-")
    yield op("SparseCrossV2", [], [], [], [_long([1])], "-")


def edit_distances(draw: Draw) -> Cases:
    for dtype in ("int32", "int64", "string", "float32", "bool", "uint8"):
        rank = draw.integer(1, 2)
        a, b = (
            random_sparse(draw, dtype, [*draw.shape(rank, rank, empty=0), 5], low=2)
            for _ in range(2)
        )
        yield op("EditDistance", *a, *b, normalize=draw.chance())
    yield op("EditDistance", *_pair([0, 1], [1, 2]), *_pair([0], [1], shape=[2]))


def decoders(draw: Draw) -> Cases:
    for dtype in ("float32", "float64") * 5:
        steps, batch, classes = (draw.integer(2, 12), draw.integer(1, 3), draw.integer(3, 6))
        logits = draw.rng.normal(0, 2, [steps, batch, classes]).astype(dtype)
        inputs = logits, draw.values("int32", [batch], 1, steps)
        merges = {"merge_repeated": draw.chance()}
        yield op("CTCGreedyDecoder", *inputs, blank_index=draw.axis(classes), **merges).within(1e-4)
        beam = {"beam_width": draw.choice([2, 5, 30]), "top_paths": draw.integer(1, 2)}
        yield op("CTCBeamSearchDecoder", *inputs, **beam, **merges).within(1e-4)
    logits = draw.values("float32", [2, 1, 3])
    for lengths in ([0], [3], [1, 1]):
        yield op("CTCGreedyDecoder", logits, lengths)
        yield op("CTCBeamSearchDecoder", logits, lengths, beam_width=2, top_paths=1)
    yield op("CTCGreedyDecoder", logits, [2], blank_index=3)
    yield op("CTCBeamSearchDecoder", logits, [2], beam_width=1, top_paths=2)


def counts(draw: Draw) -> Cases:
    for dtype in ("float32", "float64", "int32", "int64") * 3:
        attrs = {"binary_output": draw.chance(0.25), "minlength": draw.choice([-1, 2, 9])}
        attrs["maxlength"] = draw.choice([-1, -1, 0, 3, 9])
        index_type, is_weighted = draw.choice(INDEX_TYPES), draw.chance()
        dense = draw.values(index_type, draw.shape(1, 2, max_dim=6, empty=0), 0, 4)
        weights = draw.values(dtype, dense.shape if is_weighted else [0])
        # TensorFlow's shape function forgets that weights of unknown size may be empty.
        yield op("DenseCountSparseOutput", dense, fed(weights, weights.shape), **attrs)
        indices, values, shape = random_sparse(draw, index_type, dense.shape, shuffled=True, low=0)
        weights = draw.values(dtype, values.shape if is_weighted else [0])
        yield op("SparseCountSparseOutput", indices, values, shape, weights, **attrs)
        splits = [0, *sorted(draw.integer(0, len(values)) for _ in range(2)), len(values)]
        yield op("RaggedCountSparseOutput", splits, values, weights, **attrs)
    for values, weights in (([1, -1], ONES), ([1, 2, 3], ONES), ([[[1]]], ONES[:0])):
        yield op("DenseCountSparseOutput", values, weights, binary_output=False)
    yield op("SparseCountSparseOutput", [[0, 0], [2, 0]], [1, 1], [2, 2], ONES, binary_output=False)
    yield op("RaggedCountSparseOutput", [0, 3], [1, 1], ONES, binary_output=False)


def products_of_mostly_zeros(draw: Draw) -> Cases:
    for types in itertools.product(("float32", "bfloat16"), repeat=2):
        rows, depth, columns = (draw.integer(0, 9) for _ in range(3))
        a, b = draw.values(types[0], [rows, depth]), draw.values(types[1], [depth, columns])
        attrs = {name: draw.chance() for name in ("transpose_a", "transpose_b", "a_is_sparse")}
        a, b = a.T if attrs["transpose_a"] else a, b.T if attrs["transpose_b"] else b
        yield op("SparseMatMul", a, b, **attrs).within(1e-5, 1e-5)
    yield op("SparseMatMul", [[1.0, 2.0]], [[1.0, 2.0]])


def ctc_losses(draw: Draw) -> Cases:
    for dtype in ("float32", "float64") * 6:
        counts = [draw.integer(1, 4) for _ in range(3)]
        indices = np.array([[i, k] for i, n in enumerate(counts) for k in range(n)], np.int64)
        labels = draw.values("int32", [sum(counts)], 0, 2)
        lengths = draw.values("int32", [3], draw.choice([0, 4, 4]), 7)
        names = (
            "preprocess_collapse_repeated",
            "ctc_merge_repeated",
            "ignore_longer_outputs_than_inputs",
        )
        flags = {name: draw.chance() for name in names}
        logits = draw.values(dtype, [7, 3, 4])
        yield op("CTCLoss", logits, indices, labels, lengths, **flags).within(1e-5, 2e-5)
    logits, pair = draw.values("float32", [3, 1, 3]), np.array([[0, 0], [0, 1]], np.int64)
    for words, length in (
        ([0, 2], 3),
        ([2, 0], 3),
        ([-1, 0], 3),
        ([0, 1], 4),
        ([0, 0], 2),
        ([0, 1], 0),
    ):
        yield op("CTCLoss", logits, pair, words, [length]).within(1e-5, 2e-5)
    yield op("CTCLoss", logits, pair[:0], np.zeros(0, np.int32), [3])
    for faulty in pair[::-1], pair + 1:
        yield op("CTCLoss", logits, faulty, [0, 1], [3])
