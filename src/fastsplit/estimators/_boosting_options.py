"""A boosting estimator's parameters, checked."""

import math
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names

from fastsplit._base.arguments import Array, amount, flag, is_integer, whole_number
from fastsplit._base.threads import check_n_jobs
from fastsplit._boost.losses import FunctionLoss, Huber, Logistic, Loss, Quantile, Softmax, Tweedie
from fastsplit._core import LossKind
from fastsplit._data.schema import Schema, column_indices
from fastsplit._data.targets import Targets
from fastsplit._tree.rules import UNLIMITED, GrowthRules, read_directions

MOST_BINS = 255
REGRESSION_LOSSES = (
    "squared_error",
    "absolute_error",
    "quantile",
    "huber",
    "poisson",
    "gamma",
    "tweedie",
)


def _between(name: str, value: Any, low: float, high: float, takes_low: bool = False) -> float:
    number = amount(name, value)
    if not (low < number <= high or (takes_low and number == low)):
        raise ValueError(
            f"{name} must be in {'[' if takes_low else '('}{low}, {high}]; got {value}"
        )
    return number


def check_options(model: Any) -> None:
    """Those that do not depend on the data."""
    check_n_jobs(model.n_jobs)
    _between("learning_rate", model.learning_rate, 0, math.inf)
    for name in "subsample", "max_features":
        _between(name, getattr(model, name), 0, 1)
    for name in "l2_regularization", "tol":
        amount(name, getattr(model, name))
    for name in "max_iter", "min_samples_leaf", "n_iter_no_change":
        whole_number(name, getattr(model, name), 1)
    for name, least in ("max_depth", 1), ("max_leaf_nodes", 2), ("max_bins", 2):
        if getattr(model, name) is not None:
            whole_number(name, getattr(model, name), least)
    if is_integer(model.max_features):
        raise TypeError(f"max_features must be a share, such as 1.0; got {model.max_features}")
    if (model.max_bins or 0) > MOST_BINS:
        raise ValueError(f"max_bins must be at most {MOST_BINS}, or None; got {model.max_bins}")
    flag("warm_start", model.warm_start)
    if not isinstance(model.early_stopping, str) or model.early_stopping != "auto":
        flag("early_stopping", model.early_stopping)
    if not isinstance(model.verbose, bool | np.bool_):
        whole_number("verbose", model.verbose, 0)
    if isinstance(model.scoring, str) and model.scoring not in ("loss", *get_scorer_names()):
        raise ValueError(f"scoring must be 'loss' or a scorer's name; got {model.scoring!r}")
    if not (model.scoring is None or isinstance(model.scoring, str) or callable(model.scoring)):
        raise TypeError(f"scoring must be a name, a function or None; got {model.scoring!r}")
    for name in "quantile", "huber_delta", "tweedie_power":
        if getattr(model, name, None) is not None:
            amount(name, getattr(model, name))
    size = model.validation_fraction
    if (
        size is not None
        and not is_integer(size)
        and not 0 < amount("validation_fraction", size) < 1
    ):
        raise ValueError(
            f"validation_fraction must be a count, a share in (0, 1) or None; got {size}"
        )


def class_loss(given: Any, n_classes: int) -> Loss:
    usual = Softmax() if n_classes > 2 else Logistic()
    if callable(given):
        return FunctionLoss(given, usual)
    if not isinstance(given, str) or given != "log_loss":
        raise ValueError(f"loss must be 'log_loss' or a function; got {given!r}")
    return usual


def regression_loss(model: Any) -> Loss:
    match model.loss:
        case function if callable(function):
            return FunctionLoss(function, Loss())
        case "squared_error":
            return Loss()
        case "absolute_error":
            return Quantile(LossKind.ABSOLUTE, 0.5)
        case "quantile":
            return Quantile(parameter=_between("quantile", model.quantile, 0, 1, True))
        case "huber" if model.huber_delta is None:
            return Huber()
        case "huber":
            return Huber(parameter=_between("huber_delta", model.huber_delta, 0, math.inf))
        case "poisson":
            return Tweedie(parameter=1.0)
        case "gamma":
            return Tweedie(parameter=2.0)
        case "tweedie":
            return Tweedie(parameter=_between("tweedie_power", model.tweedie_power, 1, 2, True))
    raise ValueError(f"loss must be one of {REGRESSION_LOSSES} or a function; got {model.loss!r}")


def check_domain(name: str, y: Array, loss: Loss, loss_name: Any) -> None:
    if not np.isfinite(y).all():
        raise ValueError(f"{name} has missing or infinite values; drop those rows first")
    if loss.link == "log" and loss.parameter == 2 and y.min() <= 0:
        raise ValueError(f"{name} must be positive under loss={loss_name!r}")
    if loss.link == "log" and y.min() < 0:
        raise ValueError(f"{name} must not be negative under loss={loss_name!r}")


def _read_interactions(given: Any, schema: Schema) -> dict[str, Any]:
    """The features that no group lists make one more."""
    counts = {"no_interactions": 1, "pairwise": 2}
    if given is None or (isinstance(given, str) and given in counts):
        return {"max_branch_features": counts.get(given or "", 0)}
    if not isinstance(given, list | tuple):
        raise ValueError(
            f"interaction_cst must be a list of groups or one of {list(counts)}; got {given!r}"
        )
    groups = np.zeros((len(given) + 1, schema.n_features), bool)
    for group, members in zip(groups, given, strict=False):
        group[
            column_indices(
                "each group of interaction_cst", members, schema.n_features, schema.names
            )
        ] = True
    groups[-1] = ~groups.any(axis=0)
    return {"groups": groups}


def growth_rules(model: Any, schema: Schema, targets: Targets) -> GrowthRules:
    n = schema.n_features
    return GrowthRules(
        min(model.max_depth or UNLIMITED, UNLIMITED),
        2,
        min(model.max_leaf_nodes or 0, UNLIMITED),
        math.ceil(model.max_features * n) % n,
        monotone=read_directions("monotonic_cst", model.monotonic_cst, schema, targets),
        **_read_interactions(model.interaction_cst, schema),
    )
