"""Gains by a full NumPy sweep, to check the contenders' answers against."""

from typing import Any

import numpy as np
from cases import Data

import fastsplit as fs


def row_sums(data: Data, criterion: str) -> Any:
    """Per row: its weight in its class's column, or its weight and weighted centred target."""
    weights = np.ones(len(data.y)) if data.weights is None else data.weights
    if criterion == "squared_error":
        return np.column_stack([weights, weights * (data.y - np.average(data.y, weights=weights))])
    return weights[:, None] * (data.y[:, None] == np.unique(data.y))


def gains(left: Any, total: Any, criterion: str) -> Any:
    right = np.maximum(total - left, 0 if criterion != "squared_error" else -np.inf)
    if criterion == "squared_error":
        gap = left[..., 1] / left[..., 0] - right[..., 1] / right[..., 0]
        return gap**2 * left[..., 0] * right[..., 0] / total[0] ** 2
    return fs.information_gain(np.stack([left, right], axis=-2), criterion)


def gain_of(data: Data, criterion: str, goes_left: Any) -> float:
    sums = row_sums(data, criterion)
    return float(gains(sums[goes_left].sum(axis=0), sums.sum(axis=0), criterion))


def best_gain(data: Data, criterion: str) -> float:
    sums, best = row_sums(data, criterion), 0.0
    total = sums.sum(axis=0)
    for column in data.X.T:
        order = column.argsort()
        ordered, missing = column[order], np.isnan(column)
        ends = np.flatnonzero((ordered[:-1] != ordered[1:]) & ~np.isnan(ordered[:-1]))
        lefts = sums[order].cumsum(axis=0)[ends]
        if missing.any():
            lefts = np.concatenate([lefts, lefts[:-1] + sums[missing].sum(axis=0)])
        if len(lefts):
            best = max(best, gains(lefts, total, criterion).max())
    return best
