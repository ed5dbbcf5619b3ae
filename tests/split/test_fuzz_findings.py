"""What the fuzzer of the core has found, each as the smallest input of its kind."""

import numpy as np
import pytest
from engines import on_every_engine

import fastsplit as fs


@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_a_column_of_one_infinity_splits_from_its_missing_cells(value):
    y = np.arange(300) % 2
    x = np.where(y, np.nan, value).astype("f4")
    split = on_every_engine(fs.best_split, x, y)
    assert (split.threshold, split.gain) == (np.inf, 0.5)


def test_a_prepared_table_gives_no_negative_zero():
    x, y = np.array([-0.0, 5e-324, 0.1]), [0, 1, 1]
    assert repr(fs.Splitter(x).best_split(y).threshold) == repr(fs.best_split(x, y).threshold)


@pytest.mark.parametrize("reg_lambda", [1e-15, 1e-12, 1e-9, 1e-6])
@pytest.mark.parametrize("seed", range(3))
def test_rows_without_curvature_can_make_a_side_under_a_tiny_ridge(seed, reg_lambda):
    rng = np.random.default_rng(seed)
    X, gradients, hessians = rng.random((40, 40)), rng.normal(size=40), rng.integers(2, size=40)
    split = on_every_engine(fs.best_split, X, np.c_[gradients, hessians], fs.Newton(reg_lambda))
    assert min(split.left.weight, split.right.weight) == 0


def test_a_duration_too_long_for_microseconds_prints():
    X = np.array([[2**50], [2**50 + 2]], "m8[D]")
    assert f"{2**50 + 1} days" in str(fs.best_split(X, [0, 1]))
