"""Branches, loops and calls, each in both of TensorFlow's forms."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from draw import Draw
from harness import (
    Case,
    Cases,
    GraphCase,
    GraphDef,
    Run,
    Tensor,
    add_node,
    constant,
    fed,
    graph,
    op,
)

v1 = tf.compat.v1
FORMS = ("frames", "functions")


@contextmanager
def _graph(draw: Draw, label: str, form: str) -> Iterator[GraphCase]:
    if form == "frames":
        v1.disable_control_flow_v2()
    try:
        with graph(draw, f"{label} with {form}") as g:
            yield g
    finally:
        v1.enable_control_flow_v2()


def _scalar(g: GraphCase, value: Any) -> Tensor:
    return g.input(constant(value) if g.draw.chance(0.3) else fed(value, []))


def branches(draw: Draw) -> Cases:
    def build(g: GraphCase, taken: bool) -> None:
        x, pred = g.input(draw.values("float32", [2, 3])), _scalar(g, taken)
        g.run(tf.cond(pred, lambda: x * 2, lambda: x - 1))
        g.run(tf.cond(pred, lambda: tf.constant("yes"), lambda: tf.constant("no")))
        g.run(tf.cond(pred, lambda: (x, tf.reshape(x, [-1])), lambda: (x, tf.reduce_sum(x))))

    for form in FORMS:
        for taken in (False, True, False, True):
            with _graph(draw, "cond", form) as g:
                build(g, taken)
            yield g.loose_shapes()


def many_ways(draw: Draw) -> Cases:
    def build(g: GraphCase, way: int) -> None:
        x = g.input(draw.values("float32", [3]))
        g.run(tf.switch_case(_scalar(g, way), [lambda: x + 1, lambda: x * x, lambda: -x]))

    for way in (-1, 0, 1, 2, 7):
        with graph(draw, "case") as g:
            build(g, way)
        yield g.loose_shapes()


def untaken_branches_do_nothing(draw: Draw) -> Cases:
    def build(g: GraphCase) -> None:
        pred = v1.placeholder(tf.bool, [])
        total = tf.Variable(0)
        g.run(total.initializer)
        bump = tf.cond(pred, lambda: tf.identity(total.assign_add(5)), lambda: tf.constant(-1))
        divide = tf.cond(pred, lambda: tf.constant(1) // tf.constant(0), lambda: tf.constant(3))
        for taken in (False, True, True, False):
            g.run(bump, feeds=[(pred, taken)])
            g.run(total.read_value())
            g.run(divide, feeds=[(pred, taken)])

    for form in FORMS:
        with _graph(draw, "effects and errors in a branch", form) as g:
            build(g)
        yield g.loose_shapes()


def bare_switches(draw: Draw) -> Cases:
    for taken in (False, True):
        with graph(draw, "Switch and Merge") as g:
            x = g.input(draw.values("float32", [2]))
            off, on = tf.raw_ops.Switch(data=x, pred=_scalar(g, taken))
            g.run(tf.raw_ops.Merge(inputs=[on + 1, off * 3]))
            g.run(on)
            g.run(off)
        yield g.loose_shapes()


def unrelated_switches(draw: Draw) -> Cases:
    for first, second in [(False, False), (False, True), (True, False), (True, True)] * 3:
        with graph(draw, "nodes that need a side of each of two Switches") as g:
            x, y = (g.input(draw.values("float32", [2])) for _ in range(2))
            xs = tf.raw_ops.Switch(data=x, pred=_scalar(g, first))
            ys = tf.raw_ops.Switch(data=y, pred=_scalar(g, second))
            ways = [xs[0] + ys[0], xs[0] - ys[1], xs[1] * ys[0], tf.maximum(xs[1], ys[1])]
            g.run(tf.raw_ops.Merge(inputs=ways))
            g.run(ways[1] + xs[0])
        yield g.loose_shapes()


def conditions_of_any_type(draw: Draw) -> Cases:
    conditions = [np.array(value, "float64") for value in (0, -0.0, 1e-300, np.nan)]
    conditions += [np.array(value, object) for value in (b"", b"0", [b""])]
    conditions += [np.zeros(shape, "int32") for shape in ([], [0], [1], [2, 0], [2, 2])]
    for condition in conditions:
        with graph(draw, f"If on {condition!r}") as g:
            yes = tf.function(lambda: tf.constant(1)).get_concrete_function()
            no = tf.function(lambda: tf.constant(0)).get_concrete_function()
            branching = {"then_branch": yes, "else_branch": no, "input": [], "Tout": [tf.int32]}
            g.run(tf.raw_ops.If(cond=g.input(condition), **branching))
        yield g.loose_shapes()


def loops(draw: Draw) -> Cases:
    def build(g: GraphCase, trips: int) -> None:
        count, x = _scalar(g, trips), g.input(fed(draw.values("float32", [2, 2]), [2, 2]))
        weights = tf.constant(draw.values("float32", [2, 2], -1, 1))

        def repeat(body: Callable[..., Any], *start: Any, shapes: Any = None) -> Any:
            return tf.while_loop(
                lambda i, *_: i < count,
                lambda i, *rest: (i + 1, *body(i, *rest)),
                (0, *start),
                shape_invariants=shapes and (tf.TensorShape([]), *shapes),
            )

        g.run(repeat(lambda i, h: [tf.tanh(h @ weights + x)], x))
        g.run(repeat(lambda i, a, b: [b, a], x, -x))
        g.run(repeat(lambda i, a, b: [b, a + b], 0, 1)[1])
        g.run(repeat(lambda i, same, total: [same, total + same], x, x))
        growing = [tf.TensorShape([None, 2])]
        g.run(repeat(lambda i, rows: [tf.concat([rows, rows[-1:] + 1], 0)], x, shapes=growing))
        g.run(repeat(lambda i, h: [tf.cond(i % 2 > 0, lambda: h * 2, lambda: h + 1)], x))
        g.run(repeat(lambda i, h: [repeat(lambda j, k: [k + tf.cast(i * j, k.dtype)], h)[1]], x))
        g.run(tf.cond(count > 2, lambda: repeat(lambda i, h: [h + x], x)[1], lambda: x))
        g.run(repeat(lambda i, h: [h - 1], repeat(lambda i, h: [h * 2], x)[1]))

    for form in FORMS:
        for trips in (0, 1, 4):
            with _graph(draw, f"{trips} trips", form) as g:
                build(g, trips)
            yield g.loose_shapes()


def loop_on_shapes(draw: Draw) -> Cases:
    """The condition is constant for the first trip's shapes only."""
    for form in FORMS:
        with _graph(draw, "doubling", form) as g:
            g.run(
                tf.while_loop(
                    lambda x: tf.shape(x)[0] < 9,
                    lambda x: [tf.concat([x, x * 2], 0)],
                    [g.input(fed(draw.values("float32", [2]), [2]))],
                    shape_invariants=[tf.TensorShape([None])],
                )
            )
        yield g.loose_shapes()


def loop_on_a_variable(draw: Draw) -> Cases:
    def build(g: GraphCase) -> None:
        total = tf.Variable(1)

        def body(trips: Tensor) -> list[Tensor]:
            with tf.control_dependencies([total.assign_add(total.read_value())]):
                return [trips + 1]

        def keep_going(trips: Tensor) -> Tensor:
            with tf.control_dependencies([trips]):
                return total.read_value() < 100

        g.run(total.initializer)
        g.run(total.read_value())
        g.run(tf.while_loop(keep_going, body, [0], parallel_iterations=1))
        g.run(total.read_value())

    for form in FORMS:
        with _graph(draw, "a loop that writes its condition", form) as g:
            build(g)
        yield g.loose_shapes()


def calls(draw: Draw) -> Cases:
    def scale(x: Tensor, by: Tensor) -> tuple[Tensor, Tensor]:
        return x * by, by

    inner = tf.function(scale, autograph=False)
    outer = tf.function(lambda x: inner(inner(x, 2.0)[0], x), autograph=False)
    for _ in range(4):
        with graph(draw, "nested calls") as g:
            x = g.input(draw.tensor("float32"))
            g.run(outer(x), outer(outer(x)[0]))
        yield g.loose_shapes()


def identities(draw: Draw) -> Cases:
    kinds = ("Identity", "Snapshot", "StopGradient", "PreventGradient", "DebugGradientIdentity")
    for kind in (*kinds, "GuaranteeConst"):
        yield op(kind, draw.tensor("float32"))
    yield op("IdentityN", [draw.tensor("int32"), draw.tensor("string")])
    yield op("HostConst", dtype=tf.int32, value=tf.make_tensor_proto([1, 2]))


def placeholders(draw: Draw) -> Cases:
    with graph(draw, "placeholders") as g:
        default = v1.placeholder_with_default([1, 2], [None])
        plain = v1.placeholder(tf.int32, [])
        total = default + plain
        g.run(total, feeds=[(plain, 3)])
        g.run(total, tf.no_op(), feeds=[(plain, 3), (default, [7])])
        g.run(total)
    yield g


class _OldPlaceholder(Case):
    """Python can no longer build a PlaceholderV2."""

    def build(self, draw: Draw) -> GraphDef:
        graph_def = v1.GraphDef()
        graph_def.versions.producer = 22
        add_node(graph_def, "x", "PlaceholderV2", {"dtype": tf.int32, "shape": tf.TensorShape([2])})
        add_node(graph_def, "y", "Neg", {"T": tf.int32}).input.append("x")
        self.runs = [Run({"x:0": draw.values("int32", [2])}, ["y:0"], []), Run({}, ["y:0"], [])]
        return graph_def


def old_placeholder(draw: Draw) -> Cases:
    yield _OldPlaceholder("PlaceholderV2")


def stateful_calls(draw: Draw) -> Cases:
    with graph(draw, "functions that write a variable") as g:
        total = tf.Variable(1)
        way = v1.placeholder(tf.int32, [])
        bump = tf.function(lambda by: total.assign_add(by), autograph=False)
        chosen = tf.switch_case(way, [lambda: bump(2), lambda: bump(30)])
        g.run(total.initializer)
        for index in (0, 1, 5):
            g.run(chosen, feeds=[(way, index)])
    yield g.loose_shapes()


def many_way_switch(draw: Draw) -> Cases:
    for way in (0, 2, 9):
        with graph(draw, "_SwitchN") as g:
            inputs = [g.input(draw.values("float32", [2])), _scalar(g, way)]
            count = {
                "num_outs": v1.AttrValue(i=3),
                "T": v1.AttrValue(type=tf.float32.as_datatype_enum),
            }
            ways = g.graph.create_op("_SwitchN", inputs, name="switch", attrs=count).outputs
            g.run(tf.raw_ops.Merge(inputs=[x + i for i, x in enumerate(ways)]))
        yield g.loose_shapes()


def references(draw: Draw) -> Cases:
    """A reference variable passes through a branch and around a loop."""
    raw = tf.raw_ops

    with graph(draw, "references") as g:
        total = raw.Variable(shape=[], dtype=tf.int32)
        g.run(raw.Assign(ref=total, value=1).op)
        pred = v1.placeholder(tf.bool, [])
        off, on = raw.RefSwitch(data=raw.RefIdentity(input=total), pred=pred)
        written = [raw.AssignAdd(ref=off, value=2), raw.AssignSub(ref=on, value=1)]
        for taken in (False, True):
            g.run(raw.RefMerge(inputs=written), feeds=[(pred, taken)])
        with tf.control_dependencies([tf.identity(on)]):
            trigger = raw.ControlTrigger()
        g.run(trigger, feeds=[(pred, False)])

        def enter(value: int) -> Tensor:
            return raw.Enter(data=value, frame_name="loop", is_constant=True)

        entered = raw.RefEnter(data=total, frame_name="loop")
        carried = raw.RefMerge(inputs=[entered, entered])[0]
        done, going = raw.RefSwitch(data=carried, pred=raw.LoopCond(input=carried < enter(20)))
        again = raw.RefNextIteration(data=raw.AssignAdd(ref=going, value=enter(7)))
        carried.op._update_input(1, again)
        g.run(raw.RefExit(data=done))
    yield g.loose_shapes()


def _random_step(g: GraphCase, pool: list[Tensor], count: Tensor, depth: int) -> Tensor:
    draw = g.draw
    a, b = draw.choice(pool), draw.choice(pool)

    def block(*extra: Tensor) -> Tensor:
        inner = [*pool[-3:], *extra]
        for _ in range(draw.integer(0, 3)):
            inner.append(_random_step(g, inner, count, depth + 1))
        return inner[-1]

    def loop() -> Tensor:
        return tf.while_loop(
            lambda i, p, q: i < count, lambda i, p, q: (i + 1, q, block(q, p)), (0, a, b)
        )[draw.integer(1, 2)]

    steps: list[Callable[[], Tensor]] = [
        lambda: (a + b) / 2,
        lambda: tf.tanh(a - b),
        lambda: tf.nn.relu(a) * 0.75,
        lambda: tf.transpose(a),
        lambda: tf.reshape(tf.reshape(a, [-1]) * 0.5, tf.shape(b)),
        lambda: tf.sigmoid(a @ draw.values("float32", [3, 3], -1, 1) + np.float32(0.25) + b),
        lambda: a - tf.reduce_mean(b, 0),
    ]
    nested: list[Callable[[], Tensor]] = [
        loop,
        lambda: tf.cond(count > draw.integer(0, 3), block, block),
    ]
    return tf.ensure_shape(draw.choice(steps + nested * (2 - depth))(), [3, 3])


def random_programs(draw: Draw) -> Cases:
    """Values that are shared, viewed, overwritten in place and carried, all in one arena."""
    for form in FORMS * 8:
        with _graph(draw, "a random program", form) as g:
            count = _scalar(g, draw.integer(0, 3))
            pool = [g.input(fed(draw.values("float32", [3, 3]), [3, 3])) for _ in range(2)]
            for _ in range(10):
                pool.append(_random_step(g, pool, count, 0))
            wanted = [pool[-1], *draw.sample(pool, 3)]
            g.run(wanted)
            g.run(wanted)
        yield g.within(1e-4).loose_shapes()


def gradients_of_loops(draw: Draw) -> Cases:
    """The old form has stacks, and control edges out of dead branches."""
    for trips in (0, 3):
        with _graph(draw, "a loop's gradient", "frames") as g:
            count, x = (
                g.input(fed(trips, [])),
                g.input(fed(draw.values("float32", [2], -1, 1), [2])),
            )

            def body(i: Tensor, h: Tensor, x: Tensor = x) -> tuple[Tensor, Tensor]:
                inner = tf.while_loop(lambda j, k: j < i, lambda j, k: (j + 1, k * x), (0, h))[1]
                return i + 1, tf.cond(i % 2 > 0, lambda: inner * h, lambda: inner + x)

            y = tf.while_loop(lambda i, h, count=count: i < count, body, (0, x))[1]
            g.run(y, tf.gradients(y, x))
        yield g.within(1e-4).loose_shapes()


def _reference_variable(g: GraphCase, value: Any) -> Any:
    variable = v1.Variable(value, use_resource=False)
    g.run(variable.initializer)
    return variable


def reads_of_references(draw: Draw) -> Cases:
    """A reference variable's one `read` node shows each consumer the writes that came before."""
    with _graph(draw, "reads after writes", "frames") as g:
        total, pred = _reference_variable(g, [1.0, 2.0]), g.input(fed(True, []))
        before = total * 10
        with tf.control_dependencies([total.assign(before + total)]):
            g.run(before, total * 10)
            g.run(tf.identity(total))
            g.run(tf.cond(pred, lambda: total + 1, lambda: total - 1))
        copy = tf.raw_ops.Snapshot(input=total)
        with tf.control_dependencies([total.assign_add(copy)]):
            g.run(copy + 0, total + 0)

        def body(i: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
            with tf.control_dependencies([seen]):
                write = total.assign_add([1.0, 1.0])
            with tf.control_dependencies([write]):
                return i + 1, seen + total

        g.run(tf.while_loop(lambda i, _: i < 3, body, (0, tf.zeros(2)), parallel_iterations=1))
    yield g.loose_shapes()


def reads_that_nothing_orders(draw: Draw) -> Cases:
    """A streaming model reads its state at once, and has a computation to do before it writes."""
    for use_resource in (False, True):
        for in_loop in (False, True):
            with _graph(draw, "a delay line", "frames") as g:
                state = v1.Variable([1.0, 2.0], use_resource=use_resource)
                g.run(state.initializer)

                def delay(x: Tensor, state: Any = state) -> Tensor:
                    previous = x - state
                    with tf.control_dependencies([state.assign(tf.tanh(tf.abs(-tf.square(x))))]):
                        return tf.identity(previous)

                y = g.input(fed(draw.values("float32", [2]), [2]))
                if in_loop:
                    y = tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, delay(x)), (0, y))[1]
                else:
                    y = delay(y)
                g.run(y)
                g.run(y)
            yield g.within(1e-4).loose_shapes()


def training_steps(draw: Draw) -> Cases:
    for use_resource in (False, True):
        with graph(draw, "gradient descent") as g:
            a, b = (
                v1.Variable(draw.values("float32", [2, 2], -1, 1), use_resource=use_resource)
                for _ in range(2)
            )
            x = g.input(fed(draw.values("float32", [3, 2], -1, 1), [3, 2]))
            loss = tf.reduce_sum(tf.square(x @ a @ b)) + tf.reduce_sum(a * a) * tf.reduce_sum(b * b)
            slopes = tf.gradients(loss, [a, b])
            updates = [w.assign_sub(slope / 8) for w, slope in zip((a, b), slopes, strict=True)]
            with tf.control_dependencies(updates):
                step = tf.identity(loss)
            g.run(a.initializer, b.initializer)
            for _ in range(3):
                g.run(step)
        yield g.within(1e-4).loose_shapes()


def namesakes_in_branches(draw: Draw) -> Cases:
    """Nodes of one name in two branches each have their own state."""

    def numbers(seed: int) -> Callable[[], Tensor]:
        return lambda: tf.raw_ops.RandomUniform(shape=[3], dtype=tf.float32, seed=seed, name="n")

    with graph(draw, "seeded numbers in branches") as g:
        way = v1.placeholder(tf.int32, [])
        chosen = tf.switch_case(way, [numbers(1), numbers(2)])
        for index in (0, 1, 0):
            g.run(chosen, feeds=[(way, index)])
    yield g.loose_shapes()


def feeds_of_any_tensor(draw: Draw) -> Cases:
    with _graph(draw, "feeds", "frames") as g:
        variable, two = _reference_variable(g, [1, 2]), tf.constant([2, 2])
        left, right = tf.split(tf.concat([variable * two, two], 0), 2)
        end = tf.while_loop(lambda x: x[0] < 50, lambda x: [x + left], [right])
        total = tf.nest.flatten(end)[0] + left - right
        for port in (
            two,
            left,
            right,
            variable.value(),
            variable.op.outputs[0],
            total.op.inputs[0],
        ):
            g.run(total, left, right, feeds=[(port, [3, 4])])
            g.run(total)
    yield g.loose_shapes()


def faulty_loops(draw: Draw) -> Cases:
    """In each, the first run is sound and the rest are not."""
    for form in FORMS:
        with _graph(draw, "a loop whose body fails", form) as g:
            count, table = v1.placeholder(tf.int32, []), v1.placeholder(tf.float32)
            _, total = tf.while_loop(
                lambda i, _, count=count: i < count,
                lambda i, total, table=table: (i + 1, total + tf.gather(table, i)),
                (0, tf.zeros([2])),
                shape_invariants=(tf.TensorShape([]), tf.TensorShape(None)),
            )
            for steps, shape in ((3, [3, 2]), (4, [3, 2]), (1, [3, 3]), (1, [])):
                g.run(total, feeds=[(count, steps), (table, draw.values("float32", shape))])
        yield g

    for name in ("While", "StatelessWhile"):
        with graph(draw, f"{name} whose functions fail") as g:
            spec = tf.TensorSpec(None, tf.int32)
            condition, body = (
                tf.function(function, autograph=False).get_concrete_function(spec)
                for function in (lambda x: 8 // tf.reduce_max(x) > 0, lambda x: x + [1, 1])
            )
            start = v1.placeholder(tf.int32)
            end = getattr(tf.raw_ops, name)(input=[start], cond=condition, body=body)
            for value in ([1, 2], [0, 0], [1, 2, 3]):
                g.run(end, feeds=[(start, value)])
        yield g
