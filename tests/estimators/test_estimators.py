"""The trees, forests and boosters as scikit-learn estimators."""

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from processes import run_python
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
)
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from fastsplit import estimators
from fastsplit._study.sample_data import make_sample
from fastsplit.estimators import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
)

# As in scikit-learn's own forests: a bootstrap of weighted rows differs from one of repeated rows.
UNEQUAL_DRAWS = "check_sample_weight_equivalence_on_"
MODELS = [getattr(estimators, name)() for name in estimators.__all__]
MODELS = [m.set_params(n_estimators=5) if hasattr(m, "bootstrap") else m for m in MODELS]
MODELS = [m.set_params(max_iter=20) if hasattr(m, "max_iter") else m for m in MODELS]
CHECKS = [
    (model, check)
    for given in MODELS
    for model, check in estimator_checks_generator(given)
    if hasattr(model, "decision_function")
    or "decision_function" not in getattr(check, "func", check).__name__
    if not (
        getattr(model, "bootstrap", False)
        and getattr(check, "func", check).__name__.startswith(UNEQUAL_DRAWS)
    )
]


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize(
    ("estimator", "check"), CHECKS, ids=lambda x: getattr(x, "func", type(x)).__name__
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.fixture(scope="module")
def cancer():
    X, y = load_breast_cancer(return_X_y=True)
    return train_test_split(X, y, test_size=0.3, random_state=42, stratify=y)


@pytest.mark.parametrize(
    ("criterion", "depth", "leaves", "accuracy"),
    [("gini", 6, 16, (0.906, 0.936)), ("entropy", 7, 15, (0.941, 0.965))],
)
def test_breast_cancer(cancer, criterion, depth, leaves, accuracy):
    X, X_test, y, y_test = cancer
    model = DecisionTreeClassifier(criterion=criterion).fit(X, y)
    assert (model.get_depth(), model.get_n_leaves()) == (depth, leaves)
    assert (model.tree_.feature[0], model.tree_.threshold[0]) == (20, pytest.approx(16.795))
    assert accuracy[0] <= round(model.score(X_test, y_test), 3) <= accuracy[1]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_depth": 3},
        {"min_samples_leaf": 0.05},
        {"min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.1},
        {"min_impurity_decrease": 0.004},
        {"ccp_alpha": 0.005},
        {"max_leaf_nodes": 9},
        {"class_weight": "balanced"},
        {"class_weight": {0: 2, 2: 0.5}},
        {"criterion": "log_loss"},
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_the_same_model_as_scikit_learn_where_nothing_ties(name, options):
    X, y = make_sample(1500, 5, n_classes=3)
    weights = np.random.default_rng(0).uniform(0.5, 2, 1500)
    options = {"min_samples_leaf": 40, **options}
    if name.endswith("Regressor"):
        y = np.column_stack([y + X[:, 4], X[:, 0] ** 2])
        options = {
            key: value for key, value in options.items() if key not in ("class_weight", "criterion")
        }
    ours, theirs = globals()[name](**options), getattr(sklearn.tree, name)(**options)
    for model in (ours, theirs):
        model.fit(X, y, weights)
    predict = "predict_proba" if name.endswith("Classifier") else "predict"
    np.testing.assert_allclose(getattr(ours, predict)(X), getattr(theirs, predict)(X), atol=1e-10)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-10)
    if "max_leaf_nodes" in options:  # scikit-learn then numbers the nodes in another order
        return
    for array in (
        "children_left",
        "children_right",
        "feature",
        "threshold",
        "value",
        "impurity",
        "n_node_samples",
        "weighted_n_node_samples",
    ):
        np.testing.assert_allclose(
            getattr(ours.tree_, array), getattr(theirs.tree_, array), atol=1e-6
        )
    assert (ours.decision_path(X) != theirs.decision_path(X)).nnz == 0
    paths = [model.cost_complexity_pruning_path(X, y, weights) for model in (ours, theirs)]
    np.testing.assert_allclose(*[[path.ccp_alphas, path.impurities] for path in paths], atol=1e-10)


def test_in_a_pipeline_under_grid_search(cancer):
    X, X_test, y, y_test = cancer
    grid = {"decisiontreeclassifier__max_depth": [1, 3, 5]}
    search = GridSearchCV(make_pipeline(StandardScaler(), DecisionTreeClassifier()), grid).fit(X, y)
    assert search.score(X_test, y_test) > 0.9


@pytest.mark.parametrize(
    ("ensemble", "base", "least"),
    [
        (AdaBoostClassifier, DecisionTreeClassifier, 0.93),
        (BaggingClassifier, DecisionTreeClassifier, 0.92),
        (AdaBoostRegressor, DecisionTreeRegressor, 0.75),
        (BaggingRegressor, DecisionTreeRegressor, 0.75),
    ],
)
def test_in_ensembles(cancer, ensemble, base, least):
    X, X_test, y, y_test = cancer
    assert ensemble(base(max_depth=3), random_state=0).fit(X, y).score(X_test, y_test) > least


@pytest.mark.parametrize("dtype", [bool, "boolean", "Int64", "string", "category", object])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_predictions_are_the_labels(dtype, class_weight):
    y = pd.Series([3, 7, 7] if dtype not in (bool, "boolean") else [False, True, True]).astype(
        dtype
    )
    X = pd.DataFrame({"zip": ["02134", "2134", None], "n": pd.array([1, None, 3], "Int64")})
    model = DecisionTreeClassifier(class_weight=class_weight).fit(X, y)
    assert model.predict(X[["n", "zip"]]).tolist() == y.tolist()
    assert model.feature_names_in_.tolist() == ["zip", "n"]
    assert not hasattr(model.fit(X.to_numpy(), y), "feature_names_in_")


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "squared_error"},
        {"splitter": "worst"},
        {"max_depth": 0},
        {"min_samples_leaf": 1.5},
        {"min_samples_split": 1},
        {"min_weight_fraction_leaf": 0.6},
        {"max_leaf_nodes": 1},
        {"ccp_alpha": -1},
        {"class_weight": "even"},
        {"class_weight": {5: 1}},
        {"class_weight": {0: -1}},
        {"min_impurity_decrease": -1},
    ],
    ids=str,
)
def test_bad_parameters(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        DecisionTreeClassifier(**options).fit([[1], [2]], [0, 1])


def test_a_missing_extra_says_how_to_install_it():
    done = run_python(
        "-c", "import sys; sys.modules['sklearn'] = None; import fastsplit.estimators"
    )
    assert 'pip install ".[sklearn]"' in done.stderr
