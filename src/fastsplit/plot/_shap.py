"""Pictures of SHAP values."""

import textwrap
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.cm import ScalarMappable
lazy from matplotlib.colors import LinearSegmentedColormap

from fastsplit._base.arguments import Array, is_integer, is_missing, whole_number
from fastsplit._data.columns import Kind
from fastsplit._data.features import Feature
from fastsplit._explain.explanation import ShapValues
from fastsplit._split.conditions import show
from fastsplit.plot._canvas import BLUE, GREY, LITERAL, ORANGE, PALETTE, add_legend, axes_or_new

MAX_DOTS = 3000  # per feature
LABEL_WIDTH = 34
INCHES_PER_FEATURE = 0.4
SWARM_BINS = 100


def draw(
    explained: ShapValues, row: int | None, output: int | None, max_features: int, ax: Axes | None
) -> Axes:
    max_features = whole_number("max_features", max_features, 1)
    if not len(explained.values):
        raise ValueError("there are no rows to plot")
    values, names = np.atleast_3d(explained.values), explained.output_names
    bases = explained.base_values.reshape(len(values), -1)
    if row is not None:
        row = _place("row", row, len(values))
    if output is not None:
        output = _place("output", output, values.shape[2])
    elif names is None or (explained._outputs_compete and len(names) == 2):
        output = values.shape[2] - 1
    elif row is not None and explained._outputs_compete:
        output = int((bases[row] + values[row].sum(0)).argmax())
    elif row is not None:
        raise ValueError(f"output must say which of the {len(names)} outputs to plot")

    ax = axes_or_new(ax, 8.5, 1.4 + INCHES_PER_FEATURE * min(values.shape[1], max_features + 1))
    ax.tick_params(axis="y", length=0)
    if output is None:
        _draw_bars(ax, explained, max_features)
        return ax
    quantity = explained._quantity + (f" of {_shortened(names[output])}" if names else "")
    if row is None:
        _draw_swarms(ax, explained, values[..., output], max_features)
        ax.set_xlabel(f"SHAP value: effect on the {quantity}", **LITERAL)
    else:
        _draw_steps(ax, explained, row, values[row, :, output], bases[row, output], max_features)
        ax.set_xlabel(quantity, **LITERAL)
    return ax


def _place(name: str, index: Any, count: int) -> int:
    if not is_integer(index):
        raise TypeError(f"{name} must be an integer or None; got {index!r}")
    if not -count <= index < count:
        raise ValueError(f"{name} must be from 0 to {count - 1}; got {index}")
    return int(index) % count


def _shortened(text: str, width: int = LABEL_WIDTH) -> str:
    """Names often differ only at their ends, so it is the middle that goes."""
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"


def _wrapped(name: str) -> str:
    first = "".join(textwrap.wrap(name, LABEL_WIDTH, expand_tabs=False, drop_whitespace=False)[:1])
    return f"{first.rstrip()}\n{_shortened(name[len(first) :].lstrip())}".rstrip()


def _label_features(ax: Axes, labels: list[str]) -> None:
    ax.set_yticks(range(len(labels)), labels, fontsize=9, **LITERAL)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def _greatest(sizes: Array, count: int) -> list[int]:
    order: list[int] = np.argsort(-sizes, kind="stable")[:count].tolist()
    return order


def _cells(explained: ShapValues, rows: Any, feature: int) -> Array:
    cells = explained.data[rows][:, [feature]]
    return np.ravel(cells.toarray() if hasattr(cells, "toarray") else cells)


def _draw_bars(ax: Axes, explained: ShapValues, max_features: int) -> None:
    assert explained.output_names is not None
    sizes = np.abs(explained.values).mean(0)
    features = _greatest(sizes.sum(1), max_features)
    fits = sizes.shape[1] <= len(PALETTE)
    outputs = sorted(_greatest(sizes.sum(0), len(PALETTE) - (not fits)))
    parts = [(sizes[features, k], _shortened(explained.output_names[k])) for k in outputs]
    if not fits:
        rest = np.delete(sizes[features], outputs, 1)
        parts.append((rest.sum(1), f"{rest.shape[1]:,} others"))
    entries, ends = [], np.zeros(len(features))
    for (widths, name), colour in zip(parts, PALETTE, strict=False):
        entries.append((ax.barh(range(len(features)), widths, 0.7, ends, color=colour), name))
        ends = ends + widths
    _label_features(ax, [_wrapped(explained.feature_names[j]) for j in features])
    ax.set_xlabel("mean absolute SHAP value")
    add_legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1))


def _shades(cells: Array, feature: Feature) -> Array:
    """Each cell's rank from 0 to 1, so that outliers do not take all the colour; or NaN."""
    shades = np.full(len(cells), np.nan)
    present = np.flatnonzero([not is_missing(cell) for cell in cells])
    if feature.kind is Kind.CATEGORY or not len(present):
        return shades
    cells = cells[present]
    if feature.kind is Kind.ORDERED:
        codes = feature.find(cells)
        present, cells = present[codes >= 0], codes[codes >= 0]
    _, inverse, counts = np.unique(cells, return_inverse=True, return_counts=True)
    ranks = counts.cumsum() - counts / 2
    shades[present] = np.interp(ranks, ranks[[0, -1]], [0, 1])[inverse] if len(ranks) > 1 else 0.5
    return shades


def _swarm(values: Array, edges: Array) -> Array:
    """Offsets that pile the dots of each bin to either side of a line."""
    bins = np.digitize(values, edges)
    order = np.argsort(bins, kind="stable")
    layers = np.empty(len(bins))
    layers[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    offsets: Array = np.ceil(layers / 2) * (-1) ** layers
    return offsets * 0.4 / max(float(np.abs(offsets).max()), 4)


def _draw_swarms(ax: Axes, explained: ShapValues, values: Array, max_features: int) -> None:
    features = _greatest(np.abs(values).mean(0), max_features)
    rows = np.random.default_rng(0).permutation(len(values))[:MAX_DOTS]
    shown = values[np.ix_(rows, features)]
    edges = np.linspace(shown.min(), shown.max(), SWARM_BINS)
    scale = LinearSegmentedColormap.from_list("rank", [BLUE, "#b58bc0", ORANGE])
    colours = scale.with_extremes(bad=GREY)
    ax.axvline(0, c=GREY, lw=0.8, zorder=0)
    for line, (j, own) in enumerate(zip(features, shown.T, strict=True)):
        shades = _shades(_cells(explained, rows, j), explained._schema.feature(j))
        ax.scatter(own, line + _swarm(own, edges), 9, colours(shades), lw=0, rasterized=True)
    _label_features(ax, [_wrapped(explained.feature_names[j]) for j in features])
    bar = ax.figure.colorbar(ScalarMappable(cmap=colours), ax=ax, aspect=50, fraction=0.04)
    bar.set_ticks([0, 1], labels=["low", "high"])
    bar.set_label("cell's value\n(grey: category or missing)", labelpad=-18, fontsize=9)


def _cell_text(cell: Any) -> str:
    if is_missing(cell):
        return "missing"
    if isinstance(cell, float | np.floating):
        return f"{cell:.0f}" if cell.is_integer() and abs(float(cell)) < 1e15 else f"{cell:.6g}"
    return _shortened(show(cell))


def _draw_steps(
    ax: Axes, explained: ShapValues, row: int, values: Array, base: float, max_features: int
) -> None:
    features = _greatest(np.abs(values), max_features)
    steps, labels = values[features], []
    for j in features:
        name, cell = explained.feature_names[j], _cell_text(_cells(explained, [row], j)[0])
        gap = " " if len(name) + len(cell) + 3 <= LABEL_WIDTH else "\n"
        labels.append(f"{_shortened(name)}{gap}= {cell}")
    if n_others := len(values) - len(features):
        steps = np.append(steps, np.delete(values, features).sum())
        labels.append(f"{n_others:,} other feature" + "s" * (n_others > 1))
    # The smallest steps come first, from the bottom, so the top one ends at the prediction.
    ends = base + steps[::-1].cumsum()[::-1]
    starts, lines = ends - steps, np.arange(len(steps))
    ax.barh(lines, steps, 0.6, starts, color=[ORANGE if step > 0 else BLUE for step in steps])
    ax.vlines(starts[:-1], lines[:-1] - 0.3, lines[:-1] + 1.3, GREY, lw=0.6)
    for line, step, right in zip(lines, steps, np.maximum(starts, ends), strict=True):
        text = f"{step:+,.0f}" if 1e3 <= abs(step) < 1e9 else f"{step:+.3g}"
        ax.annotate(text, (right, line), (4, 0), "data", "offset points", va="center", fontsize=9)
    for x in base, ends[0]:
        ax.axvline(x, c=GREY, lw=0.8, ls=":", zorder=0)
    _label_features(ax, labels)
    ax.use_sticky_edges = False
    ax.margins(x=0.13)
    ax.set_title(f"Row {row}: from a base of {base:.6g} to {ends[0]:.6g}", fontsize=11)
