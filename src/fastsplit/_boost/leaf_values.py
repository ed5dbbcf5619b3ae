"""Leaves for which a Newton step is not the right value."""

import math

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._boost.losses import Loss
from fastsplit._core import Workspace
from fastsplit._tree.nodes import Nodes

MOST_HALVINGS = 40


def refitted(
    nodes: Nodes, loss: Loss, leaves: Array, residuals: Array, weights: Array | None
) -> Array:
    """Each leaf's own best value. The arrays hold only rows that have weight."""
    order = leaves.astype(np.min_scalar_type(len(nodes.left))).argsort(stable=True)
    residuals, weights = residuals[order], None if weights is None else weights[order]
    values, start = np.zeros(len(nodes.left)), 0
    for leaf in np.flatnonzero(nodes.left < 0).tolist():
        own = slice(start, start := start + int(nodes.n_samples[leaf]))
        values[leaf] = loss.centre(residuals[own], None if weights is None else weights[own])
    return values


def with_inner_means(nodes: Nodes, values: Array) -> Array:
    """Gives each inner node the weighted mean of its leaves."""
    means, weights = values.tolist(), nodes.weight.tolist()
    for node, right in reversed(list(enumerate(nodes.right.tolist()))):
        if right >= 0:
            means[node] = means[node + 1] + (means[right] - means[node + 1]) * (
                weights[right] / weights[node]
            )
    return np.array(means)


def made_monotone(nodes: Nodes, values: Array, directions: Array) -> Array:
    """Under each constrained split, holds the two sides' leaves apart at a value between them."""
    values, means = values.copy(), with_inner_means(nodes, values)
    ends, is_leaf = nodes.last_below() + 1, nodes.left < 0
    for node in np.flatnonzero(~is_leaf & (directions[nodes.feature] != 0)).tolist():
        right = nodes.right[node]
        sides = [slice(node + 1, right), slice(right, ends[node])]
        low, high = sides[:: directions[nodes.feature[node]]]
        top, bottom = values[low][is_leaf[low]].max(), values[high][is_leaf[high]].min()
        if top > bottom:
            middle = np.clip((means[node + 1] + means[right]) / 2, bottom, top)
            values[low], values[high] = values[low].clip(max=middle), values[high].clip(min=middle)
    return values


def longest_safe_step(rate: float) -> float:
    """Where a hessian changes no faster than exp, a step t raises the loss by at most
    H (exp(t) - 1 - t - t² / rate). Up to this length, that is negative."""
    lengths = (step / 4 for step in range(80, 0, -1))
    return next((t for t in lengths if (math.expm1(t) - t) * rate < t * t), 0.0)


def backtracked(
    steps: Array, groups: Array, loss: Loss, scores: Array, y: Array, weights: Array | None
) -> Array:
    """A factor for each group's steps. Those that would raise their rows' loss are halved for as
    long as that lowers it."""
    space = Workspace(1)

    def totals(factors: Array) -> Array:
        moved = np.ascontiguousarray(scores + factors[groups] * steps)
        return np.bincount(groups, loss.losses(space, moved, y, weights))

    factors = np.ones(groups.max() + 1)
    before, last = totals(0 * factors), totals(factors)
    is_long = ~(last <= before)
    for _ in range(MOST_HALVINGS):
        if not is_long.any():
            break
        halved = totals(factors / 2)
        is_long &= (halved < last) | ~(last <= before)
        factors[is_long] /= 2
        last = halved
    return factors
