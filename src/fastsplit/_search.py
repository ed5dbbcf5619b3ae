"""Split search in one call."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastsplit import _core
from fastsplit._arguments import Array
from fastsplit._config import thread_count
from fastsplit._criteria import find_criterion
from fastsplit._split import NodeSummary, Record, Split
from fastsplit._table import Table
from fastsplit._targets import Targets

if TYPE_CHECKING:
    from fastsplit._core import RawSummary


def _open_node(table: Table, targets: Targets, n_jobs: int | None) -> _core.Node:
    cells = table.cells
    n_threads = thread_count(n_jobs, cells.n_rows * cells.n_columns)
    try:
        return _core.Node(cells, targets.objective(), n_threads)
    except _core.BadTarget:
        raise targets.bad_value_error() from None
    except _core.ScatteredLabels:
        targets.encode()
        return _core.Node(cells, targets.objective(), n_threads)


def _summary(raw: "RawSummary", scalar: bool) -> NodeSummary:
    values = np.frombuffer(raw[3])
    return NodeSummary(raw[0], raw[1], raw[2], values.item() if scalar else values)


def _find_splits(table: Table, targets: Targets, n_jobs: int | None, each: bool) -> list[Split | None]:
    node = _open_node(table, targets, n_jobs)
    raw_parent, labels = node.parent()
    classes = None if labels is None else targets.labels_of(labels)
    scalar = labels is None and targets.values.ndim == 1
    parent = _summary(raw_parent, scalar)
    splits: list[Split | None] = []
    for found in node.search(each):
        if found is None:
            splits.append(None)
            continue
        split, left, right = found
        splits.append(
            Split(
                split[0], None, table.threshold_of(split), None, None, split[2], split[3],
                targets.criterion.name, True, parent, _summary(left, scalar),
                _summary(right, scalar), classes,
            )
        )
    return splits


def best_split(
    X: Any,
    y: Any,
    criterion: str = "gini",
    *,
    sample_weight: Any = None,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    n_jobs: int | None = None,
) -> Split | None:
    """The best of every threshold of every feature, or None if there is no split to make.

    Parameters
    ----------
    X : array of shape (n_rows, n_features) or (n_rows,)
        Real numbers of any type and layout. NaN is missing. It is neither changed nor copied.
    y : array of shape (n_rows,), or (n_rows, n_targets) for numeric targets
        Labels of any kind for a class criterion, and numbers otherwise.
    criterion : {"gini", "entropy", "log_loss", "misclassification", "squared_error"}
    sample_weight : array of shape (n_rows,), optional
        Finite and not negative. A row of weight 0 does not exist.
    min_samples_leaf, min_weight_leaf
        The fewest rows, and the least weight, that each child must have.
    n_jobs : int, optional
        The most threads to use, as in joblib. None uses the cores that this process may use.

    Examples
    --------
    >>> best_split([1.0, 2.0, 3.0, 4.0], ["a", "a", "b", "b"])
    x[0] <= 2.5 (gini gain 0.5; 2 left, 2 right)
    """
    table = Table(X)
    targets = Targets(
        y, find_criterion(criterion), table.cells.n_rows, sample_weight, min_samples_leaf, min_weight_leaf
    )
    return _find_splits(table, targets, n_jobs, each=False)[0]


def feature_splits(
    X: Any,
    y: Any,
    criterion: str = "gini",
    *,
    sample_weight: Any = None,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    n_jobs: int | None = None,
) -> list[Split | None]:
    """The best split of each column, or None where it has none. Arguments as for `best_split`."""
    table = Table(X)
    targets = Targets(
        y, find_criterion(criterion), table.cells.n_rows, sample_weight, min_samples_leaf, min_weight_leaf
    )
    return _find_splits(table, targets, n_jobs, each=True)


@dataclass(frozen=True, eq=False)
class GainCurve(Record):
    """Every threshold that the leaf limits allow, in rising order, with its gain.

    Missing values are on whichever side gains more. If there are any, the last threshold is
    infinite: present against missing.
    """

    thresholds: Array
    gains: Array
    missing_left: Array


def gain_curve(
    x: Any,
    y: Any,
    criterion: str = "gini",
    *,
    sample_weight: Any = None,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    n_jobs: int | None = None,
) -> GainCurve:
    """The gain at every threshold of the one column `x`. Arguments as for `best_split`."""
    table = Table(x, "x")
    if table.cells.n_columns != 1:
        raise ValueError(f"x must be one column; got {table.cells.n_columns}")
    targets = Targets(
        y, find_criterion(criterion), table.cells.n_rows, sample_weight, min_samples_leaf, min_weight_leaf
    )
    splits = _open_node(table, targets, n_jobs).curve()
    thresholds = list(map(table.threshold_of, splits))
    # An int stands where no float would do, so it must not become one.
    has_ints = int in set(map(type, thresholds))
    return GainCurve(
        np.array(thresholds, object if has_ints else None),
        np.array([split[3] for split in splits], float),
        np.array([split[2] for split in splits], bool),
    )
