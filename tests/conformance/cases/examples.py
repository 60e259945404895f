"""Parsing Examples and SequenceExamples."""

import math
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from draw import Array, Draw, array
from harness import Case, Cases, op

KINDS = {"string": 1, "float32": 2, "int64": 3}
NO_NAMES = array([], "string")


def _varint(value: int) -> bytes:
    value %= 1 << 64
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _field(number: int, payload: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def _feature(draw: Draw, dtype: str, count: int) -> bytes:
    """Numbers are packed or not, at random."""
    values = draw.values(dtype, [count], special=True).tolist()
    if dtype == "string":
        return _field(KINDS[dtype], b"".join(_field(1, value) for value in values))
    items = [struct.pack("<f", value) if dtype == "float32" else _varint(value) for value in values]
    if items and draw.chance():
        return _field(KINDS[dtype], _field(1, b"".join(items)))
    tag = b"\x0d" if dtype == "float32" else b"\x08"
    return _field(KINDS[dtype], b"".join(tag + item for item in items))


def _entry(key: str, value: bytes) -> bytes:
    return _field(1, _field(1, key.encode()) + _field(2, value))


@dataclass
class _Column:
    key: str
    dtype: str
    shape: list[int] | None = None  # of a dense one
    is_padded: bool = False
    is_optional: bool = True

    def feature(self, draw: Draw) -> bytes:
        rows = draw.integer(0, 3) if self.shape is None or self.is_padded else 1
        return _feature(draw, self.dtype, rows * math.prod(self.shape or []))

    def default(self, draw: Draw) -> Array:
        shape = [] if self.is_padded else self.shape or []
        return draw.values(self.dtype, shape if self.is_optional else [0])

    def declared_shape(self) -> Any:
        return tf.TensorShape([None] * self.is_padded + (self.shape or []))


class _Section:
    """Random columns of each layout, for the context or for the lists."""

    def __init__(self, draw: Draw, name: str, *, pads: bool = False, ragged: bool = False) -> None:
        def some(layout: str) -> list[_Column]:
            count = draw.integer(0, 2)
            return [_Column(f"{name}{layout}{i}", draw.choice([*KINDS])) for i in range(count)]

        self.draw = draw
        self.sparse, self.dense, self.ragged = some("s"), some("d"), some("r") if ragged else []
        for column in self.dense:
            column.shape = draw.shape(0, 2, max_dim=2, empty=0)
            column.is_padded = pads and draw.chance(0.4)
            column.is_optional = column.is_padded or draw.chance()

    def present(self) -> list[_Column]:
        columns = [*self.sparse, *self.dense, *self.ragged, _Column("unwanted", "int64")]
        chosen = [each for each in columns if not each.is_optional or self.draw.chance(0.7)]
        return self.draw.sample(chosen, len(chosen))

    def features(self) -> bytes:
        return b"".join(_entry(each.key, each.feature(self.draw)) for each in self.present())

    def lists(self) -> bytes:
        def steps(column: _Column) -> bytes:
            count = self.draw.integer(0, 3)
            return b"".join(_field(1, column.feature(self.draw)) for _ in range(count))

        return b"".join(_entry(each.key, steps(each)) for each in self.present())

    def defaults(self) -> list[Array]:
        return [each.default(self.draw) for each in self.dense]

    def key_vectors(self) -> list[Array]:
        return [_key_vector(each) for each in (self.sparse, self.dense, self.ragged)]

    def attrs(self, prefix: str = "", *, ragged: bool = False, keys: bool = False) -> Any:
        attrs: dict[str, Any] = {
            "sparse_types": _types(self.sparse),
            "dense_shapes": [each.declared_shape() for each in self.dense],
        }
        if prefix == "feature_list_":
            attrs["dense_types"] = _types(self.dense)
        if ragged:
            attrs["ragged_value_types"] = _types(self.ragged)
            attrs["ragged_split_types"] = [
                self.draw.choice([tf.int32, tf.int64]) for _ in self.ragged
            ]
        if keys:
            attrs |= {"sparse_keys": _keys(self.sparse), "dense_keys": _keys(self.dense)}
        return {prefix + name: value for name, value in attrs.items()}


def _keys(columns: list[_Column]) -> list[str]:
    return [each.key for each in columns]


def _key_vector(columns: list[_Column]) -> Array:
    return array([key.encode() for key in _keys(columns)], "string")


def _types(columns: list[_Column]) -> list[Any]:
    return [tf.as_dtype(each.dtype) for each in columns]


def _batch(examples: list[bytes], is_scalar: bool) -> Array:
    return array(examples, "string").reshape([] if is_scalar else [-1])


def examples(draw: Draw) -> Cases:
    def serialize(section: _Section, is_scalar: bool) -> Array:
        # Two examples end to end are one, in which keys may repeat.
        def one() -> bytes:
            return b"".join(_field(1, section.features()) for _ in range(draw.integer(1, 2)))

        return _batch([one() for _ in range(1 if is_scalar else draw.integer(0, 3))], is_scalar)

    for _ in range(20):
        is_scalar = draw.chance(0.25)
        s = _Section(draw, "", pads=True, ragged=not is_scalar)
        inputs = serialize(s, is_scalar), NO_NAMES, *s.key_vectors(), s.defaults()
        yield op("ParseExampleV2", *inputs, num_sparse=len(s.sparse), **s.attrs(ragged=True))
    for _ in range(8):
        s = _Section(draw, "", pads=True)
        keys = _keys(s.sparse), _keys(s.dense)
        yield op("ParseExample", serialize(s, False), NO_NAMES, *keys, s.defaults(), **s.attrs())
        attrs = s.attrs(keys=True) | {"num_sparse": len(s.sparse)}
        yield op("ParseSingleExample", serialize(s, True), s.defaults(), **attrs)


def sequences(draw: Draw) -> Cases:
    def serialize(is_scalar: bool) -> Array:
        count = 1 if is_scalar else draw.integer(1, 3)
        batch = [_field(1, context.features()) + _field(2, lists.lists()) for _ in range(count)]
        return _batch(batch, is_scalar)

    def attrs(**options: bool) -> dict[str, Any]:
        counts = {
            "Ncontext_sparse": len(context.sparse),
            "Nfeature_list_sparse": len(lists.sparse),
            "Nfeature_list_dense": len(lists.dense),
        }
        return {
            **counts,
            **context.attrs("context_", **options),
            **lists.attrs("feature_list_", **options),
        }

    for _ in range(10):
        is_scalar = draw.chance(0.3)
        context, lists = (_Section(draw, name, ragged=not is_scalar) for name in "cl")
        flags = np.array([each.is_optional for each in lists.dense], bool)
        keys = *context.key_vectors(), *lists.key_vectors()
        inputs = serialize(is_scalar), NO_NAMES, *keys, flags, context.defaults()
        yield op("ParseSequenceExampleV2", *inputs, **attrs(ragged=True))

        optional = [each for each in lists.dense if each.is_optional]
        yield op(
            "ParseSequenceExample",
            *(serialize(False), NO_NAMES, context.defaults()),
            feature_list_dense_missing_assumed_empty=_keys(optional),
            Ncontext_dense=len(context.dense),
            **attrs(keys=True),
        )
        scalars = map(_keys, (context.sparse, context.dense, lists.sparse, lists.dense))
        inputs = serialize(True), _key_vector(optional), *scalars, context.defaults(), ""
        yield op("ParseSingleSequenceExample", *inputs, **attrs())


def _parse_dense(example: bytes, shape: Any, default: Any, names: Array = NO_NAMES) -> Case:
    return op(
        "ParseExampleV2",
        *(_batch([example], False), names, NO_NAMES, ["x"], NO_NAMES, [np.int64(default)]),
        dense_shapes=[tf.TensorShape(shape)],
        num_sparse=0,
        sparse_types=[],
        ragged_value_types=[],
        ragged_split_types=[],
    )


def faults(draw: Draw) -> Cases:
    def holding(*features: bytes) -> bytes:
        return _field(1, b"".join(_entry("x", feature) for feature in features))

    pair = _field(KINDS["int64"], _field(1, b"\1\2"))  # ASCII, as TensorFlow's errors quote it
    for example in (
        b"",
        holding(b""),
        holding(pair, b""),
        holding(_feature(draw, "float32", 2), pair),
        holding(pair, _feature(draw, "string", 2)),
        holding(_feature(draw, "int64", 0)),
        holding(_feature(draw, "int64", 3)),
        holding(_field(4, b"")),
        holding(_field(3, _field(1, b"\x01\x80"))),
        holding(pair)[:-1],
        _field(7, b"unknown") + holding(pair),
        _field(1, _field(1, _field(2, pair) + _field(1, b"x"))),
        _field(1, _field(1, _field(1, b"x"))),
        b"not an example",
    ):
        for shape, default in (([2], []), ([2], [5, 6]), ([None, 2], 9)):
            yield _parse_dense(example, shape, default)
    yield _parse_dense(holding(pair), [2], [1, 2, 3])
    yield _parse_dense(holding(pair), [None], [1, 2])
    yield _parse_dense(holding(pair), [2, None], [])
    yield _parse_dense(holding(pair), [2], [], array([b"one", b"two"], "string"))


def faulty_lists(draw: Draw) -> Cases:
    def holding(*steps: bytes) -> bytes:
        return _field(2, _entry("x", b"".join(_field(1, step) for step in steps)))

    pair = _field(KINDS["int64"], _field(1, b"\1\2"))
    attrs = {
        "Nfeature_list_dense": 1,
        "feature_list_dense_types": [tf.int64],
        "feature_list_dense_shapes": [tf.TensorShape([2])],
    }
    keys = array([b"x"], "string")
    for example in (
        holding(pair, pair),
        b"",
        holding(pair, _field(KINDS["int64"], _field(1, b"\1"))),
        holding(pair, _field(KINDS["string"], _field(1, b"a") * 2)),
        holding(pair)[:-1],
        b"not an example",
    ):
        batch = _batch([example], False)
        yield op(
            "ParseSequenceExample",
            *(batch, NO_NAMES, []),
            feature_list_dense_missing_assumed_empty=[],
            feature_list_dense_keys=["x"],
            **dict.fromkeys(("context_sparse_keys", "context_dense_keys"), ()),
            feature_list_sparse_keys=[],
            **attrs,
        )
        inputs = *[NO_NAMES] * 5, keys, NO_NAMES, np.array([False])
        yield op("ParseSequenceExampleV2", batch, *inputs, [], **attrs)
        yield op(
            "ParseSingleSequenceExample", example, NO_NAMES, [], [], [], ["x"], [], "", **attrs
        )
