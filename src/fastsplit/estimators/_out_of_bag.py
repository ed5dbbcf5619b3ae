"""Predicting each training row by the trees that never drew it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from fastsplit._base.arguments import Array, warn
from fastsplit._data.classes import Classes, as_indices, each_target, likeliest, shares_by_target
from fastsplit._tree.tree import Tree

ATTRIBUTES = ("oob_score_", "oob_decision_function_", "oob_prediction_")
# How much more of the weight than of the rows may go unscored, before the rest is no fair sample.
MOST_BIAS = 0.05


def mean_values(
    trees: list[Tree], leaves: Iterable[Array], draws: Iterable[Array], n_rows: int
) -> tuple[Array, Array]:
    """Each row's mean over those trees, and a mask of the rows that have any."""
    sums, n_trees = np.zeros((n_rows, trees[0]._block.n_values)), np.zeros(n_rows)
    for tree, reached, counts in zip(trees, leaves, draws, strict=True):
        unseen = np.flatnonzero(counts == 0)
        sums[unseen] += tree._unpacked().value[reached[unseen]]
        n_trees[unseen] += 1
    return sums / np.maximum(n_trees, 1)[:, None], n_trees > 0


def rows_to_score(predicted: Array, existing: Array, chances: Array | None) -> Array:
    """A mask of the rows that have weight and a prediction; of none, if those would mislead."""
    lacking = existing & ~predicted
    if not lacking.any():
        return existing
    problem = f"{lacking.sum()} rows have no out-of-bag prediction"
    if chances is not None:
        chances = chances / chances.max()
        if chances[lacking].sum() / chances.sum() > lacking.sum() / existing.sum() + MOST_BIAS:
            warn(
                f"{problem}, because their weights put them in every tree's sample. The other rows "
                "would flatter the forest, so oob_score_ is NaN; lower max_samples, or use "
                "class_weight='balanced_subsample'"
            )
            return np.zeros_like(existing)
    warn(f"{problem}; grow more trees")
    return existing & predicted


def attributes(
    means: Array, scored: Array, y: Array, classes: Classes | None, oob_score: Any
) -> dict[str, Any]:
    """What a forest shows of them. For classes, `y` has their codes. `oob_score` is True or a
    metric, which gets the user's own labels."""
    if classes is None:
        name, metric = "oob_prediction_", r2_score
        shown = predicted = means.reshape(y.shape)
    else:
        name, metric = "oob_decision_function_", accuracy_score
        if not callable(oob_score):  # scikit-learn's metrics do not take every kind of label
            classes = as_indices(classes)
        shown, predicted = means, likeliest(classes, means)
        y = np.concatenate(each_target(classes))[y]
        if isinstance(classes, list):
            shown = np.stack(shares_by_target(classes, means), axis=-1)
    metric = oob_score if callable(oob_score) else metric
    score = metric(y[scored], predicted[scored]) if scored.any() else np.nan
    return {name: shown, "oob_score_": score}
