"""A tree under the names of scikit-learn's `tree_`."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
from sklearn import get_config

from fastsplit._base.arguments import Array, frozen
from fastsplit._data.classes import each_target, shares_by_target
from fastsplit._tree.decision_paths import Paths
from fastsplit._tree.tree import Tree

UNDEFINED = -2
LEAF, NUMERIC, CATEGORICAL = -1, 0, 1


def as_matrix(paths: Paths) -> Any:
    """In the sparse type that scikit-learn is set to use."""
    wants_array = get_config()["sparse_interface"] == "sparray"
    kind = scipy.sparse.csr_array if wants_array else scipy.sparse.csr_matrix
    return kind((np.ones(len(paths.indices), np.intp), paths.indices, paths.indptr), paths.shape)


class TreeArrays:
    """Read-only arrays with an entry per node. `tree` is the `fastsplit.Tree` that they show.

    `threshold` is a float, so it is the user's own only for numeric columns, and NaN for
    categorical ones. `tree.threshold(node)` and `tree.condition(node)` serve every column.
    """

    __module__ = "fastsplit.estimators"

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def __reduce__(self) -> tuple[Any, ...]:
        return TreeArrays, (self.tree,)

    node_count = capacity = property(lambda self: self.tree.n_nodes)
    max_depth = property(lambda self: self.tree.depth)
    n_leaves = property(lambda self: self.tree.n_leaves)
    n_features = property(lambda self: self.tree.n_features)
    n_outputs = property(lambda self: self.value.shape[1])
    max_n_classes = property(lambda self: self.value.shape[2])
    impurity = property(lambda self: self.tree.nodes.impurity)
    n_node_samples = property(lambda self: self.tree.nodes.n_samples)
    weighted_n_node_samples = property(lambda self: self.tree.nodes.weight)
    missing_go_to_left = property(lambda self: self.tree.nodes.missing_left.view(np.uint8))

    @cached_property
    def children_left(self) -> Array:
        return frozen(self.tree.nodes.left.astype(np.intp))

    @cached_property
    def children_right(self) -> Array:
        return frozen(self.tree.nodes.right.astype(np.intp))

    @cached_property
    def feature(self) -> Array:
        nodes = self.tree.nodes
        return frozen(np.where(nodes.left < 0, UNDEFINED, nodes.feature).astype(np.intp))

    @cached_property
    def split_kind(self) -> Array:
        """-1 for a leaf, 0 for a threshold and 1 for a set of levels."""
        nodes = self.tree.nodes
        on_levels = np.isin(nodes.feature, self.tree._schema.categorical())
        kinds = np.select([nodes.left < 0, on_levels], [LEAF, CATEGORICAL], NUMERIC)
        return frozen(kinds.astype(np.int8))

    @cached_property
    def threshold(self) -> Array:
        kinds = [self.split_kind == LEAF, self.split_kind == CATEGORICAL]
        return frozen(np.select(kinds, [UNDEFINED, np.nan], self.tree.nodes.threshold))

    @property
    def n_classes(self) -> Array:
        classes = self.tree.classes
        return np.array(
            [1] * self.n_outputs if classes is None else list(map(len, each_target(classes))),
            np.intp,
        )

    @cached_property
    def value(self) -> Array:
        """Nodes by targets by classes."""
        value, classes = self.tree.nodes.value, self.tree.classes
        if not isinstance(classes, list):
            return value[:, :, None] if classes is None else value[:, None, :]
        padded = np.zeros((len(value), len(classes), max(map(len, classes))))
        for target, shares in enumerate(shares_by_target(classes, value)):
            padded[:, target, : shares.shape[1]] = shares
        return frozen(padded)

    def apply(self, X: Any) -> Array:
        return self.tree.apply(X)

    def predict(self, X: Any) -> Array:
        values = self.value.take(self.apply(X), 0)
        return values if self.n_outputs > 1 else values[:, 0]

    def decision_path(self, X: Any) -> Any:
        return as_matrix(self.tree.decision_path(X))

    def compute_node_depths(self) -> Array:
        """The root's is 1."""
        return self.tree.nodes.depths() + 1

    def compute_feature_importances(self, normalize: bool = True) -> Array:
        return self.tree.feature_importances if normalize else self.tree._impurity_removed()
