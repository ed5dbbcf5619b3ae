"""What a search returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array
from fastsplit._base.record import Record
from fastsplit._data.classes import Classes
from fastsplit._data.features import Cut, Feature, as_core_table
from fastsplit._data.reader import read
from fastsplit._data.schema import Names, find_columns, goes_by_name
from fastsplit._split.conditions import condition


@dataclass(frozen=True, eq=False)
class NodeSummary(Record):
    """The rows on one side of a split, or on both. Rows of weight 0 are not counted."""

    __module__ = "fastsplit"

    n_samples: int
    weight: float
    impurity: float
    value: Any
    """Class shares in the order of `Split.classes`, or the fitted target."""


@dataclass(frozen=True, eq=False, repr=False)
class Split(Record):
    """A rule that sends each row left or right, and what it gains."""

    __module__ = "fastsplit"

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
    _labels: Names = None  # as in the table's schema

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_feature": self._feature.to_plain()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(state["_feature"], dict):  # format 1 has the object itself
            state = state | {"_feature": Feature.from_plain(state["_feature"])}
        super().__setstate__(state)

    def goes_left(self, X: Any) -> Array:
        """A mask of the rows of `X` that go left. A frame's column is found by its name."""
        source, place = read(X), self.feature
        names = None if self.feature_name is None else (self.feature_name,)
        if goes_by_name(names, self._labels, source):
            [place] = find_columns(source, names or (self._labels or ())[place : place + 1])
        if place >= source.n_columns:
            raise ValueError(
                f"X has {source.n_columns} columns, but the split is on column {place}"
            )
        mask = np.zeros(source.n_rows, bool)
        if source.n_rows:
            cells = self._feature.encode(source.column(place, to_match=True), source.label(place))
            table, rows = as_core_table([cells]), np.arange(len(mask))
            mask[_core.partition(table, 0, self._cut, self.missing_left, rows)[0]] = True
            if cells.missing is not None:
                mask[cells.missing] = self.missing_left
        return mask

    def __repr__(self) -> str:
        name = f"x[{self.feature}]" if self.feature_name is None else self.feature_name
        rule = condition(name, self._feature, self._cut, self._precision, left=True)
        return (
            f"{rule} ({self.criterion} gain {self.gain:.3g}; "
            f"{self.left.n_samples} left, {self.right.n_samples} right)"
        )
