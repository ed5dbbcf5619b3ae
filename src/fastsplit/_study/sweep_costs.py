"""What one threshold costs under each way to score it."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._split.search import best_split
from fastsplit._study.stopwatch import estimate, time_in_turn, timer_of
from fastsplit._study.sweeps import Trial

CLASS_COUNTS = (2, 10, 100)
N_ROWS = 1 << 15  # too many for a branch predictor to learn, and few enough to stay in cache


class Variant(NamedTuple):
    label: str
    criterion: str | None = None
    rival: str | None = None  # the Gini variant that differs from this only in its score


# By their names in csrc/timing/trial.h.
VARIANTS = frozendict(
    {
        "ordering": Variant("ordering (radix sort)"),
        "scalar_counting": Variant("scalar counting alone"),
        "scalar_gini": Variant("scalar Gini, per class", "gini"),
        "scalar_log2": Variant("scalar entropy, log2 per class", "entropy", "scalar_gini"),
        "running_gini": Variant("scalar Gini, running sums", "gini"),
        "running_table": Variant("scalar entropy, n log n table", "entropy", "running_gini"),
        "vector_counting": Variant("vector counting alone"),
        "vector_gini": Variant("vector Gini", "gini"),
        "vector_log": Variant("vector entropy, polynomial log", "entropy", "vector_gini"),
        "vector_rough_log": Variant("vector entropy, rough polynomial", "entropy", "vector_gini"),
    }
)


def planted_column(n_classes: int, n_rows: int) -> tuple[Array, Array]:
    """Distinct values in random order, and noisy labels with one cut that is clearly the best.

    Even classes prevail below the cut and odd ones above it. The rows next to it have no noise,
    so that neither the criterion nor float rounding can move it.
    """
    rng = np.random.default_rng(n_classes)
    values = rng.standard_normal(n_rows)
    past_cut = values.argsort().argsort() - 2 * n_rows // 5
    flipped = (rng.random(n_rows) < 0.1) & (np.abs(past_cut) > 64)
    labels = 2 * rng.integers(n_classes // 2, size=n_rows) + ((past_cut >= 0) ^ flipped)
    return values, labels.astype(np.int32)


def _checked_seconds(trial: Trial, name: str, expected: int, repeats: int) -> float:
    # The trial's own seconds are wall time, which a busy core stretches.
    found: list[int] = []
    seconds = timer_of(lambda: found.append(trial.time(name, repeats)[1]))(1)
    variant, [n_left] = VARIANTS[name], found
    if variant.criterion and n_left != expected:
        raise RuntimeError(
            f"{variant.label} put {n_left} rows on the left, but best_split puts {expected}"
        )
    return seconds


def measure_sweeps(n_classes: int, rounds: Iterable[Any]) -> dict[str, Any]:
    """Nanoseconds per threshold, entropy over Gini, and the sort's share of a sort and a sweep."""
    values, labels = planted_column(n_classes, N_ROWS)
    trial, split = Trial(values, labels, n_classes), best_split(values, labels)
    assert split is not None
    timers = {
        name: partial(_checked_seconds, trial, name, split.left.n_samples) for name in VARIANTS
    }
    seconds = time_in_turn(timers, rounds)
    ordering = seconds["ordering"]
    return {
        "n_classes": n_classes,
        "n_thresholds": N_ROWS - 1,
        "n_left": split.left.n_samples,
        "ns_per_threshold": {
            name: estimate(1e9 * seconds[name] / (N_ROWS - 1)) for name in VARIANTS
        },
        "entropy_over_gini": {
            name: estimate(seconds[name] / seconds[variant.rival])
            for name, variant in VARIANTS.items()
            if variant.rival
        },
        "ordering_share": {
            name: estimate(ordering / (ordering + seconds[name]))
            for name, variant in VARIANTS.items()
            if variant.criterion
        },
    }
