"""The options of a tree's growth, checked."""

import math
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastsplit._base.arguments import Array, amount, as_numbers, is_integer, whole_number
from fastsplit._base.limits import most_values
from fastsplit._data.columns import Kind
from fastsplit._data.criteria import CustomCriterion
from fastsplit._data.schema import Schema, column_indices
from fastsplit._data.table import Table
from fastsplit._data.targets import Targets

UNLIMITED = 2**62


class GrowthRules(NamedTuple):
    """Checked options, as the core reads them."""

    max_depth: int
    min_samples_split: int
    max_leaf_nodes: int  # 0 for no limit
    max_features: int  # 0 for all, in their order
    min_gain: float = 0.0
    monotone: Array | None = None  # int8 per column
    features: Array | None = None  # those that may be split, if not all
    min_weighted_gain: float = 0.0
    random: bool = False  # one random cut per feature, instead of the best
    n_trees: int = 1  # those that share the limit on a model's size
    inexact: bool = False  # some column is split by its levels' scores
    keeps_lower: bool = False
    groups: Array | None = None  # masks, one of which must hold all the features of a branch
    max_branch_features: int = 0  # 0 for no limit

    @property
    def max_values(self) -> int:
        return most_values(self.n_trees)

    @staticmethod
    def checked(
        table: Table,
        targets: Targets,
        max_depth: Any,
        min_samples_split: Any,
        max_leaf_nodes: Any,
        max_features: Any,
        min_gain: Any = 0.0,
        monotonic: Any = None,
        features: Array | None = None,
    ) -> GrowthRules:
        n_features = table.cells.n_columns if features is None else len(features)
        return GrowthRules(
            UNLIMITED if max_depth is None else whole_number("max_depth", max_depth, 0),
            whole_number("min_samples_split", min_samples_split, 2),
            0 if max_leaf_nodes is None else whole_number("max_leaf_nodes", max_leaf_nodes, 1),
            count_features(max_features, n_features) % n_features,
            amount("min_gain", min_gain),
            read_directions("monotonic", monotonic, table.schema, targets),
            features,
        )


def read_directions(name: str, given: Any, schema: Schema, targets: Targets) -> Array | None:
    """Monotone constraints, as a sequence or a mapping from columns. None if there are none."""
    if given is None:
        return None
    if isinstance(given, Mapping):
        directions = np.zeros(schema.n_features)
        places = column_indices(name, list(given), schema.n_features, schema.names)
        directions[places] = as_numbers(name, list(given.values()))
        given = directions
    directions = as_numbers(name, given)
    if directions.shape != (schema.n_features,) or not {-1, 0, 1}.issuperset(directions.tolist()):
        raise ValueError(
            f"{name} must have -1, 0 or 1 for each of the {schema.n_features} features; "
            f"got {given!r}"
        )
    if isinstance(targets.criterion.source, CustomCriterion):
        raise ValueError(f"{name} cannot be used with a custom criterion")
    n_values = targets.criterion.n_values or targets.values.size // len(targets.values)
    if n_values > 1 or (targets.classes is not None and len(targets.classes) > 2):
        raise ValueError(f"{name} needs one target, with at most two classes")
    for index, feature in schema.features.items():
        if directions[index] and feature.kind is Kind.CATEGORY:
            raise ValueError(f"{name} constrains {schema.name(index)}, which has no order")
    return directions.astype(np.int8) if directions.any() else None


def is_random(splitter: Any) -> bool:
    if not isinstance(splitter, str) or splitter not in ("best", "random"):
        raise ValueError(f"splitter must be 'best' or 'random'; got {splitter!r}")
    return splitter == "random"


def count_features(max_features: Any, n_features: int) -> int:
    if max_features is None:
        return n_features
    if is_integer(max_features):
        return min(whole_number("max_features", max_features, 1), n_features)
    if isinstance(max_features, float | np.floating) and 0 < max_features <= 1:
        return max(int(max_features * n_features), 1)
    if isinstance(max_features, str) and max_features in ("sqrt", "log2"):
        return max(int(getattr(math, max_features)(n_features)), 1)
    raise ValueError(
        f"max_features must be a count, a share in (0, 1], 'sqrt', 'log2' or None; "
        f"got {max_features!r}"
    )


def draw_seed(random_state: Any) -> int:
    if is_integer(random_state):
        whole_number("random_state", random_state, 0)
        return int(random_state) % 2**64
    if random_state is None:
        return int.from_bytes(os.urandom(8))
    if not isinstance(random_state, np.random.Generator | np.random.RandomState):
        raise TypeError(
            f"random_state must be an integer, a NumPy generator or None; got {random_state!r}"
        )
    return int.from_bytes(random_state.bytes(8), "little")
