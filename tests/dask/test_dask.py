"""On a cluster of worker processes, the answers are those of one machine."""

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from problems import make_problem

import fastsplit as fs
import fastsplit.dask
from fastsplit._study.sample_data import make_sample
from fastsplit.estimators import RandomForestRegressor


@pytest.fixture(scope="module", autouse=True)
def cluster():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as local, Client(local):
        yield


@pytest.mark.parametrize("seed", range(8))
def test_arrays(seed, monkeypatch):
    monkeypatch.setattr(fastsplit.dask, "MAX_GROUP_BYTES", 4000)
    X, y, criterion, options = make_problem(seed, 500, 7)
    options["categorical_features"] = [4] if seed % 2 else "from_dtype"
    spread = da.from_array(X, (120, 3)), da.from_array(y, 200) if seed < 4 else y
    assert fastsplit.dask.best_split(*spread, criterion, **options) == fs.best_split(
        X, y, criterion, **options
    )
    assert fastsplit.dask.feature_splits(*spread, criterion, **options) == fs.feature_splits(
        X, y, criterion, **options
    )


def test_frames():
    X, y = make_sample(900, 2)
    frame = pd.DataFrame(
        {
            "a": X[:, 1],
            "text": np.where(X[:, 0] > 0.3, "up", "down"),
            "tie": X[:, 0] > 0.3,
            "y": y,
            "w": X[:, 1] ** 2,
        }
    )
    frame.loc[::9, "a"] = np.nan
    spread, names = dd.from_pandas(frame, npartitions=4), ["a", "text", "tie"]
    for name in ("best_split", "feature_splits"):
        got = getattr(fastsplit.dask, name)(spread[names], spread["y"], sample_weight=spread["w"])
        assert got == getattr(fs, name)(frame[names], y, sample_weight=frame["w"])


@pytest.mark.filterwarnings("ignore:Running on a single-machine scheduler")
def test_each_chunk_is_read_once(monkeypatch):
    monkeypatch.setattr(fastsplit.dask, "MAX_GROUP_BYTES", 1)
    reads = []

    def read(chunk):
        reads.append(len(chunk))
        return chunk

    X, y = make_sample(100, 4)
    frame = dd.from_pandas(pd.DataFrame(X), npartitions=2)
    for spread in (
        da.from_array(X, (50, 4)).map_blocks(read, meta=X),
        frame.map_partitions(read, meta=frame._meta),
    ):
        reads.clear()
        with dask.config.set(scheduler="synchronous"):
            assert fastsplit.dask.best_split(spread, y) == fs.best_split(X, y)
        assert reads == [50, 50]


def test_bad_input():
    with pytest.raises(TypeError, match="X must be a Dask array"):
        fastsplit.dask.best_split(np.ones(3), [0, 1, 1])
    with pytest.raises(ValueError, match="y must have one entry per row"):
        fastsplit.dask.best_split(da.ones(3), [0, 1])


@pytest.mark.parametrize("verbose", [0, 1])
def test_a_forest_on_dask_workers(verbose):
    X, y = make_sample(2000, 5)
    alone = RandomForestRegressor(9, random_state=0, n_jobs=1).fit(X, y)
    with joblib.parallel_config(backend="dask"):
        spread = RandomForestRegressor(9, random_state=0, verbose=verbose).fit(X, y)
    assert [e.tree_.tree for e in spread] == [e.tree_.tree for e in alone]
    assert spread.predict(X).tobytes() == alone.predict(X).tobytes()


def test_masked_cells_are_missing():
    X = np.ma.masked_array(np.arange(12.0).reshape(6, 2), np.arange(12).reshape(6, 2) % 4 == 1)
    y = np.arange(6) % 2
    assert fastsplit.dask.feature_splits(da.from_array(X, (2, 1)), y) == fs.feature_splits(X, y)


def test_a_series_is_paired_with_the_rows_by_its_index():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.permutation(30), "b": rng.random(30)}, rng.permutation(30))
    y, weights, lazy = X.a > 11, X.b + 1, dd.from_pandas(X, 3)
    expected = fs.best_split(X, y, sample_weight=weights)
    for table in lazy, lazy.sort_values("a"):
        assert fastsplit.dask.best_split(table, y, sample_weight=weights) == expected
    with pytest.raises(ValueError, match="y cannot be paired"):
        fastsplit.dask.best_split(lazy.set_index("b"), y)
    renumbered = dd.from_pandas(X, 3, sort=False).reset_index(drop=True)
    assert fastsplit.dask.best_split(renumbered, y, sample_weight=weights) == expected
    mixed = X.set_axis([7, "b"], axis=1)
    split = fastsplit.dask.best_split(dd.from_pandas(mixed, 3), y)
    assert split == fs.best_split(mixed, y)
    assert split.goes_left(mixed.iloc[:, ::-1]).tolist() == (~y).tolist()
