"""Compares the operations, types and static shapes that two libraries report for the same models.

    static_shapes.py LIBRARY REFERENCE MODEL...

A MODEL is a GraphDef file, a SavedModel directory with the tag "serve", or a directory whose
case.json gives "model" and "tags". Any disagreement fails. A shape that is only vaguer than the
reference's does not, but the ops at which the knowledge is first lost are listed.
"""

import ctypes
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOFT_PLACEMENT = b"\x38\x01"  # a ConfigProto, for models that name a GPU

Shape = tuple[int, ...] | None  # None is an unknown rank, and -1 an unknown dimension


@dataclass
class Operation:
    type: str
    dtypes: list[int]
    shapes: list[Shape]
    sources: list[str]


Graph = dict[str, Operation]


class Port(ctypes.Structure):
    _fields_ = [("operation", c_void_p), ("index", c_int)]


class Library:
    def __init__(self, path: str, is_reference: bool) -> None:
        self.dll = ctypes.CDLL(path)
        self.is_reference = is_reference
        self.status = self.new("Status")

    def call(self, name: str, *arguments: Any, result: Any = c_int) -> Any:
        function = getattr(self.dll, f"TF_{name}")
        function.restype = result
        return function(*arguments)

    def new(self, name: str, *arguments: Any) -> c_void_p:
        return c_void_p(self.call(f"New{name}", *arguments, result=c_void_p))

    def text(self, name: str, argument: c_void_p) -> str:
        return self.call(name, argument, result=c_char_p).decode()

    def check(self) -> None:
        if self.call("GetCode", self.status):
            raise ValueError(self.text("Message", self.status))

    def import_graph_def(self, graph: c_void_p, path: Path) -> None:
        data = path.read_bytes()
        buffer = self.new("BufferFromString", data, c_size_t(len(data)))
        options = self.new("ImportGraphDefOptions")
        self.call("GraphImportGraphDef", graph, buffer, options, self.status)
        self.check()

    def load_saved_model(self, graph: c_void_p, path: Path, tags: list[str]) -> None:
        names = (c_char_p * len(tags))(*(tag.encode() for tag in tags))
        options = self.new("SessionOptions")
        self.call("SetConfig", options, SOFT_PLACEMENT, c_size_t(len(SOFT_PLACEMENT)), self.status)
        arguments = (options, None, bytes(path), names, len(tags), graph, None)
        session = self.call("LoadSessionFromSavedModel", *arguments, self.status, result=c_void_p)
        self.check()
        self.call("DeleteSession", c_void_p(session), self.status)

    def shape(self, graph: c_void_p, port: Port) -> Shape:
        rank = self.call("GraphGetTensorNumDims", graph, port, self.status)
        if rank < 0:
            return None
        dims = (c_int64 * rank)()
        self.call("GraphGetTensorShape", graph, port, dims, rank, self.status)
        self.check()
        return tuple(dims)

    def sources(self, operation: c_void_p) -> Iterator[str]:
        for index in range(self.call("OperationNumInputs", operation)):
            source = self.call("OperationInput", Port(operation, index), result=Port)
            yield self.text("OperationName", c_void_p(source.operation))

    def describe(self, graph: c_void_p, operation: c_void_p) -> Operation:
        ports = [Port(operation, i) for i in range(self.call("OperationNumOutputs", operation))]
        return Operation(
            self.text("OperationOpType", operation),
            [self.call("OperationOutputType", port) for port in ports],
            [self.shape(graph, port) for port in ports],
            list(self.sources(operation)) if self.is_reference else [],
        )

    def read(self, path: Path, tags: list[str]) -> Graph:
        graph = self.new("Graph")
        if path.is_dir():
            self.load_saved_model(graph, path, tags)
        else:
            self.import_graph_def(graph, path)
        operations = {}
        position = c_size_t(0)
        while found := self.call("GraphNextOperation", graph, byref(position), result=c_void_p):
            operation = c_void_p(found)
            operations[self.text("OperationName", operation)] = self.describe(graph, operation)
        self.call("DeleteGraph", graph)
        return operations


def read_model(library: str, is_reference: bool, model: Path) -> Graph:
    case_file = model / "case.json"
    case = json.loads(case_file.read_text()) if case_file.exists() else {}
    path = model / case.get("model", "")
    return Library(library, is_reference).read(path, case.get("tags", ["serve"]))


def contradicts(a: Shape, b: Shape) -> bool:
    if a is None or b is None:
        return False
    return len(a) != len(b) or any(x != y and min(x, y) >= 0 for x, y in zip(a, b, strict=True))


def is_vaguer(ours: Shape, theirs: Shape) -> bool:
    if ours is None or theirs is None:
        return theirs is not None
    return any(x < 0 <= y for x, y in zip(ours, theirs, strict=False))


def disagreements(ours: Graph, theirs: Graph) -> Iterator[str]:
    if list(ours) != list(theirs):
        yield "the operations, or their order, differ"
    for name in ours.keys() & theirs.keys():
        a, b = ours[name], theirs[name]
        if (a.type, a.dtypes) != (b.type, b.dtypes) or any(map(contradicts, a.shapes, b.shapes)):
            yield f"{name}: {a}, but the reference has {b}"


def first_losses(ours: Graph, theirs: Graph) -> list[str]:
    """The operations whose shapes are vaguer than the reference's though their inputs' are not."""
    shared = [name for name in theirs if name in ours]
    vaguer = {
        name for name in shared if any(map(is_vaguer, ours[name].shapes, theirs[name].shapes))
    }
    return [name for name in shared if name in vaguer and vaguer.isdisjoint(theirs[name].sources)]


def main(library: str, reference: str, *models: str) -> int:
    totals: Counter[str] = Counter()
    losses = defaultdict(list)
    # The two libraries export the same names, so each gets a process.
    with ProcessPoolExecutor(1) as our_process, ProcessPoolExecutor(1) as their_process:
        for model in map(Path, models):
            try:
                ours = our_process.submit(read_model, library, False, model).result()
                theirs = their_process.submit(read_model, reference, True, model).result()
                problems = list(disagreements(ours, theirs))
            except ValueError as error:
                ours, theirs, problems = {}, {}, [str(error)]
            for problem in problems:
                print(f"FAIL {model.name}: {problem}")
            for name in first_losses(ours, theirs):
                shapes = f"{ours[name].shapes} for {theirs[name].shapes}"
                losses[theirs[name].type].append(f"{model.name} {name}: {shapes}")
            totals.update(operations=len(theirs), failed=int(bool(problems)))
    for op, examples in sorted(losses.items()):
        print(f"vaguer: {len(examples)} x {op}, such as {examples[0]}")
    print(f"{len(models)} models, {totals['operations']} operations, {totals['failed']} failed")
    return int(totals["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 3 else __doc__)
