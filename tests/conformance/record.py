"""Runs families of cases on TensorFlow, and writes what it did for test_conformance to replay.

recording.h describes the format.
"""

import argparse
import gzip
import importlib
import inspect
import os
import signal
import struct
import sys
import traceback
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from draw import Array, Draw
from harness import Case, Cases, GraphDef, OpCase, Run

SECONDS_PER_CASE = 60
NO_KERNEL = ("No OpKernel was registered", "OpKernel for", "Could not find device for node")
VERBOSE = bool(os.environ.get("V"))


class NoKernel(Exception):
    """TensorFlow has no answer to compare with."""


def number(value: int) -> bytes:
    return struct.pack("<q", value)


def text(value: bytes | str) -> bytes:
    data = tf.compat.as_bytes(value)
    return number(len(data)) + data


def sequence(items: Sequence[bytes]) -> bytes:
    return number(len(items)) + b"".join(items)


def port(name: str) -> bytes:
    node, index = name.rsplit(":", 1)
    return text(node) + number(int(index))


def shape(dims: Sequence[int | None] | None) -> bytes:
    if dims is None:
        return number(-1)
    return sequence([number(-1 if dim is None else dim) for dim in dims])


def tensor(value: Array, dtype: Any) -> bytes:
    data = b"".join(map(text, value.flat)) if dtype == tf.string else value.tobytes()
    return number(dtype.base_dtype.as_datatype_enum) + shape(value.shape) + text(data)


def error_code(error: Exception) -> int:
    # Python's importer reports INVALID_ARGUMENT as a ValueError.
    code = getattr(error, "error_code", tf.errors.INVALID_ARGUMENT)
    if code == tf.errors.UNIMPLEMENTED or any(sign in str(error) for sign in NO_KERNEL):
        raise NoKernel(str(error))
    if VERBOSE:
        print(f"  code {code}: {str(error).strip()[-300:]}")
    return int(code)


def session_config() -> Any:
    """Each node runs as written, on the calling thread."""
    config = tf.compat.v1.ConfigProto(
        inter_op_parallelism_threads=-1, intra_op_parallelism_threads=1
    )
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return config


def record_result(case: Case, output: Any, value: Any) -> bytes:
    value = np.asarray(value, dtype=object if output.dtype == tf.string else None)
    is_useful = case.checks_precision and output.shape.is_compatible_with(value.shape)
    static = output.shape.as_list() if is_useful and output.shape.rank is not None else None
    tolerance = case.tolerance(output.dtype.base_dtype.name)
    if not case.checks_values:
        value = np.full_like(value, b"") if output.dtype == tf.string else np.zeros_like(value)
    return shape(static) + struct.pack("<dd", *tolerance) + tensor(value, output.dtype)


def record_run(case: Case, run: Run, session: Any) -> tuple[int, bytes]:
    code, results = 0, []
    try:
        values = case.answers or session.run((run.fetches, run.targets), run.feeds)[0]
        outputs = map(session.graph.get_tensor_by_name, run.fetches)
        results = [record_result(case, *pair) for pair in zip(outputs, values, strict=True)]
    except tf.errors.OpError as error:
        code = error_code(error)
    return code, request(run) + number(code) + b"".join(results)


def request(run: Run) -> bytes:
    feeds = [port(name) + tensor(v, tf.as_dtype(v.dtype)) for name, v in run.feeds.items()]
    targets = [text(name) for name in run.targets]
    return sequence(feeds) + sequence(targets) + sequence([port(name) for name in run.fetches])


def record_runs(case: Case, graph_def: GraphDef) -> list[tuple[int, bytes]]:
    with tf.Graph().as_default() as graph:
        try:
            tf.import_graph_def(graph_def, name="")
        except (ValueError, tf.errors.OpError) as error:
            code = error_code(error)
            return [(code, request(case.runs[0]) + number(code))]
    if isinstance(case, OpCase):
        outputs = graph.get_operation_by_name("op").outputs
        case.runs[0].fetches = [o.name for o in outputs if o.dtype not in (tf.resource, tf.variant)]
    with tf.compat.v1.Session(graph=graph, config=session_config()) as session:
        return [record_run(case, run, session) for run in case.runs]


def record_case(case: Case, graph_def: GraphDef) -> tuple[str, bytes]:
    """The outcome, in a word, and the case's part of the recording."""
    try:
        runs = record_runs(case, graph_def)
    except NoKernel as error:
        if VERBOSE:
            print(f"  skipped: {str(error).strip()[:200]}")
        return "skipped", b""
    bodies = [graph_def.node, *(function.node_def for function in graph_def.library.function)]
    ops = sorted({node.op for body in bodies for node in body})
    succeeded = any(code == 0 for code, _ in runs)
    return "valid" if succeeded else "invalid", (
        text(case.label)
        + sequence([text(name) for name in ops])
        + text(graph_def.SerializeToString(deterministic=True))
        + number(case.checks_values)
        + sequence([data for _, data in runs])
    )


def generate(family: str, seeds: range) -> Iterator[tuple[Case, GraphDef]]:
    """Each generator has a seed of its own, so that editing one leaves the others' cases alone."""
    module = importlib.import_module(f"cases.{family}")
    generators: list[tuple[str, Callable[[Draw], Cases]]] = [
        (name, function)
        for name, function in inspect.getmembers(module, inspect.isgeneratorfunction)
        if function.__module__ == module.__name__ and not name.startswith("_")
    ]
    for seed in seeds:
        for name, generator in generators:
            draw = Draw([seed, zlib.crc32(name.encode())])
            for case in generator(draw):
                graph_def = case.build(draw)
                case.label = f"{name}: {case.label}"
                yield case, graph_def


def work(family: str, seeds: range, start: int, parent: Connection) -> None:
    """Sends each case's label before running it, and then its record."""
    for index, (case, graph_def) in enumerate(generate(family, seeds)):
        if index >= start:
            if VERBOSE:
                print(case.label)
            parent.send(case.label)
            signal.alarm(SECONDS_PER_CASE)
            parent.send(record_case(case, graph_def))
            signal.alarm(0)


def record_in_child(family: str, seeds: range, records: list[tuple[str, bytes]]) -> bool:
    """Continues `records`. False if a case crashed TensorFlow before the end."""
    reader, writer = Pipe(duplex=False)
    child = os.fork()
    if child == 0:
        try:
            work(family, seeds, len(records), writer)
        except Exception:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    writer.close()
    running = None
    try:
        while True:
            running = reader.recv()
            records.append(reader.recv())
            running = None
    except EOFError:
        status = os.waitpid(child, 0)[1]
    if status == 0:
        return True
    if running is None or not os.WIFSIGNALED(status):
        sys.exit(f"{family}: cannot record {running or 'the next case'}")
    print(f"{family}: TensorFlow crashed on {running}")
    records.append(("crashed", b""))
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=1, help="how often each generator runs")
    parser.add_argument("directory", type=Path)
    parser.add_argument("families", nargs="+")
    options = parser.parse_args()
    seeds = range(options.seed * options.rounds, (options.seed + 1) * options.rounds)
    options.directory.mkdir(parents=True, exist_ok=True)
    for family in options.families:
        records: list[tuple[str, bytes]] = []
        while not record_in_child(family, seeds, records):
            pass
        data = gzip.compress(b"".join(record for _, record in records), mtime=0)
        (options.directory / f"{family}.gz").write_bytes(data)
        outcomes = sorted(Counter(outcome for outcome, _ in records).items())
        print(f"{family}: {', '.join(f'{n} {word}' for word, n in outcomes)}; {len(data)} bytes")


if __name__ == "__main__":
    main()
