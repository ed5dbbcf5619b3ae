"""The caller's targets, weights and leaf limits, as an objective for the core."""

from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._arguments import Array, amount, as_array, as_numbers, is_missing, whole_number
from fastsplit._criteria import Criterion

_MISSING = "y has missing values; drop those rows first"


def _check_length(name: str, array: Array, n_rows: int) -> None:
    if array.ndim == 0 or len(array) != n_rows:
        raise ValueError(f"{name} must have one entry per row of X ({n_rows}); got shape {array.shape}")


def _refuse_fractions(labels: Array) -> None:
    if np.isnan(labels).any():
        raise ValueError(_MISSING)
    if np.isinf(labels).any():
        raise ValueError("y has infinite values")
    if (labels != np.trunc(labels)).any():
        raise ValueError(
            "y has fractional values, which cannot be classes; "
            "for regression use criterion='squared_error'"
        )


def _encode_objects(y: Array) -> tuple[Array, Array]:
    items = y.tolist()
    try:
        distinct = set(items)
        if any(map(is_missing, distinct)):
            raise ValueError(_MISSING)
        ordered = sorted(distinct)
    except TypeError as error:
        raise TypeError(f"y must hold labels of one kind, such as strings: {error}") from None
    _refuse_fractions(np.array([x for x in ordered if isinstance(x, float | np.floating)]))
    code_of = {label: code for code, label in enumerate(ordered)}
    codes = np.fromiter(map(code_of.__getitem__, items), np.int32, len(items))
    return np.fromiter(ordered, object, len(ordered)), codes


def encode_labels(y: Array) -> tuple[Array, Array]:
    """The distinct labels in order, and each row's index among them."""
    kind = y.dtype.kind
    if kind in "OT":
        return _encode_objects(y.astype(object, copy=False))
    if kind in "cV":
        raise TypeError(f"y must hold labels; got {'complex numbers' if kind == 'c' else y.dtype}")
    if kind in "mM" and np.isnat(y).any():
        raise ValueError(_MISSING)
    # A sample nearly always has every label, and spares sorting them all.
    classes = np.unique(y[:: len(y) // 1024 + 1])
    codes = np.searchsorted(classes, y)
    unseen = classes.take(codes, mode="clip") != y
    if unseen.any():
        classes = np.union1d(classes, y[unseen])
        codes = np.searchsorted(classes, y)
    if kind == "f":
        _refuse_fractions(classes)
    return classes, codes


class Targets:
    """Checked targets and weights. Integer labels reach the core as they are, unless it asks for
    codes; then `classes` holds what the codes stand for."""

    __slots__ = ("classes", "criterion", "label_type", "limits", "values", "weights")

    def __init__(
        self,
        y: Any,
        criterion: Criterion,
        n_rows: int,
        sample_weight: Any,
        min_samples_leaf: int,
        min_weight_leaf: float,
    ) -> None:
        if y is None:
            raise TypeError("y must hold the targets; got None")
        self.criterion = criterion
        self.limits = (
            whole_number("min_samples_leaf", min_samples_leaf, 1),
            amount("min_weight_leaf", min_weight_leaf),
        )
        self.classes: Array | None = None
        values = as_array("y", y) if criterion.classifies else as_numbers("y", y)
        _check_length("y", values, n_rows)
        if values.ndim > 2 or values.size == 0:
            raise ValueError(f"y must be 1-D, or 2-D with a column per target; got shape {values.shape}")
        self.values = values
        self.label_type = values.dtype
        if criterion.classifies:
            self._read_labels()
        self.weights = None if sample_weight is None else _read_weights(sample_weight, n_rows)

    def _read_labels(self) -> None:
        if self.values.ndim == 2:
            if self.values.shape[1] > 1:
                raise ValueError(f"y must be one column of labels; got shape {self.values.shape}")
            self.values = self.values[:, 0]
        kind = self.label_type.kind
        if kind == "f":
            with np.errstate(invalid="ignore"):
                integers = self.values.astype(np.int32)
            if (integers == self.values).all():
                self.values = integers
                return
        if kind not in "biu":
            self.encode()

    def encode(self) -> None:
        """Replace the labels by codes."""
        self.classes, self.values = encode_labels(self.values.astype(self.label_type, copy=False))

    def objective(self) -> _core.Objective:
        n_classes = 0 if self.classes is None else len(self.classes)
        return _core.Objective(
            self.criterion.code, self.values, n_classes, self.weights, *self.limits
        )

    def labels_of(self, codes: list[int]) -> Array:
        """The caller's labels for those that the core reports."""
        labels = np.array(codes, self.label_type) if self.classes is None else self.classes[codes]
        labels.setflags(write=False)
        return labels

    def bad_value_error(self) -> ValueError:
        """Names what the core found wrong with numeric targets."""
        return ValueError(_MISSING if np.isnan(self.values).any() else "y has infinite values")


def _read_weights(sample_weight: Any, n_rows: int) -> Array:
    weights = as_numbers("sample_weight", sample_weight)
    _check_length("sample_weight", weights, n_rows)
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must be 1-D; got shape {weights.shape}")
    return weights
