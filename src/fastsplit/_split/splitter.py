"""Many searches on one table."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array, as_array, flag
from fastsplit._base.limits import MAX_ROWS, check_count
from fastsplit._base.threads import thread_count
from fastsplit._data.classes import Classes
from fastsplit._data.columns import Kind
from fastsplit._data.criteria import CriterionLike
from fastsplit._data.features import Cut, Feature
from fastsplit._data.levels import as_comparable
from fastsplit._data.schema import column_indices
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets, read_targets
from fastsplit._split.search import find_splits, open_node, read_classes
from fastsplit._split.split import NodeSummary, Split
lazy from fastsplit._tree.grow import grow_one
lazy from fastsplit._tree.rules import GrowthRules

EXPECTED_PASSES = 32  # over the table, before any tree is grown


@dataclass(frozen=True, eq=False)
class Leaf(NodeSummary):
    """Some rows that are not split."""

    __module__ = "fastsplit"

    classes: Classes | None
    """The labels that `value` refers to; None for numeric targets."""


class Splitter:
    """A private copy of `X`, prepared for searches on any of its rows and features.

    A call takes time for the rows that it is asked about, not for all of `X`. Threads may share
    a splitter, and a pickled one is prepared again when it is loaded.

    >>> splitter = Splitter([[1, 7], [2, 9], [3, 8], [4, 6]])
    >>> split = splitter.best_split([0, 1, 1, 0], rows=[0, 1, 3])
    >>> split
    x[1] <= 8.0 (gini gain 0.444; 2 left, 1 right)
    >>> splitter.partition(split)
    (array([0, 2, 3]), array([1]))
    """

    __module__ = "fastsplit"

    def __init__(
        self, X: Any, *, categorical_features: Any = "from_dtype", n_jobs: int | None = None
    ) -> None:
        self._prepare(Table(X, categorical_features, copy=True), n_jobs)

    def _prepare(self, table: Table, n_jobs: int | None) -> None:
        self._table, self._n_jobs, self.feature_names = table, n_jobs, table.schema.names
        self.n_rows, self.n_features = table.cells.n_rows, table.cells.n_columns
        table.prepare(thread_count(n_jobs, self.n_rows * self.n_features), EXPECTED_PASSES)

    def __getstate__(self) -> dict[str, Any]:
        return self._table.__getstate__() | {"n_jobs": self._n_jobs}

    def __setstate__(self, state: dict[str, Any]) -> None:
        table = Table.__new__(Table)
        table.__setstate__(state)
        self._prepare(table, state["n_jobs"])

    def __repr__(self) -> str:
        return f"Splitter({self.n_rows} rows, {self.n_features} features)"

    def _rows(self, rows: Any) -> Array:
        indices = as_array("rows", rows)
        kind = indices.dtype.kind
        if indices.ndim != 1:
            raise ValueError(f"rows must be a 1-D mask or indices; got shape {indices.shape}")
        if kind == "b":
            if len(indices) != self.n_rows:
                raise ValueError(
                    f"rows is a mask of length {len(indices)}, but X has {self.n_rows} rows"
                )
            return np.flatnonzero(indices)
        if kind not in "iu" and len(indices):
            raise TypeError(f"rows must be a mask or integer indices; got dtype {indices.dtype}")
        check_count("rows", len(indices), "indices", MAX_ROWS)
        return np.ascontiguousarray(indices, np.int64)

    def _node_rows(self, rows: Any) -> Array | None:
        indices = None if rows is None else self._rows(rows)
        if indices is not None and not len(indices):
            raise ValueError("rows is empty")
        return indices

    def _features(self, features: Any) -> tuple[list[int], Array]:
        """Their indices, and the same without repeats."""
        wanted = column_indices("features", features, self.n_features, self.feature_names).tolist()
        if not wanted:
            raise ValueError("features is empty")
        return wanted, np.array(list(dict.fromkeys(wanted)), np.int64)

    def _search(
        self, targets: Targets, features: Any, n_jobs: int | None, each: bool
    ) -> list[Split | None]:
        if features is None:
            return find_splits(self._table, targets, n_jobs, each)
        wanted, distinct = self._features(features)
        splits = find_splits(self._table, targets, n_jobs, each, distinct)
        return (
            list(map(dict(zip(distinct.tolist(), splits, strict=True)).get, wanted))
            if each
            else splits
        )

    def best_split(
        self,
        y: Any,
        criterion: CriterionLike = "gini",
        *,
        rows: Any = None,
        features: Any = None,
        sample_weight: Any = None,
        min_samples_leaf: int = 1,
        min_weight_leaf: float = 0.0,
        n_jobs: int | None = None,
    ) -> Split | None:
        """As `fastsplit.best_split`, on some rows and features.

        `y` and `sample_weight` are as long as `X`. `rows` is a mask or indices, and an index that
        repeats counts again. `features` is a mask, indices or names; the earliest wins a tie.
        """
        limits, chosen = (min_samples_leaf, min_weight_leaf), self._node_rows(rows)
        targets = read_targets(y, criterion, self.n_rows, sample_weight, *limits, chosen)
        return self._search(targets, features, n_jobs, each=False)[0]

    def feature_splits(
        self,
        y: Any,
        criterion: CriterionLike = "gini",
        *,
        rows: Any = None,
        features: Any = None,
        sample_weight: Any = None,
        min_samples_leaf: int = 1,
        min_weight_leaf: float = 0.0,
        n_jobs: int | None = None,
    ) -> list[Split | None]:
        """The best split of each of `features`, or None. Arguments as for `best_split`."""
        limits, chosen = (min_samples_leaf, min_weight_leaf), self._node_rows(rows)
        targets = read_targets(y, criterion, self.n_rows, sample_weight, *limits, chosen)
        return self._search(targets, features, n_jobs, each=True)

    def leaf(
        self,
        y: Any,
        criterion: CriterionLike = "gini",
        *,
        rows: Any = None,
        sample_weight: Any = None,
    ) -> Leaf:
        """What a split's `parent` would say of these rows, for a node that has no split."""
        targets = read_targets(y, criterion, self.n_rows, sample_weight, rows=self._node_rows(rows))
        node = open_node(self._table, targets, 1)
        classes, read_values = read_classes(node, targets)
        return Leaf(**vars(node.parent(NodeSummary, read_values)), classes=classes)

    def grow_tree(
        self,
        y: Any,
        criterion: CriterionLike = "gini",
        *,
        rows: Any = None,
        features: Any = None,
        return_leaves: bool = False,
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        min_weight_leaf: float = 0.0,
        min_gain: float = 0.0,
        max_leaf_nodes: int | None = None,
        max_features: int | float | str | None = None,
        monotonic: Any = None,
        sample_weight: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> Any:
        """As `fastsplit.grow_tree`, on `rows` and `features` as for `best_split`.

        The tree takes tables with all the columns of `X`. With `return_leaves`, the result is the
        tree and each row's leaf, as `apply` would give it; rows that were not chosen have -1.
        """
        table, limits = self._table, (min_samples_leaf, min_weight_leaf)
        targets = read_targets(
            y, criterion, self.n_rows, sample_weight, *limits, self._node_rows(rows), True
        )
        rules = GrowthRules.checked(
            table,
            targets,
            max_depth,
            min_samples_split,
            max_leaf_nodes,
            max_features,
            min_gain,
            monotonic,
            None if features is None else self._features(features)[1],
        )
        leaves = (
            np.full(self.n_rows, -1, np.int64) if flag("return_leaves", return_leaves) else None
        )
        tree = grow_one(table, targets, rules, random_state, n_jobs, leaves)
        return tree if leaves is None else (tree, leaves)

    def partition(self, split: Split, rows: Any = None) -> tuple[Array, Array]:
        """The indices of the `rows` (all, if None) that go left and right, in their order."""
        if not isinstance(split, Split):
            raise TypeError(f"split must be a Split; got {split!r}")
        index, schema = split.feature, self._table.schema
        if (
            split.feature_name is not None
            and schema.names
            and schema.names[index : index + 1] != (split.feature_name,)
        ):
            [index] = column_indices(
                "split", [split.feature_name], self.n_features, schema.names
            ).tolist()
        if index >= self.n_features:
            raise ValueError(f"split is on column {index}, but X has {self.n_features} columns")
        cut = _translate(split, schema.feature(index), f"column {schema.name(index)!r} of X")
        indices = np.arange(self.n_rows) if rows is None else self._rows(rows)
        return _core.partition(self._table.cells, index, cut, split.missing_left, indices)


def _translate(split: Split, feature: Feature, label: str) -> Cut:
    """The split's cut among the cells of `feature`, which may be another table's."""
    theirs, cut = split._feature, split._cut
    if theirs is feature or (cut == math.inf and feature.kind is not Kind.CATEGORY):
        return cut
    if theirs.kind is feature.kind:
        if feature.kind is Kind.EXACT:
            levels, threshold = as_comparable(feature.levels), as_comparable(theirs.levels)
            return float(np.searchsorted(levels, threshold, "right")[0]) - 0.5
        if isinstance(cut, tuple):
            codes = feature.find(theirs.levels)
            left, right = (tuple(sorted(set(codes[list(side)].tolist()) - {-1})) for side in cut)
            return left, right
        if theirs == feature:
            return cut
    raise ValueError(
        f"split was found on another kind of column than {label}; use split.goes_left(X)"
    )
