from typing import Any, TypeAlias

from numpy.typing import NDArray

# rows, weight, impurity, and the values as doubles
RawSummary: TypeAlias = tuple[int, float, float, bytes]
# feature, threshold, missing left, gain, and for a float64 column the values on either side
RawSplit: TypeAlias = tuple[int, float | int, bool, float, tuple[float, float] | None]

MAX_ROWS: int

def cap_isa(cap: int) -> int: ...
def force_route(forced: int) -> None: ...

class ScatteredLabels(Exception): ...
class BadTarget(ValueError): ...

class Table:
    n_rows: int
    n_columns: int
    def __init__(self, arrays: tuple[NDArray[Any], ...]) -> None: ...

class Objective:
    def __init__(
        self,
        criterion: int,
        targets: NDArray[Any],
        n_classes: int,
        weights: NDArray[Any] | None,
        min_rows_leaf: int,
        min_weight_leaf: float,
    ) -> None: ...

class Node:
    def __init__(self, table: Table, objective: Objective, n_threads: int) -> None: ...
    def parent(self) -> tuple[RawSummary, list[int] | None]: ...
    def search(self, each: bool) -> list[tuple[RawSplit, RawSummary, RawSummary] | None]: ...
    def curve(self) -> list[RawSplit]: ...
