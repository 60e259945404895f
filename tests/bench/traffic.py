"""Times export_models.py's models under other traffic than one busy client at batch 1."""

import argparse
import contextlib
import statistics
import time
from pathlib import Path

import contenders
from contenders import BURST_SECONDS, Client, Library, Service, duration, percentile

BATCH = 32
PAUSE_MS = 10
CLIENT_COUNTS = (1, 2, 8, 64)
SMALL_MODELS = ("mlp", "lstm")
MODELS = (*SMALL_MODELS, "mobilenet_v2", "encoder", "resnet50")
Options = argparse.Namespace


def warm_client(
    options: Options, service: Service, model: str, seconds: float, *flags: str
) -> contextlib.AbstractContextManager[Client]:
    return contenders.warm_client(options.build, service, options.models / model, seconds, *flags)


def run_together(clients: list[Client]) -> list[list[int]]:
    for client in clients:
        client.start()
    return [client.times() for client in clients]


def medians(options: Options, model: str, entrants: list[tuple[Library, list[str]]]) -> list[float]:
    """For each library with its flags for session_run."""
    with contextlib.ExitStack() as stack:
        clients = []
        for library, flags in entrants:
            service = stack.enter_context(contenders.serve(library))
            client = warm_client(options, service, model, BURST_SECONDS, *flags)
            clients.append(stack.enter_context(client))
        times = contenders.time_in_turns(clients, round(options.seconds / BURST_SECONDS))
    return [statistics.median(runs) for runs in times]


def batches(options: Options, ours: Library, _: list[Library]) -> None:
    print(f"{'Time for each item':<20}{'batch 1':>12}{f'batch {BATCH}':>12}")
    for model in MODELS:
        one, many = medians(options, model, [(ours, []), (ours, ["-b", str(BATCH)])])
        print(f"  {model:<18}{duration(one):>12}{duration(many / BATCH):>12}", flush=True)


def pauses(options: Options, ours: Library, references: list[Library]) -> None:
    print(f"{f'A run every {PAUSE_MS} ms':<20}{'tfd':>12}{'libtensorflow':>16}")
    for model in MODELS:
        entrants = [(library, ["-p", str(PAUSE_MS)]) for library in (ours, *references)]
        own, *others = medians(options, model, entrants)
        print(f"  {model:<18}{duration(own):>12}{duration(min(others)):>16}", flush=True)


def throughput(clients: list[Client], seconds: float) -> float:
    """Runs in a second. The clients all start together, and each finishes its last run."""
    time.sleep(contenders.SETTLE_SECONDS)
    times = run_together(clients)
    return sum(map(len, times)) / max(seconds, max(map(sum, times)) / 1e9)


def crowd_rates(options: Options, model: str, sizes: dict[Library, int]) -> list[list[float]]:
    """For each library, the median throughput of each of CLIENT_COUNTS up to its size."""
    with contextlib.ExitStack() as stack:
        pools = {}
        for library, size in sizes.items():
            service = stack.enter_context(contenders.serve(library))
            pools[library] = [
                stack.enter_context(warm_client(options, service, model, options.seconds))
                for _ in range(size)
            ]
        rates: dict[tuple[Library, int], list[float]] = {
            (library, count): []
            for library, size in sizes.items()
            for count in CLIENT_COUNTS
            if count <= size
        }
        for library, count in contenders.in_turns(list(rates), options.rounds):
            rates[library, count].append(throughput(pools[library][:count], options.seconds))
    return [
        [statistics.median(own) for (library, _), own in rates.items() if library == wanted]
        for wanted in sizes
    ]


def crowds(options: Options, ours: Library, references: list[Library]) -> None:
    print(f"{'Runs in a second, with clients':<32}", *(f"{n:>10}" for n in CLIENT_COUNTS), sep="")
    for model in MODELS:
        # 64 copies of a large model on libtensorflow would take 20 GB or more.
        copies = 64 if model in SMALL_MODELS else 8
        times = medians(options, model, [(library, []) for library in references])
        sizes = {ours: max(CLIENT_COUNTS), references[times.index(min(times))]: copies}
        for library, rates in zip(sizes, crowd_rates(options, model, sizes), strict=True):
            label = f"{model} on {library.name.split(',')[0]}"
            print(f"  {label:<30}", *(f"{rate:>10.0f}" for rate in rates), sep="", flush=True)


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
        warm_client(options, service, "mobilenet_v2", BURST_SECONDS),
    ):
        time.sleep(0.5)
        before = cpu_nanoseconds(service)
        time.sleep(5)
        used = cpu_nanoseconds(service) - before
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
