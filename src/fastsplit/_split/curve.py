"""The gain at every threshold of one column."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._base.limits import check_unique_labels
from fastsplit._base.record import Record
from fastsplit._core import Rule
from fastsplit._data.columns import Kind, object_array
from fastsplit._data.criteria import CriterionLike
from fastsplit._data.features import NUMBER, Feature
from fastsplit._data.reader import read
from fastsplit._data.table import Table
from fastsplit._data.targets import read_targets
from fastsplit._split.search import open_node


@dataclass(frozen=True, eq=False)
class GainCurve(Record):
    """Every threshold that the leaf limits allow, in rising order, with its gain.

    Missing values are on whichever side gains more. If there are any, the last threshold is
    infinite: present against missing.
    """

    __module__ = "fastsplit"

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
    source = read(x, "x")
    is_sparse_column = source.sparse is not None and source.n_columns == 1
    table = Table(
        source.sparse.toarray() if is_sparse_column else source, categorical_features, "x"
    )
    if table.cells.n_columns != 1:
        raise ValueError(f"x must be one column; got {table.cells.n_columns}")
    targets = read_targets(
        y, criterion, table.cells.n_rows, sample_weight, min_samples_leaf, min_weight_leaf
    )
    feature = table.schema.feature(0)
    if feature.kind is Kind.CATEGORY:
        raise ValueError("x is categorical, so it has no thresholds")
    node, n_rows = open_node(table, targets, n_jobs), table.cells.n_rows
    check_unique_labels("the curve", n_rows, node.n_classes, n_rows)
    with targets.criterion.watch():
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
