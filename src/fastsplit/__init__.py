"""The exact best split for decision trees, found fast.

The estimators have the methods of their namesakes in scikit-learn, and also `save`, `load` and
`to_sklearn`. Both reports have `to_dict`, which gives every figure in plain JSON types.
"""

from importlib import import_module
from types import ModuleType

from fastsplit._base.config import __version__, show_config
from fastsplit._base.paths import get_cmake_dir, get_include, get_library_dir
from fastsplit._data.criteria import CustomCriterion, Newton
from fastsplit._io.format_1 import keep_old_names
from fastsplit._split.curve import GainCurve, gain_curve
from fastsplit._split.impurity import impurity, information_gain
from fastsplit._split.search import best_split, feature_splits
from fastsplit._split.split import NodeSummary, Split
from fastsplit._split.splitter import Leaf, Splitter
from fastsplit._tree.decision_paths import Paths
from fastsplit._tree.grow import grow_tree
from fastsplit._tree.nodes import Nodes
from fastsplit._tree.tree import Tree
lazy from fastsplit._boost.booster import Booster
lazy from fastsplit._explain.explanation import ShapValues
lazy from fastsplit._explain.shap import shap_values
lazy from fastsplit._io.load import load
lazy from fastsplit._io.onnx.export import to_onnx
lazy from fastsplit._study.compare import ComparisonReport, compare_criteria
lazy from fastsplit._study.timing_report import TimingReport, time_criteria
lazy from fastsplit._tree.bagging import grow_forest
lazy from fastsplit._tree.forest import Forest

keep_old_names()


def __getattr__(name: str) -> ModuleType:
    """These need extras. As lazy imports, they would fail any tool that lists the package."""
    if name in ("dask", "estimators", "numba", "plot"):
        return import_module(f"fastsplit.{name}")
    raise AttributeError(f"module 'fastsplit' has no attribute {name!r}")


__all__ = [
    "Booster",
    "ComparisonReport",
    "CustomCriterion",
    "Forest",
    "GainCurve",
    "Leaf",
    "Newton",
    "NodeSummary",
    "Nodes",
    "Paths",
    "ShapValues",
    "Split",
    "Splitter",
    "TimingReport",
    "Tree",
    "__version__",
    "best_split",
    "compare_criteria",
    "feature_splits",
    "gain_curve",
    "get_cmake_dir",
    "get_include",
    "get_library_dir",
    "grow_forest",
    "grow_tree",
    "impurity",
    "information_gain",
    "load",
    "shap_values",
    "show_config",
    "time_criteria",
    "to_onnx",
]
