"""SHAP values on one thread, beside the quadrature that shap has as an experiment."""

import numpy as np
import pytest
import shap
from cases import load
from timing import best_times

import fastsplit as fs
from fastsplit import estimators

TABLE = "serving"


def as_shap_model(booster):
    """The same trees in shap's own form, since scikit-learn cannot hold them."""
    trees = [
        {
            "children_left": nodes.left,
            "children_right": nodes.right,
            "children_default": np.where(nodes.missing_left, nodes.left, nodes.right),
            "features": nodes.feature,
            "thresholds": nodes.threshold,
            "values": nodes.value,
            "node_sample_weight": nodes.weight,
        }
        for nodes in (tree.nodes for tree in booster.trees)
    ]
    return {"trees": trees, "base_offset": booster.baseline[0]}


@pytest.fixture(scope="module", params=["full forest", "booster"])
def fitted(request):
    X, y, _ = load("1e5")
    if request.param == "booster":
        model = estimators.ExactGradientBoostingClassifier(early_stopping=False).fit(X, y)
        theirs, n_rows = as_shap_model(model.booster_), 10_000
    else:
        model = estimators.RandomForestClassifier(10, random_state=0).fit(X, y)
        theirs, n_rows = model.to_sklearn(), 500
    return request.param, model, shap.TreeExplainer(theirs, enable_experimental=True), X[:n_rows]


@pytest.mark.parametrize("one_row", [False, True])
def test_shap_values(results, fitted, one_row):
    name, model, explainer, X = fitted
    X, rounds, target = (X[:1], 20, 1) if one_row else (X, 3, 5)
    np.testing.assert_allclose(
        fs.shap_values(model, X[:20]).values, explainer.shap_values(X[:20]), atol=1e-9
    )
    baseline, seconds = best_times(
        lambda: explainer.shap_values(X, check_additivity=False),
        lambda: fs.shap_values(model, X, n_jobs=1),
        rounds=rounds,
    )
    rows = "1 row" if one_row else f"{len(X):,} rows"
    results.figures.append(
        (f"SHAP of {rows}, {name}: ratio", baseline / seconds, "at least", target)
    )


def test_two_threads(results, fitted):
    name, model, _, X = fitted
    one, two = best_times(
        *(lambda n=n: fs.shap_values(model, X, n_jobs=n) for n in (1, 2)), rounds=4
    )
    results.figures.append((f"SHAP, {name}: speed-up on two threads", one / two, "at least", 1.6))
