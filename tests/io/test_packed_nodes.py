"""Packed nodes lose nothing, and take little room."""

import pickle
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_classification

import fastsplit as fs
from fastsplit._io import model_file


def grown(seed):
    rng = np.random.default_rng(seed)
    n = 400
    X = pd.DataFrame(
        {
            "x": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "narrow": rng.normal(size=n).astype(np.float32),
            "big": rng.integers(2**62, 2**62 + 99, n),
            "day": rng.integers(999, size=n).astype("M8[D]").astype("M8[s]"),
            "text": pd.Categorical(rng.integers(9, size=n)),
        }
    )
    scale = 10.0 ** rng.choice([0, 0, -300, 300])
    y, criterion = [
        (rng.integers(2, size=n), "gini"),
        (rng.integers(40, size=n), "entropy"),
        (rng.integers(3, size=(n, 2)), "gini"),
        (rng.normal(size=n) * scale, "squared_error"),
        (rng.integers(-1, 2, size=(n, 3)) * -1.0, "squared_error"),
        (rng.poisson(2, n), "poisson"),
        (np.c_[rng.normal(size=n), rng.random(n)], fs.Newton(0.01)),
    ][seed % 7]
    weights = [None, rng.integers(3, size=n), rng.random(n) * 1e-200][seed % 3]
    weights = None if seed % 7 == 6 else weights
    return X, fs.grow_tree(X, y, criterion, sample_weight=weights)


@pytest.mark.parametrize("seed", range(21))
def test_every_bit_comes_back(seed):
    X, whole = grown(seed)
    noise = np.random.default_rng(seed).normal(size=whole.nodes.value.shape)
    for tree in whole, whole.with_values(noise), whole.prune(0.002):
        copy = pickle.loads(pickle.dumps(tree))
        for name, own, found in zip(fs.Nodes._fields, tree.nodes, copy.nodes, strict=True):
            assert own.tobytes() == found.tobytes(), name
        assert copy.apply(X).tolist() == tree.apply(X).tolist()


def test_any_bytes_are_refused_or_make_a_tree():
    rng, n_loaded = random.Random(0), 0
    for seed in range(7):
        X, tree = grown(seed)
        header, (sizes, packed) = tree.__getstate__()
        for _ in range(150):
            damaged, copy = packed.copy(), fs.Tree.__new__(fs.Tree)
            damaged[rng.randrange(len(packed))] ^= 1 << rng.randrange(8)
            with suppress(ValueError):
                copy.__setstate__((header, [sizes, damaged]))
                n_loaded += 1
                assert (copy.nodes.left[copy.apply(X[:20])] < 0).all()
    assert 100 < n_loaded < 950


@pytest.mark.parametrize(("criterion", "most"), [("gini", 10), ("squared_error", 16)])
def test_a_forests_file_is_small(criterion, most, tmp_path):
    X, y = make_classification(3000, flip_y=0.2, random_state=0)
    y = y if criterion == "gini" else y + X[:, 0]
    forest = fs.grow_forest(X.astype(np.float32), y, criterion, n_trees=5, random_state=0)
    forest.save(tmp_path / "forest")
    assert (tmp_path / "forest").stat().st_size < most * sum(t.n_nodes for t in forest.trees)
    assert fs.load(tmp_path / "forest") == forest


def test_using_a_forest_leaves_its_nodes_packed(tmp_path):
    X, y = load_digits(return_X_y=True)
    model = fs.estimators.RandomForestClassifier(20, oob_score=True, random_state=0).fit(X, y)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.score(X, y) > 0.99
    model.save(tmp_path / "forest")
    assert not any("nodes" in vars(member.tree_.tree) for member in model.estimators_)


def test_a_model_that_shrinks_past_the_limit_still_loads(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "FREE_BYTES", 0)
    monkeypatch.setattr(model_file, "MOST_GROWTH", 5)
    tree = fs.grow_tree(range(300), range(300))
    tree.save(tmp_path / "tree")
    assert fs.load(tmp_path / "tree") == tree
