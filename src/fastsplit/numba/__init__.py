"""Importing this module lets `@njit` functions take a `Splitter`, and search and partition with it.

>>> import numba, numpy as np, fastsplit.numba
>>> @numba.njit
... def best_threshold(splitter, y):
...     split = splitter.best_split(y, "gini")
...     return np.nan if split is None else split.threshold
>>> best_threshold(fastsplit.Splitter([1.0, 2.0, 4.0]), np.array([0, 0, 1]))
3.0
"""

from importlib.util import find_spec

if not find_spec("numba"):
    raise ImportError(
        "fastsplit.numba needs Numba. Install it with `pip install numba`, "
        'or with `pip install ".[numba]"` in the fastsplit folder.'
    )

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.extending import overload_attribute, overload_method, register_jitable

from fastsplit._base.arguments import Array
from fastsplit._core import Rule
from fastsplit.numba._arguments import (
    check_status,
    is_absent,
    read_features,
    read_rows,
    require_numbers,
)
from fastsplit.numba._types import SPLITTER, Held, call_core, criterion_facts

__all__ = ["Split"]

NO_SPLIT, LAST_RULE = int(Rule.LEAF), int(max(Rule))


class Split(NamedTuple):
    """What `best_split` returns in compiled code. Its fields are those of C's `fs_split`."""

    feature: int
    threshold: float
    missing_left: bool
    gain: float
    exact: bool
    rule: int
    limit: int
    levels: Array
    """For categories: the codes that go left, then those that go right."""
    n_left_levels: int


@overload_attribute(Held, "n_rows", strict=False)
def _n_rows(splitter: Any) -> Any:
    return (lambda splitter: splitter._facts.n_rows) if splitter == SPLITTER else None


@overload_attribute(Held, "n_features", strict=False)
def _n_features(splitter: Any) -> Any:
    return (lambda splitter: splitter._facts.n_features) if splitter == SPLITTER else None


@register_jitable
def _search(
    splitter: Any, y: Any, facts: Any, weights: Any, limits: Any, rows: Any, features: Any
) -> Split | None:
    n_rows, (min_samples_leaf, min_weight_leaf) = splitter.n_rows, limits
    if len(y) != n_rows:
        raise ValueError("y must have one entry per row of X")
    if not y.size or (facts.n_targets and y.size != facts.n_targets * n_rows):
        raise ValueError("y has the wrong number of columns for this criterion")
    if weights is not None and len(weights) != n_rows:
        raise ValueError("sample_weight must have one entry per row of X")
    if rows is not None and not len(rows):
        raise ValueError("rows is empty")
    if features is not None and not len(features):
        raise ValueError("features is empty")
    if min_samples_leaf < 1:
        raise ValueError("min_samples_leaf must be at least 1")
    if not 0 <= min_weight_leaf < np.inf:
        raise ValueError("min_weight_leaf must be finite and not negative")

    n_searched = n_rows if rows is None else len(rows)
    levels = np.empty(min(splitter._facts.max_levels + 1, n_searched), np.int32)
    objective = (facts.code, facts.reg_lambda, facts.reg_alpha, facts.custom, y, weights, *limits)
    status, found = call_core(
        "fastsplit_search",
        (splitter, *objective, rows, features, levels),
        (0, 0, 0.0, 0, 0, 0.0, 0, 0, 0),
    )
    check_status(status)
    rule, feature, threshold, limit, missing_left, gain, exact, n_left, n_levels = found
    if rule == NO_SPLIT:
        return None
    return Split(
        feature,
        threshold,
        missing_left != 0,
        gain,
        exact != 0,
        rule,
        limit,
        levels[:n_levels],
        n_left,
    )


@overload_method(Held, "best_split")
def _best_split(
    splitter: Any,
    y: Any,
    criterion: Any = "gini",
    rows: Any = None,
    features: Any = None,
    sample_weight: Any = None,
    min_samples_leaf: Any = 1,
    min_weight_leaf: Any = 0.0,
) -> Any:
    require_numbers("y", y, 2)
    if not is_absent(sample_weight):
        require_numbers("sample_weight", sample_weight, 1)
    if not isinstance(min_samples_leaf, int | types.Integer | types.Omitted):
        raise TypingError(f"min_samples_leaf must be an integer; got {min_samples_leaf}")
    has_floats = isinstance(y.dtype, types.Float)

    def best_split(
        splitter: Any,
        y: Any,
        criterion: Any = "gini",
        rows: Any = None,
        features: Any = None,
        sample_weight: Any = None,
        min_samples_leaf: Any = 1,
        min_weight_leaf: Any = 0.0,
    ) -> Any:
        facts = criterion_facts(criterion)
        if has_floats and facts.classifies:
            raise ValueError(
                "y must hold integer labels; for regression use criterion='squared_error'"
            )
        return _search(
            splitter,
            y,
            facts,
            sample_weight,
            (np.int64(min_samples_leaf), np.float64(min_weight_leaf)),
            read_rows(rows, splitter.n_rows),
            read_features(features, splitter.n_features),
        )

    return best_split if splitter == SPLITTER else None


@overload_method(Held, "partition")
def _partition(splitter: Any, split: Any, rows: Any = None) -> Any:
    given = split.type if isinstance(split, types.Optional) else split
    if getattr(given, "instance_class", None) is not Split:
        raise TypingError(f"split must come from best_split in compiled code; got {split}")

    def partition(splitter: Any, split: Any, rows: Any = None) -> Any:
        if split is None:
            raise TypeError("split must be a Split; got None")
        if not 0 <= split.feature < splitter.n_features:
            raise ValueError("split is on a column that X does not have")
        levels, n_left_levels = split.levels.astype(np.int32), np.int64(split.n_left_levels)
        if not (NO_SPLIT < split.rule <= LAST_RULE and 0 <= n_left_levels <= len(levels)):
            raise ValueError("split is not one that best_split gives")
        if rows is None:
            indices = np.arange(splitter.n_rows).astype(np.uint32)
        else:
            indices = read_rows(rows, splitter.n_rows)
        cut = (np.int64(split.rule), np.int64(split.feature), np.float64(split.threshold))
        sides = (np.int64(split.limit), np.int64(split.missing_left), levels, n_left_levels)
        status, (n_left,) = call_core(
            "fastsplit_partition", (splitter, *cut, *sides, indices), (0,)
        )
        check_status(status)
        divided = indices.astype(np.int64)
        return divided[:n_left], divided[n_left:]

    return partition if splitter == SPLITTER else None
