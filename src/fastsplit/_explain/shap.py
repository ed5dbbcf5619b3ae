"""SHAP values of any model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._base.threads import thread_count
from fastsplit._boost.booster import Booster
from fastsplit._data.reader import read
from fastsplit._explain.explanation import ShapValues
from fastsplit._explain.shown_cells import shown_cells
from fastsplit._tree.forest import Forest
from fastsplit._tree.models import as_plain_model
from fastsplit._tree.tree import Tree

# Trees are unpacked a batch at a time, so that a large forest is never held twice.
BATCH_NODES = 1 << 16


def _batches(trees: list[Tree]) -> Iterator[list[Tree]]:
    start = n_nodes = 0
    for end, tree in enumerate(trees, 1):
        n_nodes += tree.n_nodes
        if n_nodes >= BATCH_NODES or end == len(trees):
            yield trees[start:end]
            start, n_nodes = end, 0


def _output_names(model: Forest, n_outputs: int) -> tuple[str, ...] | None:
    if n_outputs == 1:
        return None
    if model.classes is None:
        return tuple(f"y[{k}]" for k in range(n_outputs))
    if isinstance(model.classes, list):
        return tuple(f"y[{k}] = {label}" for k, own in enumerate(model.classes) for label in own)
    return tuple(map(str, model.classes))


def shap_values(model: Any, X: Any, *, n_jobs: int | None = None) -> ShapValues:
    """How much each feature adds to each row's prediction, by path-dependent TreeSHAP.

    `model` is a `Tree`, `Forest`, `Booster` or fitted estimator, and X is as for its `predict`.
    What is explained is the class shares or fitted targets, or a booster's raw scores. A feature
    that is left out follows both sides of its splits, in proportion to the nodes' weights.

    >>> from fastsplit import grow_tree
    >>> tree = grow_tree([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 8, 10], criterion="squared_error")
    >>> explained = shap_values(tree, [[1, 0]])
    >>> explained.base_values, explained.values
    (array([5.]), array([[ 4., -1.]]))
    """
    plain = as_plain_model(model)
    forest = Forest([plain]) if isinstance(plain, Tree) else plain
    source, schema = read(X), forest.trees[0]._schema
    tables = forest._read(source)
    baseline = forest.baseline if isinstance(forest, Booster) else None
    base = np.zeros(forest.trees[0]._block.n_values if baseline is None else len(baseline))
    values = np.zeros((source.n_rows, forest.n_features, len(base)))
    n_threads = thread_count(n_jobs, len(values) * sum(tree.n_nodes for tree in forest.trees))
    are_shares, n_before = baseline is None and forest.classes is not None, 0
    for cells, (_, _, run, _) in zip(tables, forest._runs, strict=True):
        for batch in _batches(run):
            blocks = [tree._block for tree in batch]
            _core.add_shap_values(blocks, cells, values, base, n_before, are_shares, n_threads)
            n_before += len(batch)
    if baseline is None:
        values /= n_before
        base /= n_before
    else:
        base += baseline
    bases = np.tile(base, (len(values), 1))
    return ShapValues(
        values[..., 0] if len(base) == 1 else values,
        bases[:, 0] if len(base) == 1 else bases,
        shown_cells(source, schema),
        tuple(map(schema.name, range(schema.n_features))),
        _output_names(forest, len(base)),
        schema,
        forest.classes is not None and not isinstance(forest.classes, list),
        "raw score" if baseline is not None else "probability" if are_shares else "prediction",
    )
