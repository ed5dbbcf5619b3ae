"""A forest's out-of-bag score, samples, switches and members."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from fastsplit import estimators
from fastsplit.estimators import RandomForestClassifier, RandomForestRegressor

X = np.random.default_rng(0).normal(size=(600, 3))
Y = X[:, 0] + 0.5 * np.random.default_rng(1).normal(size=600)


def test_no_oob_score_where_a_rare_class_is_never_out_of_bag():
    forest = RandomForestClassifier(40, class_weight="balanced", oob_score=True, random_state=0)
    with pytest.warns(UserWarning, match="would flatter the forest"):
        assert np.isnan(forest.fit(X, np.arange(600) < 6).oob_score_)


@pytest.mark.parametrize("model", [RandomForestClassifier, RandomForestRegressor])
def test_rows_without_weight_are_not_scored(model):
    forest, weights = model(60, oob_score=True, random_state=0), np.arange(600) % 2
    scores = [forest.fit(X, (Y > 0) ^ flip, weights).oob_score_ for flip in (False, weights == 0)]
    assert scores[0] == scores[1] > 0.4


def test_a_metric_gets_the_labels():
    y = np.where(Y > 0, "up", "down")
    forest = RandomForestClassifier(40, oob_score=balanced_accuracy_score, random_state=0).fit(X, y)
    predicted = forest.classes_[forest.oob_decision_function_.argmax(axis=1)]
    assert forest.oob_score_ == balanced_accuracy_score(y, predicted)
    assert forest.set_params(oob_score=lambda a, b: "up" in {*a} & {*b}).fit(X, y).oob_score_


@pytest.mark.parametrize("weight", [1e-9, 1 / 600, 50])
def test_max_samples_is_a_share_of_the_rows(weight):
    forest = RandomForestRegressor(2, max_samples=0.5).fit(X, Y, np.full(600, weight))
    assert list(map(len, forest.estimators_samples_)) == [300, 300]


@pytest.mark.parametrize("name", estimators.__all__)
def test_every_parameter_refuses_text(name):
    kind = getattr(estimators, name)
    for parameter in kind().get_params():
        with pytest.raises((ValueError, TypeError), match=parameter):
            kind(**{parameter: "False"}).fit(X[:20], Y[:20] > 0)


def test_members_keep_their_rows_when_moved(tmp_path):
    first = RandomForestRegressor(4, random_state=0).fit(X, Y)
    second = RandomForestRegressor(2, max_samples=50, random_state=1).fit(X, Y, np.abs(Y))
    members = first.estimators_[1::2] + second.estimators_
    samples = first.estimators_samples_[1::2] + second.estimators_samples_
    first.estimators_ = members
    first.save(tmp_path / "forest")
    for forest in first, pickle.loads(pickle.dumps(first)), first.load(tmp_path / "forest"):
        assert all(map(np.array_equal, forest.estimators_samples_, samples, strict=True))
        np.testing.assert_allclose(forest.predict(X), np.mean([m.predict(X) for m in members], 0))


def test_members_with_other_classes_are_refused():
    first, second = (RandomForestClassifier(2).fit(X, (Y > 0) + k) for k in (0, 1))
    first.estimators_ += second.estimators_
    with pytest.raises(ValueError, match="classes are not the forest's"):
        first.predict(X)


@pytest.mark.parametrize("stream", [np.random.MT19937, np.random.PCG64, np.random.Philox])
@pytest.mark.parametrize("kind", [np.random.RandomState, np.random.Generator])
def test_a_generator_is_saved_with_its_state(kind, stream, tmp_path):
    forest = RandomForestRegressor(2, random_state=kind(stream(0))).fit(X, Y)
    forest.save(tmp_path / "forest")
    loaded = RandomForestRegressor.load(tmp_path / "forest")
    assert loaded.random_state.bytes(16) == forest.random_state.bytes(16)


def test_a_seed_fixes_the_rows_without_numpy():
    """A saved forest holds only seeds, so these rows must never change."""
    forest = RandomForestRegressor(1).fit(X[:8], Y[:8], np.arange(8.0))
    forest.estimators_[0].random_state = 7
    assert forest.estimators_samples_[0].tolist() == [3, 4, 6, 6, 6, 6, 7, 7]
