"""Any criterion's targets as a few centred numbers per row, by which levels can be compared."""

from collections.abc import Iterator

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array
from fastsplit._data.classes import count_classes
from fastsplit._data.criteria import NEWTON
from fastsplit._data.targets import Targets

MAX_DIMENSIONS = 32  # more classes or targets than this are projected onto as many


def _scaled(values: Array) -> Array:
    """Doubles of at most 1, so that their squares and sums do not overflow."""
    values = values.astype(np.float64)
    values /= np.abs(values).max() or 1
    return values


def _axes(width: int) -> Array:
    signs: Array = np.sign(_core.draw_shares(1, MAX_DIMENSIONS * width) - 0.5)
    return signs.reshape(-1, width)


class Residuals:
    """For each dimension in turn, the weighted distances of `rows` from their mean.

    A class is a dimension of zeros and ones. Under Newton, the hessians join the `weights`.
    """

    def __init__(self, targets: Targets, rows: Array) -> None:
        values = targets.values[rows]
        if targets.sparse:
            width = values.shape[1]
            values = values @ (_axes(width).T if width > MAX_DIMENSIONS else np.eye(width))
        values = values.reshape(len(rows), -1)
        given = np.ones(len(rows)) if targets.weights is None else _scaled(targets.weights[rows])
        self.weights = self._given = given
        self.n_classes = 0 if targets.classes is None else count_classes(targets.classes)
        if targets.criterion.code == NEWTON.code:
            values, hessians = values[:, :1], values[:, 1]
            if (given * hessians).any():
                self.weights = given * _scaled(hessians)
        elif values.dtype.kind in "iu" and not self.n_classes:
            # This keeps the last digits of huge integers.
            values = (values - values.min(axis=0)).astype(f"u{values.itemsize}")
        self._values = values if self.n_classes else _scaled(values)
        self.width = 1 if self.n_classes == 2 else self.n_classes or values.shape[1]

    def _dimensions(self) -> Iterator[Array]:
        values, width = self._values, self.n_classes or self._values.shape[1]
        if width > MAX_DIMENSIONS:
            axes = _axes(width)
        elif self.n_classes:
            axes = np.eye(width)[int(width == 2) :]  # the first of two classes adds nothing
        else:
            return iter(values.T)
        return ((axis[values] if self.n_classes else axis * values).sum(axis=1) for axis in axes)

    def __iter__(self) -> Iterator[Array]:
        for values in self._dimensions():
            weighted = self._given * values
            yield weighted - self.weights * (weighted.sum() / self.weights.sum())
