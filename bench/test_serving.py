"""A fitted model: how quickly it predicts, and how much room it takes."""

import os
import pickle
import subprocess
import sys
import time
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pytest
import sklearn.ensemble
from cases import load
from test_boosting import data_for
from timing import best_times

from fastsplit import estimators

TABLE = "serving"

RESIDENT = """
import ctypes, sys, numpy as np, fastsplit as fs
def resident():
    ctypes.CDLL(None).malloc_trim(0)
    return int(open("/proc/self/statm").read().split()[1]) * 4096
fs.load, fs.Forest
before = resident()
model = fs.load(sys.argv[1])
model.predict(np.zeros((999, model.n_features)))
print(resident() - before)
"""


@pytest.mark.parametrize("data", ["1e5", "10% missing", "frame with text"])
def test_shallow_trees(results, data):
    X, y = data_for(data)
    options = {"max_depth": 6, "n_jobs": 1}
    ours = estimators.ExactGradientBoostingClassifier(
        max_leaf_nodes=None, early_stopping=False, **options
    )
    assert ours.fit(X, y).score(X, y) > 0.9
    if not find_spec("xgboost"):
        return
    theirs = import_module("xgboost").XGBClassifier(
        learning_rate=0.1, enable_categorical=True, **options
    )
    theirs.fit(X, y)
    peer, own = best_times(lambda: theirs.predict_proba(X), lambda: ours.predict_proba(X), rounds=5)
    name = f"predict 100 trees of depth 6, {data} ({1e3 * own:.0f} ms): speed-up over XGBoost"
    results.figures.append((name, peer / own, "at least", 3))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("kind", "data", "most"), [("Classifier", "1e5", 16), ("Regressor", "regression", 25)]
)
def test_size(results, tmp_path, kind, data, most):
    X, y = (part[:30_000] for part in load(data)[:2])
    ours, theirs = (
        getattr(module, f"RandomForest{kind}")(40, max_features=4, n_jobs=2, random_state=0).fit(
            X, y
        )
        for module in (estimators, sklearn.ensemble)
    )
    start = time.perf_counter()
    ours.predict(X[:1])
    first = time.perf_counter() - start
    path, other = tmp_path / "ours", tmp_path / "theirs"

    def pickled():
        other.write_bytes(pickle.dumps(theirs))
        return pickle.loads(other.read_bytes())

    peer, own = best_times(pickled, lambda: ours.save(path) or type(ours).load(path), rounds=5)
    assert np.array_equal(type(ours).load(path).predict(X), ours.predict(X))
    n_nodes = sum(member.tree_.node_count for member in ours.estimators_)
    memory = int(subprocess.check_output([sys.executable, "-c", RESIDENT, path]))
    name = f"full forest, {data}, {n_nodes:,} nodes"
    results.figures += [
        (f"{name}: bytes a node on disk", os.path.getsize(path) / n_nodes, "at most", most),
        (f"{name}: bytes a node in memory", memory / n_nodes, "at most", 50),
        (
            f"{name}: saving and loading, speed-up over scikit-learn's pickle",
            peer / own,
            "at least",
            1,
        ),
        (f"{name}: first prediction, ms", 1e3 * first, "at most", 20),
    ]
