"""A tree as a picture. It grows to the right, so that each leaf has a line of its own."""

from textwrap import wrap
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import to_rgb

from fastsplit._tree.tree import Tree
from fastsplit._tree.views import one_line, outcome, shown_nodes
from fastsplit.plot._canvas import GREY, LITERAL, PALETTE, axes_or_new

FONT_POINTS = 9.0
LEAST_READABLE_POINTS = 7.0
DEFAULT_DEPTH = 4
LINE_LETTERS = 32
MAX_INCHES = 100
LETTER_WIDTH, LINE_HEIGHT, GAP = 0.6, 1.25, 3.0  # in font sizes


def _lines(text: str, most: int) -> list[str]:
    """Text that is too long loses its middle, since a rule ends with its threshold."""
    lines = wrap(one_line(text), LINE_LETTERS, break_on_hyphens=False)
    if len(lines) <= most:
        return lines
    return [*lines[: most - 1], "…" + " ".join(lines)[1 - LINE_LETTERS :]]


class Layout:
    """The label and place of each node down to some depth, measured in font sizes."""

    def __init__(self, tree: Tree, max_depth: int) -> None:
        self.nodes = list(shown_nodes(tree, max_depth))
        self.labels: dict[int, str] = {}
        letters = np.zeros(min(max_depth, tree.depth) + 1)
        ends, n_lines = [], 0
        for node, parent, depth, more in self.nodes:
            rule = tree.condition(parent, node == parent + 1) if node else "all rows"
            lines = _lines(rule, 3) + _lines(outcome(tree, node), 2)
            self.labels[node] = "\n".join(lines)
            letters[depth] = max(letters[depth], *map(len, lines))
            n_lines = max(n_lines, len(lines))
            if more or tree.nodes.left[node] < 0:
                ends.append(node)
        row_height = LINE_HEIGHT * n_lines + GAP / 2
        self.y = {node: row_height * (row + 0.5) for row, node in enumerate(ends)}
        self.height = row_height * len(ends)
        for node, *_ in reversed(self.nodes):
            if node not in self.y:
                self.y[node] = (self.y[node + 1] + self.y[tree.nodes.right[node]]) / 2
        self.x = 1 + np.append([0], np.cumsum(LETTER_WIDTH * letters + GAP))
        note = max(len(more) for *_, more in self.nodes)
        self.width = float(self.x[-1] + LETTER_WIDTH * note)

    def points_within(self, width: float, height: float) -> float:
        """The font size at which the layout fits so many inches."""
        return min(FONT_POINTS, 72 * width / self.width, 72 * height / self.height)


def _colour(tree: Tree, node: int) -> tuple[float, ...]:
    """A hue for the commonest class, deeper as it is purer; for numbers, as they are higher."""
    values = tree.nodes.value
    if tree.classes is None:
        hue, depth = (
            PALETTE[0],
            (values[node, 0] - values[:, 0].min()) / (np.ptp(values[:, 0]) or 1),
        )
    else:
        hue, depth = PALETTE[values[node].argmax() % len(PALETTE)], values[node].max() ** 2
    return tuple(1 - (0.05 + 0.35 * depth) * (1 - part) for part in to_rgb(hue))


def tree(tree: Any, *, max_depth: int | None = None, ax: Axes | None = None) -> Axes:
    """A tree's rules and outcomes. Where a branch is cut short, it says how many nodes follow.

    `tree` is a `Tree` or a fitted tree estimator.
    By default it shows four levels of splits, or fewer if they would be too small to read in `ax`.
    """
    tree = getattr(getattr(tree, "tree_", None), "tree", tree)
    if not isinstance(tree, Tree):
        raise TypeError(
            f"tree must be a Tree or a fitted tree estimator; got {type(tree).__name__}"
        )
    layout = Layout(tree, DEFAULT_DEPTH if max_depth is None else max_depth)
    wanted = (min(FONT_POINTS * x / 72 + 0.2, MAX_INCHES) for x in (layout.width, layout.height))
    given, ax = ax, axes_or_new(ax, *wanted)
    ax.set_axis_off()
    inches = np.array((ax if given else ax.figure).bbox.size) / ax.figure.dpi
    for depth in range(DEFAULT_DEPTH - 1, 0, -1):
        if max_depth is None and layout.points_within(*inches) < LEAST_READABLE_POINTS:
            layout = Layout(tree, depth)
    style = {"size": max(layout.points_within(*inches), 1), "va": "center", **LITERAL}
    for node, parent, depth, more in layout.nodes:
        x, y = layout.x[depth], layout.y[node]
        box = {"boxstyle": "round,pad=0.4", "fc": _colour(tree, node), "ec": GREY, "lw": 0.6}
        label = ax.text(x, y, layout.labels[node], bbox=box, color="black", **style)
        label.set_in_layout(False)
        if more:
            note = ax.annotate(
                more, (1, 0.5), (1, 0), label, "offset fontsize", color=GREY, **style
            )
            note.set_in_layout(False)
        if node:
            bend, start = x - GAP / 2, layout.y[parent]
            ax.plot([layout.x[depth - 1], bend, bend, x], [start, start, y, y], c=GREY, lw=0.8)
    ax.set(xlim=(0, layout.width), ylim=(layout.height, 0))
    return ax
