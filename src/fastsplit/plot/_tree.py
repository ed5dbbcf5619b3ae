"""A tree as a picture."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import to_rgb
lazy from matplotlib.font_manager import FontProperties
lazy from matplotlib.textpath import text_to_path

from fastsplit._base.arguments import flag, whole_number
from fastsplit._boost.booster import Booster
from fastsplit._data.classes import each_target
from fastsplit._split.conditions import MAX_LEVELS_SHOWN, level_limit
from fastsplit._tree.forest import Forest
from fastsplit._tree.labels import Details, outcome, wrapped
from fastsplit._tree.layout import COLUMN_GAP, LINE_HEIGHT, ROW_GAP, Layout
from fastsplit._tree.models import as_plain_model
from fastsplit._tree.tree import Tree
from fastsplit._tree.views import shown_nodes
from fastsplit.plot._canvas import BLUE, GREY, LITERAL, ORANGE, PALETTE, axes_or_new, label, pyplot

FONT_POINTS = 9.0
LEAST_READABLE_POINTS = 7.0
LEAST_POINTS = 1.0  # matplotlib draws no smaller text
WIDTH_SLACK = 1.06  # letters are rounded to whole pixels
DEFAULT_DEPTH = 4
MAX_INCHES, MARGIN_INCHES = 100, 0.1
LETTERS_PER_RULE, LETTERS_PER_LEVEL = 200, 60  # beyond these, a label is abridged


def _caption(model: Forest, index: int) -> str:
    """Says that the picture is only a part of the model, and what its values mean."""
    which = f"Tree {index} of {len(model.trees)}"
    if not isinstance(model, Booster):
        return f"{which} in the forest"
    turn, output = divmod(index, len(model.baseline))
    score = "raw score" if model.link == "identity" else f"raw score ({model.link})"
    if model.classes is not None:
        score += f" of {model.classes[output if model.link == 'softmax' else 1]}"
    return f"{which}, from round {turn + 1}. Values add to the {score}"


def _chosen(model: Any, index: Any) -> tuple[Tree, str]:
    """One of a model's trees, and its caption."""
    try:
        plain = as_plain_model(model)
    except TypeError:
        raise TypeError(
            f"tree must be a Tree, a Forest or a fastsplit estimator; got {type(model).__name__}"
        ) from None
    trees = (plain,) if isinstance(plain, Tree) else plain.trees
    if (place := whole_number("index", index, -len(trees))) >= len(trees):
        raise ValueError(f"index must be below the number of trees, {len(trees)}; got {index}")
    place %= len(trees)
    return trees[place], "" if isinstance(plain, Tree) else label(_caption(plain, place), 90)


def _colours(tree: Tree, nodes: list[int]) -> list[tuple[float, ...]]:
    """A hue for the commonest class, deeper as it is purer. Numbers are deeper as they are higher,
    or if they have both signs, further from zero. Only the first target counts."""
    values = tree.nodes.value[nodes]
    if tree.classes is not None:
        shares = values[:, : len(each_target(tree.classes)[0])]
        hues = [PALETTE[code % len(PALETTE)] for code in shares.argmax(1)]
        depths = shares.max(1).clip(0, 1) ** 2
    else:
        numbers = values[:, 0]
        has_both_signs = numbers.min() < 0 < numbers.max()
        hues = [ORANGE if has_both_signs and x < 0 else BLUE for x in numbers]
        sizes = np.abs(numbers) if has_both_signs else numbers - numbers.min()
        depths = sizes / (sizes.max() or 1)
    return [
        tuple(1 - (0.05 + 0.35 * depth) * (1 - part) for part in to_rgb(hue))
        for hue, depth in zip(hues, depths, strict=True)
    ]


class Picture:
    """A tree down to some depth, below a caption. Its `size` is in font sizes."""

    def __init__(
        self, tree: Tree, max_depth: int, lines_of: Callable[[int, int], list[str]], caption: str
    ) -> None:
        font = FontProperties(size=100)

        @cache
        def width_of(line: str) -> float:
            points: float = text_to_path.get_text_width_height_descent(line, font, False)[0]
            return WIDTH_SLACK * points / 100

        self.tree, self.caption, self.nodes = tree, caption, list(shown_nodes(tree, max_depth))
        lines = {node: lines_of(node, parent) for node, parent, *_ in self.nodes}
        top = LINE_HEIGHT * len(caption.splitlines()) + ROW_GAP * bool(caption)
        self.layout = Layout(tree, lines, width_of, top)
        right = self.layout.x[-1] - COLUMN_GAP / 2 + max(width_of(more) for *_, more in self.nodes)
        width = max([right, *(2 + width_of(line) for line in caption.splitlines())])
        self.size = np.array([width, self.layout.height])

    def draw(self, ax: Axes, points: float) -> None:
        style = {"size": points, "linespacing": 1.2, "in_layout": False, **LITERAL}
        layout, colours = self.layout, _colours(self.tree, list(self.layout.lines))
        for (node, parent, depth, more), colour in zip(self.nodes, colours, strict=True):
            x, y = layout.x[depth], layout.y[node]
            box = {"boxstyle": "round,pad=0.4", "fc": colour, "ec": GREY, "lw": points / 15}
            text = "\n".join(layout.lines[node])
            drawn = ax.text(x, y, text, bbox=box, color="black", va="center", **style)
            if more:
                beside = (1, 0.5), (1, 0), drawn, "offset fontsize"
                ax.annotate(more, *beside, color=GREY, va="center", **style)
            if node:
                bend, start = x - COLUMN_GAP / 2, layout.y[parent]
                xs = [layout.x[depth - 1], bend, bend, x]
                ax.plot(xs, [start, start, y, y], c=GREY, lw=points / 11)
        if self.caption:
            ax.text(layout.x[0], 0.3, self.caption, va="top", **style)
        ax.set(xlim=(0, self.size[0]), ylim=(self.size[1], 0))
        ax.set_axis_off()


def tree(
    tree: Any,
    *,
    index: int = 0,
    max_depth: int | None = None,
    max_levels: int | None = MAX_LEVELS_SHOWN,
    details: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """A tree from left to right. Each box starts with the rule that leads to it.

    Parameters
    ----------
    tree : Tree, Forest, Booster or fitted estimator
        The model.
    index : int
        Which of the model's `trees` to draw. A negative one counts from the end.
    max_depth : int, optional
        By default 4, or less if that would be too small to read in `ax`. Where a branch is cut
        short, it says how many nodes follow.
    max_levels : int or None
        The most levels, or classes, that a box lists. None lists all, and abridges nothing.
    details : bool
        Show each node's class counts and impurity, and the gain of its own split.
    ax : Axes, optional
        Where to draw. By default, a new figure of the size that the tree needs.
    """
    pyplot()  # explains a missing matplotlib, before text is measured with it
    chosen, caption = _chosen(tree, index)
    limit = level_limit(max_levels)
    most = None if limit is None else LETTERS_PER_RULE + LETTERS_PER_LEVEL * limit
    facts = Details(chosen, limit) if flag("details", details) else None

    def lines_of(node: int, parent: int) -> list[str]:
        is_left = node == parent + 1
        rule = chosen.condition(parent, is_left, max_levels=limit) if node else "all rows"
        texts = [rule, outcome(chosen, node), *(facts.of(node) if facts else ())]
        return [line for text in texts for line in wrapped(text, most=most)]

    room = np.full(2, MAX_INCHES)
    if ax is not None:
        room = np.array(axes_or_new(ax).bbox.size) / ax.figure.dpi
    for depth in range(DEFAULT_DEPTH, 0, -1) if max_depth is None else [max_depth]:
        picture = Picture(chosen, depth, lines_of, caption)
        if (points := min(*(72 * room / picture.size), FONT_POINTS)) >= LEAST_READABLE_POINTS:
            break
    if points < LEAST_POINTS:
        raise ValueError(
            f"max_depth={depth} shows {len(picture.nodes):,} nodes, whose text does not fit the "
            "picture. Lower it or max_levels, or use Tree.to_dot"
        )
    ax = axes_or_new(ax, *(points * picture.size / 72 + 2 * MARGIN_INCHES))
    picture.draw(ax, points)
    return ax
