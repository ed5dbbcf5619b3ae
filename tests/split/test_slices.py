"""Columns that make the strip route peel, divide again, or give up. Each engine must agree."""

import numpy as np
import pytest
from engines import on_every_engine

import fastsplit as fs

COLUMNS = {
    "noise": lambda rng, n: rng.random(n),
    "small integers": lambda rng, n: rng.integers(-20, 20, n),
    "wide integers": lambda rng, n: rng.integers(10**6, size=n),
    "mostly the lowest": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.1),
    "mostly one in the middle": lambda rng, n: rng.integers(-9, 9, n) * (rng.random(n) < 0.2),
    "every octave": lambda rng, n: 2 ** rng.uniform(-140, 120, n),
    "denormal": lambda rng, n: rng.integers(200, size=n) * 1e-45,
    "one outlier": lambda rng, n: np.append(rng.random(n - 1), 1e25),
    "infinite": lambda rng, n: np.append(rng.random(n - 1), np.inf),
    "mostly missing": lambda rng, n: np.where(rng.random(n) < 0.8, np.nan, rng.random(n)),
}


@pytest.mark.parametrize("n_rows", [7, 17, 48, 49, 300, 20_000])
@pytest.mark.parametrize("n_classes", [2, 3, 5, 40])
@pytest.mark.parametrize("heaviest", [1, 3, 255])
def test_each_column(heaviest, n_classes, n_rows):
    rng = np.random.default_rng([heaviest, n_classes, n_rows])
    X = np.column_stack([make(rng, n_rows) for make in COLUMNS.values()]).astype(np.float32)
    y, weights = rng.integers(n_classes, size=n_rows), rng.integers(heaviest, size=n_rows) + 1
    for criterion, least in ("gini", 1), ("entropy", 2):
        options = {"sample_weight": weights, "min_samples_leaf": least}
        splits = on_every_engine(fs.feature_splits, X, y, criterion, **options)
        best = on_every_engine(fs.best_split, X, y, criterion, **options)
        assert best.gain == pytest.approx(max(split.gain for split in splits if split), rel=1e-9)
