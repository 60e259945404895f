"""Loops whose lists the planner removes and whose work it moves, and near misses."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from bulk import digest, varying, weights
from cases.control_flow import FORMS, _graph
from draw import Draw
from harness import Cases, GraphCase, Tensor, fed

Step = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]


def _cell(g: GraphCase, depth: int, units: int) -> Step:
    """A function from an input and two states to the next two."""
    w, u = weights(g, depth, 4 * units) / 2, weights(g, units, 4 * units) / units
    bias, joined, flipped = weights(g, 4 * units), tf.concat([w, u], 0), tf.transpose(w)
    gain = varying(g, units)

    def gates(z: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        i, f, fresh, o = tf.split(z, 4, 1)
        c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(fresh)
        return tf.sigmoid(o) * tf.tanh(c), c

    def gated_unit(x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        of_x, of_h = tf.nn.bias_add(x @ w, bias), h @ u
        keep = tf.sigmoid(of_x[:, :units] + of_h[:, :units])
        mixed = keep * h + (1 - keep) * tf.tanh(of_x[:, -units:] * of_h[:, -units:])
        return tf.where(x[:, :1] > -0.5, mixed, h), c

    cells: list[Step] = [
        lambda x, h, c: gates(tf.nn.bias_add(x @ w + h @ u, bias), c),
        lambda x, h, c: gates(tf.concat([x, h], 1) @ joined + bias, c),
        lambda x, h, c: gates(tf.matmul(tf.tanh(x) * 2, flipped, transpose_b=True) + h @ u, c),
        lambda x, h, c: gates(x @ w + (h * tf.tanh(gain)) @ u, c),
        lambda x, h, c: (gates(x @ w + c @ u, c)[0], h),  # a state is handed on
        lambda x, h, c: (gates(x @ w + c @ u, c)[0], tf.reshape(tf.reshape(h, [-1]), h.shape)),
        gated_unit,
    ]
    return g.draw.choice(cells)


def _layer(g: GraphCase, xs: Tensor, state: Tensor, trips: Tensor | int) -> list[Tensor]:
    """The outputs of every step, and the last states."""
    count, (batch, units) = xs.shape[0], state.shape
    cell = _cell(g, xs.shape[2], units)
    inputs = tf.TensorArray(tf.float32, count).unstack(xs)
    outputs = tf.TensorArray(tf.float32, count, element_shape=g.draw.choice([state.shape, None]))
    goes_backward = g.draw.chance(0.2)

    def body(i: Tensor, outputs: tf.TensorArray, h: Tensor, c: Tensor) -> list[Tensor]:
        place = count - 1 - i if goes_backward else i
        h, c = cell(tf.ensure_shape(inputs.read(place), xs.shape[1:]), h, c)
        return [i + 1, outputs.write(place, h), h, c]

    _, outputs, h, c = tf.while_loop(
        lambda i, *_: i < trips,
        body,
        [0, outputs, state, tf.zeros([batch, units])],
        maximum_iterations=g.draw.choice([None, count + 1]),
    )
    return [tf.ensure_shape(outputs.stack(), [count, batch, units]), h, c]


def layers(draw: Draw) -> Cases:
    for form in FORMS * 16:
        with _graph(draw, "recurrent layers", form) as g:
            count, batch = draw.integer(1, 5), draw.choice([1, 1, 3])
            xs = varying(g, count, batch, draw.integer(1, 4))
            for _ in range(draw.integer(1, 2)):
                xs, h, c = _layer(g, xs, varying(g, batch, draw.choice([2, 16, 37])), count)
            g.run(digest(xs))
            g.run(digest(h), digest(c))
        yield g.within(1e-4, 1e-5).loose_shapes()


def fed_trips(draw: Draw) -> Cases:
    """A loop that makes no trip, stops early, or runs past the end of its input."""
    for form in FORMS * 4:
        with _graph(draw, "a fed number of trips", form) as g:
            trips = g.input(fed(3, []))
            xs, h, _ = _layer(g, varying(g, 3, 1, 2), varying(g, 1, 2), trips)
            for number in (3, 2, 0, 4, 1):
                g.run(h, feeds=[(trips, number)])
                g.run(xs, feeds=[(trips, number)])
        yield g.within(1e-4, 1e-5).loose_shapes()


def lists_that_are_seen(draw: Draw) -> Cases:
    for form in FORMS:
        with _graph(draw, "a list has another reader", form) as g:
            xs = varying(g, 4, 2)
            inputs = tf.TensorArray(tf.float32, 4, clear_after_read=False).unstack(xs)
            sums = tf.TensorArray(tf.float32, 4, element_shape=[2], clear_after_read=False)

            def body(i: Tensor, sums: tf.TensorArray, inputs: tf.TensorArray = inputs) -> Tensor:
                return i + 1, sums.write(i, sums.read(i - 1) + inputs.read(i) * inputs.read(0))

            sums = tf.while_loop(lambda i, _: i < 4, body, [1, sums.write(0, xs[0])])[1]
            g.run(sums.stack())
            g.run(sums.stack(), sums.read(2))
        yield g.loose_shapes()

    with _graph(draw, "an array's item is read twice", "frames") as g:
        once = tf.TensorArray(tf.float32, 2).unstack(varying(g, 2, 2))
        start = [0, tf.zeros([2])]
        g.run(tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, x + once.read(i // 2)), start))
    yield g.loose_shapes()


def invariants_that_fail(draw: Draw) -> Cases:
    def total(trips: Tensor | int, table: Tensor, place: Tensor) -> Tensor:
        return tf.while_loop(
            lambda i, _: i < trips, lambda i, x: (i + 1, x + tf.gather(table, place)), [0, 0.0]
        )[1]

    for form in FORMS:
        with _graph(draw, "only a trip may fail", form) as g:
            table, place, trips = varying(g, 3), g.input(fed(1, [])), g.input(fed(0, []))
            for result in (total(trips, table, place), total(0, table, place)):
                g.run(result, feeds=[(place, 7)])
            g.run(total(2, table, place))
            g.run(total(2, table, place), feeds=[(place, 7)])
        yield g.loose_shapes()


def nested_layers(draw: Draw) -> Cases:
    def twice(g: GraphCase, xs: Tensor) -> Tensor:
        state = varying(g, 1, 2)
        return tf.while_loop(
            lambda i, *_: i < 2,
            lambda i, xs, old: (i + 1, tf.scan(lambda h, x: tf.tanh(h + x), xs, state) + old, xs),
            [0, xs, xs],
        )[1:]

    for form in FORMS:
        with _graph(draw, "a layer within a loop", form) as g:
            g.run(twice(g, varying(g, 3, 1, 2)))
        yield g.within(1e-4).loose_shapes()


def stateful_layers(draw: Draw) -> Cases:
    for form in FORMS:
        with _graph(draw, "a layer keeps its state", form) as g:
            state = tf.Variable(np.zeros([1, 3], "float32"))
            xs, h, _ = _layer(g, varying(g, 2, 1, 2), state.read_value(), 2)
            update = state.assign(h)
            g.run(state.initializer)
            for _ in range(3):
                g.run(xs, update.op)
        yield g.within(1e-4, 1e-5).loose_shapes()
