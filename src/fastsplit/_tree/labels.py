"""What a view says about a node, and how that is broken into lines."""

import re
from textwrap import wrap

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._data.classes import likeliest, shares_by_target
from fastsplit._split.conditions import show_item
from fastsplit._tree.tree import Tree

MAX_TARGETS_SHOWN = 6
LINE_LETTERS = 36
# No line ends inside "<= 1.5", "or missing", "split gain" or "name: 12".
KEPT_TOGETHER = re.compile(r"(?<= <=) |(?<= >) |(?<= or) |(?<=, split) | (?=[\d.e+-]+(?:[,}]|$))")


def one_line(text: str) -> str:
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    )


def wrapped(text: str, letters: int = LINE_LETTERS, most: int | None = None) -> list[str]:
    """Text of over `most` letters loses its middle, since a rule ends with its threshold."""
    if most is not None and len(text) > most:
        text = f"{text[: most // 2]}…{text[-most // 2 :]}"
    joined = KEPT_TOGETHER.sub("\N{NBSP}", one_line(text))
    return [line.replace("\N{NBSP}", " ") for line in wrap(joined, letters, break_on_hyphens=False)]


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


def _class_counts(tree: Tree) -> Array | None:
    """Each class's weight in each node; None if the values are not the training rows' shares.

    Constraints and `with_values` replace the shares. Children then do not add up to their parent.
    """
    if tree.classes is None:
        return None
    nodes = tree.nodes
    counts: Array = nodes.value * nodes.weight[:, None]
    inner = nodes.left >= 0
    excess = counts[nodes.left[inner]] + counts[nodes.right[inner]] - counts[inner]
    return counts if (np.abs(excess) <= 1e-6 * nodes.weight[inner, None]).all() else None


class Details:
    """The class counts, impurity and gain of a tree's nodes, in words."""

    def __init__(self, tree: Tree, max_classes: int | None) -> None:
        self._tree, self._max_classes, self._counts = tree, max_classes, _class_counts(tree)
        self._is_weighted = not np.array_equal(tree.nodes.weight, tree.nodes.n_samples)

    def of(self, node: int) -> list[str]:
        nodes = self._tree.nodes
        # Adding zero clears the sign of -0.0.
        scores = f"{self._tree.criterion} {nodes.impurity[node] + 0.0:.3g}"
        if nodes.left[node] >= 0:
            scores += f", split gain {nodes.gain[node]:.3g}"
        return [*self._counts_by_target(node), scores]

    def _counts_by_target(self, node: int) -> list[str]:
        classes = self._tree.classes
        if classes is None or self._counts is None:
            return []
        title = "weights" if self._is_weighted else "counts"
        if not isinstance(classes, list):
            return [f"{title} {self._listed(classes, self._counts[node])}"]
        parts = shares_by_target(classes, self._counts[node])
        return [
            f"y[{i}] {title} {self._listed(labels, parts[i])}"
            for i, labels in enumerate(classes[:MAX_TARGETS_SHOWN])
        ]

    def _listed(self, labels: Array, counts: Array) -> str:
        """The classes that are present, in order. If they are too many, the commonest."""
        n_present = np.count_nonzero(counts)
        shown = np.sort(np.argsort(-counts, stable=True)[:n_present][: self._max_classes])
        items = [f"{show_item(labels[i])}: {self._amount(counts[i])}" for i in shown]
        if n_present > len(shown):
            items.append(f"and {n_present - len(shown)} more")
        return f"{{{', '.join(items)}}}"

    def _amount(self, count: float) -> str:
        is_short = self._is_weighted and not 1e3 <= count < 1e10
        return f"{count:.4g}" if is_short else f"{count:.0f}"
