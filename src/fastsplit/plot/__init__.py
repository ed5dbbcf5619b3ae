"""Pictures of criteria, splits, trees and speeds. They need matplotlib, from the extra `plot`.

Each function draws on `ax`, or else on a new figure, and returns the Axes.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.dates import ConciseDateFormatter
lazy from matplotlib.ticker import LogLocator

from fastsplit._base.arguments import Array, amount
from fastsplit._core import TIE_TOLERANCE
from fastsplit._data.reader import read
from fastsplit._split.conditions import show
from fastsplit._split.curve import gain_curve
from fastsplit._split.impurity import impurity
from fastsplit._study.agreement import band_name
from fastsplit._study.compare import ComparisonReport
from fastsplit._study.report import CRITERIA, Report
from fastsplit._study.sweep_costs import VARIANTS
from fastsplit._study.timing_report import TimingReport
from fastsplit._tree.labels import wrapped
from fastsplit.plot._canvas import (
    BLUE,
    GREEN,
    GREY,
    LITERAL,
    ORANGE,
    PALETTE,
    add_legend,
    axes_or_new,
    label,
)
from fastsplit.plot._tree import tree

__all__ = [
    "agreement",
    "gain_curves",
    "impurity_curves",
    "learning_curves",
    "speed_ratios",
    "threshold_costs",
    "tree",
]

MAX_TICKS = 12
AXIS_LETTERS, NAME_LETTERS = 60, 36  # in a line of an axis's title, and of a tick or legend entry
LINE_INCHES = 0.18
ABOVE = frozendict[str, Any](loc="lower center", bbox_to_anchor=(0.5, 1))  # hides no data


def impurity_curves(*, ax: Axes | None = None) -> Axes:
    """Entropy, Gini, twice Gini and misclassification, against the share of one of two classes."""
    ax = axes_or_new(ax)
    share = np.linspace(0, 1, 401)
    shares = np.c_[share, 1 - share]
    ax.plot(share, impurity(shares, "entropy"), c=ORANGE, label="entropy (bits)")
    ax.plot(share, 2 * impurity(shares, "gini"), c=BLUE, ls="--", label="twice Gini")
    ax.plot(share, impurity(shares, "gini"), c=BLUE, label="Gini")
    ax.plot(share, impurity(shares, "misclassification"), c=GREEN, label="misclassification")
    ax.set(xlabel="share of the first class", ylabel="impurity", xlim=(0, 1), ylim=(0, 1.05))
    ax.legend(frameon=False, loc="lower center")
    return ax


def learning_curves(model: Any, *, ax: Axes | None = None) -> Axes:
    """A boosting estimator's loss or score after each round, from a fit with early stopping."""
    if not len(getattr(model, "train_score_", ())):
        raise ValueError(
            "model must be a boosting estimator that was fitted with early_stopping=True"
        )
    ax = axes_or_new(ax)
    is_loss = model.scoring == "loss"
    curves = ("training", model.train_score_, BLUE), ("validation", model.validation_score_, ORANGE)
    for name, scores, colour in curves:
        if len(scores):
            ax.plot(-scores if is_loss else scores, c=colour, label=name)
    if len(model.validation_score_):
        best = int(np.nanargmax(model.validation_score_))
        ax.axvline(best, c=GREY, ls=":", label=f"best, after {best} rounds")
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    score = model.scoring if isinstance(model.scoring, str) else "score"
    ax.set(xlabel="rounds", ylabel="mean loss" if is_loss else score)
    ax.legend(frameon=False)
    return ax


def _place_thresholds(ax: Axes, thresholds: Array) -> Array:
    """Where each threshold lies along the axis: NaN if it is infinite."""
    if thresholds.dtype.kind == "M":
        ax.xaxis.update_units(thresholds)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
        return thresholds
    finite = np.array([not (isinstance(x, float) and math.isinf(x)) for x in thresholds], bool)
    kept = thresholds[finite].tolist() if thresholds.dtype.kind != "m" else list(thresholds)
    places = np.full(len(thresholds), np.nan)
    if all(type(x) in (int, float) for x in kept) and (np.diff(np.array(kept, float)) > 0).all():
        places[finite] = kept
    else:  # ordered levels, or values that floats cannot tell apart
        places[finite] = np.arange(len(kept))
        ticks = range(0, len(kept), math.ceil(len(kept) / MAX_TICKS))
        # Slanted names have room for only one line.
        names = ["".join(wrapped(show(kept[i]), 99, 30)) for i in ticks]
        ax.set_xticks(ticks, names, rotation=30, ha="right", rotation_mode="anchor", **LITERAL)
    return places


def _show_threshold(thresholds: Array, index: int) -> str:
    """A float is shortened as far as it stays unlike its neighbours."""
    if not isinstance(value := thresholds[index], float):
        return show(value)
    others = [
        x for x in thresholds[max(index - 1, 0) : index + 2] if isinstance(x, float) and x != value
    ]
    texts = (
        f"{value:.{digits}g}"
        for digits in range(6, 17)
        if all(f"{x:.{digits - 1}g}" != f"{value:.{digits - 1}g}" for x in others)
    )
    return next(texts, str(value))


def gain_curves(
    x: Any, y: Any, criteria: Sequence[str] = CRITERIA, *, ax: Axes | None = None, **options: Any
) -> Axes:
    """The gain at every threshold of the column `x`, on one scale, with each best one marked.

    `options` are those of `gain_curve`. A best split with no place on the axis, such as present
    against missing, is a level line.
    """
    names = [criteria] if isinstance(criteria, str) else list(criteria)
    if not names:
        raise ValueError("criteria is empty")
    curves = [gain_curve(x, y, name, **options) for name in names]
    if not len(curves[0].gains):
        raise ValueError(
            "x has no threshold to draw: it is constant, or the leaf limits allow none"
        )
    ax, entries = axes_or_new(ax, 7, 4.4 + LINE_INCHES * len(names)), []
    places = _place_thresholds(ax, curves[0].thresholds)
    for index, (name, curve) in enumerate(zip(names, curves, strict=True)):
        colour = PALETTE[index % len(PALETTE)]
        # The lowest threshold wins a tie, whatever rounding says.
        best = int(np.argmax(curve.gains >= curve.gains.max() * (1 - TIE_TOLERANCE)))
        place, gain = places[best], curve.gains[best]
        [line] = ax.plot(places, curve.gains, c=colour, marker="." if len(places) < 30 else "")
        if np.isnan(place):
            ax.axhline(gain, c=colour, ls=":")
        else:
            ax.plot([place, place], [0, gain], c=colour, ls=":", marker="o", markevery=[1])
        where = _show_threshold(curve.thresholds, best)
        entries.append((line, label(f"{name}: {gain:.3g} at {where}", AXIS_LETTERS)))
    column = read(x, "x").names
    title = f"threshold on {column[0]}" if column else "threshold"
    ax.set_xlabel(label(title, AXIS_LETTERS), **LITERAL)
    ax.set(ylabel="gain", ylim=(0, None))
    add_legend(ax, entries, title="best gain", **ABOVE)
    return ax


def _figures_of(report: Any, kind: type[Report], maker: str) -> dict[str, Any]:
    if not isinstance(report, kind):
        raise TypeError(f"report must come from {maker}; got {type(report).__name__}")
    return report.to_dict()


def _dot_chart(
    ax: Axes | None,
    rows: Mapping[str, Mapping[str, tuple[float, float, float]]],
    unit: str,
    par: float | None = None,
) -> Axes:
    """A row per key, with a dot and its interval per series. Bars would mislead on a log scale."""
    series = list(dict.fromkeys(name for row in rows.values() for name in row))
    row_names = [label(name, NAME_LETTERS) for name in rows]
    series_names = [label(name, AXIS_LETTERS) for name in series]
    n_columns = min(len(series), 3, max(NAME_LETTERS // max(*map(len, series), 1), 1))
    legend_lines = sum(name.count("\n") + 1.3 for name in series_names) / n_columns
    name_lines = max(name.count("\n") + 1.3 for name in row_names)
    row_inches = max(0.14 + 0.12 * len(series), LINE_INCHES * name_lines)
    ax = axes_or_new(ax, 8, 1.1 + LINE_INCHES * legend_lines + len(rows) * row_inches)
    entries = []
    for index, name in enumerate(series):
        offset = 0.8 * ((index + 0.5) / len(series) - 0.5)
        y, middle, low, high = np.array(
            [(i + offset, *row[name]) for i, row in enumerate(rows.values()) if name in row]
        ).T
        colour = PALETTE[index % len(PALETTE)]
        ax.hlines(y, low, high, colour)
        dots = ax.scatter(middle, y, 24, colour, marker="osD^v"[index % 5])
        entries.append((dots, series_names[index]))
        for value, end, height in zip(middle, high, y, strict=True):
            text = f"  {value:,.0f}" if value >= 100 else f"  {value:.3g}"
            ax.text(end, height, text, size=8, va="center")
    for i in range(0, len(rows), 2):
        ax.axhspan(i - 0.5, i + 0.5, color=GREY, alpha=0.08, lw=0, zorder=0)
    if par is not None:
        ax.axvline(par, c=GREY, lw=1, ls="--", zorder=0)
    ax.set_xscale("log")
    if ax.dataLim.xmax < 100 * ax.dataLim.xmin:  # powers of ten alone would be too few
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("")
    ax.set_xmargin(0.12)
    ax.set_yticks(range(len(rows)), row_names, **LITERAL)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.set_xlabel(label(f"{unit} (log scale)", AXIS_LETTERS), **LITERAL)
    add_legend(ax, entries, ncols=n_columns, **ABOVE)
    return ax


def threshold_costs(report: TimingReport, *, ax: Axes | None = None) -> Axes:
    """The nanoseconds per threshold in a `time_criteria` report, with their intervals."""
    figures = _figures_of(report, TimingReport, "time_criteria")
    rows: dict[str, dict[str, Any]] = {variant.label: {} for variant in VARIANTS.values()}
    for sweep in figures["sweeps"]:
        for name, ns in sweep["ns_per_threshold"].items():
            dot = ns["median"], ns["low"], ns["high"]
            rows[VARIANTS[name].label][f"{sweep['n_classes']} classes"] = dot
    return _dot_chart(ax, rows, f"ns per threshold, {figures['machine']['instruction_set']}")


def speed_ratios(
    ratios: Mapping[str, Mapping[str, float]],
    *,
    baseline: str = "scikit-learn",
    ax: Axes | None = None,
) -> Axes:
    """Speed beside peers. `ratios[case][contender]` is the baseline's time over the contender's."""
    if not isinstance(ratios, Mapping) or not all(isinstance(x, Mapping) for x in ratios.values()):
        raise TypeError("ratios must map each case to a mapping from contender to ratio")
    rows: dict[str, dict[str, Any]] = {str(case): {} for case in ratios}
    for case, row in ratios.items():
        for contender, ratio in row.items():
            name = f"ratios[{case!r}][{contender!r}]"
            if not amount(name, ratio):
                raise ValueError(f"{name} must be positive; got {ratio}")
            rows[str(case)][str(contender)] = (ratio,) * 3
    if not any(rows.values()):
        raise ValueError("ratios is empty")
    return _dot_chart(ax, rows, f"times as fast as {baseline}", par=1)


def agreement(report: ComparisonReport, *, ax: Axes | None = None) -> Axes:
    """How often the criteria agree in a `compare_criteria` report, by node size."""
    bands = _figures_of(report, ComparisonReport, "compare_criteria")["agreement"]["by_size"]
    ax, places = axes_or_new(ax), range(len(bands))
    if not bands:
        ax.text(0.5, 0.5, "There is no split to compare", ha="center", transform=ax.transAxes)
    same = np.array([100 * band["n_same"] / band["n_nodes"] for band in bands])
    tied = np.array([100 * band["rate"] for band in bands]) - same
    lower = ax.bar(places, same, color=BLUE)
    upper = ax.bar(places, tied, bottom=same, color=PALETTE[5])
    tallies = [f"{band['n_agreed']:,}\nof {band['n_nodes']:,}" for band in bands]
    ax.bar_label(upper, tallies, padding=2)
    ax.set_xticks(places, list(map(band_name, bands)))
    ax.set(xlabel="rows in the node", ylabel="nodes where Gini and entropy agree, %", ylim=(0, 114))
    entries = [(lower, "same partition"), (upper, "tied")]
    add_legend(ax, entries, ncols=2, **ABOVE)
    return ax
