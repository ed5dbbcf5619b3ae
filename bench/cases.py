"""The data that the benchmarks run on: float32 in C order, unless a case says otherwise."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_breast_cancer, make_classification


class Data(NamedTuple):
    X: Any
    y: Any
    weights: Any = None

    @property
    def criteria(self) -> list[str]:
        return ["squared_error"] if self.y.dtype.kind == "f" else ["gini", "entropy"]


@cache
def synthetic(n_rows: int, n_classes: int = 2) -> Data:
    X, y = make_classification(
        n_rows, 20, n_informative=10, n_classes=n_classes, flip_y=0.05, random_state=0
    )
    return Data(np.ascontiguousarray(X, np.float32), y)


def variant(name: str) -> Data:
    X, y, _ = synthetic(100_000)
    rng = np.random.default_rng(0)
    makers = {
        "skewed": lambda: Data(np.exp(X), y),
        "integers": lambda: Data(np.round(3 * X), y),
        "noise": lambda: Data(X, rng.permutation(y)),
        "float64": lambda: Data(X * rng.uniform(1, 1.001, X.shape), y),
        "Fortran order": lambda: Data(np.asfortranarray(X), y),
        "weights": lambda: Data(X, y, rng.random(len(y))),
        "10% missing": lambda: Data(np.where(rng.random(X.shape) < 0.1, np.nan, X), y),
        "regression": lambda: Data(X, X @ rng.normal(size=20) + 3 * rng.normal(size=len(y))),
    }
    return makers[name]()


FORMS = ("float64", "Fortran order", "weights", "10% missing", "regression")


@cache
def load(name: str) -> Data:
    """A named case, or the path of an .npz file with `X` and `y`."""
    if name.endswith(".npz"):
        with np.load(name, allow_pickle=False) as file:
            # Every peer can run once codes are numbers and NaN is -1.
            return Data(
                np.ascontiguousarray(np.nan_to_num(file["X"], nan=-1), np.float32), file["y"]
            )
    if name in ("cancer", "tiny"):
        X, y = load_breast_cancer(return_X_y=True)
        rows, n_columns = (slice(None), 30) if name == "cancer" else (slice(40, 60), 4)
        return Data(np.ascontiguousarray(X[rows, :n_columns], np.float32), y[rows])
    sizes = {"1e5": (100_000,), "1e6": (1_000_000,), "1e5, 10 classes": (100_000, 10)}
    return synthetic(*sizes[name]) if name in sizes else variant(name)


def short_name(name: str) -> str:
    return Path(name).stem if name.endswith(".npz") else name
