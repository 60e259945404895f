"""Two recurrent layers that are long enough to get a thread each, and near misses."""

from collections.abc import Callable
from functools import partial

import tensorflow as tf

from bulk import digest, varying, weights
from cases.control_flow import FORMS, _graph
from draw import Draw
from harness import Cases, GraphCase, Tensor, fed

TRIPS = 37
UNITS = 208

Watcher = Callable[[Tensor], Tensor]


def _layer(
    g: GraphCase,
    xs: Tensor,
    trips: Tensor | int = TRIPS,
    goes_backward: bool = False,
    watch: Watcher | None = None,
) -> tuple[Tensor, Tensor]:
    """The outputs of every trip, and the last. `watch` gives a term from the trip's number."""
    w, u = (tf.sin(37 * weights(g, UNITS, UNITS)) / 16 for _ in range(2))
    inputs = tf.TensorArray(tf.float32, TRIPS).unstack(xs)
    outputs = tf.TensorArray(tf.float32, TRIPS, element_shape=xs.shape[1:])

    def body(i: Tensor, outputs: tf.TensorArray, h: Tensor) -> list[Tensor]:
        place = TRIPS - 1 - i if goes_backward else i
        x = tf.ensure_shape(inputs.read(place), h.shape)
        h = tf.tanh(x @ w + h @ u + (watch(i) if watch else x))
        return [i + 1, outputs.write(place, h), h]

    _, outputs, h = tf.while_loop(
        lambda i, *_: i < trips, body, [0, outputs, tf.zeros(xs.shape[1:])]
    )
    return tf.ensure_shape(outputs.stack(), xs.shape), h


def _dense(g: GraphCase, xs: Tensor) -> Tensor:
    narrow = tf.nn.relu(tf.tensordot(xs, weights(g, UNITS, 16), 1) / 4 + 0.1)
    return narrow @ weights(g, 16, UNITS) / 4


# From the input, and the first layer's outputs and last state, to the second layer's input.
BETWEEN: dict[str, Callable[[GraphCase, Tensor, Tensor, Tensor], Tensor]] = {
    "stacked": lambda g, xs, ys, h: ys,
    "side by side": lambda g, xs, ys, h: xs[::-1],
    "with dense layers between": lambda g, xs, ys, h: _dense(g, ys),
    "with a residual sum": lambda g, xs, ys, h: ys + xs,
    "on the last state": lambda g, xs, ys, h: ys + h,
    "on the last output": lambda g, xs, ys, h: xs + ys[-1],
    "on reversed outputs": lambda g, xs, ys, h: ys[::-1],
    "on outputs less their mean": lambda g, xs, ys, h: ys - tf.reduce_mean(ys, 0),
}


def arrangements(draw: Draw) -> Cases:
    for form in FORMS:
        for name, between in BETWEEN.items():
            with _graph(draw, f"two layers, {name}", form) as g:
                xs = varying(g, TRIPS, draw.integer(1, 2), UNITS)
                ys, h = _layer(g, xs)
                aside, middle = tf.reverse(ys, [0]), between(g, xs, ys, h)
                zs, last = _layer(g, middle)
                g.run(digest(last))
                g.run(digest(zs - aside), digest(h))
                g.run(digest(zs), digest(middle))
            yield g.within(1e-4, 1e-4)


def directions(draw: Draw) -> Cases:
    for form in FORMS:
        for backward in ((True, False), (False, True), (True, True), (False,) * 5):
            with _graph(draw, f"layers that go backward: {backward}", form) as g:
                xs = varying(g, TRIPS, 1, UNITS)
                for goes_backward in backward:
                    xs, _ = _layer(g, xs, goes_backward=goes_backward)
                g.run(digest(xs))
            yield g.within(1e-4, 1e-4)


def lengths(draw: Draw) -> Cases:
    """Either layer may stop early, or run past its end and fail."""
    for form in FORMS:
        with _graph(draw, "layers of fed lengths", form) as g:
            first, second = (g.input(fed(TRIPS, [])) for _ in range(2))
            ys, _ = _layer(g, varying(g, TRIPS, 1, UNITS), first)
            answer = digest(_layer(g, ys, second)[0])
            for trips in ((1, TRIPS), (20, 30), (TRIPS, 7), (TRIPS, TRIPS + 1), (TRIPS + 1, 3)):
                g.run(answer, feeds=list(zip((first, second), trips, strict=True)))
            g.run(answer)
        yield g.within(1e-4, 1e-4)


def _look_up(table: Tensor, limit: Tensor, trip: Tensor) -> Tensor:
    return tf.gather(table, trip // limit * 2)


def failures(draw: Draw) -> Cases:
    for form in FORMS:
        with _graph(draw, "the first layer fails on the way", form) as g:
            limit = g.input(fed(TRIPS, []))
            watch = partial(_look_up, weights(g, 2, UNITS), limit)
            ys, _ = _layer(g, varying(g, TRIPS, 1, UNITS), watch=watch)
            answer = digest(_layer(g, ys)[1])
            for trip in (1, 20, TRIPS):
                g.run(answer, feeds=[(limit, trip)])
        yield g.within(1e-4, 1e-4)
