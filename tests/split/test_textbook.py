"""Worked examples with known values."""

import math

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import fastsplit as fs

IMPURITIES = [
    ([50, 50], 0.5, 1.0, 0.5),
    ([70, 30], 0.42, 0.8813, 0.3),
    ([90, 10], 0.18, 0.4690, 0.1),
    ([99, 1], 0.0198, 0.0808, 0.01),
    ([100, 0], 0, 0, 0),
    ([33, 33, 34], 0.6666, 1.5848, 0.66),
    ([70, 20, 10], 0.46, 1.1568, 0.3),
    ([10, 10, 10, 10], 0.75, 2.0, 0.75),
    ([0, 0], 0, 0, 0),
]


@pytest.mark.parametrize(("counts", "gini", "entropy", "error"), IMPURITIES)
@pytest.mark.parametrize("scale", [1, 0.01, 1e306])
def test_impurity(counts, gini, entropy, error, scale):
    for criterion, want in (("gini", gini), ("log_loss", entropy), ("misclassification", error)):
        got = fs.impurity(np.multiply(counts, scale), criterion)
        assert got == pytest.approx(want, abs=5e-5)
        assert math.copysign(1, got) == 1


def test_impurity_runs_along_the_last_axis():
    assert fs.impurity([[5, 1], [2, 4]], "entropy").round(2).tolist() == [0.65, 0.92]


def test_impurity_keeps_a_rare_class():
    assert fs.impurity([1, 1e-30]) == pytest.approx(2e-30, rel=1e-12, abs=0)


def test_cats_and_dogs():
    features = [[[4, 1], [1, 4]], [[4, 3], [1, 2]], [[3, 1], [2, 4]]]
    assert [round(fs.information_gain(children), 2) for children in features] == [0.28, 0.03, 0.12]
    X = np.array([[*(np.arange(5) < f[0][0]), *(np.arange(5) < f[0][1])] for f in features]).T
    y = ["cat"] * 5 + ["dog"] * 5
    assert [round(s.gain, 2) for s in fs.feature_splits(X, y, "entropy")] == [0.28, 0.03, 0.12]
    assert fs.best_split(X, y, "entropy").feature == 0


@pytest.mark.parametrize(
    ("criterion", "gain"), [("gini", 0.4364549180327869), ("entropy", 0.8206938225099285)]
)
def test_one_noisy_boundary(criterion, gain):
    rng = np.random.RandomState(42)
    x = np.sort(rng.uniform(0, 10, 120))
    y = x + rng.normal(0, 0.9, 120) > 4.8
    split, curve = fs.best_split(x, y, criterion), fs.gain_curve(x, y, criterion)
    assert (split.threshold, split.left.n_samples) == (4.6414245468949265, 59)
    assert split.gain == pytest.approx(gain, rel=1e-14)
    assert (len(curve.gains), curve.gains.max()) == (119, split.gain)
    assert curve.thresholds[curve.gains.argmax()] == split.threshold


@pytest.fixture(scope="module")
def cancer():
    X, y = load_breast_cancer(return_X_y=True)
    return train_test_split(X, y, test_size=0.3, random_state=42, stratify=y)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_breast_cancer_root(cancer, criterion):
    X, _, y, _ = cancer
    split = fs.best_split(X, y, criterion)
    assert (split.feature, split.threshold) == (20, pytest.approx(16.795))
