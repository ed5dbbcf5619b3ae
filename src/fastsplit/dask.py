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
from dask.array.core import concatenate3
from dask.base import compute, is_dask_collection
from dask.delayed import delayed
lazy from dask.dataframe.dispatch import concat

from fastsplit._data.criteria import CriterionLike, find_criterion
from fastsplit._data.reader import read
from fastsplit._data.schema import column_indices
from fastsplit._split import search as in_memory
from fastsplit._split.split import Split

__all__ = ["best_split", "feature_splits"]

MAX_GROUP_BYTES = 2**25


def _column_groups(X: Any) -> list[tuple[range, Any]]:
    """Runs of columns, each with its part of X."""
    if X.ndim == 1:
        return [(range(1), X)]
    if hasattr(X, "columns"):
        return [(range(j, j + 1), X[[name]]) for j, name in enumerate(X.columns)]
    column_bytes = X.shape[0] * X.dtype.itemsize
    width = 1 if math.isnan(column_bytes) else max(MAX_GROUP_BYTES // max(column_bytes, 1), 1)
    runs = [range(j, min(j + width, X.shape[1])) for j in range(0, X.shape[1], width)]
    return [(run, X[:, run.start : run.stop]) for run in runs]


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
        else delayed(concatenate3)(blocks.tolist())
    )


def _paired(argument: str, values: Any, X: Any) -> Any:
    """Dask reorders a frame's rows as it likes, so a series is paired with them by its index."""
    if not (hasattr(values, "loc") and hasattr(X, "loc")) or len(values) != len(X):
        return values
    if (own := values.index).equals(wanted := X.index):
        return values
    if own.is_unique and wanted.is_unique and wanted.isin(own).all():
        return values.loc[wanted]
    # Rows that were numbered as they were read, partition by partition, are still in that order.
    if wanted.dtype.kind == "i" and ((wanted == 0) | (np.diff(wanted, prepend=-1) == 1)).all():
        return values
    raise ValueError(
        f"{argument} cannot be paired with the rows of X by its index; take it from the same "
        "Dask frame, or pass an array if it is in the order of X"
    )


def _search_group(
    search: Callable[..., Any], first: int, X: Any, y: Any, weights: Any, options: dict[str, Any]
) -> list[Split | None]:
    found = search(
        X, _paired("y", y, X), sample_weight=_paired("sample_weight", weights, X), **options
    )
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
    if not is_dask_collection(X) or getattr(X, "ndim", 0) not in (1, 2):
        raise TypeError(
            f"X must be a Dask array or data frame of 1 or 2 dimensions; got {type(X).__name__}"
        )
    groups, empty = _column_groups(X), read(X._meta)
    if not groups:
        raise ValueError("X is empty: it has no columns")
    listed = None
    if categorical_features is not None and not isinstance(categorical_features, str):
        listed = column_indices(
            "categorical_features", categorical_features, groups[-1][0].stop, empty.names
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
    # A task sees only its own columns' names, which may be text where the others are not.
    names: dict[str, Any] = {} if empty.names else {"feature_name": None, "_labels": empty.labels}
    return [s and dataclasses.replace(s, **names) for splits in found for s in splits]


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

    `y` and `sample_weight` may be Dask collections or in memory. A series is paired with the rows
    of a frame by its index. `n_jobs` is per task.
    """
    return _run(
        in_memory.feature_splits,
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
        in_memory.best_split,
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
