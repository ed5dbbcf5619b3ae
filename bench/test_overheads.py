"""Threads, import time and memory."""

import subprocess
import sys

import numpy as np
import pytest
from cases import load
from timing import best_times

import fastsplit as fs
from fastsplit._study.sample_data import make_sample

WORK = {"split": fs.best_split, "tree": fs.grow_tree}


@pytest.mark.parametrize(
    ("work", "n_rows", "n_columns"),
    [("split", 4_000_000, 20), ("split", 100_000, 1000), ("tree", 200_000, 20)],
)
def test_two_threads(results, work, n_rows, n_columns):
    X, y = make_sample(n_rows, n_columns)
    one, two = best_times(*(lambda n=n: WORK[work](X, y, n_jobs=n) for n in (1, 2)), rounds=7)
    assert WORK[work](X, y, n_jobs=1) == WORK[work](X, y, n_jobs=2)
    name = f"{work}, {n_rows:,} by {n_columns} ({1e3 * one:.0f} ms): speed-up on two threads"
    results.figures.append((name, one / two, "at least", 1.6))


@pytest.mark.parametrize("case_name", ["cancer", "1e5"])
@pytest.mark.parametrize("work", WORK)
def test_threads_on_small_work(results, work, case_name):
    X, y, _ = load(case_name)
    rounds = 100 if work == "split" or case_name == "cancer" else 5
    one, two = best_times(*(lambda n=n: WORK[work](X, y, n_jobs=n) for n in (1, 2)), rounds=rounds)
    assert WORK[work](X, y, n_jobs=1) == WORK[work](X, y, n_jobs=2)
    results.figures.append(
        (f"{work}, {case_name}: speed-up on two threads", one / two, "at least", 0.95)
    )


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout


def test_import(results):
    timer = "import time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"
    times = np.array(
        [[float(run_python(timer.format(m))) for m in ("numpy", "fastsplit")] for _ in range(9)]
    )
    assert (times > 0).all()
    numpy, ours = times.min(axis=0)
    results.figures.append(("import fastsplit over import numpy", ours / numpy, "at most", 1.3))


PEAK = """
import re, numpy as np, fastsplit as fs
from fastsplit._study.sample_data import make_sample
from fastsplit.estimators import RandomForestClassifier as Forest
X, y = make_sample(1_000_000)
real, w, wide = X[:, 0] + y, X[:, 1] ** 2, X * np.float64(1.1)
fortran = np.asfortranarray(wide)
text = lambda: open("/proc/self/status").read()
status = lambda name: 1024 * int(re.search(name + r":\\s*(\\d+)", text())[1])
import ctypes; ctypes.CDLL(None).malloc_trim(0)
open("/proc/self/clear_refs", "w").write("5")  # forgets the peak so far
before = status("VmRSS")
model = {}
print((status("VmHWM") - before) / X.nbytes)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("call", "limit"),
    [
        ("fs.best_split(X, y)", 0.25),
        ("fs.best_split(X, real, 'squared_error')", 0.25),
        ("fs.best_split(X, y, sample_weight=w)", 0.25),
        ("fs.grow_tree(X, y)", 3),
        ("fs.grow_tree(wide, y)", 3),
        ("fs.grow_tree(fortran, y)", 3),
        ("fs.estimators.ExactGradientBoostingClassifier(max_iter=3).fit(X, y)", 3),
        ("Forest(4, max_depth=12).fit(X, y)", 3),
        ("Forest(8, max_depth=12).fit(wide, y)", 3),
    ],
)
def test_memory(results, call, limit):
    share = float(run_python(PEAK.format(call)))
    assert share >= 0
    results.figures.append(
        (f"peak memory of `{call}` over float32 X, 1e6 by 20", share, "at most", limit)
    )
