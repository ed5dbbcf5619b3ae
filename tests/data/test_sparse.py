"""Sparse matrices give what their dense forms do."""

import numpy as np
import pytest
import scipy.sparse as sp
from engines import on_every_engine
from problems import make_problem

import fastsplit as fs


@pytest.mark.parametrize("seed", range(80))
def test_as_dense(seed):
    rng = np.random.default_rng(seed)
    X, y, criterion, options = make_problem(seed, rng.choice([10, 300]), 12)
    X = X.astype("f4" if X.dtype.char == "e" else X.dtype.newbyteorder("="))
    X[rng.random(X.shape) < rng.choice([0, 0.5, 0.95], 12)] = 0
    sparse = [sp.csr_matrix, sp.csc_array, sp.coo_array][seed % 3](X)
    for call in (fs.best_split, fs.feature_splits, fs.grow_tree):
        assert on_every_engine(call, sparse, y, criterion, **options) == call(
            X, y, criterion, **options
        )
    drawn = {"max_features": 3, "random_state": 0}
    tree = fs.grow_tree(X, y, criterion, **drawn)
    assert fs.grow_tree(sparse, y, criterion, **drawn) == tree
    assert (tree.apply(sparse) == tree.apply(X)).all()
    if split := fs.Splitter(sparse).best_split(y, criterion, features=[5, 2, 9]):
        assert split == fs.Splitter(X).best_split(y, criterion, features=[5, 2, 9])
        assert (split.goes_left(sparse) == split.goes_left(X)).all()


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csc_array])
def test_unsorted_duplicate_and_stored_zeros_are_read_and_left_alone(kind):
    parts = (
        np.array([2, 1, -2, 0, np.nan, 4, 1]),
        np.array([1, 0, 1, 2, 0, 2, 2]),
        np.array([0, 3, 5, 7]),
    )
    X = kind(tuple(map(np.copy, parts)), shape=(3, 3))
    assert fs.feature_splits(X, [0, 1, 2]) == fs.feature_splits(X.toarray(), [0, 1, 2])
    for now, before in zip((X.data, X.indices, X.indptr), parts, strict=True):
        np.testing.assert_array_equal(now, before)


def test_a_matrix_far_too_large_to_be_dense():
    n, d = 200_000, 5_000_000
    y = np.arange(n) % 2
    X = sp.csr_array((np.ones(n), np.where(y, d - 1, np.arange(n)), np.arange(n + 1)), (n, d))
    assert fs.best_split(X, y).feature == d - 1
    assert (fs.grow_tree(X, y).predict(X) == y).all()


def test_nothing_stored():
    assert fs.best_split(sp.csr_array((3, 2)), [0, 1, 1]) is None


def test_bad_sparse_input():
    X = sp.csc_array(np.eye(2))
    with pytest.raises(ValueError, match="categorical_features cannot be used with a sparse X"):
        fs.best_split(X, [0, 1], categorical_features=[0])
    with pytest.raises(TypeError, match="X is sparse, with the unusable dtype complex"):
        fs.best_split(X * 1j, [0, 1])
    X.indices[0] = 99
    with pytest.raises(ValueError, match="X is a damaged sparse matrix"):
        fs.best_split(X, [0, 1])


@pytest.mark.parametrize("repeats", [False, True])
def test_a_few_columns_of_a_prepared_table(repeats):
    rng = np.random.default_rng(0)
    X = rng.choice([0, -2, 1, 3, np.nan], (500, 60), p=[0.9, 0.02, 0.03, 0.03, 0.02])
    y, rows = rng.integers(3, size=500), rng.choice(500, 300, replace=repeats)
    sparse, dense = fs.Splitter(sp.csr_array(X)), fs.Splitter(X)
    for features in rng.permutation(60).reshape(-1, 4):
        split = sparse.best_split(y, rows=rows, features=features)
        assert split == dense.best_split(y, rows=rows, features=features)
        sides = zip(sparse.partition(split, rows), dense.partition(split, rows), strict=True)
        assert all(np.array_equal(*pair) for pair in sides)
