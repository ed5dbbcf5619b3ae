"""Minimal cost-complexity pruning."""

import heapq

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._tree.nodes import Nodes


def weakest_links(nodes: Nodes, shares: Array) -> tuple[Array, list[tuple[float, float]]]:
    """The alpha at which each node would become a leaf if nothing above it did; and in rising
    order, each pruning step's alpha and the impurity that it adds.

    From the leaves up, a node absorbs the steps below it that could only come after its own.
    """
    gains = (nodes.gain * shares).tolist()
    right = nodes.right.tolist()
    alphas = np.zeros(len(gains))
    steps: dict[int, list[tuple[float, float, int]]] = {}  # heaps of (-alpha, gain, splits)
    for node in np.flatnonzero(nodes.left >= 0)[::-1].tolist():
        few, heap = sorted((steps.pop(node + 1, []), steps.pop(right[node], [])), key=len)
        for step in few:
            heapq.heappush(heap, step)
        gain, n_splits = gains[node], 1
        while heap and -heap[0][0] >= gain / n_splits:
            _, more_gain, more_splits = heapq.heappop(heap)
            gain, n_splits = gain + more_gain, n_splits + more_splits
        alphas[node] = alpha = gain / n_splits
        heapq.heappush(heap, (-alpha, gain, n_splits))
        steps[node] = heap
    return alphas, sorted((-alpha, gain) for alpha, gain, _ in steps.get(0, []))


def prune(nodes: Nodes, shares: Array, alpha: float) -> Nodes:
    return nodes.without_branches(weakest_links(nodes, shares)[0] <= alpha) if alpha else nodes


def pruning_path(nodes: Nodes, shares: Array) -> tuple[Array, Array]:
    leaves = nodes.left < 0
    unpruned = (nodes.impurity[leaves] * shares[leaves]).sum()
    alphas, added = np.array([(0.0, unpruned), *weakest_links(nodes, shares)[1]]).T
    return alphas, added.cumsum()
