"""Runs jobs in a child process, and goes on in another when one crashes or hangs TensorFlow."""

import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterable
from itertools import islice
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import TypeAlias, TypeVar

T = TypeVar("T")
# Gives the same labels and jobs each time that it is called.
Jobs: TypeAlias = Callable[[], Iterable[tuple[str, Callable[[], T]]]]

VERBOSE = bool(os.environ.get("V"))


def work(jobs: Jobs[T], start: int, seconds: int, parent: Connection) -> None:
    """Sends each job's label before running it, and then its result."""
    for label, job in islice(jobs(), start, None):
        if VERBOSE:
            print(label)
        parent.send(label)
        signal.alarm(seconds)
        parent.send(job())
        signal.alarm(0)


def continue_in_child(jobs: Jobs[T], seconds: int, results: list[T | None]) -> bool:
    """False if a job ended the child."""
    reader, writer = Pipe(duplex=False)
    child = os.fork()
    if child == 0:
        try:
            work(jobs, len(results), seconds, writer)
        except Exception:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    writer.close()
    running = None
    try:
        while True:
            running = reader.recv()
            results.append(reader.recv())
            running = None
    except EOFError:
        status = os.waitpid(child, 0)[1]
    if status == 0:
        return True
    if running is None or not os.WIFSIGNALED(status):
        sys.exit(f"cannot record {running or 'the next case'}")
    print(f"TensorFlow crashed on {running}")
    results.append(None)
    return False


def run_isolated(jobs: Jobs[T], seconds: int) -> list[T | None]:
    """None for a job that crashed, or that took longer than `seconds`."""
    results: list[T | None] = []
    while not continue_in_child(jobs, seconds, results):
        pass
    return results
