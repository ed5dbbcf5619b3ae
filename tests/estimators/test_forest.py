"""Random forests."""

import pickle
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
import sklearn.ensemble
from damaged_models import FIXTURES, mixed_table
from engines import on_every_engine

import fastsplit as fs
from fastsplit._base import threads
from fastsplit._study.sample_data import make_sample
from fastsplit._tree.grower import Grower
from fastsplit.estimators import (
    DecisionTreeClassifier,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

X, Y = make_sample(3000, 8, n_classes=3)
NUMBERS = Y + X[:, 0]


def trees_of(forest):
    return [estimator.tree_.tree for estimator in forest]


@pytest.mark.parametrize(("backend", "n_jobs"), [("threading", 4), ("loky", 2)])
def test_one_seed_gives_the_same_bits(backend, n_jobs):
    alone = RandomForestRegressor(40, random_state=1, n_jobs=1).fit(X, NUMBERS)
    with joblib.parallel_config(backend):
        shared = RandomForestRegressor(40, random_state=1, n_jobs=n_jobs).fit(X, NUMBERS)
    assert trees_of(shared) == trees_of(alone)
    assert shared.predict(X).tobytes() == alone.predict(X).tobytes()


def test_each_tree_is_grown_on_its_sample_and_predictions_are_their_mean():
    forest = RandomForestClassifier(5, max_features=3, max_samples=0.5, random_state=0).fit(X, Y)
    for estimator, rows in zip(forest, forest.estimators_samples_, strict=True):
        weights = np.bincount(rows, minlength=len(Y))
        options = {"max_features": 3, "random_state": estimator.random_state}
        assert len(rows) == 1500
        assert estimator.tree_.tree == fs.grow_tree(
            X, Y.astype(float), sample_weight=weights, **options
        )
    assert (forest.predict_proba(X) == sum(e.predict_proba(X) for e in forest) / 5).all()
    assert (forest.predict_proba(X[7:8]) == forest.predict_proba(X)[7]).all()
    assert (forest.apply(X)[:, 3] == forest[3].apply(X)).all()
    paths, starts = forest.decision_path(X)
    assert (paths[:, starts[3] : starts[4]] != forest[3].decision_path(X)).nnz == 0
    forest.estimators_ = forest.estimators_[:1]
    assert (forest.predict_proba(X) == forest[0].predict_proba(X)).all()


@pytest.mark.parametrize(
    ("name", "y"), [("RandomForestClassifier", Y), ("RandomForestRegressor", NUMBERS)]
)
def test_it_scores_as_scikit_learns_does(name, y):
    ours, theirs = (
        kind(40, oob_score=True, random_state=0).fit(X[:1500], y[:1500])
        for kind in (globals()[name], getattr(sklearn.ensemble, name))
    )
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.03)
    assert ours.score(X[1500:], y[1500:]) == pytest.approx(
        theirs.score(X[1500:], y[1500:]), abs=0.03
    )
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_, abs=0.02)


def test_ties_favour_no_column():
    copies = X[:, :1].repeat(4, axis=1)
    importances = (
        RandomForestRegressor(200, max_depth=1, random_state=0)
        .fit(copies, NUMBERS)
        .feature_importances_
    )
    assert importances == pytest.approx([0.25] * 4, abs=0.09)


def test_constant_features_have_no_importance():
    assert RandomForestClassifier(3).fit(np.ones((9, 2)), Y[:9]).feature_importances_.tolist() == [
        0,
        0,
    ]


def test_weights_are_the_chances_of_being_drawn():
    forest = RandomForestRegressor(20).fit(X[:6], range(6), [0, 0, 0, 2, 0, 0])
    assert forest.predict(X[:6]).tolist() == [3] * 6
    rare = X[:, 0] > 1.5
    for class_weight in ("balanced", "balanced_subsample", {True: (~rare).sum() / rare.sum()}):
        forest = RandomForestClassifier(5, class_weight=class_weight, random_state=0).fit(X, rare)
        assert [tree.nodes.value[0, 1] for tree in trees_of(forest)] == pytest.approx(
            [0.5] * 5, abs=0.04
        )


def test_a_warm_start_adds_the_trees_of_a_cold_one():
    forest = RandomForestClassifier(3, warm_start=True, random_state=0).fit(X, Y)
    forest.set_params(n_estimators=25, oob_score=True).fit(X, Y)
    cold = RandomForestClassifier(25, oob_score=True, random_state=0).fit(X, Y)
    assert (trees_of(forest), forest.oob_score_) == (trees_of(cold), cold.oob_score_)
    with pytest.raises(ValueError, match="warm_start needs the columns and classes"):
        forest.set_params(n_estimators=26).fit(X, Y + 1)
    with pytest.raises(ValueError, match="warm_start would keep 25"):
        forest.set_params(n_estimators=2).fit(X, Y)


def test_a_warm_start_may_bring_new_levels():
    forest = RandomForestRegressor(1, bootstrap=False, warm_start=True).fit([["b"], ["c"]], [0, 2])
    forest.set_params(n_estimators=2).fit([["a"], ["b"]], [8, 4])
    assert forest.predict([["b"], ["c"]]).tolist() == [2, 3]


def test_rows_without_an_out_of_bag_prediction_are_not_scored():
    with pytest.warns(UserWarning, match="no out-of-bag prediction"):
        forest = RandomForestRegressor(1, oob_score=True, random_state=0).fit(X, X[:, 0] + 100)
    assert forest.oob_score_ > 0.99


def test_sparse_input_grows_the_same_forest():
    dense = np.where(X > 1, X, 0)
    forests = [
        RandomForestClassifier(3, random_state=0).fit(form, Y)
        for form in (dense, scipy.sparse.csc_array(dense))
    ]
    assert trees_of(forests[0]) == trees_of(forests[1])
    assert (
        forests[0].predict_proba(scipy.sparse.csr_array(dense)) == forests[1].predict_proba(dense)
    ).all()


def test_a_forest_of_format_1_opens_whole():
    table, labels = mixed_table()
    for forest in (
        RandomForestClassifier.load(FIXTURES / "forest-v1.fastsplit"),
        pickle.loads((FIXTURES / "forest-v1.pickle").read_bytes()),
    ):
        assert (forest.predict(table).tolist(), len(forest)) == (labels, 3)


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(
            25,
            oob_score=True,
            class_weight={"a": 2},
            random_state=np.random.RandomState(0),
            categorical_features=pd.Index(["text"]),
        ),
        DecisionTreeClassifier(max_depth=3),
    ],
    ids=lambda model: type(model).__name__,
)
def test_saving(model, tmp_path):
    table, labels = mixed_table()
    model.fit(table, labels).save(tmp_path / "model")
    for copy in (type(model).load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (copy.predict_proba(table) == model.predict_proba(table)).all()
        assert (copy.classes_.tolist(), sorted(vars(copy))) == (labels, sorted(vars(model)))
        for name in ("class_weight", "max_depth", "oob_decision_function_", "estimators_samples_"):
            assert np.array_equal(getattr(copy, name, 0), getattr(model, name, 0))
    for wrong in (RandomForestRegressor, fs.Tree):
        with pytest.raises(ValueError, match=f"a {type(model).__name__}, not a"):
            wrong.load(tmp_path / "model")


def test_verbose_shows_progress(capsys):
    RandomForestClassifier(4, verbose=1).fit(X, Y)
    assert "4/4" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [
        {"n_estimators": 0},
        {"max_samples": 0.0},
        {"max_samples": 5, "bootstrap": False},
        {"oob_score": True, "bootstrap": False},
        {"class_weight": "even"},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_bad_parameters(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        RandomForestClassifier(**options).fit(X[:9], Y[:9])


@pytest.mark.parametrize("max_samples", [None, 7, 5000])
def test_every_row_is_as_likely_to_be_drawn(max_samples):
    forest = RandomForestRegressor(2000, max_samples=max_samples, max_depth=1, random_state=0)
    samples = forest.fit(np.zeros((10, 1)), np.arange(10)).estimators_samples_
    assert {len(rows) for rows in samples} == {max_samples or 10}
    assert scipy.stats.chisquare(np.bincount(np.concatenate(samples))).pvalue > 0.001
    np.testing.assert_allclose([t.tree_.value.item() for t in forest], np.mean(samples, axis=1))


@pytest.mark.parametrize("kind", [ExtraTreesClassifier, ExtraTreesRegressor])
def test_random_cuts_do_not_depend_on_the_engine_or_on_sparseness(kind):
    rng = np.random.default_rng(0)
    X = rng.choice([0, -2, 1, 3.5, np.nan], (600, 30), p=[0.8, 0.05, 0.05, 0.05, 0.05])
    y = rng.integers(3, size=600)

    def grow(table):
        return trees_of(kind(2, max_features=5, random_state=0).fit(table, y))

    assert on_every_engine(grow, X) == on_every_engine(grow, scipy.sparse.csr_array(X))


def test_a_seed_keeps_its_draws():
    """A saved forest holds seeds instead of rows. This is SplitMix64, scaled to the rows."""

    def mix(x):
        x = (x + 0x9E3779B97F4A7C15) % 2**64
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    forest = RandomForestClassifier(1).fit(X[:50], Y[:50])
    start = mix(forest[0].random_state)
    draws = [mix(start + i * 0x9E3779B97F4A7C15) * 50 >> 64 for i in range(50)]
    assert forest.estimators_samples_[0].tolist() == sorted(draws)


@pytest.mark.parametrize(
    ("config", "n_jobs", "n_rows", "threaded"),
    [
        ({}, None, 3000, True),
        ({}, 1, 3000, False),
        ({}, 2, 100, False),
        ({"n_jobs": 1}, None, 3000, False),
        ({"backend": "sequential"}, 2, 3000, False),
    ],
    ids=str,
)
def test_when_trees_grow_on_other_threads(config, n_jobs, n_rows, threaded, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(threads, "usable_cores", lambda: 2)
    seen, grow = set(), Grower.grow
    monkeypatch.setattr(Grower, "grow", lambda *a: seen.add(threading.get_ident()) or grow(*a))
    with joblib.parallel_config(**config):
        RandomForestClassifier(20, n_jobs=n_jobs).fit(*make_sample(n_rows, 4))
    assert (seen != {threading.get_ident()}) == threaded
