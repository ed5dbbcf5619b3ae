"""Each loss: beside scikit-learn's, at extremes, with offsets, and as a function."""

import numpy as np
import pytest
import sklearn.ensemble as theirs
from scipy.special import expit, logsumexp, softmax
from sklearn.metrics import log_loss, mean_pinball_loss, mean_poisson_deviance, r2_score

from fastsplit import _core
from fastsplit.estimators import ExactGradientBoostingClassifier as Classifier
from fastsplit.estimators import ExactGradientBoostingRegressor as Regressor


def sample(n=2000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 200, (n, 4)) / 100 - 1
    return rng, X, np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]


OPTIONS = [
    {},
    {"l2_regularization": 3.0, "max_depth": 4, "learning_rate": 0.3},
    {"interaction_cst": [{0, 1}, (1, 2)]},
    {"interaction_cst": "pairwise"},
    {"interaction_cst": "no_interactions"},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma", 2, 4])
def test_newton_losses_fit_as_scikit_learn_does(loss, options):
    rng, X, signal = sample()
    X[rng.random(len(X)) < 0.1, 2] = np.nan
    y, weights = np.exp(signal + 0.5 * rng.normal(size=len(X))), rng.uniform(1, 2, len(X))
    if isinstance(loss, int):
        y, method = y.argsort().argsort() * loss // len(y), "predict_proba"
        kinds = Classifier, theirs.HistGradientBoostingClassifier
        options = options or {"class_weight": {0: 2}}
    else:
        kinds = Regressor, theirs.HistGradientBoostingRegressor
        options, method = options | {"loss": loss}, "predict"
    ours, wanted = (getattr(k(max_iter=6, **options).fit(X, y, weights), method)(X) for k in kinds)
    np.testing.assert_allclose(ours, wanted, rtol=1e-5, atol=1e-6)


def test_constraints_fit_at_least_as_well_as_in_scikit_learn():
    """Its gain of a held value leaves out the square term, so it picks other cuts."""
    rng, X, signal = sample()
    y = signal + 0.5 * rng.normal(size=len(X))
    ours, wanted = (
        kind(max_iter=20, monotonic_cst=[1, -1, 0, 0]).fit(X, y).score(X, y)
        for kind in (Regressor, theirs.HistGradientBoostingRegressor)
    )
    assert ours > wanted - 0.005


def test_exp_and_log_keep_their_digits():
    space, kinds = _core.Workspace(1), _core.LossKind
    x = np.r_[np.linspace(-600, 600, 20_001), np.geomspace(1e-20, 1, 99)][None]
    np.testing.assert_allclose(_core.find_means(space, kinds.TWEEDIE, x), np.exp(x), rtol=1e-15)
    losses = _core.find_losses(space, kinds.LOGISTIC, 0, x, 0 * x[0], None)
    np.testing.assert_allclose(losses, np.logaddexp(0, x[0]), rtol=2e-15)
    scores = np.r_[x, -x / 2, np.sin(x)]
    shares = _core.find_means(space, kinds.SOFTMAX, scores)
    np.testing.assert_allclose(shares, softmax(scores, 0), rtol=1e-14, atol=1e-300)
    losses = _core.find_losses(space, kinds.SOFTMAX, 0, scores, 0 * x[0] + 2, None)
    np.testing.assert_allclose(losses, logsumexp(scores, 0) - scores[2], rtol=1e-14, atol=1e-15)


def test_flipped_labels_do_not_make_it_overshoot():
    _, X, _ = sample()
    y = X[:, 0] > 0
    y[:3] ^= True
    model = Classifier(learning_rate=1.0, max_iter=500).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    assert log_loss(y, model.predict_proba(X)) < 0.01


def test_hessians_that_sum_to_nearly_nothing():
    X, y = np.random.default_rng(0).normal(size=(480, 3)), np.arange(480) // 6
    shares = Classifier(min_samples_leaf=1, max_iter=200).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert (shares.argmax(axis=1) == y).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_huge_scores_stay_finite(n_classes):
    _, X, signal = sample()
    y = signal.argsort().argsort() * n_classes // len(X)
    model = Classifier(learning_rate=100.0, max_iter=30, early_stopping=True).fit(X, y)
    assert np.isfinite([model.train_score_, model.validation_score_]).all()
    far = np.random.default_rng(0).choice([-900, 900], model.decision_function(X).shape)
    model.fit(X, y, offset=far)
    np.testing.assert_allclose(model.predict_proba(X, offset=far).sum(axis=1), 1)
    assert np.isfinite(model.train_score_).all()


def test_one_huge_count_does_not_make_poisson_diverge():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 3)), rng.poisson(0.001, 20_000)
    y[0] = 10**4
    found = Regressor("poisson", early_stopping=False).fit(X, y).predict(X)
    assert np.isfinite(found).all()
    assert found.min() > 0
    assert mean_poisson_deviance(y, found) < mean_poisson_deviance(y, 0 * y + y.mean()) / 2


LOSSES = ["squared_error", "absolute_error", "quantile", "huber", "poisson", "gamma", "tweedie"]


@pytest.mark.parametrize("loss", [*LOSSES, 2, 3])
@pytest.mark.parametrize("max_bins", [None, 20])
def test_weights_are_repeats(loss, max_bins):
    rng, X, signal = sample(300)
    y, weights = np.exp(signal + rng.normal(size=300)), rng.integers(0, 4, 300)
    options = {"min_samples_leaf": 1, "max_iter": 12, "max_leaf_nodes": 8, "max_bins": max_bins}
    model, method = Regressor(loss, quantile=0.25, **options), "predict"
    if isinstance(loss, int):
        model, method = Classifier(**options), "predict_proba"
        y = y.argsort().argsort() * loss // 300
    model.fit(X.repeat(weights, 0), y.repeat(weights))
    wanted = getattr(model, method)(X)
    model.fit(np.where(weights[:, None], X, 1e9 * rng.normal(size=X.shape)), y, weights)
    np.testing.assert_allclose(getattr(model, method)(X), wanted, rtol=1e-9)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("scale", "weight"), [(1e-9, 1), (1e9, 1), (1, 1e-30), (1, 1e30)])
def test_scales_do_not_matter(loss, scale, weight):
    rng, X, signal = sample()
    y, weights = np.exp(signal + 0.3 * rng.normal(size=len(X))), rng.uniform(1, 2, len(X))
    model = Regressor(loss, quantile=0.6, max_iter=25, early_stopping=True, random_state=0)
    wanted = model.fit(X, y, weights).predict(X)
    assert r2_score(np.exp(signal), wanted) > 0.8
    found = model.fit(X, y * scale, weights * weight).predict(X) / scale
    np.testing.assert_allclose(found, wanted, rtol=1e-7)


def test_each_weighted_quantile_leaf_minimises_its_loss():
    rng, X, signal = sample(200)
    y, weights = signal + rng.normal(size=200), rng.integers(1, 1001, 200)
    model = Regressor("quantile", quantile=0.3, max_iter=1, max_leaf_nodes=2, learning_rate=1.0)
    found = model.fit(X, y, weights).predict(X)
    assert len(set(found)) == 2
    for value in set(found):
        own = found == value
        losses = [
            mean_pinball_loss(y[own], 0 * y[own] + v, sample_weight=weights[own], alpha=0.3)
            for v in [value, *y[own]]
        ]
        assert losses[0] <= min(losses) + 1e-12


def test_huber_ignores_outliers():
    rng, X, signal = sample()
    y = signal + 1000 * (rng.random(len(X)) < 0.02)
    assert r2_score(signal, Regressor("huber").fit(X, y).predict(X)) > 0.95
    wide = Regressor("huber", huber_delta=1e9, max_iter=5).fit(X, y)
    np.testing.assert_allclose(wide.predict(X), Regressor(max_iter=5).fit(X, y).predict(X))


def test_an_offset_is_an_exposure():
    rng, X, signal = sample()
    exposure = rng.uniform(0.5, 20, len(X))
    counts = rng.poisson(exposure * np.exp(signal))
    model = Regressor("poisson", max_iter=10)
    rates = model.fit(X, counts / exposure, exposure).predict(X)
    model.fit(X, counts, offset=np.log(exposure))
    np.testing.assert_allclose(model.predict(X), rates, rtol=1e-9)
    np.testing.assert_allclose(model.predict(X, offset=np.log(exposure)), rates * exposure)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_offset_continues_another_model(n_classes):
    _, X, signal = sample()
    y = signal.argsort().argsort() * n_classes // len(X)
    raw = Classifier(max_iter=5).fit(X, y).decision_function(X)
    model = Classifier(max_iter=5).fit(X, y, offset=raw)
    wanted = Classifier(max_iter=10).fit(X, y).predict_proba(X)
    assert np.abs(model.predict_proba(X, offset=raw) - wanted).mean() < 0.01
    *_, last = model.staged_predict_proba(X, offset=raw)
    np.testing.assert_array_equal(last, model.predict_proba(X, offset=raw))


def poisson(y, raw):
    return np.exp(raw) - y, np.exp(raw), np.exp(raw) - y * raw


def multinomial(codes, raw):
    shares = softmax(raw, axis=1)
    return shares - np.eye(3)[codes], shares * (1 - shares)


def test_a_function_gives_what_its_named_loss_does():
    rng, X, signal = sample()
    y, weights = rng.poisson(50 * np.exp(signal)), rng.uniform(1, 2, len(X))
    options = {"max_iter": 5, "early_stopping": True, "random_state": 0}
    named, given = (Regressor(loss, **options).fit(X, y, weights) for loss in ("poisson", poisson))
    np.testing.assert_allclose(np.exp(given.predict(X)), named.predict(X))
    np.testing.assert_allclose(given.validation_score_, named.validation_score_)
    far = Regressor(lambda y, raw: (raw - y, 1), max_iter=5).fit(X, y + 1e6)
    np.testing.assert_allclose(far.predict(X), Regressor(max_iter=5).fit(X, y + 1e6).predict(X))
    logistic = lambda codes, raw: (expit(raw) - codes, expit(raw) * expit(-raw))  # noqa: E731
    for n_classes, loss in (2, logistic), (3, multinomial):
        pair = [
            Classifier(own, max_iter=5).fit(X, y % n_classes, weights) for own in (loss, "log_loss")
        ]
        np.testing.assert_allclose(*(model.predict_proba(X) for model in pair))


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda y, raw: raw, "must return gradients and hessians"),
        (lambda y, raw: (raw[1:], 1), "gradients of shape"),
        (lambda y, raw: (raw - y, np.nan), "hessians that are not finite"),
        (lambda y, raw: (raw - y, 1), "also returns each row's loss"),
    ],
)
def test_a_bad_function_is_named(loss, message):
    _, X, y = sample(50)
    with pytest.raises((TypeError, ValueError), match=message):
        Regressor(loss, early_stopping=True).fit(X, y)
