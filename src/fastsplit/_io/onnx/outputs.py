"""A graph's outputs, which are what `predict` and `predict_proba` give."""

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._boost.booster import Booster
from fastsplit._data.arrays import families_in
from fastsplit._data.classes import Classes, each_target
from fastsplit._data.columns import is_core_type
from fastsplit._io.onnx.columns import as_text
from fastsplit._io.onnx.graph import Graph


def _as_labels(classes: Classes) -> Array:
    """Those of all targets, as numbers if one type of ONNX holds them, and otherwise as text."""
    targets = each_target(classes)
    labels = np.concatenate(targets)
    if labels.dtype == object and families_in(labels) == {"numbers"}:
        plain = np.array(labels.tolist())
        labels = plain if plain.tolist() == labels.tolist() else labels
    if is_core_type(labels.dtype):
        return labels.astype(labels.dtype.newbyteorder("="))
    try:
        return as_text(labels)
    except UnicodeError as error:
        raise ValueError("ONNX cannot hold the labels of y: one is not UTF-8 text") from error


def add_classes(graph: Graph, classes: Classes, shares: str, scores: str) -> None:
    """The label is that of the greatest score, and the lowest in a tie."""
    labels = _as_labels(classes)
    if not isinstance(classes, list):
        chosen = graph.add("Gather", labels, graph.add("ArgMax", scores, axis=1, keepdims=0))
        graph.output("label", chosen, labels.dtype, ())
        graph.output("probabilities", shares, np.float64, (len(labels),))
        return
    sizes = list(map(len, classes))
    ends = np.cumsum(sizes)
    starts = ends - sizes
    parts = [graph.add("Slice", shares, [a], [b], [1]) for a, b in zip(starts, ends, strict=True)]
    codes = graph.add("Concat", *(graph.add("ArgMax", part, axis=1) for part in parts), axis=1)
    chosen = graph.add("Gather", labels, graph.add("Add", codes, starts))
    graph.output("label", chosen, labels.dtype, (len(classes),))
    for target, (part, size) in enumerate(zip(parts, sizes, strict=True)):
        graph.output(f"probabilities_{target}", part, np.float64, (size,))


def add_prediction(graph: Graph, values: str, row: tuple[int, ...]) -> None:
    graph.output("prediction", graph.add("Reshape", values, [-1, *row]), np.float64, row)


def add_link(graph: Graph, booster: Booster, scores: str) -> None:
    if booster.classes is None:
        add_prediction(graph, graph.add("Exp", scores) if booster.link == "log" else scores, ())
        return
    if len(booster.classes) == 2:  # the first class scores 0, and its share keeps all its digits
        scores = graph.add("Mul", scores, [0.0, 1.0])
    add_classes(graph, booster.classes, graph.add("Softmax", scores, axis=1), scores)
