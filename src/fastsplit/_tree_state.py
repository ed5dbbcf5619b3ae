"""A tree's state, which files and pickles share: a plain header and a list of arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastsplit._arguments import Array
from fastsplit._classes import Classes, count_classes, each_target
from fastsplit._columns import Kind, object_array
from fastsplit._criteria import CRITERIA, CUSTOM, NEWTON
from fastsplit._features import Feature, plain_level
from fastsplit._limits import MAX_COLUMNS
from fastsplit._model_file import VERSION, check_version
from fastsplit._nodes import DTYPES, Nodes, Rule
from fastsplit._plain_values import from_plain, to_plain
from fastsplit._table import Schema
from fastsplit._tree import Tree


def _plain_feature(index: int, feature: Feature) -> dict[str, Any]:
    levels = feature.levels
    if levels.dtype.kind == "O":
        levels = object_array(list(map(plain_level, levels)))
    return {
        "index": index,
        "kind": str(feature.kind),
        "levels": to_plain(levels),
        "time_zone": feature.time_zone,
    }


def state_of(tree: Tree) -> tuple[dict[str, Any], list[Array]]:
    header = {
        "version": VERSION,
        "model": "tree",
        "criterion": tree.criterion,
        "classes": None if tree.classes is None else list(map(to_plain, each_target(tree.classes))),
        "one_target": tree._one_target,
        "n_features": tree.n_features,
        "feature_names": tree.feature_names and list(tree.feature_names),
        "features": [_plain_feature(*item) for item in tree._schema.features.items()],
    }
    return header, list(tree.nodes)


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
    return Feature(kind, levels, zone)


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


def _read_nodes(arrays: list[Array], schema: Schema) -> Nodes:
    given = Nodes(*arrays)
    shapes = Nodes.shapes(len(given.left), given.value.shape[-1], len(given.levels))
    _require(
        [array.shape for array in given] == shapes and given.value.size,
        "the arrays do not fit together",
    )
    _require(
        all(a.dtype.str[1:] == dtype.str[1:] for a, dtype in zip(given, DTYPES, strict=True)),
        "an array has the wrong type",
    )
    nodes = Nodes(
        *(np.array(array, dtype, order="C") for array, dtype in zip(given, DTYPES, strict=True))
    )
    if fault := nodes.find_fault(schema.n_features):
        raise ValueError(fault)
    _check_rules(nodes, schema)
    return nodes


def _check_rules(nodes: Nodes, schema: Schema) -> None:
    """Each rule must suit its feature, and name only levels that the feature has."""
    inner = np.flatnonzero(nodes.left >= 0)
    used, which = np.unique(nodes.feature[inner], return_inverse=True)
    features = list(map(schema.feature, used.tolist()))
    kinds = np.array([str(feature.kind) for feature in features], str)[which]
    n_levels = np.zeros(len(nodes.left), np.int64)
    n_levels[inner] = np.array([len(feature.levels) for feature in features], int)[which]
    rule, threshold = nodes.rule[inner], nodes.threshold[inner]
    in_levels = (rule == Rule.THRESHOLD) & (threshold >= 0) & (threshold < n_levels[inner])
    present = (rule == Rule.PRESENT) & (threshold == np.inf)
    suits = np.select(
        [kinds == Kind.CATEGORY, kinds == Kind.NUMBER, kinds == Kind.TIME],
        [rule == Rule.LEVELS, rule != Rule.LEVELS, present | (rule == Rule.INTEGER)],
        present | in_levels,
    )
    _require(suits.all(), "a node's rule does not suit its feature")
    limits = n_levels.repeat(2).repeat(np.diff(nodes.level_ends, prepend=0))
    _require(
        ((nodes.levels >= 0) & (nodes.levels < limits)).all(), "a node's levels are out of range"
    )


def check_classes(classes: Classes, nodes: Nodes) -> None:
    targets = each_target(classes)
    _require(
        all(labels.ndim == 1 and len(labels) for labels in targets)
        and count_classes(targets) == nodes.value.shape[1],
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


def parts_of(
    header: dict[str, Any], arrays: list[Array]
) -> tuple[Nodes, Schema, str, Classes | None, bool]:
    """The arguments of `Tree`, from a state that is not trusted."""
    if isinstance(version := header.get("version"), int):
        check_version(version)
    if header.get("model") != "tree":
        raise ValueError(f"the model is a {header.get('model')}, not a tree, or else it is damaged")
    with reporting_damage():
        _require(header["version"] == VERSION, "its version is unknown")
        schema = _read_schema(header)
        nodes = _read_nodes(arrays, schema)
        criterion = {**CRITERIA, NEWTON.name: NEWTON, CUSTOM.name: CUSTOM}[header["criterion"]]
        targets = list(map(from_plain, header["classes"])) if criterion.classifies else []
        classes = targets[0] if len(targets) == 1 else targets or None
        if criterion.classifies:
            check_classes(targets, nodes)
    return nodes, schema, criterion.name, classes, bool(header.get("one_target"))


def tree_like(other: Tree, arrays: list[Array]) -> Tree:
    """A tree that shares `other`'s header, from arrays that are not trusted."""
    nodes = _read_nodes(arrays, other._schema)
    return Tree(nodes, other._schema, other.criterion, other.classes, other._one_target)
