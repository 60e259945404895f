"""What the benchmarks share: the libraries that they compare, and how each is started."""

import argparse
import contextlib
import itertools
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, TypeVar

T = TypeVar("T")
Environment = dict[str, str]
# Slow spells of a shared machine last for seconds, so contenders alternate in short bursts.
BURST_SECONDS = 0.1
SETTLE_SECONDS = 0.03  # for the threads of the one before to stop spinning


@dataclass(frozen=True)
class Library:
    """A libtensorflow.so.2, and its settings."""

    name: str
    directory: Path
    daemon: Path | None = None
    onednn: bool = False
    inter_op_threads: int = 0


@dataclass(frozen=True)
class Service:
    """A library that is ready for programs, and its daemon's process id if it has one."""

    library: Library
    environment: Environment
    pid: int | None = None

    def processes(self) -> list[Path]:
        """The daemon's and its workers' directories in /proc."""
        workers = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        return [Path(f"/proc/{pid}") for pid in (self.pid, *workers)]


def tfd(build: Path) -> Library:
    return Library("tfd", build.absolute() / "lib/tfd", daemon=build.absolute() / "bin/tfd")


def reference_settings(prefix: Path) -> list[Library]:
    return [
        Library(
            f"libtensorflow, oneDNN {'on' if onednn else 'off'}, inter-op {threads}",
            prefix.absolute() / "lib",
            onednn=onednn,
            inter_op_threads=threads,
        )
        for onednn in (False, True)
        for threads in (0, -1)
    ]


def accepts(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0


@contextlib.contextmanager
def serve(library: Library) -> Iterator[Service]:
    """tfd gets a new private daemon, which has seen no model."""
    environment = os.environ | {
        "LD_LIBRARY_PATH": str(library.directory),
        "TF_ENABLE_ONEDNN_OPTS": str(int(library.onednn)),
        "TF_CPP_MIN_LOG_LEVEL": "3",
    }
    if not library.daemon:
        yield Service(library, environment)
        return
    with tempfile.TemporaryDirectory(prefix="tfd-bench-") as directory:
        path = f"{directory}/tfd.sock"
        with subprocess.Popen([library.daemon, "--socket", path]) as daemon:
            try:
                while not accepts(path):
                    if daemon.poll() is not None:
                        sys.exit(f"{library.daemon} ended before it listened")
                    time.sleep(0.01)
                yield Service(library, environment | {"TFD_SOCKET": path}, daemon.pid)
            finally:
                daemon.terminate()


def output_of(command: Sequence[str | Path], environment: Environment | None = None) -> list[str]:
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} ended with {result.returncode}:\n{result.stderr}")
    return result.stdout.splitlines()


class Client:
    """A warm `session_run -w`, or a program like it, which times a burst of runs when told to."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self.process, self.orders, self.answers = process, process.stdin, process.stdout
        self.library = Path(self.answers.readline().strip())
        self.load_time = int(self.answers.readline() or self.fail())

    def fail(self) -> NoReturn:
        _, errors = self.process.communicate()
        sys.exit(f"{self.process.args!r} ended with {self.process.returncode}:\n{errors}")

    def start(self) -> None:
        print(file=self.orders, flush=True)

    def times(self) -> list[int]:
        return list(map(int, itertools.takewhile(str.strip, self.answers))) or self.fail()


@contextlib.contextmanager
def client_of(command: Sequence[str | Path], environment: Environment) -> Iterator[Client]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, env=environment, stdin=pipe, stdout=pipe, stderr=pipe, text=True
    ) as process:
        yield Client(process)


@contextlib.contextmanager
def warm_client(
    build: Path, service: Service, model: Path, seconds: float, *options: str
) -> Iterator[Client]:
    library = service.library
    command: list[str | Path] = [build / "tests/bench/session_run", "-w", *options, model]
    command += ["time", str(seconds), str(library.inter_op_threads)]
    with client_of(command, service.environment) as client:
        if client.library.parent != library.directory:
            sys.exit(f"{library.name} should be in {library.directory}, not {client.library}")
        yield client


def time_in_turns(clients: Sequence[Client], bursts: int) -> list[list[int]]:
    times: dict[Client, list[int]] = {client: [] for client in clients}
    for client in in_turns(clients, bursts):
        time.sleep(SETTLE_SECONDS)
        client.start()
        times[client] += client.times()
    return list(times.values())


def time_case(service: Service, folder: Path, seconds: float) -> list[int]:
    """What case_run.py prints."""
    library = service.library
    command: list[str | Path] = [sys.executable, "-B", Path(__file__).with_name("case_run.py")]
    command += [library.directory / "libtensorflow.so.2", folder]
    command += [str(seconds), str(library.inter_op_threads)]
    return list(map(int, output_of(command, service.environment)))


def in_turns(entrants: Sequence[T], rounds: int) -> Iterator[T]:
    """A rotating order, so that a slow spell of the machine falls on all of them."""
    for number in range(rounds):
        first = number % len(entrants)
        yield from [*entrants[first:], *entrants[:first]]


def percentile(times: Sequence[int], percent: int) -> float:
    if len(times) == 1:
        return times[0]
    return statistics.quantiles(times, n=100, method="inclusive")[percent - 1]


def duration(nanoseconds: float) -> str:
    if nanoseconds < 1e6:
        return f"{nanoseconds / 1e3:.1f} us"
    return f"{nanoseconds / 1e6:.2f} ms"


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, required=True, help="the build directory")
    parser.add_argument("--reference", type=Path, required=True, help="libtensorflow's prefix")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.0, help="timed, in each round")
    return parser
