"""Every split of a node, by the definition, in exact arithmetic. It shares no code with fastsplit.

Sums are fractions, and logarithms have 60 digits.
"""

from decimal import Context
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

TIE = Fraction(1, 10**12)
DIGITS = Context(prec=60)
LN2 = Fraction(DIGITS.ln(2))


class Candidate(NamedTuple):
    feature: int
    lower: object  # the greatest value that goes left; None for present against missing
    missing_left: bool
    gain: Fraction


def exact(number):
    return (
        Fraction(*number.as_integer_ratio())
        if isinstance(number, np.floating)
        else Fraction(number)
    )


@cache
def ln(x):
    if abs(x - 1) < Fraction(1, 10**10):  # 60 digits of x would hold too few of the difference
        return -sum((1 - x) ** k / k for k in range(1, 8))
    return Fraction(DIGITS.ln(DIGITS.divide(x.numerator, x.denominator)))


def log2(x):
    return ln(x) / LN2


def root(x):
    return Fraction(DIGITS.sqrt(DIGITS.divide(x.numerator, x.denominator)))


def tolerance(gain, scale):
    """By how much a gain may exceed another with which it is tied."""
    return TIE * root(gain * max(gain, scale)) + TIE * TIE * scale


def joint_scale(scales):
    return min(sum(scales), 10**8 * min(filter(None, scales), default=0))


class Node:
    """A group's sums are a list: rows, weight, then class weights or sums of w*y and w*y*y."""

    def __init__(self, y, criterion, sample_weight=None, min_samples_leaf=1, min_weight_leaf=0):
        self.criterion = criterion
        self.limits = min_samples_leaf, exact(min_weight_leaf) * (1 - TIE)
        y = np.asarray(y)
        weights = np.ones(len(y), int) if sample_weight is None else np.asarray(sample_weight)
        self.rows = [i for i in range(len(y)) if weights[i] > 0]
        labels = y.tolist()
        self.classes = (
            None if criterion == "squared_error" else sorted({labels[i] for i in self.rows})
        )
        self.sums = {}
        for i in self.rows:
            w = exact(weights[i].item())
            if self.classes is None:
                values = [exact(v) for v in np.atleast_1d(y[i]).tolist()]
                self.sums[i] = [1, w, *(w * v for v in values), *(w * v * v for v in values)]
            else:
                self.sums[i] = [1, w, *(w if labels[i] == c else 0 for c in self.classes)]
        self.total = self.add(self.rows)
        self.impurity = self.impurity_of(self.total)

    def add(self, rows, start=None):
        groups = [start or [0] * len(self.sums[self.rows[0]]), *(self.sums[i] for i in rows)]
        return [sum(column) for column in zip(*groups, strict=True)]

    def value_of(self, group):
        sums = group[2:] if self.classes else group[2 : 1 + len(group) // 2]
        return [s / group[1] for s in sums]

    def impurity_of(self, group):
        values = self.value_of(group)
        if self.criterion == "gini":
            return 1 - sum(p * p for p in values)
        if self.criterion == "entropy":
            return -sum(p * log2(p) for p in values if p)
        if self.criterion == "misclassification":
            return 1 - max(values)
        squares = sum(group[2 + len(values) :]) / group[1]
        return (squares - sum(mean * mean for mean in values)) / len(values)

    def gain_of(self, left):
        """None if the limits forbid these left sums."""
        right = [t - x for t, x in zip(self.total, left, strict=True)]
        if min(left[0], right[0]) < self.limits[0] or min(left[1], right[1]) < self.limits[1]:
            return None
        after = left[1] * self.impurity_of(left) + right[1] * self.impurity_of(right)
        return self.impurity - after / self.total[1]

    def candidates(self, column, feature=0):
        """The allowed cuts of a column, in the order in which ties are won."""
        groups, missing = {}, []
        for i in self.rows:
            value = column[i]
            (missing if value != value else groups.setdefault(value, [])).append(i)
        left, values = None, sorted(groups)
        for value in values:
            left = self.add(groups[value], left)
            if value == values[-1]:
                ways = [(None, False, left)] if missing else []
            elif missing:
                ways = [(value, False, left), (value, True, self.add(missing, left))]
            else:
                ways = [(value, 2 * left[1] > self.total[1] * (1 + TIE / 2), left)]
            for lower, missing_left, sums in ways:
                if (gain := self.gain_of(sums)) is not None:
                    yield Candidate(feature, lower, missing_left, gain)

    def all_candidates(self, X):
        X = np.asarray(X).reshape(len(X), -1)
        return [c for j in range(X.shape[1]) for c in self.candidates(X[:, j], j)]


def close(got, want, scale=0):
    return abs(exact(got) - want) <= abs(want) / 10**9 + scale * TIE + Fraction(1, 10**320)


def check_split(split, X, node, candidates=None):
    """Asserts that `split` is the one that the rules ask for, and that all it reports is true."""
    X = np.asarray(X).reshape(len(X), -1)
    candidates = node.all_candidates(X) if candidates is None else candidates
    if node.impurity == 0 or not candidates:
        assert split is None
        return
    assert split is not None
    column = X[:, split.feature]
    present = [i for i in node.rows if column[i] == column[i]]
    below = column <= split.threshold
    lower = max(column[i] for i in present if below[i])
    if all(below[present]):
        assert split.threshold == np.inf
        lower = None
    position = [c[:3] for c in candidates].index((split.feature, lower, split.missing_left))
    chosen = candidates[position]
    best = max(c.gain for c in candidates)
    assert chosen.gain >= best - 4 * tolerance(best, node.impurity)
    assert all(c.gain < chosen.gain - TIE * node.impurity / 10**20 for c in candidates[:position])
    assert split.gain >= 0
    assert close(split.gain, chosen.gain, tolerance(chosen.gain, node.impurity) / TIE)

    mask = split.goes_left(X)
    assert (mask == np.where(column != column, split.missing_left, below)).all()
    sides = node.rows, [i for i in node.rows if mask[i]], [i for i in node.rows if not mask[i]]
    for summary, rows in zip((split.parent, split.left, split.right), sides, strict=True):
        sums = node.add(rows)
        assert summary.n_samples == len(rows)
        assert close(summary.weight, sums[1])
        assert close(summary.impurity, node.impurity_of(sums))
        scale = (
            1
            if node.classes
            else sum(abs(x) for i in rows for x in node.sums[i][2 : 1 + len(sums) // 2]) / sums[1]
        )
        for got, want in zip(np.atleast_1d(summary.value), node.value_of(sums), strict=True):
            assert close(got, want, scale)
    assert (
        (split.classes is None) if node.classes is None else split.classes.tolist() == node.classes
    )
