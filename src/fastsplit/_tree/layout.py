"""Where a tree's boxes go. It grows to the right, and all lengths are in font sizes."""

from collections.abc import Callable

import numpy as np

from fastsplit._tree.tree import Tree

LINE_HEIGHT = 1.3  # a little over the usual spacing, as fonts differ
COLUMN_GAP, ROW_GAP = 2.6, 1.3


class Layout:
    """Places for the labels of a tree's top nodes, given in preorder, below a margin of `top`.

    The column of each depth has a left edge in `x`, and each label has a middle in `y`.
    """

    def __init__(
        self,
        tree: Tree,
        lines: dict[int, list[str]],
        width_of: Callable[[str], float],
        top: float = 0,
    ) -> None:
        self.lines = lines
        self.y, self.height = self._rows(tree, top)
        depths = tree._depths[list(lines)]
        self.widths = np.zeros(depths.max() + 1)
        np.maximum.at(self.widths, depths, [max(map(width_of, own)) for own in lines.values()])
        self.x = 1 + np.append([0], np.cumsum(self.widths + COLUMN_GAP))

    def _rows(self, tree: Tree, top: float) -> tuple[dict[int, float], float]:
        """Each branch gets a band of its own, which holds its first box and its two branches."""
        own = {node: LINE_HEIGHT * len(lines) + ROW_GAP for node, lines in self.lines.items()}
        forks = [
            (node, node + 1, right) for node in own if (right := int(tree.nodes.right[node])) in own
        ]
        bands, tops = own.copy(), {0: top}
        for node, left, right in reversed(forks):
            bands[node] = max(own[node], bands[left] + bands[right])
        for node, left, right in forks:
            tops[left] = tops[node] + (bands[node] - bands[left] - bands[right]) / 2
            tops[right] = tops[left] + bands[left]
        y = {node: tops[node] + bands[node] / 2 for node in own}
        for node, left, right in reversed(forks):
            room = (bands[node] - own[node]) / 2
            y[node] = min(max((y[left] + y[right]) / 2, y[node] - room), y[node] + room)
        return y, top + bands[0]
