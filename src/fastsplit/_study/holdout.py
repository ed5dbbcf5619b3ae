"""The shape and held-out accuracy of each criterion's trees, as the rows are divided anew."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._study.report import CRITERIA
from fastsplit._tree.tree import Tree


def draw_test_rows(codes: Array, n_test: int, rng: np.random.Generator) -> Array:
    """A mask of `n_test` random rows, in which each class has its share to within one row."""
    by_class = np.lexsort((rng.random(len(codes)), codes))
    steps = (np.arange(n_test) * len(codes) + rng.integers(len(codes))) // n_test
    mask = np.zeros(len(codes), bool)
    mask[by_class[steps]] = True
    return mask


def tree_shape(tree: Tree) -> dict[str, float]:
    """Balance is the share of rows that take the smaller side, over all splits: 0.5 at best."""
    rows, inner = tree.nodes.n_samples, tree.nodes.left >= 0
    smaller = np.minimum(rows[tree.nodes.left[inner]], rows[tree.nodes.right[inner]])
    steps = rows[inner].sum()
    return {
        "depth": tree.depth,
        "mean_depth": steps / rows[0],
        "leaves": tree.n_leaves,
        "balance": smaller.sum() / steps if steps else 0.5,
    }


def _spread(values: Array) -> dict[str, Any]:
    return {"mean": float(values.mean()), "sd": float(values.std(ddof=1)), "all": values.tolist()}


def measure_trees(
    grow: Callable[..., Tree],
    X: Any,
    codes: Array,
    n_test: int,
    rng: np.random.Generator,
    repeats: Iterable[Any],
) -> dict[str, Any]:
    """Each measure under both criteria, which are given the same divisions, and its difference."""
    runs: dict[str, list[dict[str, float]]] = {criterion: [] for criterion in CRITERIA}
    for _ in repeats:
        test = draw_test_rows(codes, n_test, rng)
        for criterion in CRITERIA:
            # A row of weight 0 does not exist, so no kind of X needs to be sliced.
            tree = grow(criterion, sample_weight=~test)
            accuracy = (tree.predict(X) == codes)[test].mean()
            runs[criterion].append({**tree_shape(tree), "accuracy": accuracy})
    # The divisions share rows, so more of them shrink the error only so far (Nadeau and Bengio).
    error_per_sd = math.sqrt(1 / len(runs["gini"]) + n_test / (len(codes) - n_test))
    measures = {}
    for name in runs["gini"][0]:
        gini, entropy = (np.array([run[name] for run in runs[c]], float) for c in CRITERIA)
        difference = _spread(entropy - gini)
        difference["standard_error"] = difference["sd"] * error_per_sd
        measures[name] = {
            "gini": _spread(gini),
            "entropy": _spread(entropy),
            "difference": difference,
        }
    return measures
