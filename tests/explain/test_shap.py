"""SHAP values against their definition, and against the shap package."""

import pickle
import signal
import time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import shap
from engines import ISAS, engine
from numpy.testing import assert_allclose, assert_array_equal
from shapley import brute_force, leaf_by_leaf
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.exceptions import NotFittedError

import fastsplit as fs
from fastsplit import _core, estimators


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def regress(X, y, **options):
    return fs.grow_tree(X, y, "squared_error", **options)


def totals(explained):
    return explained.base_values + explained.values.sum(1)


def with_nodes(tree, **arrays):
    nodes = tree.nodes._replace(**arrays)
    return fs.Tree(_core.NodeBlock.of(nodes, tree.n_features), tree._signature)


def check_by_brute_force(model, X):
    explained, trees = fs.shap_values(model, X), getattr(model, "trees", [model])
    rows = X.astype(object).to_numpy() if isinstance(X, pd.DataFrame) else X
    for i, row in enumerate(rows):
        values, bases = map(np.array, zip(*(brute_force(t, row) for t in trees), strict=True))
        if isinstance(model, fs.Booster):
            k = len(model.baseline)
            values = values.reshape(-1, k, len(row)).sum(0).T
            base = bases.reshape(-1, k).sum(0) + model.baseline
        else:
            values, base = values.mean(0), bases.mean(0)
        assert_allclose(explained.values[i].reshape(values.shape), values, rtol=0, atol=1e-13)
        assert_allclose(explained.base_values[i], base, rtol=0, atol=1e-13)
    return explained


@pytest.mark.parametrize("kind", ["target", "targets", "two", "classes", "sets of classes"])
def test_small_trees_equal_brute_force(rng, kind):
    X = rng.normal(size=(80, 4))
    X[rng.random(X.shape) < 0.15] = np.nan
    y, criterion, shape = {
        "target": (rng.normal(size=80), "squared_error", ()),
        "targets": (rng.normal(size=(80, 19)), "squared_error", (19,)),
        "two": (rng.integers(2, size=80), "gini", (2,)),
        "classes": (np.arange(80) % 21, "entropy", (21,)),
        "sets of classes": (rng.integers([2, 3], size=(80, 2)), "gini", (5,)),
    }[kind]
    tree = fs.grow_tree(X, y, criterion, sample_weight=rng.random(80), max_leaf_nodes=25)
    X[0], X[1] = np.inf, -np.inf
    explained = check_by_brute_force(tree, X[:6])
    assert (explained.values.shape, explained.base_values.shape) == ((6, 4, *shape), (6, *shape))
    assert len(explained.output_names or ()) == sum(shape)


def test_two_values_that_are_not_shares_of_one(rng):
    X = rng.normal(size=(30, 3))
    tree = fs.grow_tree(X, rng.integers(2, size=30))
    check_by_brute_force(tree.with_values(rng.random((tree.n_nodes, 2))), X[:3])


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_boosters_explain_raw_scores(rng, n_classes, monkeypatch):
    monkeypatch.setattr("fastsplit._explain.shap.BATCH_NODES", 15)  # a batch ends within a round
    X = pd.DataFrame({"a": rng.normal(size=200), "b": rng.choice(list("uvwxyz"), 200), "c": 1.0})
    X.loc[::7, "a"] = np.nan
    options = {"max_iter": 3, "max_leaf_nodes": 5, "min_samples_leaf": 5}
    if n_classes:
        model = estimators.ExactGradientBoostingClassifier(**options)
        model.fit(X, rng.integers(n_classes, size=200))
    else:
        model = estimators.ExactGradientBoostingRegressor(loss="poisson", **options)
        model.fit(X, rng.poisson(3, 200))
    check_by_brute_force(model.booster_, X[:4])
    explained, scores = fs.shap_values(model, X), model.booster_.raw_scores(X)
    assert_allclose(totals(explained), scores, atol=1e-13)


@pytest.mark.parametrize(
    ("load", "kind"),
    [
        (load_breast_cancer, estimators.RandomForestClassifier),
        (load_digits, estimators.ExtraTreesClassifier),
        (load_diabetes, estimators.RandomForestRegressor),
        (load_digits, estimators.DecisionTreeClassifier),
        (load_diabetes, estimators.DecisionTreeRegressor),
    ],
)
def test_real_models_equal_shap(load, kind):
    X, y = load(return_X_y=True)
    X = X.astype(np.float32)
    model = kind(random_state=0, **{"n_estimators": 4} if "Decision" not in kind.__name__ else {})
    ours = fs.shap_values(model.fit(X, y), X[:70]).to_shap()
    theirs = shap.TreeExplainer(model.to_sklearn())(X[:70])
    assert isinstance(ours, shap.Explanation)
    assert_allclose(ours.values, theirs.values, atol=1e-9, strict=True)
    assert_allclose(ours.base_values, theirs.base_values, strict=True)
    assert_array_equal(ours.data, theirs.data)


def test_deep_one_hot_tree():
    X, y = np.eye(200), 1.6 ** np.arange(200)
    tree = regress(X, y)
    assert tree.depth > 100
    explained = fs.shap_values(tree, X)
    assert_allclose(totals(explained), y, rtol=0, atol=1e-14 * np.ptp(y))


def chain(features, n_features, rng):
    """Each node has a leaf on its left, for the cells up to its threshold."""
    depth, n = len(features), 2 * len(features) + 1
    stump = regress(np.eye(2, n_features), [0, 1])
    inner = np.arange(0, n - 1, 2)
    arrays = {
        name: np.resize(array[1:2], (n * (len(array) // 3), *array.shape[1:]))
        for name, array in stump.nodes._asdict().items()
    }
    arrays["left"][inner], arrays["right"][inner] = inner + 1, inner + 2
    arrays["feature"][inner], arrays["rule"][inner] = features, _core.Rule.THRESHOLD
    arrays["threshold"][inner] = np.arange(depth)
    arrays["weight"][::2] = np.arange(depth + 1, 0, -1)
    arrays["value"] = rng.normal(size=(n, 1))
    return with_nodes(stump, **arrays)


def test_long_paths_need_fewer_points_than_half_their_features(rng):
    tree = chain(np.arange(300), 300, rng)
    X = np.array([np.full(300, 1e9), np.full(300, -1), rng.choice([-1, 1e9], 300, p=[0.02, 0.98])])
    expected = [leaf_by_leaf(tree, row) for row in X]
    assert_allclose(fs.shap_values(tree, X).values, expected, rtol=0, atol=1e-12)


def test_a_tree_100_000_deep(rng):
    tree = chain(rng.integers(7, size=100_000), 7, rng)
    X = rng.uniform(0, 1e5, (9, 1)) + rng.uniform(0, 3e4, (9, 7))
    assert_allclose(totals(fs.shap_values(tree, X)), tree.predict(X), rtol=0, atol=1e-10)


@pytest.mark.parametrize(("last", "missing_left"), [(0, True), (9, False)])
def test_missing_values_take_their_side(last, missing_left):
    X = np.array([[1], [2], [3], [4], [np.nan]])
    tree = regress(X, [0, 0, 9, 9, last])
    assert tree.nodes.missing_left[0] == missing_left
    assert_allclose(fs.shap_values(tree, X).values[:, 0], tree.predict(X) - (18 + last) / 5)


@pytest.mark.parametrize(("n_levels", "n_rows"), [(6, 300), (90, 9000), (300, 1500)])
def test_levels_are_not_numbers(rng, n_levels, n_rows):
    codes, a, b = rng.integers(n_levels, size=n_rows), *rng.normal(size=(2, n_rows))
    X = pd.DataFrame({"a": a, "level": [f"L{code:03}" for code in codes], "b": b})
    tree = regress(X, codes % 2 * (3 + a) + b, max_depth=4, random_state=0)
    assert 1 in tree.nodes.feature
    assert (tree._schema.feature(1).scores is None) == (n_levels < 300)
    X.loc[0, "level"], X.loc[1, "level"] = "unseen", None
    check_by_brute_force(tree, X[:12])
    assert_allclose(totals(fs.shap_values(tree, X)), tree.predict(X), atol=1e-12)


def test_integers_and_times_that_floats_cannot_tell_apart(rng):
    steps = rng.integers(8, size=(4, 60))
    X = pd.DataFrame(
        {
            "signed": steps[0] - 2**62,
            "unsigned": steps[1].astype(np.uint64) + np.uint64(2**63),
            "time": np.datetime64("2024-01-01") + steps[2].astype("m8[ns]"),
            "exact": [Decimal(10**20 + int(step)) for step in steps[3]],
        }
    )
    X.loc[::9, "time"] = pd.NaT
    tree = regress(X, steps.sum(0), max_leaf_nodes=20)
    assert set(tree.nodes.feature) == {-1, 0, 1, 2, 3}
    explained = check_by_brute_force(tree, X[:10])
    assert explained.data[1].tolist() == X.astype(object).iloc[1].tolist()
    X["signed"] = pd.array([None, *X["signed"][1:]], "Int64")
    check_by_brute_force(tree, X[:3])


def test_a_leaf_gives_zeros_alone_or_in_a_forest(rng):
    X = rng.normal(size=(20, 3))
    leaf, tree = regress(X, np.full(20, 7.0)), regress(X, X[:, 0] * X[:, 1])
    explained = fs.shap_values(leaf, X)
    assert_array_equal(explained.values, np.zeros((20, 3)), strict=True)
    assert_array_equal(explained.base_values, 7)
    check_by_brute_force(fs.Forest([leaf, tree, leaf]), X[:3])


def test_the_base_is_the_weighted_mean_prediction(rng):
    X, weights = rng.normal(size=(100, 3)), np.resize([1, 10], 100)
    tree = regress(X, X[:, 0] + weights, sample_weight=weights, max_depth=4)
    mean = np.average(tree.predict(X), weights=weights)
    for rows in X[:1], X, X[:1]:
        assert_allclose(fs.shap_values(tree, rows).base_values, mean)
    booster = estimators.ExactGradientBoostingRegressor(max_iter=5).fit(X, X[:, 0], weights)
    mean = np.average(booster.predict(X), weights=weights)
    assert_allclose(fs.shap_values(booster, X).base_values, mean)


def test_nodes_that_weigh_nothing(rng):
    X = rng.normal(size=(64, 3))
    tree = regress(X, X.sum(1), max_depth=4)
    weights = tree.nodes.weight.copy()
    weights[1 : tree.nodes.right[0]] = weights[-1] = 0
    tree = with_nodes(tree, weight=weights)
    assert_allclose(totals(check_by_brute_force(tree, X[:12])), tree.predict(X[:12]))


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_bad_weights_are_refused(weight):
    tree = with_nodes(regress([[0], [1]], [0, 1]), weight=np.array([2.0, weight, 2]))
    with pytest.raises(ValueError, match="model has a node whose weight"):
        fs.shap_values(tree, [[0]])


def test_trees_with_different_levels(rng):
    tables = [
        pd.DataFrame({"level": rng.choice(list(levels), 40), "x": rng.normal(size=40)})
        for levels in ("abc", "bcde")
    ]
    trees = [regress(X, (X["level"] == "c") * X["x"], max_depth=3) for X in tables]
    check_by_brute_force(fs.Forest(trees), pd.concat([X[:4] for X in tables]))


def test_every_form_of_table_gives_the_same(rng):
    X = rng.integers(4, size=(150, 5)) * (rng.random((150, 5)) < 0.5)
    forest = fs.grow_forest(X, rng.integers(3, size=150), n_trees=3, random_state=0)
    expected = fs.shap_values(forest, X)
    forms = [X.astype(t) for t in ("f2", "f4", ">f8", "u1")] + [np.asfortranarray(X), X.tolist()]
    for form in *forms, scipy.sparse.csr_array(X), scipy.sparse.coo_array(X), pd.DataFrame(X):
        assert_array_equal(fs.shap_values(forest, form).values, expected.values)
    assert fs.shap_values(forest, X[:0]).values.shape == (0, 5, 3)
    assert expected.feature_names[1] == "x[1]"
    assert repr(expected) == "ShapValues(150 rows, 5 features, 3 outputs)"
    assert_array_equal(pickle.loads(pickle.dumps(expected)).values, expected.values)


def test_columns_are_matched_by_name(rng):
    X = {"size": rng.normal(size=30).tolist(), "town": ["Lyon", "Oslo", None] * 10}
    tree = regress(pd.DataFrame(X), rng.normal(size=30))
    expected = fs.shap_values(tree, pd.DataFrame(X))
    for form in pl.DataFrame({"extra": range(30)} | X)[:, ::-1], pd.DataFrame(X)[["town", "size"]]:
        explained = fs.shap_values(tree, form)
        assert_array_equal(explained.values, expected.values)
        assert explained.feature_names == ("size", "town")
        assert explained.data.T.tolist() == list(X.values())
    one = fs.shap_values(tree, {"town": "Oslo", "size": X["size"][1]})
    assert_array_equal(one.values, expected.values[1:2])


@pytest.mark.parametrize("n_classes", [2, 4])
def test_bits_depend_on_neither_threads_nor_instructions_nor_other_rows(rng, n_classes):
    X = rng.normal(size=(1500, 9))
    X[:, 0] = rng.integers(7, size=1500)
    X[rng.random(X.shape) < 0.05] = np.nan
    y = rng.integers(n_classes, size=1500)
    forest = fs.grow_forest(X, y, n_trees=5, categorical_features=[0], random_state=0)
    expected = fs.shap_values(forest, X[:203], n_jobs=1).values
    for isa in ISAS:
        for n_jobs, n_rows in (3, 203), (1, 1), (1, 3), (2, 11):
            with engine(isa):
                values = fs.shap_values(forest, X[203 - n_rows : 203], n_jobs=n_jobs).values
            assert values.tobytes() == expected[-n_rows:].tobytes()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c(rng, n_jobs):
    tree, X = chain(np.arange(30_000) % 2000, 2000, rng), np.broadcast_to(0.0, (2000, 2000))
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    start = time.process_time()
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            fs.shap_values(tree, X, n_jobs=n_jobs)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert time.process_time() - start < 1


def test_bad_arguments():
    tree = regress(np.eye(3), [1, 2, 3])
    with pytest.raises(TypeError, match="model must be"):
        fs.shap_values("tree", np.eye(3))
    with pytest.raises(NotFittedError):
        fs.shap_values(estimators.DecisionTreeClassifier(), np.eye(3))
    with pytest.raises(ValueError, match="X has 2 columns"):
        fs.shap_values(tree, np.eye(2))
    with pytest.raises(ValueError, match="n_jobs"):
        fs.shap_values(tree, np.eye(3), n_jobs=0)
