"""Early stopping, warm starts, constraints, tables and saving."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from processes import output_of
from sklearn.base import clone
from sklearn.metrics import accuracy_score, log_loss, r2_score

import fastsplit as fs
from fastsplit.estimators import ExactGradientBoostingClassifier as Classifier
from fastsplit.estimators import ExactGradientBoostingRegressor as Regressor


def sample(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return rng, X, X[:, 0] + np.sin(4 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=n)


def frame(n=3000):
    """Text of few and of many levels, times, exact numbers and missing cells."""
    rng, X, y = sample(n)
    few, many = rng.integers(6, size=n), rng.integers(300, size=n)
    table = pd.DataFrame(
        {
            "city": pd.Series(few).map("c{}".format).mask(rng.random(n) < 0.1),
            "x": np.where(rng.random(n) < 0.25, np.nan, X[:, 0]),
            "shop": pd.Series(many).map("s{}".format),
            "day": np.datetime64("2024-01-01") + (1e6 * X[:, 1]).astype("m8[s]"),
            "price": [Decimal(f"{x:.1f}") for x in X[:, 2]],
        }
    )
    return table, y + few % 2 + np.sin(many) + 2 * table.x.isna().to_numpy()


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_a_warm_start_gives_what_one_fit_does(kind):
    X, y = frame()
    y = y if kind is Regressor else np.digitize(y, [0, 2])
    options = {"early_stopping": True, "subsample": 0.7, "max_features": 0.6, "warm_start": True}
    whole = kind(max_iter=20, random_state=np.random.RandomState(0), **options).fit(X, y)
    parts = kind(max_iter=10, random_state=np.random.RandomState(0), **options).fit(X, y)
    parts.set_params(max_iter=20).fit(X, y)
    assert parts.booster_ == whole.booster_
    np.testing.assert_array_equal(parts.validation_score_, whole.validation_score_)
    with pytest.raises(ValueError, match="would keep 20 rounds"):
        parts.set_params(max_iter=5).fit(X, y)
    with pytest.raises(ValueError, match="needs the columns"):
        parts.set_params(max_iter=30).fit(X[["x"]], y)
    assert parts.booster_ == whole.booster_


def test_a_given_validation_set_decides():
    rng, X, y = sample()
    y, weights = np.where(y > 0, "high", "low"), rng.uniform(1, 5, len(X))
    inverted = np.where(y == "low", "high", "low")
    model = Classifier(n_iter_no_change=4)
    model.fit(X, y, weights, X_val=X, y_val=inverted, sample_weight_val=weights**2)
    assert model.n_iter_ == 4
    for labels, own, scores in (
        (inverted, weights**2, model.validation_score_),
        (y, weights, model.train_score_),
    ):
        losses = [log_loss(labels, p, sample_weight=own) for p in model.staged_predict_proba(X)]
        np.testing.assert_allclose(-scores[1:], losses)


def accuracy(model, X, y):
    assert X.shape == (len(y), 4)
    assert (model.predict(X) == model.predict(X.copy())).all()
    return accuracy_score(y, model.predict(X))


@pytest.mark.parametrize("scoring", ["accuracy", None, accuracy])
def test_scorers_with_text_labels_and_a_rare_class(scoring):
    _, X, y = sample()
    codes = np.r_[2, 2, y[2:] > 0]
    model = Classifier(early_stopping=True, scoring="accuracy", max_iter=15, random_state=0)
    wanted = model.fit(X, codes).validation_score_
    model.set_params(scoring=scoring).fit(X, np.array(["a", "b", "c"])[codes])
    np.testing.assert_array_equal(model.validation_score_, wanted)
    assert wanted[-1] > 0.8
    assert model.predict_proba(X).shape == (len(X), 3)


def test_early_stopping_is_on_for_large_tables():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(10_001, 2)), rng.normal(size=10_001)
    model = Regressor(random_state=0).fit(X, y)
    assert model.n_iter_ < 30
    assert model.booster_.trees[0].nodes.n_samples[0] == 9000
    assert len(model.train_score_) == len(model.validation_score_) == model.n_iter_ + 1
    assert Regressor(max_iter=30).fit(X[1:], y[1:]).n_iter_ == 30


@pytest.mark.parametrize("loss", ["squared_error", "quantile", "huber", "poisson", "log_loss"])
def test_a_constraint_holds_beside_categories_and_missing_values(loss):
    X, y = frame()
    X = X.drop(columns="price")
    options = {"monotonic_cst": {"x": 1}, "max_iter": 30, "learning_rate": 0.9}
    if loss == "log_loss":
        predict = Classifier(**options).fit(X, y > 1).decision_function
    else:
        predict = Regressor(loss, quantile=0.9, **options).fit(X, np.exp(y)).predict
    curves = np.array([predict(X[:300].assign(x=x)) for x in np.linspace(-3, 3, 120)])
    assert np.diff(curves, axis=0).min() >= 0
    assert np.median(curves[-1] - curves[0]) > 0.5


def test_a_frame_is_learnt_and_its_leaves_are_the_rows_own():
    X, y = frame(6000)
    model = Regressor().fit(X[:4500], y[:4500])
    assert model.score(X[4500:], y[4500:]) > 0.75
    assert model.feature_importances_.min() > 0.02
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.is_categorical_.tolist() == [True, False, True, False, False]
    X = X.drop(columns="shop")
    model = Regressor(max_iter=9, early_stopping=True, validation_fraction=None, subsample=0.5)
    model.fit(X, y)
    assert -model.train_score_[-1] == pytest.approx(np.mean((model.predict(X) - y) ** 2) / 2)


@pytest.mark.parametrize("n_levels", [9, 300])
def test_levels_with_plenty_of_rows_get_the_best_subset(n_levels):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_levels, size=n_levels * 310)
    X, y = codes[:, None], np.sin(codes * 7.0) + rng.normal(size=len(codes))
    options = {"categorical_features": [0], "min_samples_leaf": 1, "max_leaf_nodes": 6}
    model = Regressor(max_iter=1, learning_rate=1.0, early_stopping=False, **options).fit(X, y)
    wanted = fs.grow_tree(X, y, "squared_error", **options)
    np.testing.assert_allclose(model.predict(X), wanted.predict(X))


@pytest.mark.parametrize("n_levels", [30, 1000, 4000])
def test_a_noisy_column_of_many_levels_costs_little(n_levels):
    rng, X, y = sample(4000)
    X = pd.DataFrame(X).rename(columns=str)
    noisy = X.assign(name=pd.Series(rng.integers(n_levels, size=len(y))).map("n{}".format))
    clean, found = (Regressor().fit(own[:3000], y[:3000]).predict(own[3000:]) for own in (X, noisy))
    assert r2_score(y[3000:], found) > r2_score(y[3000:], clean) - 0.03


def test_rows_and_features_are_drawn():
    _, X, y = sample()
    model = Regressor(max_iter=40, subsample=0.4, max_features=0.25, random_state=0).fit(X, y)
    roots = [(tree.nodes.n_samples[0], tree.nodes.feature[0]) for tree in model.booster_.trees]
    assert np.mean(roots, axis=0)[0] == pytest.approx(0.4 * len(y), rel=0.03)
    assert {feature for _, feature in roots} == {0, 1, 2, 3}
    assert clone(model).fit(X, y).booster_ == model.booster_
    assert clone(model).set_params(random_state=1).fit(X, y).booster_ != model.booster_


@pytest.mark.parametrize("n_classes", [0, 1, 2, 3])
def test_saving_pickling_and_loading(n_classes, tmp_path):
    X, y = frame(600)
    options = {"max_iter": 4, "early_stopping": True, "interaction_cst": [["x", "day"]]}
    if n_classes:
        labels = np.array(["a", "b", "c"])[y.argsort().argsort() * n_classes // len(y)]
        model, y = Classifier(**options), labels
    else:
        model, y = Regressor("gamma", **options), np.exp(y)
    model.fit(X, y).save(path := tmp_path / "model")
    model.booster_.save(tmp_path / "booster")
    copies = [type(model).load(path), pickle.loads(pickle.dumps(model))]
    for other in *copies, fs.load(path), fs.load(tmp_path / "booster"):
        np.testing.assert_array_equal(other.predict(X), model.predict(X))
        assert getattr(other, "booster_", other) == model.booster_
        assert not n_classes or (other.predict_proba(X) == model.predict_proba(X)).all()
    for own in model, *copies:
        own.set_params(warm_start=True, max_iter=6).fit(X, y)
        np.testing.assert_array_equal(own.validation_score_, model.validation_score_)
    code = f"import sys, fastsplit as fs; print(fs.load({str(path)!r}), 'sklearn' in sys.modules)"
    assert output_of(code).strip().endswith("4 rounds) False")


def test_stages_end_at_the_prediction():
    _, X, y = sample()
    model = Classifier(max_iter=5).fit(X, np.digitize(y, [-1, 1]))
    shorter = clone(model).set_params(max_iter=2).fit(X, np.digitize(y, [-1, 1]))
    for name in "predict", "predict_proba", "decision_function":
        stages = list(getattr(model, f"staged_{name}")(X))
        np.testing.assert_array_equal(stages[1], getattr(shorter, name)(X))
        np.testing.assert_array_equal(stages[4], getattr(model, name)(X))


def test_the_progress_bar_and_the_curves(capsys):
    _, X, y = sample()
    model = Regressor(max_iter=5, early_stopping=True, verbose=1).fit(X, y)
    assert f"validation loss {-model.validation_score_[-1]:.5g}" in capsys.readouterr().err
    ax = fs.plot.learning_curves(model)
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), -model.validation_score_)
    fs.plot._canvas.pyplot().close()
    with pytest.raises(ValueError, match="early_stopping=True"):
        fs.plot.learning_curves(Regressor(max_iter=1).fit(X, y))


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "hinge"},
        {"quantile": None, "loss": "quantile"},
        {"tweedie_power": 3, "loss": "tweedie"},
        {"learning_rate": 0},
        {"subsample": 1.5},
        {"max_features": 1},
        {"max_bins": 256},
        {"max_leaf_nodes": 1},
        {"max_iter": 10**7},
        {"early_stopping": "yes"},
        {"validation_fraction": 50, "early_stopping": True},
        {"interaction_cst": [[0, 9]]},
        {"interaction_cst": [0, 1]},
        {"monotonic_cst": [1]},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(options):
    _, X, y = sample(50)
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Regressor(**options).fit(X, y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [-1, 1, 2]}, "y must not be negative"),
        ({"y": [0, 0, 0]}, "y is 0"),
        ({"y": [np.nan, 1, 2]}, "y has missing"),
        ({"offset": [1, 2]}, "offset must have shape"),
        ({"offset": [1, 2, np.inf]}, "offset must be finite"),
        ({"sample_weight": [1, -1, 1]}, "sample_weight"),
        ({"X_val": [[1]]}, "both X_val and y_val"),
        ({"X_val": [[1]], "y_val": [1, 2]}, "y_val"),
        ({"X_val": [[1, 2]], "y_val": [1]}, "X_val has 2 columns"),
    ],
)
def test_bad_data_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Regressor("poisson").fit(**{"X": [[1], [2], [3]], "y": [1, 2, 3]} | arguments)
