"""All the trees of a model, laid out as ONNX's TreeEnsemble wants them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._core import Rule
from fastsplit._io.onnx.graph import Graph, Ints
from fastsplit._tree.nodes import Nodes
from fastsplit._tree.tree import Tree

AT_MOST, MEMBER = 0, 6  # ONNX's modes of a node
FIRST_CODE = 1  # onnx's reference evaluator takes a member of 0 for the end of its set

# Gets a tree's number and its leaves' values. Gives a number for each leaf, and their output.
type LeafWriter = Callable[[int, Array], tuple[Array, int]]


class Splits(NamedTuple):
    """An entry per split, tree after tree. The readers of columns rewrite `feature` and
    `threshold` in terms of the matrix that they make."""

    tree: Array
    feature: Array
    rule: Array
    threshold: Array
    limit: Array
    missing_passes: Array
    has_members: Array
    children: Array  # where a row goes if it passes, and if not: a split, or ~ a leaf


class Ensemble(NamedTuple):
    splits: Splits
    members: Array  # each set is followed by NaN
    weights: Array  # of the leaves
    outputs: Array


def _visiting_order(nodes: Nodes, is_swapped: Array) -> Array:
    """The nodes in preorder, where some have their right child first. The reference evaluator
    hands out the sets in that order."""
    order = np.arange(len(is_swapped))
    if not is_swapped.any():
        return order
    at = np.flatnonzero(is_swapped)
    left, right, end = at + 1, nodes.right[at], nodes.last_below()[at] + 1
    # Each left branch moves on by the size of the right one, which moves back by the left one's.
    steps = np.zeros(len(order) + 1, np.int64)
    for edge, step in (left, end - right), (right, left - end), (end, right - left):
        np.add.at(steps, edge, step)
    return np.argsort(order + steps.cumsum()[:-1])


def _members(nodes: Nodes, at: Array) -> tuple[Array, Array]:
    """Of the splits `at`: the levels that go where missing does not, and how many each has."""
    if not (nodes.rule == Rule.LEVELS).any():
        return np.empty(0), np.zeros(len(at), np.int64)
    edges, sides = np.append([0], nodes.level_ends), 2 * at + nodes.missing_left[at]
    sizes = edges[sides + 1] - edges[sides]
    ends = sizes.cumsum()
    codes = nodes.levels[np.arange(ends[-1]) + (edges[sides + 1] - ends).repeat(sizes)]
    return np.insert(codes + float(FIRST_CODE), ends[sizes > 0], np.nan), sizes


def _lay_out(
    nodes: Nodes, number: int, first_split: int, first_leaf: int, write_leaves: LeafWriter
) -> Ensemble:
    by_levels = nodes.rule == Rule.LEVELS
    # A set lists the side without missing, so unseen levels need no mention.
    is_swapped = by_levels & nodes.missing_left
    order = _visiting_order(nodes, is_swapped)
    at, leaves = order[nodes.left[order] >= 0], np.flatnonzero(nodes.left < 0)
    places = np.empty(len(order), np.int64)
    places[at] = first_split + np.arange(len(at))
    places[leaves] = ~(first_leaf + np.arange(len(leaves)))
    children = places[np.column_stack([nodes.left[at], nodes.right[at]])]
    if not len(at):
        # It becomes a split between two equal leaves. The reference evaluator misreads ONNX's own
        # form for a lone leaf.
        at, leaves = np.zeros(1, np.int64), np.zeros(2, np.int64)
        children = ~(first_leaf + np.array([[0, 1]]))
    members, sizes = _members(nodes, at)
    weights, output = write_leaves(number, nodes.value[leaves])
    splits = Splits(
        np.full(len(at), number),
        nodes.feature[at],
        nodes.rule[at],
        np.where(by_levels[at], -np.inf, nodes.threshold[at]),  # no code passes an empty set
        nodes.limit[at],
        nodes.missing_left[at] & ~by_levels[at],
        sizes > 0,
        np.where(is_swapped[at, None], children[:, ::-1], children),
    )
    return Ensemble(splits, members, weights, np.full(len(leaves), output))


def lay_out(trees: Sequence[Tree], write_leaves: LeafWriter) -> Ensemble:
    parts, n_splits, n_leaves = [], 0, 0
    for number, tree in enumerate(trees):
        parts.append(part := _lay_out(tree._unpacked(), number, n_splits, n_leaves, write_leaves))
        n_splits, n_leaves = n_splits + len(part.splits.tree), n_leaves + len(part.weights)
    splits, *others = zip(*parts, strict=True)
    return Ensemble(
        Splits(*map(np.concatenate, zip(*splits, strict=True))), *map(np.concatenate, others)
    )


def add_ensemble(graph: Graph, matrix: str, ensemble: Ensemble) -> str:
    """The sums of the leaves that each row reaches, with a column per output."""
    splits, members, weights, outputs = ensemble
    is_leaf = splits.children < 0
    children = np.where(is_leaf, ~splits.children, splits.children)
    return graph.add(
        "TreeEnsemble",
        matrix,
        n_targets=int(outputs.max()) + 1,
        tree_roots=Ints(np.flatnonzero(np.diff(splits.tree, prepend=-1))),
        nodes_featureids=Ints(splits.feature.clip(0)),
        nodes_modes=np.where(splits.has_members, MEMBER, AT_MOST).astype(np.uint8),
        nodes_splits=splits.threshold,
        nodes_missing_value_tracks_true=Ints(splits.missing_passes),
        nodes_truenodeids=Ints(children[:, 0]),
        nodes_trueleafs=Ints(is_leaf[:, 0]),
        nodes_falsenodeids=Ints(children[:, 1]),
        nodes_falseleafs=Ints(is_leaf[:, 1]),
        leaf_targetids=Ints(outputs),
        leaf_weights=weights,
        **({"membership_values": members} if len(members) else {}),
    )
