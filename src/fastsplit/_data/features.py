"""What was learnt about a column at fit: how to turn it into cells, and cells back into values."""

import datetime
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple
lazy import zoneinfo

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array, warn
from fastsplit._base.record import Record
from fastsplit._data.arrays import as_values, families_in, family_of
from fastsplit._data.columns import Column, Kind, as_category, object_array, recode
from fastsplit._data.levels import LevelIndex, as_comparable, plain_families
from fastsplit._data.times import as_ticks

# Where to cut, among a feature's cells: a threshold, or the codes on the left and on the right.
type Cut = float | int | tuple[tuple[int, ...], tuple[int, ...]]

FEWEST_UNSEEN, UNSEEN_SHARE = 4, 0.9


class Cells(NamedTuple):
    """Columns as the core reads them."""

    values: Array
    n_levels: int = 0  # or TIMES
    missing: Array | None = None  # a mask, where integers have no value left to mean that


def as_core_table(cells: Iterable[Cells]) -> _core.Table:
    return _core.dense_table(*zip(*cells, strict=True))


def _has_zone(coded: Column | Feature) -> bool:
    return bool(coded.time_zone or (len(coded.levels) and getattr(coded.levels[0], "tzinfo", None)))


def _families(coded: Column | Feature, times: Array) -> set[str]:
    """Of a column or feature that is split at a threshold."""
    if coded.kind is Kind.TIME:
        return {"times of day"} if coded.is_clock else {family_of(times.dtype.type)}
    return {"numbers"} if coded.kind in (Kind.NUMBER, Kind.EXACT) else families_in(coded.levels)


def _as_numbers(column: Column) -> Cells:
    """Exact numbers for a feature of plain ones: as 64-bit integers if they fit, else as floats."""
    codes, levels = column.values, column.levels.tolist()
    if all(type(level) is int for level in levels):
        with suppress(OverflowError):
            integers = np.array(levels, np.int64 if levels[0] < 0 else np.uint64)
            return Cells(integers.take(codes), missing=codes < 0)
    return Cells(np.append(column.levels.astype(np.float64), [np.nan]).take(codes))


def as_floats(codes: Array) -> Array:
    return np.where(codes < 0, np.nan, codes)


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
    is_clock: bool = False
    """Its durations are times of day."""

    @staticmethod
    def learn(column: Column) -> tuple[Feature, Cells]:
        kind, values, levels, time_zone, is_clock, _ = column
        if kind is Kind.NUMBER:
            return NUMBER, Cells(values)
        if kind is Kind.TIME:
            levels, cells = values[:0].copy(), Cells(values.view(np.int64), _core.TIMES)
        elif kind is Kind.CATEGORY:
            cells = Cells(
                values.astype(np.int8 if len(levels) < 2**7 else np.int32), len(levels) or 1
            )
        else:
            cells = Cells(as_floats(values))
        return Feature(kind, levels, time_zone, is_clock=is_clock), cells

    def to_plain(self) -> dict[str, Any]:
        """Its fields in types that are not ours, for a pickle."""
        return {f.name: getattr(self, f.name) for f in fields(self)} | {"kind": str(self.kind)}

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> Feature:
        return replace(Feature(**plain), kind=Kind(plain["kind"]))

    @property
    def has_codes(self) -> bool:
        """Whether the core splits its cells into sets."""
        return self.kind is Kind.CATEGORY and self.scores is None

    def encode(self, column: Column, label: str, is_batch: bool = False) -> Cells:
        """The cells of a new column. In a batch that is to be predicted, levels that are nearly all
        unseen draw a warning."""
        if self.kind is Kind.NUMBER and column.kind is Kind.NUMBER:
            return Cells(column.values)
        if self.kind in (Kind.CATEGORY, Kind.ORDERED):
            return self._encode_levels(as_category(column), label, is_batch)
        if column.kind in (Kind.CATEGORY, Kind.ORDERED):
            column = as_values(column, label)
        if problem := self._mismatch(
            column, _families(column, column.values), _families(self, self.levels)
        ):
            if (as_category(column).values >= 0).any():  # missing cells may have any type
                raise TypeError(f"{label} {problem} at fit")
            return Cells(np.full(len(column.values), np.nan))
        if self.kind is Kind.TIME:
            return Cells(as_ticks(column.values, self.levels.dtype), _core.TIMES)
        if self.kind is Kind.NUMBER:
            return Cells(column.values) if column.kind is Kind.NUMBER else _as_numbers(column)
        _, codes, levels, *_ = as_category(column)
        ranks = np.searchsorted(as_comparable(self.levels), as_comparable(levels))
        return Cells(as_floats(recode(codes, ranks)))

    @cached_property
    def plain_index(self) -> LevelIndex | None:
        """The index of its levels, if text and numbers can be looked up there with no more ado."""
        has_levels = self.kind in (Kind.CATEGORY, Kind.ORDERED) and not _has_zone(self)
        return self._index if has_levels and self._index.families <= {"text", "numbers"} else None

    def _encode_levels(self, column: Column, label: str, is_batch: bool) -> Cells:
        _, codes, levels, *_ = column
        problem = self._mismatch(column, plain_families(levels), self._index.families)
        if problem and len(self.levels) and (codes >= 0).any():
            raise TypeError(f"{label} {problem} at fit")
        found = self.find(levels)
        cells = recode(codes, found)
        if is_batch and (found < 0).any():
            self._report_unseen(codes, cells, levels, label)
        if self.has_codes:
            return Cells(cells, len(self.levels) or 1)
        return Cells(as_floats(self.scores_of(cells)))

    def _mismatch(self, column: Column, given: set[str], fitted: set[str]) -> str | None:
        if given.isdisjoint(fitted) or (len(given) > 1 and "text" not in fitted):
            return f"holds {' and '.join(sorted(given))}, but held {' and '.join(sorted(fitted))}"
        if _has_zone(self) == _has_zone(column):
            return None
        return (
            "has no time zone, but had one" if _has_zone(self) else "has a time zone, but had none"
        )

    @cached_property
    def _index(self) -> LevelIndex:
        return LevelIndex(self.levels)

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

    def find(self, levels: Array) -> Array:
        """The code of each of `levels`, or -1."""
        known = self.levels
        if known.dtype == levels.dtype != object and np.array_equal(known, levels):
            return np.arange(len(known))
        return self._index.find(levels)

    def __reduce__(self) -> tuple[Any, ...]:
        return Feature.from_plain, (self.to_plain(),)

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
        return self._as_given(np.array(cut).view(self.levels.dtype)[()])

    def values(self, codes: Any) -> tuple[Any, ...]:
        levels = self.levels[list(codes)]
        return tuple(map(self._as_given, levels) if levels.dtype.kind in "mM" else levels.tolist())

    def _as_given(self, time: Any) -> Any:
        """A time of day or an aware datetime, if the column held those and Python's type can."""
        if self.is_clock:
            return (np.datetime64(0, "us") + time).item().time()
        moment = None
        with suppress(OverflowError):  # too far off to count in microseconds
            moment = time.astype("M8[us]").item() if self.time_zone else None
        if not isinstance(moment, datetime.datetime) or np.datetime64(moment) != time:
            return time
        moment = moment.replace(tzinfo=datetime.UTC)
        name = (
            str(self.time_zone).rpartition("zoneinfo/")[2].removesuffix("')")
        )  # as dateutil has it
        with suppress(KeyError, ValueError, OverflowError, OSError):  # an offset has no name
            moment = moment.astimezone(zoneinfo.ZoneInfo(name))
        return moment


NUMBER = Feature()
