"""A few rows to predict, read cell by cell, since reading a column has a large fixed cost.

Only cells whose meaning is plain are taken here. A column with any other is left to
`Feature.encode`, and so is every error and warning.
"""

from collections.abc import Iterable
from math import nan
from typing import Any

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._data.columns import CORE_TYPES
from fastsplit._data.features import FEWEST_UNSEEN, Feature
from fastsplit._data.reader import Source

_NUMPY_NUMBERS = frozenset(np.dtype(char).type for char in CORE_TYPES)
_EXACT_BELOW = 2**53  # a double holds every smaller integer


def _as_number(value: Any) -> Any:
    """A number that a double holds, NaN for a missing cell, or else None."""
    if (kind := type(value)) is float:
        return value
    if kind is int or kind is bool:
        return value if -_EXACT_BELOW < value < _EXACT_BELOW else None
    if kind in _NUMPY_NUMBERS:
        return _as_number(value.item())
    return nan if value is None or kind.__name__ == "NAType" else None


def _as_level(value: Any, feature: Feature, may_warn: bool) -> Any:
    """A level's code or score, NaN for a missing cell, or None if that is not plain."""
    index = feature.plain_index
    assert index
    if type(value) is not str:
        value = _as_number(value)
        if value is None or value != value:
            return value
    if (code := index.by_key.get(value)) is None:
        if may_warn or type(value) is not str or "text" not in index.families:
            return None
        code = index.code_by_spelling(value)
    if code >= 0 and feature.scores is not None:
        code = feature.scores.item(code)
    return nan if code < 0 else code


def read_plain_cells(
    source: Source,
    places: list[int] | None,
    features: dict[int, Feature],
    n_features: int,
    used: Iterable[int],
) -> tuple[Array, set[int]]:
    """A matrix of doubles, and those of the `used` features that it lacks."""
    cell, may_warn, left = source.cell, source.n_rows >= FEWEST_UNSEEN, set[int]()
    assert cell
    matrix = np.zeros((source.n_rows, n_features))
    cells: Any = matrix.data  # it is quicker to write to than the array
    for index in used:
        feature, place = features.get(index), places[index] if places else index
        if feature is not None and not feature.plain_index:
            left.add(index)
            continue
        for row in range(source.n_rows):
            try:
                value = cell(row, place)
            except ArithmeticError, ValueError:  # such as a date that Python cannot hold
                left.add(index)
                break
            value = _as_number(value) if feature is None else _as_level(value, feature, may_warn)
            if value is None:
                left.add(index)
                break
            cells[row, index] = value
    return matrix, left
