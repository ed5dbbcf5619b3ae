"""Gradient boosting."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from fastsplit._base.arguments import Array, whole_number
from fastsplit._boost.booster import Booster
from fastsplit._boost.losses import Loss
from fastsplit._tree.tree import Tree
from fastsplit.estimators._base import Model
from fastsplit.estimators._boosting_fit import Fit, Sample
from fastsplit.estimators._boosting_options import class_loss, regression_loss


class BaseBoosting(Model):
    booster_: Booster
    train_score_: Array
    validation_score_: Array
    _seed: int
    _known: tuple[Any, Array] | None = None  # during early stopping: some X, and its raw scores

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        offset_val: Any = None,
    ) -> Self:
        """Add rounds of trees. An `offset` is added to each row's raw scores. Early stopping goes
        by `X_val` and the arguments after it, if they are given."""
        fit = Fit(
            self,
            Sample(X, y, sample_weight, offset),
            Sample(X_val, y_val, sample_weight_val, offset_val),
        )
        fit.run()
        self._keep(fit.booster())
        self.train_score_, self.validation_score_ = (np.array(own, float) for own in fit.curves)
        self.do_early_stopping_, self._seed = fit.stops, fit.seed
        return self

    def get_metadata_routing(self) -> Any:
        requests = super().get_metadata_routing()
        requests.fit.add_auto_request("X_val", "y_val", "sample_weight_val", "offset_val")
        return requests

    def _loss_for(self, classes: Any) -> Loss:
        return regression_loss(self) if classes is None else class_loss(self.loss, len(classes))

    def _keep(self, booster: Booster) -> None:
        self.booster_, self.n_trees_per_iteration_ = booster, len(booster.baseline)
        self._describe_columns(booster.trees[0])
        if booster.classes is not None:
            self.classes_ = booster.classes.copy()

    def _plain_model(self) -> Booster:
        if "booster_" not in self.__dict__:
            check_is_fitted(self)
        return self.booster_

    def _trees(self) -> list[Tree]:
        return list(self._plain_model().trees)

    def _extras(self) -> dict[str, Any]:
        names = "train_score_", "validation_score_", "do_early_stopping_", "_seed"
        return self.booster_._extras() | {name: getattr(self, name) for name in names}

    def _restore(self, trees: list[Tree], extras: dict[str, Any]) -> None:
        self._keep(Booster._restored(trees, extras))
        if (self.booster_.classes is not None) != self._classifies:
            raise ValueError("the classes do not fit")
        for name in "train_score_", "validation_score_":
            setattr(self, name, np.array(extras[name], float, ndmin=1))
        self.do_early_stopping_ = bool(extras["do_early_stopping_"])
        whole_number("the seed", extras["_seed"], 0)
        self._seed = int(extras["_seed"])

    def _scores(self, X: Any, offset: Any) -> Array:
        if self._known and X is self._known[0]:
            return self._known[1].copy()
        return self._plain_model()._scores(self._checked(X), offset, self.n_jobs)

    def _staged_scores(self, X: Any, offset: Any) -> Iterator[Array]:
        return self._plain_model()._staged_scores(self._checked(X), offset, self.n_jobs)

    @property
    def n_iter_(self) -> int:
        return self._plain_model().n_rounds

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of all the gains."""
        return self._plain_model().feature_importances

    def predict(self, X: Any, *, offset: Any = None) -> Array:
        """The likeliest class, or the fitted target."""
        return self._plain_model()._as_predictions(self._scores(X, offset))

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches, with a column per tree."""
        return self._plain_model().apply(self._checked(X), n_jobs=self.n_jobs)

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[Array]:
        """The same after each round."""
        return map(self._plain_model()._as_predictions, self._staged_scores(X, offset))


class ExactGradientBoostingClassifier(ClassifierMixin, BaseBoosting):
    """Gradient boosting that tries every threshold.

    The parameters mean what they do in scikit-learn's `HistGradientBoostingClassifier`, but for
    these. `categorical_features` is that of `fastsplit.best_split`.

    Parameters
    ----------
    loss : "log_loss" or function
        `loss(codes, raw)` returns the gradients and hessians, and perhaps then each row's loss.
    max_bins : int, optional
        Cut each numeric column only between so many quantiles, from 2 to 255.
    subsample : float
        The chance that a row takes part in a round.
    n_jobs : int, optional
        None uses the cores that the process may use.
    """

    __module__ = "fastsplit.estimators"

    _classifies = True

    def __init__(
        self,
        loss: Any = "log_loss",
        *,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        subsample: float = 1.0,
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
        class_weight: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict_proba(self, X: Any, *, offset: Any = None) -> Array:
        """The class shares, in the order of `classes_`."""
        return self._plain_model()._as_shares(self._scores(X, offset))

    def staged_predict_proba(self, X: Any, *, offset: Any = None) -> Iterator[Array]:
        """The same after each round."""
        return map(self._plain_model()._as_shares, self._staged_scores(X, offset))

    def decision_function(self, X: Any, *, offset: Any = None) -> Array:
        """The raw scores: the second class's log odds, or with more classes, one for each."""
        return self._plain_model()._as_raw(self._scores(X, offset))

    def staged_decision_function(self, X: Any, *, offset: Any = None) -> Iterator[Array]:
        """The same after each round."""
        return map(self._plain_model()._as_raw, self._staged_scores(X, offset))


class ExactGradientBoostingRegressor(RegressorMixin, BaseBoosting):
    """Gradient boosting that tries every threshold, for one numeric target.

    The parameters are those of `ExactGradientBoostingClassifier`, but for these.

    Parameters
    ----------
    loss : str or function
        "squared_error", "absolute_error", "quantile", "huber", "poisson", "gamma", "tweedie", or
        `loss(y, raw)`, whose raw scores are then what `predict` gives.
    quantile : float, optional
        The level that the quantile loss aims at.
    huber_delta : float, optional
        The error at which Huber's loss turns linear. By default it follows the spread of `y`.
    tweedie_power : float
        From 1, which is Poisson's loss, to 2, which is the gamma loss.
    """

    __module__ = "fastsplit.estimators"

    _classifies = False

    def __init__(
        self,
        loss: Any = "squared_error",
        *,
        quantile: float | None = None,
        huber_delta: float | None = None,
        tweedie_power: float = 1.5,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        subsample: float = 1.0,
        max_bins: int | None = None,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())
