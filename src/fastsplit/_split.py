"""What a search returns."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastsplit._arguments import Array
from fastsplit._table import read_matrix


class Record:
    """For frozen dataclasses that hold arrays: equal if their fields are."""

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return all(np.array_equal(mine, vars(other)[name]) for name, mine in vars(self).items())

    def __hash__(self) -> int:
        return hash(tuple(x for x in vars(self).values() if isinstance(x, int | float)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        for value in state.values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
        vars(self).update(state)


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
    """`x <= threshold` goes left. Infinite for present against missing."""
    left_categories: tuple[Any, ...] | None
    right_categories: tuple[Any, ...] | None
    missing_left: bool
    gain: float
    criterion: str
    exact: bool
    parent: NodeSummary
    left: NodeSummary
    right: NodeSummary
    classes: Array | None
    """The labels that each `value` refers to; None for numeric targets."""

    def goes_left(self, X: Any) -> Array:
        """A mask of the rows of `X` that go left. `X` has the columns that were searched."""
        matrix = read_matrix(X)
        if self.feature >= matrix.shape[1]:
            raise ValueError(f"X has {matrix.shape[1]} columns, but the split is on column {self.feature}")
        column = matrix[:, self.feature]
        # Compared as doubles at least, in case X has a narrower type than the one searched.
        limit = np.float64(self.threshold) if type(self.threshold) is float else self.threshold
        left: Array = ~(column > limit) if self.missing_left else column <= limit
        return left

    def __repr__(self) -> str:
        name = f"x[{self.feature}]" if self.feature_name is None else self.feature_name
        rule = f"{name} <= {self.threshold}"
        if self.threshold == math.inf:
            rule = f"{name} is not missing"
        return (
            f"{rule} ({self.criterion} gain {self.gain:.3g}; "
            f"{self.left.n_samples} left, {self.right.n_samples} right)"
        )
