"""The remaining criteria and options."""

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


@pytest.mark.parametrize(
    ("name", "task", "criterion", "n_targets", "target"),
    [
        ("300 numeric targets", "Regressor", "squared_error", 300, 2),
        ("100 label columns", "Classifier", "gini", 100, 2),
        ("absolute error", "Regressor", "absolute_error", 1, 3),
    ],
)
def test_full_tree(results, name, task, criterion, n_targets, target):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(4000, 20)).astype(np.float32)
    y = (X @ rng.normal(size=(20, n_targets)) + 2 * rng.normal(size=(4000, n_targets))).squeeze()
    y = (y > 0).astype(int) if task == "Classifier" else y
    theirs = getattr(sklearn.tree, f"DecisionTree{task}")(criterion=criterion)
    ours = getattr(estimators, f"DecisionTree{task}")(criterion=criterion, n_jobs=1)
    baseline, seconds = best_times(lambda: theirs.fit(X, y), lambda: ours.fit(X, y), rounds=3)
    np.testing.assert_array_equal(ours.predict(X), y)
    results.figures.append(
        (f"full tree, 4,000 by 20, {name}: ratio", baseline / seconds, "at least", target)
    )
