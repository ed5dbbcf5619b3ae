"""The criterion of boosting, and custom criteria, against sums in exact arithmetic."""

import ctypes
import math
from fractions import Fraction

import numpy as np
import pytest
from engines import on_every_engine
from oracle import close, exact
from problems import make_features, pick
from sum_criteria import SCORE, NewtonNode, gini_of_sums

import fastsplit as fs


def boosting_problem(seed, n, d):
    rng = np.random.default_rng(seed)
    X = make_features(rng, n, d)
    y = X[:, 0].argsort().argsort() / n + rng.normal(size=n) * rng.choice([0.1, 3]) > 0.5
    p = 1 / (1 + np.exp(rng.normal(size=n) * rng.choice([0, 1, 8]) + rng.choice([0, 2])))
    h = pick(rng, [np.ones(n), p * (1 - p), p * (rng.random(n) < 0.7)])
    scale = rng.choice([1, 1, 1e-40, 1e40])
    options = {
        "sample_weight": pick(rng, [None, None, rng.random(n), 1 + rng.integers(2, size=n)]),
        "min_samples_leaf": pick(rng, [1, 1, 3]),
        "min_weight_leaf": scale * pick(rng, [0, 0, 0.77]),
    }
    return X, np.c_[p - y, h] * scale, float(scale * rng.choice([0, 0.1, 1, 50])), options


@pytest.mark.parametrize("seed", range(150))
def test_newton_against_the_oracle(seed):
    X, y, reg_lambda, options = boosting_problem(seed, 6 + seed % 40, 3)
    split = on_every_engine(fs.best_split, X, y, fs.Newton(reg_lambda), **options)
    node = NewtonNode(y, reg_lambda, **options)
    best = max((c.gain for c in node.all_candidates(X)), default=0)
    if best <= Fraction(np.abs(y).max()) / 10**12:
        assert split is None
        return
    left = node.add(np.flatnonzero(split.goes_left(X)))
    assert close(split.gain, best)
    assert close(split.gain, node.gain_of(left))
    assert close(split.left.weight, left[3], exact(split.parent.weight))
    assert close(split.left.value, -left[2] / (left[3] + node.reg_lambda), 1)


@pytest.mark.parametrize("seed", range(40))
def test_newton_is_the_same_on_every_route(seed):
    X, y, reg_lambda, options = boosting_problem(seed, 200 * (1 + seed), 9)
    on_every_engine(fs.best_split, X, y, fs.Newton(reg_lambda), **options)
    tree = on_every_engine(fs.grow_tree, X, y, fs.Newton(reg_lambda), max_depth=4, **options)
    assert (tree.nodes.gain[tree.nodes.left >= 0] > 0).all()


def test_a_newton_tree_predicts_steps(tmp_path):
    y = [[2, 1], [2, 1], [-3, 2], [-3, 2]]
    fs.grow_tree([1, 2, 3, 4], y, fs.Newton(2.0)).save(tmp_path / "tree")
    tree = fs.Tree.load(tmp_path / "tree")
    assert tree.predict([0, 9]).tolist() == [-1.0, 1.0]
    assert tree.nodes.gain.tolist() == pytest.approx([16 / 4 + 36 / 6 - 4 / 8, 0, 0])


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("categorical", [None, [1]])
def test_a_custom_gini_is_gini(seed, categorical):
    rng = np.random.default_rng(seed)
    X, y = make_features(rng, 60, 3).astype(float), rng.integers(2, size=60)
    X[:, 1] = rng.integers(6, size=60)
    options = {
        "sample_weight": pick(rng, [None, rng.random(60)]),
        "categorical_features": categorical,
    }
    want = fs.best_split(X, y, **options)
    got = fs.best_split(X, np.eye(2)[y], fs.CustomCriterion(gini_of_sums, 2), **options)
    assert (got.feature, got.gain) == (want.feature, pytest.approx(want.gain, rel=1e-12))
    assert (got.goes_left(X) == want.goes_left(X)).all()
    assert got.left.value == pytest.approx(want.left.value * want.left.weight, rel=1e-12)


def test_a_custom_criterion_vetoes_and_keeps_each_scale():
    tiny_on_the_left = SCORE(
        lambda left, right, _: left[1] * 1e200 if left[0] < 2.5e200 else math.nan
    )
    y = np.ones((5, 1)) * [1e200, 1e-200]
    split = fs.best_split(range(5), y, fs.CustomCriterion(tiny_on_the_left, 2))
    assert (split.threshold, split.gain) == (1.5, pytest.approx(2))
    assert fs.best_split(range(5), y, fs.CustomCriterion(SCORE(lambda *_: -1), 2)) is None


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fs.Newton(-1), ValueError, "reg_lambda must be finite"),
        (lambda: fs.best_split([1, 2], [1, 2], fs.Newton()), ValueError, "y must have 2 columns"),
        (
            lambda: fs.best_split([1, 2], [[1, 1], [1, -1]], fs.Newton()),
            ValueError,
            "negative hessians",
        ),
        (lambda: fs.CustomCriterion(max, 2), TypeError, "score must be a Numba cfunc"),
        (
            lambda: fs.CustomCriterion(ctypes.CFUNCTYPE(None)(print), 2),
            TypeError,
            "score must have the type",
        ),
        (
            lambda: fs.best_split([1, 2], [1, 2], fs.CustomCriterion(gini_of_sums, 2)),
            ValueError,
            "y must have 2",
        ),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
