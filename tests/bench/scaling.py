"""Shows how tfd's time and memory grow when a graph has ten times the nodes, elements or trips."""

import json
import re
import statistics
import tempfile
import timeit
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import contenders
import numpy as np
import tensorflow as tf
from contenders import Library, Service, duration

# From the fed tensor and a size, to the fetched tensor and its right value for a feed of ones.
Builder = Callable[[Any, int], tuple[Any, Any]]
WIDTH = 64


def chain(x: Any, nodes: int) -> tuple[Any, Any]:
    for _ in range(nodes // 2):
        x = tf.raw_ops.Neg(x=tf.raw_ops.L2Loss(t=x)) if x.shape.rank else tf.raw_ops.Sign(x=-x)
    return x, np.float32((-1) ** (nodes // 2))


def fan(x: Any, nodes: int) -> tuple[Any, Any]:
    """Values of many sizes stay alive between others that die, which fragments the arena."""
    counts = [1 + i * 7 % 40 for i in range(nodes // 6)]
    kept = [
        tf.reduce_sum(tf.tile(x[None] * float(i), [count, 1]), 0) for i, count in enumerate(counts)
    ]
    return tf.reduce_max(tf.stack(kept)), np.float32(max(i * n for i, n in enumerate(counts)))


def elements(x: Any, count: int) -> tuple[Any, Any]:
    square = tf.tile(x[None], [count // WIDTH, 1]) @ tf.eye(WIDTH)
    return tf.reduce_max(tf.nn.softmax(tf.transpose(square) * 2, 0)), np.float32(1 / WIDTH)


def batch(x: Any, count: int) -> tuple[Any, Any]:
    """Here the elements are fed, and go through three dense layers."""
    for width in (128, 128, 10):
        x = tf.nn.relu(x @ tf.fill([x.shape[1], width], 1 / x.shape[1]))
    return tf.nn.softmax(x), np.full((count // WIDTH, 10), 0.1, np.float32)


def trips(x: Any, count: int) -> tuple[Any, Any]:
    def step(i: Any, state: Any, states: Any) -> tuple[Any, Any, Any]:
        return i + 1, state + x, states.write(i, state)

    *_, states = tf.while_loop(
        lambda i, *_: i < count, step, (0, x, tf.TensorArray(x.dtype, count))
    )
    return tf.reduce_max(states.stack()), np.float32(count)


SIZES: dict[Builder, int] = {
    chain: 10_000,
    fan: 6_000,
    elements: 4_000_000,
    batch: 4_000_000,
    trips: 100_000,
}


def write_case(folder: Path, build: Builder, size: int) -> None:
    shape = [size // WIDTH, WIDTH] if build is batch else [WIDTH]
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, shape)
        y, expected = build(x, size)
    (folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    np.save(folder / "x.npy", np.ones(shape, np.float32))
    np.save(folder / "y.npy", expected)
    feed, fetch = {"tensor": x.name, "file": "x.npy"}, {"tensor": y.name, "file": "y.npy"}
    case = {"model": "model.pb", "feeds": [feed], "fetches": [fetch]}
    (folder / "case.json").write_text(json.dumps(case))


def peak_megabytes(service: Service) -> float:
    statuses = "".join((process / "status").read_text() for process in service.processes())
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1024


def touch_free_memory(scale: float) -> None:
    """A virtual machine's host may take back free pages, and is slow to return them. Only the
    larger size would run out of those that are left."""
    np.ones(round(scale * 2**30), np.uint8)


def measure(library: Library, folder: Path, seconds: float) -> tuple[float, float, float]:
    """On a new daemon: the time to the first answer, that of a later run, and the peak memory."""
    with contenders.serve(library) as service:
        first, *runs = contenders.time_case(service, folder, seconds)
        return first, statistics.median(runs), peak_megabytes(service)


def measure_sizes(build: Builder, sizes: list[int], options: Namespace) -> Any:
    """An array by size, round and figure. The sizes take turns."""
    library = contenders.tfd(options.build)
    samples: dict[int, list[tuple[float, float, float]]] = {size: [] for size in sizes}
    with tempfile.TemporaryDirectory() as scratch:
        folders = {size: Path(scratch, str(size)) for size in sizes}
        for size, folder in folders.items():
            folder.mkdir()
            write_case(folder, build, size)
        for size in contenders.in_turns(sizes, options.rounds):
            touch_free_memory(options.scale)
            samples[size].append(measure(library, folders[size], options.seconds))
    return np.array(list(samples.values()))


def copying_growth(count: int, rounds: int) -> Any:
    """What the machine's caches alone make of ten times the elements, in each round."""

    def time_copy(size: int) -> float:
        source, target = np.ones((2, size), np.float32)
        return statistics.median(timeit.repeat(lambda: np.positive(source, target), number=1))

    return np.array([time_copy(10 * count) / time_copy(count) for _ in range(rounds)])


def quartiles(ratios: Any) -> str:
    return "{:.1f}× ({:.1f} to {:.1f})".format(*np.percentile(ratios, [50, 25, 75]))


def print_row(label: str, cells: list[str]) -> None:
    print(f"{label:<22}", *(f"{cell:>22}" for cell in cells), flush=True)


def main() -> None:
    parser = contenders.argument_parser(__doc__)
    parser.add_argument("--only", choices=[build.__name__ for build in SIZES], action="append")
    parser.add_argument("--scale", type=float, default=1, help="of the sizes")
    options = parser.parse_args()
    print_row("", ["to the first answer", "a later run", "peak memory"])
    for build, base in SIZES.items():
        if options.only and build.__name__ not in options.only:
            continue
        sizes = [factor * round(options.scale * base) for factor in (1, 10)]
        samples = measure_sizes(build, sizes, options)
        for size, (first, run, memory) in zip(sizes, np.median(samples, 1), strict=True):
            cells = [duration(first), duration(run), f"{memory:.0f} MB"]
            print_row(f"{build.__name__} {size:,}", cells)
        # Within each round, since the machine's speed changes from one to the next.
        print_row("  growth (quartiles)", [*map(quartiles, (samples[1] / samples[0]).T)])
        if build is elements:
            print_row(
                "  of a plain copy", ["", quartiles(copying_growth(sizes[0], options.rounds))]
            )


if __name__ == "__main__":
    main()
