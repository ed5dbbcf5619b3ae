"""`compare_criteria` against brute force, and on every kind of table."""

import json
import math
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import fastsplit as fs
from fastsplit._study.compare import ComparisonReport, compare_criteria
from fastsplit._study.holdout import draw_test_rows, tree_shape
from fastsplit._study.sample_data import make_sample


def cost(labels, criterion):
    n, counts = len(labels), Counter(labels).values()
    return sum(c * (1 - c / n if criterion == "gini" else math.log2(n / c)) for c in counts)


def brute_force(X, y, min_leaf=1):
    """Per node of the Gini tree: its rows, same partition, some cut best for both, and losses."""
    masks = [column <= value for column in X.T for value in np.unique(column)[:-1]]
    masks = [mask for mask in masks if min(mask.sum(), (~mask).sum()) >= min_leaf]
    if len(set(y)) < 2 or not masks:
        return []
    gini, entropy = (
        np.array([cost(y, c) - cost(y[mask], c) - cost(y[~mask], c) for mask in masks])
        for c in ("gini", "entropy")
    )
    best_gini, best_entropy = gini > gini.max() - 1e-9, entropy > entropy.max() - 1e-9
    g, e = best_gini.argmax(), best_entropy.argmax()
    same, agreed = len(set(masks[g] ^ masks[e])) == 1, (best_gini & best_entropy).any()
    losses = (0, 0) if agreed else (1 - gini[e] / gini[g], 1 - entropy[g] / entropy[e])
    below = [brute_force(X[side], y[side], min_leaf) for side in (masks[g], ~masks[g])]
    return [(len(y), same, agreed, *losses), *below[0], *below[1]]


def test_agreement_matches_brute_force():
    kinds = set()
    for seed in range(16):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(4 + seed, size=(90, 3)), rng.integers(2 + seed % 4, size=90)
        min_leaf = 1 + seed % 3 // 2
        nodes = np.array(brute_force(X, y, min_leaf), float)
        found = compare_criteria(X, y, min_samples_leaf=min_leaf, n_repeats=2).to_dict()[
            "agreement"
        ]
        assert sum(band["n_nodes"] for band in found["by_size"]) == len(nodes)
        for band in [found, *found["by_size"]]:
            sizes = nodes[:, 0]
            part = nodes[(sizes >= band.get("min_rows", 0)) & (sizes <= band.get("max_rows", 90))]
            assert [band["n_nodes"], band["n_same"], band["n_agreed"]] == [
                len(part),
                *part[:, 1:3].sum(axis=0),
            ]
            assert band["rate"] == pytest.approx(part[:, 2].mean())
            losses = part[part[:, 2] == 0, 3:]
            expected = pytest.approx(losses.mean(axis=0).tolist()) if len(losses) else [None, None]
            assert [band["gini_loss"], band["entropy_loss"]] == expected
        kinds |= set(map(tuple, nodes[:, 1:3]))
    assert kinds == {(1, 1), (0, 1), (0, 0)}  # same, tied and different all occurred


def untimed(X, y, **options):
    figures = compare_criteria(X, y, n_repeats=3, **options).to_dict()
    assert json.loads(json.dumps(figures, allow_nan=False)) == figures
    return figures["agreement"], figures["trees"]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, scipy.sparse.csr_array, list])
def test_every_table_gives_the_same_figures(convert):
    X, y = make_sample(150, 4, 3)
    X[X < -0.5] = 0
    assert untimed(convert(X), np.array(["a", "b", "c"])[y]) == untimed(X, y)


def test_categories_and_missing_values():
    X, y = make_sample(200, 3, 3)
    X[:, 0], X[::7, 1] = np.digitize(X[:, 0], [-1, 0, 1]), np.nan
    frame = pd.DataFrame(X, columns=list("abc")).astype({"a": str})
    agreement, trees = untimed(frame, y)
    assert (agreement, trees) == untimed(X, y, categorical_features=[0])
    assert agreement["n_nodes"] == fs.grow_tree(frame, y).n_leaves - 1


def test_accuracy_is_that_of_trees_that_never_saw_the_test_rows():
    X, y = make_sample(200, 4, 3)
    agreement, trees = untimed(X, y, max_depth=4, random_state=5)
    assert agreement["n_nodes"] == fs.grow_tree(X, y, max_depth=4).n_leaves - 1
    rng = np.random.default_rng(5)
    for repeat in range(3):
        test = draw_test_rows(y, 60, rng)
        assert test.sum() == 60
        assert np.abs(np.bincount(y[test]) - 0.3 * np.bincount(y)).max() < 1
        for criterion in ("gini", "entropy"):
            tree = fs.grow_tree(X[~test], y[~test], criterion, max_depth=4)
            expected = {**tree_shape(tree), "accuracy": (tree.predict(X[test]) == y[test]).mean()}
            assert {name: trees[name][criterion]["all"][repeat] for name in trees} == expected


def test_tree_shape():
    shape = tree_shape(fs.grow_tree([0, 1, 2, 3, 4, 5], [0, 0, 0, 1, 1, 2]))
    assert shape == {"depth": 2, "mean_depth": 1.5, "leaves": 3, "balance": 4 / 9}


def test_no_split():
    report = compare_criteria([1, 1, 1], [0, 1, 0])
    assert report.to_dict()["agreement"]["rate"] is None
    assert "no split" in str(report)
    assert not report.plot().patches


@pytest.mark.parametrize(
    ("gap", "words"),
    [
        (0.03, "3.00 points more accurate, which is beyond"),
        (-0.01, "less accurate, which is within"),
    ],
)
def test_conclusion_weighs_the_noise(gap, words):
    figures = compare_criteria(*make_sample(50), n_repeats=2).to_dict()
    figures["trees"]["accuracy"]["difference"].update(mean=gap, standard_error=0.01)
    figures["machine"]["cpu"] = "<script>"
    report = ComparisonReport(figures)
    assert words in report.conclusion
    assert "&lt;script&gt;" in report._repr_html_()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_repeats", 1),
        ("test_size", 1),
        ("test_size", "half"),
        ("max_depth", -1),
        ("min_samples_leaf", 0),
        ("random_state", "seed"),
        ("y", [1, 1, 1]),
        ("y", [0.5, 1, 2]),
        ("X", []),
    ],
)
def test_bad_arguments(name, value):
    with pytest.raises((TypeError, ValueError), match=f"^{name} "):
        compare_criteria(**{"X": [1, 2, 3], "y": [0, 1, 0], name: value})
