"""Matrix decompositions and least squares.

The signs of singular vectors and eigenvectors are a choice, so those are checked by what they give.
"""

import numpy as np
import tensorflow as tf

from draw import COMPLEX, Array, Draw, array
from harness import Cases, Tensor, graph, op

TYPES = ("float32", "float64", *COMPLEX)
SIZES = ((1, 1), (3, 3), (5, 2), (2, 5), (7, 6))


def _matrices(draw: Draw, dtype: str, rows: int, columns: int) -> Array:
    """Far from singular, with rows in any order."""
    values = draw.values(dtype, [*draw.shape(0, 2, max_dim=2, empty=0), rows, columns], -1, 1)
    return array(values + 5 * np.eye(rows, columns), dtype)[..., draw.rng.permutation(rows), :]


def _slack(dtype: str) -> tuple[float, float]:
    return (1e-4, 5e-5) if dtype in ("float32", "complex64") else (1e-11, 1e-11)


def _rebuilt(values: Tensor, left: Tensor, right: Tensor) -> list[Tensor]:
    """The product of the factors, and the vectors' products with each other."""
    count = tf.shape(values)[-1]
    scaled = left[..., :count] * values[..., None, :]
    grams = [tf.matmul(each, each, adjoint_a=True) for each in (left, right)]
    return [values, tf.matmul(scaled, right[..., :count], adjoint_b=True), *grams]


def triangular_factors(draw: Draw) -> Cases:
    for dtype in TYPES:
        for rows, columns in SIZES:
            x = _matrices(draw, dtype, rows, columns)
            yield op("Qr", x, full_matrices=draw.chance()).within(*_slack(dtype))
            yield op("Lu", x, output_idx_type=draw.choice(["int32", "int64"])).within(
                *_slack(dtype)
            )
    yield op("Lu", [[1.0, 2.0], [2.0, 4.0]])
    yield op("Qr", [[0.0, 2.0], [0.0, 4.0]])


def singular_values(draw: Draw) -> Cases:
    for dtype in TYPES:
        for rows, columns in (*SIZES, (20, 18)):
            x = _matrices(draw, dtype, rows, columns)
            if draw.chance(0.3):
                x[..., 0] = x[..., -1]
            with graph(draw, "singular vectors") as g:
                given = g.input(x)
                g.run(_rebuilt(*tf.raw_ops.Svd(input=given, full_matrices=draw.chance())))
                g.run(tf.raw_ops.Svd(input=given, compute_uv=False).s)
            yield g.within(*_slack(dtype)).loose_shapes()
    for size in 2, 3, 6:  # where TensorFlow makes the same rotations, even the signs agree
        yield op("Svd", draw.values("float64", [2, size, size])).within(1e-8, 1e-8)
    for special in [[1.0, np.nan], [0.0, 1.0]], [[0.0, 0.0], [0.0, 0.0]], [[0.0, 1.0], [1.0, 0.0]]:
        yield op("Svd", special)


def eigenvalues(draw: Draw) -> Cases:
    for dtype in TYPES:
        for size in 1, 2, 5, 12:
            with graph(draw, "eigenvectors") as g:
                given = g.input(draw.values(dtype, [2, size, size], -1, 1))
                values, vectors = tf.raw_ops.SelfAdjointEigV2(input=given)
                g.run(_rebuilt(values, vectors, vectors))
                g.run(tf.raw_ops.SelfAdjointEigV2(input=given, compute_v=False).e)
            yield g.within(*_slack(dtype)).loose_shapes()
    yield op("SelfAdjointEigV2", [[1.0, 0.0], [np.nan, 1.0]])


def least_squares(draw: Draw) -> Cases:
    for dtype in TYPES:
        for rows, columns in SIZES:
            x = _matrices(draw, dtype, rows, columns)
            sides = draw.values(dtype, [*x.shape[:-1], draw.integer(1, 3)])
            ridge = np.float64(draw.choice([0, 0.5]))
            yield op("MatrixSolveLs", x, sides, ridge, fast=draw.chance()).within(*_slack(dtype))
    for fast in False, True:
        yield op("MatrixSolveLs", [[1.0, 0.0], [2.0, 0.0]], [[1.0], [3.0]], 0.0, fast=fast)
    yield op("MatrixSolveLs", [[1.0]], [[1.0]], -1.0)
    yield op("MatrixSolveLs", [[1.0]], [[1.0], [2.0]], 0.0)


def unusual_shapes(draw: Draw) -> Cases:
    for name in "Lu", "Qr", "SelfAdjointEigV2", "Svd":
        for shape in [2], [0, 2, 2], [2, 0, 0], [3, 0]:
            yield op(name, draw.values("float32", shape))
