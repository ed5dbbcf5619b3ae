"""`Tree.to_dict`, followed by a reader that knows only the manual."""

import datetime
import json
from decimal import Decimal
from fractions import Fraction

import exported
import numpy as np
import pandas as pd
import pytest

import fastsplit as fs


def through_json(tree):
    plain = tree.to_dict()
    loaded = json.loads(json.dumps(plain, allow_nan=False))
    assert repr(loaded) == repr(plain)  # so no NumPy scalar or tuple is hidden in it
    return loaded


def read_like(cell, written):
    """A threshold or level in the type of the cell that it is compared with."""
    if isinstance(cell, pd.Timedelta):
        return pd.Timedelta(int(Decimal(written.replace("PT", "")[:-1]) * 10**9))
    if isinstance(cell, pd.Interval):
        return cell if str(cell) == written else None
    return type(cell)(written) if isinstance(written, str) else written


def goes_left(node, cell):
    if pd.isna(cell):
        return node["missing_left"]
    if node["rule"] == "present":
        return True
    if node["rule"] == "threshold":
        return cell <= read_like(cell, node["threshold"])
    left, right = (
        any(cell == read_like(cell, level) for level in node[side])
        for side in ("left_levels", "right_levels")
    )
    return left or (not right and node["missing_left"])


def leaves_of(plain, X):
    leaves = []
    for row in pd.DataFrame(X).astype(object).to_dict("records"):
        node = plain["root"]
        while "rule" in node:
            node = node["left" if goes_left(node, row[node["feature"]]) else "right"]
        leaves.append(node)
    return leaves


@pytest.mark.parametrize("kind", exported.COLUMNS)
def test_each_kind_of_column(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"column": exported.COLUMNS[kind](rng)})
    tree = fs.grow_tree(X, rng.normal(size=len(X)) + 9 * X.column.isna(), "squared_error")
    assert [leaf["node"] for leaf in leaves_of(through_json(tree), X)] == tree.apply(X).tolist()


@pytest.mark.parametrize(
    "name",
    [
        "rows_beside_thresholds",
        "missing_and_infinite",
        "forty_levels_odd_against_even",
        "sets_within_sets",
        "scored_levels",
        "several_numeric_targets",
        "one_target_as_a_column",
        "frame_with_no_split_and_one_class",
    ],
)
def test_predictions(name):
    model, X = exported.make(name)
    tree = model.trees[0] if isinstance(model, fs.Forest) else model
    found = [leaf["prediction"] for leaf in leaves_of(through_json(tree), X)]
    assert found == tree.predict(X).tolist()


def test_several_class_targets():
    X, y = exported.mixed_table(np.random.default_rng(0))
    tree = fs.grow_tree(X, np.column_stack([10 * (y > 1), np.digitize(y, [0, 1])]), max_depth=3)
    plain = through_json(tree)
    leaves = leaves_of(plain, X)
    assert plain["classes"] == [[0, 10], [0, 1, 2]]
    assert [leaf["prediction"] for leaf in leaves] == tree.predict(X).tolist()
    for target, shares in enumerate(tree.predict_proba(X)):
        assert [leaf["shares"][target] for leaf in leaves] == shares.tolist()


def test_the_figures_of_a_node():
    root = through_json(fs.grow_tree([1, 2, 3], ["a", "a", "b"], sample_weight=[1, 1, 2]))["root"]
    figures = [root[key] for key in ("n_samples", "weight", "impurity", "gain", "shares")]
    assert figures == [3, 4, 0.5, 0.5, [0.5, 0.5]]


@pytest.mark.parametrize(
    ("cells", "written"),
    [
        ([-np.inf, 0.0], "-Infinity"),
        ([2**70, 2**70 + 1], 2**70),
        ([Fraction(1, 3), Fraction(1, 2)], "5/12"),
        ([datetime.date(2024, 2, 28), datetime.date(2024, 3, 1)], "2024-02-29"),
        ([datetime.time(9), datetime.time(10)], "09:30:00"),
        (np.array([-2000, -1000], "m8[ms]"), "-PT1.5S"),
    ],
)
def test_thresholds_that_json_has_no_type_for(cells, written):
    assert through_json(fs.grow_tree({"x": cells}, [0, 1]))["root"]["threshold"] == written


def test_a_tree_deeper_than_the_recursion_limit():
    X = np.arange(3000)[:, None]
    tree = fs.grow_tree(X, X[:, 0] % 2)
    assert tree.depth > 2000
    rows = X[::500]
    assert [leaf["node"] for leaf in leaves_of(tree.to_dict(), rows)] == tree.apply(rows).tolist()
