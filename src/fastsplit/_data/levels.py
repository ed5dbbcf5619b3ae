"""Matching levels by their value, whatever type holds it."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any
lazy from fractions import Fraction

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._data.arrays import families_in, family_of
from fastsplit._data.columns import object_array
from fastsplit._data.times import as_time, tick_length, with_fixed_unit

_PLAIN_FAMILIES = {"text", "bytes", "numbers", "times", "durations"}
_INTERVAL_ENDS = ")", "]"


def _exactly(number: Any) -> Any:
    """A long double as a Python number, since NumPy's own cannot be compared with a saved one."""
    if type(number) is not np.longdouble:
        return number
    return Fraction(*number.as_integer_ratio()) if np.isfinite(number) else float(number)


def as_comparable(levels: Array) -> Array:
    items = levels.astype(object)
    return object_array(list(map(_exactly, items))) if np.longdouble in map(type, items) else items


def plain_level(level: Any) -> Any:
    """Levels of other types, such as intervals, are matched and saved by their text."""
    return _exactly(level) if family_of(type(level)) in _PLAIN_FAMILIES else str(level)


def plain_families(levels: Array) -> set[str]:
    return {family if family in _PLAIN_FAMILIES else "text" for family in families_in(levels)}


def as_written(number: float) -> float:
    """A float32's value as it would be written, such as 0.1. Other floats stay as they are."""
    is_narrow = abs(number) < 1e38 and float(np.float32(number)) == number and number % 1
    return float(str(np.float32(number))) if is_narrow else number


def _key(level: Any) -> Any:
    if (family := family_of(type(level))) not in ("times", "durations"):
        return plain_level(level)
    time = with_fixed_unit(as_time(level), "a level")
    return family, int(time.view(np.int64)) * tick_length(time.dtype)


def _keys(levels: Array) -> list[Any]:
    items = list(levels) if levels.dtype.kind in "mM" else levels.tolist()
    if set(map(type, items)) <= {str, int}:
        return items
    return [item if type(item) in (str, int) else _key(item) for item in items]


def _spelling(key: Any) -> Any:
    """A level as a text file would give it back. (0, 10] and (0.0, 10.0] are spelt alike, and so
    are 0.1 in float32 and in float64."""
    if isinstance(key, str):
        return re.sub(r"\.0(?=[,)\]])", "", key) if key.endswith(_INTERVAL_ENDS) else key
    with suppress(TypeError, ValueError, ArithmeticError):
        return str(int(key)) if key % 1 == 0 else repr(as_written(float(key)))
    return key


class LevelIndex:
    """Finds values among some known levels. It is kept, so that predicting a few rows takes no time
    for all the levels."""

    def __init__(self, levels: Array) -> None:
        self.families = plain_families(levels)
        self.by_key = dict(zip(_keys(levels), range(len(levels)), strict=True))

    @cached_property
    def _by_spelling(self) -> dict[Any, int]:
        return {_spelling(key): code for key, code in self.by_key.items()}

    def code_by_spelling(self, key: Any) -> int:
        """For a key that is not in `by_key`. It is -1 for an unseen level."""
        if type(key) is str and self.families == {"text"} and not key.endswith(_INTERVAL_ENDS):
            return -1  # no other text is spelt like it
        return self._by_spelling.get(_spelling(key), -1)

    def find(self, levels: Array) -> Array:
        """The code of each of `levels`, or -1."""
        known = self.by_key
        codes = [
            known[key] if key in known else self.code_by_spelling(key) for key in _keys(levels)
        ]
        return np.array(codes, int)
