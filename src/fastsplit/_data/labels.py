"""Class labels of any type, as codes."""

from typing import Any

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._base.limits import MAX_CLASSES, MAX_ROWS, check_classes, check_count
from fastsplit._data.columns import factorize
from fastsplit._data.reader import read

MISSING_TARGETS = "y has missing values; drop those rows first"
# The start of a longer y is encoded first, so that identifiers are refused before all are sorted.
LONG_LABELS = 10 * MAX_CLASSES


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
    check_start(y)
    try:
        classes, codes = factorize(y)
    except TypeError as error:
        raise TypeError(f"y must hold labels of one kind, such as strings: {error}") from None
    if kind not in "biu" and codes.min() < 0:
        raise ValueError(MISSING_TARGETS)
    if kind in "fO":
        _refuse_fractions(
            np.array([x for x in classes if isinstance(x, float | np.floating)])
            if kind == "O"
            else classes
        )
    check_classes(len(classes))
    return classes, codes


def check_start(y: Array) -> None:
    if len(y) > LONG_LABELS:
        encode_labels(y[: MAX_CLASSES + 1])


def encode_several(y: Array) -> tuple[list[Array], Array]:
    """Each column's labels, and codes that run on from one column's to the next's."""
    check_count("y", y.size, "labels", MAX_ROWS)  # the core gives each a row
    classes, codes = zip(*map(encode_labels, y.T), strict=True)
    check_classes(sum(map(len, classes)))
    return list(classes), np.column_stack(codes) + np.cumsum([0, *map(len, classes[:-1])])


def is_text_series(y: Any) -> bool:
    return (
        hasattr(y, "to_frame") and str(y.dtype).lower().startswith("str") and not hasattr(y, "dask")
    )


def encode_series(y: Any) -> tuple[Array, Array]:
    """Its own library finds the labels several times sooner than Python objects would allow."""
    if len(y) > LONG_LABELS:
        encode_series(y[: MAX_CLASSES + 1])
    column = read(y, "y").column(0)
    if (column.values < 0).any():
        raise ValueError(MISSING_TARGETS)
    check_classes(len(column.levels))
    return column.levels, column.values
