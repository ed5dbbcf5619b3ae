"""How many threads a call takes, and what happens where none can start."""

import _thread
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import threadpoolctl

import fastsplit as fs
from fastsplit._base import threads


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(threads, "usable_cores", lambda: 8)
    monkeypatch.delitem(sys.modules, "threadpoolctl")  # its pools know the true count


def test_n_jobs_means_what_it_does_in_joblib(eight_cores):
    assert [threads.thread_count(n) for n in (None, 3, -1, -2, -99)] == [8, 3, 8, 7, 1]


def test_joblibs_settings_are_followed(eight_cores):
    with joblib.parallel_config(n_jobs=3):
        assert [threads.thread_count(n) for n in (None, 5)] == [3, 5]
    calls = [joblib.delayed(threads.thread_count)(None)] * 2
    assert joblib.Parallel(2, backend="threading")(calls) == [1, 1]


def test_threadpool_limits_are_followed():
    with threadpoolctl.threadpool_limits(1):
        assert [threads.thread_count(n) for n in (None, 2)] == [1, 2]


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/a/b", {"a/cpu.max": "100000 100000", "a/b/cpu.max": "max 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, threads.MAX_THREADS),
        ("3:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": "200", "cpu/cpu.cfs_period_us": "100"}, 2),
    ],
)
def test_a_containers_quota(tmp_path, groups, files, cores):
    texts = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{k}": v for k, v in files.items()}
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert threads.cpu_quota(str(tmp_path)) == cores


def problem():
    X = np.random.default_rng(0).random((30_000, 10))
    return X, X.sum(axis=1) > 5


def test_callers_on_many_threads_share_the_cores():
    X, y = problem()
    before, most = _thread._count(), 0
    with ThreadPoolExecutor(6) as pool:
        trees = [pool.submit(fs.grow_tree, X, y) for _ in range(6)]
        while not all(tree.done() for tree in trees):
            most = max(most, _thread._count() - before)
            time.sleep(0.0005)
    assert most <= 6 + threads.usable_cores()
    assert all(tree.result() == trees[0].result() for tree in trees)


def test_work_is_done_where_no_thread_can_start(monkeypatch):
    refusals = []

    def refuse(*_, **__):
        refusals.append(1)
        raise RuntimeError("can't start new thread")

    X, y = problem()
    monkeypatch.setattr(fs._core, "start_joinable_thread", refuse)
    assert fs.grow_tree(X, y, n_jobs=2) == fs.grow_tree(X, y, n_jobs=1)
    assert refusals
