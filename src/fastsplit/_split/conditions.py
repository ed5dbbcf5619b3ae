"""Splits in words."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from fastsplit._base.arguments import whole_number
from fastsplit._data.columns import Kind
from fastsplit._data.features import Cut, Feature
from fastsplit._data.levels import as_written

MAX_LEVELS_SHOWN = 20
FEWEST_DIGITS = 6


def show(value: Any, precision: int = 0) -> str:
    """A value in full, or a float with as few digits as keep its first `precision` bits."""
    if isinstance(value, np.timedelta64):
        with suppress(OverflowError):  # too long to count in microseconds
            if (whole := value.astype("m8[us]")) == value:
                return str(whole.item())
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto"))
    if precision and isinstance(value, float):
        slack = math.ldexp(1, math.frexp(value)[1] - precision)
        shorter = (float(f"{value:.{digits}g}") for digits in range(FEWEST_DIGITS, 17))
        value = next((x for x in shorter if abs(x - value) < slack), value)
    return str(value)


def show_item(item: Any) -> str:
    """A level or label that stands in a list. It is quoted if its ends would be unclear."""
    text = show(as_written(item) if isinstance(item, float) and len(repr(item)) > 15 else item)
    is_plain = text and text == text.strip() and text[0] not in "'\"" and {*text}.isdisjoint(",{}")
    return text if is_plain else repr(text)


def level_limit(max_levels: Any) -> int | None:
    return None if max_levels is None else whole_number("max_levels", max_levels, 1)


def condition(
    name: str,
    feature: Feature,
    cut: Cut,
    precision: int,
    left: bool,
    takes_missing: bool = False,
    max_levels: int | None = MAX_LEVELS_SHOWN,
) -> str:
    """What holds for the rows on one side of a cut."""
    if cut == math.inf:
        return f"{name} is not missing" if left else f"{name} is missing"
    if isinstance(cut, tuple):
        codes = cut[0] if left else cut[1]
        if not codes:
            return f"{name} is missing or another level"
        shown = list(map(show_item, feature.values(codes[:max_levels])))
        if len(codes) > len(shown):
            shown.append(f"and {len(codes) - len(shown)} more")
        text = f"{name} in {{{', '.join(shown)}}}"
    else:
        digits = precision if feature.kind is Kind.NUMBER else 0
        text = f"{name} {'<=' if left else '>'} {show(feature.threshold(cut), digits)}"
    return f"{text} or missing" if takes_missing else text
