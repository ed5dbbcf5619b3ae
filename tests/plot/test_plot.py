"""What the pictures show. Each is really drawn, since that is when bad text fails."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from pictures import NOT_MATH, assert_apart, assert_inside, drawn
from processes import without

from fastsplit import plot
from fastsplit._study.compare import compare_criteria
from fastsplit._study.sample_data import make_sample

LONG = "share of accounts never delinquent, as the credit bureau reported it on the day of the loan"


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


@pytest.mark.parametrize(
    "draw",
    [
        lambda: plot.gain_curves(pd.Series([1, 2, 3, 4], name=LONG), [0, 0, 1, 1]),
        lambda: plot.gain_curves(
            pd.Series([f"{i} {LONG}" for i in range(12)], dtype=pd.CategoricalDtype(ordered=True)),
            [0] * 6 + [1] * 6,
        ),
        lambda: plot.speed_ratios(
            {f"{i} {LONG}": {"us": 1200, LONG: 2, LONG.title(): 0.4} for i in range(3)},
            baseline=LONG,
        ),
    ],
)
def test_long_names_stay_in_the_picture(draw):
    ax = drawn(draw())
    assert_inside(ax.figure.bbox, [ax.get_tightbbox(), ax.xaxis.label.get_window_extent()])
    names = [text.get_window_extent() for text in ax.get_yticklabels()]
    assert_apart([*names, ax.get_legend().get_window_extent(), ax.bbox])


def test_close_ratios_get_more_than_one_tick():
    ax = drawn(plot.speed_ratios({"a": {"us": 2.5}, "b": {"us": 6}}))
    assert {1, 2, 5} <= set(ax.get_xticks())


def test_speed_ratios():
    ax = drawn(plot.speed_ratios({NOT_MATH: {"us": 40, NOT_MATH: 2}, "b": {"us": 0.5}}))
    assert legend(ax) == ["us", NOT_MATH]
    assert [text.get_text().strip() for text in ax.texts] == ["40", "0.5", "2"]


def test_agreement_says_when_there_is_no_split():
    ax = drawn(compare_criteria([1] * 4, [0, 1] * 2, n_repeats=2).plot())
    assert "no split" in ax.texts[0].get_text()


def test_agreement():
    report = compare_criteria(*make_sample(300), n_repeats=2)
    tops = [bar.get_y() + bar.get_height() for bar in drawn(report.plot()).containers[1]]
    assert tops == pytest.approx(
        [100 * b["rate"] for b in report.to_dict()["agreement"]["by_size"]]
    )


@pytest.mark.parametrize(
    ("call", "name"),
    [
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


@pytest.mark.parametrize("call", ["impurity_curves()", "tree(fs.grow_tree([1], [1]))"])
def test_without_matplotlib(call):
    done = without("matplotlib", f"import fastsplit as fs; fs.plot.{call}")
    assert 'ImportError: plots need matplotlib: run pip install ".[plot]"' in done.stderr
