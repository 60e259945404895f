"""What session_run.c does, for a published case or a model of the zoo.

Usage: case_run.py LIBRARY FOLDER SECONDS INTER_OP

Prints nanoseconds: from loading to the first answer, then of each run, with a microsecond or so of
ctypes. The first answer is checked; later ones are not, since some of the models have state.
"""

import base64
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from c_session import Model
from check_zoo import error_of

WARM_UP_SHARE = 0.25
# ConfigProto.inter_op_parallelism_threads
CONFIGS = {"0": b"", "-1": b"\x28" + 9 * b"\xff" + b"\x01"}


def read_value(path: Path) -> Any:
    if path.suffix == ".npy":
        return np.load(path)
    strings = json.loads(path.read_text())
    return np.array([base64.b64decode(s) for s in strings["base64"]], object).reshape(
        strings["shape"]
    )


def read_case(folder: Path) -> dict[str, Any]:
    """With the files of its feeds and fetches by tensor name."""
    if (folder / "calls.json").exists():
        return {"model": "saved_model", **json.loads((folder / "calls.json").read_text())[-1]}
    case = json.loads((folder / "case.json").read_text())
    return case | {
        side: {entry["tensor"]: entry["file"] for entry in case[side]}
        for side in ("feeds", "fetches")
    }


def main() -> None:
    library, name, seconds, inter_op = sys.argv[1:]
    folder = Path(name)
    case = read_case(folder)
    feeds = {tensor: read_value(folder / file) for tensor, file in case["feeds"].items()}
    fetches = list(case["fetches"])
    start = time.perf_counter_ns()
    model = Model(library, folder / case["model"], case.get("tags", ["serve"]), CONFIGS[inter_op])
    answers = model.run(feeds, fetches)
    print(time.perf_counter_ns() - start)
    for file, answer in zip(case["fetches"].values(), answers, strict=True):
        expected = read_value(folder / file)
        error_of(file, answer, expected.astype(bytes) if expected.dtype == object else expected)
    model.run_for(WARM_UP_SHARE * float(seconds), feeds, fetches)
    print(*model.run_for(float(seconds), feeds, fetches)[1], sep="\n")
    model.close()


if __name__ == "__main__":
    main()
