"""One call of a boosting estimator's `fit`."""

import copy
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing

from fastsplit._base.arguments import Array, whole_number
from fastsplit._base.limits import MAX_TREE_VALUES, MAX_TREES, check_count, check_unique_labels
from fastsplit._base.record import are_same
from fastsplit._base.threads import thread_count
from fastsplit._boost.booster import Booster, read_offset
from fastsplit._boost.losses import FunctionLoss
from fastsplit._boost.rounds import Boosting, Rows, Settings
from fastsplit._data.reader import read
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets, read_targets
from fastsplit._tree.bagging import check_weights, progress
from fastsplit._tree.rules import draw_seed
from fastsplit._tree.tree import Tree
from fastsplit.estimators import _early_stopping as stopping
from fastsplit.estimators._boosting_options import check_domain, check_options, growth_rules
from fastsplit.estimators._inputs import (
    as_targets,
    as_weights,
    or_global,
    read_table,
    weigh_classes,
)

if TYPE_CHECKING:
    from fastsplit.estimators._boosting import BaseBoosting

MOST_UNSTOPPED_ROWS = 10_000  # past this, early_stopping="auto" is on


class Sample(NamedTuple):
    """The arguments for training, or for validation."""

    X: Any
    y: Any
    weights: Any
    offset: Any


def _part(array: Array | None, rows: Any) -> Any:
    """An offset that was not given has one entry for all rows."""
    return array if array is None or array.shape[-1] == 1 else array[..., rows]


class Fit:
    """It leaves the estimator as it is, so that an error or Ctrl-C loses nothing."""

    def __init__(self, model: BaseBoosting, given: Sample, validation: Sample) -> None:
        check_options(model)
        self.model, self.X = model, given.X
        self.source = read_table(given.X, model)
        self.table = Table(self.source, model.categorical_features)
        self.targets = self._read_targets(given, self.source.n_rows)
        if getattr(model, "class_weight", None) is not None:
            self.targets = weigh_classes(model.class_weight, self.targets)
            if not np.any(self.targets.weights):
                raise ValueError("class_weight leaves no row with any weight")
        self.classes: Any = self.targets.classes
        self.loss = model._loss_for(self.classes)
        self.kept = self._booster_to_keep()
        self.seed = model._seed if self.kept else draw_seed(or_global(model.random_state))
        self.trees: list[Tree] = list(self.kept.trees) if self.kept else []
        self.curves = (
            [list(model.train_score_), list(model.validation_score_)] if self.kept else [[], []]
        )
        self.all_rows = self._as_rows(self.targets, given.offset, "")
        self.given = self._read_validation(validation)
        self.stops = self._decide_stopping()
        self.held_out: Array | None = None
        self.rows = self.all_rows
        if self.stops and not self.given and model.validation_fraction is not None:
            self._hold_out()
        self._start_scores()

    @property
    def n_outputs(self) -> int:
        return len(self.classes) if self.loss.link == "softmax" else 1

    @property
    def codes(self) -> Array | None:
        return None if self.classes is None else self.targets.values

    def _read_targets(self, given: Sample, n_rows: int) -> Targets:
        classifies = self.model._classifies
        y = as_targets(given.y, self.model, classifies, warn_of_column=True)
        if np.ndim(y) > 1:
            raise ValueError(f"y must be 1-D; got shape {y.shape}")
        criterion = "gini" if classifies else "squared_error"
        targets = read_targets(
            y, criterion, n_rows, as_weights(given.weights, n_rows), as_codes=True
        )
        check_weights(targets.weights)
        return targets

    def _as_rows(self, targets: Targets, offset: Any, suffix: str) -> Rows:
        """Its scores are the offsets, until there is a baseline."""
        y, weights = np.ascontiguousarray(targets.values, np.float64), targets.weights
        check_unique_labels("boosting", len(y), self.n_outputs, len(y))
        check_count(
            f"y{suffix}",
            len(y) * self.n_outputs,
            "scores, one for each row and class",
            MAX_TREE_VALUES,
        )
        if weights is not None:
            weights = np.ascontiguousarray(weights, np.float64)
            y = np.where(weights > 0, y, y[weights.argmax()])  # such rows may hold anything
        check_domain(f"y{suffix}", y, self.loss, self.model.loss)
        return Rows(y, weights, read_offset(f"offset{suffix}", offset, len(y), self.n_outputs))

    def _read_validation(self, given: Sample) -> stopping.GivenRows | None:
        self.X_val = given.X
        if all(part is None for part in given):
            return None
        if given.X is None or given.y is None:
            raise ValueError("a validation set needs both X_val and y_val")
        if not self.model.early_stopping:
            raise ValueError("X_val is for early stopping, but early_stopping is False")
        source = read(given.X, "X_val")
        try:
            targets = self._read_targets(given, source.n_rows)
        except (TypeError, ValueError) as error:
            raise type(error)(f"in y_val or sample_weight_val: {error}") from None
        if self.classes is not None:
            code_of = {label: code for code, label in enumerate(self.classes.tolist())}
            labels = np.asarray(targets.classes).tolist()
            if unseen := [label for label in labels if label not in code_of]:
                raise ValueError(f"y_val has the class {unseen[0]!r}, which y lacks")
            targets = targets._replace(
                values=np.array([code_of[own] for own in labels])[targets.values]
            )
        return stopping.GivenRows(source, self._as_rows(targets, given.offset, "_val"))

    def _booster_to_keep(self) -> Booster | None:
        model, schema = self.model, self.table.schema
        if not model.warm_start or not hasattr(model, "booster_"):
            return None
        kept = model.booster_
        if model.max_iter < kept.n_rounds:
            raise ValueError(
                f"max_iter is {model.max_iter}, but warm_start would keep {kept.n_rounds} rounds"
            )
        is_same = (schema.n_features, schema.names, self.loss.link) == (
            kept.n_features,
            kept.feature_names,
            kept.link,
        )
        if not is_same or not are_same(self.classes, kept.classes):
            raise ValueError(
                "warm_start needs the columns, classes and link that were fitted before"
            )
        return kept

    def _decide_stopping(self) -> bool:
        model, rows = self.model, self.all_rows
        if not isinstance(model.early_stopping, str):
            return bool(model.early_stopping)
        if self.given or len(rows.y) <= MOST_UNSTOPPED_ROWS:
            return bool(self.given)
        if not isinstance(self.loss, FunctionLoss) or model.scoring != "loss":
            return True
        return len(self.loss.call(np.zeros((self.n_outputs, len(rows.y))), rows.y)) > 2

    def _hold_out(self) -> None:
        """Those rows stay in the table, with no weight."""
        y, weights, _ = self.all_rows
        self.held_out = stopping.hold_out(
            self.model.validation_fraction, weights, self.codes, len(y), self.seed
        )
        weights = np.ones(len(y), bool) if weights is None else weights.copy()
        weights[self.held_out] = 0
        self.rows = self.all_rows._replace(weights=weights)

    def _start_scores(self) -> None:
        y, weights, offset = self.rows
        kept = slice(None) if weights is None else np.flatnonzero(weights)
        own = (
            y[kept],
            None if weights is None or weights.dtype == bool else weights[kept],
            _part(offset, kept),
        )
        if self.loss.link == "log" and not own[0].any():
            raise ValueError(
                f"y is 0 in every training row, so loss={self.model.loss!r} has no mean to fit"
            )
        self.loss = self.loss.fitted_to(*own)
        self.baseline = self.kept.baseline if self.kept else self.loss.baseline(*own)

        def started(rows: Rows) -> Rows:
            scores = np.empty((self.n_outputs, len(rows.y)))
            return rows._replace(scores=np.add(self.baseline[:, None], rows.scores, scores))

        self.rows = started(self.rows)
        self.all_rows = self.all_rows._replace(scores=self.rows.scores)
        if self.given:
            self.given.rows = started(self.given.rows)

    def booster(self) -> Booster:
        return Booster(self.trees, self.baseline, self.loss.link, self.classes)

    def run(self) -> None:
        model, n_outputs = self.model, self.n_outputs
        if not self.stops:
            check_count("max_iter", int(model.max_iter) * n_outputs, "trees", MAX_TREES)
        settings = Settings(
            self.loss,
            float(model.learning_rate),
            float(model.l2_regularization),
            whole_number("min_samples_leaf", model.min_samples_leaf, 1),
            growth_rules(model, self.table.schema, self.targets),
            float(model.subsample),
            int(model.max_bins or 0),
            self.seed,
        )
        self.n_threads = thread_count(
            model.n_jobs, self.table.cells.n_stored * n_outputs * min(int(model.max_iter), 100)
        )
        labels = self.targets if n_outputs > 1 else None
        self.boosting = Boosting(self.table, self.rows, settings, labels, self.n_threads)
        self.boosting.run(self._add_rounds)

    def _catch_up(self) -> None:
        """Adds the kept trees to the scores."""
        assert self.kept
        leaves = self.kept._leaves(self.source, self.model.n_jobs, self.boosting.grower.scored)
        for number, (tree, own) in enumerate(zip(self.trees, leaves, strict=True)):
            self.rows.scores[number % self.n_outputs] += tree.nodes.value[own, 0]
        if self.given:
            self.given.add(self.boosting.space, self.trees, self.n_threads)

    def _add_rounds(self) -> None:
        model, first = self.model, len(self.trees) // self.n_outputs
        scorers = self._scorers() if self.stops else []
        tolerance = model.tol * self._loss_scale(scorers)
        if self.kept:
            self._catch_up()
        curves = self.curves[: len(scorers)]
        for curve, score in zip(curves, scorers, strict=True):
            curve += [] if curve else [score()]
        with progress(int(model.max_iter) - first, model.verbose, "round") as report:
            for number in range(first, model.max_iter):
                self.trees += (trees := self.boosting.add_round(number))
                if self.given:
                    self.given.add(self.boosting.space, trees, self.n_threads)
                for curve, score in zip(curves, scorers, strict=True):
                    curve.append(score())
                report(1, self._remark(curves) if model.verbose else "")
                if curves and stopping.has_stalled(curves[-1], model.n_iter_no_change, tolerance):
                    break

    def _loss_scale(self, scorers: list[stopping.Score]) -> float:
        """`tol` shrinks with a target so small that no round could gain that much."""
        if not scorers or self.model.scoring != "loss" or self.loss.link not in ("identity", "log"):
            return 1.0
        return min(1000 * abs(scorers[0]()), 1.0)

    def _remark(self, curves: list[list[float]]) -> str:
        if not curves:
            return ""
        name, sign = ("loss", -1) if self.model.scoring == "loss" else ("score", 1)
        return (
            f"{'validation' if len(curves) > 1 else 'training'} {name} {sign * curves[-1][-1]:.5g}"
        )

    def _scorers(self) -> list[stopping.Score]:
        """For the training rows, and then for those of validation, if there are any."""
        parts: list[tuple[Rows, Array | None, Any]] = [(self.rows, None, self.X)]
        if self.given:
            parts.append((self.given.rows, None, self.X_val))
        elif self.held_out is not None:
            parts.append((self.all_rows, self.held_out, self.X))
        if self.model.scoring == "loss":
            return [
                stopping.loss_score(self.boosting.space, self.loss, *part[:2]) for part in parts
            ]
        chosen = stopping.rows_to_score(self.rows.weights, self.codes, len(self.rows.y), self.seed)
        parts[0] = self.all_rows, chosen, self.X
        return [self._scorer(*part) for part in parts]

    def _scorer(self, rows: Rows, chosen: Array | None, X: Any) -> stopping.Score:
        """The scorer gets a copy of the estimator that already knows its raw scores for X."""
        scorer = check_scoring(self.model, self.model.scoring)
        index = slice(None) if chosen is None else chosen
        y = rows.y[index] if self.classes is None else self.classes[rows.y[index].astype(np.intp)]
        options = {} if rows.weights is None else {"sample_weight": rows.weights[index]}
        if chosen is not None:
            X = _safe_indexing(X, chosen) if callable(self.model.scoring) else y
        constant = self.boosting.constant_round()

        def score() -> float:
            model = copy.copy(self.model)
            model._keep(
                Booster(self.trees or constant, self.baseline, self.loss.link, self.classes)
            )
            model._known = X, rows.scores[:, index].T
            return float(scorer(model, X, y, **options))

        return score
