"""The oracle for every named criterion and any number of targets. It measures each side anew."""

import numpy as np
from oracle import Node, exact, ln


def median(y, w):
    pairs = sorted(zip(y, w, strict=True))
    halves = [
        v
        for v, _ in pairs
        if 2 * sum(x for u, x in pairs if u < v) <= sum(w) >= 2 * sum(x for u, x in pairs if u > v)
    ]
    return (halves[0] + halves[-1]) / 2


def mean(y, w):
    return sum(v * x for v, x in zip(y, w, strict=True)) / sum(w)


def cost(criterion, y, w):
    """Weight times impurity, for one target."""
    if criterion in ("gini", "entropy", "misclassification"):
        return sum(w) * Node(np.array(y, int), criterion, np.array(w, float)).impurity
    centre = median(y, w) if criterion == "absolute_error" else mean(y, w)
    loss = {
        "absolute_error": lambda v: abs(v - centre),
        "squared_error": lambda v: (v - centre) ** 2,
        "poisson": lambda v: v * ln(v / centre) if v else 0,
    }[criterion]
    return sum(x * loss(v) for v, x in zip(y, w, strict=True))


def all_gains(X, y, criterion, sample_weight, min_samples_leaf, allows=lambda *_: True):
    """The parent's impurity, and the gain for each allowed set of left rows."""
    w = np.ones(len(y)) if sample_weight is None else sample_weight
    rows = np.flatnonzero(w > 0)

    def part(chosen):
        return [[exact(v) for v in column[chosen].tolist()] for column in y.T], [
            exact(x) for x in w[chosen].tolist()
        ]

    def impurity(chosen):
        targets, weights = part(chosen)
        return (
            sum(cost(criterion, target, weights) for target in targets)
            / len(targets)
            / sum(part(rows)[1])
        )

    gains, parent = {}, impurity(rows)
    for j, x in enumerate(X[rows].T):
        for value in np.unique(x[x == x]):
            for left in {tuple(x <= value), tuple(~(x > value))}:
                sides = rows[list(left)], rows[~np.array(left)]
                if min(map(len, sides)) < min_samples_leaf or not allows(j, *map(part, sides)):
                    continue
                if criterion != "poisson" or all(y[side].sum(axis=0).all() for side in sides):
                    gains[tuple(sides[0])] = parent - sum(map(impurity, sides))
    return parent, gains, rows
