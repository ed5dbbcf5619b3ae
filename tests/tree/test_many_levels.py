"""Columns of many thinly filled levels, judged by held-out scores."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier

import fastsplit as fs
from fastsplit import estimators
from fastsplit.estimators import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeRegressor,
    ExtraTreesClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)

N = 4000
TARGETS = {
    "two classes": lambda s: s[:, 0] > 0,
    "five classes": lambda s: np.digitize(s[:, 0], [-1.2, -0.4, 0.4, 1.2]),
    "two labels": lambda s: s > 0,
    "one number": lambda s: s[:, 0],
    "two numbers": lambda s: s,
}


def shops(n_levels, effect, seed=0):
    """Two numeric columns and one of text, and two signals that depend on them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(2 * N, 2)), columns=["a", "b"])
    shop = rng.integers(n_levels, size=2 * N)
    own = rng.normal(size=(10_000, 2))[shop % 10_000]
    signals = X.to_numpy() + effect * own + 0.3 * rng.normal(size=own.shape)
    return X.assign(shop=[f"s{i}" for i in shop]), signals


def models_for(target):
    if "number" in target:
        return RandomForestRegressor(30, random_state=0), DecisionTreeRegressor(max_depth=6)
    return RandomForestClassifier(60, random_state=0), DecisionTreeClassifier(max_depth=6)


def held_out(model, X, y):
    fitted = clone(model).fit(X[:N], y[:N])
    return (
        np.mean(fitted.predict(X[N:]) == y[N:])
        if is_classifier(model)
        else fitted.score(X[N:], y[N:])
    )


@pytest.mark.parametrize("n_levels", [300, 10**9])
@pytest.mark.parametrize("target", TARGETS)
def test_noise_costs_little(target, n_levels):
    X, signals = shops(n_levels, effect=0)
    y = TARGETS[target](signals)
    for model in models_for(target):
        assert held_out(model, X, y) > held_out(model, X[["a", "b"]], y) - 0.03


@pytest.mark.parametrize("target", TARGETS)
def test_levels_that_inform_are_used(target):
    X, signals = shops(200, effect=1.5)
    y = TARGETS[target](signals)
    for model in models_for(target):
        assert held_out(model, X, y) > held_out(model, X[["a", "b"]], y) + 0.1


@pytest.mark.parametrize("effect", [0, 1.5])
def test_newton_trees_are_not_fooled(effect):
    X, signals = shops(400, effect)
    y, errors = signals[:, 0], []
    for table in (X, X[["a", "b"]]):
        tree = fs.grow_tree(table[:N], np.c_[-y[:N], np.ones(N)], fs.Newton(), max_depth=6)
        errors.append(np.mean((tree.predict(table[N:]) - y[N:]) ** 2))
    assert errors[0] < errors[1] * (0.5 if effect else 1.05)


@pytest.mark.parametrize("n_levels", [400, 3000])
def test_the_oob_score_does_not_see_a_rows_own_target(n_levels):
    X, signals = shops(n_levels, effect=1)
    y = signals[:, 0]
    forest = RandomForestRegressor(60, oob_score=True, random_state=0).fit(X[:N], y[:N])
    assert forest.oob_score_ == pytest.approx(forest.score(X[N:], y[N:]), abs=0.04)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("model", [DecisionTreeRegressor, ExtraTreeRegressor])
def test_a_tree_reports_the_rows_that_reach_its_nodes(model, weighted):
    X, signals = shops(900, effect=1)
    X.loc[::17, "shop"] = None
    y, w = signals[:, 0], np.arange(len(X)) % 3 if weighted else np.ones(len(X))
    tree = model(max_depth=7, min_samples_leaf=5, random_state=0).fit(X, y, w).tree_.tree
    passes = tree.decision_path(X).toarray()
    assert 2 in tree.nodes.feature
    assert tree.nodes.n_samples.tolist() == passes[w > 0].sum(axis=0).tolist()
    assert tree.nodes.n_samples.min() >= 5
    np.testing.assert_allclose(tree.nodes.value[:, 0], (w * y) @ passes / (w @ passes), atol=1e-12)


def test_well_filled_levels_keep_the_best_subset():
    X, signals = shops(20, effect=3)
    split = fs.best_split(X, signals[:, 0], "squared_error")
    tree = fs.grow_tree(X, signals[:, 0], "squared_error", max_depth=1)
    assert (tree.nodes.gain[0], tree.nodes.exact[0]) == (split.gain, True)
    assert ((tree.apply(X) == 1) == split.goes_left(X)).all()


def test_a_scored_node_is_a_set_of_levels():
    X, signals = shops(200, effect=3)
    model = DecisionTreeRegressor(max_depth=1).fit(X, signals[:, 0])
    assert model.tree_.tree.condition(0).startswith("shop in {s")
    assert model.tree_.split_kind.tolist() == [1, -1, -1]
    assert model.is_categorical_.tolist() == [False, False, True]
    assert (model.to_sklearn().apply(X) == model.apply(X)).all()


@pytest.mark.parametrize("name", estimators.__all__)
def test_scored_models_are_stored_whole(name, tmp_path):
    X, signals = shops(400, effect=1)
    y = signals[:, 0] > 0 if name.endswith("Classifier") else signals[:, 0]
    model = getattr(estimators, name)(max_depth=4, random_state=0).fit(X[:N], y[:N])
    model.save(tmp_path / "model")
    for copy in (type(model).load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (copy.apply(X) == model.apply(X)).all()


def test_the_scale_of_weights_and_targets_changes_nothing():
    X, signals = shops(400, effect=1)
    y, w = signals[:, 0], 1.0 + np.arange(len(X)) % 3
    plain, scaled = (
        fs.grow_tree(X, y * k + k, "squared_error", sample_weight=w / k, max_depth=5)
        for k in (1, 1e40)
    )
    assert (plain.apply(X) == scaled.apply(X)).all()


def test_extra_trees_draw_subsets_evenly():
    X = pd.DataFrame({"level": list("abc")})
    forest = ExtraTreesClassifier(300, max_depth=1, random_state=0).fit(X, [0, 1, 2])
    subsets = pd.Series([member.apply(X).tobytes() for member in forest])
    assert subsets.value_counts().tolist() == pytest.approx([50] * 6, abs=20)
