"""A tree's nodes as arrays in preorder: the root is 0, and a left child follows its parent."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from fastsplit._arguments import Array
from fastsplit._features import Cut


class Rule(IntEnum):
    """As fs_rule."""

    LEAF = 0
    THRESHOLD = 1
    INTEGER = 2
    NATURAL = 3
    PRESENT = 4
    LEVELS = 5


class Nodes(NamedTuple):
    left: Array  # -1 at a leaf, as are `right` and `feature`
    right: Array
    feature: Array
    rule: Array
    threshold: Array
    limit: Array  # under the INTEGER rule; under NATURAL, as a uint64
    missing_left: Array
    exact: Array
    n_samples: Array
    weight: Array
    impurity: Array
    gain: Array
    narrow: Array  # a threshold that divides the training rows alike in float32, or NaN
    value: Array  # a row per node: class shares, or fitted targets
    level_ends: Array  # two per node: where in `levels` its left codes end, and its right ones
    levels: Array

    @staticmethod
    def shapes(n_nodes: int, n_values: int, n_levels: int) -> list[tuple[int, ...]]:
        return [*[(n_nodes,)] * 13, (n_nodes, n_values), (2 * n_nodes,), (n_levels,)]

    @staticmethod
    def zeros(n_nodes: int, n_values: int, n_levels: int) -> "Nodes":
        return Nodes(*map(np.zeros, Nodes.shapes(n_nodes, n_values, n_levels), DTYPES))

    def cut(self, node: int) -> Cut:
        rule = self.rule[node]
        if rule == Rule.LEVELS:
            start = self.level_ends[2 * node - 1] if node else 0
            middle, end = self.level_ends[2 * node : 2 * node + 2]
            return tuple(self.levels[start:middle].tolist()), tuple(
                self.levels[middle:end].tolist()
            )
        if rule in (Rule.INTEGER, Rule.NATURAL):
            return int(self.limit[node]) % 2**64 if rule == Rule.NATURAL else int(self.limit[node])
        return float(self.threshold[node])

    def parents(self) -> Array:
        """The root is its own."""
        parents = np.zeros(len(self.left), np.int64)
        inner = np.flatnonzero(self.left >= 0)
        parents[self.left[inner]] = parents[self.right[inner]] = inner
        return parents

    def depths(self) -> Array:
        # Each round doubles how far `above` reaches, so a very deep tree takes few rounds.
        above = self.parents()
        depths = np.minimum(np.arange(len(above)), 1)
        while above.any():
            depths += depths[above]
            above = above[above]
        return depths

    def last_below(self) -> Array:
        """The last node of each node's subtree."""
        last = np.where(self.left < 0, np.arange(len(self.left)), self.right)
        while not np.array_equal(further := last[last], last):
            last = further
        return last

    def without_branches(self, collapsed: Array) -> "Nodes":
        """The tree in which the nodes of a mask are leaves."""
        n, tops = len(self.left), np.flatnonzero(collapsed)
        edges = np.bincount(tops + 1, minlength=n + 1) - np.bincount(
            self.last_below()[tops] + 1, minlength=n + 1
        )
        kept = edges.cumsum()[:n] == 0
        inner = kept & ~collapsed & (self.left >= 0)
        numbers = kept.cumsum() - 1
        level_counts = np.diff(self.level_ends, prepend=0)
        with_levels = inner.repeat(2)
        whole = self._replace(left=numbers[self.left], right=numbers[self.right])._asdict()
        for name, at_leaf in AT_LEAF.items():
            whole[name] = np.where(inner, whole[name], at_leaf)
        arrays = [array[kept] for array in list(whole.values())[:-2]]
        arrays.append((level_counts * with_levels)[kept.repeat(2)].cumsum())
        arrays.append(self.levels[with_levels.repeat(level_counts)])
        return Nodes(*map(np.ascontiguousarray, arrays, DTYPES))

    def find_fault(self, n_features: int) -> str | None:
        """What keeps arrays of the right shapes from being a tree that is safe to walk."""
        n, inner = len(self.left), np.flatnonzero(self.rule != Rule.LEAF)
        leaves = self.rule == Rule.LEAF
        right, feature = self.right[inner], self.feature[inner]
        if (self.rule > max(Rule)).any() or (self.missing_left.view(np.uint8) > 1).any():
            return "a node has an unknown rule"
        if any((array[leaves] != -1).any() for array in (self.left, self.right, self.feature)):
            return "a leaf has children"
        if ((self.left[inner] != inner + 1) | (right <= inner + 1) | (right >= n)).any():
            return "a node's children are out of range or lead in a circle"
        last = self.last_below()
        if last[0] != n - 1 or (right != last[inner + 1] + 1).any():
            return "the nodes are not a tree in preorder"
        if ((feature < 0) | (feature >= n_features)).any():
            return "a node's feature is out of range"
        if np.isnan(self.threshold).any():
            return "a threshold is NaN"
        ends = self.level_ends
        if ends[0] < 0 or (ends[1:] < ends[:-1]).any() or ends[-1] != len(self.levels):
            return "a node's levels are out of range"
        return None


DTYPES = tuple(
    map(
        np.dtype,
        [
            "i4",
            "i4",
            "i4",
            "u1",
            "f8",
            "i8",
            "?",
            "?",
            "i8",
            "f8",
            "f8",
            "f8",
            "f4",
            "f8",
            "i8",
            "i4",
        ],
    )
)
AT_LEAF = {
    "left": -1,
    "right": -1,
    "feature": -1,
    "rule": Rule.LEAF,
    "threshold": 0,
    "limit": 0,
    "missing_left": False,
    "exact": True,
    "gain": 0,
    "narrow": 0,
}
