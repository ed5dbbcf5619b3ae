"""Every split of a boosted tree is the one that a sorted sweep finds for that round's gradients."""

import numpy as np
import pytest
import scipy.sparse
from boosted import check_rounds
from engines import ISAS, engine
from problems import pick
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits

from fastsplit.estimators import ExactGradientBoostingClassifier as Classifier
from fastsplit.estimators import ExactGradientBoostingRegressor as Regressor


def column(rng, n):
    x = [
        rng.normal(size=n),
        rng.integers(0, pick(rng, [1, 2, 3, 7, 40, 300]), n),
        rng.normal(size=n) * (rng.random(n) < pick(rng, [0.01, 0.2, 0.6])),
        rng.exponential(size=n).round(2) * (rng.random(n) < 0.3),
        np.sort(rng.integers(0, n // 8 + 1, n)),
    ][rng.integers(5)].astype(float)
    x[rng.random(n) < pick(rng, [0, 0, 0, 0.1, 0.9])] = np.nan
    return x


def problem(seed, sizes=(12, 90, 700, 3000)):
    rng = np.random.default_rng(seed)
    n = pick(rng, sizes)
    X = np.column_stack([column(rng, n) for _ in range(pick(rng, [1, 3, 9, 30]))])
    signal = np.nan_to_num(X[:, 0], nan=1) / (np.abs(np.nan_to_num(X[:, 0])).max() + 1) * 4
    signal += pick(rng, [0, 0.1, 1]) * rng.normal(size=n) + np.sin(np.nan_to_num(X[:, -1]))
    options = {
        "max_iter": 3,
        "learning_rate": pick(rng, [0.1, 0.8]),
        "max_leaf_nodes": pick(rng, [2, 9, 31] if n > 100 else [5, None]),
        "min_samples_leaf": pick(rng, [1, 4, 20]),
        "l2_regularization": pick(rng, [0.0, 1.0, 50.0]),
    }
    weights = pick(rng, [None, None, rng.integers(0, 3, n) + (np.arange(n) < 1.0), rng.random(n)])
    labels = signal.argsort().argsort() * pick(rng, [2, 2, 3]) // n
    model, y = pick(
        rng,
        [
            (Classifier(**options), labels),
            (Regressor(**options), signal),
            (Regressor("poisson", **options), labels + (np.arange(n) < 1.0)),
        ],
    )
    return model, X.astype(pick(rng, [np.float32, np.float64])), y, weights


@pytest.mark.parametrize("seed", range(120))
def test_awkward_tables(seed):
    model, X, y, weights = problem(seed)
    check_rounds(model.fit(X, y, weights), X, y, weights)


@pytest.mark.parametrize(
    ("model", "load"),
    [(Classifier, load_breast_cancer), (Classifier, load_digits), (Regressor, load_diabetes)],
)
def test_real_tables(model, load):
    X, y = load(return_X_y=True)
    check_rounds(model(max_iter=60).fit(X, y), X, y, rounds=(0, 59))


def test_a_tree_of_more_leaves_than_a_byte_counts():
    X = np.random.default_rng(0).normal(size=(1500, 3))
    model = Regressor(max_iter=1, max_leaf_nodes=None, min_samples_leaf=2).fit(X[:, :2], X[:, 2])
    assert model.booster_.trees[0].n_leaves > 500
    check_rounds(model, X[:, :2], X[:, 2])


def test_hessians_near_zero():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = X[:, 0] + X[:, 1] > 0
    model = Classifier(max_iter=90, learning_rate=0.3).fit(X, y)
    assert np.abs(model.decision_function(X)).max() > 15
    check_rounds(model, X, y, rounds=range(0, 90, 8))


@pytest.mark.parametrize("seed", range(24))
def test_the_same_bits_on_any_engine_layout_and_threads(seed):
    model, X, y, weights = problem(seed, (300, 12_000))
    model.set_params(random_state=0, n_jobs=1, max_bins=[None, 9, 255][seed % 3])
    wanted = model.fit(X, y, weights).booster_
    for isa in ISAS:
        with engine(isa):
            assert model.fit(X, y, weights).booster_ == wanted
    for other in np.asfortranarray(X), scipy.sparse.csr_array(X):
        assert model.fit(other, y, weights).booster_ == wanted
    for n_jobs in 2, 5:
        assert model.set_params(n_jobs=n_jobs).fit(X, y, weights).booster_ == wanted


@pytest.mark.parametrize("max_bins", [2, 16, 255])
def test_bins_coarsen_the_table_and_the_same_search_runs(max_bins):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(max_bins * (4080 // max_bins), 3))
    y = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=len(X))
    quantiles = X.argsort(axis=0).argsort(axis=0) * max_bins // len(X)
    model = Regressor(max_iter=8, max_bins=max_bins).fit(X, y)
    exact = Regressor(max_iter=8).fit(quantiles, y)
    np.testing.assert_array_equal(model.predict(X), exact.predict(quantiles))
    cuts = [tree.nodes.threshold[tree.nodes.feature == 0] for tree in model.booster_.trees]
    assert len(set(np.concatenate(cuts))) < max_bins
