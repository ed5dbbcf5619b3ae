"""Each route runs when it is forced, and all agree on columns that are hard to bin."""

import numpy as np
import pytest
from engines import ROUTES, engine, on_every_engine

import fastsplit as fs
from fastsplit import _core

COLUMNS = {
    "noise": lambda rng, n: rng.random(n),
    "small integers": lambda rng, n: rng.integers(-20, 20, n),
    "wide integers": lambda rng, n: rng.integers(10**6, size=n),
    "mostly the lowest": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.1),
    "mostly one in the middle": lambda rng, n: rng.integers(-9, 9, n) * (rng.random(n) < 0.2),
    "every octave": lambda rng, n: 2 ** rng.uniform(-140, 120, n),
    "denormal": lambda rng, n: rng.integers(200, size=n) * 1e-45,
    "one outlier": lambda rng, n: np.append(rng.random(n - 1), 1e25),
    "infinite": lambda rng, n: np.append(rng.random(n - 1), np.inf),
    "mostly missing": lambda rng, n: np.where(rng.random(n) < 0.8, np.nan, rng.random(n)),
}


@pytest.mark.parametrize("n_rows", [7, 17, 48, 49, 300, 20_000])
@pytest.mark.parametrize("n_classes", [2, 3, 5, 40])
@pytest.mark.parametrize("heaviest", [1, 3, 255])
def test_each_column(heaviest, n_classes, n_rows):
    rng = np.random.default_rng([heaviest, n_classes, n_rows])
    X = np.column_stack([make(rng, n_rows) for make in COLUMNS.values()]).astype(np.float32)
    y, weights = rng.integers(n_classes, size=n_rows), rng.integers(heaviest, size=n_rows) + 1
    for criterion, least in ("gini", 1), ("entropy", 2):
        options = {"sample_weight": weights, "min_samples_leaf": least}
        splits = on_every_engine(fs.feature_splits, X, y, criterion, **options)
        best = on_every_engine(fs.best_split, X, y, criterion, **options)
        assert best.gain == pytest.approx(max(split.gain for split in splits if split), rel=1e-9)


def routes_taken(route, function, *args, **kwargs):
    with engine(route=route):
        function(*args, **kwargs)
        return _core.force_route("any")


@pytest.mark.parametrize("route", sorted(set(ROUTES) - {"any"}))
@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize("function", [fs.best_split, fs.feature_splits, fs.grow_tree])
def test_a_forced_route_runs(function, criterion, route):
    rng = np.random.default_rng(0)
    X, y = rng.random((20, 6)), rng.integers(2, size=(20, 2 if route == "targets" else 1))
    assert routes_taken(route, function, X, y, criterion) == {route}


def test_each_route_is_chosen_for_some_tree():
    rng = np.random.default_rng(0)
    X, y = rng.random((2000, 8)), rng.integers(2, size=(2000, 16))
    assert routes_taken("any", fs.grow_tree, X, y[:, 0]) == {"blocks", "network", "sort"}
    assert routes_taken("any", fs.grow_tree, X.round(1), y[:, 0]) == {"ranks", "network", "pairs"}
    assert routes_taken("any", fs.grow_tree, X, y) == {"targets"}


@pytest.mark.parametrize("n_labels", [1, 3])
@pytest.mark.parametrize("heaviest", [1, 4])
def test_subtracted_histograms_give_the_same_tree(heaviest, n_labels):
    """Classes vanish and columns go constant on the way down, and a side's weights may be equal."""
    rng = np.random.default_rng([heaviest, n_labels])
    X = np.column_stack([make(rng, 3000) for make in COLUMNS.values()]).astype(np.float32)
    y = (X[:, [1]] + rng.integers(9, size=(3000, n_labels))) // 6
    weights = np.where(X[:, 1] < 0, heaviest, rng.integers(heaviest, size=3000) + 1)

    def grow():
        return fs.grow_tree(X, y.astype(int), sample_weight=weights, min_samples_leaf=2)

    assert on_every_engine(grow).n_leaves > 100


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("weighted", [False, True])
def test_many_targets(weighted, criterion):
    rng = np.random.default_rng(1)
    X = np.column_stack([make(rng, 150) for make in COLUMNS.values()]).astype(np.float32)
    y = rng.integers(3, size=(150, 40)) + (X[:, [0]] > rng.random(40))
    options = {"sample_weight": rng.random(150) if weighted else None, "min_samples_leaf": 2}
    assert on_every_engine(fs.grow_tree, X, y, criterion, **options).n_leaves > 30


@pytest.mark.parametrize("heaviest", [1, 3])
def test_columns_that_are_mostly_one_value(heaviest):
    """The common value may be the least, one in the middle, or missing. Rows repeat."""
    rng = np.random.default_rng(heaviest)
    values = rng.integers(-300, 300, (2000, 24)) // 10 ** rng.integers(3, size=24)
    X = np.where(rng.random(values.shape) < 0.1, values, np.tile([-300, 0, np.nan], 8))
    y = (X[:, :9] > 1).sum(axis=1) + rng.integers(2, size=2000)
    options = {
        "rows": rng.integers(2000, size=3000),
        "sample_weight": rng.integers(heaviest, size=2000) + 1,
        "max_features": 9,
        "random_state": 0,
    }
    assert on_every_engine(fs.Splitter(X).grow_tree, y, **options).n_leaves > 100
