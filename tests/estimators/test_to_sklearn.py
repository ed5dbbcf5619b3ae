"""Our models as scikit-learn's own, and in the tools that need those."""

import numpy as np
import pandas as pd
import pytest
import shap
import sklearn.tree
import treelite

from fastsplit import estimators
from fastsplit._study.sample_data import make_sample

X, Y = make_sample(600, 4, n_classes=3)
X = X * np.float64(1.1)
GAPS = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("name", [name for name in estimators.__all__ if "Boosting" not in name])
def test_the_same_predictions(name, several):
    y = np.array(["a", "b", "c"])[Y] if name.endswith("Classifier") else Y + X[:, 0]
    y = np.column_stack([y, y[::-1]]) if several else y
    frame = pd.DataFrame(GAPS, columns=list("pqrs"))
    model = getattr(estimators, name)(random_state=0, max_depth=8).fit(frame, y)
    theirs = model.to_sklearn()
    assert (type(theirs).__name__, type(theirs).__module__.split(".")[0], theirs.max_depth) == (
        name,
        "sklearn",
        8,
    )
    assert (theirs.apply(frame) == model.apply(frame)).all()
    predict = "predict_proba" if name.endswith("Classifier") else "predict"
    np.testing.assert_allclose(
        getattr(theirs, predict)(frame), getattr(model, predict)(frame), atol=1e-12
    )
    np.testing.assert_allclose(theirs.feature_importances_, model.feature_importances_, atol=1e-9)


def test_export_text():
    model = estimators.DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"])
    assert "class: yes" in sklearn.tree.export_text(model.to_sklearn())


def test_a_threshold_moves_to_where_float32_can_hold_it():
    x = np.array([[1 + 2**-24 - 2**-40], [1 + 2**-24 + 2**-30]])
    assert estimators.DecisionTreeClassifier().fit(x, [0, 1]).to_sklearn().predict(x).tolist() == [
        0,
        1,
    ]


@pytest.mark.parametrize(
    "column",
    [
        [20260704, 20260705],
        [1, 1 + 1e-12],
        np.array([1, 2], "M8[D]"),
        pd.Categorical(["b", "a"], ordered=True),
    ],
    ids=str,
)
def test_what_cannot_be_held_is_refused(column):
    model = estimators.DecisionTreeClassifier().fit(pd.DataFrame({"day": column}), [0, 1])
    with pytest.raises(ValueError, match="cannot hold the split on day"):
        model.to_sklearn()


@pytest.mark.parametrize("name", ["DecisionTreeRegressor", "RandomForestRegressor"])
@pytest.mark.parametrize("n_levels", [40, 300])
def test_categories_up_to_the_most_that_it_holds(name, n_levels):
    codes = np.arange(600) % n_levels
    frame = pd.DataFrame({"x": X[:, 0], "shop": pd.Series([f"s{c}" for c in codes]).mask(Y == 2)})
    model = getattr(estimators, name)(max_depth=4, random_state=0).fit(frame, X[:, 0] + codes % 7)
    if n_levels < 256:
        np.testing.assert_allclose(model.to_sklearn().predict(frame), model.predict(frame))
    else:
        with pytest.raises(ValueError, match="cannot hold the split on shop"):
            model.to_sklearn()


def test_shap_values_add_up_to_our_predictions():
    model = estimators.RandomForestRegressor(10, max_depth=6, random_state=0).fit(X, Y + X[:, 0])
    explainer = shap.TreeExplainer(model.to_sklearn())
    np.testing.assert_allclose(
        explainer.shap_values(X).sum(axis=1) + explainer.expected_value, model.predict(X), atol=1e-6
    )


def test_treelite_predicts_as_we_do():
    model = estimators.RandomForestClassifier(10, random_state=0).fit(GAPS.astype("f4"), Y)
    theirs = treelite.gtil.predict(
        treelite.sklearn.import_model(model.to_sklearn()), GAPS.astype("f4")
    )
    np.testing.assert_allclose(
        theirs.reshape(len(Y), -1), model.predict_proba(GAPS.astype("f4")), atol=1e-6
    )


@pytest.mark.parametrize("name", ["RandomForestRegressor", "ExtraTreesRegressor"])
def test_rows_that_a_tree_did_not_draw_agree_too(name):
    """On a grid, such rows lie at the midpoints of those that it drew."""
    grid = np.random.default_rng(0).integers(40, size=(200, 2)) * 0.0123456789
    forest = getattr(estimators, name)(20, bootstrap=True, max_depth=9, random_state=0)
    theirs = forest.fit(grid, np.sin(50 * grid).sum(axis=1)).to_sklearn()
    assert (theirs.apply(grid) == forest.apply(grid)).all()
    assert {member.max_depth for member in theirs.estimators_} == {9}


def test_too_many_levels_are_refused_with_a_remedy():
    frame = pd.DataFrame({"postcode": [f"p{i % 300}" for i in range(600)]})
    with pytest.raises(ValueError, match=r"postcode.*pool the rare levels"):
        estimators.DecisionTreeRegressor().fit(frame, np.arange(600) % 300).to_sklearn()
