"""Times, durations, periods and times of day, as NumPy's own times."""

import datetime
from contextlib import suppress
from typing import Any

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._data.columns import Column, Kind

NAT = -(2**63)
_ATTOSECONDS = frozendict(W=604_800 * 10**18, D=86_400 * 10**18, h=3600 * 10**18, m=60 * 10**18)
_ATTOSECONDS |= {unit: 1000**i for i, unit in enumerate(["as", "fs", "ps", "ns", "us", "ms", "s"])}


def tick_length(dtype: np.dtype[Any]) -> int:
    """In attoseconds, of a type from `with_fixed_unit`."""
    return _ATTOSECONDS[np.datetime_data(dtype)[0]]


def with_fixed_unit(times: Any, label: str) -> Any:
    """An array or scalar in a unit that has a fixed length."""
    unit = np.datetime_data(times.dtype)[0]
    if unit in "YM" and times.dtype.kind == "m":
        raise TypeError(f"{label} counts years or months, which have no fixed length")
    unit = {"Y": "D", "M": "D", "generic": "s"}.get(unit, unit)
    return times.astype(f"{times.dtype.kind}8[{unit}]", copy=False)


def as_time(item: Any) -> Any:
    """A NumPy scalar. A zone gives way to UTC, a period to its start, and a time of day to the time
    since midnight."""
    item = getattr(item, "start_time", item)
    if hasattr(item, "to_numpy"):  # pandas' own scalars, which can hold nanoseconds
        return item.to_numpy()
    if isinstance(item, datetime.time):
        return as_time(datetime.datetime.combine(datetime.date.min, item)) - as_time(
            datetime.date.min
        )
    if isinstance(item, datetime.timedelta | np.timedelta64):
        return np.timedelta64(item)
    if getattr(item, "tzinfo", None):  # in UTC, it may lie past Python's last year
        return np.datetime64(item.replace(tzinfo=None)) - np.timedelta64(item.utcoffset())
    return np.datetime64(item)


def _join(times: list[Any], label: str) -> Array:
    """In the finest of their units that holds them all."""
    dtypes = {time.dtype for time in times}
    if len(dtypes) == 1:
        return np.asarray(with_fixed_unit(np.array(times), label))
    times = [with_fixed_unit(time, label) for time in times]
    lengths = [int(time.view(np.int64)) * tick_length(time.dtype) for time in times]
    for dtype in sorted({time.dtype for time in times}, key=tick_length):
        ticks, remainders = zip(*(divmod(x, tick_length(dtype)) for x in lengths), strict=True)
        if not any(remainders):
            with suppress(OverflowError):
                return np.asarray(np.array(ticks, np.int64).view(dtype))
    raise ValueError(f"{label} has times that are too far apart for the precision of the finest")


def read_time_objects(items: list[Any], label: str) -> Column:
    zones = {str(item.tzinfo) if getattr(item, "tzinfo", None) else None for item in items}
    is_clock = isinstance(items[0], datetime.time)
    if zones != {None} and (None in zones or is_clock):
        problem = "times of day with" if is_clock else "times with and without"
        raise TypeError(f"{label} mixes {problem} a time zone")
    times = _join(list(map(as_time, items)), label)
    return Column(Kind.TIME, times, time_zone=min(zones, key=str), is_clock=is_clock)


def as_ticks(times: Array, dtype: np.dtype[Any]) -> Array:
    """Times as counts of `dtype`'s unit, rounded up, which keeps `time <= threshold` exact."""
    given, wanted = tick_length(times.dtype), tick_length(dtype)
    ticks = times.view(np.int64)
    if given == wanted:
        return ticks
    factor = min(max(given, wanted) // min(given, wanted), 2**63 - 1)
    if given < wanted:
        return np.where(ticks == NAT, NAT, -(-ticks // factor))
    most = (2**63 - 1) // factor
    beyond = np.where(ticks > 0, 2**63 - 1, NAT + (ticks != NAT))
    return np.where((ticks > most) | (ticks < -most), beyond, ticks * factor)
