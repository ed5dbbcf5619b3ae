"""One row at a time, as a server gets them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cases import load
from timing import best_times

import fastsplit as fs
from fastsplit.estimators import ExactGradientBoostingClassifier

TABLE = "serving"

ROUNDS = 500


def like_adult():
    """As many rows, numbers and levels as the census table has."""
    rng, n_rows = np.random.default_rng(0), 48_842
    numbers = [rng.integers(most, size=n_rows) for most in (74, 10**6, 16, 123, 99, 96)]
    codes = [rng.integers(most, size=n_rows) for most in (8, 16, 7, 14, 6, 5, 2, 41)]
    X = pd.DataFrame(
        {f"number {j}": own for j, own in enumerate(numbers)}
        | {f"text {j}": np.strings.add("level ", own.astype(str)) for j, own in enumerate(codes)}
    )
    return X, numbers[0] / 74 + codes[1] % 2 + rng.normal(size=n_rows) > 1.8


@pytest.fixture(scope="module")
def census(pytestconfig):
    folder = pytestconfig.getoption("data")
    if folder and (folder / "adult.csv.gz").exists():
        X = pd.read_csv(folder / "adult.csv.gz")
        name, y = "adult", X.pop("income")
    else:
        name, (X, y) = "a table like adult", like_adult()
    return name, X, fs.grow_tree(X, y)


@pytest.mark.parametrize(
    ("kind", "hold", "most"),
    [
        ("dict", lambda row: row.to_dict("records")[0], 33),
        ("pandas", lambda row: row, 500),
        ("polars", pl.from_pandas, 500),
        ("pyarrow", pa.table, 500),
    ],
)
def test_row_by_name(results, census, kind, hold, most):
    name, X, tree = census
    row = hold(X[:1])
    assert tree.apply(row) == tree.apply(X)[0]
    [seconds] = best_times(lambda: tree.predict(row), rounds=ROUNDS)
    results.figures.append((f"one row of {name}, {kind}: µs", seconds * 1e6, "at most", most))


def test_many_levels(results):
    levels = [f"level {i}" for i in range(100_000)]
    X = pd.DataFrame({"x": pd.Categorical(levels, levels, ordered=True)})
    tree = fs.grow_tree(X, np.arange(len(X)) < 500)
    rows = [X[:1], pa.table(X[:1]), pl.DataFrame({"x": levels[:1]}, {"x": pl.Enum(levels)})]
    assert all(tree.predict(row).item() for row in rows)
    seconds = best_times(*(lambda row=row: tree.predict(row) for row in rows), rounds=ROUNDS)
    results.figures.append(
        ("one row with 100,000 levels, slowest library: µs", seconds.max() * 1e6, "at most", 500)
    )


def test_booster(results):
    lightgbm = pytest.importorskip("lightgbm")
    X, y, _ = load("1e5")
    X, y, row = X[:20_000], y[:20_000], X[-1:]
    shared = {"max_depth": 6, "n_jobs": 1}
    ours = ExactGradientBoostingClassifier(
        max_iter=100, max_leaf_nodes=64, early_stopping=False, **shared
    ).fit(X, y)
    theirs = lightgbm.LGBMClassifier(num_leaves=64, verbose=-1, **shared).fit(X, y).booster_
    assert ours.n_iter_ == theirs.num_trees()
    assert (ours.predict(X) == (theirs.predict(X) > 0.5)).mean() > 0.95
    baseline, seconds = best_times(
        lambda: theirs.predict(row, num_threads=1), lambda: ours.predict_proba(row), rounds=ROUNDS
    )
    results.figures.append(
        ("predict one row, booster: ratio to LightGBM", baseline / seconds, "at least", 2)
    )
