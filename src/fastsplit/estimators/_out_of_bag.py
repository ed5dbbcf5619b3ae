"""Predicting each training row by the trees that never drew it."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from fastsplit._arguments import Array
from fastsplit._classes import likeliest, shares_by_target
from fastsplit._targets import Targets
from fastsplit._tree_group import TreeGroup

ATTRIBUTES = ("oob_score_", "oob_decision_function_", "oob_prediction_")


def mean_values(
    group: TreeGroup, X: Any, n_rows: int, draws: Iterable[Array], n_jobs: int | None
) -> tuple[Array, Array]:
    """Each row's mean over those trees, and a mask of the rows that have any."""
    sums, n_trees = np.zeros((n_rows, group.trees[0].nodes.value.shape[1])), np.zeros(n_rows)
    for tree, leaves, counts in zip(group.trees, group.leaves(X, n_jobs), draws, strict=True):
        unseen = np.flatnonzero(counts == 0)
        sums[unseen] += tree.nodes.value[leaves[unseen]]
        n_trees[unseen] += 1
    scored = n_trees > 0
    if not scored.all():
        warnings.warn(
            f"{(~scored).sum()} rows have no out-of-bag prediction; grow more trees", stacklevel=4
        )
    return sums / np.maximum(n_trees, 1)[:, None], scored


def attributes(means: Array, scored: Array, targets: Targets, oob_score: Any) -> dict[str, Any]:
    """What a forest shows of them. `oob_score` is True or a metric."""
    actual, indices = targets.values, targets.classes
    if indices is None:
        name, metric = "oob_prediction_", r2_score
        shown = predicted = means.reshape(actual.shape)
    else:
        name, metric = "oob_decision_function_", accuracy_score
        shown, predicted = means, likeliest(indices, means).astype(int)
        if isinstance(indices, list):
            shown = np.stack(shares_by_target(indices, means), axis=-1)
            actual = actual - 2 * np.arange(len(indices))
    metric = oob_score if callable(oob_score) else metric
    score = metric(actual[scored], predicted[scored]) if scored.any() else np.nan
    return {name: shown, "oob_score_": score}
