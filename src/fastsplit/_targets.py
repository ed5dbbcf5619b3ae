"""The caller's targets, weights and leaf limits, as an objective for the core."""

from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._arguments import Array, amount, as_array, as_numbers, whole_number
from fastsplit._classes import Classes, count_classes, shares_by_target
from fastsplit._columns import Kind, factorize, is_core_type
from fastsplit._criteria import NEWTON, CriterionLike, find_criterion
from fastsplit._limits import MAX_CLASSES, MAX_ROWS, MAX_TARGETS, check_classes, check_count
from fastsplit._source import Source, is_frame
from fastsplit._table import Schema, Table

_MISSING = "y has missing values; drop those rows first"
# The start of a longer y is encoded first, so that identifiers are refused before all are sorted.
LONG_LABELS = 10 * MAX_CLASSES


def _read_rows(name: str, data: Any, n_rows: int) -> Array:
    array = as_array(name, data)
    if array.ndim == 0 or len(array) != n_rows:
        raise ValueError(
            f"{name} must have one entry per row of X ({n_rows}); got shape {array.shape}"
        )
    return array


def _refuse_fractions(labels: Array) -> None:
    if np.isinf(labels).any():
        raise ValueError("y has infinite values")
    if (labels != np.trunc(labels)).any():
        raise ValueError(
            "y has fractional values, which cannot be classes; "
            "for regression use criterion='squared_error'"
        )


def encode_labels(y: Array) -> tuple[Array, Array]:
    """The distinct labels in order, and each row's index among them."""
    kind = y.dtype.kind
    if kind in "cV":
        raise TypeError(f"y must hold labels; got {'complex numbers' if kind == 'c' else y.dtype}")
    if len(y) > LONG_LABELS:
        encode_labels(y[: MAX_CLASSES + 1])
    try:
        classes, codes = factorize(y)
    except TypeError as error:
        raise TypeError(f"y must hold labels of one kind, such as strings: {error}") from None
    if kind not in "biu" and codes.min() < 0:
        raise ValueError(_MISSING)
    if kind in "fO":
        _refuse_fractions(
            np.array([x for x in classes if isinstance(x, float | np.floating)])
            if kind == "O"
            else classes
        )
    check_classes(len(classes))
    return classes, codes


def is_text_series(y: Any) -> bool:
    return (
        type(y) is not np.ndarray
        and str(getattr(y, "dtype", "")).lower().startswith("str")
        and is_frame(y)
    )


def _encode_series(y: Any) -> tuple[Array, Array]:
    """Its own library finds the labels several times sooner than Python objects would allow."""
    if len(y) > LONG_LABELS:
        _encode_series(y[: MAX_CLASSES + 1])
    column = Source(y, "y").column(0)
    if (column.values < 0).any():
        raise ValueError(_MISSING)
    check_classes(len(column.levels))
    return column.levels, column.values


class Targets:
    """Checked targets and weights. Integer labels reach the core as they are, unless it asks for
    codes; then `classes` holds what the codes stand for. With `rows`, no others are read."""

    __slots__ = ("classes", "criterion", "label_type", "limits", "rows", "values", "weights")

    def __init__(
        self,
        y: Any,
        criterion: CriterionLike,
        n_rows: int,
        sample_weight: Any,
        min_samples_leaf: int,
        min_weight_leaf: float,
        rows: Array | None = None,
    ) -> None:
        if y is None:
            raise TypeError("y must hold the targets; got None")
        self.criterion = find_criterion(criterion)
        self.limits = (
            whole_number("min_samples_leaf", min_samples_leaf, 1),
            amount("min_weight_leaf", min_weight_leaf),
        )
        self.rows = rows
        self.classes: Classes | None = None
        if self.criterion.classifies and rows is None and is_text_series(y):
            self.classes, y = _encode_series(y)
        self.values = values = _read_rows("y", y, n_rows)
        if values.ndim > 2 or values.size == 0:
            raise ValueError(
                f"y must be 1-D, or 2-D with a column per target; got shape {values.shape}"
            )
        if values.ndim == 2:
            check_count("y", values.shape[1], "columns", MAX_TARGETS)
        if (wanted := self.criterion.n_targets) and values.size != wanted * n_rows:
            raise ValueError(
                f"y must have {wanted} columns for the {self.criterion.name} criterion; "
                f"got shape {values.shape}"
            )
        self.label_type = values.dtype
        if self.criterion.classifies:
            self._read_labels()
        else:
            self.values = self._numbers("y", values)
        self.weights = None
        if sample_weight is not None:
            self.weights = self._numbers(
                "sample_weight", _read_rows("sample_weight", sample_weight, n_rows)
            )
            if self.weights.ndim != 1:
                raise ValueError(f"sample_weight must be 1-D; got shape {self.weights.shape}")

    def _chosen(self, array: Array) -> Array:
        if self.rows is None:
            return array
        _core.check_rows(self.rows, len(array))
        chosen: Array = array[self.rows]
        return chosen

    def _spread(self, chosen: Array, n_rows: int) -> Array:
        """Puts values for the chosen rows in place. Memory that is never touched costs nothing."""
        if self.rows is None:
            return chosen
        array = np.empty((n_rows, *chosen.shape[1:]), chosen.dtype)
        array[self.rows] = chosen
        return array

    def _numbers(self, name: str, array: Array) -> Array:
        if is_core_type(array.dtype):
            return array
        return self._spread(as_numbers(name, self._chosen(array)), len(array))

    def _read_labels(self) -> None:
        if self.values.ndim == 2:
            if self.values.shape[1] > 1:
                self._encode_several()
                return
            self.values = self.values[:, 0]
        kind = self.label_type.kind
        if kind == "f":
            chosen = self._chosen(self.values)
            with np.errstate(invalid="ignore"):
                integers = chosen.astype(np.int32)
            if (integers == chosen).all():
                self.values = self._spread(integers, len(self.values))
                return
        if kind not in "biu":
            self.encode()

    def _encode_several(self) -> None:
        if self.criterion.name == "misclassification":
            raise ValueError(
                f"y must be one column under misclassification; got {self.values.shape}"
            )
        chosen = self._chosen(self.values)
        check_count("y", chosen.size, "labels", MAX_ROWS)  # the core gives each a row
        classes, codes = zip(*map(encode_labels, chosen.T), strict=True)
        check_classes(sum(map(len, classes)))
        starts = np.cumsum([0, *map(len, classes[:-1])])
        self.classes = list(classes)
        self.values = self._spread(
            (np.column_stack(codes) + starts).astype(np.int32), len(self.values)
        )

    def encode(self) -> Classes:
        """Replace the labels by codes, if they are not codes yet, and return the classes."""
        if self.classes is None:
            classes, codes = encode_labels(self._chosen(self.values))
            self.classes = classes.astype(self.label_type, copy=False)
            narrow = np.uint8 if len(classes) <= 256 else np.int32
            self.values = self._spread(codes.astype(narrow), len(self.values))
        return self.classes

    def objective(self) -> _core.Objective:
        n_classes = 0 if self.classes is None else count_classes(self.classes)
        return _core.Objective(self.criterion, self.values, n_classes, self.weights, *self.limits)

    def labels_of(self, codes: list[int]) -> Classes:
        """The caller's labels for those that the core reports."""
        if isinstance(self.classes, list):
            present = np.isin(np.arange(count_classes(self.classes)), codes)
            return list(
                map(np.extract, shares_by_target(self.classes, present), self.classes, strict=True)
            )
        labels = np.array(codes, self.label_type) if self.classes is None else self.classes[codes]
        labels.setflags(write=False)
        return labels

    def check_table(self, schema: Schema) -> None:
        if self.criterion.name != "absolute_error":
            return
        for index, feature in schema.features.items():
            if feature.kind is Kind.CATEGORY:
                raise ValueError(
                    f"criterion 'absolute_error' cannot split {schema.name(index)}, "
                    "which is categorical"
                )

    def check_values(self, table: Table) -> None:
        """Has the core check the targets and weights now, and not only when it searches."""
        try:
            _core.Node(table.cells, self.objective(), 1)
        except _core.BadTarget:
            raise self.bad_value_error() from None

    def bad_value_error(self) -> ValueError:
        """Names what the core found wrong with numeric targets."""
        values = self._chosen(self.values)
        if np.isnan(values).any():
            return ValueError(_MISSING)
        if self.criterion.name == "poisson" and (values < 0).any():
            return ValueError("y has negative values, which the Poisson criterion cannot fit")
        if self.criterion.code == NEWTON.code and (values[:, 1] < 0).any():
            return ValueError("y has negative hessians in its second column")
        return ValueError("y has infinite values, or overflows when it is weighted")

    @property
    def has_one_value(self) -> bool:
        """Whether a node's value is a number rather than an array."""
        return not self.criterion.classifies and (
            self.values.ndim == 1 or self.criterion.code == NEWTON.code
        )
