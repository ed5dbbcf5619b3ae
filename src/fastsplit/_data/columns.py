"""A column as one of a few kinds, and the ways from one kind to another."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from fastsplit._base.arguments import Array, is_missing

CORE_TYPES = "?bBhHiIlLqQefd"  # as NumPy's characters
FEW_LEVELS = 13  # every subset of this many can be tried, and chance favours none by much
# Past this many unused categories, finding the used ones costs less than reading them all.
MANY_LEVELS = 1000
FEW_ROWS = 8  # a library hands over this many cells, one by one, sooner than their column
FEW_CELLS = 200  # Python goes through this many sooner than NumPy can start a few passes


class Kind(StrEnum):
    NUMBER = "number"  # a type that the core reads
    TIME = "time"  # datetime64 or timedelta64
    CATEGORY = "category"  # codes of sorted levels
    ORDERED = "ordered"  # codes of levels in the user's order
    EXACT = "exact"  # codes of sorted numbers that no core type holds


class Column(NamedTuple):
    kind: Kind
    values: Array  # as codes, -1 is missing
    levels: Array = np.empty(0)
    time_zone: str | None = None  # if there is one, `values` are in UTC
    is_clock: bool = False  # its durations are times of day
    is_declared: bool = True  # the user said that its values are categories


# Reads the column at an index, and names it in errors by a label. The flag says that it will only
# be matched to a fitted column, so that the order of its levels, and those unused, do not matter.
type ColumnReader = Callable[[int, str, bool], Column]
# Gives the Python object at a row and a column, or `...` if only its column can be read.
type CellReader = Callable[[int, int], Any]


def object_array(items: Any) -> Array:
    return np.fromiter(items, object, len(items))


def _factorize_objects(values: Array, key: Any) -> tuple[Array, Array]:
    items = values.tolist()
    code_of = dict.fromkeys(items, -1)
    ordered = sorted((item for item in code_of if not is_missing(item)), key=key)
    code_of.update((item, code) for code, item in enumerate(ordered))
    return object_array(ordered), np.fromiter(map(code_of.__getitem__, items), np.int32, len(items))


def factorize(values: Array, key: Any = None) -> tuple[Array, Array]:
    """The distinct values in order, and each cell's index among them, or -1 if it is missing.
    `key` is for sorting objects."""
    kind = values.dtype.kind
    if kind in "OT":
        return _factorize_objects(values.astype(object, copy=False), key)
    if kind in "biu" and len(values) <= FEW_CELLS:
        levels = np.array(sorted(set(values.tolist())), values.dtype)
        return levels, levels.searchsorted(values)
    if kind in "biu":
        low, high = int(values.min()), int(values.max())
        if high - low <= len(values) and abs(low) < 2**62:
            if high - low < 32:
                offsets = (values.astype(np.uint8) - np.uint8(low % 256)).view(np.int8)
                as_bytes = offsets.tobytes()  # searching these stops at the first find
                present = np.array([offset in as_bytes for offset in range(high - low + 1)])
            else:
                offsets = np.subtract(values, low, dtype=np.intp, casting="unsafe")
                present = np.bincount(offsets) > 0
            levels = (np.flatnonzero(present) + low).astype(values.dtype)
            return levels, offsets if len(levels) > high - low else (present.cumsum() - 1)[offsets]
    # A sample often has every value, and spares sorting them all.
    levels = np.unique(values[:: len(values) // 1024 + 1])
    codes = np.searchsorted(levels, values)
    missing = values != values
    unseen = (levels.take(codes, mode="clip") != values) & ~missing
    if unseen.any():
        levels = np.union1d(levels, values[unseen])
        codes = np.searchsorted(levels, values)
    codes[missing] = -1
    return levels[levels == levels], codes


def recode(codes: Array, new_codes: Array) -> Array:
    """`new_codes[codes]`, with -1 staying -1."""
    if np.array_equal(new_codes, np.arange(len(new_codes))):
        return codes
    return np.append(new_codes, [-1]).astype(np.int32).take(codes)


def sort_levels(values: Array) -> tuple[Array, Array]:
    """As `factorize`. Levels that cannot be compared go by their type and then their text."""
    try:
        return factorize(values)
    except TypeError:
        return factorize(values, lambda level: (type(level).__name__, str(level)))


def as_category(column: Column) -> Column:
    """The column as codes of its sorted values."""
    if column.kind is Kind.ORDERED:
        levels, codes = sort_levels(column.levels)
        column = column._replace(values=recode(column.values, codes), levels=levels)
    elif column.kind in (Kind.NUMBER, Kind.TIME):
        levels, codes = factorize(column.values)
        column = column._replace(values=codes, levels=levels)
    return column._replace(kind=Kind.CATEGORY)


def with_gaps(column: Column, missing: Array) -> Column:
    """Spreads a column of the present cells over all rows."""
    kind, present = column.kind, column.values
    if not missing.any():
        return column
    if kind is Kind.NUMBER and present.dtype.kind != "f":
        if len(present) and max(int(present.max()), -int(present.min())) >= 2**52:
            return with_gaps(as_category(column)._replace(kind=Kind.EXACT), missing)
        present = present.astype(np.float64)
    gap = {Kind.NUMBER: np.nan, Kind.TIME: "NaT"}.get(kind, -1)
    values = np.full(len(missing), gap, present.dtype)
    values[~missing] = present
    return column._replace(values=values)


def is_core_type(dtype: np.dtype[Any]) -> bool:
    return dtype.char in CORE_TYPES
