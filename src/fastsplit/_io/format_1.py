"""Opening what was stored under format 1."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from fastsplit._base.arguments import Array
from fastsplit._tree.nodes import Nodes

# Its pickles name these private modules. Each has its names' new home.
_MOVED = frozendict(
    {
        "_columns": "_data.columns",
        "_compare": "_study.compare",
        "_criteria": "_data.criteria",
        "_curve": "_split.curve",
        "_decision_paths": "_tree.decision_paths",
        "_features": "_data.features",
        "_nodes": "_io.format_1",
        "_splitter": "_split.splitter",
        "_timing_report": "_study.timing_report",
        "_tree_state": "_io.tree_state",
        "estimators._planting": "_tree.bagging",
    }
)
NODE_FIELDS = (
    *("left", "right", "feature", "rule", "threshold", "limit", "missing_left", "exact"),
    *("n_samples", "weight", "impurity", "gain", "narrow", "value", "level_ends", "levels"),
)


def upgrade_nodes(arrays: list[Array]) -> Nodes:
    """Its rules print as they did: with thresholds in full, and "or missing" on one side."""
    named = dict(zip(NODE_FIELDS, arrays, strict=True))
    return Nodes(
        **named, precision=np.zeros(arrays[0].shape, np.uint8), saw_missing=named["left"] >= 0
    )


class _OldNodes:
    def __new__(cls, *arrays: Array) -> Any:
        return upgrade_nodes(list(arrays))


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # tools that list modules ask for these
            raise AttributeError(name)
        home = import_module(f"fastsplit.{_MOVED[self.__name__.removeprefix('fastsplit.')]}")
        return _OldNodes if name == "Nodes" else getattr(home, name)


def keep_old_names() -> None:
    sys.modules.update({f"fastsplit.{name}": _OldModule(f"fastsplit.{name}") for name in _MOVED})
