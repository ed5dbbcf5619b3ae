"""The ways of counting and measuring that only large nodes take."""

import math

import numpy as np
import pytest
from engines import on_every_engine

import fastsplit as fs


@pytest.mark.parametrize("n_classes", [2, 4, 9, 10])
@pytest.mark.parametrize("share", [0.03, 0.5])
@pytest.mark.parametrize("stranger", [None, 0.5, 7, -math.inf, math.nan])
def test_columns_of_two_values_with_a_late_third(n_classes, share, stranger):
    rng = np.random.default_rng(n_classes)
    X = (rng.random((1500, 19)) < share) * rng.choice([1, -3, 0.37], 19) + rng.integers(-2, 2, 19)
    X[:, 5] = X[0, 5]
    y = rng.integers(n_classes, size=1500)
    y[:300] = 0  # a whole tile of one class
    if stranger is not None:
        X[1400, ::2] = stranger
    for cells in (X, X.astype(np.float32)):
        assert on_every_engine(fs.feature_splits, cells, y)[0].parent.n_samples == 1500


@pytest.mark.parametrize("scale", [1e-42, 1, 1e37])
@pytest.mark.parametrize("end", [-math.inf, 0, math.inf])
def test_cells_are_fetched_from_the_outermost_bins(scale, end):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=3000) * scale).astype(np.float32)
    x[::100] = end
    y = x > end if end <= 0 else x == end
    split = on_every_engine(fs.best_split, x, y)
    assert split.left.impurity == split.right.impurity == 0


@pytest.mark.parametrize("spread", [0.5, 3, 30])
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_weighted_sides_are_those_of_their_rows(criterion, spread):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(2000, 6)), rng.integers(3, size=2000)
    weights = rng.lognormal(0, spread, 2000) * (rng.random(2000) > 0.1)
    for split in fs.feature_splits(X, y, criterion, sample_weight=weights):
        left = split.goes_left(X)
        for side, rows in [(split.left, left), (split.right, ~left)]:
            sums = np.array([math.fsum(weights[rows & (y == c)]) for c in range(3)])
            assert side.n_samples == np.count_nonzero(weights[rows])
            assert side.weight == pytest.approx(sums.sum(), rel=1e-11, abs=0)
            assert side.value == pytest.approx(sums / sums.sum(), rel=1e-11, abs=0)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "gini"])
@pytest.mark.parametrize("weighted", [False, True])
def test_many_rows_are_measured_alike_on_any_threads(criterion, weighted):
    rng, n = np.random.default_rng(2), 600_011
    X = rng.integers(50, size=(n, 2), dtype=np.uint8)
    y = 1e6 + 2 * (X[:, 1] > 24) + rng.random(n)
    y = y.round() if criterion == "gini" else y
    weights = rng.lognormal(0, 4, n) if weighted else None
    split, other = (fs.best_split(X, y, criterion, sample_weight=weights, n_jobs=k) for k in (1, 3))
    assert split == other
    assert (split.feature, split.threshold) == (1, 24.5)
    left, weights = X[:, 1] <= 24, weights if weighted else np.ones(n)
    for side, rows in [(split.parent, slice(None)), (split.left, left), (split.right, ~left)]:
        w, z = weights[rows], y[rows] - 1e6
        assert side.weight == pytest.approx(w.sum(), rel=1e-11)
        if criterion == "squared_error":
            mean = np.average(z, weights=w)
            assert side.value == pytest.approx(1e6 + mean, rel=1e-15)
            assert side.impurity == pytest.approx(np.average((z - mean) ** 2, weights=w), rel=1e-12)
