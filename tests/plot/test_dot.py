"""A tree as DOT, and what Graphviz makes of it."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import fastsplit as fs

needs_graphviz = pytest.mark.skipif(
    not shutil.which("dot") and "CI" not in os.environ, reason="Graphviz is not installed"
)


@pytest.fixture(scope="module")
def large_tree():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((3000, 2)), columns=["a long name " * 5, "b"])
    return fs.grow_tree(table, rng.integers(3, size=3000), max_leaf_nodes=501)


@pytest.fixture(scope="module")
def long_set():
    levels = [f'{i:02}"\\&é{"x" * 700}' for i in range(50)]
    return fs.grow_tree(pd.DataFrame({"c": levels * 80}), np.arange(4000) % 2)


def rendered(dot):
    done = subprocess.run(["dot", "-Tjson"], input=dot.encode(), capture_output=True, check=True)
    assert not done.stderr
    return json.loads(done.stdout)["objects"]


def test_dot_has_counts_impurity_and_gain():
    dot = fs.grow_tree([1, 2, 3, 4], list("aabb")).to_dot()
    assert r'a (50% of 4 rows)\ncounts {a: 2, b: 2}\ngini 0.5, split gain 0.5"' in dot


def test_whole_sets_in_every_view(long_set):
    for view in (long_set.to_text, long_set.to_dot, lambda **how: long_set.condition(0, **how)):
        assert re.search(r"and(\s|\\n)5(\s|\\n)more", view())
        assert "more" not in view(max_levels=None)
        with pytest.raises(ValueError, match="max_levels"):
            view(max_levels=0)


def test_only_large_trees_come_with_places(large_tree):
    assert len(set(re.findall(r'pos="(.*?)"', large_tree.to_dot()))) == large_tree.n_nodes
    assert "pos=" not in large_tree.to_dot(5)


@needs_graphviz
def test_graphviz_keeps_a_large_trees_boxes_apart(large_tree):
    boxes = rendered(large_tree.to_dot())
    middles = np.array([box["pos"].split(",") for box in boxes], float)
    halves = 36 * np.array([(box["width"], box["height"]) for box in boxes], float)
    overlaps = (np.abs(middles - middles[:, None]) < halves + halves[:, None]).all(axis=2)
    assert np.array_equal(overlaps, np.eye(large_tree.n_nodes))


@needs_graphviz
def test_graphviz_draws_a_very_long_label(long_set):
    root = rendered(long_set.to_dot(max_levels=None))[0]
    text = "".join(step.get("text", "") for step in root["_ldraw_"])
    assert long_set.condition(0, max_levels=None).replace(" ", "") in text.replace(" ", "")
