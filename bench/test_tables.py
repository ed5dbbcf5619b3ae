"""Data frames and sparse matrices."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from cases import load
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier
from timing import best_times

import fastsplit as fs


@pytest.mark.parametrize("library", [pd, pl], ids=lambda library: library.__name__)
def test_numeric_frame(results, library):
    X, y, _ = load("1e5")

    def frame_of(X):
        return library.DataFrame({f"x{j}": column.copy() for j, column in enumerate(X.T)})

    frame, head = frame_of(X), frame_of(X[:20])
    if library is pd:
        head = head.astype({"x0": "f8"})  # so that it too is read column by column
    assert fs.best_split(frame, y).gain == fs.best_split(X, y).gain
    calls = [lambda a=a: fs.best_split(a, y[: len(a)], n_jobs=1) for a in (X, frame, head)]
    array, framed, fixed = best_times(*calls, rounds=60)
    name = f"split, 1e5: {library.__name__} frame, less a fixed {1e3 * fixed:.2f} ms, over array"
    results.figures.append((name, (framed - fixed) / array, "at most", 1.3))


def census_like(n_rows=50_000):
    rng = np.random.default_rng(0)
    columns, score = {}, rng.normal(size=n_rows)
    for j, n_levels in enumerate([8, 16, 7, 14, 6, 5, 2, 41]):
        codes = rng.choice(n_levels, n_rows, p=rng.dirichlet(np.full(n_levels, 0.4)))
        columns[f"text {j}"] = np.array([f"level {i}" for i in range(n_levels)])[codes]
        score += rng.normal(size=n_levels)[codes]
    for j, top in enumerate([70, 10**6, 16, 3, 3, 90]):
        columns[f"number {j}"] = rng.integers(top, size=n_rows)
        score += columns[f"number {j}"] / top
    return pd.DataFrame(columns), pd.Series(score > np.quantile(score, 0.75))


def test_raw_frame(results, request):
    """On `adult.csv.gz` if --data has it; its last column is the target."""
    folder = request.config.getoption("data")
    name, (X, y) = "generated", census_like()
    if folder and (folder / "adult.csv.gz").exists():
        name, X = "adult", pd.read_csv(folder / "adult.csv.gz")
        y = X.pop(X.columns[-1])
    text = make_column_selector(dtype_exclude="number")
    theirs = make_pipeline(
        make_column_transformer((OrdinalEncoder(), text), remainder="passthrough"),
        DecisionTreeClassifier(),
    )
    baseline, ours = best_times(
        lambda: theirs.fit(X, y), lambda: fs.grow_tree(X, y, n_jobs=1), rounds=5
    )
    assert (fs.grow_tree(X, y).predict(X) == y).mean() == theirs.score(X, y)
    results.figures.append(
        (
            f"tree from the raw {name} frame: ratio to OrdinalEncoder and a tree",
            baseline / ours,
            "at least",
            8,
        )
    )


def test_sparse(results):
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array(
        (20_000, 50_000), density=0.001, format="csr", dtype="f4", rng=rng
    )
    y = X @ rng.normal(size=50_000) > 0
    theirs = DecisionTreeClassifier(max_depth=20)
    baseline, ours = best_times(
        lambda: theirs.fit(X, y), lambda: fs.grow_tree(X, y, max_depth=20, n_jobs=1), rounds=2
    )
    assert (fs.grow_tree(X, y, max_depth=20).predict(X) == y).mean() == pytest.approx(
        theirs.score(X, y), abs=0.003
    )
    results.figures.append(
        ("depth-20 tree, 20,000 by 50,000 with 0.1% stored: ratio", baseline / ours, "at least", 3)
    )
