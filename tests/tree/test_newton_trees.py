"""Newton trees with `reg_alpha` and monotone constraints, against exact brute force."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from engines import on_every_engine
from problems import pick

import fastsplit as fs


class Loss:
    """Of rows with the sums G and H, at the value v: 2 G v + (H + lambda) v^2 + 2 alpha |v|."""

    def __init__(self, y, criterion):
        self.y = np.vectorize(Fraction)(y)
        self.reg_lambda, self.alpha = Fraction(criterion.reg_lambda), Fraction(criterion.reg_alpha)

    def least(self, rows, low, high):
        """The least loss, and its value. That is at a stationary point, at 0 or at an end."""
        g, h = self.y[rows].sum(axis=0)
        h += self.reg_lambda
        values = [min(max(v, low), high) for v in (0, -(g + self.alpha) / h, -(g - self.alpha) / h)]
        return min((2 * g * v + h * v * v + 2 * self.alpha * abs(v), v) for v in values)

    def gain(self, rows, is_left, direction, *ends):
        (left, a), (right, b) = (self.least(rows[side], *ends) for side in (is_left, ~is_left))
        return self.least(rows, *ends)[0] - left - right if direction * (b - a) >= 0 else 0


def divisions(x):
    for value in np.unique(x[~np.isnan(x)]):
        for is_left in x <= value, ~(x > value):
            if not is_left.all():
                yield is_left


def check_node(tree, node, X, rows, loss, directions, ends):
    nodes = tree.nodes
    gains = [
        loss.gain(rows, is_left, direction, *ends)
        for x, direction in zip(X[rows].T, directions, strict=True)
        for is_left in divisions(x)
    ]
    assert nodes.value[node, 0] == pytest.approx(float(loss.least(rows, *ends)[1]), abs=1e-12)
    assert nodes.gain[node] == pytest.approx(float(max([0, *gains])), rel=1e-9, abs=1e-12)
    if nodes.left[node] < 0:
        return
    x, direction = X[rows, nodes.feature[node]], directions[nodes.feature[node]]
    is_left = np.where(np.isnan(x), nodes.missing_left[node], x <= nodes.threshold[node])
    assert float(loss.gain(rows, is_left, direction, *ends)) == pytest.approx(
        nodes.gain[node], abs=1e-12
    )
    middle = sum(loss.least(rows[side], *ends)[1] for side in (is_left, ~is_left)) / 2
    ranges = [(ends[0], middle), (middle, ends[1])][::direction] if direction else [ends, ends]
    children = nodes.left[node], nodes.right[node]
    for child, side, own in zip(children, (is_left, ~is_left), ranges, strict=True):
        check_node(tree, child, X, rows[side], loss, directions, own)


def problem(seed, n):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3)).round(pick(rng, [0, 1, 5]))
    p = 1 / (1 + np.exp(rng.normal(size=n) * pick(rng, [0, 1, 4]) + pick(rng, [0, 2])))
    labels = X[:, 0] + np.sin(3 * X[:, 1]) + rng.normal(size=n) > 0
    X[rng.random(X.shape) < pick(rng, [0, 0.15])] = np.nan
    criterion = fs.Newton(pick(rng, [0.0, 0.1, 1.0, 20.0]), pick(rng, [0.0, 0.01, 0.7, 3.0]))
    directions = pick(rng, [[0, 0, 0], [1, 0, 0], [1, 1, -1], [0, -1, 0]])
    return X, np.c_[p - labels, p * (1 - p)], criterion, directions


@pytest.mark.parametrize("seed", range(60))
def test_every_node_is_the_oracles(seed):
    X, y, criterion, directions = problem(seed, 12 + seed % 25)
    tree = on_every_engine(fs.grow_tree, X, y, criterion, monotonic=directions)
    check_node(tree, 0, X, np.arange(len(X)), Loss(y, criterion), directions, (-np.inf, np.inf))


@pytest.mark.parametrize("seed", range(30))
def test_large_trees_are_the_same_on_every_route(seed):
    X, y, criterion, directions = problem(seed, 300 * (1 + seed))
    tree = on_every_engine(fs.grow_tree, X, y, criterion, monotonic=directions, max_leaf_nodes=20)
    for column in np.flatnonzero(directions):
        rows = X[:40].repeat(50, axis=0)
        rows[:, column] = np.tile(np.linspace(-3, 3, 50), 40)
        assert (np.diff(tree.predict(rows).reshape(40, 50)) * directions[column] >= 0).all()


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "absolute_error", "gini"])
@pytest.mark.parametrize("grow", [fs.grow_tree, fs.grow_forest])
def test_constraints_by_name(grow, criterion):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.random(300), "age": rng.random(300)})
    model = grow(
        X,
        (X.age + np.sin(9 * X.age) + rng.normal(size=300) < 1).astype(int),
        criterion,
        monotonic={"age": -1},
    )
    predicted = model.predict(pd.DataFrame({"size": 0.5, "age": np.linspace(0, 1, 99)}))
    assert np.diff(predicted).max() <= 1e-15 < np.ptp(predicted)


def test_bad_settings():
    with pytest.raises(ValueError, match="reg_alpha must be finite"):
        fs.Newton(reg_alpha=-1)
    with pytest.raises(
        ValueError, match="monotonic must have -1, 0 or 1 for each of the 1 features"
    ):
        fs.grow_tree([1, 2], [0, 1], monotonic=[2])
    with pytest.raises(ValueError, match="monotonic needs one target, with at most two classes"):
        fs.grow_tree([1, 2, 3], [0, 1, 2], monotonic=[1])


@pytest.mark.parametrize("seed", range(12))
def test_subtracted_histograms_give_the_same_tree(seed):
    """Float32 sums are exact. A few tiny rows, or equal hessians on one side, break that off."""
    X, y, criterion, directions = problem(seed, 6000)
    y[X[:, 0] > 1, 1] = 0.25
    y[: seed % 3] *= 1e-12
    options = {"monotonic": directions, "max_depth": 7, "min_samples_leaf": 1 + seed % 2}
    assert on_every_engine(fs.grow_tree, X, y.astype(np.float32), criterion, **options).depth > 2
