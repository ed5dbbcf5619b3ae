"""What files and pickles hold of a tree: a plain header for its signature, and its arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastsplit import _core
from fastsplit._arguments import Array, frozen
from fastsplit._classes import Classes, count_classes, each_target
from fastsplit._columns import Kind, object_array
from fastsplit._criteria import CRITERIA, CUSTOM, NEWTON
from fastsplit._features import Feature, plain_level
from fastsplit._limits import MAX_COLUMNS
from fastsplit._model_file import VERSION, check_version
from fastsplit._nodes import Nodes
from fastsplit._plain_values import from_plain, to_plain
from fastsplit._signature import Signature
from fastsplit._table import Schema

_CRITERIA = frozendict({**CRITERIA, NEWTON.name: NEWTON, CUSTOM.name: CUSTOM})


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
    }


def header_of(signature: Signature) -> dict[str, Any]:
    schema, criterion, classes, one_target = signature
    return {
        "version": VERSION,
        "model": "tree",
        "criterion": criterion,
        "classes": None if classes is None else list(map(to_plain, each_target(classes))),
        "one_target": one_target,
        "n_features": schema.n_features,
        "feature_names": schema.names and list(schema.names),
        "features": [_plain_feature(*item) for item in schema.features.items()],
    }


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
    return Feature(kind, levels, zone, scores, novelty)


def _read_schema(header: dict[str, Any]) -> Schema:
    n, names = header["n_features"], header["feature_names"]
    _require(type(n) is int and 0 < n <= MAX_COLUMNS, "the number of features is out of range")
    _require(
        names is None or [type(name) for name in names].count(str) == len(names) == n,
        "the feature names do not fit",
    )
    features = {plain["index"]: _read_feature(plain) for plain in header["features"]}
    _require(all(type(j) is int and 0 <= j < n for j in features), "a feature is out of range")
    return Schema(n, names and tuple(names), features)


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
    """Pickles name this function. The header is not trusted."""
    if isinstance(version := header.get("version"), int):
        check_version(version)
    if header.get("model") != "tree":
        raise ValueError(f"the model is a {header.get('model')}, not a tree, or else it is damaged")
    with reporting_damage():
        _require(header["version"] in range(1, VERSION + 1), "its version is unknown")
        criterion = _CRITERIA[header["criterion"]]
        classes: Classes | None = None
        if criterion.classifies:
            targets = [frozen(from_plain(labels)) for labels in header["classes"]]
            classes = targets[0] if len(targets) == 1 else targets
        return Signature(
            _read_schema(header), criterion.name, classes, bool(header.get("one_target"))
        )


def count_arrays(version: int) -> int:
    """How many a tree has."""
    return len(Nodes._fields) - (version == 1)


def read_nodes(arrays: list[Array], signature: Signature) -> _core.NodeBlock:
    """The arrays are not trusted."""
    with reporting_damage():
        if len(arrays) == count_arrays(1):  # without precisions, its thresholds print in full
            at = Nodes._fields.index("precision")
            arrays = [*arrays[:at], np.zeros(arrays[0].shape, np.uint8), *arrays[at:]]
        block, schema = _core.NodeBlock.of(arrays), signature.schema
        block.check(schema.n_features, schema.coded_features)
        if signature.classes is not None:
            check_classes(signature.classes, block.n_values)
    return block
