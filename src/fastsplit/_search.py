"""Split search in one call."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastsplit import _core
from fastsplit._arguments import Array, Record
from fastsplit._classes import Classes, shares_by_target
from fastsplit._columns import Kind, object_array
from fastsplit._config import thread_count
from fastsplit._criteria import CriterionLike
from fastsplit._features import NUMBER, Feature
from fastsplit._limits import check_classes, check_shares, check_unique_labels
from fastsplit._nodes import Rule
from fastsplit._source import is_sparse
from fastsplit._split import NodeSummary, Split
from fastsplit._table import Table
from fastsplit._targets import Targets

if TYPE_CHECKING:
    from fastsplit._core import RawSummary


def open_node(
    table: Table, targets: Targets, n_jobs: int | None, features: Array | None = None
) -> _core.Node:
    cells, rows = table.cells, targets.rows
    if table.schema.features:
        targets.check_table(table.schema)
    n_threads = thread_count(
        n_jobs, (cells.n_rows if rows is None else len(rows)) * cells.n_columns
    )
    try:
        node = _core.Node(cells, targets.objective(), n_threads, rows, features)
    except _core.BadTarget:
        raise targets.bad_value_error() from None
    except _core.ScatteredLabels:
        targets.encode()
        node = _core.Node(cells, targets.objective(), n_threads, rows, features)
    check_classes(node.n_classes)
    return node


def summary_of(raw: "RawSummary", scalar: bool, classes: Classes | None) -> NodeSummary:
    n_samples, weight, impurity, values = raw
    value = np.frombuffer(values)
    return NodeSummary._of(
        n_samples=n_samples,
        weight=weight,
        impurity=impurity,
        value=value.item() if scalar else shares_by_target(classes, value),
    )


def find_splits(
    table: Table, targets: Targets, n_jobs: int | None, each: bool, features: Array | None = None
) -> list[Split | None]:
    node = open_node(table, targets, n_jobs, features)
    raw_parent, labels = node.parent()
    if each:
        check_shares(table.cells.n_columns if features is None else len(features), node.n_classes)
    if targets.criterion.name == "misclassification":
        check_unique_labels("misclassification", raw_parent[0], node.n_classes, table.cells.n_rows)
    classes = None if labels is None else targets.labels_of(labels)
    scalar = labels is None and targets.has_one_value
    parent, schema = summary_of(raw_parent, scalar, classes), table.schema
    splits: list[Split | None] = []
    for found in node.search(each):
        if found is None:
            splits.append(None)
            continue
        (index, cut, missing_left, gain, exact, lower), left, right = found
        feature, threshold = NUMBER, cut
        sides: Any = None, None
        if index in schema.features:
            feature, cut = schema.features[index].cut_at(cut, lower)
            threshold = feature.threshold(cut)
            if isinstance(cut, tuple):
                sides = feature.values(cut[0]), feature.values(cut[1])
        split = Split._of(
            feature=index,
            feature_name=schema.names[index] if schema.names else None,
            threshold=threshold,
            left_categories=sides[0],
            right_categories=sides[1],
            missing_left=missing_left,
            gain=gain,
            criterion=targets.criterion.name,
            exact=exact,
            parent=parent,
            left=summary_of(left, scalar, classes),
            right=summary_of(right, scalar, classes),
            classes=classes,
            _feature=feature,
            _cut=cut,
        )
        splits.append(split)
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
    min_samples_leaf, min_weight_leaf
        The fewest rows, and the least weight, that each child must have.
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
    targets = Targets(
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
    targets = Targets(
        y, criterion, table.cells.n_rows, sample_weight, min_samples_leaf, min_weight_leaf
    )
    return find_splits(table, targets, n_jobs, each=True)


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
    criterion: CriterionLike = "gini",
    *,
    sample_weight: Any = None,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    categorical_features: Any = "from_dtype",
    n_jobs: int | None = None,
) -> GainCurve:
    """The gain at every threshold of the one column `x`. Arguments as for `best_split`."""
    table = Table(
        x.toarray() if is_sparse(x) and x.shape[1:] <= (1,) else x, categorical_features, "x"
    )
    if table.cells.n_columns != 1:
        raise ValueError(f"x must be one column; got {table.cells.n_columns}")
    targets = Targets(
        y, criterion, table.cells.n_rows, sample_weight, min_samples_leaf, min_weight_leaf
    )
    feature = table.schema.feature(0)
    if feature.kind is Kind.CATEGORY:
        raise ValueError("x is categorical, so it has no thresholds")
    node, n_rows = open_node(table, targets, n_jobs), table.cells.n_rows
    check_unique_labels("the curve", n_rows, node.n_classes, n_rows)
    cuts = node.curve()
    return GainCurve(_thresholds(cuts, feature), cuts["gain"].copy(), cuts["missing_left"].copy())


def _thresholds(cuts: Array, feature: Feature) -> Array:
    """A curve's thresholds in the user's terms."""
    whole = cuts["rule"] == Rule.INTEGER, cuts["rule"] == Rule.NATURAL
    if feature is NUMBER and not np.any(whole):
        return cuts["threshold"].copy()
    mixed = cuts["threshold"].astype(object)
    for chosen, dtype in zip(whole, (np.int64, np.uint64), strict=True):
        mixed[chosen] = cuts["limit"][chosen].view(dtype)
    thresholds = [
        Feature.threshold(*feature.cut_at(cut, lower))
        for cut, lower in zip(mixed, cuts["lower"].tolist(), strict=True)
    ]
    # Mixed types stay as they are: an int, say, stands where no float would do.
    alike = len(set(map(type, thresholds))) < 2 and feature.kind is not Kind.ORDERED
    return np.array(thresholds) if alike else object_array(thresholds)
