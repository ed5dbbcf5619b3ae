"""Kinds of input that tree libraries get wrong. Each expected value was worked out exactly."""

import pickle

import numpy as np
import pandas as pd
import pytest
from engines import on_every_engine
from oracle import Node, check_split

import fastsplit as fs
from fastsplit.estimators import DecisionTreeClassifier, RandomForestClassifier

nan, inf = np.nan, np.inf
SQUARES = {"criterion": "squared_error"}
ULP = np.spacing(3.0)


def columns(*values, dtype=float):
    return np.array(values, dtype).T


# name: X, y, options, and the feature, left rows and gain
CASES = {
    "dates that float32 merges": (
        columns([20270102, 20270101, 20270103, 20270101], dtype="i4"), [1, 0, 1, 0], {},
        (0, [1, 3], 1 / 2)),
    "integers that float64 merges": (
        columns([2**60 + 2, 2**60, 2**60 + 3, 2**60 + 1], dtype="i8"), [1, 0, 1, 0], {},
        (0, [1, 3], 1 / 2)),
    "the top of uint64": (
        columns([2**64 - 1, 2**64 - 2, 0], dtype="u8"), [1, 0, 0], {}, (0, [1, 2], 4 / 9)),
    "both ends of int64": (
        columns([2**63 - 1, -(2**63)], dtype="i8"), [1, 0], {}, (0, [1], 1 / 2)),
    "a tiny feature": (
        columns([1, 3, 2, 4], [1e-12, 2e-12, 3e-12, 4e-12], dtype="f4"), [0, 0, 1, 1], {},
        (1, [0, 1], 1 / 2)),
    "a midpoint that rounds up": (
        columns([3 + ULP, 3 + 2 * ULP]), [0, 1], {}, (0, [0], 1 / 2)),
    "a midpoint that overflows": (
        columns([1.6e308, 1.7e308]), [0, 1], {}, (0, [0], 1 / 2)),
    "a float16 midpoint": (
        columns([2049 + 1, 2052, 65504], dtype="f2"), [0, 1, 1], {}, (0, [0], 4 / 9)),
    "infinity against the largest float": (
        columns([inf, np.finfo(float).max, -inf]), [1, 0, 0], {}, (0, [1, 2], 4 / 9)),
    "infinity against missing": (
        columns([nan, inf, -inf, 0]), [1, 0, 0, 0], {}, (0, [1, 2, 3], 3 / 8)),
    "signed zeros": (columns([-0.0, 0.0, -0.0, 0.0]), [0, 1, 0, 1], {}, None),
    "one value and missing": (columns([4, nan, 4, nan]), [0, 1, 0, 1], {}, (0, [0, 2], 1 / 2)),
    "missing rows count on the left": (
        columns([nan, 1, 2, 3]), [0, 2, 9, 9], SQUARES, (0, [0, 1], 16)),
    "missing in one column only": (
        columns([nan, 1, nan, 2], [4, 3, 2, 1]), [7, 7, 1, 1], SQUARES, (1, [2, 3], 9)),
    "weighted missing rows": (
        columns([1, 2, nan, nan]), [0, 1, 0, 1], {"sample_weight": [1, 1, 5, 1]},
        (0, [0, 2, 3], 9 / 56)),
    "missing rows move the threshold": (
        columns([1, 2, 3, nan, nan]), [0, 5, 6, 6, 6], SQUARES, (0, [0], 529 / 100)),
    "a column missing wherever there is weight": (
        columns([nan, nan, 1], [2, 1, 3]), [0, 4, 99], {"sample_weight": [1, 1, 0], **SQUARES},
        (1, [1], 4)),
    "weight 0 does not fill a leaf": (
        columns([1, 2, 3, 4, 5]), [1, 1, 0, 0, 0],
        {"sample_weight": [1, 0, 1, 1, 1], "min_samples_leaf": 2}, (0, [0, 2], 1 / 8)),
    "tiny weights": (
        columns([1, 2, 3]), [0, 0, 1], {"sample_weight": [1e-300, 2e-300, 1e-300]},
        (0, [0, 1], 3 / 8)),
    "weights far apart": (
        columns([1, 2, 3, 4]), [0, 0, 0, 1], {"sample_weight": [1, 1, 1e-200, 1e-200]},
        (0, [0, 1, 2], 1e-200)),
    "a tie under a weight that is not a power of two": (
        columns([1, 2, 3, 4, 5]), [2, 7, 7, 7, 2],
        {"sample_weight": [0.7, 0.7, 1.4, 0.7, 0.7], **SQUARES}, (0, [0], 20 / 9)),
    "three tenths meet a weight limit": (
        columns([1, 2, 3, 4]), [0, 0, 0, 1],
        {"sample_weight": [0.1, 0.1, 0.7, 0.3], "min_weight_leaf": 3 * 0.1}, (0, [0, 1, 2], 3 / 8)),
    "targets with a large offset": (
        columns([1, 2, 3, 4]), 1e15 + np.array([0, 1, 4, 5]), SQUARES, (0, [0, 1], 4)),
    "tiny targets": (
        columns([1, 2, 3, 4]), [0, 1e-120, 4e-120, 5e-120], SQUARES, (0, [0, 1], 4e-240)),
    "a constant target": (columns([1, 2, 3]), [0.1, 0.1, 0.1], SQUARES, None),
    "tied features": (
        columns([1, 2, 1, 2], [4, 3, 2, 1], [1, 2, 3, 4]), [0, 0, 1, 1], {"criterion": "entropy"},
        (1, [2, 3], 1)),
    "tied thresholds": (columns([1, 2, 3]), [0, 1, 2], {}, (0, [0], 1 / 3)),
    "no gain anywhere": (
        columns([3, 3, 3, 3], [0, 0, 1, 1], [0, 1, 0, 1]), [0, 1, 1, 0], {}, (1, [0, 1], 0)),
    "both children keep the majority": (
        columns([0, 0, 0, 1, 1, 1]), [1, 0, 0, 0, 0, 0], {}, (0, [0, 1, 2], 1 / 18)),
    "a leaf limit on both children": (
        columns([1, 2, 3, nan]), [12, 0, 0, 4], {"min_samples_leaf": 2, **SQUARES},
        (0, [0, 3], 16)),
    "a leaf limit that nothing meets": (
        columns([1, 1, 1, 2]), [0, 0, 1, 1], {"min_samples_leaf": 2}, None),
    "scattered labels": (columns([1, 2, 3]), [-5, 2**62, 2**62], {}, (0, [0], 4 / 9)),
    "big-endian cells": (columns([256, 1, 2], dtype=">i4"), [1, 0, 0], {}, (0, [1, 2], 4 / 9)),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    X, y, options, expected = CASES[name]
    options = {"criterion": "gini", **options}
    split = on_every_engine(fs.best_split, X, y, **options)
    node = Node(y, **options)
    check_split(split, X, node)
    if expected is None:
        assert split is None
        return
    left = [i for i in node.rows if split.goes_left(X)[i]]
    assert (split.feature, left, split.gain) == (
        *expected[:2],
        pytest.approx(expected[2], rel=1e-12, abs=0),
    )


@pytest.mark.parametrize(
    ("values", "dtype", "threshold"),
    [
        ([2, 3], "i1", 2.5),
        ([False, True], "?", 0.5),
        ([0, 2**60], "i8", 2.0**59),
        ([2**60, 2**60 + 1], "i8", 2**60),
        ([-(2**60) - 2, -(2**60)], "i8", -(2**60) - 2),
        ([0.1, 0.2], "f4", float((np.float32(0.1) + np.float32(0.2)) / 2)),
        ([0.1, 0.2], "f2", float(np.float16(0.15)) - float(np.spacing(np.float16(0.15)))),
        ([5, inf], "f8", 5.0),
        ([-inf, inf], "f4", -inf),
        ([0, 5e-324], "f8", 0.0),
    ],
)
def test_threshold(values, dtype, threshold):
    split = fs.best_split(np.array(values, dtype), [0, 1])
    assert split.threshold == threshold
    assert type(split.threshold) is type(threshold)


@pytest.mark.parametrize("dtype", ["u4", "i8", "f8"])
def test_a_value_that_float32_would_round_to_its_negative(dtype):
    x = np.array([2**32 - 2, 1, 2**32 - 1], dtype)  # 1 - (2**32 - 1) rounds to -2**32
    assert on_every_engine(fs.best_split, x, [1, 0, 1]).threshold == 2**31 - 0.5


def test_long_doubles_keep_their_last_bit():
    x = 1 + np.finfo(np.longdouble).eps * np.array([3, 0, 1, 2, nan], np.longdouble)
    split = fs.best_split(x, [1, 0, 0, 1, 1])
    assert (
        (x <= split.threshold).tolist()
        == split.goes_left(x).tolist()
        == [False, True, True, False, False]
    )


@pytest.mark.parametrize(("weights", "left"), [([2, 1], True), ([1, 1], False), ([1, 2], False)])
def test_missing_goes_to_the_heavier_child_if_there_was_none(weights, left):
    split = fs.best_split([1.0, 2.0], [0, 1], sample_weight=weights)
    assert split.goes_left([nan]).tolist() == [left]


@pytest.mark.parametrize("labels", [[0, 5000, 1], [2**62 - 1, 2**62, 2**62 + 1]])
def test_a_small_child_whose_labels_lie_far_apart(labels):
    y = np.repeat(labels, [1, 1, 3000])
    split = fs.best_split(np.arange(3002) > 1, y, sample_weight=np.r_[1, 3, np.full(3000, 0.7)])
    shares = dict(zip(split.classes.tolist(), split.left.value, strict=True))
    assert [shares[label] for label in labels] == [0.25, 0.75, 0]


def test_integers_with_na():
    X, y = pd.DataFrame({"n": pd.array([1, 2, 3, None, None, None], "Int64")}), [0, 0, 0, 1, 1, 1]
    assert str(fs.best_split(X, y)).startswith("n is not missing")
    assert DecisionTreeClassifier().fit(X, y).predict(X).tolist() == y


def test_prediction_is_independent_of_the_coding_and_order_of_categories():
    X = pd.DataFrame({"town": pd.Categorical(["a", "b", "c", None] * 2), "n": [0] * 4 + [1] * 4})
    y = [0, 1, 2, 3, 4, 5, 6, 7]
    unused = list(map(str, range(2000)))
    for model in DecisionTreeClassifier(), RandomForestClassifier(2, bootstrap=False):
        model.fit(X, y)
        for categories in ["new", "c", "b", "a"], ["b", *unused, "new", "a", "c"]:
            town = pd.Categorical(["c", "new", "a", None], categories)
            new = pd.DataFrame({"n": [0, 0, 1, 1], "town": town})
            assert model.predict(new).tolist() == [2, 3, 4, 7]


def test_the_path_of_a_row_with_nan_ends_in_its_leaf():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((400, 3)) < 0.3, nan, rng.random((400, 3)))
    for fitted_on in X, np.nan_to_num(X):
        model = DecisionTreeClassifier().fit(fitted_on, rng.integers(3, size=400))
        paths = model.decision_path(X)
        assert (paths.indices[paths.indptr[1:] - 1] == model.apply(X)).all()


def test_a_very_deep_estimator(tmp_path):
    X, y = np.arange(20_000)[:, None], np.arange(20_000) % 2
    model = pickle.loads(pickle.dumps(DecisionTreeClassifier().fit(X, y)))
    model.save(tmp_path / "deep")
    assert model.get_depth() == 19_999
    assert (DecisionTreeClassifier.load(tmp_path / "deep").predict(X) == y).all()


@pytest.mark.huge
@pytest.mark.parametrize("order", "CF")
def test_more_than_2_to_the_31_cells(order):
    X, y = np.zeros((2**21 + 5000, 1030), np.uint8, order), np.arange(2**21 + 5000) % 3 == 0
    X[:, -1] = y
    X[::7, 0] = 1
    split = fs.best_split(X, y)
    assert (split.feature, split.threshold, split.right.n_samples) == (1029, 0.5, y.sum())
    tree = fs.grow_tree(X, y, max_depth=2)
    assert tree.nodes.feature.tolist() == [1029, -1, -1]
    assert (tree.predict(X) == y).all()


@pytest.mark.huge
def test_more_than_2_to_the_24_float32_rows():
    n_left, n_right = 2**24 + 3, 1001
    x = np.repeat(np.float32([0, 1]), [n_left, n_right])
    weights = np.ones(len(x), np.float32)
    for options in {}, {"sample_weight": weights}:
        split = fs.best_split(x, x > 0, **options)
        assert (split.left.n_samples, split.left.weight) == (n_left, n_left)
    y = np.float32(0.1) + x
    y[::2] += np.float32(1e-7)
    nodes = fs.grow_tree(x, y, "squared_error").nodes
    assert nodes.n_samples.tolist() == [len(x), n_left, n_right]
    means = [y.mean(dtype=float), y[:n_left].mean(dtype=float), y[n_left:].mean(dtype=float)]
    assert nodes.value[:, 0] == pytest.approx(means, rel=1e-12)
    assert y[:n_left].min() < nodes.value[1, 0] < y[:n_left].max()
