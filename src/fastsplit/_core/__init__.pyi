from collections.abc import Callable, Mapping, Sequence
from threading import Event
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Cut = float | int | tuple[tuple[int, ...], tuple[int, ...]]
type ValueReader = Callable[[Array], Any] | None

# feature, cut, a float column's greatest value on the left, missing left, gain, exact, children,
# merit, and the threshold's precision
type RawSplit = tuple[int, Cut, float, bool, float, bool, Any, Any, tuple[float, float], int]

MAX_ROWS: int
TIE_TOLERANCE: float
TIMES: int
NO_MEMORY: int
NODE_TYPES: dict[str, np.dtype[Any]]
CELL_MEANINGS: dict[str, int]
ISAS: dict[str, int]
ROUTES: dict[str, int]
Rule: Any
LossKind: Any

class NodeArrays(tuple[Array, ...]):
    _fields: tuple[str, ...]
    def __new__(cls, *arrays: Array, **named: Array) -> Self: ...
    def __getattr__(self, name: str) -> Array: ...
    def _replace(self, **arrays: Array) -> Self: ...
    def _asdict(self) -> dict[str, Array]: ...

def cap_isa(cap: str) -> str: ...
def force_route(forced: str) -> set[str]: ...
def describe_criteria() -> list[dict[str, Any]]: ...
def share_cores(count: int) -> None: ...
def run_together(function: Callable[[], None], n_threads: int, stop: Event) -> None: ...

class BadTarget(ValueError): ...
class TooLarge(ValueError): ...

class Workspace:
    def __init__(self, n_threads: int, stop: Event | None = None) -> None: ...
    def keep_threads(self, work: Callable[[], None]) -> None: ...

class Table:
    n_stored: int
    n_rows: int
    n_columns: int
    is_sparse: bool
    is_prepared: bool
    def __len__(self) -> int: ...
    def prepared(self, n_threads: int, n_passes: int) -> Table: ...
    def binned(self, n_threads: int, max_bins: int, weights: Array | None) -> Table: ...

def dense_table(
    arrays: tuple[Array, ...],
    n_levels: tuple[int, ...] | None = None,
    masks: tuple[Array | None, ...] = (),
) -> Table: ...
def sparse_table(row_starts: Array, columns: Array, values: Array, n_columns: int) -> Table: ...
def check_rows(rows: Array, n_rows: int) -> None: ...

class Objective:
    address: int
    def __init__(
        self,
        criterion: Any,
        targets: Array | Table | None = None,
        n_classes: int = 0,
        weights: Array | None = None,
        min_rows_leaf: int = 0,
        min_weight_leaf: float = 0,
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
    def labels(self) -> list[int]: ...
    def parent(self, kind: type, read_values: ValueReader) -> Any: ...
    def search(
        self,
        each: bool,
        kind: type,
        shared: dict[str, Any],
        read_values: ValueReader,
        names: Sequence[str] | None,
        coded: Mapping[int, Any],
        recode: Callable[[Any, Any, float], dict[str, Any]],
    ) -> list[Any]: ...
    def curve(self) -> Array: ...

def partition(
    table: Table, feature: int, cut: Cut, missing_left: bool, rows: Array
) -> tuple[Array, Array]: ...

class NodeBlock:
    n_nodes: int
    n_values: int
    n_levels: int
    def packed(self) -> bytes: ...
    def compact(self, packed: bytes | None = None) -> NodeBlock: ...
    @staticmethod
    def of(arrays: NodeArrays, n_features: int) -> NodeBlock: ...
    def expanded(self) -> NodeBlock: ...
    def views(self) -> list[Array]: ...
    def check(self, coded: Array) -> None: ...

def unpack_nodes(
    n_nodes: int, n_values: int, n_levels: int, packed: Array, n_features: int
) -> NodeBlock: ...
def grow(
    table: Table,
    objective: Objective,
    rules: Any,
    seed: int,
    space: Workspace,
    rows: Array | None,
    leaves: Array | None,
    plan: NodeBlock | None,
) -> NodeBlock: ...
def leaves_of(nodes: NodeBlock, cells: Array | Table, n_threads: int) -> Array: ...

class Walkers:
    def __init__(self, blocks: tuple[NodeBlock, ...]) -> None: ...
    def used_features(self) -> list[int]: ...
    def is_shallow(self) -> bool: ...
    def add_values(
        self, cells: Array | Table, sums: Array, n_threads: int, start: int = 0, n_before: int = 0
    ) -> None: ...

def draw_rows(seed: int, n_draws: int, n_rows: int) -> Array: ...
def draw_shares(seed: int, count: int) -> Array: ...
def trace_paths(parents: Array, leaves: Array, ends: Array) -> Array: ...
def derive(
    space: Workspace, kind: int, parameter: float, scores: Array, targets: Array, out: Array
) -> None: ...
def find_losses(
    space: Workspace,
    kind: int,
    parameter: float,
    scores: Array,
    targets: Array,
    weights: Array | None,
) -> Array: ...
def find_means(space: Workspace, kind: int, scores: Array, out: Array | None = None) -> Array: ...
def take_steps(space: Workspace, nodes: NodeBlock, leaves: Array, scores: Array) -> None: ...
def shrink_values(nodes: NodeBlock, rate: float, most: float) -> float: ...
def add_shap_values(
    blocks: list[NodeBlock],
    cells: Array | Table,
    values: Array,
    base: Array,
    n_before: int,
    are_shares: bool,
    n_threads: int,
) -> None: ...
