"""Every criterion against the oracle, on targets and weights that strain a double."""

import os
from fractions import Fraction

import numpy as np
import pytest
from definitions import all_gains, cost, median
from engines import on_every_engine
from oracle import exact, joint_scale, tolerance
from problems import WEIGHTS, make_features, pick
from sum_criteria import NewtonNode, gini_of_sums

import fastsplit as fs

N_SEEDS = int(os.environ.get("N_SEEDS", "40"))


def small(rng, n):
    return rng.integers(4, size=n)


def rarely(rng, n, odd, usual):
    return np.where(rng.random(n) < rng.choice([0.1, 0.5]), odd, usual)


NUMBERS = {
    "plain": lambda rng, n: rng.random(n),
    "tiny": lambda rng, n: rng.random(n) * rng.choice([1e-19, 1e-120]),
    "some tiny": lambda rng, n: rarely(rng, n, rng.choice([1e-19, 1e-60]), small(rng, n)),
    "outliers": lambda rng, n: rarely(rng, n, rng.choice([1e9, 1e18, 1e40]), rng.random(n)),
    "narrow": lambda rng, n: rng.choice([1e6, 1e12, 2.0**52]) + small(rng, n),
    "huge integers": lambda rng, n: pick(rng, [2**53, 2**60, 2**63 - 9]) + small(rng, n),
    "huge naturals": lambda rng, n: np.uint64(2**64 - 9) + small(rng, n).astype("u8"),
    "wide": lambda rng, n: np.exp(15 * rng.normal(size=n)),
}


def extreme_targets(rng, n, criterion):
    width = 1 if criterion == "misclassification" else pick(rng, [1, 1, 2, 3])
    if criterion in ("gini", "entropy", "misclassification"):
        constant = np.zeros((n, 0 if width == 1 else pick(rng, [0, 20])), int)
        return np.column_stack([rng.integers(rng.choice([2, 4]), size=(n, width)), constant])
    kind = pick(rng, NUMBERS.values())
    y = np.column_stack([kind(rng, n) for _ in range(width)])
    return y * rng.choice([1, 1, 1e-9, 1e9], width) if y.dtype.kind == "f" else y


def extreme_problem(seed, n, d, criterion):
    rng = np.random.default_rng([seed, n])
    weights = WEIGHTS[pick(rng, ["none", "none", "real", "wide", "extreme"])](rng, n)
    return make_features(rng, n, d), extreme_targets(rng, n, criterion), weights


def tie_scale(criterion, y, weights):
    """As docs/exactness.md has it, per weight and per target."""
    w = list(map(exact, (np.ones(len(y)) if weights is None else weights).tolist()))
    scales = []
    for column in y.T:
        values = list(map(exact, column.tolist()))
        if criterion == "absolute_error":
            centre = median(values, w)
            far = sorted(zip((abs(v - centre) for v in values), w, strict=True))
            passed = np.cumsum([x for _, x in far])
            scales.append(2 * far[np.argmax(2 * passed > sum(w))][0])  # at least the true one
        else:
            scales.append(cost(criterion, values, w) / sum(w))
    return joint_scale(scales) / len(scales)


CRITERIA = ["gini", "entropy", "misclassification", "squared_error", "poisson", "absolute_error"]


@pytest.mark.parametrize("seed", range(N_SEEDS))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_split_is_the_best(criterion, seed):
    X, y, weights = extreme_problem(seed, 4 + seed % 7, 2, criterion)
    split = on_every_engine(fs.best_split, X, y, criterion, sample_weight=weights)
    parent, gains, rows = all_gains(X, y, criterion, weights, 1)
    if not gains or not parent:
        assert split is None
        return
    best, chosen = max(gains.values()), gains[tuple(rows[split.goes_left(X)[rows]])]
    scale = tie_scale(criterion, y, weights)
    is_linear = criterion in ("misclassification", "absolute_error")
    slack = 4 * tolerance(max(best, scale) if is_linear else best, scale)
    assert chosen >= best - slack
    assert abs(exact(split.gain) - chosen) <= slack + Fraction(1, 10**320)


@pytest.mark.parametrize("seed", range(N_SEEDS // 3))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_route_agrees(criterion, seed):
    X, y, weights = extreme_problem(seed, 60 * (1 + seed % 20), 5, criterion)
    on_every_engine(fs.grow_tree, X, y, criterion, sample_weight=weights, max_depth=3)


def saturated_problem(seed, n, d):
    """Gradients of a logistic model that is sure of some rows, rightly or wrongly."""
    rng = np.random.default_rng([seed, n])
    scores = rarely(rng, n, rng.choice([20, 37, 100]) * rng.choice([-1, 1], n), rng.normal(size=n))
    p, q = 1 / (1 + np.exp(-scores)), 1 / (1 + np.exp(scores))
    y = np.c_[np.where(rng.random(n) < 0.5, p, -q), p * q]
    weights = pick(rng, [None, None, np.full(n, 1e6), rng.random(n)])
    return make_features(rng, n, d), y, float(rng.choice([0, 1e-30, 1e-6, 1])), weights


@pytest.mark.parametrize("seed", range(2 * N_SEEDS))
def test_newton_with_hessians_near_zero(seed):
    X, y, reg_lambda, weights = saturated_problem(seed, 5 + seed % 25, 2)
    split = on_every_engine(fs.best_split, X, y, fs.Newton(reg_lambda), sample_weight=weights)
    node = NewtonNode(y, reg_lambda, sample_weight=weights)
    best = max([0, *(c.gain for c in node.all_candidates(X))])
    scale = sum(abs(sums[2]) for sums in node.sums.values()) ** 2 / (
        node.total[3] + 2 * node.reg_lambda
    )
    chosen = node.gain_of(node.add(np.flatnonzero(split.goes_left(X)))) if split else 0
    slack = 4 * tolerance(best + node.total[2] ** 2 / (node.total[3] + node.reg_lambda), scale)
    assert chosen >= best - slack
    assert not split or abs(exact(split.gain) - chosen) <= slack


@pytest.mark.parametrize("seed", range(N_SEEDS // 2))
def test_newton_agrees_on_every_route(seed):
    X, y, reg_lambda, weights = saturated_problem(seed, 150 * (1 + seed % 20), 5)
    on_every_engine(fs.grow_tree, X, y, fs.Newton(reg_lambda), sample_weight=weights, max_depth=3)


@pytest.mark.parametrize("light", [1e-13, 1e-25])
def test_a_custom_criterion_sees_very_light_rows(light):
    y, weights = np.eye(2)[[0, 0, 0, 0, 1, 1]], [1, 1, 1, 1, light, light]
    criterion = fs.CustomCriterion(gini_of_sums, 2)
    assert fs.best_split(range(6), y, criterion, sample_weight=weights).threshold == 3.5


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_constant_label_columns_hide_nothing(criterion):
    y = np.zeros((50_000, 60), bool)
    y[777, 59] = True
    assert fs.best_split(np.arange(len(y)), y, criterion).threshold == 777.5


@pytest.mark.parametrize("y", [[2**62, 2**62 + 1], [2**63 + 1, 2**63 + 2], [-(2**60), 1 - 2**60]])
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_huge_integers_in_lists_keep_their_digits(criterion, y):
    assert fs.best_split(range(5), [y[0]] * 3 + [y[1]] * 2, criterion).threshold == 2.5


def test_numbers_that_no_type_holds_together_are_not_merged():
    assert fs.best_split([[0.5, 2**60], [0.5, 2**60 + 1]], [0, 1]).feature == 1
    with pytest.raises(ValueError, match="y has distinct numbers that a float64 would merge"):
        fs.best_split(range(3), [0.5, 2**60, 2**60 + 1], "squared_error")


@pytest.mark.parametrize("scale", [1e-170, 1e160])
def test_best_first_growth_ignores_the_scale(scale):
    X = np.random.default_rng(1).normal(size=(300, 3))
    y = np.sin(2 * X[:, 0]) * X[:, 1]
    plain, scaled = (fs.grow_tree(X, y * k, "squared_error", max_leaf_nodes=9) for k in (1, scale))
    assert (plain.apply(X) == scaled.apply(X)).all()
