"""What the pictures of SHAP values show."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from matplotlib.colors import to_rgba
from numpy.testing import assert_allclose

import fastsplit as fs
from fastsplit.plot._canvas import BLUE, GREY, ORANGE

NOT_MATH = r"_$\nope{$ <b>"
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        NOT_MATH: [np.nan, *RNG.normal(size=59)],
        "town": RNG.choice([NOT_MATH, "Oslo"], 60),
        "long " * 40: np.datetime64("2024-01-01") + np.arange(60).astype("m8[ns]"),
        "grade": pd.Categorical(["low", "high"] * 30, ["low", "high"], ordered=True),
    }
)
TREE = fs.grow_tree(X, 9 * X[NOT_MATH].fillna(0) + RNG.normal(size=60), "squared_error")


@pytest.fixture(autouse=True)
def headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def labels_of(ax):
    ax.figure.canvas.draw()
    return [label.get_text() for label in ax.get_yticklabels()]


def test_the_summary_has_a_dot_for_each_value():
    explained = fs.shap_values(TREE, X)
    ax = explained.plot()
    dots = dict(zip(labels_of(ax), ax.collections, strict=True))
    assert next(iter(dots)) == NOT_MATH
    assert_allclose(np.sort(dots[NOT_MATH].get_offsets()[:, 0]), np.sort(explained.values[:, 0]))
    assert {*map(tuple, dots["town"].get_facecolors())} == {to_rgba(GREY)}
    places, colours = dots["grade"].get_offsets()[:, 0], dots["grade"].get_facecolors()
    for start, colour in enumerate([BLUE, ORANGE]):
        own = places[np.isclose(colours, to_rgba(colour)).all(1)]
        assert_allclose(np.sort(own), np.sort(explained.values[start::2, 3]))


def test_a_row_steps_from_the_base_to_its_prediction():
    explained = fs.shap_values(TREE, X)
    ax = explained.plot(row=0, max_features=2)
    labels, (top, _, bottom) = labels_of(ax), ax.patches
    assert f"{NOT_MATH} = missing" in labels
    assert labels[-1] == "2 other features"
    assert bottom.get_x() == pytest.approx(explained.base_values[0])
    assert top.get_x() + top.get_width() == pytest.approx(TREE.predict(X)[0])


def test_many_classes_get_bars_and_a_row_its_likeliest():
    cells = scipy.sparse.csr_array(RNG.random((60, 3)))
    explained = fs.shap_values(fs.grow_tree(cells, np.arange(60) % 10), cells)
    ax = explained.plot()
    assert len(labels_of(ax)) == 3
    assert ax.get_legend().get_texts()[-1].get_text() == "3 others"
    total = np.abs(explained.values).mean(0).sum()
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(total)
    assert explained.plot(-3).get_xlabel() == "probability of 7"
    assert explained.plot(output=4).get_xlabel().endswith("probability of 4")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"row": 60}, ValueError, "row must be from 0 to 59"),
        ({"row": "first"}, TypeError, "row must be an integer"),
        ({"row": 0}, ValueError, "output must say which of the 2"),
        ({"output": 2}, ValueError, "output must be from 0 to 1"),
        ({"max_features": 0}, ValueError, "max_features"),
    ],
)
def test_bad_options(options, error, message):
    explained = fs.shap_values(fs.grow_tree(X, RNG.random((60, 2)), "squared_error"), X)
    with pytest.raises(error, match=message):
        explained.plot(**options)
    assert not plt.get_fignums()
