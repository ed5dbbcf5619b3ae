"""Other ways to do our jobs, each on one thread and with its data conversion inside the call.

A peer's `fit(data, criterion, depth)` returns a function that tells the leaves of its tree apart.
With `forest=True` it grows N_TREES, and the function gives some prediction per row.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from cases import Data
from other_python import PYTHON, interpreter

Leaves = Callable[[Any], Any]


N_TREES = 20


def sklearn_tree(data: Data, criterion: str, depth: int | None, forest: bool = False) -> Leaves:
    from sklearn import ensemble, tree

    task = "Regressor" if criterion == "squared_error" else "Classifier"
    if forest:
        model = getattr(ensemble, f"RandomForest{task}")(
            N_TREES, criterion=criterion, random_state=0
        )
        return model.fit(*data).predict
    return (
        getattr(tree, f"DecisionTree{task}")(criterion=criterion, max_depth=depth, random_state=0)
        .fit(*data)
        .apply
    )


def best_of_columns(X: Any, scan: Callable[[Any, Any], tuple[float, int]]) -> Leaves:
    """`scan` gets a column's order and where its value changes, and picks a cut."""
    best = (-np.inf, 0, 0.0)
    for j, column in enumerate(np.ascontiguousarray(X.T)):
        order = column.argsort()
        ordered = column[order]
        score, cut = scan(order, ordered[:-1] < ordered[1:])
        best = max(best, (score, -j, ordered[cut]))
    return lambda Z: Z[:, -best[1]] <= best[2]


def numpy_stump(data: Data, criterion: str, depth: int | None) -> Leaves:
    n = len(data.y)
    sizes = np.bincount(data.y)
    spread = n / (np.arange(1.0, n) * np.arange(n - 1.0, 0, -1))
    centred = [(data.y == c) - sizes[c] / n for c in range(len(sizes) == 2, len(sizes))]

    def scan(order: Any, changes: Any) -> tuple[float, int]:
        scores = sum(column[order[:-1]].cumsum() ** 2 for column in centred) * spread * changes
        return scores.max(), scores.argmax()

    return best_of_columns(data.X, scan)


@cache
def numba_scan() -> Any:
    import numba

    @numba.njit
    def scan(labels: Any, changes: Any, sizes: Any) -> tuple[float, int]:
        passed = np.zeros_like(sizes)
        left, right, best, cut = 0.0, float(np.sum(sizes * sizes)), 0.0, 0
        for i, changed in enumerate(changes):
            label = labels[i]
            passed[label] += 1
            left += 2 * passed[label] - 1
            right -= 2 * (sizes[label] - passed[label]) + 1
            score = left / (i + 1) + right / (len(changes) - i)
            if changed and score > best:
                best, cut = score, i
        return best, cut

    return scan


def numba_stump(data: Data, criterion: str, depth: int | None) -> Leaves:
    sizes = np.bincount(data.y)
    return best_of_columns(
        data.X, lambda order, changes: numba_scan()(data.y[order], changes, sizes)
    )


def snapml_tree(binned: bool) -> Callable[..., Leaves]:
    def fit(data: Data, criterion: str, depth: int | None, forest: bool = False) -> Leaves:
        import snapml

        model = snapml.DecisionTreeClassifier(max_depth=depth, use_histograms=binned, n_jobs=1)
        if forest:
            model = snapml.RandomForestClassifier(
                n_estimators=N_TREES,
                max_features=math.isqrt(data.X.shape[1]),
                use_histograms=binned,
                n_jobs=1,
            )
        model.fit(data.X, data.y)
        return lambda Z: model.predict_proba(Z)[:, 0]

    return fit


def onedal_tree(method: str) -> Callable[..., Leaves]:
    """oneDAL has no single tree, so that is a forest of one that sees every row and column."""

    def fit(data: Data, criterion: str, depth: int | None, forest: bool = False) -> Leaves:
        import daal4py

        daal4py.daalinit(1)
        width, is_regression = data.X.shape[1], criterion == "squared_error"
        task = "regression" if is_regression else "classification"
        classes = [] if is_regression else [int(data.y.max()) + 1]
        trainer = getattr(daal4py, f"decision_forest_{task}_training")(
            *classes,
            fptype="float",
            method=method,
            nTrees=N_TREES if forest else 1,
            bootstrap=forest,
            minBinSize=1,
            featuresPerNode=math.isqrt(width) if forest and classes else width,
            maxTreeDepth=depth or 0,
            minObservationsInLeafNode=1,
        )
        model = trainer.compute(data.X, data.y.astype(np.float32).reshape(-1, 1)).model
        if is_regression:
            predictor = daal4py.decision_forest_regression_prediction(fptype="float")
            return lambda Z: predictor.compute(Z, model).prediction[:, 0]
        predictor = daal4py.decision_forest_classification_prediction(
            *classes, fptype="float", resultsToEvaluate="computeClassProbabilities"
        )
        return lambda Z: predictor.compute(Z, model).probabilities[:, 0]

    return fit


class Peer(NamedTuple):
    module: str
    fit: Callable[..., Leaves]
    exact: bool = True
    stumps_only: bool = False
    regresses: bool = False
    most_columns: float = math.inf  # for whole trees


_PEERS = {
    "scikit-learn": Peer("sklearn", sklearn_tree, regresses=True),
    "NumPy sweep": Peer("numpy", numpy_stump, stumps_only=True),
    "Numba sweep": Peer("numba", numba_stump, stumps_only=True),
    "oneDAL": Peer("daal4py", onedal_tree("defaultDense"), regresses=True),
    "oneDAL, binned": Peer("daal4py", onedal_tree("hist"), exact=False, regresses=True),
    "Snap ML": Peer("snapml", snapml_tree(binned=False)),
    # Its forest on 784 columns and ten classes had not ended after six minutes.
    "Snap ML, binned": Peer("snapml", snapml_tree(binned=True), exact=False, most_columns=200),
}
PEERS = {name: peer for name, peer in _PEERS.items() if find_spec(peer.module)}
if PYTHON:
    PEERS |= {
        name: _PEERS[name]._replace(fit=partial(interpreter(PYTHON).fit, name))
        for name in interpreter(PYTHON).names
        if name not in PEERS
    }


def split_peers(data: Data) -> list[str]:
    """Those for Gini or squared error, without weights or missing cells."""
    return [name for name, peer in PEERS.items() if peer.regresses or data.y.dtype.kind != "f"]


def tree_peers(data: Data) -> list[str]:
    peers = {name: PEERS[name] for name in split_peers(data)}
    width = data.X.shape[1]
    return [
        name for name, own in peers.items() if not own.stumps_only and width <= own.most_columns
    ]
