"""The exact best split for decision trees, found fast."""

from importlib import import_module
from types import ModuleType

from fastsplit._config import __version__, show_config
from fastsplit._criteria import CustomCriterion, Newton
from fastsplit._curve import GainCurve, gain_curve
from fastsplit._decision_paths import Paths
from fastsplit._grow import grow_tree
from fastsplit._impurity import impurity, information_gain
from fastsplit._paths import get_cmake_dir, get_include, get_library_dir
from fastsplit._search import best_split, feature_splits
from fastsplit._split import NodeSummary, Split
from fastsplit._splitter import Splitter
from fastsplit._tree import Tree
lazy from fastsplit._compare import ComparisonReport, compare_criteria
lazy from fastsplit._timing_report import TimingReport, time_criteria


def __getattr__(name: str) -> ModuleType:
    """These need extras. As lazy imports, they would fail any tool that lists the package."""
    if name in ("dask", "estimators", "numba", "plot"):
        return import_module(f"fastsplit.{name}")
    raise AttributeError(f"module 'fastsplit' has no attribute {name!r}")


__all__ = [
    "ComparisonReport",
    "CustomCriterion",
    "GainCurve",
    "Newton",
    "NodeSummary",
    "Paths",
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
    "grow_tree",
    "impurity",
    "information_gain",
    "show_config",
    "time_criteria",
]
