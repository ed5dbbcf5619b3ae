"""scikit-learn's conventions for X, y and weights, on top of our own reading of them.

Its validators would cast X and take longer than a small tree, so they see only odd input.
"""

import math
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state, column_or_1d, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from fastsplit._base.arguments import Array, amount, as_array, as_numbers, is_integer, whole_number
from fastsplit._data.classes import each_target
from fastsplit._data.columns import is_core_type
from fastsplit._data.labels import is_text_series
from fastsplit._data.reader import Source, read
from fastsplit._data.targets import Targets


def read_table(X: Any, estimator: Any) -> Source:
    """X must have two dimensions, and not be empty."""
    if getattr(getattr(X, "dtype", None), "kind", "") == "c":
        raise ValueError("Complex data not supported in X")
    source = read(X)
    if source.is_vector or not source.n_rows or not source.n_columns:
        shape = (source.n_rows,) if source.is_vector else (source.n_rows, source.n_columns)
        check_array(np.broadcast_to(0.0, shape), estimator=estimator, input_name="X")
    return source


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


def _class_factors(given: Any, labels: Array, codes: Array, balance_by: Array | None) -> Array:
    """scikit-learn sees each class once, with its total, since it is slow on many rows."""
    if isinstance(given, dict):
        given = {label: amount("class_weight", weight) for label, weight in given.items()}
        factors: Array = compute_class_weight(given, classes=labels, y=labels)
    elif isinstance(given, str) and given == "balanced":
        factors = np.bincount(codes, balance_by, len(labels)).astype(float)
        present = np.flatnonzero(factors)
        factors[present] = compute_class_weight(
            given, classes=present, y=present, sample_weight=factors[present]
        )
    else:
        raise ValueError(f"class_weight must be a dict, 'balanced' or None; got {given!r}")
    return factors.take(codes)


def weigh_classes(class_weight: Any, targets: Targets, balance_by: Array | None = None) -> Targets:
    """Multiplies each row's weight by its class's. "balanced" evens out rows, or `balance_by`."""
    assert targets.classes is not None
    classes, weights, start = each_target(targets.classes), targets.weights, 0
    is_shared = isinstance(class_weight, str) or not isinstance(targets.classes, list)
    each = [class_weight] * len(classes) if is_shared else class_weight
    if not isinstance(each, list) or len(each) != len(classes):
        raise ValueError(
            f"class_weight must be a list with a dict for each of {len(classes)} targets"
        )
    for given, labels, codes in zip(each, classes, np.atleast_2d(targets.values.T), strict=True):
        factors = _class_factors(given, labels, codes - start, balance_by)
        weights, start = factors if weights is None else factors * weights, start + len(labels)
    return targets._replace(weights=weights)


def limit_leaf_weight(targets: Targets, share: float) -> Targets:
    if not share:
        return targets
    total = len(targets.values) if targets.weights is None else targets.weights.sum(dtype=float)
    return targets._replace(min_weight_leaf=share * total if 0 < total < np.inf else 0.0)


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
