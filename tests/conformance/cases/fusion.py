"""Chains that the planner fuses into one step, and near misses that it must leave alone."""

from collections.abc import Callable

import tensorflow as tf

from draw import Draw
from harness import Cases, GraphCase, Tensor, fed, graph

ACTIVATIONS: list[Callable[[Tensor], Tensor]] = [
    tf.nn.relu,
    tf.nn.relu6,
    tf.nn.elu,
    tf.sigmoid,
    tf.tanh,
    lambda x: tf.nn.leaky_relu(x, 0.3),
    lambda x: tf.nn.leaky_relu(x, 1.5),
]


def _weights(draw: Draw, *shape: int, low: float = -1) -> Tensor:
    return tf.constant(draw.values("float32", shape, low, 1))


def _feed(g: GraphCase, *shape: int) -> Tensor:
    return g.input(fed(g.draw.values("float32", shape, -2, 2), shape))


def _batch_norm(draw: Draw, x: Tensor) -> Tensor:
    gamma, beta, mean = (_weights(draw, x.shape[-1]) for _ in range(3))
    variance = _weights(draw, x.shape[-1], low=0.2)
    if x.shape.rank != 4 or draw.chance():
        return tf.nn.batch_normalization(x, mean, variance, beta, gamma, 1e-3)
    return tf.compat.v1.nn.fused_batch_norm(x, gamma, beta, mean, variance, is_training=False)[0]


def _tail(g: GraphCase, product: Tensor) -> list[Tensor]:
    """Each tensor of a random chain that starts at `product`."""
    draw = g.draw
    shape = product.shape.as_list()
    channels = shape[-1]
    links: list[Callable[[Tensor], Tensor]] = [
        lambda x: tf.nn.bias_add(x, _weights(draw, channels)),
        lambda x: _batch_norm(draw, x),
        lambda x: _batch_norm(draw, x),
        lambda x: _weights(draw, 1, channels) + x,
        lambda x: x - _weights(draw),
        lambda x: _weights(draw, channels) - x,
        lambda x: _weights(draw, channels) * x,
        lambda x: x * _weights(draw, shape[-2], 1),
        lambda x: x + _feed(g, *shape),
        lambda x: tf.abs(_feed(g, *shape)) + x,
        lambda x: x + _feed(g, channels),
        lambda x: x + x,
        lambda x: draw.choice(ACTIVATIONS)(x),
    ]
    chain = [product]
    for _ in range(draw.integer(0, 3)):
        chain.append(draw.choice(links)(chain[-1]))
    if draw.chance(0.7):
        chain.append(draw.choice(ACTIVATIONS)(chain[-1]))
    return chain


def _run_chain(g: GraphCase, product: Tensor) -> None:
    chain = _tail(g, product)
    # A consumer keeps the chain's end in the arena, and a second fetch cuts the chain short.
    g.run(-chain[-1])
    g.run(chain[-1], g.draw.choice(chain))


def convolutions(draw: Draw) -> Cases:
    for _ in range(40):
        with graph(draw, "a convolution's chain") as g:
            channels, size, stride = draw.integer(1, 5), draw.integer(1, 3), draw.integer(1, 2)
            x = _feed(g, draw.integer(1, 2), 4, 3, channels)
            if draw.chance():
                spatial = [[draw.integer(0, 2), draw.integer(0, 2)] for _ in range(2)]
                x = tf.pad(x, [[0, int(draw.chance(0.1))], *spatial, [0, 0]])
            conv = draw.choice([tf.nn.conv2d, tf.nn.depthwise_conv2d])
            weights = _weights(draw, size, size, channels, draw.integer(1, 3))
            _run_chain(g, conv(x, weights, [1, stride, stride, 1], draw.choice(["VALID", "SAME"])))
        yield g.within(1e-4)


def volumes(draw: Draw) -> Cases:
    for _ in range(12):
        with graph(draw, "the chain of a convolution in three dimensions") as g:
            channels, size = draw.integer(1, 3), draw.integer(1, 2)
            x = _feed(g, draw.integer(1, 2), 2, 3, 3, channels)
            weights = _weights(draw, size, 2, size, channels, draw.integer(1, 3))
            _run_chain(g, tf.nn.conv3d(x, weights, [1] * 5, draw.choice(["VALID", "SAME"])))
        yield g.within(1e-4)


def products(draw: Draw) -> Cases:
    for _ in range(40):
        with graph(draw, "a product's chain") as g:
            rows, depth, columns = draw.choice([1, 3, 20]), draw.integer(1, 6), draw.integer(1, 6)
            flip_x, flip_weights = draw.chance(0.3), draw.chance(0.3)
            x = _feed(g, *([depth, rows] if flip_x else [rows, depth]))
            weights = _weights(draw, *([columns, depth] if flip_weights else [depth, columns]))
            _run_chain(g, tf.matmul(x, weights, flip_x, flip_weights))
        yield g.within(1e-4)


def residual_blocks(draw: Draw) -> Cases:
    def conv(x: Tensor, size: int) -> Tensor:
        return _batch_norm(draw, tf.nn.conv2d(x, _weights(draw, size, size, 4, 4) / 4, 1, "SAME"))

    for _ in range(6):
        with graph(draw, "residual blocks") as g:
            x = conv(_feed(g, 1, 4, 4, 4), 1)
            for _ in range(3):
                shortcut = conv(x, 1) if draw.chance() else x
                branch = conv(tf.nn.relu(conv(x, 3)) if draw.chance() else x, 3)
                x = tf.nn.relu(shortcut + branch if draw.chance() else branch + shortcut)
            g.run(tf.reduce_mean(x, [1, 2]))
        yield g.within(1e-4, 1e-4)


def weights_that_change(draw: Draw) -> Cases:
    """Folding and packing must never outlive a write."""
    with graph(draw, "a variable is folded, then written") as g:
        weights = tf.Variable(_weights(draw, 3, 2))
        y = tf.nn.relu(_feed(g, 1, 3) @ weights + 1)
        double = weights.assign(weights * 2)
        g.run(weights.initializer)
        for _ in range(3):
            g.run(y)
            g.run(double.op)
        with tf.control_dependencies([double]):
            g.run(weights.read_value())
        g.run(y)
    yield g


def factors_out_of_range(draw: Draw) -> Cases:
    """The answer is an ordinary float, but the weights times the factor would not be."""
    for conv in (False, True):
        with graph(draw, "huge weights") as g:
            x = g.input(fed(draw.values("float32", [1, 1, 2, 3], 1, 2) / 1e25, [1, 1, 2, 3]))
            weights = _weights(draw, 1, 1, 3, 2) * 1e25
            y = tf.nn.conv2d(x, weights, 1, "VALID") if conv else x[0, 0] @ weights[0, 0]
            g.run(tf.nn.leaky_relu(y * 1e25 + 1))
        yield g.within(1e-3)


def shared_weights(draw: Draw) -> Cases:
    with graph(draw, "one matrix under different factors") as g:
        x, weights = _feed(g, 2, 3), _weights(draw, 3, 3)
        first = tf.nn.relu(x @ weights * _weights(draw, 3))
        second = tf.matmul(first, weights, transpose_b=True) * _weights(draw, 3) + first
        g.run(second @ weights, weights)
    yield g.within(1e-4)


def mobile_blocks(draw: Draw) -> Cases:
    """Tall images, so that even many threads have bands enough to take the last layer in."""

    def layer(x: Tensor, size: int, stride: int, filters: int) -> Tensor:
        conv = tf.nn.conv2d if filters else tf.nn.depthwise_conv2d
        weights = _weights(draw, size, size, x.shape[-1], filters or 1) / size
        return _batch_norm(draw, conv(x, weights, [1, stride, stride, 1], "SAME"))

    for _ in range(6):
        with graph(draw, "widening, a depthwise convolution and narrowing") as g:
            first = tf.tile(_feed(g, draw.integer(1, 2), 13, 3, 3), [1, 18, 1, 1])
            size, stride = draw.choice([(1, 1), (1, 1), (3, 1), (3, 2)])
            x = draw.choice(ACTIVATIONS)(layer(first, size, stride, draw.choice([5, 18])))
            x = draw.choice(ACTIVATIONS)(layer(x, draw.choice([3, 5]), draw.choice([1, 1, 2]), 0))
            y = layer(x, 1, 1, 3)
            y = y + first if y.shape == first.shape else y
            g.run(y[:, ::11])
            g.run(y[:, -2:], x[:, 7])
        yield g.within(1e-4, 1e-4)


def slopes_below_zero(draw: Draw) -> Cases:
    """Some slopes enlarge the product, which only the second Select takes."""
    for select in tf.compat.v1.where, tf.where:
        for slopes in [], [3], [2, 1], [2, 1, 3]:
            for declared in [2, 3], [None, 3]:
                with graph(draw, "a PReLU") as g:
                    x = g.input(fed(draw.values("float32", [2, 3], special=True), declared))
                    alpha = g.input(fed(draw.values("float32", slopes), None))
                    g.run(select(x > 0, x, alpha * x))
                    g.run(select(x > 1, x, x * alpha), select(x > 0, -x, x * alpha))
                yield g


def repeated_strings(draw: Draw) -> Cases:
    with graph(draw, "the same work on strings, and nearly the same") as g:
        words = g.input(fed([b"a", b"", b"bc", b"a"], [4]))
        masks = [tf.not_equal(words, other) for other in ("", "", "a")]
        joined = [tf.strings.join([words, words], gap) for gap in ("", "-", "-")]
        g.run(*(tf.boolean_mask(text, mask) for text, mask in zip(joined, masks, strict=True)))
    yield g
