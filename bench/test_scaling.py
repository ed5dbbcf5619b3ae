"""Time and memory at a usual size and at ten times that. Time is CPU time, on one thread."""

import ctypes
import re
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from report import MISSED

import fastsplit as fs
from fastsplit.estimators import ExactGradientBoostingClassifier, RandomForestClassifier

pytestmark = [pytest.mark.large, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]

DEPTH = 12
ROUNDS = 3
MOST_TIME_GROWTH = 20  # ten times the work, and some of it no longer fits in a cache
MOST_MEMORY_GROWTH = 12
LEAST_MEGABYTES = 4  # below this, the allocator decides the figure


def numbers(rng, n_rows, n_columns, n_classes=2):
    X = rng.random((n_rows, n_columns), "f4")
    score = X[:, 0] + X[:, 1] * X[:, 2] + rng.random(n_rows, "f4") / 2
    return X, np.digitize(score, np.quantile(score, np.arange(1, n_classes) / n_classes))


def frame(library, rng, n_columns):
    X, y = numbers(rng, 100, n_columns)
    columns = {f"x{j}": column for j, column in enumerate(X.T)}
    return library.DataFrame(columns | {"text": rng.choice(["a", "b"], 100)}), y


def levels(n_classes, rng, n_levels):
    codes, noise = rng.integers(n_levels, size=10 * n_levels), rng.random(10 * n_levels)
    y = rng.integers(n_classes, size=n_levels)[codes]
    y[noise < 0.2] = rng.permutation(y[noise < 0.2])
    return pd.DataFrame({"text": codes.astype(str), "number": rng.random(len(y))}), y


def awkward(shape, rng, n_rows):
    return shape(np.arange(n_rows, dtype=float))[:, None].copy(), rng.integers(2, size=n_rows)


AWKWARD = {
    "constant": np.zeros_like,
    "three-valued": lambda x: x % 3,
    "sorted": lambda x: x,
    "reversed": np.flip,
    "organ-pipe": lambda x: np.minimum(x, x[::-1]),
    "one-outlier": lambda x: np.append(np.sin(x[1:]), 1e300),
}
# What grows: its usual size, and the data of a size.
SCALES = {
    "rows": (10**6, lambda rng, n: numbers(rng, n, 10)),
    "rows of noise": (10**6, lambda rng, n: (rng.random((n, 10), "f4"), rng.integers(2, size=n))),
    "columns of an array": (10**4, lambda rng, n: numbers(rng, 1000, n)),
    "columns of a pandas frame": (10**4, partial(frame, pd)),
    "columns of a polars frame": (10**4, partial(frame, pl)),
    "classes": (100, lambda rng, n: numbers(rng, 100_000, 10, n)),
    "levels, 2 classes": (10**4, partial(levels, 2)),
    "levels, 1,000 classes": (10**4, partial(levels, 1000)),
    **{f"rows, {name}": (10**5, partial(awkward, f)) for name, f in AWKWARD.items()},
}


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(call):
    """The call's result, its best time, and the most memory that it adds."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, times = megabytes("VmRSS"), []
    while len(times) < 20 and sum(times) < 1:
        start = time.thread_time()
        result = call()
        times.append(time.thread_time() - start)
        if len(times) == 1:
            peak = megabytes("VmHWM") - before
    return result, (min(times), peak)


def costs(X, y):
    forest = RandomForestClassifier(3, max_depth=DEPTH, random_state=0, n_jobs=1)
    split, of_split = measure(lambda: fs.best_split(X, y, n_jobs=1))
    tree, of_tree = measure(lambda: fs.grow_tree(X, y, max_depth=DEPTH, n_jobs=1))
    _, of_forest = measure(lambda: forest.fit(X, y))
    labels, of_prediction = measure(lambda: forest.predict(X))
    if isinstance(X, pd.DataFrame) and X["text"].nunique() > 1000:
        assert 0 < tree.nodes.gain[0] <= split.gain  # a tree orders so many levels by their scores
    else:
        assert tree.nodes.gain[0] == (split.gain if split else 0)
    assert (labels == y).mean() > 0.9 / len(tree.classes)
    found = {"Split": of_split, "Tree": of_tree, "Forest": of_forest, "Prediction": of_prediction}
    if len(tree.classes) == 2:
        booster = ExactGradientBoostingClassifier(max_iter=ROUNDS, early_stopping=False, n_jobs=1)
        _, found["Boosting"] = measure(lambda: booster.fit(X, y))
        some = X[: max(len(y) // 100, 10)]
        values, found["SHAP"] = measure(lambda: fs.shap_values(booster, some, n_jobs=1))
        assert np.isfinite(values.values).all()
    return found


def with_growth(large, small, most):
    return f"{float(f'{large:.3g}'):g} (×{large / small:.0f})" + MISSED * (large > most * small)  # noqa: RUF001


@pytest.mark.parametrize("scale", SCALES)
def test_ten_times_the_size(results, scale):
    usual, make = SCALES[scale]
    small, large = (costs(*make(np.random.default_rng(0), n)) for n in (usual, 10 * usual))
    size = f"{10 * usual:,} {scale}"
    times = {
        work: with_growth(seconds, small[work][0], MOST_TIME_GROWTH)
        for work, (seconds, _) in large.items()
    }
    before, after = (
        max(LEAST_MEGABYTES, *(mb for _, mb in own.values())) for own in (small, large)
    )
    memory = with_growth(round(after), before, MOST_MEMORY_GROWTH)
    results.tables["scaling"][size] = {"Size": size, **times, "Most memory, MB": memory}
