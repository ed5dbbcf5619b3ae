"""Each way of sending rows down a tree, against following its printed rules one row at a time."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import fastsplit as fs
from fastsplit.estimators import RandomForestClassifier

EDGES = np.array([-np.inf, -3e38, -1, -1e-45, -0.0, 0, 1e-45, 0.5, 1, 3e38, np.inf, np.nan], "f4")


def follow(tree, row):
    nodes, node = tree.nodes, 0
    while nodes.left[node] >= 0:
        x, cut = row[nodes.feature[node]], nodes.cut(node)
        if isinstance(cut, tuple):
            goes_left = x in cut[0] or (x not in cut[1] and nodes.missing_left[node])
        else:
            goes_left = nodes.missing_left[node] if x != x else x <= cut
        node = nodes.left[node] if goes_left else nodes.right[node]
    return node


FORMS = {
    "floats": lambda X: X,
    "doubles": lambda X: X.astype("f8"),
    "by column": np.asfortranarray,
    "swapped": lambda X: X.astype(">f4"),
    "frame": lambda X: pd.DataFrame(X).astype({0: "f8"}),
    "sparse": scipy.sparse.csr_array,
}


@pytest.mark.parametrize("n_rows", [1, 9, 700])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fitted_as", ["f4", "f8"])
def test_thresholds_at_the_edges(fitted_as, form, n_rows):
    rng = np.random.default_rng(0)
    tree = fs.grow_tree(rng.choice(EDGES, (400, 3)).astype(fitted_as), rng.integers(3, size=400))
    with np.errstate(over="ignore"):
        near = tree.nodes.threshold.astype("f4")
    values = np.concatenate([EDGES, near, np.nextafter(near, 0), np.nextafter(near, 9)])
    X = rng.choice(values, (n_rows, 3))
    assert tree.apply(FORMS[form](X)).tolist() == [follow(tree, row) for row in X.tolist()]


@pytest.mark.parametrize("n_levels", [3, 64, 65, 5000])
def test_levels(n_levels):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(10_000) % n_levels, rng.random(10_000)])
    tree = fs.grow_tree(X, rng.random(10_000) < 0.5, categorical_features=[0], max_depth=9)
    X[:300:3, 0] = rng.choice([np.nan, -1, 0.5, n_levels], 100)
    assert tree.apply(X[:900]).tolist() == [follow(tree, row) for row in X[:900].tolist()]


@pytest.mark.parametrize("min_samples_leaf", [1, 4])
@pytest.mark.parametrize("form", FORMS)
def test_a_forest_gives_the_mean_of_its_trees(form, min_samples_leaf):
    rng = np.random.default_rng(0)
    X, y = rng.choice(EDGES, (3000, 70)), rng.integers(4, size=3000)
    forest = RandomForestClassifier(3, min_samples_leaf=min_samples_leaf, random_state=0).fit(X, y)
    mean = sum(tree.predict_proba(X) for tree in forest) / 3
    assert (forest.predict_proba(FORMS[form](X)) == mean).all()
    assert (forest.predict(FORMS[form](X)) == mean.argmax(axis=1)).all()
