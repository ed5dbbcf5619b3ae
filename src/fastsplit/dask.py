"""Exact split search on Dask arrays and data frames that no worker could hold.

Each task gets whole columns and the targets, so one column plus the targets must fit a worker.
"""

import dataclasses
import math
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

if not find_spec("dask"):
    raise ImportError(
        'fastsplit.dask needs Dask. Install it with `pip install "dask[array,dataframe]"`, '
        'or with `pip install ".[dask]"` in the fastsplit folder.'
    )

import numpy as np
from dask.base import compute, is_dask_collection
from dask.delayed import delayed
lazy from dask.dataframe.dispatch import concat

from fastsplit import _search
from fastsplit._criteria import CriterionLike, find_criterion
from fastsplit._split import Split
from fastsplit._table import column_indices

__all__ = ["best_split", "feature_splits"]

MAX_GROUP_BYTES = 2**25


def _column_groups(X: Any) -> tuple[list[tuple[range, Any]], tuple[str, ...] | None]:
    """Runs of columns, each with its part of X; and the columns' names."""
    if not is_dask_collection(X) or getattr(X, "ndim", 0) not in (1, 2):
        raise TypeError(
            f"X must be a Dask array or data frame of 1 or 2 dimensions; got {type(X).__name__}"
        )
    if X.ndim == 1:
        name = getattr(X, "name", None) if hasattr(X, "to_frame") else None
        return [(range(1), X)], (name,) if isinstance(name, str) else None
    if hasattr(X, "columns"):
        names = tuple(X.columns)
        groups = [(range(j, j + 1), X[[name]]) for j, name in enumerate(names)]
        return groups, names if all(isinstance(name, str) for name in names) else None
    column_bytes = X.shape[0] * X.dtype.itemsize
    width = 1 if math.isnan(column_bytes) else max(MAX_GROUP_BYTES // max(column_bytes, 1), 1)
    runs = [range(j, min(j + width, X.shape[1])) for j in range(0, X.shape[1], width)]
    return [(run, X[:, run.start : run.stop]) for run in runs], None


def _join_frames(partitions: list[Any]) -> Any:
    return concat(partitions, uniform=True)  # type: ignore[no-untyped-call]


def _in_one_piece(data: Any) -> Any:
    """Left to itself, Dask would optimise each piece apart, and so read all of X for each."""
    if not hasattr(data, "to_delayed"):
        return delayed(data, traverse=False)
    blocks = data.to_delayed(optimize_graph=False)
    return (
        delayed(_join_frames)(blocks)
        if isinstance(blocks, list)
        else delayed(np.block)(blocks.tolist())
    )


def _search_group(
    search: Callable[..., Any],
    first: int,
    X: Any,
    y: Any,
    sample_weight: Any,
    options: dict[str, Any],
) -> list[Split | None]:
    found = search(X, y, sample_weight=sample_weight, **options)
    splits = found if isinstance(found, list) else [found]
    return [s and dataclasses.replace(s, feature=first + s.feature) for s in splits]


def _run(
    search: Callable[..., Any],
    X: Any,
    y: Any,
    sample_weight: Any,
    categorical_features: Any,
    **options: Any,
) -> list[Split | None]:
    find_criterion(options["criterion"])
    groups, names = _column_groups(X)
    if not groups:
        raise ValueError("X is empty: it has no columns")
    listed = None
    if categorical_features is not None and not isinstance(categorical_features, str):
        listed = column_indices(
            "categorical_features", categorical_features, groups[-1][0].stop, names
        )
    # As single objects in the graph, these are gathered once and then shared by the tasks.
    y, sample_weight = _in_one_piece(y), _in_one_piece(sample_weight)
    tasks = []
    for run, part in groups:
        own = (
            categorical_features
            if listed is None
            else [int(j - run.start) for j in listed if j in run]
        )
        arguments = options | {"categorical_features": own}
        tasks.append(
            delayed(_search_group)(
                search,
                run.start,
                _in_one_piece(part),
                y,
                sample_weight,
                delayed(arguments, traverse=False),
            )
        )
    found = compute(*tasks)  # type: ignore[no-untyped-call]
    return [split for splits in found for split in splits]


def feature_splits(
    X: Any,
    y: Any,
    criterion: CriterionLike = "gini",
    *,
    sample_weight: Any = None,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    categorical_features: Any = "from_dtype",
    n_jobs: int | None = 1,
) -> list[Split | None]:
    """As `fastsplit.feature_splits`, computed on the active Dask scheduler.

    `y` and `sample_weight` may be Dask collections or in memory. `n_jobs` is per task.
    """
    return _run(
        _search.feature_splits,
        X,
        y,
        sample_weight,
        categorical_features,
        criterion=criterion,
        min_samples_leaf=min_samples_leaf,
        min_weight_leaf=min_weight_leaf,
        n_jobs=n_jobs,
    )


def best_split(
    X: Any,
    y: Any,
    criterion: CriterionLike = "gini",
    *,
    sample_weight: Any = None,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    categorical_features: Any = "from_dtype",
    n_jobs: int | None = 1,
) -> Split | None:
    """As `fastsplit.best_split`, computed on the active Dask scheduler. See `feature_splits`."""
    found = _run(
        _search.best_split,
        X,
        y,
        sample_weight,
        categorical_features,
        criterion=criterion,
        min_samples_leaf=min_samples_leaf,
        min_weight_leaf=min_weight_leaf,
        n_jobs=n_jobs,
    )
    splits, best = list(filter(None, found)), None
    for split in splits:
        gain, tolerance = split._merit
        if best is None or gain - best._merit[0] > tolerance:
            best = split
    return best and dataclasses.replace(best, exact=all(split.exact for split in splits))
