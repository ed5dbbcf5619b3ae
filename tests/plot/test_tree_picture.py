"""A tree's picture: its facts, and that its boxes fit."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from pictures import NOT_MATH, assert_apart, assert_inside, drawn

import fastsplit as fs
from fastsplit import plot
from fastsplit._study.sample_data import make_sample
from fastsplit.estimators import (
    DecisionTreeClassifier,
    ExactGradientBoostingClassifier,
    RandomForestClassifier,
)

X, LABELS = [[1], [2], [3], [4], [5]], list("aabbc")


def texts(model, **options):
    return [" ".join(text.get_text().split()) for text in plot.tree(model, **options).texts]


def assert_fits(ax):
    boxes = [(text.get_bbox_patch() or text).get_window_extent() for text in drawn(ax).texts]
    assert_apart(boxes)
    assert_inside(ax.bbox, boxes)


def test_boxes_have_counts_impurity_and_gain():
    # Gini is 1 - 9/25 at the root, and 4/9 in the three rows on the right.
    assert texts(DecisionTreeClassifier().fit(X, LABELS))[:2] == [
        f"all rows a (40% of 5 rows) counts {{a: 2, b: 2, c: 1}} gini 0.64, "
        f"split gain {0.64 - 3 / 5 * 4 / 9:.3}",
        "x[0] <= 2.5 a (100% of 2 rows) counts {a: 2} gini 0",
    ]
    tree = fs.grow_tree(X[:4], [0, 0, 4, 4], "squared_error")
    assert texts(tree)[0] == "all rows 2 (4 rows) squared_error 4, split gain 4"
    assert texts(tree, details=False)[0] == "all rows 2 (4 rows)"


def test_weights_are_not_called_counts():
    tree = fs.grow_tree(X, LABELS, sample_weight=[1, 0.5, 1, 1, 20_000])
    assert "weights {a: 1.5, b: 2, c: 20000}" in texts(tree)[0]


def test_replaced_shares_give_no_counts():
    tree = fs.grow_tree(X, LABELS)
    assert "counts" not in texts(tree.with_values(tree.nodes.value[::-1]))[0]


def test_counts_of_many_classes_and_targets():
    assert "{b: 2, c: 2, and 1 more}" in texts(fs.grow_tree(X, list("abbcc")), max_levels=2)[0]
    root = texts(fs.grow_tree(X, np.c_[[0, 0, 1, 1, 1], [7, 8, 8, 8, 8]]))[0]
    assert "y[0] counts {0: 2, 1: 3} y[1] counts {7: 1, 8: 4}" in root


def test_index_chooses_a_forests_tree():
    forest = RandomForestClassifier(3, max_depth=1, random_state=0).fit(*make_sample(100))
    for index in (0, 1, -1):
        root, *_, caption = texts(forest, index=index)
        assert caption == f"Tree {index % 3} of 3 in the forest"
        assert f"gini {forest.estimators_[index].tree_.impurity[0]:.3g}," in root


@pytest.mark.parametrize(("labels", "turn", "name"), [("aabbc", 2, "b"), ("aabbb", 5, "b")])
def test_a_boosters_caption_names_the_class(labels, turn, name):
    model = ExactGradientBoostingClassifier(max_iter=5, min_samples_leaf=1, n_jobs=1)
    ax = plot.tree(model.fit(X, list(labels)), index=4)
    assert re.fullmatch(rf"Tree 4 .* round {turn}\. .* of {name}", ax.texts[-1].get_text())
    assert_fits(ax)


def test_a_whole_set_of_levels():
    levels = [f"WIDE-MW-{i:03}" for i in range(60)]
    table = pd.DataFrame({"W" * 50: levels * 80, "b": np.arange(4800) // 60 % 2})
    tree = fs.grow_tree(table, np.arange(4800) % 2 * 9 + table["b"], "squared_error")
    assert "and 10 more}" in texts(tree)[1]
    ax = plot.tree(tree, max_levels=None)
    assert re.findall(r"WIDE-MW-\d+", ax.texts[1].get_text()) in (levels[::2], levels[1::2])
    assert_fits(ax)


@pytest.mark.parametrize(("criterion", "size"), [("gini", None), ("squared_error", (7, 4))])
def test_a_large_tree_stays_readable(criterion, size):
    tree = fs.grow_tree(*make_sample(2000, n_classes=3), criterion)
    ax = plot.tree(tree, ax=size and plt.subplots(figsize=size)[1])
    assert_fits(ax)
    assert min(text.get_size() for text in ax.texts) >= 7
    hidden = [int(text.get_text().split()[0]) for text in ax.texts if "more" in text.get_text()]
    assert len(ax.texts) - len(hidden) + sum(hidden) == tree.n_nodes


def test_names_are_wrapped_and_stay_text():
    tree = fs.grow_tree(pd.DataFrame({NOT_MATH: [1, 2]}), [NOT_MATH, "b" * 500])
    ax = plot.tree(tree)
    assert_fits(ax)
    assert ax.texts[1].get_text().startswith(f"{NOT_MATH} <= 1.5")
    assert "b" * 500 in ax.texts[2].get_text().replace("\n", "")
    assert max(map(len, ax.texts[2].get_text().splitlines())) < 40
    assert "…" in texts(tree, max_levels=1)[2]
    assert len(drawn(plot.tree(fs.grow_tree([1], [1]))).texts) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"tree": "oak"},
        {"max_depth": -1},
        {"max_levels": 0},
        {"index": 1},
        {"index": -2},
        {"index": 0.5},
        {"details": "no"},
        {"ax": 3},
    ],
)
def test_bad_arguments(options):
    with pytest.raises((TypeError, ValueError), match=rf"^{next(iter(options))}\b"):
        plot.tree(**{"tree": fs.grow_tree(X, LABELS)} | options)


def test_a_tree_that_cannot_fit_is_refused():
    with pytest.raises(ValueError, match="to_dot"):
        plot.tree(fs.grow_tree(X, LABELS), max_depth=2, ax=plt.subplots(figsize=(0.3, 0.3))[1])
