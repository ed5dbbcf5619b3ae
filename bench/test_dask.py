"""A search on more data than the workers can hold, with and without losing one. Under --large."""

import os
import signal
import threading
import time

import numpy as np
import pytest

import fastsplit as fs

WORKER_BYTES, N_WORKERS = 500_000_000, 2
N_ROWS, N_COLUMNS, N_CHUNKS = 2_000_000, 160, 40


def make_rows(chunk):
    return np.random.default_rng(chunk).standard_normal((N_ROWS // N_CHUNKS, N_COLUMNS), np.float32)


@pytest.mark.large
@pytest.mark.parametrize("lose_a_worker", [False, True])
def test_more_data_than_memory(results, lose_a_worker):
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster

    import fastsplit.dask

    whole = np.concatenate(list(map(make_rows, range(N_CHUNKS))))
    y = whole[:, 150] + whole[:, 20] * whole[:, 30] > 0.3
    want = fs.best_split(whole, y)
    shape = N_ROWS // N_CHUNKS, N_COLUMNS
    X = da.concatenate(
        [da.from_delayed(dask.delayed(make_rows)(i), shape, "f4") for i in range(N_CHUNKS)]
    )
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=N_WORKERS, memory_limit=WORKER_BYTES, **options) as cluster,
        Client(cluster) as client,
    ):
        victim = min(client.run(os.getpid).values())
        killer = threading.Timer(3, os.kill, [victim, signal.SIGKILL])
        if lose_a_worker:
            killer.start()
        start = time.perf_counter()
        assert fastsplit.dask.best_split(X, y) == want
        seconds = time.perf_counter() - start
        killer.cancel()
        assert (victim not in client.run(os.getpid).values()) == lose_a_worker
    name = f"Dask{', a worker killed' * lose_a_worker} ({seconds:.0f} s): data over memory"
    results.figures.append((name, whole.nbytes / (N_WORKERS * WORKER_BYTES), "at least", 1))
