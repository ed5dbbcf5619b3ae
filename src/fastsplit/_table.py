"""The caller's X, as typed columns for the core."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastsplit import _core
from fastsplit._arguments import Array, as_array, as_numbers

if TYPE_CHECKING:
    from fastsplit._core import RawSplit


def read_matrix(X: Any, name: str = "X") -> Array:
    """X as a 2-D array of numbers."""
    matrix = as_array(name, X)
    if matrix.dtype.char != "g":
        matrix = as_numbers(name, matrix)
    if matrix.ndim == 1:
        return matrix[:, None]
    if matrix.ndim != 2:
        raise ValueError(f"{name} must be 1-D or 2-D; got shape {matrix.shape}")
    return matrix


class Table:
    """A table to search. Long doubles, which no key holds, reach the core as ranks."""

    __slots__ = ("cells", "distinct")

    def __init__(self, X: Any, name: str = "X") -> None:
        matrix = read_matrix(X, name)
        if matrix.size == 0:
            raise ValueError(f"{name} is empty; got shape {matrix.shape}")
        if len(matrix) > _core.MAX_ROWS:
            raise ValueError(f"{name} has {len(matrix)} rows; the limit is {_core.MAX_ROWS}")
        self.distinct: list[Array] | None = None
        if matrix.dtype.char == "g":
            self.distinct = [np.unique(column) for column in matrix.T]
            ranks = list(map(np.searchsorted, self.distinct, matrix.T))
            matrix = np.where(np.isnan(matrix), np.nan, np.transpose(ranks))
        self.cells = _core.Table((matrix,))

    def threshold_of(self, split: "RawSplit") -> Any:
        feature, threshold, _, _, neighbours = split
        if self.distinct is None or neighbours is None:
            return threshold
        lower, upper = self.distinct[feature][list(map(int, neighbours))]
        with np.errstate(invalid="ignore", under="ignore"):
            middle = lower / 2 + upper / 2
        return middle if lower <= middle < upper else lower
