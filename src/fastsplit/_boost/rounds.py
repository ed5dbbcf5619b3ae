"""The rounds of boosting on one table."""

from threading import Event
from typing import Any, NamedTuple

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array
from fastsplit._boost import leaf_values
from fastsplit._boost.losses import MOST_LOG_VALUE, Loss
from fastsplit._core import Workspace
from fastsplit._data.criteria import Newton, find_criterion
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets
from fastsplit._tree.grower import Grower
from fastsplit._tree.rules import GrowthRules
from fastsplit._tree.tree import Tree

LEAST_HESSIAN = 1e-3  # of a leaf, for rows of weight 1
MIN_CELLS_PER_THREAD = 1 << 15  # of one round


class Settings(NamedTuple):
    loss: Loss
    rate: float
    reg_lambda: float
    min_samples_leaf: int
    rules: GrowthRules
    subsample: float
    max_bins: int  # 0 for none
    seed: int


class Rows(NamedTuple):
    """What is known of a table's rows besides their cells. `scores` has a row per output."""

    y: Array
    weights: Array | None
    scores: Array


class _Worker:
    """The memory with which one thread grows tree after tree."""

    def __init__(self, n_rows: int, space: Workspace) -> None:
        self.space, self.derivatives = space, np.empty((2, n_rows))
        self.leaves = self.derivatives[0].view(np.int64)  # a tree has read the gradients by then


def _least_hessian(loss: Loss, rows: Rows) -> float:
    """It follows the scale of the weights, and of a target whose hessians are as small as it is."""
    weights, least = rows.weights, LEAST_HESSIAN
    if loss.link == "log":
        mean = float(np.average(rows.y, weights=weights))
        least *= min(100 * mean ** (2 - loss.parameter), 1)
    if weights is None:
        return least
    positive = weights[weights > 0]
    return least * max(float(positive.min()), float(positive.mean()) / 100)


class Boosting:
    """Adds rounds of trees, and keeps `rows.scores` up to date: also where the weight is 0.
    `labels` are the class targets, if there are more than two classes."""

    def __init__(
        self, table: Table, rows: Rows, settings: Settings, labels: Targets | None, n_threads: int
    ) -> None:
        self.rows, self._settings, self._stop = rows, settings, Event()
        n_outputs, n_rows = rows.scores.shape
        n_cells = table.cells.n_stored * n_outputs
        n_threads = min(n_threads, max(n_cells // MIN_CELLS_PER_THREAD, 1))
        self.space = Workspace(n_threads)
        # Several classes take a thread each. One output shares each tree among the threads.
        spaces = [Workspace(1, self._stop) for _ in range(min(n_threads, n_outputs))]
        self._workers = [
            _Worker(n_rows, own) for own in (spaces if n_outputs > 1 else [self.space])
        ]
        self._safe_step = leaf_values.longest_safe_step(settings.rate)
        first, loss = self._workers[0].derivatives, settings.loss
        self._shared: Any = loss.shared_part(self.space, rows.scores, rows.y, None)
        loss.derive(self.space, self._shared, rows.y, 0, first)
        limits = settings.min_samples_leaf, _least_hessian(loss, rows)
        newton = find_criterion(Newton(settings.reg_lambda))
        self._targets = Targets(newton, first.T, None, first.dtype, rows.weights, *limits, None)
        scored_by = labels._replace(weights=rows.weights) if labels else self._targets
        self.grower = Grower(table, scored_by, settings.rules, boosts=True)
        self.grower.prepare_boosting(n_threads, settings.max_bins, rows.weights)

    def run(self, work: Any) -> None:
        """Calls `work`, which may add rounds, with the threads at the ready."""
        self.space.keep_threads(work) if len(self.rows.scores) == 1 else work()

    def add_round(self, number: int) -> list[Tree]:
        """Its draws follow from its number, so a warm start repeats them."""
        rows, n_outputs = self.rows, len(self.rows.scores)
        self._shared = self._settings.loss.shared_part(
            self.space, rows.scores, rows.y, self._shared
        )
        weights = self._draw_weights(number)
        waiting, idle, trees = iter(range(n_outputs)), self._workers.copy(), {}

        def work() -> None:
            worker = idle.pop()
            while not self._stop.is_set() and (output := next(waiting, None)) is not None:
                trees[output] = self._add_tree(worker, output, number * n_outputs + output, weights)

        _core.run_together(work, len(idle), self._stop) if len(idle) > 1 else work()
        return [trees[output] for output in range(n_outputs)]

    def constant_round(self) -> list[Tree]:
        """Trees that add nothing, to stand for a model that has none yet."""
        n_outputs, n_rows = self.rows.scores.shape
        targets = self._targets._replace(values=np.broadcast_to([0.0, 1.0], (n_rows, 2)))
        return [self.grower.grow_in(self.space, targets, 0, self._workers[0].leaves)] * n_outputs

    def _draw_weights(self, number: int) -> Array | None:
        weights, share = self.rows.weights, self._settings.subsample
        if share == 1:
            return weights
        draws = np.random.default_rng([self._settings.seed, number]).random(len(self.rows.y))
        least = draws.min() if weights is None else draws[weights > 0].min()
        is_drawn: Array = draws <= max(share, least)
        return is_drawn if weights is None else is_drawn * weights

    def _add_tree(self, worker: _Worker, output: int, number: int, weights: Array | None) -> Tree:
        settings, space, leaves = self._settings, worker.space, worker.leaves
        loss = settings.loss
        loss.derive(space, self._shared, self.rows.y, output, worker.derivatives)
        targets = self._targets._replace(values=worker.derivatives.T, weights=weights)
        try:
            tree = self.grower.grow_in(space, targets, (settings.seed + number) % 2**64, leaves)
        except _core.BadTarget:
            raise ValueError(
                "the gradients overflow; lower learning_rate, or scale y or sample_weight down"
            ) from None
        most = (
            MOST_LOG_VALUE if loss.is_logarithmic else np.finfo(float).max / max(settings.rate, 1)
        )
        longest = _core.shrink_values(tree._block, settings.rate, most)
        if loss.refits_leaves:
            tree = self._refit(tree, leaves, weights)
        elif loss.is_logarithmic and longest > self._safe_step:
            tree = self._backtrack(tree, output, leaves, weights)
        _core.take_steps(space, tree._block, leaves, self.rows.scores[output])
        return tree

    def _refit(self, tree: Tree, leaves: Array, weights: Array | None) -> Tree:
        nodes, residuals = tree.nodes, self.rows.y - self.rows.scores[0]
        if weights is not None:
            kept = np.flatnonzero(weights)
            leaves, residuals = leaves[kept], residuals[kept]
            weights = None if weights.dtype == bool else weights[kept]
        values = leaf_values.refitted(nodes, self._settings.loss, leaves, residuals, weights)
        if (directions := self._settings.rules.monotone) is not None:
            values = leaf_values.made_monotone(nodes, values, directions)
        return tree.with_values(self._settings.rate * leaf_values.with_inner_means(nodes, values))

    def _backtrack(self, tree: Tree, output: int, leaves: Array, weights: Array | None) -> Tree:
        """Leaves are checked one by one, or under constraints together, which keeps their order."""
        steps = tree.nodes.value[:, 0]
        is_constrained = self._settings.rules.monotone is not None
        groups = np.arange(len(steps)) * (not is_constrained)
        rows = np.flatnonzero(((np.abs(steps) > self._safe_step) | is_constrained)[leaves])
        alone = self._settings.loss.alone(self._shared, self.rows.y, output, rows)
        weights = None if weights is None else weights[rows].astype(np.float64)
        factors = leaf_values.backtracked(
            steps[leaves[rows]], groups[leaves[rows]], *alone, weights
        )
        if factors.min() == 1:
            return tree
        return tree.with_values(steps * np.append(factors, 1).take(groups, mode="clip"))
