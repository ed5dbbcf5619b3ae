"""Another thread changes the arrays during a call. Any answer will do, or a ValueError.

tests/sanitized-python makes a stray read or write fatal here.
"""

import sys
import threading
import time
import warnings
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import scipy.sparse

import fastsplit as fs
from fastsplit._base.record import are_same
from fastsplit.estimators import RandomForestClassifier

N_ROWS = 3000


@contextmanager
def changing(*arrays):
    """Afterwards the arrays are as they were."""
    finished = threading.Event()

    def change():
        rng, originals = np.random.default_rng(0), [array.copy() for array in arrays]
        while not finished.is_set():
            for array, original in zip(arrays, originals, strict=True):
                array[...] = np.roll(original, rng.integers(len(array)), axis=0)
                if rng.random() < 0.1:
                    array[rng.integers(len(array)) :] = rng.choice([0, 1, 100])
            time.sleep(1e-4)
        for array, original in zip(arrays, originals, strict=True):
            array[...] = original

    thread, interval = threading.Thread(target=change), sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        sys.setswitchinterval(interval)


CALLS = {
    "search": lambda X, y, w: fs.best_split(X, y, "entropy", sample_weight=w),
    "each": lambda X, y, w: fs.feature_splits(X, y, "absolute_error"),
    "curve": lambda X, y, w: fs.gain_curve(w, y),
    "splitter": lambda X, y, w: fs.Splitter(X).best_split(y, rows=y),
    "tree": lambda X, y, w: fs.grow_tree(X, y, "entropy", max_depth=6).decision_path(X),
    "regression": lambda X, y, w: fs.grow_tree(X, w, "poisson", max_depth=4, sample_weight=y),
    "forest": lambda X, y, w: (
        RandomForestClassifier(2, max_depth=4, random_state=0).fit(X, y, w).predict(X)
    ),
}


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_calls_end_while_their_data_changes(name, sparse):
    rng = np.random.default_rng(0)
    X, y, w = rng.random((N_ROWS, 6)), rng.integers(3, size=N_ROWS), rng.random(N_ROWS)
    X[X > 0.9], X[X < 0.3] = np.nan, 0
    X = scipy.sparse.csr_array(X) if sparse else X
    with warnings.catch_warnings(action="ignore"):
        undisturbed = CALLS[name](X, y, w)
        with changing(X.data if sparse else X, y, w):
            for _ in range(30):
                with suppress(ValueError):
                    CALLS[name](X, y, w)
        assert are_same(CALLS[name](X, y, w), undisturbed)
