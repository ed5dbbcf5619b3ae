from collections.abc import Callable
from threading import Event
from typing import TypeAlias

from fastsplit._arguments import Array
from fastsplit._criteria import Criterion
from fastsplit._features import Cut
from fastsplit._grow import GrowthRules
from fastsplit._nodes import Nodes

# rows, weight, impurity, and the values as doubles
RawSummary: TypeAlias = tuple[int, float, float, bytes]
# feature, cut, missing left, gain, exact, and in a float column the greatest value on the left
RawSplit: TypeAlias = tuple[int, Cut, bool, float, bool, float]

MAX_ROWS: int
TIE_TOLERANCE: float
TIMES: int

def cap_isa(cap: int) -> int: ...
def force_route(forced: int) -> None: ...

class ScatteredLabels(Exception): ...
class BadTarget(ValueError): ...

class Table:
    n_rows: int
    n_columns: int
    is_sparse: bool
    def prepare(self, n_threads: int) -> None: ...

def dense_table(arrays: tuple[Array, ...], n_levels: tuple[int, ...] | None = None) -> Table: ...
def sparse_table(row_starts: Array, columns: Array, values: Array, n_columns: int) -> Table: ...
def check_rows(rows: Array, n_rows: int) -> None: ...

class Objective:
    def __init__(
        self,
        criterion: Criterion,
        targets: Array,
        n_classes: int,
        weights: Array | None,
        min_rows_leaf: int,
        min_weight_leaf: float,
    ) -> None: ...

class Node:
    n_classes: int
    def __init__(
        self,
        table: Table,
        objective: Objective,
        n_threads: int,
        rows: Array | None = None,
        features: Array | None = None,
    ) -> None: ...
    def parent(self) -> tuple[RawSummary, list[int] | None]: ...
    def search(self, each: bool) -> list[tuple[RawSplit, RawSummary, RawSummary] | None]: ...
    def curve(self) -> Array: ...

def partition(
    table: Table, feature: int, cut: Cut, missing_left: bool, rows: Array
) -> tuple[Array, Array]: ...
def grow(
    table: Table,
    objective: Objective,
    rules: GrowthRules,
    seed: int,
    n_threads: int,
    make_nodes: Callable[[int, int, int], Nodes],
    wants_lower: bool,
    stop: Event | None = None,
) -> Nodes: ...

class Walker:
    def __init__(self, nodes: Nodes, n_features: int) -> None: ...
    def leaves(self, cells: Array | Table, n_threads: int) -> Array: ...

class Forest:
    def __init__(self, walkers: tuple[Walker, ...], values: tuple[Array, ...]) -> None: ...
    def add_values(
        self, cells: Array | Table, sums: Array, n_threads: int, start: int = 0
    ) -> None: ...

def draw_rows(seed: int, n_draws: int, n_rows: int) -> Array: ...
def trace_paths(parents: Array, leaves: Array, ends: Array) -> Array: ...
