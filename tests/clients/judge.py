"""Check the log of a binding's tests against expected.toml, and print the counts."""

import argparse
import re
import sys
import tomllib
from pathlib import Path
from typing import Any

EXPECTED = Path(__file__).with_name("expected.toml")
# Go's subtests are indented, and count with their parent. It also appends a duration.
OUTCOME = re.compile(r"^--- (PASS|FAIL): (.*?)(?: \([\d.]+s\))?$", re.MULTILINE)


def listed(expected: dict[str, Any], kind: str) -> set[str]:
    return {test for group in expected.get(kind, []) for test in group["tests"]}


def find_faults(
    expected: dict[str, Any], on_tfd: bool, passed: list[str], failed: list[str]
) -> list[str]:
    broken = listed(expected, "fails_on_libtensorflow")
    unsupported = listed(expected, "unsupported") if on_tfd else set()
    faults = [f"failed: {test}" for test in failed if test not in broken | unsupported]
    must_fail = unsupported if on_tfd else broken
    faults += [f"listed, but did not fail: {test}" for test in sorted(must_fail - set(failed))]
    # This notices a crash, which leaves the later tests with no outcome.
    count = sum(test not in broken for test in passed)
    wanted = expected["pass_on_libtensorflow"] - len(unsupported)
    if count != wanted:
        faults.append(f"{wanted} tests must pass, and {count} did")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binding")
    parser.add_argument("library", choices=["tfd", "libtensorflow"])
    parser.add_argument("log", type=Path)
    arguments = parser.parse_args()

    expected = tomllib.loads(EXPECTED.read_text())[arguments.binding]
    outcomes = OUTCOME.findall(arguments.log.read_text(errors="replace"))
    passed = [test for outcome, test in outcomes if outcome == "PASS"]
    failed = [test for outcome, test in outcomes if outcome == "FAIL"]
    faults = find_faults(expected, arguments.library == "tfd", passed, failed)
    verdict = f"see {arguments.log}" if faults else "as expected"
    title = f"{arguments.binding} on {arguments.library}"
    print(*faults, f"{title}: {len(passed)} pass and {len(failed)} fail, {verdict}", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
