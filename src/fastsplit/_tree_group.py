"""Several trees that predict together."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._arguments import Array
from fastsplit._config import thread_count
from fastsplit._table import count_rows
from fastsplit._tree import Tree


class TreeGroup:
    """X is read once for each run of trees with one schema, which is usually once in all."""

    def __init__(self, trees: list[Tree]) -> None:
        self.trees = trees
        self._runs = []
        for schema, members in groupby(trees, lambda tree: tree._schema):
            run = list(members)
            used = sorted({feature for tree in run for feature in tree._used_features})
            forest = _core.Forest(tuple(t._walker for t in run), tuple(t.nodes.value for t in run))
            self._runs.append((schema, used, run, forest))

    def mean_values(self, X: Any, n_jobs: int | None) -> Array:
        """The mean of the leaves' values. Each row adds them in the trees' order, on any thread."""
        sums = None
        for schema, used, run, forest in self._runs:
            cells = schema.cells(X, used)
            if sums is None:
                sums = np.zeros((count_rows(cells), run[0].nodes.value.shape[1]))
            forest.add_values(cells, sums, thread_count(n_jobs, len(sums) * len(run)))
        assert sums is not None
        sums /= len(self.trees)
        return sums

    def leaves(self, X: Any, n_jobs: int | None) -> Iterator[Array]:
        """Each tree's leaves in turn."""
        for schema, used, run, _ in self._runs:
            cells = schema.cells(X, used)
            n_threads = thread_count(n_jobs, count_rows(cells))
            yield from (tree._walker.leaves(cells, n_threads) for tree in run)
