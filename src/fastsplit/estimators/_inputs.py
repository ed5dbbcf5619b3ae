"""scikit-learn's conventions for X, y and weights, on top of our own reading of them.

Its validators would cast X and take longer than a small tree, so they see only odd input.
"""

import math
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from fastsplit._arguments import Array, amount, as_array, as_numbers, is_integer, whole_number
from fastsplit._classes import Classes
from fastsplit._columns import is_core_type
from fastsplit._source import is_frame, is_sparse
from fastsplit._targets import Targets, is_text_series


def as_table(X: Any, estimator: Any) -> Any:
    """X as something with a 2-D shape that is not empty."""
    if not isinstance(X, np.ndarray) and not is_frame(X) and not is_sparse(X):
        X = as_array("X", X)
    shape = getattr(X, "shape", (1, 1))  # a lazy frame has none, and is refused later
    if len(shape) != 2 or 0 in shape or getattr(getattr(X, "dtype", None), "kind", "") == "c":
        check_array(
            X,
            dtype=None,
            accept_sparse=True,
            ensure_all_finite=False,
            estimator=estimator,
            input_name="X",
        )
    return X


def as_targets(y: Any, estimator: Any, classifies: bool, warn_of_column: bool) -> Any:
    """y as an array that is 1-D unless it has several columns."""
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None"
        )
    if is_text_series(y):
        return y
    y = as_array("y", y)
    if y.dtype.kind == "c":
        raise ValueError("Complex data not supported in y")
    if y.ndim == 2 and y.shape[1] == 1:
        y = column_or_1d(y, warn=True) if warn_of_column else y[:, 0]
    if classifies and y.dtype.kind == "f" and np.isfinite(y).all() and (y != np.trunc(y)).any():
        check_classification_targets(y)
    if classifies and y.dtype.kind == "O" and y.size and not isinstance(y.flat[0], str):
        plain = np.array(y.tolist())  # so that scikit-learn's metrics know the predictions
        y = plain if is_core_type(plain.dtype) and (plain == y).all() else y
    return y


def as_weights(sample_weight: Any, n_rows: int) -> Any:
    if sample_weight is None or np.ndim(
        sample_weight := as_numbers("sample_weight", sample_weight)
    ):
        return sample_weight
    return np.broadcast_to(sample_weight, n_rows)


def weigh_classes(
    class_weight: Any,
    classes: Classes,
    codes: Array,
    weights: Array | None,
    balance_by: Array | None = None,
) -> Array:
    """Each row's weight times its class's. "balanced" evens out rows, or else `balance_by`."""
    if isinstance(classes, list):
        each = [class_weight] * len(classes) if isinstance(class_weight, str) else class_weight
        if not isinstance(each, list) or len(each) != len(classes):
            raise ValueError(
                f"class_weight must be a list with a dict for each of {len(classes)} targets"
            )
        start = 0
        for own_weight, own, column in zip(each, classes, codes.T, strict=True):
            weights = weigh_classes(own_weight, own, column - start, weights, balance_by)
            start += len(own)
        return np.asarray(weights)
    if isinstance(class_weight, dict):
        labels = classes.tolist()
        unnamed = [label for label in labels if label not in class_weight]
        if unnamed and len(labels) - len(unnamed) < len(class_weight):
            raise ValueError(f"class_weight has labels that y lacks, but not {unnamed[:10]}")
        per_class = np.array(
            [amount("class_weight", class_weight.get(label, 1)) for label in labels]
        )
        factors: Array = per_class.take(codes)
    elif isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, balance_by, len(classes))
        factors = (
            totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
        ).take(codes)
    else:
        raise ValueError(f"class_weight must be a dict, 'balanced' or None; got {class_weight!r}")
    return factors if weights is None else factors * weights


def limit_leaf_weight(targets: Targets, share: float) -> None:
    if share:
        total = len(targets.values) if targets.weights is None else targets.weights.sum(dtype=float)
        targets.limits = targets.limits[0], share * total if 0 < total < np.inf else 0.0


def or_global(random_state: Any) -> Any:
    """None stands for NumPy's global generator."""
    return check_random_state(None) if random_state is None else random_state


def row_count(name: str, value: Any, least: int, n_rows: int) -> int:
    """A number of rows, given as such or as a share of them."""
    if is_integer(value) or not isinstance(value, float | np.floating):
        return whole_number(name, value, least)
    if not 0 < value <= 1 or (value == 1 and least == 1):
        raise ValueError(f"{name} must be an integer, or a share between 0 and 1; got {value}")
    return max(math.ceil(value * n_rows), least)
