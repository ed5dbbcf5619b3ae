"""The remaining criteria and options, on 1e5 rows by 20 at depth 3."""

import numpy as np
import pytest
import sklearn.tree
from cases import load
from timing import best_times

from fastsplit import estimators

OPTIONS = {
    "Poisson": ("Regressor", {"criterion": "poisson"}),
    "absolute error": ("Regressor", {"criterion": "absolute_error"}),
    "three class targets": ("Classifier", {}),
    "every feature monotone": ("Regressor", {"monotonic_cst": [1, -1] * 10}),
    "random splitter": ("Classifier", {"splitter": "random", "random_state": 0}),
}


@pytest.mark.large
@pytest.mark.parametrize("name", OPTIONS)
def test_option(results, name):
    task, options = OPTIONS[name]
    X, y, _ = load("1e5" if task == "Classifier" else "regression")
    if name == "Poisson":
        y = np.random.default_rng(0).poisson(np.exp(y / y.std()))
    if name == "three class targets":
        y = np.column_stack([y, X[:, 0] + X[:, 1] > 0, X[:, 2] * X[:, 3] > 0])
    theirs = getattr(sklearn.tree, f"DecisionTree{task}")(max_depth=3, **options)
    ours = getattr(estimators, f"DecisionTree{task}")(max_depth=3, n_jobs=1, **options)
    baseline, seconds = best_times(lambda: theirs.fit(X, y), lambda: ours.fit(X, y), rounds=2)
    assert ours.get_depth() == 3
    if "splitter" not in options:
        np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    results.figures.append((f"depth 3, 1e5, {name}: ratio", baseline / seconds, "at least", 3))
