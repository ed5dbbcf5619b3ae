"""Splits into subsets of levels."""

import itertools

import numpy as np
import pytest
from engines import on_every_engine
from oracle import Node, close
from problems import CRITERIA, WEIGHTS, make_targets, pick

import fastsplit as fs


def subset_gains(node, x):
    """The gain of every allowed subset. Missing is a level."""
    groups = {}
    for i in node.rows:
        groups.setdefault(None if x[i] != x[i] else x[i], []).append(i)
    first, *others = groups.values()
    for size in range(len(others)):
        for chosen in itertools.combinations(others, size):
            if (gain := node.gain_of(node.add(itertools.chain(first, *chosen)))) is not None:
                yield gain


@pytest.mark.parametrize("seed", range(200))
def test_against_the_oracle(seed):
    rng = np.random.default_rng(seed)
    n, criterion = rng.integers(2, 40), pick(rng, CRITERIA)
    x = rng.choice([-7, 0, 1, 2.5, 40, 1e9, np.nan][: rng.integers(1, 8)], n)
    y = make_targets(rng, rng.permutation(7)[np.unique(x, return_inverse=True)[1], None], criterion)
    options = {
        "sample_weight": pick(rng, WEIGHTS.values())(rng, n),
        "min_samples_leaf": pick(rng, [1, 1, 1 + n // 3]),
    }
    split = fs.best_split(x, y, criterion, categorical_features=[0], **options)
    node = Node(y, criterion, **options)
    gains = list(subset_gains(node, x))
    if not gains or not node.impurity:
        assert split is None
        return
    left = [i for i in node.rows if split.goes_left(x)[i]]
    assert close(split.gain, max(gains), 4 * node.impurity)
    assert close(split.gain, node.gain_of(node.add(left)), node.impurity)
    assert (split.exact, split.threshold, split.left.n_samples) == (True, None, len(left))
    present = sorted({x[i] for i in node.rows if x[i] == x[i]})
    assert sorted(split.left_categories + split.right_categories) == present
    assert split.left_categories[0] == present[0]
    order = rng.permutation(n)
    options["sample_weight"] = (
        None if options["sample_weight"] is None else options["sample_weight"][order]
    )
    assert (
        fs.best_split(x[order], y[order], criterion, categorical_features=[0], **options) == split
    )


def table_of(counts):
    level, label = np.nonzero(counts)
    return level.repeat(counts[level, label]), label.repeat(counts[level, label])


def enumerated_gain(counts, criterion):
    n = len(counts)
    left = (np.arange(1, 2 ** (n - 1))[:, None] >> np.arange(n) & 1) @ counts
    return fs.information_gain(np.stack([left, counts.sum(axis=0) - left], axis=1), criterion).max()


def random_counts(rng, n_levels):
    shares = rng.dirichlet(np.full(rng.integers(3, 11), rng.choice([0.3, 1, 10])), n_levels)
    return rng.multinomial(rng.integers(1, 80, n_levels), shares)


def test_twelve_levels_and_missing_are_enumerated():
    counts = random_counts(np.random.default_rng(0), 13)
    x, y = table_of(counts)
    split = fs.best_split(np.where(x == 4, np.nan, x), y, categorical_features=[0])
    assert (split.exact, split.gain) == (
        True,
        pytest.approx(enumerated_gain(counts, "gini"), rel=1e-12),
    )


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_the_heuristic_comes_close(criterion):
    rng, shares = np.random.default_rng(1), []
    for n_levels in [14, 15, 16] * 6 + [17, 18]:
        counts = random_counts(rng, n_levels)
        split = fs.best_split(*table_of(counts), criterion, categorical_features=[0])
        assert not split.exact
        shares.append(split.gain / enumerated_gain(counts, criterion))
    assert max(shares) <= 1 + 1e-12
    assert np.mean(shares) >= 0.99


def test_a_heuristic_in_any_column_makes_the_best_inexact():
    rng = np.random.default_rng(2)
    y = rng.integers(3, size=500)
    X = np.column_stack([rng.integers(30, size=500), y])
    assert not fs.best_split(X, y, categorical_features=[0]).exact
    assert [s.exact for s in fs.feature_splits(X, y, categorical_features=[0])] == [False, True]


@pytest.mark.parametrize("n_levels", [70, 3000, 100_000])
def test_any_number_of_levels(n_levels):
    x = np.arange(2 * n_levels) % n_levels
    y = x % 3 == 1
    tree = fs.grow_tree(x, y, categorical_features=[0])
    split = fs.best_split(x, y, categorical_features=[0])
    assert (split.exact, split.right_categories) == (True, tuple(range(1, n_levels, 3)))
    assert tree.n_leaves == 2
    assert (tree.predict(x) == y).all()


def test_a_tight_leaf_limit_on_many_levels_still_finds_a_split():
    x = np.arange(16).repeat(np.r_[20, 20, np.full(14, 3)])
    split = fs.best_split(x, x < 2, categorical_features=[0], min_samples_leaf=41)
    assert (split.left.n_samples, split.exact) == (41, False)


def test_the_earliest_feature_wins_across_kinds():
    X = np.array([[0, 0, 0], [1, 1, 1]])
    for categorical in ([0], [1], [0, 2], [1, 2], [True] * 3):
        assert fs.best_split(X, [0, 1], categorical_features=categorical).feature == 0


def test_unseen_levels_go_where_missing_goes():
    x, y = ["a", "b", None, "c"], [0, 1, 1, 0]
    split = fs.best_split(x, y)
    assert str(split).startswith("x[0] in {a, c} (")
    assert split.goes_left(["c", "new", None, "b"]).tolist() == [True, False, False, False]
    assert fs.grow_tree(x, y).predict(["c", "new", None]).tolist() == [0, 1, 1]
    splitter = fs.Splitter(["b", "d", "c", "a"])
    assert [rows.tolist() for rows in splitter.partition(split)] == [[2, 3], [0, 1]]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_every_node_of_a_mixed_tree(n_classes):
    rng = np.random.default_rng(3)
    X = np.column_stack([rng.integers(k, size=40_000) for k in (5, 900, 20, 60, 3)]).astype(float)
    X[rng.random(X.shape) < 0.05] = np.nan
    y = (np.nan_to_num(X) @ [1, 0.01, 7, 0.1, 2] + rng.normal(size=len(X))).astype(int) % n_classes
    options = {"categorical_features": [0, 2, 4], "min_samples_leaf": 300}
    tree = on_every_engine(fs.grow_tree, X, y, n_jobs=3, **options)
    passes = tree.decision_path(X).toarray()
    assert passes.sum(axis=0).tolist() == tree.nodes.n_samples.tolist()
    for node in np.flatnonzero(tree.nodes.left >= 0):
        split = fs.best_split(X[passes[:, node]], y[passes[:, node]], **options)
        assert (split.feature, split.gain) == (tree.nodes.feature[node], tree.nodes.gain[node])
    pruned = tree.prune(np.median(tree.pruning_path()[0]))
    assert pruned.decision_path(X).toarray().sum(axis=0).tolist() == pruned.nodes.n_samples.tolist()
