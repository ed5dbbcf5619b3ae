"""A tree as text, DOT and HTML. Names and labels are the user's, so they are escaped."""

import html
from collections.abc import Iterator

import numpy as np

from fastsplit._base.arguments import whole_number
from fastsplit._data.classes import likeliest
from fastsplit._split.conditions import show_item
from fastsplit._tree.tree import Tree

MAX_INDENT = 40  # deeper lines state their depth, or a very deep tree would be mostly margin
MAX_HTML_NODES = 1000
MAX_TARGETS_SHOWN = 6


def outcome(tree: Tree, node: int) -> str:
    """What a node predicts, and from how many rows."""
    value, n = tree.nodes.value[node], int(tree.nodes.n_samples[node])
    rows = f"{n} row{'s' * (n != 1)}"
    if isinstance(tree.classes, list):
        return f"{', '.join(map(show_item, likeliest(tree.classes, value)))} ({rows})"
    if tree.classes is not None:
        share = f"{100 * value.max():.4g}"
        if share == "100" and (np.count_nonzero(value) > 1 or tree.nodes.impurity[node] > 0):
            share = "over 99.99"
        return f"{tree.classes[value.argmax()]} ({share}% of {rows})"
    numbers = ", ".join(f"{x:.6g}" for x in value[:MAX_TARGETS_SHOWN])
    return f"{numbers}{', ...' * (len(value) > MAX_TARGETS_SHOWN)} ({rows})"


def shown_nodes(tree: Tree, max_depth: int | None) -> Iterator[tuple[int, int, int, str]]:
    """In preorder: each node, its parent, its depth, and a note if there is more below it."""
    depths, parents = tree._depths, tree.nodes.parents()
    limit = tree.depth if max_depth is None else whole_number("max_depth", max_depth, 0)
    last = tree.nodes.last_below()
    for node in np.flatnonzero(depths <= limit).tolist():
        hidden = last[node] - node if depths[node] == limit else 0
        yield node, int(parents[node]), int(depths[node]), f"{hidden} more nodes" if hidden else ""


def _line(tree: Tree, node: int, parent: int, more: str) -> str:
    result = outcome(tree, node) + (f", {more}" if more else "")
    if not node:
        return f"all: {result}"
    rule = tree.condition(parent, node == parent + 1)
    return f"{rule}: {result}" if more or tree.nodes.left[node] < 0 else rule


def one_line(text: str) -> str:
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    )


def as_text(tree: Tree, max_depth: int | None) -> str:
    lines = []
    for node, parent, depth, more in shown_nodes(tree, max_depth):
        margin = "  " * min(depth, MAX_INDENT) + (f"[depth {depth}] " if depth > MAX_INDENT else "")
        lines.append(margin + one_line(_line(tree, node, parent, more)))
    return "\n".join(lines)


def _dot_label(*lines: str) -> str:
    # Graphviz reads entities even in plain labels.
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(one_line(line).translate(escapes) for line in lines if line) + '"'


def as_dot(tree: Tree, max_depth: int | None) -> str:
    lines = ["digraph tree {", '  node [shape=box, style=rounded, fontname="sans-serif"];']
    for node, parent, _, more in shown_nodes(tree, max_depth):
        rule = "" if more or tree.nodes.left[node] < 0 else tree.condition(node)
        lines.append(f"  {node} [label={_dot_label(rule, outcome(tree, node), more)}];")
        if node:
            lines.append(f'  {parent} -> {node} [label="{"yes" if node == parent + 1 else "no"}"];')
    return "\n".join([*lines, "}"])


def as_html(tree: Tree) -> str:
    fitting = int((np.bincount(tree._depths).cumsum() <= MAX_HTML_NODES).sum()) - 1
    parts, n_open = [f'<div style="font-family: monospace"><b>{html.escape(repr(tree))}</b>'], 0
    for node, parent, depth, more in shown_nodes(tree, min(fitting, MAX_INDENT)):
        text = html.escape(_line(tree, node, parent, more))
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
