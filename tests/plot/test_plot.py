"""What the pictures show. Each is really drawn, since that is when bad text fails."""

import runpy
from itertools import combinations
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from processes import without

import fastsplit as fs
from fastsplit import plot
from fastsplit._study.compare import compare_criteria
from fastsplit._study.sample_data import make_sample

NOT_MATH = r"_$\nope{$ <b>"


@pytest.fixture(autouse=True)
def headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def drawn(ax):
    ax.figure.canvas.draw()
    return ax


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_impurity_curves():
    given = plt.subplots()[1]
    assert drawn(plot.impurity_curves(ax=given)) is given
    heights = [np.interp(0.7, *line.get_data()) for line in given.lines]
    assert heights == pytest.approx([0.8813, 0.84, 0.42, 0.3], abs=1e-4)


def test_gain_curves_mark_each_best():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/gini_or_entropy.py"))
    x, y = example["noisy_boundary"]()
    ax = drawn(plot.gain_curves(pd.Series(x, name=NOT_MATH), y))
    marks = np.array([line.get_xydata()[1] for line in ax.lines if line.get_marker() == "o"])
    assert marks.ravel() == pytest.approx([4.6414245, 0.4364549, 4.6414245, 0.8206938])
    assert NOT_MATH in ax.get_xlabel()


@pytest.mark.parametrize(
    "x",
    [
        [1, 2, np.nan, np.nan],
        [1, 1, np.nan, np.nan],
        [-np.inf, 0, 1, np.inf],
        np.array([0, 1, 2, 3]) + 2**62,
        np.array([1, 5, 9, 20], "datetime64[D]"),
        np.array([1, 5, "NaT", "NaT"], "datetime64[D]"),
        np.array([1, 5, 9, 20], "timedelta64[s]"),
        pd.Series(pd.Categorical.from_codes([0, 1, 2, 3], ["z", NOT_MATH, "b", "a"], ordered=True)),
    ],
)
def test_gain_curves_on_other_columns(x):
    labels = legend(drawn(plot.gain_curves(x, [0, 0, 1, 1])))
    assert [label.split(" at ")[0] for label in labels] == ["gini: 0.5", "entropy: 1"]


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize("size", [None, (7, 4)])
def test_a_large_tree_stays_readable(criterion, size):
    tree = fs.grow_tree(*make_sample(2000, n_classes=3), criterion)
    ax = drawn(plot.tree(tree, ax=size and plt.subplots(figsize=size)[1]))
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert min(text.get_size() for text in ax.texts) >= 7
    hidden = [int(text.get_text().split()[0]) for text in ax.texts if "more" in text.get_text()]
    assert len(ax.texts) - len(hidden) + sum(hidden) == tree.n_nodes


def test_tree_shows_names_as_they_are():
    tree = fs.grow_tree(pd.DataFrame({NOT_MATH: [1, 2]}), [NOT_MATH, "b" * 500])
    texts = [text.get_text() for text in drawn(plot.tree(tree)).texts]
    assert texts[1].startswith(f"{NOT_MATH} <= 1.5")
    assert len(texts[2]) < 120
    assert len(drawn(plot.tree(fs.grow_tree([1], [1]))).texts) == 1


def test_speed_ratios():
    ax = drawn(plot.speed_ratios({NOT_MATH: {"us": 40, NOT_MATH: 2}, "b": {"us": 0.5}}))
    assert legend(ax) == ["us", NOT_MATH]
    assert [text.get_text().strip() for text in ax.texts] == ["40", "0.5", "2"]


def test_agreement():
    report = compare_criteria(*make_sample(300), n_repeats=2)
    tops = [bar.get_y() + bar.get_height() for bar in drawn(report.plot()).containers[1]]
    assert tops == pytest.approx(
        [100 * b["rate"] for b in report.to_dict()["agreement"]["by_size"]]
    )


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: plot.tree("oak"), "tree"),
        (lambda: plot.tree(fs.grow_tree([1], [1]), max_depth=-1), "max_depth"),
        (lambda: plot.impurity_curves(ax=3), "ax"),
        (lambda: plot.gain_curves([1, 1], [0, 1]), "x"),
        (lambda: plot.gain_curves([1, 2], [0, 1], []), "criteria"),
        (lambda: plot.speed_ratios({}), "ratios"),
        (lambda: plot.speed_ratios({"a": 2}), "ratios"),
        (lambda: plot.speed_ratios({"a": {"b": 0}}), "ratios"),
        (lambda: plot.threshold_costs({}), "report"),
    ],
)
def test_bad_arguments(call, name):
    with pytest.raises((TypeError, ValueError), match=rf"^{name}\b"):
        call()


def test_without_matplotlib():
    done = without("matplotlib", "import fastsplit.plot; fastsplit.plot.impurity_curves()")
    assert 'ImportError: plots need matplotlib: run pip install ".[plot]"' in done.stderr
