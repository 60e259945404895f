"""Measures the memory and the load time of processes that run one of export_models.py's models."""

import contextlib
import hashlib
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import contenders
import tensorflow as tf
from contenders import Library, Service, duration

CLIENT_COUNT = 8
RUNS_TOGETHER = 4
# The daemon gives freed memory back a quarter of a second later.
SETTLING_SECONDS = 1.0
Client = subprocess.Popen[str]


def distinct_weight_bytes(folder: Path) -> int:
    reader = tf.train.load_checkpoint(str(folder / "saved_model/variables/variables"))
    types = reader.get_variable_to_dtype_map()
    tensors = (reader.get_tensor(name) for name in types if types[name].is_floating)
    return sum({hashlib.sha256(t.tobytes()).digest(): int(t.nbytes) for t in tensors}.values())


@contextlib.contextmanager
def start(service: Service, folder: Path) -> Iterator[Client]:
    script = Path(__file__).with_name("sharing_client.py")
    library = service.library.directory / "libtensorflow.so.2"
    command = [sys.executable, "-BS", str(script), str(library), str(folder)]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, env=service.environment, stdin=pipe, stdout=pipe, text=True
    ) as client:
        yield client


def run(clients: list[Client], batch: int = 1) -> list[int]:
    """All at once. Gives the time that each took."""
    for client in clients:
        print(batch, file=client.stdin, flush=True)
    lines = [client.stdout.readline() if client.stdout else "" for client in clients]
    if not all(lines):
        sys.exit("a client failed")
    return [int(line) for line in lines]


def proc_bytes(pid: int, file: str, field: str) -> int:
    match = re.search(rf"^{field}:\s+(\d+) kB", Path(f"/proc/{pid}/{file}").read_text(), re.M)
    assert match
    return 1024 * int(match[1])


def daemon_pids(service: Service) -> list[int]:
    """The listener, and then its workers."""
    if not service.pid:
        return []
    children = Path(f"/proc/{service.pid}/task/{service.pid}/children").read_text()
    return [service.pid, *map(int, children.split())]


def settled_pss(pids: list[int]) -> int:
    time.sleep(SETTLING_SECONDS)
    return sum(proc_bytes(pid, "smaps_rollup", "Pss") for pid in pids)


def crowd(library: Library, folder: Path) -> tuple[int, float, int]:
    """The first one's time to an answer, a later one's, and the memory of all once all have run."""
    with contenders.serve(library) as service, contextlib.ExitStack() as stack:
        clients = [stack.enter_context(start(service, folder)) for _ in range(CLIENT_COUNT)]
        time.sleep(SETTLING_SECONDS)
        first, *later = (run([client])[0] for client in clients)
        for _ in range(RUNS_TOGETHER):
            run(clients)
        pids = [*daemon_pids(service), *(client.pid for client in clients)]
        return first, statistics.median(later), settled_pss(pids)


def life(library: Library, folder: Path) -> dict[str, int]:
    """The daemon's memory with one client. A peak is of resident memory, which is more than PSS."""
    with contenders.serve(library) as service:
        with start(service, folder) as client:
            run([client])
            pids = daemon_pids(service)
            stages = {"peak, to the first answer": proc_bytes(pids[-1], "status", "VmHWM")}
            stages["resting"] = settled_pss(pids)
            run([client], batch=2)
            stages["peak, with a second shape"] = proc_bytes(pids[-1], "status", "VmHWM")
        time.sleep(SETTLING_SECONDS)
        assert library.daemon
        unload = [str(library.daemon.with_name("tfctl")), "unload", "--unused"]
        contenders.output_of(unload, service.environment)
        return stages | {"unloaded": settled_pss(pids)}


def main() -> None:
    parser = contenders.argument_parser(__doc__)
    parser.add_argument("models", type=Path, help="the directory that export_models.py wrote")
    parser.add_argument("--model", default="resnet50")
    parser.add_argument("--without-reference", action="store_true")
    options = parser.parse_args()
    folder = options.models / options.model
    ours = contenders.tfd(options.build)
    references = contenders.reference_settings(options.reference)[:1]

    headings = (f"{text:>14}" for text in ("first answer", "a later one", "PSS of all"))
    print(f"{f'{CLIENT_COUNT} processes':<16}", *headings, sep="")
    for library in [ours] * options.rounds + ([] if options.without_reference else references):
        first, later, memory = crowd(library, folder)
        name = library.name.split(",")[0]
        print(f"  {name:<14}{duration(first):>14}{duration(later):>14}{memory / 1e6:>11.0f} MB")

    weights = distinct_weight_bytes(folder)
    print(f"\nThe daemon, against {weights / 1e6:.0f} MB of distinct weights")
    for stage, memory in life(ours, folder).items():
        print(f"  {stage:<28}{memory / 1e6:>6.0f} MB{memory / weights:>7.2f}x")


if __name__ == "__main__":
    main()
