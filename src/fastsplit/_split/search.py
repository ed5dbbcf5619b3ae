"""Split search in one call."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array
from fastsplit._base.limits import check_classes, check_shares, check_unique_labels
from fastsplit._base.threads import thread_count
from fastsplit._data.classes import Classes, shares_by_target
from fastsplit._data.criteria import CriterionLike
from fastsplit._data.features import NUMBER, Cut, Feature
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets, read_targets
from fastsplit._split.split import NodeSummary, Split

type ValueReader = Callable[[Array], Any] | None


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
        return None, None if targets.has_one_value else np.asarray
    classes = targets.labels_of(node.labels())
    if isinstance(classes, list):
        return classes, partial(shares_by_target, classes)
    return classes, np.asarray


def _recode(coded: Feature, cut: Cut, lower: float) -> dict[str, Any]:
    """The fields of a split that differ for a column that is not plain numbers."""
    feature, cut = coded.cut_at(cut, lower)
    fields = {"_feature": feature, "_cut": cut, "threshold": feature.threshold(cut)}
    if isinstance(cut, tuple):
        fields["left_categories"], fields["right_categories"] = map(feature.values, cut)
    return fields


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
    schema = table.schema
    shared = {
        "left_categories": None,
        "right_categories": None,
        "criterion": criterion,
        "parent": parent,
        "classes": classes,
        "_feature": NUMBER,
        "_labels": schema.labels,
    }
    with targets.criterion.watch():
        return node.search(each, Split, shared, read_values, schema.names, schema.features, _recode)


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
