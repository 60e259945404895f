"""Batches large enough to be taken in parts, through ops that keep their items apart or mix them.

Every axis is as long as the batch, so that no shape tells the two kinds apart.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import tensorflow as tf

from bulk import digest, varying, weights
from draw import Draw
from harness import Cases, GraphCase, Tensor, fed, graph

N = 47  # a prime, so that the last two parts overlap
AXES = (0, 1, 2, -3, -1)

Layer = Callable[[GraphCase, Tensor], Any]


def _numbers(g: GraphCase, limit: int, *shape: int) -> Tensor:
    """Integers below the limit, in no pattern that a digest could miss."""
    places = tf.range(math.prod(shape), dtype=tf.int64)
    factor = tf.cast(g.input(fed(g.draw.integer(1000, 9000), [])), tf.int64)
    return tf.reshape(tf.cast(places * places * factor % 1000003 % limit, tf.int32), shape)


def _noise(g: GraphCase, *shape: int) -> Tensor:
    return tf.cast(_numbers(g, 2048, *shape), tf.float32) / 1024 - 1


def _case(draw: Draw, label: str, layer: Layer, shape: tuple[int, ...] = (N, N, N)) -> GraphCase:
    """The ops around the layer leave enough inside a part for splitting to pay."""
    with graph(draw, label) as g:
        x = tf.reverse(tf.reverse(_noise(g, *shape), [1]), [-1])
        results = [tf.cast(y, tf.float32) for y in tf.nest.flatten(layer(g, x))]
        g.run(*(digest(tf.tanh(y / 4)) for y in results))
    return g.within(1e-4, 1e-4)


def _along(axis: int) -> Iterator[tuple[str, Layer]]:
    for reduce in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min):
        yield reduce.__name__, partial(lambda f, g, x: f(x, axis, g.draw.chance()), reduce)
    yield "product", lambda g, x: tf.reduce_prod(1 + x / 8, axis)
    yield "all", lambda g, x: (tf.reduce_all(x > -0.97, axis), tf.reduce_any(x > 0.97, axis))
    yield "places", lambda g, x: (tf.argmax(x, axis), tf.argmin(x, axis))
    yield "scans", lambda g, x: (tf.cumsum(x, axis), tf.math.cumprod(x, axis, reverse=True))
    yield "reverse", lambda g, x: tf.reverse(x, [axis])
    yield "concat", lambda g, x: tf.concat([x, weights(g, N, N, N), -x], axis)
    yield "split", lambda g, x: tf.split(tf.concat([x, x * x], axis), 2, axis)
    yield "uneven split", lambda g, x: tf.split(x, [5, -1], axis)[1]
    yield "stack", lambda g, x: tf.stack([x[:, :, i] for i in range(N)], axis)
    yield "unstack", lambda g, x: tf.unstack(x, axis=axis)[1:3]
    yield "one hot", lambda g, x: tf.one_hot(tf.argmax(x, 2), N, axis=max(axis, -1)) * x
    yield "softmax", lambda g, x: tf.nn.softmax(8 * x, axis) * 8 + tf.nn.log_softmax(x, axis)
    yield "gather", lambda g, x: tf.gather(x, _numbers(g, N, N), axis=axis)
    yield "gather one", lambda g, x: tf.gather(x, 3, axis=axis)
    yield "lookup", lambda g, x: tf.gather(weights(g, N, N, N), tf.argmax(x[:, 0], 1), axis=axis)


def axes(draw: Draw) -> Cases:
    for axis in AXES:
        for name, layer in _along(axis):
            yield _case(draw, f"{name} along axis {axis}", layer)


def _windows(axis: int) -> Iterator[tuple[str, Layer]]:
    def at(entry: Any, others: Any) -> list[Any]:
        return [entry if i == axis else others for i in range(3)]

    for entry in (slice(1, None), slice(None, None, -1), slice(-N, N), slice(0, None, 2), 0, None):
        yield f"slice {entry}", partial(lambda e, g, x: x[tuple(at(e, slice(None)))], entry)
    yield "plain slice", lambda g, x: tf.slice(x, at(2, 0), at(-1, N))
    for mode in ("CONSTANT", "REFLECT"):
        yield f"{mode} pad", partial(lambda m, g, x: tf.pad(x, at([2, 1], [0, 0]), m, 0.5), mode)
    yield "tile", lambda g, x: tf.tile(x, at(2, 1))
    yield "tile of one", lambda g, x: x * tf.tile(varying(g, *at(1, N)), at(N, 1))
    yield "broadcast", lambda g, x: x * tf.broadcast_to(x[tuple(at(slice(1), slice(N)))], x.shape)
    yield "shared factor", lambda g, x: x * varying(g, *at(N, 1)) + weights(g, *at(1, N))
    yield "lower rank", lambda g, x: x - tf.reduce_max(x, axis)


def windows(draw: Draw) -> Cases:
    for axis in range(3):
        for name, layer in _windows(axis):
            yield _case(draw, f"{name} on axis {axis}", layer)
    for order in itertools.permutations(range(3)):
        yield _case(draw, f"transpose {order}", partial(lambda o, g, x: tf.transpose(x, o), order))


LAYERS: dict[str, Layer] = {
    "tokens as rows": lambda g, x: tf.reshape(tf.nn.softmax(tf.reshape(x, [-1, N])), x.shape) * 9,
    "rows across items": lambda g, x: tf.cumsum(tf.reshape(tf.concat([x, x], 2), [2, -1, N]), 1),
    "a scan of every element": lambda g, x: tf.cumsum(tf.reshape(x, [-1])) / 64,
    "the best few": lambda g, x: tf.math.top_k(x, 3),
    "select by item": lambda g, x: tf.compat.v1.where(x[:, 0, 0] > 0, x, -x),
    "select by column": lambda g, x: tf.where(x[:, 0, 0] > 0, x, -x),
    "gather by item": lambda g, x: tf.gather(x, tf.argmax(x, 1), axis=1, batch_dims=1),
    "gather from itself": lambda g, x: tf.gather(x[:, 0], tf.argmax(x, 1)),
    "a vector for all items": lambda g, x: x * tf.broadcast_to(varying(g, N), x.shape),
    "a sum of everything": lambda g, x: tf.reduce_sum(x) / 64,
    "a mean of everything": lambda g, x: tf.reduce_mean(x * x, keepdims=True) * 8,
    "totals of channels": lambda g, x: (tf.reduce_max(x * x[:, :1], [0, 1]), tf.reduce_min(-x)),
    "a total and the rest": lambda g, x: x - tf.reduce_mean(x, [0, -1], keepdims=True) * 32,
    "a mean of integers": lambda g, x: tf.reduce_mean(tf.cast(x * x * 3.3, tf.int32)),
    "a fetch from the middle": lambda g, x: (x, tf.cumsum(x, 1)[:, -1], x),
}


def layers(draw: Draw) -> Cases:
    for name, layer in LAYERS.items():
        yield _case(draw, name, layer)


def _product(flips: tuple[bool, ...], sides: str, g: GraphCase, x: Tensor) -> Tensor:
    operands = {"x": x, "w": weights(g, N, N), "s": varying(g, 1, N, N), "r": x[:, 0]}
    return tf.matmul(operands[sides[0]], operands[sides[1]], *flips)


def _einsum(equation: str, g: GraphCase, x: Tensor) -> Tensor:
    return tf.raw_ops.Einsum(inputs=[x, x * x], equation=equation)


def products(draw: Draw) -> Cases:
    for flips in itertools.product((False, True), repeat=2):
        for sides in ("xx", "xw", "wx", "sx", "xr", "rw", "wr", "rr"):
            yield _case(draw, f"product {sides}, flipped {flips}", partial(_product, flips, sides))
    for terms in ("bik,bjk->bij", "bik,bjk->ibj", "bik,jbk->bij", "bik,jik->bj", "...k,...k->..."):
        yield _case(draw, f"einsum {terms}", partial(_einsum, terms))


def _normalize(is_training: bool, g: GraphCase, x: Tensor) -> Tensor:
    scale, mean = weights(g, 8), None if is_training else weights(g, 8)
    variance = None if is_training else scale * scale + 1
    return tf.compat.v1.nn.fused_batch_norm(
        x, scale, -scale, mean, variance, 0.1, "NHWC", is_training
    )[0]


def _convolve(g: GraphCase, x: Tensor, size: int) -> Tensor:
    return tf.nn.conv2d(x, weights(g, size, size, 8, 8), 1, "SAME")


def _mobile_block(g: GraphCase, x: Tensor) -> Tensor:
    wide = tf.nn.relu6(tf.nn.conv2d(x, weights(g, 1, 1, 8, 16), 1, "SAME"))
    wide = tf.nn.relu6(tf.nn.depthwise_conv2d(wide, weights(g, 3, 3, 16, 1), [1] * 4, "SAME"))
    return tf.nn.conv2d(wide, weights(g, 1, 1, 16, 8) / 8, 1, "SAME") + weights(g, *x.shape)


IMAGE_LAYERS: dict[str, Layer] = {
    "a residual sum": lambda g, x: tf.nn.relu(_convolve(g, x, 3) * 0.5 + x),
    "a constant addend": lambda g, x: _convolve(g, x, 1) + weights(g, *x.shape),
    "a mobile block": _mobile_block,
    "varying filters": lambda g, x: tf.nn.conv2d(x, varying(g, 3, 3, 8, 4), 2, "VALID"),
    "upward": lambda g, x: tf.nn.conv2d_transpose(x, weights(g, 3, 3, 2, 8), [N, 32, 32, 2], 2),
    "pools": lambda g, x: tf.nn.max_pool2d(x, 3, 2, "SAME") + tf.nn.avg_pool2d(x, 2, 2, "VALID"),
    "resizing": lambda g, x: [tf.image.resize(x, [9, 9], way) for way in ("bilinear", "nearest")],
    "depth": lambda g, x: (tf.nn.depth_to_space(x, 2), tf.nn.space_to_depth(x, 2)),
    "volumes": lambda g, x: tf.nn.max_pool3d(
        tf.nn.conv3d(tf.reshape(x, [N, 4, 8, 8, 8]), weights(g, 2, 2, 2, 8, 4), [1] * 5, "SAME"),
        2,
        2,
        "VALID",
    ),
    "local responses": lambda g, x: tf.nn.lrn(x),
    "stored statistics": partial(_normalize, False),
    "the batch's statistics": partial(_normalize, True),
}


def images(draw: Draw) -> Cases:
    for name, layer in IMAGE_LAYERS.items():
        yield _case(draw, name, layer, (N, 16, 16, 8))
    yield _case(draw, "a few large images", _mobile_block, (3, 256, 256, 8))


def _look_up_badly(place: int, g: GraphCase, x: Tensor) -> Tensor:
    excess = tf.reshape(tf.one_hot(place, N * N, N, 0), [N, N])
    return tf.gather(weights(g, N, N), tf.argmax(x, 1, tf.int32) + excess)


def bad_indices(draw: Draw) -> Cases:
    for place in (0, N * N - 1):
        yield _case(draw, f"a bad index at {place}", partial(_look_up_badly, place))
