"""`python -m fastsplit`: a short demo, and the two reports on Gini and entropy."""

import argparse
import json
import timeit
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import fastsplit as fs
from fastsplit._study.compare import compare_criteria
from fastsplit._study.report import Report
from fastsplit._study.sample_data import make_sample
from fastsplit._study.timing_report import time_criteria
from fastsplit.plot._canvas import check_picture_path, save_picture

COMMANDS = frozendict(
    {
        "timing": "measure what entropy costs beside Gini: per threshold, per search and per tree",
        "compare": "compare the splits and trees of Gini and entropy on generated data",
    }
)


def demo() -> None:
    fs.show_config()
    X, y = make_sample(200_000)
    print(f"\nThe best of every threshold in {len(X):,} rows by {X.shape[1]} generated columns:")
    for criterion in ("gini", "entropy"):
        search = partial(fs.best_split, X, y, criterion)
        seconds = min(timeit.repeat(search, number=1, repeat=5))
        print(
            f"  {search()}\n    in {1e3 * seconds:.1f} ms, {1e9 * seconds / X.size:.2f} ns per cell"
        )


def make_report(command: str) -> Report:
    if command == "timing":
        return time_criteria(progress=True)
    return compare_criteria(*make_sample(10_000, n_classes=3), progress=True)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m fastsplit", description="Without a command, run a short demo."
    )
    commands = parser.add_subparsers(dest="command", title="commands")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        command.add_argument("--json", action="store_true", help="print JSON instead of tables")
        command.add_argument(
            "--plot", type=Path, metavar="FILE", help="also save a picture (.png, .svg, .pdf, ...)"
        )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    parser = make_parser()
    arguments = parser.parse_args(argv)
    if arguments.command is None:
        demo()
        return
    try:
        if arguments.plot:
            check_picture_path(arguments.plot)  # before the wait, not after it
    except (ImportError, ValueError, OSError) as error:
        parser.error(f"--plot: {error}")
    report = make_report(arguments.command)
    print(json.dumps(report.to_dict(), indent=2) if arguments.json else report)
    try:
        if arguments.plot:
            save_picture(report.plot(), arguments.plot)
    except (OSError, RuntimeError) as error:
        parser.error(f"--plot: {error}")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        raise SystemExit(130) from None
