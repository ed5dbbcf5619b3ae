"""Inputs of many shapes and kinds, from another generator than those in cases.py."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse


class Input(NamedTuple):
    X: Any
    y: Any
    weights: Any = None
    min_samples_leaf: int = 1
    max_depth: int | None = None
    encoded: Any = None  # X for the peers, if they cannot take it as it is

    @property
    def is_plain(self) -> bool:
        """Whether every peer can run it."""
        dense = isinstance(self.X, np.ndarray) and not np.isnan(self.X).any()
        unlimited = self.weights is None and self.min_samples_leaf == 1
        return dense and unlimited and self.y.dtype.kind == "i"


class Maker:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def table(self, n_rows: int = 30_000, n_columns: int = 12) -> Any:
        """Heavy-tailed columns on unlike scales."""
        cells = self.rng.standard_t(5, (n_rows, n_columns)) * self.rng.lognormal(size=n_columns)
        return cells.astype(np.float32)

    def score(self, X: Any) -> Any:
        """Main effects and an interaction in a few columns, plus noise."""
        z = X[:, self.rng.integers(X.shape[1], size=5)].astype(float)
        z = np.tanh((z - z.mean(0)) / (z.std(0) + 1e-9))
        return z @ self.rng.normal(size=5) + z[:, 0] * z[:, 1] + self.rng.normal(0, 0.3, len(X))

    def classes(self, X: Any, shares: Any = (0.5, 0.5), **options: Any) -> Input:
        score = self.score(X)
        return Input(X, np.quantile(score, np.cumsum(shares)[:-1]).searchsorted(score), **options)

    def reshaped(self, change: Callable[[Any], Any]) -> Input:
        plain = self.classes(self.table())
        return plain._replace(X=change(plain.X))

    def sorted_rows(self) -> Input:
        X, y, *_ = self.classes(self.table())
        order = np.lexsort((X[:, 0], y))
        return Input(X[order], y[order])

    def categories(self) -> Input:
        sizes = np.array([2, 3, 5, 8, 12, 30, 100, 500])
        codes = (self.rng.random((30_000, len(sizes))) ** 2 * sizes // 1).astype(np.float32)
        frame = pd.DataFrame(codes.astype(int)).astype("category").add_prefix("x")
        return self.classes(np.sin(7 * codes))._replace(X=frame, encoded=codes)

    def sparse(self) -> Input:
        X = scipy.sparse.random_array((10_000, 2000), density=0.01, dtype=np.float32, rng=self.rng)
        score = X @ self.rng.normal(size=2000) ** 3
        return Input(X.tocsr(), (score > 0).astype(int), max_depth=30)

    def regression(self, X: Any, **options: Any) -> Input:
        return Input(X, self.score(X), **options)


INPUTS: dict[str, Callable[[Maker], Input]] = {
    "20 rows": lambda m: m.classes(m.table(20, 4)),
    "300 rows": lambda m: m.classes(m.table(300)),
    "30,000 rows": lambda m: m.classes(m.table()),
    "1e7 rows, depth 2": lambda m: m.classes(m.table(10**7, 2), max_depth=2),
    "1 column": lambda m: m.classes(m.table(30_000, 1)),
    "1e4 columns": lambda m: m.classes(m.table(500, 10**4)),
    "30 classes": lambda m: m.classes(m.table(), np.full(30, 1 / 30)),
    "1,000 classes": lambda m: m.classes(m.table(10_000), np.full(1000, 1e-3)),
    "rare classes": lambda m: m.classes(m.table(), [0.001, 0.004, 0.99, 0.005]),
    "sorted rows": Maker.sorted_rows,
    "few values": lambda m: m.reshaped(lambda X: np.round(X) * np.float32(0.37)),
    "bits": lambda m: m.classes((m.rng.random((20_000, 100)) < 0.1).astype(np.float32)),
    "bytes": lambda m: m.reshaped(lambda X: (128 + 20 * X).clip(0, 255).astype(np.uint8)),
    "float64": lambda m: m.reshaped(lambda X: X * np.float64(np.pi)),
    "Fortran order": lambda m: m.reshaped(np.asfortranarray),
    "frame": lambda m: m.reshaped(lambda X: pd.DataFrame(X * np.float64(np.pi)).add_prefix("x")),
    "categories": Maker.categories,
    "missing": lambda m: m.reshaped(lambda X: np.where(m.rng.random(X.shape) < 0.2, np.nan, X)),
    "real weights": lambda m: m.classes(m.table(), weights=m.rng.lognormal(size=30_000)),
    "leaves of 20": lambda m: m.classes(m.table(), min_samples_leaf=20),
    "regression": lambda m: m.regression(m.table()),
    "regression, leaves of 5": lambda m: m.regression(m.table(), min_samples_leaf=5),
    "sparse": Maker.sparse,
}
