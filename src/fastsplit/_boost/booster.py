"""Trees whose values are added up."""

import os
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array, as_numbers, frozen
from fastsplit._base.record import are_same
from fastsplit._core import LossKind
from fastsplit._tree.forest import Forest
from fastsplit._tree.tree import Tree
lazy from fastsplit._io import ensembles

# For each link, a loss that has it.
LINKS = frozendict(
    identity=LossKind.SQUARED,
    log=LossKind.TWEEDIE,
    logit=LossKind.LOGISTIC,
    softmax=LossKind.SOFTMAX,
)


def read_offset(name: str, offset: Any, n_rows: int, n_outputs: int) -> Array:
    """What is added to each row's raw scores, with a row per output."""
    if offset is None:
        return np.zeros((n_outputs, 1))
    given = as_numbers(name, offset).astype(np.float64)
    shape = (n_rows,) if n_outputs == 1 else (n_rows, n_outputs)
    if given.shape not in (shape, (n_rows, n_outputs)):
        raise ValueError(f"{name} must have shape {shape}; got {given.shape}")
    if not np.isfinite(given).all():
        raise ValueError(f"{name} must be finite")
    return given.reshape(n_rows, n_outputs).T


class Booster(Forest):
    """A boosted model, from `load` or an estimator's `booster_`. It never changes.

    A raw score is its `baseline` plus its trees' values. With several classes, the trees take turns
    among those. `link` is "identity", "log", "logit" or "softmax". An `offset` is added to each
    row's raw scores.
    """

    __module__ = "fastsplit"

    def __init__(
        self, trees: Iterable[Tree], baseline: Any, link: str, classes: Array | None = None
    ) -> None:
        super().__init__(trees)
        self.baseline, self.link = frozen(np.array(baseline, np.float64, ndmin=1)), link
        self._classes = None if classes is None else frozen(np.array(classes))
        n_classes = 0 if self._classes is None else len(self._classes)
        links = ["softmax"] if n_classes > 2 else ["logit"] if n_classes else ["identity", "log"]
        if (
            link not in links
            or self.baseline.shape != (n_classes if n_classes > 2 else 1,)
            or not np.isfinite(self.baseline).all()
            or len(self._trees) % len(self.baseline)
            or self._trees[0]._block.n_values != 1
            or (self._classes is not None and self._classes.shape != (n_classes or 1,))
        ):
            raise ValueError("the trees, baseline, link and classes do not fit together")

    @property
    def classes(self) -> Array | None:
        """The labels that the columns of `predict_proba` stand for; None for a numeric target."""
        return self._classes

    @property
    def n_rounds(self) -> int:
        return len(self._trees) // len(self.baseline)

    @property
    def feature_importances(self) -> Array:
        """Each feature's share of all the gains; zeros if nothing was split."""
        totals: Array = sum(tree._impurity_removed() for tree in self._trees)  # type: ignore[assignment]
        shares: Array = totals / (totals.sum() or 1)
        return shares

    def raw_scores(self, X: Any, *, offset: Any = None, n_jobs: int | None = None) -> Array:
        """Each row's score before the link, or with more than two classes, one for each."""
        return self._as_raw(self._scores(X, offset, n_jobs))

    def predict(self, X: Any, *, offset: Any = None, n_jobs: int | None = None) -> Array:
        """The likeliest label, or the fitted target."""
        return self._as_predictions(self._scores(X, offset, n_jobs))

    def predict_proba(self, X: Any, *, offset: Any = None, n_jobs: int | None = None) -> Array:
        """The class shares, in the order of `classes`."""
        if self._classes is None:
            raise ValueError("predict_proba needs classes, but this booster's target is numeric")
        return self._as_shares(self._scores(X, offset, n_jobs))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `fastsplit.load`. An existing file is replaced whole, or not at all."""
        ensembles.save(path, "Booster", {}, self._trees, self._extras())

    def _extras(self) -> dict[str, Any]:
        return {"baseline": self.baseline, "link": self.link, "classes": self._classes}

    @staticmethod
    def _restored(trees: Iterable[Tree], extras: dict[str, Any]) -> Booster:
        return Booster(trees, extras["baseline"], extras["link"], extras["classes"])

    def __reduce__(self) -> tuple[type, Any]:
        return Booster, (self._trees, self.baseline, self.link, self._classes)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Booster):
            return False
        own, theirs = self._extras().values(), other._extras().values()
        return self._trees == other._trees and all(map(are_same, own, theirs, strict=True))

    __hash__ = Forest.__hash__

    def __repr__(self) -> str:
        return f"Booster({self.link}, {self.n_rounds} rounds)"

    def _start(self, n_rows: int, offset: Any) -> Array:
        scores = np.empty((n_rows, len(self.baseline)))
        scores[:] = self.baseline
        if offset is not None:
            scores += read_offset("offset", offset, *scores.shape).T
        return scores

    def _scores(self, X: Any, offset: Any, n_jobs: int | None) -> Array:
        """They have a column per output."""
        tables = self._read(X)
        return self._add_values(tables, 0, self._start(len(tables[0]), offset), n_jobs)

    def _staged_scores(self, X: Any, offset: Any, n_jobs: int | None) -> Iterator[Array]:
        steps = map(Tree._predictions.__get__, self._trees)
        scores = None
        for own in batched(
            map(np.take, steps, self._leaves(X, n_jobs), strict=True),
            len(self.baseline),
            strict=True,
        ):
            scores = (
                self._start(len(own[0]), offset) if scores is None else scores
            ) + np.column_stack(own)
            yield scores.copy()

    def _as_raw(self, scores: Array) -> Array:
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _as_means(self, scores: Array) -> Array:
        return _core.find_means(
            _core.Workspace(1), LINKS[self.link], np.ascontiguousarray(scores.T)
        )

    def _as_shares(self, scores: Array) -> Array:
        assert self._classes is not None
        if len(self._classes) == 1:
            return np.ones_like(scores)
        return np.ascontiguousarray(self._as_means(scores).T)

    def _as_predictions(self, scores: Array) -> Array:
        if self._classes is None:
            return scores[:, 0] if self.link == "identity" else self._as_means(scores)[0]
        return self._classes.take(
            scores.argmax(1) if self.link == "softmax" else scores[:, 0] > 0, mode="clip"
        )
