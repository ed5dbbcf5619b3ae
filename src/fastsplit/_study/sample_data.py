"""Generated data for the demo and the reports."""

import numpy as np

from fastsplit._base.arguments import Array


def make_sample(
    n_rows: int, n_features: int = 20, n_classes: int = 2, seed: int = 0
) -> tuple[Array, Array]:
    """Normal features, and classes that cut a noisy function of the first five into equal parts."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_features), np.float32)
    a, b, c, d, e = (X[:, j % n_features] for j in range(5))
    score = a + 0.8 * b * c + np.abs(d) - 0.5 * e + 0.5 * rng.standard_normal(n_rows)
    return X, np.searchsorted(np.quantile(score, np.arange(1, n_classes) / n_classes), score)
