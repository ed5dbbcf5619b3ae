"""Several trees that predict together."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array
from fastsplit._base.threads import thread_count
from fastsplit._data.classes import BLOCK_VALUES, Classes, likeliest
from fastsplit._tree.level_scores import ScoredTable
from fastsplit._tree.tree import Tree


class TreeGroup:
    """X is read once for each run of trees with one schema, which is usually once in all."""

    def __init__(self, trees: list[Tree]) -> None:
        self.trees, self._width = trees, trees[0]._block.n_values
        self._runs = []
        for schema, members in groupby(trees, lambda tree: tree._schema):
            run = list(members)
            used = sorted({feature for tree in run for feature in tree._used_features})
            forest = _core.Forest(tuple(tree._walker for tree in run))
            self._runs.append((schema, used, run, forest))

    def _read(self, X: Any) -> list[Array | _core.Table]:
        return [schema.cells(X, used) for schema, used, _, _ in self._runs]

    def _means(
        self, tables: list[Array | _core.Table], start: int, n_rows: int, n_jobs: int | None
    ) -> Array:
        sums = np.zeros((n_rows, self._width))
        for cells, (_, _, run, forest) in zip(tables, self._runs, strict=True):
            forest.add_values(cells, sums, thread_count(n_jobs, n_rows * len(run)), start)
        sums /= len(self.trees)
        return sums

    def mean_values(self, X: Any, n_jobs: int | None) -> Array:
        """The mean of the leaves' values. Each row adds them in the trees' order, on any thread."""
        tables = self._read(X)
        return self._means(tables, 0, len(tables[0]), n_jobs)

    def labels(self, X: Any, classes: Classes, n_jobs: int | None) -> Array:
        """Each row's likeliest label, without holding every row's class shares at once."""
        tables = self._read(X)
        n_rows, step = len(tables[0]), BLOCK_VALUES // self._width
        blocks = [
            likeliest(classes, self._means(tables, start, min(step, n_rows - start), n_jobs))
            for start in range(0, n_rows or 1, step)
        ]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def leaves(
        self, X: Any, n_jobs: int | None, scored: ScoredTable | None = None
    ) -> Iterator[Array]:
        """Each tree's leaves in turn. If X is the table that was `scored`, its rows go by their
        held-out scores."""
        for schema, used, run, _ in self._runs:
            held_out = {
                j: cells
                for j, cells in (scored.held_out.items() if scored else ())
                if scored and schema.feature(j) == scored.schema.feature(j)
            }
            cells = schema.cells(X, used, held_out)
            n_threads = thread_count(n_jobs, len(cells))
            yield from (tree._walker.leaves(cells, n_threads) for tree in run)
