"""The sweeps of `python -m fastsplit timing`, one benchmark apiece."""

import pytest

import fastsplit as fs
from fastsplit._sweep_costs import CLASS_COUNTS, N_ROWS, VARIANTS, planted_column
from fastsplit._timing import Trial


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.parametrize("n_classes", CLASS_COUNTS)
def test_sweep(timed, benchmark, n_classes, name):
    values, labels = planted_column(n_classes, N_ROWS)
    trial, variant = Trial(values, labels, n_classes), VARIANTS[name]
    group = f"{N_ROWS - 1:,} thresholds, {n_classes} classes"
    (_, n_left), seconds = timed(lambda: trial.time(variant.code), group)
    split = variant.criterion and fs.best_split(values, labels, variant.criterion)
    assert n_left == (split.left.n_samples if split else 0)
    if seconds is not None:
        benchmark.extra_info["ns_per_threshold"] = 1e9 * seconds / (N_ROWS - 1)
