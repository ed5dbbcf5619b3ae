"""Memory over many calls, on error paths, and when there is too little."""

import ctypes
import gc
import pickle
import platform
import sys
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from processes import output_of

import fastsplit as fs
from fastsplit.estimators import RandomForestRegressor

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="asks glibc's allocator")

N_CALLS = 100
rng = np.random.default_rng(0)
X, y, weights = rng.random((300, 4)), rng.integers(3, size=300), rng.random(300)
frame = pd.DataFrame({"number": X[:, 0], "text": np.array(list("abc"))[y]})
sparse = scipy.sparse.csr_array(X * (X > 0.8))
tall, tall_y = rng.random((4000, 40), "f4"), rng.integers(2, size=4000)
splitter, tree = fs.Splitter(X), fs.grow_tree(X, y)
forest = RandomForestRegressor(2, max_depth=2).fit(X, y)
INPUTS = (X, y, weights, frame, sparse, tall, splitter, tree)


class Usage(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def in_use():
    """Bytes from malloc, Python's own small blocks, and references to the inputs."""
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Usage
    gc.collect()
    counts = mallinfo2().counts
    mapped, in_heap = counts[4], counts[7]
    return np.array([mapped + in_heap, sys.getallocatedblocks(), sum(map(sys.getrefcount, INPUTS))])


def leaks(call, n_rounds=40):
    """Caches fill up in the end, but a leak shows in every round."""
    for _ in range(n_rounds):
        before = in_use()
        for _ in range(N_CALLS):
            call()
        if ((in_use() - before) / N_CALLS < [16, 0.5, 0.5]).all():
            return False
    return True


CALLS = {
    "best split": lambda: fs.best_split(X, y, sample_weight=weights),
    "each feature": lambda: fs.feature_splits(X, weights, "absolute_error"),
    "curve": lambda: fs.gain_curve(X[:, 0], y),
    "frame": lambda: fs.best_split(frame, y).goes_left(frame),
    "sparse": lambda: fs.grow_tree(sparse, y).predict(sparse),
    "splitter": lambda: fs.Splitter(X).partition(splitter.best_split(y, rows=y > 0, features=[1])),
    "categories": lambda: fs.grow_tree(frame, weights, "poisson", max_depth=4).predict(frame),
    "threads": lambda: fs.grow_tree(tall, tall_y, max_depth=2, n_jobs=2),
    "paths": lambda: tree.decision_path(X),
    "pickle": lambda: pickle.loads(pickle.dumps(forest)).predict(X),
    "forest": lambda: RandomForestRegressor(2, max_depth=2).fit(X, y),
}
FAILING_CALLS = {
    "weight": lambda: fs.best_split(X, y, sample_weight=-weights),
    "no weight": lambda: fs.grow_tree(X, y, sample_weight=0 * weights),
    "target": lambda: fs.grow_tree(X, -weights, "poisson"),
    "length": lambda: fs.best_split(X, y[1:]),
    "row": lambda: splitter.best_split(y, rows=[0, 300]),
    "feature": lambda: splitter.feature_splits(y, features=[4]),
    "criterion": lambda: fs.best_split(frame, weights, "absolute_error"),
    "columns": lambda: tree.predict(X[:, 1:]),
    "file": lambda: fs.Tree.load(__file__),
}


LEAKS = {"malloc": lambda: ctypes.CDLL(None).malloc(100) * 0, "object": object, "held": lambda: X}


def fail(call):
    with suppress(ValueError, IndexError):
        call()
        pytest.fail("the call did not fail")


def names_that_leak():
    places, kept = count(), [None] * 2 * N_CALLS * len(LEAKS)
    for name, make in LEAKS.items():
        if leaks(lambda make=make: kept.__setitem__(next(places), make()), n_rounds=2):
            yield name
    yield from (name for name, call in CALLS.items() if leaks(call))
    yield from (name for name, call in FAILING_CALLS.items() if leaks(partial(fail, call)))


def test_only_the_planted_leaks_are_seen():
    # In a new process, since what earlier tests leave to be freed would hide a leak.
    code = f"""
        import sys
        sys.path[:0] = {[str(Path(__file__).parents[1] / name) for name in ("base", "support")]!r}
        import test_leaks
        print(*test_leaks.names_that_leak(), sep=",", end="")
    """
    assert output_of(code).split(",") == list(LEAKS)


@pytest.mark.parametrize(
    "call",
    [
        "fs.feature_splits(X, y, 'absolute_error', n_jobs=1)",
        "fs.Splitter(X, n_jobs=1).feature_splits(y > 0.5, sample_weight=y, n_jobs=1)",
        "fs.grow_tree(X, y, 'squared_error', max_depth=5, n_jobs=1).predict(X, n_jobs=1).sum()",
    ],
)
def test_too_little_memory_is_a_memory_error(call):
    code = f"""
        import itertools, resource, numpy as np, fastsplit as fs
        size = lambda: int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        X, y = np.random.default_rng(0).random((300_000, 2)), np.arange(300_000) / 300_000
        start = size()
        for step in itertools.count(1):
            resource.setrlimit(resource.RLIMIT_AS, (start + step * 2**19, -1))
            try:
                found = {call}
                break
            except MemoryError:
                pass
            finally:
                resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        print(step > 10, size() - start < 2**22, found == {call})
    """
    # With these, glibc gives freed memory back at once.
    output = output_of(code, MALLOC_MMAP_THRESHOLD_="16384", MALLOC_TRIM_THRESHOLD_="0")
    assert output.split() == ["True"] * 3
