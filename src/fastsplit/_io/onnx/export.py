"""`to_onnx`: from inputs, through the trees, to outputs."""

from collections.abc import Sequence
from functools import reduce
from importlib.util import find_spec
from typing import Any

import numpy as np
lazy import onnx

from fastsplit._base.arguments import Array
from fastsplit._boost.booster import Booster
from fastsplit._io.onnx.graph import Graph, check_size
from fastsplit._io.onnx.inputs import add_inputs, column_names
from fastsplit._io.onnx.outputs import add_classes, add_link, add_prediction
from fastsplit._io.onnx.splits import LeafWriter, add_ensemble, lay_out
from fastsplit._tree.models import as_plain_model
from fastsplit._tree.tree import Tree

LEAST_BYTES_PER_NODE = 15


def to_onnx(model: Any) -> onnx.ModelProto:
    """A fitted `Tree`, `Forest`, `Booster` or estimator as an ONNX model that works in doubles.

    A model of an array has one input, `X`. A model of a frame has an input for each column, with
    text as strings. The outputs are `label` and `probabilities`, or else `prediction`. A column
    that ONNX cannot split in the same way is a `ValueError`. This needs the `onnx` extra.
    """
    if not find_spec("onnx"):
        raise ImportError(
            "to_onnx needs onnx. Install it with `pip install onnx`, "
            'or with `pip install ".[onnx]"` in the fastsplit folder.'
        )
    plain = as_plain_model(model)
    trees = (plain,) if isinstance(plain, Tree) else plain.trees
    check_size(LEAST_BYTES_PER_NODE * sum(tree.n_nodes for tree in trees))
    graph = Graph(column_names(trees) or ())
    if isinstance(plain, Booster):
        add_link(graph, plain, _add_scores(graph, trees, plain.baseline))
        return graph.finish()
    width = trees[0]._block.n_values
    sums = _add_scores(graph, trees, np.zeros(1)) if width == 1 else _add_rows(graph, trees)
    means = graph.add("Div", sums, float(len(trees)))
    if plain.classes is None:
        add_prediction(graph, means, () if trees[0]._signature.one_target else (width,))
    else:
        add_classes(graph, plain.classes, means, means)
    return graph.finish()


def _add_trees(graph: Graph, trees: Sequence[Tree], write_leaves: LeafWriter) -> str:
    ensemble = lay_out(trees, write_leaves)
    matrix = add_inputs(graph, trees, ensemble.splits, column_names(trees))
    return add_ensemble(graph, matrix, ensemble)


def _add_scores(graph: Graph, trees: Sequence[Tree], baseline: Array) -> str:
    """The sums of trees of one value, which take turns among the outputs."""

    def write_leaves(number: int, values: Array) -> tuple[Array, int]:
        # The first round carries the baseline, so that the sums round as in `predict`.
        start = baseline[number] if number < len(baseline) else 0
        return start + values[:, 0], number % len(baseline)

    return _add_trees(graph, trees, write_leaves)


def _add_rows(graph: Graph, trees: Sequence[Tree]) -> str:
    """The sums of trees of several values.

    ONNX's leaf holds one number. In place of a copy of the tree for each value, that number is a
    row of a table. The rows are added in the trees' order, so tied classes stay tied.
    """
    tables = []

    def write_leaves(number: int, values: Array) -> tuple[Array, int]:
        rows = values.view(f"V{values[0].nbytes}")[:, 0]  # these sort far sooner than by axis
        _, firsts, places = np.unique(rows, return_index=True, return_inverse=True)
        tables.append(graph.constant(values[firsts]))
        return places.astype(np.float64), number

    places = graph.as_indices(_add_trees(graph, trees, write_leaves))
    rows = (
        graph.add("Gather", table, graph.add("Gather", places, number, axis=1))
        for number, table in enumerate(tables)
    )
    return reduce(lambda total, row: graph.add("Add", total, row), rows)
