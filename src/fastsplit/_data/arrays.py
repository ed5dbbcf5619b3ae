"""Reading a 1-D NumPy array of any type as a column."""

import datetime
import numbers
from typing import Any

import numpy as np

from fastsplit._base.arguments import Array, is_missing
from fastsplit._data.columns import (
    Column,
    Kind,
    factorize,
    is_core_type,
    object_array,
    sort_levels,
    with_gaps,
)
from fastsplit._data.times import read_time_objects, with_fixed_unit

_FAMILIES = frozendict[str, Any](
    {
        "text": str,
        "bytes": bytes,
        "times": datetime.date | np.datetime64,
        "durations": datetime.timedelta | np.timedelta64,
        "times of day": datetime.time,
        "complex numbers": complex | np.complexfloating,
        "numbers": numbers.Number | np.bool_,
    }
)


def family_of(item_type: type) -> str:
    """Values of one family can be compared with each other. The name suits an error message."""
    matches = (name for name, family in _FAMILIES.items() if issubclass(item_type, family))
    return next(matches, f"{item_type.__name__} objects")


def families_in(values: Array) -> set[str]:
    is_typed = values.dtype.kind != "O" and len(values)
    return set(map(family_of, {values.dtype.type} if is_typed else set(map(type, values))))


def refuse_families(families: set[str], label: str) -> TypeError:
    return TypeError(
        f"{label} holds {' and '.join(sorted(families))}; in a column, each argument must be "
        "a string, or each a real number, or each a time"
    )


def _can_be_level(item_type: Any) -> bool:
    """Other objects are matched and saved by their text, so they need some, as a UUID has."""
    if (family := family_of(item_type)) in _FAMILIES:
        return family != "complex numbers"
    return item_type.__hash__ is not None and item_type.__str__ is not object.__str__


def _read_number_objects(present: Array, types: set[type]) -> Column:
    items = [item.item() if isinstance(item, np.generic) else item for item in present]
    if all(issubclass(t, numbers.Integral | np.bool_) for t in types):
        if min(items) >= -(2**63) and max(items) < 2**63:
            return Column(Kind.NUMBER, np.array(items, np.int64))
    elif all(isinstance(x, float) or (isinstance(x, int) and abs(x) < 2**53) for x in items):
        return Column(Kind.NUMBER, np.array(items, np.float64))
    levels, codes = factorize(object_array(items))
    return Column(Kind.EXACT, codes, levels)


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
    elif families in ({"times"}, {"durations"}):
        column = read_time_objects(values.tolist(), label)
    elif families == {"numbers"}:
        column = _read_number_objects(values, types)
    elif all(map(_can_be_level, types)):
        levels, codes = sort_levels(values)
        column = Column(Kind.CATEGORY, codes, levels, is_declared=False)
    else:
        raise refuse_families(families, label)
    return with_gaps(column, missing)


def read_column(values: Array, label: str) -> Column:
    """`label` names the column in errors."""
    if type(values) is not np.ndarray:
        missing = np.ma.getmaskarray(values)
        values = np.asarray(values)
        if missing.any():
            return with_gaps(read_column(values[~missing], label), missing)
    kind = values.dtype.kind
    if values.ndim > 1:
        raise TypeError(f"{label} holds arrays, which cannot be split")
    if is_core_type(values.dtype):
        return Column(Kind.NUMBER, values)
    if kind in "mM":
        return Column(Kind.TIME, with_fixed_unit(values, label))
    if kind == "O":
        return _read_objects(values, label)
    if kind in "fSTU":
        levels, codes = factorize(values)
        return Column(
            Kind.EXACT if kind == "f" else Kind.CATEGORY, codes, levels, is_declared=False
        )
    what = "complex numbers, which have no order" if kind == "c" else f"dtype {values.dtype}"
    raise TypeError(f"{label} holds {what}")


def as_values(column: Column, label: str) -> Column:
    """A column of codes as the numbers or times that they stand for. If its levels are neither, it
    is returned as it is."""
    own = read_column(column.levels, label)
    if own.kind is Kind.CATEGORY:
        families = families_in(column.levels)
        if families not in ({"times of day"}, {"Period objects"}):
            return column
        own = read_time_objects(column.levels.tolist(), label)
    missing = column.values < 0
    own = own._replace(
        values=own.values[column.values[~missing]],
        time_zone=own.time_zone or column.time_zone,
        is_clock=own.is_clock or column.is_clock,
    )
    return with_gaps(own, missing)
