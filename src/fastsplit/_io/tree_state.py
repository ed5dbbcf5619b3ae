"""What files and pickles hold of a tree: a plain header for its signature, and its arrays."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from fastsplit import _core
from fastsplit._base.arguments import Array, frozen
from fastsplit._base.limits import MAX_COLUMNS, MAX_ROWS, MAX_TREE_VALUES
from fastsplit._data.classes import Classes, count_classes, each_target
from fastsplit._data.columns import Kind, object_array
from fastsplit._data.criteria import BY_NAME
from fastsplit._data.features import Feature
from fastsplit._data.levels import plain_level
from fastsplit._data.schema import Names, Schema
from fastsplit._io import format_1
from fastsplit._io.model_file import TOO_LARGE, VERSION, check_version
from fastsplit._io.plain_values import from_plain, to_plain
from fastsplit._tree.signature import Signature

# By the identity of their headers. A pickle holds a forest's one header once, and this lets the
# trees that are loaded from it share one signature again.
_SIGNATURES: WeakValueDictionary[int, Signature] = WeakValueDictionary()


def _plain_feature(index: int, feature: Feature) -> dict[str, Any]:
    levels = feature.levels
    if levels.dtype.kind == "O":
        levels = object_array(list(map(plain_level, levels)))
    return {
        "index": index,
        "kind": str(feature.kind),
        "levels": to_plain(levels),
        "time_zone": feature.time_zone,
        "scores": None if feature.scores is None else feature.scores.tolist(),
        "novelty": feature.novelty,
        "is_clock": feature.is_clock,
    }


def header_of(signature: Signature) -> dict[str, Any]:
    schema, classes = signature.schema, signature.classes
    signature.header = signature.header or {
        "version": VERSION,
        "model": "tree",
        "criterion": signature.criterion,
        "classes": None if classes is None else list(map(to_plain, each_target(classes))),
        "one_target": signature.one_target,
        "is_total": signature.is_total,
        "n_features": schema.n_features,
        "feature_names": schema.names and list(schema.names),
        "labels": schema.labels and list(schema.labels),
        "features": [_plain_feature(*item) for item in schema.features.items()],
    }
    return signature.header


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _has_fixed_unit(dtype: np.dtype[Any]) -> bool:
    unit, count = np.datetime_data(dtype)
    return count == 1 and unit not in ("Y", "M", "generic")


def _read_feature(plain: dict[str, Any]) -> Feature:
    kind, levels, zone = Kind(plain["kind"]), from_plain(plain["levels"]), plain["time_zone"]
    _require(isinstance(zone, str | None), "a time zone is not text")
    dtypes = {level.dtype for level in levels if isinstance(level, np.timedelta64)}
    if kind is Kind.TIME:
        dtypes.add(levels.dtype)
    _require(all(map(_has_fixed_unit, dtypes)), "a time has no fixed unit")
    scores, novelty = plain.get("scores"), plain.get("novelty", 0.0)  # format 1 has neither
    _require(type(novelty) is float and 0 <= novelty <= 1, "a chance is out of range")
    if scores is not None:
        fits = kind is Kind.CATEGORY and list(map(type, scores)) == [int] * len(levels)
        _require(fits and scores, "the scores do not fit the levels")
        scores = frozen(np.array(scores, np.int32))
    is_clock = plain.get("is_clock") is True
    _require(not is_clock or levels.dtype == "m8[us]", "a time of day is not in microseconds")
    return Feature(kind, levels, zone, scores, novelty, is_clock)


def _read_names(names: Any, n: int) -> Names:
    fits = names is None or [type(name) for name in names].count(str) == len(names) == n
    _require(fits, "the feature names do not fit")
    return names and tuple(names)


def _read_schema(header: dict[str, Any]) -> Schema:
    n = header["n_features"]
    _require(type(n) is int and 0 < n <= MAX_COLUMNS, "the number of features is out of range")
    names, labels = _read_names(header["feature_names"], n), _read_names(header.get("labels"), n)
    features = {plain["index"]: _read_feature(plain) for plain in header["features"]}
    _require(all(type(j) is int and 0 <= j < n for j in features), "a feature is out of range")
    return Schema(n, names, features, labels)


def check_classes(classes: Classes, n_values: int) -> None:
    targets = each_target(classes)
    _require(
        all(labels.ndim == 1 and len(labels) for labels in targets)
        and count_classes(targets) == n_values,
        "the classes do not fit",
    )
    np.result_type(*{labels.dtype for labels in targets})  # a prediction holds one of each


@contextmanager
def reporting_damage() -> Iterator[None]:
    try:
        yield
    except (
        ValueError,
        TypeError,
        LookupError,
        ArithmeticError,
        AttributeError,
        RecursionError,
    ) as error:
        raise ValueError(
            f"the model is damaged: {str(error).removeprefix('the model is damaged: ')}"
        ) from error


def read_signature(header: dict[str, Any]) -> Signature:
    """The header is not trusted."""
    if known := _SIGNATURES.get(id(header)):
        return known
    if isinstance(version := header.get("version"), int):
        check_version(version)
    if header.get("model") != "tree":
        raise ValueError(f"the model is a {header.get('model')}, not a tree, or else it is damaged")
    with reporting_damage():
        _require(header["version"] in range(1, VERSION + 1), "its version is unknown")
        criterion = BY_NAME[header["criterion"]]
        classes: Classes | None = None
        if criterion.classifies:
            targets = [frozen(from_plain(labels)) for labels in header["classes"]]
            classes = targets[0] if len(targets) == 1 else targets
        one_target = bool(header.get("one_target"))
        is_total = bool(header.get("is_total", criterion.is_total))
        signature = Signature(_read_schema(header), criterion.name, classes, one_target, is_total)
    signature.read_from, _SIGNATURES[id(header)] = header, signature
    return signature


def count_arrays(version: int) -> int:
    """How many a tree has."""
    return len(format_1.NODE_FIELDS) if version == 1 else 2


def packed_nodes(block: _core.NodeBlock) -> list[Array]:
    sizes = np.array([block.n_nodes, block.n_values, block.n_levels], np.int64)
    return [sizes, np.frombuffer(block.packed(), np.uint8)]


def count_values(blocks: Iterable[_core.NodeBlock]) -> int:
    return sum(block.n_nodes * block.n_values for block in blocks)


def _count_claimed_values(sizes: Array, packed: Array) -> int:
    """Each node and level takes a byte at least, but values that are 0 take none."""
    _require(sizes.shape == (3,) and sizes.dtype.kind == "i", "the arrays do not fit together")
    _require(packed.ndim == 1 and packed.dtype == np.uint8, "an array has the wrong type")
    n_nodes, n_values, n_levels = sizes.tolist()
    fits = 0 < n_nodes <= min(len(packed), MAX_ROWS) and 0 <= n_levels <= len(packed)
    _require(fits and 0 < n_nodes * n_values <= MAX_TREE_VALUES, "a tree's size is out of range")
    return int(n_nodes * n_values)


def _read_block(arrays: list[Array], signature: Signature) -> _core.NodeBlock:
    n_features, is_old = signature.schema.n_features, len(arrays) == count_arrays(1)
    if is_old:
        block = _core.NodeBlock.of(format_1.upgrade_nodes(arrays), n_features)
    else:
        n_nodes, n_values, n_levels = arrays[0].tolist()
        block = _core.unpack_nodes(n_nodes, n_values, n_levels, arrays[1], n_features)
    block.check(signature.schema.coded_features)
    if signature.classes is not None:
        check_classes(signature.classes, block.n_values)
    return block.compact(None if is_old else arrays[1].tobytes())


def read_nodes(
    arrays: list[Array], signatures: list[Signature], allowance: float = math.inf
) -> list[_core.NodeBlock]:
    """The arrays are not trusted. The nodes may have `allowance` values in all."""
    with reporting_damage():
        each = list(map(list, batched(arrays, len(arrays) // len(signatures), strict=True)))
        n_values = sum(_count_claimed_values(*own) for own in each if len(own) != count_arrays(1))
        _require(n_values <= allowance, TOO_LARGE)
        return list(map(_read_block, each, signatures, strict=True))
