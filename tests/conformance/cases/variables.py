"""Variables of both kinds, and the ops that read and change them."""

from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from draw import ALL_TYPES, FLOATS, INDEX_TYPES, NUMBERS, Array, Draw
from harness import Cases, GraphCase, fed, graph

raw = tf.raw_ops
ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
SCATTER_TYPES = ("float32", "float64", "int32", "int64")


class _Variable:
    """A resource or a reference, behind one interface."""

    def __init__(self, is_resource: bool, dtype: Any, shape: Any, name: str = "v") -> None:
        self.is_resource, self.dtype = is_resource, tf.as_dtype(dtype)
        make = raw.VarHandleOp if is_resource else raw.VariableV2
        self.handle = make(dtype=self.dtype, shape=shape, shared_name=name)

    def assign(self, value: Any, validate: bool = False) -> Any:
        if self.is_resource:
            return raw.AssignVariableOp(resource=self.handle, value=value, validate_shape=validate)
        return raw.Assign(ref=self.handle, value=value, validate_shape=validate).op

    def read(self) -> Any:
        if self.is_resource:
            return raw.ReadVariableOp(resource=self.handle, dtype=self.dtype)
        return tf.identity(self.handle)

    def is_initialized(self) -> Any:
        if self.is_resource:
            return raw.VarIsInitializedOp(resource=self.handle)
        return raw.IsVariableInitialized(ref=self.handle)

    def apply(self, resource_op: str, reference_op: str, **arguments: Any) -> Any:
        if not self.is_resource:
            return getattr(raw, reference_op)(ref=self.handle, **arguments)
        first = "ref" if "Nd" in resource_op or "Slice" in resource_op else "resource"
        return getattr(raw, resource_op)(**{first: self.handle}, **arguments)


def _holding(g: GraphCase, is_resource: bool, value: Array) -> _Variable:
    variable = _Variable(is_resource, value.dtype, value.shape)
    g.run(variable.assign(tf.constant(value)))
    return variable


def assignments(draw: Draw) -> Cases:
    for dtype in ALL_TYPES:
        for is_resource in (False, True):
            with graph(draw, f"assign {dtype}, resource={is_resource}") as g:
                value = draw.tensor(dtype)
                variable = _Variable(is_resource, dtype, value.shape)
                read, initialized = variable.read(), variable.is_initialized()
                g.run(initialized)
                g.run(read)
                for each in (value, draw.values(dtype, value.shape)):
                    g.run(variable.assign(g.input(each), draw.chance()))
                    g.run(read, initialized)
            yield g


def changes_of_shape(draw: Draw) -> Cases:
    for is_resource in (False, True):
        for validate in (False, True):
            with graph(draw, f"reshape, resource={is_resource}, validate={validate}") as g:
                variable = _Variable(is_resource, "float32", None if is_resource else [2])
                value = tf.compat.v1.placeholder("float32")
                assign = variable.assign(value, validate)
                for length in (3, 2, 3, 2):
                    g.run(assign, feeds=[(value, draw.values("float32", [length]))])
                g.run(variable.read())
            yield g


def arithmetic(draw: Draw) -> Cases:
    for dtype in NUMBERS:
        for name in ("AssignAdd", "AssignSub"):
            with graph(draw, f"{name} {dtype}") as g:
                value = draw.tensor(dtype)
                variable = _holding(g, draw.chance(), value)
                operand = g.input(draw.values(dtype, value.shape))
                change, read = (
                    variable.apply(f"{name}VariableOp", name, value=operand),
                    variable.read(),
                )
                for wanted in (read, change, change, read):
                    g.run(wanted)
            yield g


def misuse(draw: Draw) -> Cases:
    for is_resource in (False, True):
        with graph(draw, f"updates that fail, resource={is_resource}") as g:
            variable = _Variable(is_resource, "float32", [2])
            value, index = tf.compat.v1.placeholder("float32"), tf.compat.v1.placeholder("int32")
            add = variable.apply("AssignAddVariableOp", "AssignAdd", value=value)
            put = variable.apply(
                "ResourceScatterUpdate", "ScatterUpdate", indices=index, updates=value
            )
            g.run(add, feeds=[(value, [1, 2])])
            g.run(put, feeds=[(value, [1]), (index, [0])])
            g.run(variable.assign([1.0, 2.0]))
            g.run(add, feeds=[(value, [1, 2, 3])])
            g.run(add, feeds=[(value, 1)])
            for indices, updates in (([2], [1]), ([-1], [1]), ([0], [1, 2]), ([], [])):
                g.run(put, feeds=[(value, updates), (index, indices)])
            g.run(variable.read())
        yield g


def handles(draw: Draw) -> Cases:
    with graph(draw, "a resource's life") as g:
        variable = _Variable(True, "int32", [None, 2])
        handle, read = variable.handle, variable.read()
        shape = raw.VariableShape(input=handle, out_type=draw.choice(INDEX_TYPES))
        gather = raw.ResourceGather(resource=handle, indices=[0], dtype="int32")
        strict = raw.DestroyResourceOp(resource=handle, ignore_lookup_error=False)
        lenient, no_copy = (
            raw.DestroyResourceOp(resource=handle),
            raw.DisableCopyOnRead(resource=handle),
        )
        for wanted in (shape, gather, strict, lenient, no_copy):
            g.run(wanted)
        g.run(variable.assign([[1, 2]]))
        for wanted in (shape, gather, no_copy, read, strict, read, variable.is_initialized()):
            g.run(wanted)
    yield g

    with graph(draw, "names and containers") as g:
        g.run(_Variable(True, "int32", []).assign(7))
        for container, name in (("", "v"), ("other", "v"), ("", "w")):
            handle = raw.VarHandleOp(dtype="int32", shape=[], container=container, shared_name=name)
            g.run(raw.VarIsInitializedOp(resource=handle))
        wrong = raw.VarHandleOp(dtype="float32", shape=[], shared_name="v")
        g.run(raw.ReadVariableOp(resource=wrong, dtype="float32"))
        g.run(raw.AssignVariableOp(resource=wrong, value=1.0))
    yield g

    with graph(draw, "an anonymous variable is new in each run") as g:
        handle = raw.VarHandleOp(dtype="int32", shape=[], shared_name=ANONYMOUS)
        before = raw.VarIsInitializedOp(resource=handle)
        with tf.control_dependencies([before]):
            assign = raw.AssignVariableOp(resource=handle, value=3)
        with tf.control_dependencies([assign]):
            after = raw.ReadVariableOp(resource=handle, dtype="int32")
        g.run(before, after)
        g.run(before, after)
    yield g


def temporaries(draw: Draw) -> Cases:
    for dtype in ("float32", "int64", "float16"):
        with graph(draw, f"a sum in a temporary variable of {dtype}") as g:
            first = draw.tensor(dtype)
            total = raw.TemporaryVariable(shape=first.shape, dtype=dtype, var_name="total")
            total = raw.Assign(ref=total, value=g.input(first))
            total = raw.AssignAdd(ref=total, value=g.input(draw.values(dtype, first.shape)))
            result = raw.DestroyTemporaryVariable(ref=total, var_name="total")
            g.run(result)
            g.run(result)
        yield g

    with graph(draw, "a temporary variable of no definite shape") as g:
        vague = raw.TemporaryVariable(shape=[None], dtype="float32", var_name="vague")
        g.run(raw.DestroyTemporaryVariable(ref=vague, var_name="vague"))
    yield g


def counters(draw: Draw) -> Cases:
    for dtype in INDEX_TYPES:
        for is_resource in (False, True):
            with graph(draw, f"count in {dtype}, resource={is_resource}") as g:
                variable = _holding(g, is_resource, np.array(1, dtype))
                typed = {"T": dtype} if is_resource else {}
                count = variable.apply("ResourceCountUpTo", "CountUpTo", limit=3, **typed)
                for wanted in (count, count, count, variable.read()):
                    g.run(wanted)
            yield g


def gathers(draw: Draw) -> Cases:
    for dtype in ("float32", "int64", "string", "bool", "float16"):
        for batch_dims in (0, 1):
            with graph(draw, f"gather {dtype}, batch_dims={batch_dims}") as g:
                shape = draw.shape(batch_dims + 1, 3, empty=0)
                handle = _holding(g, True, draw.values(dtype, shape)).handle
                picks = shape[:batch_dims] + draw.shape(0, 2)
                indices = draw.values(draw.choice(INDEX_TYPES), picks, 0, shape[batch_dims] - 1)
                points = _points(draw, shape, [3], draw.integer(1, len(shape)))
                g.run(
                    raw.ResourceGather(
                        resource=handle,
                        indices=g.input(indices),
                        dtype=dtype,
                        batch_dims=batch_dims,
                    ),
                    raw.ResourceGatherNd(resource=handle, indices=g.input(points), dtype=dtype),
                )
                if batch_dims == 0:
                    g.run(raw.ResourceGather(resource=handle, indices=shape[:1], dtype=dtype))
            yield g


def _points(draw: Draw, shape: list[int], batch: list[int], depth: int) -> Array:
    dtype = draw.choice(INDEX_TYPES)
    return np.stack([draw.values(dtype, batch, 0, size - 1) for size in shape[:depth]], -1)


def scatters(draw: Draw) -> Cases:
    rows = ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max")
    for kind in (*rows, "NdUpdate", "NdAdd", "NdSub", "NdMin", "NdMax"):
        for is_resource in (False, True):
            dtype = draw.choice((*SCATTER_TYPES, "string") if "Update" in kind else SCATTER_TYPES)
            with graph(draw, f"Scatter{kind} {dtype}, resource={is_resource}") as g:
                shape, batch = draw.shape(1, 3, empty=0), draw.shape(1, 2, empty=0)
                variable = _holding(g, is_resource, draw.values(dtype, shape))
                depth = 1 if kind in rows else draw.integer(1, len(shape))
                points = _points(draw, shape, batch, depth)
                is_scalar = kind in rows and draw.chance(0.3)
                updates = draw.values(dtype, [] if is_scalar else batch + shape[depth:], 1, 4)
                change = variable.apply(
                    f"ResourceScatter{kind}",
                    f"Scatter{kind}",
                    indices=g.input(points[..., 0] if kind in rows else points),
                    updates=g.input(fed(updates, None)),
                )
                g.run(change if is_resource else tf.identity(change))
                g.run(variable.read())
            yield g


def bad_scatters(draw: Draw) -> Cases:
    """Nothing is read afterwards: TensorFlow writes the rows before a bad one, and tfd none."""
    rows = (([3], [1, 2]), ([-1], [1, 2]), ([0], [2, 2]), ([0, 1], [2]))
    points = (([[3]], [1, 2]), ([[0, -1]], [1]), ([[0, 0, 0]], [1]), ([[0], [1]], [1, 2]))
    for kind in ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max"):
        for form, faults in (("", rows), ("Nd", () if kind in ("Mul", "Div") else points)):
            for is_resource in (False, True) if faults else ():
                name = f"Scatter{form}{kind}"
                with graph(draw, f"{name} that fails, resource={is_resource}") as g:
                    variable = _holding(g, is_resource, draw.values("float32", [3, 2]))
                    at, new = (tf.compat.v1.placeholder(dtype) for dtype in ("int32", "float32"))
                    change = variable.apply(f"Resource{name}", name, indices=at, updates=new)
                    for indices, shape in faults:
                        g.run(change, feeds=[(at, indices), (new, np.ones(shape, "float32"))])
                yield g


# The inputs of each optimiser. Capitals mark variables, and `g` is the gradient.
OPTIMIZERS = {
    "GradientDescent": "Vsg",
    "Momentum": "VVsgs",
    "KerasMomentum": "VVsgs",
    "Adagrad": "VVsg",
    "AdagradV2": "VVssg",
    "RMSProp": "VVVssssg",
    "Adam": "VVVssssssg",
    "Adadelta": "VVVsssg",
}


def _step(name: str, inputs: list[Any], flag: bool) -> Any:
    signature = op_def_registry.get(name)
    flags = {a.name: flag for a in signature.attr if a.name in ("use_nesterov", "update_slots")}
    keys = (argument.name for argument in signature.input_arg)
    return getattr(raw, name)(**dict(zip(keys, inputs, strict=True)), **flags)


def _optimizer_case(draw: Draw, name: str, roles: str, dtype: str, flag: bool) -> GraphCase:
    with graph(draw, f"{name} {dtype}, flag={flag}") as g:
        shape = [300] if draw.chance(0.1) else draw.shape(0, 2)
        variables = [
            _Variable(name.startswith("Resource"), dtype, shape, f"v{i}")
            for i in range(roles.count("V"))
        ]
        gradient = tf.compat.v1.placeholder(dtype)
        inputs = [variable.handle for variable in variables] + [
            gradient if role == "g" else g.input(draw.values(dtype, [], 0.1, 0.7))
            for role in roles.lstrip("V")
        ]
        step = _step(name, inputs, flag)
        target = step if isinstance(step, tf.Operation) else step.op
        g.run(target, feeds=[(gradient, draw.values(dtype, shape))])
        starts = [(4.0, 8.0)] * len(variables)
        slopes = (-1.0, 1.0)
        # TensorFlow rounds each intermediate, which in 16 bits is all that is left of a difference
        # near zero. These signs make every step add magnitudes.
        if "16" in dtype and "Keras" in name:
            slopes = (-1.0, 0.0)
        elif "16" in dtype:
            starts[0], slopes = (-8.0, -4.0), (0.0, 1.0)
        values = [tf.constant(draw.values(dtype, shape, *start)) for start in starts]
        g.run([v.assign(value) for v, value in zip(variables, values, strict=True)])
        for each in (shape, [*shape, 2], shape):
            g.run(target, feeds=[(gradient, draw.values(dtype, each, *slopes))])
        g.run([variable.read() for variable in variables])
    return g


def optimizers(draw: Draw) -> Cases:
    for kind, roles in OPTIMIZERS.items():
        for name in filter(op_def_registry.get, (f"Apply{kind}", f"ResourceApply{kind}")):
            for dtype, flag in (("float32", False), ("float64", True), (draw.choice(FLOATS), True)):
                yield _optimizer_case(draw, name, roles, dtype, flag)


def slices(draw: Draw) -> Cases:
    for is_resource in (False, True):
        with graph(draw, f"assign a slice, resource={is_resource}") as g:
            variable = _holding(g, is_resource, draw.values("float32", [4, 3]))
            for shape in ([2, 2], [2], [3]):
                g.run(
                    variable.apply(
                        "ResourceStridedSliceAssign",
                        "StridedSliceAssign",
                        begin=[3, 1],
                        end=[0, 3],
                        strides=[-2, 1],
                        value=tf.constant(draw.values("float32", shape)),
                    )
                )
                g.run(variable.read())
        yield g
