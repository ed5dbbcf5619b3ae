"""A classification tree grown wholly inside one compiled function."""

import numpy as np
from numba import njit

import fastsplit.numba


@njit(nogil=True)
def grow(splitter, y):
    """Each node's (feature, threshold, number of rows), in preorder. A leaf's feature is -1."""
    nodes = []
    waiting = [np.arange(splitter.n_rows)]
    while waiting:
        rows = waiting.pop()
        split = splitter.best_split(y, "gini", rows=rows)
        if split is None:
            nodes.append((-1, 0.0, len(rows)))
            continue
        nodes.append((split.feature, split.threshold, len(rows)))
        left, right = splitter.partition(split, rows)
        waiting.append(right)
        waiting.append(left)
    return nodes


if __name__ == "__main__":
    X = np.array([[1, 7], [2, 9], [3, 8], [4, 6]])
    print(grow(fastsplit.Splitter(X), np.array([0, 1, 1, 0])))
