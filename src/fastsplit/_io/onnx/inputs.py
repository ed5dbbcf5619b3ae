"""A graph's inputs, and the one matrix of doubles that is made from them."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._data.features import Feature
from fastsplit._io.onnx.columns import DOUBLES, Encoding, Inexact, Input, Use, read_column
from fastsplit._io.onnx.graph import Graph
from fastsplit._io.onnx.splits import Splits
from fastsplit._tree.tree import Tree

MATRIX = "X"


def _refuse(name: str, reason: object) -> ValueError:
    return ValueError(f"ONNX cannot hold the column {name}: {reason}")


def column_names(trees: Sequence[Tree]) -> tuple[str, ...] | None:
    """None for a model that was fitted on an array."""
    names, *others = dict.fromkeys(tree._schema.names or tree._schema.labels for tree in trees)
    for other in others:
        pairs = zip(names or (), other or (), strict=False)
        name = next((a for a, b in pairs if a != b), (names or other or ("",))[0])
        raise _refuse(repr(name), "the trees differ in their columns' names or order")
    if names and "" in names:
        raise _refuse(f"at index {names.index('')}", "its name is empty; name it and fit again")
    return names


def _uses(features: dict[int, Feature], at: Array, splits: Splits) -> list[Use]:
    """`features` has what holds for a column from each of some trees on."""
    # The unit of times is only in the type of their levels.
    runs = groupby(features, lambda tree: (features[tree], features[tree].levels.dtype))
    firsts = [next(run) for _, run in runs]
    parts = np.split(at, splits.tree[at].searchsorted(firsts[1:]))
    return [Use(features[tree], part) for tree, part in zip(firsts, parts, strict=True)]


def _read_columns(
    trees: Sequence[Tree], splits: Splits, names: tuple[str, ...] | None
) -> Iterator[tuple[int, Input, list[Encoding]]]:
    """Each column of a frame, or those of an array that are split."""
    starts = [
        i for i, tree in enumerate(trees) if not i or tree._schema is not trees[i - 1]._schema
    ]
    order = np.argsort(splits.feature, stable=True)
    features = splits.feature[order]
    for index in range(len(names)) if names else np.unique(features[features >= 0]).tolist():
        at = order[slice(*features.searchsorted(np.array([index, index + 1], features.dtype)))]
        uses = _uses({i: trees[i]._schema.feature(index) for i in starts}, at, splits)
        try:
            given, encodings = read_column(uses, splits)
            if not names and given != DOUBLES:
                form = "text" if given.dtype is object else "64-bit integers"
                raise Inexact(
                    f"it needs an input of {form}, and a model of an array has one input of "
                    "doubles; fit on a frame or a dict of columns"
                )
        except Inexact as error:
            raise _refuse(repr(names[index]) if names else f"x[{index}]", error) from None
        yield index, given, [encoding for encoding in encodings if len(encoding.at)]


def add_inputs(
    graph: Graph, trees: Sequence[Tree], splits: Splits, names: tuple[str, ...] | None
) -> str:
    """Returns the matrix, and makes `splits` refer to it."""
    blocks, width = [], 0
    if not names:
        blocks, width = [MATRIX], trees[0].n_features
        graph.input(MATRIX, DOUBLES.dtype, (width,), DOUBLES.note)
    for index, given, encodings in _read_columns(trees, splits, names):
        if names:
            graph.input(names[index], given.dtype, (), given.note)
        for at, add in encodings:
            if not names and not add:
                continue
            value = names[index] if names else graph.add("Gather", MATRIX, index, axis=1)
            blocks.append(graph.add("Reshape", add(graph, value) if add else value, [-1, 1]))
            splits.feature[at], width = width, width + 1
    if names and not blocks:  # nothing is split, but the rows must still be counted
        zeros = graph.add("Expand", 0.0, graph.add("Shape", names[0]))
        return graph.add("Reshape", zeros, [-1, 1])
    return blocks[0] if len(blocks) == 1 else graph.add("Concat", *blocks, axis=1)
