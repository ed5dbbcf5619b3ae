"""Growing a forest's trees, on whatever joblib backend is active."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
lazy from tqdm.auto import tqdm

from fastsplit import _core
from fastsplit._base.arguments import Array
from fastsplit._base.threads import joblib_settings, thread_count
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets
from fastsplit._tree.grow import Grower, GrowthRules
from fastsplit._tree.tree import Tree
from fastsplit.estimators._inputs import limit_leaf_weight, weigh_classes

MOST_EVEN_DRAWS = 8  # per row; the chance that one is then drawn 256 times is below 1e-250
# The first two count a row once for each tree. Smaller trees than the third are mostly Python.
ROWS_PER_BATCH = 1 << 13
MIN_ROWS_PER_THREAD = 1 << 14
MIN_THREADED_ROWS = 200

type Report = Callable[[int], object]  # told of each number of trees that is done


class Bootstrap(NamedTuple):
    n_rows: int
    n_draws: int | None  # None takes each row once
    weights: Array | None  # the chances of being drawn
    by_pcg64: bool = True  # how format 1 made uneven draws, and so what its models unpickle as

    def _shares(self, seed: int, count: int) -> Array:
        if not self.by_pcg64:
            return _core.draw_shares(seed, count)
        # NumPy guarantees this stream, but not what its Generator makes of it.
        return (np.random.PCG64(seed).random_raw(count) >> 11) * 2.0**-53

    def counts(self, seed: int) -> Array:
        """How often each row is drawn: in bytes where they fit, which the core reads fastest."""
        if self.n_draws is None:
            return np.ones(self.n_rows, np.uint8)
        if self.weights is None and self.n_draws <= MOST_EVEN_DRAWS * self.n_rows:
            return _core.draw_rows(seed, self.n_draws, self.n_rows)
        # Sorted draws read the cumulative weights in order, which is several times quicker.
        weights = np.ones(self.n_rows) if self.weights is None else self.weights
        ends = (weights / weights.max()).cumsum()
        draws = np.sort(self._shares(seed, self.n_draws)) * ends[-1]
        counts = np.bincount(ends.searchsorted(draws, "right"), minlength=self.n_rows)
        return counts.astype(np.min_scalar_type(counts.max()))


@dataclass
class Bagging:
    """All that a tree needs but its seed. The prepared table stays in the process that made it."""

    table: Table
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

    def _grow(self, grower: Grower, seed: int, n_threads: int) -> Tree:
        targets = self.targets
        if self.bootstrap.n_draws is not None:
            targets = targets._replace(weights=self.bootstrap.counts(seed))
            if self.balance_each:
                targets = weigh_classes("balanced", targets, targets.weights)
        tree = grower.grow(limit_leaf_weight(targets, self.leaf_share), seed, n_threads, self.stop)
        return tree.prune(self.ccp_alpha) if self.ccp_alpha else tree

    def grow_batch(self, seeds: list[int], n_threads: int = 1) -> list[Tree]:
        if (grower := self.grower) is None:
            grower = Grower(self.table, self.targets, self.rules)
            grower.prepare(1)
        return [self._grow(grower, seed, n_threads) for seed in seeds]

    def _in_threads(
        self, grower: Grower, seeds: list[int], n_threads: int, report: Report
    ) -> list[Tree]:
        """joblib's own threads are not used, as it looks for their results only every 10 ms."""
        n_rows, self.grower, self.stop = self.bootstrap.n_rows, grower, Event()
        grower.prepare(n_threads)
        size, stop = -(-ROWS_PER_BATCH // n_rows), self.stop
        starts = range(0, len(seeds), size)
        waiting, batches = iter(starts), {}

        def work() -> None:
            while not stop.is_set() and (at := next(waiting, None)) is not None:
                batches[at] = self.grow_batch(
                    seeds[at : at + size], max(n_threads // len(seeds), 1)
                )
                report(len(batches[at]))

        n_workers = min(n_threads, len(starts), n_rows * len(seeds) // MIN_ROWS_PER_THREAD)
        _core.run_together(work, max(n_workers, 1) if n_rows >= MIN_THREADED_ROWS else 1, stop)
        return [*batches[at] for at in starts]

    def _in_workers(self, seeds: list[int], n_jobs: int, report: Report) -> list[Tree]:
        """A batch carries the data, so there is one for each worker."""
        batches = np.array_split(seeds, min(effective_n_jobs(n_jobs), len(seeds)))
        streams = get_active_backend()[0].supports_return_generator
        parallel = Parallel(n_jobs, batch_size=1, return_as="generator" if streams else "list")
        trees: list[Tree] = []
        for batch in parallel(delayed(Bagging.grow_batch)(self, b.tolist()) for b in batches):
            trees += batch
            report(len(batch))
        return trees

    def grow_all(
        self, grower: Grower, seeds: list[int], n_jobs: int | None, verbose: int
    ) -> list[Tree]:
        backend, _ = get_active_backend(prefer="threads")
        with tqdm(total=len(seeds), unit="tree") if verbose else nullcontext() as bar:
            report = bar.update if bar is not None else lambda _: None
            if not getattr(backend, "supports_sharedmem", False):
                return self._in_workers(seeds, n_jobs or joblib_settings()[0] or -1, report)
            n_threads = backend.effective_n_jobs(thread_count(n_jobs, grower.n_cells * len(seeds)))
            return self._in_threads(grower, seeds, n_threads, report)
