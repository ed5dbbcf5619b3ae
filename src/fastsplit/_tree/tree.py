"""A grown tree."""

import os
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array, amount, as_numbers, flag
from fastsplit._base.threads import thread_count
from fastsplit._data.classes import Classes, likeliest, shares_by_target
from fastsplit._data.features import Cut
from fastsplit._data.reader import read_row
from fastsplit._data.schema import Schema
from fastsplit._split.conditions import MAX_LEVELS_SHOWN, condition, level_limit
from fastsplit._tree import pruning
from fastsplit._tree.decision_paths import Paths
from fastsplit._tree.nodes import Nodes
from fastsplit._tree.signature import Signature
lazy from fastsplit._io.model_file import read_model, write_model
lazy from fastsplit._io.tree_state import (
    count_values,
    header_of,
    packed_nodes,
    read_nodes,
    read_signature,
)
lazy from fastsplit._tree.nested import as_dict
lazy from fastsplit._tree.views import as_dot, as_html, as_text


class Tree:
    """A decision tree, from `grow_tree` or `Tree.load`. It never changes."""

    __module__ = "fastsplit"

    def __init__(self, block: _core.NodeBlock, signature: Signature) -> None:
        self._block, self._signature = block, signature

    @cached_property
    def nodes(self) -> Nodes:
        """The nodes, as arrays."""
        return self._unpacked()

    def _unpacked(self) -> Nodes:
        """The same, but not kept, so that a forest stays small."""
        return self.__dict__.get("nodes") or Nodes(*self._block.expanded().views())

    @property
    def classes(self) -> Classes | None:
        """The labels that the columns of `predict_proba` stand for; None for numeric targets."""
        return self._signature.classes

    @property
    def criterion(self) -> str:
        return self._signature.criterion

    @property
    def n_features(self) -> int:
        return self._schema.n_features

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self._schema.names

    @property
    def _schema(self) -> Schema:
        return self._signature.schema

    @property
    def n_nodes(self) -> int:
        return self._block.n_nodes

    @property
    def n_leaves(self) -> int:
        return (self.n_nodes + 1) // 2

    @property
    def depth(self) -> int:
        """The most splits from the root to a leaf."""
        return int(self._depths.max())

    @property
    def feature_importances(self) -> Array:
        """Each feature's share of all the impurity removed; zeros if none was."""
        totals = self._impurity_removed()
        shares: Array = totals / (totals.sum() or 1)
        return shares

    def _impurity_removed(self) -> Array:
        nodes = self._unpacked()
        return np.bincount(
            nodes.feature + 1, nodes.gain * self._shares(nodes), self.n_features + 1
        )[1:]

    def _shares(self, nodes: Nodes) -> Array:
        """How much each node's gain and impurity count in the whole tree."""
        weights = nodes.weight
        return np.ones(len(weights)) if self._signature.is_total else weights / weights[0]

    @cached_property
    def _depths(self) -> Array:
        return self._unpacked().depths()

    @cached_property
    def _used_features(self) -> list[int]:
        return _core.Walkers((self._block,)).used_features()

    @cached_property
    def _predictions(self) -> Array:
        if self.classes is not None:
            return likeliest(self.classes, self.nodes.value)
        return self.nodes.value[:, 0] if self._signature.one_target else self.nodes.value

    def apply(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """The leaf that each row reaches. A frame's columns are matched by name."""
        cells = self._signature.schema.cells(X, self._used_features)
        return _core.leaves_of(self._block, cells, thread_count(n_jobs, len(cells)))

    def predict(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """Each row's label (the lowest, in a tie), or its fitted targets."""
        return self._predictions.take(self.apply(X, n_jobs=n_jobs), 0)

    def predict_proba(self, X: Any, *, n_jobs: int | None = None) -> Any:
        """The class shares in each row's leaf, in the order of `classes`; or a list, per target."""
        if self.classes is None:
            raise ValueError(
                f"predict_proba needs classes, but this tree's criterion is {self.criterion!r}"
            )
        return shares_by_target(
            self.classes, self.nodes.value.take(self.apply(X, n_jobs=n_jobs), 0)
        )

    def decision_path(self, X: Any, *, n_jobs: int | None = None) -> Paths:
        """The nodes that each row passes."""
        return self._paths(self.apply(X, n_jobs=n_jobs))

    def _paths(self, leaves: Array) -> Paths:
        indptr = np.append([0], (self._depths[leaves] + 1).cumsum(dtype=np.int64))
        return Paths(
            _core.trace_paths(self.nodes.parents(), leaves, indptr[1:]), indptr, self.n_nodes
        )

    def threshold(self, node: int) -> Any:
        """A node's threshold in the user's terms; None for a leaf or a split on categories."""
        node = range(self.n_nodes)[node]
        feature = int(self.nodes.feature[node])
        return None if feature < 0 else self._schema.feature(feature).threshold(self._cut(node))

    def _cut(self, node: int) -> Cut:
        return self._schema.feature(int(self.nodes.feature[node])).plain_cut(self.nodes.cut(node))

    def condition(
        self, node: int, left: bool = True, *, max_levels: int | None = MAX_LEVELS_SHOWN
    ) -> str:
        """What holds for the rows that go from a node to one of its children.

        A set lists at most `max_levels` of its levels, or with None all of them.
        """
        node = range(self.n_nodes)[node]
        index = int(self.nodes.feature[node])
        if index < 0:
            raise ValueError(f"node {node} is a leaf")
        takes_missing = bool(self.nodes.missing_left[node]) == flag("left", left)
        takes_missing &= bool(self.nodes.saw_missing[node])
        return condition(
            self._schema.name(index),
            self._schema.feature(index),
            self._cut(node),
            int(self.nodes.precision[node]),
            left,
            takes_missing,
            level_limit(max_levels),
        )

    def explain(self, row: Any) -> list[str]:
        """The conditions that lead one row to its leaf.

        `row` is a table of one row, a sequence of its values, or a mapping from column names.
        """
        cells = self._schema.cells(read_row(row), self._used_features, in_order=True)
        paths = self._paths(_core.leaves_of(self._block, cells, 1))
        if len(paths) != 1:
            raise ValueError(f"row must be one row; got {len(paths)}")
        path = paths[0].tolist()
        return [self.condition(node, child == node + 1) for node, child in pairwise(path)]

    def with_values(self, values: Any) -> Tree:
        """The same tree with other values: a number or a row for each node, as in `nodes.value`.

        A tree of classes needs a share for each class. Any other tree may get a new width.
        """
        given, signature, width = (
            as_numbers("values", values),
            self._signature,
            self._block.n_values,
        )
        fits = given.ndim in (1, 2) and len(given) == self.n_nodes and given.size
        if not fits or (self.classes is not None and given.size != self.n_nodes * width):
            shape = f"({self.n_nodes}, {width})"
            raise ValueError(
                f"values must have a row per node, like the shape {shape}; got {given.shape}"
            )
        rows = given.astype(np.float64).reshape(self.n_nodes, -1)
        if not np.isfinite(rows).all():
            raise ValueError("values must be finite")
        one_target = (
            self.classes is None
            and rows.shape[1] == 1
            and (given.ndim == 1 or signature.one_target)
        )
        if one_target != signature.one_target:
            signature = replace(signature, one_target=one_target, header=None, read_from=None)
        return Tree(_core.NodeBlock.of(self.nodes._replace(value=rows), self.n_features), signature)

    def prune(self, alpha: float) -> Tree:
        """The subtree of least impurity plus `alpha` times its leaves. 0 prunes nothing."""
        nodes = pruning.prune(self.nodes, self._shares(self.nodes), amount("alpha", alpha))
        return Tree(_core.NodeBlock.of(nodes, self.n_features), self._signature)

    def pruning_path(self) -> tuple[Array, Array]:
        """The alphas at which `prune` removes more, and the leaves' total impurity at each."""
        return pruning.pruning_path(self.nodes, self._shares(self.nodes))

    def to_text(
        self, max_depth: int | None = None, *, max_levels: int | None = MAX_LEVELS_SHOWN
    ) -> str:
        """The tree as indented rules, which is what `print` shows."""
        return as_text(self, max_depth, level_limit(max_levels))

    def to_dot(
        self, max_depth: int | None = None, *, max_levels: int | None = MAX_LEVELS_SHOWN
    ) -> str:
        """The tree in Graphviz's DOT language, with class counts, impurities and gains."""
        return as_dot(self, max_depth, level_limit(max_levels))

    def to_dict(self) -> dict[str, Any]:
        """The tree as nested rules under `"root"`, in the types of strict JSON."""
        return as_dict(self)

    def _repr_html_(self) -> str:
        return as_html(self)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"Tree({self.criterion}, depth {self.depth}, {self.n_leaves} leaves)"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tree to a file. An existing file is replaced whole, or not at all."""
        write_model(path, *self.__getstate__(), read_signature, count_values([self._block]))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Tree:
        """Read a saved tree. No code from the file is run."""
        tree = cls.__new__(cls)
        header, arrays, allowance = read_model(path)
        tree._signature = read_signature(header)
        [tree._block] = read_nodes(arrays, [tree._signature], allowance)
        return tree

    def __getstate__(self) -> tuple[dict[str, Any], list[Array]]:
        return header_of(self._signature), packed_nodes(self._block)

    def __setstate__(self, state: tuple[Signature | dict[str, Any], list[Array]]) -> None:
        head, arrays = state
        self._signature = head if isinstance(head, Signature) else read_signature(head)
        [self._block] = read_nodes(arrays, [self._signature])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        # Neither a frame's labels nor the narrow thresholds, which rows of weight 0 may move, are
        # part of the tree.
        own, theirs = (header_of(tree._signature) | {"labels": None} for tree in (self, other))
        return own == theirs and all(
            name == "narrow" or np.array_equal(a, b, equal_nan=True)
            for name, a, b in zip(Nodes._fields, self._unpacked(), other._unpacked(), strict=True)
        )

    def __hash__(self) -> int:
        return hash(self._unpacked().feature.tobytes())
