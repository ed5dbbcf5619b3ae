"""`python -m fastsplit`: a short demo."""

import argparse
import timeit
from functools import partial

import fastsplit as fs
from fastsplit._sample_data import make_sample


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


def main() -> None:
    argparse.ArgumentParser("python -m fastsplit", description="Run a short demo.").parse_args()
    demo()


if __name__ == "__main__":
    main()
