"""Element-wise ops that the planner fuses, and near misses that it must leave alone."""

import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from bulk import digest, varying, weights
from draw import Draw
from harness import Cases, GraphCase, Tensor, fed, graph

Function = Callable[[Tensor], Tensor]

SLOPE = math.sqrt(2 / math.pi)
ACTIVATIONS: list[Function] = [
    tf.nn.gelu,
    lambda x: tf.nn.gelu(x, approximate=True),
    lambda x: x * (0.5 * (1 + tf.math.erf(x / math.sqrt(2)))),
    lambda x: 0.5 * x * (1 + tf.tanh(x * SLOPE * (1 + 0.044715 * x * x))),
    tf.nn.silu,
    lambda x: tf.sigmoid(x) * x,
    lambda x: x * (tf.nn.relu6(x + 3) / 6),
    lambda x: tf.nn.relu6(3 + x) * (1 / 6) * x,
]
NEAR_ACTIVATIONS: list[Function] = [
    lambda x: x * tf.sigmoid(1.702 * x),
    lambda x: x * tf.sigmoid(-x),
    lambda x: x * tf.sigmoid(tf.abs(x)),
    lambda x: 0.5 * x * (1 + tf.math.erf(x * 0.71)),
    lambda x: 0.5 * x * (1 - tf.math.erf(x / math.sqrt(2))),
    lambda x: 0.5 * x * (1 + tf.tanh(SLOPE * (x + 0.05 * x**3))),
    lambda x: x * tf.nn.relu6(x + 3) / 5,
    lambda x: x * tf.sigmoid(x) + 1,
]


def activations(draw: Draw) -> Cases:
    values = [-math.inf, -20, -3, -0.5, 0, 0.25, 2, 20, math.inf, math.nan]
    for activation in ACTIVATIONS + NEAR_ACTIVATIONS:
        with graph(draw, "an activation, alone and after a product") as g:
            for dtype in ("float32", "float64"):
                g.run(activation(g.input(fed(np.array(values, dtype), [len(values)]))))
            product = varying(g, 3, 5) @ weights(g, 5, 4) + weights(g, 4)
            g.run(activation(product))
            g.run(activation(product), product)
        yield g.within(1e-5, 1e-5)


def _operand(g: GraphCase, shape: list[int]) -> Tensor:
    """Something that broadcasts to `shape`, and may be a part of something larger."""
    draw = g.draw
    if draw.chance(0.6):
        shape = [1 if draw.chance(0.4) else dim for dim in shape[draw.integer(0, len(shape)) :]]
    source = draw.choice([varying, varying, weights])
    if not shape or draw.chance(0.6):
        return source(g, *shape)
    axis = draw.choice([len(shape) - 1, draw.integer(0, len(shape) - 1)])
    size = shape[axis]
    whole = source(g, *shape[:axis], 3 * size, *shape[axis + 1 :])
    before = (slice(None),) * axis
    parts: list[Callable[[], Tensor]] = [
        lambda: tf.split(whole, 3, axis)[draw.integer(0, 2)],
        lambda: tf.split(whole, [size + 1, size, -1], axis - len(shape))[1],
        lambda: whole[(*before, slice(size, 2 * size))],
        lambda: whole[(*before, slice(None, None, draw.choice([3, -3])))],
    ]
    return draw.choice(parts)()


def _grow(g: GraphCase, pool: list[Tensor], shape: list[int]) -> Tensor:
    draw = g.draw
    x = pool[-1] if draw.chance(0.7) else draw.choice(pool)

    def other() -> Tensor:
        return draw.choice(pool) if draw.chance() else _operand(g, shape)

    def mask() -> Tensor:
        return _operand(g, shape) > 0.0123

    links: list[Callable[[], Tensor]] = [
        lambda: x + other(),
        lambda: other() - x,
        lambda: x * other(),
        lambda: x / (2 + tf.square(other())),
        lambda: tf.maximum(x, other()),
        lambda: tf.tanh(x) ** 3,
        lambda: tf.clip_by_value(x, -0.5, 0.75),
        lambda: tf.where(mask(), x, other()),
        lambda: tf.where(mask(), -1.0, x),
        lambda: x * tf.cast(mask(), tf.float32),
        lambda: draw.choice([tf.sigmoid, tf.nn.leaky_relu, tf.nn.selu, tf.negative, tf.sin])(x),
        lambda: tf.reduce_mean(x, -1, keepdims=True),
        lambda: tf.reduce_sum(x, -1, keepdims=True) / shape[-1],
        lambda: tf.reduce_mean(x, draw.axis(x.shape.rank), keepdims=True),
        lambda: tf.nn.softmax(x),
        lambda: tf.reverse(x, [0]),
    ]
    return draw.choice(links)()


def chains(draw: Draw) -> Cases:
    for _ in range(60):
        with graph(draw, "element-wise ops") as g:
            width = draw.choice([1, 3, 4, 17, 100, 256, 300, 1100])
            shape = [*(draw.choice([1, 2, 3, 13]) for _ in range(draw.integer(0, 2))), width]
            pool = [varying(g, *shape)]
            for _ in range(draw.choice([2, 4, 8, 8, 45 if draw.chance(0.3) else 12])):
                pool.append(_grow(g, pool, shape))
            g.run(digest(pool[-1]))
            g.run([digest(x) for x in draw.sample(pool, 3)], digest(pool[-1] + pool[0]))
        yield g.within(1e-4, 1e-4)


def _by_moments(x: Tensor, axis: int) -> Tensor:
    mean, variance = tf.nn.moments(x, [axis], keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, None, None, 1e-3)


def _by_batch_norm(x: Tensor, scale: float, fetch_mean: bool = False) -> Tensor:
    """As Keras 2 does it."""
    rows = x.shape.num_elements() // x.shape[-1]
    y, mean, _ = tf.compat.v1.nn.fused_batch_norm(
        tf.reshape(x, [1, rows, -1, 1]),
        tf.fill([rows], scale),
        tf.zeros([rows]),
        data_format="NCHW",
    )
    return tf.reshape(y, x.shape) + (tf.reduce_sum(mean) if fetch_mean else 0)


def layer_norms(draw: Draw) -> Cases:
    forms: list[Function] = [
        lambda x: _by_moments(x, -1),
        lambda x: _by_moments(x, 1),
        lambda x: _by_batch_norm(x, 1.0),
        lambda x: _by_batch_norm(x, 2.0),
        lambda x: _by_batch_norm(x, 1.0, fetch_mean=True),
        lambda x: x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), 2, keepdims=True) + 1e-6),
    ]
    for form in forms:
        for width in (draw.choice([5, 96]), draw.choice([384, 5000, 20000])):
            with graph(draw, "a layer normalisation") as g:
                x = varying(g, 2, 3, width) + varying(g, 2, 3, 1)
                g.run(digest(form(x) * weights(g, width) + weights(g, width)))
            yield g.within(1e-4, 1e-4)


def group_norms(draw: Draw) -> Cases:
    for batch, groups, width in ((1, 8, 2), (3, 4, 5), (2, 2, 32), (2, 3, 33), (2, 1, 4)):
        with graph(draw, f"{groups} groups of {width} channels") as g:
            x = varying(g, batch, 7, 6, groups, width) * weights(g, groups, width) + 1
            mean, variance = tf.nn.moments(x, [1, 2, 4], keepdims=True)
            y = (x - mean) * tf.math.rsqrt(variance + 1e-3)
            g.run(digest(y), digest(tf.reduce_max(x, [1, 4])), tf.math.count_nonzero(mean > x))
        yield g.within(1e-3, 1e-3)


def odd_softmaxes(draw: Draw) -> Cases:
    rows = [[-math.inf, 0, 1], [-math.inf] * 3, [math.inf, 0, 1], [0, math.nan, 1], [-1e30, 9, 9]]
    with graph(draw, "softmax of what is not finite") as g:
        g.run(tf.nn.softmax(g.input(fed(rows, [5, 3])) * 2))
    yield g


def first_select(draw: Draw) -> Cases:
    with graph(draw, "Select takes a vector for the first axis") as g:
        x = varying(g, 3, 3)
        g.run(-tf.compat.v1.where(g.input(fed([True, False, True], [3])), x + 1, x * 2))
    yield g


def rearrangements(draw: Draw) -> Cases:
    """Some of these move nothing, some undo each other, and some are done twice."""
    for _ in range(25):
        with graph(draw, "transposes, reshapes and slices") as g:
            x = varying(g, *(draw.choice([1, 1, 2, 3]) for _ in range(3)))
            links: list[Function] = [
                lambda x: tf.transpose(x, draw.sample(range(3), 3)),
                lambda x: tf.transpose(x, draw.sample(range(3), 3)),
                lambda x: tf.reshape(x, draw.sample(x.shape.as_list(), 3)),
                lambda x: x[:: draw.choice([1, -1])],
                lambda x: tf.tile(x, [1, draw.choice([1, 1, 2]), 1]),
                lambda x: tf.stack(tf.unstack(x)),
                lambda x: tf.cumsum(x, 1) - 2 * tf.cumsum(x, 1, reverse=draw.chance()),
                lambda x: tf.cumsum(x, 1) - 2 * tf.cumsum(x, draw.integer(1, 2)),
            ]
            for _ in range(4):
                x = draw.choice(links)(x)
            g.run(digest(x))
        yield g.within(1e-4, 1e-4)
