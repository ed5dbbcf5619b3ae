"""A random cut is the same on every route, for cells that a float cannot hold."""

import numpy as np
import pytest
from engines import on_every_engine

import fastsplit as fs


@pytest.mark.parametrize("dtype", ["f8", "i4", "u4", "i8", "u8", "M8[ns]"])
def test_wide_cells(dtype):
    rng = np.random.default_rng(0)
    steps = rng.integers(500, size=(300, 3))
    start = {"f8": 2**52, "i4": -(2**31), "u4": 2**31}.get(dtype, 2**62)
    X = (start + steps).astype(dtype)
    if dtype in ("f8", "M8[ns]"):
        X[rng.random(X.shape) < 0.2] = None
    y = steps.sum(axis=1) // 400
    options = {"n_trees": 1, "splitter": "random", "bootstrap": False, "random_state": 0}
    forest = on_every_engine(fs.grow_forest, X, y, max_depth=3, **options)
    assert forest.trees[0].n_leaves > 4


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_a_cut_below_infinity_leaves_it_on_the_right(dtype):
    X, y = np.array([[0], [1], [np.inf]], dtype), [0, 0, 1]
    options = {"n_trees": 5, "splitter": "random", "bootstrap": False, "random_state": 0}
    forest = on_every_engine(fs.grow_forest, X, y, **options)
    assert forest.predict_proba(X)[:, 1].tolist() == y
