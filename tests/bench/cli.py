"""Times tfctl as a whole process: one warm run, and long streams of CSV and JSON rows.

    cli.py TFCTL MODEL [ROWS]

MODEL is the benchmark's MLP, and $TFD_SOCKET names a running daemon.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WIDTH = 64
DISTINCT_ROWS = 1000
WARM_RUNS = 200


def run(command: list[str]) -> tuple[float, bytes]:
    start = time.perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, output


def time_warm_run(tfctl: str, model: str, row: str) -> None:
    command = [tfctl, "run", model, "--input", f"[{row}]", "--json"]
    run(command)
    times = [run(command)[0] * 1e3 for _ in range(WARM_RUNS)]
    p99 = statistics.quantiles(times, n=100)[-1]
    print(f"a warm run: median {statistics.median(times):.1f} ms, p99 {p99:.1f} ms")


def peak_megabytes(pid: int) -> float:
    """Not getrusage's figure, which starts from this script's own."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 / 1e6 for line in lines if "VmHWM" in line), 0)


def check(tfctl: str, model: str, rows: list[str], count: int, results: Path) -> None:
    batch = "[[" + "],[".join(rows[:8]) + "]]"
    (expected,) = json.loads(run([tfctl, "run", model, "--input", batch, "--json"])[1]).values()
    number = -1
    with results.open() as lines:
        next(lines)
        for number, line in enumerate(lines):
            if number % len(rows) < len(expected):
                pairs = zip(line.split(","), expected[number % len(rows)], strict=True)
                if any(abs(float(got) - wanted) > 1e-4 for got, wanted in pairs):
                    sys.exit(f"row {number + 1} is wrong: {line}")
    if number + 1 != count:
        sys.exit(f"{count} rows gave {number + 1} results")


def time_stream(tfctl: str, model: str, rows: list[str], count: int, folder: Path) -> None:
    table, results = folder / "rows.csv", folder / "results.csv"
    with table.open("w") as file:
        file.write(",".join(f"f{i}" for i in range(WIDTH)) + "\n")
        file.writelines(rows[i % len(rows)] + "\n" for i in range(count))
    start, peak = time.perf_counter(), 0.0
    process = subprocess.Popen([tfctl, "stream", model, table, "--out", results])
    while process.poll() is None:
        peak = max(peak, peak_megabytes(process.pid))
        time.sleep(0.02)
    seconds = time.perf_counter() - start
    if process.returncode:
        sys.exit(process.returncode)
    check(tfctl, model, rows, count, results)
    size = os.path.getsize(table) / 1e6
    print(f"{count} CSV rows ({size:.0f} MB): {seconds:.1f} s, in {peak:.1f} MB of memory")


def time_json_lines(tfctl: str, model: str, rows: list[str], count: int, folder: Path) -> None:
    path = folder / "rows.jsonl"
    with path.open("w") as file:
        file.writelines(f"[{rows[i % len(rows)]}]\n" for i in range(count))
    results = folder / "results.csv"
    seconds, _ = run([tfctl, "stream", model, str(path), "--out", str(results)])
    check(tfctl, model, rows, count, results)
    print(f"{count} JSON lines: {seconds:.1f} s")


def main() -> None:
    tfctl, model, *count = sys.argv[1:]
    draw = random.Random(0)
    rows = [",".join(f"{draw.gauss():.9g}" for _ in range(WIDTH)) for _ in range(DISTINCT_ROWS)]
    time_warm_run(tfctl, model, rows[0])
    for measure in (time_stream, time_json_lines):
        with tempfile.TemporaryDirectory() as folder:
            measure(tfctl, model, rows, int(count[0]) if count else 1_000_000, Path(folder))


if __name__ == "__main__":
    main()
