"""The package within a process: imports, environment, threads, signals and forks."""

import sys

import pytest
from processes import output_of, run_python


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


def test_the_demo_runs():
    done = run_python("-m", "fastsplit")
    assert done.returncode == 0, done.stderr
    assert "gini gain" in done.stdout


# What comes first, the long call, and a short one that shows the same objects to be usable.
LONG_CALLS = {
    "search": ("", "fs.best_split(wide, y, n_jobs=n_jobs)", "fs.best_split(wide[:9], y[:9])"),
    "splitter": (
        "splitter = fs.Splitter(tall[:3000].repeat(50, 1))",
        "splitter.best_split(y[:3000], 'entropy', rows=np.arange(2**21) % 3000, n_jobs=n_jobs)",
        "splitter.best_split(y[:3000], rows=range(9))",
    ),
    "tree": ("", "fs.grow_tree(chain, turns, n_jobs=n_jobs)", "fs.grow_tree(tall[:9], y[:9])"),
    "forest": (
        "model = fs.estimators.RandomForestClassifier(9, bootstrap=False, n_jobs=n_jobs)",
        "model.fit(chain, turns)",
        "model.fit(tall[:9], y[:9]).score(tall[:9], y[:9])",
    ),
    "boosting": (
        "model = fs.estimators.ExactGradientBoostingRegressor(max_iter=10**5, n_jobs=n_jobs)",
        "model.set_params(early_stopping=False).fit(tall[:20_000], y[:20_000])",
        "model.set_params(max_iter=1).fit(tall[:9], y[:9]).n_iter_",
    ),
    "boosting of classes": (
        "model = fs.estimators.ExactGradientBoostingClassifier(max_iter=10**4, n_jobs=n_jobs)",
        "model.set_params(early_stopping=False).fit(tall[:20_000], y[:20_000])",
        "model.set_params(max_iter=1).fit(tall[:9], y[:9]).n_iter_",
    ),
    "paths": (
        "tree = fs.grow_tree(chain[:3000], turns[:3000])",
        "[tree.decision_path(chain[-20_000:], n_jobs=n_jobs).shape for _ in range(99)]",
        "len(tree.decision_path(chain[:9]))",
    ),
    "prediction": (
        "model = fs.estimators.RandomForestClassifier(9, bootstrap=False, n_jobs=n_jobs)"
        ".fit(chain[:3000], turns[:3000])",
        "model.predict(chain)",
        "model.score(chain[:9], turns[:9])",
    ),
}


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_stops_a_long_call(name, n_jobs):
    setup, call, afterwards = LONG_CALLS[name]
    code = f"""
        import _thread, signal, threading, time, numpy as np, fastsplit as fs
        signal.signal(signal.SIGINT, signal.default_int_handler)
        rng, n_jobs = np.random.default_rng(0), {n_jobs}
        x, y = rng.random(500_000, "f4"), rng.integers(30, size=400_000)
        wide = np.lib.stride_tricks.sliding_window_view(x, 100_000)[: len(y)]
        tall = wide[:, :20]
        chain, turns = np.arange(len(y))[:, None], np.arange(len(y)) % 2  # a leaf per level
        {setup}
        main = threading.main_thread()
        timer = threading.Timer(0.3, signal.pthread_kill, [main.ident, signal.SIGINT])
        start = time.perf_counter()
        timer.start()
        try:
            {call}
        except KeyboardInterrupt:
            late = time.perf_counter() - start - 0.3
            for thread in set(threading.enumerate()) - {{main}}:
                thread.join(0.5)
            print(late < 0.5, _thread._count(), bool({afterwards}))
    """
    assert output_of(code).split() == ["True", "0", "True"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_interrupted_fits_leave_no_memory_behind():
    code = """
        import mmap, signal, numpy as np, fastsplit as fs
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        x, sizes = np.arange(1_000_000), []
        for _ in range(12):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.1)
                fs.grow_tree(x, x % 2, n_jobs=1)
            except KeyboardInterrupt:
                sizes.append(int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE)
        print(len(sizes), sizes[-1] - max(sizes[:2]) < len(x))
    """
    # A fixed threshold keeps glibc from holding on to large blocks that were freed.
    assert output_of(code, MALLOC_MMAP_THRESHOLD_="65536").split() == ["12", "True"]


@pytest.mark.parametrize(
    "work",
    [
        "fs.best_split(X, y, n_jobs=2)",
        "fs.grow_tree(X, y, n_jobs=2)",
        "fs.estimators.RandomForestRegressor(4, random_state=0, n_jobs=2).fit(X, y).score(X, y)",
    ],
)
def test_a_forked_child_can_use_threads(work):
    code = f"""
        import os, signal, numpy as np, fastsplit as fs
        X = np.random.default_rng(0).random((300_000, 10))
        y = X[:, 3] + X[:, 4] > 0.4
        before = {work}
        if not os.fork():
            signal.alarm(60)  # so that a child that hangs does not outlive the test
            os._exit({work} != before)
        print(os.wait()[1])
    """
    assert output_of(code).strip() == "0"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_forest_ends_under_a_memory_cap():
    """The caps leave no room for a thread's stack, or room for little else."""
    code = """
        import mmap, resource, threading, numpy as np, fastsplit as fs
        X = np.random.default_rng(0).random((20_000, 3))
        forest = fs.estimators.RandomForestRegressor(4, max_depth=2, n_jobs=1).fit(X, X[:, 0])
        threading.stack_size(2**22)
        for spare in range(2**22 - 2**17, 2**22 + 2**18, 2**13):
            used = int(open("/proc/self/statm").read().split()[0]) * mmap.PAGESIZE
            resource.setrlimit(resource.RLIMIT_AS, (used + spare, -1))
            try:
                forest.set_params(n_jobs=3).fit(X, X[:, 0])
            except MemoryError:
                pass
            resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        print("ended")
    """
    assert output_of(code).strip() == "ended"
