"""A tree as nested rules, in the types of strict JSON."""

import datetime
import math
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np

from fastsplit._data.classes import Classes, shares_by_target
from fastsplit._data.columns import Kind
from fastsplit._data.features import Cut, Feature
from fastsplit._data.levels import plain_level
from fastsplit._data.times import as_time, tick_length, with_fixed_unit
from fastsplit._tree.tree import Tree


def _duration(value: Any) -> str:
    time = with_fixed_unit(as_time(value), "a duration")
    ticks = int(time.view(np.int64))
    seconds, attoseconds = divmod(abs(ticks) * tick_length(time.dtype), 10**18)
    fraction = f".{attoseconds:018}".rstrip("0") if attoseconds else ""
    return f"{'-' * (ticks < 0)}PT{seconds}{fraction}S"


def _plain(value: Any, in_utc: bool = False) -> Any:
    """What JSON has no type for becomes text that loses nothing."""
    match value:
        case list() | np.ndarray():
            return [_plain(item, in_utc) for item in value]
        case np.timedelta64() | datetime.timedelta():
            return _duration(value)
        case np.datetime64():
            return str(np.datetime_as_string(value, timezone="UTC" if in_utc else "naive"))
        case datetime.date() | datetime.time():
            return value.isoformat()
        case np.generic() if not isinstance(value, np.longdouble):
            return _plain(value.item())
        case float() if not math.isfinite(value):
            return str(Decimal(value))  # "Infinity", which Python and JavaScript both read
        case bytes():
            return value.decode(errors="backslashreplace")
        case _ if type(value) in (bool, int, float, str):
            return value
    return str(plain_level(value))


def _outcomes(tree: Tree, classes: Classes | None) -> list[dict[str, Any]]:
    predictions = _plain(tree._predictions)
    if classes is None:
        return [{"prediction": prediction} for prediction in predictions]
    return [
        {"prediction": prediction, "shares": _plain(shares_by_target(classes, shares))}
        for prediction, shares in zip(predictions, tree.nodes.value, strict=True)
    ]


def _level_sets(feature: Feature, cut: Cut) -> tuple[Any, Any]:
    """An ordered column has them too, so that a reader needs no list of its levels."""
    if isinstance(cut, tuple):
        return cut
    codes = np.arange(len(feature.levels))
    return codes[codes <= cut].tolist(), codes[codes > cut].tolist()


def as_dict(tree: Tree) -> dict[str, Any]:
    nodes, schema = tree.nodes, tree._schema

    @cache
    def levels_of(index: int) -> Any:
        feature = schema.feature(index)
        return _plain(list(feature.values(range(len(feature.levels)))), bool(feature.time_zone))

    def rule_of(node: int, index: int) -> dict[str, Any]:
        feature, cut = schema.feature(index), tree._cut(node)
        if feature.kind in (Kind.CATEGORY, Kind.ORDERED):
            levels = levels_of(index)
            left, right = ([levels[code] for code in side] for side in _level_sets(feature, cut))
            return {"rule": "levels", "left_levels": left, "right_levels": right}
        if cut == math.inf:
            return {"rule": "present"}
        threshold = _plain(feature.threshold(cut), bool(feature.time_zone))
        return {"rule": "threshold", "threshold": threshold}

    figures = {name: _plain(getattr(nodes, name)) for name in ("n_samples", "weight", "impurity")}
    entries = [
        {"node": node, **outcome, **{name: values[node] for name, values in figures.items()}}
        for node, outcome in enumerate(_outcomes(tree, tree.classes))
    ]
    for node in np.flatnonzero(nodes.left >= 0).tolist():
        index = int(nodes.feature[node])
        entries[node] |= {
            "feature": schema.names[index] if schema.names else index,
            **rule_of(node, index),
            "missing_left": bool(nodes.missing_left[node]),
            "gain": _plain(nodes.gain[node]),
            "left": entries[nodes.left[node]],
            "right": entries[nodes.right[node]],
        }
    return {
        "criterion": tree.criterion,
        "n_features": tree.n_features,
        "feature_names": _plain(list(schema.names)) if schema.names else None,
        "classes": None if tree.classes is None else _plain(tree.classes),
        "root": entries[0],
    }
