"""Splits in words."""

import math
from typing import Any

import numpy as np

from fastsplit._features import Cut, Feature

MAX_LEVELS_SHOWN = 20


def show(value: Any) -> str:
    """A value without the digits that are only rounding."""
    if isinstance(value, np.timedelta64) and (whole := value.astype("m8[us]")) == value:
        return str(whole.item())
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto"))
    if not isinstance(value, float) or len(repr(float(value))) < 16:
        return str(value)
    with np.errstate(over="ignore", under="ignore"):
        single = np.float32(value)
    return repr(float(str(single) if float(single) == value else f"{value:.15g}"))


def condition(
    name: str, feature: Feature, cut: Cut, left: bool, takes_missing: bool = False
) -> str:
    """What holds for the rows on one side of a cut."""
    if cut == math.inf:
        return f"{name} is not missing" if left else f"{name} is missing"
    if isinstance(cut, tuple):
        codes = cut[0] if left else cut[1]
        if not codes:
            return f"{name} is missing or another level"
        shown = list(map(show, feature.values(codes[:MAX_LEVELS_SHOWN])))
        if len(codes) > len(shown):
            shown.append(f"and {len(codes) - len(shown)} more")
        text = f"{name} in {{{', '.join(shown)}}}"
    else:
        text = f"{name} {'<=' if left else '>'} {show(feature.threshold(cut))}"
    return f"{text} or missing" if takes_missing else text
