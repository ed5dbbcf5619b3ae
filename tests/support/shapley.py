"""Shapley values by their definition, from the cells as the user gave them."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd


def goes_left(tree, node, cell):
    nodes, threshold = tree.nodes, tree.threshold(node)
    if pd.isna(cell):
        return nodes.missing_left[node]
    if threshold is not None:
        return (isinstance(threshold, float) and threshold == np.inf) or cell <= threshold
    left, right = map(tree._schema.feature(nodes.feature[node]).values, tree._cut(node))
    return cell in left or (cell not in right and nodes.missing_left[node])


def mean_value(tree, sides, known, node=0):
    """The prediction when only the `known` features follow the row."""
    nodes = tree.nodes
    if nodes.left[node] < 0:
        return nodes.value[node]
    children = [nodes.left[node], nodes.right[node]]
    if nodes.feature[node] in known:
        return mean_value(tree, sides, known, children[not sides[node]])
    weights = nodes.weight[children] if nodes.weight[children].any() else np.ones(2)
    return weights / weights.sum() @ [mean_value(tree, sides, known, own) for own in children]


def brute_force(tree, row):
    """The values by feature and output, and the base by output."""
    n = len(row)
    sides = [j >= 0 and goes_left(tree, i, row[j]) for i, j in enumerate(tree.nodes.feature)]
    subsets = [frozenset(own) for size in range(n + 1) for own in combinations(range(n), size)]
    worth = {known: mean_value(tree, sides, known) for known in subsets}
    values = [
        sum((worth[s | {j}] - worth[s]) / (n * comb(n - 1, len(s))) for s in subsets if j not in s)
        for j in range(n)
    ]
    return np.array(values), worth[frozenset()]


def leaf_by_leaf(tree, row):
    """For one target and many features: each leaf's polynomial, integrated exactly."""
    nodes, n = tree.nodes, len(row)
    x, weights = np.polynomial.legendre.leggauss(n // 2 + 1)
    t, values, open_nodes = (x[:, None] + 1) / 2, np.zeros(n), [(0, np.ones(n), np.ones(n))]
    while open_nodes:
        node, shares, follows = open_nodes.pop()
        if (j := nodes.feature[node]) < 0:
            factors = shares * (1 - t) + follows * t
            integrals = weights / 2 @ (factors.prod(1, keepdims=True) / factors)
            values += nodes.value[node, 0] * (follows - shares) * integrals
            continue
        for child, is_left in (nodes.left[node], True), (nodes.right[node], False):
            open_nodes.append((child, shares.copy(), follows.copy()))
            open_nodes[-1][1][j] *= nodes.weight[child] / nodes.weight[node]
            open_nodes[-1][2][j] *= goes_left(tree, node, row[j]) == is_left
    return values
