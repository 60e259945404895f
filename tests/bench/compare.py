"""Times export_models.py's models on tfd, on real libtensorflow and on other runtimes.

Every round starts each contender in a new process, and lets them take turns. Fails if an answer is
wrong, or if libtensorflow is the faster on any model.
"""

import contextlib
import os
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import contenders
from chart import write_chart
from contenders import BURST_SECONDS, Client, Library, duration, percentile
from peer_run import RUNTIMES

CORES = len(os.sched_getaffinity(0))
# Less arithmetic than this may be done sooner by one thread, so the peers get to try that too.
SMALL_FLOPS = 1e8


@dataclass(frozen=True)
class Peer:
    runtime: str
    threads: int

    @property
    def name(self) -> str:
        return f"{self.runtime}, {self.threads} thread{'s' if self.threads > 1 else ''}"


@dataclass
class Timings:
    """In nanoseconds, with an entry for each round."""

    loads: list[int] = field(default_factory=list)
    rounds: list[list[int]] = field(default_factory=list)

    def percentile(self, percent: int) -> float:
        return percentile([run for times in self.rounds for run in times], percent)

    def spread(self) -> float:
        """How far apart the rounds' medians lie, relative to the overall median."""
        medians = [statistics.median(times) for times in self.rounds]
        return (max(medians) - min(medians)) / self.percentile(50)


@contextlib.contextmanager
def start(build: Path, entrant: Library | Peer, model: Path) -> Iterator[Client]:
    if isinstance(entrant, Peer):
        command = [sys.executable, "-B", str(Path(__file__).with_name("peer_run.py"))]
        command += [entrant.runtime, str(entrant.threads), str(model), str(BURST_SECONDS)]
        with contenders.client_of(command, dict(os.environ)) as client:
            yield client
        return
    with (
        contenders.serve(entrant) as service,
        contenders.warm_client(build, service, model, BURST_SECONDS) as client,
    ):
        yield client


def print_table(model: Path, timings: dict[str, Timings], least_ns: float) -> None:
    print(f"{model.name:<40}{'median':>11}{'p99':>11}{'spread':>8}{'of peak':>9}{'load':>12}")
    for name, timing in timings.items():
        median = timing.percentile(50)
        print(
            f"  {name:<38}{duration(median):>11}{duration(timing.percentile(99)):>11}"
            f"{timing.spread():>8.0%}{least_ns / median:>9.0%}"
            f"{duration(statistics.median(timing.loads)):>12}"
        )


def speeds_of(timings: dict[str, Timings]) -> dict[str, float]:
    """Of each runtime at its best setting, as a multiple of libtensorflow's."""
    best: dict[str, float] = {}
    for name, timing in timings.items():
        runtime, median = name.split(",")[0], timing.percentile(50)
        best[runtime] = min(median, best.get(runtime, median))
    return {runtime: best["libtensorflow"] / median for runtime, median in best.items()}


def lead_over_peers(speeds: dict[str, float]) -> float:
    return speeds["tfd"] / max(speed for runtime, speed in speeds.items() if runtime != "tfd")


def main() -> None:
    parser = contenders.argument_parser(__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="folders from export_models.py")
    parser.add_argument("--no-peers", action="store_true", help="only tfd and libtensorflow")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    options = parser.parse_args()
    libraries = [contenders.tfd(options.build), *contenders.reference_settings(options.reference)]
    (peak,) = map(float, contenders.output_of([options.build / "tests/bench/fma_peak"]))
    print(f"{CORES} cores do at most {peak / 1e9:.0f} GFLOP/s in all\n")

    speeds = {}
    for model in options.models:
        flops = int((model / "flops.txt").read_text())
        thread_counts = sorted({1, CORES} if flops < SMALL_FLOPS else {CORES})
        peers = [Peer(runtime, threads) for runtime in RUNTIMES for threads in thread_counts]
        entrants: list[Library | Peer] = [*libraries, *([] if options.no_peers else peers)]
        timings = {entrant.name: Timings() for entrant in entrants}
        for _ in range(options.rounds):
            with contextlib.ExitStack() as stack:
                clients = [stack.enter_context(start(options.build, e, model)) for e in entrants]
                times = contenders.time_in_turns(clients, round(options.seconds / BURST_SECONDS))
            for timing, client, runs in zip(timings.values(), clients, times, strict=True):
                timing.loads.append(client.load_time)
                timing.rounds.append(runs)
        print_table(model, timings, 1e9 * flops / peak)
        speeds[model.name] = own = speeds_of(timings)
        print(
            f"  tfd is {own['tfd']:.2f} times as fast as libtensorflow at its best,"
            f" and {lead_over_peers(own):.2f} times as fast as the fastest other\n",
            flush=True,
        )

    lead = statistics.geometric_mean(map(lead_over_peers, speeds.values()))
    print(f"Against the fastest other on each, the geometric mean is {lead:.2f}")
    if options.chart:
        write_chart(options.chart, speeds)
    if slower := [name for name, own in speeds.items() if own["tfd"] <= 1]:
        sys.exit(f"tfd is slower than libtensorflow on {', '.join(slower)}")


if __name__ == "__main__":
    main()
