"""A recursive classification tree on `Splitter`."""

import numpy as np

import fastsplit as fs


def grow(splitter, y, rows, depth):
    """A leaf is a label. Any other node is (split, left, right)."""
    split = splitter.best_split(y, "gini", rows=rows) if depth else None
    if split is None:
        leaf = splitter.leaf(y, "gini", rows=rows)
        return leaf.classes[leaf.value.argmax()]
    left, right = splitter.partition(split, rows)
    return split, grow(splitter, y, left, depth - 1), grow(splitter, y, right, depth - 1)


def show(node, indent=""):
    head, *children = node if isinstance(node, tuple) else [node]
    print(f"{indent}{head}")
    for child in children:
        show(child, indent + "    ")


if __name__ == "__main__":
    X = np.random.default_rng(0).integers(10, size=(1000, 4))
    y = np.where((X[:, 0] > 3) & (X[:, 2] < 7), "yes", "no")
    show(grow(fs.Splitter(X), y, np.arange(len(y)), depth=3))
