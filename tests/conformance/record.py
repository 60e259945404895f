"""Runs families of cases on TensorFlow, and writes what it did for test_conformance to replay.

recording.h describes the format.
"""

import argparse
import gzip
import importlib
import inspect
import re
import struct
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from draw import Array, Draw
from harness import Case, Cases, GraphDef, OpCase, Run
from isolation import VERBOSE, run_isolated
from mutants import Mutant, Specimen, find_mutants

SECONDS_PER_CASE = 60
SECONDS_PER_MUTANT = 10
NO_KERNEL = ("No OpKernel was registered", "OpKernel for", "Could not find device for node")


class NoKernel(Exception):
    """TensorFlow has no answer to compare with."""


@dataclass
class Record:
    outcome: str  # in a word
    data: bytes = b""
    specimen: Specimen | None = None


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


def encode_case(case: Case, graph_def: GraphDef, runs: Sequence[tuple[int, bytes]]) -> bytes:
    bodies = [graph_def.node, *(function.node_def for function in graph_def.library.function)]
    ops = sorted({node.op for body in bodies for node in body})
    return (
        text(case.label)
        + sequence([text(name) for name in ops])
        + text(graph_def.SerializeToString(deterministic=True))
        + number(case.checks_values)
        + sequence([data for _, data in runs])
    )


def record_case(case: Case, graph_def: GraphDef) -> Record:
    try:
        runs = record_runs(case, graph_def)
    except NoKernel as error:
        if VERBOSE:
            print(f"  skipped: {str(error).strip()[:200]}")
        return Record("skipped")
    data = encode_case(case, graph_def, runs)
    good_runs = [run for run, (code, _) in zip(case.runs, runs, strict=False) if code == 0]
    if not good_runs:
        return Record("invalid", data)
    if case.answers:
        return Record("valid", data)
    return Record("valid", data, Specimen(graph_def, good_runs, isinstance(case, OpCase)))


def runs_to_refusal(mutant: Mutant) -> list[tuple[int, bytes]]:
    """Ends with the run that the victim refuses, or is empty. Those before it fetch nothing, since
    TensorFlow may have read beyond a tensor for what it accepts."""
    with tf.Graph().as_default() as graph:
        try:
            tf.import_graph_def(mutant.graph_def, name="")
        except (ValueError, tf.errors.OpError) as error:
            return refusal(mutant, mutant.runs[0], error) if mutant.is_declared else []
    runs: list[tuple[int, bytes]] = []
    with tf.compat.v1.Session(graph=graph, config=session_config()) as session:
        for run in mutant.runs:
            try:
                session.run((run.fetches, run.targets), run.feeds)
            except tf.errors.OpError as error:
                last = refusal(mutant, run, error)
                return runs + last if last else []
            fetched = [name.rsplit(":", 1)[0] for name in run.fetches]
            runs.append((0, request(Run(run.feeds, [], run.targets + fetched)) + number(0)))
    return []


def refusal(mutant: Mutant, run: Run, error: Exception) -> list[tuple[int, bytes]]:
    """Empty if another node failed, or if the error depends on the machine."""
    is_blamed = re.search(rf"node '?{re.escape(mutant.victim)}[}}']", str(error))
    if not is_blamed or isinstance(error, tf.errors.ResourceExhaustedError):
        return []
    code = error_code(error)
    return [(code, request(run) + number(code))]


def record_first_refused(mutants: Sequence[Mutant]) -> Record:
    for mutant in mutants:
        if VERBOSE:
            print(f"  trying {mutant.label}")
        # Python loses the code of an error whose message is not UTF-8.
        with suppress(NoKernel, UnicodeDecodeError):
            if runs := runs_to_refusal(mutant):
                return Record("invalid", encode_case(Case(mutant.label), mutant.graph_def, runs))
    return Record("accepted")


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


def record_cases(family: str, seeds: range) -> list[Record | None]:
    def jobs() -> Iterator[tuple[str, Callable[[], Record]]]:
        for case, graph_def in generate(family, seeds):
            yield case.label, partial(record_case, case, graph_def)

    return run_isolated(jobs, SECONDS_PER_CASE)


def record_mutants(records: Sequence[Record | None], seeds: range) -> list[Record | None]:
    specimens = [record.specimen for record in records if record and record.specimen]
    groups = find_mutants(Draw(seeds), specimens)
    jobs = [(group[0].label, partial(record_first_refused, group)) for group in groups]
    return run_isolated(lambda: jobs, SECONDS_PER_MUTANT)


def write(path: Path, records: Sequence[Record | None]) -> None:
    data = b"".join(record.data for record in records if record)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    size = path.write_bytes(gzip.compress(data, mtime=0)) if data else 0
    outcomes = sorted(Counter(r.outcome if r else "crashed" for r in records).items())
    print(f"{path}: {', '.join(f'{n} {word}' for word, n in outcomes)}; {size} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=1, help="how often each generator runs")
    parser.add_argument("directory", type=Path)
    parser.add_argument("families", nargs="+")
    options = parser.parse_args()
    seeds = range(options.seed * options.rounds, (options.seed + 1) * options.rounds)
    for family in options.families:
        records = record_cases(family, seeds)
        write(options.directory / f"{family}.gz", records)
        write(options.directory / "mutants" / f"{family}.gz", record_mutants(records, seeds))


if __name__ == "__main__":
    main()
