"""Split search in one call."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array
from fastsplit._base.limits import check_classes, check_shares, check_unique_labels
from fastsplit._base.threads import thread_count
from fastsplit._data.classes import Classes, shares_by_target
from fastsplit._data.criteria import CriterionLike
from fastsplit._data.features import NUMBER
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets, read_targets
from fastsplit._split.split import NodeSummary, Split

type ValueReader = Callable[[bytes], Any] | None


def open_node(
    table: Table, targets: Targets, n_jobs: int | None, features: Array | None = None
) -> _core.Node:
    cells, rows = table.cells, targets.rows
    if table.schema.features:
        targets.check_table(table.schema)
    n_cells = (cells.n_rows if rows is None else len(rows)) * cells.n_columns
    n_threads = thread_count(n_jobs, n_cells // 16)  # a cell costs a tree that much more
    try:
        with targets.criterion.watch():
            node = _core.Node(cells, targets.objective(), n_threads, rows, features)
    except _core.BadTarget:
        raise targets.bad_value_error() from None
    check_classes(node.n_classes)
    return node


def read_classes(node: _core.Node, targets: Targets) -> tuple[Classes | None, ValueReader]:
    """The classes that a node has, and how to read the values of its summaries."""
    if not node.n_classes:
        return None, None if targets.has_one_value else np.frombuffer
    classes = targets.labels_of(node.labels())
    if isinstance(classes, list):
        return classes, lambda values: shares_by_target(classes, np.frombuffer(values))
    return classes, np.frombuffer


def find_splits(
    table: Table, targets: Targets, n_jobs: int | None, each: bool, features: Array | None = None
) -> list[Split | None]:
    node = open_node(table, targets, n_jobs, features)
    classes, read_values = read_classes(node, targets)
    parent, criterion = node.parent(NodeSummary, read_values), targets.criterion.name
    if each:
        check_shares(table.cells.n_columns if features is None else len(features), node.n_classes)
    if criterion == "misclassification":
        check_unique_labels(criterion, parent.n_samples, node.n_classes, table.cells.n_rows)
    names, coded = table.schema.names, table.schema.features
    with targets.criterion.watch():
        described = [node.describe(at, NodeSummary, read_values) for at in range(node.search(each))]
    splits: list[Split | None] = [None] * len(described)
    for place, found in enumerate(described):
        if not found:
            continue
        index, cut, lower, missing_left, gain, exact, left, right, merit, precision = found
        feature, threshold, left_levels, right_levels = NUMBER, cut, None, None
        if index in coded:
            feature, cut = coded[index].cut_at(cut, lower)
            threshold = feature.threshold(cut)
            if isinstance(cut, tuple):
                left_levels, right_levels = map(feature.values, cut)
        fields = {
            "feature": index,
            "feature_name": names[index] if names else None,
            "threshold": threshold,
            "left_categories": left_levels,
            "right_categories": right_levels,
            "missing_left": missing_left,
            "gain": gain,
            "criterion": criterion,
            "exact": exact,
            "parent": parent,
            "left": left,
            "right": right,
            "classes": classes,
            "_feature": feature,
            "_cut": cut,
            "_precision": precision,
            "_merit": merit,
            "_labels": table.schema.labels,
        }
        splits[place] = _core.new_record(Split, fields)
    return splits


def best_split(
    X: Any,
    y: Any,
    criterion: CriterionLike = "gini",
    *,
    sample_weight: Any = None,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    categorical_features: Any = "from_dtype",
    n_jobs: int | None = None,
) -> Split | None:
    """The best of every threshold of every feature, or None if there is no split to make.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n_rows, n_features) or (n_rows,)
        Numbers, times or categories, with or without missing cells. It is never changed.
    y : array of shape (n_rows,) or (n_rows, n_targets)
        Labels of any kind for a class criterion, and numbers otherwise.
    criterion : str, Newton or CustomCriterion
        For labels "gini", "entropy" (or "log_loss") or "misclassification". For numbers
        "squared_error", "poisson" or "absolute_error".
    sample_weight : array of shape (n_rows,), optional
        Finite and not negative. A row of weight 0 does not exist.
    min_samples_leaf : int
        The fewest rows that each child must have.
    min_weight_leaf : float
        The least weight that each child must have.
    categorical_features : "from_dtype", None, mask, indices or names
        The columns to split into subsets of levels. "from_dtype" takes text and unordered
        categorical columns.
    n_jobs : int, optional
        The most threads to use, as in joblib. None uses the cores that this process may use.

    Examples
    --------
    >>> best_split([1.0, 2.0, 3.0, 4.0], ["a", "a", "b", "b"])
    x[0] <= 2.5 (gini gain 0.5; 2 left, 2 right)
    """
    table = Table(X, categorical_features)
    targets = read_targets(
        y, criterion, table.cells.n_rows, sample_weight, min_samples_leaf, min_weight_leaf
    )
    return find_splits(table, targets, n_jobs, each=False)[0]


def feature_splits(
    X: Any,
    y: Any,
    criterion: CriterionLike = "gini",
    *,
    sample_weight: Any = None,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    categorical_features: Any = "from_dtype",
    n_jobs: int | None = None,
) -> list[Split | None]:
    """The best split of each column, or None where it has none. Arguments as for `best_split`."""
    table = Table(X, categorical_features)
    targets = read_targets(
        y, criterion, table.cells.n_rows, sample_weight, min_samples_leaf, min_weight_leaf
    )
    return find_splits(table, targets, n_jobs, each=True)
