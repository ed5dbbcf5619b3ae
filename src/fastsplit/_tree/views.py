"""A tree as text, DOT and HTML. Names and labels are the user's, so they are escaped."""

import html
from collections.abc import Iterator
from math import isqrt

import numpy as np

from fastsplit._base.arguments import whole_number
from fastsplit._split.conditions import MAX_LEVELS_SHOWN
from fastsplit._tree.labels import LINE_LETTERS, Details, one_line, outcome, wrapped
from fastsplit._tree.layout import Layout
from fastsplit._tree.tree import Tree

MAX_INDENT = 40  # deeper lines state their depth, or a very deep tree would be mostly margin
MAX_HTML_NODES = 1000
# Graphviz takes minutes to lay out thousands of nodes, so larger trees come with their places.
MAX_DOT_LAYOUT_NODES = 1000
DOT_STYLE = '  node [shape=box, style=rounded, fontname="sans-serif"];'
DOT_PLACED_STYLE = """\
  layout=nop; splines=line;
  node [shape=box, style=rounded, fontname="monospace"];
  edge [tailport=e, headport=w, labeldistance=3];"""
DOT_EDGES = 'label="no"', 'label="yes"'
# The angles turn each word away from the box that its edge enters.
DOT_PLACED_EDGES = 'headlabel="no", labelangle=35', 'headlabel="yes", labelangle=-35'
DOT_POINTS = 14  # Graphviz's default font size
DOT_EDGE_ROOM = 5  # font sizes
DOT_PIECE = 2000  # letters; Graphviz refuses a quoted string of over 16,384 bytes
# Graphviz reads entities even in plain labels.
DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})


def shown_nodes(tree: Tree, max_depth: int | None) -> Iterator[tuple[int, int, int, str]]:
    """In preorder: each node, its parent, its depth, and a note if there is more below it."""
    depths, parents = tree._depths, tree.nodes.parents()
    limit = tree.depth if max_depth is None else whole_number("max_depth", max_depth, 0)
    last = tree.nodes.last_below()
    for node in np.flatnonzero(depths <= limit).tolist():
        hidden = last[node] - node if depths[node] == limit else 0
        yield node, int(parents[node]), int(depths[node]), f"{hidden} more nodes" if hidden else ""


def _line(tree: Tree, node: int, parent: int, more: str, max_levels: int | None) -> str:
    result = outcome(tree, node) + (f", {more}" if more else "")
    if not node:
        return f"all: {result}"
    rule = tree.condition(parent, node == parent + 1, max_levels=max_levels)
    return f"{rule}: {result}" if more or tree.nodes.left[node] < 0 else rule


def as_text(tree: Tree, max_depth: int | None, max_levels: int | None) -> str:
    lines = []
    for node, parent, depth, more in shown_nodes(tree, max_depth):
        margin = "  " * min(depth, MAX_INDENT) + (f"[depth {depth}] " if depth > MAX_INDENT else "")
        lines.append(margin + one_line(_line(tree, node, parent, more, max_levels)))
    return "\n".join(lines)


def _dot_label(lines: list[str]) -> str:
    text = "\n".join(lines)
    pieces = (text[start : start + DOT_PIECE] for start in range(0, len(text), DOT_PIECE))
    return " + ".join(f'"{piece.translate(DOT_ESCAPES)}"' for piece in pieces)


def _monospace_width(line: str) -> float:
    """In font sizes. A letter beyond ASCII may take two places."""
    return 0.62 * (2 * len(line) - len(line.encode("ascii", "ignore")))


def _dot_places(tree: Tree, labels: dict[int, list[str]]) -> dict[int, str]:
    """Each node's attributes of position. A box fills its column, so no edge crosses one."""
    layout, places = Layout(tree, labels, _monospace_width), {}
    for node in labels:
        depth = tree._depths[node]
        width = layout.widths[depth] + 1.2  # with the box's margins
        x = layout.x[depth] + width / 2 + DOT_EDGE_ROOM * depth
        place = f"{DOT_POINTS * x:.0f},{DOT_POINTS * (layout.height - layout.y[node]):.0f}"
        places[node] = f', pos="{place}", width={DOT_POINTS * width / 72:.2f}'
    return places


def as_dot(tree: Tree, max_depth: int | None, max_levels: int | None) -> str:
    details, labels, edges = Details(tree, max_levels), {}, []
    for node, parent, _, more in shown_nodes(tree, max_depth):
        is_end = more or tree.nodes.left[node] < 0
        rule = "" if is_end else tree.condition(node, max_levels=max_levels)
        # Long texts get longer lines, or a large set of levels would be a thin tower.
        labels[node] = [
            line
            for text in (rule, outcome(tree, node), *details.of(node), more)
            for line in wrapped(text, max(LINE_LETTERS, isqrt(2 * len(text))))
        ]
        if node:
            edges.append((parent, node))
    is_large = len(labels) > MAX_DOT_LAYOUT_NODES
    places = _dot_places(tree, labels) if is_large else dict.fromkeys(labels, "")
    no, yes = DOT_PLACED_EDGES if is_large else DOT_EDGES
    return "\n".join(
        [
            "digraph tree {",
            DOT_PLACED_STYLE if is_large else DOT_STYLE,
            *(f"  {node} [label={_dot_label(labels[node])}{places[node]}];" for node in labels),
            *(f"  {a} -> {b} [{yes if b == a + 1 else no}];" for a, b in edges),
            "}",
        ]
    )


def as_html(tree: Tree) -> str:
    fitting = int((np.bincount(tree._depths).cumsum() <= MAX_HTML_NODES).sum()) - 1
    parts, n_open = [f'<div style="font-family: monospace"><b>{html.escape(repr(tree))}</b>'], 0
    for node, parent, depth, more in shown_nodes(tree, min(fitting, MAX_INDENT)):
        text = html.escape(_line(tree, node, parent, more, MAX_LEVELS_SHOWN))
        parts.append("</details>" * (n_open - depth))
        n_open = depth
        if more or tree.nodes.left[node] < 0:
            parts.append(f'<div style="margin-left: 2.5em">{text}</div>')
        else:
            parts.append(
                f'<details style="margin-left: 1.5em"{" open" * (depth < 3)}>'
                f"<summary>{text}</summary>"
            )
            n_open += 1
    return "".join([*parts, "</details>" * n_open, "</div>"])
