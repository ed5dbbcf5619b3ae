"""What scikit-learn's forests add to ours: adjusted samples, pruning, and joblib's backends."""

from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from fastsplit import _core
from fastsplit._base.threads import joblib_settings, thread_count
from fastsplit._data.targets import Targets
from fastsplit._tree.bagging import Bagging, Report, progress
from fastsplit._tree.grower import Grower
from fastsplit._tree.tree import Tree
from fastsplit.estimators._inputs import limit_leaf_weight, weigh_classes


class EstimatorBagging(Bagging):
    """The prepared table stays in the process that made it."""

    def __init__(
        self, *arguments: Any, balance_each: bool, leaf_share: float, ccp_alpha: float
    ) -> None:
        super().__init__(*arguments)
        self.balance_each, self.leaf_share, self.ccp_alpha = balance_each, leaf_share, ccp_alpha

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"grower": None}

    def adjust_sample(self, targets: Targets) -> Targets:
        if self.balance_each:
            targets = weigh_classes("balanced", targets, targets.weights)
        return limit_leaf_weight(targets, self.leaf_share)

    def adjust_tree(self, tree: Tree) -> Tree:
        return tree.prune(self.ccp_alpha) if self.ccp_alpha else tree

    def grow_in_worker(self, seeds: list[int]) -> list[Tree]:
        self.grower = self.grower or Grower(self.table, self.targets, self.rules)
        self.grower.prepare(1)
        return self.grow_batch(seeds, _core.Workspace(1))

    def _in_workers(self, seeds: list[int], n_jobs: int, report: Report) -> list[Tree]:
        """A batch carries the data, so there is one for each worker."""
        batches = np.array_split(seeds, min(effective_n_jobs(n_jobs), len(seeds)))
        streams = get_active_backend()[0].supports_return_generator
        parallel = Parallel(n_jobs, batch_size=1, return_as="generator" if streams else "list")
        trees: list[Tree] = []
        for batch in parallel(
            delayed(EstimatorBagging.grow_in_worker)(self, b.tolist()) for b in batches
        ):
            trees += batch
            report(len(batch))
        return trees

    def grow_on_backend(self, seeds: list[int], n_jobs: int | None, verbose: int) -> list[Tree]:
        """joblib's own threads are not used, as it looks for their results only every 10 ms."""
        backend, _ = get_active_backend(prefer="threads")
        with progress(len(seeds), verbose) as report:
            if not getattr(backend, "supports_sharedmem", False):
                return self._in_workers(seeds, n_jobs or joblib_settings()[0] or -1, report)
            n_threads = thread_count(n_jobs, self.grower.n_cells * len(seeds))
            return self.grow_all(seeds, backend.effective_n_jobs(n_threads), report)
