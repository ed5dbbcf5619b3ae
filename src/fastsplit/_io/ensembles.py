"""A forest or an estimator in a model file: its parameters, trees and other fitted values."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._io.model_file import VERSION, read_model, write_model
from fastsplit._io.plain_values import from_plain, item_from_plain, item_to_plain, to_plain
from fastsplit._io.tree_state import (
    check_classes,
    count_arrays,
    count_values,
    header_of,
    packed_nodes,
    read_nodes,
    read_signature,
    reporting_damage,
)
from fastsplit._tree.forest import Forest
from fastsplit._tree.signature import Signature
from fastsplit._tree.tree import Tree


def _pack(value: Any, arrays: list[Array]) -> Any:
    """A value as JSON. Arrays of doubles go to `arrays` instead."""
    if value is None:
        return None
    if isinstance(value, np.random.RandomState):
        return {"random_state": _pack(value.get_state(legacy=False), arrays)}
    if isinstance(value, np.random.Generator):
        return {"generator": _pack(value.bit_generator.state, arrays)}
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


_STREAMS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def _stream_from(state: dict[str, Any]) -> np.random.BitGenerator:
    # NumPy would read its words from any position at all.
    positions = (state["state"].get("pos", 0), 624), (state.get("buffer_pos", 0), 4)
    if any(type(position) is not int or not 0 <= position <= most for position, most in positions):
        raise ValueError("a random state is out of range")
    if state["bit_generator"] not in _STREAMS:
        raise ValueError("random_state is not one of NumPy's own generators")
    stream: np.random.BitGenerator = getattr(np.random, state["bit_generator"])(0)
    stream.state = state
    return stream


def _random_state_from(state: Any) -> np.random.RandomState:
    if isinstance(state, list):  # format 1
        name, key, position, has_gauss, gauss = state
        state = {"bit_generator": name, "state": {"key": key, "pos": position}}
        state |= {"has_gauss": has_gauss, "gauss": gauss}
    generator = np.random.RandomState(_stream_from(state))
    generator.set_state(state)
    return generator


def _unpack(packed: Any, arrays: dict[int, Array]) -> Any:
    """Each array is taken once, so a small file cannot ask for many copies."""
    if packed is None or isinstance(packed, list):
        return packed and [_unpack(item, arrays) for item in packed]
    [(tag, content)] = packed.items()
    if tag == "random_state":
        return _random_state_from(_unpack(content, arrays))
    if tag == "generator":
        return np.random.Generator(_stream_from(_unpack(content, arrays)))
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
    trees: Sequence[Tree],
    extras: dict[str, Any],
) -> None:
    headers: list[dict[str, Any] | None] = []
    arrays: list[Array] = []
    last_signature = last_header = None
    for tree in trees:
        header = last_header if tree._signature is last_signature else header_of(tree._signature)
        headers.append(None if header is last_header or header == last_header else header)
        arrays += packed_nodes(tree._block)
        last_signature, last_header = tree._signature, header
    packed = {"parameters": _pack(parameters, arrays), "extras": _pack(extras, arrays)}

    def read_header(header: dict[str, Any]) -> None:
        for own in filter(None, header["trees"]):
            read_signature(own)
        with reporting_damage():
            _read_values(header, arrays)

    header = {"version": VERSION, "model": name, "trees": headers, **packed}
    write_model(path, header, arrays, read_header, count_values(tree._block for tree in trees))


def _read_values(header: dict[str, Any], arrays: list[Array]) -> list[Any]:
    unused = dict(enumerate(arrays))
    return [_unpack(header[key], unused) for key in ("parameters", "extras")]


def _read_trees(header: dict[str, Any], arrays: list[Array], allowance: float) -> list[Tree]:
    signatures: list[Signature] = []
    for own in header["trees"]:
        signatures.append(read_signature(own) if own else signatures[-1])
    arrays = arrays[: len(signatures) * count_arrays(header["version"])]
    trees = map(Tree, read_nodes(arrays, signatures, allowance), signatures, strict=True)
    return list(Forest(trees).trees)  # which checks that they belong together


@contextmanager
def load(
    path: str | os.PathLike[str], name: str
) -> Iterator[tuple[dict[str, Any], list[Tree], dict[str, Any]]]:
    """Errors in the body count as damage to the file too."""
    header, arrays, allowance = read_model(path)
    if header.get("model") != name:
        raise ValueError(f"{os.fspath(path)!r} holds a {header.get('model')}, not a {name}")
    with reporting_damage():
        yield read_parts(header, arrays, allowance)


def read_parts(
    header: dict[str, Any], arrays: list[Array], allowance: float
) -> tuple[dict[str, Any], list[Tree], dict[str, Any]]:
    """The parameters, the trees and the extras."""
    trees = _read_trees(header, arrays, allowance)
    parameters, extras = _read_values(header, arrays)
    if "classes_" in extras:
        check_classes(extras["classes_"], trees[0]._block.n_values)
    return parameters, trees, extras
