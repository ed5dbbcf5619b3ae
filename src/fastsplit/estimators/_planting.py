"""Growing a forest's trees, on whatever joblib backend is active."""

import copy
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
lazy from tqdm.auto import tqdm

from fastsplit import _core
from fastsplit._arguments import Array
from fastsplit._config import thread_count
from fastsplit._grow import Grower, GrowthRules
from fastsplit._table import Table
from fastsplit._targets import Targets
from fastsplit._tree import Tree
from fastsplit.estimators._inputs import limit_leaf_weight, weigh_classes

MOST_EVEN_DRAWS = 8  # per row; the chance that one is then drawn 256 times is below 1e-250
# The first two count a row once for each tree. Smaller trees than the third are mostly Python.
ROWS_PER_BATCH = 1 << 13
MIN_ROWS_PER_THREAD = 1 << 14
MIN_THREADED_ROWS = 200

type Batches = Generator[list[Tree]]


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

    def _in_threads(self, table: Table, seeds: list[int], n_threads: int) -> Batches:
        """joblib's own threads are not used, as it looks for their results only every 10 ms."""
        n_rows = table.cells.n_rows
        self.grower = Grower(table, self.targets, self.rules)
        self.grower.prepare(n_threads)
        size = -(-ROWS_PER_BATCH // n_rows)
        batches = [seeds[at : at + size] for at in range(0, len(seeds), size)]
        grow = partial(self.grow_batch, n_threads=max(n_threads // len(seeds), 1))
        n_workers = min(n_threads, len(batches), n_rows * len(seeds) // MIN_ROWS_PER_THREAD)
        if n_workers < 2 or n_rows < MIN_THREADED_ROWS:
            yield from map(grow, batches)
            return
        self.stop, pool = Event(), ThreadPoolExecutor(n_workers, "fastsplit")
        try:
            yield from pool.map(grow, batches)
        finally:
            self.stop.set()  # after Ctrl-C or an error, the other threads are still at work
            pool.shutdown(cancel_futures=True)

    def _in_workers(self, seeds: list[int], n_jobs: int, verbose: int) -> Batches:
        """A batch carries the data, so there is one for each worker."""
        batches = np.array_split(seeds, min(effective_n_jobs(n_jobs), len(seeds)))
        parallel = Parallel(n_jobs, batch_size=1, return_as="generator" if verbose else "list")
        yield from parallel(delayed(Planting.grow_batch)(self, batch.tolist()) for batch in batches)

    def grow_all(
        self, table: Table, seeds: list[int], n_jobs: int | None, verbose: int
    ) -> list[Tree]:
        # Asking with a preference would turn an unset number of jobs into 1.
        n_jobs = get_active_backend()[1] if n_jobs is None else n_jobs
        backend, _ = get_active_backend(prefer="threads")
        if getattr(backend, "supports_sharedmem", False):
            cells = table.cells.n_rows * table.cells.n_columns * len(seeds)
            n_threads = backend.effective_n_jobs(thread_count(n_jobs, cells))
            batches = self._in_threads(table, seeds, n_threads)
        else:
            batches = self._in_workers(seeds, -1 if n_jobs is None else n_jobs, verbose)
        with closing(batches):
            trees = chain.from_iterable(batches)
            if not verbose:
                return list(trees)
            return list(tqdm(trees, total=len(seeds), unit="tree"))
