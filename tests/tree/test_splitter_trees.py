"""Trees from a `Splitter`, and trees with new values."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from problems import make_features, pick

import fastsplit as fs


@pytest.mark.parametrize("seed", range(40))
def test_rows_and_features_are_as_if_selected(seed):
    rng = np.random.default_rng(seed)
    X, y = make_features(rng, 300, 6), rng.integers(3, size=300)
    rows = pick(rng, [rng.integers(300, size=400), np.flatnonzero(rng.random(300) < 0.3)])
    features = rng.permutation(6)[:3]
    criterion, weights = pick(rng, ["gini", "squared_error"]), rng.integers(3, size=300)
    options = pick(rng, [{}, {"max_leaf_nodes": 7}, {"max_features": 2, "random_state": 1}])
    tree, leaves = fs.Splitter(X).grow_tree(
        y,
        criterion,
        rows=rows,
        features=features,
        sample_weight=weights,
        return_leaves=True,
        **options,
    )
    expected = fs.grow_tree(
        X[rows][:, features], y[rows], criterion, sample_weight=weights[rows], **options
    )
    assert tree.apply(X).tolist() == expected.apply(X[:, features]).tolist()
    assert tree.nodes.value.tolist() == expected.nodes.value.tolist()
    assert leaves.tolist() == np.where(np.isin(range(300), rows), tree.apply(X), -1).tolist()


def frame(n):
    rng = np.random.default_rng(0)
    towns = rng.integers(n // 8, size=n)
    X = pd.DataFrame(
        {
            "town": [f"t{town}" for town in towns],
            "kind": rng.choice(list("abc"), n),
            "id": 2**70 + rng.integers(99, size=n).astype(object),
            "day": pd.to_datetime(rng.integers(50, size=n), unit="D"),
        }
    )
    return X, towns % 2 + (X.kind == "a").to_numpy() + rng.normal(size=n) / 3


def test_leaves_of_a_frame_with_many_levels():
    X, y = frame(2000)
    splitter = pickle.loads(pickle.dumps(fs.Splitter(X)))
    assert splitter.grow_tree(y, "squared_error") == fs.grow_tree(X, y, "squared_error")
    rows = np.random.default_rng(1).integers(2000, size=2000)
    y[np.setdiff1d(range(2000), rows)] = np.nan  # no other row is read
    tree, leaves = splitter.grow_tree(y, "squared_error", rows=rows, return_leaves=True)
    assert leaves[rows].tolist() == tree.apply(X)[rows].tolist()
    chosen = splitter.grow_tree(y, "squared_error", rows=rows, features=["kind"])
    assert chosen.feature_importances.tolist() == [0, 1, 0, 0]


def test_repeated_rows_do_not_make_identifiers_look_useful():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": [f"c{i}" for i in range(2000)], "x": rng.random(2000)})
    y, rows = X.x.to_numpy() + rng.normal(size=2000), rng.integers(2000, size=4000)
    tree = fs.Splitter(X).grow_tree(y, "squared_error", rows=rows, max_depth=3)
    assert tree.feature_importances[0] == 0


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_array])
def test_threads_share_a_splitter_while_it_is_ranked(convert):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 5)).clip(0), rng.integers(2, size=3000)
    splitter, expected = fs.Splitter(convert(X)), fs.grow_tree(X, y)
    with ThreadPoolExecutor(3) as pool:
        for tree, leaves in pool.map(lambda _: splitter.grow_tree(y, return_leaves=True), range(9)):
            assert tree == expected
            assert leaves.tolist() == expected.apply(X).tolist()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"rows": [0, 4]}, ValueError, "rows must hold indices from 0 to 3"),
        ({"rows": []}, ValueError, "rows is empty"),
        ({"rows": [0.5]}, TypeError, "rows must be a mask or integer"),
        ({"features": [1]}, ValueError, "features must hold indices from 0 to 0"),
        ({"features": []}, ValueError, "features is empty"),
        ({"return_leaves": "yes"}, TypeError, "return_leaves must be True or False"),
        ({"rows": [0], "sample_weight": [0, 1, 1, 1]}, ValueError, "sample_weight is zero"),
        ({"y": [1, 2, np.nan, 4]}, ValueError, "y has missing"),
    ],
)
def test_bad_arguments_leave_the_splitter_usable(options, error, message):
    splitter, sound = fs.Splitter([1, 2, 3, 4]), {"y": [0.0, 0, 1, 1], "criterion": "squared_error"}
    with pytest.raises(error, match=message):
        splitter.grow_tree(**sound | options)
    assert splitter.grow_tree(**sound).threshold(0) == 2.5


def test_with_values(tmp_path):
    X, y = frame(200)
    tree = fs.grow_tree(X, y, "squared_error", max_depth=3)
    before, numbers = tree.predict(X), np.arange(tree.n_nodes)
    for values, shape in (numbers, ()), (numbers[:, None], ()), (np.c_[numbers, numbers], (2,)):
        tree.with_values(values).save(tmp_path / "tree")
        predicted = fs.load(tmp_path / "tree").predict(X)
        assert predicted.shape == (200, *shape)
        assert (tree.apply(X) == predicted.T).all()
    assert tree.predict(X).tolist() == before.tolist()


def test_with_values_of_classes():
    tree = fs.grow_tree([1, 2], ["a", "b"])
    assert tree.with_values(tree.nodes.value[:, ::-1]).predict([1, 2]).tolist() == ["b", "a"]
    for values in [1, 2, 3], np.ones((2, 2)), np.ones((3, 2, 1)), 1:
        with pytest.raises(ValueError, match=r"values must have a row per node.*\(3, 2\)"):
            tree.with_values(values)
    with pytest.raises(ValueError, match="values must be finite"):
        tree.with_values(np.full((3, 2), np.nan))
