"""Growing a forest's trees, on whatever joblib backend is active."""

import copy
from dataclasses import dataclass
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from fastsplit import _core
from fastsplit._arguments import Array
from fastsplit._config import thread_count
from fastsplit._grow import Grower, GrowthRules
from fastsplit._table import Table
from fastsplit._targets import Targets
from fastsplit._tree import Tree
from fastsplit.estimators._inputs import limit_leaf_weight, weigh_classes

MOST_EVEN_DRAWS = 8  # per row; the chance that one is then drawn 256 times is below 1e-250


class Bootstrap(NamedTuple):
    n_rows: int
    n_draws: int | None  # None takes each row once
    weights: Array | None  # the chances of being drawn

    def counts(self, seed: int) -> Array:
        """How often each row is drawn: in bytes where they fit, which the core reads fastest."""
        if self.n_draws is None:
            return np.ones(self.n_rows, np.uint8)
        if self.weights is None and self.n_draws <= MOST_EVEN_DRAWS * self.n_rows:
            return _core.draw_rows(seed, self.n_draws, self.n_rows)
        # Sorted draws read the cumulative weights in order, which is several times quicker.
        weights = np.ones(self.n_rows) if self.weights is None else self.weights
        ends = (weights / weights.max()).cumsum()
        draws = np.sort(np.random.default_rng(seed).random(self.n_draws)) * ends[-1]
        counts = np.bincount(ends.searchsorted(draws, "right"), minlength=self.n_rows)
        return counts.astype(np.min_scalar_type(counts.max()))


@dataclass
class Planting:
    """All that a tree needs but its seed. The prepared table stays in the process that made it."""

    X: Any
    categorical_features: Any
    targets: Targets
    rules: GrowthRules
    bootstrap: Bootstrap
    balance_each: bool
    leaf_share: float
    ccp_alpha: float
    grower: Grower | None = None
    stop: Event | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"grower": None, "stop": None}

    def _grow(self, grower: Grower, targets: Targets, seed: int, n_threads: int) -> Tree:
        if self.bootstrap.n_draws is not None:
            targets.weights = counts = self.bootstrap.counts(seed)
            if self.balance_each:
                targets.weights = weigh_classes(
                    "balanced", targets.encode(), targets.values, counts, counts
                )
        limit_leaf_weight(targets, self.leaf_share)
        tree = grower.grow(targets, seed, n_threads, self.stop)
        return tree.prune(self.ccp_alpha) if self.ccp_alpha else tree

    def grow_batch(self, seeds: list[int], n_threads: int = 1) -> list[Tree]:
        grower, targets = self.grower, copy.copy(self.targets)
        if grower is None:
            grower = Grower(Table(self.X, self.categorical_features), targets, self.rules)
            grower.prepare(1)
        return [self._grow(grower, targets, seed, n_threads) for seed in seeds]

    def grow_all(
        self, table: Table, seeds: list[int], n_jobs: int | None, verbose: int
    ) -> list[Tree]:
        backend, context_jobs = get_active_backend(prefer="threads")
        n_jobs = context_jobs if n_jobs is None else n_jobs
        if getattr(backend, "supports_sharedmem", False):
            cells = table.cells.n_rows * table.cells.n_columns * len(seeds)
            n_jobs = thread_count(n_jobs, cells // 16)
            self.grower = Grower(table, self.targets, self.rules)
            self.grower.prepare(n_jobs)
            if n_jobs == 1 and not verbose:
                return self.grow_batch(seeds)
            tasks = [([seed], max(n_jobs // len(seeds), 1)) for seed in seeds]
        else:
            # A batch carries the data, so there is one for each worker.
            n_jobs = -1 if n_jobs is None else n_jobs
            n_batches = min(effective_n_jobs(n_jobs), len(seeds))
            tasks = [(part.tolist(), 1) for part in np.array_split(seeds, n_batches)]
        parallel = Parallel(
            n_jobs, prefer="threads", batch_size=1, return_as="generator" if verbose else "list"
        )
        self.stop = stop = Event()
        try:
            batches = parallel(delayed(Planting.grow_batch)(self, *task) for task in tasks)
            trees = (tree for batch in batches for tree in batch)
            if not verbose:
                return list(trees)
            from tqdm.auto import tqdm

            return list(tqdm(trees, total=len(seeds), unit="tree"))
        finally:
            stop.set()  # after Ctrl-C or an error, joblib leaves its threads at work
