"""Arrays of labels and levels as plain JSON values, and back."""

import datetime
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._data.columns import object_array

_DTYPE = re.compile(r"[biuf][1248]|[Mm]8\[\w{1,3}\]|[OSU]")
_ITEM_TYPES = frozendict(b=bool, f=float, S=bytes, U=str)  # by a dtype's kind; otherwise int
MAX_PADDING = 64  # how many times its content an array of fixed-width text may take


def _decimal_from(text: str) -> Decimal:
    if (number := Decimal(text)).is_snan():
        raise ValueError("a signalling NaN cannot be compared")
    return number


def _time_from(parts: list[Any]) -> Any:
    return _from_numbers(parts[0], [parts[1]])[0]


# tag: the type, how to write it, and how to read it
_OBJECTS: frozendict[str, tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]] = frozendict(
    {
        "float": (float, float.hex, float.fromhex),
        "bytes": (bytes, bytes.hex, bytes.fromhex),
        "decimal": (Decimal, str, _decimal_from),
        "fraction": (
            Fraction,
            lambda x: list(x.as_integer_ratio()),
            lambda pair: Fraction(*map(int, pair)),
        ),
        "time64": (
            np.datetime64 | np.timedelta64,
            lambda x: [x.dtype.str[1:], int(x.view(np.int64))],
            _time_from,
        ),
        "datetime": (datetime.datetime, lambda x: x.isoformat(), datetime.datetime.fromisoformat),
        "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
        "timedelta": (
            datetime.timedelta,
            lambda x: [x.days, x.seconds, x.microseconds],
            lambda parts: datetime.timedelta(*parts),
        ),
        "tuple": (
            tuple,
            lambda x: list(map(item_to_plain, x)),
            lambda items: tuple(map(item_from_plain, items)),
        ),
    }
)


def item_to_plain(item: Any) -> Any:
    """Items of other types pass through, so that they can still be pickled."""
    if isinstance(item, np.longdouble):
        item = Fraction(*item.as_integer_ratio()) if np.isfinite(item) else float(item)
    elif isinstance(item, np.generic) and item.dtype.kind not in "mM":
        item = item.item()
    elif getattr(item, "nanosecond", 0) or getattr(item, "nanoseconds", 0):
        item = item.to_numpy()
    for tag, (kind, write, _) in _OBJECTS.items():
        if isinstance(item, kind):
            return {tag: write(item)}
    return item


def item_from_plain(item: Any) -> Any:
    if item is None or isinstance(item, list | float):
        raise ValueError(f"{item!r} is not a label or level")
    if not isinstance(item, dict):
        return item
    [(tag, plain)] = item.items()
    return _OBJECTS[tag][2](plain)


def _from_numbers(dtype: str, items: list[Any]) -> Array:
    if not _DTYPE.fullmatch(dtype):
        raise ValueError(f"unknown dtype {dtype!r}")
    # Converting could take any time: consider the decimal 1e999999999 as an integer.
    if not set(map(type, items)) <= {_ITEM_TYPES.get(dtype[0], int)}:
        raise ValueError(f"an item does not suit the dtype {dtype!r}")
    if dtype[0] in "mM":
        return np.array(items, np.int64).view(dtype)
    return np.array(items, dtype)


def to_plain(array: Array) -> dict[str, Any]:
    kind = array.dtype.kind
    if kind in "mM":
        return {"dtype": array.dtype.str[1:], "items": array.astype(np.int64).tolist()}
    dtype = kind if kind in "SU" else array.dtype.str[1:]
    return {
        "dtype": dtype if _DTYPE.fullmatch(dtype) else "O",
        "items": list(map(item_to_plain, array)),
    }


def from_plain(plain: dict[str, Any]) -> Array:
    dtype, items = plain["dtype"], list(map(item_from_plain, plain["items"]))
    if dtype == "O":
        return object_array(items)
    lengths = [len(item) + 1 for item in items] if dtype in ("S", "U") else []
    if len(lengths) * max(lengths, default=0) > MAX_PADDING * sum(lengths):
        return object_array(items)
    return _from_numbers(dtype, items)
