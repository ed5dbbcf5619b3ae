"""Forests without scikit-learn, and opening any saved model."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastsplit as fs
from fastsplit import estimators

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.random(400), "b": RNG.random(400), "c": RNG.choice(list("xyz"), 400)})
NUMBERS = (X.a * X.b + (X.c == "x") + RNG.normal(size=400) / 10).to_numpy()
LABELS = np.array(["low", "middle", "top"])[np.digitize(NUMBERS, [0.2, 1])]
MODELS = [
    ("RandomForestClassifier", LABELS, {}),
    ("RandomForestClassifier", np.c_[LABELS, LABELS[::-1]], {}),
    ("RandomForestRegressor", NUMBERS, {"criterion": "squared_error"}),
    ("RandomForestRegressor", np.c_[NUMBERS, NUMBERS**2], {"criterion": "squared_error"}),
    ("ExtraTreesClassifier", LABELS, {"splitter": "random", "bootstrap": False}),
]


@pytest.mark.parametrize(("name", "y", "options"), MODELS)
def test_it_is_the_estimators_forest(name, y, options, tmp_path):
    weights = RNG.random(400)
    model = getattr(estimators, name)(7, random_state=3).fit(X, y, weights)
    forest = fs.grow_forest(X, y, n_trees=7, random_state=3, sample_weight=weights, **options)
    model.save(tmp_path / "estimator")
    forest.save(tmp_path / "forest")
    copies = fs.load(tmp_path / "estimator"), fs.load(tmp_path / "forest")
    for own in forest, *copies, pickle.loads(pickle.dumps(forest)):
        assert own == forest
        np.testing.assert_array_equal(own.predict(X), model.predict(X))
        np.testing.assert_array_equal(own.apply(X), model.apply(X))
        np.testing.assert_array_equal(own.feature_importances, model.feature_importances_)
        if forest.classes is not None:
            np.testing.assert_array_equal(own.predict_proba(X), model.predict_proba(X))


def test_a_newton_forest_averages_steps():
    y = np.c_[-NUMBERS, np.ones(400)]
    forest = fs.grow_forest(X[:300], y[:300], fs.Newton(0.5), n_trees=30, random_state=0, n_jobs=2)
    np.testing.assert_allclose(forest.predict(X), np.mean([t.predict(X) for t in forest.trees], 0))
    assert np.std(forest.predict(X[300:]) - NUMBERS[300:]) < 0.2
    assert repr(forest) == "Forest(newton, 30 trees)"
    with pytest.raises(ValueError, match="predict_proba needs classes"):
        forest.predict_proba(X)


def test_loading_needs_no_scikit_learn(tmp_path):
    estimators.DecisionTreeClassifier().fit([[1], [2]], ["a", "b"]).save(tmp_path / "tree")
    code = """if True:
        import sys, fastsplit as fs
        print(*(type(fs.load(path)).__name__ for path in sys.argv[1:]))
        print(fs.load(sys.argv[1]).predict([2]), fs.grow_forest([1, 2], [0, 1]))
        print({"sklearn", "scipy", "joblib"} & set(sys.modules))
    """
    old = [
        Path(__file__).parents[1] / f"fixtures/{name}-v1.fastsplit" for name in ("tree", "forest")
    ]
    printed = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "tree", *old], text=True
    )
    assert printed.splitlines() == ["Tree Tree Forest", "['b'] Forest(gini, 100 trees)", "set()"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_trees": 0}, ValueError, "n_trees must be at least 1"),
        ({"n_trees": 10**7}, ValueError, "n_trees comes to"),
        ({"bootstrap": "no"}, TypeError, "bootstrap must be True or False"),
        ({"bootstrap": False, "max_samples": 3}, ValueError, "max_samples needs bootstrap"),
        ({"splitter": "fast"}, ValueError, "splitter must be"),
        ({"sample_weight": [1, -1, 1]}, ValueError, "sample_weight must be finite"),
        ({"y": [1, np.nan, 2], "max_samples": 1, "n_trees": 1}, ValueError, "y has missing"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        fs.grow_forest(**{"X": [1, 2, 3], "y": [1, 2, 3], "criterion": "squared_error"} | options)


def test_joining_trees():
    trees = [fs.grow_tree([1, 2], y) for y in (["a", "b"], ["b", "a"], ["a", "c"])]
    assert fs.Forest(trees[:2]).predict_proba([1]).tolist() == [[0.5, 0.5]]
    with pytest.raises(ValueError, match="differ in their features or classes"):
        fs.Forest(trees)
    with pytest.raises(TypeError, match="trees must hold only trees"):
        fs.Forest([None])


def test_trees_whose_times_have_different_units_each_read_their_own():
    days = np.array(["2024-01-01", "2024-01-03"], "M8[D]")
    trees = [
        fs.grow_tree(days.astype(f"M8[{unit}]"), [0, 1], "squared_error") for unit in ("s", "ms")
    ]
    assert fs.Forest(trees).predict(days).tolist() == [0, 1]
