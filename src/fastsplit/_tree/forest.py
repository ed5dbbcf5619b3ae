"""Several trees that predict together."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array
from fastsplit._base.record import are_same
from fastsplit._base.threads import thread_count
from fastsplit._data.classes import BLOCK_VALUES, Classes, likeliest, shares_by_target
from fastsplit._data.schema import Schema
from fastsplit._tree.tree import Tree
lazy from fastsplit._io import ensembles
lazy from fastsplit._tree.level_scores import ScoredTable


class Forest:
    """Trees whose values are averaged, from `grow_forest` or `load`. It never changes.

    `Forest(trees)` joins any trees that have the same columns, and the same classes or targets.
    """

    __module__ = "fastsplit"

    def __init__(self, trees: Iterable[Tree]) -> None:
        self._trees = tuple(trees)
        if not self._trees:
            raise ValueError("trees is empty")
        first = self._trees[0]
        for tree in self._trees:
            if not isinstance(tree, Tree):
                raise TypeError(f"trees must hold only trees; found {tree!r}")
            if tree._signature is not first._signature and not self._matches(tree, first):
                raise ValueError("the trees differ in their features or classes")

    @staticmethod
    def _matches(tree: Tree, other: Tree) -> bool:
        sizes = [(own.n_features, own._block.n_values) for own in (tree, other)]
        return sizes[0] == sizes[1] and are_same(tree.classes, other.classes)

    @property
    def trees(self) -> tuple[Tree, ...]:
        return self._trees

    @property
    def classes(self) -> Classes | None:
        """The labels that the columns of `predict_proba` stand for; None for numeric targets."""
        return self._trees[0].classes

    @property
    def n_features(self) -> int:
        return self._trees[0].n_features

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self._trees[0].feature_names

    @property
    def feature_importances(self) -> Array:
        """The mean of the trees' own, scaled to a sum of 1; zeros if nothing was split."""
        totals: Array = np.sum([tree.feature_importances for tree in self._trees], axis=0)
        totals /= totals.sum() or 1
        return totals

    def predict(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """The label with the greatest mean share, or the mean of the trees' values."""
        if self.classes is not None:
            return self._labels(X, self.classes, n_jobs)
        means = self._mean_values(X, n_jobs)
        return means[:, 0] if self._trees[0]._signature.one_target else means

    def predict_proba(self, X: Any, *, n_jobs: int | None = None) -> Any:
        """The mean of the trees' class shares, in the order of `classes`; or a list, per target."""
        if self.classes is None:
            name = self._trees[0].criterion
            raise ValueError(
                f"predict_proba needs classes, but this forest's criterion is {name!r}"
            )
        return shares_by_target(self.classes, self._mean_values(X, n_jobs))

    def apply(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """The leaf that each row reaches, with a column per tree."""
        return np.array(list(self._leaves(X, n_jobs))).T

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `fastsplit.load`. An existing file is replaced whole, or not at all."""
        ensembles.save(path, "Forest", {}, self._trees, {})

    def __reduce__(self) -> tuple[type, tuple[tuple[Tree, ...]]]:
        return Forest, (self._trees,)

    def __eq__(self, other: object) -> bool:
        return self._trees == other._trees if isinstance(other, Forest) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._trees)

    def __repr__(self) -> str:
        return f"Forest({self._trees[0].criterion}, {len(self._trees)} trees)"

    @cached_property
    def _runs(self) -> list[tuple[Schema, list[int], list[Tree], _core.Walkers]]:
        """X is read once for each run of trees with one schema, which is usually once in all."""
        runs = []
        for schema, members in groupby(self._trees, lambda tree: tree._schema):
            run = list(members)
            walkers = _core.Walkers(tuple(tree._block for tree in run))
            runs.append((schema, walkers.used_features(), run, walkers))
        return runs

    def _read(self, X: Any) -> list[Array | _core.Table]:
        return [schema.cells(X, used) for schema, used, _, _ in self._runs]

    def _add_values(
        self, tables: list[Array | _core.Table], start: int, sums: Array, n_jobs: int | None
    ) -> Array:
        n_before = 0
        for cells, (_, _, run, walkers) in zip(tables, self._runs, strict=True):
            walkers.add_values(
                cells, sums, thread_count(n_jobs, len(sums) * len(run)), start, n_before
            )
            n_before += len(run)
        return sums

    def _means(
        self, tables: list[Array | _core.Table], start: int, n_rows: int, n_jobs: int | None
    ) -> Array:
        sums = self._add_values(
            tables, start, np.zeros((n_rows, self._trees[0]._block.n_values)), n_jobs
        )
        sums /= len(self._trees)
        return sums

    def _mean_values(self, X: Any, n_jobs: int | None) -> Array:
        """The mean of the leaves' values. Each row adds them in the trees' order, on any thread."""
        tables = self._read(X)
        return self._means(tables, 0, len(tables[0]), n_jobs)

    def _labels(self, X: Any, classes: Classes, n_jobs: int | None) -> Array:
        """Each row's likeliest label, without holding every row's class shares at once."""
        tables = self._read(X)
        n_rows, step = len(tables[0]), BLOCK_VALUES // self._trees[0]._block.n_values
        blocks = [
            likeliest(classes, self._means(tables, start, min(step, n_rows - start), n_jobs))
            for start in range(0, n_rows or 1, step)
        ]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def _leaves(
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
            yield from (_core.leaves_of(tree._block, cells, n_threads) for tree in run)


def with_classes(trees: list[Tree], classes: Classes | None) -> list[Tree]:
    """The trees of an estimator's forest predict indices. These predict its labels."""
    signatures = {tree._signature for tree in trees}
    relabelled = {
        own: replace(own, classes=classes, header=None, read_from=None) for own in signatures
    }
    return [Tree(tree._block, relabelled[tree._signature]) for tree in trees]
