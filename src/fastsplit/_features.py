"""What was learnt about a column at fit: how to turn it into cells, and cells back into values."""

import datetime
import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
lazy import zoneinfo
lazy from fractions import Fraction

import numpy as np

from fastsplit import _core
from fastsplit._arguments import Array, warn
from fastsplit._columns import (
    Column,
    Kind,
    as_category,
    family_of,
    object_array,
    read_column,
    recode,
)
from fastsplit._record import Record

# Where to cut, among a feature's cells: a threshold, or the codes on the left and on the right.
type Cut = float | int | tuple[tuple[int, ...], tuple[int, ...]]

NAT = -(2**63)
FEWEST_UNSEEN, UNSEEN_SHARE = 4, 0.9
_ATTOSECONDS = frozendict(W=604_800 * 10**18, D=86_400 * 10**18, h=3600 * 10**18, m=60 * 10**18)
_ATTOSECONDS |= {unit: 1000**i for i, unit in enumerate(["as", "fs", "ps", "ns", "us", "ms", "s"])}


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
    if type(level) in (str, int):
        return level
    return str(level) if family_of(type(level)).endswith("objects") else _exactly(level)


def _codes_by_level(levels: Array) -> dict[Any, int]:
    return {plain_level(level): code for code, level in enumerate(levels.tolist())}


def _ticks(times: Array, dtype: np.dtype[Any]) -> Array:
    """Times as counts of `dtype`'s unit, rounded up, which keeps `time <= threshold` exact."""
    given, wanted = (_ATTOSECONDS[np.datetime_data(d)[0]] for d in (times.dtype, dtype))
    ticks = times.view(np.int64)
    if given == wanted:
        return ticks
    factor = min(max(given, wanted) // min(given, wanted), 2**63 - 1)
    if given < wanted:
        return np.where(ticks == NAT, NAT, -(-ticks // factor))
    most = (2**63 - 1) // factor
    beyond = np.where(ticks > 0, 2**63 - 1, NAT + (ticks != NAT))
    return np.where((ticks > most) | (ticks < -most), beyond, ticks * factor)


def as_floats(codes: Array) -> Array:
    return np.where(codes < 0, np.nan, codes)


def _family_of(levels: Array) -> str | None:
    return family_of(type(plain_level(levels[0]))) if len(levels) else None


def midpoint(lower: Any, upper: Any) -> Any:
    """Of two numbers that no core type holds, or `lower` if that would not separate them."""
    if isinstance(lower, np.integer):
        lower, upper = int(lower), int(upper)
    with suppress(ArithmeticError, TypeError), np.errstate(all="ignore"):
        middle = (lower + upper) / 2
        # Integers must also be separated once NumPy has rounded them to compare with a float.
        if lower <= middle < upper and (type(middle) is not float or middle < float(upper)):
            return middle
    return lower


@dataclass(frozen=True, eq=False)
class Feature(Record):
    """`levels` are what codes stand for. For times it is empty, and only its dtype matters. For
    exact numbers it is sorted, and a value's cell is the index of the first that is no less."""

    kind: Kind = Kind.NUMBER
    levels: Array = field(default_factory=lambda: np.empty(0))
    time_zone: str | None = None
    scores: Array | None = None
    """For categories that are split by a threshold on a score: each level's, or -1 for none."""
    novelty: float = 0.0
    """The chance that a new row has an unseen level, going by the levels that occurred once."""

    @staticmethod
    def learn(column: Column) -> tuple[Feature, Array, int]:
        """A column's feature, its cells, and their number of levels as the core wants it."""
        kind, values, levels, time_zone, _ = column
        if kind is Kind.NUMBER:
            return NUMBER, values, 0
        if kind is Kind.TIME:
            return Feature(kind, values[:0].copy(), time_zone), values.view(np.int64), _core.TIMES
        if kind is Kind.CATEGORY:
            narrow = np.int8 if len(levels) < 2**7 else np.int32
            return Feature(kind, levels, time_zone), values.astype(narrow), max(len(levels), 1)
        return Feature(kind, levels), as_floats(values), 0

    @property
    def has_codes(self) -> bool:
        """Whether the core splits its cells into sets."""
        return self.kind is Kind.CATEGORY and self.scores is None

    def encode(self, column: Column, label: str, is_batch: bool = False) -> tuple[Array, int]:
        """The cells of a new column, and their number of levels as the core wants it. In a batch
        that is to be predicted, levels that are nearly all unseen draw a warning."""
        if self.kind is Kind.NUMBER and column.kind is Kind.NUMBER:
            return column.values, 0
        if self.kind is Kind.TIME and column.kind is Kind.TIME:
            self._check(column.values.dtype.type, column, label)
            return _ticks(column.values, self.levels.dtype), _core.TIMES
        _, codes, levels, *_ = column = as_category(column)
        if not len(levels) or (codes < 0).all():
            return np.full(len(codes), np.nan), max(len(self.levels), 1) * self.has_codes
        self._check(type(plain_level(levels[0])), column, label)
        if self.kind in (Kind.CATEGORY, Kind.ORDERED):
            found = self.find(levels)
            cells = recode(codes, found)
            if is_batch and found.min() < 0:
                self._report_unseen(codes, cells, levels, label)
            if self.has_codes:
                return cells, max(len(self.levels), 1)
            return as_floats(self.scores_of(cells)), 0
        if self.kind is Kind.EXACT:
            ranks = np.searchsorted(as_comparable(self.levels), as_comparable(levels))
            return as_floats(recode(codes, ranks)), 0
        if self.kind is Kind.TIME:
            ticks = _ticks(read_column(levels, label).values, self.levels.dtype)
            return np.append(ticks, [NAT]).take(codes), _core.TIMES
        if levels.dtype.kind == "i":  # the core's times are integers with a mark for missing
            return np.append(levels.astype(np.int64), [NAT]).take(codes), _core.TIMES
        return np.append(levels.astype(np.float64), [np.nan]).take(codes), 0

    def scores_of(self, codes: Array) -> Array:
        """Without scores, the codes serve as such."""
        if self.scores is None:
            return codes
        return np.where(codes < 0, -1, self.scores[codes])

    def _report_unseen(self, codes: Array, cells: Array, levels: Array, label: str) -> None:
        present = codes >= 0
        unseen = codes[present & (cells < 0)]
        if (
            len(unseen) >= max(FEWEST_UNSEEN, UNSEEN_SHARE * np.count_nonzero(present))
            and self.novelty < 0.5  # otherwise they are identifiers, and new ones are expected
            and self.novelty ** len(unseen) < 1e-4
        ):
            warn(
                f"{label} has a level that was not seen at fit in {len(unseen):,} of "
                f"{len(codes):,} rows, such as {levels[unseen[:1]].tolist()[0]!r}; "
                "these count as missing"
            )

    def _check(self, item_type: type, column: Column, label: str) -> None:
        family = (
            family_of(self.levels.dtype.type) if self.kind is Kind.TIME else _family_of(self.levels)
        )
        family = "numbers" if self.kind is Kind.NUMBER else family
        if family not in (None, family_of(item_type)):
            raise TypeError(f"{label} holds {family_of(item_type)}, but held {family} at fit")
        if (self.time_zone is None) != (column.time_zone is None):
            has = (
                "has no time zone, but had one"
                if self.time_zone
                else "has a time zone, but had none"
            )
            raise TypeError(f"{label} {has} at fit")

    def find(self, levels: Array) -> Array:
        """The code of each of `levels`, or -1."""
        known = self.levels
        if (
            known.dtype == levels.dtype
            and known.dtype.kind != "O"
            and np.array_equal(known, levels)
        ):
            return np.arange(len(known))
        if known.dtype.kind in "mM" and levels.dtype.kind == known.dtype.kind:
            common = np.result_type(known, levels)
            code_of, levels = _codes_by_level(known.astype(common)), levels.astype(common)
        else:
            code_of = self._code_of
        return np.array([code_of.get(plain_level(level), -1) for level in levels.tolist()], int)

    @cached_property
    def _code_of(self) -> dict[Any, int]:
        """Kept, so that predicting a few rows takes no time for all the levels."""
        return _codes_by_level(self.levels)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_code_of"}

    def cut_at(self, cut: Cut, lower: float) -> tuple[Feature, Cut]:
        """For exact numbers: a feature whose one level is the threshold, and the cut there."""
        if self.kind is not Kind.EXACT or not isinstance(cut, float) or cut == math.inf:
            return self, cut
        threshold = midpoint(self.levels[int(lower)], self.levels[int(2 * cut - lower)])
        return Feature(self.kind, object_array([threshold])), 0.0

    def plain_cut(self, cut: Cut) -> Cut:
        """A threshold on scores as the two sets of levels that it makes."""
        if self.scores is None or isinstance(cut, tuple):
            return cut
        left, right = (self.scores >= 0) & (self.scores <= cut), self.scores > max(cut, -1)
        return tuple(np.flatnonzero(left).tolist()), tuple(np.flatnonzero(right).tolist())

    def threshold(self, cut: Cut) -> Any:
        """A cut in the user's terms; None for one on categories."""
        if isinstance(cut, tuple):
            return None
        if self.kind is Kind.NUMBER or cut == math.inf:
            return cut
        if self.kind is not Kind.TIME:
            return self.values([int(cut)])[0]
        return self._zoned(np.array(cut).view(self.levels.dtype)[()])

    def values(self, codes: Any) -> tuple[Any, ...]:
        levels = self.levels[list(codes)]
        return tuple(map(self._zoned, levels) if levels.dtype.kind in "mM" else levels.tolist())

    def _zoned(self, time: Any) -> Any:
        """An aware datetime, where the column had a zone and a datetime can hold the time."""
        moment = time.astype("M8[us]").item() if self.time_zone else None
        if not isinstance(moment, datetime.datetime) or np.datetime64(moment) != time:
            return time
        moment = moment.replace(tzinfo=datetime.UTC)
        with suppress(KeyError, ValueError, OverflowError, OSError):  # an offset has no name
            moment = moment.astimezone(zoneinfo.ZoneInfo(str(self.time_zone)))
        return moment


NUMBER = Feature()
