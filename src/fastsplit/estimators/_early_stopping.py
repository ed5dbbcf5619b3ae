"""Scoring a booster after each round, and telling when it has stopped improving."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array, is_integer, whole_number
from fastsplit._boost.losses import Loss
from fastsplit._boost.rounds import Rows
from fastsplit._data.reader import Source
from fastsplit._data.schema import Schema
from fastsplit._tree.tree import Tree

MOST_SCORED_ROWS = 10_000  # of the training rows, for a scorer

type Score = Callable[[], float]


def _in_turn(rows: Array, codes: Array | None, seed: int) -> Array:
    """The rows in a random order, any start of which has its share of each class. Each class's last
    row is left out."""
    generator = np.random.default_rng(seed)
    rows = generator.permutation(rows)
    if codes is None:
        return rows[:-1]
    rows = rows[codes[rows].argsort(stable=True)]
    sizes = np.bincount(codes[rows])
    places = np.arange(len(rows)) - (sizes.cumsum() - sizes).repeat(sizes)
    is_spare = places < sizes.repeat(sizes) - 1
    turns = (places + generator.random(len(sizes)).repeat(sizes)) / sizes.repeat(sizes)
    return rows[is_spare][turns[is_spare].argsort(stable=True)]


def hold_out(
    size: Any, weights: Array | None, codes: Array | None, n_rows: int, seed: int
) -> Array:
    """The rows to validate on. Every class keeps a row to train on."""
    rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
    count = (
        whole_number("validation_fraction", size, 1)
        if is_integer(size)
        else int(np.ceil(size * len(rows)))
    )
    chosen = _in_turn(rows, codes, seed)[:count]
    if count >= len(rows) or not len(chosen):
        raise ValueError(
            f"validation_fraction={size} leaves no rows for training or for validation, "
            f"with n_samples={len(rows)}"
        )
    return np.sort(chosen)


def rows_to_score(weights: Array | None, codes: Array | None, n_rows: int, seed: int) -> Array:
    rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
    return (
        rows
        if len(rows) <= MOST_SCORED_ROWS
        else np.sort(_in_turn(rows, codes, seed)[:MOST_SCORED_ROWS])
    )


class GivenRows:
    """The user's own validation set, whose scores follow the trees."""

    def __init__(self, source: Source, rows: Rows) -> None:
        self._source, self.rows = source, rows
        self._last: tuple[Schema, Any] | None = None

    def add(self, space: _core.Workspace, trees: list[Tree], n_threads: int) -> None:
        for number, tree in enumerate(trees):
            if not self._last or self._last[0] is not tree._schema:
                self._last = tree._schema, tree._schema.cells(self._source, range(tree.n_features))
            leaves = _core.leaves_of(tree._block, self._last[1], n_threads)
            _core.take_steps(
                space, tree._block, leaves, self.rows.scores[number % len(self.rows.scores)]
            )


def loss_score(
    space: _core.Workspace, loss: Loss, rows: Rows, chosen: Array | None = None
) -> Score:
    """The mean loss of some rows, negated so that more is better."""
    y, weights, scores = rows if chosen is None else (rows.y[chosen], rows.weights, rows.scores)
    if weights is not None:
        weights = (weights if chosen is None else weights[chosen]).astype(np.float64, copy=False)
    total = len(y) if weights is None else weights.sum()

    def score() -> float:
        own = scores if chosen is None else scores.take(chosen, 1)
        return -float(loss.losses(space, own, y, weights).sum() / total)

    return score


def has_stalled(scores: list[float], patience: int, tolerance: float) -> bool:
    """Whether none of the last `patience` scores beats the one before them."""
    return (
        len(scores) > patience and not max(scores[-patience:]) > scores[-patience - 1] + tolerance
    )
