"""Impurity and gain from class counts."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastsplit._base.arguments import Array, as_numbers
from fastsplit._data.criteria import CRITERIA, find_criterion


def _read_counts(name: str, counts: ArrayLike, min_dimensions: int) -> Array:
    array = as_numbers(name, counts).astype(np.float64)
    if array.ndim < min_dimensions or 0 in array.shape[-min_dimensions:]:
        layout = "one row of class counts per child" if min_dimensions > 1 else "class counts"
        raise ValueError(f"{name} must hold {layout}; got shape {array.shape}")
    if not (np.isfinite(array) & (array >= 0)).all():
        raise ValueError(f"{name} must be finite and not negative")
    # A power of two changes no share, and keeps the sums from overflowing.
    largest = array.max(axis=tuple(range(-min_dimensions, 0)), keepdims=True)
    scaled: Array = np.ldexp(array, -np.frexp(largest)[1])
    return scaled


def _shares(counts: Array) -> Array:
    total = counts.sum(axis=-1, keepdims=True)
    shares: Array = counts / np.where(total > 0, total, 1)
    return shares


def _impurity(counts: Array, criterion: str) -> Any:
    found = find_criterion(criterion)
    if found.name not in ("gini", "entropy", "log_loss", "misclassification"):
        raise ValueError(f"criterion must be one for class counts; got {criterion!r}")
    # The commonest class is kept apart, since 1 minus its share would lose a rare class.
    shares = np.sort(_shares(counts), axis=-1)
    most, rest = shares[..., -1], shares[..., :-1]
    others = rest.sum(axis=-1)
    if found is CRITERIA["misclassification"]:
        return others
    if found is CRITERIA["gini"]:
        return most * others + (rest * (1 - rest)).sum(axis=-1)
    rest_bits = (rest * np.log2(np.where(rest > 0, rest, 1))).sum(axis=-1)
    return 0.0 - rest_bits - most * np.log1p(-others) / np.log(2)


def impurity(counts: ArrayLike, criterion: str = "gini") -> Any:
    """The impurity of class counts or shares, taken along the last axis.

    Returns a float for one node, and an array for several. An empty node has impurity 0.

    >>> impurity([50, 50], "entropy")
    1.0
    """
    result = _impurity(_read_counts("counts", counts, 1), criterion)
    return result if result.ndim else float(result)


def information_gain(children: ArrayLike, criterion: str = "entropy") -> Any:
    """The parent's impurity less the weighted mean of its children's.

    `children` has one row of class counts per child. Leading axes give an array of gains.

    >>> round(information_gain([[4, 1], [1, 4]]), 2)
    0.28
    """
    counts = _read_counts("children", children, 2)
    after = (_shares(counts.sum(axis=-1)) * _impurity(counts, criterion)).sum(axis=-1)
    gain = np.maximum(_impurity(counts.sum(axis=-2), criterion) - after, 0.0)
    return gain if gain.ndim else float(gain)
