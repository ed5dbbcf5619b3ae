"""The package within a process: imports, environment, threads, signals and forks."""

import os
import subprocess
import sys
import textwrap

import pytest

from fastsplit import _config


def run_python(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


def output_of(code, **environment):
    done = run_python("-c", textwrap.dedent(code), **environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_numpy_is_the_only_import():
    code = """
        import sys, numpy
        before = set(sys.modules)
        import fastsplit
        fastsplit.best_split([1, 2], ["a", "b"])
        added = {name.split(".")[0] for name in set(sys.modules) - before}
        print(*(n for n in added - sys.stdlib_module_names - {"numpy"} if "cython" not in n))
    """
    assert output_of(code).split() == ["fastsplit"]


def test_environment_sets_the_instruction_set_and_threads():
    shown = output_of(
        "import fastsplit; fastsplit.show_config()", FASTSPLIT_ISA="portable", OMP_NUM_THREADS="1"
    )
    assert "instruction set: portable\nthreads: 1" in shown


def test_an_unknown_instruction_set_is_an_error():
    assert (
        "FASTSPLIT_ISA must be one of"
        in run_python("-c", "import fastsplit", FASTSPLIT_ISA="sse").stderr
    )


def test_n_jobs_follows_joblib(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(_config, "usable_cores", lambda: 8)
    assert [_config.thread_count(n) for n in (None, 3, -1, -2, -99)] == [8, 3, 8, 7, 1]


def test_the_demo_runs():
    done = run_python("-m", "fastsplit")
    assert done.returncode == 0, done.stderr
    assert "gini gain" in done.stdout


LONG_CALLS = {
    "search": "fs.best_split(wide, y, n_jobs={})",
    "tree": "fs.grow_tree(x.reshape(-1, 20), y, 'entropy', n_jobs={})",
}


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("call", LONG_CALLS)
def test_ctrl_c_stops_a_long_call(call, n_jobs):
    code = f"""
        import signal, threading, time, numpy as np, fastsplit as fs
        signal.signal(signal.SIGINT, signal.default_int_handler)
        rng = np.random.default_rng(0)
        x, y = rng.random(8_000_000, "f4"), rng.integers(30, size=400_000)
        wide = np.lib.stride_tricks.sliding_window_view(x, 100_000)[: len(y)]
        timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
        start = time.perf_counter()
        timer.start()
        try:
            {LONG_CALLS[call].format(n_jobs)}
        except KeyboardInterrupt:
            late = time.perf_counter() - start - 0.3
            timer.join()
            print(late < 0.5, threading.active_count(), fs.best_split([1, 2], [0, 1]).threshold)
    """
    assert output_of(code).split() == ["True", "1", "1.5"]


def test_a_forked_child_can_use_threads():
    code = """
        import os, numpy as np, fastsplit as fs
        X = np.random.default_rng(0).random((300_000, 10))
        search = lambda: fs.best_split(X, X[:, 3] > 0.4, n_jobs=2)
        before = search()
        if not os.fork():
            os._exit(search() != before)
        print(os.wait()[1])
    """
    assert output_of(code).strip() == "0"
