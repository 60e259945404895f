"""Ops between transposes, or on an image's phases, whose data the planner lays out anew."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from draw import Draw
from harness import Cases, GraphCase, Tensor, fed, graph


def _values(draw: Draw, shape: list[int]) -> Tensor:
    return tf.constant(draw.values("float32", shape, -1, 1))


def _axis(draw: Draw, x: Tensor) -> int:
    return draw.integer(-x.shape.rank, x.shape.rank - 1)


def _broadcast(draw: Draw, x: Tensor) -> Tensor:
    shape = [size if draw.chance() else 1 for size in x.shape]
    return x * _values(draw, shape[draw.integer(0, len(shape)) :])


def _pad(draw: Draw, x: Tensor) -> Tensor:
    amounts = [[draw.integer(0, 1), draw.integer(0, 1) * (size < 4)] for size in x.shape]
    return tf.pad(x, amounts, draw.choice(["CONSTANT", "SYMMETRIC"]), draw.choice([0, 2]))


def _strided_slice(draw: Draw, x: Tensor) -> Tensor:
    spans = [slice(None), slice(-1, None), slice(None, 2), slice(None, None, -2), slice(0, 3, 2)]
    entries = [draw.choice(spans) for _ in x.shape]
    return x[..., entries[-1]] if draw.chance(0.2) else x[tuple(entries)]


def _slice(draw: Draw, x: Tensor) -> Tensor:
    return tf.slice(x, [draw.integer(0, size - 1) for size in x.shape], [-1] * x.shape.rank)


def _split(draw: Draw, x: Tensor) -> Tensor:
    axis = _axis(draw, x)
    both = tf.concat([x, tf.tanh(x)], axis)
    first, second = tf.split(both, 2 if draw.chance() else [-1, x.shape[axis]], axis)
    return first - 2 * second


def _tile(draw: Draw, x: Tensor) -> Tensor:
    return tf.tile(x, [draw.integer(1, 2) if size < 3 else 1 for size in x.shape])


def _reduce(draw: Draw, x: Tensor, keepdims: bool = True) -> Tensor:
    reduction = draw.choice([tf.reduce_max, tf.reduce_mean, tf.reduce_min, tf.reduce_sum])
    return reduction(x, [a for a in range(-x.shape.rank, 0) if draw.chance()], keepdims)


def _select(draw: Draw, x: Tensor) -> Tensor:
    rows = tf.constant([draw.chance() for _ in range(x.shape[0])])
    condition = draw.choice([rows, tf.constant(True), x > 0.1])
    return tf.compat.v1.where(condition, x, -x)


STEPS: list[Callable[[Draw, Tensor], Tensor]] = [
    *(_broadcast, _pad, _strided_slice, _slice, _split, _tile, _select),
    lambda draw, x: x - _reduce(draw, x),
    lambda draw, x: tf.raw_ops.ClipByValue(t=x, clip_value_min=-1.0, clip_value_max=tf.abs(x) / 2),
    lambda draw, x: tf.add_n([x, tf.cast(x < 0, tf.float32), x]),
    lambda draw, x: tf.nn.leaky_relu(x, 0.3),
    lambda draw, x: tf.nn.bias_add(x, _values(draw, [x.shape[-1]])),
]


def _feed(g: GraphCase, shape: list[int]) -> Tensor:
    return g.input(fed(g.draw.values("float32", shape, -2, 2), shape))


def _transposed_feed(g: GraphCase) -> tuple[Tensor, list[int]]:
    """And the permutation that undoes it."""
    shape = [g.draw.integer(1, 4) for _ in range(g.draw.integer(2, 4))]
    keys = [g.draw.integer(0, 99) for _ in shape]
    return tf.transpose(_feed(g, shape), np.argsort(keys)), list(np.argsort(np.argsort(keys)))


def round_trips(draw: Draw) -> Cases:
    for step in STEPS * 5:
        with graph(draw, "ops between a transpose and its inverse") as g:
            x, back = _transposed_feed(g)
            middle = step(draw, x)
            y = draw.choice(STEPS)(draw, middle)
            g.run(tf.transpose(y, back))
            g.run(tf.transpose(y, back), _reduce(draw, middle, keepdims=False))
        yield g.within(1e-4, 1e-5)


def reductions(draw: Draw) -> Cases:
    for _ in range(12):
        with graph(draw, "a reduction of what was transposed") as g:
            x, _back = _transposed_feed(g)
            g.run(_reduce(draw, tf.nn.relu(x), draw.chance()))
            g.run(tf.nn.softmax(x * 2, 0))
        yield g.within(1e-4, 1e-5)


def converted_blocks(draw: Draw) -> Cases:
    """As converters write a model that had its channels first."""

    def conv(x: Tensor, filters: int) -> Tensor:
        image = tf.transpose(tf.pad(x, [[0, 0], [0, 0], [1, 1], [1, 1]]), [0, 2, 3, 1])
        y = tf.nn.conv2d(image, _values(draw, [3, 3, x.shape[1], filters]) / 4, 1, "VALID")
        scale, shift = (_values(draw, [1, filters, 1, 1]) for _ in range(2))
        return tf.transpose(y, [0, 3, 1, 2]) * scale + shift

    for _ in range(4):
        with graph(draw, "converted blocks") as g:
            x = conv(_feed(g, [draw.integer(1, 2), 2, 5, 4]), 3)
            x = tf.nn.relu(x + conv(tf.nn.relu(conv(x, 2)), 3))
            x *= tf.sigmoid(conv(tf.reduce_mean(x, [2, 3], keepdims=True), 3))
            x = tf.concat([x, conv(x, 1)], 1)
            g.run(tf.reduce_mean(x, [2, 3]))
            g.run(x)
        yield g.within(1e-4, 1e-4)


def dilated_convolutions(draw: Draw) -> Cases:
    for _ in range(16):
        with graph(draw, "a dilated convolution, as TensorFlow writes it") as g:
            rank, padding = draw.integer(1, 2), draw.choice(["VALID", "SAME"])
            x = _feed(g, [draw.integer(1, 2), *(draw.integer(7, 9) for _ in range(rank)), 2])
            weights = _values(draw, [*(draw.integer(1, 3) for _ in range(rank)), 2, 2])
            rates = [draw.integer(2, 3), draw.integer(1, 3)][:rank]
            if rank == 2 and draw.chance():
                y = tf.nn.depthwise_conv2d(x, weights, [1] * 4, padding, dilations=rates)
            else:
                y = tf.nn.convolution(x, weights, 1, padding, dilations=rates)
            g.run(tf.nn.relu(y + 0.5))
        yield g.within(1e-4, 1e-5)


def phases(draw: Draw) -> Cases:
    """Most only look like a dilated convolution."""
    for _ in range(24):
        with graph(draw, "a convolution of phases") as g:
            paddings = [draw.choice([[0, 0], [1, 1], [2, 0], [3, 3]]), [0, 0]]
            x = tf.space_to_batch(_feed(g, [1, 8, 8, 2]), [2, 2], paddings)
            stride, padding = draw.choice([(1, "VALID")] * 4 + [(2, "VALID"), (1, "SAME")])
            y = tf.nn.conv2d(x, _values(draw, [2, 2, 2, 3]), stride, padding)
            crops = [[draw.integer(0, 1), draw.integer(0, 1)], [0, 0]]
            g.run(tf.batch_to_space(y, draw.choice([[2, 2]] * 5 + [[1, 4]]), crops))
        yield g.within(1e-4, 1e-5)


def infinite_weights(draw: Draw) -> Cases:
    """Times the zeros of padding, they give NaN."""
    for is_dilated in (False, True):
        with graph(draw, "padding meets an infinite weight") as g:
            x, weights = _feed(g, [1, 24, 24, 8]), draw.values("float32", [3, 3, 8, 1], -1, 1)
            weights[0, 0] = np.inf
            x = x if is_dilated else tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]])
            padding, rates = ("SAME", [2, 2]) if is_dilated else ("VALID", None)
            y = tf.nn.depthwise_conv2d(x, weights, [1] * 4, padding, dilations=rates)
            g.run(y[:, :3, :3])
        yield g.within(1e-4)


def heads_last(draw: Draw) -> Cases:
    """Products whose result ends with axes that both operands have."""
    for equation in ("ibnd,jbnd->ijbn", "jbnd,ibnd->ijbn", "ibnd,jbnd->bjin", "ibnd,jbnd->jnib"):
        with graph(draw, equation) as g:
            left, right = [9, draw.integer(1, 2), 3, 2], [8, 1, 3, 2]
            right[1] = left[1]
            x = _feed(g, left)
            g.run(tf.einsum(equation, x, _feed(g, right)))
            g.run(tf.einsum(equation, x, _values(draw, right)))
        yield g.within(1e-4, 1e-5)
