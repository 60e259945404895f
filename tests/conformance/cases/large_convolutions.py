"""Convolutions that the planner joins, or that are large enough for a method of their own."""

import tensorflow as tf

from bulk import digest, varying, weights
from draw import Draw
from harness import Cases, Tensor, fed, graph


def _finish(draw: Draw, x: Tensor) -> Tensor:
    bias = tf.constant(draw.values("float32", [x.shape[-1]], -1, 1))
    activation = draw.choice([tf.nn.relu6, tf.sigmoid, tf.nn.silu, tf.identity, None])
    return activation(x + bias) if activation else tf.nn.leaky_relu(x, draw.choice([0.1, 0.4]))


def inverted_blocks(draw: Draw) -> Cases:
    def rarely(value: int, usual: int) -> int:
        return value if draw.chance(0.08) else usual

    for _ in range(40):
        with graph(draw, "a widened image is filtered") as g:
            depth, channels = draw.integer(1, 3), draw.choice([2, 3, 9])
            size, stride = rarely(2, draw.choice([3, 5])), rarely(3, draw.integer(1, 2))
            shape = [draw.integer(1, 2), draw.integer(5, 6), draw.integer(5, 9), depth]
            x = g.input(fed(draw.values("float32", shape, -2, 2), shape))
            matrix = draw.values("float32", [rarely(2, 1), 1, depth, channels], -1, 1)
            wide = y = _finish(draw, tf.nn.conv2d(x, matrix, 1, "SAME"))
            if draw.chance(0.3):
                y = tf.pad(y, [[0, 0], [draw.integer(0, 1), 1], [0, draw.integer(0, 1)], [0, 0]])
            taps = draw.values("float32", [size, rarely(1, size), channels, rarely(2, 1)], -1, 1)
            padding = draw.choice(["VALID", "SAME"])
            y = _finish(draw, tf.nn.depthwise_conv2d(y, taps, [1, stride, stride, 1], padding))
            g.run(y)
            if draw.chance(0.2):
                g.run(y, wide)
        yield g.within(1e-4, 1e-5)


def infinities_stay_in_their_windows(draw: Draw) -> Cases:
    """Winograd's method would spread them over a tile. Batch norm's factors must not be lost."""
    for scaled in (False, True):
        for value in (1.0, float("inf"), float("nan")):
            with graph(draw, f"one pixel holds {value}") as g:
                spot = tf.one_hot(5000, 24 * 24 * 32, on_value=value, off_value=0.0)
                x = varying(g, 1, 24, 24, 32) + tf.reshape(spot, [1, 24, 24, 32])
                y = tf.nn.conv2d(x, weights(g, 3, 3, 32, 32), 1, "SAME")
                y = y * weights(g, 32) + 1 if scaled else y
                finite = tf.math.is_finite(y)
                g.run(digest(tf.where(finite, y, 0)), tf.math.count_nonzero(finite))
            yield g.within(1e-3, 1e-3)


def markers_stay_in_their_windows(draw: Draw) -> Cases:
    """A huge value for missing data must not leak, by rounding, into the outputs before it."""
    for marker in (-9999.0, 1e9):
        for shape, taps, dilation, axis in (
            ((2, 1, 400), (1, 3), 1, 2),
            ((2, 1, 400), (1, 3), 5, 2),
            ((1, 400, 2), (3, 1), 1, 1),
            ((1, 40, 40), (3, 3), 1, 1),
            ((1, 40, 40), (3, 3), 1, 2),
        ):
            with graph(draw, f"{marker} from the middle of axis {axis}") as g:
                valid = shape[axis] // 2 + 3 * dilation
                places = tf.reshape(tf.range(shape[axis]), [-1] + [1] * (3 - axis))
                x = tf.where(places < valid, _scrambled(varying(g, *shape, 64)), marker)
                filters = _scrambled(weights(g, *taps, 64, 96)) / 16
                y = tf.nn.conv2d(x, filters, 1, "VALID", dilations=[1, dilation])
                g.run(digest(tf.gather(y, valid - 2 * dilation - 1, axis=axis)))
            yield g.within(1e-4, 1e-4)


def _scrambled(x: Tensor) -> Tensor:
    """Waves would nearly cancel in a long sum, and hide a tap that is out of place."""
    return tf.sin(x * 37)


def tiled_sequences(draw: Draw) -> Cases:
    for taps, dilation in ((3, 1), (3, 5), (3, 64), (5, 1), (6, 3), (9, 2)):
        with graph(draw, f"a sequence under {taps} taps, {dilation} apart") as g:
            x = _scrambled(varying(g, draw.integer(1, 2), draw.integer(390, 400), 80))
            filters = _scrambled(weights(g, taps, 80, 80)) / 16
            y = tf.nn.conv1d(x, filters, 1, draw.choice(["VALID", "SAME"]), dilations=dilation)
            g.run(digest(_finish(draw, y)))
        yield g.within(1e-3, 1e-3)


def tiled_images(draw: Draw) -> Cases:
    for height, width, stride, dilations in (
        *((5, 5, 1, 1), (4, 6, 1, 1), (7, 3, 1, 1), (1, 3, 1, 1), (2, 3, 1, [3, 1])),
        *((3, 3, 1, 2), (3, 3, 1, [1, 4]), (3, 3, [2, 1], 1), (3, 3, [1, 2], 1)),
    ):
        with graph(draw, f"an image under {height}x{width} taps") as g:
            x = _scrambled(varying(g, 2, draw.integer(30, 33), draw.integer(30, 33), 48))
            filters = _scrambled(weights(g, height, width, 48, 48)) / 16
            y = tf.nn.conv2d(x, filters, stride, draw.choice(["VALID", "SAME"]), "NHWC", dilations)
            g.run(digest(_finish(draw, y)))
        yield g.within(1e-3, 1e-3)


def factored_filters(draw: Draw) -> Cases:
    """Inception's, whose taps lie in one row or one column."""
    for height, width, stride in ((1, 7, 1), (7, 1, 1), (3, 1, 1), (4, 2, [1, 2]), (2, 8, [2, 1])):
        with graph(draw, f"an image under {height}x{width} taps") as g:
            x = _scrambled(varying(g, 2, draw.integer(21, 25), draw.integer(21, 25), 96))
            filters = _scrambled(weights(g, height, width, 96, 96)) / 16
            y = tf.nn.conv2d(x, filters, stride, draw.choice(["VALID", "SAME"]))
            g.run(digest(_finish(draw, y)))
        yield g.within(1e-3, 1e-3)


def deep_layers(draw: Draw) -> Cases:
    """Their images have too few tiles to repay keeping the filter in a larger form."""
    for batch, height, width, taps, marker in (
        *((1, 7, 7, 3, 0), (1, 14, 14, 3, 0), (9, 14, 13, 3, 0), (20, 2, 2, 3, 0)),
        *((2, 8, 8, 5, 0), (2, 8, 8, 3, 1e9)),
    ):
        with graph(draw, f"{batch} images of {height}x{width}, with a marker of {marker}") as g:
            x = _scrambled(varying(g, batch, height, width, 160))
            x += tf.one_hot(width - 1, width, float(marker))[:, None]
            filters = _scrambled(weights(g, taps, taps, 160, 128)) / 32
            y = _finish(draw, tf.nn.conv2d(x, filters, 1, "SAME") * weights(g, 128))
            g.run(digest(y[:, :, : width - 2] if marker else y))
        yield g.within(1e-3, 1e-3)


def tiled_volumes(draw: Draw) -> Cases:
    for depth, height, stride in ((3, 3, 1), (3, 3, 2), (1, 3, 1), (2, 5, 1), (3, 1, 2)):
        with graph(draw, f"a volume under {depth}x{height}x3 taps") as g:
            x = _scrambled(varying(g, 2, 7, draw.integer(11, 14), draw.integer(14, 17), 32))
            filters = _scrambled(weights(g, depth, height, 3, 32, 64)) / 16
            y = tf.nn.conv3d(x, filters, [1, stride, 1, 1, 1], draw.choice(["VALID", "SAME"]))
            g.run(digest(_finish(draw, y)))
        yield g.within(1e-3, 1e-3)


def transposed_layers(draw: Draw) -> Cases:
    for _ in range(30):
        rank, channels = draw.choice([1, 2, 2, 3]), draw.choice([3, 16, 21])
        strides = [draw.integer(1, 4 if rank < 3 else 2) for _ in range(rank)]
        taps = [draw.integer(max(1, stride - 1), 2 * stride + 1) for stride in strides]
        sides = [draw.integer(1, 7) for _ in range(rank)]
        padding = draw.choice(["VALID", "SAME"])
        sizes = [
            (side - 1) * stride + draw.integer(0, stride - 1) + (tap if padding == "VALID" else 1)
            for side, stride, tap in zip(sides, strides, taps, strict=True)
        ]
        with graph(draw, f"a transposed convolution by {taps} taps, at strides of {strides}") as g:
            x = _scrambled(varying(g, 2, *sides, 10))
            filters = _scrambled(weights(g, *taps, channels, 10)) / 4
            y = tf.nn.conv_transpose(x, filters, [2, *sizes, channels], strides, padding)
            y = y * weights(g, channels) if draw.chance() else y
            y = y + _scrambled(varying(g, 2, *sizes, channels)) if draw.chance(0.3) else y
            g.run(digest(_finish(draw, y)))
        yield g.within(1e-3, 1e-3)


def transposed_padding(draw: Draw) -> Cases:
    """Outputs are cropped, by more than a filter too. An infinite weight never meets a zero."""
    for before, after, weight in ((0, 3, 1.0), (5, 1, 1.0), (1, 1, float("inf"))):
        with graph(draw, f"padding of {before} and {after}, and a weight of {weight}") as g:
            spot = tf.one_hot(0, 4 * 4 * 16 * 3, on_value=weight, off_value=0.0)
            filters = weights(g, 4, 4, 16, 3) + tf.reshape(spot, [4, 4, 16, 3])
            side = 14 - before - after
            pads = [[0, 0], [before, after], [after, before], [0, 0]]
            x = 2 + varying(g, 1, 6, 6, 3)
            y = tf.nn.conv2d_transpose(x, filters, [1, side, side, 16], 2, pads) + weights(g, 16)
            finite = tf.math.is_finite(y)
            g.run(digest(tf.where(finite, y, 0)), tf.math.count_nonzero(finite))
        yield g.within(1e-3, 1e-3)


def few_filters(draw: Draw) -> Cases:
    for filters in (1, 2, 3, 4):
        with graph(draw, f"{filters} filters") as g:
            x = varying(g, 2, 6, draw.integer(20, 40), 15)
            taps = weights(g, 3, draw.integer(3, 5), 15, filters)
            padding = draw.choice(["VALID", "SAME"])
            g.run(digest(tf.nn.conv2d(x, taps, draw.integer(1, 2), padding)))
        yield g.within(1e-3, 1e-3)
