"""For each kind of column: the input that holds it, and its way to the doubles that trees read."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._core import Rule
from fastsplit._data.arrays import family_of
from fastsplit._data.columns import Kind, object_array
from fastsplit._data.features import Feature, as_floats
from fastsplit._data.levels import as_written
from fastsplit._data.times import NAT, read_time_objects
from fastsplit._io.onnx.graph import Graph
from fastsplit._io.onnx.splits import FIRST_CODE, Splits

SAFE_DIGITS = 15  # decimals of this many stay apart as doubles
AS_FLOATS = "subtract the column's common part, or cast it to float64, and fit again"


class Inexact(Exception):
    """Why a column cannot be exported. The caller adds its name."""


class Input(NamedTuple):
    dtype: type
    note: str


DOUBLES = Input(np.float64, "numbers; NaN is missing")
TEXT = Input(object, "text; any that is not a level is missing")
INTEGER_LEVELS = Input(np.int64, "whole numbers; any that is not a level is missing")


class Use(NamedTuple):
    """The splits on a column, in trees that agree on what was learnt about it."""

    feature: Feature
    at: Array


class Encoding(NamedTuple):
    """`add` turns the input into cells for the splits `at`. Without it, the input is the cells."""

    at: Array
    add: Callable[[Graph, str], str] | None = None


def read_column(uses: list[Use], splits: Splits) -> tuple[Input, list[Encoding]]:
    """Also rewrites the thresholds of the column's splits, to suit their cells."""
    kinds = {use.feature.kind for use in uses}
    if kinds <= {Kind.NUMBER, Kind.EXACT}:
        return _read_numbers(uses, splits)
    if kinds <= {Kind.CATEGORY, Kind.ORDERED}:
        return _read_levels(uses)
    if kinds != {Kind.TIME}:
        raise _disagreement()
    given = _only({_ticks_input(use.feature.levels, use.feature.time_zone) for use in uses})
    at = np.concatenate([use.at for use in uses])
    cuts = at[splits.rule[at] != Rule.PRESENT]
    return given, [Encoding(at, _ranking(splits, cuts, splits.limit[cuts], NAT))]


def _disagreement() -> Inexact:
    return Inexact("its type differs among the trees; fit them all on columns of one type")


def _only(inputs: set[Input]) -> Input:
    if len(inputs) > 1:
        raise _disagreement()
    return inputs.pop()


def _ticks_input(times: Array, time_zone: str | None) -> Input:
    zone = " in UTC" if time_zone else ""
    return Input(np.int64, f"{times.dtype.name}{zone}, as integers; {NAT} is missing")


def _ranking(
    splits: Splits, at: Array, limits: Array, missing: int | None
) -> Callable[[Graph, str], str]:
    """Doubles would merge large integers, so each becomes the number of limits below it."""
    distinct, splits.threshold[at] = np.unique(limits, return_inverse=True)
    return partial(_add_bisection, distinct, missing)


def _add_bisection(limits: Array, missing: int | None, graph: Graph, value: str) -> str:
    n_steps = max(len(limits).bit_length(), 1)
    padded = np.full(2**n_steps, np.iinfo(limits.dtype).max, limits.dtype)
    padded[1 : len(limits) + 1] = limits
    table, rank = graph.constant(padded), graph.constant(np.int64(0))
    for step in reversed(range(n_steps)):
        further = graph.add("Add", rank, np.int64(2**step))
        is_above = graph.add("Less", graph.add("Gather", table, further), value)
        rank = graph.add("Where", is_above, further, rank)
    cells = graph.as_doubles(rank)
    if missing is None:
        return cells
    return graph.add("Where", graph.add("Equal", value, limits.dtype.type(missing)), np.nan, cells)


def _suits_doubles(threshold: Any) -> bool:
    """Of an exact column. Only its thresholds were kept, but a midpoint of two decimals has as many
    places as either."""
    if isinstance(threshold, Decimal):
        return len(threshold.as_tuple().digits) <= SAFE_DIGITS and abs(threshold.adjusted()) < 300
    return isinstance(threshold, int | float) and not 2**53 <= abs(threshold) < math.inf


def _whole_limit(threshold: Any) -> int:
    if not isinstance(threshold, int | float) or 2 * threshold % 1:
        raise Inexact(f"doubles may merge values that it separates; {AS_FLOATS}")
    return math.floor(threshold)


def _rounded_limit(threshold: float) -> int:
    """The greatest integer whose nearest double is at most `threshold`."""
    limit = _whole_limit(threshold) + int(math.nextafter(threshold, math.inf) - threshold) // 2
    return limit - (float(limit) > threshold)


def _integer_limits(feature: Feature, at: Array, splits: Splits) -> list[int]:
    thresholds = splits.threshold[at]
    if feature.kind is Kind.EXACT:
        return list(map(_whole_limit, feature.values(thresholds.astype(np.int64))))
    rows = zip(*(a.tolist() for a in (splits.rule[at], splits.limit[at], thresholds)), strict=True)
    return [
        _rounded_limit(threshold)
        if rule == Rule.THRESHOLD
        else (limit % 2**64 if rule == Rule.NATURAL else limit)
        for rule, limit, threshold in rows
    ]


def _read_numbers(uses: list[Use], splits: Splits) -> tuple[Input, list[Encoding]]:
    everywhere = np.concatenate([use.at for use in uses])
    rules = splits.rule[everywhere]
    cuts = [Use(feature, at[splits.rule[at] != Rule.PRESENT]) for feature, at in uses]
    exact = [
        (at, feature.values(splits.threshold[at].astype(np.int64)))
        for feature, at in cuts
        if feature.kind is Kind.EXACT
    ]
    has_limits = np.isin(rules, (Rule.INTEGER, Rule.NATURAL)).any()
    if not has_limits and all(_suits_doubles(t) for _, thresholds in exact for t in thresholds):
        for at, thresholds in exact:
            splits.threshold[at] = list(map(float, thresholds))
        return DOUBLES, [Encoding(everywhere)]

    limits = [limit for use in cuts for limit in _integer_limits(*use, splits)]
    is_unsigned = (rules == Rule.NATURAL).any() or max(limits) >= 2**63
    dtype: type = np.uint64 if is_unsigned else np.int64
    least, most = (0, 2**64 - 1) if is_unsigned else (NAT, 2**63 - 1)
    # Large integers with gaps among them were read as exact numbers.
    missing = (most if is_unsigned else least) if exact else None
    if min(limits) < least or max(limits) >= most or missing in limits:
        raise Inexact(f"its integers do not fit in 64 bits; {AS_FLOATS}")
    note = "whole numbers" if missing is None else f"whole numbers; {missing} is missing"
    ranked = np.concatenate([use.at for use in cuts])
    add = _ranking(splits, ranked, np.array(limits, dtype), missing)
    return Input(dtype, note), [Encoding(everywhere, add)]


def as_text(items: Any) -> Array:
    """Raises UnicodeError for what is not UTF-8, which is all that ONNX holds."""
    encoded = (item if isinstance(item, bytes) else str(item).encode() for item in items)
    return object_array([item.decode() for item in encoded])


def _number_keys(feature: Feature) -> tuple[Input, Array, Array]:
    items = feature.levels.tolist()
    codes = np.arange(len(items))
    if all(isinstance(item, int | np.integer) for item in items):
        least, most = int(min(items)), int(max(items))
        if least < NAT or most >= 2**63:
            return TEXT, feature.levels, codes
        if max(-least, most) >= 2**53:
            return INTEGER_LEVELS, np.array(items, np.int64), codes
    keys = np.array(items, np.float64)
    # 0.1 in float32 and in float64 are one level.
    with np.errstate(over="ignore"):
        others = np.setdiff1d([keys.astype(np.float32), list(map(as_written, keys.tolist()))], keys)
    found = feature.find(others)
    return DOUBLES, np.append(keys, others[found >= 0]), np.append(codes, found[found >= 0])


def _level_keys(feature: Feature) -> tuple[Input, Array, Array]:
    """The input for a column of levels, the values that it may hold, and their codes."""
    levels = feature.levels
    families, codes = set(map(family_of, set(map(type, levels)))), np.arange(len(levels))
    if families == {"numbers"}:
        return _number_keys(feature)
    if families in ({"times"}, {"durations"}, {"times of day"}):
        times = read_time_objects(list(levels), "a column of levels")
        given = _ticks_input(times.values, feature.time_zone or times.time_zone)
        return given, times.values.view(np.int64), codes
    return TEXT, levels, codes


def _distinct_keys(given: Input, keys: Array) -> Array:
    try:
        keys = as_text(keys) if given is TEXT else keys
    except UnicodeError as error:
        raise Inexact("a level is not UTF-8 text; decode the column and fit again") from error
    if len(set(keys.tolist())) < len(keys):
        form = "text" if given is TEXT else "doubles"
        raise Inexact(f"two of its levels are the same as {form}; rename them and fit again")
    return keys


def _add_lookup(keys: Array, cells: Array, graph: Graph, value: str) -> str:
    unseen = np.array([np.nan])
    return graph.add(
        "LabelEncoder", value, keys_tensor=keys, values_tensor=cells, default_tensor=unseen
    )


def _read_levels(uses: list[Use]) -> tuple[Input, list[Encoding]]:
    inputs, encodings = set(), []
    for feature, at in uses:
        if not len(feature.levels):  # every cell was missing, so nothing is split on it
            continue
        given, keys, codes = _level_keys(feature)
        inputs.add(given)
        if len(at):
            cells = as_floats(codes + FIRST_CODE if feature.has_codes else feature.scores_of(codes))
            encodings.append(Encoding(at, partial(_add_lookup, _distinct_keys(given, keys), cells)))
    return _only(inputs or {TEXT}), encodings
