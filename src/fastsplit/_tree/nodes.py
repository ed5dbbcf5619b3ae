"""A tree's nodes as arrays in preorder: the root is 0, and a left child follows its parent."""

from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array
from fastsplit._core import Rule
from fastsplit._data.features import Cut


class Nodes(_core.NodeArrays):
    """Read-only arrays with an entry per node, in preorder: `left`, `right`, `feature`,
    `missing_left`, `saw_missing`, `exact`, `n_samples`, `weight`, `impurity`, `gain` and
    `value`."""

    __module__ = "fastsplit"
    __slots__ = ()

    def __getnewargs_ex__(self) -> tuple[tuple[()], dict[str, Any]]:
        return (), self._asdict()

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
        """Each node's parent. The root is its own."""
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

    def without_branches(self, collapsed: Array) -> Nodes:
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
        arrays = {name: whole[name][kept] for name in whole.keys() - {"level_ends", "levels"}}
        arrays["level_ends"] = (level_counts * with_levels)[kept.repeat(2)].cumsum()
        arrays["levels"] = self.levels[with_levels.repeat(level_counts)]
        return Nodes(**{name: arrays[name].astype(t) for name, t in _core.NODE_TYPES.items()})


AT_LEAF = frozendict(
    {
        "left": -1,
        "right": -1,
        "feature": -1,
        "rule": Rule.LEAF,
        "threshold": 0,
        "limit": 0,
        "missing_left": False,
        "saw_missing": False,
        "exact": True,
        "gain": 0,
        "narrow": 0,
        "precision": 0,
    }
)
