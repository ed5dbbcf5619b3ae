"""The search against the exact oracle, on every route and instruction set."""

import numpy as np
import pytest
from engines import on_every_engine
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import Node, check_split, close
from problems import CRITERIA, make_problem

import fastsplit as fs

CELLS = st.one_of(st.sampled_from([0.0, -0.0, 1.0, 2.0, np.nan, np.inf]), st.floats())
WEIGHTS = st.one_of(st.integers(0, 3), st.sampled_from([0.1, 0.3]), st.floats(1e-30, 1e30))


@st.composite
def small_problems(draw):
    n, d = draw(st.integers(1, 12)), draw(st.integers(1, 3))

    def column(cells):
        return draw(st.lists(cells, min_size=n, max_size=n))

    criterion = draw(st.sampled_from(CRITERIA))
    labels = st.integers(0, 3)
    numbers = st.one_of(labels, st.floats(-1e30, 1e30).filter(lambda x: not 0 < abs(x) < 1e-30))
    y = np.array(column(numbers if criterion == "squared_error" else labels))
    options = {"min_samples_leaf": draw(st.sampled_from([1, 1, 2, 3]))}
    if draw(st.booleans()):
        options["sample_weight"] = np.array([1.0, *column(WEIGHTS)[1:]])
    return np.array([column(CELLS) for _ in range(d)]).T, y, criterion, options


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(small_problems())
def test_small_tables(problem):
    X, y, criterion, options = problem
    split = on_every_engine(fs.best_split, X, y, criterion, **options)
    check_split(split, X, Node(y, criterion, **options))


@pytest.mark.parametrize(
    ("n", "d", "seeds"), [(7, 3, 150), (40, 3, 60), (25, 19, 20), (1200, 2, 12)]
)
def test_awkward_tables(n, d, seeds):
    for seed in range(n, n + seeds):
        X, y, criterion, options = make_problem(seed, n, d)
        split = on_every_engine(fs.best_split, X, y, criterion, **options)
        check_split(split, X, Node(y, criterion, **options))


@pytest.mark.parametrize(
    ("n", "d", "seeds"), [(90, 9, 150), (700, 20, 60), (300, 150, 10), (20000, 5, 30)]
)
def test_pruning_never_changes_a_bit(n, d, seeds):
    for seed in range(n, n + seeds):
        X, y, criterion, options = make_problem(seed, n, d)
        best = on_every_engine(fs.best_split, X, y, criterion, **options)
        each = on_every_engine(fs.feature_splits, X, y, criterion, **options)
        assert each == [None] * d if best is None else best == each[best.feature]


@pytest.mark.parametrize("seed", range(40))
def test_feature_splits(seed):
    X, y, criterion, options = make_problem(seed, 30, 4)
    node = Node(y, criterion, **options)
    for j, split in enumerate(fs.feature_splits(X, y, criterion, **options)):
        check_split(split, X, node, list(node.candidates(X[:, j], j)))


@pytest.mark.parametrize("seed", range(60))
def test_gain_curve(seed):
    X, y, criterion, options = make_problem(seed, 30, 1)
    x, node, best = X[:, 0], Node(y, criterion, **options), {}
    for candidate in node.candidates(x):
        best[candidate.lower] = max(candidate.gain, best.get(candidate.lower, 0))
    curve = fs.gain_curve(x, y, criterion, **options)
    points = zip(curve.thresholds.tolist(), curve.gains, best.items(), strict=True)
    for threshold, gain, (lower, want) in points:
        assert close(gain, want, node.impurity)
        if lower is None:
            assert threshold == np.inf
        else:
            assert max(x[i] for i in node.rows if x[i] <= threshold) == lower


@pytest.mark.parametrize("criterion", ["gini", "entropy", "misclassification"])
@pytest.mark.parametrize("n_classes", [300, 5000])
def test_many_classes(criterion, n_classes):
    rng = np.random.default_rng(0)
    X = rng.integers(6, size=(6000, 2))
    y = (rng.permutation(6000) + X[:, 1] // 4 * rng.integers(2, size=6000) * 7) % n_classes
    split = on_every_engine(fs.best_split, X, y, criterion)
    sides = [[X[:, j] <= t, X[:, j] > t] for j in range(2) for t in range(5)]
    counts = [[np.bincount(y[rows], minlength=n_classes) for rows in pair] for pair in sides]
    assert split.gain == pytest.approx(fs.information_gain(counts, criterion).max(), rel=1e-9)
