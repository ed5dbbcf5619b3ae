"""One column of any NumPy type, brought to one of a few kinds."""

import datetime
import numbers
from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from fastsplit._arguments import Array, is_missing

CORE_TYPES = "?bBhHiIlLqQefd"  # as NumPy's characters
FEW_LEVELS = 13  # every subset of this many can be tried, and chance favours none by much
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
    is_text: bool = False  # its categories are plain text, which nobody declared to be levels


# Reads the column at an index, and names it in errors by a label.
type ColumnReader = Callable[[int, str], Column]


def object_array(items: Any) -> Array:
    return np.fromiter(items, object, len(items))


def _factorize_objects(values: Array) -> tuple[Array, Array]:
    items = values.tolist()
    code_of = dict.fromkeys(items, -1)
    ordered = sorted(item for item in code_of if not is_missing(item))
    code_of.update((item, code) for code, item in enumerate(ordered))
    return object_array(ordered), np.fromiter(map(code_of.__getitem__, items), np.int32, len(items))


def factorize(values: Array) -> tuple[Array, Array]:
    """The distinct values in order, and each cell's index among them, or -1 if it is missing."""
    kind = values.dtype.kind
    if kind in "OT":
        return _factorize_objects(values.astype(object, copy=False))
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


def as_category(column: Column) -> Column:
    """The column as codes of its sorted values."""
    if column.kind in (Kind.CATEGORY, Kind.EXACT):
        return column._replace(kind=Kind.CATEGORY)
    if column.kind is Kind.ORDERED:
        levels, codes = factorize(column.levels)
        return Column(Kind.CATEGORY, recode(column.values, codes), levels)
    levels, codes = factorize(column.values)
    return Column(Kind.CATEGORY, codes, levels, column.time_zone)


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


def _read_times(values: Array, label: str) -> Column:
    unit = np.datetime_data(values.dtype)[0]
    if unit in "YM" and values.dtype.kind == "m":
        raise TypeError(f"{label} counts years or months, which have no fixed length")
    unit = {"Y": "D", "M": "D", "generic": "s"}.get(unit, unit)
    return Column(Kind.TIME, values.astype(f"{values.dtype.kind}8[{unit}]", copy=False))


def _read_time_objects(items: list[Any], label: str) -> Column:
    zones = {getattr(item, "tzinfo", None) for item in items}
    if None in zones and len(zones) > 1:
        raise TypeError(f"{label} mixes times with and without a time zone")

    def convert(item: Any) -> Any:
        if hasattr(item, "to_numpy"):  # pandas' own scalars, which can hold nanoseconds
            return item.to_numpy()
        if isinstance(item, datetime.timedelta | np.timedelta64):
            return np.timedelta64(item)
        if getattr(item, "tzinfo", None):
            item = item.astimezone(datetime.UTC).replace(tzinfo=None)
        return np.datetime64(item)

    column = _read_times(np.array(list(map(convert, items))), label)
    return column if None in zones else column._replace(time_zone=min(map(str, zones)))


def _read_number_objects(present: Array, types: set[type]) -> Column:
    items = [item.item() if isinstance(item, np.generic) else item for item in present]
    if all(issubclass(t, numbers.Integral | np.bool_) for t in types):
        if min(items) >= -(2**63) and max(items) < 2**63:
            return Column(Kind.NUMBER, np.array(items, np.int64))
    elif all(isinstance(x, float) or (isinstance(x, int) and abs(x) < 2**53) for x in items):
        return Column(Kind.NUMBER, np.array(items, np.float64))
    levels, codes = factorize(object_array(items))
    return Column(Kind.EXACT, codes, levels)


def family_of(item_type: type) -> str:
    families: dict[str, Any] = {
        "text": str,
        "bytes": bytes,
        "times": datetime.date | np.datetime64,
        "durations": datetime.timedelta | np.timedelta64,
        "complex numbers": complex | np.complexfloating,
        "numbers": numbers.Number | np.bool_,
    }
    matches = (name for name, family in families.items() if issubclass(item_type, family))
    return next(matches, f"{item_type.__name__} objects")


def _read_objects(values: Array, label: str) -> Column:
    types = set(map(type, values))
    missing = np.zeros(len(values), bool)
    if not types <= {str, int, bool}:
        missing = np.fromiter(map(is_missing, values), bool, len(values))
        values = values[~missing]
        types = set(map(type, values))
    families = set(map(family_of, types))
    if not families:
        column = Column(Kind.NUMBER, np.empty(0))
    elif families in ({"text"}, {"bytes"}):
        levels, codes = factorize(values)
        column = Column(Kind.CATEGORY, codes, levels, is_text=True)
    elif families in ({"times"}, {"durations"}):
        column = _read_time_objects(values.tolist(), label)
    elif families == {"numbers"}:
        column = _read_number_objects(values, types)
    else:
        raise TypeError(
            f"{label} holds {' and '.join(sorted(families))}; in a column, each argument must be "
            "a string, or each a real number, or each a time"
        )
    return with_gaps(column, missing)


def is_core_type(dtype: np.dtype[Any]) -> bool:
    return dtype.char in CORE_TYPES


def read_column(values: Array, label: str) -> Column:
    """Interprets a 1-D array. `label` names it in errors."""
    if type(values) is not np.ndarray:
        missing = np.ma.getmaskarray(values)
        values = np.asarray(values)
        if missing.any():
            return with_gaps(read_column(values[~missing], label), missing)
    kind = values.dtype.kind
    if is_core_type(values.dtype):
        return Column(Kind.NUMBER, values)
    if kind in "mM":
        return _read_times(values, label)
    if kind == "O":
        return _read_objects(values, label)
    if kind in "fSTU":
        levels, codes = factorize(values)
        return Column(
            Kind.EXACT if kind == "f" else Kind.CATEGORY, codes, levels, None, kind != "f"
        )
    what = "complex numbers, which have no order" if kind == "c" else f"dtype {values.dtype}"
    raise TypeError(f"{label} holds {what}")
