"""What case files are written with. README.md describes it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_library, op_def_registry

from draw import Array, Draw

GraphDef: TypeAlias = Any
Tensor: TypeAlias = Any

# Relative tolerances. The absolute one is a tenth as much.
TOLERANCES = {
    "float32": 1e-5,
    "complex64": 1e-5,
    "float64": 1e-11,
    "complex128": 1e-11,
    "float16": 4e-3,
    "bfloat16": 3e-2,
}


@dataclass
class Input:
    """An input whose way into the graph is not left to chance."""

    value: Any
    is_constant: bool
    shape: Any = None


def constant(value: Any) -> Input:
    return Input(value, True)


def fed(value: Any, shape: Sequence[int | None] | None) -> Input:
    """`shape` is the placeholder's: None for an unknown rank, or with None for unknown sizes."""
    return Input(value, False, shape)


@dataclass
class Run:
    feeds: dict[str, Array]
    fetches: list[str]
    targets: list[str]


@dataclass
class Case:
    """A graph and the runs of one session on it."""

    label: str
    runs: list[Run] = field(default_factory=list)
    relative: float | None = None
    absolute: float | None = None
    checks_values: bool = True
    checks_precision: bool = True
    answers: Sequence[Array] = ()
    producer: int = tf.version.GRAPH_DEF_VERSION

    def build(self, draw: Draw) -> GraphDef:
        """Also completes `label` and `runs`."""
        raise NotImplementedError

    def within(self, relative: float, absolute: float | None = None) -> Self:
        """Widens the tolerance of the types whose own is tighter."""
        self.relative, self.absolute = relative, absolute
        return self

    def exact(self) -> Self:
        return self.within(0, 0)

    def any_values(self) -> Self:
        """Compares only types and shapes, as for an op that is random."""
        self.checks_values = False
        return self

    def loose_shapes(self) -> Self:
        """Static shapes must be right, but may say less than TensorFlow's."""
        self.checks_precision = False
        return self

    def written_by(self, version: int) -> Self:
        """The GraphDef version to claim, for an op that later versions refuse."""
        self.producer = version
        return self

    def gives(self, *answers: Array) -> Self:
        """The outputs of an op that has no CPU kernel in TensorFlow, worked out some other way."""
        self.answers = answers
        return self.loose_shapes()

    def tolerance(self, dtype: str) -> tuple[float, float]:
        if self.relative == 0:
            return 0, self.absolute or 0
        relative = max(TOLERANCES.get(dtype, 0), self.relative or 0)
        return relative, max(relative / 10, self.absolute or 0)


def to_array(value: Any, dtype: Any = None) -> Array:
    """NumPy values keep their type. Python's take `dtype`, else int32, float32, bool or string."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "SUO":
        return np.asarray(value)
    guess = np.array(value)
    if guess.dtype.kind in "SUO" or dtype == tf.string:
        texts = np.array(value, dtype=object)
        return np.array([tf.compat.as_bytes(t) for t in texts.flat], object).reshape(texts.shape)
    default = {"i": np.int32, "f": np.float32}.get(guess.dtype.kind)
    return np.array(value, dtype=tf.as_dtype(dtype).as_numpy_dtype if dtype else default)


def settle(draw: Draw, given: Any, dtype: Any = None) -> Input:
    """Chooses how much the graph will know of an input."""
    if isinstance(given, Input):
        return Input(to_array(given.value, dtype), given.is_constant, given.shape)
    value = to_array(given, dtype)
    partial = [None if draw.chance() else dim for dim in value.shape]
    known = [constant(value)] * 3 + [fed(value, value.shape)] * 3
    return draw.choice([*known, fed(value, partial), fed(value, partial), fed(value, None)])


def describe(given: Input) -> str:
    value = given.value
    shown = f"={value.tolist()}" if value.size <= 8 and value.dtype.kind in "iub" else ""
    way = "const" if given.is_constant else f"fed as {tf.TensorShape(given.shape)}"
    return f"{tf.as_dtype(value.dtype).name}{list(value.shape)}{shown} {way}"


def add_node(graph_def: GraphDef, name: str, kind: str, attrs: Mapping[str, Any]) -> Any:
    node = graph_def.node.add(name=name, op=kind)
    types = {attr.name: attr.type for attr in op_def_registry.get(kind).attr}
    for key, value in attrs.items():
        node.attr[key].CopyFrom(op_def_library.value_to_attr_value(value, types[key], key))
    return node


def add_source(graph_def: GraphDef, name: str, given: Input) -> dict[str, Array]:
    """Adds a constant or a placeholder, and returns what must be fed."""
    dtype = tf.as_dtype(given.value.dtype)
    if given.is_constant:
        value = tf.make_tensor_proto(given.value, dtype)
        add_node(graph_def, name, "Const", {"dtype": dtype, "value": value})
        return {}
    add_node(graph_def, name, "Placeholder", {"dtype": dtype, "shape": tf.TensorShape(given.shape)})
    return {f"{name}:0": given.value}


@dataclass
class OpCase(Case):
    """One node, written straight into a GraphDef so that nothing validates it beforehand."""

    inputs: Sequence[Any] = ()
    attrs: dict[str, Any] = field(default_factory=dict)

    def build(self, draw: Draw) -> GraphDef:
        kind, attrs = self.label, dict(self.attrs)
        signature = op_def_registry.get(kind)
        inputs: list[Input] = []
        for argument, given in zip(signature.input_arg, self.inputs, strict=True):
            inputs += settle_argument(draw, argument, given, attrs)

        graph_def = tf.compat.v1.GraphDef()
        graph_def.versions.producer = self.producer
        feeds: dict[str, Array] = {}
        for i, each in enumerate(inputs):
            feeds |= add_source(graph_def, f"in{i}", each)
        add_node(graph_def, "op", kind, attrs).input.extend(f"in{i}" for i in range(len(inputs)))

        self.runs = [Run(feeds, [], ["op"])]
        shown = [describe(each) for each in inputs] + [f"{k}={v}" for k, v in self.attrs.items()]
        self.label = f"{kind}({', '.join(shown)})"
        return graph_def


def settle_argument(draw: Draw, argument: Any, given: Any, attrs: dict[str, Any]) -> list[Input]:
    """Adds to `attrs` the types and the count that the argument implies."""
    is_list = argument.number_attr or argument.type_list_attr
    dtype = argument.type or attrs.get(argument.type_attr)
    inputs = [settle(draw, each, dtype) for each in (given if is_list else [given])]
    types = [tf.as_dtype(each.value.dtype) for each in inputs]
    if argument.number_attr:
        attrs.setdefault(argument.number_attr, len(inputs))
    if argument.type_list_attr:
        attrs.setdefault(argument.type_list_attr, types)
    if argument.type_attr and types:
        attrs.setdefault(argument.type_attr, types[0])
    return inputs


def op(kind: str, /, *inputs: Any, **attrs: Any) -> Case:
    """A case that fetches every output of one op. A list argument takes a Python list."""
    return OpCase(kind, inputs=inputs, attrs=attrs)


class GraphCase(Case):
    def __init__(self, draw: Draw, label: str) -> None:
        super().__init__(label)
        self.draw = draw
        self.graph = tf.Graph()
        self.feeds: dict[str, Array] = {}

    def input(self, value: Any) -> Tensor:
        """A constant, or a placeholder that every run feeds. It may be constant() or fed()."""
        given = settle(self.draw, value)
        self.label += f"; {describe(given)}"
        dtype = tf.as_dtype(given.value.dtype)
        if given.is_constant:
            return tf.constant(given.value, dtype)
        placeholder = tf.compat.v1.placeholder(dtype, given.shape)
        self.feeds[placeholder.name] = given.value
        return placeholder

    def run(self, *wanted: Any, feeds: Sequence[tuple[Tensor, Any]] = ()) -> None:
        """Adds a run that fetches the tensors among `wanted`, and targets the operations."""
        given = {tensor.name: to_array(value, tensor.dtype) for tensor, value in feeds}
        items = tf.nest.flatten(wanted, expand_composites=True)
        fetches = [item.name for item in items if not isinstance(item, tf.Operation)]
        targets = [item.name for item in items if isinstance(item, tf.Operation)]
        self.runs.append(Run(self.feeds | given, fetches, targets))

    def build(self, draw: Draw) -> GraphDef:
        return self.graph.as_graph_def()


@contextmanager
def graph(draw: Draw, label: str) -> Iterator[GraphCase]:
    """Inside the block, TensorFlow's Python functions add nodes to the case's graph."""
    case = GraphCase(draw, label)
    with case.graph.as_default():
        yield case


Cases: TypeAlias = Iterator[Case]
