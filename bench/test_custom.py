"""The examples of custom criteria, beside a built-in criterion and a specialist package."""

import io
import runpy
import subprocess

import numpy as np
import pytest
from c_example import EXAMPLES
from cases import load
from timing import best_times

import fastsplit as fs

SETTINGS = {
    "max_features": "sqrt",
    "min_samples_split": 6,
    "min_samples_leaf": 3,
    "n_jobs": 1,
    "random_state": 0,
}
N_TREES = 10
SURVIVAL_PEER = f"""
import io, sys, time, numpy as np
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv
X, times, events, new_X = np.load(io.BytesIO(sys.stdin.buffer.read())).values()
forest, seconds = RandomSurvivalForest({N_TREES}, **{SETTINGS}), []
for _ in range(2):
    start = time.perf_counter()
    forest.fit(X, Surv.from_arrays(events, times))
    seconds.append(time.perf_counter() - start)
print(min(seconds), *forest.predict(new_X))
"""


def test_hellinger_split(results):
    X, y, _ = load("1e5")
    hellinger = runpy.run_path(EXAMPLES / "hellinger_tree.py")["HELLINGER"]
    calls = [lambda own=own: fs.best_split(X, y, own, n_jobs=1) for own in (hellinger, "entropy")]
    ours, entropy = best_times(*calls, rounds=30)
    assert calls[0]() == fs.best_split(
        X, y, fs.CustomCriterion(hellinger.score, 2, classifies=True)
    )
    results.figures.append(
        ("split, 1e5: Hellinger's time over entropy's", ours / entropy, "at most", 3)
    )


@pytest.mark.parametrize(("n_rows", "decimals"), [(500, 9), (3000, 9), (10_000, 1)])
def test_survival_forest(results, request, n_rows, decimals):
    python = request.config.getoption("survival_python")
    if not python:
        pytest.skip("--survival-python names no interpreter that has scikit-survival")
    example = runpy.run_path(EXAMPLES / "survival_forest.py")
    X, times, events = example["make_data"](n_rows)
    times = times.round(decimals) + 1
    new_X, *outcomes = example["make_data"](2000, seed=1)
    np.savez(file := io.BytesIO(), X, times, events, new_X)
    printed = subprocess.check_output([python, "-c", SURVIVAL_PEER], input=file.getvalue())
    their_seconds, *their_risks = map(float, printed.split())

    def fit():
        return example["survival_forest"](X, times, events, n_trees=N_TREES, **SETTINGS)

    [seconds], (grid, forest) = best_times(fit, rounds=2), fit()
    ours, theirs = (
        example["concordance"](np.array(risks), *outcomes)
        for risks in (forest.predict(new_X).sum(axis=1), their_risks)
    )
    assert ours > theirs - 0.02
    name = f"survival forest, {n_rows:,} rows and {len(grid):,} times"
    name += f" (concordance {ours:.3f} against {theirs:.3f}): speed-up"
    results.figures.append((name, their_seconds / seconds, "at least", 1))
