"""Times export_models.py's models under other traffic than one busy client at batch 1."""

import argparse
import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import contenders
from contenders import Library, Service, duration, percentile

BATCH = 32
PAUSE_MS = 10
CLIENT_COUNTS = (1, 2, 8, 64)
Options = argparse.Namespace


@contextlib.contextmanager
def warm_client(
    options: Options, service: Service, model: str, seconds: float, *flags: str
) -> Iterator[subprocess.Popen[str]]:
    """A session_run that has warmed up, and starts when its standard input is closed."""
    folder = options.models / model
    command = contenders.timing_command(
        options.build, service.library, folder, seconds, "-w", *flags
    )
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, env=service.environment, stdin=pipe, stdout=pipe, text=True
    ) as client:
        assert client.stdout
        if not (client.stdout.readline() and client.stdout.readline()):
            sys.exit(f"{model} did not load on {service.library.name}")
        yield client


def run_together(clients: list[subprocess.Popen[str]]) -> list[list[int]]:
    for client in clients:
        assert client.stdin
        client.stdin.close()
    times = [[int(line) for line in client.stdout or ()] for client in clients]
    if any(client.wait() for client in clients):
        sys.exit("a client failed")
    return times


def median_run(options: Options, library: Library, model: str, *flags: str) -> float:
    folder = options.models / model
    command = contenders.timing_command(options.build, library, folder, options.seconds, *flags)
    _, *runs = map(int, contenders.run_on(library, command))
    return statistics.median(runs)


def batches(options: Options, ours: Library, _: list[Library]) -> None:
    print(f"{'Time for each item':<20}{'batch 1':>12}{f'batch {BATCH}':>12}")
    for model in ("mlp", "lstm", "mobilenet_v2", "encoder", "resnet50"):
        times: dict[int, list[float]] = {1: [], BATCH: []}
        for size in contenders.in_turns(list(times), options.rounds):
            times[size].append(median_run(options, ours, model, "-b", str(size)) / size)
        cells = (f"{duration(statistics.median(own)):>12}" for own in times.values())
        print(f"  {model:<18}", *cells, sep="", flush=True)


def pauses(options: Options, ours: Library, references: list[Library]) -> None:
    print(f"{f'A run every {PAUSE_MS} ms':<20}{'tfd':>12}{'libtensorflow':>16}")
    for model in ("mlp", "lstm", "mobilenet_v2"):
        times: dict[Library, list[float]] = {library: [] for library in (ours, *references)}
        for library in contenders.in_turns(list(times), options.rounds):
            times[library].append(median_run(options, library, model, "-p", str(PAUSE_MS)))
        own, *others = map(statistics.median, times.values())
        print(f"  {model:<18}{duration(own):>12}{duration(min(others)):>16}", flush=True)


def throughput(options: Options, library: Library, model: str, count: int) -> float:
    """Runs in a second. The clients all start together, and each finishes its last run."""
    with contenders.serve(library) as service, contextlib.ExitStack() as stack:
        clients = [
            stack.enter_context(warm_client(options, service, model, options.seconds))
            for _ in range(count)
        ]
        times = run_together(clients)
    return sum(map(len, times)) / max(options.seconds, max(map(sum, times)) / 1e9)


def crowds(options: Options, ours: Library, references: list[Library]) -> None:
    print(f"{'Runs in a second, with clients':<32}", *(f"{n:>10}" for n in CLIENT_COUNTS), sep="")
    for model in ("mlp", "lstm", "mobilenet_v2"):
        best = min(references, key=lambda library: median_run(options, library, model))
        rates: dict[Library, list[float]] = {ours: [], best: []}
        for count in CLIENT_COUNTS:
            for library, own in rates.items():
                own.append(throughput(options, library, model, count))
        for library, own in rates.items():
            label = f"{model} on {library.name.split(',')[0]}"
            print(f"  {label:<30}", *(f"{rate:>10.0f}" for rate in own), sep="", flush=True)


def neighbours(options: Options, ours: Library, _: list[Library]) -> None:
    print(f"{'The MLP, every 1 ms':<32}{'median':>10}{'p99':>10}")
    seconds = options.rounds * options.seconds
    for count in (0, 1, 8):
        with contenders.serve(ours) as service, contextlib.ExitStack() as stack:
            small = stack.enter_context(warm_client(options, service, "mlp", seconds, "-p", "1"))
            large = [
                stack.enter_context(warm_client(options, service, "resnet50", seconds))
                for _ in range(count)
            ]
            times = run_together([small, *large])[0]
        cells = (f"{duration(percentile(times, percent)):>10}" for percent in (50, 99))
        print(f"  {f'beside {count} ResNet-50 clients':<30}", *cells, sep="", flush=True)


def cpu_nanoseconds(service: Service) -> int:
    files = (file for process in service.processes() for file in process.glob("task/*/schedstat"))
    return sum(int(file.read_text().split()[0]) for file in files)


def idleness(options: Options, ours: Library, _: list[Library]) -> None:
    with (
        contenders.serve(ours) as service,
        warm_client(options, service, "mobilenet_v2", 0.1) as client,
    ):
        time.sleep(0.5)
        before = cpu_nanoseconds(service)
        time.sleep(5)
        used = cpu_nanoseconds(service) - before
        run_together([client])
    print(f"In 5 s with a model loaded and no runs, the daemon used {duration(used)} of CPU")


PARTS = {part.__name__: part for part in (batches, pauses, crowds, neighbours, idleness)}


def main() -> None:
    parser = contenders.argument_parser(__doc__)
    parser.add_argument("models", type=Path, help="the directory that export_models.py wrote")
    parser.add_argument("--only", choices=PARTS, action="append")
    options = parser.parse_args()
    references = contenders.reference_settings(options.reference)
    for name in options.only or PARTS:
        PARTS[name](options, contenders.tfd(options.build), references)
        print()


if __name__ == "__main__":
    main()
