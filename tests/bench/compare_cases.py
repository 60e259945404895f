"""Times trained published cases, or models of the zoo, on tfd and on libtensorflow at its best."""

import json
import statistics
import sys
from pathlib import Path

import contenders
from contenders import Library, duration


def is_worth_timing(folder: Path) -> bool:
    case = folder / "case.json"
    return json.loads(case.read_text())["trained"] if case.exists() else folder.is_dir()


def main() -> None:
    parser = contenders.argument_parser(__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    options = parser.parse_args()
    libraries = [contenders.tfd(options.build), *contenders.reference_settings(options.reference)]
    print(f"{'Median':<28}{'tfd':>12}{'libtensorflow':>16}{'ratio':>8}")
    ratios = []
    for folder in filter(is_worth_timing, options.folders):
        times: dict[Library, list[int]] = {library: [] for library in libraries}
        for library in contenders.in_turns(libraries, options.rounds):
            with contenders.serve(library) as service:
                times[library] += contenders.time_case(service, folder, options.seconds)[1:]
        own, *others = (statistics.median(runs) for runs in times.values())
        ratios.append(min(others) / own)
        print(
            f"  {folder.name:<26}{duration(own):>12}{duration(min(others)):>16}{ratios[-1]:>8.2f}",
            flush=True,
        )
    print(f"The least ratio is {min(ratios):.2f}", end=", ")
    print(f"and their geometric mean {statistics.geometric_mean(ratios):.2f}")
    if min(ratios) < 1:
        sys.exit("tfd is slower than libtensorflow on some")


if __name__ == "__main__":
    main()
