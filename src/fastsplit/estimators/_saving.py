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
from fastsplit._tree_state import parts_of, reporting_damage, state_of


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


def _unpack(packed: Any, arrays: list[Array]) -> Any:
    if packed is None or isinstance(packed, list):
        return packed and [_unpack(item, arrays) for item in packed]
    [(tag, content)] = packed.items()
    if tag == "random_state":
        generator = np.random.RandomState()
        generator.set_state(tuple(_unpack(content, arrays)))
        return generator
    if tag == "dict":
        return dict(_unpack(content, arrays))
    if tag == "array":
        return arrays[content].astype(np.float64)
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
    last = None
    for header, own_arrays in map(state_of, trees):
        headers.append(None if header == last else header)
        arrays += own_arrays
        last = header
    packed = {"parameters": _pack(parameters, arrays), "extras": _pack(extras, arrays)}
    write_model(path, {"version": VERSION, "model": name, "trees": headers, **packed}, arrays)


@contextmanager
def load(
    path: str | os.PathLike[str], name: str
) -> Iterator[tuple[dict[str, Any], list[Tree], dict[str, Any]]]:
    """Errors in the body count as damage to the file too."""
    header, arrays = read_model(path)
    if header.get("model") != name:
        raise ValueError(f"{os.fspath(path)!r} holds a {header.get('model')}, not a {name}")
    with reporting_damage():
        trees: list[Tree] = []
        last: dict[str, Any] = {}
        size = len(Nodes._fields)
        for i, own in enumerate(header["trees"]):
            trees.append(Tree(*parts_of(last := own or last, arrays[i * size : (i + 1) * size])))
        yield _unpack(header["parameters"], arrays), trees, _unpack(header["extras"], arrays)
