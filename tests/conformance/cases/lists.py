"""TensorLists, TensorArrays, stacks and optionals."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from draw import Draw
from harness import Cases, GraphCase, Tensor, constant, fed, graph

raw = tf.raw_ops
TYPES = ("float32", "int64", "string", "bool", "complex128", "float16")
FLOAT = {"element_dtype": tf.float32}


def _vague(draw: Draw, shape: list[int]) -> Any:
    """An element_shape that says some of the truth. A scalar one has to be a constant."""
    partial = [-1 if draw.chance() else dim for dim in shape]
    return draw.choice([np.array(shape, np.int32), np.array(partial, np.int32), constant(-1)])


def _stack(handle: Tensor, dtype: Any = tf.float32) -> Tensor:
    return raw.TensorListStack(input_handle=handle, element_shape=-1, element_dtype=dtype)


def _unknown(g: GraphCase, value: Any) -> Tensor:
    return g.input(fed(value, None))


def list_reads(draw: Draw) -> Cases:
    for dtype in TYPES * 2:
        x = draw.tensor(dtype, 1, 3)
        rows, element = len(x), list(x.shape[1:])
        with graph(draw, "reading a list") as g:
            shape = g.input(_vague(draw, element))
            items = raw.TensorListFromTensor(tensor=g.input(x), element_shape=shape)
            of = {"input_handle": items, "element_dtype": dtype}
            picks = g.input(draw.values("int32", [draw.integer(0, 4)], 0, max(rows - 1, 0)))
            g.run(raw.TensorListLength(input_handle=items))
            g.run(raw.TensorListElementShape(input_handle=items, shape_type=tf.int64))
            g.run(raw.TensorListStack(element_shape=shape, num_elements=rows, **of))
            g.run(raw.TensorListStack(element_shape=-1, num_elements=rows + 1, **of))
            if rows:
                g.run(raw.TensorListGather(indices=picks, element_shape=shape, **of))
            for index in (0, rows - 1, rows, -1):
                g.run(raw.TensorListGetItem(index=index, element_shape=shape, **of))
            rest, last = raw.TensorListPopBack(element_shape=shape, **of)
            g.run(last, raw.TensorListLength(input_handle=rest), _stack(items, dtype))
        yield g


def unset_items(draw: Draw) -> Cases:
    for dtype in TYPES * 2:
        x = draw.values(dtype, draw.shape(1, 2, empty=0))
        with graph(draw, "unset items are zeros") as g:
            declared = _vague(draw, list(x.shape))
            shape = g.input(declared)
            empty = raw.TensorListReserve(element_shape=shape, num_elements=3, element_dtype=dtype)
            one = raw.TensorListSetItem(input_handle=empty, index=1, item=g.input(x))
            for items in (empty, one, raw.TensorListResize(input_handle=one, size=5)):
                of = {"input_handle": items, "element_dtype": dtype}
                g.run(_stack(items, dtype))
                g.run(raw.TensorListGetItem(index=2, element_shape=-1, **of))
                g.run(raw.TensorListGather(indices=[0, 1], element_shape=-1, **of))
                g.run(raw.TensorListPopBack(element_shape=-1, **of)[1])
                # TensorFlow's first version refuses unset items just when their shape is declared.
                if not np.array_equal(declared, x.shape):
                    g.run(raw.TensorListConcat(**of))
                for leading in ([], [2, 9, 1, 0, 3]):
                    dims = np.array(leading, np.int64)
                    g.run(raw.TensorListConcatV2(element_shape=shape, leading_dims=dims, **of))
        yield g


def list_writes(draw: Draw) -> Cases:
    for dtype in TYPES:
        x = draw.values(dtype, [3, *draw.shape(0, 2)])
        with graph(draw, "a list is a value") as g:
            rows = g.input(fed(x, x.shape))
            of = {"tensor": rows, "element_shape": g.input(_vague(draw, list(x.shape[1:])))}
            base = raw.TensorListScatter(indices=g.input(draw.sample(range(5), 3)), **of)
            sized = raw.TensorListScatterV2(indices=[2, 0, 2], num_elements=4, **of)
            lists = [
                base,
                sized,
                raw.TensorListSetItem(input_handle=base, index=0, item=rows[1]),
                raw.TensorListSetItem(
                    input_handle=base, index=6, item=rows[2], resize_if_index_out_of_bounds=True
                ),
                raw.TensorListPushBack(input_handle=base, tensor=rows[0]),
                raw.TensorListResize(input_handle=base, size=7),
                raw.TensorListScatterIntoExistingList(
                    input_handle=sized, tensor=rows, indices=[4, 1, 0]
                ),
                raw.TensorListConcatLists(input_a=base, input_b=sized, element_dtype=dtype),
            ]
            pushed = raw.TensorListPushBackBatch(
                input_handles=tf.stack([base, sized, base]), tensor=rows
            )
            g.run([_stack(each, dtype) for each in lists + tf.unstack(pushed, 3)])
        yield g


def list_splits(draw: Draw) -> Cases:
    for dtype in TYPES:
        lengths = draw.values("int64", [draw.integer(1, 4)], 0, 3)
        x = draw.values(dtype, [lengths.sum(), *draw.shape(0, 2)])
        with graph(draw, "splitting and joining") as g:
            shape = [-1, *x.shape[1:]]
            items = raw.TensorListSplit(
                tensor=g.input(x), element_shape=shape, lengths=g.input(lengths)
            )
            of = {"input_handle": items, "element_dtype": dtype}
            g.run(
                raw.TensorListConcat(**of), raw.TensorListGetItem(index=0, element_shape=-1, **of)
            )
            g.run(raw.TensorListConcatV2(element_shape=shape, leading_dims=lengths, **of))
            g.run(_stack(items, dtype))
        yield g


def list_faults(draw: Draw) -> Cases:
    with graph(draw, "misused lists") as g:
        x = _unknown(g, np.ones([3, 2], np.float32))
        pairs = _unknown(g, [2])
        items = raw.TensorListFromTensor(tensor=x, element_shape=pairs)
        of = {"tensor": x, "element_shape": -1}
        short = raw.EmptyTensorList(element_shape=-1, max_num_elements=1, **FLOAT)
        full = raw.TensorListPushBack(input_handle=short, tensor=x)
        for faulty in (
            full,
            raw.TensorListPushBack(input_handle=full, tensor=x),
            raw.TensorListPushBack(input_handle=items, tensor=x),
            raw.TensorListPopBack(input_handle=short, element_shape=-1, **FLOAT)[0],
            raw.TensorListSetItem(input_handle=items, index=3, item=x[0]),
            raw.TensorListSetItem(input_handle=items, index=-1, item=x[0]),
            raw.TensorListSetItem(input_handle=items, index=0, item=x),
            raw.TensorListResize(input_handle=items, size=-1),
            raw.TensorListReserve(element_shape=-1, num_elements=-2, **FLOAT),
            raw.TensorListReserve(element_shape=_unknown(g, [-2]), num_elements=2, **FLOAT),
            raw.TensorListFromTensor(tensor=x[0, 0], element_shape=-1),
            raw.TensorListFromTensor(tensor=x, element_shape=_unknown(g, [3])),
            raw.TensorListScatter(indices=[0, -1, 2], **of),
            raw.TensorListScatter(indices=[0, 1], **of),
            raw.TensorListScatterV2(indices=[0, 1, 3], num_elements=3, **of),
            raw.TensorListSplit(lengths=[1, 1], **of),
            raw.TensorListSplit(lengths=[4, -1], **of),
            raw.TensorListConcatLists(input_a=items, input_b=full, **FLOAT),
            raw.OptionalNone(),
        ):
            g.run(raw.TensorListLength(input_handle=faulty))
        g.run(_stack(short))
        g.run(raw.TensorListGather(input_handle=items, indices=[3], element_shape=-1, **FLOAT))
    yield g


def _in_both_forms(draw: Draw, label: str, build: Callable[[GraphCase], None]) -> Cases:
    for is_functional in (False, True):
        if not is_functional:
            tf.compat.v1.disable_control_flow_v2()
        with graph(draw, f"{label}, functional={is_functional}") as g:
            build(g)
        tf.compat.v1.enable_control_flow_v2()
        yield g


def loops(draw: Draw) -> Cases:
    def recurrence(g: GraphCase) -> None:
        x = g.input(draw.values("float32", [6, 2, 3]))
        g.run(tf.scan(lambda h, row: tf.tanh(h + row), x), tf.map_fn(tf.reduce_sum, x))

    def snapshot(g: GraphCase) -> None:
        def body(i: Tensor, old: Tensor, new: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            return (i + 1, new, raw.TensorListSetItem(input_handle=new, index=i, item=i + 1))

        start = raw.TensorListReserve(
            element_shape=np.zeros(0, np.int32), num_elements=5, element_dtype=tf.int32
        )
        limit = g.input(fed(4, []))
        _, old, new = tf.while_loop(lambda i, *_: i < limit, body, (0, start, start))
        for trips in (4, 2):
            g.run([_stack(each, tf.int32) for each in (start, old, new)], feeds=[(limit, trips)])

    def long(g: GraphCase) -> None:
        count = g.input(fed(100_000, []))
        squares = tf.map_fn(lambda i: i * i % 7, tf.range(count))
        g.run(tf.reduce_sum(squares))

    def uneven(g: GraphCase) -> None:
        x = g.input(fed(draw.values("float32", [4, 3]), [None, 3]))
        rows = tf.TensorArray(tf.float32, 5, infer_shape=False).scatter(tf.range(4), x)
        rows = rows.write(4, tf.ones(7))
        g.run(tf.map_fn(lambda i: tf.size(rows.read(i)), tf.range(5)))
        doubled = tf.map_fn(lambda row: row * 2, x)
        for count in (4, 1, 0):
            g.run(doubled, feeds=[(x, draw.values("float32", [count, 3]))])

    yield from _in_both_forms(draw, "a recurrence", recurrence)
    yield from _in_both_forms(draw, "items of two shapes, and loops of any length", uneven)
    yield from _in_both_forms(draw, "an earlier list stays as it was", snapshot)
    yield from _in_both_forms(draw, "a loop too long to copy its list on each trip", long)


class _Array:
    def __init__(self, version: str, size: Any, dtype: str, **attrs: Any) -> None:
        self.version, self.dtype = version, dtype
        made = getattr(raw, f"TensorArray{version}")(size=size, dtype=dtype, **attrs)
        self.handle, self.flow = made if version == "V3" else (made, tf.constant(0.0))

    def call(self, name: str, **arguments: Any) -> Any:
        function = getattr(raw, f"TensorArray{name}{self.version}")
        return function(handle=self.handle, flow_in=self.flow, **arguments)

    def put(self, name: str, **arguments: Any) -> "_Array":
        self.flow = self.call(name, **arguments)
        return self

    def get(self, name: str, **arguments: Any) -> Any:
        return self.call(name, dtype=self.dtype, **arguments)


def arrays(draw: Draw) -> Cases:
    for version in ("", "V2", "V3", "V3"):
        for dtype in draw.sample(TYPES, 2):
            x = draw.values(dtype, [3, *draw.shape(1, 2, empty=0)])
            with graph(draw, f"TensorArray{version}") as g:
                # Importing lowers the graph's version to one that still had the old ops.
                tf.import_graph_def(tf.compat.v1.GraphDef(versions={"producer": 15}))
                _use_arrays(g, version, dtype, x)
            yield g


def _use_arrays(g: GraphCase, version: str, dtype: str, x: Any) -> None:
    rows = g.input(x)

    def filled(size: int = 3, **attrs: Any) -> _Array:
        array = _Array(version, g.input(size), dtype, **attrs)
        return array.put("Scatter", indices=[2, 0, 1], value=rows)

    g.run(filled().get("Gather", indices=g.input([1, 2])), filled().get("Concat"))
    has_zeros = dtype != "string"  # TensorFlow cannot read a string that was never written
    for size in (0, 3, 5) if has_zeros else ():
        for grows in (False, True):
            array = filled(size, dynamic_size=grows, element_shape=x.shape[1:])
            g.run(array.put("Write", index=4, value=rows[0]).get("Concat"), array.call("Size"))
    for clears in (False, True):
        g.run(filled(clear_after_read=clears).get("Gather", indices=[1, 1]))
    for index in (-1, 1, 3, 4):
        g.run(filled(4).get("Read", index=index))
        g.run(filled(4).put("Write", index=index, value=rows).flow)
    for lengths in ([2, 1], [0, 3], [1, 1], [1, 1, 1], [3]):
        array = _Array(version, 2, dtype).put("Split", value=rows, lengths=lengths)
        g.run(array.get("Concat"))
    g.run(_Array(version, g.input(constant(-1)), dtype).call("Size"))
    g.run(filled().call("Read", index=0, dtype=tf.int8))
    sevens = _Array(version, 1, dtype, element_shape=[7])
    g.run(sevens.put("Write", index=0, value=_unknown(g, x)).flow)
    g.run(filled(4).put("Write", index=3, value=rows).get("Gather", indices=[0, 3]))

    array = filled()
    with tf.control_dependencies([value := array.get("Read", index=0)]):
        g.run(value, getattr(raw, f"TensorArrayClose{version}")(handle=array.handle))
    if version == "V3" and has_zeros:
        g.run(filled(4, identical_element_shapes=True).get("Read", index=3))
    if not version:
        g.run(_Array("", 3, dtype).put("Unpack", value=rows).get("Pack"))
        g.run(_Array("", 4, dtype).put("Unpack", value=rows).flow)


def stacks(draw: Draw) -> Cases:
    for version, limit, pops in (("", -1, 2), ("V2", -1, 2), ("V2", 1, 1), ("V2", 2, 3)):
        with graph(draw, f"Stack{version} of {limit}, popped {pops} times") as g:
            size = {"max_size": limit} if version else {}
            handle = getattr(raw, f"Stack{version}")(elem_type=tf.float32, **size)
            steps: list[Tensor] = []
            for name in ["Push"] * 2 + ["Pop"] * pops:
                value = {"elem": g.input(draw.tensor("float32"))}
                with tf.control_dependencies(steps):
                    given = value if name == "Push" else {"elem_type": tf.float32}
                    steps.append(getattr(raw, f"Stack{name}{version}")(handle=handle, **given))
            with tf.control_dependencies(steps):
                close = getattr(raw, f"StackClose{version}")(handle=handle)
            g.run(steps[-1])
            g.run(steps, close)
        yield g


def optionals(draw: Draw) -> Cases:
    with graph(draw, "optionals") as g:
        values = [draw.tensor("float32", 1), draw.tensor("string")]
        types, shapes = [tf.float32, tf.string], [value.shape for value in values]
        some = raw.OptionalFromValue(components=[g.input(value) for value in values])
        requests: list[Any] = [(types, shapes), (types[:1], [None]), (types, [[], None])]
        for optional in (some, raw.OptionalNone()):
            g.run(raw.OptionalHasValue(optional=optional))
            for wanted in requests:
                g.run(
                    raw.OptionalGetValue(
                        optional=optional, output_types=wanted[0], output_shapes=wanted[1]
                    )
                )
    yield g


def zeros_like(draw: Draw) -> Cases:
    for dtype in ("float32", "int64", "bool"):
        with graph(draw, f"zeros like a list of {dtype}") as g:
            rows = g.input(draw.values(dtype, [draw.integer(0, 3), 2]))
            whole = raw.TensorListFromTensor(tensor=rows, element_shape=[2])
            with_unset = raw.TensorListResize(input_handle=whole, size=4)
            for handle in (raw.ZerosLike(x=with_unset), whole):
                stack = raw.TensorListStack
                g.run(stack(input_handle=handle, element_shape=[2], element_dtype=dtype))
        yield g


def sums(draw: Draw) -> Cases:
    with graph(draw, "sums of lists and of optionals") as g:
        a, b = (g.input(draw.values("float32", [3, 2])) for _ in range(2))
        whole = raw.TensorListFromTensor(tensor=a, element_shape=[2])
        unset = raw.TensorListReserve(element_shape=[2], num_elements=3, element_dtype=tf.float32)
        partial = raw.TensorListSetItem(input_handle=unset, index=1, item=b[0])
        longer = raw.TensorListResize(input_handle=whole, size=4)
        for terms in [whole], [whole, partial, whole], [unset, partial], [whole, longer]:
            g.run(_stack(raw.AddN(inputs=terms)))
        g.run(_stack(whole))
        some, none = raw.OptionalFromValue(components=[a, b]), raw.OptionalNone()
        for terms in [some, some], [raw.ZerosLike(x=some), some], [some, none]:
            total = raw.AddN(inputs=terms)
            g.run(
                raw.OptionalGetValue(
                    optional=total, output_types=[tf.float32] * 2, output_shapes=[None] * 2
                )
            )
        g.run(raw.OptionalHasValue(optional=raw.AddN(inputs=[none, raw.ZerosLike(x=none)])))
    yield g


def gathering_after_loops(draw: Draw) -> Cases:
    for size, declared in (3, None), (3, [2]), (3, [5]), (0, [2]):
        tf.compat.v1.disable_control_flow_v2()
        with graph(draw, f"{size} items of shape {declared}, after any number of trips") as g:
            row, limit = g.input(fed(draw.values("float32", [2]), None)), g.input(fed(0, []))
            rows = _Array(
                "V3", size, "float32", element_shape=declared, identical_element_shapes=True
            )

            def body(i: Tensor, flow: Tensor, rows: _Array = rows, row: Tensor = row) -> Any:
                write = raw.TensorArrayWriteV3
                return i + 1, write(handle=rows.handle, index=i, value=row * 2, flow_in=flow)

            _, rows.flow = tf.while_loop(lambda i, _, n=limit: i < n, body, (0, rows.flow))
            gathered = rows.get("Gather", indices=tf.range(rows.call("Size")))
            for trips in 0, 1, 3:
                g.run(gathered + 1, feeds=[(limit, trips)])
        tf.compat.v1.enable_control_flow_v2()
        yield g
