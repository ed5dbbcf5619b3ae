"""The caller's targets, weights and leaf limits, as an objective for the core."""

from typing import Any, NamedTuple

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array, amount, as_array, as_numbers, frozen, whole_number
from fastsplit._base.limits import MAX_TARGETS, check_count
from fastsplit._data.classes import Classes, count_classes, shares_by_target
from fastsplit._data.columns import is_core_type
from fastsplit._data.criteria import CUSTOM, NEWTON, Criterion, CriterionLike, find_criterion
from fastsplit._data.labels import (
    MISSING_TARGETS,
    check_start,
    encode_labels,
    encode_series,
    encode_several,
    is_text_series,
)
from fastsplit._data.schema import Schema
from fastsplit._data.sparse import read_sparse
from fastsplit._data.table import Table


class Targets(NamedTuple):
    """Checked targets and weights. Class labels are codes of `classes`, or without those, integers
    that stand for themselves in `label_type`. With `rows`, no other rows have been read."""

    criterion: Criterion
    values: Array
    classes: Classes | None
    label_type: np.dtype[Any]
    weights: Array | None
    min_rows_leaf: int
    min_weight_leaf: float
    rows: Array | None
    sparse: _core.Table | None = None  # if `values` is a SciPy matrix

    def objective(self) -> _core.Objective:
        n_classes = 0 if self.classes is None else count_classes(self.classes)
        limits = self.min_rows_leaf, self.min_weight_leaf
        values = self.values if self.sparse is None else self.sparse
        return _core.Objective(self.criterion, values, n_classes, self.weights, *limits)

    def labels_of(self, codes: list[int]) -> Classes:
        """The caller's labels for those that the core reports."""
        if isinstance(self.classes, list):
            present = np.isin(np.arange(count_classes(self.classes)), codes)
            return list(
                map(np.extract, shares_by_target(self.classes, present), self.classes, strict=True)
            )
        if self.classes is None:
            return frozen(np.array(codes).astype(self.label_type))
        return frozen(self.classes[codes])

    def check_table(self, schema: Schema) -> None:
        if not self.criterion.takes_categories and (categorical := schema.categorical()):
            raise ValueError(
                f"criterion {self.criterion.name!r} cannot split {schema.name(categorical[0])}, "
                "which is categorical"
            )

    def check_values(self, table: Table) -> None:
        """Has the core check the targets and weights now, and not only when it searches."""
        try:
            _core.Node(table.cells, self.objective(), 1, self.rows)
        except _core.BadTarget:
            raise self.bad_value_error() from None

    def bad_value_error(self) -> ValueError:
        """Names what the core found wrong with numeric targets."""
        values = np.asarray(self.values.data) if self.sparse else _chosen(self.values, self.rows)
        if np.isnan(values).any():
            return ValueError(MISSING_TARGETS)
        if self.criterion.name == "poisson" and (values < 0).any():
            return ValueError("y has negative values, which the Poisson criterion cannot fit")
        if self.criterion.code == NEWTON.code and (values[:, 1] < 0).any():
            return ValueError("y has negative hessians in its second column")
        return ValueError("y has infinite values, or overflows when it is weighted")

    @property
    def has_one_value(self) -> bool:
        """Whether a node's value is a number rather than an array."""
        return not self.criterion.classifies and (self.criterion.n_values or self.values.ndim) == 1


def _read_rows(name: str, data: Any, n_rows: int) -> Array:
    array = as_array(name, data)
    if array.ndim == 0 or len(array) != n_rows:
        raise ValueError(
            f"{name} must have one entry per row of X ({n_rows}); got shape {array.shape}"
        )
    return array


def _chosen(array: Array, rows: Array | None) -> Array:
    if rows is None:
        return array
    _core.check_rows(rows, len(array))
    return np.asarray(array[rows])


def _spread(chosen: Array, rows: Array | None, n_rows: int) -> Array:
    """Puts values for the chosen rows in place. Memory that is never touched costs nothing."""
    if rows is None:
        return chosen
    array = np.empty((n_rows, *chosen.shape[1:]), chosen.dtype)
    array[rows] = chosen
    return array


def _read_numbers(name: str, array: Array, rows: Array | None) -> Array:
    if is_core_type(array.dtype):
        return array
    return _spread(as_numbers(name, _chosen(array, rows)), rows, len(array))


def _read_labels(y: Array, rows: Array | None, as_codes: bool) -> tuple[Classes | None, Array]:
    classes: Classes
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if y.ndim == 1 and y.dtype.kind in "biu" and not as_codes:
        if rows is None:
            check_start(y)
        return None, y
    chosen = _chosen(y, rows)
    if y.ndim == 1 and y.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            integers = chosen.astype(np.int32)
        if (integers == chosen).all():
            if not as_codes:
                check_start(integers)
                return None, _spread(integers, rows, len(y))
            chosen = integers
    if y.ndim == 2:
        classes, codes = encode_several(chosen)
    else:
        labels, codes = encode_labels(chosen)
        classes = labels.astype(y.dtype, copy=False)
    narrow = np.uint8 if count_classes(classes) <= 256 else np.int32
    return classes, _spread(codes.astype(narrow), rows, len(y))


def _read_scored_labels(
    y: Array, rows: Array | None, n_classes: int
) -> tuple[Classes | None, Array]:
    """A custom score needs all its classes. Integers below their number stand for themselves."""
    y = y.reshape(-1)
    if y.dtype.kind in "iu" and 0 <= (chosen := _chosen(y, rows)).min() <= chosen.max() < n_classes:
        return np.arange(n_classes), y
    return _read_labels(y, rows, as_codes=True)


def _read_weights(sample_weight: Any, n_rows: int, rows: Array | None) -> Array | None:
    if sample_weight is None:
        return None
    weights = _read_numbers(
        "sample_weight", _read_rows("sample_weight", sample_weight, n_rows), rows
    )
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must be 1-D; got shape {weights.shape}")
    return weights


def read_targets(
    y: Any,
    criterion: CriterionLike,
    n_rows: int,
    sample_weight: Any = None,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    rows: Array | None = None,
    as_codes: bool = False,
) -> Targets:
    """With `as_codes`, even integer labels become codes, as a tree needs."""
    if y is None:
        raise TypeError("y must hold the targets; got None")
    found, classes = find_criterion(criterion), None
    limits = (
        whole_number("min_samples_leaf", min_samples_leaf, 1),
        amount("min_weight_leaf", min_weight_leaf),
    )
    if found.code == CUSTOM.code and hasattr(y, "tocsr"):
        if y.shape != (n_rows, found.n_targets):
            raise ValueError(f"y must have shape {n_rows, found.n_targets}; got {y.shape}")
        cells, weights = read_sparse(y, "y")[0], _read_weights(sample_weight, n_rows, rows)
        return Targets(found, y.tocsr(), None, y.dtype, weights, *limits, rows, cells)
    is_scored = found.classifies and found.source is not None
    if found.classifies and rows is None and type(y) is not np.ndarray and is_text_series(y):
        classes, y = encode_series(y)
    values = given = _read_rows("y", y, n_rows)
    if values.ndim > 2 or values.size == 0:
        raise ValueError(
            f"y must be 1-D, or 2-D with a column per target; got shape {values.shape}"
        )
    if values.ndim == 2:
        check_count("y", values.shape[1], "columns", MAX_TARGETS)
    if (wanted := found.n_targets) and values.size != wanted * n_rows:
        count = "be one column" if wanted == 1 else f"have {wanted} columns"
        raise ValueError(f"y must {count} for the {found.name} criterion; got shape {values.shape}")
    if not found.classifies:
        values = _read_numbers("y", values, rows)
    elif classes is None and is_scored:
        classes, values = _read_scored_labels(values, rows, found.source.n_statistics)  # type: ignore[assignment]
    elif classes is None:
        classes, values = _read_labels(values, rows, as_codes)  # type: ignore[assignment]
    elif len(classes) <= 256:
        values = values.astype(np.uint8)
    if is_scored and (n := count_classes(classes)) != found.source.n_statistics:  # type: ignore[arg-type]
        raise ValueError(
            f"y has {n} classes, but the criterion has n_statistics={found.source.n_statistics}"
        )
    weights = _read_weights(sample_weight, n_rows, rows)
    return Targets(found, values, classes, given.dtype, weights, *limits, rows)
