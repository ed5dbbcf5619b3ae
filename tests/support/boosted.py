"""Checking boosted trees against a plain sorted sweep. It shares no code with fastsplit.

Sums are long doubles, so that real tables can be checked too.
"""

import numpy as np
import pytest
from scipy.special import expit, softmax


def derivatives(model, raw, y):
    """Each output's gradients and hessians, as two arrays with a row per output."""
    if hasattr(model, "classes_") and raw.ndim == 2:
        shares = softmax(raw, axis=1).T
        return shares - (y == model.classes_[:, None]), shares * (1 - shares)
    if hasattr(model, "classes_"):
        is_second = y == model.classes_[1]
        pair = np.where(is_second, -expit(-raw), expit(raw)), expit(raw) * expit(-raw)
    elif model.loss == "poisson":
        pair = np.exp(raw) - y, np.exp(raw)
    else:
        pair = raw - y, np.ones(len(y))
    return pair[0][None], pair[1][None]


class Sweep:
    """`sums` has each row's weighted gradient, weighted hessian and 1."""

    def __init__(self, sums, reg_lambda, min_rows, min_hessian):
        self.sums, self.reg_lambda = sums.astype(np.longdouble), reg_lambda
        self.limits = min_rows, min_hessian

    def gains(self, left, total):
        right, g, h = total - left, total[0], total[1] + self.reg_lambda
        a, b = left[:, 1] + self.reg_lambda, right[:, 1] + self.reg_lambda
        allowed = np.minimum(left[:, 2], right[:, 2]) >= self.limits[0]
        allowed &= np.minimum(left[:, 1], right[:, 1]) >= self.limits[1] * (1 - 1e-12)
        with np.errstate(all="ignore"):
            return np.where(allowed, left[:, 0] ** 2 / a + right[:, 0] ** 2 / b - g * g / h, 0)

    def best(self, x, rows):
        x, sums = x[rows], self.sums[rows]
        present = np.flatnonzero(x == x)
        order = present[x[present].argsort()]
        if not len(order):
            return 0
        left = sums[order].cumsum(axis=0)[np.append(x[order][1:] != x[order][:-1], True)]
        total = sums.sum(axis=0)
        return self.gains(np.concatenate([left, left + sums[x != x].sum(axis=0)]), total).max()


def check_tree(tree, X, rows, sweep, max_leaves):
    """Each split is the best for its rows. A leaf has none to offer, unless the tree is full: and
    then none better than the last that was made."""
    nodes, waiting = tree.nodes, [(0, rows)]
    twigs = (nodes.left >= 0) & (nodes.left[nodes.left] < 0) & (nodes.left[nodes.right] < 0)
    passed_over = []
    while waiting:
        node, rows = waiting.pop()
        total = sweep.sums[rows].sum(axis=0)
        assert nodes.n_samples[node] == len(rows)
        size = float(
            np.abs(sweep.sums[rows, 0]).sum() ** 2 / (total[1] + sweep.reg_lambda + 1e-300)
        )
        best = float(max(sweep.best(x, rows) for x in X.T))
        if nodes.left[node] < 0:
            passed_over.append(best - 1e-9 * size)
            continue
        x = X[rows, nodes.feature[node]]
        is_left = np.where(x != x, nodes.missing_left[node], x <= nodes.threshold[node])
        own = float(sweep.gains(sweep.sums[rows[is_left]].sum(axis=0)[None], total)[0])
        assert own == pytest.approx(best, rel=1e-8, abs=1e-11 * size)
        assert nodes.gain[node] == pytest.approx(best, rel=1e-8, abs=1e-11 * size)
        waiting += [(nodes.left[node], rows[is_left]), (nodes.right[node], rows[~is_left])]
    if tree.n_leaves != max_leaves:
        assert max(passed_over) <= 0
    else:  # the last split's own two leaves came too late
        assert sorted([0, *passed_over])[-3] <= nodes.gain[twigs].max()


def check_rounds(model, X, y, weights=None, rounds=None):
    """The model must have been fitted on all these rows, with no constraint."""
    booster, weights = model.booster_, np.ones(len(y)) if weights is None else weights
    n_outputs, rows = len(booster.baseline), np.flatnonzero(weights)
    raw = np.tile(booster.baseline, (len(y), 1))
    least = 1e-3 * max(weights[rows].min(), weights[rows].mean() / 100)
    for number in range(booster.n_rounds):
        trees = booster.trees[number * n_outputs : (number + 1) * n_outputs]
        if rounds is None or number in rounds:
            each = zip(
                trees, *derivatives(model, raw[:, 0] if n_outputs == 1 else raw, y), strict=True
            )
            for tree, g, h in list(each)[:: n_outputs // 3 + 1]:
                sums = np.column_stack([g * weights, h * weights, np.ones(len(y))])
                sweep = Sweep(sums, model.l2_regularization, model.min_samples_leaf, least)
                check_tree(tree, X, rows, sweep, model.max_leaf_nodes)
        raw += np.column_stack([tree.predict(X) for tree in trees])
