"""Custom criteria: pruning against the full sweep, sparse statistics, and optional functions."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from engines import on_every_engine
from problems import make_features, pick

import fastsplit as fs

DOUBLES = ctypes.POINTER(ctypes.c_double)
SCORE = ctypes.CFUNCTYPE(ctypes.c_double, DOUBLES, DOUBLES, ctypes.c_void_p)
NODE_FUNCTION = ctypes.CFUNCTYPE(None, DOUBLES, ctypes.c_void_p, DOUBLES)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("scores") / "scores.so"
    source = Path(__file__).parents[1] / "support/scores.c"
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", source, "-o", path, "-lm"], check=True)
    return ctypes.CDLL(path)


def squares(library, n, **options):
    return fs.CustomCriterion(SCORE(("squares", library)), n, context=ctypes.c_long(n), **options)


def newton(library, reg_lambda, **options):
    return fs.CustomCriterion(
        SCORE(("newton", library)),
        2,
        context=np.array([reg_lambda]),
        prepare=NODE_FUNCTION(("newton_state", library)),
        n_state=2,
        value=NODE_FUNCTION(("newton_step", library)),
        n_values=1,
        **options,
    )


def problem(seed, n_classes):
    rng = np.random.default_rng(seed)
    n = pick(rng, [30, 400, 3000])
    X = np.c_[rng.normal(size=n), make_features(rng, n, 4)]
    noisy = X[:, 0].argsort().argsort() / n + rng.normal(size=n) * pick(rng, [0.05, 0.5, 9])
    y = (noisy.argsort().argsort() / n) ** pick(rng, [1, 8]) * n_classes // 1
    weights = pick(
        rng, [None, rng.integers(4, size=n), rng.random(n), np.exp(6 * rng.normal(size=n))]
    )
    return rng, X, y.astype(int), {"sample_weight": weights, "min_samples_leaf": pick(rng, [1, 4])}


def cuts(splits):
    return [split and (split.threshold, split.missing_left, split.gain) for split in splits]


@pytest.mark.parametrize("seed", range(60))
def test_pruning_agrees_with_the_full_sweep(library, seed):
    n_classes = 2 + seed % 3
    rng, X, labels, options = problem(seed, n_classes)
    one_hot, steps = (
        np.eye(n_classes)[labels],
        np.c_[rng.normal(size=len(X)) + labels - 1, rng.random(len(X))],
    )
    cases = [
        (labels, lambda **given: squares(library, n_classes, classifies=True, **given)),
        (one_hot, lambda **given: squares(library, n_classes, **given)),
        (
            labels % 2,
            lambda **given: fs.CustomCriterion(
                SCORE(("hellinger", library)), 2, classifies=True, **given
            ),
        ),
        (steps, lambda **given: newton(library, 0.5, **given)),
    ]
    for y, make in cases:
        pruned, swept = make(convex=True), make()
        assert on_every_engine(fs.best_split, X, y, pruned, **options) == fs.best_split(
            X, y, swept, **options
        )
        assert cuts(fs.feature_splits(X, y, pruned, **options)) == cuts(
            fs.feature_splits(X, y, swept, **options)
        )
        assert fs.grow_tree(X, y, pruned, max_depth=4, **options) == fs.grow_tree(
            X, y, swept, max_depth=4, **options
        )


@pytest.mark.parametrize("classifies", [False, True])
def test_a_convex_score_is_asked_about_few_cuts(library, classifies):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50_000, 8))
    y = (X[:, 3] + rng.normal(size=len(X)) > 2).astype(int)
    criterion = fs.CustomCriterion(
        SCORE(("hellinger", library)), 2, classifies=classifies, convex=True, context=np.zeros(1)
    )
    n_calls = ctypes.c_long.in_dll(library, "n_calls")
    n_calls.value = 0
    assert fs.best_split(X, y if classifies else np.eye(2)[y], criterion, n_jobs=1).feature == 3
    assert 0 < n_calls.value < X.size / 20


@pytest.mark.parametrize("seed", range(20))
def test_classes_and_sparse_rows_are_their_dense_sums(library, seed):
    rng, X, labels, options = problem(seed, 9)
    one_hot = np.eye(9)[labels]
    expected = fs.best_split(X, one_hot, squares(library, 9), **options)
    found = fs.best_split(X, labels, squares(library, 9, classifies=True), **options)
    assert found.gain == pytest.approx(expected.gain, rel=1e-11)
    dense = one_hot + rng.normal(size=one_hot.shape) * (rng.random(one_hot.shape) < 0.1) / 4
    dense[::7] = 0
    trees = [
        fs.grow_tree(X, y, squares(library, 9), max_depth=3, **options).nodes
        for y in (dense, scipy.sparse.csc_array(dense))
    ]
    assert trees[1].n_samples.tolist() == trees[0].n_samples.tolist()
    np.testing.assert_allclose(trees[1].gain, trees[0].gain, rtol=1e-11)
    np.testing.assert_allclose(
        trees[1].value, trees[0].value, rtol=1e-11, atol=1e-14 * trees[0].weight[0]
    )


@pytest.mark.parametrize("convex", [False, True])
def test_a_copy_of_newtons_gain_grows_newtons_tree(library, convex, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4))
    y = np.c_[X[:, 0] * X[:, 1] + rng.normal(size=2000), rng.random(2000)]
    copy = newton(library, 2.0, total=True, convex=convex)
    fs.grow_tree(X, y, copy, max_leaf_nodes=25).save(tmp_path / "tree")
    ours, theirs = fs.load(tmp_path / "tree"), fs.grow_tree(X, y, fs.Newton(2.0), max_leaf_nodes=25)
    assert ours.nodes.threshold.tolist() == theirs.nodes.threshold.tolist()
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.feature_importances, theirs.feature_importances)
    alpha = 1.01 * theirs.pruning_path()[0][2]
    assert ours.prune(alpha).n_leaves == theirs.prune(alpha).n_leaves < 25
    as_mean = fs.grow_tree(X, y, newton(library, 2.0), max_leaf_nodes=25)
    assert as_mean.nodes.threshold.tolist() != ours.nodes.threshold.tolist()


def test_a_tree_of_custom_classes_predicts_labels(library, tmp_path):
    criterion = fs.CustomCriterion(SCORE(("hellinger", library)), 2, classifies=True)
    X = pd.DataFrame({"town": list("aabbcc"), "age": [1, 2, 3, 4, 5, 9]})
    y = pd.Series(["no", "no", "yes", "yes", "no", "yes"])
    fs.grow_tree(X, y, criterion).save(tmp_path / "tree")
    assert fs.load(tmp_path / "tree").predict(X).tolist() == y.tolist()
    assert fs.grow_forest(X, y, criterion, n_trees=3).predict_proba(X).shape == (6, 2)
    with pytest.raises(ValueError, match="y has 3 classes, but the criterion has n_statistics=2"):
        fs.best_split(X, list("abcabc"), criterion)


def test_sparse_statistics_order_many_levels(library):
    rng = np.random.default_rng(0)
    towns = rng.integers(300, size=3000)
    y = scipy.sparse.csr_array(np.eye(40)[towns % 2])
    X = pd.DataFrame({"town": [f"t{town}" for town in towns]})
    stump = fs.grow_tree(X, y, squares(library, 40), max_depth=1)
    assert (stump.predict(X).argmax(axis=1) == towns % 2).mean() > 0.95


def test_a_failing_function_is_reported_and_the_splitter_lives_on():
    splitter, y = fs.Splitter([1, 2, 3, 4]), [1.0, 1, 5, 5]
    sound = SCORE(lambda left, right, _: abs(left[0] - right[0]))
    failing = fs.CustomCriterion(SCORE(lambda *_: 1 / 0), 1)
    for call in splitter.best_split, splitter.grow_tree:
        with pytest.raises(ValueError, match="criterion raised ZeroDivisionError"):
            call(y, failing)

    def undefined(sums, context, out):
        out[0] = np.nan

    with pytest.raises(ValueError, match="value function gave a number that is not finite"):
        splitter.grow_tree(
            y, fs.CustomCriterion(sound, 1, value=NODE_FUNCTION(undefined), n_values=1)
        )
    with pytest.raises(ValueError, match=r"y must have shape \(4, 1\)"):
        splitter.grow_tree(scipy.sparse.eye_array(4), fs.CustomCriterion(sound, 1))
    with pytest.raises(ValueError, match="y has infinite values"):
        splitter.grow_tree(scipy.sparse.csr_array([[np.inf]] * 4), fs.CustomCriterion(sound, 1))
    assert splitter.best_split(y, fs.CustomCriterion(sound, 1)).threshold == 1.5


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"score": abs}, TypeError, "score must be a Numba cfunc"),
        ({"score": SCORE(0)}, ValueError, "score is a null pointer"),
        ({"prepare": SCORE(abs), "n_state": 1}, TypeError, "prepare must have the type void"),
        ({"value": NODE_FUNCTION(abs)}, ValueError, "value and n_values must be given together"),
        ({"n_state": 3}, ValueError, "prepare and n_state must be given together"),
        ({"convex": "no"}, TypeError, "convex must be True or False"),
        ({"context": [1.0]}, TypeError, "context must be a NumPy array"),
        ({"context": np.zeros(4)[::2]}, ValueError, "context must be a C-contiguous"),
        (
            {"classifies": True, "value": NODE_FUNCTION(abs), "n_values": 1},
            ValueError,
            "value cannot be given",
        ),
    ],
)
def test_bad_settings(options, error, message):
    with pytest.raises(error, match=message):
        fs.CustomCriterion(**{"score": SCORE(abs), "n_statistics": 2} | options)
