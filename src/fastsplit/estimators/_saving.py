"""An estimator in a model file: its parameters, its trees, and its other fitted values."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastsplit._arguments import Array
from fastsplit._model_file import VERSION, read_model, write_model
from fastsplit._nodes import Nodes
from fastsplit._plain_values import from_plain, item_from_plain, item_to_plain, to_plain
from fastsplit._tree import Tree
from fastsplit._tree_state import (
    check_classes,
    header_of,
    read_nodes,
    read_signature,
    reporting_damage,
)


def _pack(value: Any, arrays: list[Array]) -> Any:
    """A value as JSON. Arrays of doubles go to `arrays` instead."""
    if value is None:
        return None
    if isinstance(value, np.random.RandomState):
        return {"random_state": _pack(list(value.get_state()), arrays)}
    if isinstance(value, dict):
        return {"dict": _pack([list(pair) for pair in value.items()], arrays)}
    if isinstance(value, list):
        return [_pack(item, arrays) for item in value]
    if (
        isinstance(value, tuple | range | set | frozenset)
        or not hasattr(value, "__array__")
        or np.isscalar(value)
    ):
        return {
            "item": item_to_plain(
                tuple(value) if isinstance(value, range | set | frozenset) else value
            )
        }
    if (array := np.asarray(value)).dtype != np.float64:
        return {"values": to_plain(array)}
    arrays.append(array)
    return {"array": len(arrays) - 1}


def _generator_from(state: list[Any]) -> np.random.RandomState:
    _, words, position, *_ = state
    # NumPy would read its words from any position at all.
    if type(position) is not int or not 0 <= position <= len(words) == 624:
        raise ValueError("a random state is out of range")
    generator = np.random.RandomState()
    generator.set_state(tuple(state))
    return generator


def _unpack(packed: Any, arrays: dict[int, Array]) -> Any:
    """Each array is taken once, so a small file cannot ask for many copies."""
    if packed is None or isinstance(packed, list):
        return packed and [_unpack(item, arrays) for item in packed]
    [(tag, content)] = packed.items()
    if tag == "random_state":
        return _generator_from(_unpack(content, arrays))
    if tag == "dict":
        return dict(_unpack(content, arrays))
    if tag == "array":
        if content not in arrays:
            raise ValueError("an array is missing")
        return arrays.pop(content).astype(np.float64)
    return {"item": item_from_plain, "values": from_plain}[tag](content)


def save(
    path: str | os.PathLike[str],
    name: str,
    parameters: dict[str, Any],
    trees: list[Tree],
    extras: dict[str, Any],
) -> None:
    headers: list[dict[str, Any] | None] = []
    arrays: list[Array] = []
    last_signature = last_header = None
    for tree in trees:
        header = last_header if tree._signature is last_signature else header_of(tree._signature)
        headers.append(None if header is last_header or header == last_header else header)
        arrays += tree.nodes
        last_signature, last_header = tree._signature, header
    packed = {"parameters": _pack(parameters, arrays), "extras": _pack(extras, arrays)}
    write_model(path, {"version": VERSION, "model": name, "trees": headers, **packed}, arrays)


def _read_trees(headers: list[Any], arrays: list[Array]) -> list[Tree]:
    trees: list[Tree] = []
    size = len(Nodes._fields)
    for i, header in enumerate(headers):
        signature = read_signature(header) if header else trees[-1]._signature
        trees.append(Tree(read_nodes(arrays[i * size : (i + 1) * size], signature), signature))
    if len({(tree.n_features, tree._block.n_values) for tree in trees}) != 1:
        raise ValueError("the trees differ in their features or classes")
    return trees


@contextmanager
def load(
    path: str | os.PathLike[str], name: str
) -> Iterator[tuple[dict[str, Any], list[Tree], dict[str, Any]]]:
    """Errors in the body count as damage to the file too."""
    header, arrays = read_model(path)
    if header.get("model") != name:
        raise ValueError(f"{os.fspath(path)!r} holds a {header.get('model')}, not a {name}")
    with reporting_damage():
        trees, unused = _read_trees(header["trees"], arrays), dict(enumerate(arrays))
        parameters, extras = (_unpack(header[key], unused) for key in ("parameters", "extras"))
        if "classes_" in extras:
            check_classes(extras["classes_"], trees[0]._block.n_values)
        yield parameters, trees, extras
