"""Runs the zoo's models on a library with TensorFlow's C API, and compares the answers.

Usage: check_zoo.py LIBRARY FOLDER...
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from c_session import Failure, Model

# For floats, relative to the largest expected magnitude. Everything else must be equal.
TOLERANCE = 1e-4


def error_of(name: str, got: Any, expected: Any) -> float:
    """How far off floats are, if they are close enough."""
    same_type = got.dtype == expected.dtype or got.dtype.kind == expected.dtype.kind == "S"
    if not same_type or got.shape != expected.shape:
        raise Failure(f"{name} is {got.dtype}{got.shape}, not {expected.dtype}{expected.shape}")
    if (got == expected).all():
        return 0.0
    if expected.dtype.kind != "f":
        raise Failure(f"{name} is\n{got}\ninstead of\n{expected}")
    error = float(np.abs(got - expected).max() / np.abs(expected).max())
    if not error <= TOLERANCE:
        raise Failure(f"{name} is off by {error:.1e}")
    return error


def largest_error(library: str, folder: Path) -> float:
    model = Model(library, folder / "saved_model")
    errors = []
    try:
        # Twice, since a second run reuses the plan and the memory of the first.
        for call in 2 * json.loads((folder / "calls.json").read_text()):
            feeds = {tensor: np.load(folder / file) for tensor, file in call["feeds"].items()}
            answers = model.run(feeds, list(call["fetches"]))
            for file, answer in zip(call["fetches"].values(), answers, strict=True):
                errors.append(error_of(file, answer, np.load(folder / file)))
    finally:
        model.close()
    return max(errors)


def main() -> int:
    library, *folders = sys.argv[1:]
    failed = 0
    for folder in map(Path, folders):
        try:
            print(f"ok   {folder.name:<20} {largest_error(library, folder):.1e}", flush=True)
        except Failure as failure:
            failed += 1
            print(f"FAIL {folder.name:<20} {failure}", flush=True)
    print(f"models: {len(folders) - failed} passed, {failed} failed")
    return 1 if failed or not folders else 0


if __name__ == "__main__":
    sys.exit(main())
