"""Poisson, absolute error, several class targets, constraints and random cuts, by definition."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from definitions import all_gains, mean, median
from engines import on_every_engine
from oracle import close
from problems import WEIGHTS, make_features, make_targets, pick

import fastsplit as fs
from fastsplit.estimators import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeRegressor,
    ExtraTreesClassifier,
)


def problem(seed, n, d, criterion):
    rng = np.random.default_rng(seed)
    X = make_features(rng, n, d)
    if criterion in ("gini", "entropy"):
        y = np.column_stack([make_targets(rng, X, criterion) for _ in range(rng.integers(2, 4))])
    else:
        y = rng.poisson(np.exp(np.tanh(make_targets(rng, X, "squared_error")))) * rng.choice(
            [1, 0.3, 1e50]
        )
        y = y * (rng.exponential(size=y.shape) if seed % 2 else 1)
    weights = WEIGHTS[pick(rng, ["none", "none", "integers", "real", "two values", "wide"])](rng, n)
    return (
        X,
        y.reshape(n, -1),
        {"sample_weight": weights, "min_samples_leaf": pick(rng, [1, 1, 1 + n // 5])},
    )


CRITERIA = ["poisson", "absolute_error", "gini", "entropy"]


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_against_the_definition(criterion, seed):
    X, y, options = problem(seed, 4 + seed % 12, 2, criterion)
    split = on_every_engine(fs.best_split, X, y, criterion, **options)
    parent, gains, rows = all_gains(X, y, criterion, **options)
    if not gains or parent < Fraction(1, 10**40):
        assert split is None
        return
    scale = parent + (criterion in ("gini", "entropy"))
    assert close(split.parent.impurity, parent, scale)
    assert close(split.gain, max(gains.values()), 4 * scale)
    assert close(split.gain, gains[tuple(rows[split.goes_left(X)[rows]])], scale)
    assert split.left.n_samples + split.right.n_samples == split.parent.n_samples == len(rows)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_pruning_changes_nothing(criterion, seed):
    X, y, options = problem(seed, 150 * (1 + seed), 5, criterion)
    for call in (fs.best_split, fs.feature_splits):
        on_every_engine(call, X, y, criterion, **options)
    tree = on_every_engine(fs.grow_tree, X, y, criterion, max_depth=4, **options)
    if X.dtype.isnative and X.dtype.char != "e":
        assert fs.grow_tree(scipy.sparse.csr_array(X), y, criterion, max_depth=4, **options) == tree


def test_values_of_the_new_criteria():
    split = fs.best_split(range(6), [1, 2, 4, 8, 50, 70], "absolute_error")
    assert (split.left.value, split.right.value, split.left.impurity) == (3, 60, 2.25)
    tree = fs.grow_tree(
        range(4), np.array([["a", "x"], ["a", "y"], ["b", "y"], ["b", "z"]]), max_depth=1
    )
    assert tree.predict([0]).tolist() == [["a", "x"]]
    assert [shares.tolist() for shares in tree.predict_proba([3])] == [[[0, 1]], [[0, 0.5, 0.5]]]


@pytest.mark.parametrize(
    ("X", "y", "criterion", "message"),
    [
        ([1, 2], [1, -1], "poisson", "y has negative values"),
        (["a", "b"], [1, 2], "absolute_error", r"x\[0\], which is categorical"),
        ([1, 2], [[0, 1], [1, 0]], "misclassification", "y must be one column"),
    ],
)
def test_bad_input(X, y, criterion, message):
    with pytest.raises(ValueError, match=message):
        fs.best_split(X, y, criterion)


def model_for(criterion, **options):
    return (DecisionTreeClassifier if criterion == "gini" else DecisionTreeRegressor)(
        criterion=criterion, **options
    )


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("criterion", ["gini", "squared_error", "poisson", "absolute_error"])
def test_a_constrained_root_is_the_best_that_obeys(criterion, seed):
    rng = np.random.default_rng(seed)
    X, w, directions = make_features(rng, 14, 3), rng.integers(1, 4, 14), [1, -1, 1]
    y = rng.integers(2 if criterion == "gini" else 9, size=(14, 1))
    centre = median if criterion == "absolute_error" else mean

    def obeys(j, left, right):
        return directions[j] * (centre(right[0][0], right[1]) - centre(left[0][0], left[1])) >= 0

    parent, gains, _ = all_gains(X, y, criterion, w, 1, obeys)
    tree = model_for(criterion, monotonic_cst=directions, max_depth=1).fit(X, y, w).tree_.tree
    assert close(tree.nodes.gain[0], max(gains.values(), default=0), 4 * parent)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("criterion", ["gini", "squared_error", "poisson", "absolute_error"])
def test_constrained_predictions_are_monotone(criterion, splitter, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2500, 3))
    y = rng.poisson(np.exp(np.sin(3 * X[:, 0]) + X[:, 0] / 2 - X[:, 1] * X[:, 2] / 4)).clip(
        0, 1 if criterion == "gini" else 99
    )
    X[rng.random(X.shape) < 0.05 * (seed % 2)] = np.nan
    model = model_for(
        criterion, splitter=splitter, monotonic_cst=[1, -1, 0], random_state=0, max_depth=9
    )
    tree = on_every_engine(
        lambda: model.fit(X, y, np.arange(2500) % 7 + 0.1 if seed > 1 else None).tree_.tree
    )
    values = [
        tree.nodes.value[tree.apply(X + np.array(shift)), -1]
        for shift in ([0, 0, 0], [0.3, 0, 0], [0, -0.3, 0])
    ]
    assert tree.n_leaves > 5
    assert (values[1] >= values[0]).all()
    assert (values[2] >= values[0]).all()


@pytest.mark.parametrize("seed", range(40))
def test_a_random_cut_reports_its_true_gain(seed):
    criterion = ["squared_error", "absolute_error"][seed % 2]
    X, y, options = problem(seed, 14, 2, criterion)
    model = ExtraTreeRegressor(
        criterion=criterion, random_state=seed, min_samples_leaf=options["min_samples_leaf"]
    )
    tree = model.fit(X, y, options["sample_weight"]).tree_.tree
    parent, gains, rows = all_gains(X, y, criterion, **options)
    passes = tree.decision_path(X[rows]).toarray()
    assert passes.sum(axis=0).tolist() == tree.nodes.n_samples.tolist()
    if tree.n_leaves > 1:
        assert close(tree.nodes.gain[0], gains[tuple(rows[passes[:, 1]])], parent)


@pytest.mark.parametrize("dtype", [float, int])
def test_random_thresholds_are_spread_evenly(dtype):
    forest = ExtraTreesClassifier(400, max_depth=1, random_state=0).fit(
        np.array([[-100], [-99], [300]], dtype), [0, 0, 1]
    )
    thresholds = [tree.tree_.threshold[0] for tree in forest]
    assert np.histogram(thresholds, 4, (-100, 300))[0] == pytest.approx([100] * 4, abs=30)
