"""What splits and trees print is short and true."""

import re

import numpy as np
import pytest

import fastsplit as fs


@pytest.mark.parametrize("seed", range(40))
def test_a_printed_threshold_separates_the_same_rows(seed):
    rng = np.random.default_rng(seed)
    x = (rng.normal() + 10.0 ** -rng.integers(15) * rng.normal(size=9)) * 10.0 ** rng.integers(
        -9, 9
    )
    x = x.astype(rng.choice(["f4", "f8"])).astype(float)
    y = x > np.median(x)
    for printed in filter(None, (fs.best_split(x, y), y.any() and fs.grow_tree(x, y))):
        assert ((x > float(re.search(r"<= ([-+.e\d]+)", str(printed))[1])) == y).all()


def test_a_threshold_has_six_digits_where_they_suffice():
    assert str(fs.best_split([1 / 3, 2**0.5], [0, 1])).startswith("x[0] <= 0.873773 (")


@pytest.mark.parametrize("level", ["a, b", " a", "", "{a}", "'a'"])
def test_a_level_that_would_mislead_is_quoted(level):
    assert f"{{{level!r}}}" in str(fs.grow_tree([level, "z"], [0, 1]))


def test_an_impure_leaf_is_not_100_percent():
    tree = fs.grow_tree([0, 0], [0, 1], sample_weight=[1, 1e-30])
    assert str(tree) == "all: 0 (over 99.99% of 2 rows)"
