"""Columns of many thinly filled levels, as scores that a model can split without being fooled.

The best subset of such levels fits the training rows well even if the column is noise. So each
level gets a score from its targets, and trees put a threshold on that. While they grow, a row has
the score that its level gets from the other folds, in which its own target plays no part.
"""

from dataclasses import replace

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array
from fastsplit._data.columns import FEW_LEVELS
from fastsplit._data.features import Cells, as_core_table, as_floats
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets
from fastsplit._tree.residuals import MAX_DIMENSIONS, Residuals
lazy from fastsplit._tree.grow import grow_tree

PLENTY_OF_ROWS = 80  # per level
PLENTY_FOR_BOOSTING = 200  # since round after round fits what noise is left
N_FOLDS = 10
LEAST_EVIDENCE = 2.0  # that the levels differ, in standard deviations
DOUBT_PER_DIMENSION = 0.04  # about where scores and subsets predicted equally well
MAX_CLUSTERS, MAX_CLUSTERED_LEVELS = 256, 4096
# Means are rounded to this many steps, so that rounding errors do not part equal ones. It is far
# from any simple fraction, so that they seldom lie on the edge of a step.
STEPS = 2**21 - 0.381966


def _prior_weight(codes: Array, weights: Array, residuals: Residuals) -> float:
    """The weight with which each level's mean is drawn to the overall one: the variance within
    levels over that between them. It is infinite if nothing shows that the levels differ.

    The evidence is the products of the residuals of rows that share a level, which are 0 on average
    in a column of noise. It is summed twice, so that either many small levels or a few large ones
    can supply it.
    """
    own, least = residuals.weights, 0.01 * residuals.weights.mean()
    products, variances, squares = np.zeros(len(weights)), np.zeros(len(weights)), 0.0
    for values in residuals:
        sums, seconds, fourths = (np.bincount(codes, x, len(weights)) for x in _powers(values))
        products += sums**2 - seconds
        variances += 2 * np.maximum(seconds**2 - fourths, 0)
        squares += seconds.sum()
    pairs = weights**2 - np.bincount(codes, own**2, len(weights))
    between = 0.0
    for counted in 1 / (weights + least), np.ones(len(weights)):
        evidence, chance = (counted * products)[:-1].sum(), (counted**2 * variances)[:-1].sum()
        if evidence > LEAST_EVIDENCE * np.sqrt(chance):
            between = max(between, evidence / max((counted * pairs)[:-1].sum(), least**2))
    if not between:
        return np.inf
    return float(max((squares / between - (own**2).sum()) / own.sum(), least))


def _powers(values: Array) -> tuple[Array, Array, Array]:
    squares = values * values
    return values, squares, squares * squares


def _other_folds(codes: Array, folds: Array, values: Array, n_codes: int) -> tuple[Array, Array]:
    """Each level's sum of `values`, and for each row its level's sum over the other folds."""
    cells = codes * N_FOLDS + folds
    by_fold = np.bincount(cells, values, n_codes * N_FOLDS)
    sums = by_fold.reshape(-1, N_FOLDS).sum(axis=1)
    return sums, sums[codes] - by_fold[cells]


def _needs_subsets(weights: Array, prior: float, residuals: Residuals) -> bool:
    """Whether the levels' means are known so well, in so many dimensions, that one score would lose
    more than the best subsets risk. The subset search itself does poorly with many classes."""
    doubt = np.average(prior / (weights + prior), weights=weights)
    width = residuals.width
    is_searched_well = width > 1 and (width <= MAX_DIMENSIONS or not residuals.n_classes)
    return is_searched_well and bool(doubt < min(DOUBT_PER_DIMENSION * width, 0.5))


def _score(codes: Array, weights: Array, prior: float, residuals: Residuals) -> tuple[Array, Array]:
    """Each level's score, and each row's from the other folds: -1 where there are no rows to go by.
    Missing cells have the last code."""
    n_levels = len(weights) - 1
    folds = (_core.draw_shares(0, len(codes)) * N_FOLDS).astype(np.intp)

    def stacked(values: Array) -> Array:
        return np.concatenate(_other_folds(codes, folds, values, n_levels + 1))

    known = stacked((codes < n_levels).astype(float)) > 0
    divisors = np.maximum(stacked(residuals.weights)[known], 0) + prior
    means = [stacked(values)[known] / divisors for values in residuals]
    step = max(np.abs(own).max() for own in means) / STEPS
    points = np.column_stack([np.rint(own / step).astype(np.float32) for own in means])
    scores = np.full(len(known), -1, np.int32)
    if len(means) == 1:
        scores[known] = points[:, 0] - points.min()
    else:
        # The leaves of a tree on the levels' means put similar levels side by side.
        weights = weights[known[: n_levels + 1]]
        heaviest = np.argsort(-weights.astype(np.float32), stable=True)[:MAX_CLUSTERED_LEVELS]
        centres = points[heaviest]
        clusters = grow_tree(
            centres, centres, "squared_error", max_leaf_nodes=MAX_CLUSTERS, n_jobs=1
        )
        scores[known] = clusters.apply(points, n_jobs=1)
    return scores[:n_levels], scores[n_levels + 1 :]


def _as_cells(scores: Array) -> Array:
    return as_floats(scores).astype(np.float32)


class ScoredTable:
    """A table as a model is grown on it. `held_out` has the cells that stand in for scored columns,
    and `cells` has them in place."""

    def __init__(
        self, table: Table, targets: Targets, is_random: bool, features: Array | None, plenty: int
    ) -> None:
        self._plenty = plenty
        self._table, self.schema, self.cells = table, table.schema, table.cells
        self.held_out: dict[int, Array] = {}
        many = [
            j
            for j in self.schema.categorical()
            if table.columns[j].n_levels > FEW_LEVELS and (features is None or j in features)
        ]
        if not many:
            return
        targets.check_values(table)
        weights, n_rows = targets.weights, table.cells.n_rows
        if targets.rows is not None:  # the copies of a row must share a fold
            counts = np.bincount(targets.rows, minlength=n_rows)
            weights = counts if weights is None else counts * np.where(counts, weights, 0.0)
            targets = targets._replace(weights=weights)
        rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
        self.schema = replace(self.schema, features=dict(self.schema.features))
        for index in many:
            self._learn(index, targets, rows, is_random)
        if self.held_out:
            self.cells = self._with(self.held_out)

    def _learn(self, index: int, targets: Targets, rows: Array, is_random: bool) -> None:
        cells, n_levels, _ = self._table.columns[index]
        codes = cells[rows].astype(np.intp) % (n_levels + 1)
        counts = np.bincount(codes, minlength=n_levels + 1)[:-1]
        n_present, n_found = int(counts.sum()), int(np.count_nonzero(counts))
        if n_found <= FEW_LEVELS:
            return
        novelty = int(np.count_nonzero(counts == 1)) / n_present
        self.schema.features[index] = feature = replace(
            self.schema.features[index], novelty=novelty
        )
        if n_present >= max(self._plenty, n_found) * n_found:
            return
        residuals = Residuals(targets, rows)
        weights = np.bincount(codes, residuals.weights, n_levels + 1)
        prior = _prior_weight(codes, weights, residuals)
        if prior == np.inf:
            if is_random:  # a random subset of noise is harmless
                return
            scores = held_out = np.array(-1)
        elif not is_random and (
            n_present >= self._plenty * n_found or _needs_subsets(weights, prior, residuals)
        ):
            return
        else:
            scores, held_out = _score(codes, weights, prior, residuals)
        self.schema.features[index] = feature = replace(
            feature, scores=np.full(n_levels, scores, np.int32)
        )
        self.held_out[index] = _as_cells(feature.scores_of(cells))
        self.held_out[index][rows] = _as_cells(held_out)

    def _with(self, cells: dict[int, Array]) -> _core.Table:
        columns = enumerate(self._table.columns)
        return as_core_table(Cells(cells[j]) if j in cells else own for j, own in columns)

    def true_cells(self) -> _core.Table:
        """The table with each row's score as a prediction would find it."""
        features, columns = self.schema.features, self._table.columns
        return self._with(
            {j: _as_cells(features[j].scores_of(columns[j].values)) for j in self.held_out}
        )
