"""What a search returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._arguments import Array
from fastsplit._classes import Classes
from fastsplit._features import Cut, Feature
from fastsplit._record import Record
from fastsplit._rules import condition
from fastsplit._source import Source
from fastsplit._table import find_columns


@dataclass(frozen=True, eq=False)
class NodeSummary(Record):
    """The rows on one side of a split, or on both. Rows of weight 0 are not counted."""

    n_samples: int
    weight: float
    impurity: float
    value: Any
    """Class shares in the order of `Split.classes`, or the fitted target."""


@dataclass(frozen=True, eq=False, repr=False)
class Split(Record):
    """A rule that sends each row left or right, and what it gains."""

    feature: int
    feature_name: str | None
    threshold: Any
    """`x <= threshold` goes left. Infinite for present against missing; None for categories."""
    left_categories: tuple[Any, ...] | None
    right_categories: tuple[Any, ...] | None
    missing_left: bool
    gain: float
    criterion: str
    exact: bool
    parent: NodeSummary
    left: NodeSummary
    right: NodeSummary
    classes: Classes | None
    """The labels that each `value` refers to; None for numeric targets."""

    _feature: Feature
    _cut: Cut
    _precision: int = 0
    _merit: tuple[float, float] = (0.0, 0.0)  # as fs_merit: the gain, and its tie tolerance

    def goes_left(self, X: Any) -> Array:
        """A mask of the rows of `X` that go left. A frame's column is found by its name."""
        source, place = Source(X), self.feature
        if self.feature_name is not None and source.names:
            [place] = find_columns(source, [self.feature_name])
        if place >= source.n_columns:
            raise ValueError(
                f"X has {source.n_columns} columns, but the split is on column {place}"
            )
        mask = np.zeros(source.n_rows, bool)
        if source.n_rows:
            cells, n_levels = self._feature.encode(source.column(place), source.label(place))
            table = _core.dense_table((cells,), (n_levels,))
            mask[
                _core.partition(table, 0, self._cut, self.missing_left, np.arange(len(mask)))[0]
            ] = True
        return mask

    def __repr__(self) -> str:
        name = f"x[{self.feature}]" if self.feature_name is None else self.feature_name
        rule = condition(name, self._feature, self._cut, self._precision, left=True)
        return (
            f"{rule} ({self.criterion} gain {self.gain:.3g}; "
            f"{self.left.n_samples} left, {self.right.n_samples} right)"
        )
